"""Reads a figure in a Markdown table with the help of its row's label and its column's heading."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nbsubagents.verify.english.terms import says, words
from nbsubagents.verify.numbers.figures import Quantity, scan
from nbsubagents.verify.numbers.matching import Value, is_total

_TABLE = re.compile(
    r"^(?P<head>(?=.*\|).*+)\n(?=.*\|)[ |:]*-[ |:-]*\n(?P<body>(?:(?=.*\|).*+\n?)+)", re.MULTILINE
)
_CELL = re.compile(r"[^|\n]+")
_UNIT = re.compile(r"%|(?:[(\[,]|\bin) ?(?P<currency>[$€£])? ?(?P<unit>[A-Za-z]*)[)\]]? *$")
# A heading uses these for any number, whatever the code calls it.
_VAGUE = {"count", "sum", "siz", "rat", "shar", "pct"}


@dataclass(frozen=True)
class TableCell:
    start: int
    end: int
    row: str
    heading: str
    # The texts of the cells in its column, and of those in its row.
    lines: tuple[list[str], list[str]]

    def with_unit(self, figure: Quantity) -> Quantity | None:
        """A bare figure under "Churn (%)" or "Sales ($M)", as if it were written in full."""
        given = _UNIT.search(self.heading) or _UNIT.search(self.row)
        if not given or figure.unit or figure.scale != 1:
            return None
        unit = (
            "%" if given[0] == "%" else given["unit"].removesuffix("s" * (len(given["unit"]) > 3))
        )
        written = scan(f"{given['currency'] or ''}1{' ' * (len(unit) > 1)}{unit}")
        one = written[0] if written else figure
        value, step = figure.value * one.scale, figure.step * one.scale
        return replace(figure, value=value, step=step, unit=one.unit, scale=one.scale)

    def is_total(self, figure: Quantity) -> bool:
        """Whether the figure is a 100% that the rest of its column or row adds up to."""
        return figure.value == 100 and any(
            is_total(figure, [self.with_unit(f) or f for cell in line for f in scan(cell)[-1:]])
            for line in self.lines
        )

    def is_for_another(self, found: Sequence[Value], rivals: Sequence[Value]) -> bool:
        """Whether the row and heading describe one of `rivals` better than any that was `found`."""
        said = [word for word, _ in words(f"{self.row} {self.heading}")]

        def fit(value: Value) -> set[str]:
            return {term for term in value.terms - _VAGUE if any(says(w, [term]) for w in said)}

        return all(any(fit(value) < fit(rival) for rival in rivals) for value in found)


def cells(text: str) -> list[TableCell]:
    found = []
    for table in _TABLE.finditer(text):
        headings = table["head"].strip().removeprefix("|").split("|")
        columns: list[list[str]] = [[] for _ in headings]
        for line in re.compile(r"[^ \n].*").finditer(text, *table.span("body")):
            row = list(_CELL.finditer(text, *line.span()))
            # A rank or row number comes before the label.
            label = next((cell[0] for cell in row if not re.fullmatch(r" *\d\d? *", cell[0])), "")
            texts = [cell[0] for cell in row]
            for cell, heading, column in zip(row, headings, columns, strict=False):
                column.append(cell[0])
                found.append(TableCell(*cell.span(), label, heading, (column, texts)))
    return found
