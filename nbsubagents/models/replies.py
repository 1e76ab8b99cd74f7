"""What is kept of a reply, and what its usage says about the context."""

import secrets
from collections.abc import Collection

from nbsubagents.models.base import Reply
from nbsubagents.models.keyless.offline import count_tokens
from nbsubagents.models.names import is_claude
from nbsubagents.schema.base import Json

_DISCARDED = ("refusal", "schema_enforcement_failed")
_SMALLEST_WINDOW = 4096


def tidy(reply: Reply, earlier_calls: Collection[str]) -> None:
    """Leave in the reply only what can be stored and sent back."""
    blocks = [] if reply.stop_reason in _DISCARDED else list(reply.content)
    if blocks and reply.stop_reason == "max_tokens" and _is_half_written(blocks[-1]):
        blocks.pop()
    seen = set()
    for call in (block for block in blocks if block["type"] == "tool_use"):
        # Some local servers give every call the same id, or none.
        if (given := call.get("id")) in seen or given in earlier_calls or not given:
            call["id"] = f"call_{secrets.token_hex(6)}"
            if given in reply.unreadable_calls:
                reply.unreadable_calls.add(call["id"])
        seen.add(call["id"])
    blocks = [block for block in blocks if block["type"] != "text" or block["text"]]
    # A signature covers all that comes before it, so that much stays as it was written.
    signed = max((place + 1 for place, block in enumerate(blocks) if _is_signed(block)), default=0)
    reply.content = blocks[:signed] + _with_white_space_joined(blocks[signed:])


def _is_signed(block: Json) -> bool:
    return block["type"] == "redacted_thinking" or bool(block.get("signature"))


def _is_half_written(block: Json) -> bool:
    unsigned = block["type"] == "thinking" and not _is_signed(block)
    return unsigned or block["type"] == "server_tool_use"


def _with_white_space_joined(blocks: list[Json]) -> list[Json]:
    """The space between two cited sentences is a block of its own, which cannot be sent back."""
    kept: list[Json] = []
    waiting = ""
    for block in blocks:
        if block["type"] != "text":
            kept.append(block)
        elif block["text"].strip():
            kept.append({**block, "text": waiting + block["text"]})
            waiting = ""
        elif kept and kept[-1]["type"] == "text":
            kept[-1]["text"] += block["text"]
        else:
            waiting += block["text"]
    return kept


def prompt_estimate(body: Json) -> int:
    """Tokens, from the characters. Chat templates leave earlier thinking out, and so does this."""
    blocks = [b for m in body["messages"] for b in m["content"] if b["type"] != "thinking"]
    return count_tokens([body["system"], body["tools"], blocks])


def truncation_warning(body: Json, reply: Reply) -> str | None:
    """Ollama drops old messages to fit its window, and only its count of tokens shows that."""
    read = reply.usage.prompt_tokens
    if is_claude(body["model"]) or not read:
        return None
    sent = prompt_estimate(body)
    if sent <= _SMALLEST_WINDOW or read > 0.6 * sent:  # a wide margin, as tokenizers differ
        return None
    return (
        f"{body['model']!r} seems to have read only part of the conversation: its server counted "
        "far fewer tokens than were sent. Raise the server's context length (for Ollama, "
        "OLLAMA_CONTEXT_LENGTH), and give it as `context_window` in the `endpoints` setting."
    )
