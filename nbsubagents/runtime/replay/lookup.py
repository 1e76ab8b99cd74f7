"""Finding the stored run that can stand in for a launch, or the reason why there is none."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from nbsubagents.journal import codec
from nbsubagents.journal.journal import Journal
from nbsubagents.journal.state import RunState
from nbsubagents.journal.store import Store
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.names import name_key
from nbsubagents.runtime.base.user import frontend
from nbsubagents.runtime.replay import released
from nbsubagents.runtime.replay.acceptance import objections
from nbsubagents.runtime.replay.functions import are_alike
from nbsubagents.runtime.replay.inputs import changes_since
from nbsubagents.runtime.replay.key import (
    HOOKS,
    MARKDOWN,
    Identity,
    definition_digest,
    differences,
    notebook_parts,
    replay_key,
)
from nbsubagents.runtime.replay.permissions import changed_folders, changed_permissions
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.runtime.spec.allowances import own_hooks_digest
from nbsubagents.runtime.spec.launch import Launch
from nbsubagents.schema import events as ev
from nbsubagents.schema.report import Status
from nbsubagents.schema.text import digest

_SERVERS_NOT_ASKED = (
    "A replay starts no MCP server. Their configuration and scripts are compared, "
    "but not how they describe their tools today."
)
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
    named = (
        [name_key(name if item is None else f"{name}[{item}]", spec.launch.notebook)]
        if name
        else []
    )
    return [*named, ["brief", spec.brief.text, item]]


def live_run(spec: AgentSpec, identity: Identity) -> RunControl | None:
    """The run that is doing this very work now."""
    launch = spec.launch
    live = launch.resources.by_identity.get((launch.store.folder, digest(replay_key(identity))))
    if not (live and live.brief and live.is_at_work) or live.stop_reason:
        return None
    has_changed = changed_folders(live.state, spec) or changed_permissions(
        live.state, spec, identity
    )
    has_same_checks = all(map(are_alike, live.brief.checks, spec.brief.checks))
    return live if has_same_checks and not has_changed else None


def stored_run(spec: AgentSpec, identity: Identity) -> RunControl | Miss:
    store, misses = spec.launch.store, []
    try:
        for run_id, wanted in _candidates(spec, identity):
            found = _if_current(Journal.open(store, run_id), spec, wanted)
            if not isinstance(found, Miss):
                return found
            misses.append(found)
        if not misses and (similar := _latest(store, likeness_keys(spec))):
            changed = _differences(similar, identity)
            return Miss(changed or ["the last run was not finished or not kept"])
    except codec.UnreadableRun as error:
        return Miss([str(error).rstrip(".")])
    return misses[0] if misses else Miss()


def _candidates(spec: AgentSpec, identity: Identity) -> Iterator[tuple[str, Identity]]:
    """Stored runs that may stand for this launch, each with the identity that it must have."""
    store = spec.launch.store
    if run_id := store.lookup(replay_key(identity)):
        yield run_id, identity
        return
    if (latest := _latest(store, likeness_keys(spec)[-1:])) is None:
        return
    if spec.notebook is not None:
        # A run that was still at work then is replayed at once now, and so seems to have been done.
        notebook = frontend.current().notebook(spec.brief.text, as_of=latest.at)
        identity = identity | notebook_parts(notebook)
        if notebook.markdown is None and MARKDOWN in latest.identity:  # it cannot be read here
            identity[MARKDOWN] = latest.identity[MARKDOWN]
        if run_id := store.lookup(replay_key(identity)):
            yield run_id, identity
            return
    wanted = released.comparable(identity)
    # A newer run of this work knows more of what has changed, and so has the last word.
    if released.is_released(latest) or differences(released.comparable(latest.identity), wanted):
        for old in released.identities(spec, spec.item):
            is_alike = not differences(released.comparable(old), wanted)
            if is_alike and (run_id := store.lookup(replay_key(old))):
                yield run_id, identity


def _latest(store: Store, keys: list[list[object]]) -> ev.Started | None:
    run_id = next(filter(None, map(store.lookup, keys)), None)
    return codec.read_header(store.journal_path(run_id)) if run_id else None


def _differences(stored: ev.Started, identity: Identity) -> list[str]:
    if released.is_released(stored):
        return differences(released.comparable(stored.identity), released.comparable(identity))
    return differences(stored.identity, identity)


def _if_current(journal: Journal, spec: AgentSpec, identity: Identity) -> RunControl | Miss:
    stage = journal.next_stage()
    journal.state.replayed = True
    journal.advance(count=len(stage))
    if not stage or journal.is_damaged:
        return Miss(["the stored run is damaged"])
    state, launch = journal.state, spec.launch
    reasons = _differences(state.started, identity)
    reasons += _changed_definitions(state, spec) + changed_folders(state, spec)
    if released.is_released(state.started):
        reasons += released.changed_tools_and_folders(state, spec)
    reasons += changed_inputs(journal, launch)
    if launch.settings.replay != "only":
        reasons += _could_go_further(state, spec) + changed_permissions(state, spec, identity)
    control = RunControl(journal, spec.brief, spec.data.variables)
    # The user's checks come last, so that they run only on a report that is otherwise current.
    if reasons := reasons or objections(control, spec.brief, launch.resources):
        return Miss(reasons)
    if state.prompt and any(tool["name"].startswith("mcp__") for tool in state.prompt.tools):
        state.notes.append(ev.Noted(text=_SERVERS_NOT_ASKED, level="info"))
    return control


def changed_inputs(journal: Journal, launch: Launch) -> list[str]:
    """Which of the files, searches and skills behind a stored run are no longer as they were."""
    endings = [e for e in (*journal.state.events, *journal.ahead) if isinstance(e, ev.Finished)]
    # Later stages may have edited files again, so the last word on files is the one that counts.
    latest = next(e for e in reversed(endings) if e.status is not Status.INTERRUPTED)
    # An editing run would edit twice if a later run's edits counted against it.
    later_edits = journal.store if journal.state.actions.files_changed else None
    return changes_since(latest, launch.widest_scope, later_edits, lambda: launch.project.skills)


def _changed_definitions(state: RunState, spec: AgentSpec) -> list[str]:
    types = spec.project.types
    used = {
        run.started.agent: run.started.identity
        for run in state.tree()
        if run is not state and "definition" in run.started.identity
    }
    return [
        f"the definition of {name} changed"
        for name, was in used.items()
        if name not in types
        or definition_digest(types[name]) != was["definition"]
        or (HOOKS in was and own_hooks_digest(types[name], spec.project) != was[HOOKS])
    ]


def _could_go_further(state: RunState, spec: AgentSpec) -> list[str]:
    """Budgets do not spoil a replay, unless they are what held the run back."""
    was, now, reasons = state.started.limits, spec.limits, []
    limits = {run.finished.limit for run in state.tree() if run.finished}
    if limits & {"budget", "token_budget"} and (was.budget, was.token_budget) != (
        now.budget,
        now.token_budget,
    ):
        reasons.append("it had run out of budget, and the budget changed")
    if "timeout" in limits and not state.turns:
        reasons.append("it had run out of time before the model's first reply")
    return reasons
