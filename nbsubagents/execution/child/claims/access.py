"""How code reaches each scalar in a claim's value, so that an evidence cell can assert it."""

import ast
import json
from collections.abc import Iterator, Mapping
from keyword import iskeyword
from typing import Any

from nbsubagents.execution.child.claims.values import plain_scalar

# Stands for the value in an expression. A literal cannot hold it, since it would be escaped.
RESULT = "\t"


def literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, str) and value.isprintable():
        return json.dumps(value, ensure_ascii=False)
    return repr(value)


def accesses(value: Any, at: str = RESULT) -> Iterator[tuple[str, Any]]:
    """An expression for each scalar in `value`, and what it equals."""
    if (parts := _parts(value, at)) is not None:
        for expression, part in parts:
            yield from accesses(part, expression)
    elif isinstance(scalar := plain_scalar(_native(value)), str):
        if " at 0x" not in (text := str(value)) and len(text) <= 300:
            yield (at if isinstance(value, str) else f"str({at})"), text
    elif scalar is not None:
        yield at, scalar


def _native(value: Any) -> Any:
    is_scalar = getattr(value, "shape", None) == () and value.dtype.kind not in "mM"
    return value.item() if is_scalar else value


def _parts(value: Any, at: str) -> list[tuple[str, Any]] | None:
    if hasattr(value, "iloc"):
        return _pandas(value, at)
    if hasattr(value, "iter_rows"):
        return _polars(value, at)
    if names := getattr(value, "_fields", hasattr(value, "pvalue") and ("statistic", "pvalue")):
        return [(f"{at}.{name}", getattr(value, name)) for name in names]
    for method in ("collect", "fetchall", "to_pylist", "as_py"):
        if hasattr(value, method):
            return [(f"{at}.{method}()", getattr(value, method)())]
    if isinstance(value, Mapping):
        if keys := _keys(value):
            return [(f"{at}[{key}]", item) for key, item in zip(keys, value.values(), strict=True)]
        return [(f"list({at}.values())", list(value.values()))]
    if isinstance(value, set | frozenset):
        return [(f"sorted({at}, key=str)", sorted(value, key=str))]
    if isinstance(value, list | tuple | range) or getattr(value, "shape", None):
        return [(f"{at}[{index}]", item) for index, item in enumerate(value)]
    return None


def _keys(keys: Any) -> list[str]:
    """The keys as literals, if they can all be written so and tell their items apart."""
    try:
        native = [
            tuple(map(_native, key)) if isinstance(key, tuple) else _native(key) for key in keys
        ]
        written = [literal(key) for key in native]
        distinct = len({ast.literal_eval(key) for key in written}) == len(written)
    except (ValueError, SyntaxError, TypeError):
        return []
    return written if distinct else []


def _pandas(table: Any, at: str) -> list[tuple[str, Any]]:
    rows = _keys(table.index)
    if table.ndim == 1:
        if rows and table.index.inferred_type != "boolean":  # `.loc[True]` would be a mask
            return [(f"{at}.loc[{row}]", item) for row, item in zip(rows, table, strict=True)]
        return [(f"{at}.iloc[{row}]", item) for row, item in enumerate(table)]
    names = _keys(table.columns)
    columns = [f"{at}[{name}]" for name in names or ()] or [
        f"{at}.iloc[:, {place}]" for place in range(table.shape[1])
    ]
    return [(column, table.iloc[:, place]) for place, column in enumerate(columns)]


def _polars(table: Any, at: str) -> list[tuple[str, Any]]:
    # `group_by` gives its rows in any order, so they are found by key, or else sorted.
    key = table.columns[0] if table.width > 1 and table.height > 1 else ""
    if (
        key.isidentifier()
        and not iskeyword(key)
        and not table[key].dtype.is_float()
        and (rows := _keys(table[key]))
    ):
        return [
            (f"{at}.filter({key}={row})[{literal(name)}].item()", table[name][place])
            for place, row in enumerate(rows)
            for name in table.columns[1:]
        ]
    if table.height > 1 and not any(dtype.is_nested() for dtype in table.dtypes):
        at, table = f"{at}.sort({literal(tuple(table.columns))})", table.sort(table.columns)
    return [(f"{at}[{literal(name)}]", table[name]) for name in table.columns]
