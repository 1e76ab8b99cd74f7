"""Earlier runs as text for another agent: each question with its own answer."""

from nbsubagents.briefing.messages import child_report, findings_to_show, notice, render
from nbsubagents.journal.answers import each_answer, question_of, what_is_new
from nbsubagents.journal.state import RunState
from nbsubagents.schema import events as ev
from nbsubagents.schema.report import Claim

_SHARED_REPORT = "<shared-report "


def questions_and_answers(state: RunState) -> str:
    """For the notebook so far. The first answer has no heading, since it follows the brief."""
    first, *later = each_answer(state)
    parts = [f"Follow-up:\n{_asked(run)}\n{child_report(what_is_new(run))}" for run in later]
    return "\n".join([child_report(first), *parts])


def shared_report_text(name: str, works: list[list[tuple[RunState, list[Claim]]]]) -> str:
    """It holds no id, date or cost, so that the same work always gives the same text."""
    answers = [_answer(state, claims) for work in works for state, claims in work]
    body = "\n\n".join(answers)
    return f'{_SHARED_REPORT}name="{name}">\n{body}\n</shared-report>\n{notice("shared_report")}'


def shared_reports_in(state: RunState) -> str:
    """All the shared reports that a run has been shown."""
    told = [event for event in list(state.events) if isinstance(event, ev.Told)]
    texts = (block.get("text", "") for event in told for block in event.content)
    return "\n".join(text for text in texts if text.startswith(_SHARED_REPORT))


def _answer(state: RunState, claims: list[Claim]) -> str:
    new = what_is_new(state)
    numbers = {claim.number for claim in new.claims}
    claims = [claim for claim in claims if claim.number in numbers]
    return render(
        "shared_answer",
        started=state.started,
        follow_up=question_of(state),
        shared=[variable.name for variable in state.shared],
        ending=state.finished,
        with_evidence=True,
        recipes=[recipe.code() for recipe in state.recipes_of(claims)],
        **findings_to_show(state, state.findings, claims),
    )


def _asked(state: RunState) -> str:
    question = question_of(state)
    return question.text if question else "(from the agent that launched it)"
