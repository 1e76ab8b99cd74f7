"""Checks claims one at a time, each in a fork, so that libraries are imported only once.

The server itself never loads a variable or runs a claim, and clears up after each fork: nothing
that one claim does is there for the next.
"""

import contextlib
import functools
import gc
import importlib
import json
import os
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable

from nbsubagents.execution.child import cells, watch
from nbsubagents.execution.child.claims.code import ALIASES
from nbsubagents.execution.child.claims.observe import observe
from nbsubagents.execution.child.data import module_settings, packing, values
from nbsubagents.execution.child.recipe.run import rerun
from nbsubagents.execution.child.startup import make_output_folder, prepare
from nbsubagents.processes import keeper
from nbsubagents.processes.wire import Channel, Message

# Importing these starts no thread that a fork would miss. Using them does, which forks do alone.
_FORK_SAFE = ("numpy", "pandas", "pyarrow", "polars", "scipy", "sklearn", "statsmodels")
_IMPORT = re.compile(r"\b(?:from\s+([\w.]+)\s+)?import\s+([\w.]+)")
MAX_RESULT_BYTES = 4 << 20


def main() -> None:
    channel = Channel()
    keeper.prctl(keeper.PR_SET_CHILD_SUBREAPER, 1)
    keeper.prctl(keeper.PR_SET_DUMPABLE, 0)  # keeps claims out of this process's memory
    writable: list[str] = []
    for request, blobs in channel:
        reply: Message = {}
        results = []
        if request["do"] == "prepare":
            prepare(request)
            writable = request["writable"]
        elif request["do"] == "warm":
            _warm(request)
        elif sys.platform == "linux":
            before = _entries(writable)
            reply["status"], result = _observe_in_fork(request, blobs, channel)
            reply["reusable"] = _remove(_entries(writable) - before)
            results = [result]
        else:  # elsewhere there is no safe fork, so a server checks one claim
            results = [_observe(request, blobs)]
        channel.send({**reply, "id": request["id"]}, results)


def _warm(request: Message) -> None:
    code = request["code"]
    present = filter(os.path.exists, request["paths"])
    names = [name for path in present for name in packing.modules(path)]
    names += [f"{parent}.{name}".lstrip(".") for parent, name in _IMPORT.findall(code)]
    names += [name for alias, name in ALIASES.items() if re.search(rf"\b{alias}\.", code)]
    for format in request["formats"]:
        names += {"npy": ["numpy"], "json": []}.get(format, [format.partition("-")[0], "pyarrow"])
    gc.disable()
    with warnings.catch_warnings(action="ignore"):
        for name in names:
            if name.partition(".")[0] in _FORK_SAFE and "__main__" not in name:
                with contextlib.suppress(Exception):  # the claim will meet the error itself
                    importlib.import_module(name)
    gc.freeze()  # a collection in a fork would copy every page that it visits
    gc.enable()
    watch.drain()


def _observe_in_fork(request: Message, blobs: list[bytes], channel: Channel) -> tuple[int, bytes]:
    with tempfile.TemporaryFile() as result:
        with warnings.catch_warnings(action="ignore"):  # about the libraries' idle threads
            pid = os.fork()
        if pid == 0:
            try:
                channel.close()
                keeper.prctl(keeper.PR_SET_DUMPABLE, 1)
                importlib.invalidate_caches()  # under Landlock the server cannot list the project
                if random := sys.modules.get("numpy.random"):
                    random.seed()  # or unseeded code would seem to give the same every time
                own = os.getpid()
                observed = _observe(request, blobs)
                if os.getpid() == own:
                    result.write(observed)
                    result.flush()
            finally:
                os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        keeper.end_descendants()
        result.seek(0)
        return code if code >= 0 else 128 - code, result.read(MAX_RESULT_BYTES + 1)


def _readers(request: Message, blobs: list[bytes]) -> dict[str, Callable[[], object]]:
    """For each shared or recorded variable, a function that gives a fresh copy of it."""
    readers: dict[str, Callable[[], object]] = {}
    for name, path in request["variables"].items():
        readers[name] = functools.partial(module_settings.load, path)
    for (name, format), data in zip(request["recorded"].items(), blobs, strict=True):
        readers[name] = functools.partial(values.decode, format, data)
    return readers


def _observe(request: Message, blobs: list[bytes]) -> bytes:
    def load() -> dict[str, object]:
        loaded = {}
        try:
            with watch.set_aside():
                for name, read in _readers(request, blobs).items():
                    loaded[name] = read()
        except Exception as error:
            raise RuntimeError(f"{name!r} could not be loaded: {cells.summarise(error)}") from None
        return loaded

    make_output_folder()  # an empty one, which goes with the rest of what this code writes
    try:
        if request["do"] == "rerun":
            return json.dumps(
                {**rerun(request["job"], _readers(request, blobs)), **watch.drain()}
            ).encode()
        return json.dumps({**observe(request["code"], load), **watch.drain()}).encode()
    except BaseException as error:
        return json.dumps({"error": cells.summarise(error)}).encode()


def _entries(folders: list[str]) -> set[str]:
    return {os.path.join(folder, name) for folder in folders for name in os.listdir(folder)}


def _remove(paths: set[str]) -> bool:
    for path in paths:
        with contextlib.suppress(RecursionError):  # the kernel then clears up, with this server
            shutil.rmtree(path, ignore_errors=True)
        with contextlib.suppress(OSError):
            os.unlink(path)
    return not any(map(os.path.lexists, paths))
