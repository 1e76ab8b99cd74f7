"""Lighter forms of a history, for when an endpoint will not take the whole of it.

A full context is compacted instead, and comes here only if that has failed.

Each step leaves out what the steps before it did, and one thing more. Thinking goes first, since
any other change would break its signatures. A journal names the step that was taken, so what a
step does is part of the stored format.
"""

from collections.abc import Callable
from itertools import count

from nbsubagents.journal.mending import THINKING, text_block
from nbsubagents.schema.base import Json
from nbsubagents.schema.events import Trim

_IMAGES_KEPT = 8
_CHARS_KEPT = 600
_NO_IMAGE = text_block("\n[An image was left out here.]\n")
_NO_WEB = text_block("[Web results were left out here.]")
_NO_CALLS = text_block("[Tool calls and their results were left out here.]")
_NO_TURNS = text_block(
    "[Your work on this so far was left out of the conversation. What you did still stands; "
    "look again at whatever you need.]"
)

# How the card names each step, mildest first.
STEPS: dict[Trim, str] = {
    "thinking": "its earlier thinking",
    "older_images": f"all but its last {_IMAGES_KEPT} images",
    "images": "its images",
    "older_results": "its web results and the middle of older long tool results",
    "calls": "its tool calls and their results",
    "turns": "everything but its brief and the latest message",
}


def trimmed(messages: list[Json], step: Trim, brief: list[Json], news: list[Json]) -> list[Json]:
    """`brief` and `news`, the latest follow-up, are all that the last step keeps."""
    if step == "turns":
        is_bare = [message["content"] for message in messages] == [brief + news]
        notice = [] if is_bare else [_NO_TURNS]
        return [{"role": "user", "content": [*brief, *notice, *news]}]
    for name, change in _CHANGES.items():
        messages = change(messages)
        if name == step:
            break
    return messages


def _each_block(messages: list[Json], change: Callable[[Json], Json | None]) -> list[Json]:
    """Replace each block, or drop it for None. A notice is not repeated in a row."""
    result: list[Json] = []
    for message in messages:
        joins = bool(result) and result[-1]["role"] == message["role"] == "user"
        blocks: list[Json] = result.pop()["content"] if joins else []
        for block in filter(None, map(change, message["content"])):
            if not (blocks and block is blocks[-1]):
                blocks.append(block)
        if blocks:
            result.append({**message, "content": blocks})
    return result


def _without_thinking(messages: list[Json]) -> list[Json]:
    return _each_block(messages, lambda block: None if block["type"] in THINKING else block)


def _with_last_images(messages: list[Json], kept: int) -> list[Json]:
    blocks = [block for message in messages for block in message["content"]]
    parts = [p for b in blocks for p in (b["content"] if b["type"] == "tool_result" else [b])]
    dropped, place = sum(part["type"] == "image" for part in parts) - kept, count()

    def change(block: Json) -> Json:
        if block["type"] == "tool_result":
            return {**block, "content": list(map(change, block["content"]))}
        return _NO_IMAGE if block["type"] == "image" and next(place) < dropped else block

    return _each_block(messages, change)


def _with_older_results_cut(messages: list[Json]) -> list[Json]:
    def cut(part: Json) -> Json:
        text, half = part.get("text", ""), _CHARS_KEPT // 2
        if len(text) <= 2 * _CHARS_KEPT:
            return part
        return text_block(f"{text[:half]}\n[The middle was left out here.]\n{text[-half:]}")

    def change(block: Json) -> Json:
        if block["type"] == "tool_result":
            is_new = any(block == latest for latest in messages[-1]["content"])
            return block if is_new else {**block, "content": list(map(cut, block["content"]))}
        if block["type"] == "text":  # citations point into the web results
            return {key: part for key, part in block.items() if key != "citations"}
        return block if block["type"] == "tool_use" else _NO_WEB

    return _each_block(messages, change)


def _without_calls(messages: list[Json]) -> list[Json]:
    stand_ins = {"tool_use": None, "tool_result": _NO_CALLS}
    return _each_block(messages, lambda block: stand_ins.get(block["type"], block))


_CHANGES: dict[Trim, Callable[[list[Json]], list[Json]]] = {
    "thinking": _without_thinking,
    "older_images": lambda messages: _with_last_images(messages, _IMAGES_KEPT),
    "images": lambda messages: _with_last_images(messages, 0),
    "older_results": _with_older_results_cut,
    "calls": _without_calls,
}
