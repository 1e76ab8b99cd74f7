import asyncio
import base64
import io
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from nbsubagents.schema.errors import ToolError
from nbsubagents.tools.mcp.connection import McpConnection
from tests.support.files import picture

SERVER = str(Path(__file__).with_name("mcp_server.py"))
STDIO = {"command": sys.executable, "args": [SERVER]}
KEY = "sk-made-up-for-this-test"
# Never answers, never reads its input and ignores SIGTERM.
DEAF = """
import os, pathlib, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
pathlib.Path("pid.tmp").write_text(str(os.getpid()))
os.rename("pid.tmp", "pid")
time.sleep(100)
"""
DEAF_SERVER = {"command": sys.executable, "args": ["-c", DEAF]}


async def tools_of(connection):
    return {tool.name.removeprefix("mcp__s__"): tool for tool in await connection.open()}


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_stdio_server_serves_quietly_without_credentials_and_leaves_nothing(
    project, monkeypatch, capfd
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setattr(sys, "stderr", io.StringIO())  # Like a kernel's: no file descriptor.
    connection = McpConnection("s", STDIO | {"env": {"PORT": 5, "TOKEN": KEY}}, project)

    async def use():
        tools = await asyncio.create_task(tools_of(connection))
        assert all(re.fullmatch(r"mcp__s__[\w-]{1,56}", tool.name) for tool in tools.values())
        add = tools["add"]
        assert add.spec()["input_schema"]["required"] == ["a", "b"]
        assert (add.access({}).kind, add.parallel, tools["crash"].parallel) == (
            *("external", True, False),
        )
        total = await add.run({"a": 1, "b": 2})
        assert (total.text, total.is_error, total.effects.untracked) == ("3", False, "MCP")
        assert (await add.run({"a": "one"})).is_error

        environment = (await tools["environment"].run({})).text
        assert "PORT=5" in environment and "ANTHROPIC_" not in environment
        assert KEY not in environment and "TOKEN was withheld" in connection.warnings[0]

        [repeat] = [tool for name, tool in tools.items() if name.startswith("repeat_")]
        assert (await repeat.run({"times": 10**6})).text.startswith("x" * 50_000 + "\n[Cut")
        images = await tools["image"].run({"data": base64.b64encode(picture()).decode()})
        assert len(images.images) == 1 and "damaged" in images.text

        pids = (await tools["detach"].run({})).text.split()
        hung = asyncio.create_task(tools["hang"].run({}))
        await asyncio.sleep(0.1)
        await asyncio.create_task(connection.close())
        assert not any(map(alive, pids))
        assert (await hung).is_error
        assert "not connected" in (await add.run({"a": 1, "b": 2})).text

    asyncio.run(use())
    assert (sys.stderr.getvalue(), *capfd.readouterr()) == ("", "", "")


def test_a_hung_call_times_out_and_a_crash_is_an_error(project):
    connection = McpConnection("s", STDIO, project, call_timeout=3)

    async def use():
        tools = await tools_of(connection)
        assert "no answer in 3 s" in (await tools["hang"].run({})).text
        assert (await tools["add"].run({"a": 1, "b": 1})).text == "2"
        assert (await tools["crash"].run({})).is_error
        assert (await tools["add"].run({"a": 1, "b": 1})).is_error
        await connection.close()

    asyncio.run(use())


@pytest.mark.parametrize(("kind", "route"), [("http", "mcp"), ("sse", "sse")])
def test_a_remote_server_gets_its_headers_and_may_vanish(project, kind, route):
    async def use(server):
        url = f"http://127.0.0.1:{int(server.stdout.readline())}/{route}"
        connection = McpConnection("s", {"type": kind, "url": url, "headers": {"T": "7"}}, project)
        tools = await tools_of(connection)
        assert (await tools["header"].run({"name": "T"})).text == "7"
        assert (await tools["crash"].run({})).is_error
        await connection.close()
        with pytest.raises(ToolError, match="did not start"):
            await connection.open()

    with subprocess.Popen([sys.executable, SERVER, kind], stdout=subprocess.PIPE) as server:
        try:
            asyncio.run(use(server))
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"command": "./absent"}, r"Cannot run \./absent: No such file"),
        ({"command": sys.executable, "args": ["-c", "print(1); exit('no token')"]}, "no token"),
        ({"url": "http://127.0.0.1:9"}, '"type": "http"'),
        ({"type": "ws"}, "type: Input should be 'stdio'"),
        ({"command": "a", "args": "b"}, "args: Input should be a valid list"),
        ({"command": "./absent", "args": [f"--key={KEY}"]}, "holds your Anthropic credential"),
    ],
)
def test_a_server_that_cannot_start_says_why(project, monkeypatch, config, message):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    with pytest.raises(ToolError, match=f"MCP server 's' did not start: .*{message}"):
        asyncio.run(McpConnection("s", config, project).open())


def test_without_the_package_the_extra_is_named(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp.client.sse", None)
    with pytest.raises(ToolError, match=r"nbsubagents\[mcp\]"):
        asyncio.run(McpConnection("s", STDIO, project).open())


def test_a_server_that_never_answers_times_out(project):
    with pytest.raises(ToolError, match=r"no answer in 0\.2 s"):
        asyncio.run(McpConnection("s", DEAF_SERVER, project, start_timeout=0.2).open())


def test_a_stop_during_start_up_ends_the_server(project):
    async def stop_it():
        opening = asyncio.create_task(McpConnection("s", DEAF_SERVER, project).open())
        await asyncio.to_thread(until, (project / "pid").exists)
        opening.cancel()
        await asyncio.wait([opening])
        assert opening.cancelled() and not alive((project / "pid").read_text())

    asyncio.run(stop_it())


def test_no_server_outlives_a_killed_kernel(project):
    program = (
        "import asyncio; from nbsubagents.tools.mcp.connection import McpConnection;"
        f"asyncio.run(McpConnection('s', {DEAF_SERVER!r}, '.').open())"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as kernel:
        try:
            until((project / "pid").exists)
            descendants = [child.pid for child in psutil.Process(kernel.pid).children(True)]
        finally:
            kernel.kill()
    assert int((project / "pid").read_text()) in descendants
    until(lambda: not any(map(alive, descendants)))
