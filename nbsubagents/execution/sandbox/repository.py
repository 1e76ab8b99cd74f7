"""What a sandbox must know of git: where a repository lies, and which of its files hold tokens."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

_GIT_SECRETS = re.compile(
    rb"(?<=://)[^/\s]+@|^[ \t]*(extraheader|\w*(password|pass|token|helper))\s*=.*$",
    re.IGNORECASE | re.MULTILINE,
)


def git_folder(root: Path) -> Path | None:
    """The repository of `root`, which for a linked worktree or a submodule lies outside it.

    A `.git` file can name any folder, so it is believed only if that folder agrees.
    """
    marker = root / ".git"
    if marker.is_dir():
        return None if marker.is_symlink() else marker
    try:
        own = (root / _line(marker).removeprefix("gitdir: ")).resolve()
        if any(own.is_relative_to(parent / ".git" / "modules") for parent in root.parents):
            return own
        if own.parent.name == "worktrees" and (own / _line(own / "gitdir")).resolve() == marker:
            return own.parents[1] if (own.parents[1] / "objects").is_dir() else None
    except (OSError, ValueError):
        pass
    return None


def configs_without_secrets(repositories: Iterable[Path]) -> dict[Path, bytes]:
    """Clean copies of the git configurations that hold a token, as a remote's URL may."""
    cleaned = {}
    for repository in repositories:
        for config in (repository / "config", *repository.glob("modules/*/config")):
            if config.is_file() and not config.is_symlink():
                text, count = _GIT_SECRETS.subn(b"", config.read_bytes())
                if count:
                    cleaned[config] = text
    return cleaned


def _line(path: Path) -> str:
    if not path.is_file():
        raise FileNotFoundError(path)
    with path.open("rb") as file:
        return os.fsdecode(file.readline(4096)).strip()
