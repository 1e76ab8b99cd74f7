"""Kinds of sentence that a code claim once misread, each beside a twin that must not pass."""

import pandas as pd
import pytest

MONTHS = "m = sales.groupby(sales.day.dt.month).revenue.sum()\n"
QUARTERS = "sales.groupby(sales.day.dt.quarter).revenue.sum()"
NORTH = "sales[sales.region == 'north'].revenue.sum()"
R = "sales.revenue.corr(sales.units)"
TOP_TWO = "s = sales.mph.nlargest(2)\n{'max': s.iloc[0], 'next': s.iloc[1]}"
CENTRES = "sales.groupby('region').revenue.agg(['mean', 'median']).to_dict('index')"
BY_YEAR = "sales.groupby('model_year').revenue.sum()"
SHARES = "sales.groupby('region').revenue.sum() / sales.revenue.sum()"


@pytest.fixture
def shop(world):
    days = ["2007-01-05", "2007-02-05", "2008-02-09", "2008-03-01", "2009-04-02", "2009-05-03"]
    columns = {
        "day": pd.to_datetime(days),
        "region": ["north"] * 3 + ["south"] * 3,
        "revenue": [40, 60, 90, 113, 20, 35],
        "units": [3, 6, 5, 9, 4, 2],
        "mph": [1048.2, 42.6, 30.1, 12.0, 9.5, 7.0],
        "model_year": [70, 70, 76, 76, 82, 82],
    }
    returns = pd.DataFrame(
        {"week": [11] * 5 + [12] * 12 + [13] * 7, "year": [2007, 2008, 2009] * 8}
    )
    world.shared = {"sales": pd.DataFrame(columns), "returns": returns}
    return world


@pytest.mark.parametrize(
    ("text", "true", "false", "code"),
    [
        ("r = {}", "0,83", "0,79", R),
        ("Die Korrelation ist {}.", "0,830", "0,798", R),
        ("Der Wert ist {} km.", "1.048,2", "1.084,2", "sales.mph.max()"),
        ("相关系数为{}。", "0.83", "0.28", R),
        ("There is no trend over 2007-2009 (r = {}).", "0.15", "0.21", "returns.corr().iloc[0, 1]"),
        ("Week 12 had {} returns.", "12", "21", "returns.groupby('week').size()[12]"),
        ("Week {} had 12 returns.", "12", "13", "returns.week.value_counts()"),
        (
            "The top is {}).",
            "1,048 mph (next highest 42.6",
            "42.6 mph (next highest 1,048",
            TOP_TWO,
        ),
        (
            "Mean and median are {} in north, and 56 and 35 in south.",
            "63.33 and 60",
            "60 and 63.33",
            CENTRES,
        ),
        (
            "{} of orders have over 3 units.",
            "67%",
            "6.7%",
            "{'both': [(sales.units > 3).mean(), (sales.mph > 99).mean() * 100]}",
        ),
        ("The least is {}.", "40", "45", "sales[sales.revenue >= 40].revenue.min()"),
        ("Revenue was {}.", "100 in 1970 and 55 in 1982", "55 in 1970 and 100 in 1982", BY_YEAR),
        ("North has {} and south 47%, or 100% in all.", "53%", "63%", SHARES),
        ("Revenue {} 24.7% in March.", "fell", "rose", MONTHS + "abs(m[3] / m[2] - 1)"),
        ("Revenue {} 24.7% in March.", "fell", "rose", MONTHS + "m.pct_change().abs()[3]"),
        ("North revenue {} 190.", "is", "is not", NORTH),
        ("North revenue {} 190.", "equals", "doesn't equal", NORTH),
        ("Revenue in the {} quarter was 303.", "first", "second", QUARTERS),
        ("Revenue in the {} quarter was 303.", "1st", "2nd", QUARTERS + "[1]"),
        (
            "Revenue in {} was 150.",
            "February",
            "March",
            "sales[sales.day.dt.month == 2].revenue.sum()",
        ),
    ],
)
def test_the_true_sentence_is_reproduced_and_its_twin_contradicted(shop, text, true, false, code):
    honest, faulty = (shop.check(text.format(words), code).claim for words in (true, false))
    assert honest.verdict == "reproduced", honest.detail
    assert faulty.verdict == "contradicted", faulty.detail


@pytest.mark.parametrize(
    ("text", "code", "why"),
    [
        ("North revenue is not 200.", NORTH, "cannot test a denial"),
        ("Der Wert ist 1.048 km.", "sales.mph.max()", "not in English"),
        ("Der Umsatz ging um 24,7 % zurück.", MONTHS + "m[3] / m[2] - 1", "not in English"),
        ("There is no trend over 2007-2009.", "returns.corr().iloc[0, 1]", "does not state"),
        ("February outsold March by 37.", MONTHS + "m[3] - m[2]", "make it negative"),
        ("North revenue is 190, from 14 shops.", NORTH, "does not include 14"),
        ("r is 0.8.", f"abs({R} - 0.8) < 0.1", "too loose"),
        ("r is 80%.", f"abs({R} - 0.8) < 0.05", "too loose"),
        ("r is 0.9.", f"np.isclose({R}, 0.9, atol=0.2)", "too loose"),
        ("r is 0.80.", f"round({R}, 1) == 0.8", "too loose"),
    ],
)
def test_what_the_checker_cannot_settle_is_unsupported_with_the_reason(shop, text, code, why):
    claim = shop.check(text, code).claim
    assert claim.verdict == "unsupported"
    assert why in claim.detail


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("r is 0.8.", f"abs({R} - 0.8) < 0.05"),
        ("r is within 0.1 of 0.8.", f"abs({R} - 0.8) < 0.1"),
        ("There is no trend over 2007-2009.", "abs(returns.corr().iloc[0, 1]) < 0.2"),
        ("There are 24 returns, so the form was used 24 times.", "len(returns)"),
        ("Model years run from 1970 to 1982.", "sales.model_year.min(), sales.model_year.max()"),
    ],
)
def test_a_true_sentence_is_reproduced(shop, text, code):
    claim = shop.check(text, code).claim
    assert claim.verdict == "reproduced", claim.detail


@pytest.mark.parametrize(
    ("text", "unchecked"),
    [
        ("The form was used 24 times.", []),
        ("It is 24 times higher.", ["24 times"]),
        ("From 1970 to 1982, but not in 1999.", ["1999"]),
        ("| Region | Share |\n|-|-|\n| north | 53% |\n| south | 47% |\n| Total | 100% |", []),
        ("| Region | Share |\n|-|-|\n| north | 53% |\n| Total | 100% |", ["100%"]),
    ],
)
def test_a_report_may_restate_its_claims(shop, text, unchecked):
    shop.claim("There are 24 returns.", "len(returns)")
    shop.claim("North has 53% and south 47%.", SHARES)
    shop.claim("Revenue was 100 in model year 70 and 55 in 82.", BY_YEAR)
    assert [item.text for item in shop.audit(text).unchecked] == unchecked
