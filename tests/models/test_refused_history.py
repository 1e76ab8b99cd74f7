"""A history that an endpoint refuses is never a dead end. The server is scripted."""

import json
import random

import pytest
from PIL import Image

from tests.support.api import call, last_message, text, thinking
from tests.support.api_answers import card, ended, found, refusal, search

LOOK = call("Glob", pattern="*")


def sent(request):
    return json.dumps(request["messages"])


def images(request):
    return sent(request).count('"type": "image"')


def trims(run):
    return [event["trim"] for event in run.events if "trim" in event]


def refuse(api, words, message, status=400):
    api.objects = lambda request: refusal(message, status) if words in sent(request) else None


def page() -> str:
    return "START " + "plums " * 3000 + "END"


@pytest.mark.parametrize(("edge", "count"), [(4, 101), (495, 36)], ids=["many", "large"])
def test_too_many_images_or_bytes_cost_only_the_older_images(
    make_agents, api, project, edge, count
):
    noise = random.Random(0).randbytes(edge * edge * 3)
    Image.frombytes("RGB", (edge, edge), noise).save(project / "a.png", compress_level=0)
    api.on("go", [call("Read", file_path="a.png")] * count, "Seen.")
    run = make_agents().spawn("go", model="claude-haiku-4-5")
    assert run.wait().text == "Seen."
    assert "its earlier thinking; all but its last 8 images" in card(run)
    make_agents().runs[run.id].tell("More.").wait()
    assert [images(request) for request in api.requests] == [0, 8, 8]
    assert api.requests[2]["messages"][:3] == api.requests[1]["messages"]


@pytest.mark.parametrize(
    ("status", "message"), [(413, "Request Entity Too Large"), (400, "qwen is not multimodal")]
)
def test_a_server_that_takes_no_image_is_told_of_none(agents, api, project, status, message):
    Image.new("RGB", (4, 4)).save(project / "a.png")
    refuse(api, '"image"', message, status)
    api.on("go", [call("Read", file_path="a.png")], "I cannot see it.")
    run = agents.spawn("go", model="qwen")
    run.wait()
    assert "An image was left out" in last_message(api.requests[-1])
    assert message in card(run)


def test_a_fork_onto_claude_leaves_unsigned_thinking_behind(agents, api):
    api.on("go", [thinking(""), LOOK], [thinking(""), text("Plums.")])
    run = agents.spawn("go", model="qwen")
    run.wait()
    assert '"thinking"' in sent(api.requests[-1])
    fork = run.fork("And pears?", model="sonnet")
    fork.wait()
    assert trims(fork) == ["thinking"]
    fork.fork("And figs?").wait()
    assert sent(api.requests[-1]).count('"type": "thinking"') == 1  # Claude's own


def test_thinking_that_is_bound_elsewhere_is_dropped_once(agents, api):
    refuse(api, "elsewhere", "Invalid `signature` in `thinking` block")
    api.on("go", [text("\n"), thinking("elsewhere"), LOOK], [LOOK], "Fine.")
    run = agents.spawn("go")
    run.wait()
    assert trims(run) == ["thinking"]
    assert "dropped from what the model sees: its earlier thinking." in card(run)


def test_a_context_that_is_full_even_when_compacted_ends_the_run_and_tell_goes_on(agents, api):
    refuse(api, "Long words", "prompt is too long")
    api.on("go", [text("Long words"), LOOK])
    run = agents.spawn("go")
    assert ended(run) == "limited"
    assert "even when compacted" in run.error
    api.on("go", "Done.")
    assert run.tell("Finish.").wait().text == "Done."
    assert trims(run) == ["turns"]


def test_web_results_and_older_long_results_go_before_the_calls_do(agents, api):
    api.on("go", [call("page")], [search(1), found(1), call("page")], "Plums.", "Done.")
    run = agents.spawn("go", extra_tools=[page], allow="WebSearch")
    run.wait()
    refuse(api, "encrypted_content", "Code 17.")
    assert run.tell("Finish.").wait().text == "Done."
    assert trims(run) == ["older_results"]
    assert sent(api.requests[-1]).count("START") == 2
    assert len(sent(api.requests[-1])) < 5000


@pytest.mark.parametrize(("bad", "trim"), [("START", "calls"), ("Odd words", "turns")])
def test_an_unknown_refusal_ends_the_run_and_tell_drops_no_more_than_it_must(
    agents, api, bad, trim
):
    refuse(api, bad, "Code 17.")
    api.on("go", [text("Odd words"), call("page")])
    run = agents.spawn("go", extra_tools=[page])
    assert ended(run) == "failed"
    assert "Code 17. `tell` goes on" in run.error
    api.on("go", "Done.")
    assert run.tell("Finish.").wait().text == "Done."
    assert trims(run) == [trim]
    assert "Finish." in last_message(api.requests[-1])


def test_a_refused_follow_up_does_not_block_the_next(agents, api):
    refuse(api, "Odd words", "Code 17.")
    run = agents.spawn("go")
    run.wait()
    assert ended(run.tell("Odd words")) == "failed"
    assert ended(run.tell("Plain words")) == "done"


def test_nothing_is_dropped_for_a_refusal_that_is_not_about_the_history(agents, api):
    api.on("go", [call("page")], "Plums.")
    run = agents.spawn("go", extra_tools=[page])
    run.wait()
    refuse(api, "", "Your credit balance is too low.")
    assert ended(run.tell("More.")) == "failed"
    assert "credit balance" in run.error
    api.objects = lambda request: None
    run.tell("Now.").wait()
    assert trims(run) == []
    assert api.requests[-1]["messages"][:3] == api.requests[1]["messages"]


def test_a_run_that_was_trimmed_replays(make_agents, api):
    refuse(api, "elsewhere", "Invalid `signature` in `thinking` block")
    api.on("go", [thinking("elsewhere"), LOOK], "Fine.")
    make_agents().spawn("go").wait()
    again = make_agents(replay="only").spawn("go")
    assert again.replayed
    assert "its earlier thinking" in card(again)
