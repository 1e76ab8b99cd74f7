"""Keeps an agent's history within its context window, by a hand-over and by cutting results."""

from collections.abc import Awaitable, Callable, Iterator

from nbsubagents.briefing.hand_over import HandOver
from nbsubagents.briefing.messages import notice
from nbsubagents.briefing.prompt import text_block
from nbsubagents.journal.fitting import cut_to_fit, tokens_in
from nbsubagents.journal.history import History, brief_blocks, counted_tokens, is_cut_by_window
from nbsubagents.journal.state import text_of
from nbsubagents.journal.trimming import trimmed
from nbsubagents.models.base import REFUSALS, ModelError, Reply
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json

# Shares of the room that a window has left after the system prompt, the tools and the brief.
_FULL = 0.75  # the rest is for the next reply, and then for a hand-over
_WORTH_A_HAND_OVER = 0.15
# However low `autoCompactWindow` is, an agent gets this many tokens to work in.
_LEAST_ROOM = 8000
_PAID_TRIES = 2


class Compactor:
    """`ask` gets the model's reply to some messages, and keeps that reply out of the history."""

    def __init__(
        self, control: RunControl, spec: AgentSpec, ask: Callable[[list[Json]], Awaitable[Reply]]
    ) -> None:
        self._control, self._model, self._ask = control, spec.choice.model, ask
        self._chosen_window = spec.definition.auto_compact_window

    async def keep_room(self) -> None:
        """Compact if the next request, with all that the model has yet to read, is too long."""
        state = self._control.state
        # A script has no turn for a hand-over, and a person has no window.
        if self._model.driver != "api":
            return
        if is_cut_by_window(state):
            await self.make_room()
        elif windows := list(filter(None, [self._model.context_window, self._chosen_window])):
            size = counted_tokens(state) or self._estimate(History(state).messages())
            if size > _FULL * min(windows):
                await self._compact(size, self._model.context_window)

    async def make_room(self) -> bool:
        """Compact a history that has proved too long. Returns whether it is shorter now."""
        state = self._control.state
        size = max(counted_tokens(state) or 0, self._estimate(History(state).messages()))
        return await self._compact(size, min(size, self._model.context_window or size))

    def _estimate(self, messages: list[Json]) -> int:
        """The tokens of a request with these messages, which begin with the brief."""
        state = self._control.state
        assert state.prompt is not None
        brief = tokens_in(brief_blocks(state))
        fixed = tokens_in([state.prompt.system, state.prompt.tools]) + brief
        # The estimate is high for prose, which would leave a long brief no room to work in.
        counts = (e.usage.prompt_tokens for e in state.events if isinstance(e, ev.Replied))
        return min(fixed, next(counts, 0) or fixed) - brief + tokens_in(messages)

    async def _compact(self, size: int, window: int | None) -> bool:
        state = self._control.state
        fixed = self._estimate(brief_blocks(state))
        rooms = [window - fixed] if window else []
        if self._chosen_window:
            rooms.append(max(self._chosen_window - fixed, _LEAST_ROOM))
        room, messages = min(rooms), History(state).messages()
        if size <= fixed + _FULL * room or len(messages) == 1:
            return False
        hand_over, text, new_size = HandOver(state, messages, room), "", size
        freed = size - self._estimate(hand_over.fresh_history(""))
        if room > 0 and freed > _WORTH_A_HAND_OVER * room and not self._has_just_handed_over():
            text = await self._written(hand_over)
            messages = hand_over.fresh_history(text)
            new_size = self._estimate(messages)
        # Only the real window is a reason to cut what the agent has not yet read.
        excess = new_size - int(fixed + _FULL * (window - fixed)) if window else 0
        unread = messages[-1:]
        fitted = cut_to_fit(unread, tokens_in(unread) - excess)
        is_cut = tokens_in(fitted) < tokens_in(unread)
        if text or is_cut:
            fresh = [*messages[:-1], *(fitted if is_cut else unread)]
            self._record(ev.Compacted(hand_over=text, tokens=size, is_cut=is_cut, messages=fresh))
        return bool(text or is_cut)

    def _has_just_handed_over(self) -> bool:
        for event in reversed(self._control.state.events):
            if isinstance(event, ev.Replied) and event.content:
                break
            if isinstance(event, ev.Compacted) and event.hand_over:
                return True
        return False

    async def _written(self, hand_over: HandOver) -> str:
        paid = 0
        for messages in _lighter_and_lighter(hand_over.request()):
            self._control.state.live.activity = "writing a hand-over"
            insisting = [{"role": "user", "content": [text_block(notice("hand_over_again"))]}]
            try:
                reply = await self._ask(messages + insisting if paid else messages)
            except ModelError as error:
                if error.kind not in REFUSALS or error.kind == "refused":
                    raise
                continue
            if (text := text_of(reply.content).strip()) and not reply.call_ids:
                return text
            if (paid := paid + 1) == _PAID_TRIES:
                break
        self._control.note(
            "The model wrote no hand-over when its context was full, so it went on with only a "
            "list of its calls. It may have lost findings, or repeated work."
        )
        return hand_over.stand_in()

    def _record(self, event: ev.Compacted) -> None:
        control = self._control
        control.record(event)
        text = f"Compacted before turn {control.state.turns + 1}: {event.summary}"
        control.note(text, "warning" if event.is_cut else "info")


def _lighter_and_lighter(messages: list[Json]) -> Iterator[list[Json]]:
    """For when even the request for a hand-over is refused, as after a fork onto a small model."""
    yield messages
    plain = trimmed(messages, "images", [], [])
    for share in (1, 0.7, 0.4, 0.15):
        yield cut_to_fit(plain, int(share * tokens_in(plain)))
    yield trimmed(messages, "older_results", [], [])
    yield trimmed(messages, "calls", [], [])
