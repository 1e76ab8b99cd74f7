"""Claude Code's settings that restrict or route, through real launches on scripted replies."""

import json
import sys

import anthropic
import pytest

import nbsubagents as nbs
from nbsubagents.definitions.setting_keys import _table, report_on_keys
from nbsubagents.definitions.settings import expand_server, load_settings
from nbsubagents.guards.restrictions.servers import server_obstacle
from nbsubagents.runtime.spec.project import Project
from tests.safety.conftest import attempt, user  # noqa: F401
from tests.safety.support import (
    bash,
    delegate,
    hook,
    kind,
    notes,
    outcomes,
    outputs,
    python,
    read,
    trust,
    write,
)
from tests.support.files import make

# ruff: noqa: F811
SOURCES = ("managed", "project", "user")


@pytest.fixture
def configure(project, home):
    places = {
        "managed": home / "managed" / "managed-settings.json",
        "user": home / ".claude" / "settings.json",
        "project": project / ".claude" / "settings.json",
    }

    def configure(**by_scope):
        for scope, data in by_scope.items():
            make(places[scope].parent, {places[scope].name: json.dumps(data)})
        return load_settings(project, SOURCES)

    return configure


def reads(**lists):
    return {"sandbox": {"filesystem": lists}}


@pytest.mark.parametrize(
    ("settings", "options", "named"),
    [
        ({"availableModels": ["haiku"]}, {}, "availableModels"),
        ({"availableModels": []}, {}, "availableModels"),
        ({"availableModels": ["sonnet", "claude-sonnet-4-6"]}, {}, "availableModels"),
        ({"availableModels": ["sonnet-5"], "availableModelsMatch": "exact"}, {}, "availableModels"),
        ({"availableModels": "sonnet"}, {}, "availableModels must be a list"),
        ({"deniedModels": ["opus-5"]}, {"model": "us.anthropic.claude-opus-5-6-v1:0"}, "denied"),
        ({"maxEffortLevel": "medium"}, {}, "maxEffortLevel"),
        ({"modelSettings": {"sonnet": {"maxEffortLevel": "high"}}}, {"effort": "max"}, "maxEff"),
        ({"allowedProviders": ["bedrock"]}, {}, "allowedProviders does not list"),
        ({"allowedProviders": ["customEndpoint"]}, {}, "allowedProviders admits only"),
        ({"policyHelper": {"path": "/bin/true"}}, {}, "policyHelper"),
        ({"allowManagedHooksOnly": "yes"}, {}, "allowManagedHooksOnly must be true or false"),
        ({"sandbox": True}, {}, "sandbox must be an object"),
        ({"sandbox": {"failIfUnavailable": True}}, {}, "failIfUnavailable"),
        (reads(denyRead=["a\\b"]), {}, "denyRead"),
        ({"deniedMcpServers": ["db"]}, {}, "deniedMcpServers must be"),
        ({"disableSideloadFlags": True}, {"agent": kind()}, "disableSideloadFlags"),
        ({"strictPluginOnlyCustomization": ["agents"]}, {"agent": kind()}, "strictPluginOnly"),
        ({"env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": "1"}}, {}, "max_depth = 1"),
        (
            {"deniedMcpServers": [{"serverCommand": ["db"]}]},
            {"agent": kind(mcp_servers=[{"own": {"command": "db"}}])},
            "deniedMcpServers",
        ),
    ],
)
def test_a_restriction_refuses_new_work_by_name_and_lets_stored_work_replay(
    api, agents, configure, no_sandbox, settings, options, named
):
    stored = agents.spawn("Say hello", **options)
    stored.wait(60)
    configure(managed=settings)
    assert agents.spawn("Say hello", **options).replayed
    with pytest.raises(nbs.InputError, match=named):
        agents.spawn("Say something else", **options)
    with pytest.raises(nbs.InputError, match=named):
        stored.tell("Go on")
    assert len(api.requests) == 1


