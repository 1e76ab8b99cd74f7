"""Follows row counts through a recipe, and notices what may make a true figure misleading.

Each table that the agent's code makes carries a trail, which it inherits from the table that it was
made from. Trails are kept beside the tables, by identity, so no table is changed or kept alive.
"""

import contextlib
import functools
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nbsubagents.execution.child.hooks import after_import
from nbsubagents.execution.child.recipe import rows_cautions as cautions
from nbsubagents.execution.child.recipe.rows_calls import Library, TracedCall, Wrappers
from nbsubagents.execution.child.recipe.rows_pandas import Pandas
from nbsubagents.execution.child.recipe.rows_polars import Polars
from nbsubagents.execution.child.recipe.rows_trail import (
    MAX_STAGES,
    Count,
    Excerpt,
    Stage,
    Trail,
    describe,
)

MAX_CAUTIONS = 5
# A line that draws this many samples is a simulation or a bootstrap.
RESAMPLES = 10
# How many tables, or notes, are remembered of one step, which may be a long loop.
_REMEMBERED = 50
_FILTERS = ["__getitem__", "query", "filter", "remove", "drop", "xs", "take", "slice", "truncate"]
_CAUSES = {
    **dict.fromkeys(_FILTERS, "the filter"),
    **dict.fromkeys(["dropna", "drop_nulls", "drop_nans"], "dropping missing values"),
    **dict.fromkeys(["drop_duplicates", "unique"], "dropping duplicates"),
    **dict.fromkeys(["melt", "unpivot", "stack", "unstack", "pivot", "explode"], "reshaping"),
    **dict.fromkeys(["concat", "vstack"], "stacking tables"),
    "sample": "sampling",
    "limit": "head()",
}
_SORTS = {"sort_values", "sort_index", "sort", "nlargest", "nsmallest", "top_k", "bottom_k"}
_CHOICES = {*_FILTERS, *_SORTS, "head", "limit", "tail", "sample"}
# Any other method of a lazy table is taken to keep its rows.
_MAY_CHANGE_ROWS = {*_CAUSES, *_CHOICES} - {"sort", "drop"}
_MASKS = {"where", "mask", "diff", "shift", "pct_change"}
# The sum of a test's results counts rows, and does not add up the column whose name it bears.
_TESTS = {
    "isna",
    "notna",
    "isnull",
    "notnull",
    "is_null",
    "is_not_null",
    "isin",
    "is_in",
    "between",
}
_TESTS |= {
    form.format(op) for op in ("eq", "ne", "lt", "le", "gt", "ge") for form in ("{}", "__{}__")
}


class _Note(NamedTuple):
    """A caution that may or may not hold. It is worded at the end, when all is known."""

    word: Callable[[], str | None]
    # A statistic of many columns matters only for those that the value then picks from it.
    column: object = None
    among: frozenset[object] = frozenset()


@dataclass
class _Record:
    """What happened during one step or expression."""

    read: dict[tuple[Stage, ...], Trail] = field(default_factory=dict)
    made: Trail | None = None
    notes: dict[object, _Note] = field(default_factory=dict)
    picked: set[str] = field(default_factory=set)


