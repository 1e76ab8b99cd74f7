"""Proofs through real workers."""

import asyncio

import pandas as pd
import polars as pl
import pytest

from nbsubagents.execution.recipe import MAX_EXPRESSIONS, CodeHistory, prove
from nbsubagents.execution.sandbox import sandbox_status
from nbsubagents.execution.values import encode
from nbsubagents.schema.recipe import Recipe, Step
from tests.execution.bench import Bench

DF = pd.DataFrame(
    {
        "region": ["North", "South", "North", "East"],
        "spend": [10.5, 20.25, 30.0, 4.0],
        "day": pd.date_range("2024-03-09", periods=4),
    }
)


@pytest.fixture(scope="module")
def shared_bench(tmp_path_factory):
    with Bench(tmp_path_factory.mktemp("project").resolve(), sandbox_status().available) as bench:
        yield bench


@pytest.fixture
def bench(shared_bench):
    shared_bench.share(rows=[3, 4, 8])
    return shared_bench


def code_of(proof):
    return [step.code for step in proof.recipe.steps]


def results(proof):
    return [computed.fault or computed.value for computed in proof.values.values()]


def test_values_come_with_their_recipe_and_context_and_can_be_proved_again(bench):
    bench.share(df=DF, frame=pl.DataFrame({"k": list(range(200)) * 2}))
    bench.run("print(df)\nby = df.groupby('region').spend.sum()\nby.head()", "n = len(df)")
    expected = {
        "by['North']": ("number", 40.5),
        "by.idxmax()": ("text", "North"),
        "n > 3": ("truth", True),
        "df.day.min()": ("date", "2024-03-09"),
        "df.day.min().to_period('Q')": ("date", "2024-Q1"),
        "df.day.max() - df.day.min()": ("duration", 3 * 86400),
        "df.shape": ("list", [4, 3]),
        "df.spend[:0].mean()": ("nothing", None),
        "set(df.region[:1]).pop()": ("text", "North"),
    }
    proof = bench.prove(*expected, "by", "frame.group_by('k').len()")
    assert {e: (proof.values[e].kind, proof.values[e].value) for e in expected} == expected
    assert not any(computed.fault for computed in proof.values.values())
    assert code_of(proof) == ["by = df.groupby('region').spend.sum()", "n = len(df)"]
    assert proof.values["n > 3"].steps == [1]
    assert proof.values["by"].value["rows"] == [["East", 4], ["North", 40.5], ["South", 20.25]]
    assert proof.values["by['North']"].among == {"East": 4, "North": 40.5, "South": 20.25}
    assert {"spend", "South", 2024} <= set(proof.labels)
    assert {4, 30, "2024-03-12", 40.5} <= set(proof.range_ends)
    assert len(bench.jobs) == 1

    bench.share(df=DF.head(2))
    again = bench.prove_again(proof.recipe, "by['North']", "n > 3", "by['East']")
    assert results(again) == [10.5, False, "error"]
    assert (again.recipe, again.values["n > 3"].steps) == (proof.recipe, [1])


def test_a_fit_runs_once_for_a_whole_report_and_reads_files_and_recorded_results(tmp_path):
    (tmp_path / "n.txt").write_text("7")
    with Bench(tmp_path.resolve(), sandboxed=False) as bench:
        bench.share(rows=[3, 4, 8])
        bench.run(
            "def fit(values):\n"
            "    with open('fits.txt', 'a') as log: log.write('x')\n"
            "    return sum(values) / len(values)\n"
            "model = fit(rows)\nn = int(open('n.txt').read())"
        )
        bench.recorded["found"] = encode([5, 6])
        bench.worker.add("found", *bench.recorded["found"])
        many = [f"model + rows[0] / {k}.5" for k in range(MAX_EXPRESSIONS - 3)]
        proof = bench.prove("n", "sum(found)", "12.4", *many, "model")
    assert (tmp_path / "fits.txt").read_text() == "xx"  # the agent's own, and one more
    assert results(proof) == [
        7,
        11,
        "typed",
        *(5 + 3 / (k + 0.5) for k in range(len(many))),
        "error",
    ]
    assert str(tmp_path.resolve() / "n.txt") in proof.opened


