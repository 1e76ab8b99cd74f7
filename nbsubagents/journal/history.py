"""The Messages API's conversation, derived from a run's events.

It only grows, until one of two events begins another. A full context is compacted. A history that
an endpoint refuses for any other reason is trimmed, and a note records the trim.
"""

from collections.abc import Iterator

from nbsubagents.journal.fitting import tokens_in
from nbsubagents.journal.mending import is_sound, mended, overtaken_server_calls
from nbsubagents.journal.state import RunState
from nbsubagents.journal.trimming import STEPS, trimmed
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json


class History:
    """A run's conversation. Kept from turn to turn, it folds in only the events that are new."""

    def __init__(self, state: RunState) -> None:
        self._state, self._folded = state, 0
        self._messages = list(state.prompt.inherited) if state.prompt else []
        # A fork's own brief says nothing of the data or the project. Its first message does.
        self._brief = list(self._messages[0]["content"]) if self._messages else []
        self._news: list[Json] = []
        self._may_need_mending = bool(self._messages)

    def messages(self, trim: ev.Trim | None = None) -> list[Json]:
        """The conversation as it happened, or as it would be after one more `trim`."""
        for event in self._state.events[self._folded :]:
            self._fold(event)
            self._folded += 1
        messages = list(self._messages)
        return trimmed(messages, trim, self._brief, self._news) if trim else messages

    def to_send(self, trim: ev.Trim | None = None) -> list[Json]:
        messages = self.messages(trim)
        return mended(messages) if trim or self._may_need_mending else messages

    def has_overtaken_server_call(self) -> bool:
        messages = self.messages()
        return self._may_need_mending and bool(overtaken_server_calls(messages))

    def _fold(self, event: ev.Event) -> None:
        if isinstance(event, ev.Told):
            self._add("user", event.content)
            if event.origin == "brief":
                self._brief += event.content
            elif event.origin in ("user", "parent"):
                self._news = event.content
        elif isinstance(event, ev.Replied) and event.content:
            self._add("assistant", event.content)
            calls = [self._state.calls[b["id"]] for b in event.content if b["type"] == "tool_use"]
            if results := [_result_block(call.result) for call in calls if call.result]:
                self._add("user", results)
        elif isinstance(event, ev.Compacted):
            self._messages, self._may_need_mending = list(event.messages), True
        elif isinstance(event, ev.Noted) and event.trim:
            self._messages = trimmed(self._messages, event.trim, self._brief, self._news)
            self._may_need_mending = True

    def _add(self, role: str, blocks: list[Json]) -> None:
        self._may_need_mending |= not is_sound(blocks)
        if role == "user" and self._messages and self._messages[-1]["role"] == role:
            blocks = self._messages.pop()["content"] + blocks
        self._messages.append({"role": role, "content": blocks})


def brief_blocks(state: RunState) -> list[Json]:
    """The brief and all that came with it."""
    # A fork's own brief says nothing of the data or the project. Its first message does.
    inherited = state.prompt.inherited[:1] if state.prompt else []
    own = [e.content for e in list(state.events) if isinstance(e, ev.Told) and e.origin == "brief"]
    return [block for blocks in [*(m["content"] for m in inherited), *own] for block in blocks]


def counted_tokens(state: RunState) -> int | None:
    """The endpoint's count for the latest reply, plus an estimate of all that has come since.

    It is None if the endpoint has not counted this history.
    """
    unread = 0
    for event in reversed(state.events):
        if isinstance(event, ev.Told | ev.ToolFinished):
            unread += tokens_in(event.content)
        elif isinstance(event, ev.Compacted):
            break
        elif isinstance(event, ev.Replied) and event.content:
            # Usage that is summed over the API's own rounds says nothing about the size.
            is_summed = any(block["type"].endswith("_tool_result") for block in event.content)
            is_usable = event.usage.prompt_tokens and not is_summed
            counted = event.context_tokens or (event.usage.total_tokens if is_usable else 0)
            return counted + unread if counted else None
    return None


def is_cut_by_window(state: RunState) -> bool:
    """Whether the latest reply of this history ran into the end of the context window."""
    kinds = (
        event for event in reversed(state.events) if isinstance(event, ev.Replied | ev.Compacted)
    )
    latest = next(kinds, None)
    return isinstance(latest, ev.Replied) and latest.stop_reason == "model_context_window_exceeded"


def trims(state: RunState, reason: str) -> Iterator[ev.Noted]:
    """The trims that would change the history, mildest first, each as the note that records it."""
    history = History(state)
    before = history.messages()
    left_out: list[str] = []
    for step, words in STEPS.items():
        after = history.messages(step)
        if after == before:
            continue
        before = after
        left_out = [words] if step == "turns" else [*left_out, words]
        if step == "images" and STEPS["older_images"] in left_out:
            left_out.remove(STEPS["older_images"])
        text = (
            f"To go on, this was dropped from what the model sees: {'; '.join(left_out)}. "
            f"The transcript still has it all. {reason}"
        )
        yield ev.Noted(text=text, trim=step)


def closed_history(state: RunState, placeholder: str) -> list[Json]:
    """The history with `placeholder` as the result of each call still running, for a fork."""
    messages = History(state).messages()
    open_calls = [call.id for call in list(state.calls.values()) if call.result is None]
    if not open_calls:
        return messages
    done = messages.pop()["content"] if messages[-1]["role"] == "user" else []
    content = [{"type": "text", "text": placeholder}]
    closing = [_result_block(ev.ToolFinished(call=call, content=content)) for call in open_calls]
    return [*messages, {"role": "user", "content": [*done, *closing]}]


def _result_block(result: ev.ToolFinished) -> Json:
    block = {"type": "tool_result", "tool_use_id": result.call, "content": result.content}
    return block if result.outcome == "ok" else {**block, "is_error": True}
