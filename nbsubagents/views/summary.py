"""A card in a few plain values, which are saved with it."""

from collections import Counter
from collections.abc import Callable

from nbsubagents.journal.answers import question_of
from nbsubagents.journal.state import RunState
from nbsubagents.schema.base import Json
from nbsubagents.schema.report import Claim, Status
from nbsubagents.schema.summary import CardSummary

_MAX_BRIEF_CHARS = 10_000


def summary_of(
    runs: list[RunState], redact: Callable[[str], str], claims: list[Claim] | None = None
) -> Json:
    """`runs` is one run or a batch. `claims` replace a run's own, once they are checked again."""
    started, question = runs[0].started, question_of(runs[0])
    is_ok = all(run.ok if claims is None else run.is_ok_with(claims) for run in runs)
    if claims is None:
        claims = [claim for run in runs for claim in run.claims]
    name = started.name or ""
    return CardSummary(
        run=started.id,
        name=name.removesuffix(f"[{started.item}]") if len(runs) > 1 else name,
        agent=started.agent,
        model=started.model,
        brief=redact(question.text if question else started.brief)[:_MAX_BRIEF_CHARS],
        status=next((run.status for run in runs if run.status is not Status.DONE), Status.DONE),
        ok=is_ok,
        unchecked=sum(len(run.findings.unchecked) for run in runs),
        cautions=len({caution for claim in claims for caution in claim.cautions}),
        **Counter(str(claim.verdict) for claim in claims),
    ).model_dump(mode="json")
