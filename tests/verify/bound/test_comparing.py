from datetime import timedelta

import pytest

from tests.verify.bound.reports import day, judged, table, verdict

LABELS = ["North", "South", "North East", "bill_length_mm", "bill_depth_mm", "Adelie", 70, 82]
SATURDAY = day("2024-03-09 17:30:00")

# A figure, a value that it states, and one that it does not.
CASES = [
    ("12.4%", 0.1236, 0.1234),
    ("12.4%", 12.36, 1.236),
    ("12,4 %", 0.124, 0.125),
    ("%12,4", 0.124, 0.142),
    ("1%", 0.011, 0.9),
    ("4.2 pp", 0.042, 0.42),
    ("3 Prozentpunkte", 0.03, 0.04),
    ("12‰", 0.012, 0.12),
    ("25 bps", 0.0025, 0.0026),
    ("13,957", 13957, 13958),
    ("13.957", 13957.2, 13975),
    ("1 234 567,8", 1234567.8, 1234567.9),
    ("1’234.50", 1234.5, 1234.51),
    ("12,34,567", 1234567, 123456),
    ("١٬٢٣٤٫٥", 1234.5, 1234.6),
    ("１２．４％", 0.124, 0.125),
    ("１，２３４", 1234, 234),
    ("-$1,200.50", -1200.5, 1200.5),
    ("$-3", -3, 3),
    ("($1,234)", -1234, -1235),
    ("−0.79", -0.79, 0.79),
    ("+3.1%", 0.031, -0.031),
    ("r = 0.79", 0.79, -0.79),
    ("R² = .76", 0.759, 0.77),
    ("R2 = 0.76", 0.759, 2),
    ("**4,202 g**", 4201.75, 4201.4),
    ("43.9 mm", 43.92, 43.96),
    ("12 m", 12.2, 13),
    ("5 km", 5, 6),
    ("$3.2M", 3.24e6, 3.24e9),
    ("3,2 Mio. €", 3.24e6, 3.26e6),
    ("1,5 milliards", 1.5e9, 1.5e6),
    ("2.1 billion", 2.1e9, 2.1e12),
    ("14k", 13957, 1395),
    ("1.4万", 13957, 139570),
    ("1億2345万円", 123450000, 123460000),
    ("2.5 lakh", 250000, 25000),
    ("1.2e-5", 1.23e-5, 1.23e-6),
    ("4.4 × 10⁻¹⁰⁷", 4.37e-107, 4.37e-106),
    ("3×10^8", 2.9e8, 2.9e7),
    ("<0.001", 1e-9, 0.001),
    ("p < .05", 0.03, 0.06),
    ("≥ 10", 10, 9.9),
    ("<5%", 0.04, 0.5),
    ("< 10⁻⁶", 1e-9, 1e-5),
    ("over 50%", 0.55, 0.499),
    ("more than 3", 4, 3),
    ("at least 3", 3, 2),
    ("21 mil", 21_000, 22_000),
    ("21,4 mil. Kč", 21.4e6, 21.5e6),
    ("~340", 342, 346),
    ("14,000", 13957, 13457),
    ("1.8×", 1.79, 1.9),
    ("12 per 1,000", 0.012, 0.013),
    ("1 in 5", 0.21, 0.25),
    ("3:1", 3.04, 4),
    ("3rd", 3, 4),
    ("three", 3, 4),
    ("twenty-one", 21, 20),
    ("zwölf", 12, 11),
    ("second", 2, 1),
    ("none", 0, 1),
    ("1970", 70, 82),
    ("March", 3, 4),
    ("5 pm", 17, 16),
    ("10–12%", [0.1, 0.12], [0.1, 0.13]),
    ("10%-12%", [0.1, 0.12], [0.1, -0.12]),
    ("[-0.5, 1.2]", [-0.52, 1.21], [0.52, 1.21]),
    ("0.2 to 0.5", [0.2, 0.5], [-0.2, 0.5]),
    ("95% CI 1.2–3.4", [1.2, 3.4], [3.4, 1.2]),
    ("1.2–3.4 million", [1.2e6, 3.4e6], [1.2e3, 3.4e6]),
    ("152 (44%)", [152, 0.442], [152, 0.45]),
    ("2007–09", [2007, 2009], [2007, 2008]),
    ("2007-2009", [2007, 2009], [2007, 2008]),
    ("46.7 to 52.7", table(["", "v"], [0, 46.7], [1, 52.7]), table(["", "v"], [0, 46.7], [1, 5])),
    ("3.2 days", timedelta(days=3.21), timedelta(hours=3.21)),
    ("2h 15m", timedelta(minutes=135), timedelta(minutes=136)),
    ("1 day 02:15:00", timedelta(hours=26.25), timedelta(hours=2.25)),
    ("4,5 Stunden", timedelta(hours=4.5), timedelta(hours=5.4)),
    ("9 March 2024", SATURDAY, day("2024-03-08")),
    ("Saturday, Mar 9th", SATURDAY, day("2023-03-09")),
    ("9. März 2024", SATURDAY, day("2024-05-09")),
    ("09.03.2024", SATURDAY, day("2024-09-03")),
    ("2024-03-09", SATURDAY, day("2024-09-03")),
    ("2024年3月9日", SATURDAY, day("2024-09-03")),
    ("марта 2024 г.", day("2024-03"), day("2024-04")),
    ("Q1 2024", SATURDAY, day("2024-Q2")),
    ("the first quarter", SATURDAY, day("2024-Q2")),
    ("2024", SATURDAY, day("2023")),
    ("5:30 PM", SATURDAY, day("05:30:00")),
    ("March 2024", "2024-03", "2024-04"),
    ("Jan 2012 to Dec 2015", ["2012-01-01", "2015-12-31"], ["2012-01-01", "2015-11-30"]),
    ("Montag", "Monday", "Tuesday"),
    ("Deutschland", "Germany", "France"),
    ("north", "North", "South"),
    ("North East", "north_east", "North"),
    ("North", "NORTH", "North East"),
    ("Adélie", "Adelie", "North"),
    ("North and South", ["South", "North"], ["North", "Adelie"]),
    ("northern Adelie", ["Adelie", "northern"], ["South", "northern"]),
    ("2009 Q3", [2009, 3], [2009, 4]),
    ("March 2009", [2009, 3], [2008, 3]),
    ("11 August 2014", "2014/08/11", "2014/11/08"),
    ("百分之12.4", 0.124, 0.125),
    ("3割", 0.3, 0.4),
    ("1:23", 83, 84),
    ("18–25", "(18, 25]", "(18, 35]"),
    ("12.4%", "12.40%", "1.24%"),
    ("rose", True, False),
    ("False", False, True),
]


