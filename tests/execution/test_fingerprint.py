import json
import os
import sqlite3
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.schema.errors import InputError
from tests.execution.rig import in_notebook

NOTEBOOK = """
import abc, collections, dataclasses, enum, functools, re, typing
import numpy as np, pandas as pd, polars as pl, pydantic
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
RATE = 0.2
T = typing.TypeVar("T")
class Colour(enum.Enum):
    RED = "r"
    BLUE = "b"
class Shape(abc.ABC, typing.Generic[T]):
    @abc.abstractmethod
    def area(self): ...
@dataclasses.dataclass(frozen=True)
class Point:
    x: int
    key: object = lambda: 1
    tags: frozenset = dataclasses.field(default_factory=frozenset)
class Line(pydantic.BaseModel):
    sku: str = pydantic.Field(min_length=1)
class Order(pydantic.BaseModel):
    lines: list[Line]
    colour: Colour = Colour.RED
    note: str | None = None
    @pydantic.field_validator("note")
    @classmethod
    def tidy(cls, note): return note
@functools.cache
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def tax(x): return [RATE * np.abs(y) for y in x if y not in {"a", "b", "c"}]
X = np.random.default_rng(0).normal(size=(40, 2)); y = X[:, 0] > 0
frame = pd.DataFrame({"s": ["a", None], "o": pd.Series([{"p", "q"}, 1], dtype=object)})
frame["cut"] = pd.cut([1, 5], 2)
frame["span"] = pd.interval_range(0, 2)
frame.index = pd.date_range("2024-01-01", periods=2, tz="Europe/Paris", freq="B")
order = Order(lines=[Line(sku="a")], note="n")
if USED:
    fib(10), Order.model_json_schema(), Shape.__annotations__, repr(Point(1)), repr(frame)
    order.note = "n"
    frame.index.is_unique, frame.loc["2024-01-01"], frame["span"].array.is_non_overlapping_monotonic
    pl.Series(["zz", "b"], dtype=pl.Categorical)
shared = dict(
    words={"alpha", "beta", "gamma", "delta"}, mixed={1, "a", ("b", 2), Colour.RED}, tax=tax,
    fib=fib, Shape=Shape, point=Point(1, tags=frozenset("abcd")), order=order, frame=frame,
    pattern=re.compile("a+"), counts=collections.defaultdict(lambda: 0, a=1),
    polars=pl.DataFrame({"c": pl.Series(["a", "b"], dtype=pl.Categorical)}),
    forest=RandomForestClassifier(3, random_state=0).fit(X, y),
    pipeline=make_pipeline(FunctionTransformer(lambda x: x), LogisticRegression()).fit(X, y),
    encoder=OneHotEncoder().fit([["a"], ["b"]]),
)
"""
KERNEL = """
import json, sys
from nbsubagents.execution.fingerprint import fingerprint
USED = int(sys.argv[1])
exec(compile("\\n" * 7 * USED + sys.argv[2], f"/tmp/ipykernel_{USED}/cell.py", "exec"))
print(json.dumps({name: fingerprint(name, value).digest for name, value in shared.items()}))
"""


def digest(value):
    return fingerprint("value", value).digest


def test_fingerprints_survive_a_kernel_restart():
    kernels = [
        subprocess.Popen(
            [sys.executable, "-c", KERNEL, used, NOTEBOOK],
            env={**os.environ, "PYTHONHASHSEED": f"1{used}"},
            stdout=subprocess.PIPE,
        )
        for used in "01"
    ]
    first, second = (json.loads(kernel.communicate()[0]) for kernel in kernels)
    assert first == second
    assert len(set(first.values())) == 14


