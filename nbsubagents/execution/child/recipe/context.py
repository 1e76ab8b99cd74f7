"""What a report may mention beside its figures: labels, range ends, and a value's neighbours."""

import ast
import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from nbsubagents.execution.child.optional import is_a
from nbsubagents.execution.child.recipe.values import cell, scalar

MAX_LABELS = 2000
MAX_RANGE_ENDS = 1000
MAX_CATEGORIES = 60  # a column with more distinct values holds measurements or identifiers
MAX_CODES = 24  # the same, for a column of numbers other than years
MAX_YEARS = 200
MAX_COLUMNS = 200
MAX_AMONG = 60
SAMPLE_ROWS = 20_000
SMALL_ROWS = 200
# Beyond this many cells, only the columns that the code names are searched for their ends.
MAX_CELLS = 20_000_000

_PICKS = ("max", "min", "idxmax", "idxmin", "get", "item")
_WRAPPERS = ("round", "float", "int", "abs")


class Context:
    def __init__(self, words: set[str]) -> None:
        """`words` are those of the code. The columns that it names come first."""
        self._words = words
        self._labels: dict[Any, None] = {}
        self._ends: dict[Any, None] = {}

    def found(self) -> dict[str, list[Any]]:
        return {
            "labels": list(self._labels)[:MAX_LABELS],
            "range_ends": list(self._ends)[:MAX_RANGE_ENDS],
        }

    def add_shared(self, value: Any) -> None:
        with contextlib.suppress(Exception):
            if isinstance(value, Mapping) and len(value) <= MAX_CATEGORIES:
                self._label(value)
            for table in list(value.values())[:20] if isinstance(value, Mapping) else [value]:
                self._add_table(table, categories=True)

    def add_made(self, value: Any, *, from_file: bool) -> None:
        """The cells of a made table are results, so they are no labels. Its keys are."""
        with contextlib.suppress(Exception):
            if from_file:
                self.add_shared(value)
            elif isinstance(value, Mapping) and len(value) <= MAX_CATEGORIES:
                self._label(value)
            elif _is_table(value) and len(value) <= SMALL_ROWS:
                self._add_table(value, categories=False)

    def _add_table(self, table: Any, categories: bool) -> None:
        if not _is_table(table):
            return
        columns = sorted(_columns(table), key=lambda column: column.name not in self._words)
        self._label(column.name for column in columns[:MAX_COLUMNS])
        is_huge = len(table) * len(columns) > MAX_CELLS
        for column in columns[:MAX_COLUMNS]:
            with contextlib.suppress(Exception):  # cells that cannot be compared
                measured = _is_measured(column)
                if not measured or "year" in str(column.name).lower():
                    self._add_categories(column, MAX_CATEGORIES)
                elif categories:
                    self._add_categories(column, MAX_CODES)
                if measured and (column.name in self._words or not is_huge):
                    self._add_ends(column)
        for level in _index_levels(table):
            with contextlib.suppress(Exception):
                self._add_categories(level.to_series(), MAX_CATEGORIES)
                if _is_measured(level):
                    self._add_ends(level)

    def _add_categories(self, column: Any, most: int) -> None:
        sample = column[:: len(column) // SAMPLE_ROWS + 1]
        if len(distinct := sample.unique()) <= most:
            items = map(cell, distinct)
            self._label(item for item in items if not isinstance(item, float) or item % 1 == 0)

    def _add_ends(self, column: Any) -> None:
        first, last = column.min(), column.max()
        self._ends |= dict.fromkeys(end for end in map(cell, (first, last)) if end is not None)
        if hasattr(first, "year"):  # the years of a column of dates name its periods
            self._label(range(first.year, last.year + 1)[:MAX_YEARS])

    def _label(self, labels: Iterable[Any]) -> None:
        for label in labels:
            for part in map(cell, label if isinstance(label, tuple) else [label]):
                if part not in (None, "") and not isinstance(part, bool):
                    self._labels[part] = None


def _is_table(value: Any) -> bool:
    return any(is_a(value, library, "DataFrame", "Series") for library in ("pandas", "polars"))


def _columns(table: Any) -> Iterator[Any]:
    if len(table.shape) == 1:
        yield table
    elif is_a(table, "pandas", "DataFrame"):
        yield from (column for _, column in table.items())
    else:
        yield from table


def _index_levels(table: Any) -> list[Any]:
    if not hasattr(table, "iloc") or is_a(table.index, "pandas", "RangeIndex"):
        return []
    return [table.index.get_level_values(level) for level in range(table.index.nlevels)]


def _is_measured(column: Any) -> bool:
    name = str(column.dtype).lower()
    numeric = ("int", "uint", "float", "double", "decimal", "date", "timestamp", "period")
    return name.startswith(numeric) and not name.startswith("interval")


def picked_from(node: ast.expr) -> tuple[ast.AST, str, Any] | None:
    """Where an expression picks its value from a collection.

    Returns the node that picks, its field that holds the collection, and the column if it names
    one: for `t.loc["a", "n"]`, the node `t.loc`, "value" and "n".
    """
    match node:
        case ast.Call(ast.Name(name), [inner, *_]) if name in _WRAPPERS:
            return picked_from(inner)
        case ast.BinOp(inner, ast.Mult(), ast.Constant(100)) | ast.BinOp(
            ast.Constant(100), ast.Mult(), inner
        ):
            return picked_from(inner)
        case ast.Call(ast.Attribute(inner, "round")):
            return picked_from(inner)
        case ast.Call(ast.Attribute(_, name) as method) if name in _PICKS:
            return method, "value", None
        case ast.Subscript(ast.Attribute(_, "loc" | "at" | "iloc" | "iat") as accessor, key):
            last = key.elts[-1] if isinstance(key, ast.Tuple) and key.elts else None
            return accessor, "value", last.value if isinstance(last, ast.Constant) else None
        case ast.Subscript() | ast.Attribute():
            return node, "value", None
    return None


def numbers_by_label(collection: Any, column: Any) -> dict[str, float]:
    if is_a(collection, "pandas", "DataFrame") and column in collection.columns:
        collection = collection[column]
    labelled = isinstance(collection, Mapping) or is_a(collection, "pandas", "Series")
    if not (labelled and 2 <= len(collection) <= MAX_AMONG):
        return {}
    found = {str(cell(label)): scalar(item) for label, item in collection.items()}
    return {label: item[1] for label, item in found.items() if item and item[0] == "number"}
