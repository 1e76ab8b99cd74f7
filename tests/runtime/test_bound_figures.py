"""Figures that an agent binds to its own code, from its final message to the card and the cell."""

import dataclasses
import threading

import nbformat
import pandas as pd
import pytest

import nbsubagents as nbs
from tests.safety.support import delegate, hook, kind, python
from tests.support.api import Turn, call, last_message, text
from tests.support.cards import card

WORK = python(
    "print(orders.head())\n"
    "dead_end = orders.revenue.std()\n"
    "totals = orders.groupby('month').revenue.sum()\n"
    "change = totals[3] / totals[2] - 1"
)
ANSWER = "March revenue was [240]`=totals[3]`. That is a change of [-20%]`=change`."


@pytest.fixture
def spawn(agents, api, orders):
    def launch(*turns, agent="analyst", brief="Explain.", **options):
        api.on_last(brief, *turns)  # a second agent's brief quotes this one
        options = {"share": {"orders": orders}, "allow": "Python", **options}
        return agents.spawn(brief, agent, **options)

    return launch


def test_an_honest_report_costs_no_turn_and_its_figures_can_be_opened_and_checked_again(
    spawn, api, orders, project
):
    run = spawn([WORK], f"{ANSWER}\n\n`=totals`\n\nSo 240 it is, in month 3.")
    report = run.wait()
    assert len(api.requests) == 2
    assert report.ok
    assert report.text.startswith("March revenue was 240. That is a change of -20%.\n\n| month |")
    assert [claim.text for claim in report.claims[:2]] == report.text[:49].replace(
        ". ", ".|"
    ).strip().split("|")
    march, change, table = report.figures
    assert (march.text, march.expression, march.value) == ("240", "totals[3]", 240)
    assert (change.verdict, change.value) == ("reproduced", pytest.approx(-0.2))
    assert table.value["rows"] == [[2, 300], [3, 240]]
    assert march.recipe == "totals = orders.groupby('month').revenue.sum()"
    html = card(report, "text/html")
    assert html.count('class="nbs-bound nbs-reproduced"') == 2

    cell, later = report.to_cell(), orders.assign(revenue=orders.revenue * 2)
    again = report.verify({"orders": later})
    assert [(f.verdict, f.was, f.value) for f in again.figures[:1]] == [("stale", 240, 480)]
    assert again.figures[1].verdict == "reproduced"
    assert not again.ok
    assert "was 240[stale]. That" in card(again)
    assert "| month[stale] | revenue[stale] |" in card(again)
    assert card(again, "text/html").count("<sup>stale</sup>") == 3
    assert "was 240, now 480" in card(again, "text/html")
    assert "isclose(totals[3]" not in again.to_cell()
    assert "A later check found 2 claims stale" in card(report)  # the sentence and the table
    assert "A later check" not in card(again)

    exec(cell, {"orders": orders})
    with pytest.raises(AssertionError):
        exec(cell, {"orders": later})
    exported = nbformat.read(run.to_notebook(project / "run.ipynb"), as_version=4)
    assert exported.cells[-1].source == cell


def test_only_the_failing_part_is_written_again(spawn, api):
    wrong = "Sales are fine. March revenue was [250]`=totals[3]`. We had 17 stores."
    fixes = '<fix part="2">March revenue was [240]`=totals[3]`.</fix>\n<fix part="3"></fix>'
    report = spawn([WORK], wrong, fixes).wait()
    told = last_message(api.requests[2])
    assert "Part 2: March revenue was [250]`=totals[3]`.\n- 250: The expression gives 240" in told
    assert "Part 3: We had 17 stores.\n- 17: no expression is bound to it" in told
    assert "Sales are fine" not in told
    assert (report.text, report.ok) == ("Sales are fine. March revenue was 240.", True)


