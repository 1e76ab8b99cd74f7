"""Every kind of column comes back from the store as it was."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from nbsubagents.execution.values import decode, encode

ARROW = [
    pa.array([[1, 2], None]),
    pa.array([[1], [2]], pa.large_list(pa.int8())),
    pa.array([[1], [2]], pa.list_(pa.int8(), 1)),
    pa.array([{"a": 1}, None]),
    pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
    pa.array([decimal.Decimal("1.10"), None]),
    pa.array(["a", None]).dictionary_encode(),
    pa.array(["a", None]),
    pa.array([b"ab", None], pa.binary(2)),
    pa.array([datetime.time(1), None]),
    pa.array([1, None], pa.timestamp("ms", "Europe/Paris")),
    pa.array([None, None]),
]
COLUMNS = [
    *map(pd.arrays.ArrowExtensionArray, ARROW),
    *(pd.array([1, 0], dtype) for dtype in ("boolean", "UInt8", "Float32", "float16", "m8[s]")),
    *(pd.array(["a", None], dtype) for dtype in ("string[pyarrow]", "str")),
    pd.interval_range(0, 2).array,
    pd.interval_range(pd.Timestamp("2024", tz="UTC"), periods=2).array,
    pd.period_range("2024", periods=2, freq="Q").array,
]


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.dtype))
def test_a_column_comes_back_alone_and_beside_others(column):
    frame = pd.DataFrame({"n": [1, 2], "c": column}, index=["x", "y"])
    pd.testing.assert_frame_equal(decode(*encode(frame)), frame)
    pd.testing.assert_series_equal(decode(*encode(frame.c)), frame.c)


@pytest.mark.parametrize("column", [pd.arrays.SparseArray([0.0, 1.5]), np.array([1j])])
def test_a_column_that_arrow_lacks_is_refused_when_it_is_stored(column):
    with pytest.raises(TypeError):
        encode(pd.DataFrame({"c": column}))
