"""What a careful analyst would want to hear about a join or a statistic, whatever the library."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from nbsubagents.execution.child.recipe.rows_trail import Count, Excerpt, known, rows_of

MISSING_SHARE = 0.2
# Keys that repeat this seldom look like mistakes in a table that was meant to have one row a key.
STRAY_SHARE = 0.05
STATISTICS = {
    "mean": "mean", "median": "median", "sum": "sum", "min": "minimum", "max": "maximum",
    "std": "standard deviation", "var": "variance", "sem": "standard error", "skew": "skewness",
    "kurt": "kurtosis", "quantile": "quantile", "corr": "correlation", "cov": "covariance",
    "describe": "summary", "proportion": "distribution",
}  # fmt: skip


class Side(NamedTuple):
    """How one table's keys fared in a join."""

    rows: int
    keys: int
    unmatched_rows: int
    unmatched_keys: int
    # Keys that have a match, and more than one row on this side.
    repeated_keys: int

    @property
    def is_nearly_unique(self) -> bool:
        return self.rows - self.keys <= STRAY_SHARE * self.keys


class KeyMatch(NamedTuple):
    left: Side
    right: Side
    keys_repeated_in_both: int
    rows: int


class Join(NamedTuple):
    how: str  # inner, left, right or outer
    key: str
    left_columns: Collection[object]
    # Whether each side has nothing but keys, so that it can only serve to choose rows.
    only_keys: tuple[bool, bool]
    has_same_columns: bool
    # Gives nothing if the join is plainly a clean look-up, or cannot be looked into.
    match: Callable[[], KeyMatch | None]


class Gap(NamedTuple):
    """The missing values of one column that a statistic reads, or groups by."""

    statistic: str
    column: object
    missing: Count
    rows: Count
    is_group_key: bool = False


def of_join(join: Join, chosen: tuple[bool, bool]) -> str | None:
    match = join.match()
    if match is None:
        return None
    return " ".join(filter(None, [_multiplied(join, match), _dropped(join, match, chosen)])) or None


def _multiplied(join: Join, match: KeyMatch) -> str | None:
    left, right, in_both, rows = match
    if in_both:
        cause = f"{_keys(in_both)} more than once in both tables"
    elif right.repeated_keys and right.is_nearly_unique:
        cause = f"{_keys(right.repeated_keys)} more than once in the right table"
    else:
        return None
    # Rows that found no match are left out of both counts, or they could hide the growth.
    before = left.rows - left.unmatched_rows
    after = rows - left.unmatched_rows * (join.how in ("left", "outer"))
    after -= right.unmatched_rows * (join.how in ("right", "outer"))
    matching = "matching " if after != rows or before != left.rows else ""
    return (
        f"The join on {join.key} multiplied rows: {before:,} {matching}"
        f"{'row' if before == 1 else 'rows'} became {after:,}, because {cause}."
    )


def _dropped(join: Join, match: KeyMatch, chosen: tuple[bool, bool]) -> str | None:
    if join.how != "inner":
        return None
    left, right = match.left, match.right
    detail_is_right = left.keys == left.rows and not right.is_nearly_unique
    detail, lookup, other = (right, left, 0) if detail_is_right else (left, right, 1)
    picks_a_few = not lookup.unmatched_keys and lookup.keys <= detail.keys / 2
    is_filter = chosen[other] or join.only_keys[other] or picks_a_few
    if not detail.unmatched_rows or (is_filter and match.rows):
        return None
    return (
        f"The join on {join.key} dropped {detail.unmatched_rows:,} of {rows_of(detail.rows)}, "
        "which had no match in the other table."
    )


def of_inflated_sum(join: Join, column: str) -> str | None:
    """A one-to-many join is harmless until a column of the "one" side is added up."""
    match = join.match() if column in join.left_columns else None
    if match is None or not match.right.repeated_keys or _multiplied(join, match):
        return None
    return (
        f"The sum of {column} counts some values more than once: the join on {join.key} turned "
        f"the {rows_of(match.left.rows)} of its table into {match.rows:,}."
    )


def of_part(part: Excerpt) -> str | None:
    rows, whole = known(part.rows), known(part.whole)
    if rows is None or whole is None or rows >= whole:
        return None
    if any(known(sibling) == whole - rows for sibling in part.siblings):
        return None
    taken = "a random sample of" if part.method == "sample" else "the first"
    return f"A statistic was computed on only {taken} {rows:,} of {rows_of(whole)}."


def of_gap(gap: Gap) -> str | None:
    missing = known(gap.missing)
    rows = known(gap.rows) if missing else None
    if not missing or not rows or missing <= MISSING_SHARE * rows:
        return None
    share = f"{missing:,} of {rows_of(rows)} ({missing / rows:.0%})"
    column = "the value" if gap.column in (None, "") else gap.column
    what = "grouping leaves out" if gap.is_group_key else f"{STATISTICS[gap.statistic]} skips"
    return f"The {what} {share}, in which {column} is missing."


def _keys(count: int) -> str:
    return "1 key appears" if count == 1 else f"{count:,} keys appear"
