"""Each exercise accepts right answers of any form, and gives each likely mistake its own hint."""

import importlib
import re
from collections import Counter

import pandas as pd
import pytest

from tests.lessons.running import COURSE, LESSONS, read

pytestmark = pytest.mark.lessons


class FromOrders:
    """An answer that is made from the course's orders, once those are at hand."""

    def __init__(self, code):
        self.code = code

    def value(self, orders):
        large = (orders.revenue >= 500).rename("large")
        names = {"orders": orders, "large": large, "march": orders[orders.month == "2025-03"]}
        return eval(self.code, names | {"pd": pd, "safe": orders.drop(columns="customer")})


SAFE = FromOrders("safe")
SETTINGS = "tools: Read, Grep\nmodel: haiku\nmaxTurns: 8"


def rates(table):
    return table.pivot_table("cancelled", "plan", "first_box", "mean")


def ratio(table):
    overall = table.groupby("first_box").cancelled.mean()
    return overall["late"] / overall["on time"]


def first_rows(table, keep="first"):
    return table[~table.email.str.strip().str.lower().duplicated(keep=keep)]


def blanked(table, low=1, high=110):
    return table.assign(age=table.age.where(table.age.between(low, high)))


def tidied(table):
    table = table.assign(email=table.email.str.strip().str.lower())
    return blanked(table.groupby("email", as_index=False).first()).astype({"age": "Int64"})


def in_place(table):
    table["age"] = blanked(table).age
    return first_rows(table)


RIGHT = [
    (1, ["Harbor Hotels", 6240]),
    (1, [" harbor  hotels", "$6,240"]),
    (1, ["HARBOR HOTELS", "6240.00 dollars"]),
    (1, ["Harbor Hotels", pd.Series([6240.0])]),
    (2, [SAFE, "CE"]),
    (2, [FromOrders("orders[['date', 'revenue']].query('date >= \"2025-02\"')"), "e, c, g"]),
    (2, [FromOrders("orders.groupby(['month', large]).revenue.sum()"), ["C", "E"]]),
    (2, [FromOrders("orders.pivot_table('revenue', 'month', large, 'sum').round()"), "CE"]),
    (2, [FromOrders("orders.pivot_table('revenue', large, 'month', 'sum')"), "CE"]),
    (2, [FromOrders("orders.pivot_table(['revenue'], large, 'month', 'sum')"), "CE"]),
    (2, [FromOrders("safe.set_index('month', drop=False)"), "CE"]),
    (2, [FromOrders("orders.groupby([orders.date.dt.month_name(), large]).revenue.sum()"), "CE"]),
    (
        2,
        [
            FromOrders(
                "orders.assign(big=orders.revenue * large)"
                ".groupby(orders.date.dt.month)[['revenue', 'big']].sum()"
            ),
            "CE",
        ],
    ),
    (3, ["J", "B", "I", "G"]),
    (3, ["D", "B", "I", "G"]),
    (3, ["d", " b", "m", "g"]),
    (4, [{2: 68964.9, 4: 38.12}]),
    (4, [{"4": "$38.12", "2": "$68,965"}]),
    (4, [FromOrders("{2: march.revenue.sum(), 4: march.revenue[march.channel == 'app'].mean()}")]),
    (5, [SETTINGS, "C", "E"]),
    (
        5,
        ["---\nname: b\ntools: [Glob, Read]\nmodel: claude-haiku-4-5\nmaxTurns: 10\n---", "c", "e"],
    ),
    (5, [SETTINGS.replace("Grep", "Grep, Bash") + "\ndisallowedTools: Bash", "C", "E"]),
    (6, [lambda t: t.change.sum() if t.ok.all() else None]),
    (6, [lambda t: sum(t.change) if all(t.ok & (t.status == "done")) else None]),
    (6, [lambda t: None if len(t[~t.ok]) else float(t["change"].sum(skipna=False))]),
    (7, [lambda total: total(5000, "WELCOME10") == 4500]),
    (7, [lambda total: total(5500, code="welcome10") < 5000]),
    (7, [lambda total: total(6000, "STAFF40", is_staff=True) == 3600 and total(100) == 600]),
    (8, [lambda t: (rates(t)["late"] >= 2 * rates(t)["on time"]).all()]),
    (8, [lambda t: all(ratio(plan) >= 2 for _, plan in t.groupby("plan"))]),
    (8, [lambda t: (rates(t)["on time"] / rates(t)["late"]).max() <= 0.5]),
    (9, [lambda t: blanked(first_rows(t))]),
    (9, [lambda t: first_rows(blanked(t)).sort_values("region").assign(note="")]),
    (9, [tidied]),
]

