"""The deny rules that other settings amount to, such as `sandbox.filesystem.denyRead`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from nbsubagents.definitions.settings import SettingsFile, managed_files, switched_on
from nbsubagents.guards.paths import compile_pattern, posix
from nbsubagents.guards.rules import Rule
from nbsubagents.guards.trust import ALLOW_READ, Trust

_DENY_READ = "sandbox.filesystem.denyRead"
_CREDENTIALS = "sandbox.credentials.files"
_NO_EXPLORE = "env.CLAUDE_CODE_DISABLE_EXPLORE_PLAN_AGENTS"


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


def _reopened(file: SettingsFile, files: Sequence[SettingsFile], trust: Trust) -> Iterator[Path]:
    """The `allowRead` paths that may make exceptions to this file's `denyRead`."""
    locked = switched_on(managed_files(files), "sandbox.filesystem.allowManagedReadPathsOnly")
    for other in managed_files(files) if locked else files:
        for text in other.strings(ALLOW_READ):
            if other is file or trust.allows_setting(other, ALLOW_READ):
                yield _absolute(text, other, trust.root)


def _absolute(text: str, file: SettingsFile, root: Path) -> Path:
    """Unlike a permission rule, a sandbox path with one leading slash is absolute."""
    start = root if file.scope == "project" else file.path.parent
    return Path(os.path.normpath(start / os.path.expanduser(re.sub(r"^/+", "/", text.strip()))))


def _unreadable(text: str, key: str, file: SettingsFile, root: Path, reopened: list[Path]) -> Rule:
    origin = f"{key} in {file.label}"
    try:
        # A relative path in the user's file is under ~/.claude. Like a deny rule, it also holds
        # in the project, which is what its author is likely to have meant.
        places = {_absolute(text, file, root), root / os.path.expanduser(text.strip())}
        denied = [_pattern(place) for place in sorted(places)]
        # Only a path inside the denied one is an exception: `.` does not reopen `./secrets`.
        inside = [path for path in reopened if any(each.match(posix(path)) for each in denied)]
        exceptions = "".join(f"(?!(?-i:{_pattern(path).pattern}))" for path in inside)
    except ValueError as error:
        raise ValueError(f"Bad path {text!r} in {origin}: {error}.") from None
    either = "|".join(each.pattern for each in denied)
    pattern = re.compile(f"{exceptions}(?:{either})", denied[0].flags)
    return Rule(f"Read({text})", origin, "Read", f"/{posix(min(places))}/", pattern)


def _pattern(path: Path) -> re.Pattern[str]:
    below_top = path.relative_to(path.anchor).as_posix()
    return compile_pattern(f"./{below_top}", source=[], current=[Path(path.anchor)], restricts=True)
