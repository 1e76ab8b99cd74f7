"""Limits end a run in `limited`, and hold for a whole launch."""

import threading

import pytest
from pydantic import BaseModel

import nbsubagents as nbs
from tests.support.api import Turn, call, last_message, text

FOR_EVER = [text("So far, plums."), call("Glob", pattern="*")]
PRICES = {"sonnet": {"input": 10, "output": 100}}  # two cents a call


def ended(run):
    with pytest.raises(nbs.RunError):
        run.wait()
    return run


def test_the_last_turn_is_for_a_partial_report(agents, api):
    api.on("go", lambda r: "Half done." if "last turn" in last_message(r) else FOR_EVER)
    run = ended(agents.spawn("go", max_turns=5))
    assert (run.status, run.report.text, len(api.requests)) == ("limited", "Half done.", 5)
    api.on("go", "All done.")
    assert run.tell("Finish it.").wait().text == "All done."


def test_a_short_run_may_use_all_of_its_turns(agents, api):
    api.on("go", FOR_EVER, "Done.")
    assert agents.spawn("go", max_turns=2).wait().text == "Done."


def test_a_deadline_keeps_what_was_found(agents, api):
    api.on("go", FOR_EVER, Turn([text("Never.")], hold=threading.Event()))
    agents.spawn("Import the SDK, so that it takes none of the time.").wait()
    run = ended(agents.spawn("go", timeout=2))
    assert (run.status, run.report.text) == ("limited", "So far, plums.")
    assert "time limit" in run.error


@pytest.mark.parametrize(
    ("limit", "calls"), [({"budget": 4.01}, 201), ({"token_budget": 220_001}, 201)], ids=str
)
def test_two_hundred_agents_overshoot_by_one_call_at_most(make_agents, api, limit, calls):
    api.on("go", FOR_EVER)
    agents = make_agents(max_concurrent=200, prices=PRICES)
    batch = agents.spawn_each("go", range(200), "Explore", **limit).wait()
    assert len(api.requests) == calls
    assert {run.status for run in batch} == {"limited"}
    assert batch.usage.cost == pytest.approx(calls * 0.02)


def test_a_budget_covers_the_children(make_agents, api):
    api.on("Lead", [call("Agent", description="x", prompt="Part", run_in_background=False)])
    api.on("Part", FOR_EVER)
    run = ended(make_agents(prices=PRICES).spawn("Lead", budget=0.09))
    assert [run.status, run.children[0].status, len(api.requests)] == ["limited", "limited", 5]


def test_an_unknown_price_is_not_zero(agents, api):
    run = agents.spawn("go", model="qwen3:8b")
    run.wait()
    assert run.usage.cost is None
    assert "price" in ended(agents.spawn("go", model="qwen3:8b", budget=1, fresh=True)).error
    assert len(api.requests) == 1


def test_a_batch_out_of_budget_goes_on_where_it_left_off(make_agents, api):
    agents = make_agents(max_concurrent=1, prices=PRICES)
    first = agents.spawn_each("go", range(4), budget=0.03).wait()
    assert [run.status for run in first] == ["done", "done", "limited", "limited"]
    assert "--budget" in first._repr_mimebundle_()["text/plain"]
    assert all(run.replayed for run in agents.spawn_each("go", range(4), budget=0.03))
    second = agents.spawn_each("go", range(4), budget=1).wait()
    assert [run.replayed for run in second] == [True, True, False, False]
    assert {run.status for run in second} == {"done"}


class Verdict(BaseModel):
    healthy: bool
    status: str


def test_a_batch_is_a_table_and_one_failure_cancels_nothing(agents, api, orders):
    api.on("Judge", [call("Result", value={"healthy": True, "status": "fine"})], "Fine.")
    api.on("'south'", Turn([text("x")], faults=[400]))
    batch = agents.spawn_each("Judge it.", orders.groupby("region"), returns=Verdict, name="b")
    frame = batch.wait().to_frame().set_index("key")
    assert frame.status.to_dict() == {"north": "done", "south": "failed", "west": "done"}
    assert frame.value["west"] == Verdict(healthy=True, status="fine")
    assert frame.value_status["north"] == "fine"
    assert frame.cost["north"] > 0
    assert agents.runs["b[west]"] is batch[2]


def test_items_share_a_cached_prefix_and_wait_for_it(agents, api):
    arrived = []  # the number of requests, as each reply is about to begin
    api.latency = 0.2
    api.on("go", lambda _: arrived.append(len(api.requests)) or "Done.")
    batch = agents.spawn_each("go", {"a": 1, "b": 2, "c": 3})
    batch.wait()
    openings = [request["messages"][0]["content"] for request in api.requests]
    assert all(blocks[:-2] == openings[0][:-2] for blocks in openings)
    assert "cache_control" in openings[0][-3]
    assert arrived[0] == 1


def test_a_stopped_batch_redoes_only_its_unfinished_items(agents, api):
    api.on("'b'", Turn([text("Never.")], hold=threading.Event()))
    batch = agents.spawn_each("go", ["a", "b"])
    batch[0].wait()
    batch.stop()
    api.on("'b'", "Now.")
    again = agents.spawn_each("go", ["a", "b"]).wait()
    assert [(run.status, run.replayed) for run in again] == [("done", True), ("done", False)]
