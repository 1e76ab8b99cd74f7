"""What the kernel's thread is doing, which decides whether it can hear a widget."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

# A shorter cell is over before a note about it could be read.
_NOTICEABLE_SECONDS = 1
# After this long with no cell, the kernel has read what widgets sent while it was busy.
_CATCH_UP_SECONDS = 2


@dataclass
class Attention:
    prompting: bool = False  # held by an approval's prompt
    cell_began: float | None = None  # None between cells
    _cell_ended: float = -math.inf
    _put_off: list[Callable[[], object]] = field(default_factory=list)
    _catching_up: threading.Timer | None = None

    def when_caught_up(self, action: Callable[[], object]) -> None:
        """Do this once the kernel has heard all that the browser has sent until now."""
        self._put_off.append(action)
        if self.cell_began is None:
            self._time_catching_up()

    @property
    def is_idle(self) -> bool:
        """No cell is running, and the kernel has heard what was sent during the last one."""
        return self.cell_began is None and time.monotonic() - self._cell_ended > _CATCH_UP_SECONDS

    def has_caught_up(self, heard_at: float) -> bool:
        """Whether the messages that were queued behind one heard at that moment are in too."""
        # A cell that hears anything is one that awaits.
        is_listening = self.in_cell_since(heard_at)
        return self.is_idle or (is_listening and time.monotonic() - heard_at > _CATCH_UP_SECONDS)

    def end_cell(self) -> None:
        self._cell_ended, self.cell_began = time.monotonic(), None
        self._time_catching_up()

    def _time_catching_up(self) -> None:
        if self._catching_up:
            self._catching_up.cancel()
        if self._put_off:
            timer = self._catching_up = threading.Timer(_CATCH_UP_SECONDS, self._catch_up)
            timer.daemon = True
            timer.start()

    def _catch_up(self) -> None:
        while self._put_off and self.cell_began is None:
            self._put_off.pop()()

    @property
    def busy(self) -> bool:
        began = self.cell_began
        return began is not None and time.monotonic() - began > _NOTICEABLE_SECONDS

    def in_cell_since(self, moment: float) -> bool:
        """Whether the cell that was running at that moment still is."""
        began = self.cell_began
        return began is not None and began <= moment