def test_values_that_differ_have_different_fingerprints():
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    labelled = frame.copy()
    labelled.attrs["unit"] = "kg"
    values = [
        *(1, 1.0, True, "1", b"1", None, [1], (1,), {1}, frozenset({1}), {1: 1}, [[1]], [(1,)]),
        *(["ab", "c"], ["a", "bc"], {"a": 1, "b": 2}, {"b": 2, "a": 1}, bytearray(b"1"), len, max),
        *(np.zeros(4), np.zeros((2, 2)), np.zeros(4, "i8"), np.zeros(4, "M8[s]"), np.array(0.0)),
        *(np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 2], mask=[1, 0]), np.zeros((0, 3))),
        *(frame, labelled, frame[["b", "a"]], frame.T, frame[::-1], frame.astype("Int64")),
        *(frame.rename_axis("i"), frame.a, frame.a.rename("z"), frame[:0], frame[[]]),
        *(pd.Categorical(["a"]), pd.Categorical(["a"], ["a", "b"]), pd.array([0, None])),
        *(pd.array([None, 0]), pd.to_datetime([0]), pd.to_datetime([0], utc=True)),
        *(pd.arrays.SparseArray([0, 1]), pd.arrays.SparseArray([1, 0])),
        *map(pa.array, (["ab", "c"], ["a", "bc"], ["", None], [None, ""], [[1], []], [[], [1]])),
        *(pl.Series("a", [1]), pl.Series("b", [1]), pl.Series("a", [1], pl.Int128)),
        *(pl.Series([{"x": "a"}]), pl.Series([{"x": "b"}]), pl.LazyFrame({"a": [1]})),
    ]
    assert len(set(map(digest, values))) == len(values)


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        ("RATE = 2\ndef value(x): return [RATE * y for y in x]", "2", "3"),
        ("def inner(): return 2\ndef value(): return inner()", "2", "3"),
        ("def value(x=2): return x", "2", "3"),
        ("value = (lambda n: lambda: n)(2)", "2", "3"),
        ("value = lambda a, b: a + b", "+", "-"),
        ("class A:\n def f(self): return 2\nvalue = A()", "2", "3"),
        ("import enum\nclass value(enum.Enum):\n A = 2", "2", "3"),
        ("import pydantic as p\nclass value(p.BaseModel):\n a: int = p.Field(gt=2)", "2", "3"),
        ("import dataclasses as d\n@d.dataclass\nclass value:\n a: int = 2", "2", "3"),
        ("value = [2]\nvalue.append(value)", "2", "3"),
    ],
)
def test_editing_a_definition_changes_its_fingerprint(source, old, new):
    before, again, after = (
        digest(in_notebook(text)["value"]) for text in (source, source, source.replace(old, new))
    )
    assert before == again != after


@pytest.mark.parametrize("library", [pd, pl])
def test_one_cell_of_a_large_frame_changes_its_fingerprint(library):
    def frame(number, word):
        numbers, words = np.arange(300_000.0), ["word"] * 300_000
        numbers[271_828], words[271_828] = number, word
        return library.DataFrame({"n": numbers, "w": words})

    assert len({digest(frame(*cell)) for cell in [(0, "a"), (0, "a"), (1, "a"), (0, "b")]}) == 3


def test_layout_in_memory_does_not_count():
    numbers = np.arange(900_000.0).reshape(-1, 3)
    interleaved = pd.DataFrame(numbers, columns=list("abc"), copy=False)
    piecemeal = pd.DataFrame({"a": numbers[:, 0]}).assign(b=numbers[:, 1], c=numbers[:, 2])
    assert digest(interleaved) == digest(piecemeal) == digest(piecemeal.copy())
    assert digest(numbers) == digest(np.asfortranarray(numbers))
    assert fingerprint("numbers", numbers).size == pytest.approx(numbers.nbytes, rel=0.01)
    word = "a word"
    assert digest([word, word, [1]]) == digest([word, " ".join(word.split()), [1]])
    masked = pd.array([1, 2])
    masked[0] = None
    assert digest(masked) == digest(pd.array([None, 2]))


@settings(max_examples=50)
@given(st.data())
def test_chunk_borders_do_not_count(data):
    cell, kind = data.draw(
        st.sampled_from(
            [
                (st.text("abé", max_size=20), pa.string()),
                (st.booleans(), pa.bool_()),
                (st.dates(), pa.date32()),
                (st.lists(st.none() | st.integers(0, 9), max_size=3), pa.list_(pa.int64())),
                (st.fixed_dictionaries({"x": st.text("ab")}), pa.struct({"x": pa.string()})),
            ]
        )
    )
    whole = pa.array(data.draw(st.lists(st.none() | cell, max_size=12)), kind)
    cut = data.draw(st.integers(0, len(whole)))
    one, two = pa.chunked_array([whole]), pa.chunked_array([whole[:cut], whole[cut:]])
    assert digest(one) == digest(two)
    series = pl.Series(whole)
    assert digest(series) == digest(pl.concat([series[:cut], series[cut:]], rechunk=False))


def test_what_cannot_be_copied_is_named():
    deep = []
    for _ in range(100_000):
        deep = [deep]
    uses_lock = in_notebook("import threading\nlock = threading.Lock()\nf = lambda: lock")["f"]
    for value in (sqlite3.connect(":memory:"), {"a": threading.Lock()}, uses_lock, deep):
        with pytest.raises(InputError, match=r"^Cannot share 'thing': [^\n]+$"):
            fingerprint("thing", value)


def test_what_an_object_notes_for_itself_does_not_count():
    from sklearn.feature_extraction.text import CountVectorizer

    one, other = (CountVectorizer(stop_words=[word]).fit(["aa bb"]) for word in ("cc", "cc"))
    assert fingerprint("v", one) == fingerprint("v", other)
    counts = one.transform(["bb aa"])
    before = fingerprint("counts", counts)
    assert counts.has_canonical_format
    assert fingerprint("counts", counts).digest == before.digest
