"""A model call waits its turn, reserves its cost, and is retried when that can help."""

import asyncio
import random
import secrets
from contextlib import suppress
from itertools import count

from nbsubagents.journal.history import history
from nbsubagents.models.base import ModelError, Reply, Request
from nbsubagents.models.offline import count_tokens
from nbsubagents.runtime.agent.prompt import request_body
from nbsubagents.runtime.base import frontend
from nbsubagents.runtime.base.budget import LimitReached
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.question import Question
from nbsubagents.schema.usage import Usage

FIRST_WAIT = 0.5
LONGEST_WAIT = 20.0
TOTAL_WAIT = 300.0
# A server that is busy will be free again; one that cannot be reached probably will not.
TRIES_WHEN_UNREACHABLE = 5
_CACHE_WAIT = 60.0
_STREAMED_CHARS = 2000
_DISCARDED = ("refusal", "schema_enforcement_failed")
# The global generator is the user's, and they may have seeded it.
_jitter = random.SystemRandom()


class ModelCaller:
    def __init__(self, control: RunControl, spec: AgentSpec) -> None:
        self._control = control
        self._spec = spec
        self._launch = spec.launch
        self._slots, self._budget = spec.launch.resources.calls, spec.launch.budget
        self._model = spec.choice.model
        self._live = control.state.live
        self._opens_cache: asyncio.Event | None = None
        self._last_usage: Usage | None = None

    @property
    def context_nearly_full(self) -> bool:
        window, last = self._model.context_window, self._last_usage
        return bool(window and last and last.total_tokens > 0.9 * window)

    async def call(self) -> Reply:
        """Get the next reply, and record it."""
        self._live.activity = "connecting"
        await self._model.prepare(self)
        try:
            await self._wait_for_cache()
            self._live.activity = "waiting for its turn"
            async with self._slots:
                self._live.queued = False
                return await self._call_until_whole(self._request())
        finally:
            self.began("")

    async def _wait_for_cache(self) -> None:
        """A cache entry can be read once a reply has begun, so a batch sends one request ahead."""
        launch = self._launch
        if self._spec.item is None or self._model.driver != "api":
            return
        if launch.prefix_cached is None:
            launch.prefix_cached = self._opens_cache = asyncio.Event()
        elif not launch.prefix_cached.is_set():
            self._live.activity = "waiting for the shared prompt to be cached"
            with suppress(TimeoutError):
                await asyncio.wait_for(launch.prefix_cached.wait(), _CACHE_WAIT)

    def _request(self) -> Request:
        state = self._control.state
        assert state.prompt is not None
        body = request_body(self._spec, state.prompt.system, state.prompt.tools, history(state))
        latest = next(e for e in reversed(state.events) if isinstance(e, ev.Told | ev.ToolFinished))
        origin = latest.origin if isinstance(latest, ev.Told) else "tools"
        started = state.started
        return Request(body, started.agent, started.brief, started.item, state.turns, origin)

    async def _call_until_whole(self, request: Request) -> Reply:
        waited, unreachable = 0.0, 0
        for attempt in count():
            try:
                return await self._attempt(request)
            except ModelError as error:
                if error.kind == "context_full" and self._control.state.turns:
                    raise LimitReached("context", f"Its context is full. {error}") from None
                if error.kind not in ("busy", "unreachable"):
                    raise
                unreachable += error.kind == "unreachable"
                backoff = min(LONGEST_WAIT, FIRST_WAIT * 2 ** min(attempt, 10))
                wait = error.retry_after + backoff * _jitter.random()
                if unreachable >= TRIES_WHEN_UNREACHABLE or waited + wait > TOTAL_WAIT:
                    asked = (
                        f"; it asks for {error.retry_after:g} s more" if error.retry_after else ""
                    )
                    ending = (
                        f"Gave up after try {attempt + 1} and {waited:.0f} s of waiting{asked}."
                    )
                    raise ModelError(f"{str(error).rstrip('.')}. {ending}") from None
                self._control.note(f"A model call was tried again. {error}", "info")
                self._live.activity = f"try {attempt + 2} in {wait:.0f} s. {error}"
                self._live.streamed = ""
            waited += wait
            await asyncio.sleep(wait)
        raise AssertionError

    async def _attempt(self, request: Request) -> Reply:
        budget = self._budget
        prompt_tokens = self._most_prompt_tokens(request.body)
        dollars = self._model.worst_cost(prompt_tokens)
        if dollars is None and budget.dollars is not None:
            raise SubagentsError(
                f"The price of {self._model.name!r} is unknown, so a dollar budget cannot hold. "
                "Give it in the `prices` setting, or use --token-budget."
            )
        async with budget.reserve(dollars or 0, prompt_tokens + self._model.max_tokens):
            self._live.activity = "waiting for the model"
            try:
                reply = await self._model.reply(request, self)
            except ModelError as error:
                if error.usage.total_tokens:
                    self.broke_off(error.usage)
                raise
            self._last_usage = reply.usage
            reply.content = [] if reply.stop_reason in _DISCARDED else self._sendable(reply)
            self._record(reply)
            return reply

    def _most_prompt_tokens(self, body: Json) -> int:
        # Numbers and non-Latin text take several times the tokens that the estimate gives.
        if self._last_usage:
            return self._last_usage.total_tokens + 4 * count_tokens(body["messages"][-1])
        return 4 * count_tokens([body["system"], body["tools"], body["messages"]])

    def _sendable(self, reply: Reply) -> list[Json]:
        """The reply without what the API would refuse to be sent back."""
        seen = set(self._control.state.calls)
        kept = []
        for block in reply.content:
            if block["type"] == "tool_use":
                # Some local servers give every call the same id, or none.
                if (given := block.get("id")) in seen or not given:
                    block["id"] = f"call_{secrets.token_hex(6)}"
                    if given in reply.unreadable_calls:
                        reply.unreadable_calls.add(block["id"])
                seen.add(block["id"])
            blank = block["type"] == "text" and not block["text"].strip()
            cut = reply.stop_reason == "max_tokens" and block is reply.content[-1]
            unsigned = block["type"] == "thinking" and not block.get("signature")
            if not (blank or (cut and (unsigned or block["type"] == "server_tool_use"))):
                kept.append(block)
        return kept

    def _record(self, reply: Reply) -> None:
        self._budget.spend(reply.usage)
        event = ev.Replied(content=reply.content, stop_reason=reply.stop_reason, usage=reply.usage)
        self._control.record(event)

    def began(self, activity: str) -> None:
        self._live.activity, self._live.streamed = activity, ""
        if self._opens_cache:
            self._opens_cache.set()

    def broke_off(self, usage: Usage) -> None:
        self._record(Reply([], "broken", usage))

    def wrote(self, text: str) -> None:
        self._live.streamed = (self._live.streamed + text)[-_STREAMED_CHARS:]

    async def ask(self, question: Question) -> str:
        answer = await frontend.answer_to(question, self._live)
        if answer is None:
            raise ModelError("There is nobody to play the model 'human'.")
        return answer
