"""What the Messages API refuses with a 400. Field names come from the installed SDK's types."""

import hashlib
import json
import re
from functools import cache


@cache
def _fields():
    from anthropic import types
    from anthropic.types.message_create_params import MessageCreateParamsStreaming

    params = {
        "request": MessageCreateParamsStreaming,
        "tool": types.ToolParam,
        "text": types.TextBlockParam,
        "image": types.ImageBlockParam,
        "thinking": types.ThinkingBlockParam,
        "redacted_thinking": types.RedactedThinkingBlockParam,
        "tool_use": types.ToolUseBlockParam,
        "tool_result": types.ToolResultBlockParam,
        "server_tool_use": types.ServerToolUseBlockParam,
        "web_fetch_tool_result": types.WebFetchToolResultBlockParam,
        "web_search_tool_result": types.WebSearchToolResultBlockParam,
        "web_search_20250305": types.WebSearchTool20250305Param,
        "web_fetch_20250910": types.WebFetchTool20250910Param,
        "output_config": types.OutputConfigParam,
    }
    return {kind: set(param.__annotations__) for kind, param in params.items()}


def signature(request, messages, ahead=()):
    """A thinking block is bound to the system prompt, the tools and all that came before it."""
    before = [block["text"] if block["type"] == "text" else block["type"] for block in ahead]
    bound = [request.get("system"), request.get("tools"), list(map(_unmarked, messages)), *before]
    return hashlib.sha256(json.dumps(bound, sort_keys=True).encode()).hexdigest()


def _unmarked(message):
    """The cache marker on the last block moves on with each request."""
    *blocks, last = message["content"] or [{}]
    last = {key: part for key, part in last.items() if key != "cache_control"}
    return {**message, "content": [*blocks, last]}


def with_marker_on_top(request):
    """The same request with the last block's marker at the top level, which means the same.

    One turn's messages are then the start of the next turn's, which tests can compare.
    """
    *earlier, last = request["messages"]
    if not (marker := last["content"][-1].get("cache_control")):
        return request
    return {**request, "messages": [*earlier, _unmarked(last)], "cache_control": marker}


def problems(request):
    yield from _unknown_fields("request", request)
    yield from _unknown_fields("output_config", request.get("output_config", {}))
    if request.get("thinking", {}).get("type") in ("enabled", "disabled"):
        yield "this kind of thinking is not supported"
    if request.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "forced tool choice is not supported"
    yield from _size_problems(request)
    yield from _cache_problems(request)
    yield from _tool_problems(request.get("tools", []))
    for block in request.get("system", []):
        yield from _block_problems(block)
    yield from _conversation_problems(request)
    yield from _server_call_problems(request["messages"])
    yield from _thinking_problems(request)


def _blocks(request):
    return [block for message in request["messages"] for block in message["content"]]


def _size_problems(request):
    try:
        if len(json.dumps(request, allow_nan=False, separators=(",", ":"))) > 32_000_000:
            yield "request_too_large: Request exceeds the maximum size"
    except ValueError:
        yield "the request body is not valid JSON"
    results = [block["content"] for block in _blocks(request) if block["type"] == "tool_result"]
    images = sum(b["type"] == "image" for blocks in [_blocks(request), *results] for b in blocks)
    if images > (100 if re.search(r"4[-.]5", request["model"]) else 600):
        yield "too many images"


def _cache_problems(request):
    if "cache_control" in request:
        yield "cache_control: Extra inputs are not permitted"  # on Bedrock
    parts = [*request.get("tools", []), *request.get("system", []), *_blocks(request)]
    lives = [part["cache_control"].get("ttl", "5m") for part in parts if "cache_control" in part]
    if len(lives) > 4:
        yield "more than 4 cache breakpoints"
    if lives != sorted(lives):
        yield "a ttl='1h' cache_control block must not come after a ttl='5m' one"


def _unknown_fields(kind, value):
    for field in value.keys() - _fields()[kind]:
        yield f"{kind} has no field {field}"


def _tool_problems(tools):
    names = [tool["name"] for tool in tools]
    if len(set(names)) < len(names) or not all(
        re.fullmatch(r"[\w-]{1,64}", n, re.A) for n in names
    ):
        yield f"tool names must be unique and plain: {names}"
    for tool in tools:
        yield from _unknown_fields(tool.get("type", "tool"), tool)
        if "type" not in tool and tool["input_schema"].get("type") != "object":
            yield f"the input of {tool['name']} must be an object"
        for key in tool.get("input_schema", {}).get("properties", {}):
            if not re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key):
                yield f"property keys should match the pattern: {key}"


def _block_problems(block, signed_over=False):
    yield from _unknown_fields(block["type"], block)
    if block["type"] == "text" and not (block["text"] if signed_over else block["text"].strip()):
        yield "text blocks must not be blank"
    if block["type"] == "tool_result":
        if block.get("is_error") and (not block.get("content") or "status" in block):
            yield "an error result needs content, and no status"
        for inner in block["content"]:
            if block.get("is_error") and inner["type"] != "text":
                yield "all content must be type `text` if `is_error` is true"
            yield from _block_problems(inner)


def _server_call_problems(messages):
    open_calls = set()
    for message in messages:
        for block in message["content"]:
            if block["type"] == "server_tool_use":
                open_calls.add(block["id"])
            elif block["type"].endswith("_tool_result"):
                if block["tool_use_id"] not in open_calls:
                    yield "a server tool's result needs its server_tool_use"
                open_calls.discard(block["tool_use_id"])
            elif open_calls and message["role"] == "user" and block["type"] != "tool_result":
                yield "only tool results may follow a server_tool_use that has no result"


def _thinking_problems(request):
    messages = request["messages"]
    for index, message in enumerate(messages):
        for place, block in enumerate(message["content"]):
            if block["type"] != "thinking":
                continue
            if not block.get("signature"):
                if "claude" in request["model"]:
                    yield "Invalid `signature` in `thinking` block"
            elif block["signature"] != signature(
                request, messages[:index], message["content"][:place]
            ):
                yield "a thinking block is bound to a different conversation"


def _conversation_problems(request):
    messages = request["messages"]
    last = messages[-1]
    if last["role"] != "user" and last["content"][-1]["type"] != "server_tool_use":
        yield "prefill is not supported"
    open_calls, all_calls = [], []
    for message in messages:
        blocks = message["content"]
        if not blocks:
            yield "messages must not be empty"
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if sorted(results) != sorted(open_calls):
            yield "each tool_use needs its tool_result in the next message"
        if any(block["type"] != "tool_result" for block in blocks[: len(results)]):
            yield "tool results must come first"
        for place, block in enumerate(blocks):
            signed_over = any(later["type"].endswith("thinking") for later in blocks[place:])
            yield from _block_problems(block, signed_over)
        open_calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        all_calls += open_calls
    if len(set(all_calls)) < len(all_calls):
        yield "tool_use ids must be unique"
