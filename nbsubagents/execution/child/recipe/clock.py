"""Shares a time limit among steps and expressions, so that a slow one does not spoil the rest."""

import contextlib
import signal
import time
from collections.abc import Iterator


class Late(BaseException):
    """Not an `Exception`, which agent code might catch."""


def with_grace(seconds: float) -> float:
    """The limit, and the time left for other pieces once one piece has used all of it."""
    return seconds + max(seconds / 2, 2.0)


class Clock:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._start = time.monotonic()

    @contextlib.contextmanager
    def limit(self) -> Iterator[None]:
        """Raises `Late` in a piece that overruns. Without alarms, the kernel ends the process."""
        spent = time.monotonic() - self._start
        allowed = max(self.seconds - spent, (with_grace(self.seconds) - spent) / 3)
        if allowed < 0.001:
            raise Late
        if not hasattr(signal, "setitimer"):
            yield
            return
        before = signal.signal(signal.SIGALRM, _ring)
        signal.setitimer(signal.ITIMER_REAL, allowed)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)


def _ring(*_: object) -> None:
    raise Late
