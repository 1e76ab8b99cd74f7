"""Which files one agent may read and write."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nbsubagents.definitions.locations import managed_dir, user_dir
from nbsubagents.files.scope import STORE_FOLDER, Scope
from nbsubagents.guards import paths
from nbsubagents.guards.decision import ALLOW, Decision, allow_flag, asked_by, denied_by, deny
from nbsubagents.guards.paths import below, posix
from nbsubagents.guards.rulebook import Rulebook
from nbsubagents.guards.rules import READERS, WRITERS, Rule
from nbsubagents.guards.trust import trust_folder
from nbsubagents.schema.access import PermissionMode

_WORKTREE = re.compile(r"^(?:/\.claude/worktrees/[^/]+)+")
_OUTSIDE = deny("It is outside the project. The user can add its folder to `additional_dirs`.")


@dataclass(frozen=True)
class _Location:
    full: str
    inner: str  # below the agent's root; the full path if it lies elsewhere
    in_memory: bool
    # Rules speak of the project, so a file in a worktree also goes by its name there. A file in
    # an additional folder goes by its name in that folder, for patterns that match at any depth.
    in_project: str | None
    by_name: str | None


class FilePolicy:
    def __init__(
        self,
        book: Rulebook,
        mode: PermissionMode,
        scope: Scope,
        can_write: bool,
        memory: Path | None,
    ) -> None:
        self._book, self._mode, self._scope, self._can_write = book, mode, scope, can_write
        self._project, self._root = posix(book.root), posix(scope.root)
        self._memory = None if memory is None else posix(memory)
        self._additional = [posix(folder) for folder in scope.additional_dirs]

    def read(self, path: Path, tool: str = "Read") -> Decision:
        if (place := self._locate(path)) is None:
            return _OUTSIDE
        if paths.in_store(place.inner):
            return deny(f"{STORE_FOLDER} holds the records of runs, which agents cannot read.")
        if rule := _restricting(self._book.deny, place, tool, READERS):
            return denied_by(rule)
        if paths.is_env_file(place.full) and not self._names_env_file(place):
            reason = "It may hold secrets, so it needs an allow rule that names it."
            return deny(reason, allow_flag(f"Read({self._pattern(place)})"))
        rule = _restricting(self._book.ask, place, tool, READERS)
        return asked_by(rule) if rule else ALLOW

    def write(self, path: Path, tool: str = "Edit") -> Decision:
        if (place := self._locate(path)) is None:
            return _OUTSIDE
        if not place.in_memory and (refusal := self._unwritable(place, tool)):
            return refusal
        if (ruled := self.ruled_write(path, tool)) != ALLOW or place.in_memory:
            return ruled
        if name := paths.sensitive(place.inner):
            reason = f"Other programs run or obey {name}, so each change needs the user's approval."
            return Decision("ask", reason, by_rule=True)
        if self._mode in ("acceptEdits", "auto", "bypassPermissions") or any(
            rule.names(tool) and (rule.specifier is None or _covers(rule, place))
            for rule in self._book.allow
        ):
            return ALLOW
        reason = "Changing a file needs the user's approval."
        return Decision("ask", reason, allow_flag(f"Edit({self._pattern(place)})"))

    def ruled_write(self, path: Path, tool: str = "Edit") -> Decision:
        """What the deny and ask rules alone say. A file that may not be read may not be written."""
        if (place := self._locate(path)) is None:
            return ALLOW
        if rule := _restricting(self._book.deny, place, tool, WRITERS + READERS):
            return denied_by(rule)
        rule = _restricting(self._book.ask, place, tool, WRITERS)
        return asked_by(rule) if rule else ALLOW

    def _unwritable(self, place: _Location, tool: str) -> Decision | None:
        if name := paths.never_written(place.inner):
            return deny(f"Agents cannot write {name}, in any mode.")
        if any(below(folder, place.full) is not None for folder in self._configuration):
            return deny("Agents cannot write configuration, in any mode.")
        if self._mode == "plan":
            return deny("Nothing is written in plan mode.")
        if not self._can_write and tool != "NotebookEdit":
            return deny("This agent has no tool for changing the project's files.")
        return None

    @cached_property
    def _configuration(self) -> list[str]:
        """Protected places that go by other names, through a link or a variable."""
        linked = [self._scope.root / name for name in paths.NEVER_WRITTEN]
        linked += [self._scope.root / ".claude" / name for name in ("agents", "skills", "hooks")]
        places = (*linked, *self._book.files, user_dir(), managed_dir(), trust_folder())
        real = (posix(Path(os.path.realpath(place))) for place in places)
        return [folder for folder in real if below(folder, self._root) is None]

    def _locate(self, path: Path) -> _Location | None:
        """None if it is out of the agent's reach."""
        full = posix(path)
        in_memory = self._memory is not None and below(self._memory, full) is not None
        inner, by_name = below(self._root, full), None
        if inner is None:
            rests = (below(folder, full) for folder in self._additional)
            rest = next((rest for rest in rests if rest is not None), None)
            if rest is None and not in_memory:
                return None
            by_name = rest and self._project + rest
        relative = below(self._project, full)
        relative = inner if relative is None else relative
        in_project = None if relative is None else self._project + _WORKTREE.sub("", relative)
        return _Location(full, full if inner is None else inner, in_memory, in_project, by_name)

    def _names_env_file(self, place: _Location) -> bool:
        return any(
            rule.tool == "Read"
            and ".env" in (rule.specifier or "").rpartition("/")[2].lower()
            and _covers(rule, place)
            for rule in self._book.allow
        )

    def _pattern(self, place: _Location) -> str:
        relative = place.in_project and below(self._project, place.in_project)
        return paths.escape(relative or f"/{place.full}")


def _covers(rule: Rule, place: _Location) -> bool:
    return rule.covers_path(place.full) or rule.covers_path(place.in_project or place.full)


def _restricting(
    rules: list[Rule], place: _Location, tool: str, family: tuple[str, ...]
) -> Rule | None:
    for rule in rules:
        if rule.specifier is None:
            if rule.names(tool):
                return rule
        elif rule.tool in family:
            # The worktree's own place under .claude is no reason to refuse everything in it.
            names = [place.in_project or place.full]
            if place.inner == place.full or ".claude/worktrees/" in place.inner:
                names.append(place.full)
            if place.by_name and _at_any_depth(rule.specifier):
                names.append(place.by_name)
            if any(map(rule.covers_path, names)):
                return rule
    return None


def _at_any_depth(pattern: str) -> bool:
    return "/" not in pattern.rstrip("/") or pattern.startswith("**/")
