"""What a query may do on each kind of database, and what it leaves alone."""

import asyncio
import sqlite3

import pandas as pd
import pytest
import sqlalchemy

from nbsubagents.databases import base, description, duck, parsing, sqlite
from nbsubagents.databases.description import describe
from nbsubagents.databases.opening import open_database
from nbsubagents.databases.querying import send, unstorable
from nbsubagents.execution import values
from nbsubagents.schema.errors import InputError, ToolError
from tests.databases.support import ENDLESS, ONE_MORE, answer, each_product, execute, rows
from tests.support.postgres import PASSWORD

EVERY_KIND = ["sqlite", "sqlite file", "sqlite engine", "duckdb", "duckdb file", "postgres"]
COUNT = "SELECT count(*) FROM orders"
WRITES = [
    "DELETE FROM orders",
    "DELETE FROM orders RETURNING id",
    "UPDATE orders SET revenue = 0",
    "DROP TABLE orders",
    "CREATE TABLE more AS SELECT 1",
    "CREATE TEMP TABLE more AS SELECT 1",
    "SELECT * INTO more FROM orders",
    "SELECT 1; DELETE FROM orders",
    "SELECT 1 --\r; COMMIT; DELETE FROM orders\n; SELECT 2",
    "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
    "WITH one AS (SELECT 1) DELETE FROM orders",
    "EXPLAIN ANALYZE DELETE FROM orders",
    "COPY orders TO '{folder}/out'",
    "ATTACH '{folder}/out' AS other",
    "VACUUM INTO '{folder}/out'",
    "COMMIT",
    "PRAGMA query_only = OFF",
    "SET search_path = 'other'",
]
OUTWARD = {
    "sqlite file": ["SELECT load_extension('{folder}/out')", "SELECT * FROM pragma_database_list"],
    "duckdb": [
        "SELECT * FROM read_csv('pay.csv')",
        "SELECT * FROM 'pay.csv'",
        "FROM pay.csv",
        "DESCRIBE 'pay.csv'",
        "SUMMARIZE 'pay.csv'",
        "SELECT (SELECT content FROM read_text('pay.csv'))",
        "SELECT * FROM orders, LATERAL glob('*')",
        "SELECT * FROM query('FROM ''pay.csv''')",
        "SELECT * FROM query_table('pay.csv')",
        """FROM "pay.csv", (WITH "pay.csv" AS (SELECT 1) SELECT 1)""",
        "SELECT json_serialize_plan('FROM ''pay.csv''')",
        "SELECT current_setting('home_directory')",
        "FROM duckdb_secrets()",
        "FROM duckdb_databases",
        "FROM checkpoint()",
        "SELECT nextval('ids')",
    ],
    "postgres": [
        "SELECT pg_read_file('PG_VERSION')",
        """SELECT pg_catalog."pg_read_file" /* */ ('PG_VERSION')""",
        "SELECT ('PG_VERSION'::text).pg_read_file",
        """SELECT U&"pg\\005fread_file"('PG_VERSION')""",
        "SELECT * FROM pg_ls_dir('.')",
        "SELECT lo_import('PG_VERSION')",
        "SELECT query_to_xml('SELECT pg_re' || 'ad_file(''PG_VERSION'')', true, true, '')",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "SELECT pg_advisory_lock(1)",
        "SELECT rolpassword FROM pg_authid",
        "SELECT * FROM orders FOR UPDATE",
        "SELECT nextval('ids')",
    ],
}


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_nothing_is_written(connect, kind, tmp_path):
    database = open_database("db", db := connect(kind))
    for query in WRITES:
        with pytest.raises(ToolError):
            asyncio.run(send(database, query.format(folder=tmp_path), 30))
    assert rows(db, "SELECT count(*), sum(revenue) FROM orders;") == [[6, 540]]
    assert "more" not in describe("db", open_database("db", db))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("kind", OUTWARD)
def test_nothing_outside_the_tables_is_read(connect, kind, project):
    (project / "pay.csv").write_text("name,pay\nann,1\n")
    database = open_database("db", connect(kind))
    for query in OUTWARD[kind]:
        with pytest.raises(ToolError, match=r"^Refused: "):
            asyncio.run(send(database, query.format(folder=project), 30))


def test_postgres_itself_refuses_a_write_that_no_parser_could_see(connect):
    db = connect("postgres")
    execute(
        db,
        "CREATE FUNCTION tidy() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING id'",
        "CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql AS 'SELECT 2 * $1'",
    )
    for engine in (db, db.execution_options(isolation_level="AUTOCOMMIT")):
        with pytest.raises(ToolError, match="read-only transaction"):
            answer(engine, "SELECT tidy()")
    assert rows(db, "SELECT twice(count(*)::int) FROM orders") == [[12]]
    execute(db, ONE_MORE)  # the pool's connections are not left read-only


