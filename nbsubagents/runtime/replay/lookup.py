"""Finding the stored run that can stand in for a launch, or the reason why there is none."""

from dataclasses import dataclass, field

from nbsubagents.journal import codec
from nbsubagents.journal.journal import Journal
from nbsubagents.journal.state import RunState
from nbsubagents.runtime.base.control import Job
from nbsubagents.runtime.replay.inputs import changes_since
from nbsubagents.runtime.replay.key import (
    PERMISSIONS,
    Identity,
    definition_digest,
    differences,
    replay_key,
)
from nbsubagents.runtime.spec.agent_spec import Assignment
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


def likeness_keys(assignment: Assignment) -> list[list[object]]:
    """Index keys for the latest run with this name, and with this brief."""
    name, item = assignment.brief.name, assignment.item
    named: list[list[object]] = [["name", name if item is None else f"{name}[{item}]"]]
    return [*(named if name else []), ["brief", assignment.brief.text, item]]


def look_up(assignment: Assignment, identity: Identity) -> Journal | Miss:
    store = assignment.launch.project.store
    try:
        if run_id := store.lookup(replay_key(identity)):
            return _if_current(Journal.open(store, run_id), assignment, identity)
        for key in likeness_keys(assignment):
            if run_id := store.lookup(key):
                stored = codec.read_header(store.journal_path(run_id))
                changed = differences(stored.identity, identity)
                return Miss(changed or ["the last run was not finished or not kept"])
    except codec.UnreadableRun as error:
        return Miss([str(error).rstrip(".")])
    return Miss()


def _if_current(journal: Journal, assignment: Assignment, identity: Identity) -> Journal | Miss:
    endings = [event for event in journal.ahead if isinstance(event, ev.Finished)]
    stage = journal.next_stage()
    journal.state.replayed = True
    journal.advance(count=len(stage))
    if not stage or journal.is_damaged:
        return Miss(["the stored run is damaged"])
    state, launch = journal.state, assignment.launch
    # Later stages may have edited files again, so the last word on files is the one that counts.
    latest = next(e for e in reversed(endings) if e.status is not Status.INTERRUPTED)
    reasons = differences(state.started.identity, identity)
    reasons += _changed_definitions(state, assignment) + _invalid_result(state, assignment)
    # An editing run would edit twice if a later run's edits counted against it.
    later_edits = journal.store if state.actions.files_changed else None
    reasons += changes_since(latest, launch.widest_scope, later_edits)
    if launch.services.settings.replay != "only":
        reasons += _could_go_further(state, assignment, identity)
    return Miss(reasons) if reasons else journal


def _changed_definitions(state: RunState, assignment: Assignment) -> list[str]:
    types = assignment.launch.project.listing.types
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


def _invalid_result(state: RunState, assignment: Assignment) -> list[str]:
    """A validator can change while the type's schema stays the same."""
    if state.result and assignment.result_type:
        try:
            assignment.result_type.load(state.result.value)
        except ValueError:
            return ["the stored result is no longer valid"]
    return []


def _could_go_further(state: RunState, assignment: Assignment, identity: Identity) -> list[str]:
    """Permissions and budgets do not spoil a replay, unless they are what held the run back."""
    was, now, reasons = state.started.limits, assignment.limits, []
    limits = {run.finished.limit for run in state.tree() if run.finished}
    if limits & {"budget", "token_budget"} and (was.budget, was.token_budget) != (
        now.budget,
        now.token_budget,
    ):
        reasons.append("it had run out of budget, and the budget changed")
    if "timeout" in limits and not state.turns:
        reasons.append("it had run out of time before the model's first reply")
    if state.started.identity.get(PERMISSIONS) != identity.get(PERMISSIONS):
        had = {spec["name"] for spec in state.prompt.tools} if state.prompt else set()
        gains_web = assignment.choice.model.runs_web_tools and any(
            spec["name"] not in had and assignment.launch.policy.web_tool(name).allowed
            for name, spec in WEB_TOOLS.items()
            if name in assignment.toolset.names
        )
        if gains_web or state.actions.denied:
            reasons.append("it had been denied a tool, and the permissions changed")
    return reasons


def replay_tell(job: Job, text: str) -> bool:
    """If the stored run was told this next, show what came of it, and say so."""
    if not job.state.replayed:
        return False
    shown = _told_by_user(job.state.events)
    stage = job.journal.next_stage()
    if text in shown[job.replayed_tells :]:
        job.replayed_tells = shown.index(text, job.replayed_tells) + 1
    elif _told_by_user(stage)[:1] == [text]:
        job.journal.advance(count=len(stage))
        job.replayed_tells = len(shown) + 1
    else:
        return False
    return True


def tells_not_repeated(job: Job) -> list[str]:
    """Messages that steered a replayed run, and that the user has not sent again."""
    return _told_by_user(job.state.events)[job.replayed_tells :] if job.state.replayed else []


def _told_by_user(events: list[ev.Event]) -> list[str]:
    return [e.text for e in events if isinstance(e, ev.Told) and e.origin == "user"]