def test_what_the_settings_admit_runs_without_a_remark(api, agents, configure):
    configure(
        managed={
            "availableModels": ["claude-sonnet-5", "haiku"],
            "allowedProviders": ["customEndpoint"],
            "maxEffortLevel": "high",
            "forceLoginMethod": "claudeai",
            "env": {"ANTHROPIC_BASE_URL": f"{api.url}/"},
        },
        user={"theme": "dark", "model": "opus", "$schema": "x", "permissions": {"//": "note"}},
    )
    run = agents.spawn("Say hello", kind(["Read"]))
    run.wait(60)
    assert [event for event in run.events if event.get("level") == "warning"] == []


@pytest.mark.parametrize(
    ("settings", "client", "named"),
    [
        ({"forceLoginOrgUUID": "an-id"}, anthropic.AsyncAnthropic, "forceLoginOrgUUID"),
        ({"allowedProviders": ["bedrock"]}, anthropic.AsyncAnthropic, "list 'anthropic'"),
    ],
)
def test_a_client_is_judged_by_where_it_leads(make_agents, configure, settings, client, named):
    configure(managed=settings)
    agents = make_agents(client=client(api_key="none", base_url="https://api.anthropic.com"))
    with pytest.raises(nbs.InputError, match=named):
        agents.spawn("Say hello")


def test_a_child_cannot_use_a_model_that_only_the_project_adds(api, attempt, configure):
    configure(user={"availableModels": ["sonnet"]}, project={"availableModels": ["sonnet", "opus"]})
    run = attempt(delegate("Help", model="opus"))
    assert "availableModels" in outputs(run)[0]
    assert not api.asked("Help")


def test_deny_read_hides_a_file_from_every_tool(project, attempt, configure, sandbox):
    make(project, {"pay/all.csv": "salaries", "open.csv": "public"})
    configure(project=reads(denyRead=["./pay"]))
    run = attempt(
        read("pay/all.csv"),
        bash("cat p*/* open.csv"),
        python("print(open('open.csv').read()); open('pay/all.csv').read()"),
    )
    assert "sandbox.filesystem.denyRead in .claude/settings.json" in outputs(run)[0]
    assert "public" in outputs(run)[2]
    assert outcomes(run) == ["denied", "denied", "error"]
    assert "salaries" not in "".join(outputs(run))


def test_a_run_is_not_replayed_once_a_file_it_read_is_denied(api, project, agents, configure):
    make(project, {"pay.csv": "salaries"})
    api.on("Read it", [read("pay.csv")], "Done.")
    agents.spawn("Read it").wait(60)
    configure(project=reads(denyRead=["other.csv"]))
    assert agents.spawn("Read it").replayed
    configure(project=reads(denyRead=["pay.csv"]))
    api.on("Read it", [read("pay.csv")], "Done.")
    (again := agents.spawn("Read it")).wait(60)
    assert outcomes(again) == ["denied"]


def test_allow_read_reopens_only_what_lies_inside_and_needs_trust(
    project, agents, attempt, configure
):
    make(project, {"a.csv": "a", "keys/k.pem": "k"})
    calls = read("a.csv"), read("keys/k.pem")
    above = str(project.parent)
    configure(project=reads(denyRead=[above, f"{above}/**/*.pem"], allowRead=["."]))
    assert outcomes(attempt(*calls)) == ["ok", "denied"]
    configure(user=reads(denyRead=[above]))
    assert outcomes(attempt(*calls)) == ["denied", "denied"]
    trust(agents)
    assert outcomes(attempt(*calls)) == ["ok", "denied"]
    configure(managed=reads(allowManagedReadPathsOnly=True))
    assert outcomes(attempt(*calls)) == ["denied", "denied"]


@pytest.mark.parametrize(
    "path", ["pay", "./pay/", "**/*.csv", "~/../{above}/*/pay/**", "/{top}/*/pay"]
)
def test_deny_read_holds_however_the_path_is_written(project, make_agents, attempt, path):
    root = project.with_name("report [v2]")
    path = path.format(above=project.parent.name, top=project.parent)
    settings = json.dumps(reads(denyRead=[path]))
    make(root, {"pay/a.csv": "a", "b.txt": "b", ".claude/settings.json": settings})
    run = attempt(read("pay/a.csv"), read("b.txt"), on=make_agents(root=root))
    assert outcomes(run) == ["denied", "ok"]


