"""Facts of the data that a claim may mention without returning them: "of the 2,400 orders"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nbsubagents.verify.code.source import YEAR_NAME
from nbsubagents.verify.english.terms import says, words
from nbsubagents.verify.numbers.figures import Quantity

_SCALE = re.compile(r"\b(?:scale|range)\b|\d(?:/| out of )\d")
_WHOLE = ("of", "the", "all", "across", "among", "n", "over", "from", "in", "on", "its", "our")


class ColumnFacts(NamedTuple):
    name: str
    distinct: int
    ends: Sequence[float]  # its least and greatest values, if they are numbers
    is_used: bool  # the code names it


@dataclass(frozen=True)
class Setting:
    """What the fresh worker saw of the tables that the code read or made."""

    rows: Sequence[int] = ()
    years: Sequence[int] = ()  # the first and the last
    columns: Sequence[ColumnFacts] = ()
    numbers: Sequence[float] = ()  # shared on their own or in a small dict, as targets are

    def bears_out(self, figure: Quantity, text: str) -> bool:
        if figure.date or figure.direction:
            return False
        columns = [ColumnFacts(*column) for column in self.columns]
        spans = [self.years, *(c.ends for c in columns if re.search(YEAR_NAME, c.name, re.I))]
        for years in spans if figure.is_year else ():
            if figure.value in years or figure.value % 100 in years:
                return all(f"{year:g}" in text for year in years)
        is_whole = figure.before in _WHOLE and not figure.unit and figure.value > 20
        return (
            figure.value in self.numbers
            or (is_whole and figure.value in self.rows)
            or any(_describes(figure, column, text) for column in columns)
        )


def _describes(figure: Quantity, column: ColumnFacts, text: str) -> bool:
    terms = [stem for stem, _ in words(column.name.replace("date", "day"))]
    if any(says(stem, terms) for stem, _ in words(figure.unit or figure.after)):
        # "Across 4 regions", but not "4 regions grew".
        in_passing = figure.before in _WHOLE or text[: figure.start].endswith((", ", "("))
        return figure.value == column.distinct and in_passing
    if figure.unit or figure.value not in column.ends:
        return False
    band = text[max(0, figure.start - 4) : figure.end + 4]
    on_scale = figure.before == "or" or _SCALE.search(text) or re.search(r"\(\d+[-–]\d+\)", band)
    return figure.before == column.name.lower() or bool(column.is_used and on_scale)
