"""A run survives what the API does on a bad day, and runs no tool twice."""

import threading

import pytest

import nbsubagents as nbs
from nbsubagents.runtime.agent import model_call as caller
from tests.support.api import Turn, call, last_message, text
from tests.support.cards import wait_until_shown


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(caller, "FIRST_WAIT", 0.002)


@pytest.fixture
def ran():
    return []


@pytest.fixture
def spawn(agents, ran):
    def count(what: str = "") -> str:
        ran.append(what)
        return "counted"

    return lambda: agents.spawn("go", extra_tools=[count])


@pytest.mark.parametrize(
    "faults", [[429] * 5, [529] * 5, [500], ["overloaded"], ["cut"], ["eof"], ["silent"]], ids=str
)
def test_a_passing_fault_costs_nothing_but_time(spawn, api, ran, faults, monkeypatch):
    if faults == ["silent"]:
        monkeypatch.setenv("CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS", "700")
    report = "A whole report, long enough to arrive in several pieces over the stream."
    api.on(
        "go",
        Turn([call("count", what="a"), call("count", what="b")], faults=list(faults)),
        Turn([text(report)], faults=list(faults)),
    )
    run = spawn()
    assert run.wait().text == report
    assert sorted(ran) == ["a", "b"]
    assert any("tried again" in event.get("text", "") for event in run.events)


def test_a_broken_reply_is_still_paid_for(spawn, api):
    api.on("go", Turn([text("Fine.")], faults=["eof"]))
    run = spawn()
    run.wait()
    assert run.usage.input_tokens == 2000


def test_the_wait_is_shown_and_can_be_stopped(spawn, api):
    busy = (429, {"type": "rate_limit_error"}, {"retry-after": "200"})
    api.on("go", Turn([text("Fine.")], faults=[busy]))
    run = spawn()
    while "try 2" not in run._repr_mimebundle_()["text/plain"]:
        with pytest.raises(TimeoutError):
            run.wait(0.01)
    assert "try 2 in 200 s" in run._repr_mimebundle_()["text/plain"]
    run.stop()
    assert run.status == "stopped"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((400, {"type": "invalid_request_error", "message": "No such effort"}), "No such effort"),
        ((401, {"type": "authentication_error"}), "%agents login"),
        ((404, {"type": "not_found_error"}), "use an alias"),
        ((429, {"type": "rate_limit_error"}, {"retry-after": "3600"}), "3600 s more"),
        ((500, {"type": "api_error"}, {"x-should-retry": "false"}), "500"),
        (
            (
                429,
                {
                    "type": "rate_limit_error",
                    "message": "The spend limit is reached",
                    "details": {"error_code": "enforced_spend_limit_reached"},
                },
            ),
            "spend limit",
        ),
    ],
)
def test_what_waiting_cannot_fix_fails_at_once(spawn, api, fault, cause):
    api.on("go", Turn([text("Fine.")], faults=[fault]))
    with pytest.raises(nbs.RunError, match=cause):
        spawn().wait()
    assert len(api.requests) == 1


def test_waiting_has_an_end(spawn, api, monkeypatch):
    monkeypatch.setattr(caller, "TOTAL_WAIT", 0.05)
    api.on("go", Turn([text("Fine.")], faults=[529] * 1000))
    with pytest.raises(nbs.RunError, match="Gave up"):
        spawn().wait()


def test_an_endpoint_that_is_not_there_is_named(make_agents):
    with pytest.raises(nbs.RunError, match=r"connection to http://127\.0\.0\.1:9 failed"):
        make_agents(base_url=None).spawn("go").wait()


@pytest.mark.parametrize("cut", ['{"what": "a", "no', '{"what": "a"}', ""])
def test_a_call_cut_at_max_tokens_never_runs(spawn, api, ran, cut):
    api.on("go", Turn([{**call("count"), "input": cut}], "max_tokens"), "Fine.")
    spawn().wait()
    assert ran == []
    assert "cut off" in last_message(api.requests[1])


def test_a_report_cut_at_max_tokens_is_continued_and_joined(spawn, api):
    cut = [Turn([text(piece)], "max_tokens") for piece in ("The first ha", "lf, and ")]
    api.on("go", *cut, "the second.")
    assert spawn().wait().text == "The first half, and the second."


def test_a_prompt_that_has_grown_too_long_ends_in_limited(spawn, api):
    full = (400, {"type": "invalid_request_error", "message": "prompt is too long"})
    api.on("go", [text("So far, plums."), call("count")], Turn([text("x")], faults=[full]))
    run = spawn()
    with pytest.raises(nbs.RunError):
        run.wait()
    assert (run.status, run.report.text) == ("limited", "So far, plums.")


def test_fifty_agents_all_finish_against_a_server_that_admits_ten(make_agents, api):
    api.admits, api.latency = 10, 0.03
    api.on("go", [call("Glob", pattern="*")], "Fine.")
    batch = make_agents(max_concurrent=50).spawn_each("go", range(50), "Explore").wait()
    assert [run.status for run in batch] == ["done"] * 50


@pytest.mark.parametrize(
    "value", ["a\ud800b", float("nan"), b"\x00\xff", "\x00", " ", {"a": 1e999}]
)
def test_odd_tool_output_does_no_harm(agents, api, value):
    api.on("go", [call("odd")], "Fine.")
    tools = [nbs.tool(lambda: value, name="odd")]
    assert agents.spawn("go", extra_tools=tools).wait().text == "Fine."
    assert agents.spawn("go", extra_tools=tools).replayed


def test_a_reply_that_is_stopped_is_still_paid_for(agents, api):
    api.on("go", Turn([text("word " * 40)], hold=threading.Event()))
    run = agents.spawn("go")
    wait_until_shown(run, "word word")
    run.stop()
    assert run.usage.input_tokens == 1000
    assert run.usage.cost > 0


def test_a_cut_report_that_a_call_breaks_is_asked_for_whole(agents, api):
    api.on("go", Turn([text("One, ")], "max_tokens"), [call("Glob", pattern="*")], "One, two.")
    assert agents.spawn("go").wait().text == "One, two."
    assert "again from its start" in last_message(api.requests[-1])
