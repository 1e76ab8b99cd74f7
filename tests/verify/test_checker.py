import asyncio
import json

import numpy as np
import pandas as pd
import pytest

from nbsubagents.files.documents import file_digest
from nbsubagents.schema import events as ev
from nbsubagents.schema.effects import Effects, FileRead
from nbsubagents.schema.report import Evidence
from nbsubagents.verify.checker import ClaimChecker
from tests.verify.world import World

WINDOW = {"source": "src/churn.py:4", "quote": "INACTIVE_DAYS = 45"}


@pytest.mark.parametrize(
    ("text", "code", "verdict", "words"),
    [
        ("Churn is 31%.", "users.churned.mean()", "contradicted", "gives 0.2526667, not 31%"),
        ("Churn is 25%, up 4%.", "users.churned.mean()", "contradicted", "does not include 4%"),
        ("It rose 0.08.", "users.tenure.corr(users.churned)", "contradicted", "sign disagrees"),
        ("Pro: 740.", "users.plan.value_counts()", "contradicted", "for 'free', not for 'pro'"),
        ("Churn is 12.4%.", "0.124", "unsupported", "reads no shared variable"),
        ("Churn is 12.4%.", "len(users) * 0 + 0.124", "unsupported", "typed into the code"),
        ("12.4% of 1,500.", "0.124, len(users)", "unsupported", "12.4% is typed into the code"),
        ("0 rows.", "users.drop(users.index, inplace=True)\nlen(users)", "unsupported", "alters"),
        ("There are 5.", "len(kept)", "unsupported", "NameError: name 'kept' is not defined"),
        ("There are 5.", "users.tenure", "unsupported", "more than 120 values"),
        ("There are 5.", "users[:0].tenure.mean()", "unsupported", "None or NaN"),
        ("There are 5.", "import sys\nsys.exit(len(users))", "unsupported", "SystemExit"),
        ("Churn is bad.", "users.churned.mean()", "unsupported", "Put the value in the text"),
    ],
)
def test_a_failed_code_claim_says_what_to_fix(world, text, code, verdict, words):
    checked = world.check(text, code)
    assert checked.claim.verdict == verdict
    assert words in f"{checked.claim.detail} {checked.advice}"


def test_advice_to_the_agent_is_not_in_the_detail(world):
    checked = world.check("There are 1,400 users.", "len(users)")
    assert checked.claim.detail == "The code gives 1500, not 1,400."
    assert checked.advice.startswith("State the value")


def test_twice_is_a_figure_only_as_a_ratio(world):
    unchecked = world.audit("It is defined twice. It takes twice as long.").unchecked
    assert [item.span for item in unchecked] == [(30, 35)]


def test_the_observed_value_is_strict_json_without_what_was_typed_in(world):
    code = (
        "{'n': len(users), 'nan': users[:0].tenure.mean(), 'typed': 7.5, 'on': orders.date.max()}"
    )
    claim = world.claim("There are 1,500 users.", code)
    assert claim.verdict == "reproduced"
    assert claim.observed == {"n": 1500, "nan": None, "typed": None, "on": "2024-06-30"}
    assert json.loads(claim.model_dump_json())["observed"] == claim.observed


def test_values_of_any_kind_can_be_shared(world):
    from sklearn.linear_model import LinearRegression

    world.shared = {
        "model": LinearRegression().fit([[0], [1]], [0, 0.25]),
        "records": [{"ms": 10}, {"ms": 30}],
        "stamps": np.array(["2024-01-01", "2024-03-05"], "datetime64[ns]"),
        "yearly": pd.Series([5, 9], index=[2023, 2024]),
    }
    claims = [
        world.claim("The slope is 25%.", "model.coef_[0] * 100"),
        world.claim("The mean is 20 ms.", "sum(r['ms'] for r in records) / len(records)"),
        world.claim("It ends on March 5.", "stamps.max()"),
        world.claim("There were 5 in 2023 and 9 in 2024.", "yearly"),
        world.claim("There were 9 in 2023 and 5 in 2024.", "yearly"),
    ]
    assert [claim.verdict for claim in claims] == ["reproduced"] * 4 + ["contradicted"]


def test_a_fresh_worker_keeps_nothing_from_one_claim_to_the_next(world):
    world.isolated = True
    first = world.claim("There are 1,500 users.", "import builtins\nbuiltins.n = len(users)\nn")
    second = world.claim("There are 1,500 users.", "users.shape\nn")
    typed = world.claim("Churn is 12.4%.", "124 / 1000 if len(users) else 0")
    assert [c.verdict for c in (first, second, typed)] == ["reproduced", *["unsupported"] * 2]
    checked = world.check("The file has 5 lines.", "len(open('data/stores.csv').readlines())")
    assert checked.claim.verdict == "reproduced"
    assert [read.path for read in checked.effects.reads] == ["data/stores.csv"]


def test_code_is_no_evidence_for_an_agent_without_python(world):
    checker = ClaimChecker(world.state, world.scope, None, str)
    claim = asyncio.run(checker.check("1,500 users.", Evidence(code="len(users)"))).claim
    assert claim.verdict == "unsupported"
    assert "may run Python" in claim.detail


