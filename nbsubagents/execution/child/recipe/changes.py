"""How a table that the agent made differs from the shared table that it came from."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from nbsubagents.execution.child.optional import is_a
from nbsubagents.execution.child.recipe.values import cell

_MOST_NAMES = 8
_MOST_EXAMPLES = 3
_MOST_ROWS_COMPARED = 200_000


def changes_from_shared(made: Any, originals: Mapping[str, Callable[[], object]]) -> list[str]:
    """Lines on rows, columns, types, nulls and cells. None if `made` derives from no table."""
    with contextlib.suppress(Exception):  # the table stands without this description
        if _is_table(made):
            tables = {name: t for name, read in originals.items() if _is_table(t := read())}
            name = max(tables, key=lambda name: len(_pairs(tables[name], made)))
            if pairs := _pairs(tables[name], made):
                return [f"From `{name}`.", *_changes(tables[name], made, pairs)]
    return []


def _is_table(value: Any) -> bool:
    is_frame = is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame")
    return is_frame and len(set(value.columns)) == len(value.columns)


def _pairs(old: Any, new: Any) -> dict[Any, Any]:
    """Each column's new name, by its old one. Case, spaces and punctuation may have changed."""

    def plain(name: object) -> str:
        return "".join(filter(str.isalnum, str(name).casefold()))

    renamed = {plain(name): name for name in new.columns if name not in old.columns}
    found = {
        name: name if name in new.columns else renamed.get(plain(name)) for name in old.columns
    }
    return {name: now for name, now in found.items() if now is not None}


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
    aligned = _aligned(old, new, pairs)
    if aligned is None:
        yield "Cells were not compared: no label or key shows which rows are the same."
        return
    old, new = (table.iloc[:_MOST_ROWS_COMPARED] for table in aligned)
    counted = f" in the first {len(new):,} rows" * (len(new) < len(aligned[1]))
    differing = {
        was: where for was, now in pairs.items() if (where := _differ(old[was], new[now])).any()
    }
    if total := sum(int(where.sum()) for where in differing.values()):
        yield f"Cells changed{counted}: {total:,}"
    for was, where in sorted(differing.items(), key=lambda p: -p[1].sum())[:_MOST_EXAMPLES]:
        row, now = int(where.argmax()), pairs[was]
        before, after = (_shown(column.iloc[row]) for column in (old[was], new[now]))
        yield f"  {now}, row {_shown(old.index[row])}: {before} → {after}"


def _aligned(old: Any, new: Any, pairs: dict[Any, Any]) -> tuple[Any, Any] | None:
    """The rows of `old` that are those of `new`: by label, or else by a column that is a key."""
    ways = [(old.index, new.index)] + [(old[was], new[now]) for was, now in pairs.items()]
    for was, now in ways:
        keys = old.set_axis(was).index
        first = ~keys.duplicated()
        if first.mean() < 0.8 or not now.is_unique:
            continue
        places = keys[first].get_indexer(now)
        found = places >= 0
        rows = old[first].iloc[places[found]], new[found]
        # After `reset_index` the labels still match, but they are other rows' labels.
        alike = [
            _differ(rows[0][a], rows[1][b]).mean() < 0.05
            for a, b in pairs.items()
            if found.any() and rows[0][a].nunique() > 1
        ]
        if found.mean() > 0.8 and sum(alike) > (was is not old.index):
            return rows
    return None


def _differ(old: Any, new: Any) -> Any:
    """A change of type alone, as from "3" to 3, counts. One from 3 to 3.0 does not."""
    before, after = (column.astype(object).where(column.notna(), None) for column in (old, new))
    return before.to_numpy() != after.to_numpy()


def _shown(value: Any) -> str:
    plain = cell(value)
    return "null" if plain is None else repr(plain)[:60]
