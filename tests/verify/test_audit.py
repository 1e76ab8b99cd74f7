from pathlib import Path

import pytest
import yaml

from nbsubagents.schema.effects import Effects, FileRead, Search
from nbsubagents.schema.events import Claimed
from nbsubagents.schema.report import Claim, Evidence
from nbsubagents.verify.audit import count_words

MONTHLY = "m = orders.groupby(orders.date.dt.month).revenue.sum()\n"
REPORTS = yaml.safe_load(Path(__file__).with_name("reports.yaml").read_text(encoding="utf-8"))


@pytest.fixture
def claimed(world):
    world.brief = "Explain the last 90 days. The plan was $1.5M."
    world.claim("March revenue fell 8.8%.", MONTHLY + "m.pct_change()[3]")
    world.claim("153 orders were refunded.", "orders.refunded.sum()")
    world.claim("Free churns at 34.3%, pro at 10.3%.", "users.groupby('plan').churned.mean()")
    world.claim("221 orders exceed $1,000.", "(orders.revenue > 1000).sum()")
    world.claim("The window is 45 days.", source="src/churn.py:4", quote="INACTIVE_DAYS = 45")
    world.claim("There are 999 users.", "len(users)")
    return world


def flagged(world, text, value=None):
    return [item.text for item in world.audit(text, value).unchecked]


def test_a_report_that_keeps_to_its_claims_has_nothing_unchecked(claimed):
    text = """## 1. Summary
Revenue was down about 9% in March (claim 1), against a $1.5M plan over 90 days [1].
I see three causes: (1) refunds, (2) churn, and (3) price.

1. **153 refunds** [2, 3]; see claims 2 and 4.
2) Churn is 34% on free, 20.3% on basic and just over 10% on pro, with a 45-day window.
10. 221 orders were above $1K. SKU-104 and Q3's p95 are unaffected under pandas 3.1 or v2.4.1.

| # | Plan | Churn |
|---|---|---|
| 1 | free | 34.3% |
| 2 | pro | 10.3% |

Use `df.head(20)` on sales_2024.csv or 2024-export.csv, as in src/churn.py:4 and
[the guide](https://example.org/2019/77). Cause 2 matters most. It is served at example.com:8080.
```python
limit = 500  # lib/none.py:3
```"""
    assert flagged(claimed, text) == []


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("Refunds cost $91,000, or 7.9%.", ["$91,000", "7.9%"]),
        ("That is 153% more, $153 each, for 153 days.", ["153%", "$153", "153 days"]),
        ("There are 45 stores, 8.8 million visits and 90% uptime.", ["45", "8.8 million", "90%"]),
        ("March revenue rose 8.8%.", ["8.8%"]),
        ("Pro churns at 34.3% and free at 10.3%.", ["34.3%", "10.3%"]),
        ("There are 999 users, or 1,500.", ["999", "1,500"]),
        ("Two thirds of them left by 5 May 2023.", ["Two thirds", "5 May 2023"]),
        ("Margin is `37%`, and over 100 stores agree.", ["37%", "100"]),
        ("- 12 stores closed.\n| 17 | 18 |", ["12", "17", "18"]),
        ("Sales rose.Costs were 5.5M.", ["5.5M"]),
    ],
)
def test_a_figure_that_no_reproduced_claim_covers_is_marked_in_place(claimed, text, figures):
    unchecked = claimed.audit(text).unchecked
    assert [item.text for item in unchecked] == figures
    assert [text[slice(*item.span)] for item in unchecked] == figures


@pytest.mark.parametrize("report", REPORTS, ids=lambda report: report["brief"])
def test_a_whole_report_is_clean_until_a_figure_is_planted_in_it(world, report):
    world.brief = report["brief"]
    for text, evidence in report["claims"]:
        claim = world.claim(text, **({"code": evidence} if isinstance(evidence, str) else evidence))
        assert claim.verdict == "reproduced", claim.detail
    assert world.audit(report["text"]).unchecked == []
    for words, planted, figure in report["planted"]:
        assert figure in flagged(world, report["text"].replace(words, planted))


