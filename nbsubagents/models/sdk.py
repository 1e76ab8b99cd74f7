"""The one place that touches the `anthropic` SDK. It is imported off the user's thread."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import Any

import anthropic
import httpx2
from pydantic_core import to_json

from nbsubagents.models import credentials, refusals, wire
from nbsubagents.models.base import Listener, ModelError, Reply
from nbsubagents.models.endpoint import Endpoint
from nbsubagents.models.prices import Price
from nbsubagents.models.stream import Accumulator, events_of
from nbsubagents.schema.base import Json
from nbsubagents.schema.text import as_sentence, one_line

# The API sends pings while it thinks, so a stream this quiet is dead. A server on a laptop sends
# nothing while it reads a long prompt.
_SILENCE_SECONDS = 120.0
_OWN_ENDPOINT_SILENCE_SECONDS = 600.0
_SILENCE_VARIABLE = "CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS"
_SECRETS = ("api_key", "auth_token", "access_token", "aws_secret_key", "aws_session_token")


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        try:
            self._client: Any = _borrow(endpoint.client) if endpoint.client else _create(endpoint)
        except anthropic.AnthropicError as error:
            raise ModelError(f"The credentials could not be loaded: {error}") from None
        self._url = f"{str(self._client.base_url).rstrip('/')}/v1/messages"
        for attribute in _SECRETS:
            credentials.protect(getattr(self._client, attribute, None))

    async def stream(self, body: Json, listener: Listener, price: Price) -> Reply:
        accumulator = Accumulator(listener)
        try:
            await self._receive(wire.portable(body), accumulator)
            reply = accumulator.reply(price)
            reply.content = wire.with_own_keys(reply.content, body["tools"])
            return reply
        except asyncio.CancelledError:
            listener.broke_off(price.usage(accumulator.counts) if accumulator.counts else None)
            raise
        except (ModelError, anthropic.AnthropicError, TimeoutError) as cause:
            error = self._explain(cause, body["model"])
            if accumulator.counts:
                error.usage = price.usage(accumulator.counts)
            elif isinstance(cause, TimeoutError | anthropic.APITimeoutError):
                listener.broke_off(None)
            raise error from None

    async def _receive(self, body: Json, accumulator: Accumulator) -> None:
        silence = self._silence_seconds()
        clock = asyncio.get_running_loop().time
        heard = clock()
        async with asyncio.timeout(silence) as limit, AsyncExitStack() as stack:
            async for event in await self._send(body, stack):
                accumulator.add(event)
                if clock() - heard > silence / 100:
                    heard = clock()
                    limit.reschedule(heard + silence)

    async def _send(
        self, body: Json, stack: AsyncExitStack, *, redial: bool = True
    ) -> AsyncIterator[Json]:
        try:
            return await self._open(body, stack)
        except anthropic.AnthropicError as error:
            # No news for the card: llama-server hangs up on a kept connection after each reply.
            if redial and type(error) is anthropic.APIConnectionError:
                return await self._send(body, stack, redial=False)
            raise
        except Exception as error:  # from a cloud's own library, when it cannot sign in
            said = one_line(str(error) or type(error).__name__, 300)
            raise ModelError(f"{self._endpoint!r} could not make the request: {said}") from None

    async def _open(self, body: Json, stack: AsyncExitStack) -> AsyncIterator[Json]:
        if not self._endpoint.client:
            # `messages.create` would copy the whole history first, on every turn.
            content = to_json({**body, "stream": True})
            response = await self._client.post(
                self._url, cast_to=httpx2.Response, content=content, stream=True
            )
            stack.push_async_callback(response.aclose)
            return _events(response)
        # The cloud clients rewrite the body, so they need it as it is.
        create = self._client.messages.with_streaming_response.create
        wrapped = await stack.enter_async_context(create(**body, stream=True))
        # Classic Bedrock frames its events in its own way, which only its stream class reads.
        if "amazon" in wrapped.headers.get("content-type", ""):
            return (event.to_dict() async for event in await wrapped.parse())
        return _events(wrapped.http_response)

    def _silence_seconds(self) -> float:
        if (milliseconds := os.environ.get(_SILENCE_VARIABLE, "")).isdigit():
            return int(milliseconds) / 1000
        return _OWN_ENDPOINT_SILENCE_SECONDS if self._endpoint.is_own else _SILENCE_SECONDS

    def _explain(self, cause: Exception, model: str) -> ModelError:
        if isinstance(cause, ModelError):
            return cause
        if isinstance(cause, TimeoutError | anthropic.APITimeoutError):
            return ModelError(f"{self._endpoint!r} went silent.", "unreachable")
        if isinstance(cause, anthropic.APIConnectionError):
            reason = one_line(str(cause.__cause__ or cause), 200)
            return ModelError(
                f"The connection to {self._endpoint!r} failed: {reason}", "unreachable"
            )
        if isinstance(cause, anthropic.APIStatusError):
            return _explain_status(cause, model)
        return ModelError(one_line(str(cause), 500))

    async def close(self) -> None:
        if not self._endpoint.client:
            await self._client.close()


def _borrow(client: Any) -> Any:
    # Retries are ours: the SDK's have no jitter, show no wait, and stop once a stream begins.
    return client.with_options(max_retries=0)


def _create(endpoint: Endpoint) -> anthropic.AsyncAnthropic:
    client = anthropic.AsyncAnthropic(
        base_url=endpoint.base_url,
        api_key=endpoint.api_key,
        max_retries=0,
        open_telemetry=False,
        # What is meant for this machine must not leave it through HTTP_PROXY.
        http_client=anthropic.DefaultAioHttpClient(trust_env=not endpoint.is_loopback),
    )
    if client.api_key or client.auth_token or client.credentials:
        return client
    if not endpoint.is_own:
        raise ModelError(credentials.NO_CREDENTIALS)
    return client.with_options(api_key="none")


async def _events(response: httpx2.Response) -> AsyncIterator[Json]:
    if "event-stream" not in response.headers.get("content-type", "event-stream"):
        # Some gateways answer a request for a stream with one JSON value, or with a web page.
        whole = await _whole_answer(response)
        if whole is not None:
            for made in events_of(whole):
                yield made
            return
    async for event in anthropic.AsyncStream.raw_events(response):
        yield _parse_event(event.event, event.data)


async def _whole_answer(response: httpx2.Response) -> object:
    """None if it is a stream after all, under another content type."""
    try:
        await response.aread()
        return response.json()
    except httpx2.TransportError as error:
        raise ModelError(f"The reply broke off: {error!r}", "unreachable") from None
    except ValueError:
        if not response.text or response.text.lstrip().startswith(("event:", "data:", ":")):
            return None
        shown = one_line(response.text, 200)
        raise ModelError(f"The endpoint sent what the Messages API would not: {shown}") from None


def _parse_event(name: str | None, data: str) -> Json:
    try:
        event = json.loads(data)
    except ValueError:
        event = None
    if name == "error" and not (isinstance(event, dict) and event.get("type") == "error"):
        inner = event.get("error", event) if isinstance(event, dict) else data
        return {"type": "error", "error": inner}
    return event if isinstance(event, dict) else {}


def _explain_status(error: anthropic.APIStatusError, model: str) -> ModelError:
    status, headers = error.status_code, error.response.headers
    said = one_line(error.api_message or error.message, 500)
    message = as_sentence(f"The endpoint answered {status}: {said}")
    if refusal := refusals.kind_of(status, str(error.body)):
        return ModelError(message, refusal)
    if status == 401:
        return ModelError(f"{message} Check the key; `%agents login` takes another.")
    if status == 404:
        return ModelError(
            f"{message} If {model!r} is retired or misspelt, use an alias: "
            "haiku, sonnet, opus or fable."
        )
    spend_limit = "spend_limit" in (error.error_code or "")
    passing = status in (200, 408, 409, 429) or status >= 500
    if spend_limit or not passing or headers.get("x-should-retry") == "false":
        return ModelError(message)
    wait = headers.get("retry-after", "")
    seconds = float(wait) if wait.replace(".", "", 1).isdigit() else 0
    return ModelError(message, "busy", retry_after=seconds)
