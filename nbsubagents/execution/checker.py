"""Run the code of claims, each alone on fresh copies of the shared variables."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from nbsubagents.execution.child.recipe.clock import with_grace
from nbsubagents.execution.child.recipe.progress import last_announced
from nbsubagents.execution.sandbox import Place, View
from nbsubagents.execution.worker import INTERRUPT_SECONDS, LOAD_SECONDS, greet
from nbsubagents.processes.process import MAX_MESSAGE_BYTES, Broken, Process, describe_exit
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import encodable

MAX_SERVERS = 2
IDLE_SECONDS = 60.0


@dataclass(eq=False)
class _Server:
    key: object  # all that a claim could notice of where it runs
    place: Place
    process: Process | None = None
    expiry: asyncio.TimerHandle | None = None


class Checkers:
    """One kernel's claim servers. Agents that see the same files share them, in turn."""

    def __init__(self, idle_seconds: float = IDLE_SECONDS) -> None:
        self._idle_seconds = idle_seconds
        self._slots = asyncio.Semaphore(MAX_SERVERS)
        self._idle: list[_Server] = []
        self._busy: set[_Server] = set()
        self._ending: set[asyncio.Task[None]] = set()

    async def observe(
        self,
        code: str,
        place: Place,
        variables: Mapping[str, Path],
        recorded: Mapping[str, tuple[str, bytes]],
        timeout: float,
    ) -> Json:
        """What `child.observe` saw, with the project files "opened"; or just an "error"."""
        request = {"do": "observe", "code": encodable(code)}
        return await self._serve(request, place, variables, recorded, timeout, timeout)

    async def rerun(
        self,
        place: Place,
        variables: Mapping[str, Path],
        recorded: Mapping[str, tuple[str, bytes]],
        job: Json,
        timeout: float,
    ) -> Json:
        """What `child.recipe.run.rerun` made of a job, in a fresh process; or just an "error"."""
        code = "\n".join([*job["steps"], *job["expressions"]])  # tells the server what to import
        request = {"do": "rerun", "code": code, "job": {**job, "seconds": timeout}}
        patience = with_grace(timeout) + INTERRUPT_SECONDS
        return await self._serve(request, place, variables, recorded, timeout, patience)

    async def _serve(
        self,
        request: Json,
        place: Place,
        variables: Mapping[str, Path],
        recorded: Mapping[str, tuple[str, bytes]],
        timeout: float,
        patience: float,
    ) -> Json:
        async with self._slots:
            server, reusable = None, False
            try:
                view = await asyncio.to_thread(place.view) if place.sandboxed else None
                server = self._take(place, view)
                process = server.process or await _start(server, view)
                paths = await asyncio.to_thread(server.place.share, variables)
                reply, result = await _ask(process, request, paths, recorded, patience)
                reusable = reply.get("reusable") is True
                return await asyncio.to_thread(_read, reply, result, place)
            except TimeoutError:
                late = f"The code ran past its limit of {timeout:g} s."
                return {"error": late, **_progress(request, server)}
            except Broken as error:
                return {"error": f"Python {error}.", **_progress(request, server)}
            except ToolError as error:
                return {"error": str(error)}
            finally:
                if server and reusable and server in self._busy:
                    self._rest(server)
                elif server:
                    await asyncio.shield(self._retire(server))

    async def close(self) -> None:
        for server in (*self._idle, *self._busy):
            self._retire(server)
        await asyncio.gather(*self._ending)

    def _take(self, place: Place, view: View | None) -> _Server:
        scope = place.scope
        key = (scope.root, scope.cwd, scope.additional_dirs, view, place.import_path(), place.quota)
        for server in self._idle:
            if server.key == key and server.process and server.process.status is None:
                self._withdraw(server)
                break
        else:
            if len(self._idle) + len(self._busy) >= MAX_SERVERS:
                self._retire(self._idle[0])
            server = _Server(key, Place(scope, place.sandboxed, place.imports, place.quota))
        self._busy.add(server)
        return server

    def _rest(self, server: _Server) -> None:
        self._withdraw(server)
        self._idle.append(server)
        loop = asyncio.get_running_loop()
        server.expiry = loop.call_later(self._idle_seconds, self._retire, server)

    def _retire(self, server: _Server) -> asyncio.Task[None]:
        self._withdraw(server)
        task = asyncio.create_task(_stop(server))
        self._ending.add(task)
        task.add_done_callback(self._ending.discard)
        return task

    def _withdraw(self, server: _Server) -> None:
        self._busy.discard(server)
        if server in self._idle:
            self._idle.remove(server)
        if server.expiry:
            server.expiry.cancel()


def _progress(request: Json, server: _Server | None) -> Json:
    """The piece of a recipe that was running when its process failed."""
    if "job" in request and server and server.process:
        return {"piece": last_announced(server.process.output.take())}
    return {}


async def _start(server: _Server, view: View | None) -> Process:
    launch, request = await asyncio.to_thread(server.place.launch_child, "server", view)
    server.process = await server.place.start(launch, replies=True)
    await greet(server.process, request)
    return server.process


async def _stop(server: _Server) -> None:
    if server.process:
        await server.process.stop()
    await asyncio.to_thread(server.place.close)


async def _ask(
    process: Process,
    request: Json,
    paths: dict[str, str],
    recorded: Mapping[str, tuple[str, bytes]],
    timeout: float,
) -> tuple[Json, bytes]:
    formats = {name: format for name, (format, _) in recorded.items()}
    blobs = [data for _, data in recorded.values()]
    code = request["code"]
    warm = {"do": "warm", "code": code, "paths": [*paths.values()], "formats": [*formats.values()]}
    async with asyncio.timeout(LOAD_SECONDS):  # imports do not count against the claim
        await process.ask(warm)
    process.output.take()  # of earlier checks
    async with asyncio.timeout(timeout):
        request = {**request, "variables": paths, "recorded": formats}
        reply, results = await process.ask(request, blobs, max_bytes=MAX_MESSAGE_BYTES)
    return reply, b"".join(results)


def _read(reply: Json, result: bytes, place: Place) -> Json:
    if not result:
        status = reply.get("status")
        raise Broken(describe_exit(status if isinstance(status, int) else None))
    try:
        observed = json.loads(result)
    except (ValueError, RecursionError):
        observed = None
    if not isinstance(observed, dict):
        raise Broken("gave a result that is too large or makes no sense")
    opened = [path for path in place.project_paths(observed.get("opened")) if path.exists()]
    listed = place.project_paths(observed.get("listed"), folders=True)
    return {**observed, "opened": list(map(str, opened)), "listed": list(map(str, listed))}
