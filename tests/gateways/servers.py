"""Other people's servers on loopback, and a scripted OpenAI-style one to put behind them."""

import json
import os
import socket
import subprocess
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from tests.conftest import CLOSED_ENDPOINT

START_SECONDS = 240
# Whatever a server tries to fetch from elsewhere goes to a closed port on this machine.
OFFLINE = {
    "HTTP_PROXY": CLOSED_ENDPOINT,
    "HTTPS_PROXY": CLOSED_ENDPOINT,
    "NO_PROXY": "127.0.0.1,localhost",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "OLLAMA_NO_CLOUD": "1",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(folder, **more):
    return {"PATH": os.environ["PATH"], "HOME": str(folder), **OFFLINE, **more}


@contextmanager
def serving(command, port, folder, **variables):
    """Run a server until the block ends. Its output is in server.log in `folder`."""
    with (folder / "server.log").open("w") as log:
        process = psutil.Popen(
            list(map(str, command)),
            cwd=folder,
            env=environment(folder, **variables),
            stdout=log,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _listens(port):
            alive = process.poll() is None and time.monotonic() < deadline
            assert alive, (folder / "server.log").read_text()[-2000:]
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in (*process.children(recursive=True), process):
                each.kill()
        process.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class ChatCompletions(ThreadingHTTPServer):
    """Plays the turns of a `tests.support.api.Api` in OpenAI's streaming format."""

    daemon_threads = True

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests = script, []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        messages = [{**each, "content": _blocks(each)} for each in request["messages"]]
        turn = self.server.script.turn_for({"messages": messages})
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for chunk in _chunks(turn):
            header = {"id": "chat", "object": "chat.completion.chunk", "model": request["model"]}
            self.wfile.write(f"data: {json.dumps(header | chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")


def _blocks(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _chunks(turn):
    def delta(finish=None, **given):
        return {"choices": [{"index": 0, "delta": given, "finish_reason": finish}]}

    calls = [block for block in turn.blocks if block["type"] == "tool_use"]
    yield delta(role="assistant")
    yield from (delta(content=block["text"]) for block in turn.blocks if block["type"] == "text")
    for index, call in enumerate(calls):
        opening = {"id": f"call_{uuid.uuid4().hex}", "type": "function", "index": index}
        yield delta(tool_calls=[opening | {"function": {"name": call["name"], "arguments": ""}}])
        arguments = {"arguments": json.dumps(call["input"])}
        yield delta(tool_calls=[{"index": index, "function": arguments}])
    yield delta("tool_calls" if calls else "stop")
    cached = {"cached_tokens": turn.usage.get("cache_read_input_tokens", 0)}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    yield {"choices": [], "usage": usage | {"prompt_tokens_details": cached}}