@pytest.mark.parametrize(("text", "true", "false"), CASES, ids=[case[0] for case in CASES])
def test_a_figure_states_its_value_and_no_other(text, true, false):
    assert verdict(text, true, labels=LABELS) == "reproduced"
    assert verdict(text, false, labels=LABELS) == "contradicted"


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("Norden", "North", "unsupported"),
        ("West Virginia", "Virginia", "unsupported"),
        ("non-smoker", "smoker", "unsupported"),
        ("A+", "A-", "unsupported"),
        ("Adelie penguins", "Adelie", "reproduced"),
        ("bill length", "bill_length_mm", "reproduced"),
        ("bill", "bill_length_mm", "unsupported"),
        ("two thirds", 0.66, "reproduced"),
        ("half", 0.7, "unsupported"),
        ("most", 0.7, "unsupported"),
        ("ponad 50%", 0.7, "unsupported"),
        ("152 of 344", 152, "unsupported"),
        ("13,950", 13952, "unsupported"),
        ("14,000", 14007, "unsupported"),
        ("2000", 1987, "unsupported"),
        ("100", 149, "contradicted"),
        ("3.2 million", 3.2, "unsupported"),
        ("43.9 mm", 43.9e6, "unsupported"),
        ("5 km", 5e9, "unsupported"),
        ("5,5 þúsund", 5500, "unsupported"),
        ("summer 2024", SATURDAY, "unsupported"),
        ("9 March 2024", day("2024-03"), "unsupported"),
        ("3.2", timedelta(days=3.2), "unsupported"),
        ("3", None, "unsupported"),
        ("3", table(["a", "b", "c"], [1, 2, 3], [4, 5, 6]), "unsupported"),
    ],
)
def test_it_contradicts_only_when_sure(text, value, expected):
    assert verdict(text, value, labels=LABELS) == expected


