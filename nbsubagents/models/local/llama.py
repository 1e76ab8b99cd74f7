"""A llama-server on loopback that only this kernel can use, and that ends with it."""

import asyncio
import contextlib
import http.client
import json
import os
import re
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from nbsubagents.processes.process import Invocation, Process, describe_exit, find_program
from nbsubagents.schema.errors import InputError, SubagentsError
from nbsubagents.schema.text import one_line

_HOST = "127.0.0.1"
_POLL_SECONDS = 0.2
# The server's own variables override these. Its own choice of context can take many gigabytes, and
# calls that share one context can crowd each other out of it.
_DEFAULTS = {"LLAMA_ARG_CTX_SIZE": "32768", "LLAMA_ARG_N_PARALLEL": "1"}
_ERROR_LINE = re.compile(r"^[\d.]+ E (.+)|^(.*\berror\b.*)", re.MULTILINE)


@dataclass(frozen=True)
class Serving:
    url: str
    key: str
    context_window: int
    slots: asyncio.Semaphore  # calls wait here: in the server's queue they would seem to be lost


class LlamaServers:
    """One kernel's servers. Each holds gigabytes, so one that starts ends those that are idle."""

    def __init__(self) -> None:
        self._servers: dict[tuple[Path | str, str], LlamaServer] = {}

    def get(self, source: Path | str, version: str) -> "LlamaServer":
        """`source` is a GGUF file, or the name of a hub model. This starts nothing."""
        return self._servers.setdefault((source, version), LlamaServer(source, self._end_idle))

    async def _end_idle(self) -> None:
        for server in list(self._servers.values()):
            if not server.users:
                await server.stop()

    async def close(self) -> None:
        for server in list(self._servers.values()):
            await server.stop()


class LlamaServer:
    """Starts on first use, and again if it has ended."""

    def __init__(self, source: Path | str, make_room: Callable[[], Awaitable[None]]) -> None:
        self.users = 0
        self._source = source
        self._make_room = make_room
        self._label = source.name if isinstance(source, Path) else source
        self._turn = asyncio.Lock()
        self._process: Process | None = None
        self._serving: Serving | None = None

    def check(self) -> str:
        """The program, if there is reason to think that it can start."""
        if (program := find_program("llama-server")) is None:
            raise InputError(
                "The model 'local' needs llama-server on the PATH. Install llama.cpp, for example "
                "with `conda install -c conda-forge llama.cpp` or `brew install llama.cpp`."
            )
        if isinstance(self._source, Path):
            try:
                with self._source.open("rb") as file:
                    problem = "" if file.read(4) == b"GGUF" else "it is not a GGUF file"
            except OSError as error:
                problem = str(error.strerror).lower()
            if problem:
                raise InputError(f"local_model: {self._source} cannot be used: {problem}.")
        return program

    @contextlib.asynccontextmanager
    async def use(self, report: Callable[[str], None]) -> AsyncIterator[Serving]:
        """`report` is told how the start is going. To cancel a start ends the process."""
        self.users += 1
        try:
            yield await self._ready(report)
        finally:
            self.users -= 1

    async def _ready(self, report: Callable[[str], None]) -> Serving:
        if self._turn.locked():
            report(f"waiting for {self._label} to load")
        async with self._turn:
            if not (self._serving and self._process and self._process.status is None):
                await self.stop()
                await self._make_room()
                try:
                    self._serving = await self._start(report)
                except BaseException:
                    await self.stop()
                    raise
            return self._serving

    async def death(self) -> str | None:
        """After a broken connection: how the server ended, if it did."""
        process = self._process
        if process and await process.wait(1):
            return f"llama-server {describe_exit(process.status)}."
        return None

    async def stop(self) -> None:
        process, self._process, self._serving = self._process, None, None
        if process:
            await process.stop()

    async def _start(self, report: Callable[[str], None]) -> Serving:
        key, began = secrets.token_hex(16), time.monotonic()
        self._process = process = await Process.start(self._launch(key), replies=False)
        while not await process.wait(_POLL_SECONDS):
            port, downloaded = await asyncio.to_thread(_inspect, process.pid)
            if port and (properties := await asyncio.to_thread(_properties, port, key)):
                window, slots = properties
                return Serving(f"http://{_HOST}:{port}", key, window, asyncio.Semaphore(slots))
            if downloaded:
                report(f"downloading {self._label}: {downloaded / 1e6:,.0f} MB so far")
            else:
                report(f"loading {self._label} ({time.monotonic() - began:.0f} s)")
        await process.stop()
        said = _ERROR_LINE.search(process.output.take())
        reason = one_line(said[1] or said[2], 300) if said else describe_exit(process.status)
        verb = "load" if isinstance(self._source, Path) else "fetch or load"
        raise SubagentsError(f"llama-server could not {verb} {self._label}: {reason}")

    def _launch(self, key: str) -> Invocation:
        model = ["--model"] if isinstance(self._source, Path) else ["--no-mmproj", "--hf-repo"]
        options = ["--host", _HOST, "--port", "0", "--jinja", "--no-webui", "--no-slots"]
        passed = {n: v for n, v in os.environ.items() if not n.startswith(("ANTHROPIC", "CLAUDE"))}
        # The key shuts out other users and web pages. In an argument, `ps` would show it.
        variables = {**_DEFAULTS, **passed, "LLAMA_API_KEY": key}
        return Invocation(
            [self.check(), *options, *model, str(self._source)], variables, Path.cwd()
        )


def _inspect(pid: int) -> tuple[int | None, int]:
    """The port that the server took, and the size of its download. Its log tells neither yet."""
    import psutil

    port, downloaded = None, 0
    with contextlib.suppress(psutil.Error, OSError):
        top = psutil.Process(pid)
        for process in (top, *top.children(recursive=True)):
            for socket in process.net_connections("tcp4"):
                port = socket.laddr.port if socket.status == psutil.CONN_LISTEN else port
            for file in process.open_files():
                if file.path.endswith(".downloadInProgress"):
                    downloaded += os.path.getsize(file.path)
    return port, downloaded


def _properties(port: int, key: str) -> tuple[int, int] | None:
    """The tokens of context for one call, and the calls at once; None while it is loading."""
    with contextlib.closing(http.client.HTTPConnection(_HOST, port, timeout=5)) as connection:
        try:
            connection.request("GET", "/props", headers={"Authorization": f"Bearer {key}"})
            response = connection.getresponse()
            body = response.read()
        except (OSError, http.client.HTTPException):
            return None
    if response.status == 503:
        return None
    if response.status != 200:
        raise SubagentsError(f"llama-server answered {response.status} when asked for /props.")
    properties = json.loads(body)
    return properties["default_generation_settings"]["n_ctx"], properties["total_slots"]
