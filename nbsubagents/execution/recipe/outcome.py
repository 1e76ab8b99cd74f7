"""Asks a child for values, reads its untrusted answer, and compares two answers."""

import math
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    FiniteFloat,
    StrictBool,
    StrictInt,
    StrictStr,
    ValidationError,
    model_validator,
)

from nbsubagents.execution.child.recipe import context, values
from nbsubagents.schema.base import Json, Record
from nbsubagents.schema.outputs import Shown
from nbsubagents.schema.recipe import Kind
from nbsubagents.schema.text import encodable

Live = Callable[[list[str], float], Awaitable[Json]]  # `Worker.evaluate`
Fresh = Callable[[Json, float], Awaitable[Json]]  # `RemoteWorker.rerun`

# Sums taken by several threads differ in their last digits, and a fit makes that larger.
TOLERANCE = 1e-6

Text = Annotated[StrictStr, AfterValidator(lambda text: encodable(text[: values.MAX_TEXT]))]
Number = (
    Annotated[StrictInt, Field(gt=-(10**300), lt=10**300)]
    | Annotated[FiniteFloat, Field(strict=True)]
)
Cell = StrictBool | Number | Text | None
Rows = Annotated[
    list[Annotated[list[Cell], Field(max_length=values.MAX_COLUMNS)]],
    Field(max_length=values.MAX_ROWS),
]


class Table(Record):
    columns: list[Text] = Field(max_length=values.MAX_COLUMNS)
    rows: Rows
    more_rows: int
    more_columns: int

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError("a row does not fit the columns")
        return self


_FORMS: dict[str, tuple[type, ...]] = {
    "number": (int, float),
    "duration": (int, float),
    "truth": (bool,),
    "text": (str,),
    "date": (str,),
    "list": (list,),
    "table": (Table,),
    "chart": (str,),
    "nothing": (type(None),),
}


class Ending(Record):
    """How a step or an expression ended."""

    error: Text = ""
    late: bool = False
    seconds: FiniteFloat = 0.0


class Evaluated(Ending):
    kind: Kind = "nothing"
    chart: Shown | None = None
    value: Cell | Annotated[list[Cell], Field(max_length=values.MAX_ITEMS)] | Table = None
    sorted: Rows | None = None
    rows: Text = ""
    cautions: Annotated[list[Text], AfterValidator(lambda cautions: cautions[:10])] = []
    changes: list[Text] = Field(default=[], max_length=20)
    among: dict[Text, FiniteFloat] = Field(default={}, max_length=context.MAX_AMONG)

    @model_validator(mode="after")
    def _is_of_its_kind(self) -> Self:
        if type(self.value) not in _FORMS[self.kind] or (self.kind == "chart") != bool(self.chart):
            raise ValueError("the value is not of its kind")
        return self


class Rerun(Ending):
    """One run. If `error` is set, the process gave no values at all."""

    piece: int | None = None  # the step or expression that was running then
    steps: list[Ending] = []
    values: list[Evaluated] = []
    labels: list[Cell] = Field(default=[], max_length=context.MAX_LABELS)
    range_ends: list[Cell] = Field(default=[], max_length=context.MAX_RANGE_ENDS)
    given: list[Text] = []  # the shared and recorded variables that the code names
    unperturbed: list[Text] = []
    opened: list[str] = []
    listed: list[str] = []


def read(reply: Json, steps: int, expressions: int) -> Rerun:
    try:
        outcome = Rerun.model_validate(reply)
        if outcome.error or (len(outcome.steps), len(outcome.values)) == (steps, expressions):
            return outcome
    except ValidationError:
        pass
    return Rerun(error="Python gave a result that makes no sense.")


async def run(
    fresh: Fresh, steps: list[str], expressions: list[str], timeout: float, **options: Any
) -> Rerun:
    reply = await fresh({"steps": steps, "expressions": expressions, **options}, timeout)
    return read(reply, len(steps), len(expressions))


def same(one: Evaluated, other: Evaluated) -> bool:
    """Whether they are equal, apart from rounding noise and the order of rows or items."""
    if one.error or other.error or one.kind != other.kind:
        return False
    first, second = one.value, other.value
    if isinstance(first, Table) and isinstance(second, Table):
        if (first.more_rows, sorted(first.columns)) != (second.more_rows, sorted(second.columns)):
            return False
        return _same_rows(_by_name(first, one.sorted), _by_name(second, other.sorted))
    if isinstance(first, list) and isinstance(second, list):
        return _same_rows([[item] for item in first], [[item] for item in second])
    return same_cell(first, second)


def same_cell(one: object, other: object) -> bool:
    if isinstance(one, int | float) and isinstance(other, int | float):
        noise = TOLERANCE if isinstance(one, float) or isinstance(other, float) else 0
        return math.isclose(one, other, rel_tol=noise, abs_tol=1e-12)
    return one == other


def _by_name(table: Table, rows: list[list[Cell]] | None) -> list[list[Cell]]:
    """A pivot of groups that come in any order has its columns in any order."""
    order = sorted(range(len(table.columns)), key=table.columns.__getitem__)
    return [[row[place] for place in order if place < len(row)] for row in rows or table.rows]


def _same_rows(first: list[list[Cell]], second: list[list[Cell]]) -> bool:
    unmatched = list(second)
    for row in first:
        for place, other in enumerate(unmatched):
            if len(row) == len(other) and all(map(same_cell, row, other)):
                del unmatched[place]
                break
        else:
            return False
    return not unmatched
