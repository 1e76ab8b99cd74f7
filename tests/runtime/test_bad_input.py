"""Bad input gets one clear line, and nothing is spent or stored."""

import sqlite3

import pytest

import nbsubagents as nbs


@pytest.mark.parametrize(
    ("brief", "options", "message"),
    [
        (" \n", {}, "brief is empty"),
        ("x" * 400_001, {}, "over the limit"),
        ("go", {"agent": "analist"}, "Did you mean 'analyst'"),
        ("go", {"model": "sonet"}, "Did you mean 'sonnet'"),
        ("go", {"model": "claude-3-opus-20240229"}, "retired. Use 'opus'"),
        ("go", {"max_turn": 3}, "Did you mean 'max_turns'"),
        ("go", {"max_turns": 0}, "max_turns: Input should be greater than 0"),
        ("go", {"budget": float("nan")}, "budget"),
        ("go", {"effort": "hard"}, "effort"),
        ("go", {"tools": "Reed"}, "Did you mean 'Read'"),
        ("go", {"permission_mode": "yolo"}, "yolo"),
        ("go", {"share": ["orders"]}, "maps names to values"),
        ("go", {"share": {"my data": 1}}, "'my data'"),
        ("go", {"share": {"db": sqlite3.connect(":memory:").cursor()}}, "'db'"),
        ("go", {"returns": sqlite3.Connection}, "must be a type that pydantic"),
        ("go", {"checks": [3]}, "checks"),
        ("go", {"with_notebook": True}, "needs a notebook"),
        ("go", {"isolation": "worktree"}, "git"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_launch_is_refused(agents, api, project, brief, options, message):
    with pytest.raises(nbs.InputError, match=message) as raised:
        agents.spawn(brief, **options)
    assert "\n" not in str(raised.value)
    assert not api.requests
    assert list(project.iterdir()) == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"modle": "haiku"}, "Did you mean 'model'"),
        ({"root": "nowhere"}, "not a folder"),
        ({"max_concurrent": 0}, "max_concurrent"),
        ({"sources": ["projects"]}, "Did you mean 'project'"),
        ({"replay": "never"}, "replay"),
    ],
)
def test_a_setting_is_refused(project, settings, message):
    with pytest.raises(nbs.InputError, match=message):
        nbs.Subagents(**settings)


def test_no_credentials_names_the_ways_forward(make_agents, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    with pytest.raises(nbs.InputError, match=r"%agents login.*ANTHROPIC_API_KEY.*ScriptedModel"):
        make_agents(base_url=None).spawn("go")


@pytest.mark.parametrize("items", ["abc", 3, [], iter(int, 1)])
def test_a_batch_needs_items(agents, items):
    with pytest.raises(nbs.InputError, match="A batch needs"):
        agents.spawn_each("go", items)


def test_claude_codes_variables_set_the_default_limits(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS", "3")
    monkeypatch.setenv("CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH", "4")
    agents = nbs.Subagents(max_depth=1)
    assert (agents.max_concurrent, agents.max_depth, agents.max_spawns) == (3, 1, 200)
