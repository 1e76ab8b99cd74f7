import asyncio

import pytest
import sqlalchemy

from nbsubagents.databases.opening import open_database
from nbsubagents.databases.querying import send
from tests.support.api import call

each_product = pytest.mark.parametrize("db", ["sqlite", "duckdb", "postgres"], indirect=True)

SHOP = (
    "CREATE TABLE regions (name TEXT PRIMARY KEY)",
    "CREATE TABLE orders (id INTEGER PRIMARY KEY, month INTEGER, "
    "region TEXT REFERENCES regions (name), revenue NUMERIC(8, 2))",
    "INSERT INTO regions VALUES ('north'), ('south'), ('west')",
    "INSERT INTO orders VALUES (1, 2, 'north', 120), (2, 2, 'south', 100), (3, 2, 'west', 80), "
    "(4, 3, 'north', 70), (5, 3, 'south', 95), (6, 3, 'west', 75)",
)
ONE_MORE = "INSERT INTO orders VALUES (7, 3, 'west', 10)"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) AS c FROM n"


def execute(db, *statements):
    """Run and commit, as the user would."""
    if isinstance(db, sqlalchemy.Engine):
        with db.begin() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)
    else:
        for statement in statements:
            db.execute(statement)
        db.commit()


def answer(db, query, seconds=30):
    return asyncio.run(send(open_database("db", db), query, seconds))


def rows(db, query):
    return answer(db, query).frame.to_numpy().tolist()


def sql(query, into="found", **given):
    return call("SQL", query=query, into=into, **given)
