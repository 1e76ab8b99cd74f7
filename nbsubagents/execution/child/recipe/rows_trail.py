"""Where a table's rows came from, and the line that tells a reader so."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

# A lazy table is counted only when someone asks, and may turn out not to be countable.
Count = int | Callable[[], int | None]
MAX_STAGES = 5


def known(count: Count) -> int | None:
    return count if isinstance(count, int) else count()


@dataclass(eq=False)
class Excerpt:
    """Rows that `head()` or `sample()` took from a larger table."""

    method: str
    rows: Count
    whole: Count
    site: object
    # The sizes of what was later taken from the same table, which can show a train/test split.
    siblings: set[Count] = field(default_factory=set)


class Stage(NamedTuple):
    cause: str
    rows: Count


class Trail(NamedTuple):
    """What is known of a table. Its columns and other tables made from it inherit this."""

    stages: tuple[Stage, ...]
    # The name of the shared variable or the reader. A table that came from elsewhere has none.
    source: str = ""
    # One row stands for many, as after a grouping, so later counts are not counts of the data.
    is_summary: bool = False
    is_sorted: bool = False
    # The agent chose these rows, so joining with them is a way to filter.
    is_chosen: bool = False
    # The agent blanked some values itself, as `where` and `diff` do, and means to skip them.
    is_masked: bool = False
    part: Excerpt | None = None
    # For a column whose values a join repeated, the caution that its sum deserves.
    inflated: tuple[Callable[[str], str | None], ...] = ()

    @property
    def is_worth_telling(self) -> bool:
        """A table of unknown origin, such as a model's coefficients, may not be data at all."""
        return bool(self.source) or len(self.stages) > 1

    def then(self, cause: str, rows: Count) -> "Trail":
        if self.is_summary:
            return self
        stages = self.stages
        if len(stages) > 1 and stages[-1].cause == cause != "the join":
            stages = stages[:-1]
        elif len(stages) == MAX_STAGES:
            stages = (stages[0], Stage("earlier steps", stages[2].rows), *stages[3:])
        return self._replace(stages=(*stages, Stage(cause, rows)))


def describe(trails: Iterable[Trail]) -> str:
    """The counts of one or two tables in full, or what a larger number of them have in common."""
    paths = list(dict.fromkeys(_counted(trail) for trail in trails))
    ends = [a for a in paths if a and not any(a != b and b[: len(a)] == a for b in paths)]
    if not ends:
        return ""
    if len(ends) <= 2 and len({path[0] for path in ends}) == len(ends):
        return "; ".join(map(_line, ends))
    related = [path for path in ends if path[0] == ends[-1][0]]
    shared = related[0]
    while any(path[: len(shared)] != shared for path in related):
        shared = shared[:-1]
    if len(related) == 2:
        (cause, first), (other, second) = related[0][-1], related[1][-1]
        if cause == other and all(len(path) == len(shared) + 1 for path in related):
            return f"{_line(shared)}, {first:,} and {second:,} after {cause}"
    return _line(shared)


def rows_of(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"


def _counted(trail: Trail) -> tuple[tuple[str, int], ...]:
    path: list[tuple[str, int]] = []
    for cause, count in trail.stages:
        rows = known(count)
        if rows is None:
            break
        # That a join kept every row is worth saying once.
        if not path or rows != path[-1][1] or cause == "the join" != path[-1][0]:
            path.append((cause, rows))
    return tuple(path)


def _line(path: tuple[tuple[str, int], ...]) -> str:
    return ", ".join([rows_of(path[0][1]), *(f"{n:,} after {cause}" for cause, n in path[1:])])
