"""What `%%ask` adds to `tell`: a cell stands for one question, however often it is run."""

from nbsubagents.journal.answers import (
    as_of_answer,
    current_number,
    each_answer,
    question_of,
    what_is_new,
)
from nbsubagents.journal.journal import REPLAYABLE
from nbsubagents.journal.state import RunState
from nbsubagents.runtime import start
from nbsubagents.runtime.api.run import Run, control_of
from nbsubagents.runtime.api.runs import Runs
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.replay.follow_ups import changed_databases, outdated
from nbsubagents.runtime.replay.lookup import Miss
from nbsubagents.runtime.report.report import Report
from nbsubagents.runtime.spec.follow_up import FollowUp
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import ReplayError
from nbsubagents.schema.text import one_line, plural


def ask(runs: Runs, run: Run, follow_up: FollowUp, *, fresh: bool) -> Report | None:
    """Put a question to a run that has ended. Returns the answer if the run already has it.

    If the cell asked something else before, the run goes on from before that question, as it
    would on Run All.
    """
    control, resources = control_of(run), runs.resources
    if fresh and resources.settings.replay == "only":
        raise ReplayError("--fresh needs a model call, and the setting `replay` is 'only'.")
    miss = Miss() if fresh or resources.settings.replay == "off" else None
    answers, old_id = each_answer(control.state), run.id
    number = _answer_of_cell(control, follow_up.cell)
    if number is None or not (asked := question_of(answers[number - 1])):
        start.tell(resources, control, follow_up, not_replayed=miss)
    else:
        is_answered = follow_up.is_the_same_as(asked) and answers[number - 1].status in REPLAYABLE
        if is_answered and not miss:
            changes = outdated(control.journal, control, resources)
            changes += changed_databases(what_is_new(answers[number - 1]).events, control.variables)
            if not changes:
                return Report(control, resources, state=answers[number - 1].as_replayed())
            miss = Miss(changes)
        remark = _what_is_dropped(asked, follow_up, len(answers) - number, old_id)
        with control.rewound(number - 1):
            start.tell(resources, control, follow_up, not_replayed=miss, remark=remark)
    if run.id != old_id and control.parent is None and control.state.started.item is None:
        runs.forget({old_id})
    runs.add(control.top)
    number = _answer_to(control.state, follow_up)
    if follow_up.cell:
        control.asked_by_cell[follow_up.cell] = number
    if number == current_number(control.state):
        return None
    return Report(control, resources, state=as_of_answer(control.state, number).as_replayed())


def _what_is_dropped(asked: ev.Told, follow_up: FollowUp, later: int, old_id: str) -> str:
    dropped = [f"“{one_line(asked.text, 60)}”"] if asked.text != follow_up.text else []
    dropped += [plural(later, "later question")] if later else []
    if not dropped:
        return ""
    return (
        f"This cell's question replaces its earlier one, so the agent no longer has "
        f"{' or '.join(dropped)}. The run {old_id} keeps all that. "
        "To add a question, use a new cell."
    )


def _answer_to(state: RunState, follow_up: FollowUp) -> int:
    """A replay goes on past an answer that was cut short, so it may hold later ones too."""
    questions = enumerate(map(question_of, each_answer(state) if state.replayed else ()), 1)
    numbers = (number for number, asked in questions if asked and follow_up.is_the_same_as(asked))
    return max(numbers, default=current_number(state))


def _answer_of_cell(control: RunControl, cell: str | None) -> int | None:
    """The number of the answer that this cell last got. A child cannot be wound back."""
    if cell is None or control.parent:
        return None
    questions = enumerate(map(question_of, each_answer(control.state)), 1)
    stored = {question.cell: number for number, question in questions if question}
    return control.asked_by_cell.get(cell) or stored.get(cell)
