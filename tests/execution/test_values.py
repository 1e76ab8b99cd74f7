import datetime
import decimal
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbsubagents.execution.values import decode, encode

SALES = pd.DataFrame(
    {
        "region": ["N", "S", None, "N"],
        "amount": [1.5, np.nan, 3.0, 9.0],
        "units": pd.array([1, None, 3, 4]),
        "day": pd.date_range("2024-01-30", periods=4, tz="Europe/Paris"),
        "month": pd.period_range("2024-01", periods=4, freq="M"),
        "extra": [{"a": 1}, [1, 2], "x", None],
    }
)
KEYS = st.none() | st.integers() | st.text() | st.just("$type") | st.dates() | st.binary()


def round_trip(value):
    return decode(*encode(value))


@pytest.mark.parametrize(
    "frame",
    [
        SALES,
        SALES[:0],
        SALES[[]],
        SALES[["amount", "amount"]],
        SALES[["extra"]],
        SALES.set_index(["region", "month"]),
        SALES.set_index("extra"),
        SALES.describe(),
        SALES.T,
        SALES.groupby(pd.cut(SALES.amount, 2), observed=False).agg({"amount": ["sum", "max"]}),
        SALES.pivot_table("amount", "region", "month"),
        SALES.resample("D", on="day")[["amount"]].sum(),
        pd.DataFrame(np.eye(2)),
        pd.DataFrame(),
    ],
)
def test_a_pandas_frame_comes_back_exactly(frame):
    pd.testing.assert_frame_equal(round_trip(frame), frame)


def test_series_arrays_and_other_tables_come_back():
    for series in (SALES.amount, SALES.iloc[0], SALES.region.value_counts(), pd.Series([1])):
        pd.testing.assert_series_equal(round_trip(series), series)
    pd.testing.assert_index_equal(round_trip(SALES.columns), SALES.columns)
    pd.testing.assert_extension_array_equal(round_trip(SALES.units.array), SALES.units.array)
    for array in (np.eye(2), np.array(["a"]), np.array([[1, "a"]], object), np.zeros(1, "M8[D]")):
        np.testing.assert_array_equal(round_trip(array), array, strict=True)
    polars = pl.DataFrame({"a": [[1]], "e": pl.Series(["x"], dtype=pl.Enum(["x", "y"]))})
    assert round_trip(polars).schema == polars.schema
    for table in (polars, polars["a"], pa.table({"a": [1]})):
        assert round_trip(table).equals(table)
    nested = round_trip({"n": np.int64(3), "f": SALES, "t": np.datetime64("2024-01-02")})
    assert (nested["n"], nested["t"]) == (3, datetime.datetime(2024, 1, 2))
    pd.testing.assert_frame_equal(nested["f"], SALES)


@settings(max_examples=30)
@given(
    st.recursive(
        KEYS | st.floats(allow_nan=False) | st.timedeltas() | st.just(decimal.Decimal("1.10")),
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(KEYS, inner),
        max_leaves=6,
    )
)
def test_plain_values_keep_their_types(value):
    assert repr(round_trip(value)) == repr(value)


def test_other_objects_are_refused():
    cycle = []
    cycle.append(cycle)
    for value in (object(), len, cycle, pd.Series([object()]), pl.Series([len], dtype=pl.Object)):
        with pytest.raises(TypeError):
            encode(value)


def arrow_stream(table, **options):
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return sink.getvalue()


def test_hostile_bytes_run_nothing_and_fill_no_memory(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.save(objects := io.BytesIO(), np.array([Trap()]), allow_pickle=True)
    endless = pa.table({"a": pa.Array.from_buffers(pa.null(), 10**9, [None])})
    for format, data, reason in [
        ("npy", objects.getvalue(), "Object arrays"),
        ("pickle", pickle.dumps(Trap()), "unknown format"),
        ("pandas", pickle.dumps(Trap()), "not a valid"),
        ("pandas", encode(SALES)[1][:-200], "not a valid"),
        ("json", b"[" * 100_000, "recursion"),
        ("json", b'{"$type": "eval", "value": "1"}', "eval"),
        ("arrow", arrow_stream(pa.table({"a": [0] * 99}), compression="zstd"), "compressed"),
        ("arrow", arrow_stream(endless), "more rows"),
    ]:
        with pytest.raises(ValueError, match=reason):
            decode(format, data)
    assert not (tmp_path / "sprung").exists()