@pytest.mark.parametrize(
    ("around", "text", "value", "holds"),
    [
        ("about {} g", "4,200", 4201.75, True),
        ("etwa {}", "340", 342, True),
        ("{} %", "12.4", 0.124, True),
        ("{}–15.0%", "12.4", 0.124, True),
        ("{} rows", "12.4", 0.124, False),
        ("{} million", "3.2", 3.2e6, True),
        ("{} million", "3.2", 3.2, True),
        ("{} days", "3.2", timedelta(days=3.2), True),
        ("p < {}", "0.001", 1e-9, True),
        ("p < {}", "0.001", 0.002, False),
        ("age < {}", "30", 25, False),
        ("over {} years", "15", 15, True),
        ("r = {}", "0.79", -0.79, False),
        ("相关系数为{}。", "0.82", 0.8213, True),
        ("| a | Rate (%) |\n|--|--|\n| b | {} |", "12.4", 0.124, True),
        ("| a | n | % |\n|--|--|--|\n| b | {} | c |", "12.4", 0.124, False),
    ],
)
def test_what_stands_around_the_brackets_counts(around, text, value, holds):
    assert (verdict(text, value, around=around) == "reproduced") is holds


@pytest.mark.parametrize(
    ("text", "expression", "value", "holds"),
    [
        ("0.6", "abs(x - 0.6) < 0.1", True, False),
        ("about 0.6", "np.isclose(x, 0.6, atol=0.1)", True, False),
        ("0.6", "0.5 < x < 0.7", True, False),
        ("0.6", "x > 0.6", True, False),
        ("0.6", "abs(x - 0.6) < 0.01", True, True),
        ("0.6", "round(x, 1) == 0.6", True, True),
        ("over 50%", "share > .5", True, True),
        ("ponad 50%", "share > .5", True, True),
        ("over 60%", "share > .5", True, False),
        ("over 50%", "share < .5", True, False),
        ("over 50%", "share > .5 or n > 0", True, False),
        ("over 50%", "rich > 0.3", True, False),
        ("over 5%", "change < -0.05", True, True),
        ("more than 2×", "a > 2 * b", True, True),
        ("1%", "t.part.min()", 0.9, True),
        ("p < 0.001", "p < .001", True, True),
        ("p < 0.05", "significant", True, True),
        ("p < 0.01", "significant", True, False),
        ("rose in 2020", "s[2020] > s[2019]", True, True),
        ("$3.2M", "total / 1e6", 3.2, True),
        ("1,240%", "share * 100", 12.4, False),
        ("0.5%", "(df.a > 1).mean()", 0.5, False),
        ("0.5%", "df.inflation.min()", 0.5, True),
        ("Monday", "df.t.dt.dayofweek.mode()[0]", 0, True),
        ("Monday", "df.t.dt.dayofweek.mode()[0]", 1, False),
        ("North and South", "s.nlargest(2).index", ["South", "North"], False),
    ],
)
def test_the_code_bears_on_the_reading(text, expression, value, holds):
    code = ["alpha = 0.05", "significant = p < alpha", "rich = (df.x > 0.5).mean()"]
    code += ["t['part'] = 100 * t.n / t.n.sum()"]
    assert (verdict(text, value, expression, code=code) == "reproduced") is holds


def test_a_report_has_one_decimal_convention():
    report = judged("[1,234]`=a` and [0.5]`=b` and [1,234]`=c`", a=1234, b=0.5, c=1.234)
    assert [f.verdict for f in report.figures] == ["reproduced", "reproduced", "contradicted"]
    assert "decimal point" in report.figures[2].detail
    report = judged("[1.234]`=a` und [0,5]`=b` und [1,234]`=c`", a=1234, b=0.5, c=1.234)
    assert (report.decimal, report.claims[0].verdict) == (",", "reproduced")
