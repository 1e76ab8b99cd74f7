"""Turns the value of a claim's code into bounded JSON."""

import datetime
import math
import numbers
from collections.abc import Iterator, Mapping
from typing import Any

# Among more values than this, almost any figure would find a match by chance.
MAX_VALUES = 120

Path = tuple[str | int, ...]


class TooLarge(Exception):
    def __init__(self) -> None:
        super().__init__(
            f"it returns more than {MAX_VALUES} values; return only those that the text states"
        )


def size_checked(value: Any) -> Any:
    """Refuses a whole table before time is spent on converting it."""
    if type(value).__name__ == "LazyFrame":
        value = value.head(MAX_VALUES + 1).collect()
    for part in (value, *_items(value)):
        shape = getattr(part, "shape", None)
        sized = isinstance(part, list | tuple | set | dict | range)
        count = math.prod(shape) if isinstance(shape, tuple) else len(part) if sized else 1
        if count > MAX_VALUES:
            raise TooLarge
    return value


def _items(value: Any) -> list[Any]:
    items = value.values() if isinstance(value, dict) else value
    return list(items) if isinstance(value, dict | list | tuple) else []


def leaves(value: Any) -> list[tuple[Path, Any]]:
    found = list(_leaves(value, ()))
    if len(found) > MAX_VALUES:
        raise TooLarge
    return found


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, step))
    else:
        yield path, value


def plain(value: Any) -> Any:
    """`value` as lists, dicts and scalars."""
    if hasattr(value, "index") and hasattr(value, "iloc"):  # pandas
        if value.ndim == 2 and not value.columns.is_unique:
            value = value.set_axis([f"{name} ({n})" for n, name in enumerate(value, 1)], axis=1)
        rows = value.to_dict("records") if value.ndim == 2 else list(value)
        counting = value.ndim == 2 or list(value.index) == list(range(len(value)))
        positions = counting and value.index.dtype == "int64" and not value.index.name
        labelled = value.index.is_unique and not positions
        return plain(dict(zip(value.index, rows, strict=True)) if labelled else rows)
    if str(getattr(value, "dtype", "")).startswith(("datetime64[n", "timedelta64[n")):
        value = value.astype(str(value.dtype).replace("[ns", "[us"))  # else `tolist` gives integers
    lazy = ("collect", "fetchall")
    for method in ("_asdict", "to_dicts", "to_pylist", "as_py", "tolist", "to_list", *lazy):
        if hasattr(value, method):
            return plain(getattr(value, method)())
    if hasattr(value, "pvalue"):  # a SciPy result
        return plain({key: getattr(value, key) for key in ("statistic", "pvalue")})
    if isinstance(value, Mapping):
        keys = [key if isinstance(key, tuple) else (key,) for key in value]
        labels = [" | ".join(str(plain_scalar(part))[:80] for part in key) for key in keys]
        return dict(zip(labels, map(plain, value.values()), strict=True))
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return plain_scalar(value)


def plain_scalar(value: Any) -> Any:
    if value is None or str(value) in ("NaT", "<NA>"):
        return None
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds()} seconds"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds")[:19].removesuffix(" 00:00:00")
    if isinstance(value, numbers.Integral):
        return value if isinstance(value, bool) else int(value)
    if isinstance(value, numbers.Real) or type(value).__name__ == "Decimal":
        return float(value) if math.isfinite(value) else None
    return str(value).partition(" at 0x")[0][:300].encode(errors="replace").decode()
