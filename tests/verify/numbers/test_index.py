from hypothesis import given, settings
from hypothesis import strategies as st

from nbsubagents.verify.english.wording import read
from nbsubagents.verify.numbers.index import ValueIndex
from nbsubagents.verify.numbers.matching import Value, states

WORDS = ["", "about ", "nearly ", "over ", "at least ", "under ", "just over ", "fell ", "1 in "]
UNITS = ["", "%", " bps", "k", " minutes", " MB", " km", " per 1,000", " points"]
VALUES = [
    Value(sign * digits * 10.0**power, percent=True, time_units=frozenset({"hour"}), metric="m")
    for sign in (1, -1)
    for digits in (1, 1.2, 2, 4.9, 5, 8.3)
    for power in range(-4, 7)
]
INDEX = ValueIndex((value, value) for value in VALUES)


@settings(max_examples=200)
@given(
    st.sampled_from(WORDS),
    st.sampled_from(["0", "0.05", "1.2", "5", "12", "120", "5,000"]),
    st.sampled_from(UNITS),
)
def test_a_look_up_misses_no_value_that_the_figure_states(words, digits, unit):
    figure = read(words + digits + unit)[0]
    assert {value for value in VALUES if states(figure, value)} <= set(INDEX.near(figure))


def test_a_look_up_leaves_out_values_of_other_sizes():
    assert {abs(value.number) for value in INDEX.near(read("5,000")[0])} == {5000}
