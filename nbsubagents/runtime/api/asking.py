"""What `%%ask` adds to `tell`: a cell stands for one question, however often it is run."""

from nbsubagents.journal.answers import current_number, each_answer, question_of
from nbsubagents.journal.journal import REPLAYABLE
from nbsubagents.runtime import start
from nbsubagents.runtime.api.run import Run, control_of
from nbsubagents.runtime.api.runs import Runs
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.report.report import Report
from nbsubagents.runtime.spec.follow_up import FollowUp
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
    fresh = fresh or resources.settings.replay == "off"
    answers, old_id = each_answer(control.state), run.id
    number = _answer_of_cell(control, follow_up.cell)
    if number is None or not (asked := question_of(answers[number - 1])):
        start.tell(resources, control, follow_up, fresh=fresh)
    elif follow_up.is_the_same_as(asked) and answers[number - 1].status in REPLAYABLE and not fresh:
        return Report(control, resources, state=answers[number - 1].as_replayed())
    else:
        with control.rewound(number - 1):
            start.tell(resources, control, follow_up, fresh=fresh)
        if run.id != old_id and asked.text != follow_up.text:
            later = len(answers) - number
            also = f", nor the {plural(later, 'question')} after it" if later else ""
            control.note(
                f"This cell had asked “{one_line(asked.text, 60)}”. The agent no longer has that"
                f"{also}. The run {old_id} keeps it all. To add a question, use a new cell.",
                "info",
            )
    if follow_up.cell:
        control.asked_by_cell[follow_up.cell] = current_number(control.state)
    if run.id != old_id and control.parent is None and control.state.started.item is None:
        runs.forget({old_id})
    runs.add(control.top)
    return None


def _answer_of_cell(control: RunControl, cell: str | None) -> int | None:
    """The number of the answer that this cell last got. A child cannot be wound back."""
    if cell is None or control.parent:
        return None
    questions = enumerate(map(question_of, each_answer(control.state)), 1)
    stored = {question.cell: number for number, question in questions if question}
    return control.asked_by_cell.get(cell) or stored.get(cell)
