"""Making sure that an interrupt during a launch ends the launch."""

import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, Self


class Interrupts:
    """Remembers an interrupt, and raises it again at `check` and at the end of the `with` block.

    Python drops an exception that is raised inside a finalizer or a weak reference's callback, and
    a large launch runs many of those. With `deferred`, it is raised at no other place.
    """

    def __init__(self, *, deferred: bool = False) -> None:
        self._is_deferred = deferred
        self._handler: Callable[[int, FrameType | None], Any] | None = None
        self._has_come = False

    def __enter__(self) -> Self:
        on_main = threading.current_thread() is threading.main_thread()
        if on_main and callable(handler := signal.getsignal(signal.SIGINT)):
            self._handler = handler
            signal.signal(signal.SIGINT, self._handle)
        return self

    def _handle(self, number: int, frame: FrameType | None) -> None:
        assert self._handler is not None
        try:
            self._handler(number, frame)
        except KeyboardInterrupt:
            self._has_come = True
            if not self._is_deferred:
                raise

    def check(self) -> None:
        if self._has_come:
            raise KeyboardInterrupt

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._handler:
            signal.signal(signal.SIGINT, self._handler)
        if kind is None:
            self.check()
