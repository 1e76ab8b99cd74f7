"""What the Anthropic API refuses is never sent. The server is scripted, and checks each rule."""

import json
import math
import shutil
import threading
from pathlib import Path

import pytest
from pydantic import BaseModel, Field

import nbsubagents as nbs
from tests.support import api_rules
from tests.support.api import Turn, call, last_message, text, thinking
from tests.support.api_answers import card, ended, found, nameless_stream, reply_events, search

LOOK = call("Glob", pattern="*")


def test_a_plot_that_comes_with_an_error_is_seen_now_and_after_reopening(make_agents, api):
    code = "import matplotlib.pyplot as plt\nfig, ax = plt.subplots()\nax.plot({}['nope'])"
    api.on("go", [call("Python", code=code)], "It failed.")
    run = make_agents(allow=["Python"]).spawn("go", "analyst")
    run.wait()
    make_agents().runs[run.id].tell("Why?").wait()
    result = api.requests[-1]["messages"][2]["content"][0]
    assert [part["type"] for part in result["content"]] == ["text", "text", "image"]
    assert "This call failed" in last_message(api.requests[1])
    assert "KeyError" in run.report.actions.errors[0]


def test_a_server_call_beside_a_client_call_is_left_open_for_the_api(agents, api):
    api.on("go", [search(1), LOOK], [found(1), text("Found.")], "More.")
    run = agents.spawn("go", allow="WebSearch")
    run.wait()
    run.tell("Go on.").wait()
    assert search(1) in api.requests[-1]["messages"][1]["content"]
    assert "not run" not in card(run)


@pytest.mark.parametrize("how", ["wrap-up", "live message", "tell after a pause", "fork"])
def test_a_message_overtakes_an_open_server_call(make_agents, api, how):
    agents = make_agents(allow=["WebSearch"])
    if how == "wrap-up":
        api.on("go", [LOOK], [LOOK], [search(1), LOOK], "So far.")
        run, words = agents.spawn("go", max_turns=4), "last turn"
    elif how == "live message":
        api.on("go", turn := Turn([search(1), LOOK], hold=threading.Event()), "Pears.")
        run, words = agents.spawn("go"), "Try pears."
        api.wait_for(1)
        run.tell(words)
        turn.hold.set()
    else:
        api.on("go", Turn([search(1)], "pause_turn"), "Pears.")
        ended(paused := agents.spawn("go", max_turns=1))
        words = "Try pears."
        run = (
            paused.fork(words)
            if how == "fork"
            else make_agents(allow=["WebSearch"]).runs[paused.id].tell(words)
        )
    assert ended(run) == ("limited" if how == "wrap-up" else "done")
    assert words in last_message(api.requests[-1])
    assert "A web call was not run" in card(run)
    assert ended(run.tell("And then?")) == "done"  # the thinking since then still holds


def test_white_space_between_cited_sentences_stays_in_the_report(agents, api):
    pieces = ["\n\n", "It is mild.", " ", "Winds are light.", "\n\n", "", "No rain."]
    api.on("go", [search(1), found(1), *map(text, pieces)], "Yes.")
    run = agents.spawn("go", allow="WebSearch")
    assert run.wait().text == "It is mild. Winds are light.\n\nNo rain."
    run.tell("Sure?").wait()


def test_white_space_goes_back_only_where_a_signature_covers_it(agents, api):
    api.on("go", [text("\n\n"), thinking(), text(" "), LOOK], [text("\n"), thinking()], "Fine.")
    assert agents.spawn("go").wait().text == "Fine."
    sent = api.requests[-1]["messages"][1]["content"]
    assert [block.get("text", block["type"]) for block in sent] == ["\n\n", "thinking", "tool_use"]


def test_usage_summed_over_searches_is_billed_but_is_not_the_size_of_the_context(agents, api):
    rounds = [block for number in range(10) for block in (search(number), found(number))]
    first, total = {"input_tokens": 3000}, {"input_tokens": 440_000, "output_tokens": 900}
    paused = nameless_stream(*reply_events([*rounds, search(10)], "pause_turn", first, total))
    api.on("go", paused, [found(10), text("Found.")])
    run = agents.spawn("go", model="claude-haiku-4-5", allow="WebSearch")
    assert run.wait().text == "Found."
    assert run.usage.input_tokens == 441_000
    assert next(e for e in run.events if e["type"] == "replied")["context_tokens"] == 77_900


def test_iterations_give_the_context_and_add_what_the_totals_leave_out(agents, api):
    iterations = [
        {"type": "message", "input_tokens": 95_000},
        {"type": "advisor_message", "model": "claude-opus-5-6", "input_tokens": 7},
        {"type": "message", "input_tokens": 96_000},
    ]
    usage = {"input_tokens": 191_000, "iterations": iterations}
    api.on("go", nameless_stream(*reply_events([{**LOOK, "id": "a"}], usage=usage)), "Fine.")
    run = agents.spawn("go", model="claude-haiku-4-5")
    run.wait()
    assert (run.usage.input_tokens, run.usage.estimated) == (192_007, True)


