"""A run that was asked several questions, seen one answer at a time.

Each time that a run ends, it has given an answer. Answers are numbered from 1.
"""

import copy

from nbsubagents.journal.state import RunState
from nbsubagents.schema import events as ev
from nbsubagents.schema.report import Status
from nbsubagents.schema.usage import Usage


def count_answers(state: RunState) -> int:
    return len(state.earlier_findings)


def current_number(state: RunState) -> int:
    """The number of the answer that the run is working on, or else of its latest."""
    return 1 + len(_resumptions(state))


def as_of_answer(state: RunState, number: int) -> RunState:
    """The run as it stood before the question after that answer, or itself if none has come."""
    resumptions = _resumptions(state)
    if number > len(resumptions):
        return state
    place = resumptions[number - 1]
    return _up_to(state, state.events[:place], state.events[place].at)


def each_answer(state: RunState) -> list[RunState]:
    """The run as it stood at each of its endings, oldest first."""
    return [as_of_answer(state, number + 1) for number in range(count_answers(state))]


def question_of(state: RunState) -> ev.Told | None:
    """The message with which the user last set the run going again, if that was the user."""
    resumptions = _resumptions(state)
    since = state.events[resumptions[-1] :] if resumptions else []
    told = (e for e in since if isinstance(e, ev.Told) and e.origin in ("user", "parent"))
    first = next(told, None)
    return first if first and first.origin == "user" else None


def what_is_new(state: RunState) -> RunState:
    """The run without the work that an earlier, complete answer has already shown."""
    events = list(state.events)
    for place in reversed(_resumptions(state)):
        endings = [event for event in events[:place] if isinstance(event, ev.Finished)]
        if endings and endings[-1].status is Status.DONE:
            return _from(state, events[place:], events[place].at)
    return state


def _resumptions(state: RunState) -> list[int]:
    events = list(state.events)
    return [place for place, event in enumerate(events) if isinstance(event, ev.Resumed)]


def _up_to(state: RunState, events: list[ev.Event], moment: float) -> RunState:
    earlier = RunState(state.started)
    for event in events[1:]:
        earlier.apply(event)
    earlier.live.queued, earlier.replayed = False, state.replayed
    earlier.paid = tuple(reply for reply in state.paid if reply.at < moment)
    spawned = sum(isinstance(event, ev.Spawned) for event in events)
    earlier.children = [
        _up_to(child, [event for event in list(child.events) if event.at < moment], moment)
        for child in state.children[:spawned]
    ]
    return earlier


def _from(state: RunState, events: list[ev.Event], moment: float) -> RunState:
    new = copy.copy(state)
    new.events = [state.started, *events]
    replies = [event for event in events if isinstance(event, ev.Replied)]
    called = {block.get("id") for reply in replies for block in reply.content}
    claimed = {event.claim.number for event in events if isinstance(event, ev.Claimed)}
    new.own_usage = sum((reply.usage for reply in replies), Usage())
    new.paid = tuple(reply for reply in state.paid if reply.at >= moment)
    new.turns = sum(bool(reply.content) for reply in replies)
    new.calls = {key: call for key, call in list(state.calls.items()) if key in called}
    new.made_claims = [claim for claim in state.made_claims if claim.number in claimed]
    # That it lacks something of its launch is noted once, and stays true.
    new.notes = [note for note in list(state.notes) if note.at >= moment or note.without]
    # A new answer can repeat a figure that an earlier child bound.
    new.recipes = {key: recipe for run in state.tree() for key, recipe in list(run.recipes.items())}
    new.children = [
        child if child.started.at >= moment else _from(child, recent, moment)
        for child in list(state.children)
        if (recent := [event for event in list(child.events) if event.at >= moment])
    ]
    return new