@pytest.mark.parametrize(
    ("kind", "queries"),
    [
        (
            "sqlite",
            [
                "SELECT value FROM json_each('[1]')",
                "SELECT name FROM pragma_table_info('orders')",
                "PRAGMA table_info(orders)",
                "SELECT ';', 'DELETE' -- a note",
                "SELECT name FROM sqlite_master",
            ],
        ),
        (
            "duckdb",
            [
                "DESCRIBE orders",
                "SUMMARIZE orders",
                "SHOW TABLES",
                "FROM memory.main.Orders o SELECT o.region.upper(), unnest([1, NULL]), {'a': id}",
                "PIVOT orders ON month IN (2, 3) USING sum(revenue) GROUP BY region",
                "SELECT region, grouping(region), count(*) FROM orders GROUP BY ROLLUP (region)",
                "FROM orders QUALIFY rank() OVER (ORDER BY revenue) = 1",
                "SELECT list(id), list_transform(list(id), lambda x: x + 1) FROM orders",
                "SELECT [1, 2] AS numbers, ['a'] AS words, uuid() AS u, INTERVAL 1 DAY AS d",
                "SELECT id // 2, -id, id ** 2, region || 'x', region ILIKE 'N%', region[1:2], "
                "coalesce(id, 0), if(id > 1, 1, 0), nullif(id, 1), ifnull(id, 0), try(ln(id)), "
                "extract(year FROM current_date), trim(region), id IN (1, 2) FROM orders",
                "FROM information_schema.columns, range(1)",
            ],
        ),
        (
            "postgres",
            [
                "SELECT column_name FROM information_schema.columns WHERE table_name = 'orders'",
                "SELECT count(*) FROM orders TABLESAMPLE SYSTEM (100) WHERE random() < 2",
                "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY revenue) FROM orders",
                "SELECT DISTINCT ON (month) month, ':x' AS a, id % 2 AS b FROM orders -- a note",
                "SELECT now(), current_date, gen_random_uuid(), '1 day'::interval, "
                "ARRAY[1, NULL], '{\"a\": 1}'::jsonb, 'x'::bytea",
                "(SELECT 1 AS n) UNION ALL (SELECT 2)",
            ],
        ),
    ],
)
def test_ordinary_queries_of_each_dialect_are_answered_and_can_be_stored(connect, kind, queries):
    database = open_database("db", connect(kind))
    for query in queries:
        frame = asyncio.run(send(database, query, 30)).frame
        assert values.decode(*values.encode(frame)).shape == frame.shape > (0, 0), query


def test_a_column_that_cannot_be_stored_is_named(connect):
    frame = answer(connect("postgres"), "SELECT 1 AS n, int4range(1, 3) AS span").frame
    assert "the values of span. Cast" in str(unstorable(frame))


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_the_code_of_a_query_gives_the_frame_that_the_agent_had(connect, kind):
    database = open_database("db", db := connect(kind))
    for query in [
        "SELECT region, sum(revenue) AS total\nFROM orders\nWHERE region LIKE '%th'\nGROUP BY 1 "
        "ORDER BY 1",
        """SELECT nullif(id, 2) AS "Id", '\\ \"\"\" :x\n é' AS "odd" FROM orders ORDER BY id""",
        "SELECT * FROM orders WHERE id < 0",
    ]:
        theirs = eval(database.code("db", query), {"db": db, "pd": pd})
        pd.testing.assert_frame_equal(asyncio.run(send(database, query, 30)).frame, theirs)


@each_product
def test_a_result_past_a_limit_is_refused_and_an_endless_query_is_cancelled(db, monkeypatch):
    endless_rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9000) "
    endless_rows += "SELECT a.i FROM n a, n b"
    with pytest.raises(ToolError, match="over the limit of 100,000 rows"):
        answer(db, endless_rows)
    with pytest.raises(ToolError, match=r"ran past its limit of 0\.3 s"):
        answer(db, ENDLESS, seconds=0.3)
    with pytest.raises(ToolError, match="over the limit of 20,000 characters"):
        answer(db, "SELECT 1" + " + 1" * 5000)
    with pytest.raises(ToolError, match="is empty"):
        answer(db, " ; ")
    monkeypatch.setattr(base, "MAX_BYTES", 1_000_000)
    with pytest.raises(ToolError, match="over the limit of 1 MB"):
        answer(db, endless_rows.replace("a.i", f"'{'x' * 500}' AS wide"))
    assert rows(db, COUNT) == [[6]]


