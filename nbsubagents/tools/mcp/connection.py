"""The tools of an MCP server."""

import asyncio
import importlib
import json
import logging
import os
import re
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TextIO

from nbsubagents.schema.access import Access
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import digest, one_line
from nbsubagents.tools.base import Outcome, Tool
from nbsubagents.tools.mcp.transport import ServerConfig, read_config, transport
from nbsubagents.tools.output import MAX_IMAGES, cut, fit_image

START_SECONDS = 30.0
CALL_SECONDS = 300.0
MAX_CHARS = 50_000
MAX_DESCRIPTION = 2000
_MAX_NAME = 64
_MAX_SERVER_NAME = 45
_QUIET = logging.NullHandler()


class McpConnection:
    """The SDK's context must be entered and left by one task, so a task of its own holds it."""

    def __init__(
        self,
        name: str,
        config: Json,
        cwd: Path,
        *,
        start_timeout: float = START_SECONDS,
        call_timeout: float = CALL_SECONDS,
    ) -> None:
        self.name = name
        self.warnings: list[str] = []  # filled by `open`
        self._config, self._cwd = config, cwd
        self._start_timeout, self._call_timeout = start_timeout, call_timeout
        self._client: Any = None
        self._holder: asyncio.Task[str] | None = None
        self._lifetime: Any = None

    async def open(self) -> list["McpTool"]:
        """Start the server, or start it again, and list its tools."""
        await self.close()
        try:
            if len(self.name) > _MAX_SERVER_NAME:
                raise ValueError(f"its name is longer than {_MAX_SERVER_NAME} characters")
            config, warnings = read_config(self._config)
            self.warnings = [f"MCP server {self.name!r}: {warning}." for warning in warnings]
            await asyncio.to_thread(_import_sdk)
            return self._tools(await self._start(config))
        except ValueError as error:
            raise ToolError(f"MCP server {self.name!r} did not start: {error}") from None

    async def close(self) -> None:
        if self._holder is not None:
            self._lifetime.cancel()
            # A process is waited for. A goodbye to a silent remote server times out by itself.
            await asyncio.wait([self._holder], timeout=0.5 if "url" in self._config else None)

    async def _start(self, config: ServerConfig) -> list[Any]:
        import anyio

        listed: asyncio.Future[list[Any]] = asyncio.get_running_loop().create_future()
        # Unlike a task's own cancellation, a cancel scope lets the SDK finish its shutdown.
        self._lifetime = anyio.CancelScope()
        holder = self._holder = asyncio.create_task(self._hold(config, self._lifetime, listed))
        either: list[asyncio.Future[Any]] = [listed, holder]
        try:
            await asyncio.wait(either, timeout=self._start_timeout, return_when="FIRST_COMPLETED")
            if listed.done():
                return listed.result()
            reason = "" if holder.done() else f"no answer in {self._start_timeout:g} s. "
        finally:
            if not listed.done():
                await self.close()
        raise ValueError((reason + (holder.result() if holder.done() else "")).strip() or "closed")

    async def _hold(
        self, config: ServerConfig, lifetime: Any, listed: asyncio.Future[list[Any]]
    ) -> str:
        """Keep the connection until it is closed or lost. Returns what went wrong, if anything."""
        from mcp import Client

        problem = ""
        # A file, as a kernel's stderr is the notebook and may have no descriptor.
        with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as log, lifetime:
            try:
                async with AsyncExitStack() as stack:
                    stack.callback(setattr, self, "_client", None)
                    channel = await transport(config, self._cwd, log, stack)
                    self._client = await stack.enter_async_context(Client(channel))
                    listed.set_result(await _list_tools(self._client))
                    await asyncio.Event().wait()
            except Exception as error:
                problem = _cause(error)
            finally:
                problem = f"{problem} {_last_words(log)}"
        return problem

    def _tools(self, listed: list[Any]) -> list["McpTool"]:
        tools: dict[str, McpTool] = {}
        # Sorted, because the order of tools is part of the cached prompt.
        for remote in sorted(listed, key=lambda remote: remote.name):
            name = re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{self.name}__{remote.name}")
            if len(name) > _MAX_NAME or name in tools:
                name = f"{name[: _MAX_NAME - 9]}_{digest(remote.name)[:8]}"
            tools[name] = McpTool(self, name, remote)
        return list(tools.values())

    async def call(self, tool: str, arguments: Json) -> Any:
        if self._client is None:
            raise ToolError(f"MCP server {self.name!r} is not connected.")
        try:
            async with asyncio.timeout(self._call_timeout):
                return await self._client.call_tool(tool, arguments)
        except TimeoutError:
            problem = f"no answer in {self._call_timeout:g} s; the call may still take effect."
        except Exception as error:
            problem = _cause(error)
        raise ToolError(f"MCP server {self.name!r}: {problem}")


class McpTool(Tool[Json]):
    def __init__(self, connection: McpConnection, name: str, remote: Any) -> None:
        self.name, self._connection, self._remote = name, connection, remote
        self.parallel = bool(remote.annotations and remote.annotations.read_only_hint)

    def spec(self) -> Json:
        # The API refuses these at the top of a schema. The server still checks its input.
        refused = ("anyOf", "oneOf", "allOf")
        schema = {key: v for key, v in self._remote.input_schema.items() if key not in refused}
        return {
            "name": self.name,
            "description": (self._remote.description or self._remote.name)[:MAX_DESCRIPTION],
            "input_schema": {"properties": {}, **schema, "type": "object"},
        }

    def parse(self, given: Json) -> Json:
        return given

    def access(self, args: Json) -> Access:
        return Access(self.name, "external")

    async def run(self, args: Json) -> Outcome:
        try:
            result = await self._connection.call(self._remote.name, args)
            outcome = await asyncio.to_thread(_outcome, result)
        except ToolError as error:
            outcome = Outcome(str(error), is_error=True)
        outcome.effects = Effects(untracked="MCP")
        return outcome


def _import_sdk() -> None:
    try:
        for module in ("sse", "stdio", "streamable_http"):
            importlib.import_module(f"mcp.client.{module}")
    except ImportError:
        raise ValueError('install the extra with: pip install "nbsubagents[mcp]"') from None
    for logger in ("mcp", "client"):  # Without a handler, their errors are printed.
        logging.getLogger(logger).addHandler(_QUIET)


async def _list_tools(client: Any) -> list[Any]:
    if client.server_capabilities.tools is None:
        return []
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _outcome(result: Any) -> Outcome:
    parts: list[str] = []
    images: list[Json] = []
    for block in result.content:
        content = getattr(block, "resource", block)
        if hasattr(content, "text"):
            parts.append(content.text)
        elif block.type == "image" and len(images) < MAX_IMAGES:
            try:
                images.append(fit_image(block.data))
            except ToolError as error:
                parts.append(f"[{error}]")
        else:
            parts.append(f"[{getattr(content, 'uri', block.type)}: content not shown]")
    if not parts and result.structured_content is not None:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = cut("\n".join(parts), MAX_CHARS, "Ask the tool for less at a time.")
    return Outcome(text if text.strip() else "[No text]", images, bool(result.is_error))


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    message = re.sub(r"https?://[^\s'\"]+", "<url>", str(error))  # A URL can hold a token.
    return one_line(message or type(error).__name__, 500).rstrip(".") + "."


def _last_words(log: TextIO) -> str:
    log.seek(max(os.fstat(log.fileno()).st_size - 400, 0))
    words = " ".join(log.read().split())
    return f"It wrote: {words}" if words else ""
