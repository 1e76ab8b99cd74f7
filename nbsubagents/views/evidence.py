"""What a card shows behind a claim or a bound figure: its code, its value and its cautions."""

from typing import NamedTuple

from nbsubagents.journal.state import RunState
from nbsubagents.schema.report import Claim, Figure, Verdict
from nbsubagents.schema.text import one_line, plural

# A recipe is repeated behind each of its figures, so a card has only so much room for them.
RECIPE_CHARACTERS = 40_000
_SEE_RECIPE = "# See the whole recipe, below the claims."


class Exhibit(NamedTuple):
    """A labelled piece of evidence."""

    label: str
    text: str
    language: str = "text"


class Exhibits:
    """Makes the exhibits of one card."""

    def __init__(self, run: RunState, *, rechecked: bool) -> None:
        self._run, self._rechecked = run, rechecked
        self._room = RECIPE_CHARACTERS

    def of_claim(self, claim: Claim) -> list[Exhibit]:
        evidence = claim.evidence
        if claim.figures:
            lines = [f"{name_of(f)}  =  {f.expression}  →  {self.value(f)}" for f in claim.figures]
            rows = dict.fromkeys(figure.rows for figure in claim.figures if figure.rows)
            exhibits = [Exhibit("Figures", "\n".join(lines)), Exhibit("Rows", "\n".join(rows))]
        else:
            exhibits = [
                Exhibit("Code", evidence.code or "", "python"),
                Exhibit("Command", evidence.command or "", "bash"),
                Exhibit("Absent", evidence.absent or ""),
                Exhibit("Source", evidence.source or ""),
                Exhibit("Quote", evidence.quote or ""),
                Exhibit("Recomputed" if evidence.kind == "code" else "Found", claim.value),
            ]
        return [exhibit for exhibit in exhibits if exhibit.text]

    def of_figure(self, claim: Claim, figure: Figure) -> list[Exhibit]:
        code = self._run.recipe_of(claim).code(figure.steps)
        self._room -= len(code)
        exhibits = [
            Exhibit("Expression", figure.expression, "python"),
            Exhibit("Value", self.value(figure)),
            Exhibit("Checker", "" if figure.verdict is Verdict.STALE else figure.detail),
            Exhibit("Rows", figure.rows),
            Exhibit("Recipe", code if self._room >= 0 or not code else _SEE_RECIPE, "python"),
        ]
        return [exhibit for exhibit in exhibits if exhibit.text]

    def value(self, figure: Figure) -> str:
        now = shown(figure.value)
        if not self._rechecked or figure.was is None:
            return now
        was = shown(figure.was)
        return f"{now}, as before" if figure.was == figure.value else f"was {was}, now {now}"


def name_of(figure: Figure) -> str:
    if figure.chart:
        return "the chart"
    return "the table" if "\n" in figure.text else one_line(figure.text, 80)


def shown(value: object) -> str:
    match value:
        case None:
            return "no value"
        case float():
            return f"{value:.10g}"
        case list():
            return one_line(f"({', '.join(map(shown, value))})", 300)
        case {"rows": list(rows), "more_rows": int(more)}:
            return f"a table of {plural(len(rows) + more, 'row')}"
    return one_line(str(value), 300)
