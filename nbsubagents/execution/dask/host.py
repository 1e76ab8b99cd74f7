"""The half of `isolation: remote` that lives in a Dask worker.

It keeps the same workers, claim servers and snapshots that a kernel would, so agent code never runs
in the Dask worker's own process. Every answer is JSON and byte strings: Dask would unpickle parts
of a structure that carry its own markers, and agent code could write those.
"""

import asyncio
import json
import os
import socket
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbsubagents.execution.cache import OwnedFolder, cache_root
from nbsubagents.execution.capacity import default_max_workers
from nbsubagents.execution.checker import Checkers
from nbsubagents.execution.quota import Quota
from nbsubagents.execution.sandbox import Place, sandbox_status
from nbsubagents.execution.snapshot import Snapshots
from nbsubagents.execution.worker import Worker
from nbsubagents.files.scope import Scope
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError

Answer = tuple[Json, list[bytes]]
_guests: dict[str, "Guest"] = {}


def versions() -> str:
    """A snapshot holds byte code, so both ends must agree on these."""
    own = sys.modules["nbsubagents"].__version__
    return f"nbsubagents {own} on Python {sys.version_info[0]}.{sys.version_info[1]}"


async def serve(guest_id: str, lease: float, action: str, given: dict[str, Any]) -> list[bytes]:
    """What `Client.run` calls: the answer as JSON, then its byte strings."""
    if guest_id not in _guests:
        _guests[guest_id] = Guest(guest_id)
    guest = _guests[guest_id]
    guest.renew(lease)
    try:
        answer, blobs = await getattr(guest, action)(**given)
    except _Gone:
        answer, blobs = {"gone": True}, []
    except (ToolError, OSError) as error:
        answer, blobs = {"error": str(error)}, []
    return [json.dumps(answer).encode(), *blobs]


class _Gone(Exception):
    """The agent's bench was cleared away, or its call was stopped."""


@dataclass
class _Bench:
    place: Place
    variables: dict[str, Path]
    worker: Worker
    recorded: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    running: set[asyncio.Task[Any]] = field(default_factory=set)
    checking: set[asyncio.Task[Any]] = field(default_factory=set)


