"""How much a kernel grows while an agent answers a question over a large table.

Arguments: the millions of rows, then any names from PRODUCTS. It needs Linux and, for 50 million
rows, 5 GB of disk. The replies are scripted, and arrive through the SDK over HTTP.
"""

import sqlite3
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import sqlalchemy

from tests.benchmarks.harness import isolated, limit
from tests.databases.support import execute, sql
from tests.safety.support import python
from tests.support import postgres
from tests.support.api import Api
from tests.support.kernel import Kernel

SALES = """
    CREATE TABLE sales AS
    SELECT i AS id, i % 1000 AS shop, i % 12 + 1 AS month, i * 7919 % 100003 AS cents FROM {}
"""
QUERIES = [
    sql("SELECT * FROM sales", "everything"),  # refused, once it is past the limit of rows
    sql("SELECT shop, count(*) AS n, sum(cents) AS c FROM sales GROUP BY 1 ORDER BY 1", "shops"),
    sql("SELECT count(*) AS n FROM sales WHERE month = 12 AND cents > 50000", "large"),
]


@contextmanager
def in_sqlite(rows):
    counting = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {rows})"
    with closing(sqlite3.connect("sales.db")) as db:
        execute(db, SALES.format(f"({counting} SELECT i FROM n)"))
    yield "import sqlite3\ndb = sqlite3.connect('sales.db')"


@contextmanager
def in_duckdb(rows):
    with duckdb.connect("sales.duckdb") as db:
        execute(db, SALES.format(f"generate_series(1, {rows}) AS n(i)"))
    yield "import duckdb\ndb = duckdb.connect('sales.duckdb')"


@contextmanager
def in_duckdb_after_use(rows):
    """DuckDB keeps what it reads of a file in memory, whoever asks. Here the user has asked."""
    with in_duckdb(rows) as connecting:
        yield f"{connecting}\ndb.sql('SELECT avg(COLUMNS(*)) FROM sales').fetchall()"


@contextmanager
def in_postgres(rows):
    with postgres.running() as url:
        engine = sqlalchemy.create_engine(url, execution_options={"no_parameters": True})
        table = SALES.format(f"generate_series(1::bigint, {rows}) AS n(i)")
        execute(engine, table.replace("CREATE", "CREATE UNLOGGED"))
        engine.dispose()
        yield f"import sqlalchemy\ndb = sqlalchemy.create_engine({url!r})"


PRODUCTS = {
    "sqlite": in_sqlite,
    "duckdb": in_duckdb,
    "duckdb-after-use": in_duckdb_after_use,
    "postgres": in_postgres,
}


def megabytes(pid, field):
    """Resident memory, which is VmRSS now and VmHWM at its peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def growth(product, rows):
    """From a kernel that has pandas, the extension and a connection, to its peak."""
    with (
        isolated() as project,
        PRODUCTS[product](rows) as connecting,
        closing(Api()) as api,
        closing(Kernel(project)) as kernel,
    ):
        report = f"There were [{rows:,}]`=total` sales."
        api.on("sales", [*QUERIES, python("total = shops.n.sum()")], report)
        kernel.ok(f"%load_ext nbsubagents\n%config Subagents.base_url = {api.url!r}")
        kernel.ok(f"%config Subagents.python_timeout = 1800\nimport os, pandas\n{connecting}")
        before = megabytes(pid := kernel.value("os.getpid()"), "VmRSS")
        # With `answers` the kernel is not headless, so a cell does not wait for the run.
        kernel.ok("%%spawn analyst --share db --allow Python --name run\nCount sales.", answers=[])
        while kernel.ok("print(run.status.live)", answers=[]).printed.strip() == "True":
            time.sleep(1)
        assert kernel.value("run.wait().ok and len(run.take('large')) == 1")
        return megabytes(pid, "VmHWM") - before, before


def main(millions=50, *products):
    rows = int(float(millions) * 10**6)
    for product in products or PRODUCTS:
        grown, before = growth(product, rows)
        what = f"A question over {rows:,} rows in {product}, the kernel's growth"
        limit(what, grown, "MB", 200, f"at its peak, from {before:,.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
