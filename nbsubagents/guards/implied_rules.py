"""The deny rules that other settings amount to, such as `sandbox.filesystem.denyRead`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nbsubagents.definitions.settings import SettingsFile, managed_files, switched_on
from nbsubagents.guards.paths import compile_pattern, posix
from nbsubagents.guards.rules import Rule
from nbsubagents.guards.trust import ALLOW_READ, Trust

_DENY_READ = "sandbox.filesystem.denyRead"
_CREDENTIALS = "sandbox.credentials.files"
_NO_EXPLORE = "env.CLAUDE_CODE_DISABLE_EXPLORE_PLAN_AGENTS"
_FLAGS = re.DOTALL | re.IGNORECASE  # as for any deny rule


class _Place(NamedTuple):
    """A pattern, kept apart from its folder, whose name may hold characters such as `[`."""

    folder: Path
    pattern: str

    @property
    def path(self) -> str:
        return posix(Path(os.path.normpath(self.folder / self.pattern)))

    @property
    def regex(self) -> str:
        start = [self.folder]
        return compile_pattern(
            f"./{self.pattern}", source=[], current=start, restricts=True
        ).pattern


def implied_denials(
    file: SettingsFile, files: Sequence[SettingsFile], trust: Trust
) -> Iterator[Rule]:
    """Raises ValueError for a path that is no valid pattern."""
    reopened = list(_reopened(file, files, trust))
    for text in file.strings(_DENY_READ):
        yield _unreadable(text, _DENY_READ, file, trust.root, reopened)
    for entry in file.objects(_CREDENTIALS):
        yield _unreadable(str(entry.get("path")), _CREDENTIALS, file, trust.root, [])
    overrides = file.get("skillOverrides")
    for name, state in overrides.items() if isinstance(overrides, dict) else ():
        if state in ("off", "user-invocable-only"):
            yield Rule(f"Skill({name})", f"skillOverrides in {file.label}", "Skill", name)
    if switched_on([file], _NO_EXPLORE):
        for name in ("Explore", "Plan"):
            yield Rule(f"Agent({name})", f"{_NO_EXPLORE} in {file.label}", "Agent", name)


def unhidden_paths(file: SettingsFile, folders: Sequence[Path]) -> Iterator[str]:
    """Denied paths that the sandbox may show all the same, because they are the system's."""
    for text in file.strings(_DENY_READ):
        path = Path(re.sub(r"^/+", "/", text.removesuffix("/**")))
        covered = any(path.is_relative_to(folder) for folder in (*folders, Path.home()))
        if path.is_absolute() and "\0" not in text and not covered and os.access(path, os.R_OK):
            yield (
                f"{file.label}: {_DENY_READ} names {text}, outside the project. File tools cannot "
                "read it, but code can if it lies in a system folder or in Python's own."
            )


def _reopened(file: SettingsFile, files: Sequence[SettingsFile], trust: Trust) -> Iterator[_Place]:
    """The `allowRead` paths that may make exceptions to this file's `denyRead`."""
    locked = switched_on(managed_files(files), "sandbox.filesystem.allowManagedReadPathsOnly")
    for other in managed_files(files) if locked else files:
        for text in other.strings(ALLOW_READ):
            if other is file or trust.allows_setting(other, ALLOW_READ):
                yield _place(text, _folder_of(other, trust.root))


def _unreadable(
    text: str, key: str, file: SettingsFile, root: Path, reopened: list[_Place]
) -> Rule:
    origin = f"{key} in {file.label}"
    # A relative path in the user's file is under ~/.claude. Like a deny rule, it also holds in the
    # project, which is what its author is likely to have meant.
    places = sorted({_place(text, _folder_of(file, root)), _place(text, root)})
    try:
        denied = "|".join(place.regex for place in places)
        # Only a path inside the denied one is an exception: `.` does not reopen `./secrets`.
        inside = [place for place in reopened if re.match(denied, place.path, _FLAGS)]
        exceptions = "".join(f"(?!(?-i:{place.regex}))" for place in inside)
    except ValueError as error:
        raise ValueError(f"Bad path {text!r} in {origin}: {error}.") from None
    pattern = re.compile(f"{exceptions}(?:{denied})", _FLAGS)
    return Rule(f"Read({text})", origin, "Read", f"/{places[0].path}", pattern)


def _folder_of(file: SettingsFile, root: Path) -> Path:
    return root if file.scope == "project" else file.path.parent


def _place(text: str, folder: Path) -> _Place:
    """Unlike a permission rule, a sandbox path with one leading slash is absolute."""
    text = re.sub(r"^/+", "/", text.strip())
    if text == "~" or text.startswith("~/"):
        return _Place(Path.home(), text[2:])
    if anchor := Path(text).anchor:
        return _Place(Path(anchor), Path(text).relative_to(anchor).as_posix())
    return _Place(folder, text)
