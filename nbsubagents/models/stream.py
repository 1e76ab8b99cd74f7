"""Fold stream events into a reply.

The SDK's own accumulator builds a model per event, parses a call's JSON again at every delta, and
accepts a stream or a call that was cut short. Here plain dicts are joined once, and strictly.
"""

import json
from collections.abc import Iterator
from itertools import pairwise

from nbsubagents.models import refusals
from nbsubagents.models.base import Listener, ModelError, Reply
from nbsubagents.models.prices import Price
from nbsubagents.schema.base import Json
from nbsubagents.schema.text import encodable, one_line
from nbsubagents.schema.usage import Usage

_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
}
_PASSING_ERRORS = ("overloaded_error", "api_error", "rate_limit_error", "timeout_error")
_STATUS_OF_ERROR = {"invalid_request_error": 400, "request_too_large": 413}
_PROMPT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
# The top-level counts leave these rounds out, though they are billed.
_BILLED_APART = ("compaction", "advisor_message")
# Other servers open a block without the fields that its deltas are to fill.
_EMPTY_BLOCKS: dict[str, Json] = {
    "text": {"text": ""},
    "thinking": {"thinking": ""},
    "tool_use": {"id": "", "name": ""},
}


class Accumulator:
    def __init__(self, listener: Listener) -> None:
        self.counts: Json = {}
        self._listener = listener
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[int, list[str]] = {}
        self._ending: Json = {}
        self._stopped = False
        self._first_prompt = 0

    def add(self, event: Json) -> None:
        try:
            self._add(event)
        except (LookupError, TypeError, AttributeError, ValueError):
            shown = one_line(json.dumps(event), 200)
            raise ModelError(
                f"The endpoint sent what the Messages API would not: {shown}"
            ) from None

    def _add(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._add_delta(event["index"], event["delta"])
            case "content_block_start":
                block = self._blocks[event["index"]] = _opened(event["content_block"])
                self._pieces[event["index"]] = []
                self._listener.began(_activity(block))
            case "message_start":
                self.counts.update(event["message"].get("usage") or {})
                self._first_prompt = _prompt_tokens(self.counts)
                self._listener.began("thinking")
            case "message_delta":
                self._ending = event["delta"]
                totals = event.get("usage") or {}
                self.counts.update({key: n for key, n in totals.items() if n is not None})
            case "message_stop":
                self._stopped = True
            case "error":
                raise _stream_error(event.get("error") or event)
            case None if event.get("error"):  # as OpenAI's servers and their gateways send it
                raise _stream_error(event["error"])

    def _add_delta(self, index: int, delta: Json) -> None:
        kind = delta["type"]
        if field := _DELTA_FIELDS.get(kind):
            self._pieces[index].append(delta[field])
            if field == "text":
                self._listener.wrote(delta[field])
        elif kind == "signature_delta":
            self._blocks[index]["signature"] = delta["signature"]
        elif kind == "citations_delta":
            block = self._blocks[index]
            block["citations"] = [*(block.get("citations") or []), delta["citation"]]

    def reply(self, price: Price) -> Reply:
        if not self._stopped or not self._ending.get("stop_reason"):
            raise ModelError("The reply ended before it was complete.", "unreachable")
        details = self._ending.get("stop_details") or {}
        last_prompt = self._last_prompt()
        output = self.counts.get("output_tokens") or 0
        reply = Reply(
            content=[],
            stop_reason=self._ending["stop_reason"],
            usage=self._usage(price, last_prompt),
            detail=details.get("explanation") or details.get("category") or "",
            context_tokens=last_prompt and last_prompt + output,
        )
        for index, block in sorted(self._blocks.items()):
            joined = "".join(self._pieces[index])
            if block["type"] == "text":
                block["text"] = encodable(block["text"] + joined)
            elif block["type"] == "thinking":
                block["thinking"] += joined
            elif joined and (given := _parse_input(joined)) is not None:
                block["input"] = given
            elif joined:
                reply.unreadable_calls.add(block["id"])
            reply.content.append(block)
        # Some gateways end every whole reply in this way, even one that calls a tool.
        if reply.stop_reason == "end_turn" and any(b["type"] == "tool_use" for b in reply.content):
            reply.stop_reason = "tool_use"
        return reply

    def _usage(self, price: Price, last_prompt: int | None) -> Usage:
        usage = price.usage(self.counts, last_prompt)
        for counts in self.counts.get("iterations") or []:
            if counts.get("type") in _BILLED_APART:
                by_another_model = Usage(estimated="model" in counts)
                usage += price.usage(counts) + by_another_model
        return usage

    def _last_prompt(self) -> int | None:
        """The size of the last prompt, if the API ran tools and so summed several."""
        iterations = self.counts.get("iterations") or []
        if own := [counts for counts in iterations if counts.get("type") == "message"]:
            return _prompt_tokens(own[-1])
        results = [block["type"].endswith("_tool_result") for block in self._blocks.values()]
        if not any(results):
            return None
        rounds = 1 + sum(now and not before for before, now in pairwise(results))
        total = _prompt_tokens(self.counts)
        # Only the first prompt and the sum are known, so the prompts are taken to grow evenly.
        return min(total, max(total // rounds, 2 * total // rounds - self._first_prompt))


def events_of(whole: object) -> Iterator[Json]:
    """The stream that stands for an answer which came as one JSON value."""
    if not (isinstance(whole, dict) and isinstance(whole.get("content"), list)):
        error = whole.get("error") if isinstance(whole, dict) else None
        yield {"type": "error", "error": error or json.dumps(whole)}
        return
    yield {"type": "message_start", "message": {}}
    for index, block in enumerate(whole["content"]):
        given = block.pop("input", None) if isinstance(block, dict) else None
        yield {"type": "content_block_start", "index": index, "content_block": block}
        if given is not None:
            written = given if isinstance(given, str) else json.dumps(given)
            delta = {"type": "input_json_delta", "partial_json": written}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "message_delta", "delta": whole, "usage": whole.get("usage")}
    yield {"type": "message_stop"}


def _prompt_tokens(counts: Json) -> int:
    return sum(counts.get(name) or 0 for name in _PROMPT_COUNTS)


def _stream_error(error: object) -> ModelError:
    fields = error if isinstance(error, dict) else {"message": error}
    said = one_line(str(fields.get("message") or fields.get("type") or error), 500)
    code = str(fields.get("code"))
    status = int(code) if code.isdecimal() else _STATUS_OF_ERROR.get(str(fields.get("type")))
    passing = fields.get("type") in _PASSING_ERRORS or status == 429 or (status or 0) >= 500
    refusal = None if fields.get("type") == "rate_limit_error" else refusals.kind_of(status, said)
    return ModelError(f"The reply broke off: {said}", refusal or ("busy" if passing else "fatal"))


def _opened(given: Json) -> Json:
    present = {key: item for key, item in given.items() if item is not None}
    block = {"type": given["type"], **_EMPTY_BLOCKS.get(given["type"], {}), **present}
    if block["type"] == "tool_use":
        block.setdefault("input", {})
    return block


def _activity(block: Json) -> str:
    if block["type"] == "text":
        return "writing"
    return f"calling {block['name']}" if "name" in block else "thinking"


def _parse_input(text: str) -> Json | None:
    """None unless the input is an object that can be sent back: no NaN, no lone surrogate."""
    try:
        given = json.loads(text)
        json.dumps(given, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return None
    return given if isinstance(given, dict) else None