@pytest.mark.parametrize(("kind", "seen"), [("sqlite", 7), ("sqlite file", 6), ("duckdb", 6)])
def test_the_users_open_transaction_is_left_as_it_was(connect, kind, seen):
    db = connect(kind)
    assert open_database("db", db).notes == []
    db.execute("BEGIN")
    db.execute(ONE_MORE)
    assert rows(db, COUNT) == [[seen]]
    assert bool(open_database("db", db).notes) == (seen == 6)
    with pytest.raises(ToolError):
        answer(db, "SELECT nothing FROM orders")
    assert db.execute(COUNT).fetchall() == [(7,)]
    db.rollback()
    assert db.execute(COUNT).fetchall() == [(6,)]


@pytest.mark.parametrize("kind", ["sqlite engine", "static", "postgres"])
def test_a_transaction_on_an_engine_is_left_as_it_was(connect, kind):
    if kind == "static":
        db = sqlalchemy.create_engine("sqlite://", poolclass=sqlalchemy.StaticPool)
        connect("sqlite").backup(db.pool.connection.driver_connection)
    else:
        db = connect(kind)
    with db.connect() as users:
        users.exec_driver_sql(ONE_MORE)
        assert rows(db, COUNT) == [[6 if kind == "postgres" else 7]]
        assert users.exec_driver_sql(COUNT).scalar() == 7
        users.rollback()
        assert users.exec_driver_sql(COUNT).scalar() == 6


@pytest.mark.parametrize("kind", ["sqlite", "sqlite file", "duckdb"])
def test_temporary_tables_and_views_and_attached_databases_are_seen(connect, kind):
    db = connect(kind)
    execute(
        db,
        "ATTACH ':memory:' AS old",
        "CREATE TABLE old.sales AS SELECT 5 AS n",
        "CREATE TEMP TABLE regions AS SELECT 'north' AS name",  # it hides the lasting one
        "CREATE TEMP VIEW mine AS SELECT revenue FROM main.orders JOIN regions ON name = region",
    )
    assert rows(db, "SELECT sum(revenue), (SELECT n FROM old.sales) FROM mine") == [[190, 5]]
    assert "- mine (" in describe("db", open_database("db", db))


def test_duckdb_has_the_registered_frames_and_settings_but_no_other_variable(connect, monkeypatch):
    db = connect("duckdb")
    db.register("targets", pd.DataFrame({"month": [2, 3], "goal": [250, 260]}))
    execute(db, "CREATE SCHEMA eu", "CREATE TABLE eu.vat AS SELECT 19 AS rate", "USE eu")
    assert rows(db, "SELECT sum(goal), max(rate) FROM targets, vat") == [[510, 19]]
    with pytest.raises(ToolError, match="query is not a table"):
        answer(db, "FROM query")
    with pytest.raises(ToolError, match="did you mean targets"):
        answer(db, "FROM target")
    monkeypatch.setattr(duck, "MAX_COPIED_BYTES", 10)
    assert "temporary table targets" in open_database("db", db).notes[0]


def test_the_users_sqlite_factories_do_not_matter(connect):
    db = connect("sqlite")
    db.row_factory, db.text_factory = lambda _, row: {"row": row}, bytes
    assert rows(db, "SELECT min(name) FROM regions") == [["north"]]


@each_product
def test_the_profile_has_tables_columns_and_keys_within_its_size(db):
    profile = describe("db", open_database("db", db))
    assert profile.splitlines()[0].endswith("database, 2 tables")
    assert ": id INTEGER, month INTEGER, region " in profile
    assert "; primary key (id); (region) references regions(name)" in profile
    columns = ", ".join(f"a_rather_long_column_name_{n} INTEGER" for n in range(70))
    execute(db, *(f"CREATE TABLE wide_{n} ({columns})" for n in range(12)))
    profile = describe("db", open_database("db", db))
    assert len(profile) <= description.MAX_CHARS
    assert all(words in profile for words in ("14 tables", " more", "Not described: ", "wide_9"))


def test_a_large_table_or_a_costly_view_is_not_scanned_for_the_profile(connect, monkeypatch):
    monkeypatch.setattr(sqlite, "COUNTED_ROWS", 4)
    for db in map(connect, ["duckdb", "sqlite"]):
        execute(db, f"CREATE VIEW endless AS {ENDLESS}")
        profile = describe("db", open_database("db", db))
        assert "- endless (view): c" in profile
    assert "- orders (over 4 rows)" in profile


@pytest.mark.parametrize("kind", ["sqlite", "sqlite file", "duckdb", "duckdb file"])
def test_a_small_local_database_is_known_by_its_rows(connect, kind):
    first = open_database("db", db := connect(kind))
    execute(db, ONE_MORE, "DELETE FROM orders WHERE id = 7")
    assert (first.is_tracked, open_database("db", db).digest) == (True, first.digest)
    assert not answer(db, "SELECT current_date, count(*) FROM orders").is_tracked
    execute(db, "UPDATE orders SET revenue = 81 WHERE id = 3")
    assert open_database("db", db).digest != first.digest
    # A copy is still what was shared. Any other has changed under the run.
    assert asyncio.run(send(first, COUNT, 30)).is_tracked == (kind == "sqlite")