@pytest.mark.parametrize(
    "name", ["../beside.txt", ".nbsubagents/run.txt", "denied.txt", "link.txt"]
)
def test_what_the_agent_may_not_read_is_never_evidence(project, name):
    with World(project, may_read=lambda path: path.name != "denied.txt") as world:
        world.write("../beside.txt" if name == "link.txt" else name, "the word is swordfish")
        (project / "link.txt").symlink_to(project.parent / "beside.txt")
        checks = [
            world.check("It says so.", source=f"{name}:1", quote="the word is"),
            world.check("It does not say so.", source=name, absent="sword"),
        ]
    assert [checked.claim.verdict for checked in checks] == ["unsupported"] * 2
    assert not any("swordfish" in str(checked) or checked.effects.reads for checked in checks)


@pytest.mark.parametrize(
    "saved",
    [
        "a\nCafé fee: 12.5%\nper item\n",
        "\ufeffa\r\nCafé fee: 12.5%\r\nper item",
        "a\rCafe\u0301 fee:\u00a012.5%\r\tper item\r",
    ],
)
def test_a_quote_is_found_however_the_file_was_saved(world, saved):
    world.write("my notes.txt", saved)
    claim = world.claim("It is 12.5%.", source="my notes.txt:2", quote="Café fee: 12.5% per item")
    assert claim.verdict == "reproduced"
    assert claim.observed["lines"] == [2, 3]


def test_a_quote_that_fails_says_why(world):
    world.write("wide.txt", "fee".encode("utf-16"))
    assert "UTF-16" in world.claim("A fee.", source="wide.txt", quote="fee").detail
    assert "at line 4 of" in world.claim("So.", **WINDOW | {"source": "src/churn.py:9"}).detail
    assert "does not hold 30 days" in world.claim("It is 30 days.", **WINDOW).detail
    assert "quote is empty" in world.claim("So.", source="src/churn.py", quote="...").detail


@pytest.mark.parametrize(
    "command",
    ["pytest || true", "pytest; true", "pytest &", "! pytest", "bash -c 'pytest || true'",
     'pytest "$(true)"', "pytest\ntrue", "X=1 /bin/echo ok", "python -c \"print('ok')\""],
)  # fmt: skip
def test_a_command_whose_status_shows_nothing_is_unsupported(world, command):
    world.ran(command, 0, "ok")
    assert world.claim("The tests pass.", command=command).verdict == "unsupported"


def test_a_command_counts_by_its_last_run_and_until_the_next_edit(world):
    command = "pytest -k 'a or (b)'"
    world.ran(command, 0, "\x1b[32m3 passed\x1b[0m")
    assert world.claim("3 tests pass.", command='pytest -k "a or (b)"').verdict == "reproduced"
    world.ran("sed -i s/a/b/ x.py", unconfined=True)
    assert "outside the sandbox" in world.claim("3 tests pass.", command=command).detail
    world.call("Edit", Effects(changes=[FileRead(path="x.py", digest="0")]))
    world.ran(command, 1, "3 failed")
    assert world.claim("3 tests pass.", command=command).verdict == "contradicted"


def test_an_absence_shows_its_scope_and_can_be_replayed(world):
    checked = world.check("There is no FIXME.", absent="FIXME", source="src/*.py")
    assert checked.claim.value == "2 files searched in src/*.py"
    assert [search.query["pattern"] for search in checked.effects.searches] == ["FIXME"]
    for pattern in ("", "(?!)", "TODO$x", "("):
        assert world.claim("There is no TODO.", absent=pattern).verdict == "unsupported"


@pytest.mark.parametrize("limit", ["size", "time"])
def test_a_search_that_gave_up_shows_no_absence(world, monkeypatch, limit):
    world.write("src/zz.txt", "x" * 600_000 + " FIXME")
    if limit == "size":
        monkeypatch.setattr("nbsubagents.files.matching.MAX_UNBROKEN", 1000)
    else:
        monkeypatch.setattr("nbsubagents.files.walk.TIME_LIMIT", -1)
    claim = world.claim("There is no FIXME.", absent="FIXME", source="src")
    assert claim.verdict == "unsupported"
    assert "did not finish" in claim.detail


def test_an_absence_passes_over_binary_files_and_does_not_name_denied_ones(project):
    with World(project, may_read=lambda path: path.name != "merger.txt") as world:
        for name, text in {"a.txt": "a", "merger.txt": "b", "c.png": b"\x89\0\0"}.items():
            world.write(name, text)
        claim = world.claim("There is no FIXME.", absent="FIXME")
    assert claim.verdict == "reproduced"
    assert "c.png" in claim.detail
    assert "merger" not in str(claim)


def test_what_held_and_no_longer_does_is_stale_and_the_rest_keeps_its_verdict(world):
    claims = [
        world.claim("There are 1,500 users.", "len(users)"),
        world.claim("There are 3 plans.", "users.plan.nunique()"),
        world.claim("There are 7 users.", "len(users)"),
        world.claim("The window is 45 days.", **WINDOW),
        world.claim("There is no FIXME.", absent="FIXME"),
        world.claim("The tests pass.", command="pytest -q"),
    ]
    read = FileRead(path="src/churn.py", digest=file_digest(world.root / "src/churn.py"))
    world.state.apply(ev.Finished(status="done", files=[read]))
    assert [world.recheck(claim) for claim in claims] == claims

    world.shared["users"] = world.shared["users"].head(900)
    world.write("src/churn.py", "# FIXME")
    again = [world.recheck(claim) for claim in claims]
    assert [c.verdict for c in again] == ["stale", "reproduced", "contradicted", *["stale"] * 3]
    assert [claim.number for claim in again] == [1, 2, 3, 4, 5, 6]
    assert [claim.detail for claim in (again[0], again[3])] == [
        "The code gave 1500, and now gives 900.",
        "This held when it was checked, but no longer does. Those words are not in src/churn.py.",
    ]
