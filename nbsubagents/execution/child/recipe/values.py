"""Turns the value of an expression into the bounded JSON that `schema.recipe.Computed` holds."""

import contextlib
import dataclasses
import datetime
import enum
import itertools
import math
import numbers
import os
from collections.abc import Iterable, Mapping, Set, ValuesView
from typing import Any

from nbsubagents.execution.child.charts import chart_of
from nbsubagents.execution.child.optional import is_a

MAX_ITEMS = 100
MAX_ROWS = 60
MAX_SORTED_ROWS = 100_000
MAX_COLUMNS = 20
MAX_TEXT = 2000
MAX_CELL = 200

Described = dict[str, Any]


class Unfit(Exception):
    """The value is nothing that a report can show."""


def describe(value: Any) -> Described:
    """The "kind" and "value". A table that is cut and has no fixed order also has "sorted" rows."""
    if chart := chart_of(value):
        return {"kind": "chart", "value": chart.signature, "chart": chart.with_picture()}
    return _describe_data(value)


def _describe_data(value: Any) -> Described:
    if is_a(value, "polars", "LazyFrame"):
        value = value.collect()
    elif type(value).__name__ == "DuckDBPyRelation":
        value = value.df()
    elif is_a(value, "pandas.io.formats.style", "Styler"):
        value = value.data
    elif is_a(value, "pyarrow", "Table"):
        value = value.to_pandas()
    elif is_a(value, "pyarrow", "Array", "ChunkedArray"):
        value = value.to_pylist()
    if found := scalar(value):
        return {"kind": found[0], "value": found[1]}
    if is_a(value, "pandas", "DataFrame", "Series"):
        return _pandas(value)
    if is_a(value, "polars", "DataFrame"):
        return _polars(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = vars(value)
    if isinstance(value, Mapping):
        return _mapping(value)
    shape = getattr(value, "shape", None)
    is_array = isinstance(shape, tuple) and len(shape) in (1, 2)
    if is_array or isinstance(value, list | tuple | range | Set | ValuesView):
        return _sequence(sorted(value, key=str) if isinstance(value, set | frozenset) else value)
    raise Unfit(
        f"The expression gives a {type(value).__name__}, which is not a figure, table or chart."
    )


def _native(value: Any) -> Any:
    if is_a(value, "numpy", "datetime64", "timedelta64"):
        value = value.astype(str(value.dtype).replace("[ns", "[us")).item()
    elif is_a(value, "numpy", "generic", "ndarray") and not value.shape:
        value = value.item()
    elif is_a(value, "pyarrow", "Scalar"):
        value = value.as_py()
    return value


def scalar(value: Any) -> tuple[str, Any] | None:
    """The kind and the JSON of a single value."""
    value = _native(value)
    if value is None or type(value).__name__ in ("NaTType", "NAType"):
        return "nothing", None
    if isinstance(value, bool):
        return "truth", value
    if isinstance(value, numbers.Integral) and abs(int(value)) < 10**300:
        return "number", int(value)
    if isinstance(value, numbers.Real) or type(value).__name__ == "Decimal":
        return ("number", float(value)) if math.isfinite(value) else ("nothing", None)
    if isinstance(value, datetime.timedelta):
        return "duration", value.total_seconds()
    if isinstance(value, datetime.datetime):
        return "date", value.isoformat(" ", "seconds")[:19].removesuffix(" 00:00:00")
    if isinstance(value, datetime.date | datetime.time):
        return "date", value.isoformat()[: 10 if isinstance(value, datetime.date) else 8]
    if is_a(value, "pandas", "Period"):
        forms = {"Y": "%Y", "A": "%Y", "Q": "%F-Q%q", "M": "%Y-%m"}
        form = None if value.freqstr == "Min" else forms.get(value.freqstr[0])
        return ("date", value.strftime(form)) if form else scalar(value.start_time)
    if isinstance(value, str | os.PathLike | enum.Enum) or is_a(value, "pandas", "Interval"):
        return "text", _text(value, MAX_TEXT)
    if is_a(value, "numpy", "dtype") or is_a(value, "pandas.api.extensions", "ExtensionDtype"):
        return "text", str(value)
    return None


def cell(value: Any) -> Any:
    """A number, truth value, string or None."""
    found = scalar(value)
    if found is None and isinstance(value, tuple | list):
        return ", ".join(str(cell(part)) for part in value[:MAX_COLUMNS])[:MAX_CELL]
    if found is None or found[0] in ("text", "duration"):
        return _text(value, MAX_CELL).partition(" at 0x")[0]
    return found[1]


def _text(value: Any, length: int) -> str:
    return str(value)[:length].encode(errors="replace").decode()


def _table(columns: Iterable[Any], rows: Iterable[Iterable[Any]], height: int) -> Described:
    names = ["" if name is None else str(cell(name)) for name in columns]
    shown = [
        [cell(item) for item in itertools.islice(row, MAX_COLUMNS)]
        for row in itertools.islice(rows, MAX_ROWS)
    ]
    table = {
        "columns": names[:MAX_COLUMNS],
        "rows": shown,
        "more_rows": height - len(shown),
        "more_columns": max(0, len(names) - MAX_COLUMNS),
    }
    return {"kind": "table", "value": table}


def _pandas(value: Any) -> Described:
    top, index = value.iloc[:MAX_ROWS], value.index
    if top.ndim == 1:
        top = top.to_frame("value" if top.name is None else top.name)
    # Unnamed row numbers tell a reader nothing, unless a Series has no other labels.
    numbered = index.names == [None] and index.dtype.kind == "i"
    levels = [] if numbered and value.ndim == 2 else range(index.nlevels)
    columns = [top.index.get_level_values(level) for level in levels]
    columns += [top.iloc[:, place] for place in range(min(top.shape[1], MAX_COLUMNS))]
    names = [*(index.names[level] for level in levels), *top.columns]
    described = _table(names, zip(*columns, strict=True), len(value))
    if MAX_ROWS < len(value) <= MAX_SORTED_ROWS and not levels:  # it may have come from DuckDB
        flat = value.iloc[:, :MAX_COLUMNS].set_axis(range(len(columns)), axis=1)
        keys = sorted(flat, key=lambda place: flat[place].dtype.kind == "f")
        with contextlib.suppress(TypeError, ValueError):  # cells that cannot be compared
            least = flat.sort_values(keys).itertuples(index=False)
            described["sorted"] = _table(names, least, len(value))["value"]["rows"]
    return described


def _polars(frame: Any) -> Described:
    described = _table(frame.columns, frame.head(MAX_ROWS).iter_rows(), frame.height)
    if frame.height > MAX_ROWS:  # `group_by` gives its rows in any order, so the top ones vary
        flat = [column for column in frame if not column.dtype.is_nested()]
        keys = [column.name for column in sorted(flat, key=lambda c: c.dtype.is_float())]
        least = frame.bottom_k(MAX_ROWS, by=keys).iter_rows() if keys else ()
        described["sorted"] = _table(frame.columns, least, frame.height)["value"]["rows"]
    return described


def _mapping(value: Mapping[Any, Any]) -> Described:
    items = list(itertools.islice(value.items(), MAX_ROWS))
    if items and all(_is_record(item) for _, item in items):
        names = list(dict.fromkeys(name for _, item in items for name in dict(item)))
        rows = ([key, *map(item.get, names)] for key, item in items)
        return _table(["", *names], rows, len(value))
    return _table(["", "value"], items, len(value))


def _is_record(item: Any) -> bool:
    return isinstance(item, Mapping) or (is_a(item, "pandas", "Series") and len(item) <= MAX_ITEMS)


def _sequence(value: Any) -> Described:
    items = list(itertools.islice(value, MAX_ITEMS))
    if items and all(isinstance(item, Mapping) for item in items):
        names = list(dict.fromkeys(name for item in items for name in item))
        return _table(names, (map(item.get, names) for item in items), len(value))
    nested = all(isinstance(item, list | tuple) or getattr(item, "shape", ()) for item in items)
    if items and nested and len(widths := set(map(len, items))) == 1:
        return _table(range(widths.pop()), items, len(value))
    if len(value) > MAX_ITEMS:
        return _table(["value"], ([item] for item in items), len(value))
    return {"kind": "list", "value": list(map(cell, items))}
