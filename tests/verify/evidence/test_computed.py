import json

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("text", "code", "verdict", "words"),
    [
        ("Churn is 31%.", "users.churned.mean()", "contradicted", "gives 0.2526667, not 31%"),
        ("Churn is 25%, up 4%.", "users.churned.mean()", "unsupported", "does not include 4%"),
        ("It rose 0.08.", "users.tenure.corr(users.churned)", "contradicted", "sign disagrees"),
        ("Pro: 740.", "users.plan.value_counts()", "contradicted", "for 'free', not for 'pro'"),
        ("Churn is 12.4%.", "0.124", "unsupported", "reads no shared variable"),
        ("Churn is 12.4%.", "len(users) * 0 + 0.124", "unsupported", "typed into the code"),
        ("12.4% of 1,500.", "0.124, len(users)", "unsupported", "12.4% is typed into the code"),
        ("0 rows.", "users.drop(users.index, inplace=True)\nlen(users)", "unsupported", "alters"),
        ("There are 5.", "len(kept)", "unsupported", "NameError: name 'kept' is not defined"),
        ("There are 5.", "users.tenure", "unsupported", "more than 120 values"),
        ("There are 5.", "users[:0].tenure.mean()", "unsupported", "None or NaN"),
        ("There are 5.", "import sys\nsys.exit(len(users))", "unsupported", "SystemExit"),
        ("Churn is bad.", "users.churned.mean()", "unsupported", "Put the value in the text"),
    ],
)
def test_a_failed_code_claim_says_what_to_fix(world, text, code, verdict, words):
    checked = world.check(text, code)
    assert checked.claim.verdict == verdict
    assert words in f"{checked.claim.detail} {checked.advice}"


def test_the_observed_value_is_strict_json_without_what_was_typed_in(world):
    code = (
        "{'n': len(users), 'nan': users[:0].tenure.mean(), 'typed': 7.5, 'on': orders.date.max()}"
    )
    claim = world.claim("There are 1,500 users.", code)
    assert claim.verdict == "reproduced"
    assert claim.observed == {"n": 1500, "nan": None, "typed": None, "on": "2024-06-30"}
    assert json.loads(claim.model_dump_json())["observed"] == claim.observed


def test_values_of_any_kind_can_be_shared(world):
    from sklearn.linear_model import LinearRegression

    world.shared = {
        "model": LinearRegression().fit([[0], [1]], [0, 0.25]),
        "records": [{"ms": 10}, {"ms": 30}],
        "stamps": np.array(["2024-01-01", "2024-03-05"], "datetime64[ns]"),
        "yearly": pd.Series([5, 9], index=[2023, 2024]),
    }
    claims = [
        world.claim("The slope is 25%.", "model.coef_[0] * 100"),
        world.claim("The mean is 20 ms.", "sum(r['ms'] for r in records) / len(records)"),
        world.claim("It ends on March 5.", "stamps.max()"),
        world.claim("There were 5 in 2023 and 9 in 2024.", "yearly"),
        world.claim("There were 9 in 2023 and 5 in 2024.", "yearly"),
    ]
    assert [claim.verdict for claim in claims] == ["reproduced"] * 4 + ["contradicted"]


def test_a_fresh_worker_keeps_nothing_from_one_claim_to_the_next(world):
    world.isolated = True
    first = world.claim("There are 1,500 users.", "import builtins\nbuiltins.n = len(users)\nn")
    second = world.claim("There are 1,500 users.", "users.shape\nn")
    typed = world.claim("Churn is 12.4%.", "124 / 1000 if len(users) else 0")
    assert [c.verdict for c in (first, second, typed)] == ["reproduced", *["unsupported"] * 2]
    checked = world.check("The file has 5 lines.", "len(open('data/stores.csv').readlines())")
    assert checked.claim.verdict == "reproduced"
    assert [read.path for read in checked.effects.reads] == ["data/stores.csv"]
