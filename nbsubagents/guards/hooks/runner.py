"""Runs the command hooks that apply to one agent."""

import asyncio
import json
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.definitions.settings import (
    SettingsFile,
    managed_files,
    plugins_only,
    program_environment,
    switched_on,
)
from nbsubagents.guards.hook_config import (
    ASKING_EVENT,
    Hook,
    HookConfig,
    agent_hooks,
    settings_hooks,
)
from nbsubagents.guards.hooks.process import run_hook, shell
from nbsubagents.guards.hooks.result import HookResult, combine, failure, interpret
from nbsubagents.guards.rules import READERS, WRITERS, Rule, parse_rule
from nbsubagents.guards.shell.commands import analyse
from nbsubagents.guards.shell.scripts import MISSING
from nbsubagents.guards.trust import HOW_TO_TRUST, Trust
from nbsubagents.schema.access import Access
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import InputError, ToolError

__all__ = ["HookResult", "HookSet", "Hooks", "load_hooks"]

_PATH_KEYS = ("file_path", "notebook_path", "path")


@dataclass(frozen=True)
class _Entry:
    hook: Hook
    trusted_scripts: dict[str, str] | None = None  # None if it needs no trust


@dataclass
class HookSet:
    entries: list[_Entry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.entries)

    def guards(self, tool_name: str) -> bool:
        return any(e.hook.is_guard and e.hook.matches(tool_name) for e in self.entries)


def load_hooks(
    definition: AgentDefinition, settings: Sequence[SettingsFile], trust: Trust
) -> HookSet:
    sources: list[tuple[str, HookConfig]] = [(f.scope, settings_hooks(f)) for f in settings]
    sources.append((definition.scope, agent_hooks(definition)))
    hookset = HookSet()
    for scope, config in sources:
        hookset.warnings += config.warnings
        if not config.hooks:
            continue
        origin = config.hooks[0].origin
        if switch := _switched_off_by(settings, scope):
            hookset.warnings.append(f"{origin}: its hooks do not run, as {switch} is set.")
        elif scope != "project" or trust.allows_hooks(config.hooks):
            for hook in config.hooks:
                pinned = hook.scripts(trust.root, trust.root) if scope == "project" else None
                hookset.entries.append(_Entry(hook, pinned))
                if hook.obstacle:
                    hookset.warnings.append(f"{origin}: a {hook.event} hook {hook.obstacle}.")
        else:
            guards = [hook for hook in config.hooks if hook.is_guard]
            if any(config is sources[-1][1] or _bears_on(each, definition) for each in guards):
                raise InputError(
                    f"{definition.name} does not start: the guard hooks of {origin} are not "
                    f"trusted. {HOW_TO_TRUST}"
                )
            hookset.entries += [_Entry(replace(h, obstacle="is not trusted")) for h in guards]
            hookset.warnings.append(f"{origin}: its hooks are not trusted. {HOW_TO_TRUST}")
    return hookset


def _switched_off_by(settings: Sequence[SettingsFile], scope: str) -> str | None:
    # A project cannot switch off the user's hooks, nor the user an administrator's.
    off = {file.scope for file in settings if file.data.get("disableAllHooks") is True}
    if off & {"managed", scope} or ("user" in off and scope != "managed"):
        return "disableAllHooks"
    if scope == "managed":
        return None
    if switched_on(managed_files(settings), "allowManagedHooksOnly"):
        return "allowManagedHooksOnly"
    return "strictPluginOnlyCustomization" if plugins_only(settings, "hooks") else None


def _bears_on(guard: Hook, definition: AgentDefinition) -> bool:
    return definition.tools is None or any(
        guard.matches(tool.partition("(")[0]) for tool in definition.tools
    )


