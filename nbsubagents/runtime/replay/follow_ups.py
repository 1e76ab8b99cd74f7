"""Finding the stored answer to a follow-up, or the reason why there is none.

A question that is edited, skipped or asked afresh begins a new branch, with a journal of its own.
Each answer is filed under its question and the ending that it followed, so no branch is lost.
"""

from nbsubagents.journal import codec
from nbsubagents.journal.answers import count_answers
from nbsubagents.journal.journal import Journal
from nbsubagents.journal.state import RunState
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.resources import Resources
from nbsubagents.runtime.base.sharing.shared_data import Variable
from nbsubagents.runtime.base.sharing.shared_databases import RememberedDatabase
from nbsubagents.runtime.replay.acceptance import objections
from nbsubagents.runtime.replay.lookup import Miss, changed_inputs
from nbsubagents.runtime.spec.follow_up import FollowUp
from nbsubagents.runtime.spec.launch import Launch
from nbsubagents.runtime.spec.project import Project
from nbsubagents.schema import events as ev
from nbsubagents.schema.brief import make_brief


def answer_key(state: RunState, follow_up: FollowUp) -> list[object]:
    """Branches copy the events that they have in common, times and all."""
    endings = [event.at for event in list(state.events) if isinstance(event, ev.Finished)]
    return ["follow-up", state.started.at, state.started.identity, endings, follow_up.identity]


def replay_follow_up(control: RunControl, follow_up: FollowUp, resources: Resources) -> Miss | None:
    """Replay the stored answer to this follow-up message, or say why there is none to replay."""
    if not control.state.replayed:
        return Miss()
    shown = _from_the_user(control.state.events)
    for count, told in enumerate(shown[control.replayed_tells :], control.replayed_tells + 1):
        if follow_up.is_the_same_as(told):
            control.replayed_tells = count
            return None
    journal = _branch_that_answers(control, follow_up)
    if journal is None:
        asked = _from_the_user(control.journal.next_stage())
        has_same_words = asked and asked[0].text == follow_up.text
        return Miss(["what is shared with it changed"] if has_same_words else [])
    stage, variables = journal.next_stage(), follow_up.added_to(control.variables)
    # The launch has checked the inputs of its own branch.
    if journal is not control.journal and (reasons := outdated(journal, control, resources)):
        return Miss(reasons)
    if reasons := changed_databases(stage, variables):
        return Miss(reasons)
    if brief := control.brief:
        # The answer is judged in a copy, so that a refusal leaves the run as it is.
        trial = Journal.open(control.store, journal.state.id)
        trial.advance(until=stage[-1].at)
        if reasons := objections(RunControl(trial, brief, variables), brief, resources):
            return Miss(reasons)
    control.switch_to(journal)
    journal.advance(count=len(stage))
    control.variables, control.replayed_tells = variables, len(shown) + 1
    return None


def changed_databases(stage: list[ev.Event], variables: list[Variable]) -> list[str]:
    """A database has no snapshot, so a cell between two questions can change the second answer."""
    effects = (e.effects for e in stage if isinstance(e, ev.ToolFinished) and e.effects)
    asked = {each.query.connection for each in effects if each.query and each.query.is_tracked}
    has_children = any(isinstance(event, ev.Spawned) for event in stage)
    return [
        f"the database {v.name} changed"
        for v in variables
        if isinstance(v.value, RememberedDatabase)
        and (v.name in asked or has_children)
        and v.value.has_changed()
    ]


def outdated(journal: Journal, control: RunControl, resources: Resources) -> list[str]:
    """Why the answers in one of a run's branches are no longer current."""
    brief = control.top.brief or make_brief(control.state.started.brief, None, {})
    return changed_inputs(journal, Launch(resources, Project(resources, control.root), brief))


def not_told_again(control: RunControl) -> list[str]:
    """Messages that steered a replayed run, and that the user has not sent again."""
    return control.state.told_by("user")[control.replayed_tells :] if control.state.replayed else []


def _branch_that_answers(control: RunControl, follow_up: FollowUp) -> Journal | None:
    """A journal that stands where the run does, and whose next stage answers this question."""
    if _is_asked_next(control.journal, follow_up):
        return control.journal
    run_id = control.store.lookup(answer_key(control.state, follow_up))
    if run_id is None or control.parent:  # a parent's journal names its child by id
        return None
    try:
        other = Journal.open_after(control.store, run_id, count_answers(control.state))
    except codec.UnreadableRun:
        return None
    return other if _is_asked_next(other, follow_up) and not other.is_damaged else None


def _is_asked_next(journal: Journal, follow_up: FollowUp) -> bool:
    asked = _from_the_user(journal.next_stage())
    return bool(asked) and follow_up.is_the_same_as(asked[0])


def _from_the_user(events: list[ev.Event]) -> list[ev.Told]:
    return [event for event in events if isinstance(event, ev.Told) and event.origin == "user"]