WRONG = [
    (1, ["Cafe Lumen", 6240], "Which wholesale customer"),
    (1, ["not Harbor Hotels", 6240], "Which wholesale customer"),
    (1, ["harbor hotels", 6108], "whole channel"),
    (1, ["Harbor Hotels", -6240], "positive"),
    (1, ["Harbor Hotels", 6228], "February alone"),
    (1, ["Harbor Hotels", float("nan")], "February alone"),
    (1, ["Harbor Hotels", "a lot"], "Give one number"),
    (1, ["Harbor Hotels", pd.Series([6228, 6240])], "Give one number"),
    (2, ["orders", "CE"], "should be a DataFrame"),
    (2, [FromOrders("orders"), "CE"], "A customer could"),
    (2, [FromOrders("orders.set_index('customer')"), "CE"], "A customer could"),
    (2, [FromOrders("safe.assign(who=orders.customer.str[1:])"), "CE"], "A customer could"),
    (2, [FromOrders("safe[:0]"), "CE"], "all the revenue"),
    (2, [FromOrders("safe[safe.month == '2025-01']"), "CE"], "all the revenue"),
    (2, [FromOrders("safe[large]"), "CE"], "all the revenue"),
    (2, [FromOrders("safe.sample(500, random_state=0)"), "CE"], "all the revenue"),
    (2, [FromOrders("orders[['revenue']]"), "CE"], "all the revenue"),
    (2, [FromOrders("orders.groupby('month').revenue.sum()"), "CE"], "from large orders"),
    (2, [FromOrders("orders.groupby(['month', 'channel']).revenue.sum()"), "CE"], "from large"),
    (2, [SAFE, "80000 500"], "letters from A to H"),
    (2, [SAFE, "BC"], "what period"),
    (2, [SAFE, "CDE"], "names a customer"),
    (2, [SAFE, "EH"], "Which column"),
    (2, [SAFE, "ABCDEFGH"], "variable `target`"),
    (2, [SAFE, "C"], "the target"),
    (2, [SAFE, "E"], "what a large order is"),
    (3, ["app revenue review 10 19 cause only line", "B", "I", "G"], "letters from A to M"),
    (3, ["F", "B", "I", "G"], "The cause is known"),
    (3, ["K", "B", "I", "G"], "what the answer is for"),
    (3, ["J", "H", "I", "G"], "was not there"),
    (3, ["J", "B", "E", "G"], "nothing to do with it"),
    (3, ["J", "B", "I", "L"], "How short"),
    (3, ["J", "I", "B", "G"], "another part than `known`"),
    (3, ["DJ", "B", "I", "G"], "one letter"),
    (4, [[2, 4]], "Give a dict"),
    (4, [{}], "Which rows did the join drop"),
    (4, [{2: 68964.9}], "the month"),
    (4, [{1: 39261, 2: 68964.9, 4: 38.12}], "Sentence 1 is true"),
    (4, [{2: 68964.9, 3: 1198}], "Sentence 3 is true"),
    (4, [{2: -68964.9, 4: 38.12}], "For sentence 2"),
    (4, [{2: 38.12, 4: 68964.9}], "For sentence 2"),
    (4, [{2: 68964.9, 4: 36.94}], "For sentence 4"),
    (4, [{2: 68964.9, 4: -38.12}], "For sentence 4"),
    (5, ["haiku", "C", "E"], "one setting on each line"),
    (5, ["model: haiku", "C", "E"], "every tool"),
    (5, [SETTINGS.replace("Grep", "Grep, Bash"), "C", "E"], "does not need Bash"),
    (5, [SETTINGS + "\ndisallowedTools: Read", "C", "E"], "one to read it"),
    (5, [SETTINGS + "\nmemory: project", "C", "E"], "more than find and read"),
    (5, [SETTINGS.replace("haiku", "opus"), "C", "E"], "haiku"),
    (5, [SETTINGS.replace("8", "11"), "C", "E"], "10 or fewer"),
    (5, [SETTINGS.replace("8", "1"), "C", "E"], "three turns"),
    (5, [SETTINGS, "A", "E"], "every question"),
    (5, [SETTINGS, "C", "G"], "no policy covers"),
    (6, [lambda t: t.change.sum()], "hit its budget"),
    (6, [lambda t: None], "return the sum"),
    (6, [lambda t: -55 if t.ok.all() else None], "return the sum"),
    (6, [lambda t: (t.ok.all() and t.change.sum()) or None], "even if it is 0"),
    (6, [lambda t: t.change.sum() if t.change.notna().all() else None], "still have a value"),
    (6, [lambda t: t.change.sum() if all(t.status == "done") else None], "contradicted"),
    (6, [lambda t: t.chnage], "AttributeError"),
    (7, [lambda total: total(5000, "WELCOME10") == 5000], "fails on the correct code"),
    (7, [lambda total: total(50, "WELCOME10") == 45], "fails on the correct code"),
    (7, [lambda total: total(5000) == 5000], "passes on the faulty code"),
    (7, [lambda total: total(9000, "WELCOME10") == 8100], "passes on the faulty code"),
    (7, [lambda total: True], "passes on the faulty code"),
    (7, [lambda total: total(5000, "WELCOME10") - 5000], "Return True or False"),
    (8, [lambda t: True], "makes no difference"),
    (8, [lambda t: False], "today's table"),
    (8, [lambda t: len(t) == 1800], "few cancel"),
    (8, [lambda t: ratio(t) >= 2], "within each plan"),
    (8, [lambda t: ratio(t[t.plan == "prepaid"]) >= 2], "every plan"),
    (8, [lambda t: (rates(t)["late"] > rates(t)["on time"]).all()], "at least double"),
    (8, [lambda t: (rates(t)["late"] > 2 * rates(t)["on time"]).all()], "just doubles"),
    (8, [lambda t: rates(t)["late"] >= 2 * rates(t)["on time"]], "returned a Series"),
    (9, [lambda t: blanked(t.drop_duplicates())], "still there twice"),
    (9, [lambda t: blanked(first_rows(t)).dropna()], "gone missing"),
    (9, [lambda t: t[:0]], "gone missing"),
    (9, [lambda t: blanked(first_rows(t), high=998)], "111.0, which should be blank"),
    (9, [lambda t: blanked(first_rows(t), low=2)], "lost the age 1"),
    (9, [lambda t: blanked(first_rows(t, keep="last"))], "first row"),
    (9, [lambda t: blanked(first_rows(t))[["email"]]], "same columns"),
    (9, [in_place], "Work on a copy"),
]


@pytest.fixture
def said(monkeypatch, capsys):
    monkeypatch.syspath_prepend(COURSE)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    course = importlib.import_module("course")

    def check(lesson, answers):
        made = [a.value(course.orders()) if isinstance(a, FromOrders) else a for a in answers]
        course.check(lesson, *made)
        return capsys.readouterr().out

    return check


@pytest.mark.parametrize(("lesson", "answers"), RIGHT)
def test_a_right_answer(said, lesson, answers):
    assert said(lesson, answers) == "Solved.\n"


@pytest.mark.parametrize(("lesson", "answers", "hint"), WRONG)
def test_a_wrong_answer(said, lesson, answers, hint):
    assert re.fullmatch(rf"Not yet\. .*{re.escape(hint)}.*\n", said(lesson, answers))


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_each_exercise_is_tried_widely_and_named_for_the_teachers_table(lesson):
    number = int(lesson.name[:2])
    assert Counter(case[0] for case in RIGHT)[number] >= 3
    assert Counter(case[0] for case in WRONG)[number] >= 5
    named = [cell for cell in read(lesson).cells if "course" in cell.metadata]
    assert [cell.metadata.course.exercise for cell in named] == [f"lesson {number}"]
    assert f"course.check({number}," in named[0].source
