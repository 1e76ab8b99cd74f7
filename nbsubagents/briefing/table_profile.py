"""Profiles of pandas, polars and Arrow tables, all in one layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nbsubagents.briefing.glimpse import glimpse
from nbsubagents.schema.text import one_line, plural

MAX_COLUMNS = 40
MAX_OTHER_NAMES_CHARS = 600
MAX_ROW_CHARS = 400
HEAD_ROWS = 3
MAX_EXACT_CELLS = 2_000_000
SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Column:
    name: object
    dtype: object
    nulls: int | None = None
    span: tuple[object, object] | None = None
    head: Sequence[object] = ()
    nulls_are_estimated: bool = False

    def describe(self) -> str:
        facts = [one_line(str(self.dtype), 60)]
        if self.nulls_are_estimated:
            facts.append(f"about {self.nulls:,} nulls" if self.nulls else "no nulls in the sample")
        elif self.nulls is not None:
            facts.append(plural(self.nulls, "null"))
        if self.span:
            facts.append(" to ".join(map(glimpse, self.span)))
        return f"- {glimpse(self.name, 80)}: {', '.join(facts)}"


def pandas_frame(frame: Any) -> str:
    step = _step(*frame.shape)
    sample = frame.iloc[::step, :MAX_COLUMNS]
    columns = []
    for position, name in enumerate(sample.columns):
        values = sample.iloc[:, position]  # By position, since names can repeat.
        nulls = int(values.isna().sum())
        ordered = values.dtype.kind in "iufmM" and nulls < len(values)
        span = (values.min(), values.max()) if ordered else None
        head = list(frame.iloc[:HEAD_ROWS, position])
        columns.append(Column(name, values.dtype, nulls * step, span, head, step > 1))
    notes, index = [], frame.index
    if type(index).__name__ != "RangeIndex" or index.name is not None:
        names, first = glimpse(list(index.names)), glimpse(list(index[:HEAD_ROWS]), 160)
        named = f", names {names}" if any(name is not None for name in index.names) else ""
        repeats = ", with repeated labels" if step == 1 and not index.is_unique else ""
        notes.append(f"Index: {type(index).__name__}{named}, starts {first}{repeats}")
    return _layout(len(frame), frame.columns, columns, step, notes)


def polars_frame(frame: Any) -> str:
    step = _step(*frame.shape)
    columns = []
    for position in range(min(frame.width, MAX_COLUMNS)):
        whole = frame.to_series(position)
        values = whole.gather_every(step) if step > 1 else whole
        nulls = values.null_count()
        ordered = (values.dtype.is_numeric() or values.dtype.is_temporal()) and nulls < len(values)
        span = (values.min(), values.max()) if ordered else None
        columns.append(
            Column(whole.name, whole.dtype, whole.null_count(), span, list(whole[:HEAD_ROWS]))
        )
    return _layout(frame.height, frame.columns, columns, step)


def lazy_frame(frame: Any) -> str:
    schema = frame.collect_schema()
    columns = [Column(name, schema[name]) for name in schema.names()[:MAX_COLUMNS]]
    return _layout(None, schema.names(), columns)


def arrow_table(table: Any) -> str:
    columns = [
        Column(name, values.type, values.null_count, None, values[:HEAD_ROWS].to_pylist())
        for name, values in zip(table.column_names[:MAX_COLUMNS], table.columns, strict=False)
    ]
    return _layout(table.num_rows, table.column_names, columns)


def _step(rows: int, columns: int) -> int:
    """Every how-manieth row is looked at."""
    return 1 if rows * min(columns, MAX_COLUMNS) <= MAX_EXACT_CELLS else -(-rows // SAMPLE_ROWS)


def _layout(
    rows: int | None,
    names: Sequence[object],
    columns: list[Column],
    step: int = 1,
    notes: Sequence[str] = (),
) -> str:
    height = "rows not computed" if rows is None else plural(rows, "row")
    lines = [f", {height} × {plural(len(names), 'column')}", *notes]
    if rows and step > 1:
        lines.append(
            f"Ranges and estimates are of a sample: {-(-rows // step):,} evenly spaced rows."
        )
    lines += [column.describe() for column in columns]
    if len(names) > MAX_COLUMNS:
        others = ", ".join(glimpse(name) for name in names[MAX_COLUMNS : MAX_COLUMNS + 200])
        count = len(names) - MAX_COLUMNS
        lines.append(f"… and {count:,} more: {one_line(others, MAX_OTHER_NAMES_CHARS)}")
    head = list(zip(*(column.head for column in columns), strict=True))
    if head:
        lines.append("First rows:")
    for row in head:
        text = " | ".join(glimpse(cell, 40) for cell in row)
        lines.append(text if len(text) <= MAX_ROW_CHARS else text[: MAX_ROW_CHARS - 1] + "…")
    return "\n".join(lines)
