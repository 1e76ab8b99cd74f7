"""The Messages API's conversation, derived from a run's events.

It only grows, unless an endpoint refuses it and takes a lighter one: a note then records the trim.
"""

from collections.abc import Iterator

from nbsubagents.journal.mending import mended, overtaken_server_calls
from nbsubagents.journal.state import RunState
from nbsubagents.journal.trimming import STEPS, size, trimmed
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json


def history(state: RunState, trim: ev.Trim | None = None) -> list[Json]:
    """The conversation as it happened, or as it would be after one more `trim`."""
    messages = list(state.prompt.inherited) if state.prompt else []
    # A fork's own brief says nothing of the data or the project. Its first message does.
    brief = list(messages[0]["content"]) if messages else []
    news: list[Json] = []

    def add_user_blocks(blocks: list[Json]) -> None:
        earlier = messages.pop()["content"] if messages and messages[-1]["role"] == "user" else []
        messages.append({"role": "user", "content": [*earlier, *blocks]})

    for event in list(state.events):
        if isinstance(event, ev.Told):
            add_user_blocks(event.content)
            if event.origin == "brief":
                brief += event.content
            elif event.origin in ("user", "parent"):
                news = event.content
        elif isinstance(event, ev.Replied) and event.content:
            messages.append({"role": "assistant", "content": event.content})
            calls = [state.calls[b["id"]] for b in event.content if b["type"] == "tool_use"]
            if results := [_result_block(call.result) for call in calls if call.result]:
                add_user_blocks(results)
        elif isinstance(event, ev.Noted) and event.trim:
            messages = trimmed(messages, event.trim, brief, news)
    return trimmed(messages, trim, brief, news) if trim else messages


def history_to_send(state: RunState, trim: ev.Trim | None = None) -> list[Json]:
    return mended(history(state, trim))


def has_overtaken_server_call(state: RunState) -> bool:
    has_web = state.prompt is not None and any("type" in tool for tool in state.prompt.tools)
    return has_web and bool(overtaken_server_calls(history(state)))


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
    before = whole = history(state)
    enough = (size(whole) + size(history(state, "turns"))) / 2
    left_out: list[str] = []
    for step, words in STEPS.items():
        after = history(state, step)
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
    messages = history(state)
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
