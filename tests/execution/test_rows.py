"""The row tracer, on pandas and on polars, eager and lazy."""

import gc
import pickle
import random
import subprocess
import sys
import threading
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nbsubagents.execution.child.recipe import rows_polars
from nbsubagents.execution.child.recipe.rows import RowTracer
from tests.execution.tracing import run, trace

TABLES = {
    "orders": {
        "id": list(range(2400)),
        "shop": [n % 40 for n in range(2400)],
        "revenue": [float(n * 7 % 100) for n in range(2400)],
        "rating": [None if n % 4 == 0 else n % 5 for n in range(2400)],
        "coupon": [None if n % 2 else "spring" for n in range(2400)],
    },
    "shops": {"shop": list(range(50)), "rent": [100] * 50},
    "doubled": {"shop": [0, *range(40)], "rent": [100] * 41},
    "partial": {"shop": list(range(38)), "rent": [100] * 38},
    "parcels": {"id": [n // 2 for n in range(4800)], "kg": [1] * 4800},
    "refunds": {"id": [0, *range(2400)], "paid": [0] * 2401},
    "few": {"shop": [1, 2], "manager": ["a", "b"]},
}
MULTIPLIED = (
    "The join on shop multiplied rows: 2,400 rows became 2,460, "
    "because 1 key appears more than once in both tables."
)
STRAY = (
    "The join on id multiplied rows: 2,400 rows became 2,401, "
    "because 1 key appears more than once in the right table."
)
DROPPED = "The join on shop dropped 120 of 2,400 rows, which had no match in the other table."
INFLATED = (
    "The sum of revenue counts some values more than once: "
    "the join on id turned the 2,400 rows of its table into 4,800."
)
HEAD = "A statistic was computed on only the first 100 of 2,400 rows."
SAMPLE = "A statistic was computed on only a random sample of 100 of 2,400 rows."
SKIPS = "The mean skips 600 of 2,400 rows (25%), in which rating is missing."
NO_KEY = "The grouping leaves out 1,200 of 2,400 rows (50%), in which coupon is missing."


def with_pandas():
    return {name: pd.DataFrame(table) for name, table in TABLES.items()} | {"pd": pd, "np": np}


def with_polars(kind=pl.DataFrame):
    return {name: kind(table) for name, table in TABLES.items()} | {"pl": pl, "c": pl.col}


@pytest.mark.parametrize(
    ("code", "rows"),
    [
        ("len(orders)", "2,400 rows"),
        (
            "orders[orders.id < 612].merge(doubled).revenue.sum()",
            "2,400 rows, 612 after the filter, 628 after the join",
        ),
        (
            "shops.merge(orders.loc[orders.id < 612]).shape[0]",
            "2,400 rows, 612 after the filter, 612 after the join",
        ),
        (
            "def low(t, n):\n    return t.query('id < @n')\norders.pipe(low, 10).revenue.max()",
            "2,400 rows, 10 after the filter",
        ),
        (
            "t = orders\nfor n in range(100):\n    t = t[t.id != n]\nlen(t)",
            "2,400 rows, 2,300 after the filter",
        ),
        (
            "orders.dropna(subset='rating', inplace=True)\nlen(orders)",
            "2,400 rows, 1,800 after dropping missing values",
        ),
        (
            "a = orders[orders.id < 9].id.sum()\nb = orders[orders.id < 5].id.sum()\na / b",
            "2,400 rows, 9 and 5 after the filter",
        ),
        ("[len(orders[orders.id < n]) for n in range(9)]", "2,400 rows"),
        ("len(orders) / len(shops)", "2,400 rows; 50 rows"),
        ("orders.groupby('shop').revenue.sum().nlargest(3).iloc[0]", "2,400 rows"),
        ("orders.iloc[3]['revenue']", "2,400 rows"),
        (
            "t = orders[:7]\npd.Series(np.polyfit(t.id, t.revenue, 1))[0]",
            "2,400 rows, 7 after the filter",
        ),
        ("1 + 1", ""),
    ],
)
def test_pandas_rows_are_counted(code, rows):
    assert trace(code, with_pandas())[1] == rows


@pytest.mark.parametrize(
    ("code", "caution"),
    [
        ("orders.merge(doubled, on='shop', how='left').revenue.sum()", MULTIPLIED),
        ("pd.merge(left=orders, right=doubled).revenue.sum()", MULTIPLIED),
        ("orders.join(doubled.set_index('shop'), on='shop').revenue.sum()", MULTIPLIED),
        ("len(orders.merge(refunds))", STRAY),
        ("len(orders.merge(partial))", DROPPED),
        ("len(partial.merge(orders))", DROPPED),
        ("orders.merge(parcels).groupby('shop').agg(total=('revenue', 'sum'))", INFLATED),
        ("orders.merge(parcels).kg.sum()", None),
        ("(orders.merge(parcels).revenue > 5).sum()", None),
        ("orders.merge(shops).revenue.sum()", None),
        ("shops.merge(orders).revenue.sum()", None),
        ("shops[shops.shop < 2].merge(orders).revenue.sum()", None),
        ("shops[shops.shop > 5].merge(orders).merge(parcels).kg.sum()", None),
        ("orders.merge(few).revenue.sum()", None),
        ("len(orders.merge(few, how='cross'))", None),
        ("len(orders.merge(orders, on='shop'))", None),
        ("orders.merge(partial, how='left', indicator=True)._merge.value_counts()", None),
        ("orders.head(100).revenue.mean()", HEAD),
        ("np.mean(orders.revenue.head(100))", HEAD),
        ("orders.sample(100).groupby('shop').revenue.sum().max()", SAMPLE),
        ("orders.head(100)", None),
        ("orders.sort_values('revenue').head().revenue.sum()", None),
        ("orders.shop.value_counts().head().sum()", None),
        ("orders.sample(frac=1, replace=True).revenue.mean()", None),
        ("[orders.sample(100).revenue.mean() for _ in range(20)]", None),
        ("a = orders.sample(frac=0.8)\nb = orders.drop(a.index)\na.revenue.mean(), len(b)", None),
        ("orders.rating.mean()", SKIPS),
        ("orders.groupby('shop').agg({'rating': ['mean'], 'id': 'sum'})", SKIPS),
        ("orders.pivot_table('rating', 'shop')", SKIPS),
        ("orders.mean(numeric_only=True).rating", SKIPS),
        ("orders.mean(numeric_only=True).revenue", None),
        ("orders.groupby('coupon').revenue.sum()", NO_KEY),
        ("orders.groupby('coupon', dropna=False).revenue.sum()", None),
        ("orders.rating.isna().mean(), orders.rating.count(), orders.isna().sum()", None),
        ("orders.revenue.where(orders.id < 5).mean()", None),
    ],
)
def test_pandas_cautions(code, caution):
    assert trace(code, with_pandas())[2] == ([caution] if caution else [])


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame])
@pytest.mark.parametrize(
    ("code", "caution"),
    [
        ("orders.join(doubled, on='shop').select(c.revenue.sum())", MULTIPLIED),
        ("orders.join(refunds, 'id', 'left')", STRAY),
        ("orders.join(partial, left_on='shop', right_on='shop')", DROPPED),
        ("orders.join(parcels, on='id').select(pl.sum('revenue'))", INFLATED),
        ("orders.join(parcels, on='id').select(pl.sum('kg'))", None),
        ("orders.join(shops, on='shop').select(c.revenue.sum())", None),
        ("orders.join(partial, on='shop', how='anti')", None),
        ("orders.join(shops.filter(c.shop > 5), on='shop')", None),
        ("orders.head(100).select(c.revenue.mean())", HEAD),
        ("orders.sort('revenue').head(100).select(c.revenue.mean())", None),
        ("orders.group_by('shop').agg(c.rating.mean())", SKIPS),
        ("orders.select(c.rating.is_null().mean())", None),
        ("orders.group_by('coupon').agg(c.revenue.sum())", None),
    ],
)
def test_polars_cautions(kind, code, caution):
    assert trace(code, with_polars(kind))[2] == ([caution] if caution else [])


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame])
def test_polars_rows_are_counted(kind):
    code = "orders.filter(c.id < 612).join(doubled, on='shop').lazy().collect()['revenue'].sum()"
    assert (
        trace(code, with_polars(kind))[1] == "2,400 rows, 612 after the filter, 628 after the join"
    )


