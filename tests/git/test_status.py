import os
import subprocess

import pytest

from nbsubagents.git.status import git_status
from tests.definitions.support import write


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    done = subprocess.run(
        ["git", *identity, *arguments], check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


@pytest.fixture
def repository(project):
    git("init", "-b", "main")
    write(project / "a.txt", "one")
    write(project / ".gitattributes", "*.txt filter=odd.name")
    git("add", ".")
    git("commit", "-m", "Start")
    return project


def test_there_is_no_status_without_a_repository_or_without_git(project, monkeypatch):
    assert git_status(project) is None
    git("init", "-b", "main")
    assert git_status(project) == "Branch: No commits yet on main\nNo uncommitted changes."
    monkeypatch.setenv("PATH", "")
    assert git_status(project) is None


def test_the_status_has_the_branch_changes_and_commits(repository):
    write(repository / "a.txt", "changed")
    write(repository / "café.md", "")
    commit = git("rev-parse", "--short", "HEAD")
    assert git_status(repository) == (
        f"Branch: main\nChanges:\n M a.txt\n?? café.md\nLatest commits:\n{commit} Start"
    )


def test_a_long_status_is_cut(repository):
    for n in range(100):
        write(repository / f"{n}.csv", "")
    status = git_status(repository)
    assert status.count("??") == 40
    assert "… and 60 more" in status


@pytest.mark.parametrize("key", ["core.fsmonitor", "filter.odd.name.clean"])
def test_programs_that_the_repository_configures_are_not_run(repository, tmp_path, key):
    marker = tmp_path / "ran"
    git("config", key, f"touch {marker}; cat #")
    os.utime(repository / "a.txt", (1, 1))
    assert "No uncommitted changes." in git_status(repository)
    assert not marker.exists()
    subprocess.run(["git", "status"], stdin=subprocess.DEVNULL, capture_output=True)
    assert marker.exists()
