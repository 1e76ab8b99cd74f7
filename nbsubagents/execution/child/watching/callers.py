"""Who is looking: the agent's and the user's code, a library, or Python itself."""

import sys
from collections.abc import Iterator
from types import FrameType

from nbsubagents.execution.child.watching.notes import notes

_WATCHER = "nbsubagents.execution.child.watch"


def frames() -> Iterator[FrameType]:
    """The stack from the innermost call outwards, without the watcher's own frames."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if not module_of(frame).startswith(_WATCHER):
            yield frame
        frame = frame.f_back


def watcher_is_asking(frame: FrameType | None) -> bool:
    """Whether this call comes from the watcher, by way of nothing but Python's path functions."""
    while frame and module_of(frame) in ("genericpath", "glob", "ntpath", "posixpath"):
        frame = frame.f_back
    return frame is not None and module_of(frame).startswith(_WATCHER)


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def is_installed(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return file.startswith("<frozen") or notes.is_ignored(file)


def library_is_loading() -> bool:
    """A library looks around as it is imported, which says nothing about the agent's work."""
    return any(
        frame.f_code.co_name == "<module>"
        and module_of(frame) != "__main__"
        and is_installed(frame)
        for frame in frames()
    )
