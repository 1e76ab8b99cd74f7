"""The Messages API's conversation, derived from a run's events.

It only grows, unless an endpoint refuses it and takes a lighter one: a note then records the trim.
"""

from collections.abc import Iterator

from nbsubagents.journal.mending import is_sound, mended, overtaken_server_calls
from nbsubagents.journal.state import RunState
from nbsubagents.journal.trimming import STEPS, size, trimmed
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
        elif isinstance(event, ev.Noted) and event.trim:
            self._messages = trimmed(self._messages, event.trim, self._brief, self._news)
            self._may_need_mending = True

    def _add(self, role: str, blocks: list[Json]) -> None:
        self._may_need_mending |= not is_sound(blocks)
        if role == "user" and self._messages and self._messages[-1]["role"] == role:
            blocks = self._messages.pop()["content"] + blocks
        self._messages.append({"role": role, "content": blocks})


def was_full(state: RunState, usable_tokens: int | None) -> bool:
    """Whether the run left its context too full to go on with. The window may have grown since."""
    events = list(state.events)
    replies = [event for event in events if isinstance(event, ev.Replied) and event.content]
    endings = [event for event in events if isinstance(event, ev.Finished)]
    if not replies or not endings:
        return False
    last = replies[-1]
    if usable_tokens is None or last.stop_reason == "model_context_window_exceeded":
        return endings[-1].limit == "context"
    # Usage that is summed over the API's own rounds says nothing about the size.
    summed = any(block["type"].endswith("_tool_result") for block in last.content)
    return (last.context_tokens or (0 if summed else last.usage.total_tokens)) > usable_tokens


def trims(state: RunState, reason: str, *, to_make_room: bool) -> Iterator[ev.Noted]:
    """The trims that would change the history, mildest first, each as the note that records it.

    To make room, a trim must free half of what could be freed, or the context would fill at once.
    """
    history = History(state)
    before = whole = history.messages()
    enough = (size(whole) + size(history.messages("turns"))) / 2
    left_out: list[str] = []
    for step, words in STEPS.items():
        after = history.messages(step)
        if after == before:
            continue
        before = after
        left_out = [words] if step == "turns" else [*left_out, words]
        if step == "images" and STEPS["older_images"] in left_out:
            left_out.remove(STEPS["older_images"])
        if size(after) <= enough or not to_make_room:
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
