"""Looks at, compares and perturbs the data that a claim's code reads."""

import copy
import datetime
import math
import random
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

ROUNDS = 5
SAMPLE_ROWS = 50_000
MAX_PEERS = 300
MAX_COLUMNS = 30


def _is(value: Any, module: str, *classes: str) -> bool:
    loaded = sys.modules.get(module)
    return bool(loaded) and isinstance(value, tuple(getattr(loaded, name) for name in classes))


def unchanged(used: Any, fresh: Any, depth: int = 4) -> bool:
    """Whether `used` still holds what `fresh` does. A column added to a table alters nothing."""
    if _is(fresh, "pandas", "DataFrame"):
        if not fresh.columns.is_unique:
            return bool(used.equals(fresh))
        return all(name in used.columns and used[name].equals(fresh[name]) for name in fresh)
    if _is(fresh, "pandas", "Series") or _is(fresh, "polars", "DataFrame", "Series"):
        return bool(used.equals(fresh))
    if _is(fresh, "numpy", "ndarray") and fresh.dtype != object:
        return bool(used.shape == fresh.shape and used.tobytes() == fresh.tobytes())
    if isinstance(fresh, str | bytes | bytearray | int | set):
        return bool(used == fresh)
    if isinstance(fresh, float):
        return repr(used) == repr(fresh)
    return depth == 0 or _same_parts(used, fresh, depth - 1)


def _same_parts(used: Any, fresh: Any, depth: int) -> bool:
    if type(used) is not type(fresh):
        return False
    if isinstance(fresh, dict):
        keys = len(used) == len(fresh) and _same_parts(list(used), list(fresh), depth)
        return keys and _same_parts(list(used.values()), list(fresh.values()), depth)
    if isinstance(fresh, list | tuple):
        pairs = zip(used, fresh, strict=True)
        return len(used) == len(fresh) and all(unchanged(a, b, depth) for a, b in pairs)
    # An object's private attributes may be caches, which reading it fills.
    public = {k: v for k, v in getattr(fresh, "__dict__", {}).items() if not k.startswith("_")}
    return all(unchanged(vars(used).get(key), item, depth) for key, item in public.items())


