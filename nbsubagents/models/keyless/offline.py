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
    sent = [request.body[part] for part in ("system", "tools", "messages")]
    usage = Usage(input_tokens=count_tokens(sent), output_tokens=count_tokens(content))
    return Reply(content, "tool_use" if calls else "end_turn", usage)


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
