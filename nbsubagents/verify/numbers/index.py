"""Finds the few values, among many, that a figure could state."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.numbers.matching import Value, is_score, readings
from nbsubagents.verify.numbers.units import METRIC

T = TypeVar("T")


class ValueIndex(Generic[T]):
    """Items filed by the size of their values. A look-up may give too many, but misses none."""

    def __init__(self, entries: Iterable[tuple[Value, T]]) -> None:
        self._entries = list(entries)
        self._dated = [item for value, item in self._entries if value.date]
        self._by_form: dict[object, list[tuple[float, int]]] = {}

    def near(self, figure: Quantity) -> Iterator[T]:
        if figure.date or figure.is_year:
            yield from self._dated
        size = abs((figure.date.hour or 0) if figure.date else figure.value)
        low, high = size - figure.step, size + figure.step
        if figure.bound or figure.form == "ratio":
            low, high = low / 2, high * 2
        if figure.bound in ("<", "<=", "just under", "just over"):
            low = 0
        if figure.bound and size <= 5:  # "p > 0.05" holds at any distance
            low, high = 0, float("inf")
        sizes = self._sizes(figure)
        first = bisect_left(sizes, low * (1 - 1e-9), key=lambda entry: entry[0])
        last = bisect_right(sizes, high * (1 + 1e-9), key=lambda entry: entry[0])
        yield from (self._entries[sizes[place][1]][1] for place in range(first, last))

    def _sizes(self, figure: Quantity) -> list[tuple[float, int]]:
        """Every value in the figure's unit, sorted. A report uses few units, so these are kept."""
        metric = figure.after if figure.after in METRIC else ""
        form = figure.unit, figure.scale, figure.per, metric, is_score(figure), figure.direction
        if form not in self._by_form:
            self._by_form[form] = sorted(
                (abs(number), place)
                for place, (value, _) in enumerate(self._entries)
                if not value.date
                for number in {value.number, *readings(figure, value)}
            )
        return self._by_form[form]
