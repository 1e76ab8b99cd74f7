"""One agent's Python: a namespace that lasts from call to call."""

import contextlib
import functools
import itertools
import os
import signal
import sys
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any

from nbsubagents.execution.child import cells, plots, watch
from nbsubagents.execution.child.data import module_settings, values
from nbsubagents.execution.child.data.digest import digest
from nbsubagents.execution.child.displays import displays
from nbsubagents.execution.child.optional import is_a
from nbsubagents.execution.child.rebuilding import run_again
from nbsubagents.execution.child.recipe.run import evaluate_live
from nbsubagents.execution.child.startup import make_output_folder, prepare
from nbsubagents.processes.wire import Channel, Message

MAX_EXPORTS = 1000
Reply = tuple[Message, list[bytes]]


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


class Session:
    def __init__(self) -> None:
        # A real `__main__`, so that dataclasses, pickle and multiprocessing find what is defined.
        self._launcher = sys.modules["__main__"]
        sys.modules["__main__"] = types.ModuleType("__main__")
        self._namespace = vars(sys.modules["__main__"])
        self._given: dict[str, tuple[object, Callable[[], object]]] = {}
        self._calls = 0
        self._pid = os.getpid()
        self._output = sys.stderr

    def prepare(self, request: Message, _: list[bytes]) -> Reply:
        prepare(request)
        return {}, []

    def load(self, request: Message, blobs: list[bytes]) -> Reply:
        read: Callable[[], object]
        if "path" in request:
            read = functools.partial(module_settings.load, request["path"])
        else:
            read = functools.partial(values.decode, request["format"], blobs[0])
        try:
            value = self._namespace[request["name"]] = read()
        except Exception as error:
            return {"error": cells.summarise(error)}, []
        self._given[request["name"]] = value, read
        return {}, []

    def run(self, request: Message, _: list[bytes]) -> Reply:
        self._calls += 1
        make_output_folder()
        displays.listening = True
        value, failure, begun = None, "", itertools.count()
        try:
            with _interruptible():
                value = cells.execute(request["code"], self._calls, self._namespace, begun.__next__)
                if value is not None:
                    with contextlib.redirect_stdout(self._output):
                        displays.show_last(value)
        except BaseException as error:
            if not (isinstance(error, SystemExit) and not error.code):
                failure = cells.explain(error)
        if os.getpid() != self._pid:  # the code forked, and only the original may answer
            os._exit(0)
        sys.stdout = sys.stderr = self._output
        print(failure, end="")
        shown, images = displays.collect()
        reply = {"failed": bool(failure), "names": self._own_names(), "begun": next(begun)}
        return {**reply, **shown, **watch.drain()}, images

    def rebuild(self, request: Message, _: list[bytes]) -> Reply:
        make_output_folder()
        endings = []
        with contextlib.suppress(KeyboardInterrupt), _interruptible():
            endings = run_again(request, self._namespace)
        if os.getpid() != self._pid:
            os._exit(0)
        sys.stdout = sys.stderr = self._output
        plots.close_all()
        watch.drain()  # the journal has these reads from the first time
        return {"steps": endings, "names": self._own_names()}, []

    def evaluate(self, request: Message, _: list[bytes]) -> Reply:
        try:
            with _interruptible():
                values = evaluate_live(request["expressions"], self._namespace, request["seconds"])
        except KeyboardInterrupt:
            values = []
        if os.getpid() != self._pid:
            os._exit(0)
        plots.close_all()  # or the next call would show what an expression drew
        watch.drain()
        return {"values": values}, []

    def export(self, request: Message, _: list[bytes]) -> Reply:
        """Small variables first, so that one huge one does not crowd out the rest."""
        room, formats, skipped, blobs = request["cap"], {}, {}, []
        too_large = f"it did not fit in the {room / 2**20:,.3g} MB that a run keeps"
        own = [name for name in self._own_names() if not _is_imported(name, self._namespace[name])]
        names = [*own, *filter(self._was_changed, self._given)]
        sizes = {name: _least_size(self._namespace[name]) for name in names}
        for name in sorted(sizes, key=sizes.__getitem__)[:MAX_EXPORTS]:
            try:
                encoded = values.encode(self._namespace[name]) if sizes[name] <= room else None
            except TypeError as error:
                skipped[name] = str(error)[:300]
                continue
            if encoded is None or len(encoded[1]) > room:
                skipped[name] = too_large
            else:
                formats[name] = encoded[0]
                blobs.append(encoded[1])
                room -= len(encoded[1])
        return {"formats": formats, "skipped": skipped, "threads": threading.active_count()}, blobs

    def _own_names(self) -> list[str]:
        """Variables that the agent made or bound to something else."""
        return [
            name
            for name, value in list(self._namespace.items())
            if isinstance(name, str)
            and not name.startswith("_")
            and not isinstance(value, types.ModuleType)
            and not (name in self._given and value is self._given[name][0])
        ][:MAX_EXPORTS]

    def _was_changed(self, name: str) -> bool:
        value, read = self._given[name]
        if name not in self._namespace or self._namespace[name] is not value:
            return False
        try:
            return digest(value)[0] != digest(read())[0]
        except Exception:  # it could be copied when it came
            return True


def _is_imported(name: str, value: Any) -> bool:
    is_code = isinstance(value, type | types.FunctionType | types.BuiltinFunctionType)
    return is_code and value.__name__ == name and value.__module__ != "__main__"


def _least_size(value: Any) -> int:
    """Enough to pass over what cannot fit, without encoding it."""
    with contextlib.suppress(Exception):
        if is_a(value, "pandas", "DataFrame"):
            return int(value.memory_usage().sum())
        if is_a(value, "polars", "DataFrame", "Series"):
            return int(value.estimated_size())
        return int(value.nbytes)
    return len(value) if isinstance(value, str | bytes | list | tuple | dict | set) else 0


def main() -> None:
    channel, session = Channel(), Session()
    for request, blobs in channel:
        reply, attachments = getattr(session, request["do"])(request, blobs)
        channel.send({**reply, "id": request["id"]}, attachments)
    os._exit(0)  # without waiting for threads that agent code left running
