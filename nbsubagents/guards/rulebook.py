"""The rules, mode and folders of one launch, gathered from its arguments and the settings."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from nbsubagents.definitions.settings import SettingsFile, managed_files, switched_on
from nbsubagents.guards.implied_rules import implied_denials, unhidden_paths
from nbsubagents.guards.rules import Rule, parse_rule, split_rules
from nbsubagents.guards.trust import HOW_TO_TRUST, Trust
from nbsubagents.schema.access import Confinement, PermissionMode
from nbsubagents.schema.errors import InputError, unknown

MODES: tuple[PermissionMode, ...] = get_args(PermissionMode)  # from strict to loose
# The last three instruct a classifier that the mode `auto` does not have here.
_AGAINST_AUTO = (
    "disableAutoMode",
    "permissions.disableAutoMode",
    "autoMode.classifyAllShell",
    "autoMode.soft_deny",
    "autoMode.hard_deny",
)


@dataclass
class Rulebook:
    root: Path  # the project's, never a worktree
    cwd: Path
    allow: list[Rule] = field(default_factory=list)
    ask: list[Rule] = field(default_factory=list)
    deny: list[Rule] = field(default_factory=list)
    additional_dirs: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)  # they stop new work, but not a replay
    # Each of these holds the setting that imposes it, with its file, or is empty.
    managed_rules_only: str = ""
    never_asks: str = ""
    asks_in_sandbox: str = ""
    barred: dict[Confinement, str] = field(default_factory=dict)  # where code may not run

    def add_given(self, kind: str, given: str | Iterable[str] | None) -> None:
        for text in split_rules(given):
            self._add(kind, text, f"`{kind}`", [self.root], [self.root, self.cwd])

    def add_file(self, file: SettingsFile, trust: Trust) -> None:
        self.files.append(file.path)
        own = [self.root if file.scope == "project" else file.path.parent]
        # These were written for a terminal at the project's top, and a notebook may lie deeper.
        # So a rule that restricts holds from either place.
        for kind in ("deny", "ask"):
            for text in split_rules(file.permission_list(kind)):
                self._add(kind, text, file.label, [*own, self.root], [self.root, self.cwd])
        for text in self._trusted(file, "allow", trust):
            try:
                self._add("allow", text, file.label, own, [self.root])
            except InputError as error:
                self.warnings.append(f"{error} It is ignored.")
        for text in self._trusted(file, "additionalDirectories", trust):
            folder = self.root / os.path.expanduser(text)
            if os.path.isdir(folder):
                self.additional_dirs.append(folder.resolve())
            else:
                self.warnings.append(f"{file.label}: the additional directory {text} is missing.")

    def add_restrictions(self, files: Sequence[SettingsFile], trust: Trust) -> None:
        """Apply the settings other than rules that limit calls. The rules are added first."""
        for file in files:
            try:
                self.deny += implied_denials(file, files, trust)
            except ValueError as error:
                self.refusals.append(str(error))
            self.warnings += unhidden_paths(file, [self.root, *self.additional_dirs])
            if file.get(key := "sandbox.autoAllowBashIfSandboxed") is False:
                self.asks_in_sandbox = f"{key} in {file.label}"
            if file.get(key := "sandbox.allowUnsandboxedCommands") is False:
                self.barred["escalated"] = f"{key} in {file.label}"
            if file.get(key := "sandbox.failIfUnavailable") is True:
                self.barred["unavailable"] = f"{key} in {file.label}"
            if file.get(key := "permissions.denyInsteadOfPrompting") is True:
                self.never_asks = f"{key} in {file.label}"
        managed = managed_files(files)
        if locking := switched_on(managed, key := "allowManagedPermissionRulesOnly"):
            self.managed_rules_only = f"{key} in {locking.label}"
            labels = {file.label for file in managed}
            if others := sorted({rule.origin for rule in self.allow} - labels):
                self.warnings.append(
                    f"The allow rules of {', '.join(others)} are ignored, "
                    f"because of {self.managed_rules_only}."
                )
            self.allow = [rule for rule in self.allow if rule.origin in labels]

    def choose_mode(
        self, given: str | None, settings: Sequence[SettingsFile], trust: Trust
    ) -> PermissionMode:
        mode = parse_mode(given) if given else self._default_mode(settings, trust)
        for file in settings if mode == "bypassPermissions" else ():
            if file.permissions.get("disableBypassPermissionsMode") in ("disable", True):
                raise InputError(f"{file.label} disables the mode bypassPermissions.")
        for file in settings if mode == "auto" else ():
            if key := next(filter(file.get, _AGAINST_AUTO), None):
                self.warnings.append(f"{file.label}: because of {key}, the mode is not auto.")
                return "default"
        return mode

    def _default_mode(self, settings: Sequence[SettingsFile], trust: Trust) -> PermissionMode:
        mode: PermissionMode = "default"
        for file in reversed(settings):
            if given := file.permissions.get("defaultMode"):
                wanted = parse_mode(given, f"{file.label}: ")
                if stricter(wanted, mode) == wanted or self._accepts(file, "defaultMode", trust):
                    mode = wanted
        return mode

    def _trusted(self, file: SettingsFile, key: str, trust: Trust) -> list[str]:
        entries = file.permission_list(key)
        return entries if entries and self._accepts(file, key, trust) else []

    def _accepts(self, file: SettingsFile, key: str, trust: Trust) -> bool:
        if not (trusted := trust.allows_setting(file, key)):
            self.warnings.append(
                f"{file.label}: permissions.{key} is not trusted, and is ignored. {HOW_TO_TRUST}"
            )
        return trusted

    def _add(
        self, kind: str, text: str, origin: str, source: list[Path], current: list[Path]
    ) -> None:
        restricts = kind != "allow"
        try:
            rule = parse_rule(text, origin, restricts=restricts, source=source, current=current)
        except ValueError as error:
            reason = str(error) if str(error).endswith("?") else f"{error}."
            raise InputError(f"Bad rule {text!r} in {origin}: {reason}") from None
        {"allow": self.allow, "ask": self.ask, "deny": self.deny}[kind].append(rule)


def parse_mode(given: object, where: str = "") -> PermissionMode:
    by_folded = {mode.casefold(): mode for mode in MODES}
    name = str(given).strip().casefold()
    if mode := by_folded.get("default" if name == "manual" else name):
        return mode
    raise InputError(where + unknown("permission mode", str(given), MODES))


def stricter(one: PermissionMode, other: PermissionMode) -> PermissionMode:
    return min(one, other, key=MODES.index)
