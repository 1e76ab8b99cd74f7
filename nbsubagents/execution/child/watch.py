"""Which project files agent code reads, so that a replay can tell when they have changed.

Python's own I/O raises audit events. Readers written in C++ or Rust do not, so their entry points
are wrapped. This is bookkeeping, not a guard: code that wants to read unseen can.
"""

import contextlib
import functools
import glob
import importlib.util
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from nbsubagents.execution.child.hooks import after_import

MAX_PATHS = 10_000
_NATIVE_READERS = {
    "polars": r"(read|scan)_(csv|parquet|ipc|ndjson|json|avro|excel|ods|delta|lines)\w*",
    "pyarrow": r"memory_map|input_stream",
    "pyarrow.csv": r"(read|open)_csv",
    "pyarrow.dataset": r"dataset",
    "pyarrow.feather": r"read_\w+",
    "pyarrow.json": r"(read|open)_json",
    "pyarrow.orc": r"read_table|ORCFile",
    "pyarrow.parquet": r"read_\w+|ParquetFile|ParquetDataset",
    "duckdb": r"connect|sql|query|execute|from_query|(read|from)_(csv|parquet|json)\w*",
}
_PATH_KEYWORDS = ("source", "input_file", "path", "database", "query", "path_or_paths", "where")
_SQL_WORDS = re.compile(r"""'([^']+)'|"([^"]+)"|\bfrom\s+([\w/]+\.[\w.]+)""", re.IGNORECASE)

_inside: tuple[str, ...] = ()
_outside: tuple[str, ...] = ()
# Dictionaries as ordered sets.
_opened: dict[str, None] = {}
_listed: dict[str, None] = {}
_set_aside: dict[str, None] = {}


def start(folders: list[str], ignored: list[str]) -> None:
    global _inside, _outside
    _inside = tuple(os.path.join(folder, "") for folder in folders)
    _outside = tuple(os.path.join(folder, "") for folder in ignored)
    sys.addaudithook(_audit)
    for module, pattern in _NATIVE_READERS.items():
        after_import(module, functools.partial(_wrap_readers, pattern=pattern))


def opened_files() -> list[str]:
    """The project files read so far."""
    return [path for path in list(_opened) if os.path.isfile(path)]


def drain() -> dict[str, list[str]]:
    """All that was seen since the last call, with files that were looked for and not found."""
    seen = {"opened": list(_set_aside | _opened), "listed": list(_listed)}
    for paths in (_opened, _listed, _set_aside):
        paths.clear()
    return seen


@contextlib.contextmanager
def set_aside() -> Iterator[None]:
    """Reads made in here are not the agent's own, so `opened_files` leaves them out."""
    global _opened
    own, _opened = _opened, _set_aside
    try:
        yield
    finally:
        _opened = own


def _note(paths: dict[str, None], given: object) -> None:
    if isinstance(given, str | bytes | os.PathLike) and len(paths) < MAX_PATHS:
        with contextlib.suppress(OSError, ValueError):
            path = os.path.abspath(os.fsdecode(given))
            if _is_watched(path) or (not path.startswith(_outside) and _leads_inside(path)):
                paths[path] = None


def _is_watched(path: str) -> bool:
    return (path + os.sep).startswith(_inside) and not (path + os.sep).startswith(_outside)


def _leads_inside(path: str) -> bool:
    return _is_watched(os.path.realpath(path))


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        path, _, flags = arguments
        if flags & (os.O_WRONLY | os.O_TRUNC):
            return
        if not _called_by_importer():
            _note(_opened, path)
        elif isinstance(path, str) and path.endswith((".py", ".pyc")):
            with contextlib.suppress(ValueError):
                path = importlib.util.source_from_cache(path)
            _note(_opened, path)
    elif event in ("os.listdir", "os.scandir") and not _called_by_importer():
        _note(_listed, arguments[0] or ".")
    elif event == "sqlite3.connect":
        _note_source(re.sub(r"^file:|\?.*", "", os.fsdecode(arguments[0])))


def _called_by_importer() -> bool:
    caller = sys._getframe(1).f_back  # noqa: SLF001
    return caller is not None and "importlib" in str(caller.f_globals.get("__name__"))


def _wrap_readers(module: Any, pattern: str) -> None:
    note = _note_sql if module.__name__ == "duckdb" else _note_source
    for owner in filter(None, (module, vars(module).get("DuckDBPyConnection"))):
        for name in filter(re.compile(pattern).fullmatch, dir(owner)):
            reader = getattr(owner, name)
            with contextlib.suppress(TypeError, AttributeError):  # a type that cannot be changed
                if isinstance(reader, type):
                    reader.__init__ = _noting(reader.__init__, note)  # type: ignore[misc]
                elif callable(reader):
                    setattr(owner, name, _noting(reader, note))


def _noting(reader: Callable[..., Any], note: Callable[[object], None]) -> Callable[..., Any]:
    # DuckDB finds `FROM orders` among its caller's variables, so the call is made from a frame
    # that has the same ones.
    call = compile("__reader__(*__args__, **__keywords__)", "<reader>", "eval")

    @functools.wraps(reader)
    def wrapper(*args: Any, **keywords: Any) -> Any:
        for source in (*args[:2], *map(keywords.get, _PATH_KEYWORDS)):
            with contextlib.suppress(OSError, ValueError, re.error):
                note(source)
        if note is not _note_sql:
            return reader(*args, **keywords)
        caller = sys._getframe(1)  # noqa: SLF001
        names = {"__reader__": reader, "__args__": args, "__keywords__": keywords}
        own = {} if caller.f_locals is caller.f_globals else caller.f_locals
        return eval(call, caller.f_globals, {**own, **names})

    return wrapper


def _note_sql(source: object) -> None:
    _note_source(source)
    if isinstance(source, str):
        for match in _SQL_WORDS.finditer(source):
            if "." in (word := match[match.lastindex or 0]).strip("."):
                _note_source(word)


def _note_source(source: object) -> None:
    """A file, a folder of files, a glob pattern, or a list of those."""
    if isinstance(source, list | tuple):
        for item in source[:MAX_PATHS]:
            _note_source(item)
    elif isinstance(source, str | os.PathLike) and (path := os.fsdecode(source)):
        if os.path.isfile(path):
            _note(_opened, path)
        elif _is_watched(os.path.abspath(path)) and not re.search(r"\s\*|\(", path):  # not SQL
            pattern = os.path.join(glob.escape(path), "**") if os.path.isdir(path) else path
            for found in filter(os.path.isfile, glob.iglob(pattern, recursive=True)):
                _note(_opened, found)
