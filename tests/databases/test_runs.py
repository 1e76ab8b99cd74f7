"""A shared database from the launch to the replay. The replies are scripted."""

import gc
import json
import threading
import time
import weakref
from contextlib import closing

import duckdb
import nbformat
import pytest
import sqlalchemy

import nbsubagents as nbs
from nbsubagents.databases.opening import open_database
from nbsubagents.execution.recipe.history import history_of
from nbsubagents.runtime.base.user import frontend
from tests.databases.support import ENDLESS, ONE_MORE, SHOP, each_product, execute, sql
from tests.safety.support import User, delegate, kind, notes, offered, outcomes, outputs, python
from tests.support.api import call
from tests.support.cards import card
from tests.support.kernel import Kernel
from tests.support.postgres import PASSWORD

BY_MONTH = "SELECT month, sum(revenue) AS total\nFROM orders\nGROUP BY month\nORDER BY month"
WORK = [
    sql("SELECT * FROM regions", into="totals"),
    sql(BY_MONTH, into="totals"),
    python("change = totals.total[1] / totals.total[0] - 1"),
]
ANSWER = "March had [240]`=totals.total[1]`, a change of [-20%]`=change`."


@pytest.fixture
def spawn(agents, api):
    def launch(db, *turns, brief="Explain.", agent="analyst", on=agents, **options):
        api.on_last(brief, *turns)
        return on.spawn(brief, agent, **{"share": {"db": db}, "allow": "Python", **options})

    return launch


@pytest.mark.parametrize(
    "db",
    ["sqlite", *(pytest.param(name, marks=pytest.mark.slow) for name in ("duckdb", "postgres"))],
    indirect=True,
)
def test_a_query_is_evidence_that_can_be_run_and_sent_again(spawn, api, db, project):
    run = spawn(db, WORK, ANSWER, make=["change"])
    report = run.wait()
    assert report.ok
    assert "references regions(name)" in json.dumps(api.requests[0]["messages"])
    assert outputs(run)[1].endswith("month,total\n2,300\n3,240")
    assert BY_MONTH in report.figures[0].recipe
    assert "regions" not in report.figures[0].recipe
    assert "GROUP BY month" in card(report, "text/html")
    assert run.take("totals").total.tolist() == [300, 240]

    exec(cell := report.to_cell(), {"db": db})
    assert "    GROUP BY month\n" in cell
    exec(run.to_cell(), made := {"db": db})
    assert made["change"] == pytest.approx(-0.2)
    exported, names = nbformat.read(run.to_notebook(project / "run.ipynb"), 4), {"db": db}
    for each in exported.cells:
        exec(each.source if each.cell_type == "code" else "", names)
    assert names["change"] == made["change"]

    assert report.verify().ok
    execute(db, ONE_MORE)
    again = report.verify()
    assert (again.figures[0].verdict, again.figures[0].value) == ("stale", 250)
    assert "Its query was sent again." in card(again)
    with pytest.raises(AssertionError):
        exec(cell, {"db": db})
    execute(db, "ALTER TABLE orders RENAME COLUMN revenue TO income")
    with pytest.raises(nbs.InputError, match=r"Nothing was checked.*revenue"):
        report.verify()


def test_a_local_database_is_replayed_only_while_it_is_the_same(spawn, api, connect):
    spawn(connect("sqlite"), WORK, ANSWER).wait()
    rebuilt = connect("sqlite")
    shown = card(spawn(rebuilt, WORK, ANSWER).wait())
    assert ("Replayed" in shown, "not asked again" in shown, len(api.requests)) == (True, False, 2)
    execute(rebuilt, "INSERT INTO regions VALUES ('east')")
    assert "the variable db changed" in card(spawn(rebuilt, WORK, ANSWER).wait())


@pytest.mark.slow
def test_a_replay_does_not_ask_a_server_and_says_so_and_no_password_leaves_the_kernel(
    spawn, api, connect, project, home
):
    db = connect("postgres")
    execute(db, f"INSERT INTO regions VALUES ('{PASSWORD}')")
    run = spawn(db, [*WORK, python("import os; print(os.environ); db")], ANSWER)
    assert run.wait().ok
    assert "NameError" in outputs(run)[-1]
    written = [
        path.read_bytes() for top in (project, home) for path in top.rglob("*") if path.is_file()
    ]
    assert PASSWORD.encode() not in b"".join([*written, json.dumps(api.requests).encode()])
    assert str(db.url.port) not in json.dumps(api.requests[0]["messages"])

    locked_out = sqlalchemy.create_engine(db.url.set(password="changed since"))
    shown = " ".join(card(spawn(locked_out, WORK, ANSWER).wait()).split())
    assert "The database db was not asked again" in shown
    assert len(api.requests) == 2
    with pytest.raises(nbs.InputError, match="Cannot share 'db'"):
        spawn(locked_out, WORK, ANSWER, fresh=True)


