"""A model behind an endpoint, and the connections to such endpoints."""

from __future__ import annotations

import asyncio
import importlib
import re
from typing import TYPE_CHECKING

from nbsubagents.models import credentials, refusals, wire
from nbsubagents.models.base import REFUSALS, Listener, Model, ModelError, Reply, Request
from nbsubagents.models.endpoint import Endpoint
from nbsubagents.models.prices import Price, published_price
from nbsubagents.models.replies import truncation_warning
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import InputError

if TYPE_CHECKING:
    from nbsubagents.models.sdk import Connection

_SHORTEST_REPLY_LIMIT = 1000
_ON_BEDROCK = re.compile(r"bedrock|anthropic\.claude", re.IGNORECASE)
_ON_VERTEX = re.compile(r"vertex|@\d{8}", re.IGNORECASE)


class Connections:
    """One client per endpoint, made on first use, since importing the SDK takes seconds."""

    def __init__(self) -> None:
        self._open: dict[Endpoint, Connection] = {}
        self._opening = asyncio.Lock()

    async def get(self, endpoint: Endpoint) -> Connection:
        async with self._opening:
            if endpoint not in self._open:
                sdk = await asyncio.to_thread(importlib.import_module, "nbsubagents.models.sdk")
                self._open[endpoint] = await asyncio.to_thread(sdk.Connection, endpoint)
            return self._open[endpoint]

    async def close(self) -> None:
        while self._open:
            await self._open.popitem()[1].close()


class EndpointModel(Model):
    driver = "api"
    endpoint: Endpoint

    def __init__(
        self, name: str, endpoint: Endpoint, connections: Connections, price: Price | None
    ) -> None:
        self.name = name
        self.endpoint = endpoint
        self._connections = connections
        self._own_price = price
        self.web_tools = _web_tools(f"{type(endpoint.client).__name__} {name}")
        self._longest_reply: int | None = None  # as the endpoint has stated it
        self._price = Price()
        self._connection: Connection | None = None
        self._preparing = asyncio.Lock()

    def check(self, agent: str, brief: str) -> None:
        if not self.endpoint.is_own and not self.endpoint.api_key and not credentials.origin():
            raise InputError(credentials.NO_CREDENTIALS)

    async def prepare(self, listener: Listener) -> None:
        async with self._preparing:
            if self._connection is None:
                published = await asyncio.to_thread(published_price, self.name)
                self._price = self._own_price or published
                self.context_window = self.context_window or published.context_window
                self._connection = await self._connections.get(self.endpoint)

    def list_price(self, prompt_tokens: int, output_tokens: int) -> float | None:
        price = self._own_price or published_price(self.name)
        return price.cost(prompt_tokens, input=prompt_tokens, output=output_tokens)

    def worst_cost(self, prompt_tokens: int, output_tokens: int) -> float | None:
        return self._price.cost(prompt_tokens, cache_write_1h=prompt_tokens, output=output_tokens)

    def reply_limit(self, effort: str | None) -> int:
        limit = super().reply_limit(effort)
        return min(limit, self._longest_reply or limit)

    async def reply(self, request: Request, listener: Listener) -> Reply:
        """A refusal costs nothing, so a request that asks too much is made again with less."""
        assert self._connection is not None
        body = wire.with_web_tools(request.body, self.web_tools)
        wire.check_content(body, self.context_window)
        while True:
            try:
                reply = await self._connection.stream(body, listener, self._price)
            except ModelError as error:
                if error.kind not in REFUSALS or error.usage.total_tokens:
                    raise
                body = self._asking_less(body, error)
            else:
                reply.warnings = self._warnings(request.body, body, reply)
                return reply

    def _asking_less(self, body: Json, error: ModelError) -> Json:
        """The request without what `error` objects to. Raises it if nothing is left to give up."""
        said, limit = str(error), body["max_tokens"]
        self.context_window = refusals.stated_window(said) or self.context_window
        self._longest_reply = refusals.stated_longest_reply(said) or self._longest_reply
        if refusals.may_blame_reply_length(said):
            known = self.reply_limit(body.get("output_config", {}).get("effort"))
            if (shorter := known if known < limit else limit // 2) >= _SHORTEST_REPLY_LIMIT:
                return {**body, "max_tokens": shorter}
            if error.kind != "context_full":
                raise ModelError(f"{said} The setting `max_output_tokens` limits a reply.")
        without_web = wire.with_web_tools(body, ())
        if self.endpoint.is_own and refusals.blames_web_tool(said) and without_web != body:
            return without_web
        raise error

    def _warnings(self, wanted: Json, sent: Json, reply: Reply) -> list[str]:
        warnings = []
        if sent["tools"] != wanted["tools"]:
            warnings.append(f"{self.endpoint!r} cannot run a web tool, so it was left out.")
        if self.max_output_tokens and sent["max_tokens"] < self.max_output_tokens:
            warnings.append("`max_output_tokens` is more than the endpoint takes, and was lowered.")
        if warning := truncation_warning(sent, reply):
            warnings.append(warning)
        return warnings


def _web_tools(client_and_model: str) -> tuple[str, ...]:
    if _ON_BEDROCK.search(client_and_model):
        return ()
    return ("web_search",) if _ON_VERTEX.search(client_and_model) else ("web_search", "web_fetch")
