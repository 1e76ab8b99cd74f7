"""Whatever ends a run in the middle of a reply, the words that had arrived are kept."""

import threading

import pytest

import nbsubagents as nbs
from nbsubagents.runtime.agent import model_call
from tests.support.api import Turn, call, text
from tests.support.cards import wait_until_shown

# The server sends 23 characters at a time, and holds back the last piece.
ARRIVED = "North sold 4,120 units, ahead of South. Then a"
WHOLE = f"{ARRIVED} long pause."


def held(*blocks):
    return Turn(list(blocks), hold=threading.Event())


def partial_report(run):
    with pytest.raises(nbs.RunError):
        run.wait()
    return run.report


def stopped(run):
    wait_until_shown(run, ARRIVED)
    run.stop()
    return partial_report(run)


def test_a_stop_keeps_them_unchecked_stored_and_out_of_the_history(make_agents, api):
    api.on("go", held(text(WHOLE)))
    run = make_agents().spawn("go")
    report = stopped(run)
    assert (run.status, report.text) == ("stopped", f"{ARRIVED} …")
    assert "4,120" in report.unchecked[0]
    assert make_agents().runs[run.id].report.text == report.text
    api.on("go", "Over.")
    assert run.tell("Go on.").wait().text == "Over."
    assert ARRIVED not in str(api.requests[-1])


def test_a_time_limit_keeps_words_that_came_before_a_call(agents, api):
    agents.spawn("Import the SDK first.").wait()
    api.on("go", held(text(ARRIVED), call("Glob", pattern="*")))
    report = partial_report(run := agents.spawn("go", timeout=3))
    assert (run.status, report.text) == ("limited", f"{ARRIVED} …")


@pytest.mark.parametrize("faults", [["cut", 400], ["cut", "cut", 400]])
def test_a_failure_keeps_them_once(agents, api, monkeypatch, faults):
    monkeypatch.setattr(model_call, "FIRST_WAIT", 0.002)
    api.on("go", Turn([text(WHOLE)], faults=faults))
    report = partial_report(run := agents.spawn("go"))
    assert (run.status, report.text) == ("failed", f"{ARRIVED} …")


def test_they_continue_a_reply_that_ran_into_the_output_limit(agents, api):
    api.on("go", Turn([text("In short: ")], "max_tokens"), held(text(WHOLE)))
    assert stopped(agents.spawn("go")).text == f"In short: {ARRIVED} …"


@pytest.mark.parametrize(
    ("arrived", "kept"),
    [
        ("It is [27.9]`=mpg.loc['Eur", "It is 27.9"),
        ("It is [27.9]`", "It is 27.9"),
        ("It is [27.9]`=mpg[0]`", "It is 27.9"),
        ("By origin:\n\n`=mpg.rou", "By origin:"),
        ("It calls `mea", "It calls `mea"),
    ],
)
def test_a_binding_that_is_cut_short_leaves_its_figure(agents, api, arrived, kept):
    api.on("go", held(text(arrived), call("Glob", pattern="*")))
    run = agents.spawn("go")
    wait_until_shown(run, "calling Glob")
    run.stop()
    assert partial_report(run).text == f"{kept} …"


def test_they_do_not_displace_a_whole_report(agents, api):
    api.on("go", "It is 77 in all.", held(text(WHOLE)))
    run = agents.spawn("go", checks=[lambda report: "Say more."])
    assert stopped(run).text == "It is 77 in all."
    wait_until_shown(run, f"which nothing checked: {ARRIVED} …")
