"""Gateways, clouds and small servers, each played by our scripted server."""

import json

import pytest
from pydantic import BaseModel

import nbsubagents as nbs
from nbsubagents.models.prices import published_price
from nbsubagents.runtime.agent import model_call as caller
from tests.support.api import Raw, Turn, call, text
from tests.support.api_answers import as_json, card, ended, nameless_stream, refusal, reply_events

LOOK = call("Glob", pattern="*")


@pytest.mark.parametrize(
    ("spelling", "own_id"),
    [
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
        ("anthropic/claude-haiku-4.5", "claude-haiku-4-5"),
        ("claude-haiku-4.5", "claude-haiku-4-5"),
        ("databricks-claude-haiku-4-5", "claude-haiku-4-5"),
        ("Claude-4.5-Haiku", "claude-haiku-4-5"),
        ("vertex_ai/claude-opus-4-5@20251101", "claude-opus-4-5"),
        ("global.anthropic.claude-opus-4-6-v1", "claude-opus-4-6"),
        ("bedrock/anthropic.claude-opus-4-20250514-v1:0", "claude-opus-4-0"),
        ("anthropic.claude-3-5-haiku-20241022-v1:0", "claude-3-5-haiku-latest"),
        ("anthropic/claude-opus-5.5", "claude-opus-5-5"),
    ],
)
def test_a_model_is_known_however_its_id_is_spelt(spelling, own_id):
    theirs, own = published_price(spelling), published_price(own_id)
    assert not own.estimated
    assert (theirs.rates, theirs.context_window) == (own.rates, own.context_window)


def test_a_call_that_ends_in_end_turn_runs(agents, api, project):
    (project / "notes.txt").write_text("plum")
    api.on("go", Turn([call("Read", file_path="notes.txt")], "end_turn"), "Plum.")
    assert agents.spawn("go").wait().actions.files_read == ["notes.txt"]


@pytest.mark.parametrize(
    "answer",
    [
        nameless_stream({"error": {"message": "No such deployment", "code": "404"}}),
        nameless_stream({"error": "No such deployment"}),
        nameless_stream({"type": "error", "message": "No such deployment"}),
        Raw(b"event: error\ndata: No such deployment\n\n"),
        as_json({"error": {"message": "No such deployment"}}),
        as_json({"detail": "No such deployment"}),
        Raw(b"<html>No such deployment</html>", "text/html"),
    ],
)
def test_an_error_in_any_shape_is_shown_at_once(agents, api, answer):
    api.on("go", answer)
    with pytest.raises(nbs.RunError, match="No such deployment"):
        agents.spawn("go").wait()
    assert len(api.requests) == 1


def test_a_nameless_error_that_will_pass_is_tried_again(agents, api, monkeypatch):
    monkeypatch.setattr(caller, "FIRST_WAIT", 0.001)
    answers = [nameless_stream({"error": {"message": "Slow down", "code": 429}}), "Fine."]
    api.on("go", lambda _: answers.pop(0))
    assert agents.spawn("go").wait().text == "Fine."


@pytest.mark.parametrize(("given", "ran"), [('{"pattern": "*"}', True), ([1], False)])
def test_a_call_in_plain_json_is_read_as_strictly_as_a_streamed_one(agents, api, given, ran):
    whole = {"content": [{**LOOK, "id": "a", "input": given}], "stop_reason": "tool_use"}
    api.on("go", as_json(whole), "Fine.")
    assert (agents.spawn("go").wait().actions.errors == []) == ran


def test_a_reply_may_come_as_plain_json_or_as_a_mislabelled_stream(agents, api):
    whole = {"content": [{**LOOK, "id": "a"}], "stop_reason": "tool_use"}
    stream = nameless_stream(*reply_events([text("Fine.")]), content_type="application/json")
    api.on("go", as_json({**whole, "usage": {"input_tokens": 7}}), stream)
    run = agents.spawn("go")
    assert (run.wait().text, run.usage.input_tokens) == ("Fine.", 17)


TOO_LONG = [
    "This model's maximum context length is {window} tokens. However, you requested {total} "
    "tokens ({prompt} in the messages, {reply} in the completion).",
    "'max_tokens' or 'max_completion_tokens' is too large: {reply}. This model's maximum context "
    "length is {window} tokens and your request has {prompt} input tokens",
    "input length and `max_tokens` exceed context limit: {prompt} + {reply} > {window}",
    "`inputs` tokens + `max_new_tokens` must be <= {window}",
]


def with_window(api, window, wording=TOO_LONG[0]):
    def objects(request):
        prompt, reply = len(json.dumps(request)) // 4, request["max_tokens"]
        said = wording.format(window=window, prompt=prompt, reply=reply, total=prompt + reply)
        return refusal(said) if prompt + reply > window else None

    api.objects = objects


@pytest.mark.parametrize("wording", TOO_LONG)
def test_a_32k_model_works_with_no_setting_until_it_is_nearly_full(make_agents, api, wording):
    def page() -> str:
        return "plums " * 3200

    with_window(api, 32_768, wording)
    api.on("go", *[[call("page")]] * 5, "Fine.")
    run = make_agents(model="qwen").spawn("go", "Explore", extra_tools=[page])
    assert run.wait().text == "Fine."
    assert api.requests[0]["max_tokens"] > 10_000 > api.requests[-1]["max_tokens"]


