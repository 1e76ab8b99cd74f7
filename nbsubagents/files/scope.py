"""The folders that an agent may see, and the names that files go by."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nbsubagents.schema.errors import ToolError

STORE_FOLDER = ".nbsubagents"


def repository_top(start: Path) -> Path:
    """The top of the git repository that holds `start`, or `start` itself if there is none."""
    folder = real = os.path.realpath(start)  # pathlib would be several times slower
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return Path(real)
    return Path(folder)


@dataclass(frozen=True)
class Scope:
    """The folders that one agent may see.

    All paths are absolute and resolved. For an agent in a worktree, `root` is the worktree.
    """

    root: Path
    cwd: Path
    additional_dirs: tuple[Path, ...] = ()
    # The user's rules on top: searches pass over, and the sandbox hides, what this rejects.
    may_read: Callable[[Path], bool] = lambda _: True

    def resolve(self, given: str) -> Path:
        """Turn a path that the model typed into a real one, which may lie outside the scope."""
        try:
            return (self.cwd / os.path.expanduser(given)).resolve()
        except (OSError, ValueError, RuntimeError) as error:
            raise ToolError(f"{given!r} is not a usable path: {error}") from None

    def contains(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in (self.root, *self.additional_dirs))

    def show(self, path: Path) -> str:
        """The path as the model should type it."""
        return _relative(path, self.cwd)

    def key(self, path: Path) -> str:
        """The path as the journal stores it: the same after the project is moved or cloned."""
        return _relative(path, self.root)

    def from_key(self, key: str) -> Path:
        return (self.root / key).resolve()


def _relative(path: Path, start: Path) -> str:
    same_drive = path.drive == start.drive
    return Path(os.path.relpath(path, start) if same_drive else path).as_posix()
