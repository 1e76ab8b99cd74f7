"""Everything that is decided about one agent before it starts."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.definitions.locations import manual_dir
from nbsubagents.definitions.memory import memory_folder
from nbsubagents.definitions.toolset import Toolset, parse_toolset, resolve_tools
from nbsubagents.guards.policy import Policy
from nbsubagents.journal.store import new_id
from nbsubagents.runtime.launch import Launch
from nbsubagents.runtime.model_choice import Choice
from nbsubagents.runtime.shared import Held, Variable
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.brief import Brief
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import encodable
from nbsubagents.tools.result import ResultType
from nbsubagents.tools.user import check_function
from nbsubagents.workspace.scope import Scope


@dataclass(frozen=True)
class Station:
    """Where an agent works, and what it may do there."""

    scope: Scope
    policy: Policy
    choice: Choice
    memory: Path | None
    isolation: str | None  # its own, or what it has from its parent
    worktree: ev.Worktree | None  # likewise


@dataclass
class Assignment:
    launch: Launch
    brief: Brief
    definition: AgentDefinition
    toolset: Toolset
    choice: Choice
    result_type: ResultType | None
    held: Held
    depth: int = 1
    parent: Station | None = None
    item: str | None = None
    notebook: str | None = None
    fork_of: ev.Prompted | None = None  # a prompt to take over, with the history as `inherited`
    is_fork: bool = False
    roster: list[str] = field(default_factory=list)
    notes: list[ev.Noted] = field(default_factory=list)

    @property
    def effort(self) -> str | None:
        return self.brief.effort or self.definition.effort

    @property
    def isolation(self) -> str | None:
        return self.brief.isolation or self.definition.isolation

    @property
    def can_write(self) -> bool:
        return not {"Write", "Edit"}.isdisjoint(self.toolset.names)

    @property
    def limits(self) -> ev.Limits:
        brief, launch = self.brief, self.launch
        default_turns = self.definition.max_turns or launch.services.settings.max_turns
        return ev.Limits(
            max_turns=brief.max_turns or default_turns,
            max_words=brief.max_words,
            timeout=brief.timeout,
            budget=launch.budget.dollars,
            token_budget=launch.budget.tokens,
        )

    @property
    def cache_marker(self) -> Json:
        long_lived = self.definition.experimental.get("cacheTtl") == "1h"
        return {"type": "ephemeral", "ttl": "1h"} if long_lived else {"type": "ephemeral"}

    def check(self) -> None:
        """Refuse what would fail at once. A replay needs none of this."""
        self.launch.project.restrictions.check(
            self.definition,
            self.choice.model,
            self.effort,
            tools=self.toolset.names,
            policy=self.launch.policy,
            settings=self.launch.services.settings,
        )
        self.launch.hooks(self.definition)
        if self.isolation == "worktree" and not (self.launch.project.root / ".git").exists():
            raise InputError("A worktree needs `root` to be the top of a git repository.")
        if self.isolation == "remote":
            self.launch.services.cluster()
        self.choice.model.check(self.definition.name, self.brief.text)
        if self.choice.model.driver == "human" and not self.launch.can_ask:
            raise InputError(
                "The model 'human' needs someone to ask, and this run is headless. "
                "Give it a stand-in: HumanModel(stand_in=ScriptedModel(...))."
            )

    def station(self, worktree: ev.Worktree | None = None) -> Station:
        launch, definition, parent = self.launch, self.definition, self.parent
        project = launch.project
        scope = parent.scope if parent else launch.scope
        if worktree:
            root = (project.root / worktree.path).resolve()
            cwd = root / project.cwd.relative_to(project.root)
            scope = replace(scope, root=root, cwd=cwd if cwd.is_dir() else root)
        if definition.name == "guide" and definition.scope == "built-in":
            scope = replace(scope, additional_dirs=(*scope.additional_dirs, manual_dir()))
        memory = memory_folder(definition, project.root, project.sources)
        memory = memory if project.restrictions.allows_memory else None
        policy = (parent.policy if parent else launch.policy).for_agent(
            definition.permission_mode, scope, can_write=self.can_write, memory=memory
        )
        isolation = self.isolation or (parent.isolation if parent else None)
        isolation = isolation or ("worktree" if worktree else None)
        scope = replace(scope, may_read=policy.may_read)
        worktree = worktree or (parent.worktree if parent else None)
        return Station(scope, policy, self.choice, memory, isolation, worktree)

    def started(
        self, variables: list[Variable], identity: dict[str, str], parent_id: str | None = None
    ) -> ev.Started:
        brief, model, given = self.brief, self.choice.model, self.choice.given
        settings, station = self.launch.services.settings, self.station()
        name, description = brief.name, brief.label
        if self.item is not None:
            name, description = name and f"{name}[{self.item}]", f"{description} [{self.item}]"
        return ev.Started(
            id=new_id(),
            parent=parent_id,
            depth=self.depth,
            owner=self.launch.project.store.owner,
            name=name and encodable(name),
            description=encodable(description),
            brief=brief.text,
            agent=self.definition.name,
            color=self.definition.color,
            model=model.name,
            model_key=str(given) if given in ("local", *settings.endpoints) else None,
            model_reason=self.choice.reason,
            driver=model.driver,
            effort=self.effort,
            tool_names=self.toolset.names,
            tool_limits=ev.ToolLimits.model_validate(self.toolset, from_attributes=True),
            narrowed=self.launch.brief.tools,
            permission_mode=station.policy.mode,
            guarded=bool(self.definition.hooks),
            shared=[ev.SharedVariable(name=v.name, digest=v.digest) for v in variables],
            limits=self.limits,
            returns=self.result_type.schema if self.result_type else None,
            isolation="remote" if station.isolation == "remote" else self.isolation,
            item=self.item,
            identity=identity,
        )


def assign(
    launch: Launch, brief: Brief, parent: Station | None = None, depth: int = 1
) -> Assignment:
    definition = launch.project.definition(brief.agent)
    toolset = resolve_tools(definition, brief.tools)
    if parent and launch.brief.tools is not None:
        toolset &= parse_toolset(launch.brief.tools)
    names = [check_function(function) for function in brief.extra_tools]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two extra tools are named {twice[0]!r}.")
    choice = launch.models.choose(brief.model, definition, parent.choice if parent else None)
    restrictions, settings = launch.project.restrictions, launch.services.settings
    warnings = [] if parent else restrictions.warnings(choice.model, settings)
    return Assignment(
        launch,
        brief,
        definition,
        toolset,
        choice,
        None if brief.returns is None else ResultType(brief.returns),
        Held(launch.services.snapshots),
        depth,
        parent,
        notes=[ev.Noted(text=text) for text in warnings],
    )
