"""Readers in C, C++ or Rust raise no audit events, so their entry points are wrapped."""

import contextlib
import functools
import glob
import os
import re
import sys
from collections.abc import Callable
from typing import Any

from nbsubagents.execution.child.hooks import after_import
from nbsubagents.execution.child.watching import callers
from nbsubagents.execution.child.watching.notes import MAX_LOOKS, absolute, notes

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
_SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/", "/Library/", "/System/")


def start() -> None:
    for module, pattern in _NATIVE_READERS.items():
        after_import(module, functools.partial(_wrap_readers, pattern=pattern))
    after_import("sqlite3.dbapi2", _watch_attached_databases)


def note_read(kind: str, given: object) -> None:
    """A "file" or a "folder", wherever it lies."""
    if (path := absolute(given)) and not notes.add_path(kind, path) and _may_be_data(path):
        notes.add("untracked", "files outside the project")


def _may_be_data(path: str) -> bool:
    """As against what libraries read for themselves: settings, caches and facts of the machine."""
    return not (
        notes.is_ignored(path)
        or (path + os.sep).startswith((*_SYSTEM_FOLDERS, os.path.join(notes.scratch, "")))
        or f"{os.sep}." in path
        or path in sys.path
        or not os.path.exists(path)
        or callers.library_is_loading()
    )


def note_database(name: object) -> None:
    if isinstance(name, str | bytes | os.PathLike):
        path = re.sub(r"^file:|\?.*", "", os.fsdecode(name))
        if path not in ("", ":memory:"):
            note_read("file", path)


def _watch_attached_databases(sqlite: Any) -> None:
    connect = sqlite.connect

    def allow(action: int, name: str | None, *_: object) -> Any:
        if action == sqlite.SQLITE_ATTACH and name is None:  # its name is a parameter
            notes.add("untracked", "an attached database")
        elif action == sqlite.SQLITE_ATTACH:
            note_database(name)
        return sqlite.SQLITE_OK

    @functools.wraps(connect)
    def wrapper(*args: Any, **keywords: Any) -> Any:
        connection = connect(*args, **keywords)
        connection.set_authorizer(allow)
        return connection

    sqlite.connect = wrapper


def _wrap_readers(module: Any, pattern: str) -> None:
    note = _note_sql if module.__name__ == "duckdb" else note_source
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
        caller = sys._getframe(1)
        names = {"__reader__": reader, "__args__": args, "__keywords__": keywords}
        own = {} if caller.f_locals is caller.f_globals else caller.f_locals
        return eval(call, caller.f_globals, {**own, **names})

    return wrapper


def _note_sql(source: object) -> None:
    if not isinstance(source, str) or os.path.isfile(source) or not re.search(r"\s", source):
        note_source(source)
        return
    if not re.search(r"\s\*|[('\"]|\bfrom\s", source, re.IGNORECASE) and "." in source:
        note_source(source)  # a path with a space in it
    for match in _SQL_WORDS.finditer(source):
        word = match[match.lastindex or 0]
        if "." in word.strip(".") or "/*" in word:
            note_source(word)


def note_source(source: object) -> None:
    """A file, a folder of files, a glob pattern, or a list of those."""
    if isinstance(source, list | tuple):
        for item in source[:MAX_LOOKS]:
            note_source(item)
    elif isinstance(source, str | os.PathLike) and os.fspath(source) and (path := absolute(source)):
        if re.match(r"(?!file)\w{2,}://", given := os.fsdecode(source)):
            notes.add("untracked", "network")
        elif os.path.isfile(path):
            note_read("file", path)
        elif not notes.is_watched(path):
            note_read("folder", os.path.dirname(path.split("*")[0]) if "*" in path else path)
        elif os.path.isdir(path):
            _note_matches(os.path.join(glob.escape(path), "**"))
        elif re.search(r"[*?[]", given):
            _note_matches(given)
        elif not given.startswith(":memory:"):
            notes.add("kind", path)


def _note_matches(pattern: str) -> None:
    for found in filter(os.path.isfile, glob.iglob(pattern, recursive=True)):
        note_read("file", found)  # `iglob` has had the pattern itself noted