def test_a_value_is_told_only_of_its_own_steps():
    variables = with_pandas()
    tracer = RowTracer(variables)
    run("a = orders.merge(doubled)\nb = shops[shops.shop < 3]\nlen(a)\nlen(b)", variables, tracer)
    assert tracer.explain([0, 2]) == ("2,400 rows, 2,460 after the join", [MULTIPLIED])
    assert tracer.explain([1, 3]) == ("50 rows, 3 after the filter", [])


def test_a_library_s_own_calls_do_not_count():
    def library(table):
        return table.head(100).rating.mean()

    assert trace("library(orders)", with_pandas() | {"library": library})[2] == []


def test_results_and_random_numbers_are_unchanged():
    code = "orders.sample(900).merge(doubled).groupby('coupon').rating.mean().iloc[0]"

    def outcome(runner):
        np.random.seed(0)
        random.seed(0)
        return runner(code, with_pandas())[0], np.random.random(), random.random()

    assert outcome(trace) == outcome(run)


def test_an_error_passes_through_and_the_wrappers_come_off():
    before = dict(vars(pd.DataFrame)), pd.merge
    with pytest.raises(KeyError, match="absent"):
        trace("orders.merge(shops, on='absent')", with_pandas())
    assert (dict(vars(pd.DataFrame)), pd.merge) == before


