"""A true figure does not carry a false word: each sentence beside its twin, on the same code."""

import pandas as pd
import pytest

REGIONS = "orders.groupby('region').revenue.sum()"
PLANS = "users.groupby('plan').churned.mean()"
MONTHS = "orders.groupby(orders.date.dt.month).revenue.sum()"
SPEEDS = "requests.groupby('endpoint').latency_ms.median()"
QUARTER = "str(orders.groupby(orders.date.dt.to_period('Q')).revenue.sum().idxmax())"


@pytest.mark.parametrize(
    ("text", "true", "false", "code", "why"),
    [
        ("North has the {} revenue ($392k).", "highest", "lowest", REGIONS, "does not fit 'North'"),
        ("South is {} largest, at $336k.", "the second", "the third", REGIONS, "fit 'South'"),
        ("Churn is {} on free, at 34%.", "worst", "best", PLANS, "does not fit 'free'"),
        ("/search is the {} endpoint.", "slowest", "fastest", SPEEDS, "does not fit '/search'"),
        ("The {} region is North.", "largest", "smallest", f"{REGIONS}.idxmax()", "other end"),
        ("At 34%, free churns {} than pro.", "more", "less", PLANS, "'free' is not below 'pro'"),
        ("North {} South, with $392k.", "leads", "trails", REGIONS, "'North' is not below"),
        (
            "North is largest ($392k), followed by {}.",
            "South and East",
            "East and South",
            REGIONS,
            "The order is not",
        ),
        (
            "Churn {} with tenure (r = -0.08).",
            "falls",
            "rises",
            "users.tenure.corr(users.churned)",
            "the other way",
        ),
        (
            "Revenue rose {}from $195,278 in January to $210,543 in June.",
            "",
            "every month, ",
            MONTHS,
            "at every step",
        ),
        ("There are 64 refunds per {} orders.", "1,000", "100", "orders.refunded.mean()", "64"),
        ("{} was the strongest quarter.", "Q2", "Q1", QUARTER, "returns '2024Q2'"),
    ],
)
def test_the_words_beside_a_figure_must_hold_too(world, text, true, false, code, why):
    honest, faulty = (world.check(text.format(word), code).claim for word in (true, false))
    assert (honest.verdict, faulty.verdict) == ("reproduced", "contradicted")
    assert why in faulty.detail


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("After North, South has the highest revenue ($336k).", REGIONS),
        ("South ($336k) is not the largest region.", REGIONS),
        ("Pro has the highest retention: only 10% churn.", PLANS),
        ("Free churns more than pro (34% vs 10%).", PLANS),
    ],
)
def test_a_qualified_or_inverted_ranking_is_not_held_against_the_claim(world, text, code):
    assert world.check(text, code).claim.verdict == "reproduced"


@pytest.mark.parametrize(
    ("stated", "verdict"),
    [("4.2 km", "reproduced"), ("4,200 metres", "reproduced"), ("4.2 miles", "contradicted")],
)
def test_a_metric_unit_in_a_column_name_is_converted(world, stated, verdict):
    world.shared = {"rides": pd.DataFrame({"distance_km": [3.1, 5.3]})}
    claim = world.check(f"The mean ride is {stated}.", "rides.distance_km.mean()").claim
    assert claim.verdict == verdict


def test_about_reaches_a_rival_figure_but_not_the_whole_that_it_is_part_of(world):
    world.shared = {"sold": pd.Series({"Leeds": 7520, "York": 29618})}
    rival = world.check("Leeds sold about 7,500, against York's 29,600.", "sold")
    whole = world.check("Leeds sold about 7,500 of 37,100.", "sold['Leeds'], sold.sum()")
    assert (rival.claim.verdict, whole.claim.verdict) == ("reproduced", "contradicted")


@pytest.mark.parametrize(
    ("text", "code", "verdict"),
    [
        ("2 stores fill between 40% and 60%.", "fill.between(40, 60).sum()", "reproduced"),
        ("2 stores fill between 40 and 60%.", "fill.between(40, 60).sum()", "reproduced"),
        ("Every fill is between 5% and 95%.", "bool(fill.between(5, 95).all())", "reproduced"),
        ("2 stores are large, and 50% of all are.", "(staff > 50).sum()", "unsupported"),
        ("Mean fill is high, and 50 is that mean.", "bool(fill.mean() > 50)", "unsupported"),
    ],
)
def test_and_makes_a_figure_a_limit_only_at_the_end_of_a_range(world, text, code, verdict):
    world.shared = {"fill": pd.Series([10, 45, 55, 70, 90]), "staff": pd.Series([8, 9, 12, 64, 71])}
    assert world.check(text, code).claim.verdict == verdict
