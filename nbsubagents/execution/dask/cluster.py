"""The kernel's link to a Dask cluster: which workers it has, and what has been sent to them.

Calls go by `Client.run`. A task would be retried elsewhere without its state, or wait for ever for
a worker that has died.
"""

import asyncio
import json
import secrets
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nbsubagents.execution.dask import host as cluster_host
from nbsubagents.execution.dask.host import Answer
from nbsubagents.schema.errors import InputError, ToolError
from nbsubagents.schema.text import one_line

LEASE_SECONDS = 120.0  # how long a Dask worker keeps the processes and data of a silent kernel
PATIENCE_SECONDS = 60.0  # for a cluster with no workers to get one, and for the scheduler
CHUNK_BYTES = 32 << 20
_WATCH_SECONDS = 1.0


class Lost(Exception):
    """A Dask worker has gone, or no longer has what it was given."""


@dataclass(eq=False)
class Node:
    address: str
    machine: str
    sandboxed: bool
    capacity: int
    agents: int = 0


def check_client(client: Any) -> None:
    if client is None:
        raise InputError(
            "`isolation: remote` needs a Dask cluster. Install the `dask` extra, and set "
            "`%config Subagents.cluster = client`, where client is a distributed.Client."
        )
    if not ("distributed" in sys.modules and isinstance(client, sys.modules["distributed"].Client)):
        raise InputError(f"cluster must be a distributed.Client; got a {type(client).__name__}.")
    # An asynchronous client shares the kernel's loop, which a waiting cell blocks.
    if client._asynchronous:  # noqa: SLF001
        raise InputError("The setting `cluster` must be a Client made without asynchronous=True.")
    if client.status != "running":
        raise InputError(f"The cluster's client is {client.status}. Set `cluster` to a live one.")


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._id = secrets.token_hex(8)
        self._nodes: dict[str, Node] = {}
        self._unusable: dict[str, str] = {}  # why, by address
        self._surveying = asyncio.Lock()
        self._sending: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._sent: dict[str, Path] = {}
        self._visited: set[str] = set()
        self._renewing: asyncio.Task[None] | None = None

    @property
    def capacity(self) -> int:
        """How many Python workers can run at once, going by the memory of each machine."""
        return sum({node.machine: node.capacity for node in self._nodes.values()}.values()) or 1

    async def has_sandbox(self) -> bool:
        return any(node.sandboxed for node in await self._usable(lambda _: True))

    async def choose(self, sandboxed: bool) -> Node:
        """Choose the least busy Dask worker.

        Code that was allowed because it would be sandboxed goes only to a worker that has a
        sandbox.
        """
        nodes = await self._usable(lambda node: node.sandboxed or not sandboxed)
        node = min(nodes, key=lambda node: node.agents)
        node.agents += 1
        self._visited.add(node.address)
        self._renewing = self._renewing or asyncio.create_task(self._renew())
        return node

    async def _usable(self, fits: Callable[[Node], bool]) -> list[Node]:
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while True:
                    await self._survey()
                    if nodes := list(filter(fits, self._nodes.values())):
                        return nodes
                    if self._unusable and not self._nodes:
                        raise ToolError(next(iter(self._unusable.values())))
                    await asyncio.sleep(_WATCH_SECONDS / 4)
        lacking = "no worker with a sandbox" if self._nodes else "no worker"
        raise ToolError(f"The cluster has had {lacking} for {PATIENCE_SECONDS:g} s.")

    async def _survey(self) -> None:
        async with self._surveying:
            present = await self._addresses()
            self._nodes = {at: node for at, node in self._nodes.items() if at in present}
            self._unusable = {}  # asked again each time: the user may have installed the package
            await asyncio.gather(*map(self._meet, present - self._nodes.keys()))

    async def _meet(self, address: str) -> None:
        needed = cluster_host.versions()
        try:
            facts, _ = await self.call(address, "describe")
        except Lost:
            return
        except ToolError as error:
            found = str(error)
        else:
            if (found := facts.pop("versions")) == needed:
                self._nodes[address] = Node(address, **facts)
                return
        self._unusable[address] = f"The cluster's workers need {needed}. From {address}: {found}"

    async def send(self, node: Node, digest: str, path: Path) -> None:
        """Make sure that a Dask worker has this snapshot. Each machine is sent it only once."""
        self._sent[digest] = path
        async with self._sending[node.machine, digest]:
            if (await self.call(node.address, "hold", digest=digest))[0]["held"]:
                return
            try:
                with path.open("rb") as file:
                    whole = {"digest": digest, "size": path.stat().st_size}
                    for offset in range(0, path.stat().st_size, CHUNK_BYTES):
                        data = await asyncio.to_thread(file.read, CHUNK_BYTES)
                        await self.call(node.address, "receive", offset=offset, data=data, **whole)
            except OSError as error:
                raise ToolError(f"A snapshot could not be read: {error.strerror}.") from None

    async def call(self, address: str, action: str, **given: object) -> Answer:
        """Run a method of `Guest` there. Raises `Lost`, or the ToolError that it raised."""
        arguments = (cluster_host.serve, self._id, LEASE_SECONDS, action, given)
        asking = self._on_client(lambda: self._client.run(*arguments, workers=[address]))
        try:
            # Dask goes on dialling a dead worker long after its scheduler has struck it off.
            while not (await asyncio.wait([asking], timeout=_WATCH_SECONDS))[0]:
                if address not in await self._addresses():
                    raise ConnectionError
            text, *blobs = asking.result()[address]
        except OSError:
            self._nodes.pop(address, None)
            raise Lost from None
        except ToolError:
            raise
        except Exception as error:
            raise ToolError(one_line(f"{type(error).__name__}: {error}", 300)) from None
        finally:
            asking.cancel()
        answer = json.loads(bytes(text))
        if "gone" in answer:
            raise Lost
        if "error" in answer:
            raise ToolError(answer["error"])
        return answer, list(map(bytes, blobs))

    async def _addresses(self) -> set[str]:
        try:
            return set(await asyncio.wait_for(self._on_client(self._client.nthreads), 30))
        except (OSError, RuntimeError):
            raise ToolError("The cluster's scheduler does not answer.") from None

    def _on_client(self, method: Callable[[], Any]) -> "asyncio.Future[Any]":
        """Run on the client's own loop, where its methods are coroutines and need no thread."""
        if self._client.status != "running":
            raise ToolError(f"The cluster's client is {self._client.status}.")

        async def call() -> Any:
            """Run a method of `Guest` on a Dask worker. Raises `Lost` or ToolError."""
            return await method()

        loop = self._client.loop.asyncio_loop
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call(), loop))

    async def _renew(self) -> None:
        """Tell the cluster that this kernel is alive, and which snapshots it still has."""
        while True:
            await asyncio.sleep(LEASE_SECONDS / 6)
            self._sent = {digest: path for digest, path in self._sent.items() if path.exists()}
            await self._tell_all("keep_only", digests=list(self._sent))

    async def _tell_all(self, action: str, **given: object) -> None:
        with suppress(ToolError, TimeoutError):
            async with asyncio.timeout(10):
                self._visited &= await self._addresses()
                calls = [self.call(address, action, **given) for address in self._visited]
                await asyncio.gather(*calls, return_exceptions=True)

    async def close(self) -> None:
        if self._renewing:
            self._renewing.cancel()
            self._renewing = None
            await self._tell_all("leave")
