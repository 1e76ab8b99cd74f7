"""The content of numpy, pandas, Arrow and polars values, apart from its layout in memory."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import xxhash

from nbsubagents.execution.child.data.packing import has_arrow_form
from nbsubagents.execution.child.optional import is_a

# What must be copied to be hashed is copied in pieces that stay in the processor's cache.
PIECE_BYTES = 1 << 19
PIECE_ROWS = 1 << 16
ROWS_WORTH_THREADS = 1 << 18


class Bytes(NamedTuple):
    """Stands for data that is hashed already."""

    digest: bytes
    size: int

    @classmethod
    def of(cls, buffer: memoryview) -> "Bytes":
        return cls(xxhash.xxh3_128_digest(buffer), buffer.nbytes)


def describe(value: Any) -> list[Any] | None:
    """Parts whose hashes together identify `value`, or None if it is not such a value."""
    kind = type(value)
    if numpy := sys.modules.get("numpy"):
        if kind is numpy.ndarray or kind is numpy.memmap:
            return _numpy(value)
        if issubclass(kind, numpy.dtype):
            return ["dtype", repr(value)]
    if is_a(value, "pandas", "DataFrame", "Series"):
        extras = {name: getattr(value, name, None) for name in value._metadata}
        data = _pandas_columns(value) if value.ndim == 2 else _pandas_values(value)
        return [kind, value.axes, value.attrs, extras, data]
    if is_a(value, "pandas", "Index"):
        return [kind, list(value.names), getattr(value, "freqstr", None), _pandas_index(value)]
    if is_a(value, "pandas.api.extensions", "ExtensionArray"):
        return _pandas_array(value)
    return _columnar(value)


def _columnar(value: Any) -> list[Any] | None:
    kind = type(value)
    if is_a(value, "pyarrow", "Table", "RecordBatch"):
        columns = _each(_arrow, value.columns, len(value))
        return [kind, value.column_names, value.schema.metadata, columns]
    if is_a(value, "pyarrow", "Array", "ChunkedArray"):
        return [kind, _arrow(value)]
    if is_a(value, "polars", "DataFrame"):
        return [kind, value.height, _each(_polars, value.get_columns(), value.height)]
    if is_a(value, "polars", "Series"):
        return [kind, _polars(value)]
    return None


def _each(function: Callable[[Any], Any], items: Sequence[Any], rows: int) -> list[Any]:
    """Like `map`, but on several cores if that pays. Hashing and copying release the GIL."""
    if rows < ROWS_WORTH_THREADS or len(items) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(function, items))


def _numpy(array: Any) -> list[Any]:
    head = ["array", array.dtype, array.shape]
    if array.dtype.names:  # field by field, since the padding between them is arbitrary
        return [*head, *(array[name] for name in array.dtype.names)]
    if array.dtype.hasobject:
        return [*head, array.ravel().tolist()]
    hasher = xxhash.xxh3_128()
    if array.nbytes:
        rows = array.reshape(-1) if array.flags.c_contiguous else array
        step = max(1, PIECE_BYTES * len(rows) // array.nbytes)
        for start in range(0, len(rows), step):
            hasher.update(rows[start : start + step].ravel().view("u1"))
    return [*head, Bytes(hasher.digest(), array.nbytes)]


def _pandas_columns(frame: Any) -> list[Any]:
    """Describe a frame column by column, so that pandas' own blocks leave no mark."""
    columns: dict[int, Any] = {}
    others: dict[int, Any] = {}
    for block in frame._mgr.blocks:
        positions, values = block.mgr_locs.as_array.tolist(), block.values
        if is_a(values, "numpy", "ndarray") and values.dtype.kind in "biufc":
            columns.update(zip(positions, _numeric_block(values), strict=True))
        else:
            others.update(zip(positions, values if values.ndim == 2 else [values], strict=True))
    described = _each(lambda array: describe(array) or array, [*others.values()], len(frame))
    columns.update(zip(others, described, strict=True))
    return [columns[position] for position in range(len(columns))]


