import pytest

from nbsubagents.files.scope import Scope
from nbsubagents.guards.trust import trust_folder
from tests.guards.support import MODES, agent, put, read, write

BYPASS = "bypassPermissions"


@pytest.mark.parametrize("mode", MODES)
def test_nothing_outside_the_project_is_read_or_written(project, mode):
    outside = put(project.with_name("project-two") / "a")
    (project / "link").symlink_to(outside)
    policy = agent(project, mode, allow=["Read(//**)", "Edit(//**)"])
    for call in (read(outside), write(outside), read(project / "link")):
        decision = policy.decide(call)
        assert (decision.action, decision.by_rule) == ("deny", True)
        assert "additional_dirs" in decision.reason
    assert not policy.may_read(outside)


def test_an_additional_folder_is_open_and_under_the_same_guards(project):
    extra = project.with_name("data")
    scope = Scope(project, project, (extra,))
    policy = agent(project, "acceptEdits", scope=scope, deny=["Read(*.pem)", "Read(/a.csv)"])
    assert policy.decide(write(extra / "a.csv")).action == "allow"
    for call in (write(extra / ".git/config"), read(extra / "x/k.pem"), read(extra / ".env")):
        assert policy.decide(call).action == "deny"


@pytest.mark.parametrize(
    "name",
    [
        *(".git", ".git/hooks/pre-commit", "sub/.GIT/config", ".git./config", "a/.Mcp.json"),
        *(".claude/settings.json", ".claude/worktrees/other/a.py", ".nbsubagents/runs/x"),
    ],
)
def test_configuration_is_never_written(project, name):
    policy = agent(project, BYPASS, allow=["Edit", f"Edit({name})"])
    assert policy.decide(write(project / name)).action == "deny"


def test_configuration_behind_a_link_or_in_the_home_folder_is_never_written(project, home):
    (project / "config").mkdir()
    (project / ".claude").symlink_to("config")
    assert agent(project, BYPASS).decide(write(project / ".claude/x.json")).action == "deny"
    assert agent(home, BYPASS).decide(write(trust_folder() / "x")).action == "deny"


def test_similar_names_and_a_project_below_such_a_folder_are_ordinary(project):
    root = project / ".claude" / "notes"
    for name in (".gitignore", ".github/ci.yml", "my.git/a", "CLAUDE.md"):
        assert agent(root, "acceptEdits").decide(write(root / name)).action == "allow"


@pytest.mark.parametrize("name", [".vscode/tasks.json", ".pre-commit-config.yaml", "a/.npmrc"])
def test_files_that_other_programs_obey_always_ask(project, name):
    policy = agent(project, "acceptEdits", allow="Edit")
    decision = policy.decide(write(project / name))
    assert (decision.action, decision.by_rule) == ("ask", True)


@pytest.mark.parametrize("mode", MODES)
def test_an_agent_writes_its_own_memory_and_no_other(project, home, mode):
    for base in (project, home):
        memory = base / ".claude/agent-memory/me"
        policy = agent(project, mode, can_write=False, memory=memory)
        assert policy.decide(write(memory / "MEMORY.md")).action == "allow"
        assert policy.decide(read(memory / "MEMORY.md")).action == "allow"
        assert policy.decide(write(memory.with_name("me2") / "MEMORY.md")).action == "deny"
        assert policy.decide(write(project / "a.py")).action == "deny"


def test_secrets_and_the_store_are_not_read(project):
    policy = agent(project, BYPASS, allow=["Read", "Read(**)"])
    (project / "venv/.env").mkdir(parents=True)
    hidden = [".env", "a/.env.local", ".ENV", "prod.env", ".envrc", ".nbsubagents/x"]
    shown = [".env.example", ".env.local.sample", "env.py", ".environment", "venv/.env"]
    assert [name for name in hidden + shown if policy.may_read(project / name)] == shown


def test_an_allow_rule_that_names_an_env_file_opens_just_that(project):
    policy = agent(project, allow="Read(./.env)")
    assert policy.decide(read(project / ".env")).action == "allow"
    assert policy.decide(read(project / "sub/.env")).action == "deny"


@pytest.mark.parametrize(
    ("pattern", "caught", "spared"),
    [
        ("key.pem", "a/b/key.pem", "a/key.pem2"),
        ("*.pem", "a/KEY.PEM", "a/pem"),
        ("secrets/", "a/secrets/x", "a/secrets2/x"),
        ("./secrets/**", "secrets/a/b", "a/secrets/b"),
        ("/secrets", "secrets/a", "secrets2"),
        ("data/*.csv", "data/a.csv", "data/sub/a.csv"),
        ("data/**/*.csv", "data/x/y/a\nb.csv", "other/a.csv"),
        ("./*", "a/b", None),
        ("/{root}/a b/**", "a b/c", "a/c"),
        ("{root}/raw/**", "raw/c", "a/c"),
    ],
)
def test_path_rules_are_gitignore_patterns(project, pattern, caught, spared):
    policy = agent(project, BYPASS, deny=[f"Read({pattern.format(root=project)})"])
    for call in (read(project / caught), read(project / caught, "Grep"), write(project / caught)):
        assert policy.decide(call).action == "deny"
    assert not policy.may_read(project / caught)
    assert spared is None or policy.may_read(project / spared)


def test_a_rule_may_start_at_home_or_name_a_link(project, home):
    (project / "store").mkdir()
    (project / "secrets").symlink_to("store")
    scope = Scope(project, project, (home,))
    policy = agent(project, scope=scope, deny=["Read(~/notes/**)", "Read(./secrets/**)"])
    files = [home / "notes/a", project / "store/a", home / "a"]
    assert [policy.may_read(file) for file in files] == [False, False, True]


def test_a_projects_rule_holds_for_a_notebook_in_a_subfolder(project):
    put(project / ".claude/settings.json", {"permissions": {"deny": ["Read(./secrets/**)"]}})
    assert not agent(project, cwd=project / "notebooks").may_read(project / "secrets/a")


def test_searches_pass_over_a_file_that_asks_until_the_user_agrees(project):
    policy = agent(project, ask="Read(salaries.csv)")
    file = project / "salaries.csv"
    assert (policy.decide(read(file)).action, policy.may_read(file)) == ("ask", False)
    policy.remember(read(file), "launch")
    assert policy.may_read(file)


def test_rules_hold_inside_a_worktree_as_in_the_project(project):
    tree = project / ".claude/worktrees/one"
    rules = {"allow": "Edit(/src/**)", "deny": ["Read(/secrets/**)", "Edit(.claude/**)"]}
    policy = agent(project, scope=Scope(tree, tree), **rules)
    names = ["src/a.py", "b.py", "secrets/a", ".git", ".claude/x", "../../../src/a.py", "../two/a"]
    actions = [policy.decide(write(tree / name)).action for name in names]
    assert actions == ["allow", "ask", "deny", "deny", "deny", "deny", "deny"]
    assert policy.decide(write(tree / "b.py")).flag == "--allow 'Edit(/b.py)'"
    assert not agent(project, **rules).may_read(tree / "secrets/a")
