"""Finding the stored run that can stand in for a launch, or the reason why there is none."""

from dataclasses import dataclass, field

from nbsubagents.journal import codec
from nbsubagents.journal.journal import Journal
from nbsubagents.journal.state import RunState
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.replay.inputs import changes_since
from nbsubagents.runtime.replay.key import (
    PERMISSIONS,
    Identity,
    definition_digest,
    differences,
    replay_key,
)
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev
from nbsubagents.schema.report import Status
from nbsubagents.tools.web import WEB_TOOLS

_MOST_REASONS = 5


@dataclass
class Miss:
    reasons: list[str] = field(default_factory=list)  # empty when nothing like it was stored

    def __str__(self) -> str:
        more = len(self.reasons) - _MOST_REASONS
        return "; ".join(self.reasons[:_MOST_REASONS]) + (f"; and {more} more" if more > 0 else "")


def likeness_keys(spec: AgentSpec) -> list[list[object]]:
    """Index keys for the latest run with this name, and with this brief."""
    name, item = spec.brief.name, spec.item
    named: list[list[object]] = [["name", name if item is None else f"{name}[{item}]"]]
    return [*(named if name else []), ["brief", spec.brief.text, item]]


def stored_run(spec: AgentSpec, identity: Identity) -> Journal | Miss:
    store = spec.launch.store
    try:
        if run_id := store.lookup(replay_key(identity)):
            return _if_current(Journal.open(store, run_id), spec, identity)
        for key in likeness_keys(spec):
            if run_id := store.lookup(key):
                stored = codec.read_header(store.journal_path(run_id))
                changed = differences(stored.identity, identity)
                return Miss(changed or ["the last run was not finished or not kept"])
    except codec.UnreadableRun as error:
        return Miss([str(error).rstrip(".")])
    return Miss()


def _if_current(journal: Journal, spec: AgentSpec, identity: Identity) -> Journal | Miss:
    endings = [event for event in journal.ahead if isinstance(event, ev.Finished)]
    stage = journal.next_stage()
    journal.state.replayed = True
    journal.advance(count=len(stage))
    if not stage or journal.is_damaged:
        return Miss(["the stored run is damaged"])
    state, launch = journal.state, spec.launch
    # Later stages may have edited files again, so the last word on files is the one that counts.
    latest = next(e for e in reversed(endings) if e.status is not Status.INTERRUPTED)
    reasons = differences(state.started.identity, identity)
    reasons += _changed_definitions(state, spec) + _invalid_result(state, spec)
    # An editing run would edit twice if a later run's edits counted against it.
    later_edits = journal.store if state.actions.files_changed else None
    reasons += changes_since(latest, launch.widest_scope, later_edits)
    if launch.settings.replay != "only":
        reasons += _could_go_further(state, spec, identity)
    return Miss(reasons) if reasons else journal


def _changed_definitions(state: RunState, spec: AgentSpec) -> list[str]:
    types = spec.project.types
    used = {
        run.started.agent: run.started.identity["definition"]
        for run in state.tree()
        if run is not state and "definition" in run.started.identity
    }
    return [
        f"the definition of {name} changed"
        for name, was in used.items()
        if name not in types or definition_digest(types[name]) != was
    ]


def _invalid_result(state: RunState, spec: AgentSpec) -> list[str]:
    """Validate the stored result again, since a validator can change while its schema does not."""
    if state.result and spec.result_type:
        try:
            spec.result_type.load(state.result.value)
        except ValueError:
            return ["the stored result is no longer valid"]
    return []


def _could_go_further(state: RunState, spec: AgentSpec, identity: Identity) -> list[str]:
    """Permissions and budgets do not spoil a replay, unless they are what held the run back."""
    was, now, reasons = state.started.limits, spec.limits, []
    limits = {run.finished.limit for run in state.tree() if run.finished}
    if limits & {"budget", "token_budget"} and (was.budget, was.token_budget) != (
        now.budget,
        now.token_budget,
    ):
        reasons.append("it had run out of budget, and the budget changed")
    if "timeout" in limits and not state.turns:
        reasons.append("it had run out of time before the model's first reply")
    if state.started.identity.get(PERMISSIONS) != identity.get(PERMISSIONS):
        had = {tool["name"] for tool in state.prompt.tools} if state.prompt else set()
        policy = spec.launch.policy
        gains_web = spec.choice.model.runs_web_tools and any(
            tool["name"] not in had and policy.web_tool(name).allowed
            for name, tool in WEB_TOOLS.items()
            if name in spec.toolset.names
        )
        if gains_web or state.actions.denied:
            reasons.append("it had been denied a tool, and the permissions changed")
    return reasons


def replay_follow_up(control: RunControl, text: str) -> bool:
    """Replay the stored answer to this follow-up message. Returns False if there is none."""
    if not control.state.replayed:
        return False
    shown = control.state.told_by("user")
    stage = control.journal.next_stage()
    if text in shown[control.replayed_tells :]:
        control.replayed_tells = shown.index(text, control.replayed_tells) + 1
    elif [e.text for e in stage if isinstance(e, ev.Told) and e.origin == "user"][:1] == [text]:
        control.journal.advance(count=len(stage))
        control.replayed_tells = len(shown) + 1
    else:
        return False
    return True


def not_told_again(control: RunControl) -> list[str]:
    """Messages that steered a replayed run, and that the user has not sent again."""
    return control.state.told_by("user")[control.replayed_tells :] if control.state.replayed else []
