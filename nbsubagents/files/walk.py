"""The files under a folder that a search may look at, and an account of those it may not."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from nbsubagents.files.documents import PRIVATE_FOLDERS, is_private, open_text
from nbsubagents.files.scope import Scope
from nbsubagents.schema.errors import ToolError

TIME_LIMIT = 20.0
DENIED = "denied by the user's rules"
IGNORED = "in .gitignore; searched if given as path"
INSTALLED = "installed packages; searched if given as path"
CACHE = "cache"

_PACKAGE_FOLDERS = {"node_modules", "site-packages", ".tox", ".nox", ".pixi"}
_CACHE_FOLDERS = {"__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache", ".hypothesis"}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")

# Each .gitignore in force, outermost first, with the folder that its patterns start from.
_Rules = list[tuple[str, Any]]


@dataclass(frozen=True)
class File:
    path: Path  # as it was reached
    real: Path  # with links resolved


@dataclass
class Walk:
    scope: Scope
    base: Path
    wanted: Callable[[str], bool]  # of a file's path from `base`
    stop: Event
    gitignore: bool = False
    max_depth: int | None = None
    skipped: dict[Path, str] = field(default_factory=dict)  # with the reason
    _entered: set[Path] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._deadline = time.monotonic() + TIME_LIMIT
        shown = self.scope.show(self.base)
        if not self.scope.contains(self.base):
            raise ToolError(f"{shown} is outside the project and the user's additional_dirs.")
        if is_private(self.base, self.scope):
            raise ToolError(
                f"{shown} belongs to git, Jupyter or stored runs, so it is never searched."
            )
        if not self.scope.may_read(self.base):
            raise ToolError(f"Searching {shown} is {DENIED}.")

    def expired(self) -> bool:
        if self.stop.is_set() or time.monotonic() > self._deadline:
            self.skipped[self.base] = f"the rest, after {TIME_LIMIT:g} s; narrow the search"
            return True
        return False

    def files(self) -> Iterator[File]:
        """Yield the files in order of name, so that one tree gives the same result anywhere."""
        if not os.path.isdir(self.base):
            if os.path.exists(self.base):
                yield File(self.base, self.base)
            return
        pending = [(File(self.base, self.base), "", self._base_rules())]
        while pending and not self.expired():
            folder, prefix, rules = pending.pop()
            subfolders = []
            for entry in self._entries(folder):
                if self.expired():
                    return
                relative = prefix + entry.name
                if not _is_folder(entry):
                    if self.wanted(relative) and (file := self._admit(folder, entry, rules)):
                        yield file
                elif self._within_depth(relative) and (file := self._admit(folder, entry, rules)):
                    subfolders.append((file, f"{relative}/", rules + self._rules_in(file.path)))
            pending += reversed(subfolders)

    def _within_depth(self, folder: str) -> bool:
        return self.max_depth is None or folder.count("/") < self.max_depth

    def _entries(self, folder: File) -> list[os.DirEntry[str]]:
        if folder.real in self._entered:
            return []
        self._entered.add(folder.real)
        try:
            with os.scandir(folder.real) as entries:
                public = [entry for entry in entries if entry.name.lower() not in PRIVATE_FOLDERS]
        except OSError as error:
            self.skipped[folder.path] = (error.strerror or "system error").lower()
            return []
        return sorted(public, key=lambda entry: entry.name)

    def _admit(self, folder: File, entry: os.DirEntry[str], rules: _Rules) -> File | None:
        path = folder.path / entry.name
        if path.parts[-2:] == (".claude", "worktrees"):
            return None  # Other agents' copies of this project, which come and go.
        real = Path(os.path.realpath(entry.path) if entry.is_symlink() else entry.path)
        file = File(path, real)
        reason = self._link_objection(file) if entry.is_symlink() else None
        if reason := reason or self._objection(file, _is_folder(entry), rules):
            self.skipped[path] = reason
            return None
        return file

    def _link_objection(self, link: File) -> str | None:
        if not self.scope.contains(link.real) or is_private(link.real, self.scope):
            return "link out of the project"
        if not os.path.exists(link.real):
            return "broken link"
        if os.path.isdir(link.real) and link.real.is_relative_to(self.base):
            return "link to a folder covered under its own name"
        return None

    def _objection(self, file: File, is_folder: bool, rules: _Rules) -> str | None:
        if not all(map(self.scope.may_read, {file.path, file.real})):
            return DENIED
        if is_folder and file.path.name in _CACHE_FOLDERS:
            return CACHE
        if is_folder and _holds_packages(file.real):
            return INSTALLED
        return IGNORED if _ignored(rules, file.path, is_folder) else None

    def _base_rules(self) -> _Rules:
        """The ignore rules with which a walk begins.

        Naming a folder overrides the rules in and above it, because data is usually ignored by git.
        """
        root = self.scope.root
        if self.base not in (root, self.scope.cwd):
            return []
        above = [folder for folder in reversed(self.base.parents) if folder.is_relative_to(root)]
        rules = [rule for folder in above for rule in self._rules_in(folder)]
        inherited = [rule for rule in rules if not _ignored([rule], self.base, True)]
        return inherited + self._rules_in(self.base)

    def _rules_in(self, folder: Path) -> _Rules:
        path = folder / ".gitignore"
        if not self.gitignore or not os.path.isfile(path) or os.path.islink(path):
            return []
        from pathspec import GitIgnoreSpec

        patterns: list[Any] = []
        with suppress(ToolError), open_text(path) as lines:
            for line in lines:
                with suppress(ValueError):  # Git passes over a malformed pattern too.
                    patterns += GitIgnoreSpec.from_lines([line.removesuffix("\n")]).patterns
        return [(folder.as_posix().rstrip("/") + "/", GitIgnoreSpec(patterns))]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()


def _holds_packages(folder: Path) -> bool:
    marks = (folder / mark for mark in _ENVIRONMENT_MARKS)
    return folder.name in _PACKAGE_FOLDERS or any(map(os.path.exists, marks))


def _ignored(rules: _Rules, path: Path, is_folder: bool) -> bool:
    name = path.as_posix() + ("/" if is_folder else "")
    for start, spec in reversed(rules):
        if (verdict := spec.check_file(name.removeprefix(start)).include) is not None:
            return bool(verdict)
    return False
