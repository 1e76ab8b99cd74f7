"""Tables as Arrow streams. What Arrow would lose of a pandas frame goes beside it as JSON."""

import json
import struct
import sys
from collections.abc import Callable
from typing import Any

from nbsubagents.execution.child.optional import is_a

_LAYOUT = b"nbsubagents"
# A column of nulls takes no bytes, so a tiny stream could claim any number of rows.
_FREE_CELLS = 10_000_000
_FORMATS = {
    "pandas": ("pandas", "DataFrame"),
    "pandas-series": ("pandas", "Series"),
    "pandas-index": ("pandas", "Index"),
    "pandas-array": ("pandas.api.extensions", "ExtensionArray"),
    "polars": ("polars", "DataFrame"),
    "polars-series": ("polars", "Series"),
    "arrow": ("pyarrow", "Table"),
}


def encode(value: Any, dumps: Callable[[object], bytes]) -> tuple[str, bytes] | None:
    format = next((name for name, kind in _FORMATS.items() if is_a(value, *kind)), None)
    if format is None:
        return None
    import pyarrow

    if format.startswith("pandas"):
        table, layout = _from_pandas(format, value)
        table = table.replace_schema_metadata({**table.schema.metadata, _LAYOUT: dumps(layout)})
    elif format.startswith("polars"):
        frame = value.to_frame() if format == "polars-series" else value
        if sys.modules["polars"].Object in frame.dtypes:
            raise TypeError("a polars column of Python objects cannot be stored")
        table = frame.to_arrow()
    else:
        table = value
    with pyarrow.ipc.new_stream(sink := pyarrow.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return format, sink.getvalue().to_pybytes()


def decode(format: str, data: bytes, loads: Callable[[bytes], Any]) -> object:
    if format not in _FORMATS:
        raise ValueError("unknown format")
    import pyarrow

    if any(map(_is_compressed, pyarrow.ipc.MessageReader.open_stream(data))):
        raise ValueError("it is compressed, so its size is unknown")
    table = pyarrow.ipc.open_stream(data).read_all()
    if table.num_rows * table.num_columns > 8 * len(data) + _FREE_CELLS:
        raise ValueError("it claims more rows than it holds")
    table.validate(full=True)
    if format.startswith("pandas"):
        return _to_pandas(format, table, loads(table.schema.metadata[_LAYOUT]))
    if format.startswith("polars"):
        import polars

        frame = polars.from_arrow(table)
        return frame.to_series() if format == "polars-series" else frame
    return table


def _is_compressed(message: Any) -> bool:
    """Whether an Arrow message is compressed.

    pyarrow does not say, so this reads `RecordBatch.compression` from the message's flatbuffer.
    """
    flat = message.metadata.to_pybytes()

    def number(code: str, at: int) -> int:
        return int(struct.unpack_from(code, flat, at)[0])

    def child(table: int, field: int) -> int | None:
        fields, slot = table - number("<i", table), 4 + 2 * field
        offset = number("<H", fields + slot) if slot < number("<H", fields) else 0
        return table + offset + number("<I", table + offset) if offset else None

    batch = None if message.type == "schema" else child(number("<I", 0), 2)
    if batch and message.type == "dictionary":
        batch = child(batch, 1)
    return bool(batch and child(batch, 3))


def _from_pandas(format: str, value: Any) -> tuple[Any, dict[str, Any]]:
    """Convert to Arrow: first the index's levels, then the columns, each named by its position."""
    import pandas
    import pyarrow

    if format == "pandas":
        index, labels, columns = value.index, value.columns, [column for _, column in value.items()]
    elif format == "pandas-index":
        index, labels, columns = value, None, []
    else:
        series = pandas.Series(value)
        index, labels, columns = series.index, series.name, [series]
    counted = isinstance(index, pandas.RangeIndex)
    levels = [] if counted else [index.get_level_values(n) for n in range(index.nlevels)]
    layout = {
        "labels": labels,
        "names": list(index.names),
        "range": [index.start, index.stop, index.step] if counted else None,
        "multi": isinstance(index, pandas.MultiIndex),
        "freq": index.freqstr if isinstance(index, pandas.DatetimeIndex) else None,
        "objects": {},
        "categories": {},
    }
    flat = {}
    for position, column in enumerate([*levels, *columns]):
        name, array = str(position), column.array
        if column.dtype == object:  # Arrow would refuse mixed values, or make them alike
            layout["objects"][name] = column.to_numpy()
        elif isinstance(array, pandas.Categorical):  # its categories may be intervals
            layout["categories"][name] = [array.categories, array.ordered]
            flat[name] = array.codes
        else:
            flat[name] = array
    layout["arrow"] = [n for n, a in flat.items() if isinstance(a.dtype, pandas.ArrowDtype)]
    return pyarrow.Table.from_pandas(pandas.DataFrame(flat), preserve_index=False), layout


def _columns(table: Any, backed: list[str]) -> dict[str, Any]:
    """pandas cannot parse the names of most Arrow dtypes, so those columns are wrapped directly."""
    import pandas

    metadata = table.schema.pandas_metadata
    # A value stored without that list is known by its dtypes' names, apart from decimals.
    backed = backed or [c["name"] for c in metadata["columns"] if "[pyarrow]" in c["numpy_type"]]
    metadata["columns"] = [c for c in metadata["columns"] if c["name"] not in backed]
    others = table.drop_columns(backed).replace_schema_metadata({"pandas": json.dumps(metadata)})
    wrapped = {name: pandas.arrays.ArrowExtensionArray(table[name]) for name in backed}
    return dict(others.to_pandas().items()) | {n: pandas.Series(a) for n, a in wrapped.items()}


def _to_pandas(format: str, table: Any, layout: dict[str, Any]) -> object:
    import pandas

    flat = _columns(table, layout.get("arrow", []))
    for name, objects in layout["objects"].items():
        flat[name] = pandas.Series(objects, dtype=object)
    for name, (categories, ordered) in layout["categories"].items():
        flat[name] = pandas.Series(pandas.Categorical.from_codes(flat[name], categories, ordered))
    columns, names = [flat[str(position)] for position in range(len(flat))], layout["names"]
    levels = [] if layout["range"] else [columns.pop(0) for _ in names]
    if layout["range"]:
        index = pandas.RangeIndex(*layout["range"], name=names[0])
    elif layout["multi"]:
        index = pandas.MultiIndex.from_arrays(levels, names=names)
    else:
        index = pandas.Index(levels[0], dtype=levels[0].dtype).set_names(names)
        if layout["freq"]:
            index = pandas.DatetimeIndex(index, freq=layout["freq"])
    if format == "pandas-index":
        return index
    if format == "pandas":
        frame = pandas.concat(columns, axis=1) if columns else pandas.DataFrame(index=index)
        return frame.set_axis(index).set_axis(layout["labels"], axis=1)
    series = columns[0].set_axis(index)
    series.name = layout["labels"]
    return series.array if format == "pandas-array" else series
