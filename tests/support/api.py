"""A loopback Messages server that plays turns, injects faults, and refuses what the API refuses.

    api.on("words of a brief", [call("Read", file_path="a")], "The report.")

A turn is text, a list of blocks, a `Turn`, a `Raw`, or a function of the request that gives one.
"""

import json
import sys
import threading
import time
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import api_rules


def call(tool, /, **given):
    return {"type": "tool_use", "name": tool, "input": given}


def text(words):
    return {"type": "text", "text": words}


def thinking(signature=None):
    """It is signed as the API would sign it, unless a signature is given."""
    return {"type": "thinking", "signature": signature}


@dataclass
class Raw:
    """An answer that is sent as it is, in place of a turn."""

    body: bytes
    content_type: str = "text/event-stream"
    status: int = 200


@dataclass
class Turn:
    blocks: list
    stop: str | None = None
    usage: dict = field(default_factory=dict)
    # One for each attempt ahead of the good one: a status, a (status, error, headers) triple,
    # or "overloaded", "cut", "eof" or "silent".
    faults: list = field(default_factory=list)
    hold: threading.Event | None = None  # the reply begins, then waits for this


def brief_of(request):
    """The newest brief in a request, and the number of replies since."""
    found, replies = "", 0
    for message in request["messages"]:
        replies += message["role"] == "assistant"
        texts = [block["text"] for block in message["content"] if block["type"] == "text"]
        for index, words in enumerate(texts):
            if words.endswith("The brief follows."):
                found, replies = "\n".join(texts[index + 1 :]), 0
    return found, replies


def last_message(request):
    """All the text of the latest message, tool results included."""
    blocks = request["messages"][-1]["content"]
    flat = [inner for block in blocks for inner in block.get("content", [block])]
    return "\n".join(block["text"] for block in flat if block["type"] == "text")


class Api(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.headers, self.refused = [], [], []
        # One server's own limits: a function of the request that gives a `Raw` refusal, or None.
        # The product cannot know them beforehand, so they do not fail the test.
        self.objects = lambda request: None
        self.latency = 0
        self.admits = None  # requests in flight beyond this get a 429
        self.active = self.peak = 0
        self.lock = threading.Lock()
        self.closing = threading.Event()
        self._scenes = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def on(self, words, *turns):
        """The last turn repeats. Of the scenes that fit a brief, the newest plays."""
        self._scenes.insert(0, (words, turns))

    def on_last(self, words, *turns):
        """As `on`, for a scene that plays only where no other fits."""
        self._scenes[:] = [*(scene for scene in self._scenes if scene[0] != words), (words, turns)]

    def asked(self, words):
        return [request for request in self.requests if words in brief_of(request)[0]]

    def wait_for(self, count, words=""):
        deadline = time.monotonic() + 60
        while len(self.asked(words)) < count:
            assert time.monotonic() < deadline, f"only {len(self.asked(words))} requests came"
            time.sleep(0.01)

    def turn_for(self, request):
        brief, replies = brief_of(request)
        turns = next(
            (turns for words, turns in self._scenes if words in brief), ["Nothing to add."]
        )
        turn = turns[min(replies, len(turns) - 1)]
        turn = turn(request) if callable(turn) else turn
        turn = [text(turn)] if isinstance(turn, str) else turn
        return turn if isinstance(turn, Turn | Raw) else Turn(turn)

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        api = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if objection := api.objects(request):
            return self._send(objection)
        if problems := list(api_rules.problems(request)):
            api.refused += problems
            return self._error(400, {"type": "invalid_request_error", "message": problems[0]})
        request = api_rules.with_marker_on_top(request)
        with api.lock:
            crowded = api.admits is not None and api.active >= api.admits
            if not crowded:
                api.requests.append(request)
                api.headers.append(self.headers)
                api.active += 1
                api.peak = max(api.peak, api.active)
        if crowded:
            return self._error(429, {"type": "rate_limit_error"})
        try:
            time.sleep(api.latency)
            ending = self._reply(request, api.turn_for(request))
        finally:
            with api.lock:
                api.active -= 1
        self.wfile.write(ending)
        return None

    def _reply(self, request, turn):
        if isinstance(turn, Raw):
            self._send(turn)
            return b""
        fault = turn.faults.pop(0) if turn.faults else None
        if isinstance(fault, int | tuple):
            self._error(*(fault if isinstance(fault, tuple) else (fault, {"type": "api_error"})))
            return b""
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        events = list(_events(request, turn))
        self.wfile.write(_chunks(events[:-4]))
        while turn.hold and not (turn.hold.wait(0.02) or self.server.closing.is_set()):
            pass
        if fault == "silent":
            self.server.closing.wait()
        if fault in ("cut", "silent"):
            self.close_connection = True
            return b""
        overloaded = [{"type": "error", "error": {"type": "overloaded_error"}}]
        return _chunks({"overloaded": overloaded, "eof": []}.get(fault, events[-4:])) + b"0\r\n\r\n"

    def _error(self, status, error, headers=None):
        body = json.dumps({"type": "error", "error": {"message": error["type"], **error}}).encode()
        self._send(Raw(body, "application/json", status), headers)

    def _send(self, answer, headers=None):
        self.send_response(answer.status)
        for name, value in {"content-type": answer.content_type, **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(answer.body)))
        self.end_headers()
        self.wfile.write(answer.body)


def _chunks(events):
    lines = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in events]
    return b"".join(b"%x\r\n%s\r\n" % (len(line), line) for line in lines)


def _events(request, turn):
    usage = {"input_tokens": 1000, "output_tokens": 100, **turn.usage}
    start = {
        "id": "msg_1",
        "role": "assistant",
        "content": [],
        "usage": {**usage, "output_tokens": 1},
    }
    yield {
        "type": "message_start",
        "message": {"type": "message", "model": request["model"], **start},
    }
    yield {"type": "ping"}
    blocks = turn.blocks
    if blocks and all(block["type"] != "thinking" for block in blocks):
        blocks = [thinking(), *blocks]
    for index, block in enumerate(blocks):
        if block == thinking():
            block = thinking(api_rules.signature(request, request["messages"], blocks[:index]))
        opening, deltas = _block_events(block)
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    calls = any(block["type"] == "tool_use" for block in turn.blocks)
    delta = {"stop_reason": turn.stop or ("tool_use" if calls else "end_turn")}
    if turn.stop == "refusal":
        delta["stop_details"] = {"type": "refusal", "explanation": "That is out of bounds."}
    totals = {"output_tokens": usage["output_tokens"], "input_tokens": None}
    yield {"type": "message_delta", "delta": delta, "usage": totals}
    yield {"type": "message_stop"}


def _block_events(block):
    def pieces(kind, key, whole):
        return [{"type": kind, key: whole[at : at + 23]} for at in range(0, len(whole), 23)]

    if block["type"] == "thinking":
        signing = {"type": "signature_delta", "signature": block["signature"]}
        return {"type": "thinking", "thinking": "", "signature": ""}, [signing]
    if block["type"] == "text":
        return {"type": "text", "text": "", "citations": None}, pieces(
            "text_delta", "text", block["text"]
        )
    if "input" in block:
        given = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
        opening = {"id": f"toolu_{uuid.uuid4().hex}", **block, "input": {}}
        return opening, pieces("input_json_delta", "partial_json", given)
    return block, []
