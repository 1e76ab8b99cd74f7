"""A history, changed only where the Messages API would refuse it.

The journal keeps what happened, so these mends also heal runs that were stored without them. Each
gives the same result on every later turn, which the cache and the signatures of thinking rely on.
"""

from nbsubagents.schema.base import Json

THINKING = ("thinking", "redacted_thinking")


def mended(messages: list[Json]) -> list[Json]:
    overtaken = overtaken_server_calls(messages)
    kept: list[Json] = []
    for message in messages:
        blocks = [_mended_block(b, overtaken) for b in _without_blank_text(message["content"])]
        if kept and kept[-1]["role"] == message["role"] == "user":
            blocks = kept.pop()["content"] + blocks
        if blocks:
            kept.append({**message, "content": blocks})
    return kept


def is_sound(blocks: list[Json]) -> bool:
    """Whether `mended` leaves a message with these blocks as it is, whatever follows it."""
    if not blocks or any(block["type"] == "server_tool_use" for block in blocks):
        return False
    return [_mended_block(block, set()) for block in _without_blank_text(blocks)] == blocks


def overtaken_server_calls(messages: list[Json]) -> set[str]:
    """The ids of the API's own calls that were still open when the agent was told something.

    While one is open the API takes nothing but tool results. The message matters more.
    """
    open_calls: set[str] = set()
    overtaken: set[str] = set()
    for message in messages:
        for block in message["content"]:
            if block["type"] == "server_tool_use":
                open_calls.add(block["id"])
            elif block["type"].endswith("_tool_result"):
                open_calls.discard(block.get("tool_use_id", ""))
            elif message["role"] == "user" and block["type"] != "tool_result":
                overtaken |= open_calls
    return overtaken & open_calls


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def _mended_block(block: Json, overtaken: set[str]) -> Json:
    if block["type"] == "server_tool_use" and block["id"] in overtaken:
        return text_block(f"[A {block['name']} call was not run, because a message came first.]")
    if block.get("is_error") and any(part["type"] != "text" for part in block["content"]):
        # An error may hold only text. Saying so in words keeps the plot that came with it.
        unflagged = {key: part for key, part in block.items() if key != "is_error"}
        return unflagged | {"content": [text_block("[This call failed.]\n"), *block["content"]]}
    return block


def _without_blank_text(blocks: list[Json]) -> list[Json]:
    """White space ahead of thinking stays, because the thinking's signature covers it."""
    signed = max((place for place, b in enumerate(blocks) if b["type"] in THINKING), default=0)
    return blocks[:signed] + [
        b for b in blocks[signed:] if b["type"] != "text" or b["text"].strip()
    ]
