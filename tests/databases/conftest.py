"""One small shop in each kind of database. Revenue is 300 in month 2 and 240 in month 3."""

import os
import sqlite3

import duckdb
import pytest
import sqlalchemy

from tests.databases.support import SHOP, execute
from tests.support import postgres as server


@pytest.fixture(scope="session")
def postgres_url():
    if not server.programs():
        assert not os.environ.get("CI"), "PostgreSQL is not installed"
        pytest.skip("needs PostgreSQL: set POSTGRES_BIN to the folder that has initdb")
    with server.running() as url:
        yield url


@pytest.fixture
def connect(request, project):
    made = []

    def postgres():
        engine = sqlalchemy.create_engine(request.getfixturevalue("postgres_url"))
        execute(engine, "DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
        return engine

    kinds = {
        "sqlite": lambda: sqlite3.connect(":memory:"),
        "sqlite file": lambda: sqlite3.connect("shop #1?.db" if os.name == "posix" else "shop.db"),
        "sqlite engine": lambda: sqlalchemy.create_engine("sqlite://"),
        "duckdb": duckdb.connect,
        "duckdb file": lambda: duckdb.connect(str(project / "shop.duckdb")),
        "postgres": postgres,
    }

    def make(kind):
        made.append(kinds[kind]())
        execute(made[-1], *SHOP)
        return made[-1]

    yield make
    for each in made:
        each.dispose() if isinstance(each, sqlalchemy.Engine) else each.close()


@pytest.fixture
def db(request, connect):
    return connect(request.param)
