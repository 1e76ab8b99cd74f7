"""A request in the form that every endpoint takes.

This is done afresh for each request, so stored runs gain by it too. Apart from the cache marker,
which no signature covers, a request that Claude would accept goes out unchanged.
"""

import json
import math
import re
import unicodedata
from functools import lru_cache
from typing import Any

from pydantic_core import to_json

from nbsubagents.models.base import ModelError
from nbsubagents.models.names import is_claude
from nbsubagents.models.replies import prompt_estimate
from nbsubagents.schema.base import Json
from nbsubagents.schema.text import digest

MAX_BYTES = 32_000_000
_ESTIMATE_MARGIN = 1.2
_PLAIN_KEY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_MOST_INLINED = 200  # references in one tool; shared ones can multiply without end


def portable(body: Json) -> Json:
    tools, keys = _portable_tools(to_json(body["tools"]), body["model"])
    messages = body["messages"]
    if keys:
        messages = [{**m, "content": _renamed_calls(m["content"], keys)} for m in messages]
    sent = {**body, "tools": tools, "messages": messages}
    # Bedrock refuses the top-level marker. One on the last block means the same.
    if marker := sent.pop("cache_control", None):
        sent["messages"] = [*messages[:-1], _marked(messages[-1], marker)]
    return sent


def with_own_keys(content: list[Json], tools: list[Json]) -> list[Json]:
    """A reply's blocks, with each call's parameters under the names that its tool knows."""
    called = {block.get("name") for block in content}
    renamed = _wire_keys([tool for tool in tools if tool["name"] in called])
    back = {tool: {wire: own for own, wire in keys.items()} for tool, keys in renamed.items()}
    return _renamed_calls(content, back)


def with_web_tools(body: Json, names: tuple[str, ...]) -> Json:
    """A stored or forked prompt may list web tools that this endpoint lacks."""
    return {**body, "tools": [t for t in body["tools"] if "type" not in t or t["name"] in names]}


def check_content(body: Json, context_window: int | None) -> None:
    """Raise now for what Claude is known to refuse, or another server might cut in silence."""
    if not is_claude(body["model"]):
        if context_window and prompt_estimate(body) > _ESTIMATE_MARGIN * context_window:
            message = f"The request is longer than the window of {context_window:,} tokens."
            raise ModelError(message, "context_full")
        return
    blocks = [block for message in body["messages"] for block in message["content"]]
    if any(block["type"] == "thinking" and not block.get("signature") for block in blocks):
        raise ModelError("Claude refuses thinking that has no signature.", "content_refused")
    results = [inner for b in blocks if b["type"] == "tool_result" for inner in b["content"]]
    images = [block for block in blocks + results if block["type"] == "image"]
    most = 100 if context_window and context_window <= 200_000 else 600
    if len(images) > most:
        raise ModelError(f"A request may hold at most {most} images.", "content_refused")
    image_bytes = sum(len(image["source"].get("data", "")) for image in images)
    if image_bytes > MAX_BYTES / 2 and len(to_json(body)) > MAX_BYTES:
        raise ModelError("A request may be at most 32 MB.", "content_refused")


def _marked(message: Json, marker: Json) -> Json:
    *earlier, last = message["content"]
    if not isinstance(last, dict) or last["type"].endswith("thinking"):
        return message
    return {**message, "content": [*earlier, {**last, "cache_control": marker}]}


@lru_cache(maxsize=64)
def _portable_tools(encoded: bytes, model: str) -> tuple[list[Json], dict[str, dict[str, str]]]:
    """Every turn sends the same tools, so they are converted once, and known by their JSON."""
    tools = json.loads(encoded)
    return [_portable_tool(tool, model) for tool in tools], _wire_keys(tools)


def _portable_tool(tool: Json, model: str) -> Json:
    if "input_schema" not in tool:
        return tool
    schema = _finite(tool["input_schema"])
    if not is_claude(model):
        schema = _inlined(schema)
    if keys := _plain_keys(schema):
        schema["properties"] = {
            keys.get(key, key): _titled(part, key) if key in keys else part
            for key, part in schema["properties"].items()
        }
        if "required" in schema:
            schema["required"] = [keys.get(key, key) for key in schema["required"]]
    return {**tool, "input_schema": schema}


def _titled(part: Json | bool, key: str) -> Json | bool:
    return {**part, "title": key} if isinstance(part, dict) else part


def _finite(value: Any) -> Any:
    """JSON has no infinity or NaN. They become null, as in the journal, and bound nothing."""
    if isinstance(value, dict):
        parts = ((key, _finite(part)) for key, part in value.items())
        return {key: part for key, part in parts if part is not None or key not in _BOUNDS}
    if isinstance(value, list):
        return [_finite(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _inlined(schema: Json) -> Json:
    """Ollama ignores `$ref`, so each is replaced by what it names, unless that holds itself."""
    targets = {
        f"#/{section}/{name}": target
        for section in ("$defs", "definitions")
        for name, target in schema.get(section, {}).items()
        if isinstance(target, dict)
    }
    inlined, some_remain = 0, False

    def inline(value: Any, within: tuple[str, ...]) -> Any:
        nonlocal inlined, some_remain
        if isinstance(value, list):
            return [inline(part, within) for part in value]
        if not isinstance(value, dict):
            return value
        if isinstance(reference := value.get("$ref"), str):
            if reference in targets and reference not in within and inlined < _MOST_INLINED:
                inlined += 1
                beside = {key: part for key, part in value.items() if key != "$ref"}
                return inline(targets[reference] | beside, (*within, reference))
            some_remain = True
        return {key: inline(part, within) for key, part in value.items()}

    whole: Json = inline({k: v for k, v in schema.items() if k not in ("$defs", "definitions")}, ())
    return schema | whole if some_remain else whole


def _wire_keys(tools: list[Json]) -> dict[str, dict[str, str]]:
    found = {tool["name"]: _plain_keys(tool.get("input_schema", {})) for tool in tools}
    return {name: keys for name, keys in found.items() if keys}


def _plain_keys(schema: Json) -> dict[str, str]:
    """A name that the API takes for each parameter whose own name it would refuse."""
    keys: dict[str, str] = {}
    parameters = schema.get("properties") or {}
    for key in (key for key in parameters if not _PLAIN_KEY.fullmatch(key)):
        letters = unicodedata.normalize("NFKD", key.casefold()).encode("ascii", "ignore").decode()
        plain = re.sub(r"[^\w.-]+", "_", letters).strip("_")[:55]
        if not plain or plain in parameters or plain in keys.values():
            plain = f"{plain}_{digest(key)[:8]}"
        keys[key] = plain
    return keys


def _renamed_calls(blocks: list[Json], keys: dict[str, dict[str, str]]) -> list[Json]:
    def renamed(block: Json) -> Json:
        if block["type"] != "tool_use" or not (names := keys.get(block["name"])):
            return block
        return {**block, "input": {names.get(key, key): v for key, v in block["input"].items()}}

    return list(map(renamed, blocks))