def test_a_figure_typed_into_a_query_proves_nothing(spawn, api, connect):
    query = sql("SELECT 6 AS typed, count(*) AS counted, 77 AS guess FROM orders")
    claims = "We have [6]`=found.counted[0]` orders. Returns are [77]`=found.guess[0]`."
    report = spawn(connect("duckdb"), [query], claims, max_turns=2).wait()
    assert [figure.verdict for figure in report.figures] == ["reproduced", "unsupported"]
    assert "typed into a query" in report.figures[1].detail


def test_a_threshold_in_a_query_needs_no_binding_but_a_number_in_its_comment_does(spawn, connect):
    query = sql("SELECT count(*) AS n, NULL AS x FROM orders WHERE revenue > 85 -- of 612")
    run = spawn(connect("sqlite"), [query], "[3]`=found.n[0]` of 612 are over 85.", max_turns=2)
    assert run.wait().unchecked == ["612"]
    assert outputs(run)[0].endswith("n,x\n3,NULL")


@each_product
def test_stop_cancels_the_query(spawn, db):
    def is_querying():
        return any(thread.name == "nbsubagents-query" for thread in threading.enumerate())

    run = spawn(db, [sql(ENDLESS)], "Done.")
    while not is_querying():
        time.sleep(0.01)
    time.sleep(0.3)
    run.stop()
    with pytest.raises(nbs.RunError, match="You stopped it"):
        run.wait()
    while is_querying():  # it would never end by itself
        time.sleep(0.01)


def test_bad_calls_are_explained_and_the_run_goes_on(spawn, connect, orders, no_sandbox):
    share = {"a": connect("sqlite"), "b": connect("duckdb"), "orders": orders}
    calls = {
        "which database to ask: a, b": sql("SELECT 1"),
        "connection 'c'": sql("SELECT 1", connection="c"),
        "orders is not free": sql("SELECT 1", "orders", connection="a"),
        "name of a Python variable": sql("SELECT 1", "x = 1; y", connection="a"),
        "no such column: cost": sql("SELECT cost FROM orders", connection="a"),
        "Two columns are named id": sql("SELECT id, id FROM orders", connection="a"),
        "Refused: it would write": sql("DELETE FROM orders", connection="a"),
        "first 50 rows": sql("FROM range(60)", connection="b"),
    }
    run = spawn(None, list(calls.values()), "Done.", share=share, allow=[])
    run.wait()
    for words, output in zip(calls, outputs(run), strict=True):
        assert words in output
    assert outcomes(run)[-1] == "ok"  # with no sandbox too, a query needs no approval


def test_the_tool_comes_with_a_database_and_python_unless_it_is_denied(
    spawn, api, connect, make_agents
):
    db = connect("sqlite")
    cases = {
        "": {"tools": "Python,SQL"},
        "its results go to Python": {"tools": "Read"},
        "disallowedTools names it": {"agent": kind("Python", disallowed_tools="SQL")},
        "a deny rule names it": {"on": make_agents(deny="SQL")},
        "withheld: a deny rule": {"on": make_agents(deny="sql")},
    }
    for reason, options in cases.items():
        run = spawn(db, "Done.", brief=f"Explain {reason}.", **options)
        run.wait()
        assert ("SQL" in offered(api.requests[-1])) == (not reason)
        assert reason in notes(run)
    spawn(1, "Done.").wait()
    assert "SQL" not in offered(api.requests[-1])


@pytest.mark.slow
def test_each_query_asks_first_where_read_only_cannot_be_enforced(spawn, connect, monkeypatch):
    db = connect("postgres")
    monkeypatch.setattr(db.dialect, "name", "unheard-of")
    monkeypatch.setattr(frontend, "_current", user := User())
    user.answers = ["n", "y", "n"]
    run = spawn(db, [sql("DELETE FROM orders"), *WORK], ANSWER)
    report = run.wait()
    assert outcomes(run) == ["error", "denied", "ok", "ok"]
    assert report.ok
    assert "read-only cannot be enforced" in str(user.questions[1])
    with pytest.raises(nbs.InputError, match="The user denied"):
        report.verify()
    assert report.verify(allow="SQL").ok


@pytest.mark.slow
def test_a_child_queries_and_its_parent_takes_over_the_figure(spawn, api, connect):
    db = connect("sqlite")
    api.on_last("Add it up.", WORK, ANSWER)
    task = [delegate("Add it up.", "analyst")]
    report = spawn(db, task, "March had 240.", agent="general-purpose").wait()
    assert report.ok
    exec(report.to_cell(), {"db": db})
    execute(db, ONE_MORE)
    assert report.verify().figures[0].value == 250