def test_what_stays_wrong_is_shown_with_its_cause(spawn, api):
    steps = python("import random\nguess = 12.4\nnoise = orders.revenue.sum() * random.random()")
    message = (
        "It is [12.4]`=guess`, or [1]`=noise`, or [5]`=nothing`, or [7]`=len(orders)`. "
        "Or [6]`=len(orders`. You said 77%."
    )
    report = spawn([steps], message, brief="Explain the 77% that I was told.").wait()
    assert len(api.requests) == 4
    causes = [(figure.verdict, figure.detail) for figure in report.figures]
    assert [verdict for verdict, _ in causes] == [*["unsupported"] * 3, "contradicted"]
    for (_, detail), words in zip(causes, ["typed", "run to run", "NameError", "6"], strict=True):
        assert words in detail
    assert "seed" in last_message(api.requests[2])
    assert report.unchecked == ["[6]`=len(orders`"]
    assert report.from_brief == ["77%"]
    assert "You said 77%[from the brief]." in card(report)


def test_a_join_on_a_duplicated_key_gets_a_caution_and_stays_ok(spawn, api, orders):
    managers = pd.DataFrame({"region": ["north", "north", "south", "west"], "name": list("abcd")})
    steps = python("both = orders.merge(managers, on='region')")
    share = {"orders": orders, "managers": managers}
    report = spawn([steps], "Revenue was [730]`=both.revenue.sum()`.", share=share).wait()
    assert (report.ok, len(api.requests)) == (True, 2)
    [caution] = report.claims[0].cautions
    assert "region" in caution
    assert report.figures[0].rows == "6 rows, 8 after the join"
    assert caution in " ".join(card(report).split())


def test_the_cell_leaves_the_users_frame_alone(spawn, orders):
    steps = python(
        "from math import *\n"
        "orders.drop(index=0, inplace=True)\n"
        "n = 0\n"
        "def count():\n    global n\n    n = len(orders) + len('''a\n b''')\n"
        "count()"
    )
    report = spawn(
        [steps], "It is [9]`=floor(n)`, [mostly]`=n > 2` [south]`=orders.region[1]`."
    ).wait()
    assert report.ok
    exec(report.to_cell(), namespace := {"orders": orders})
    assert len(orders) == 6
    assert "n" not in namespace


@pytest.mark.parametrize("how", ["no tool", "denied", "hook"])
def test_bindings_run_only_where_python_may(spawn, api, project, no_sandbox, how):
    options = {
        "no tool": {"agent": "Explore"},
        "denied": {"allow": []},
        "hook": {"agent": kind("Python", hooks=hook("echo Not today >&2; exit 2", "Python"))},
    }[how]
    report = spawn("It is [1]`=open('ran', 'w').write('x')`.", **options).wait()
    assert not (project / "ran").exists()
    [figure] = report.figures
    assert figure.verdict == "unsupported"
    assert {"no tool": "may run Python", "denied": "--allow", "hook": "Not today"}[
        how
    ] in figure.detail
    assert (report.text, len(api.requests)) == ("It is 1.", 1)


def test_a_replay_runs_nothing_and_notices_a_file_that_only_a_binding_read(
    spawn, make_agents, project, no_sandbox
):
    (project / "a.txt").write_text("abc")
    message = "It has [3]`=open('log', 'a').write('') + len(open('a.txt').read())` letters."
    first = spawn(message)
    assert first.wait().ok
    (project / "log").unlink()
    assert (again := spawn(message)).replayed
    stored = make_agents().runs[first.id]
    assert stored.report.figures == again.report.figures == first.report.figures
    assert card(stored)
    assert not (project / "log").exists()
    (project / "a.txt").write_text("abcd")
    assert not spawn(message).replayed


def test_a_parent_and_a_follow_up_repeat_a_figure_with_its_evidence(spawn, api, orders):
    api.on("Sum it up", [WORK], ANSWER)
    turns = [delegate("Sum it up.", "analyst")], "March came to 240.", "Yes, 240."
    run = spawn(*turns, agent="general-purpose")
    for report in (run.wait(), run.tell("Sure?").wait()):
        assert report.ok
        assert [figure.recipe for figure in report.figures] == [
            "totals = orders.groupby('month').revenue.sum()"
        ]
    assert len(api.asked("Explain")) == 3
    assert report.verify({"orders": orders[:4]}).figures[0].verdict == "stale"