class Guest:
    """All that one kernel has on this Dask worker. It goes when the kernel stops calling."""

    def __init__(self, guest_id: str) -> None:
        self._id = guest_id
        self._snapshots = Snapshots(idle_bytes=0)
        self._held: dict[str, Path] = {}
        self._benches: dict[str, _Bench] = {}
        self._checkers = Checkers()
        self._folder: OwnedFolder | None = None
        self._expiry: asyncio.TimerHandle | None = None
        self._leaving: asyncio.Task[Answer] | None = None

    def renew(self, lease: float) -> None:
        if self._expiry:
            self._expiry.cancel()
        self._expiry = asyncio.get_running_loop().call_later(lease, self._expire)

    def _expire(self) -> None:
        self._leaving = asyncio.create_task(self.leave())

    async def describe(self) -> Answer:
        return {
            "versions": versions(),
            # Dask workers with the same cache find each other's snapshots.
            "machine": f"{socket.gethostname()} {cache_root()}",
            "sandboxed": (await asyncio.to_thread(sandbox_status)).available,
            "capacity": default_max_workers(),
        }, []

    async def keep_only(self, digests: list[str]) -> Answer:
        used = {path for bench in self._benches.values() for path in bench.variables.values()}
        for digest in self._held.keys() - set(digests):
            if self._held[digest] not in used:
                del self._held[digest]
                self._snapshots.release(digest)
        return {}, []

    async def hold(self, digest: str) -> Answer:
        if digest not in self._held and (path := self._snapshots.find(digest)):
            self._held[digest] = path
        return {"held": digest in self._held}, []

    async def receive(self, digest: str, offset: int, data: bytes, size: int) -> Answer:
        if path := await asyncio.to_thread(self._snapshots.receive, digest, offset, data, size):
            self._held[digest] = path
        return {}, []

    async def open(
        self,
        bench: str,
        scope: Scope,
        witness: Path,
        imports: list[str],
        sandboxed: bool,
        digests: dict[str, str],
        quota: Quota | None = None,
    ) -> Answer:
        """`witness` is a file that exists only if this machine mounts the kernel's project."""
        if not self._held.keys() >= set(digests.values()):
            raise _Gone
        if not (has_project := os.path.exists(witness)):
            self._folder = self._folder or OwnedFolder()
            (empty := self._folder.path / "project").mkdir(exist_ok=True)
            scope, imports = Scope(empty, empty), []
        place = Place(scope, sandboxed, imports, quota)
        variables = {name: self._held[digest] for name, digest in digests.items()}
        self._benches[bench] = _Bench(place, variables, Worker(place, variables))
        return {"has_project": has_project}, []

    async def add(self, bench: str, recorded: dict[str, tuple[str, bytes]]) -> Answer:
        own = self._bench(bench)
        for name, (format, data) in recorded.items():
            own.recorded[name] = format, data
            own.worker.add(name, format, data)
        return {}, []

    async def run(self, bench: str, code: str, timeout: float) -> Answer:
        own = self._bench(bench)
        done = await _stoppable(own.running, lambda: own.worker.run(code, timeout))
        paths = {"opened": list(map(str, done.opened)), "listed": list(map(str, done.listed))}
        return {**vars(done), **paths, "plots": None, "names": own.worker.names}, done.plots

    async def rebuild(self, bench: str, steps: list[str], timeout: float) -> Answer:
        own = self._bench(bench)
        observed = await _stoppable(own.running, lambda: own.worker.rebuild(steps, timeout))
        return {"observed": observed, "names": own.worker.names}, []

    async def observe(self, bench: str, code: str, timeout: float) -> Answer:
        own, observe = self._bench(bench), self._checkers.observe
        observed = await _stoppable(
            own.checking, lambda: observe(code, own.place, own.variables, own.recorded, timeout)
        )
        return {"observed": observed}, []

    async def rerun(self, bench: str, job: Json, timeout: float) -> Answer:
        own, rerun = self._bench(bench), self._checkers.rerun
        observed = await _stoppable(
            own.checking, lambda: rerun(own.place, own.variables, own.recorded, job, timeout)
        )
        return {"observed": observed}, []

    async def evaluate(self, bench: str, expressions: list[str], timeout: float) -> Answer:
        own = self._bench(bench)
        observed = await _stoppable(own.running, lambda: own.worker.evaluate(expressions, timeout))
        return {"observed": observed}, []

    async def export(self, bench: str, cap_bytes: int) -> Answer:
        own = self._bench(bench)
        export = await _stoppable(own.running, lambda: own.worker.export(cap_bytes))
        formats = {name: format for name, (format, _) in export.values.items()}
        blobs = [data for _, data in export.values.values()]
        return {"formats": formats, "skipped": export.skipped}, blobs

    async def interrupt(self, bench: str) -> Answer:
        await _stop(self._bench(bench).running)
        return {}, []

    async def restore_files(self, bench: str, files: dict[str, bytes]) -> Answer:
        await asyncio.to_thread(self._bench(bench).place.outputs.restore, files)
        return {}, []

    async def changed_files(self, bench: str, kept: dict[str, int]) -> Answer:
        changes = await asyncio.to_thread(self._bench(bench).place.outputs.changes, kept)
        return {**vars(changes), "written": list(changes.written)}, list(changes.written.values())

    async def end_worker(self, bench: str) -> Answer:
        own = self._bench(bench)
        await _stop(own.running)
        await own.worker.close()
        return {}, []

    async def close(self, bench: str) -> Answer:
        if own := self._benches.pop(bench, None):
            await _stop(own.running | own.checking)
            await own.worker.close()
            await asyncio.to_thread(own.place.close)
        return {}, []

    async def leave(self) -> Answer:
        _guests.pop(self._id, None)
        if self._expiry:
            self._expiry.cancel()
        await asyncio.gather(*map(self.close, list(self._benches)))
        await self._checkers.close()
        await asyncio.to_thread(self._snapshots.close)
        if self._folder:
            self._folder.close()
        return {}, []

    def _bench(self, bench: str) -> _Bench:
        if bench not in self._benches:
            raise _Gone
        return self._benches[bench]


async def _stoppable(tasks: set[asyncio.Task[Any]], work: Callable[[], Awaitable[Any]]) -> Any:
    """In a task of its own, since the one that Dask gave this call is Dask's to cancel."""
    task = asyncio.ensure_future(work())
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    await asyncio.wait([task])
    if task.cancelled():
        raise _Gone
    return task.result()


async def _stop(tasks: set[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
