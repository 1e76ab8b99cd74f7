"""The whole value of an expression as JSON, for a typed result. Nothing is cut."""

import dataclasses
import datetime
import enum
import json
from collections.abc import Mapping
from typing import Any

import xxhash

from nbsubagents.execution.child.optional import is_a
from nbsubagents.execution.child.recipe.values import Described, Unfit, scalar

WHOLE = "__whole__"  # the name by which an expression calls `Whole`
MAX_BYTES = 1_000_000


class Whole:
    def __init__(self, value: Any) -> None:
        self._value = value

    def describe(self) -> Described:
        """The JSON, how code reaches each of its fields, and a hash that two runs can compare."""
        text = json.dumps(_plain(self._value))
        if len(text) > MAX_BYTES:
            raise Unfit(f"The result is over {MAX_BYTES:,} bytes. Leave it in a variable instead.")
        rounded = json.dumps(json.loads(text, parse_float=lambda n: float(f"{float(n):.9g}")))
        digest = xxhash.xxh3_64_hexdigest(rounded.encode())
        return {"kind": "text", "value": digest, "json": text, "fields": _fields(self._value)}


def _fields(value: Any) -> dict[str, str]:
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: f"[{key!r}]" for key in value}
    return {name: f".{name}" for name in vars(value)} if _is_record(value) else {}


def _is_record(value: Any) -> bool:
    return dataclasses.is_dataclass(value) or is_a(value, "pydantic", "BaseModel")


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if isinstance(value, str):
        return value
    if found := scalar(value):
        return value.isoformat() if isinstance(value, datetime.datetime) and found[1] else found[1]
    if _is_record(value):
        return _plain(vars(value))
    if is_a(value, "pandas", "DataFrame"):
        labelled = value.reset_index() if any(value.index.names) else value
        return _plain(labelled.to_dict("records"))
    if is_a(value, "polars", "DataFrame"):
        return _plain(value.to_dicts())
    has_labels = is_a(value, "pandas", "Series") and (
        any(value.index.names) or value.index.dtype.kind != "i"
    )
    if isinstance(value, Mapping) or has_labels:
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple | range) or hasattr(value, "shape"):
        return [_plain(item) for item in value]
    raise Unfit(f"The expression gives a {type(value).__name__}, which a result cannot hold.")