@pytest.mark.parametrize("told", [False, True])
def test_a_window_too_small_for_the_brief_names_what_to_change(make_agents, api, told):
    if not told:
        with_window(api, 1024)
    entry = {"base_url": api.url, "context_window": 1024 if told else None}
    with pytest.raises(nbs.RunError, match=r"brief does not fit.*`context_window`"):
        make_agents(model="qwen", endpoints={"qwen": entry}).spawn("go").wait()
    assert api.requests == []


def test_a_stated_longest_reply_is_kept_to_and_the_card_says_so(make_agents, api):
    refused = []

    def objects(request):
        if request["max_tokens"] > 8192:
            refused.append(request["max_tokens"])
            return refusal(f"max_tokens: {refused[-1]} > 8192, which is the maximum allowed")
        return None

    api.objects = objects
    api.on("go", [LOOK], "Fine.")
    run = make_agents(max_output_tokens=90_000).spawn("go")
    run.wait()
    assert (refused, [request["max_tokens"] for request in api.requests]) == ([90_000], [8192] * 2)
    assert "`max_output_tokens` is more than the endpoint takes" in card(run)


def test_an_entry_gives_its_own_sizes(make_agents, api):
    small = {"base_url": api.url, "context_window": 12_000}
    endpoints = {"small": small, "terse": {**small, "max_output_tokens": 500}}
    api.on("go", Turn([LOOK], usage={"input_tokens": 11_000}), "So far.")
    assert ended(run := make_agents(endpoints=endpoints).spawn("go", model="small")) == "done"
    assert "Compacted before turn 2" in card(run)
    ended(make_agents(endpoints=endpoints, max_output_tokens=700).spawn("go", model="terse"))
    assert [request["max_tokens"] for request in api.requests] == [4000] * 3 + [500] * 3


@pytest.mark.parametrize("size", ["32k", 0, True, 1.5])
def test_a_size_that_is_no_number_of_tokens_is_refused(make_agents, api, size):
    with pytest.raises(nbs.InputError, match="'context_window' must be a number of tokens"):
        make_agents(endpoints={"sonnet": {"base_url": api.url, "context_window": size}}).spawn("go")


@pytest.mark.parametrize(("counted", "warned"), [(4096, True), (11_000, False)])
def test_a_server_that_cuts_the_prompt_in_silence_is_noticed(make_agents, api, counted, warned):
    api.on("go", Turn([text("Fine.")], usage={"input_tokens": counted}))
    run = make_agents(model="qwen").spawn("go " + "plums " * 6000)
    run.wait()
    assert ("OLLAMA_CONTEXT_LENGTH" in card(run)) == warned


class Fruit(BaseModel):
    name: str


class Basket(BaseModel):
    fruit: list[Fruit]


class Tree(BaseModel):
    branches: list["Tree"]


def test_references_are_written_out_for_models_other_than_claude(agents, api):
    def schema(model, returns):
        ended(agents.spawn("go", model=model, returns=returns, max_turns=1))
        return next(t for t in api.requests[-1]["tools"] if t["name"] == "Result")["input_schema"]

    flat = schema("qwen", Basket)
    assert "$" not in json.dumps(flat)
    assert flat["properties"]["value"]["properties"]["fruit"]["items"]["required"] == ["name"]
    assert "Tree" in schema("qwen", Tree)["$defs"]
    assert "Fruit" in schema("sonnet", Basket)["$defs"]


def web_tools(request):
    return [tool["name"] for tool in request["tools"] if "type" in tool]


@pytest.mark.parametrize(
    ("model", "offered"),
    [
        ("us.anthropic.claude-sonnet-5-5", []),
        ("vertex_ai/claude-sonnet-5-5", ["web_search"]),
        ("sonnet", ["web_fetch", "web_search"]),
    ],
)
def test_a_cloud_is_offered_only_the_web_tools_that_it_has(agents, api, model, offered):
    run = agents.spawn("go", model=model, allow=["WebSearch", "WebFetch"])
    run.wait()
    assert sorted(web_tools(api.requests[0])) == offered
    assert ("WebFetch is withheld" in card(run)) == ("web_fetch" not in offered)


def test_a_fork_onto_a_cloud_loses_the_web_tools_and_goes_on(agents, api):
    run = agents.spawn("go", allow="WebSearch")
    run.wait()
    bound = refusal("A thinking block is bound to a different conversation")
    api.objects = lambda request: bound if '"thinking"' in json.dumps(request["messages"]) else None
    fork = run.fork("More.", model="us.anthropic.claude-sonnet-5-5")
    fork.wait()
    assert web_tools(api.requests[-1]) == []
    assert "cannot run a web tool" in card(fork)


def test_a_server_that_refuses_web_tools_is_asked_without_them(agents, api):
    lacking = refusal("{'type': 'missing', 'loc': ('body', 'tools', 9, 'input_schema')}")
    api.objects = lambda request: lacking if web_tools(request) else None
    run = agents.spawn("go", model="qwen", allow="WebSearch")
    run.wait()
    assert "cannot run a web tool" in card(run)
