"""Writes a computed value as a Markdown table, or names the chart that it is."""

import math
import re
from typing import Any

from nbsubagents.schema.recipe import Computed
from nbsubagents.schema.text import plural
from nbsubagents.verify.bound.reading.numerals import Mark

EMPTY = "*(This table is empty.)*"

_CHART = re.compile(r"\*Chart(: .+)?\*")
_MAX_CELL = 200
_MAX_PLACES = 6
# All that Markdown, HTML or MathJax would act on. An underscore inside a word is harmless.
_ACTIVE = re.compile(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@")


def inert(value: object) -> str:
    text = " ".join(str(value).split())
    text = text if len(text) <= _MAX_CELL else f"{text[: _MAX_CELL - 1]}…"
    return _ACTIVE.sub(r"\\\g<0>", text)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def grid(kind: str, value: Any) -> tuple[list[str], list[list[Any]]]:
    """The headings and rows of a value of any kind."""
    if kind == "table":
        return value["columns"], value["rows"]
    return ["value"], [[item] for item in (value if kind == "list" else [value])]


def names_a_chart(text: str) -> bool:
    """Whether this is what `markdown` writes in a chart's place."""
    return bool(_CHART.fullmatch(text))


def markdown(computed: Computed, decimal: Mark) -> str:
    if computed.chart:
        title = inert(computed.chart.title)
        return f"*Chart: {title}*" if title else "*Chart*"
    value: Any = computed.value
    headings, rows = grid(computed.kind, value)
    if not headings:
        return EMPTY
    columns = [[row[place] for row in rows] for place in range(len(headings))]
    rules = ["---:" if _is_numeric(column) else "---" for column in columns]
    body = zip(*(_cells(column, decimal) for column in columns), strict=True)
    text = "\n".join(f"| {' | '.join(row)} |" for row in (map(inert, headings), rules, *body))
    sizes = value if computed.kind == "table" else {}
    more = [plural(n, f"more {x}") for x in ("row", "column") if (n := sizes.get(f"more_{x}s"))]
    return f"{text}\n\n*Not shown: {' and '.join(more)}.*" if more else text


def _is_numeric(column: list[Any]) -> bool:
    return any(map(is_number, column)) and all(is_number(c) or c is None for c in column)


def _cells(column: list[Any], decimal: Mark) -> list[str]:
    floats = [cell for cell in column if isinstance(cell, float) and math.isfinite(cell)]
    places = _places(floats)
    # Whole numbers are never grouped, since they may be years, codes or identifiers.
    group = "," if places and any(abs(number) >= 10_000 for number in floats) else ""
    marks = str.maketrans(",.", "\u202f," if decimal == "," else ",.")

    def written(cell: Any) -> str:
        if not isinstance(cell, float):
            return "" if cell is None else inert(cell)
        is_extreme = cell and not (abs(cell) < 1e15 and round(cell, places))
        is_coarse = abs(cell) < 10 ** (1 - places) and round(cell, places) != cell
        text = f"{cell:.3g}" if is_extreme or is_coarse else f"{cell:{group}.{places}f}"
        return text.translate(marks)

    return [written(cell) for cell in column]


def _places(numbers: list[float]) -> int:
    """As many decimals as the agent rounded to, or else enough for about four digits."""
    for places in range(5):
        if all(round(number, places) == number for number in numbers):
            return places
    largest = max(map(abs, numbers))
    return min(max(3 - math.floor(math.log10(largest)), 2), _MAX_PLACES)
