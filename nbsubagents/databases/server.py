"""A database behind a SQLAlchemy engine. Each query takes a connection from the engine's pool.

Only a parser stands between a query and a database of this general kind, so each query asks first.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import sqlalchemy
from sqlalchemy import Connection, Engine, Inspector
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.pool import NullPool, QueuePool

from nbsubagents.databases import base, parsing
from nbsubagents.databases.base import ONLY_READS, Database, Frame, Outline, TableOutline
from nbsubagents.models import credentials
from nbsubagents.schema.errors import InputError, ToolError
from nbsubagents.schema.text import digest, one_line

_SECRET_OPTION = re.compile(r"pass|pwd|secret|token|key|credential|odbc_connect", re.IGNORECASE)
_SYSTEM_SCHEMAS = {"information_schema", "mysql", "performance_schema", "sys"}


class ServerDatabase(Database):
    enforces_read_only = False

    def __init__(self, engine: Engine) -> None:
        """Nothing connects here, so a run can be replayed where the server is out of reach."""
        super().__init__()
        if not isinstance(engine.pool, QueuePool | NullPool):
            raise InputError(
                f"its {type(engine.pool).__name__} would lend the agent the very connection that "
                "you use. Make an engine with the default pool, or share a DuckDB connection itself"
            )
        self._engine, url = engine, engine.url
        self.product = engine.dialect.name
        self.dialect = parsing.dialect_for(engine.dialect.name)
        options = url.normalized_query
        public = {key: list(v) for key, v in options.items() if not _SECRET_OPTION.search(key)}
        hidden = [value for key in options.keys() - public.keys() for value in options[key]]
        self._secrets = [str(secret) for secret in (url.password, *hidden) if secret]
        for secret in self._secrets:
            credentials.protect(secret)
        self.digest = digest([self.product, url.host, url.port, url.database, url.username, public])

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        """Whatever happens on it is rolled back."""
        try:
            connection = self._engine.connect()
        except SQLAlchemyError as error:
            raise Unreachable(self._said(error)) from None
        try:
            with connection:
                self._begin(connection)
                yield connection
        except SQLAlchemyError as error:
            raise ToolError(self._said(error)) from None

    def _begin(self, connection: Connection) -> None:
        """Take an engine that commits each statement out of that mode, for this one connection."""
        level = connection.default_isolation_level
        if level and level != "AUTOCOMMIT":
            connection.execution_options(isolation_level=level)

    def _said(self, error: SQLAlchemyError) -> str:
        text = str(error.orig if isinstance(error, DBAPIError) else error)
        for secret in self._secrets:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return one_line(text, 1500)

    @contextmanager
    def outline(self) -> Iterator[Outline]:
        with self._connect() as connection:
            sizes = self._prepare_outline(connection)
            inspector, found = sqlalchemy.inspect(connection), {}
            default = inspector.default_schema_name
            for schema in sorted(self._schemas(inspector), key=lambda name: name != default):
                views = self._views(inspector, schema)
                for name in sorted({*inspector.get_table_names(schema), *views}):
                    size = "view" if name in views else sizes.get((schema, name), "")
                    shown = name if schema == default else f"{schema}.{name}"
                    found[shown] = partial(_outline, inspector, schema, name, size)
            yield dict(found)

    def _prepare_outline(self, connection: Connection) -> dict[tuple[str | None, str], str]:
        """Returns the sizes that the catalog knows, by schema and table."""
        return {}

    def _schemas(self, inspector: Inspector) -> list[str | None]:
        """A warehouse may have thousands, so only the engine's own is listed if it has one."""
        if default := inspector.default_schema_name:
            return [default]
        return [n for n in inspector.get_schema_names() if n.lower() not in _SYSTEM_SCHEMAS]

    def _views(self, inspector: Inspector, schema: str | None) -> list[str]:
        return inspector.get_view_names(schema)

    def check(self, query: str) -> None:
        # Where a server and the parser disagree on quotes or comments, a statement could hide.
        if ";" in query:
            reason = (
                "it has a semicolon, which may start a second statement. Leave it out of "
                "comments too, and in text write it by its code, 59"
            )
            raise ToolError(ONLY_READS.format(reason))
        if reason := parsing.refusal(query, self.dialect):
            raise ToolError(ONLY_READS.format(reason))

    def fetch(self, query: str, stop: threading.Event) -> Frame:
        try:
            with self._connect() as connection:
                driver = connection.connection.driver_connection
                with base.cancelling(stop, partial(_cancel, driver)):
                    self._prepare_query(connection, query)
                    options = {"stream_results": True, "no_parameters": True}
                    with connection.exec_driver_sql(query, execution_options=options) as rows:
                        return base.frame_from(rows.keys(), rows.fetchmany)
        except Unreachable:  # the driver's words name the host and the user
            raise ToolError("The database could not be reached.") from None

    def _prepare_query(self, connection: Connection, query: str) -> None:
        """Raises ToolError if the server's own catalog shows the query to do more than read."""

    def code(self, name: str, query: str) -> str:
        # Some drivers take % for a placeholder, unless they are told that there are none.
        source = f"{name}.execution_options(no_parameters=True)" if "%" in query else name
        return f"pd.read_sql_query({base.as_literal(query)}, {source})"


class Unreachable(ToolError):
    """No connection could be made."""


def _cancel(driver: Any) -> None:
    """Not every driver can. The query then runs on at the server, and nobody waits for it."""
    driver.cancel()


def _outline(inspector: Inspector, schema: str | None, name: str, size: str) -> TableOutline:
    dialect = inspector.dialect
    columns = [
        (c["name"], "" if c["type"].__visit_name__ == "null" else c["type"].compile(dialect))
        for c in inspector.get_columns(name, schema)
    ]
    if size == "view":
        return TableOutline(size, columns)
    foreign = []
    for key in inspector.get_foreign_keys(name, schema):
        place = key["referred_schema"]
        prefix = "" if place in (None, inspector.default_schema_name) else f"{place}."
        other = prefix + key["referred_table"]
        foreign.append((key["constrained_columns"], other, key["referred_columns"]))
    primary = inspector.get_pk_constraint(name, schema)["constrained_columns"]
    return TableOutline(size, columns, primary, foreign)
