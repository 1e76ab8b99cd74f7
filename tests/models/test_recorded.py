"""Responses that others recorded from the Anthropic API, played through the product."""

import json
from contextlib import closing

import pytest

from nbsubagents.runtime.agent import model_call as caller
from tests.support import api_rules
from tests.support.api import Api, Raw, text
from tests.support.api_answers import as_json, ended

FAILING = {
    "refusal_response": "refused due to policy",
    "stream_a_refusal": "declined",
    "anthropic_explicit_effort_xhigh_unsupported_model_errors": "does not support effort",
    "model_name_suggestion_anthropic_": "use an alias",
}


def answer_in(path):
    if path.suffix == ".sse":
        return Raw(path.read_bytes())
    recorded = json.loads(path.read_bytes())
    return as_json(recorded["body"], recorded["status"])


def words_in(path):
    """The reply's text, read without the product."""
    if path.suffix == ".json":
        blocks = json.loads(path.read_bytes())["body"].get("content", [])
    else:
        lines = [line[5:] for line in path.read_bytes().splitlines() if line.startswith(b"data:")]
        blocks = [json.loads(line).get("delta", {}) for line in lines]
    return "".join(block.get("text", "") for block in blocks)


@pytest.fixture
def lenient_rules(monkeypatch):
    """The recorded signatures are of other conversations, and some blocks are of betas."""
    fields = api_rules._unknown_fields
    monkeypatch.setattr(api_rules, "_thinking_problems", lambda request: ())
    monkeypatch.setattr(
        api_rules,
        "_unknown_fields",
        lambda kind, value: fields(kind, value) if kind in api_rules._fields() else (),
    )


def test_each_recorded_response_runs_reopens_and_resumes(
    shared_data, make_agents, lenient_rules, monkeypatch
):
    monkeypatch.setattr(caller, "FIRST_WAIT", 0.001)
    paths = sorted(p for p in shared_data.glob("recorded/*/*") if p.suffix in (".sse", ".json"))
    assert len(paths) >= 26
    with closing(Api()) as api:
        # A window of 200k, which the summed usage of a paused turn would overflow.
        settings = {"base_url": api.url, "model": "claude-haiku-4-5", "allow": ["WebSearch"]}
        first, second = make_agents(**settings), make_agents(**settings)
        for path in paths:
            answers = [answer_in(path)]
            api.on(
                path.name, lambda _, answers=answers: answers.pop() if answers else [text("Ok.")]
            )
            run = first.spawn(path.name)
            if cause := FAILING.get(path.stem.rpartition("-")[0]):
                assert (ended(run), cause in run.error) == ("failed", True), path.name
            else:
                assert ended(run) == "done", (path.name, run.error)
                reply = next(event for event in run.events if event["type"] == "replied")
                said = "".join(block.get("text", "") for block in reply["content"])
                assert said == (words_in(path) or said), path.name
            reopened = second.runs[run.id]
            assert reopened.events == run.events, path.name
            assert reopened.tell("Go on.").wait().text == "Ok.", path.name
            assert not any("trim" in event for event in reopened.events), path.name
            assert api.refused == [], path.name