class Hooks:
    """Runs the hooks of one agent.

    `root` is the project's root, even for an agent whose `cwd` lies in a worktree.
    """

    def __init__(
        self,
        hookset: HookSet,
        *,
        agent_id: str,
        agent_type: str,
        session_id: str,
        transcript_path: Path | str,
        root: Path,
        cwd: Path,
        permission_mode: str,
    ) -> None:
        self._entries = hookset.entries
        self._root, self._cwd = root, cwd
        self._common = {
            "session_id": session_id,
            "transcript_path": str(transcript_path),
            "cwd": str(cwd),
            "permission_mode": permission_mode,
            "agent_id": agent_id,
            "agent_type": agent_type,
        }

    async def start(self) -> HookResult:
        return await self._fire("SubagentStart", self._common["agent_type"], {})

    async def before_tool(self, tool: str, input: Json, call_id: str) -> HookResult:
        """Run the hooks that come before a tool call.

        If they give `updated_input`, that makes a new call, which the policy must decide afresh.
        """

        async def before_asking(final_input: Json) -> HookResult:
            return await self._fire(ASKING_EVENT, tool, self._call(tool, final_input, call_id))

        result = await self._fire("PreToolUse", tool, self._call(tool, input, call_id))
        return replace(result, before_asking=before_asking)

    async def after_tool(
        self, tool: str, input: Json, call_id: str, response: str, is_error: bool
    ) -> HookResult:
        call = self._call(tool, input, call_id)
        if is_error:
            details = {"error": response, "is_interrupt": False}
            return await self._fire("PostToolUseFailure", tool, call | details)
        return await self._fire("PostToolUse", tool, call | {"tool_response": response})

    async def stop(self, last_message: str, active: bool) -> HookResult:
        details = {
            "agent_transcript_path": self._common["transcript_path"],
            "last_assistant_message": last_message,
            "stop_hook_active": active,
        }
        return await self._fire("SubagentStop", self._common["agent_type"], details)

    @property
    def _folder(self) -> Path:
        """The folder in which hooks run: the top of the checkout, wherever the notebook lies."""
        worktrees = self._root / ".claude" / "worktrees"
        return next(
            (p for p in (self._cwd, *self._cwd.parents) if p.parent == worktrees), self._root
        )

    def _call(self, tool: str, given: Json, call_id: str) -> Json:
        """Describe a call to a hook.

        Paths are made real and absolute, so that neither `a/../b` nor a link slips past the hook.
        """
        paths = {
            key: os.path.realpath(self._cwd / os.path.expanduser(path))
            for key in (_PATH_KEYS if self._entries and tool in READERS + WRITERS else ())
            if isinstance(path := given.get(key), str) and "\0" not in path
        }
        return {"tool_name": tool, "tool_input": given | paths, "tool_use_id": call_id}

    async def _fire(self, event: str, name: str, details: Json) -> HookResult:
        due = {
            # The same handler in two files runs once.
            repr(entry.hook.written | {"matcher": ""}) + entry.hook.obstacle: entry
            for entry in self._entries
            if entry.hook.event == event and entry.hook.matches(name)
        }
        if not due:
            return HookResult()
        payload = self._common | {"hook_event_name": event} | details
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._run(entry, payload)) for entry in due.values()]
        return combine(task.result() for task in tasks)

    async def _run(self, entry: _Entry, payload: Json) -> HookResult:
        hook = entry.hook
        try:
            if not await asyncio.to_thread(self._meets_condition, hook, payload):
                return HookResult()
            if problem := hook.obstacle or await asyncio.to_thread(self._script_problem, entry):
                return failure(hook, problem, blocks_guard=True)
            stdin = json.dumps(payload, default=str).encode() + b"\n"
            variables = program_environment(self._root)
            ended = await run_hook(self._argv(hook), stdin, self._folder, variables, hook.timeout)
        except TimeoutError:
            return failure(hook, f"timed out after {hook.timeout:g} s", blocks_guard=True)
        except (OSError, ValueError, ToolError) as error:
            return failure(hook, f"could not run: {error}", blocks_guard=True)
        return interpret(hook, *ended)

    def _script_problem(self, entry: _Entry) -> str:
        """Why a hook's scripts may not run, if there is a reason.

        This is checked before each run, because the agent may be able to edit the scripts.
        """
        scripts = entry.hook.scripts(self._root, self._folder)
        if entry.trusted_scripts not in (None, scripts):
            return f"names a script that is not as it was when trusted. {HOW_TO_TRUST}"
        missing = [name for name, digest in scripts.items() if digest == MISSING]
        return f"needs {missing[0]}, which is missing" if missing and entry.hook.is_guard else ""

    def _meets_condition(self, hook: Hook, payload: Json) -> bool:
        condition = hook.written.get("if")
        if not condition or "tool_name" not in payload:
            return True
        folders = [self._folder, self._cwd]
        rule = parse_rule(str(condition), "", restricts=True, source=folders[:1], current=folders)
        return _applies(rule, payload["tool_name"], payload["tool_input"])

    def _argv(self, hook: Hook) -> list[str]:
        if hook.written.get("args") is None:
            return [shell(), "-c", hook.command]
        words = shlex.split(hook.command)
        return [word.replace("${CLAUDE_PROJECT_DIR}", str(self._root)) for word in words]


def _applies(rule: Rule, tool: str, given: Json) -> bool:
    path = next((Path(given[key]) for key in _PATH_KEYS if isinstance(given.get(key), str)), None)
    command = str(given.get("command", "")) if tool == "Bash" else None
    agent_type = str(given.get("subagent_type", ""))
    if rule.catches(Access(tool, "internal", given, path, command, agent_type)):
        return True
    return command is not None and rule.might_catch(analyse(command))
