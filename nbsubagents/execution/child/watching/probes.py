"""Looks that open nothing: whether a file exists, its size and age, and whether a module does."""

import functools
import os
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

from nbsubagents.execution.child.watching import callers
from nbsubagents.execution.child.watching.notes import absolute, notes

_PATH_FUNCTIONS = {
    **dict.fromkeys(("exists", "lexists", "isfile", "isdir"), "kind"),
    "getsize": "size",
    "getmtime": "time",
    "getctime": "time",
}


def start() -> None:
    for name, kind in _PATH_FUNCTIONS.items():
        _WatchedFunction(os.path, name, kind)
    _WatchedFunction(os, "access", "kind")
    _WatchedFunction(os, "readlink", "target")
    _WatchedFunction(os, "stat", "status")
    _WatchedFunction(os, "lstat", "status")
    sys.meta_path.append(_LastFinder())


class _WatchedFunction:
    """Takes the place of a function that raises no audit event. Like a built-in, it never binds."""

    def __init__(self, module: Any, name: str, kind: str) -> None:
        self._function: Callable[..., Any] = getattr(module, name)
        functools.update_wrapper(self, self._function)
        self._kind, self._name, self.__module__ = kind, name, module.__name__
        for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if self._function in able:
                able.add(self)
        setattr(module, name, self)

    def __reduce__(self) -> str:
        return self._name

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        path = absolute(args[0] if args else keywords.get("path"))
        if (
            path
            and notes.is_watched(path)
            and keywords.get("dir_fd") is None
            and not path.endswith(">")  # tracebacks look for files with names like "<call 1>"
            and not callers.watcher_is_asking(sys._getframe(1))
        ):
            for kind in _wanted_of_status() if self._kind == "status" else [self._kind]:
                notes.add(kind, path)
        return self._function(*args, **keywords)


def _wanted_of_status() -> list[str]:
    for frame in callers.frames():
        if not (callers.is_installed(frame) and frame.f_code.co_name in ("stat", "lstat")):
            return wanted_by(frame)
    return ["kind"]


def wanted_by(frame: FrameType) -> list[str]:
    """What a caller of `stat` learns. A file's time changes in every clone, so it is left out for
    libraries, which only check what they are about to open, and for code that names just the size.
    """
    if callers.is_installed(frame):
        return ["kind"]
    fields = {name for name in frame.f_code.co_names if name.startswith("st_")}
    return ["size"] if fields == {"st_size"} else ["size", "time"]


class _LastFinder:
    """It is asked only for modules that no other finder has."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name.partition(".")[0] in sys.stdlib_module_names or callers.library_is_loading():
            return
        notes.add("module", name, "")
        for folder in filter(None, map(absolute, sys.path if path is None else path)):
            stem = os.path.join(folder, name.rpartition(".")[2])
            if notes.is_watched(stem):  # the code may have added this folder to its own path
                notes.add("kind", stem)
                notes.add("kind", f"{stem}.py")