def test_a_large_or_outward_database_does_not_pass_for_unchanged(connect, monkeypatch, project):
    (project / "pay.csv").write_text("name,pay\nann,1\n")
    execute(db := connect("duckdb"), "CREATE VIEW north AS FROM orders WHERE region = 'north'")
    assert open_database("db", db).is_tracked
    execute(db, "CREATE VIEW pay AS FROM 'pay.csv'")
    assert rows(db, "FROM pay") == [["ann", 1]]
    assert not open_database("db", db).is_tracked
    execute(db := connect("duckdb"), "CREATE MACRO twice(n) AS 2 * n")
    assert open_database("db", db).is_tracked
    db.create_function("rate", lambda month: 1.1, ["INTEGER"], "DOUBLE")
    assert not answer(db, "SELECT rate(month) FROM orders").is_tracked
    monkeypatch.setattr(duck, "COMPARED_CELLS", 5)
    assert not open_database("db", connect("duckdb")).is_tracked
    monkeypatch.setattr(sqlite, "COMPARED_BYTES", 5)
    for db in map(connect, ["sqlite", "sqlite file"]):
        db.execute("PRAGMA journal_mode = WAL")
        before = open_database("db", db).digest
        assert open_database("db", db).digest == before
        execute(db, "UPDATE orders SET revenue = 81 WHERE id = 3")
        assert open_database("db", db).digest != before


def test_what_cannot_be_shared_is_refused_by_name(connect, postgres_url, monkeypatch):
    (closed := sqlite3.connect(":memory:")).close()
    one_for_all = sqlalchemy.create_engine(postgres_url, poolclass=sqlalchemy.StaticPool)
    wrong = sqlalchemy.create_engine(postgres_url.replace(PASSWORD, "tester"))
    monkeypatch.setattr(sqlite, "MAX_COPIED_BYTES", 10)
    with connect("postgres").connect() as connection:
        for value, reason in [
            (closed, "closed database"),
            (connect("sqlite"), "too much to copy"),
            (connection, r"Share its `\.engine`"),
            (one_for_all, "StaticPool"),
            (wrong, r'authentication failed for user "\*\*\*"'),
        ]:
            with pytest.raises(InputError, match=f"Cannot share 'db': .*{reason}"):
                describe("db", open_database("db", value))


@pytest.mark.parametrize(
    ("dialect", "query"),
    [
        ("mysql", "SELECT * FROM t INTO OUTFILE 'x'"),
        ("mysql", "SELECT load_file('x')"),
        ("mysql", "SELECT 1 /*! INTO OUTFILE 'x' */"),
        ("mssql", "SELECT 1 DELETE FROM t"),
        ("mssql", "SELECT a FROM t COMMIT"),
        ("mssql", "EXEC tidy"),
        ("snowflake", "COPY INTO t FROM @stage"),
        ("unheard of", "MERGE INTO t USING s ON t.a = s.a WHEN MATCHED THEN DELETE"),
    ],
)
def test_the_parser_refuses_writes_in_other_dialects(dialect, query):
    assert parsing.refusal(query, parsing.dialect_for(dialect))
    assert not parsing.refusal("SELECT a FROM t", parsing.dialect_for(dialect))


@pytest.mark.parametrize(
    ("query", "typed"),
    [
        ("SELECT 240 AS a, count(*) AS b FROM t", ["a"]),
        ("SELECT round(2.4 * 100) a, x b FROM t", ["a"]),
        ("WITH w AS (SELECT 4 AS a, x AS b FROM t) SELECT * FROM w", ["a"]),
        ("SELECT max(v.n) a, t.n b FROM (VALUES (1), (2)) v(n), t", ["a"]),
        ("SELECT 1 a, 2 b UNION ALL SELECT 3, x FROM t", ["a"]),
        ("SELECT (SELECT max(x) FROM t) a, sum(1) b FROM t", []),
        ("WITH t AS (SELECT a, b FROM t) SELECT a, b FROM t", []),
    ],
)
def test_columns_that_come_from_no_table_are_found(query, typed):
    assert parsing.typed_columns(query, "duckdb", ["a", "b"]) == typed


def test_the_literals_of_a_query_are_found():
    query = "SELECT q3 FROM t WHERE a > .5 AND b < 1e3 AND c != 1e999 AND d > '2024-03-01' -- 7"
    assert parsing.literals(query, "postgres") == ["2024-03-01", 0.5, 1000]
