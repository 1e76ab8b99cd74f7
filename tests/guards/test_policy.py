import shlex

import pytest

from nbsubagents.files.scope import Scope
from nbsubagents.guards.policy import Grants
from nbsubagents.schema.access import Access
from nbsubagents.schema.errors import InputError
from tests.guards.support import MODES, agent, bash, launch, put, python, read, trust, write

MCP = Access("mcp__db__query", "external")


def delegate(agent_type, **given):
    return Access("Agent", "delegate", given, agent_type=agent_type)


@pytest.mark.parametrize(
    ("mode", "edit", "unsandboxed"),
    [
        ("plan", "deny", "deny"),
        ("dontAsk", "deny", "deny"),
        ("default", "ask", "ask"),
        ("acceptEdits", "allow", "ask"),
        ("auto", "allow", "ask"),
        ("bypassPermissions", "allow", "allow"),
    ],
)
def test_each_mode_decides_each_kind_of_call(project, mode, edit, unsandboxed):
    policy = agent(project, mode)
    free = [read(project / "a"), python("sandboxed"), bash("ls", "sandboxed"), delegate("Explore")]
    free.append(Access("query_warehouse", "internal"))
    risky = [python("escalated"), python("unavailable"), bash("ls"), MCP]
    assert {policy.decide(access).action for access in free} == {"allow"}
    assert policy.decide(write(project / "a")).action == edit
    assert {policy.decide(access).action for access in risky} == {unsandboxed}


@pytest.mark.parametrize("mode", MODES)
def test_deny_beats_ask_beats_allow_in_every_mode(project, mode):
    call = python("sandboxed")
    denied = agent(project, mode, allow="Python", ask="Python", deny="Python").decide(call)
    asked = agent(project, mode, allow="Python", ask="Python").decide(call)
    assert (denied.action, denied.reason) == ("deny", "The rule Python (`deny`) denies it.")
    assert (asked.action, asked.by_rule) == ("deny" if mode == "dontAsk" else "ask", True)


def test_plan_ignores_allow_rules(project):
    policy = agent(project, "plan", allow="Edit, Bash, Python, mcp__db")
    calls = [write(project / "a"), bash("ls"), python("escalated"), MCP]
    assert {policy.decide(call).action for call in calls} == {"deny"}


@pytest.mark.parametrize("mode", MODES)
def test_an_agent_that_cannot_write_never_leaves_the_sandbox(project, mode):
    policy = agent(project, mode, allow="Python, Bash", can_write=False)
    assert policy.decide(python("escalated")).action == "deny"
    assert policy.decide(bash("ls", "escalated")).action == "deny"


def test_the_flag_of_a_denial_is_one_that_allows_the_call(project):
    put(project / ".env")
    calls = [python("unavailable"), MCP, write(project / "a b" / "[x].py"), read(project / ".env")]
    for call in [*calls, bash("git add 'a,b' && timeout 5 pytest -q"), bash("find . -delete")]:
        refused = agent(project, "dontAsk").decide(call)
        rules = shlex.split(refused.flag)[1::2]
        assert refused.action == "deny"
        assert agent(project, "dontAsk", allow=rules).decide(call).action == "allow", rules


def test_a_definition_only_tightens_and_binds_its_children(project):
    options = {"scope": Scope(project, project), "can_write": True, "memory": None}
    parent = launch(project, "acceptEdits").for_agent("manual", **options)
    child = parent.for_agent("bypassPermissions", **options)
    assert (parent.mode, parent.warnings, child.mode) == ("default", [], "default")
    assert "can only tighten" in child.warnings[0]


def test_a_lead_that_cannot_write_may_delegate_to_one_that_can(project):
    lead = agent(project, "acceptEdits", can_write=False)
    child = lead.for_agent(None, Scope(project, project), can_write=True, memory=None)
    assert lead.decide(write(project / "a")).action == "deny"
    assert child.decide(write(project / "a")).action == "allow"


@pytest.mark.parametrize(("span", "later"), [("launch", "ask"), ("kernel", "allow")])
def test_a_lasting_yes_covers_siblings_and_lasts_for_its_span(project, span, later):
    grants = Grants()
    shared = launch(project, grants=grants)
    one, two = (
        shared.for_agent(None, Scope(project, project), can_write=True, memory=None) for _ in "12"
    )
    one.remember(python("unavailable"), span)
    assert two.decide(python("unavailable")).action == "allow"
    assert two.decide(bash("ls")).action == "ask"
    assert agent(project, grants=grants).decide(python("unavailable")).action == later
    assert agent(project, "plan", grants=grants).decide(python("unavailable")).action == "deny"


def test_a_lasting_yes_does_not_silence_an_ask_rule_for_other_calls(project):
    policy = agent(project, ask="Bash(git push *)")
    policy.remember(bash("ls"), "launch")
    assert policy.decide(bash("git push")).action == "ask"
    policy.remember(bash("git push"), "launch")
    assert policy.decide(bash("git push")).action == "allow"
    assert policy.decide(bash("git push --force")).action == "ask"


