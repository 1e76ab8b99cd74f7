import collections
import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nbsubagents.briefing.profile import MAX_CHARS, profile

DATA = {"city": ["Oslo", None, "Lima", "Pune"], "total": [1.5, 20.0, None, 4.0]}


def test_a_frame_shows_its_shape_types_nulls_and_first_rows():
    frame = pd.DataFrame(DATA).astype({"city": "category"})
    frame["day"] = pd.date_range("2024-03-01", periods=4, unit="s")
    before = frame.copy()
    assert profile("orders", frame).splitlines() == [
        "orders: pandas.DataFrame, 4 rows × 3 columns",
        "- 'city': category, 1 null",
        "- 'total': float64, 1 null, 1.5 to 20.0",
        "- 'day': datetime64[s], 0 nulls, 2024-03-01 to 2024-03-04",
        "First rows:",
        "'Oslo' | 1.5 | 2024-03-01",
        "nan | 20.0 | 2024-03-02",
        "'Lima' | nan | 2024-03-03",
    ]
    pd.testing.assert_frame_equal(frame, before)


def scale(x, factor=2, *rest, **options):
    """Multiply.

    More."""


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (pl.DataFrame(DATA), "- 'total': Float64, 1 null, 1.5 to 20.0\nFirst rows:\n'Oslo' | 1.5"),
        (pl.LazyFrame(DATA), "rows not computed × 2 columns\n- 'city': String\n"),
        (pl.Series("n", [1, None]), "polars.Series, 2 rows × 1 column\n- 'n': Int64, 1 null"),
        (pa.table(DATA), "pyarrow.Table, 4 rows × 2 columns\n- 'city': string, 1 null"),
        (pd.Series([1, None], dtype="Int64", name="n"), "- 'n': Int64, 1 null, 1 to 1"),
        (pd.DataFrame(DATA).set_index("city"), "Index: Index, names ['city'], starts ['Oslo'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "- 'a': int64, 0 nulls, 2 to 2"),
        (pd.DataFrame({("a", "b"): [[1], {"k": 2}]}), "- ('a', 'b'): object, 0 nulls"),
        (pd.DataFrame(), "0 rows × 0 columns"),
        (pd.DataFrame({"a": [np.nan]}), "- 'a': float64, 1 null\n"),
        (np.array([[1, np.nan], [3, 4]]), "shape (2, 2), dtype float64\nValues: 1 NaN, 1.0 to 4.0"),
        (np.array(3), "shape (), dtype int64\nValues: 3 to 3"),
        (np.zeros((0, 2)), "shape (0, 2)"),
        (np.float32(0.5), "x: numpy.float32 = 0.5"),
        (Decimal("1.10"), "= 1.10"),
        (datetime.date(2024, 3, 1), "= 2024-03-01"),
        (None, "x: NoneType = None"),
        ("héllo\n", "x: str, 6 characters\n'héllo\\n'"),
        ({"b", "c", "a"}, "3 items\n{'a', 'b', 'c'}"),
        ({"march": pd.DataFrame(DATA)}, "1 key\n- 'march': <pandas.DataFrame (4, 2)>"),
        (list(range(9)), "- 4\n… and 4 more"),
        (collections.namedtuple("Point", "x y")(1, 2), "- 'y': 2"),
        (scale, "x: function scale(x, factor=2, *rest, **options)\nMultiply."),
        (Path("data/a.csv"), "= data/a.csv"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_kind_of_value_is_described(value, expected):
    assert expected in profile("x", value)


def test_a_fitted_model_shows_its_parameters_and_features():
    from sklearn.dummy import DummyRegressor

    text = profile("model", DummyRegressor().fit(pd.DataFrame({"age": [1, 2]}), [1, 2]))
    assert "strategy='mean'" in text
    assert text.endswith("Features: age")


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_large_table_says_that_it_was_sampled(kind):
    text = profile("big", kind({"n": np.zeros(3_000_000, dtype="int8")}))
    assert "3,000,000 rows" in text
    assert "of a sample: 20,000 evenly spaced rows" in text


def test_a_large_array_is_sampled_without_being_copied():
    assert "in a sample of 100,000" in profile("big", np.broadcast_to(1.0, (100_000, 100_000)))


@pytest.mark.parametrize(
    "value",
    [
        pd.DataFrame("y" * 5_000, index=range(5), columns=[f"{n}{'c' * 99}" for n in range(500)]),
        {str(n) * 999: list(range(999)) for n in range(99)},
        "\ud800" * 100_000,
        10**10_000,
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_profile_is_bounded_and_can_be_encoded(value):
    assert 10 < len(profile("x", value).encode().decode()) <= MAX_CHARS


class Connection:
    def __init__(self):
        self.password = "hunter2"

    def __repr__(self):
        raise SystemExit


def test_unknown_objects_reveal_no_values_addresses_or_paths(tmp_path):
    loop = []
    loop.append(loop)
    numbers = iter([1, 2])
    assert profile("db", Connection()) == "db: tests.Connection\nAttributes: password"
    assert profile("x", [object(), tmp_path / "a.csv", loop]).splitlines()[1:] == [
        "- <object>",
        "- …/a.csv",
        "- [[<list of 1>]]",
    ]
    assert profile("np", np) == "np: module numpy"
    assert (profile("it", numbers), list(numbers)) == ("it: list_iterator", [1, 2])


def test_a_value_that_fails_to_be_described_still_has_its_type():
    class Broken(dict):
        def items(self):
            raise RuntimeError

    assert profile("x", Broken()) == "x: tests.Broken"


@pytest.mark.parametrize(
    ("kind", "said"),
    [(pd.DataFrame, "about 1,000,000 nulls"), (pl.from_pandas, " 1,000,000 nulls")],
)
def test_the_nulls_of_a_sampled_table_are_those_of_the_whole(kind, said):
    values = np.ones(2_500_000, dtype="float32")
    values[:1_000_000] = np.nan
    assert said in profile("big", kind(pd.DataFrame({"n": values})))
