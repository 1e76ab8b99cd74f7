"""Stored runs as a list, in which each row opens to its card."""

import json
import re
from collections.abc import Sequence

from nbsubagents.journal.state import RunState
from nbsubagents.schema.report import Status
from nbsubagents.schema.text import one_line
from nbsubagents.views.card import Card
from nbsubagents.views.listings.tree import verdicts_of
from nbsubagents.views.render import Bundle, bundle, fragment
from nbsubagents.views.text import words

_COLUMNS = ("Date", "Notebook", "Run", "Status", "Answer", "Verdicts", "Cost")
_NOT_A_SENTENCE = re.compile(r"\s*(#|\||```|\W*$)")


class StoredRow:
    """`advice` says what to do about the run, and is shown under its row."""

    def __init__(self, run: RunState, at: float, advice: str = "") -> None:
        self.card, self.advice = Card(run), advice
        self.date = words.date(at)
        self.notebook = one_line(run.started.notebook or "–", 60)
        self.label = one_line(run.label, 80)
        self.status = run.status
        self.origins = words.origins([run])
        self.answer = one_line(_first_line(run), 160)
        self.verdicts = verdicts_of(run) if run.finished else ""
        self.cost = words.cost(run.usage, short=True)

    @property
    def cells(self) -> list[str]:
        status = ", ".join([self.status, *self.origins])
        answer = one_line(self.answer, 60)
        return [self.date, self.notebook, self.label, status, answer, self.verdicts, self.cost]


def stored_bundle(
    title: str, summary: str, rows: Sequence[StoredRow], notes: Sequence[str] = ()
) -> Bundle:
    advice = [row.advice for row in rows if row.advice]
    table = bundle(
        "table",
        title=title,
        columns=_COLUMNS,
        rows=[row.cells for row in rows],
        notes=[summary, *advice, *notes],
        right=len(_COLUMNS) - 1,
    )
    html = fragment("stored", "listing", title, summary, rows, notes).strip()
    return {**table, "text/html": html}


def _first_line(run: RunState) -> str:
    """The first line of the report that is not a heading, or else whatever the run came to."""
    lines = run.findings.text.strip().splitlines()
    if line := next((line for line in lines if not _NOT_A_SENTENCE.match(line)), None):
        return re.sub(r"\*\*|`|^\s*[-*>] ", "", line)
    if run.result:
        return json.dumps(run.result.value, ensure_ascii=False)
    if lines:
        return lines[0].lstrip("# ")
    error = run.finished.error if run.finished and run.status is not Status.INTERRUPTED else None
    return error or "No answer yet."
