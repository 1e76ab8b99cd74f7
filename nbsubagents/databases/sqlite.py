"""SQLite. Each query has a read-only connection of its own, under an authoriser.

A sqlite3 connection serves only the thread that made it. So whatever only that connection can see,
which is a database in memory and temporary tables, is copied to a file at the launch.
"""

import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import xxhash

from nbsubagents.databases import base
from nbsubagents.databases.base import ONLY_READS, Database, Frame, Outline, TableOutline, quoted
from nbsubagents.execution.cache import OwnedFolder
from nbsubagents.schema.errors import InputError, ToolError
from nbsubagents.schema.text import digest, plural

MAX_COPIED_BYTES = 1_000_000_000
COMPARED_BYTES = 16_000_000  # up to this size, its rows are hashed
COUNTED_ROWS = 100_000

_TEMPORARY = "temporary tables"  # the name under which their copy is attached
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
_WRITING = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}
# To open a virtual table, SQLite prepares writes to these. The connection could never run them.
_BOOKKEEPING = re.compile(r"sqlite_master|.*_(node|rowid|parent)")
_PRAGMAS = re.compile(r"table_(x?info|list)|index_(x?info|list)|foreign_key_list|data_version")
_OUTWARD_FUNCTIONS = {"load_extension", "readfile", "writefile", "fts3_tokenizer"}


class SqliteDatabase(Database):
    product, dialect = "SQLite", "sqlite"
    catalog_advice = "sqlite_master and pragma_table_info('name') list the rest"

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__()
        self._folder: OwnedFolder | None = None
        self._files: dict[str, Path] = {}  # by schema
        self._live: list[Path] = []  # those that are not copies
        self._views: list[str] = []
        for schema, file in _ask(connection, "SELECT name, file FROM pragma_database_list"):
            if file and schema != "temp":
                self._live.append(Path(file))
                self._files[schema] = Path(file)
            elif schema == "main" or _ask(connection, f"SELECT 1 FROM {_catalog(schema)}"):
                self._files[_TEMPORARY if schema == "temp" else schema] = self._copy(
                    connection, schema
                )
        if _TEMPORARY in self._files:
            self._take_temporary_views()
        if self._live and connection.in_transaction:
            self.notes.append("has an open transaction, and the agent sees only what is committed")
        self._stamps = self._stamps_now()
        with closing(self._connect()) as own:
            self.digest = digest([self._views, *(self._content(own, s) for s in self._files)])
            listed = "SELECT sql FROM {} WHERE type = 'view'"
            views = [sql for s in self._files for (sql,) in own.execute(listed.format(_catalog(s)))]
        self.is_tracked = not any(map(base.is_unrepeatable, [*views, *self._views]))

    def _copy(self, connection: sqlite3.Connection, schema: str) -> Path:
        [(pages,)] = _ask(connection, f"PRAGMA {quoted(schema)}.page_count")
        [(page_size,)] = _ask(connection, f"PRAGMA {quoted(schema)}.page_size")
        if pages * page_size > MAX_COPIED_BYTES:
            raise InputError(
                f"over {MAX_COPIED_BYTES // 10**9} GB of it is in memory or temporary, which is "
                "too much to copy. Keep those tables in a file"
            )
        self._folder = self._folder or OwnedFolder()
        path = self._folder.path / f"{len(self._files)}.sqlite"
        if connection.in_transaction:  # a backup would wait for the transaction to end
            path.write_bytes(connection.serialize(name=schema) if pages else b"")
        else:
            with closing(sqlite3.connect(path)) as copy:
                copy.execute("PRAGMA synchronous = OFF")
                connection.backup(copy, name=schema)
        return path

    def _take_temporary_views(self) -> None:
        """Only a temporary view may reach into other schemas, so each is made again as one."""
        with closing(sqlite3.connect(self._files[_TEMPORARY], isolation_level=None)) as copy:
            copy.execute("PRAGMA writable_schema = ON")  # their text may not parse in the copy
            for kind, name, sql in copy.execute("SELECT type, name, sql FROM sqlite_master"):
                if kind == "view":
                    self._views.append(sql.replace("CREATE", "CREATE TEMP", 1))
                elif kind == "table" and not name.startswith("sqlite_"):
                    source = quoted(_TEMPORARY, name)
                    self._views.append(f"CREATE TEMP VIEW {quoted(name)} AS SELECT * FROM {source}")
            copy.execute("DELETE FROM sqlite_master WHERE type IN ('view', 'trigger')")

    def _connect(self) -> sqlite3.Connection:
        uris = {schema: f"{path.as_uri()}?mode=ro" for schema, path in self._files.items()}
        own = sqlite3.connect(uris.pop("main"), uri=True, isolation_level=None)
        own.text_factory = lambda data: data.decode(errors="replace")
        for schema, uri in uris.items():
            own.execute("ATTACH ? AS ?", (uri, schema))
        for view in self._views:
            own.execute(view)
        own.execute("PRAGMA query_only = ON")
        return own

    def _stamps_now(self) -> dict[Path, list[tuple[int, int]]]:
        """Never open these files: closing one would drop the locks of the user's connection."""
        return {path: [*_stamp(path), *_stamp(Path(f"{path}-wal"))] for path in self._live}

    def is_unchanged(self) -> bool:
        return self._stamps == self._stamps_now()

    def _content(self, own: sqlite3.Connection, schema: str) -> object:
        """A notebook that builds its tables anew has the same rows in other bytes."""
        path, hashed = self._files[schema], xxhash.xxh3_128()
        stamps = self._stamps.get(path) or _stamp(path)
        if sum(size for size, _ in stamps) <= COMPARED_BYTES:
            entries = f"SELECT name, sql, type, rootpage FROM {_catalog(schema)} ORDER BY name"
            for name, sql, kind, page in own.execute(entries).fetchall():
                hashed.update(repr((name, sql)).encode())
                if kind == "table" and page:
                    rows = own.execute(f"SELECT * FROM {quoted(schema, name)}")
                    while batch := rows.fetchmany(1000):
                        hashed.update(repr(batch).encode())
        elif path in self._stamps:
            return [schema, stamps]
        else:
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    hashed.update(block)
        return [schema, hashed.hexdigest()]

    @contextmanager
    def outline(self) -> Iterator[Outline]:
        with closing(self._connect()) as own:
            found: Outline = {}
            for schema in ["temp", *(s for s in self._files if s != _TEMPORARY)]:
                listed = (
                    f"SELECT name, type FROM {_catalog(schema)} WHERE type IN ('table', 'view')"
                )
                for name, kind in sorted(own.execute(listed)):
                    shown = name if schema in ("main", "temp") else f"{schema}.{name}"
                    if not name.startswith("sqlite_"):
                        found.setdefault(shown, partial(_outline, own, schema, name, kind))
            yield found

    def check(self, query: str) -> None:
        """The authoriser decides, as the query is compiled."""

    def fetch(self, query: str, stop: threading.Event) -> Frame:
        refused: list[str] = []

        def authorise(action: int, first: str | None, second: str | None, *_: object) -> int:
            if reason := _refusal(action, (first or "").lower(), (second or "").lower()):
                refused.append(reason)
            return sqlite3.SQLITE_DENY if reason else sqlite3.SQLITE_OK

        try:
            with closing(self._connect()) as own, base.cancelling(stop, own.interrupt):
                own.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, base.MAX_BYTES)
                own.set_authorizer(authorise)
                rows = own.execute(query)
                if rows.description is None:
                    raise ToolError(ONLY_READS.format("it is not a query"))
                return base.frame_from((column[0] for column in rows.description), rows.fetchmany)
        except sqlite3.Error as error:
            if "one statement at a time" in str(error):
                refused.append("it has a second statement")
            elif "readonly database" in str(error):
                refused.append("it would write")
            raise ToolError(ONLY_READS.format(refused[0]) if refused else str(error)) from None

    def code(self, name: str, query: str) -> str:
        return f"pd.read_sql_query({base.as_literal(query)}, {name})"


