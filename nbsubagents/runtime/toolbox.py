"""The tools of one agent, and why it lacks any that it asked for."""

import asyncio
from collections.abc import Callable
from typing import Any

from nbsubagents.definitions.settings import McpServer, expand_server
from nbsubagents.definitions.skills import Skill
from nbsubagents.definitions.toolset import parse_toolset
from nbsubagents.runtime.assignment import Assignment, Station
from nbsubagents.runtime.job import Job
from nbsubagents.runtime.workbench import Workbench
from nbsubagents.schema import events as ev
from nbsubagents.schema.access import Access
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError
from nbsubagents.tools import delegation
from nbsubagents.tools.base import Tool
from nbsubagents.tools.bash import Bash
from nbsubagents.tools.claim import ClaimTool
from nbsubagents.tools.edit import Edit, NotebookEdit, Write
from nbsubagents.tools.mcp import McpConnection
from nbsubagents.tools.python import Python
from nbsubagents.tools.read import Read
from nbsubagents.tools.search import Glob, Grep
from nbsubagents.tools.skill import SkillTool
from nbsubagents.tools.user import UserTool
from nbsubagents.tools.web import WEB_TOOLS, web_spec
from nbsubagents.verify.checker import ClaimChecker

_FORK = "A copy of you, with everything that you have read so far. It needs only a short brief."