class Perturbation:
    """Makes data that differs more with each round, so that any result drawn from it moves.

    Round 0 resamples rows, 1 also shifts values, 2 negates them and adds gaps and a column, and
    the last two keep only a row or three.
    """

    def __init__(self, round_: int) -> None:
        self.round = round_
        self.complete = True  # false once it has met something that it cannot change

    def of(self, value: Any) -> Any:
        if _is(value, "pandas", "DataFrame", "Series"):
            return self._pandas(value)
        if _is(value, "polars", "DataFrame", "Series"):
            return self._polars(value)
        if _is(value, "numpy", "ndarray") and value.ndim:
            rows = value[self._rows(len(value))]
            rows = rows[..., :-1] if self.round == 4 and value.ndim > 1 else rows
            return self._number(rows) if value.dtype.kind in "iuf" else rows
        if type(value) is dict:
            items = list(value.items())[: -1 if self.round == 4 else None]
            return {key: self.of(item) for key, item in items}
        if type(value) in (list, tuple, set):
            items = list(value)
            return type(value)(self.of(items[row]) for row in self._rows(len(items)))
        if isinstance(value, int | float):
            return self._number(value)
        if isinstance(value, str):
            return value[: len(value) // 2] if self.round >= 2 else value
        self.complete &= value is None
        return copy.copy(value)

    def _rows(self, count: int) -> list[int]:
        # The same seed for every table keeps those of one length aligned.
        kept = {3: 3, 4: 1}.get(self.round, min(SAMPLE_ROWS, count * 3 // 4 + 1))
        return sorted(random.Random(self.round).choices(range(count), k=kept)) if count else []

    def _number(self, values: Any) -> Any:
        return values * 2 + 1 if self.round == 1 else 3 - values if self.round == 2 else values

    def _pandas(self, table: Any) -> Any:
        rows = table.iloc[self._rows(len(table))].copy()
        if table.index.is_unique:
            rows.index = table.index[: len(rows)]
        if rows.ndim == 1:
            return self._pandas_column(rows)
        for position in range(rows.shape[1]):
            rows.isetitem(position, self._pandas_column(rows.iloc[:, position]))
        return rows.assign(perturbed=float("nan")) if self.round == 2 else rows

    def _pandas_column(self, column: Any) -> Any:
        if column.dtype.kind in "if":
            column = self._number(column)
        elif column.dtype.kind == "M" and self.round == 1:
            column = column + datetime.timedelta(days=400, hours=5, minutes=7)
        if self.round == 2 and column.dtype.kind != "b":
            return column.where([row % 5 != 1 for row in range(len(column))])
        return column

    def _polars(self, table: Any) -> Any:
        polars = sys.modules["polars"]
        rows = table[self._rows(len(table))]
        if isinstance(rows, polars.Series):
            return self._number(rows) if rows.dtype.is_numeric() else rows
        rows = rows.with_columns(self._number(c) for c in rows if c.dtype.is_numeric())
        if self.round != 2:
            return rows
        return polars.concat([rows, rows.clear(1)]).with_columns(perturbed=polars.lit(None))


def _columns(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if _is(value, "pandas", "DataFrame"):
            yield from (column for _, column in value.items())
        elif _is(value, "polars", "DataFrame"):
            yield from value
        elif _is(value, "pandas", "Series") or _is(value, "polars", "Series"):
            yield value


def peers(names: set[str], values: Iterable[Any]) -> list[list[str]]:
    """The distinct values of each column of categories in which one of `names` occurs."""
    groups: list[list[str]] = []
    for column in _columns(values) if names else ():
        if not str(column.dtype).lower().startswith(("str", "object", "cat", "enum")):
            continue
        distinct = {item for item in column.head(SAMPLE_ROWS).to_list() if isinstance(item, str)}
        if len(distinct) <= MAX_PEERS and distinct & names:
            group = sorted(item for item in distinct if len(item) <= 80)
            groups += [] if group in groups else [group]
    return groups[:10]


def setting(code: str, shared: Iterable[Any], tables: list[Any]) -> dict[str, Any]:
    """Sizes and spans that a claim may mention in passing, as in "153 of the 2,400 orders"."""
    shared = list(shared)
    indexes = [table.index for table in shared if _is(table, "pandas", "DataFrame", "Series")]
    dated = (c for c in (*_columns(shared), *indexes) if str(c.dtype).lower().startswith("date"))
    times = [end for column in dated for end in (column.min(), column.max())]
    years = sorted({end.year for end in times if isinstance(getattr(end, "year", None), int)})
    named = set(re.findall(r"\w+", code))
    small = (column for column in _columns(shared) if len(column) <= SAMPLE_ROWS * 4)
    ranked = sorted(small, key=lambda column: column.name not in named)[:MAX_COLUMNS]
    # A column of measurements has little to say unless the code is about it.
    columns = [
        (str(column.name), *_levels(column), column.name in named)
        for column in ranked
        if column.name in named or not str(column.dtype).lower().startswith("float")
    ]
    loose = [n for item in shared for n in (item.values() if isinstance(item, dict) else [item])]
    numbers = [n for n in loose if type(n) in (int, float) and abs(n) < 1e300]
    rows = {len(column) for column in _columns(tables)}
    return {
        "rows": sorted(rows),
        "years": years[:1] + years[-1:],
        "columns": columns,
        "numbers": numbers if len(numbers) <= 12 else [],
    }


def _levels(column: Any) -> tuple[int, list[float]]:
    """How many values a column has, and if they are numbers, the least and the greatest."""
    try:
        count = column.nunique() if hasattr(column, "iloc") else column.drop_nulls().n_unique()
    except Exception:  # cells that cannot be compared
        return 0, []
    numeric = count > 2 and re.match(r"(?i)(?:u?int|float)\d", str(column.dtype))
    ends = [float(column.min()), float(column.max())] if numeric else []
    return int(count), list(filter(math.isfinite, ends))
