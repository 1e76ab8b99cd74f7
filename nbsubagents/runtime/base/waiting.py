"""Waiting on the user's thread, while still answering the questions that runs have."""

import asyncio
import time
from collections.abc import Callable

from nbsubagents.runtime.base import background, frontend
from nbsubagents.schema.errors import InputError

_TICK_SECONDS = 0.1

# Blocks for at most the given seconds, and says whether the thing waited for has happened.
Probe = Callable[[float], bool]


def wait_for(probe: Probe, timeout: float | None, what: str) -> None:
    if background.on_loop():
        raise InputError("A blocking wait inside an async tool would stop every agent. Use await.")
    deadline = float("inf") if timeout is None else time.monotonic() + timeout
    try:
        while not probe(max(0, min(_TICK_SECONDS, deadline - time.monotonic()))):
            if time.monotonic() >= deadline:
                raise TimeoutError(
                    f"{what} is still going after {timeout:g} s; it was not stopped."
                )
            _serve_user()
    finally:
        _tick()


async def await_for(probe: Probe) -> None:
    try:
        while not probe(0):
            _serve_user()
            await asyncio.sleep(_TICK_SECONDS / 2)
    finally:
        _tick()


def _tick() -> None:
    if not background.on_own_thread():
        frontend.current().tick()


def _serve_user() -> None:
    _tick()
    if not background.on_own_thread():
        for question in frontend.pending()[:1]:
            if frontend.current().can_ask():
                frontend.current().ask(question)
            else:
                question.reply.cancel()