class Toolbox:
    def __init__(
        self,
        job: Job,
        assignment: Assignment,
        station: Station,
        bench: Workbench,
        team: delegation.Team,
        result: Tool[Any] | None,
    ) -> None:
        self._job, self._assignment, self._station = job, assignment, station
        self._bench, self._team = bench, team
        self._connections: list[McpConnection] = []
        self.notes: list[ev.Noted] = []
        self.withheld: dict[str, str] = {}
        self._for_memory = self._memory_tools()
        self.names = self._names()
        self.web = [spec for name in self.names if name in WEB_TOOLS and (spec := self._web(name))]
        self._note_withheld()
        tools = [*self._built_in(), self._claim(), *([result] if result else [])]
        for function in assignment.launch.brief.extra_tools:
            tool = UserTool(function, bench.record)
            if not station.policy.hides(tool.name):
                tools.append(tool)
        self.tools: dict[str, Tool[Any]] = {tool.name: tool for tool in tools}

    def specs(self) -> list[Json]:
        return [*(tool.spec() for tool in self.tools.values()), *self.web]

    def refusal(self, access: Access) -> str | None:
        """Why this call goes beyond the use that the agent was given its tool for."""
        memory, path = self._station.memory, access.path
        if memory and path and access.tool in self._for_memory and not path.is_relative_to(memory):
            return f"This agent has {access.tool} only for its memory folder."
        return self._assignment.toolset.command_refusal(access.command) if access.command else None

    def _memory_tools(self) -> list[str]:
        """The tools that it has only because it keeps a memory."""
        given = self._assignment.launch.brief.tools
        return [
            name
            for name in (("Read", "Write", "Edit") if self._station.memory else ())
            if name not in self._assignment.toolset.names
            and (given is None or parse_toolset(given).allows(name))
        ]

    def _names(self) -> list[str]:
        assignment, launch = self._assignment, self._assignment.launch
        names = [*assignment.toolset.names, *self._for_memory]
        for name in names:
            if self._station.policy.hides(name):
                self.withheld[name] = "a deny rule names it."
        if "Agent" in names and assignment.depth >= launch.max_depth:
            self.withheld["Agent"] = f"max_depth is {launch.max_depth}."
        delegates = "Agent" in names and "Agent" not in self.withheld
        useless = {
            "TaskStop": not delegates,
            "SendMessage": not delegates and not assignment.roster,
            "Skill": "Skill" in names and not self._skills(),
        }
        return [name for name in names if name not in self.withheld and not useless.get(name)]

    def _web(self, name: str) -> Json | None:
        assignment = self._assignment
        grant = self._station.policy.web_tool(name)
        if assignment.launch.hooks(assignment.definition).guards(name):
            self.withheld[name] = "a guard hook matches it, and cannot run on the API's side."
        elif not grant.allowed:
            self.withheld[name] = grant.reason[0].lower() + grant.reason[1:]
        elif not assignment.choice.model.runs_web_tools:
            self.withheld[name] = "only the API can run it."
        elif WEB_TOOLS[name]["name"] not in assignment.choice.model.web_tools:
            self.withheld[name] = "this endpoint does not have it."
        else:
            return web_spec(name, grant)
        return None

    def _note_withheld(self) -> None:
        level = "info" if self._assignment.definition.tools is None else "warning"
        texts = {name: f"{name} is withheld: {reason}" for name, reason in self.withheld.items()}
        # A type that merely has every tool gets one line on the web tools, if it could use them.
        if level == "info" and all("--allow" in texts.get(name, "") for name in WEB_TOOLS):
            texts = {name: text for name, text in texts.items() if name not in WEB_TOOLS}
            if self._assignment.choice.model.runs_web_tools:
                texts["web"] = "WebSearch and WebFetch are withheld until you --allow them."
        for text in texts.values():
            self.notes.append(ev.Noted.model_validate({"text": text, "level": level}))

    def _built_in(self) -> list[Tool[Any]]:
        scope, bench, team = self._station.scope, self._bench, self._team
        ledger = {
            seen.path: seen.digest
            for call in self._job.state.calls.values()
            if call.result and (effects := call.result.effects)
            if call.tool in ("Read", "Write", "Edit", "NotebookEdit")
            for seen in (*effects.reads, *effects.changes)
        }
        makers: dict[str, Callable[[], Tool[Any]]] = {
            "Read": lambda: Read(scope, ledger),
            "Grep": lambda: Grep(scope),
            "Glob": lambda: Glob(scope),
            "Write": lambda: Write(scope, ledger),
            "Edit": lambda: Edit(scope, ledger),
            "NotebookEdit": lambda: NotebookEdit(scope, ledger),
            "Bash": lambda: Bash(bench.place, can_write=self._assignment.can_write),
            "Python": lambda: Python(bench.execute, bench.confinement),
            "Agent": lambda: delegation.Agent(team, self._types()),
            "SendMessage": lambda: delegation.SendMessage(team),
            "TaskStop": lambda: delegation.TaskStop(team),
            "Skill": lambda: SkillTool(self._skills(), scope),
        }
        return [makers[name]() for name in self.names if name in makers]

    def _claim(self) -> ClaimTool:
        job, scope = self._job, self._station.scope
        run_code = self._bench.observe if "Python" in self.names else None
        checker = ClaimChecker(job.state, scope, run_code, job.users_words)
        names = [name for name in self.names if name not in self._for_memory]
        return ClaimTool(job.journal, checker, scope, names, self._bench.confinement)

    def _skills(self) -> dict[str, Skill]:
        skills = self._assignment.launch.project.skills
        return {name: skill for name, skill in skills.items() if skill.model_invocable}

    def _types(self) -> dict[str, str]:
        types = self._assignment.launch.project.listing.types
        offered = {
            name: type_.description if name == type_.name else f"Another name for {type_.name}."
            for name, type_ in sorted(types.items())
        }
        offered.setdefault("fork", _FORK)
        listed = self._assignment.toolset.agent_types
        return {
            name: description
            for name, description in offered.items()
            if (listed is None or name in listed)
            and self._station.policy.decide(Access("Agent", "delegate", agent_type=name)).action
            != "deny"
        }

    def mcp_servers(self) -> list[McpServer]:
        """The servers that this agent is to have. Those that it cannot have are noted."""
        assignment = self._assignment
        definition, project = assignment.definition, assignment.launch.project
        servers = dict(project.mcp_servers)
        for entry in definition.mcp_servers:
            if isinstance(entry, dict):
                for name, config in entry.items():
                    servers[name] = expand_server(name, config, definition.scope, project.root)
            elif entry not in servers:
                self._warn(f"The MCP server {entry!r} is not configured.")
        usable = []
        for server in servers.values():
            hidden = self._station.policy.hides(f"mcp__{server.name}")
            if hidden or not assignment.toolset.may_use_server(server.name):
                continue
            if project.trust.allows_server(server):
                self._warn(*server.warnings)
                usable.append(server)
            else:
                self._warn(
                    f"The MCP server {server.name!r} is not started: it needs `%agents trust`."
                )
        return usable

    async def connect(self, servers: list[McpServer]) -> None:
        self._connections = [
            McpConnection(s.name, s.config, self._station.scope.cwd) for s in servers
        ]
        opened = await asyncio.gather(
            *(c.open() for c in self._connections), return_exceptions=True
        )
        for connection, tools in zip(self._connections, opened, strict=True):
            self._warn(*connection.warnings)
            if isinstance(tools, ToolError):
                self._warn(str(tools))
            elif isinstance(tools, BaseException):
                raise tools
            else:
                allowed = [t for t in tools if self._assignment.toolset.allows(t.name)]
                self.tools |= {t.name: t for t in allowed if not self._station.policy.hides(t.name)}

    def _warn(self, *texts: str) -> None:
        self.notes += [ev.Noted(text=text) for text in texts]

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections))
