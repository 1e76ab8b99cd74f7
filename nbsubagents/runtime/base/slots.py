"""Bounds on model calls and worker processes that queue the rest and cannot deadlock."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Protocol


class Slots:
    """A fair semaphore whose limit the user may change at any time."""

    def __init__(self, limit: Callable[[], int]) -> None:
        self._limit = limit
        self._taken = 0
        self._queue: deque[asyncio.Future[None]] = deque()

    @property
    def is_full(self) -> bool:
        return self._taken >= self._limit()

    @property
    def waiting(self) -> int:
        return sum(not turn.done() for turn in self._queue)

    async def __aenter__(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._queue.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.release()
            raise

    async def __aexit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        self._taken -= 1
        self._admit()

    def _admit(self) -> None:
        while self._queue and not self.is_full:
            if not (turn := self._queue.popleft()).done():
                self._taken += 1
                turn.set_result(None)


class Occupant(Protocol):
    @property
    def is_spare(self) -> bool:
        """Whether its run has ended. Such a worker is the first to give way."""

    @property
    def can_vacate(self) -> bool: ...

    async def vacate(self) -> None:
        """End the worker, and call `Seats.leave`."""


class Seats:
    """Places for workers. An idle one, or a parent that only waits, gives its place up."""

    def __init__(self, limit: Callable[[], int]) -> None:
        self._slots = Slots(limit)
        self._occupants: list[Occupant] = []
        self._vacating: dict[Occupant, asyncio.Task[None]] = {}

    async def take(self, occupant: Occupant) -> None:
        asyncio.get_running_loop().call_soon(self.make_room)
        await self._slots.__aenter__()
        self._occupants.append(occupant)

    def leave(self, occupant: Occupant) -> None:
        if occupant in self._occupants:
            self._occupants.remove(occupant)
            self._slots.release()

    def hand_over(self, holder: Occupant, successor: Occupant) -> None:
        self._occupants.remove(holder)
        self._occupants.append(successor)
        self.make_room()

    def is_vacating(self, occupant: Occupant) -> bool:
        return occupant in self._vacating

    def make_room(self) -> None:
        for occupant in sorted(self._occupants, key=lambda each: not each.is_spare):
            needed = self._slots.waiting > len(self._vacating)
            if needed and occupant.can_vacate and occupant not in self._vacating:
                self._vacating[occupant] = asyncio.create_task(self._vacate(occupant))

    async def _vacate(self, occupant: Occupant) -> None:
        try:
            await occupant.vacate()
        finally:
            del self._vacating[occupant]
            self.make_room()
