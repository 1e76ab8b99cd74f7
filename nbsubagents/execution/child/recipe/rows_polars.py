"""What the row tracer needs to know about polars, eager and lazy."""

import contextlib
import functools
import re
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from nbsubagents.execution.child.recipe.rows_calls import TracedCall, methods
from nbsubagents.execution.child.recipe.rows_cautions import STATISTICS, Gap, Join, KeyMatch, Side
from nbsubagents.execution.child.recipe.rows_trail import Count

# Counting a lazy table runs its query again. All such counts together get this long.
LAZY_SECONDS = 3.0
_SUMMARIES = {*STATISTICS, "value_counts", "count", "null_count", "n_unique", "pivot", "mode"}
_TAKES_EXPRESSIONS = ("select", "agg")
# An expression prints as the code that made it, and polars has no stabler way to look into one.
_STATISTIC = re.compile(rf"\.({'|'.join(STATISTICS)}|count|n_unique)\(")
_OF_COLUMN = re.compile(rf'col\("([^"]+)"\){_STATISTIC.pattern}')
_UNREPEATABLE = re.compile(r"python|\.(sample\w*|shuffle)\(", re.IGNORECASE)


class Polars:
    def __init__(self, polars: Any) -> None:
        self._pl = polars
        self._seconds_spent = 0.0
        self.tables: tuple[type, ...] = (polars.DataFrame, polars.LazyFrame, polars.Series)
        eager, lazy = polars.DataFrame({"a": []}), polars.LazyFrame({"a": []})
        self.groupings: tuple[type, ...] = (type(eager.group_by("a")), type(lazy.group_by("a")))

    def targets(self) -> Iterator[tuple[Any, str]]:
        yield from methods(*self.tables, *self.groupings)
        for name, value in vars(self._pl).items():
            if callable(value) and name.startswith(("read_", "scan_", "from_pandas", "concat")):
                yield self._pl, name

    def subject(self, first: Any) -> Any:
        return first

    def count(self, table: Any) -> Count:
        if isinstance(table, self._pl.LazyFrame):
            return self._later([table], lambda: int(table.select(self._pl.len()).collect().item()))
        return len(table)

    def is_in_time_order(self, table: Any) -> bool:
        return False

    def summarises(self, call: TracedCall, result: Any) -> bool:
        if call.name == "select":
            is_short = isinstance(result, self._pl.LazyFrame) or len(result) < len(call.subject)
            return is_short and bool(self.statistics(call))
        return isinstance(call.subject, self.groupings) or call.name in _SUMMARIES

    def statistics(self, call: TracedCall) -> list[tuple[str, Any]]:
        if call.name in _TAKES_EXPRESSIONS:
            given = [*call.args, *call.kwargs.values()]
            flat = [e for each in given for e in (each if isinstance(each, list) else [each])]
            text = " ".join(str(each) for each in flat if isinstance(each, self._pl.Expr))
            found = [(name, column) for column, name in _OF_COLUMN.findall(text)]
            return found or (
                [("count", None)] if _STATISTIC.search(text) or "len()" in text else []
            )
        if call.name not in _SUMMARIES:
            return []
        if isinstance(call.subject, self._pl.Series):
            return [(call.name, call.subject.name)]
        return [(call.name, column) for column in self._columns(call.table)]

    def gaps(self, call: TracedCall, statistics: list[tuple[str, Any]]) -> Iterator[Gap]:
        table = call.table
        rows = self.count(table)
        for label, name in {c: name for name, c in statistics[::-1] if name in STATISTICS}.items():
            if isinstance(table, self._pl.LazyFrame):
                query = table.select(self._pl.col(label).null_count())
                yield Gap(name, label, self._later([table], functools.partial(_one, query)), rows)
            else:
                column = table if isinstance(table, self._pl.Series) else table[label]
                yield Gap(name, label, column.null_count(), rows)

    def join(self, call: TracedCall, other: Any, result: Any) -> Join | None:
        how, on = call.argument(2, "how", "inner"), call.argument(1, "on")
        if how not in ("inner", "left", "right", "full"):
            return None
        given = [call.kwargs.get(side) if on is None else on for side in ("left_on", "right_on")]
        keys = [
            [self._pl.col(k) if isinstance(k, str) else k for k in each]
            for each in (list(g) if isinstance(g, list | tuple) else [g] for g in given)
        ]
        tables = [call.subject, other]
        nulls_match = bool(call.kwargs.get("nulls_equal") or call.kwargs.get("join_nulls"))
        look = functools.partial(self._match, tables, keys, how, nulls_match)
        if isinstance(result, self._pl.LazyFrame):
            match = self._later(tables, look)
        else:
            could_be_clean = how in ("inner", "left") and len(result) == len(call.subject)
            clean = could_be_clean and not other.select(keys[1]).is_duplicated().any()
            found = None if clean else look()
            match = lambda: found  # noqa: E731
        left, right = map(self._columns, tables)
        key = " and ".join(each.meta.output_name() for each in keys[0] if each is not None)
        only_keys = (len(left) <= len(keys[0]), len(right) <= len(keys[1]))
        how = "outer" if how == "full" else how
        return Join(how, key, frozenset(left), only_keys, left == right, match)

    def _match(self, tables: list[Any], keys: list[list[Any]], how: str, nulls: bool) -> KeyMatch:
        pl = self._pl
        names = [f"key{n}" for n in range(len(keys[0]))]
        left, right = (
            table.lazy().group_by(**dict(zip(names, own, strict=True))).len(side)
            for table, own, side in zip(tables, keys, "ab", strict=True)
        )
        both = left.join(right, on=names, how="full", **({"nulls_equal": True} if nulls else {}))
        a, b = (pl.col(side).fill_null(0).cast(pl.Int64) for side in "ab")
        facts = [
            fact
            for x, y in ((a, b), (b, a))
            for fact in (x, x > 0, x.filter(y == 0), (x > 0) & (y == 0), (x > 1) & (y > 0))
        ] + [(a > 1) & (b > 1), a * b]
        sums = both.select(f.sum().alias(str(n)) for n, f in enumerate(facts)).collect().row(0)
        first, second = Side(*sums[:5]), Side(*sums[5:10])
        kept = first.unmatched_rows * (how in ("left", "full"))
        kept += second.unmatched_rows * (how in ("right", "full"))
        return KeyMatch(first, second, sums[10], sums[11] + kept)

    def _columns(self, table: Any) -> list[str]:
        return list(table.collect_schema().names())

    def _later(self, tables: list[Any], query: Callable[[], Any]) -> Callable[[], Any]:
        """Puts a query off until it is wanted. It never runs the agent's functions or samples."""

        answers: list[Any] = []

        def ask() -> None:
            with contextlib.suppress(Exception, self._pl.exceptions.PanicException):
                if not any(_UNREPEATABLE.search(t.explain(optimized=False)) for t in tables):
                    answers.append(query())

        @functools.cache
        def answer() -> Any:
            if self._seconds_spent < LAZY_SECONDS:
                began = time.monotonic()
                # The agent may have read ten rows of a scan that would take an hour to count.
                thread = threading.Thread(target=ask, daemon=True)
                thread.start()
                thread.join(LAZY_SECONDS - self._seconds_spent)
                self._seconds_spent += time.monotonic() - began
            return answers[0] if answers else None

        return answer


def _one(query: Any) -> int:
    return int(query.collect().item())
