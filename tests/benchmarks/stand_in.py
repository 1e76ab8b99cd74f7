"""A scripted Messages server on loopback: so many calls of one tool, then a report."""

import argparse
import asyncio
import json
import secrets
import socket
from contextlib import suppress

from aiohttp import web

from tests.benchmarks.billing import Billing
from tests.support.chunks import rows_in

REPORT = "The notes look fine. " * 40
CHARS_PER_DELTA = 17


def next_block(request, options):
    replies = sum(message["role"] == "assistant" for message in request["messages"])
    if replies >= len(options.call) * options.repeat:
        return {"type": "text", "text": ""}, "text_delta", "text", REPORT
    tool, given = options.call[replies % len(options.call)]
    if options.label:
        values = dict.fromkeys(rows_in(request), options.label)
        tool, given = "Result", json.dumps({"value": values})
    block = {"type": "tool_use", "id": f"toolu_{secrets.token_hex(12)}", "name": tool, "input": {}}
    return block, "input_json_delta", "partial_json", given


def reply_events(request, options, usage):
    block, kind, field, whole = next_block(request, options)
    message = {"id": f"msg_{secrets.token_hex(12)}", "type": "message", "role": "assistant"}
    message |= {"model": request["model"], "content": [], "usage": usage | {"output_tokens": 1}}
    yield "message_start", {"message": message}
    yield "content_block_start", {"index": 0, "content_block": block}
    for start in range(0, len(whole), CHARS_PER_DELTA):
        delta = {"type": kind, field: whole[start : start + CHARS_PER_DELTA]}
        yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    ending = {"stop_reason": "end_turn" if field == "text" else "tool_use", "stop_sequence": None}
    yield "message_delta", {"delta": ending, "usage": {"output_tokens": len(whole) // 4}}
    yield "message_stop", {}


def application(options):
    billing = Billing()

    async def messages(http):
        body = await http.read()
        request, usage, entries = json.loads(body), {"input_tokens": len(body) // 4}, []
        if options.bill:
            usage, entries = billing.charge(request)
        await asyncio.sleep(options.latency)
        billing.cached.update(entries)  # An entry can be read once its reply has begun.
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        with suppress(ConnectionError):  # a benchmark may end without waiting for its agents
            await response.prepare(http)
            for kind, fields in reply_events(request, options, usage):
                data = json.dumps({"type": kind, **fields})
                await response.write(f"event: {kind}\ndata: {data}\n\n".encode())
        return response

    async def bill(_):
        return web.json_response(billing.totals())

    app = web.Application(client_max_size=32 << 20)
    app.add_routes([web.post("/v1/messages", messages), web.get("/bill", bill)])
    return app


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--call", nargs=2, action="append", metavar=("TOOL", "JSON"))
    parser.add_argument("--repeat", type=int, default=5, help="rounds of the calls")
    parser.add_argument("--latency", type=float, default=0, help="seconds before each reply")
    parser.add_argument("--bill", action="store_true", help="count tokens by the cache rules")
    parser.add_argument("--label", help="give this value to every row of a chunk")
    options = parser.parse_args()
    options.call = options.call or [("Read", '{"file_path": "notes.txt"}')]
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(application(options), sock=listener, backlog=4096, print=None, shutdown_timeout=0.1)


if __name__ == "__main__":
    main()
