"""Everything that is decided about one agent before it starts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from nbsubagents.definitions.definition import AgentDefinition, resolve_tools
from nbsubagents.definitions.locations import manual_dir
from nbsubagents.definitions.memory import memory_folder
from nbsubagents.definitions.toolset import Toolset, parse_toolset
from nbsubagents.execution.sandbox import sandbox_status
from nbsubagents.files.scope import Scope
from nbsubagents.guards.policy import Policy
from nbsubagents.journal.store import new_id
from nbsubagents.runtime.base.sharing.shared_data import SharedData
from nbsubagents.runtime.base.user.notebook_so_far import NotebookSoFar
from nbsubagents.runtime.spec.allowances import allowances, own_hooks_digest
from nbsubagents.runtime.spec.earlier_run import EarlierRun
from nbsubagents.runtime.spec.launch import Launch
from nbsubagents.runtime.spec.model_choice import Choice
from nbsubagents.runtime.spec.project import Project
from nbsubagents.runtime.spec.rows import LABELLER, Chunk, row_digest
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.brief import Brief
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import encodable
from nbsubagents.tools.result import ResultType
from nbsubagents.tools.user import check_function

REPLICATOR = "the replicator"  # the source of its definition


@dataclass(frozen=True, eq=False)
class AgentSpec:
    """An agent's type, model, tools, scope and limits. Make one with a `for_` method."""

    launch: Launch
    brief: Brief
    data: SharedData
    parent: AgentSpec | None
    definition: AgentDefinition
    toolset: Toolset
    choice: Choice
    result_type: ResultType | None
    depth: int
    item: str | None = None  # its label in a batch
    item_text: str | None = None
    chunk: Chunk | None = None  # the rows to give a value for, in place of an item
    notebook: NotebookSoFar | None = None  # for `with_notebook`
    siblings: tuple[str, ...] = ()  # the names that SendMessage can reach
    fork_of: ev.Prompted | None = None  # a prompt to take over, with the history as `inherited`
    is_fork: bool = False
    own_worktree: ev.Worktree | None = None

    @classmethod
    def for_brief(
        cls, launch: Launch, data: SharedData, notebook: NotebookSoFar | None
    ) -> AgentSpec:
        """The agent that the user launches."""
        return replace(cls._resolve(launch, launch.brief, data, None), notebook=notebook)

    @classmethod
    def for_child(cls, parent: AgentSpec, brief: Brief, siblings: tuple[str, ...]) -> AgentSpec:
        """An agent that another agent launches."""
        spec = cls._resolve(parent.launch, brief, parent.data.lend(), parent)
        return replace(spec, siblings=siblings)

    @classmethod
    def for_fork(
        cls,
        launch: Launch,
        brief: Brief,
        data: SharedData,
        source: EarlierRun,
        parent: AgentSpec | None = None,
    ) -> AgentSpec:
        """An agent that starts with the history and tools of `source`, which may be its parent."""
        spec = cls._resolve(launch, brief, data, parent)
        parents_choice = parent and replace(parent.choice, reason="as the agent it was forked from")
        return replace(
            spec,
            toolset=spec.toolset & source.tools(),
            choice=parents_choice or spec.choice,
            depth=spec.depth if parent else source.depth,
            fork_of=source.prompt_for_fork(),
            is_fork=True,
        )

    @classmethod
    def for_resume(
        cls,
        launch: Launch,
        brief: Brief,
        data: SharedData,
        earlier: EarlierRun,
        parent: AgentSpec | None = None,
    ) -> AgentSpec:
        """An agent that goes on with an ended run, on the same model and with no more tools."""
        spec = cls._resolve(launch, brief, data, parent)
        return replace(
            spec,
            toolset=spec.toolset & earlier.tools(),
            choice=launch.models.choose(earlier.model(), spec.definition, None),
            depth=earlier.depth,
            is_fork=earlier.is_fork,
        )

    @classmethod
    def _resolve(
        cls, launch: Launch, brief: Brief, data: SharedData, parent: AgentSpec | None
    ) -> AgentSpec:
        definition = launch.project.definition(brief.agent)
        toolset = resolve_tools(definition, brief.tools)
        if parent and launch.brief.tools is not None:
            toolset &= parse_toolset(launch.brief.tools)
        names = [check_function(function) for function in brief.extra_tools]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two extra tools are named {twice[0]!r}.")
        if "SQL" in names and data.databases:
            raise InputError("The tool name 'SQL' is taken while a database is shared.")
        choice = launch.models.choose(brief.model, definition, parent.choice if parent else None)
        result_type = None if brief.returns is None else ResultType(brief.returns)
        depth = parent.depth + 1 if parent else 1
        return cls(launch, brief, data, parent, definition, toolset, choice, result_type, depth)

    def with_item(self, label: str, text: str | None, data: SharedData) -> AgentSpec:
        return replace(self, item=label, item_text=text, data=data)

    def with_chunk(self, chunk: Chunk) -> AgentSpec:
        return replace(self, item=chunk.label, chunk=chunk, data=self.data.extended({}))

    def with_worktree(self, worktree: ev.Worktree) -> AgentSpec:
        return replace(self, own_worktree=worktree)

    @property
    def project(self) -> Project:
        return self.launch.project

    @property
    def effort(self) -> str | None:
        return self.brief.effort or self.definition.effort

    @property
    def own_isolation(self) -> str | None:
        return self.brief.isolation or self.definition.isolation

    @property
    def isolation(self) -> str | None:
        """The isolation that it asked for, or else the one that it has from its parent."""
        inherited = self.parent.isolation if self.parent else None
        return self.own_isolation or inherited or ("worktree" if self.own_worktree else None)

    @property
    def worktree(self) -> ev.Worktree | None:
        """The worktree that it works in, which may be its parent's."""
        return self.own_worktree or (self.parent.worktree if self.parent else None)

    @property
    def fills_blanks(self) -> bool:
        """Whether it replicates a report, and so binds numbered blanks in place of figures."""
        return self.definition.source == REPLICATOR

    @property
    def only_labels(self) -> bool:
        """Whether it is the built-in type for chunks, whose every token is paid many times over."""
        return self.definition.source == LABELLER

    @property
    def can_write(self) -> bool:
        return not {"Write", "Edit"}.isdisjoint(self.toolset.names)

    @cached_property
    def sandboxed(self) -> bool:
        """Whether it runs code on this machine in a sandbox. The first look starts a process."""
        runs_code = not {"Python", "Bash"}.isdisjoint(self.toolset.names)
        return runs_code and sandbox_status().available

    @cached_property
    def memory(self) -> Path | None:
        project = self.project
        folder = memory_folder(self.definition, project.root, project.sources)
        return folder if project.restrictions.allows_memory else None

    @cached_property
    def policy(self) -> Policy:
        mode, above = self.definition.permission_mode, (self.parent or self.launch).policy
        return above.for_agent(mode, self._folders, can_write=self.can_write, memory=self.memory)

    @cached_property
    def scope(self) -> Scope:
        return replace(self._folders, may_read=self.policy.may_read)

    @cached_property
    def _folders(self) -> Scope:
        scope = (self.parent or self.launch).scope
        if self.own_worktree:
            scope = self.launch.moved_to(self.own_worktree, scope)
        if self.definition.name == "guide" and self.definition.scope == "built-in":
            scope = replace(scope, additional_dirs=(*scope.additional_dirs, manual_dir()))
        return scope

    @cached_property
    def limits(self) -> ev.Limits:
        brief, settings, budget = self.brief, self.launch.settings, self.launch.budget
        return ev.Limits(
            max_turns=brief.max_turns or self.definition.max_turns or settings.max_turns,
            max_words=brief.max_words,
            timeout=brief.timeout,
            budget=budget.dollars,
            token_budget=budget.tokens,
        )

    @property
    def allowances(self) -> ev.Allowances:
        """Those of the agent that the user launched."""
        launch = self.launch
        launch.allowances = launch.allowances or allowances(launch, self.definition, self.toolset)
        return launch.allowances

    @property
    def cache_marker(self) -> Json:
        long_lived = self.definition.experimental.get("cacheTtl") == "1h"
        return {"type": "ephemeral", "ttl": "1h"} if long_lived else {"type": "ephemeral"}

    def warnings(self) -> list[str]:
        """All that was dropped or could not be honoured on the way to this agent."""
        launch, definition = self.launch, self.definition
        restrictions = self.project.restrictions
        found = [
            *([] if self.parent else restrictions.warnings(self.choice.model, launch.settings)),
            *definition.warnings,
            *self.toolset.warnings,
            *launch.instructions(definition).warnings,
            *launch.hooks(definition).warnings,
            *([] if self.parent else launch.policy.warnings),
            *self.policy.warnings,
            *self.project.preloaded_skills(definition)[1],
            *(
                f"The database {name} {note}."
                for name, database in self.data.databases.items()
                for note in ([] if self.parent else database.notes)
            ),
        ]
        return list(dict.fromkeys(found))

    def check(self) -> None:
        """Refuse now what would fail at once. A replay needs none of these things."""
        launch, model = self.launch, self.choice.model
        self.project.restrictions.check(
            self.definition,
            model,
            self.effort,
            tools=self.toolset.names,
            policy=launch.policy,
            settings=launch.settings,
        )
        launch.hooks(self.definition)
        if self.own_isolation == "worktree" and not (self.project.root / ".git").exists():
            raise InputError("A worktree needs `root` to be the top of a git repository.")
        if self.own_isolation == "remote":
            launch.resources.cluster()
        if self.brief.make and "Python" not in self.toolset.names:
            raise InputError(f"`make` needs the Python tool, which {self.definition.name} lacks.")
        model.check(self.definition.name, self.brief.text)
        if model.driver == "human" and not launch.can_ask:
            raise InputError(
                "The model 'human' needs someone to ask, and this run is headless. "
                "Give it a stand-in: make the `model` setting a ScriptedModel, "
                "or pass HumanModel(stand_in=ScriptedModel(...))."
            )

    def first_record(self, identity: dict[str, str], parent_id: str | None = None) -> ev.Started:
        """The first line of a new run's journal."""
        launch, brief, choice = self.launch, self.brief, self.choice
        name, description = brief.name, brief.label
        if self.item is not None:
            name, description = name and f"{name}[{self.item}]", f"{description} [{self.item}]"
        is_listed = choice.given in ("local", *launch.settings.endpoints)
        if self.parent and identity and self.definition.hooks:
            identity = identity | {"hooks": own_hooks_digest(self.definition, self.project)}
        return ev.Started(
            id=new_id(),
            parent=parent_id,
            depth=self.depth,
            owner=launch.store.owner,
            name=name and encodable(name),
            description=encodable(description),
            brief=brief.text,
            agent=self.definition.name,
            color=self.definition.color,
            model=choice.model.name,
            model_key=str(choice.given) if is_listed else None,
            model_reason=choice.reason,
            driver=choice.model.driver,
            effort=self.effort,
            tool_names=self.toolset.names,
            tool_limits=ev.ToolLimits.model_validate(self.toolset, from_attributes=True),
            narrowed=launch.brief.tools,
            permission_mode=self.policy.mode,
            guarded=bool(self.definition.hooks),
            shared=[variable.record for variable in self.data.variables],
            reports=None if self.fills_blanks else list(self.data.reports) or None,
            limits=self.limits,
            returns=self.result_type.schema if self.result_type else None,
            make=list(brief.make),
            fixes=brief.fixes,
            isolation="remote" if self.isolation == "remote" else self.own_isolation,
            item=self.item,
            item_text=self.item_text,
            rows=list(map(row_digest, self.chunk.rows)) if self.chunk else [],
            identity=identity,
            allowances=None if self.parent else self.allowances,
            notebook=launch.notebook,
        )
