"""Replies for models that have no endpoint to count their tokens."""

import json

from nbsubagents.models.base import Reply, Request
from nbsubagents.schema.base import Json
from nbsubagents.schema.text import estimate_tokens
from nbsubagents.schema.usage import Usage

_TOKENS_PER_IMAGE = 800


def offline_reply(request: Request, text: str, calls: list[tuple[str, Json]]) -> Reply:
    content: list[Json] = [{"type": "text", "text": text}] if text.strip() else []
    place = len(request.body["messages"])
    for index, (tool, given) in enumerate(calls):
        call_id = f"call_{place}_{index}"
        content.append({"type": "tool_use", "id": call_id, "name": tool, "input": given})
    usage = Usage(input_tokens=_prompt_tokens(request), output_tokens=count_tokens(content))
    return Reply(content, "tool_use" if calls else "end_turn", usage)


def _prompt_tokens(request: Request) -> int:
    """A history mostly grows at its end, so what the last turn counted is not counted again."""
    parts = [request.body["system"], request.body["tools"], *request.body["messages"]]
    counted, tokens = request.memo.get("counted", ([], 0))
    if parts[: len(counted)] != counted:
        counted, tokens = [], 0
    total: int = tokens + count_tokens(parts[len(counted) :])
    request.memo["counted"] = parts, total
    return total


def count_tokens(value: object) -> int:
    """An estimate from the characters of a request's part."""
    if isinstance(value, list):
        return sum(map(count_tokens, value))
    if isinstance(value, dict):
        if value.get("type") == "image":
            return _TOKENS_PER_IMAGE
        if isinstance(value.get("content"), list):
            return count_tokens(value["content"])
        if value.get("type") == "text":
            return estimate_tokens(value["text"])
    return estimate_tokens(json.dumps(value, ensure_ascii=False))