@pytest.mark.parametrize("key", ["größe", "高さ", "x" * 70])
def test_any_parameter_name_reaches_its_function(make_agents, api, key):
    got, namespace = [], {}
    exec(f"def measure({key}: int, grosse: int = 0): got.append({key})", {"got": got}, namespace)

    def use(request):
        schema = next(t for t in request["tools"] if t["name"] == "measure")["input_schema"]
        [sent] = schema["required"]
        assert schema["properties"][sent]["title"] == key
        return [call("measure", **{sent: 3})]

    api.on("go", use, "Fine.")
    run = make_agents().spawn("go", extra_tools=[namespace["measure"]])
    run.wait()
    assert got == [3]
    assert key not in api.requests[1]["messages"][1]["content"][-1]["input"]
    make_agents().runs[run.id].tell("More.").wait()


def test_infinity_in_a_schema_is_sent_alike_before_and_after_reopening(make_agents, api):
    class Range(BaseModel):
        maximum: float = Field(math.inf, le=math.inf)
        gap: float = math.nan

    api.on("go", [call("Result", value={"maximum": 2})], "Fine.")
    run = make_agents().spawn("go", returns=Range)
    run.wait()
    make_agents().runs[run.id].tell("More.").wait()
    assert api.requests[0]["tools"] == api.requests[-1]["tools"]


def test_a_resumed_run_keeps_the_cache_lifetime_that_it_began_with(make_agents, api, project):
    file = project / ".claude" / "agents" / "clerk.md"
    file.parent.mkdir(parents=True)
    file.write_text("---\nname: clerk\ndescription: Files.\n---\nFile.")
    run = make_agents().spawn("go", "clerk")
    run.wait()
    file.write_text(file.read_text().replace("Files.", "Files.\nexperimental: {cacheTtl: 1h}"))
    agents = make_agents()
    agents.runs[run.id].tell("More.").wait()
    agents.spawn("anew", "clerk").wait()
    assert [request["cache_control"].get("ttl") for request in api.requests] == [None, None, "1h"]


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
FAILED = {"type": "tool_result", "tool_use_id": "a", "content": [IMAGE], "is_error": True}
HI = user(text("Hi"))


def marked(**marker):
    return {**text("Hi"), "cache_control": {"type": "ephemeral", **marker}}


def tool_with(**properties):
    return [{"name": "t", "input_schema": {"type": "object", "properties": properties}}]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"messages": [HI, assistant({**LOOK, "id": "a"}), user(FAILED)]}, "is_error"),
        ({"messages": [HI, assistant(search(1)), HI]}, "server_tool_use"),
        ({"messages": [HI, assistant(text(" "), text("Hi")), HI]}, "blank"),
        ({"messages": [HI, assistant(thinking(""), text("Hi")), HI]}, "signature"),
        ({"messages": [HI, assistant(thinking("other"), text("Hi")), HI]}, "bound"),
        ({"messages": [user(*[IMAGE] * 101)]}, "images"),
        ({"messages": [user(marked(), marked(ttl="1h"))]}, "ttl"),
        ({"cache_control": {"type": "ephemeral"}}, "cache_control"),
        ({"tools": tool_with(größe={})}, "property keys"),
        ({"tools": tool_with(size={"default": math.inf})}, "JSON"),
    ],
)
def test_the_server_enforces_each_rule(change, words):
    request = {"model": "claude-haiku-4-5", "max_tokens": 9, "messages": [HI]}
    assert list(api_rules.problems(request)) == []
    [problem] = api_rules.problems(json.loads(json.dumps(request | change)))
    assert words in problem


@pytest.mark.parametrize(
    ("settings", "effort", "limit"),
    [({}, "high", 32_000), ({}, "xhigh", 64_000), ({"max_output_tokens": 900}, "max", 900)],
)
def test_a_reply_has_room_for_its_thinking(make_agents, api, settings, effort, limit):
    make_agents(**settings).spawn("go", effort=effort).wait()
    assert api.requests[0]["max_tokens"] == limit


def test_a_run_that_the_output_limit_ends_names_the_setting(agents, api):
    api.on("go", Turn([text("And ")], "max_tokens"))
    with pytest.raises(nbs.RunError, match="max_output_tokens"):
        agents.spawn("go").wait()


def test_what_a_release_sent_goes_out_unchanged_when_its_runs_resume(make_agents, api, project):
    """The server signed their thinking then, and would refuse it now if a byte had changed."""
    sample = min((Path(__file__).parents[1] / "runtime" / "stored").glob("replays-*"))
    shutil.copytree(sample, project / ".nbsubagents")
    journals = [path.read_text("utf-8") for path in sample.glob("runs/*.jsonl")]
    starts = [json.loads(journal.partition("\n")[0]) for journal in journals]
    agents = make_agents()
    for started in (s for s in starts if "parent" not in s and "returns" not in s):
        assert ended(agents.runs[started["id"]].tell("More.")) == "done", started["brief"]
        assert '"signature"' in json.dumps(api.requests[-1]["messages"])
    assert len(api.requests) >= 5