class RowTracer:
    def __init__(self, variables: Mapping[str, Any]) -> None:
        self._variables = variables
        self._records: dict[Hashable, _Record] = defaultdict(_Record)
        self._record = _Record()
        self._is_watching = False
        self._wrappers: list[Wrappers] = []
        self._trails: dict[int, tuple[weakref.ref[Any], Trail, Any]] = {}
        self._parts: dict[tuple[Stage, ...], Excerpt] = {}
        self._draws: Counter[object] = Counter()
        after_import("pandas", functools.partial(self._learn, Pandas))
        after_import("polars", functools.partial(self._learn, Polars))

    @contextlib.contextmanager
    def watching(self, key: Hashable) -> Iterator[None]:
        self._record, self._is_watching = self._records[key], True
        for wrappers in self._wrappers:
            wrappers.put_on(self._observe)
        try:
            yield
        finally:
            self._is_watching = False
            for wrappers in self._wrappers:
                wrappers.take_off()

    def explain(self, value_keys: Iterable[Hashable]) -> tuple[str, list[str]]:
        """The row counts behind one value, and its cautions, given its steps and its expression."""
        records = [self._records[key] for key in value_keys if key in self._records]
        trails = [trail for record in records for trail in record.read.values()]
        trails += [record.made for record in records if record.made][-1:]
        picked = {label for record in records for label in record.picked}
        worded = [
            note.word()
            for record in records
            for note in record.notes.values()
            if note.column in picked or not note.among & picked
        ]
        return describe(trails), list(dict.fromkeys(filter(None, worded)))[:MAX_CAUTIONS]

    def _learn(self, kind: Callable[[Any], Library], module: Any) -> None:
        # A version of the library that is laid out differently is not traced, and still works.
        with contextlib.suppress(Exception):
            library = kind(module)
            for name, value in self._variables.items():
                if isinstance(value, library.tables):
                    self._keep(value, Trail((Stage("", library.count(value)),), name))
            self._wrappers.append(Wrappers(library))
            if self._is_watching:
                self._wrappers[-1].put_on(self._observe)

    def _keep(self, value: Any, trail: Trail, grouped: Any = None) -> None:
        trails, key = self._trails, id(value)
        trails[key] = (weakref.ref(value, lambda _: trails.pop(key, None)), trail, grouped)

    def _trail(self, library: Library, value: Any) -> Trail | None:
        if kept := self._trails.get(id(value)):
            return kept[1]
        if isinstance(value, library.tables):
            return Trail((Stage("", library.count(value)),))
        return None

    def _observe(
        self,
        library: Library,
        name: str,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        site: object,
    ) -> Any:
        result = function(*args, **kwargs)
        try:
            given = dict(kwargs)
            first = args[0] if args else given.pop("left", None)
            is_stacking = name == "concat" and isinstance(first, list | tuple)
            subject = library.subject(first[0] if is_stacking else first)
            kept = self._trails.get(id(subject))
            table = subject if kept is None or kept[2] is None else kept[2]
            call = TracedCall(name, subject, table, args[1:], given, (id(self._record), site))
            self._follow(library, call, subject if given.get("inplace") else result)
        except Exception:  # The agent's result stands, whatever the tracer makes of it.
            pass
        return result

    def _follow(self, library: Library, call: TracedCall, result: Any) -> None:
        trail, record = self._trail(library, call.subject), self._record
        is_table = isinstance(result, library.tables)
        if trail is None:
            if is_table and call.name.startswith(("read_", "scan_", "from_")):
                record.made = Trail((Stage("", library.count(result)),), call.name)
                self._keep(result, record.made)
            return
        if trail.is_summary and call.name in ("__getitem__", "__getattr__", "select", "get_column"):
            labels = call.args[0] if isinstance(call.args[0], tuple | list) else call.args
            record.picked.update(label for label in labels if isinstance(label, str))
        if isinstance(result, library.groupings):
            self._keep(result, trail, call.table)
            record.made = trail if trail.is_worth_telling else record.made
            return
        if is_table:
            after = self._next_trail(library, call, trail, result)
            self._keep(result, after)
            record.made = after if after.is_worth_telling else record.made
        elif trail.is_worth_telling and len(record.read) < _REMEMBERED:
            record.read[trail.stages] = trail
        if statistics := library.statistics(call):
            self._check_statistics(library, call, trail, statistics)

    def _next_trail(self, library: Library, call: TracedCall, trail: Trail, result: Any) -> Trail:
        name = call.name
        if name in ("merge", "join"):
            return self._joined(library, call, trail, result)
        if library.summarises(call, result):
            return trail._replace(is_summary=True, is_sorted=True, part=None, inflated=())
        trail = _marked(trail, name)
        rows, before = library.count(result), library.count(call.table)
        if call.subject is result:
            before = trail.stages[-1].rows
        is_lazy = not isinstance(rows, int) or not isinstance(before, int)
        if name not in _MAY_CHANGE_ROWS if is_lazy else rows == before:
            return trail
        if _is_one_row(call, result):
            return trail._replace(is_summary=True)
        after = trail.then(_CAUSES.get(name, f"{name.strip('_')}()"), rows)
        if name in _CHOICES:
            after = after._replace(is_chosen=True)
        elif name in ("drop_duplicates", "unique"):
            after = after._replace(inflated=())
        self._note_split(trail, after)
        if self._takes_part(library, call, trail):
            self._draws[call.site] += name == "sample"
            part = Excerpt(name, rows, before, call.site)
            if len(self._parts) < _REMEMBERED:
                self._parts[trail.stages] = part
            after = after._replace(part=part)
        return after

    def _takes_part(self, library: Library, call: TracedCall, trail: Trail) -> bool:
        if call.name == "sample":
            return True
        if call.name not in ("head", "limit") or call.subject is not call.table:
            return False
        return not (trail.is_sorted or library.is_in_time_order(call.table))

    def _note_split(self, before: Trail, after: Trail) -> None:
        part = self._parts.get(before.stages)
        if part and len(part.siblings) < _REMEMBERED:
            part.siblings.add(after.stages[-1].rows)

    def _joined(self, library: Library, call: TracedCall, left: Trail, result: Any) -> Trail:
        other = call.argument(0, "right", call.kwargs.get("other"))
        right, rows = self._trail(library, other), library.count(result)
        if right is None:
            return left.then("the join", rows)
        sizes = library.count(call.subject), library.count(other)
        leader = right if _right_leads(left, right, *sizes, rows) else left
        after = leader.then("the join", rows)._replace(
            is_chosen=left.is_chosen or right.is_chosen,
            part=left.part or right.part,
            inflated=left.inflated,
        )
        join = library.join(call, other, result)
        if join is None:
            self._note_split(left, after)
            return after
        is_pairing = left.stages == right.stages and join.has_same_columns
        if is_pairing or call.kwargs.get("validate") in ("m:m", "many_to_many"):
            return after
        word = functools.partial(cautions.of_join, join, (left.is_chosen, right.is_chosen))
        self._note((call.site, join.key), word, is_settled=isinstance(rows, int))
        of_sum: Callable[[str], str | None] = functools.partial(cautions.of_inflated_sum, join)
        return after._replace(inflated=(*left.inflated[-MAX_STAGES:], of_sum))

    def _check_statistics(
        self, library: Library, call: TracedCall, trail: Trail, statistics: list[tuple[str, Any]]
    ) -> None:
        among = frozenset(column for _, column in statistics)
        if part := trail.part:
            self._note(part.site, functools.partial(self._word_part, part), is_settled=False)
        for inflated in trail.inflated:
            for column in (column for name, column in statistics if name == "sum"):
                word = functools.partial(inflated, column)
                self._note((id(inflated), column), word, False, column, among)
        if trail.is_summary or trail.is_masked:
            return
        for gap in library.gaps(call, statistics):
            if gap.missing:
                word = functools.partial(cautions.of_gap, gap)
                scope = frozenset() if gap.is_group_key else among
                settled = isinstance(gap.missing, int)
                self._note((call.site, gap.column), word, settled, gap.column, scope)

    def _word_part(self, part: Excerpt) -> str | None:
        return None if self._draws[part.site] >= RESAMPLES else cautions.of_part(part)

    def _note(
        self,
        key: object,
        word: Callable[[], str | None],
        is_settled: bool,
        column: object = None,
        among: frozenset[object] = frozenset(),
    ) -> None:
        """Keeps the first caution of each place in the code, so that a loop gives one."""
        notes = self._record.notes
        if key not in notes and len(notes) < _REMEMBERED and (not is_settled or word()):
            notes[key] = _Note(word, column, among)


def _marked(trail: Trail, method: str) -> Trail:
    if method in _SORTS or method == "sample":
        return trail._replace(is_sorted=method != "sample")
    if method in _MASKS:
        return trail._replace(is_masked=True)
    return trail._replace(inflated=()) if method in _TESTS and trail.inflated else trail


def _right_leads(
    left: Trail, right: Trail, left_rows: Count, right_rows: Count, rows: Count
) -> bool:
    """The line follows the table of details, and not the one that things are looked up in."""
    if left.is_summary or right.is_summary:
        return not right.is_summary
    if not (isinstance(left_rows, int) and isinstance(right_rows, int)):
        return False
    return rows != left_rows < right_rows and (rows == right_rows or not left.is_chosen)


def _is_one_row(call: TracedCall, result: Any) -> bool:
    """Whether this is a row of a pandas table, whose length is the number of columns."""
    is_flatter = getattr(result, "ndim", 2) < getattr(call.table, "ndim", 2)
    return is_flatter and call.name == "__getitem__" and result.name not in call.table.columns
