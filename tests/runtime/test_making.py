"""Variables that an agent is asked to leave, and the cell that rebuilds them."""

import pandas as pd
import polars as pl
import pytest
from IPython.lib.pretty import pretty

import nbsubagents as nbs
from nbsubagents.execution.child.recipe.changes import changes_from_shared
from nbsubagents.runtime.base.user import frontend
from tests.safety.support import python
from tests.support.api import last_message
from tests.support.cards import card

CLEANING = [
    python("print(raw.head())\nraw.nope"),
    python("draft = raw.dropna()"),
    python(
        "def clean(table):\n"
        "    table = table.drop_duplicates().rename(columns={'Unit Price': 'unit_price'})\n"
        "    price = pd.to_numeric(table.unit_price.str.lstrip('$'))\n"
        "    return table.assign(unit_price=price).dropna(subset='city').reset_index(drop=True)\n"
        "import pandas as pd\n"
        "tidy = clean(raw)\n"
        "tidy.describe()"
    ),
]


@pytest.fixture
def raw():
    rows = [[n, f"${n}.50", f"town {n % 7}"] for n in range(20)]
    rows[1][2] = None
    return pd.DataFrame([*rows, rows[4]], columns=["id", "Unit Price", "city"])


@pytest.fixture
def spawn(agents, api, raw):
    def launch(*turns, **options):
        api.on("Tidy", *turns)
        options = {"share": {"raw": raw}, "allow": "Python", **options}
        return agents.spawn("Tidy it.", "analyst", **options)

    return launch


def test_a_function_and_its_table_come_back_as_one_cell(spawn, api, raw, make_agents, monkeypatch):
    run = spawn(CLEANING, "It has [19]`=len(tidy)` rows.", make="clean, tidy")
    assert run.wait().ok
    assert "Leave these variables in Python: clean, tidy." in last_message(api.requests[0])
    assert len(api.requests) == 2
    shown = card(run)
    for line in (
        "Compared with raw:",
        "Rows: 21 → 19",
        "Renamed: Unit Price → unit_price",
        "→ float64",
        "Nulls: city 1 → 0",
        "Cells changed: 19",
        "unit_price, row 0: '$0.50' → 0.5",
    ):
        assert line in shown
    assert "Not kept" not in shown

    code = make_agents().runs[run.id].to_cell()
    statements = [line for line in code.splitlines() if line[:1] not in ("", " ", "#")]
    assert statements == ["import pandas as pd", "def clean(table):", "tidy = clean(raw)"]
    assert "A fresh process ran it" in code
    assert "Warning" not in code
    assert card(code, "text/markdown").startswith("```python\n# Rebuilds `clean` and `tidy`")
    assert pretty(code) == code
    exec(code, namespace := {"raw": raw})
    pd.testing.assert_frame_equal(namespace["tidy"], run.take("tidy"))

    monkeypatch.setattr(frontend.current(), "variables", lambda: {"draft": 1, "raw": raw})
    other = run.to_cell("draft")
    assert other.endswith("overwrites your `draft`.\ndraft = raw.dropna()\n")
    assert "has not been run" in other
    with pytest.raises(nbs.InputError, match="Did you mean 'tidy'"):
        run.to_cell("tidi")
    assert not spawn(make="tidy").replayed


def test_what_is_missing_or_not_repeatable_goes_back_and_is_not_ok(spawn, api):
    steps = python("import random\nnoisy = [random.random() + len(raw)]\nraw['x'] = 1")
    run = spawn([steps], "Done.", make=["noisy", "absent", "raw"])
    assert not run.wait().ok
    told = last_message(api.requests[2])
    assert "`noisy` is not rebuilt by your code. The value changes from run to run" in told
    assert "`absent` is not rebuilt by your code. There is no variable" in told
    assert len(run.report.failures) == 2
    assert "Warning: it alters your `raw` in place." in run.to_cell("raw")


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "ok"), [("0", True), ("None", False)])
def test_a_fitted_model_is_rebuilt_if_it_was_seeded(spawn, seed, ok):
    steps = python(
        "from sklearn.ensemble import RandomForestRegressor\n"
        "from sklearn.model_selection import GridSearchCV\n"
        f"forest = RandomForestRegressor(5, random_state={seed})\n"
        "model = GridSearchCV(forest, {'max_depth': [2, 3]}, cv=2)\n"
        "model.fit(raw[['id']], raw.id ** 2)"
    )
    assert spawn([steps], "Fitted.", make="model").wait().ok == ok


def test_a_polars_table_is_compared_by_a_key(spawn, raw):
    steps = python(
        "import polars as pl\n"
        "big = raw.filter(pl.col('id') > 4)\n"
        "big = big.with_columns(pl.col('city').str.replace('town 6', 'Six'))"
    )
    run = spawn([steps], "Done.", make="big", share={"raw": pl.from_pandas(raw)})
    assert run.wait().ok
    assert "Cells changed: 2\n    city, row 6: 'town 6' → 'Six'" in card(run)


def test_each_run_of_a_batch_has_its_score_and_the_best_gives_its_code(agents, api, raw):
    for step in (2, 5):
        code = f"from math import floor\nsome = raw[::{step}]\nscore = floor(len(some))"
        api.on(f"step {step}", [python(code)], "Done.")
    options = {"share": {"raw": raw}, "allow": "Python", "make": "some, score"}
    batch = agents.spawn_each("Thin it.", ["step 2", "step 5"], "analyst", **options).wait()
    scores = batch.to_frame().score
    assert list(scores) == [11, 5]
    best = batch[scores.argmin()]
    assert best.to_cell("some").endswith("\nsome = raw[::5]\n")
    assert "Made score = 5 (int)" in card(best)
    assert "Not kept" not in card(best)
    assert "It sets `some` and `score`" in card(best, "text/html")


@pytest.mark.parametrize(
    ("change", "lines"),
    [
        (lambda t: t.drop(3), []),
        (lambda t: t.drop(58), []),
        (lambda t: t.sort_values("mass"), []),
        (lambda t: t.rename(columns={"mass": "g"}), ["Renamed: mass → g"]),
        (
            lambda t: t.drop(3).fillna({"sex": "f"}),
            ["Nulls: sex 1 → 0", "Cells changed: 1", "  sex, row 9: null → 'f'"],
        ),
        (
            lambda t: t.drop(3).assign(day=pd.to_datetime(t.day).dt.date),
            ["Cells changed: 59", "  day, row 0: '2007-11-01' → 2007-11-01"],
        ),
    ],
)
def test_renumbered_rows_are_matched_though_no_column_is_a_key(change, lines):
    rows = [[n // 30, n % 17, "fm"[n % 2], f"2007-11-0{n % 5 + 1}"] for n in range(60)]
    birds = pd.DataFrame(rows, columns=["study", "mass", "sex", "day"]).astype({"day": object})
    birds.loc[9, "sex"] = None
    made = change(birds).reset_index(drop=True)
    assert changes_from_shared(made, {"birds": lambda: birds})[2:] == lines


@pytest.mark.parametrize(
    ("options", "words"),
    [({"make": "a b"}, "name of a Python"), ({"make": "a", "tools": "Read"}, "Python tool")],
)
def test_what_cannot_be_made_is_refused(spawn, options, words):
    with pytest.raises(nbs.InputError, match=words):
        spawn(**options)
