"""One call by the user: the budget, permissions and caches that hold for its whole tree."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from nbsubagents.briefing.instructions import (
    InstructionFile,
    Instructions,
    load_instructions,
    nested_instructions,
)
from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.definitions.locations import manual_dir
from nbsubagents.files.scope import Scope
from nbsubagents.guards.hooks.runner import HookSet, load_hooks
from nbsubagents.guards.policy import launch_policy
from nbsubagents.models import credentials
from nbsubagents.runtime.base.budget import Budget
from nbsubagents.runtime.base.names import current_notebook
from nbsubagents.runtime.base.resources import Resources
from nbsubagents.runtime.base.slots import Slots
from nbsubagents.runtime.base.user import frontend
from nbsubagents.runtime.base.user.approval import Approver
from nbsubagents.runtime.spec.model_choice import ModelChooser
from nbsubagents.runtime.spec.project import Project
from nbsubagents.schema.brief import Brief
from nbsubagents.schema.events import Allowances, Worktree


class Launch:
    def __init__(
        self, resources: Resources, project: Project, brief: Brief, *, script_rules: bool = True
    ) -> None:
        credentials.protect_environment()
        self.resources, self.project, self.brief = resources, project, brief
        self.settings = settings = resources.settings
        self.store = project.store
        self.can_ask = frontend.current().can_ask()
        self.approver = Approver(can_ask=self.can_ask)
        self.models = ModelChooser(resources, can_ask=self.can_ask)
        self.max_depth = settings.max_depth
        self.budget = Budget(
            brief.budget or settings.budget, brief.token_budget or settings.token_budget
        )
        from_script = self.models.own_rules(brief.model) if script_rules else ()
        self.allow = [*settings.allow, *brief.allow, *from_script]
        self.policy = launch_policy(
            settings=project.settings_files,
            trust=project.trust,
            mode=brief.permission_mode or settings.if_chosen("permission_mode"),
            allow=self.allow,
            ask=settings.ask,
            deny=settings.deny,
            grants=resources.grants,
            root=project.root,
            cwd=project.cwd,
        )
        self.rules = self.policy.rules
        self.notebook = current_notebook(project.root)
        folders = (*settings.additional_dirs, *self.policy.additional_dirs)
        self.scope = self.guarded(Scope(project.root, project.cwd, folders))
        # Starting every item of a batch at once would spend a budget on many unfinished runs.
        self.active_items = Slots(lambda: settings.max_concurrent)
        self.prefix_cached: asyncio.Event | None = None  # set once a batch's first reply begins
        self._instructions: dict[bool, Instructions] = {}
        self._nearby: dict[tuple[Path, Path], asyncio.Task[list[InstructionFile]]] = {}
        self.allowances: Allowances | None = None  # worked out once for all items of a batch
        self._hooks: dict[str, HookSet] = {}

    @cached_property
    def git_status(self) -> str | None:
        return self.resources.git_statuses.get(self.project.root)

    def moved_to(self, worktree: Worktree, scope: Scope) -> Scope:
        """`scope`, with a worktree in the place of the project."""
        root = (self.project.root / worktree.path).resolve()
        cwd = root / self.project.cwd.relative_to(self.project.root)
        return replace(scope, root=root, cwd=cwd if cwd.is_dir() else root)

    def guarded(self, scope: Scope) -> Scope:
        """`scope`, held to this launch's rules on what may be read."""
        policy = self.policy.for_agent(None, scope, can_write=False, memory=None)
        return replace(scope, may_read=policy.may_read)

    @cached_property
    def widest_scope(self) -> Scope:
        """All that any agent of this launch can read."""
        folders = (*self.scope.additional_dirs, manual_dir())
        return self.guarded(replace(self.scope, additional_dirs=folders))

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
        """The instructions that come with reading a file. A batch looks them up only once."""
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
