import pytest

from nbsubagents.definitions.definition import resolve_tools
from nbsubagents.definitions.tool_names import TOOL_POOL
from nbsubagents.definitions.toolset import parse_toolset
from nbsubagents.schema.errors import InputError
from tests.definitions.support import load

ALL = list(TOOL_POOL)
READERS = ["Read", "Grep"]


def without(*names):
    return [name for name in TOOL_POOL if name not in names]


READ_ONLY = without("Write", "Edit", "NotebookEdit")


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ("", ALL),
        ("tools: *", ALL),
        ("tools: *  # everything", ALL),
        ("tools: ['*']", ALL),
        ("tools: [*]", ALL),
        ("tools:\n  - *", ALL),
        ("tools: All tools", ALL),
        ("tools: inherit", ALL),
        ("tools: All tools except Write, Edit", READ_ONLY),
        ("tools: All tools except Write and Edit", READ_ONLY),
        ("tools:", []),
        ("tools: null", []),
        ("tools: []", []),
        ("tools: none", []),
        ("tools: Claim", []),
        ("tools: Read Grep", READERS),
        ("tools: read, GREP,", READERS),
        ("tools: Read; Grep", READERS),
        ("tools: Read and Grep", READERS),
        ("tools: Read, Grep # , Bash", READERS),
        ("tools: Read,\nGrep", READERS),
        ('tools: "Read", "Grep"', READERS),
        ("tools: [Read, Grep", READERS),
        ("tools: [“Read”, “Grep”]", READERS),
        ("tools:\n- Read\n# - Bash\n- Grep", READERS),
        ("tools:\n\t- Read\n\t- Grep", READERS),
        ("tools: |\n  Read\n  Grep", READERS),
        ("tools: Read, Grep (never to Write, or Edit)", READERS),
        ("tools: Read, Grep, anything to write or edit files", READERS),
        ("tools: Read, Grep, Write(docs/**)", READERS),
        ("tools: {read: true, grep: true, bash: false}", READERS),
        ("tools:\n  - read: true\n  - grep: true", READERS),
        ("tools: Ｒｅａｄ，Ｇｒｅｐ", READERS),
        ("tools:Read, Grep", READERS),
        ("tools = Read, Grep", READERS),
        ("  tools: Read, Grep", READERS),
        ("  tools:\n    - Read\n    - Grep\n  model: haiku", READERS),
        ("model: haiku\n\ttools: Read, Grep", READERS),
        ("- tools: Read, Grep", READERS),
        ("Tools: Read, Grep", READERS),
        ("allowed-tools: Read, Grep", READERS),
        ("allowedTools: Read, Grep", READERS),
        ("tools: *\ntools: Read, Grep", READERS),
        ("tools: Read, Grep\ntools: *", READERS),
        ("tools: Read, Grep, Bash\nallowed-tools: Grep, Read, Write", READERS),
        ("tools: NotebookRead, LS, MultiEdit, Task", ["Read", "Glob", "Edit", "Agent"]),
        ("tools: Web Search, web_fetch", ["WebSearch", "WebFetch"]),
        ("disallowedTools: Write, Edit", READ_ONLY),
        ("disallowedTools: write edit", READ_ONLY),
        ("disallowedTools: Write|Edit", READ_ONLY),
        ("disallowed_tools: [Write, MultiEdit]", READ_ONLY),
        ("DisallowedTools: Wirte, Edit(*.py)", READ_ONLY),
        ("disallowedTools: Write\ndisallowed-tools: Edit", READ_ONLY),
        ("tools: {write: false, edit: false}", READ_ONLY),
        ("readonly: true", READ_ONLY),
        ("permission: {edit: deny}", READ_ONLY),
        ("disallowedTools: Bash(git push *)", without("Bash", "Python")),
        ("disallowedTools: Web*", without("WebSearch", "WebFetch")),
        ("disallowedTools: *", []),
        ("tools: Python, NotebookEdit\ndisallowedTools: Bash, Edit", ["NotebookEdit", "Python"]),
    ],
)
@pytest.mark.parametrize("description", ["Valid.", "Not: valid: YAML"])
def test_tools_as_people_write_them(keys, names, description):
    assert resolve_tools(load(keys, description=description)).names == names


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ("tools: Read, Grpe", "Unknown tools are left out: Grpe (did you mean Grep?)."),
        ("tools: Read, TodoWrite", "do not exist here are left out: TodoWrite."),
        ("tools: Read, Write(docs/**)", "these are left out: Write(docs/**)."),
        ("tools:", "`tools` is empty, which means none."),
        ("disallowedTools: Write, Edit", "NotebookEdit is withheld too"),
        ("disallowedTools: Bash", "Python is withheld too"),
        ("disallowedTools: Write(a.md)", "removes all of Write."),
        ("disallowedTools: Wirte", "'Wirte' in disallowedTools is taken to mean Write."),
    ],
)
def test_each_tool_that_is_withheld_is_named(keys, warning):
    (only,) = load(keys).warnings
    assert warning in only