def _numeric_block(block: Any) -> list[tuple[str, Bytes]]:
    """A block made from a 2-D array interleaves its columns, so all are read in one pass.

    Each column is hashed in spans of rows, which can be done on different cores.
    """
    count, rows = block.shape
    interleaved = block.strides[1] != block.itemsize
    step = max(512, PIECE_BYTES // block.itemsize // count) if interleaved else ROWS_WORTH_THREADS

    def hash_span(first: int) -> list[bytes]:
        span = block[:, first : first + ROWS_WORTH_THREADS]
        hashers = [xxhash.xxh3_128() for _ in range(count)]
        for start in range(0, span.shape[1], step):
            piece = span[:, start : start + step]
            for hasher, column in zip(hashers, piece.copy() if interleaved else piece, strict=True):
                hasher.update(column)
        return [hasher.digest() for hasher in hashers]

    spans = _each(hash_span, range(0, rows or 1, ROWS_WORTH_THREADS), rows)
    return [
        (block.dtype.str, Bytes(xxhash.xxh3_128_digest(b"".join(column)), rows * block.itemsize))
        for column in zip(*spans, strict=True)
    ]


def _pandas_values(labelled: Any) -> Any:
    return labelled.to_numpy() if is_a(labelled.dtype, "numpy", "dtype") else labelled.array


def _pandas_index(index: Any) -> Any:
    if is_a(index, "pandas", "RangeIndex"):
        return [index.start, index.stop, index.step]
    if is_a(index, "pandas", "MultiIndex"):
        return [list(index.levels), list(index.codes)]
    return _pandas_values(index)


def _pandas_array(array: Any) -> list[Any] | None:
    head = [type(array), repr(array.dtype)]
    if is_a(array, "pandas", "Categorical"):
        return [type(array), array.ordered, array.categories, array.codes]
    if is_a(array, "pandas.arrays", "ArrowExtensionArray"):
        return [*head, _arrow(array.__arrow_array__())]
    if is_a(array, "pandas.arrays", "DatetimeArray", "TimedeltaArray", "PeriodArray"):
        return [*head, _numpy(array.asi8)]
    if is_a(array, "pandas.arrays", "IntegerArray", "FloatingArray", "BooleanArray"):
        # What lies under the mask is arbitrary.
        return [*head, array.isna(), array.to_numpy(array.dtype.numpy_dtype, na_value=0)]
    return None


def _polars(series: Any) -> list[Any]:
    import pyarrow

    head = [series.name, repr(series.dtype)]
    if not has_arrow_form(series):
        return [*head, series.to_list()]
    return [*head, _arrow(pyarrow.chunked_array(series))]


def _arrow(column: Any) -> list[Any]:
    streams = _ArrowStreams()
    for chunk in getattr(column, "chunks", [column]):
        for start in range(0, len(chunk), PIECE_ROWS):
            streams.add("", chunk.slice(start, PIECE_ROWS))
    ordered = getattr(column.type, "ordered", False) and len(column)
    order = getattr(column, "chunks", [column])[0].dictionary if ordered else None
    return [str(column.type), len(column), order, streams.result()]


class _ArrowStreams:
    """Hashes an Arrow column in the same way however it is cut into chunks.

    The positions of nulls, the lengths and the values each run into a hash of their own.
    """

    def __init__(self) -> None:
        self._hashers: dict[str, xxhash.xxh3_128] = defaultdict(xxhash.xxh3_128)
        self._sizes: dict[str, int] = defaultdict(int)
        self._rows: dict[str, int] = defaultdict(int)

    def result(self) -> dict[str, Bytes]:
        used = sorted(name for name, size in self._sizes.items() if size)
        return {name: Bytes(self._hashers[name].digest(), self._sizes[name]) for name in used}

    def add(self, name: str, array: Any) -> None:
        import pyarrow
        import pyarrow.compute

        array = _plain(array)
        first = self._rows[name]
        self._rows[name] += len(array)
        if array.null_count:
            nulls = pyarrow.compute.indices_nonzero(array.is_null()).cast(pyarrow.int64())
            self._add_fixed(f"{name}/nulls", pyarrow.compute.add(nulls, first))
            if not pyarrow.types.is_nested(array.type):  # `flatten` sees to those
                array = array.drop_null()
        if len(array):
            self._add_values(name, array)

    def _add_values(self, name: str, array: Any) -> None:
        import pyarrow.compute

        kind, types = array.type, pyarrow.types
        if kind in ("string", "binary", "large_string", "large_binary"):
            self._add_fixed(f"{name}/lengths", pyarrow.compute.binary_length(array))
            _, offsets, data = array.buffers()
            width = pyarrow.int64() if str(kind).startswith("large") else pyarrow.int32()
            ends = pyarrow.Array.from_buffers(
                width, len(array) + 1, [None, offsets], 0, array.offset
            )
            self._update(name, memoryview(data or b"")[ends[0].as_py() : ends[-1].as_py()])
        elif types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
            self._add_fixed(f"{name}/lengths", pyarrow.compute.list_value_length(array).drop_null())
            self.add(f"{name}/items", array.flatten())
        elif types.is_struct(kind):
            for number, field in enumerate(array.flatten()):
                self.add(f"{name}/{number}", field)
        elif types.is_primitive(kind) or types.is_decimal(kind):
            self._add_fixed(name, array)
        else:
            self._update(name, "".join(f"{item!r}," for item in array.to_pylist()).encode())

    def _add_fixed(self, name: str, array: Any) -> None:
        width = array.type.bit_width // 8
        if len(array):
            self._update(name, array.buffers()[1].slice(array.offset * width, len(array) * width))

    def _update(self, name: str, data: Any) -> None:
        self._hashers[name].update(data)
        self._sizes[name] += len(data)


def _plain(array: Any) -> Any:
    """Convert to an Arrow type whose buffers depend on the values alone."""
    import pyarrow

    if isinstance(array, pyarrow.ExtensionArray):
        return _plain(array.storage)
    if isinstance(array, pyarrow.DictionaryArray):
        return _plain(array.dictionary).take(array.indices)
    if array.type in (pyarrow.string_view(), pyarrow.binary_view()):
        return array.cast(pyarrow.large_binary())
    return array.cast(pyarrow.uint8()) if array.type == pyarrow.bool_() else array
