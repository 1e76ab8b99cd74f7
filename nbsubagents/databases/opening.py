"""Tells a connection from other values, without importing any driver that the user has not."""

import sys
from importlib.util import find_spec
from typing import Any

from nbsubagents.databases.base import Database
from nbsubagents.execution.child.optional import is_a
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import one_line


def is_connection(value: object) -> bool:
    return (
        is_a(value, "sqlite3", "Connection")
        or is_a(value, "duckdb", "DuckDBPyConnection")
        or is_a(value, "sqlalchemy", "Engine", "Connection")
    )


def open_database(name: str, value: object) -> Database:
    """Call it on the thread that owns the connection. Raises InputError."""
    try:
        if not find_spec("pandas"):
            raise InputError("the result of a query is a pandas frame, and pandas is not installed")
        return _open(value)
    except Exception as error:  # each driver has errors of its own
        raise cannot_share(name, error) from None


def cannot_share(name: str, error: Exception) -> InputError:
    return InputError(f"Cannot share {name!r}: {one_line(str(error), 400).rstrip('.')}.")


def _open(value: Any) -> Database:
    if is_a(value, "sqlite3", "Connection"):
        from nbsubagents.databases.sqlite import SqliteDatabase

        return SqliteDatabase(value)
    if is_a(value, "duckdb", "DuckDBPyConnection"):
        from nbsubagents.databases.duck import DuckDatabase

        return DuckDatabase(value)
    if is_a(value, "sqlalchemy", "Connection"):
        raise InputError("it is one connection, which is yours to use. Share its `.engine`")
    if value.dialect.name == "sqlite":
        return _open_sqlite_engine(value)
    from nbsubagents.databases.postgres import PostgresDatabase
    from nbsubagents.databases.server import ServerDatabase

    return (PostgresDatabase if value.dialect.name == "postgresql" else ServerDatabase)(value)


def _open_sqlite_engine(engine: Any) -> Database:
    from nbsubagents.databases.sqlite import SqliteDatabase

    # This pool has one connection, and giving it back would roll back the user's transaction.
    if isinstance(engine.pool, sys.modules["sqlalchemy"].StaticPool):
        return SqliteDatabase(engine.pool.connection.driver_connection)
    lent = engine.raw_connection()
    try:
        return SqliteDatabase(lent.driver_connection)
    finally:
        lent.close()
