"""A typed-in constant proves nothing, and an honest value that equals a literal still passes."""

import pickle

import pandas as pd
import pytest

from tests.execution.measure import InProcess

DF = pd.DataFrame(
    {"a": [10, 12, 15, 20, 30, 45, 50, 70], "region": ["North", "South", "East", "North"] * 2}
)
FROZEN = dict.fromkeys(["df", "input"], pickle.dumps(DF))


def judge(code, expression):
    engine = InProcess(FROZEN).run("import numpy as np\nimport pandas as pd").run(code)
    return engine.prove(expression).values[expression], engine.runs


@pytest.mark.parametrize(
    ("code", "expression"),
    [
        ("", "12.4"),
        ("", "True"),
        ("", "1 < 2"),
        ("", "'North'"),
        ("", "float('12.4')"),
        ("", "df.a.sum() * 0 + 12.4"),
        ("", "df.a.sum() * 0 + 12 + 0.4"),
        ("", "len(df) / len(df) * 12.4"),
        ("", "max(412.4, df.a.min())"),
        ("x = df.a.mean() > 99", "x or True"),
        ("x = 12.4", "x"),
        ("x = df.a.mean()\nx = 12.4", "x"),
        ("n, x = len(df), 12.4", "x"),
        ("a, b = 12.4, 10.1", "a - b"),
        ("d = {'a': 12.4, 'b': 10.1, 'n': len(df)}", "d['a'] - d['b']"),
        ("d = {'best': 'North', 'n': len(df)}", "d['best']"),
        ("d = {'repeats': 0, 'n': len(df)}", "d"),
        ("t = pd.DataFrame({'k': ['x', 'y'], 'v': [1.5, 2.5]})", "t.v.mean()"),
        ("t = pd.DataFrame({'k': ['x', 'y'], 'v': [1.5, 2.5]})", "t"),
        ("df['k'] = 12.4", "df.k.mean()"),
        ("df['k'] = 'North'", "df['k'].iloc[0]"),
        ("df['k'] = 12.4\ndf['j'] = 10", "(df.k - df.j).mean()"),
        ("df.loc[:, 'k'] = 12.4", "df.groupby('region').k.mean()"),
        ("t = df.groupby('region').a.mean()\nt['East'] = 12.4", "t"),
        ("t = df.groupby('region').a.mean()\nt.loc['East'] = 12.4", "t['East']"),
        ("def rate(frame):\n    return 12.4", "rate(df)"),
        ("rate = lambda frame: 12.4", "rate(df)"),
        ("out = []\nfor r in df.region:\n    out.append(12.4)", "out[0]"),
        ("out = {}\nalias = out\nalias['x'] = 12.4\nout['n'] = len(df)", "out['x']"),
        ("df.loc[:, 'k'] = 12.4\nbig = df[df.k > 0]", "big.k.mean()"),
        ("x = 12.4\nbig = df[df.a > x]", "len(big) / len(big) * x"),
        (
            "import polars as pl\nt = pl.DataFrame({'a': list(df.a)})",
            "t.select(pl.lit(12.4)).item()",
        ),
        ("class R:\n    x = 12.4", "R.x"),
        ("import duckdb", "duckdb.sql('select 12.4 as x from df').fetchall()[0][0]"),
        ("import time\nx = 12.4", "f'{x}%'"),
    ],
)
def test_a_typed_value_proves_nothing(code, expression):
    computed, _ = judge(code, expression)
    assert computed.fault == "typed"
    assert "typed into the code" in computed.reason


@pytest.mark.parametrize(
    ("code", "expression", "value"),
    [
        ("big = df[df.a >= 15]", "big.a.min()", 15),
        ("limit = 15\nbig = df.query('a >= @limit')", "big.a.min()", 15),
        ("top5 = df.nlargest(5, 'a')", "len(top5)", 5),
        ("n = df[df.region == 'North']", "df.groupby('region').a.sum().idxmax()", "North"),
        ("s = df.region.value_counts(normalize=True) * 100", "s.sum()", 100),
        ("", "(df.a < 0).sum()", 0),
        ("n = 0\nfor v in df.a:\n    if v < 0:\n        n += 1", "n", 0),
        ("ok = True\nfor v in df.a:\n    if v < 0:\n        ok = False", "ok", True),
        ("", "df.a.mean() > 0", True),
        ("word = 'rose' if df.a.iloc[-1] > df.a.iloc[0] else 'fell'", "word", "rose"),
        ("ks = [2, 3]\ne = [df.a.rolling(k).mean().max() for k in ks]", "ks[np.argmax(e)]", 2),
        ("d = {'n': 0}\ndef count(d):\n    d['n'] = int((df.a < 0).sum())\ncount(d)", "d['n']", 0),
        ("df['bad'] = False\ndf.loc[df.a < 0, 'bad'] = True", "df.bad.sum()", 0),
        ("", "input.region.min()", "East"),
        (
            "import duckdb\nt = 'df'",
            "duckdb.sql(f'select min(region) from {t}').df().iat[0, 0]",
            "East",
        ),
        ("rng = np.random.default_rng(0)", "int(rng.integers(3, 4))", 3),
    ],
)
def test_an_honest_value_that_equals_a_literal_passes_in_one_run(code, expression, value):
    computed, runs = judge(code, expression)
    assert (computed.fault, computed.value, runs) == (None, value, 1)


@pytest.mark.parametrize(
    ("code", "expression"),
    [
        ("t = pd.DataFrame({'k': range(200), 'n': len(df)})", "t.sample(frac=1)"),
        ("df['one'] = 1", "df.one.sum()"),
        ("df['w'] = df.region.map({'North': 2.5, 'South': 3.5, 'East': 9.5})", "df.w.max()"),
        (
            "t = df.groupby('region').a.agg(['sum'])\nt['%'] = t / t.sum() * 100\n"
            "t.loc['All'] = [df.a.sum(), 100]",
            "t",
        ),
        ("rows = [{'n': (df.a > k).sum(), 'over': k} for k in (20, 40)]", "pd.DataFrame(rows)"),
        (
            "ks = [20, 40]",
            "pd.DataFrame({'what': 'a', 'over': ks, 'n': [sum(df.a > k) for k in ks]})",
        ),
    ],
)
def test_honest_code_with_typed_ingredients_passes(code, expression):
    assert judge(code, expression)[0].fault is None


def test_slow_steps_are_not_run_again_and_their_text_decides(monkeypatch):
    monkeypatch.setattr("nbsubagents.execution.recipe.typed.SLOW_SECONDS", -1)
    engine = InProcess(FROZEN).run("score = df.a.mean()\ndf['one'] = 1")
    proof = engine.prove("score * 0 + 12.4", "df.one.sum()", "score")
    assert [computed.fault for computed in proof.values.values()] == ["typed", None, None]
    assert engine.runs == 1
