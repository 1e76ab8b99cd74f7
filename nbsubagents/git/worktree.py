"""A git worktree for one run. Every function blocks."""

import filecmp
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nbsubagents.files.scope import STORE_FOLDER
from nbsubagents.git.command import Git
from nbsubagents.schema.errors import InputError, SubagentsError
from nbsubagents.schema.events import Worktree
from nbsubagents.schema.text import one_line, plural

FOLDER = ".claude/worktrees"
_RUN_ID = re.compile(r"[A-Za-z0-9][\w-]{0,99}", re.ASCII)
# What running code leaves behind is not work.
_LITTER = [
    f"--exclude={name}"
    for name in (
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
        *(".ipynb_checkpoints", ".venv", "node_modules", ".DS_Store", STORE_FOLDER),
    )
]


@dataclass(frozen=True)
class _Work:
    start: str  # the last commit that the project has too
    head: str
    tree: str  # the files as they are now, committed or not
    differs: bool
    ignored: list[str]  # files that the run made and git does not take


def create(root: Path, run_id: str) -> tuple[Worktree, list[str]]:
    """Make a worktree at the local HEAD. Returns it, with notes on what it lacks."""
    with _locked(root) as git:
        base = git.commit("HEAD")
        if base is None:
            raise InputError("isolation: worktree needs a commit to start from; there is none yet.")
        worktree = _record(run_id, base)
        folder = _folder(root, worktree)
        if folder.exists() or git.commit(worktree.branch):
            raise SubagentsError(f"The worktree {worktree.path} or its branch exists already.")
        _add(git, folder, worktree.branch)
    notes = []
    status = git.names("status", "--porcelain", "--no-renames", "--untracked-files=normal")
    if left := [entry[3:] for entry in status if not entry[3:].startswith(STORE_FOLDER)]:
        changes = plural(len(left), "uncommitted change")
        notes.append(f"The worktree starts from HEAD, without {changes}: {_some(left)}.")
    if (folder / ".gitmodules").exists():
        notes.append("Submodules are not checked out in the worktree.")
    return worktree, notes


def reopen(root: Path, worktree: Worktree) -> None:
    """Bring a removed worktree back, from its branch if that is left, or else from HEAD."""
    with _locked(root) as git:
        folder = _folder(root, worktree)
        if not folder.exists():
            git.run("worktree", "remove", "--force", str(folder), check=False)
            _add(git, folder, worktree.branch)


def has_work(root: Path, worktree: Worktree) -> bool:
    with _locked(root) as git:
        return _holds_work(_work(git, worktree))


def remove_if_unchanged(root: Path, worktree: Worktree) -> bool:
    """Remove a worktree that holds no work, and say whether it is gone."""
    with _locked(root) as git:
        if _holds_work(_work(git, worktree)):
            return False
        _remove(git, worktree)
        return True


def diff(root: Path, worktree: Worktree) -> str:
    """A patch of all that `merge` would bring in. It is empty once the worktree is gone."""
    with _locked(root) as git:
        work = _work(git, worktree)
    if work is None:
        return ""
    # Unlike `git diff`, this pays no heed to the user's colours, prefixes and external tools.
    patch = git.run("diff-tree", "--patch", "--find-renames", work.start, work.tree).stdout
    ignored = [f"Only in the worktree (ignored by git): {name}\n" for name in work.ignored]
    return patch.decode(errors="replace") + "".join(ignored)


def merge(root: Path, worktree: Worktree, brief: str) -> None:
    """Commit the work, merge it into the project's HEAD and remove the worktree."""
    with _locked(root) as git:
        work = _work(git, worktree)
        if work is None:
            raise SubagentsError(
                "Nothing to merge. The worktree had no changes, or was already merged or discarded."
            )
        kept = f"The project is unchanged, and the work is kept in {worktree.path}"
        if clashes := [name for name in work.ignored if os.path.lexists(root / name)]:
            raise SubagentsError(f"Merging would overwrite {_some(clashes)}. {kept}.")
        if work.differs:
            merged = _merged(git, _commit(git, worktree, work, brief), worktree, kept)
            # A fast-forward touches only the files that differ, or nothing at all.
            moved = git.run("merge", "--ff-only", "--no-overwrite-ignore", merged, check=False)
            if moved.returncode:
                raise SubagentsError(f"Cannot merge. {kept}. Git says: {git.complaint(moved)}")
        for name in work.ignored:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(root / worktree.path / name, root / name)
        _remove(git, worktree)


def discard(root: Path, worktree: Worktree) -> None:
    with _locked(root) as git:
        _remove(git, worktree)


@contextmanager
def _locked(root: Path) -> Iterator[Git]:
    """Hold the repository's lock, because git cannot safely change two worktrees at once."""
    from filelock import FileLock

    if not (root / ".git").exists():
        raise InputError("isolation: worktree needs `root` to be the top of a git repository.")
    git = Git(root.resolve())
    with FileLock(git.common_dir / "nbsubagents.lock"):
        yield git


def _record(run_id: str, base: str) -> Worktree:
    if not _RUN_ID.fullmatch(run_id) or not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", base):
        raise SubagentsError(f"{run_id!r} does not name a worktree made by nbsubagents.")
    return Worktree(path=f"{FOLDER}/nbs-{run_id}", branch=f"nbsubagents/{run_id}", base=base)


def _folder(root: Path, worktree: Worktree) -> Path:
    """The worktree's folder, once its record has been checked.

    A record may come from a stranger's journal, so it must be one that `create` could make.
    """
    if worktree != _record(worktree.branch.removeprefix("nbsubagents/"), worktree.base):
        raise SubagentsError(f"{worktree.path!r} is not a worktree made by nbsubagents.")
    folder = root.resolve() / worktree.path
    if os.path.realpath(folder) != str(folder):
        raise SubagentsError(f"{worktree.path} leads through a link, so it is not used.")
    return folder


