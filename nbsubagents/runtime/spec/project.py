"""A project's agent types and configuration, as they are at one launch."""

from functools import cached_property
from pathlib import Path

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.definitions.settings import McpServer, load_settings
from nbsubagents.definitions.skills import Skill, find_skills, preload
from nbsubagents.guards.restrictions.restrictions import Restrictions
from nbsubagents.guards.trust import Trust
from nbsubagents.runtime.base.resources import Resources
from nbsubagents.schema.errors import InputError


class Project:
    def __init__(self, resources: Resources, root: Path | None = None) -> None:
        settings = resources.settings
        self.root = root or settings.root
        here = Path.cwd().resolve()
        self.cwd = here if here.is_relative_to(self.root) else self.root
        self.sources = list(settings.sources)
        self.plugin_dirs = list(settings.plugin_dirs)
        self.store = resources.store(self.root)
        self.listing = resources.catalog.scan(self.root, self.cwd, self.sources, self.plugin_dirs)
        self.types = self.listing.types
        self.settings_files = load_settings(self.root, self.sources)
        self.restrictions = Restrictions(self.settings_files, self.root, self.sources)
        own = [type_ for type_ in self.types.values() if type_.scope == "project"]
        self.trust = Trust(self.root, self.settings_files, own, self.sources)
        self._skill_problems: list[str] = []
        configured = settings.if_chosen("default_agent") or self.setting("agent")
        self.default_agent = configured if isinstance(configured, str) else settings.default_agent

    def setting(self, key: str) -> object:
        """The value of a key of Claude Code's settings, from the highest file that has it."""
        return next((file.data[key] for file in self.settings_files if key in file.data), None)

    def definition(self, agent: object) -> AgentDefinition:
        if isinstance(agent, AgentDefinition):
            return agent
        if not isinstance(agent, str | None):
            raise InputError(f"`agent` must be a type's name or an AgentDefinition; got {agent!r}.")
        return self.listing.get((agent or self.default_agent).removeprefix("@"))

    @cached_property
    def skills(self) -> dict[str, Skill]:
        places = self.root, self.cwd, self.restrictions.skill_sources, self.plugin_dirs
        return find_skills(*places, self._skill_problems)

    def preloaded_skills(self, definition: AgentDefinition) -> tuple[list[Skill], list[str]]:
        """The skills that a type asks to have in its prompt, and the problems in finding them."""
        if not definition.skills:
            return [], []
        skills, problems = preload(definition.skills, self.skills)
        return skills, problems + self._skill_problems

    @cached_property
    def mcp_servers(self) -> dict[str, McpServer]:
        return self.restrictions.mcp_servers()

    @property
    def instruction_excludes(self) -> list[str]:
        excludes = self.setting("claudeMdExcludes")
        return [str(pattern) for pattern in excludes] if isinstance(excludes, list) else []