def _refusal(action: int, first: str, second: str) -> str:
    if action == sqlite3.SQLITE_FUNCTION:
        return f"{second} reaches outside the database" if second in _OUTWARD_FUNCTIONS else ""
    if action == sqlite3.SQLITE_PRAGMA:
        return "" if _PRAGMAS.fullmatch(first) else f"PRAGMA {first} does not describe a table"
    if action in _WRITING:
        return "" if _BOOKKEEPING.fullmatch(first) else "it would write"
    return "" if action in _READING else "it is not a query"


def _ask(connection: sqlite3.Connection, query: str) -> list[Any]:
    """Plain rows from the user's connection, whatever factories they have set."""
    with closing(connection.cursor()) as cursor:
        cursor.row_factory = None
        rows = cursor.execute(query).fetchall()
    return [tuple(v.decode() if isinstance(v, bytes) else v for v in row) for row in rows]


def _catalog(schema: str) -> str:
    return f"{quoted(schema)}.sqlite_master"


def _stamp(path: Path) -> list[tuple[int, int]]:
    """Its size and time. Merely reading a database makes an empty log, which counts as none."""
    with suppress(OSError):
        if (found := path.stat()).st_size:
            return [(found.st_size, found.st_mtime_ns)]
    return []


def _outline(own: sqlite3.Connection, schema: str, name: str, kind: str) -> TableOutline:
    try:
        described = "SELECT name, type, pk FROM pragma_table_xinfo(?, ?) WHERE hidden != 1"
        columns = own.execute(described, (name, schema)).fetchall()
        size = "temporary" if schema == "temp" else "view"
        if kind == "table":
            some = f"SELECT 1 FROM {quoted(schema, name)} LIMIT {COUNTED_ROWS + 1}"
            [(count,)] = own.execute(f"SELECT count(*) FROM ({some})")
            size = f"over {COUNTED_ROWS:,} rows" if count > COUNTED_ROWS else plural(count, "row")
    except sqlite3.OperationalError as error:  # such as a view of a table that is gone
        return TableOutline(f"cannot be read: {error}", [])
    keys = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?, ?)'
    foreign = []
    for (_, other), group in groupby(own.execute(keys, (name, schema)), lambda key: key[:2]):
        pairs = [key[2:] for key in group]
        foreign.append(([mine for mine, _ in pairs], other, [its for _, its in pairs if its]))
    primary = [column for column, _, place in sorted(columns, key=lambda c: c[2]) if place]
    return TableOutline(size, [column[:2] for column in columns], primary, foreign)
