"""A snapshot of the repository's state, taken without running anything that it configures."""

import subprocess
import threading
import time
from pathlib import Path

from nbsubagents.files.scope import repository_top
from nbsubagents.git.command import Git
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.text import one_line

MAX_CHANGES = 40
MAX_LINE_CHARS = 120
COMMITS = 5
TIMEOUT_SECONDS = 2
RECENT_SECONDS = 1.0


class RecentStatuses:
    """Lets agents that are launched together, as in a loop, share one look at the repository.

    A look starts three git processes, which cost more than all the rest of a launch.
    """

    def __init__(self) -> None:
        self._taken: dict[Path, tuple[float, str | None]] = {}
        self._looking = threading.Lock()

    def get(self, root: Path) -> str | None:
        with self._looking:
            taken = self._taken  # if `forget` comes during the look, the result is not kept
            if root not in taken or time.monotonic() > taken[root][0] + RECENT_SECONDS:
                status = git_status(root)
                taken[root] = time.monotonic(), status
            return taken[root][1]

    def forget(self) -> None:
        self._taken = {}


def git_status(root: Path) -> str | None:
    """The branch, changed files and latest commits; None outside a repository or without git."""
    top = repository_top(root)
    if not (top / ".git").exists():
        return None
    try:
        git = Git.for_looking(top, TIMEOUT_SECONDS)
        # A submodule has a configuration of its own, which these settings do not cover.
        flags = ("--porcelain", "--branch", "--no-ahead-behind", "--ignore-submodules=all")
        status = git.lines("status", *flags, "--", str(root.resolve()))
        commits = git.lines("log", f"-{COMMITS}", "--no-notes", "--format=%h %s")
    except (SubagentsError, subprocess.TimeoutExpired):
        return None
    if not status:
        return None
    branch, *changes = status
    shown = [line[:MAX_LINE_CHARS] for line in changes[:MAX_CHANGES]]
    if len(changes) > MAX_CHANGES:
        shown.append(f"… and {len(changes) - MAX_CHANGES:,} more")
    lines = [f"Branch: {one_line(branch.removeprefix('## ').partition('...')[0], MAX_LINE_CHARS)}"]
    lines += ["Changes:", *shown] if shown else ["No uncommitted changes."]
    if commits:
        lines += ["Latest commits:", *(one_line(commit, MAX_LINE_CHARS) for commit in commits)]
    return "\n".join(lines)