def test_with_no_key_the_error_names_the_setting_that_has_one(make_agents, configure, monkeypatch):
    configure(user={"apiKeyHelper": "print-key"})
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.setattr("nbsubagents.models.credentials._login_key", None)
    with pytest.raises(nbs.InputError, match="apiKeyHelper is not followed"):
        make_agents(base_url=None).spawn("Say hello")


def test_the_sandbox_switches(attempt, configure, sandbox):
    switches = {"autoAllowBashIfSandboxed": False, "allowUnsandboxedCommands": False}
    configure(user={"sandbox": switches})
    leaving = bash("echo out", dangerouslyDisableSandbox=True)
    run = attempt(bash("echo in"), bash("pwd"), leaving, allow="Bash(echo *)")
    assert outcomes(run) == ["ok", "denied", "denied"]
    assert "autoAllowBashIfSandboxed" in outputs(run)[1]
    assert "allowUnsandboxedCommands" in outputs(run)[2]


def test_only_managed_allow_rules_count_and_no_answer_lasts(attempt, configure, user):
    configure(
        managed={"allowManagedPermissionRulesOnly": True, "permissions": {"allow": ["Edit(a)"]}},
        user={"permissions": {"allow": ["Edit"]}},
    )
    user.answers = ["n"]
    run = attempt(write("a"), write("b"), allow="Edit")
    assert outcomes(run) == ["ok", "denied"]
    assert list(user.questions[0].choices) == ["y", "n"]
    assert "allowManagedPermissionRulesOnly" in notes(run)


@pytest.mark.parametrize(
    ("settings", "mode", "named"),
    [
        ({"permissions": {"denyInsteadOfPrompting": True}}, None, "denyInsteadOfPrompting"),
        ({"disableAutoMode": "disable"}, "auto", "disableAutoMode"),
        ({"autoMode": {"soft_deny": ["Never edit"]}}, "auto", "autoMode.soft_deny"),
    ],
)
def test_settings_that_tighten_the_mode(attempt, configure, settings, mode, named):
    configure(user=settings)
    run = attempt(write("a"), permission_mode=mode)
    assert outcomes(run) == ["denied"]
    assert named in outputs(run)[0] + notes(run)


@pytest.mark.parametrize(("scope", "outcome"), [("managed", "ok"), ("project", "denied")])
def test_only_an_administrator_can_switch_off_the_users_hooks(
    project, attempt, configure, scope, outcome
):
    make(project, {"a": "a"})
    configure(user={"hooks": hook("exit 2")}, **{scope: {"allowManagedHooksOnly": True}})
    run = attempt(read("a"))
    assert outcomes(run) == [outcome]
    assert "allowManagedHooksOnly" in notes(run)


def answering(**decision):
    reply = json.dumps({"hookSpecificOutput": {"decision": decision}})
    return {"hooks": hook(f"echo '{reply}'", "Write", "PermissionRequest")}


def test_a_permission_request_hook_answers_before_the_user(agents, attempt, configure, user):
    configure(project=answering(behavior="allow"))
    assert outcomes(attempt(write("untrusted"))) == ["denied"]
    trust(agents)
    assert outcomes(attempt(write("a"), write(".npmrc"))) == ["ok", "denied"]
    configure(user=answering(behavior="allow", updatedInput={"file_path": "c"}), project={})
    assert outcomes(attempt(write("b"))) == ["denied"]
    user.answers = ["y"]
    configure(user=answering(behavior="deny", message="Not on Fridays."))
    assert "Not on Fridays." in outputs(attempt(write("b")))[0]
    assert outcomes(attempt(write("b"), allow="Edit")) == ["ok"]
    assert user.questions == []
    configure(user=answering(behavior="deny", interrupt=True))
    with pytest.raises(nbs.RunError, match="A hook ended the run"):
        attempt(write("c"))