@pytest.mark.slow
def test_a_batch_shares_one_database_or_has_one_for_each_item(agents, api, connect):
    api.on("Total", [sql(BY_MONTH, "totals")], "It is [240]`=totals.total[1]`.")
    common = {"share": {"db": connect("duckdb")}, "allow": "Python"}
    one = agents.spawn_each("Total it.", [1, 2], "analyst", **common)
    each = {"a": connect("sqlite"), "b": connect("sqlite file")}
    many = agents.spawn_each("Total them.", each, "analyst", allow="Python")
    assert [run.wait().ok for run in (*one, *many)] == [True] * 4


@pytest.mark.slow
def test_a_follow_up_has_the_results_and_may_bring_a_database(spawn, api, connect, make_agents):
    db, turns = connect("sqlite"), [[sql(BY_MONTH, "totals")], "It is [240]`=totals.total[1]`."]
    count = [sql("SELECT count(*) AS n FROM orders", connection="more")]
    turns += [count, "It is [50]`=totals.total[0] / found.n[0]`."]
    spawn(db, *turns, on=(earlier := make_agents())).wait()
    earlier.close()
    run = spawn(db, *turns, on=make_agents())
    report = run.tell("And now?", share={"more": (more := connect("duckdb"))}).wait()
    assert report.ok
    assert "rebuilt" in notes(run)
    assert "more: DuckDB database, 2 tables" in json.dumps(api.requests[-1]["messages"])
    exec(report.to_cell(), {"db": db, "more": more})
    assert "Its 2 queries were sent again." in card(report.verify())

    # A killed kernel leaves no history, and the queries are then found in the calls.
    events = [event for event in run._state.events if event.type != "finished"]
    assert [s.query.into for s in history_of(events).steps if s.query] == ["totals", "found"]
    (plain := spawn(1, "Done.", brief="Say so.")).wait()
    with pytest.raises(nbs.InputError, match="began without the SQL tool"):
        plain.tell("And now?", share={"more": more})


@pytest.mark.slow
def test_a_follow_up_is_not_replayed_after_its_database_changed(spawn, api, connect, make_agents):
    db = connect("sqlite")
    turns = "Ready.", [sql("SELECT count(*) AS n FROM orders")], "Counted."

    def study(*between):
        (run := spawn(db, *turns, on=make_agents())).wait()
        execute(db, *between)
        run.tell("How many?").wait()
        return outputs(run)[-1][-1], len(api.requests), notes(run)

    assert study()[:2] == study()[:2] == ("6", 3)
    count, requests, said = study(ONE_MORE)
    assert (count, requests) == ("7", 5)
    assert "not replayed: the database db changed" in said


@pytest.mark.slow
def test_a_replication_and_a_fork_ask_the_database_themselves(spawn, api, connect):
    march = sql("SELECT sum(revenue) AS total FROM orders WHERE month = 3")
    api.on_last("[#1", [march], "[#1]`=found.total[0]`")
    api.on_last("Once more.", [march], "It is [240]`=found.total[0]`.")
    run = spawn(connect("duckdb"), WORK, "March had [240]`=totals.total[1]`.", replicate=True)
    assert [each.outcome for each in run.wait().replication.figures] == ["agreed"]
    assert run.fork("Once more.").wait().ok


@pytest.mark.slow
def test_a_claims_code_can_use_a_result(spawn, connect):
    db = connect("sqlite")
    claim = call("Claim", text="March had 240.", code="totals.total[1]")
    report = spawn(db, [sql(BY_MONTH, "totals"), claim], "March had 240.").wait()
    assert report.ok
    exec(report.to_cell(), {"db": db})
    execute(db, ONE_MORE)
    assert report.verify().claims[0].verdict == "stale"


def test_an_ended_run_keeps_neither_the_connection_nor_a_copy(spawn, connect, home):
    execute(db := duckdb.connect(), *SHOP)
    run = spawn(None, "Done.", share={"a": db, "b": connect("sqlite")})
    run.wait()
    alive = weakref.ref(db)
    del db
    while alive() or list(home.rglob("*.sqlite")):
        gc.collect()
    assert open_database("b", connect("sqlite")).is_tracked


@pytest.mark.kernel
@pytest.mark.slow
def test_spawn_reads_the_default_sqlite_connection_while_the_notebook_goes_on(api, project):
    api.on("Explain", WORK, ANSWER)
    with closing(Kernel(project)) as kernel:
        kernel.ok(f"%load_ext nbsubagents\n%config Subagents.base_url = {api.url!r}")
        kernel.ok(f"import sqlite3\ndb = sqlite3.connect(':memory:')\n[*map(db.execute, {SHOP})]")
        kernel.ok("%%spawn analyst --share db --allow Python --name march\nExplain.", answers=[])
        kernel.ok(f"db.execute({ONE_MORE!r})", answers=[])
        assert kernel.value("march.wait().ok")
        assert "stale" in kernel.ok("%verify march").text
