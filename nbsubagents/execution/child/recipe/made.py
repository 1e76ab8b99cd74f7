"""A variable that the agent was asked to leave, in a form that two runs can compare.

A fitted model never leaves its process, and two fits differ in their last digits and in their
timings. So a value is summed up as a hash of its exact parts and a few sums of its floats.
"""

import math
import re
import types
from collections.abc import Callable, Mapping
from typing import Any

import xxhash

from nbsubagents.execution.child.optional import is_a
from nbsubagents.execution.child.recipe.changes import changes_from_shared
from nbsubagents.execution.child.recipe.values import Described, cell, scalar

MADE = "__made__"  # the name by which an expression calls `MadeValue`
_DEEPEST = 12
_MOST_PARTS = 200_000
_VARIES = re.compile(r"^_|time|seconds|elapsed")


class MadeValue:
    def __init__(self, value: Any) -> None:
        self._value = value
        self._hash = xxhash.xxh3_64()
        self._sums = [0.0, 0.0]
        self._parts = 0

    def describe(self, originals: Mapping[str, Callable[[], object]]) -> Described:
        """`originals` reads each shared variable that the value was made from, as it was shared."""
        self._add(self._value, _DEEPEST)
        summary = [type(self._value).__name__, self._hash.hexdigest(), *self._sums]
        summary.append(cell(self._value) if scalar(self._value) else None)
        changes = changes_from_shared(self._value, originals)
        return {"kind": "list", "value": summary, "changes": changes}

    def _add(self, value: Any, depth: int) -> None:
        self._parts += 1
        if not depth or self._parts > _MOST_PARTS or isinstance(value, types.ModuleType):
            return
        if isinstance(value, float):
            self._add_floats([value])
        elif value is None or isinstance(value, str | bytes | bytearray | int | complex):
            self._hash.update(repr(value).encode(errors="replace"))
        elif is_a(value, "numpy", "ndarray", "generic") and not value.dtype.hasobject:
            self._add_array(value)
        elif is_a(value, "pandas", "DataFrame", "Series", "Index"):
            self._add_pandas(value)
        elif is_a(value, "polars", "DataFrame", "Series"):
            self._add_polars(value if hasattr(value, "columns") else value.to_frame())
        else:
            for part in _parts(value):
                self._add(part, depth - 1)

    def _add_floats(self, sizes: list[float]) -> None:
        for size in sizes:
            bounded = (
                math.asinh(size) if math.isfinite(size) else 0.5
            )  # or one would drown the rest
            self._sums[0] += abs(bounded)
            self._sums[1] += max(bounded, 0)

    def _add_array(self, array: Any) -> None:
        import numpy

        self._hash.update(f"{array.shape}{array.dtype}".encode())
        if array.dtype.names:
            for name in array.dtype.names:
                self._add_array(array[name])
        elif array.dtype.kind == "f":
            finite = numpy.isfinite(array)
            bounded = numpy.arcsinh(array[finite].astype(float))
            self._hash.update(str(finite.sum()).encode())
            self._sums[0] += float(abs(bounded).sum())
            self._sums[1] += float(bounded.clip(0).sum())
        else:
            self._hash.update(array.tobytes())

    def _add_pandas(self, table: Any) -> None:
        import pandas

        frame = table if table.ndim == 2 else table.to_frame()
        self._hash.update(repr(list(zip(frame.columns, frame.dtypes, strict=True))).encode())
        for column in (frame.index.to_flat_index().to_series(), *(c for _, c in frame.items())):
            if column.dtype.kind == "f":
                self._add_array(column.to_numpy(float, na_value=math.nan))
            else:
                exact = column.astype(str) if column.dtype == object else column
                self._add_array(pandas.util.hash_pandas_object(exact, index=False).to_numpy())

    def _add_polars(self, frame: Any) -> None:
        """Groups and joins give their rows in any order, so the order does not count."""
        floats = [column.name for column in frame if column.dtype.is_float()]
        exact = frame.drop(floats)
        rows = exact.hash_rows().sort().to_list() if exact.width else frame.height
        self._hash.update(f"{frame.schema}{rows}".encode())
        for name in floats:
            self._add_array(frame[name].to_numpy())


def _parts(value: Any) -> list[Any]:
    if isinstance(value, types.FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, cells]
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, type):
        return [value.__qualname__]
    if isinstance(value, Mapping):
        return [pair for pair in value.items() if not _VARIES.search(str(pair[0]))]
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, list | tuple) or is_a(value, "numpy", "ndarray"):
        return list(value)
    if is_a(value, "statsmodels.base.wrapper", "ResultsWrapper"):
        return [value.params]
    try:
        return [type(value), value.__getstate__() or str(value).partition(" at 0x")[0]]
    except Exception:  # a connection, a generator or the like, of which only the type is known
        return [type(value)]
