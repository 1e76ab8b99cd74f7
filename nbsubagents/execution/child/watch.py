"""What agent code looks at, so that a replay can tell when that has changed.

Python's own I/O raises audit events, which arrive here; `watching` covers what raises none. This
is bookkeeping, not a guard: code that wants to read unseen can.
"""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from nbsubagents.execution.child.watching import callers, probes, programs, readers
from nbsubagents.execution.child.watching.notes import absolute, notes, take_log

_set_aside: dict[str, None] = {}


def start(folders: list[str], ignored: list[str], scratch: str) -> None:
    notes.inside = tuple(os.path.join(folder, "") for folder in folders)
    notes.ignored = tuple(os.path.join(folder, "") for folder in ignored)
    notes.ignored += tuple(_library_folders())
    notes.scratch = scratch
    programs.pass_on(folders, ignored, scratch)
    probes.start()
    readers.start()
    sys.addaudithook(_audit)


def _library_folders() -> Iterator[str]:
    """As Python spells them, which may be through a link."""
    packages = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    for folder in (os.path.dirname(os.__file__), *packages):
        if not any(top.startswith(os.path.realpath(folder)) for top in notes.inside):
            yield os.path.join(folder, "")


def opened_files() -> list[str]:
    """The project files read so far."""
    return [path for path in list(notes.opened) if os.path.isfile(path)]


def drain() -> dict[str, list[Any]]:
    """All that was seen since the last call, with files that were looked for and not found."""
    looks = dict.fromkeys([*take_log(notes.scratch), *list(notes.looks)])
    seen: dict[str, list[Any]] = {
        "opened": list(_set_aside | notes.opened),
        "listed": list(notes.listed),
        "looks": list(looks),
    }
    for noted in (notes.opened, notes.listed, notes.looks, _set_aside):
        noted.clear()
    return seen


@contextlib.contextmanager
def set_aside() -> Iterator[None]:
    """Reads made in here are not the agent's own, so `opened_files` leaves them out."""
    own, notes.opened = notes.opened, _set_aside
    try:
        yield
    finally:
        notes.opened = own


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if handler := _HANDLERS.get(event):
        # Bad arguments are for the function that was called to complain of.
        with contextlib.suppress(OSError, TypeError, ValueError):
            handler(*arguments)


def _caller() -> FrameType:
    return next(callers.frames(), sys._getframe())


def _on_open(path: object, _: object, flags: int) -> None:
    if flags & (os.O_WRONLY | os.O_TRUNC):
        return
    caller = _caller()
    if not callers.module_of(caller).endswith(("_bootstrap_external", "importlib_external")):
        readers.note_read("file", path)
    elif isinstance(path, str) and path.endswith((".py", ".pyc")) and not notes.is_ignored(path):
        with contextlib.suppress(ValueError):
            path = importlib.util.source_from_cache(path)
        name = str(getattr(caller.f_locals.get("self"), "name", ""))
        is_ours = name.partition(".")[0] == "nbsubagents"
        if not (notes.add_path("file", os.path.abspath(path)) or is_ours):
            notes.add("module", name, os.path.realpath(path))


def _on_listing(folder: object) -> str | None:
    """Returns the folder, if the code is given all of its entries."""
    caller = _caller()
    module, function = callers.module_of(caller), caller.f_code.co_name
    if "importlib" in module or not (path := absolute(folder or ".")):
        return None
    if module.startswith("pathlib") and function == "_scandir" and caller.f_back:
        function = caller.f_back.f_code.co_name
    is_search = module == "glob" or (
        module.startswith("pathlib") and function in ("_select_from", "_iterate_directories")
    )
    if is_search and notes.knows_every_pattern and notes.is_watched(path):
        notes.listed[path] = None  # for a replay, only the names that match count
        return None
    readers.note_read("folder", path)
    return path


def _on_scandir(folder: object) -> None:
    """The `stat` of an entry cannot be wrapped, so code that names it is taken to use it."""
    path, caller = _on_listing(folder), _caller()
    if not path or not notes.is_watched(path) or callers.is_installed(caller):
        return
    inner = [c.co_names for c in caller.f_code.co_consts if isinstance(c, CodeType)]
    if any("stat" in names for names in (caller.f_code.co_names, *inner)):
        for name in os.listdir(path):
            for kind in probes.wanted_by(caller):
                notes.add(kind, os.path.join(path, name))


def _on_glob(pattern: Any, _: bool, folder: Any, descriptor: int | None) -> None:
    if descriptor is not None:
        notes.knows_every_pattern = False
    hidden = bool(_caller().f_locals.get("include_hidden"))
    notes.add_pattern(os.fsdecode(folder or "."), os.fsdecode(pattern), hidden=hidden)


def _on_connect(_: object, address: object) -> None:
    if isinstance(address, tuple):
        notes.add("untracked", "network")


_HANDLERS: dict[str, Any] = {
    "open": _on_open,
    "os.listdir": _on_listing,
    "os.scandir": _on_scandir,
    "glob.glob/2": _on_glob,
    "pathlib.Path.glob": lambda top, pattern: notes.add_pattern(top, str(pattern), hidden=True),
    "pathlib.Path.rglob": lambda top, pattern: notes.add_pattern(top, f"**/{pattern}", hidden=True),
    "sqlite3.connect": readers.note_database,
    "socket.connect": _on_connect,
    "subprocess.Popen": lambda _, *how: programs.note_program(*how),
    "os.system": programs.note_program,
    "os.exec": lambda _, words, variables: programs.note_program(words, None, variables),
    "os.posix_spawn": lambda _, words, variables: programs.note_program(words, None, variables),
}
