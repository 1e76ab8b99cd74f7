"""A model call waits its turn, reserves its cost, and is retried when that can help."""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import count

from nbsubagents.journal.history import History, counted_tokens, trims
from nbsubagents.journal.mending import mended
from nbsubagents.models.base import REFUSALS, ModelError, Reply, Request
from nbsubagents.models.keyless.offline import count_tokens
from nbsubagents.models.replies import tidy
from nbsubagents.runtime.agent.compaction import Compactor
from nbsubagents.runtime.agent.prompt import request_body
from nbsubagents.runtime.base.budget import LimitReached
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.user import frontend
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.question import Question
from nbsubagents.schema.text import encodable
from nbsubagents.schema.usage import Usage

FIRST_WAIT = 0.5
LONGEST_WAIT = 20.0
TOTAL_WAIT = 300.0
# A server that is busy will be free again; one that cannot be reached probably will not.
TRIES_WHEN_UNREACHABLE = 5
_CACHE_WAIT = 60.0
_MOST_COMPACTIONS_A_CALL = 6  # each takes a quarter off a history that was refused as too long
_STREAMED_CHARS = 2000
_TELL_GOES_ON = "`tell` goes on, with less of the history if that is what it takes."
_NO_ROOM = (
    "Even the brief does not fit. Shorten it, or raise the server's context length, and give that "
    "as `context_window` in the `endpoints` setting."
)
# The global generator is the user's, and they may have seeded it.
_jitter = random.SystemRandom()


