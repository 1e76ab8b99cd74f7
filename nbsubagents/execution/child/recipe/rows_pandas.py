"""What the row tracer needs to know about pandas."""

import functools
import inspect
from collections.abc import Iterator
from typing import Any

from nbsubagents.execution.child.recipe.rows_calls import TracedCall, methods
from nbsubagents.execution.child.recipe.rows_cautions import STATISTICS, Gap, Join, KeyMatch, Side

_SUMMARIES = {*STATISTICS, "aggregate", "value_counts", "count", "nunique", "size", "mode"}
_SUMMARIES |= {"pivot_table", "crosstab", "any", "all", "idxmax", "idxmin"}


class Pandas:
    def __init__(self, pandas: Any) -> None:
        self._pd = pandas
        kinds = pandas.api.typing
        self._by_key = (kinds.DataFrameGroupBy, kinds.SeriesGroupBy)
        self._indexers = (pandas.core.indexing._LocIndexer, pandas.core.indexing._iLocIndexer)
        self.tables: tuple[type, ...] = (pandas.DataFrame, pandas.Series)
        self.groupings: tuple[type, ...] = (*self._by_key, kinds.Resampler)

    def targets(self) -> Iterator[tuple[Any, str]]:
        yield from methods(*self.tables, *self.groupings, *self._indexers)
        for name in vars(self._pd):
            if name in ("merge", "concat", "pivot_table", "crosstab") or name.startswith("read_"):
                yield self._pd, name

    def subject(self, first: Any) -> Any:
        return first.obj if isinstance(first, self._indexers) else first

    def count(self, table: Any) -> int:
        return len(table.index)

    def is_in_time_order(self, table: Any) -> bool:
        timed = isinstance(table.index, self._pd.DatetimeIndex | self._pd.PeriodIndex)
        return timed and bool(table.index.is_monotonic_increasing)

    def summarises(self, call: TracedCall, result: Any) -> bool:
        if call.name in ("filter", "sample", "head", "tail", "get_group"):
            return False
        if isinstance(call.subject, self._by_key):
            return not result.index.equals(call.subject.obj.index)
        if isinstance(call.subject, self.groupings):
            return True
        return call.name in _SUMMARIES and not _across_columns(call)

    def statistics(self, call: TracedCall) -> list[tuple[str, Any]]:
        name, table = call.name, call.subject
        if name not in _SUMMARIES or _across_columns(call):
            return []
        if isinstance(call.subject, self.groupings):
            table = table._obj_with_exclusions
        columns = [table.name] if table.ndim == 1 else list(table.columns)
        if name == "value_counts" and call.kwargs.get("normalize"):
            name = "proportion" if call.kwargs.get("dropna", True) and table.ndim == 1 else name
        if name == "pivot_table":
            values = _listed(call.argument(0, "values"))
            asked = [(call.argument(3, "aggfunc", "mean"), column) for column in values]
        elif name != "aggregate":
            asked = [(name, column) for column in columns]
        elif (how := call.argument(0, "func")) is None and table.ndim == 2:
            named = [item for item in call.kwargs.values() if not isinstance(item, str)]
            asked = [(i.aggfunc, i.column) if hasattr(i, "column") else i[::-1] for i in named]
        elif isinstance(how, dict):
            asked = [(each, column) for column, each in how.items()]
        else:
            asked = [(how or list(call.kwargs.values()), column) for column in columns]
        return [
            (getattr(each, "__name__", str(each)), column)
            for hows, column in asked
            for each in _listed(hows)
        ]

    def gaps(self, call: TracedCall, statistics: list[tuple[str, Any]]) -> Iterator[Gap]:
        table = call.subject
        if isinstance(table, self._by_key) and table.dropna:
            for grouping in table._grouper.groupings:
                codes = grouping.codes
                yield Gap("", grouping.name, int((codes < 0).sum()), len(codes), is_group_key=True)
        if call.name == "pivot_table" and call.kwargs.get("dropna", True):
            for key in _listed(call.argument(1, "index")) + _listed(call.argument(2, "columns")):
                if isinstance(key, str) and key in table.columns:
                    yield Gap("", key, _missing(table[key]), len(table), is_group_key=True)
        if isinstance(call.subject, self.groupings):
            table = table.obj
        if call.kwargs.get("skipna") is False:
            return
        numbers_only = call.kwargs.get("numeric_only") or call.name == "describe"
        for label, name in {c: name for name, c in statistics[::-1] if name in STATISTICS}.items():
            column = table if table.ndim == 1 else table[label]
            if column.ndim == 1 and not (numbers_only and column.dtype.kind not in "fiub"):
                yield Gap(name, label, _missing(column), len(column.index))
        other = call.argument(0, "other") if call.name in ("corr", "cov") else None
        if isinstance(other, self._pd.Series):
            yield Gap(call.name, other.name, _missing(other), len(other))

    def join(self, call: TracedCall, other: Any, result: Any) -> Join | None:
        left, right = (t.to_frame() if t.ndim == 1 else t for t in (call.subject, other))
        method = getattr(self._pd.DataFrame, call.name)
        given = inspect.signature(method).bind(left, *call.args, **call.kwargs).arguments
        on = _listed(given.get("on"))
        names: tuple[list[Any], list[Any]]
        if call.name == "join":
            how, names = given.get("how", "left"), (on, [])
        else:
            how = given.get("how", "inner")
            names = (on or _listed(given.get("left_on")), on or _listed(given.get("right_on")))
            if not (any(names) or given.get("left_index")):
                names = ([name for name in left.columns if name in right.columns],) * 2
        if how not in ("inner", "left", "right", "outer"):
            return None
        if not any(names) and left.index.nlevels != right.index.nlevels:
            names = ([name for name in left.index.names if name in right.index.names],) * 2
        keys = self._keys(left, names[0]), self._keys(right, names[1])
        match = self._match(*keys, how, len(result))
        return Join(
            how,
            " and ".join(str(k.name) for k in keys[0] if k.name is not None) or "the index",
            frozenset(left.columns),
            (left.shape[1] <= len(names[0]), right.shape[1] <= len(names[1])),
            left.columns.equals(right.columns),
            lambda: match,
        )

    def _keys(self, table: Any, names: list[Any]) -> list[Any]:
        index = table.index
        if not names:
            return [index.get_level_values(level) for level in range(index.nlevels)]
        return [
            self._pd.Index(name)
            if not self._pd.api.types.is_hashable(name)
            else self._pd.Index(table[name])
            if name in table.columns
            else index.get_level_values(name)
            for name in names
        ]

    def _match(self, left: list[Any], right: list[Any], how: str, rows: int) -> KeyMatch | None:
        import numpy as np

        if rows == len(left[0]) and how in ("inner", "left"):
            lookup = right[0] if len(right) == 1 else self._pd.MultiIndex.from_arrays(right)
            if lookup.is_unique:
                return None
        columns = [
            self._pd.factorize(a.append(b), use_na_sentinel=False)[0]
            for a, b in zip(left, right, strict=True)
        ]
        codes = functools.reduce(
            lambda a, b: self._pd.factorize(a * (b.max(initial=0) + 1) + b)[0], columns
        )
        size = codes.max(initial=0) + 1
        a, b = (np.bincount(side, minlength=size) for side in np.split(codes, [len(left[0])]))
        return KeyMatch(_side(a, b), _side(b, a), int(((a > 1) & (b > 1)).sum()), rows)


def _side(own: Any, other: Any) -> Side:
    alone = own[other == 0]
    facts = own, own > 0, alone, alone > 0, (own > 1) & (other > 0)
    return Side(*(int(fact.sum()) for fact in facts))


def _missing(column: Any) -> int:
    values = column._values
    if not hasattr(values, "isna") and values.dtype.kind in "iubf":  # Far quicker on small tables.
        return int((values != values).sum()) if values.dtype.kind == "f" else 0
    return int(column.isna().sum())


def _across_columns(call: TracedCall) -> bool:
    return call.kwargs.get("axis") in (1, "columns")


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
