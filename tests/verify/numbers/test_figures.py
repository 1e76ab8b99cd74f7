import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from nbsubagents.verify.english.wording import read
from nbsubagents.verify.numbers.matching import Value, states

amounts = st.floats(0.01, 1e9)
places = st.integers(0, 3)
quick = settings(max_examples=60)


def says(text, number):
    (figure,) = read(text)
    return states(figure, Value(number))


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("12.4%", 0.1244, 0.1246),
        ("$1.2M", 1_249_000, 1_251_000),
        ("1,204", 1204, 1.204),
        ("12,34,567", 1234567, 12),
        ("1\u202f204", 1204, 204),
        ("3.1e-4", 0.000312, 0.00312),
        ("3.1 × 10^-4", 0.000312, 3.1),
        ("−0.5", -0.5, 0.5),
        ("-$40", -40, 40),
        ("€ 2.5bn", 2.5e9, 2.5e6),
        ("fell 12%", -0.12, 0.12),
        ("a 12% increase", 0.12, -0.12),
        ("p < 0.001", 1e-30, 0.001),
        ("about 34,500", 34_530, 34_700),
        ("about 1,000", 1_040, 1_400),
        ("34,500", 34_500, 34_530),
        ("nearly 750", 740, 760),
        ("over 80%", 0.83, 0.79),
        ("none is above 8", 7.5, 8.6),
        ("25 bps", 0.0025, 0.25),
        ("1 in 5", 0.205, 0.25),
        ("two thirds of them", 0.66, 0.6),
        ("twenty-one", 21, 20),
        ("3x", 3.3, 3.6),
    ],
)
def test_figures_are_read_as_people_write_them(text, right, wrong):
    assert says(text, right)
    assert not says(text, wrong)


@pytest.mark.parametrize(
    "text",
    [
        "Q3",
        "SKU-104",
        "MPL-2.0 and LGPL-2.1",
        "section 2.1",
        "p95",
        "v2.1.0",
        "src/a.py:12",
        "https://a.org/2024/7",
        "5xx",
        "often weighty",
    ],
)
def test_names_with_digits_are_not_figures(text):
    assert read(text) == []


@quick
@given(amounts, places, st.sampled_from(["{}", "${}", "{} rows", "({})", "**{}**", "n={}."]))
def test_a_value_matches_its_own_rounding_and_not_the_next_digit(number, digits, frame):
    assert says(frame.format(f"{number:,.{digits}f}"), number)
    assert not says(frame.format(f"{number + 2 * 10**-digits:,.{digits}f}"), number)


@quick
@given(st.floats(1, 999), st.permutations([("K", 1e3), ("M", 1e6), (" billion", 1e9), ("", 1)]))
def test_a_scale_matches_only_its_own_size(number, scales):
    (suffix, scale), (_, other) = scales[:2]
    assert says(f"${number:.1f}{suffix}", number * scale)
    assert not says(f"${number:.1f}{suffix}", number * other)


@quick
@given(st.floats(0.01, 1), st.sampled_from([0.01, 0.1, 10, 100]))
def test_a_fraction_becomes_a_percentage_only_by_100(share, factor):
    assert says(f"{share:.2%}", share)
    assert not says(f"{share * factor:.2%}", share)


@quick
@given(st.floats(-1e30, 1e30), places)
def test_scientific_notation_keeps_sign_and_exponent(number, digits):
    assume(abs(number) > 1e-30)
    text = f"{number:.{digits}e}"
    assert says(text, number)
    assert says(text.replace("-", "−"), number)
    assert not says(text, -number)
    assert not says(text, number * 10)


@quick
@given(
    st.floats(0.01, 5),
    st.sampled_from(["fell {}", "was down by about {}", "saw a {} drop", "is {} lower"]),
    st.sampled_from(["rose {}", "grew in May by {}", "saw a {} increase", "is {} higher"]),
)
def test_direction_words_agree_with_the_sign(change, down, up):
    size = f"{change:.1%}"
    assert says(down.format(size), -change)
    assert says(up.format(size), change)
    assert not says(down.format(size), change)
    assert not says(up.format(size), -change)


@quick
@given(st.integers(1, 10**6), amounts)
def test_a_false_bound_or_a_far_approximation_never_matches(stated, number):
    assert number >= stated or not says(f"more than {stated}", number)
    assert number < stated or not says(f"under {stated}", number)
    assert abs(number - stated) <= max(stated * 0.05, 0.51) or not says(f"about {stated}", number)


@settings(max_examples=300)
@given(st.text("0123456789.,-−+$%eEkM:/ x^()İ\n", max_size=30))
def test_any_text_gives_figures_that_stand_where_they_say(text):
    for figure in read(text):
        assert text[figure.start : figure.end] == figure.text
        assert states(figure, Value(1.5)) in (True, False)
