"""How a table that the agent made differs from the shared table that it came from."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from nbsubagents.execution.child.optional import is_a
from nbsubagents.execution.child.recipe.matching_rows import places_in_old
from nbsubagents.execution.child.recipe.values import cell

_MOST_NAMES = 8
_MOST_EXAMPLES = 3
_MOST_ROWS_COMPARED = 200_000
# For finding a renamed column by its values.
_ROWS_SAMPLED = 2_000
_MOST_COLUMNS_SAMPLED = 100
_AMOUNT = re.compile(r"[^\w-]*(-?\d[\d,]*(?:\.\d+)?)[^\d]*")


def changes_from_shared(made: Any, originals: Mapping[str, Callable[[], object]]) -> list[str]:
    """Lines on rows, columns, types, nulls and cells. None if `made` derives from no table."""
    with contextlib.suppress(Exception):  # the table stands without this description
        if _is_table(made):
            tables = {name: t for name, read in originals.items() if _is_table(t := read())}
            found = {name: _pairs(table, made) for name, table in tables.items()}
            name = max(found, key=lambda name: len(found[name]))
            if pairs := found[name]:
                return [f"Compared with {name}:", *_changes(tables[name], made, pairs)]
    return []


def _is_table(value: Any) -> bool:
    is_frame = is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame")
    return is_frame and len(set(value.columns)) == len(value.columns)


def _pairs(old: Any, new: Any) -> dict[Any, Any]:
    """Each column's new name, by its old one. A renamed one has a like name, or like values."""
    renamed = {_plain(name): name for name in new.columns if name not in old.columns}
    found = {
        name: name if name in new.columns else renamed.get(_plain(name)) for name in old.columns
    }
    gone = _samples(old, [name for name, now in found.items() if now is None])
    added = _samples(new, [name for name in new.columns if name not in found.values()])
    likeness = {(was, now): _likeness(gone[was], added[now]) for was in gone for now in added}
    for was, now in sorted(filter(likeness.get, likeness), key=lambda pair: -likeness[pair]):
        if found[was] is None and now not in found.values():
            found[was] = now
    return {name: now for name, now in found.items() if now is not None}


def _plain(text: object) -> str:
    return "".join(filter(str.isalnum, str(text).casefold()))


def _samples(table: Any, names: list[Any]) -> dict[Any, Counter[object]]:
    """How often each value comes in the first rows, where "$1,200" counts as 1200."""

    def essence(value: object) -> object:
        amount = _AMOUNT.fullmatch(str(value))
        return float(amount[1].replace(",", "")) if amount else _plain(value)

    first = table.head(_ROWS_SAMPLED)
    return {
        name: Counter(essence(value) for value in map(cell, first[name]) if value is not None)
        for name in names[:_MOST_COLUMNS_SAMPLED]
    }


def _likeness(old: Counter[object], new: Counter[object]) -> float:
    """0, unless nearly all new values are old ones. Two flags are too easily alike to count."""
    both = old & new
    is_alike = len(both) > 2 and both.total() >= max(0.9 * new.total(), 0.5 * old.total())
    return both.total() / (old | new).total() if is_alike else 0


def _changes(old: Any, new: Any, pairs: dict[Any, Any]) -> Iterator[str]:
    same = len(old) == len(new)
    yield f"Rows: {len(old):,}, as before" if same else f"Rows: {len(old):,} → {len(new):,}"
    both = [(now, old[was], new[now]) for was, now in pairs.items()]
    lists = {
        "Columns added": [name for name in new.columns if name not in pairs.values()],
        "Columns gone": [name for name in old.columns if name not in pairs],
        "Renamed": [f"{was} → {now}" for was, now in pairs.items() if was != now],
        "Types": [f"{n} {a.dtype} → {b.dtype}" for n, a, b in both if str(a.dtype) != str(b.dtype)],
        "Nulls": [
            f"{n} {_nulls(a):,} → {_nulls(b):,}" for n, a, b in both if _nulls(a) != _nulls(b)
        ],
    }
    for heading, items in lists.items():
        more = f", and {len(items) - _MOST_NAMES} more" * (len(items) > _MOST_NAMES)
        yield from [f"{heading}: {', '.join(map(str, items[:_MOST_NAMES]))}{more}"] * bool(items)
    yield from _changed_cells(_as_pandas(old), _as_pandas(new), pairs)


def _nulls(column: Any) -> int:
    return int(column.isna().sum() if hasattr(column, "isna") else column.null_count())


def _as_pandas(table: Any) -> Any:
    return table if hasattr(table, "iloc") else table.to_pandas()


def _changed_cells(old: Any, new: Any, pairs: dict[Any, Any]) -> Iterator[str]:
    places = places_in_old(old, new, pairs)
    if places is None:
        yield "Cells were not compared: no label or key shows which rows are the same."
        return
    found = places >= 0
    if not found.all():
        yield f"Rows that match none from before: {(~found).sum():,}"
    old, new = old.iloc[places[found][:_MOST_ROWS_COMPARED]], new[found].head(_MOST_ROWS_COMPARED)
    counted = f" in the first {len(new):,} rows" * (len(new) < int(found.sum()))
    differing = {
        was: where for was, now in pairs.items() if (where := _differ(old[was], new[now])).any()
    }
    if total := sum(int(where.sum()) for where in differing.values()):
        yield f"Cells changed{counted}: {total:,}"
    for was, where in sorted(differing.items(), key=lambda p: -p[1].sum())[:_MOST_EXAMPLES]:
        row, now = int(where.argmax()), pairs[was]
        before, after = (_shown(column.iloc[row]) for column in (old[was], new[now]))
        yield f"  {now}, row {_shown(old.index[row])}: {before} → {after}"


def _differ(old: Any, new: Any) -> Any:
    """A change of type alone, as from "3" to 3, counts. One from 3 to 3.0 does not."""
    before, after = (column.astype(object).where(column.notna(), None) for column in (old, new))
    return before.to_numpy() != after.to_numpy()


def _shown(value: Any) -> str:
    """Only text has quotes, so that a date differs from the text that it was read from."""
    plain = cell(value)
    return "null" if plain is None else (repr if isinstance(value, str) else str)(plain)[:60]
