"""DuckDB. Each query has a cursor of its own, in a read-only transaction.

A cursor does not see the temporary tables and registered frames of the user's connection, so those
are copied at the launch.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from typing import Any

import duckdb

from nbsubagents.databases import base
from nbsubagents.databases.base import ONLY_READS, Database, Frame, Outline, TableOutline, quoted
from nbsubagents.databases.duck_syntax import Name, refusals, tree_of
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import digest, one_line, plural

MAX_COPIED_BYTES = 500_000_000
COMPARED_CELLS = 10_000_000  # up to this size, its rows are hashed

# The view that stands for a registered frame has no text that could be run again.
_REGISTERED = re.compile(r"^$|\b\w+_scan\w*\((\)|0x|')")
_GENERATED_NAME = re.compile(r"(unnamed_relation|__duckdb_source)_\w+")
_TABLES = """
    SELECT database_name, schema_name, table_name, estimated_size, column_count, NULL
    FROM duckdb_tables() WHERE NOT internal
    UNION ALL
    SELECT database_name, schema_name, view_name, NULL, column_count, coalesce(sql, '')
    FROM duckdb_views() WHERE NOT internal
    ORDER BY 1, 2, 3
"""
_FUNCTIONS = "SELECT DISTINCT lower(function_name), internal FROM duckdb_functions()"
_WHERE = "WHERE database_name = ? AND schema_name = ? AND table_name = ?"


class DuckDatabase(Database):
    product, dialect = "DuckDB", "duckdb"

    def __init__(self, connection: Any) -> None:
        super().__init__()
        self._connection = connection
        self._copies: dict[str, Any] = {}  # Arrow tables
        self._views: list[str] = []
        [(self._database, self._schema, self._path, self._zone)] = connection.execute(
            "SELECT current_database(), current_schema(), current_setting('search_path'), "
            "(SELECT value FROM duckdb_settings() WHERE name = 'TimeZone')"
        ).fetchall()
        self._take_temporary()
        # Outside a transaction, each statement has an id of its own.
        if len({connection.execute("SELECT txid_current()").fetchall()[0] for _ in "12"}) == 1:
            self.notes.append("has an open transaction, and the agent sees only what is committed")
        with self._cursor() as cursor:
            listed = cursor.execute(_FUNCTIONS).fetchall()
            self._functions = {name for name, _ in listed}
            self.digest, is_compared = self._fingerprint(cursor)
        # The code of a function from Python or an extension cannot be compared.
        self.is_tracked = is_compared and {n for n, opaque in listed if opaque} <= _own_functions()

    def _take_temporary(self) -> None:
        views = self._connection.execute(
            "SELECT view_name, coalesce(sql, '') FROM duckdb_views() "
            "WHERE temporary AND NOT internal ORDER BY view_oid"
        ).fetchall()
        self._views = [sql for _, sql in views if not _REGISTERED.search(sql)]
        tables = self._connection.execute("SELECT table_name FROM duckdb_tables() WHERE temporary")
        names = [name for (name,) in tables.fetchall()]
        for name in names + [name for name, sql in views if _REGISTERED.search(sql)]:
            room = MAX_COPIED_BYTES - sum(copy.nbytes for copy in self._copies.values())
            if (copy := self._copy(name, room)) is None:
                self.notes.append(
                    f"has too much in the temporary table {name} to copy, so the agent does not "
                    "see it. Make it an ordinary table"
                )
            else:
                self._copies[name] = copy

    def _copy(self, name: str, room: int) -> Any:
        import pyarrow

        relation = self._connection.sql(f"SELECT * FROM {quoted('temp', 'main', name)}")
        with pyarrow.RecordBatchReader.from_stream(relation) as reader:
            batches = []
            for batch in reader:
                if (room := room - batch.nbytes) < 0:
                    return None
                batches.append(batch)
            return pyarrow.Table.from_batches(batches, reader.schema)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        with closing(self._connection.cursor()) as cursor:
            cursor.execute("SET SESSION python_enable_replacements = false")
            cursor.execute("SET SESSION enable_progress_bar = false")
            cursor.execute("SET SESSION search_path = ?", [self._path])
            if self._zone:
                cursor.execute("SET SESSION TimeZone = ?", [self._zone])
            for name, copy in self._copies.items():
                cursor.register(name, copy)
            for view in self._views:
                try:
                    cursor.execute(view)
                except (duckdb.CatalogException, duckdb.BinderException, duckdb.IOException):
                    continue  # what it reads is gone, or was left out
            cursor.execute("BEGIN TRANSACTION READ ONLY")
            yield cursor

    def _fingerprint(self, cursor: Any) -> tuple[str, bool]:
        """Of its rows if they are few, and else of its columns and sizes. Also says which."""
        entries = cursor.execute(_TABLES).fetchall()
        known = _spellings(entries)
        stored, views = {}, []
        for *name, rows, width, sql in entries:
            if name[0] == "temp" and name[2] in self._copies:
                stored[quoted(*name)] = self._copies[name[2]].num_rows, width
            elif sql is None:
                stored[quoted(*name)] = rows, width
            else:
                views.append(_GENERATED_NAME.sub("source", sql))
        columns = cursor.execute(
            "SELECT database_name, schema_name, table_name, column_name, data_type "
            "FROM duckdb_columns() WHERE NOT internal ORDER BY 1, 2, 3, column_index"
        ).fetchall()
        [(is_local,)] = cursor.execute(
            "SELECT bool_and(type = 'duckdb') FROM duckdb_databases() WHERE NOT internal"
        ).fetchall()
        macros = cursor.execute(
            "SELECT function_name, macro_definition FROM duckdb_functions() "
            "WHERE NOT internal AND macro_definition IS NOT NULL ORDER BY ALL"
        ).fetchall()
        cells = sum((rows or 0) * width for rows, width in stored.values())
        if not is_local or cells > COMPARED_CELLS:
            return digest([columns, views, macros, stored]), False
        hashing = "SELECT count(*), sum(hash(*COLUMNS(*)))::VARCHAR FROM {}"
        contents = [cursor.execute(hashing.format(name)).fetchall() for name in stored]
        bodies = [sql.partition(" AS ")[2] for sql in views]
        bodies += [f"SELECT {definition}" for _, definition in macros]
        is_tracked = all(self._stays_inside(cursor, body, known) for body in bodies)
        return digest([columns, views, macros, contents]), is_tracked

    def _stays_inside(self, cursor: Any, query: str, known: set[Name]) -> bool:
        try:
            outward = any(refusals(tree_of(cursor, query), known, self._functions))
        except ToolError:
            return False
        return not outward and not base.is_unrepeatable(query)

    def is_unchanged(self) -> bool:
        try:
            with self._cursor() as cursor:
                return self._fingerprint(cursor) == (self.digest, True)
        except duckdb.Error:
            return False

    @contextmanager
    def outline(self) -> Iterator[Outline]:
        with self._cursor() as cursor:
            found: Outline = {}
            for database, schema, table, rows, _, sql in cursor.execute(_TABLES).fetchall():
                size = "view" if sql is not None else f"about {plural(rows or 0, 'row')}"
                shown = f"{schema}.{table}" if schema != self._schema else table
                if database == "temp":
                    shown, copy = table, self._copies.get(table)
                    size = size if copy is None else plural(copy.num_rows, "row")
                elif database != self._database:
                    shown = f"{database}.{schema}.{table}"
                if database == "temp" or shown not in found:
                    found[shown] = partial(_outline, cursor, [database, schema, table], size)
            yield found

    def check(self, query: str) -> None:
        """`fetch` does it, against the catalog as the query's own transaction sees it."""

    def fetch(self, query: str, stop: threading.Event) -> Frame:
        import pandas

        try:
            with self._cursor() as cursor, base.cancelling(stop, cursor.interrupt):
                known = _spellings(cursor.execute(_TABLES).fetchall())
                for reason in refusals(tree_of(cursor, query), known, self._functions):
                    raise ToolError(ONLY_READS.format(reason))
                cursor.execute(query)
                size, chunks = base.ResultSize(), list[Frame]()
                while len(chunk := cursor.fetch_df_chunk()) or not chunks:
                    size.add(len(chunk), int(chunk.memory_usage(deep=True).sum()))
                    chunks.append(chunk)
                return pandas.concat(chunks, ignore_index=True)
        except duckdb.Error as error:
            raise ToolError(one_line(str(error), 1500)) from None

    def code(self, name: str, query: str) -> str:
        return f"{name}.sql({base.as_literal(query)}).df()"


@cache
def _own_functions() -> set[str]:
    """Those that DuckDB comes with."""
    with duckdb.connect() as empty:
        return {name for name, _ in empty.execute(_FUNCTIONS).fetchall()}


def _spellings(entries: list[Any]) -> set[Name]:
    """Every way to name each table."""
    names = [[part.lower() for part in entry[:3]] for entry in entries]
    return {
        spelling
        for database, schema, table in names
        for spelling in ((table,), (schema, table), (database, table), (database, schema, table))
    }


def _outline(cursor: Any, name: list[str], size: str) -> TableOutline:
    columns = cursor.execute(
        f"SELECT column_name, data_type FROM duckdb_columns() {_WHERE} ORDER BY column_index", name
    ).fetchall()
    keys = cursor.execute(
        "SELECT constraint_type, constraint_column_names, referenced_table, "
        f"referenced_column_names FROM duckdb_constraints() {_WHERE}",
        name,
    ).fetchall()
    primary = [column for key in keys if key[0] == "PRIMARY KEY" for column in key[1]]
    return TableOutline(size, columns, primary, [k[1:] for k in keys if k[0] == "FOREIGN KEY"])
