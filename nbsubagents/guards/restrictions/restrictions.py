"""The limits that Claude Code's settings put on a launch as a whole.

They are checked only when work is about to start, so a stored run replays whatever they say.
Limits on single calls are in the rulebook.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.definitions.setting_keys import KeyReport, report_on_keys
from nbsubagents.definitions.settings import (
    McpServer,
    SettingsFile,
    expand_server,
    load_mcp_servers,
    managed_files,
    plugins_only,
    switched_on,
)
from nbsubagents.execution.sandbox import sandbox_status
from nbsubagents.guards.policy import Policy
from nbsubagents.guards.restrictions.models import model_refusals
from nbsubagents.guards.restrictions.servers import has_exclusive_servers, server_obstacle
from nbsubagents.models.base import Model
from nbsubagents.schema.errors import InputError

OwnSettings = Any  # the `Subagents` instance, whose class lies in a higher layer

# A variable of `env`, and the setting of ours that must not exceed it.
_CAPS = {
    "CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS": "max_concurrent",
    "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": "max_depth",
    "CLAUDE_CODE_MAX_SUBAGENTS_PER_SESSION": "max_spawns",
}


class Restrictions:
    def __init__(self, files: Sequence[SettingsFile], root: Path, sources: Collection[str]) -> None:
        self._files, self._root, self._sources = files, root, sources

    @cached_property
    def keys(self) -> KeyReport:
        return report_on_keys(self._files)

    def check(
        self,
        definition: AgentDefinition,
        model: Model,
        effort: str | None,
        *,
        tools: Collection[str],
        policy: Policy,
        settings: OwnSettings,
    ) -> None:
        """Raise `InputError`, naming the setting, if this agent may not start."""
        # The later checks rely on the shapes of the values, so the first refusal ends the search.
        for refusals in (
            self.keys.refusals,
            policy.refusals,
            model_refusals(self._files, model, effort),
            self._definition_refusals(definition),
            self._own_settings_refusals(settings),
            self._sandbox_refusals(tools),
            self._credential_refusals(definition, model),
        ):
            for refusal in refusals:
                raise InputError(f"{definition.name} does not start. {refusal}")

    def warnings(self, model: Model, settings: OwnSettings) -> list[str]:
        """The warnings about settings, for a run's card.

        Someone who chose an endpoint in the notebook is not told where Claude Code would go.
        """
        endpoint = model.endpoint
        chosen = settings.base_url or settings.client or settings.endpoints
        routes = [] if endpoint is None or (chosen and endpoint.is_own) else self.keys.routes
        routes = [f"{route} This run uses {endpoint!r}." for route in routes]
        return [*routes, *self.keys.warnings, *self.withheld_servers()]

    def mcp_servers(self) -> dict[str, McpServer]:
        """The configured servers that may start."""
        return {
            name: each for name, each in self._servers.items() if not self._server_obstacle(each)
        }

    def withheld_servers(self) -> list[str]:
        # Listing the servers can mean reading tens of megabytes, so most launches skip it.
        keys = ("allowedMcpServers", "deniedMcpServers", "strictPluginOnlyCustomization")
        limited = any(file.get(key) is not None for file in self._files for key in keys)
        if not limited and not has_exclusive_servers():
            return []
        with suppress(InputError):  # a list that cannot be read fails the run when it starts
            return [
                f"The MCP server {name!r} is not started, because of {obstacle}."
                for name, server in self._servers.items()
                if (obstacle := self._server_obstacle(server))
            ]
        return []

    @cached_property
    def _servers(self) -> dict[str, McpServer]:
        return load_mcp_servers(self._root, self._sources)

    @property
    def skill_sources(self) -> Collection[str]:
        return ["managed"] if plugins_only(self._files, "skills") else self._sources

    @property
    def allows_memory(self) -> bool:
        switches = (file.get("autoMemoryEnabled") for file in self._files)
        enabled = next((switch for switch in switches if switch is not None), True)
        return bool(enabled) and not switched_on(self._files, "env.CLAUDE_CODE_DISABLE_AUTO_MEMORY")

    def _server_obstacle(self, server: McpServer) -> str | None:
        if server.scope != "managed" and "managed" in self._sources and has_exclusive_servers():
            return "managed-mcp.json, which lists the only servers allowed"
        return server_obstacle(self._files, server)

    def _definition_refusals(self, definition: AgentDefinition) -> Iterator[str]:
        scope = definition.scope
        locking = plugins_only(self._files, "agents")
        if locking and scope in ("project", "user", "kernel"):
            yield f"{locking.label}: strictPluginOnlyCustomization forbids {scope} agent types."
        locking = switched_on(managed_files(self._files), "disableSideloadFlags")
        if locking and scope == "kernel":
            yield f"{locking.label}: disableSideloadFlags forbids types defined in a notebook."
        for entry in definition.mcp_servers:
            for name, config in entry.items() if isinstance(entry, dict) else ():
                if obstacle := self._server_obstacle(
                    expand_server(name, config, scope, self._root)
                ):
                    yield f"Its MCP server {name!r} is forbidden by {obstacle}."

    def _own_settings_refusals(self, settings: OwnSettings) -> Iterator[str]:
        locking = switched_on(managed_files(self._files), "disableSideloadFlags")
        if locking and settings.plugin_dirs:
            yield f"{locking.label}: disableSideloadFlags forbids `plugin_dirs`."
        for variable, name in _CAPS.items():
            for file in self._files:
                cap = file.get(f"env.{variable}")
                if cap is not None and getattr(settings, name) > int(cap):
                    yield (
                        f"{file.label}: env.{variable} is {cap}, and `{name}` is higher. "
                        f"Run `%config Subagents.{name} = {cap}`."
                    )

    def _credential_refusals(self, definition: AgentDefinition, model: Model) -> Iterator[str]:
        """Explain why no credentials are found, if they are set up only for Claude Code."""
        if self.keys.routes and model.endpoint:
            try:
                model.check(definition.name, "")
            except InputError as error:
                yield "\n".join([str(error), *self.keys.routes])

    def _sandbox_refusals(self, tools: Collection[str]) -> Iterator[str]:
        requiring = switched_on(self._files, "sandbox.failIfUnavailable")
        if requiring and {"Python", "Bash"} & set(tools) and not sandbox_status().available:
            yield (
                f"{requiring.label}: sandbox.failIfUnavailable requires a sandbox, and there is "
                f"none. {sandbox_status().detail}"
            )