def _checkout(git: Git, worktree: Worktree) -> Git | None:
    """Git in the worktree, or None if its folder is gone.

    A folder that is no worktree is refused, because git would act on the project from there.
    """
    folder = _folder(git.folder, worktree)
    if not folder.exists():
        return None
    link = folder / ".git"
    target = (
        os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip() if link.is_file() else ""
    )
    if (folder / target).resolve().parent != git.common_dir / "worktrees":
        raise SubagentsError(
            f"{worktree.path} is not a worktree of this repository. "
            f"If the project was moved, run `git worktree repair {worktree.path}`."
        )
    return Git(folder)


def _add(git: Git, folder: Path, branch: str) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    if not os.path.lexists(ignore := folder.parent / ".gitignore"):
        ignore.write_text("*\n", encoding="utf-8")
    start = [str(folder), branch] if git.commit(branch) else ["-b", branch, str(folder), "HEAD"]
    git.run("worktree", "add", *start)
    if (git.folder / ".worktreeinclude").is_file():
        untracked = ("ls-files", "--others", "--ignored")
        wanted = git.names(*untracked, "--exclude-from=.worktreeinclude")
        for name in set(wanted) & set(git.names(*untracked, "--exclude-standard")):
            if not name.endswith("/") and not os.path.lexists(folder / name):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(git.folder / name, folder / name, follow_symlinks=False)


def _work(git: Git, worktree: Worktree) -> _Work | None:
    inside = _checkout(git, worktree)
    head = inside.commit("HEAD") if inside else git.commit(worktree.branch)
    if head is None:
        return None
    shared = git.text("merge-base", head, "HEAD", check=False)
    start = shared if shared and git.is_ancestor(worktree.base, shared) else worktree.base
    tree, ignored = _snapshot(inside, git.folder) if inside else (git.tree(head), [])
    return _Work(start, head, tree, tree != git.tree(start), ignored)


def _holds_work(work: _Work | None) -> bool:
    return work is not None and (work.differs or bool(work.ignored) or work.head != work.start)


def _snapshot(inside: Git, root: Path) -> tuple[str, list[str]]:
    """Store the worktree's files as a git tree, without touching its index.

    Returns the tree, and the names of the new files that git leaves out of it.
    """
    others = ("ls-files", "--others", *_LITTER)
    # A name that ends in a slash is a repository, of which git would keep only a commit id.
    new = {name for name in inside.names(*others, "--exclude-standard") if name[-1] != "/"}
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        shutil.copy2(inside.folder / inside.text("rev-parse", "--git-path", "index"), index)
        staging = Git(inside.folder, {"GIT_INDEX_FILE": str(index)})
        staging.run("add", "--update")
        listed = b"".join(os.fsencode(name) + b"\0" for name in new)
        staging.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=listed)
        tree = staging.text("write-tree")
    rest = (name.rstrip("/") for name in inside.names(*others) if name not in new)
    return tree, [name for name in rest if not _is_copy(inside.folder, root, name)]


def _is_copy(folder: Path, root: Path, name: str) -> bool:
    """Whether `.worktreeinclude` brought this file in, and the run left it alone."""
    ours, theirs = folder / name, root / name
    if not os.path.lexists(theirs):
        return False
    if ours.lstat().st_mtime_ns < (folder / ".git").stat().st_mtime_ns:
        return True
    return ours.is_file() and theirs.is_file() and filecmp.cmp(ours, theirs, shallow=False)


def _commit(git: Git, worktree: Worktree, work: _Work, brief: str) -> str:
    """Put the work on the worktree's branch, where `git merge` finds it after a conflict."""
    commit = work.head
    if work.tree != git.tree(work.head):
        message = (
            f"{one_line(brief.replace(chr(0), ''), 72)}\n\nMade by an agent, on {worktree.branch}."
        )
        author = Git(git.folder, git.identity())
        commit = author.text("commit-tree", work.tree, "-p", work.head, "-m", message)
    git.run("update-ref", f"refs/heads/{worktree.branch}", commit)
    if inside := _checkout(git, worktree):
        inside.run("reset", "--quiet", commit)
    return commit


def _merged(git: Git, commit: str, worktree: Worktree, kept: str) -> str:
    """Make a commit that holds both the project's HEAD and the agent's work.

    The merge is made in a third checkout, so that a conflict hurts neither of them.
    """
    if git.is_ancestor("HEAD", commit):
        return commit
    with tempfile.TemporaryDirectory() as scratch:
        third = Git(Path(scratch, "merge"), git.identity())
        git.run("worktree", "add", "--detach", str(third.folder), "HEAD")
        try:
            message = f"Merge {worktree.branch}"
            result = third.run("merge", "--no-ff", "-m", message, commit, check=False)
            if result.returncode == 0:
                return third.text("rev-parse", "HEAD")
            conflicts = third.names("diff-files", "--name-only", "--diff-filter=U")
        finally:
            git.run("worktree", "remove", "--force", str(third.folder))
    if not conflicts:
        raise SubagentsError(f"Cannot merge. {kept}. Git says: {git.complaint(result)}")
    raise SubagentsError(
        f"Merge conflict in {_some(list(dict.fromkeys(conflicts)))}. {kept}. "
        f"To resolve it, run `git merge {worktree.branch}`."
    )


def _remove(git: Git, worktree: Worktree) -> None:
    exists = _checkout(git, worktree) is not None
    git.run("worktree", "remove", "--force", str(git.folder / worktree.path), check=exists)
    if git.commit(worktree.branch):
        git.run("branch", "--delete", "--force", worktree.branch)


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
