"""Where runs lie on a shared time axis."""

import bisect
import math
from collections.abc import Iterable

Span = tuple[float, float]


class Timeline:
    """Leaves out the time when nothing ran, so that a lunch break does not squeeze the bars."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._starts: list[float] = []
        self._busy_before: list[float] = []
        self.busy = 0.0
        for start, end in _merge(spans):
            self._starts.append(start)
            self._busy_before.append(self.busy)
            self.busy += end - start

    def bars(self, spans: Iterable[Span]) -> list[Span]:
        """The left edge and the width of each stretch, in percent."""
        if not 0 < self.busy < math.inf:
            return []
        scale = 100 / self.busy
        return [
            (round(self._position(start) * scale, 1), round((end - start) * scale, 1))
            for start, end in _merge(spans)
        ]

    def _position(self, moment: float) -> float:
        index = bisect.bisect_right(self._starts, moment) - 1
        return self._busy_before[index] + moment - self._starts[index]


def _merge(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(span for span in spans if 0 <= span[0] <= span[1] < math.inf):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