@pytest.mark.parametrize(
    "keys", ["tools: docker, TodoWrite", "tools: Write\ndisallowedTools: Write", "tools: read-only"]
)
def test_a_launch_is_refused_when_no_listed_tool_resolves(keys):
    with pytest.raises(InputError, match=r"'scout' \(scout.md\) is left with none of the tools"):
        resolve_tools(load(keys))


def test_mcp_entries_cover_a_tool_or_a_server():
    tools = resolve_tools(
        load("tools: mcp__db, mcp__docs__find, mcp__a__b__*\ndisallowedTools: mcp__db__drop")
    )
    calls = ["db__query", "db__drop", "db2__query", "docs__find", "docs__edit", "a__b__c", "a__c"]
    allowed = [name for name in calls if tools.allows(f"mcp__{name}")]
    assert allowed == ["db__query", "docs__find", "a__b__c"]
    assert [name for name in ("db", "docs", "web") if tools.may_use_server(name)] == ["db", "docs"]


@pytest.mark.parametrize(
    ("keys", "allowed"),
    [
        ("", True),
        ("tools: Read", False),
        ("disallowedTools: mcp__*", False),
        ("disallowedTools: mcp__db", False),
        ("disallowedTools: mcp__db__*", False),
        ("disallowedTools: mcp__web", True),
    ],
)
def test_a_server_starts_only_if_its_tools_could_be_used(keys, allowed):
    tools = resolve_tools(load(keys))
    assert (tools.may_use_server("db"), tools.allows("mcp__db__query")) == (allowed, allowed)


@pytest.mark.parametrize("keys", ["tools: Agent(a, b), Read", "tools: [Task(a, b), Read]"])
def test_agent_types_are_read_from_the_parentheses(keys):
    tools = resolve_tools(load(keys))
    assert (tools.names, tools.agent_types) == (["Read", "Agent"], ["a", "b"])
    assert (tools & parse_toolset("Agent(b, c)")).agent_types == ["b"]
    assert (parse_toolset("Agent") & tools).agent_types == ["a", "b"]


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("git", True),
        ("git log --oneline", True),
        ("npm test", True),
        ("npm test --watch", False),
        ("gitk", False),
        ("git log; touch x", False),
        ("git log\ntouch x", False),
        ("git log > x", False),
        ("git log $(touch x)", False),
    ],
)
def test_a_bash_pattern_limits_the_commands(command, allowed):
    tools = resolve_tools(load("tools: Bash(git:*) Bash(npm test)"), narrow="Bash")
    assert tools.names == ["Bash"]
    assert (tools.command_refusal(command) is None) == allowed


def test_plain_bash_beside_a_pattern_is_not_limited():
    assert resolve_tools(load("tools: Bash(git *), Bash")).command_refusal("ls | wc") is None


def test_narrowing_never_adds():
    tools = resolve_tools(load("tools: Read, Grep, mcp__db"), "read,Bash")
    assert (tools.names, tools.allows("mcp__db__query")) == (["Read"], False)
    assert tools.warnings == ["--tools cannot add what 'scout' lacks: Bash."]
    assert tools.allows("Claim")
    assert resolve_tools(load("tools: mcp__db"), ["mcp__db__query"]).allows("mcp__db__query")
    assert resolve_tools(load(), []).names == []
    with pytest.raises(InputError, match="can only narrow, and agent 'scout' has: Read"):
        resolve_tools(load("tools: Read"), ["Bash"])
    with pytest.raises(InputError, match=r"Unknown tool 'Pyhton'\. Did you mean 'Python'"):
        resolve_tools(load(), "Pyhton")
