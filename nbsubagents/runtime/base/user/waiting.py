"""Waiting on the user's thread, while still answering the questions that runs have."""

import asyncio
import math
import signal
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import wait
from types import FrameType
from typing import Any, TypeVar

from nbsubagents.runtime.base import background
from nbsubagents.runtime.base.user import frontend
from nbsubagents.schema.errors import InputError

T = TypeVar("T")
_TICK_SECONDS = 0.1
_ONLY_THE_WAIT = (
    "KeyboardInterrupt: Only the wait has ended. The runs go on, and `%agents stop` stops them."
)

# Blocks for at most the given seconds, and says whether the thing waited for has happened.
Probe = Callable[[float], bool]


def wait_for(probe: Probe, timeout: float | None = None, what: str = "") -> None:
    """`what` names work that goes on if the wait is cut short."""
    if background.on_loop():
        raise InputError("A blocking wait inside an async tool would stop every agent. Use await.")
    deadline = float("inf") if timeout is None else time.monotonic() + timeout
    try:
        while not _without_interrupts(
            probe, max(0, min(_TICK_SECONDS, deadline - time.monotonic()))
        ):
            if time.monotonic() >= deadline:
                raise TimeoutError(
                    f"{what} is still going after {timeout:g} s; it was not stopped."
                )
            _serve_user(deadline)
    except KeyboardInterrupt as interrupt:
        if what:  # IPython shows these lines in place of a traceback
            vars(interrupt)["_render_traceback_"] = lambda: [_ONLY_THE_WAIT]
        raise
    finally:
        _tick()


def _without_interrupts(probe: Probe, seconds: float) -> bool:
    """Hold back an interrupt until the probe returns.

    Raised inside `concurrent.futures.wait`, it can leave a lock held, and the run then never ends.
    """
    on_main = threading.current_thread() is threading.main_thread()
    if not (on_main and callable(handler := signal.getsignal(signal.SIGINT))):
        return probe(seconds)
    held_back: list[FrameType | None] = []
    signal.signal(signal.SIGINT, lambda _, frame: held_back.append(frame))
    try:
        return probe(seconds)
    finally:
        signal.signal(signal.SIGINT, handler)
        if held_back:
            handler(signal.SIGINT, held_back[0])


def result_of(work: Coroutine[Any, Any, T]) -> T:
    """Do some work in the background, and wait for it. An interrupt cancels the work."""
    future = background.submit(work)
    try:
        wait_for(lambda seconds: bool(wait([future], seconds).done))
        return future.result()
    finally:
        future.cancel()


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


def _serve_user(deadline: float = math.inf) -> None:
    _tick()
    if not background.on_own_thread():
        for question in frontend.pending()[:1]:
            if frontend.current().can_ask():
                frontend.current().ask(question, deadline)
            else:
                question.reply.cancel()
