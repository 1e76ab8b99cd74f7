"""A snapshot of the repository's state, taken without running anything that it configures."""

import os
import subprocess
from pathlib import Path

from nbsubagents.definitions.files import repository_top
from nbsubagents.schema.text import one_line

MAX_CHANGES = 40
MAX_LINE_CHARS = 120
COMMITS = 5
TIMEOUT_SECONDS = 2

_INERT = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "color.ui": "false",
    "color.status": "false",
    "log.showSignature": "false",
}


def git_status(root: Path) -> str | None:
    """The branch, changed files and latest commits; None outside a repository or without git."""
    top = repository_top(root)
    if not (top / ".git").exists():
        return None
    try:
        config = _INERT | _without_filters(top)
        # A submodule has a configuration of its own, which these settings do not cover.
        flags = ("--porcelain", "--branch", "--no-ahead-behind", "--ignore-submodules=all")
        status = _git(top, config, "status", *flags, "--", str(root.resolve()))
        commits = _git(top, config, "log", f"-{COMMITS}", "--no-notes", "--format=%h %s")
    except (OSError, subprocess.TimeoutExpired):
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


def _without_filters(top: Path) -> dict[str, str]:
    """`git status` pipes a touched file through its filter, which can be any command."""
    keys = _git(top, _INERT, "config", "--name-only", "--get-regexp", r"^filter\.")
    drivers = {key.rpartition(".")[0] for key in keys}
    off = {"clean": "", "process": "", "required": "false"}
    return {f"{driver}.{option}": value for driver in drivers for option, value in off.items()}


def _git(top: Path, config: dict[str, str], *arguments: str) -> list[str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # No protocol is allowed, so a partial clone cannot start a transport to fetch an object.
    env |= {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "1"}
    env["GIT_CONFIG_COUNT"] = str(len(config))
    for index, (key, value) in enumerate(config.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    done = subprocess.run(
        ["git", "--no-optional-locks", "-C", str(top), f"--work-tree={top}", *arguments],
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
    )
    # A driver's name must survive byte for byte, or its filter would stay on.
    errors = "surrogateescape" if arguments[0] == "config" else "replace"
    return [line.decode(errors=errors) for line in done.stdout.split(b"\n") if line]