def test_a_partial_report_is_for_readers_too(spawn, api):
    limited = spawn([WORK], [WORK], [WORK], ANSWER, max_turns=4)
    with pytest.raises(nbs.RunError):
        limited.wait()
    assert [figure.verdict for figure in limited.report.figures] == ["reproduced"] * 2

    held = Turn([text("Mending.")], hold=threading.Event())
    stopped = spawn("It has [7]`=len(orders)` rows.", held, brief="Count.")
    api.wait_for(2, "Count.")
    stopped.stop()
    assert stopped.report.text == "It has 7 rows."
    assert stopped.report.figures[0].verdict == "contradicted"


@dataclasses.dataclass
class Audit:
    month: int
    revenue: float
    by_region: dict[str, float]
    grade: nbs.Judgement[int]


def test_a_result_can_be_an_expression_and_can_hold_judgements(spawn, api, orders):
    expression = (
        "{'month': 3, 'revenue': totals[3], 'grade': 47,"
        " 'by_region': orders.groupby('region').revenue.sum()}"
    )
    turns = [WORK, call("Result", expression=expression)], "Done.", "Yes."
    run = spawn(*turns, returns=Audit)
    for report in (run.wait(), run.tell("Sure?").wait()):
        assert report.value == Audit(3, 240, {"north": 190, "south": 195, "west": 155}, 47)
        assert [figure.expression for figure in report.figures] == [
            "totals[3]",
            "orders.groupby('region').revenue.sum()",
        ]
        assert report.ok
    assert len(api.requests) == 3
    assert "The model's judgement, which no program checked: grade." in card(report)
    assert not report.verify({"orders": orders[1:]}).ok


@pytest.mark.parametrize(
    "given", [{"expression": "[totals[3], 31.5]"}, {"value": [240, 31.5]}], ids=str
)
def test_a_number_typed_into_a_result_is_unchecked(spawn, given):
    report = spawn([WORK, call("Result", **given)], ANSWER, returns=list[float]).wait()
    assert (report.value, report.unchecked) == ([240, 31.5], ["31.5"])


def test_a_result_is_what_its_expression_gave_when_it_was_handed_in(spawn):
    turns = [python("n = [len(orders), 1 + len(orders)]"), call("Result", expression="n")]
    report = spawn(turns, [python("n.reverse()")], "Done.", returns=list[int]).wait()
    assert report.value == [6, 7]
    assert not report.ok


SECOND = (
    [python("m = orders[orders.month == 2]")],
    "[#1]`=m.revenue.sum()`\n[#2 %]`=-1.2 / len(orders)`",
)


def test_replication_shows_where_two_analyses_differ(spawn, api):
    api.on("Compute each blank", *SECOND)
    run = spawn([WORK], ANSWER.replace("March", "February"), replicate=True)
    report = run.wait()
    sent = str(api.asked("Compute each blank")[0]["messages"])
    assert "February revenue was [#1]. That is a change of [#2 %]." in sent
    assert "groupby" not in sent
    assert "240" not in sent
    [disputed], [agreed] = report.replication.disputed, report.replication.agreed
    assert (disputed.first.text, disputed.second.value, agreed.first.text) == ("240", 300, "-20%")
    shown = card(report)
    assert "agree on 1 of 2 figures, and differ on 1" in shown
    assert "First: totals = orders.groupby" in shown
    assert "Second: m = orders[" in shown
    assert "240[disputed]" in shown
    assert report.ok
    assert spawn([WORK], "", replicate=True).replayed


def test_a_finished_run_can_be_replicated_and_reviewed_and_that_replays(spawn, make_agents, api):
    api.on("Compute each blank", *SECOND)
    api.on("Review the method", "No findings.")
    for _ in range(2):
        run = spawn([WORK], ANSWER)
        run.wait()
        assert len(run.replicate().replication.disputed) == 1
        assert run.review().review.text == "No findings."
        assert len(api.requests) == 5
    assert "replication is a run of its own, with its own cost" in card(run)
    assert "totals = orders.groupby" in str(api.asked("Review the method")[0]["messages"])
    stored = make_agents().runs[run.id]
    assert (stored.status, stored.report.replication) == ("done", run.report.replication)
    assert [event["type"] for event in stored.events].count("appraised") == 2

    plain = spawn("Hello.", brief="Greet.")
    plain.wait()
    with pytest.raises(nbs.InputError, match="no bound figures"):
        plain.replicate()
