"""How many tokens a part of a history takes, and how long results are cut to fit."""

import json
import string
from bisect import bisect_right
from collections.abc import Callable

from nbsubagents.journal.mending import text_block
from nbsubagents.schema.base import Json

_TOKENS_PER_IMAGE = 1200
_FEWEST_TOKENS_KEPT = 100
_LETTERS = (string.ascii_letters + " ").encode()
_NOT_ASCII = bytes(range(128, 256))
_NO_IMAGE = text_block("\n[An image was left out here, to fit your context.]\n")
_GAP = "\n[{:,} characters were left out here, to fit your context. Ask for that part alone.]\n"


def tokens_in(value: object) -> int:
    """An estimate that errs on the high side.

    Many tokenizers spend a token on each digit and sign, so a table of numbers takes about four
    times as many tokens as prose of the same length.
    """
    if isinstance(value, str):
        data = value.encode(errors="replace")
        not_letters = data.translate(None, _LETTERS)
        signs = len(not_letters.translate(None, _NOT_ASCII))
        return signs + (len(data) - len(not_letters)) // 4 + (len(not_letters) - signs) // 3
    if isinstance(value, list):
        return sum(map(tokens_in, value))
    match value:
        case {"type": "image"}:
            return _TOKENS_PER_IMAGE
        case {"type": "redacted_thinking"}:
            return 0
        case {"text": str(inner)} | {"thinking": str(inner)}:
            return tokens_in(inner)
        case {"content": list(blocks)}:
            return tokens_in(blocks)
    # Quotation marks merge with the signs beside them.
    return tokens_in(json.dumps(value, ensure_ascii=False).replace('"', ""))


def cut_text(text: str, tokens: int) -> str:
    """The text without as much of its middle as is needed. Lines stay whole where they can."""
    if (whole := tokens_in(text)) <= tokens:
        return text
    kept = len(text) * max(tokens, 0) // whole
    head, tail = text[: kept * 3 // 4], text[len(text) - kept // 4 :]
    # Half a line could show half a number as if it were the whole of it.
    if "\n" in head[len(head) // 2 :]:
        head = head.rpartition("\n")[0]
    if "\n" in tail[: len(tail) // 2]:
        tail = tail.partition("\n")[2]
    return head + _GAP.format(len(text) - len(head) - len(tail)) + tail


def cut_to_fit(messages: list[Json], tokens: int) -> list[Json]:
    """The messages, with their longest tool results and children's reports cut to one length.

    What the user or the agent wrote is never cut, so the messages may still take more.
    """
    sizes: list[int] = []

    def measure(part: Json) -> Json:
        sizes.append(tokens_in(part))
        return part

    def cut(part: Json) -> Json:
        if tokens_in(part) <= longest:
            return part
        return text_block(cut_text(part["text"], longest)) if "text" in part else _NO_IMAGE

    _each_result(messages, measure)
    room = tokens - tokens_in(messages) + sum(sizes)
    lengths = range(max(sizes, default=0) + 1)
    longest = bisect_right(lengths, room, key=lambda most: sum(min(s, most) for s in sizes)) - 1
    longest = max(longest, _FEWEST_TOKENS_KEPT)
    return _each_result(messages, cut)


def _each_result(messages: list[Json], change: Callable[[Json], Json]) -> list[Json]:
    def changed(block: Json) -> Json:
        if block["type"] == "tool_result":
            return {**block, "content": list(map(change, block["content"]))}
        return change(block) if block.get("text", "").startswith("<agent-report ") else block

    return [{**message, "content": list(map(changed, message["content"]))} for message in messages]
