import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from nbsubagents.git import worktree
from nbsubagents.schema.errors import InputError, SubagentsError

LINES = "".join(f"{number}\n" for number in range(10))


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.rstrip()


def change(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def start(repo, name="one"):
    record, _ = worktree.create(repo, name)
    return record, repo / record.path


@pytest.fixture
def repo(project, monkeypatch):
    """A repository in which git knows of no author."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    git(project, "init", "--initial-branch=main")
    git(project, "config", "user.useConfigOnly", "true")
    for name, text in {"a.txt": LINES, "b.txt": "b\n", ".gitignore": "*.csv\n"}.items():
        (project / name).write_text(text)
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    return project


def test_it_starts_from_head_and_says_what_is_left_behind(repo):
    (repo / "b.txt").write_text("draft\n")
    record, notes = worktree.create(repo, "one")
    assert (repo / record.path / "b.txt").read_text() == "b\n"
    assert notes == ["The worktree starts from HEAD, without 1 uncommitted change: b.txt."]
    assert git(repo, "status", "--porcelain") == " M b.txt"


def test_it_needs_a_repository_with_a_commit(project):
    with pytest.raises(InputError, match="git repository"):
        worktree.create(project, "one")
    git(project, "init")
    with pytest.raises(InputError, match="needs a commit"):
        worktree.create(project, "one")


def test_an_unchanged_worktree_is_removed_with_its_branch(repo):
    record, folder = start(repo)
    (folder / "__pycache__").mkdir()
    (folder / "__pycache__/a.pyc").write_text("litter")
    assert worktree.remove_if_unchanged(repo, record)
    assert (folder.exists(), git(repo, "branch")) == (False, "* main")
    assert (worktree.diff(repo, record), worktree.has_work(repo, record)) == ("", False)
    with pytest.raises(SubagentsError, match="Nothing to merge"):
        worktree.merge(repo, record, "Tidy up")


def test_the_diff_and_the_merge_hold_every_kind_of_change(repo):
    record, folder = start(repo)
    change(folder / "a.txt", "1", "one")
    git(folder, "commit", "-am", "By the agent")
    (folder / "b.txt").unlink()
    (folder / "-né w*.txt").write_text("new\n")
    (folder / "out.csv").write_text("1,2\n")
    status = git(folder, "status", "--porcelain")
    lines = worktree.diff(repo, record).splitlines()
    assert {"+one", "-b", "+new", "Only in the worktree (ignored by git): out.csv"} <= set(lines)
    assert git(folder, "status", "--porcelain") == status
    assert not worktree.remove_if_unchanged(repo, record)
    worktree.merge(repo, record, "Tidy up")
    assert git(repo, "ls-files", "-z").split("\0") == ["-né w*.txt", ".gitignore", "a.txt", ""]
    assert (repo / "out.csv").read_text() == "1,2\n"
    assert (git(repo, "status", "--porcelain"), folder.exists()) == ("", False)


def test_two_agents_edit_one_file_beside_the_users_own_changes(repo):
    (one, first), (two, second) = start(repo), start(repo, "two")
    change(first / "a.txt", "0", "top")
    change(second / "a.txt", "9", "end")
    (repo / "b.txt").write_text("staged\n")
    git(repo, "add", "b.txt")
    (repo / "b.txt").write_text("unstaged\n")
    worktree.merge(repo, one, "Tidy up")
    worktree.merge(repo, two, "Tidy up")
    assert (repo / "a.txt").read_text() == LINES.replace("0", "top").replace("9", "end")
    assert (git(repo, "show", ":b.txt"), (repo / "b.txt").read_text()) == ("staged", "unstaged\n")
    assert len(git(repo, "worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("committed", [True, False])
def test_a_conflict_loses_neither_side(repo, committed):
    record, folder = start(repo)
    change(folder / "a.txt", "5", "agent")
    change(repo / "a.txt", "5", "user")
    if committed:
        git(repo, "commit", "-am", "By the user")
    before = git(repo, "status", "--porcelain"), git(repo, "rev-parse", "HEAD")
    with pytest.raises(SubagentsError, match=r"a\.txt"):
        worktree.merge(repo, record, "Tidy up")
    assert (git(repo, "status", "--porcelain"), git(repo, "rev-parse", "HEAD")) == before
    assert (repo / "a.txt").read_text() == LINES.replace("5", "user")
    assert (folder / "a.txt").read_text() == LINES.replace("5", "agent")
    assert "+agent" in worktree.diff(repo, record)
    assert "agent" in git(repo, "show", f"{record.branch}:a.txt")


def test_an_ignored_file_is_work_and_never_replaces_the_users(repo):
    record, folder = start(repo)
    (repo / "out.csv").write_text("user")
    (folder / "out.csv").write_text("agent")
    assert worktree.has_work(repo, record)
    with pytest.raises(SubagentsError, match=r"overwrite out\.csv"):
        worktree.merge(repo, record, "Tidy up")
    worktree.discard(repo, record)
    worktree.discard(repo, record)
    assert ((repo / "out.csv").read_text(), folder.exists()) == ("user", False)


def test_included_files_are_copied_and_are_not_work(repo):
    (repo / ".worktreeinclude").write_text("small.csv\n")
    for name in ("small.csv", "large.csv"):
        (repo / name).write_text("data")
    record, folder = start(repo)
    assert [path.name for path in folder.glob("*.csv")] == ["small.csv"]
    assert worktree.remove_if_unchanged(repo, record)


def test_a_resumed_run_sees_its_merged_work_and_diffs_only_what_is_new(repo):
    record, folder = start(repo)
    change(folder / "a.txt", "1", "first")
    worktree.merge(repo, record, "Tidy up")
    worktree.reopen(repo, record)
    assert "first" in (folder / "a.txt").read_text()
    assert not worktree.has_work(repo, record)
    change(folder / "b.txt", "b", "second")
    assert "a.txt" not in worktree.diff(repo, record)


def test_commits_survive_a_folder_deleted_by_hand(repo):
    record, folder = start(repo)
    change(folder / "b.txt", "b", "kept")
    git(folder, "commit", "-am", "By the agent")
    shutil.rmtree(folder)
    assert not worktree.remove_if_unchanged(repo, record)
    worktree.reopen(repo, record)
    assert (folder / "b.txt").read_text() == "kept\n"


def test_concurrent_runs_get_their_own_worktrees(repo):
    with ThreadPoolExecutor(6) as pool:
        folders = [folder for _, folder in pool.map(lambda n: start(repo, f"r{n}"), range(6))]
    assert {(folder / "b.txt").read_text() for folder in folders} == {"b\n"}
    assert len(git(repo, "worktree", "list").splitlines()) == 7


def test_the_repositorys_hooks_never_run(repo, tmp_path):
    git(repo, "config", "core.fsmonitor", str(repo / ".git/hooks/post-merge"))
    (repo / ".git/hooks").mkdir(exist_ok=True)
    for name in ("post-checkout", "post-merge", "pre-merge-commit", "reference-transaction"):
        (repo / ".git/hooks" / name).write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
        (repo / ".git/hooks" / name).chmod(0o755)
    for record, folder in [start(repo), start(repo, "two")]:
        (folder / folder.name).write_text("x")
        worktree.merge(repo, record, "Tidy up")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "forged", [{"path": "."}, {"path": "../other"}, {"branch": "main"}, {"base": "--output=x"}]
)
def test_a_forged_record_is_refused(repo, forged):
    record, folder = start(repo)
    merge = partial(worktree.merge, brief="Tidy up")
    for action in (worktree.discard, worktree.diff, merge, worktree.reopen):
        with pytest.raises(SubagentsError, match="made by nbsubagents"):
            action(repo, record.model_copy(update=forged))
    assert folder.exists()


def test_a_mere_folder_or_a_link_is_not_taken_for_a_worktree(repo, tmp_path):
    record, folder = start(repo)
    (folder / ".git").unlink()
    with pytest.raises(SubagentsError, match="not a worktree of this repository"):
        worktree.merge(repo, record, "Tidy up")
    folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    with pytest.raises(SubagentsError, match="through a link"):
        worktree.discard(repo, record)