@pytest.mark.parametrize(
    ("rule", "access", "caught"),
    [
        ("mcp__db", MCP, True),
        ("mcp__d", MCP, False),
        ("mcp__db__*", MCP, True),
        ("mcp__db__drop", MCP, False),
        ("mcp__*", MCP, True),
        ("*", MCP, True),
        ("Task(explore)", delegate("Explore"), True),
        ("Agent(Explore)", delegate("Plan"), False),
        ("Agent(kit:review)", delegate("kit:review"), True),
        ("Agent(model:opus)", delegate("Plan", model="opus"), True),
        ("Agent(model:opus)", delegate("Plan", model="haiku"), False),
        ("Skill(deploy *)", Access("Skill", "internal", {"skill": "deploy", "args": "x"}), True),
        ("Skill(deploy)", Access("Skill", "internal", {"skill": "deployer"}), False),
        ("Bash(run_in_background:true)", bash("ls", run_in_background=True), True),
        ("Bash(timeout:*)", bash("ls", timeout=5), False),
        (" bash( rm * ) ", bash("rm x"), True),
        ("Bash(git\N{NO-BREAK SPACE}push  *)", bash("git push origin"), True),
        ("query", Access("query", "internal"), True),
    ],
)
def test_rules_name_tools_servers_agents_and_parameters(project, rule, access, caught):
    decision = agent(project, "bypassPermissions", deny=[rule]).decide(access)
    assert decision.action == ("deny" if caught else "allow")


def test_only_a_bare_deny_rule_hides_a_tool(project):
    policy = agent(project, deny=["Edit", "Bash(rm *)", "mcp__db", "Python(*)"])
    tools = ["Write", "NotebookEdit", "Bash", "Read", "mcp__db", "mcp__db__query", "Python"]
    assert [tool for tool in tools if not policy.hides(tool)] == ["Bash", "Read"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"deny": ["Bash(rm *"]}, "write Tool or Tool"),
        ({"allow": ["Pyhton"]}, "did you mean Python"),
        ({"allow": ["*"]}, "must name its tool"),
        ({"allow": ["Python(import *)"]}, "takes no pattern"),
        ({"deny": ["WebFetch(https://example.com)"]}, "domain:"),
        ({"deny": ["Read(data\\raw)"]}, "forward slashes"),
        ({"mode": "acceptEdit"}, "Did you mean 'acceptEdits'"),
    ],
)
def test_a_bad_rule_or_mode_is_refused_with_its_cause(project, options, message):
    with pytest.raises(InputError, match=message):
        launch(project, **options)


def test_in_settings_a_bad_allow_rule_is_skipped_and_a_bad_deny_rule_stops(project, home):
    put(home / ".claude/settings.json", {"permissions": {"allow": ["Bash(", "Python"]}})
    policy = launch(project)
    assert policy.decide(python("unavailable")).action == "allow"
    assert "Bad rule 'Bash(' in ~/.claude/settings.json" in policy.warnings[0]
    put(project / ".claude/settings.json", {"permissions": {"deny": ["Bash("]}})
    with pytest.raises(InputError, match=r"in \.claude/settings\.json"):
        launch(project)


@pytest.mark.parametrize("name", ["settings.json", "settings.local.json"])
def test_a_project_loosens_nothing_until_trusted(project, name):
    permissions = {
        "allow": ["Python"],
        "deny": ["Read(secret)"],
        "defaultMode": "acceptEdits",
        "additionalDirectories": [".."],
    }
    put(project / ".claude" / name, {"permissions": permissions})
    before = launch(project)
    trust(project).grant()
    after = launch(project)
    assert (before.mode, before.additional_dirs, len(before.warnings)) == ("default", (), 3)
    assert before.decide(python("unavailable")).action == "ask"
    assert before.decide(read(project / "secret")).action == "deny"
    assert (after.mode, after.additional_dirs) == ("acceptEdits", (project.parent,))
    assert after.decide(python("unavailable")).action == "allow"


@pytest.mark.parametrize(
    ("users", "projects", "mode"), [("auto", "plan", "plan"), ("plan", "default", "plan")]
)
def test_an_untrusted_project_can_only_tighten_the_mode(project, home, users, projects, mode):
    put(home / ".claude/settings.json", {"permissions": {"defaultMode": users}})
    put(project / ".claude/settings.json", {"permissions": {"defaultMode": projects}})
    assert launch(project).mode == mode


def test_an_administrator_can_disable_bypassing(project, home):
    content = {"permissions": {"disableBypassPermissionsMode": "disable"}}
    put(home / "managed/managed-settings.json", content)
    with pytest.raises(InputError, match="disables the mode"):
        launch(project, "bypassPermissions")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"mode": "auto"}, (False, [], [])),
        ({"mode": "bypassPermissions"}, (True, [], [])),
        ({"allow": "WebSearch"}, (False, [], [])),
        ({"allow": "WebFetch", "ask": "WebFetch"}, (False, [], [])),
        ({"allow": "WebFetch", "deny": "WebFetch(domain:*.A.test)"}, (True, [], ["a.test"])),
        ({"allow": "WebFetch(domain:a.test)"}, (True, ["a.test"], [])),
        (
            {
                "allow": "WebFetch(domain:a.test), WebFetch(domain:b.test)",
                "deny": "WebFetch(domain:x.a.test)",
            },
            (True, ["b.test"], []),
        ),
    ],
)
def test_web_tools_are_withheld_unless_allowed(project, options, expected):
    grant = agent(project, **options).web_tool("WebFetch")
    assert (grant.allowed, grant.allowed_domains, grant.blocked_domains) == expected
    assert bool(grant.reason) != grant.allowed
