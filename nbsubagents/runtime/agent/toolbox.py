"""The tools of one agent, and why it lacks any that it asked for."""

import asyncio
from typing import Any

from nbsubagents.definitions.settings import McpServer, expand_server
from nbsubagents.definitions.skills import Skill
from nbsubagents.definitions.toolset import parse_toolset
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.python_session import PythonSession
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev
from nbsubagents.schema.access import Access
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError
from nbsubagents.tools.base import Offer, Tool
from nbsubagents.tools.bash import Bash
from nbsubagents.tools.claim import ClaimTool
from nbsubagents.tools.delegation import AgentTool, SendMessage, TaskStop, Team
from nbsubagents.tools.edit import Edit, NotebookEdit, Write
from nbsubagents.tools.mcp.connection import McpConnection, McpTool
from nbsubagents.tools.python import Python
from nbsubagents.tools.read import Read
from nbsubagents.tools.result import Result
from nbsubagents.tools.row_result import RowResult
from nbsubagents.tools.search import Glob, Grep
from nbsubagents.tools.skill import SkillTool
from nbsubagents.tools.sql import Sql
from nbsubagents.tools.user import UserTool
from nbsubagents.tools.web import WEB_TOOLS, web_spec
from nbsubagents.verify.checker import ClaimChecker

_FORK = "A copy of you, with everything that you have read so far. It needs only a short brief."
_KINDS: list[type[Tool[Any]]] = [Read, Grep, Glob, Write, Edit, NotebookEdit, Bash, Python, Sql]
_KINDS += [AgentTool, SendMessage, TaskStop, SkillTool]
_BUILT_IN = {kind.name: kind for kind in _KINDS}


