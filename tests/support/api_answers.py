"""Scripted blocks and whole answers, in the shapes that real endpoints and gateways give them."""

import contextlib
import json

import nbsubagents as nbs
from tests.support.api import Raw


def search(number):
    given = {"query": "plum prices"}
    return {"type": "server_tool_use", "id": f"srv_{number}", "name": "web_search", "input": given}


def found(number):
    page = {"type": "web_search_result", "url": "https://example.org", "title": "Plums"}
    content = [{**page, "encrypted_content": "c2NyaXB0ZWQ="}]
    return {"type": "web_search_tool_result", "tool_use_id": f"srv_{number}", "content": content}


def as_json(value, status=200):
    return Raw(json.dumps(value).encode(), "application/json", status)


def refusal(message, status=400):
    error = {"type": "invalid_request_error", "message": message}
    return as_json({"type": "error", "error": error}, status)


def nameless_stream(*events, content_type="text/event-stream"):
    return Raw("".join(f"data: {json.dumps(e)}\n\n" for e in events).encode(), content_type)


def reply_events(blocks, stop="end_turn", first_usage=None, usage=None):
    """Each block arrives whole, and the usage at the end may differ from that at the start."""
    return [
        {"type": "message_start", "message": {"usage": first_usage or {"input_tokens": 10}}},
        *(
            {"type": "content_block_start", "index": index, "content_block": block}
            for index, block in enumerate(blocks)
        ),
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def card(run):
    return " ".join(run._repr_mimebundle_()["text/plain"].split())


def ended(run):
    """Wait for the run, however it ends, and give its status."""
    with contextlib.suppress(nbs.RunError):
        run.wait(60)
    return run.status
