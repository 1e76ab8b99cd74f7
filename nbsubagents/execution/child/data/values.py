"""Arrow for tables, npy for arrays and tagged JSON for the rest. Nothing here unpickles."""

import base64
import datetime
import decimal
import io
import json
import pathlib
import re
import sys
import uuid
from collections.abc import Callable
from typing import Any

from nbsubagents.execution.child.data import tables
from nbsubagents.execution.child.optional import is_a

TAG = "$type"
# What `_dumps` writes in base64: bytes, and a table or an array inside another value.
_IN_BASE64 = re.compile(
    rb'("\$type":"(?:bytes","value":|encoded","value":\["[\w-]+",)")([A-Za-z0-9+/]+={0,2})'
)
# Each is written as `str` gives it. A datetime is also a date, so it comes first.
_TEXTUAL: dict[str, tuple[type, Callable[[str], object]]] = {
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
    "decimal": (decimal.Decimal, decimal.Decimal),
    "complex": (complex, complex),
    "uuid": (uuid.UUID, uuid.UUID),
    "path": (pathlib.PurePath, pathlib.Path),
}
_BUILDERS: dict[str, Callable[[Any], object]] = {
    **{tag: parse for tag, (_, parse) in _TEXTUAL.items()},
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "bytes": base64.b64decode,
    "timedelta": lambda parts: datetime.timedelta(*parts),
    "objects": lambda parts: _object_array(*parts),
    "NA": lambda _: __import__("pandas").NA,
    "NaT": lambda _: __import__("pandas").NaT,
    "period": lambda parts: __import__("pandas").Period(*parts),
    "interval": lambda parts: __import__("pandas").Interval(*parts),
    "encoded": lambda parts: decode(parts[0], base64.b64decode(parts[1])),
}


def encode(value: object) -> tuple[str, bytes]:
    """Encode a value as a format's name and bytes. Raises TypeError if no format can hold it."""
    try:
        return _encode_array(value) or ("json", _dumps(value))
    except TypeError:
        raise
    except Exception as error:  # such as a cycle, or a column that Arrow has no type for
        raise TypeError(f"this {type(value).__name__} cannot be stored: {error}") from None


def decode(format: str, data: bytes) -> object:
    """Decode a stored value. Raises ValueError for anything that `encode` could not write."""
    try:
        if format == "json":
            return _loads(data)
        if format == "npy":
            import numpy.lib.format

            return numpy.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
        return tables.decode(format, data, _loads)
    except ImportError as error:
        raise ValueError(f"reading this value needs {error.name}, which is missing") from None
    except Exception as error:
        raise ValueError(f"not a valid {format[:20]} value: {str(error)[:200]}") from None


def overwrite(data: bytes, mask: Callable[[bytes], bytes]) -> bytes:
    """Apply `mask`, which must keep lengths, to an encoded value and to those nested in it."""

    def nested(match: re.Match[bytes]) -> bytes:
        return match[1] + base64.b64encode(overwrite(base64.b64decode(match[2]), mask))

    return _IN_BASE64.sub(nested, mask(data))


def _encode_array(value: Any) -> tuple[str, bytes] | None:
    if is_a(value, "numpy.ma", "MaskedArray"):
        raise TypeError("a masked array cannot be stored; fill it first")
    if is_a(value, "numpy", "ndarray") and not value.dtype.hasobject:
        sys.modules["numpy"].save(stream := io.BytesIO(), value, allow_pickle=False)
        return "npy", stream.getvalue()
    return tables.encode(value, _dumps)


def _dumps(value: object) -> bytes:
    return json.dumps(_plain(value), separators=(",", ":")).encode()


def _loads(data: bytes) -> Any:
    return json.loads(data, object_hook=lambda o: _BUILDERS[o[TAG]](o["value"]) if TAG in o else o)


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict) and TAG not in value and all(type(key) is str for key in value):
        return {key: _plain(item) for key, item in value.items()}
    if is_a(value, "numpy", "generic") and value.dtype.kind in "biufc":
        return _plain(value.item())
    tag, content = _library_form(value) or _builtin_form(value)
    return {TAG: tag, "value": _plain(content)}


def _builtin_form(value: Any) -> tuple[str, object]:
    if isinstance(value, dict):
        return "dict", [list(pair) for pair in value.items()]
    for collection in (tuple, set, frozenset):
        if isinstance(value, collection):
            return collection.__name__, list(value)
    if isinstance(value, bytes | bytearray):
        return "bytes", base64.b64encode(value).decode()
    if isinstance(value, datetime.timedelta):
        return "timedelta", [value.days, value.seconds, value.microseconds]
    for tag, (kind, _) in _TEXTUAL.items():
        if isinstance(value, kind):
            return tag, str(value)
    raise TypeError(f"its type, {type(value).__name__}, is not a table, an array or a plain value")


def _library_form(value: Any) -> tuple[str, object] | None:
    if encoded := _encode_array(value):
        return "encoded", [encoded[0], base64.b64encode(encoded[1]).decode()]
    if is_a(value, "numpy", "ndarray"):
        return "objects", [value.ravel().tolist(), list(value.shape)]
    if is_a(value, "numpy", "datetime64", "timedelta64"):
        item = value.astype(f"{value.dtype.kind}8[us]").item()
        return ("NaT", None) if item is None else _builtin_form(item)
    if is_a(value, "pandas", "Period"):
        return "period", [str(value.start_time), value.freqstr]
    if is_a(value, "pandas", "Interval"):
        return "interval", [value.left, value.right, value.closed]
    if is_a(value, "pandas.api.typing", "NAType", "NaTType"):
        return type(value).__name__.removesuffix("Type"), None
    return None


def _object_array(items: list[object], shape: list[int]) -> object:
    import numpy

    return numpy.fromiter(items, dtype=object, count=len(items)).reshape(shape)
