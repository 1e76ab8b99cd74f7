"""The workers of runs that have just ended, kept for a while in case a follow-up comes."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass, field

from nbsubagents.execution.recipe import CodeHistory
from nbsubagents.execution.sandbox import Place
from nbsubagents.execution.worker import Worker
from nbsubagents.runtime.base.slots import Occupant, Seats

IDLE_SECONDS = 600.0
MOST_IDLE = 3


@dataclass(eq=False)
class IdleWorker:
    """It sits in one of the seats, and gives that up as soon as another run needs it."""

    worker: Worker
    place: Place
    history: CodeHistory
    loaded: dict[str, tuple[str, bytes]]  # the results of the user's tools that it has
    terms: object  # what it was allowed to see and to use
    seats: Seats
    can_vacate: bool = True
    is_spare: bool = True
    _ending: asyncio.Task[None] | None = field(default=None, init=False)

    def end(self) -> asyncio.Task[None]:
        self._ending = self._ending or asyncio.create_task(self._close())
        return self._ending

    @property
    def is_available(self) -> bool:
        return self._ending is None and self.worker.is_alive and not self.seats.is_vacating(self)

    async def vacate(self) -> None:
        await self.end()

    async def _close(self) -> None:
        try:
            await self.worker.close()
        finally:
            self.seats.leave(self)
            self.loaded.clear()
        await asyncio.to_thread(self.place.close)


class IdleWorkers:
    """A key names one ending of one run. Use this on the background loop only."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[IdleWorker, asyncio.TimerHandle]] = {}
        self._ending: set[asyncio.Task[None]] = set()

    def keep(self, key: Hashable, idle: IdleWorker, seat_of: Occupant) -> None:
        self._end(key)
        timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end, key)
        self._kept[key] = idle, timer
        idle.seats.hand_over(seat_of, idle)
        for oldest in list(self._kept)[:-MOST_IDLE]:
            self._end(oldest)

    def take(self, key: Hashable, terms: object, taker: Occupant) -> IdleWorker | None:
        """The worker and its seat, unless it has gone or was made under other terms."""
        if key not in self._kept:
            return None
        idle, timer = self._kept[key]
        if not idle.is_available or idle.terms != terms:
            self._end(key)
            return None
        del self._kept[key]
        timer.cancel()
        idle.seats.hand_over(idle, taker)
        return idle

    async def close(self) -> None:
        for key in list(self._kept):
            self._end(key)
        await asyncio.gather(*self._ending)

    def _end(self, key: Hashable) -> None:
        if kept := self._kept.pop(key, None):
            idle, timer = kept
            timer.cancel()
            self._ending.add(ending := idle.end())
            ending.add_done_callback(self._ending.discard)
