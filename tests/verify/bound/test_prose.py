import pytest

from nbsubagents.schema.recipe import Computed
from nbsubagents.schema.report import Unchecked
from nbsubagents.verify.bound import Draft, agrees, blanked, blanks, repeats, states_number, unbound
from tests.verify.bound.reports import computed, day, judged, proof, table

BOUND = "[12.4%]`=rate` of [13,957]`=n` on [9 March 2024]`=when`, [0.37]`=typed`, [ok]`=n > 250`. "
PROOF = proof(
    {
        "rate": 0.1236,
        "n": 13957,
        "when": day("2024-03-09"),
        "typed": Computed(kind="number", value=0.37, fault="typed"),
        "n > 250": True,
    },
    code=[
        "old = df.query('age >= 65')",
        "cut = df.x.quantile(0.8) > 0.07",
        "typed = 0.37",
        "more, t = 1.35**slope, ppf(0.97)",
    ],
    labels=[70, "18-24"],
    range_ends=[172.1, "2007-11-09"],
)


def left(text, earlier=()):
    return [item.text for item in unbound(Draft(BOUND + text).judge(PROOF), PROOF, earlier)]


@pytest.mark.parametrize(
    "text",
    [
        "About 12%, or 0.124, of 14,000 (14k). @rate[12.36] @n[13957]",
        "On March 9, or 2024-03-09, in 2024; 2024年3月9日",
        "Aged 65, over 7% or 0.07, the top 20%, at least 250.",
        "With 35% more power. The intervals are 94%.",
        "Model year 1970, ages 18–24, from 172 mm, since 9 Nov 2007.",
        "The 95% CI, IC à 95 %, 95%-Konfidenzintervall, R², Q3, CO2 and per 100,000, at α = 0.05.",
        "The top 5 and the middle 50%; the interval excludes 0.",
        "pandas 2.2.1, src/a.py:33, `x = 44`\n\n3. Third\n```\n55\n```",
    ],
)
def test_excused_figures_pass_quietly(text):
    assert left(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is 12.5% of 13,975, or -12.4%.", ["12.5%", "13,975", "-12.4%"]),
        ("With 135% more, or 36%.", ["135%", "36%"]),
        ("As typed, 0.37.", ["0.37"]),
        ("Some 70% and 172%.", ["70%", "172%"]),
        ("相关系数为0.82，共有３４４只。", ["0.82", "３４４"]),
        ("Es sind 1.234.567 € und 0,79.", ["1.234.567", "0,79"]),
        ("On 10 March 2024 or 2024-03-10.", ["10 March 2024", "2024-03-10"]),
        ("With p < 0.001 and $3.2M.", ["0.001", "$3.2M"]),
    ],
)
def test_other_figures_are_unbound(text, expected):
    assert left(text) == expected


def test_an_earlier_figure_may_be_repeated_if_it_was_reproduced():
    assert left("Still 0.79 and 41.", judged("[0.79]`=r` [41]`=n`", r=0.79, n=40).figures) == ["41"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("41%", True),
        ("0.412", True),
        ("1,200", True),
        ("1.2k", True),
        ("3 May 2021", True),
        ("42%", False),
        ("1200%", False),
        ("4 May 2021", False),
        ("12", False),
    ],
)
def test_finds_a_figure_in_the_brief(text, expected):
    brief = "Is churn 41.2% among 1200 users since 2021-05-03?"
    assert repeats(Unchecked(text=text, reason=""), brief) is expected


def test_a_typed_number_is_stated_at_its_own_digits():
    figures = Draft(BOUND).judge(PROOF).figures
    assert all(states_number(n, figures) for n in (0.1236, 0.12, 12.36, 13957, 13957.0, 2024))
    assert not any(states_number(n, figures) for n in (0.13, -0.12, 14000, 0.37, 0, float("nan")))


def test_blanks_keep_the_unit_and_no_trace_of_the_value():
    report = judged(
        "[North]`=a` [rose]`=b` [-12.4%]`=c` to [$3.2M]`=d`, [3rd]`=e` at [45 m]`=f` in "
        "[March]`=g`, p [<0.001]`=h`, [1–2 kg]`=i`. North's 12% and 3,200,000 beat 77.5 and 65."
        "\n`=t`",
        a="North",
        b=True,
        c=-0.124,
        d=3.2e6,
        e=3,
        f=45,
        g=day("2024-03"),
        h=1e-9,
        i=[1, 2],
        t=table(["k", "v"], [65, 77.5]),
    )
    assert blanked(report.text, report.claims) == (
        "[#1 name] [#2 true? rose] [#3 %] to [#4 $], [#5] at [#6 m] in [#7 date], p [#8], "
        "[#9 numbers kg]. [#1 name]'s [#3 %] and [#4] beat [left out] and 65.\n\n"
        "(A table is left out here.)"
    )
    assert blanks(report.claims)[4].text == "$3.2M"


def test_a_share_in_words_is_asked_for_as_a_share():
    report = judged("[One in five]`=a` left, in [February 2000]`=b`.", a=0.2, b="Feb 2000")
    assert [figure.verdict for figure in report.figures] == ["reproduced"] * 2
    assert blanked(report.text, report.claims) == "[#1 share] left, in [#2 name]."


def test_a_minus_sign_among_words_must_be_in_their_test():
    values = {"(x > 5).all()": True, "(x > -5).all()": True}
    report = judged("[All over -5]`=(x > 5).all()`. [All over -5]`=(x > -5).all()`.", **values)
    assert [figure.verdict for figure in report.figures] == ["unsupported", "reproduced"]


def test_a_repeat_in_code_is_blanked_too():
    report = judged('[p = 0.03]`=p`, [12]`=n`. @n[12]\n```\n{"p": 0.031}\n```', p=0.0312, n=12)
    assert blanked(report.text, report.claims) == '[#1 p], [#2]. @n[[#2]]\n```\n{"p": [#1]}\n```'


@pytest.mark.parametrize(
    ("message", "first", "same", "other"),
    [
        ("[12,4]`=x` %", 12.36, 0.1241, 0.13),
        ("[$3.2M]`=x/1e6`", 3.21, 3.19e6, 3.4e6),
        ("[over 50%]`=x>.5`", True, True, False),
        ("[North]`=x`", "North", "north", "South"),
        ("[5]`=x`", 5, 5.0, Computed(kind="number", value=5, fault="typed")),
        ("[5]`=x`", 5, 5.0, True),
    ],
)
def test_agreement_with_a_second_analysis(message, first, same, other):
    draft = Draft(message)
    [figure] = draft.judge(proof({draft.expressions[0]: first})).figures
    assert agrees(figure, computed(same))
    assert not agrees(figure, computed(other))
