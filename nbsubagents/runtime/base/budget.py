"""The dollars and tokens of one launch, shared by all of its agents."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.usage import Usage


class LimitReached(SubagentsError):
    def __init__(self, limit: str, message: str) -> None:
        super().__init__(message)
        self.limit = limit


class Budget:
    """Calls run side by side only while their worst cases all fit; near the cap they run one at a
    time. So the whole budget can be used, and it is overshot by one call at most.
    """

    def __init__(self, dollars: float | None, tokens: int | None) -> None:
        self.dollars = dollars
        self.tokens = tokens
        self._spent_dollars = 0.0
        self._spent_tokens = 0
        self._dearest_call = (0.0, 0)
        self._calls = 0  # in flight
        self._reserved_dollars = 0.0
        self._reserved_tokens = 0
        self._queue = asyncio.Lock()
        self._released = asyncio.Event()

    def spend(self, usage: Usage) -> None:
        self._spent_dollars += usage.cost or 0
        self._spent_tokens += usage.total_tokens
        dollars, tokens = self._dearest_call
        self._dearest_call = (max(dollars, usage.cost or 0), max(tokens, usage.total_tokens))

    @asynccontextmanager
    async def reserve(self, dollars: float, tokens: int) -> AsyncIterator[None]:
        async with self._queue:  # only the first in line is woken by each release
            while True:
                self._check()
                worst = (max(dollars, self._dearest_call[0]), max(tokens, self._dearest_call[1]))
                if not self._calls or self._fits(*worst):
                    break
                self._released.clear()
                await self._released.wait()
        self._hold(1, *worst)
        try:
            yield
        finally:
            self._hold(-1, *worst)
            self._released.set()

    def _hold(self, calls: int, dollars: float, tokens: int) -> None:
        self._calls += calls
        self._reserved_dollars += calls * dollars
        self._reserved_tokens += calls * tokens

    def _fits(self, dollars: float, tokens: int) -> bool:
        dollars += self._spent_dollars + self._reserved_dollars
        tokens += self._spent_tokens + self._reserved_tokens
        return (self.dollars is None or dollars <= self.dollars) and (
            self.tokens is None or tokens <= self.tokens
        )

    def _check(self) -> None:
        if self.dollars is not None and self._spent_dollars >= self.dollars:
            raise LimitReached("budget", f"The budget of ${self.dollars:g} is spent.")
        if self.tokens is not None and self._spent_tokens >= self.tokens:
            raise LimitReached("token_budget", f"The budget of {self.tokens:,} tokens is spent.")