def test_a_figure_in_another_unit_or_direction_is_told_from_an_unclaimed_one(claimed):
    text = "The 8.8% matters. Revenue rose 8.8%. Refunds cost $153. We have 12 shops."
    assert [item.reason for item in claimed.audit(text).unchecked] == [
        "claim 1 has 8.8%, with another sign or direction",
        "claim 2 has 153, which is in another unit",
        "no reproduced claim covers it",
    ]


def test_a_loss_that_a_claim_gives_by_its_size_may_be_repeated_but_not_as_a_rise(world):
    world.claim("The gap costs 16,019.", MONTHLY + "{'gap': m[3] - m[2]}")
    assert flagged(world, "It is about −16,019. The 16,019 is at February's prices.") == []
    assert flagged(world, "Sales rose by 16,019.") == ["16,019"]


def test_numbers_in_a_typed_result_are_checked_too(claimed):
    value = {
        "change": -0.0877,
        "refunds": 153,
        "ok": True,
        "line": 4,
        "plans": [{"churn": 34.3, "note": "up 12%"}, {"churn": 0.5}],
    }
    unchecked = claimed.audit("", value).unchecked
    assert [(item.text, item.span) for item in unchecked] == [("12%", None), ("0.5", None)]
    assert "value.plans[1].churn" in unchecked[1].reason
    assert flagged(claimed, "", [0.0877, 154, 1e-07]) == ["0.0877", "154", "1e-07"]


def test_a_citation_must_exist_and_have_been_read(world):
    search = Search(tool="Grep", query={}, digest="0", shown={"src/load.py": [5]})
    read = FileRead(path="src/churn.py", digest="0", lines=(1, 10))
    world.call("Read", Effects(reads=[read], searches=[search]))
    world.ran("cat config.yaml")
    assert flagged(world, "`src/churn.py:8`, churn.py:4-5, src/load.py:5, config.yaml:2.") == []
    text = "src/churn.py:16, `src/load.py:99`, src/gone.py:1 and ../other.py:1"
    assert {item.text: item.reason for item in world.audit(text).unchecked} == {
        "src/churn.py:16": "the agent never read that line",
        "src/load.py:99": "the file has 6 lines",
        "src/gone.py:1": "there is no such file",
        "../other.py:1": "the file is outside what this agent may cite",
    }


def test_items_that_need_the_user_become_questions(world):
    text = """Done.
- **[Needs user decision]** Keep the
  refunds?
- Other news.
1. Drop West? [needs user decision]

### [Needs user decision]

- Net or gross?
- Which currency?

That is all.
[Needs user decision]: none."""
    expected = ["Keep the refunds?", "Drop West?", "Net or gross?", "Which currency?"]
    assert world.audit(text).questions == expected


def test_words_are_counted_without_markup():
    assert count_words("## Causes\n1. Price fell 8.8% — a lot\n- |a|b|\n|---|---|") == 8


def test_a_figure_that_only_the_brief_has_is_told_apart(world):
    world.brief = "Check this: 153 orders were refunded, which cost $91,000 against a 45-day limit."
    world.write("notes.txt", "Refunds take 12 days.")
    claims = [
        world.claim("The $91,000 is for 153 refunds.", "orders.refunded.sum()"),
        world.claim("They take 12 days of the 45 days.", source="notes.txt", quote="take 12 days"),
    ]
    assert [claim.verdict for claim in claims] == ["reproduced"] * 2
    text = "Yes: 153 refunds cost $91,000, in 12 days of 45 days, at 17 shops."
    found = world.audit(text, {"cost": 91000, "count": 153})
    assert [item.text for item in found.unchecked] == ["17"]
    assert [item.text for item in found.from_brief] == ["$91,000", "45 days", "91000"]
    assert [text[slice(*item.span)] for item in found.from_brief[:2]] == ["$91,000", "45 days"]


def test_bound_figures_back_a_typed_result_only_through_the_caller(world):
    bound = Claim(text="There are 77 shops.", evidence=Evidence(recipe="r"), verdict="reproduced")
    world.state.apply(Claimed(claim=bound))
    assert flagged(world, "There are 77 shops.", [77, 78]) == ["77", "77", "78"]
    found = world.audit("", [77, 78], backed_numbers=lambda number: number == 77)
    assert [item.text for item in found.unchecked] == ["78"]