def test_a_wrapped_function_can_be_pickled():
    code = (
        "[pickle.loads(pickle.dumps(f)) is f for f in (pd.read_csv, pl.read_csv, pd.Series.head)]"
    )
    assert trace(code, {"pickle": pickle, "pd": pd, "pl": pl})[0] == [True] * 3


def test_no_table_is_kept_alive():
    variables = with_pandas() | {"weakref": weakref}
    tracer = RowTracer(variables)
    reference, _ = run("weakref.ref(orders.head(99).merge(doubled))", variables, tracer)
    gc.collect()
    assert reference() is None


def test_counting_a_lazy_table_does_not_run_the_agent_s_function_again():
    calls = []
    variables = with_polars(pl.LazyFrame) | {"keep": lambda n: calls.append(n) or True}
    code = "few.filter(c.shop.map_elements(keep, return_dtype=pl.Boolean)).collect().height"
    assert trace(code, variables) == (2, "2 rows", [])
    assert sorted(calls) == [1, 2]


def test_a_slow_lazy_count_is_given_up(monkeypatch):
    finished = threading.Event()
    monkeypatch.setattr(rows_polars, "LAZY_SECONDS", 0.01)
    monkeypatch.setattr(pl.LazyFrame, "explain", lambda *_, **__: str(finished.wait(30)))
    assert trace("orders.head(3).collect().height", with_polars(pl.LazyFrame)) == (3, "", [])
    finished.set()


def test_a_library_is_traced_once_the_agent_imports_it_and_not_imported_before(tmp_path):
    (tmp_path / "t.csv").write_text("a\n1\n2\n3\n")
    code = f"from polars import read_csv\nread_csv({str(tmp_path / 't.csv')!r})['a'].head(2).sum()"
    script = (
        "import sys\nfrom tests.execution.tracing import trace\ntrace('1', {})\n"
        "assert not {'pandas', 'polars', 'numpy'} & set(sys.modules)\n"
        f"print(trace({code!r}, {{}})[1])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout == "3 rows, 2 after head()\n"
