"""The `hooks` of a settings file or an agent's front matter."""

import difflib
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.definitions.settings import SettingsFile
from nbsubagents.guards.rules import ALIASES
from nbsubagents.guards.shell.scripts import script_digests
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import InputError

DEFAULT_TIMEOUT = 600.0
GUARD_EVENT = "PreToolUse"
ASKING_EVENT = "PermissionRequest"
_EVENTS = (
    GUARD_EVENT,
    ASKING_EVENT,
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStart",
    "SubagentStop",
)
_NAME_LIST = re.compile(r"[\w\- ,|]+")


@dataclass(frozen=True)
class Hook:
    origin: str
    event: str
    matcher: str
    written: Json  # the handler and its matcher, as in the file
    command: str  # as a shell would take it
    timeout: float
    obstacle: str = ""  # why it cannot run

    @property
    def is_async(self) -> bool:
        return bool(self.written.get("async") or self.written.get("asyncRewake"))

    @property
    def is_guard(self) -> bool:
        return self.event == GUARD_EVENT and not self.is_async

    def matches(self, name: str) -> bool:
        """`name` is the tool's, or for the start and the stop, the agent's type."""
        if self.matcher in ("", "*"):
            return True
        spellings = [name, *(old for old, new in ALIASES.items() if new == name)]
        if _NAME_LIST.fullmatch(self.matcher):
            return any(each.strip() in spellings for each in re.split(r"[|,]", self.matcher))
        return any(_regex(self.matcher).search(each) for each in spellings)

    def scripts(self, root: Path, folder: Path) -> dict[str, str]:
        return script_digests(self.command, root, folder)


@dataclass
class HookConfig:
    hooks: list[Hook] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def agent_hooks(definition: AgentDefinition) -> HookConfig:
    return _parse(definition.hooks, f"agent {definition.name}", in_agent=True)


def settings_hooks(file: SettingsFile) -> HookConfig:
    return _parse(file.data.get("hooks"), file.label, in_agent=False)


def _parse(given: object, origin: str, *, in_agent: bool) -> HookConfig:
    config = HookConfig()
    if given and not isinstance(given, dict):
        raise InputError(f"{origin}: `hooks` must map each event to a list of matchers.")
    for name, groups in given.items() if isinstance(given, dict) else ():
        event = "SubagentStop" if name == "Stop" and in_agent else str(name)
        if event not in _EVENTS:
            config.warnings += _unsupported(event, origin, in_agent)
            continue
        try:
            config.hooks += [
                _hook(origin, event, group.get("matcher"), handler)
                for group in _objects(groups)
                for handler in _objects(group.get("hooks", [group]))
            ]
        except (ValueError, re.error) as error:
            raise InputError(f"{origin}: a {name} hook is not valid: {error}.") from None
    return config


def _unsupported(event: str, origin: str, in_agent: bool) -> list[str]:
    by_folded = {known.casefold(): known for known in _EVENTS}
    if near := difflib.get_close_matches(event.casefold(), by_folded, n=1, cutoff=0.85):
        raise InputError(f"{origin}: unknown hook event {event!r}. Use {by_folded[near[0]]!r}.")
    # The other events of a settings file belong to Claude Code's own session.
    return [f"{origin}: {event} hooks are not supported and do not run."] if in_agent else []


def _objects(given: Any) -> list[Json]:
    entries = [given] if isinstance(given, dict) else given or []
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ValueError("expected [{matcher, hooks: [{type: command, command}]}]")
    return entries


def _hook(origin: str, event: str, matcher: object, handler: Json) -> Hook:
    if not isinstance(matcher, str | None):
        raise ValueError("`matcher` must be a string, such as Edit|Write")
    pattern = (matcher or "").strip()
    if pattern != "*":
        _regex(pattern)
    written = handler | {"matcher": pattern}
    if (kind := handler.get("type", "command")) != "command":
        obstacle = f"is of type {kind}, and only command hooks are supported"
        return Hook(origin, event, pattern, written, "", 0, obstacle)
    command, arguments = handler.get("command"), handler.get("args")
    if not isinstance(command, str) or not command.strip():
        raise ValueError("it has no `command`")
    if not isinstance(arguments, list | None):
        raise ValueError("`args` must be a list")
    if arguments is not None:
        command = shlex.join(map(str, [command, *arguments]))
    timeout = str(handler.get("timeout") or DEFAULT_TIMEOUT)
    if not re.fullmatch(r"\d+(\.\d*)?", timeout):
        raise ValueError("`timeout` must be a number of seconds")
    return Hook(origin, event, pattern, written, command, float(timeout))


def _regex(matcher: str) -> re.Pattern[str]:
    # JavaScript spells a named group without the P.
    return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", matcher))
