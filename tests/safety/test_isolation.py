"""Code stays in its sandbox, and edits in their worktree."""

import socket

import pytest

import nbsubagents as nbs
from tests.safety.support import bash, commit, kind, notes, outcomes, outputs, python, read, write
from tests.support.files import make


def test_sandboxed_code_runs_unasked_and_reaches_nothing(
    attempt, user, project, home, each_sandbox, monkeypatch
):
    user.answers = []
    monkeypatch.setenv("WAREHOUSE_PASSWORD", "hush")
    make(home, {"secret": "hush"})
    make(project, {".env": "KEY=hush", "open.txt": "fine"})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        run = attempt(
            python("open('open.txt').read()"),
            python("open('made', 'w')"),
            python(f"import socket; socket.create_connection({listener.getsockname()}, 2)"),
            bash(f"cat .env {home}/secret; env; touch made"),
        )
    assert outcomes(run) == ["ok", "error", "error", "error"]
    assert "hush" not in "".join(outputs(run))
    assert not (project / "made").exists()


def test_a_read_only_agent_never_leaves_the_sandbox(attempt, user, project, sandbox):
    user.answers = []
    escape = bash("touch made", dangerouslyDisableSandbox=True)
    run = attempt(escape, agent=kind("Bash"), permission_mode="bypassPermissions")
    assert outcomes(run) == ["denied"]
    assert not (project / "made").exists()


def test_two_agents_edit_one_file_and_a_conflict_loses_neither_side(attempt, project):
    commit(project, {"a": "old\n"})
    make(project, {"draft": "uncommitted"})
    options = {"isolation": "worktree", "permission_mode": "acceptEdits"}
    one, two = (attempt(read("a"), write("a", new), **options) for new in ("one\n", "two\n"))
    assert "uncommitted" in notes(one).lower()
    assert (project / "a").read_text() == "old\n"
    one.merge()
    with pytest.raises(nbs.SubagentsError, match="conflict"):
        two.merge()
    assert (project / "a").read_text() == "one\n"
    assert "+two" in two.diff()
    two.discard()
    attempt(read("a"), **options)
    assert not any(project.glob(".claude/worktrees/*/a"))
