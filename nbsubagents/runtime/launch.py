"""One launch by the user: the settings, permissions and budget that hold for its whole tree."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from nbsubagents.briefing.git_status import git_status
from nbsubagents.briefing.instructions import (
    InstructionFile,
    Instructions,
    load_instructions,
    nested_instructions,
)
from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.definitions.locations import manual_dir
from nbsubagents.definitions.settings import McpServer, load_settings
from nbsubagents.definitions.skills import Skill, find_skills
from nbsubagents.guards.hooks import HookSet, load_hooks
from nbsubagents.guards.policy import launch_policy
from nbsubagents.guards.restrictions import Restrictions
from nbsubagents.guards.trust import Trust
from nbsubagents.models import credentials
from nbsubagents.runtime import frontend
from nbsubagents.runtime.budget import Budget
from nbsubagents.runtime.model_choice import ModelChooser
from nbsubagents.runtime.services import Services
from nbsubagents.runtime.slots import Slots
from nbsubagents.schema.brief import Brief
from nbsubagents.schema.errors import InputError
from nbsubagents.workspace.scope import Scope


class Project:
    """The project's definitions and configuration, as they are now."""

    def __init__(self, services: Services, root: Path | None = None) -> None:
        settings = services.settings
        self.root = root or settings.root
        here = Path.cwd().resolve()
        self.cwd = here if here.is_relative_to(self.root) else self.root
        self.sources = list(settings.sources)
        self.plugin_dirs = list(settings.plugin_dirs)
        self.store = services.store(self.root)
        self.listing = services.catalog.scan(self.root, self.cwd, self.sources, self.plugin_dirs)
        self.settings_files = load_settings(self.root, self.sources)
        self.restrictions = Restrictions(self.settings_files, self.root, self.sources)
        own = [type_ for type_ in self.listing.types.values() if type_.scope == "project"]
        self.trust = Trust(self.root, self.settings_files, own, self.sources)
        self.skill_problems: list[str] = []
        configured = settings._if_chosen("default_agent") or self.setting("agent")
        self.default_agent = configured if isinstance(configured, str) else settings.default_agent

    def setting(self, key: str) -> object:
        """A key of Claude Code's settings, from the highest file that has it."""
        return next((file.data[key] for file in self.settings_files if key in file.data), None)

    def definition(self, agent: object) -> AgentDefinition:
        if isinstance(agent, AgentDefinition):
            return agent
        if not isinstance(agent, str | None):
            raise InputError(f"`agent` must be a type's name or an AgentDefinition; got {agent!r}.")
        return self.listing.get((agent or self.default_agent).removeprefix("@"))

    @cached_property
    def skills(self) -> dict[str, Skill]:
        sources = self.restrictions.skill_sources
        return find_skills(self.root, self.cwd, sources, self.plugin_dirs, self.skill_problems)

    @cached_property
    def mcp_servers(self) -> dict[str, McpServer]:
        return self.restrictions.mcp_servers()

    @cached_property
    def git_status(self) -> str | None:
        return git_status(self.root)

    @property
    def instruction_excludes(self) -> list[str]:
        excludes = self.setting("claudeMdExcludes")
        return [str(pattern) for pattern in excludes] if isinstance(excludes, list) else []


class Launch:
    def __init__(self, services: Services, brief: Brief, root: Path | None = None) -> None:
        credentials.protect_environment()
        settings = services.settings
        self.services = services
        self.brief = brief
        self.project = project = Project(services, root)
        self.can_ask = frontend.current().can_ask()
        self.models = ModelChooser(services, can_ask=self.can_ask)
        self.max_depth = settings.max_depth
        self.budget = Budget(
            brief.budget or settings.budget, brief.token_budget or settings.token_budget
        )
        self.allow = [*settings.allow, *brief.allow]
        self.policy = launch_policy(
            settings=project.settings_files,
            trust=project.trust,
            mode=brief.permission_mode or settings._if_chosen("permission_mode"),
            allow=self.allow,
            ask=settings.ask,
            deny=settings.deny,
            grants=services.grants,
            root=project.root,
            cwd=project.cwd,
        )
        folders = (*settings.additional_dirs, *self.policy.additional_dirs)
        self.scope = self._guarded(Scope(project.root, project.cwd, folders))
        self.asking = asyncio.Lock()  # one approval at a time, so a lasting yes covers the rest
        # Starting every item of a batch at once would spend a budget on many unfinished runs.
        self.active_items = Slots(lambda: settings.max_concurrent)
        self.prefix_cached: asyncio.Event | None = None  # set once a batch's first reply begins
        self._instructions: dict[bool, Instructions] = {}
        self._nearby: dict[tuple[Path, Path], asyncio.Task[list[InstructionFile]]] = {}
        self._hooks: dict[str, HookSet] = {}

    def _guarded(self, scope: Scope) -> Scope:
        policy = self.policy.for_agent(None, scope, can_write=False, memory=None)
        return replace(scope, may_read=policy.may_read)

    @cached_property
    def widest_scope(self) -> Scope:
        """All that any agent of this launch can read."""
        folders = (*self.scope.additional_dirs, manual_dir())
        return self._guarded(replace(self.scope, additional_dirs=folders))

    def instructions(self, definition: AgentDefinition) -> Instructions:
        omit, project = definition.omit_claude_md, self.project
        if omit not in self._instructions:
            self._instructions[omit] = load_instructions(
                project.root,
                project.cwd,
                project.sources,
                omit=omit,
                may_read=lambda path: not self.scope.contains(path) or self.scope.may_read(path),
                excludes=project.instruction_excludes,
            )
        return self._instructions[omit]

    async def instructions_near(self, path: Path, scope: Scope) -> list[InstructionFile]:
        """What reading a file brings in. The agents of a batch look it up once."""
        if (key := (path, scope.root)) not in self._nearby:
            self._nearby[key] = asyncio.create_task(
                asyncio.to_thread(
                    nested_instructions,
                    path,
                    scope.root,
                    scope.cwd,
                    self.project.sources,
                    may_read=scope.may_read,
                    excludes=self.project.instruction_excludes,
                )
            )
        return await asyncio.shield(self._nearby[key])

    def hooks(self, definition: AgentDefinition) -> HookSet:
        key = f"{definition.name} {definition.source} {definition.hooks}"
        if key not in self._hooks:
            self._hooks[key] = load_hooks(
                definition, self.project.settings_files, self.project.trust
            )
        return self._hooks[key]
