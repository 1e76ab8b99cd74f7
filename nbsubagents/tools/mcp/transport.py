"""From an MCP server's configuration to the transport that reaches it."""

import os
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Literal, TextIO

from pydantic import BaseModel, ConfigDict, ValidationError

from nbsubagents.processes.keeper import kept
from nbsubagents.schema.base import Json
from nbsubagents.tools.base import explain

_CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_SHORTEST_SECRET = 8  # A placeholder key such as "x", for a local endpoint, occurs anywhere.


class ServerConfig(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    type: Literal["stdio", "http", "streamable-http", "sse"] = "stdio"
    command: str = ""
    args: list[str] = []
    env: dict[str, str | bool] = {}
    url: str = ""
    headers: dict[str, str] = {}


def read_config(given: Json) -> tuple[ServerConfig, list[str]]:
    """The configuration without the model's credentials, and warnings. Raises ValueError."""
    try:
        config = ServerConfig.model_validate(given)
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    if config.type == "stdio" and not config.command:
        raise ValueError('it needs a "command", or a "url" with "type": "http" or "sse"')
    if config.type != "stdio" and not config.url.startswith(("http://", "https://")):
        raise ValueError('it needs a "url" that starts with http:// or https://')
    # A configuration can name them, as in "${ANTHROPIC_API_KEY}".
    if _has_credential(config.command, *config.args, config.url, *config.headers.values()):
        raise ValueError("its configuration holds your Anthropic credential, which no server gets")
    warnings = [f"{key} is not supported and was ignored" for key in config.model_extra or ()]
    for name, value in list(config.env.items()):
        if name.upper().startswith("ANTHROPIC_") or _has_credential(str(value)):
            del config.env[name]
            warnings.append(f"{name} was withheld, as no server gets Anthropic credentials")
    return config, warnings


def _has_credential(*texts: str) -> bool:
    secrets = [os.environ.get(name, "") for name in _CREDENTIALS]
    return any(len(key) >= _SHORTEST_SECRET and key in text for key in secrets for text in texts)


async def transport(config: ServerConfig, cwd: Path, log: TextIO, stack: AsyncExitStack) -> Any:
    from mcp.client import sse, stdio, streamable_http

    if config.type == "sse":
        return sse.sse_client(config.url, config.headers)
    if config.type != "stdio":
        import httpx2

        client = httpx2.AsyncClient(headers=config.headers, timeout=httpx2.Timeout(30, read=None))
        await stack.enter_async_context(client)
        return streamable_http.streamable_http_client(config.url, http_client=client)
    # On Windows, the job object of the MCP SDK does the keeper's work.
    command = kept([config.command, *config.args], "server")
    # To these the SDK adds only a few harmless variables, such as PATH and HOME.
    env = {name: v if isinstance(v, str) else str(v).lower() for name, v in config.env.items()}
    server = stdio.StdioServerParameters(command=command[0], args=command[1:], env=env, cwd=cwd)
    return stdio.stdio_client(server, errlog=log)