class ModelCaller:
    def __init__(self, control: RunControl, spec: AgentSpec) -> None:
        self._control = control
        self._spec = spec
        self._launch = spec.launch
        self._slots, self._budget = self._launch.resources.calls, self._launch.budget
        self._model = spec.choice.model
        self._live = control.state.live
        self._memo: Json = {}
        self._opens_cache: asyncio.Event | None = None
        self._compactor = Compactor(control, spec, self._ask_aside)
        self._is_first = True  # until the first reply since the run started or resumed
        # The text of each try at the reply that is awaited.
        self._tries: list[list[str]] = []
        self._is_aside = False

    @property
    def unfinished_text(self) -> str:
        """What had arrived of a reply that was never completed: the most that any try brought."""
        return encodable(max(map("".join, self._tries), key=len, default="")).rstrip()

    @cached_property
    def _history(self) -> History:
        return History(self._control.state)

    async def call(self) -> Reply:
        """Get the next reply, and record it."""
        self._live.activity = "connecting"
        await self._model.prepare(self)
        try:
            await self._wait_for_cache()
            self._live.activity = "waiting for its turn"
            async with self._slots:
                self._live.queued = False
                await self._compactor.keep_room()
                return await self._call_until_taken()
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

    def _request(self, messages: list[Json]) -> Request:
        state = self._control.state
        assert state.prompt is not None
        body = request_body(self._spec, state.prompt.system, state.prompt.tools, messages)
        latest = next(e for e in reversed(state.events) if isinstance(e, ev.Told | ev.ToolFinished))
        origin = latest.origin if isinstance(latest, ev.Told) else "tools"
        started = state.started
        return Request(
            body,
            started.agent,
            started.brief,
            started.item,
            turn=state.turns,
            prompted_by=origin,
            memo=self._memo,
            message=state.latest_message,
            turns_since_message=state.turns - state.turns_before_message,
        )

    async def _call_until_taken(self) -> Reply:
        """Offer lighter and lighter histories, if the endpoint will not take the whole one.

        In mid-run that is done only for size, images and thinking. Any other refusal that is left
        after compacting ends the run, so that the user decides, by `tell`, to go on with less.
        """
        state, is_first = self._control.state, self._is_first
        try:
            return await self._call_until_it_fits()
        except ModelError as error:
            refusal = error
        is_full = refusal.kind == "context_full"
        if refusal.kind == "content_refused" or (is_first and refusal.kind in REFUSALS):
            for note in trims(state, str(refusal)):
                try:
                    return await self._take_turn(note)
                except ModelError as error:
                    if error.kind not in REFUSALS:
                        raise
                    refusal, is_full = error, error.kind == "context_full"
        if is_full and not is_first:
            raise LimitReached("context", f"Its context is full, even when compacted. {refusal}")
        if refusal.kind == "refused" and not is_first:
            raise ModelError(f"{refusal} {_TELL_GOES_ON}")
        raise ModelError(f"{refusal} {_NO_ROOM}") if is_full else refusal

    async def _call_until_it_fits(self) -> Reply:
        """The window may be unknown, and the size of a request is only an estimate."""
        for _ in range(_MOST_COMPACTIONS_A_CALL):
            try:
                return await self._take_turn()
            except ModelError as error:
                if error.kind != "context_full" or not await self._compactor.make_room():
                    raise
        return await self._take_turn()

    async def _take_turn(self, trimming: ev.Noted | None = None) -> Reply:
        if self._history.has_overtaken_server_call():
            self._control.note("A web call was not run, because a message came first.", "info")
        messages = self._history.to_send(trimming.trim if trimming else None)
        return await self._call_until_whole(self._request(messages), partial(self._keep, trimming))

    def _keep(self, trimming: ev.Noted | None, reply: Reply) -> None:
        self._is_first = False
        self._tries.clear()
        if trimming:  # only now that it has helped, so nothing is dropped in vain
            self._control.record(trimming.model_copy(update={"at": time.time()}))
        for warning in reply.warnings:
            self._control.note(warning)
        self._record(reply)

    async def _ask_aside(self, messages: list[Json]) -> Reply:
        """A call that is paid for like any other, but is no turn and joins no history."""

        def record_cost(reply: Reply) -> None:
            self._record(replace(reply, content=[], stop_reason="hand_over"))

        self._is_aside = True
        try:
            return await self._call_until_whole(self._request(mended(messages)), record_cost)
        finally:
            self._is_aside = False

    async def _call_until_whole(self, request: Request, record: Callable[[Reply], None]) -> Reply:
        waited, unreachable = 0.0, 0
        for attempt in count():
            try:
                return await self._attempt(request, record)
            except ModelError as error:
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

    async def _attempt(self, request: Request, record: Callable[[Reply], None]) -> Reply:
        budget = self._budget
        prompt_tokens = self._most_prompt_tokens(request.body)
        dollars = self._model.worst_cost(prompt_tokens, request.body["max_tokens"])
        if dollars is None and budget.dollars is not None:
            raise SubagentsError(
                f"The price of {self._model.name!r} is unknown, so a dollar budget cannot hold. "
                "Give it in the `prices` setting, or use --token-budget."
            )
        async with budget.reserve(dollars or 0, prompt_tokens + request.body["max_tokens"]):
            self._live.activity = "waiting for the model"
            self._tries.append([])
            try:
                reply = await self._model.reply(request, self)
            except ModelError as error:
                if error.usage.total_tokens:
                    self.broke_off(error.usage)
                raise
            tidy(reply, self._control.state.calls)
            record(reply)  # while the reservation holds, so the next call sees what was spent
            return reply

    def _most_prompt_tokens(self, body: Json) -> int:
        # Numbers and non-Latin text take several times the tokens that the estimate gives.
        if counted := counted_tokens(self._control.state):
            return counted + 3 * count_tokens(body["messages"][-1])
        return 4 * count_tokens([body["system"], body["tools"], body["messages"]])

    def _record(self, reply: Reply) -> None:
        self._budget.spend(reply.usage)
        event = ev.Replied(
            content=reply.content,
            stop_reason=reply.stop_reason,
            usage=reply.usage,
            context_tokens=reply.context_tokens,
        )
        self._launch.resources.ledger.charge([run.state for run in self._control.lineage()], event)
        self._control.record(event)

    def began(self, activity: str) -> None:
        self._live.activity, self._live.streamed = activity, ""
        if self._opens_cache:
            self._opens_cache.set()

    def broke_off(self, usage: Usage | None) -> None:
        if usage is None:
            self._launch.resources.ledger.unanswered += 1
        else:
            self._record(Reply([], "broken", usage))

    def wrote(self, text: str) -> None:
        self._live.streamed = (self._live.streamed + text)[-_STREAMED_CHARS:]
        if not self._is_aside:
            self._tries[-1].append(text)

    async def ask(self, question: Question) -> str:
        answer = await frontend.answer_to(question, self._live)
        if answer is None:
            raise ModelError("There is nobody to play the model 'human'.")
        return answer
