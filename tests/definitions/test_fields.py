import pickle

import pytest

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.schema.errors import InputError
from tests.definitions.support import load

EVERY_KEY = """\
tools: [Read, Task]
disallowedTools: Bash
model: claude-opus-4-6
permissionMode: manual
maxTurns: 7
skills: sql, plots
mcpServers:
  - docs
  - db: {command: serve, args: [--port, 8080, 2024-01-01]}
hooks: {Stop: []}
memory: project
background: true
omitClaudeMd: yes
effort: xhigh
isolation: worktree
color: Cyan
initialPrompt: Start with the README.
experimental: {cacheTtl: 1h}"""


def test_every_field_is_read():
    assert load(EVERY_KEY).model_dump() == {
        "name": "scout",
        "description": "Finds things.",
        "prompt": "Be brief.",
        "tools": ["Read", "Agent"],
        "disallowed_tools": ["Bash"],
        "model": "claude-opus-4-6",
        "permission_mode": "default",
        "max_turns": 7,
        "auto_compact_window": None,
        "skills": ["sql", "plots"],
        "mcp_servers": [
            "docs",
            {"db": {"command": "serve", "args": ["--port", 8080, "2024-01-01"]}},
        ],
        "hooks": {"Stop": []},
        "memory": "project",
        "background": True,
        "omit_claude_md": True,
        "effort": "xhigh",
        "isolation": "worktree",
        "color": "cyan",
        "initial_prompt": "Start with the README.",
        "experimental": {"cacheTtl": "1h"},
        "source": "scout.md",
        "scope": "kernel",
        "warnings": [],
    }


@pytest.mark.parametrize(
    ("line", "field", "value", "warning"),
    [
        ("color: chartreuse", "color", None, "`color` is ignored: 'chartreuse' is not one of"),
        ('color: "#ff0000"', "color", None, "`color` is ignored"),
        ("color: #ff0000", "color", None, "`color` is ignored"),
        ("effort: 80", "effort", None, "`effort` is ignored: '80' is not one of low"),
        ("maxTurns: lots", "max_turns", None, "`maxTurns` is ignored"),
        ("maxTurns: 0", "max_turns", None, "`maxTurns` is ignored"),
        ("max-turns: 4.0", "max_turns", 4, "`max-turns` is read as `maxTurns`"),
        ("autoCompactWindow: 200k", "auto_compact_window", None, "is ignored"),
        ("permissionMode: read-only", "permission_mode", "plan", "is read as 'plan'"),
        ("memory: true", "memory", None, "`memory` is ignored"),
        ("background: sometimes", "background", None, "expected true or false"),
        ("model: [a, b]", "model", None, "`model` is ignored"),
        ("model: haiku\nmodel: opus", "model", "haiku", "`model` is given twice"),
        ("experimental: {cacheTtl: 2h}", "experimental", {}, "`experimental.cacheTtl` is ignored"),
        ("hooks: [greet]", "hooks", {}, "`hooks` is ignored"),
        ("mcpServers: [a: {", "mcp_servers", [], "`mcpServers` is ignored"),
        ("version: 2\ntags: [a]", "name", "scout", "Unknown keys are ignored: version, tags."),
        ("scope: managed", "scope", "kernel", "Unknown keys are ignored: scope."),
        ("permissionMode: auto\npermissionMode: plan", "permission_mode", "plan", "stricter"),
        (f"skills: {list(range(40))}", "skills", [str(n) for n in range(32)], "first 32 skills"),
    ],
)
def test_what_cannot_be_honoured_is_named_in_a_warning(line, field, value, warning):
    found = load(line)
    assert getattr(found, field) == value
    assert len(found.warnings) == 1
    assert warning in found.warnings[0]


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ("permissionMode: careful", 4),
        ("isolation: container", 4),
        ("model: haiku\nhooks:\n  PreToolUse:\n    - matcher: [Bash", 5),
        ("hooks:\n  PreToolUse: [a]\n  PreToolUse: [b]", 4),
        ("hooks: {Stop: []}\nhooks: {PreToolUse: [a]}", 5),
        ("disallowedTools: anything that can write", 4),
        ("tools:\n  - Read: always\n  - Bash: never", 4),
        ("tools: Read, Bash(git", 4),
        ("tools: {safe: [Read], risky: [Bash]}", 4),
        ("tools: [[Read]]", 4),
        ("tools: Read, no Write, Edit", 4),
        ("tools: ['*', -Bash]", 4),
        ("tools:\n  - '*'\n  - !Bash", 4),
        ("tools: Read\ntools: Bash", 5),
        ("disallowedTools: {Write: true}", 4),
        ("disalowedTools: Write", 4),
        ("notAllowedTools: Write", 4),
        ("tool: Read", 4),
        ("tolos: Read", 4),
    ],
)
@pytest.mark.parametrize("description", ["Valid.", "Not: valid: YAML"])
def test_a_restriction_that_cannot_be_read_refuses_the_file(keys, line, description):
    with pytest.raises(InputError, match=rf"^scout\.md, line {line}: `\w+` cannot be read"):
        load(keys, description=description)


def test_the_constructor_reads_values_as_a_file_does():
    made = AgentDefinition(
        name="scout", description=" Finds. ", tools="read, LS", maxTurns=3, skills=("sql",)
    )
    assert (made.description, made.tools) == ("Finds.", ["Read", "Glob"])
    assert (made.max_turns, made.skills, made.warnings) == (3, ["sql"], [])
    assert AgentDefinition(name="scout", description="Finds.", tools=None).tools is None


def test_the_constructor_raises_one_clear_line():
    with pytest.raises(InputError, match=r"^Agent 'scout': `permission_mode` cannot be read"):
        AgentDefinition(name="scout", description="Finds.", permission_mode="careful")
    with pytest.raises(InputError, match="needs a `description`"):
        AgentDefinition(name="scout")


@pytest.mark.parametrize("keys", [EVERY_KEY, "tools: Read, Nope\ncolor: teal", "tools: []"])
@pytest.mark.parametrize("update", [{}, {"name": "kit:scout", "scope": "plugin"}])
def test_a_stored_definition_comes_back_the_same(keys, update):
    found = load(keys).model_copy(update=update)
    assert AgentDefinition.model_validate_json(found.model_dump_json()) == found
    assert pickle.loads(pickle.dumps(found)) == found
