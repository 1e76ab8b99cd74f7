"""Finds values that were typed into a query, as in `SELECT 1204 AS total`.

To the worker such a result is data like any other. So the columns that come from no table are
changed, and a value that was one of their numbers and moves with them is typed.
"""

from collections.abc import Mapping, Sequence

from nbsubagents.execution.recipe import outcome
from nbsubagents.execution.recipe.outcome import Evaluated, Fresh, Table, same_cell
from nbsubagents.execution.recipe.typed import Rebuilt
from nbsubagents.schema.recipe import Step

_REASON = (
    "The value was typed into a query, and does not follow the data.\n"
    "Compute it from the database's tables. A threshold that you chose needs no binding."
)


async def typed_in_queries(
    steps: Sequence[Step], rebuilt: Mapping[str, Rebuilt], fresh: Fresh, timeout: float
) -> dict[str, str]:
    """For each expression whose value was typed into a query: why it proves nothing."""
    suspects = [name for name, each in rebuilt.items() if _is_suspect(each, steps)]
    if not suspects:
        return {}
    places = sorted({place for expression in suspects for place in rebuilt[expression].needs})
    found = await outcome.run(fresh, [_nudged(steps[p]) for p in places], suspects, timeout)
    return {
        expression: _REASON
        for expression, value in zip(suspects, found.values, strict=False)
        if _has_moved(_numbers(rebuilt[expression].value), _numbers(value))
    }


def _is_suspect(rebuilt: Rebuilt, steps: Sequence[Step]) -> bool:
    """Whether all its numbers were typed. Beside computed ones, they are labels or thresholds."""
    queries = filter(None, (steps[place].query for place in rebuilt.needs))
    typed = [number for query in queries for column in query.typed.values() for number in column]
    numbers = _numbers(rebuilt.value)
    return bool(numbers) and all(any(same_cell(n, each) for each in typed) for n in numbers)


def _has_moved(before: list[float], after: list[float]) -> bool:
    return len(before) == len(after) and not any(map(same_cell, before, after))


def _numbers(found: Evaluated) -> list[float]:
    value = found.value
    rows = (
        value.rows if isinstance(value, Table) else [value if isinstance(value, list) else [value]]
    )
    cells = (cell for row in rows for cell in row)
    return [cell for cell in cells if isinstance(cell, int | float) and not isinstance(cell, bool)]


def _nudged(step: Step) -> str:
    if not (step.query and step.query.typed):
        return step.code
    columns = f"{step.query.into}[{list(step.query.typed)!r}]"
    return f"{step.code}\n{columns} = {columns} * 2.5 + 0.37"
