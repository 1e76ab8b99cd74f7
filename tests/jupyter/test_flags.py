import pytest

from nbsubagents import InputError
from nbsubagents.jupyter.magics.flags import parse_line
from nbsubagents.jupyter.magics.literal import protect_briefs


@pytest.mark.parametrize(
    ("typed", "agent", "flags", "brief"),
    [
        ("@Explore where is it?", "Explore", {}, "where is it?"),
        ('@"code-reviewer (agent)" look', "code-reviewer", {}, "look"),
        ("--share a, b @analyst  two  spaces", "analyst", {"--share": ["a, b"]}, "two  spaces"),
        ("–share a --max_turns=3 go", None, {"--share": ["a"], "--max-turns": ["3"]}, "go"),
        ("--allow Bash(git log *) go", None, {"--allow": ["Bash(git log *)"]}, "go"),
        ("--returns tuple[a, b] | None go", None, {"--returns": ["tuple[a, b] | None"]}, "go"),
        ("--description “An audit” it's odd", None, {"--description": ["An audit"]}, "it's odd"),
        ("--each df.groupby('a b') go", None, {"--each": ["df.groupby('a b')"]}, "go"),
        ("what does --fresh do?", None, {}, "what does --fresh do?"),
        ("-- --fresh is a flag", None, {}, "--fresh is a flag"),
    ],
)  # fmt: skip
def test_a_line_is_a_type_flags_and_a_literal_brief(typed, agent, flags, brief):
    line = parse_line(typed, has_brief=True)
    assert (line.agent, line.flags, line.rest) == (agent, flags, brief)


@pytest.mark.parametrize(
    ("typed", "has_brief", "message"),
    [
        ("analyst --shar orders", False, "--share"),
        ("analyst -s orders", False, "Unknown flag"),
        ("analyst why did it fall", False, "the brief goes below"),
        ("--name --fresh", False, "--name needs a value"),
        ("--name a --name b", False, "twice"),
        ("--allow Bash(git *", False, r"closing \)"),
        ("analyst --share orders why?", True, "write @analyst"),
        ("why did it fall --share orders", True, "Flags go before the brief"),
    ],
)
def test_a_bad_line_is_refused_with_its_cause(typed, has_brief, message):
    with pytest.raises(InputError, match=message):
        parse_line(typed, has_brief=has_brief)


@pytest.mark.parametrize(
    "source",
    ['note = """\n%spawn not a magic?\n"""\n', "%%writefile a\n%agent why?\n", "%agent?\n"],
)
def test_text_that_only_looks_like_a_launch_is_left_alone(source):
    lines = source.splitlines(keepends=True)
    assert protect_briefs(lines) == lines
