"""`%agents doctor --live`, against scripted replies on loopback."""

import pytest

from nbsubagents.jupyter.magics import listings, live_check
from nbsubagents.jupyter.magics.live_check import CHECKS, check_endpoint
from tests.support.api import Turn
from tests.support.doctor import BRIEF_WORDS, obedient_turns
from tests.support.kernel import Kernel


def results(check):
    return [check.findings[name][0] for name in CHECKS]


def test_every_check_passes_and_nothing_is_left_behind(api, project, agents, sandbox):
    api.on(BRIEF_WORDS, *obedient_turns())
    shown = listings.live_bundle(agents)["text/plain"].splitlines()
    for name in CHECKS:
        assert any(line.split()[: len(name.split()) + 1] == [*name.split(), "ok"] for line in shown)
    assert shown[-1].startswith("Cost")
    assert "$0.0" in shown[-1]
    assert {request["max_tokens"] for request in api.requests} == {live_check.REPLY_TOKENS}
    assert list(project.iterdir()) == []
    assert agents.runs.launched == []


def test_a_refused_request_is_put_down_to_the_step_before_it(api, make_agents, monkeypatch):
    monkeypatch.setattr(live_check, "find_spec", lambda name: None)
    refusal = (400, {"type": "invalid_request_error", "message": "No errors, please."})

    def refusing_after_two(request):
        if len(api.requests) > 2:
            return Turn([], faults=[refusal])
        return obedient_turns()[len(api.requests) - 1](request)

    api.on(BRIEF_WORDS, refusing_after_two)
    check = check_endpoint(make_agents(allow="Python"))
    assert results(check) == ["ok", "not tried", "FAILED", "not tried", "ok", "FAILED"]
    assert "matplotlib" in check.findings["Plot"][1]
    assert "No errors, please." in check.findings["Failing call"][1]


def test_with_no_sandbox_no_code_runs_unasked(api, agents, no_sandbox):
    api.on(BRIEF_WORDS, obedient_turns()[0], "It was denied.")
    for _ in range(2):  # the second time is no replay
        check = check_endpoint(agents)
    assert results(check) == ["ok", "not tried", "not tried", "not tried", "unknown", "ok"]
    assert "no sandbox" in check.findings["Tool call"][1]
    assert len(api.requests) == 6


@pytest.mark.parametrize(("model", "tokens"), [("sonnet", 30_000), ("of-no-known-price", 45_000)])
def test_the_budget_covers_the_follow_up_too(api, make_agents, no_sandbox, model, tokens):
    api.on(BRIEF_WORDS, Turn([{"type": "text", "text": "No."}], usage={"input_tokens": tokens}))
    check = check_endpoint(make_agents(model=model))
    assert len(api.requests) == 1
    assert check.findings["Tool call"][0] == "FAILED"
    assert "budget is spent" in check.findings["Resume"][1]


def test_a_bad_key_is_named(api, agents):
    api.on(BRIEF_WORDS, Turn([], faults=[(401, {"type": "authentication_error"})]))
    check = check_endpoint(agents)
    assert results(check) == ["FAILED", *["not tried"] * 5]
    assert "no reply" in check.findings["Tool call"][1]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"base_url": None}, "%agents login"),
        ({"replay": "only"}, "forbids calling a model"),
        ({"model": "human"}, "no endpoint"),
    ],
)
def test_it_says_why_it_cannot_start(api, make_agents, monkeypatch, settings, cause):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.setattr("nbsubagents.models.credentials._login_key", None)
    check = check_endpoint(make_agents(**settings))
    assert set(results(check)) == {"not tried"}
    assert cause in check.notes[0]
    assert api.requests == []


@pytest.mark.kernel
def test_the_magic_asks_where_there_is_no_sandbox_and_counts_in_usage(api, project, no_sandbox):
    api.on(BRIEF_WORDS, *obedient_turns())
    kernel = Kernel(project)
    try:
        kernel.ok(f"%load_ext nbsubagents\n%config Subagents.base_url = {api.url!r}")
        misspelt = kernel.run("%agents doctor --life")
        cell = kernel.ok("%agents doctor --live", answers=["l"])
        usage = kernel.ok("%agents usage")
    finally:
        kernel.close()
    assert "Did you mean '--live'?" in misspelt.error
    assert len(cell.prompts) == 1
    assert cell.shown[-1]["text/plain"].count("  ok  ") == len(CHECKS)
    assert usage.text.split("Total")[1].split()[0] == str(len(api.requests))