class Toolbox:
    """Decides what an agent is offered, which is all that a preview needs. `equip` builds it."""

    def __init__(self, spec: AgentSpec) -> None:
        self._spec, self._launch, self._policy = spec, spec.launch, spec.policy
        self._connections: list[McpConnection] = []
        self._server_tools: list[McpTool] = []
        self.tools: dict[str, Tool[Any]] = {}
        self.notes = [ev.Noted(text=text) for text in spec.warnings()]
        self.withheld: dict[str, str] = {}
        self._for_memory = self._memory_tools()
        self.names = self._names()
        self.web = [tool for name in self.names if name in WEB_TOOLS and (tool := self._web(name))]
        self._note_withheld()
        self.mcp_servers = self._mcp_servers()
        users = map(UserTool, self._launch.brief.extra_tools)
        self._user_tools = [tool for tool in users if not self._policy.hides(tool.name)]
        self._offer = Offer(
            tool_names=[name for name in self.names if name not in self._for_memory],
            agent_types=self._types() if "Agent" in self.names else {},
            skills=self._skills() if "Skill" in self.names else {},
            python_seconds=self._launch.resources.settings.python_timeout,
            may_leave_sandbox=spec.sandboxed and spec.can_write,
            claims_take_code="Python" in self.names and spec.choice.model.driver == "human",
            result_schema=spec.result_type.schema if spec.result_type else {},
        )

    def descriptions(self) -> list[Json]:
        """The tools as the API is told of them."""
        kinds = [_BUILT_IN[name] for name in self.names if name in _BUILT_IN]
        if self._spec.chunk:  # its values are judgements, so it has nothing to claim
            kinds.append(RowResult)
        else:
            kinds += [ClaimTool, Result] if self._spec.result_type else [ClaimTool]
        built_in = [kind.describe(self._offer) for kind in kinds]
        users = [tool.spec() for tool in self._user_tools]
        return [*built_in, *users, *(tool.spec() for tool in self._server_tools), *self.web]

    async def equip(
        self,
        control: RunControl,
        session: PythonSession,
        children: Team,
        result: Result | RowResult | None,
    ) -> None:
        """Build the tools for a run, and connect to its MCP servers."""
        scope, data, names = self._spec.scope, self._spec.data, self._offer.tool_names
        ledger = {
            seen.path: seen.digest
            for call in control.state.calls.values()
            if call.result and (effects := call.result.effects)
            if call.tool in ("Read", "Write", "Edit", "NotebookEdit")
            for seen in (*effects.reads, *effects.changes)
        }
        listed: list[Tool[Any]] = [
            *(kind(scope, ledger) for kind in (Read, Write, Edit, NotebookEdit)),
            Grep(scope),
            Glob(scope),
            Bash(session.place, can_write=self._spec.can_write, keep_files=session.keep_files),
            Python(session.execute, session.confinement),
            Sql(data.databases, data.profiles, session.receive, self._offer.python_seconds),
            AgentTool(children),
            SendMessage(children),
            TaskStop(children),
            SkillTool(self._offer.skills, scope),
        ]
        run_code = session.observe if "Python" in names else None
        checker = ClaimChecker(control.state, scope, run_code, control.users_words)
        claim = ClaimTool(control.journal, checker, scope, names, session.confinement)
        for user_tool in self._user_tools:
            user_tool.record = session.record
        await session.restore_files()
        await self._connect()
        tools = [tool for tool in listed if tool.name in self.names]
        tools += [claim, *([result] if result else []), *self._user_tools, *self._server_tools]
        self.tools = {tool.name: tool for tool in tools}

    def refusal(self, access: Access) -> str | None:
        """Why this call goes beyond the use that the agent was given its tool for."""
        memory, path = self._spec.memory, access.path
        if memory and path and access.tool in self._for_memory and not path.is_relative_to(memory):
            return f"This agent has {access.tool} only for its memory folder."
        return self._spec.toolset.command_refusal(access.command) if access.command else None

    def _memory_tools(self) -> list[str]:
        """The tools that it has only because it keeps a memory."""
        given = self._launch.brief.tools
        return [
            name
            for name in (("Read", "Write", "Edit") if self._spec.memory else ())
            if name not in self._spec.toolset.names
            and (given is None or parse_toolset(given).allows(name))
        ]

    def _names(self) -> list[str]:
        spec, launch = self._spec, self._launch
        names = [*spec.toolset.names, *self._for_memory, *(["SQL"] if spec.data.databases else [])]
        for name in names:
            if self._policy.hides(name):
                self.withheld[name] = "a deny rule names it."
        if "SQL" in names and ("Python" not in names or "Python" in self.withheld):
            self.withheld["SQL"] = "its results go to Python, which this agent lacks."
        elif "SQL" in names and not spec.toolset.allows("SQL"):
            self.withheld["SQL"] = "disallowedTools names it."
        if "Agent" in names and spec.depth >= launch.max_depth:
            self.withheld["Agent"] = f"max_depth is {launch.max_depth}."
        delegates = "Agent" in names and "Agent" not in self.withheld
        useless = {
            "TaskStop": not delegates,
            "SendMessage": not delegates and not spec.siblings,
            "Skill": "Skill" in names and not self._skills(),
        }
        return [name for name in names if name not in self.withheld and not useless.get(name)]

    def _web(self, name: str) -> Json | None:
        spec = self._spec
        grant = self._policy.web_tool(name)
        if self._launch.hooks(spec.definition).guards(name):
            self.withheld[name] = "a guard hook matches it, and cannot run on the API's side."
        elif not grant.allowed:
            self.withheld[name] = grant.reason[0].lower() + grant.reason[1:]
        elif not spec.choice.model.runs_web_tools:
            self.withheld[name] = "only the API can run it."
        elif WEB_TOOLS[name]["name"] not in spec.choice.model.web_tools:
            self.withheld[name] = "this endpoint does not have it."
        else:
            return web_spec(name, grant)
        return None

    def _note_withheld(self) -> None:
        level = "info" if self._spec.definition.tools is None else "warning"
        texts = {name: f"{name} is withheld: {reason}" for name, reason in self.withheld.items()}
        # A type that merely has every tool gets one line on the web tools, if it could use them.
        if level == "info" and all("--allow" in texts.get(name, "") for name in WEB_TOOLS):
            texts = {name: text for name, text in texts.items() if name not in WEB_TOOLS}
            if self._spec.choice.model.runs_web_tools:
                texts["web"] = "WebSearch and WebFetch are withheld until you --allow them."
        for text in texts.values():
            self.notes.append(ev.Noted.model_validate({"text": text, "level": level}))

    def _skills(self) -> dict[str, Skill]:
        skills = self._spec.project.skills
        return {name: skill for name, skill in skills.items() if skill.model_invocable}

    def _types(self) -> dict[str, str]:
        types = self._spec.project.types
        offered = {
            name: type_.description if name == type_.name else f"Another name for {type_.name}."
            for name, type_ in sorted(types.items())
        }
        offered.setdefault("fork", _FORK)
        listed = self._spec.toolset.agent_types
        return {
            name: description
            for name, description in offered.items()
            if (listed is None or name in listed)
            and self._policy.decide(Access("Agent", "delegate", agent_type=name)).action != "deny"
        }

    def _mcp_servers(self) -> list[McpServer]:
        """The servers that this agent is to have. Those that it cannot have are noted."""
        spec = self._spec
        definition, project = spec.definition, spec.project
        servers = dict(project.mcp_servers)
        for entry in definition.mcp_servers:
            if isinstance(entry, dict):
                for name, config in entry.items():
                    servers[name] = expand_server(name, config, definition.scope, project.root)
            elif entry not in servers:
                self._warn(f"The MCP server {entry!r} is not configured.")
        usable = []
        for server in servers.values():
            hidden = self._policy.hides(f"mcp__{server.name}")
            if hidden or not spec.toolset.may_use_server(server.name):
                continue
            if project.trust.allows_server(server):
                self._warn(*server.warnings)
                usable.append(server)
            else:
                self._warn(
                    f"The MCP server {server.name!r} is not started: it needs `%agents trust`."
                )
        return usable

    async def _connect(self) -> None:
        self._connections = [
            McpConnection(s.name, s.config, self._spec.scope.cwd) for s in self.mcp_servers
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
                allowed = [t for t in tools if self._spec.toolset.allows(t.name)]
                self._server_tools += [t for t in allowed if not self._policy.hides(t.name)]

    def _warn(self, *texts: str) -> None:
        self.notes += [ev.Noted(text=text) for text in texts]

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections))