def test_a_slice_that_misses_a_step_gives_way_to_all_that_ran(bench):
    bench.run("d = {'n': 0}\nglobals()['d']['n'] = len(rows)\nm = max(rows)")
    proof = bench.prove("d['n']", "m")
    assert results(proof) == [3, 8]
    assert [computed.steps for computed in proof.values.values()] == [[0, 1, 2], [2]]
    assert results(bench.prove_again(proof.recipe, "d['n']")) == [3]


def test_an_unseeded_value_is_unstable_and_a_seeded_one_is_not(bench):
    bench.run("import random\na = rows[0] + random.random()\nrandom.seed(1)\nrandom.random()")
    bench.run("b = rows[0] + random.random()")
    a, b = bench.prove("a", "b").values.values()
    assert (a.fault, b.fault) == ("unstable", None)
    assert "seed" in a.reason.splitlines()[1]


def test_the_history_follows_calls_that_went_wrong(bench):
    bench.run("lost = len(rows)", "import os\nos._exit(1)")
    assert bench.history.steps == []
    bench.run("a = sum(rows)\n1 / 0\na = 0", "a = (", "a = 1\nreturn")
    bench.run("done = []\nfor n in (*rows, 0): done.append(24 / n)")
    bench.run("spins = len(rows)\nwhile True: spins += 1", timeout=0.5)
    proof = bench.prove("a", "done", "spins", "lost")
    assert results(proof) == [15, [8, 6, 3], "error", "error"]
    assert "time limit cut short" in proof.values["spins"].reason


def test_one_bad_expression_spoils_no_other_and_leaves_nothing_behind(bench):
    bench.run("n = len(rows)\ndef spin():\n    while True: pass")
    proof = bench.prove("n +", "spin()", "exit()", "spin", "(n := n + 1)", "n", timeout=1)
    assert results(proof) == ["error", "error", "error", "error", 4, 3]
    assert "limit of 1 s" in proof.values["spin()"].reason
    assert results(bench.prove("rows.pop()", "n")) == ["error", 3]
    assert bench.run("n, rows").output == "(3, [3, 4, 8])"
    assert results(bench.prove("__import__('os')._exit(3)", "n")) == ["error", 3]
    assert bench.run("1").state_lost


def test_what_ends_a_fresh_worker_spoils_only_the_values_that_need_it(bench):
    steps = ["import os", "a = len(rows)", "b = os._exit(3)"]
    recipe = Recipe(steps=[Step(code=code) for code in steps])
    proof = bench.prove_again(recipe, "b", "os._exit(4)", "a")
    assert results(proof) == ["error", "error", 3]
    assert "`b = os._exit(3)` failed" in proof.values["b"].reason
    assert "status 4" in proof.values["os._exit(4)"].reason


def test_numbers_typed_beside_files_are_caught(bench):
    (bench.place.scope.root / "n.txt").write_text("7")
    bench.run(
        "import os\nn = int(open('n.txt').read())\npath = os.environ['TMPDIR'] + '/x'\n"
        "with open(path, 'w') as file: file.write('12.4')\nx = float(open(path).read())"
    )
    assert results(bench.prove("n", "n * 0 + 5.5", "x")) == [7, "typed", "typed"]


def test_without_a_live_worker_only_shared_variables_exist(bench):
    bench.run("n = len(rows)")
    assert results(bench.wait(prove(["sum(rows)", "n"], bench.history, None, bench.fresh))) == [
        15,
        "error",
    ]


@pytest.mark.parametrize(
    "values",
    [
        None,
        [],
        [{"kind": "number", "value": "7"}],
        [{"kind": "number", "value": float("nan")}],
        [{"kind": "list", "value": [0] * 10_000}],
        [
            {
                "kind": "table",
                "value": {"columns": [], "rows": [[1]], "more_rows": 0, "more_columns": 0},
            }
        ],
    ],
)
def test_a_senseless_answer_is_a_fault(values):
    async def fresh(job, timeout):
        return {"values": values}

    computed = asyncio.run(prove(["x"], CodeHistory(), None, fresh)).values["x"]
    assert (computed.fault, computed.reason) == (
        "error",
        "Python gave a result that makes no sense.",
    )
