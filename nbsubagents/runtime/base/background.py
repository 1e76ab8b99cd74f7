"""The one event loop on which every agent runs, on a thread of its own."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
THREAD_NAME = "nbsubagents"

_starting = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


class _Threads(ThreadPoolExecutor):
    def submit(self, work: Callable[..., T], /, *args: Any, **keywords: Any) -> Future[T]:
        try:
            return super().submit(work, *args, **keywords)
        except RuntimeError:
            # Python is exiting and starts no more threads, but live runs must still be wound up.
            future: Future[T] = Future()
            future.set_result(work(*args, **keywords))
            return future


def loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
            threads = _Threads(32, f"{THREAD_NAME}-io")
            # Made on the main thread, a Windows loop would take over the kernel's signal wake-ups.
            _loop = threads.submit(_new_loop).result()
            _loop.set_default_executor(threads)
            threading.Thread(target=_loop.run_forever, name=THREAD_NAME, daemon=True).start()
        return _loop


def _new_loop() -> asyncio.AbstractEventLoop:
    """A loop that can start subprocesses.

    On Windows only the proactor loop can, and ipykernel before 7.4 sets a policy that gives the
    selector loop. Elsewhere there is no proactor loop, and the policy's own loop can.
    """
    return getattr(asyncio, "ProactorEventLoop", asyncio.new_event_loop)()


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, loop())


def on_loop() -> bool:
    return threading.current_thread().name == THREAD_NAME


def on_own_thread() -> bool:
    return threading.current_thread().name.startswith(THREAD_NAME)
