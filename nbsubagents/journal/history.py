"""The Messages API's conversation, derived from a run's events.

It only grows, until one of two events begins another. A full context is compacted. A history that
an endpoint refuses for any other reason is trimmed, and a note records the trim.
"""

from collections.abc import Iterator

from nbsubagents.journal.fitting import tokens_in
from nbsubagents.journal.mending import mended, overtaken_server_calls
from nbsubagents.journal.state import RunState
from nbsubagents.journal.trimming import STEPS, trimmed
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json


def history(state: RunState, trim: ev.Trim | None = None) -> list[Json]:
    """The conversation as it happened, or as it would be after one more `trim`."""
    messages = list(state.prompt.inherited) if state.prompt else []
    news: list[Json] = []

    def add_user_blocks(blocks: list[Json]) -> None:
        earlier = messages.pop()["content"] if messages and messages[-1]["role"] == "user" else []
        messages.append({"role": "user", "content": [*earlier, *blocks]})

    for event in list(state.events):
        if isinstance(event, ev.Told):
            add_user_blocks(event.content)
            if event.origin in ("user", "parent"):
                news = event.content
        elif isinstance(event, ev.Replied) and event.content:
            messages.append({"role": "assistant", "content": event.content})
            calls = [state.calls[b["id"]] for b in event.content if b["type"] == "tool_use"]
            if results := [_result_block(call.result) for call in calls if call.result]:
                add_user_blocks(results)
        elif isinstance(event, ev.Compacted):
            messages = list(event.messages)
        elif isinstance(event, ev.Noted) and event.trim:
            messages = trimmed(messages, event.trim, brief_blocks(state), news)
    return trimmed(messages, trim, brief_blocks(state), news) if trim else messages


def brief_blocks(state: RunState) -> list[Json]:
    """The brief and all that came with it."""
    # A fork's own brief says nothing of the data or the project. Its first message does.
    inherited = state.prompt.inherited[:1] if state.prompt else []
    own = [e.content for e in list(state.events) if isinstance(e, ev.Told) and e.origin == "brief"]
    return [block for blocks in [*(m["content"] for m in inherited), *own] for block in blocks]


def history_to_send(state: RunState, trim: ev.Trim | None = None) -> list[Json]:
    return mended(history(state, trim))


def has_overtaken_server_call(state: RunState) -> bool:
    has_web = state.prompt is not None and any("type" in tool for tool in state.prompt.tools)
    return has_web and bool(overtaken_server_calls(history(state)))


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
    before = history(state)
    left_out: list[str] = []
    for step, words in STEPS.items():
        after = history(state, step)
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