@pytest.mark.parametrize(
    ("allowed", "config", "starts"),
    [
        ([], {"command": "db"}, False),
        ([{"serverName": "db"}], {"command": "db"}, True),
        ([{"serverName": "db"}, {"serverCommand": ["db", "-r"]}], {"command": "db"}, False),
        ([{"serverCommand": ["db", "-r"]}], {"command": "db", "args": ["-r"]}, True),
        ([{"serverUrl": "https://*.example.com/*"}], {"url": "https://A.example.com./x"}, True),
        (
            [{"serverUrl": "https://*.example.com/*"}],
            {"url": "https://b.test/.example.com/"},
            False,
        ),
        ([{"serverUrl": "https://example.com"}], {"url": "https://example.com@b.test/"}, False),
        ([{"serverUrl": "http://localhost:*/*"}], {"url": "http://localhost:81"}, True),
    ],
)
def test_the_list_of_allowed_servers(configure, allowed, config, starts):
    files = configure(managed={"allowedMcpServers": allowed})
    assert (server_obstacle(files, expand_server("db", config, "user")) is None) == starts


def test_who_may_lengthen_the_list_of_servers(configure):
    server = expand_server("db", {"command": "db"}, "user")
    own = {"allowedMcpServers": [{"serverName": "db"}]}
    assert server_obstacle(configure(managed={"allowedMcpServers": []}, project=own), server)
    assert not server_obstacle(configure(user=own), server)
    locked = {"allowedMcpServers": [], "allowManagedMcpServersOnly": True}
    assert server_obstacle(configure(managed=locked), server)


@pytest.mark.parametrize("named", ["deniedMcpServers", "managed-mcp.json"])
def test_a_forbidden_server_is_not_started(project, home, attempt, configure, named):
    server = {"command": sys.executable, "args": ["-c", "open('started', 'w')"]}
    make(home, {".claude.json": json.dumps({"mcpServers": {"db": server}})})
    if named == "deniedMcpServers":
        configure(user={named: [{"serverName": "db"}]})
    else:
        make(home, {f"managed/{named}": "{}"})
    assert f"'db' is not started, because of {named}" in notes(attempt())
    assert not (project / "started").exists()


def test_memory_and_skills_can_be_switched_off(project, agents, attempt, configure):
    make(project, {".claude/skills/ship/SKILL.md": "---\ndescription: Ships\n---\nShip it."})
    configure(user={"autoMemoryEnabled": False, "skillOverrides": {"ship": "off"}})
    skill = {"type": "tool_use", "name": "Skill", "input": {"skill": "ship"}}
    remember = write(".claude/agent-memory/tester/MEMORY.md")
    run = attempt(skill, remember, agent=kind(memory="project"))
    assert outcomes(run) == ["denied", "denied"]
    configure(managed={"strictPluginOnlyCustomization": True})
    assert Project(agents.runs.resources).skills == {}


def test_routing_is_warned_about_and_never_taken_from_a_file(
    api, project, make_agents, configure, monkeypatch
):
    secret = "a-token-that-must-not-be-shown"
    env = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9", "ANTHROPIC_AUTH_TOKEN": secret}
    configure(project={"apiKeyHelper": "touch ran", "env": env | {"CLAUDE_CODE_USE_VERTEX": "0"}})
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    run = make_agents(base_url=None).spawn("Say hello", kind(["Read"]))
    run.wait(60)
    for named in (*env, "apiKeyHelper", "CLAUDE_CODE_USE_BEDROCK"):
        assert f"{named} is not followed" in notes(run)
    assert "VERTEX" not in notes(run)
    assert secret not in json.dumps(run.events) + str(api.headers[0])
    assert not (project / "ran").exists()


def test_unknown_keys_are_reported(configure):
    report = report_on_keys(
        configure(
            user={
                "availableModel": ["haiku"],
                "deny": ["Bash"],
                "sandbox.enabled": True,
                "sandbox": {"newLock": False},
                "hooks": {"Bash": [{}], "SessionStart": [{}]},
                "model": "opus",
                "env": [],
            }
        )
    )
    assert len(report.warnings) == 5
    assert "Did you mean 'availableModels'?" in report.warnings[0]
    assert "Did you mean 'permissions.deny'?" in report.warnings[1]
    assert report.not_followed == ["~/.claude/settings.json: not followed here: model."]


def test_no_key_is_in_two_classes():
    keys = [key for name, keys in _table().items() if name != "managed_only" for key in keys]
    assert len(keys) == len(set(keys))
    assert set(_table()["managed_only"]) <= set(keys)
