"""The kernel's handle on one agent's Python process and claim checks on a Dask worker."""

import asyncio
import os
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nbsubagents.execution import environment
from nbsubagents.execution.dask.cluster import Cluster, Lost, Node
from nbsubagents.execution.output_folder import Changes
from nbsubagents.execution.quota import Quota
from nbsubagents.execution.snapshot import digest_of
from nbsubagents.execution.worker import STATE_LOST, Execution, Export
from nbsubagents.files.scope import Scope
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError

_MOVES = 3
_GOODBYE_SECONDS = 5.0
_LOST = f"[The cluster lost the machine that ran your Python. {STATE_LOST}]"
_NO_PROJECT = "[Python runs on a machine that does not have the project's files.]"


class RemoteWorker:
    """A `Worker` somewhere in the cluster. If that place is lost, the next call takes another."""

    def __init__(
        self,
        cluster: Cluster,
        scope: Scope,
        sandboxed: bool,
        variables: Mapping[str, Path],
        witness: Path,
        quota: Quota | None = None,
    ) -> None:
        """`witness` is a new file of the project: a machine that has it shares the disk."""
        self._cluster, self._quota = cluster, quota
        self._scope, self._sandboxed, self._witness = scope, sandboxed, witness
        self._variables = dict(variables)
        self._recorded: dict[str, tuple[str, bytes]] = {}
        self._unsent: set[str] = set()
        self._id = secrets.token_hex(8)
        self._settling = asyncio.Lock()
        self._node: Node | None = None
        self._names: list[str] = []  # the agent's own variables after its last call
        self._untold: dict[str, None] = {}
        # Gives the run's stored files, which each new place starts with.
        self.stored_files: Callable[[], dict[str, bytes]] = dict

    def add(self, name: str, format: str, data: bytes) -> None:
        self._recorded[name] = format, data
        self._unsent.add(name)

    async def run(self, code: str, timeout: float) -> Execution:
        node = await self._settle()
        try:
            answer, plots = await self._call(node, "run", code=code, timeout=timeout)
        except Lost:
            self._untold.pop(_LOST, None)
            return Execution(f"{_LOST} Make the call again.", failed=True, state_lost=True)
        except asyncio.CancelledError:
            await self._say_goodbye("interrupt")
            raise
        self._names = answer.pop("names")
        paths = {key: list(map(Path, answer[key])) for key in ("opened", "listed")}
        done = Execution(**{**answer, **paths, "plots": plots})
        notes, self._untold = self._untold, {}
        output = "\n".join(filter(None, [*notes, done.output]))
        return replace(done, output=output, state_lost=done.state_lost or _LOST in notes)

    @property
    def names(self) -> list[str]:
        return self._names

    async def rebuild(self, steps: list[str], timeout: float) -> Json:
        """As `Worker.rebuild`."""
        try:
            answer, _ = await self._call(
                await self._settle(), "rebuild", steps=steps, timeout=timeout
            )
        except Lost:
            return {"error": "The cluster lost the machine that ran this code."}
        self._names = answer["names"]
        return dict(answer["observed"])

    async def observe(self, code: str, timeout: float) -> Json:
        """As `Checkers.observe`."""
        return await self._check("observe", code=code, timeout=timeout)

    async def rerun(self, job: Json, timeout: float) -> Json:
        """As `Checkers.rerun`."""
        return await self._check("rerun", job=job, timeout=timeout)

    async def evaluate(self, expressions: list[str], timeout: float) -> Json:
        """As `Worker.evaluate`."""
        try:
            return await self._check("evaluate", expressions=expressions, timeout=timeout)
        except asyncio.CancelledError:
            await self._say_goodbye("interrupt")
            raise

    async def _check(self, action: str, **given: object) -> Json:
        """A check changes nothing, so a lost one is simply made again."""
        for _ in range(_MOVES):
            try:
                node = await self._settle()
                answer, _ = await self._call(node, action, **given)
            except Lost:
                continue
            except ToolError as error:
                return {"error": str(error)}
            return dict(answer["observed"])
        return {"error": "The cluster kept losing the machine that ran this code."}

    async def changed_files(self, kept: Mapping[str, int]) -> Changes:
        """As `OutputFolder.changes`."""
        if node := self._node:
            with suppress(Lost):
                answer, blobs = await self._call(node, "changed_files", kept=dict(kept))
                written = dict(zip(answer["written"], blobs, strict=True))
                return Changes(written, answer["refused"], answer["deleted"])
        return Changes()

    async def export(self, cap_bytes: int) -> Export:
        if self._node and _LOST not in self._untold:
            with suppress(Lost, ToolError):
                answer, blobs = await self._call(self._node, "export", cap_bytes=cap_bytes)
                pairs = zip(answer["formats"].items(), blobs, strict=True)
                values = {name: (format, blob) for (name, format), blob in pairs}
                return Export(values, answer["skipped"])
        return Export(skipped=dict.fromkeys(self._names, "it was lost with its Dask worker"))

    async def close(self) -> None:
        """End the process. Claims can still be checked."""
        await self._say_goodbye("end_worker")
        self._names = []
        self._untold.pop(_LOST, None)

    async def release(self) -> None:
        await self._say_goodbye("close")
        self._leave(self._node)

    async def _settle(self) -> Node:
        """A live node that has all the variables."""
        async with self._settling:
            for _ in range(_MOVES):
                with suppress(Lost):
                    node = self._node or await self._move_in()
                    # Even with nothing to add: a loss between calls should not cost the next one.
                    recorded = {name: self._recorded[name] for name in self._unsent}
                    await self._call(node, "add", recorded=recorded)
                    self._unsent -= recorded.keys()
                    return node
        raise ToolError("The cluster kept losing the machines that were to run Python.")

    async def _move_in(self) -> Node:
        self._node = node = await self._cluster.choose(self._sandboxed)
        self._unsent = set(self._recorded)
        digests = {name: digest_of(path) for name, path in self._variables.items()}
        folders = map(os.path.abspath, environment.import_path())
        try:
            for name, digest in digests.items():
                await self._cluster.send(node, digest, self._variables[name])
            answer, _ = await self._call(
                node,
                "open",
                scope=self._scope,
                witness=self._witness,
                imports=[folder for folder in folders if self._is_project_code(Path(folder))],
                sandboxed=self._sandboxed,
                digests=digests,
                quota=self._quota,
            )
            if files := await asyncio.to_thread(self.stored_files):
                await self._call(node, "restore_files", files=files)
        except BaseException:
            self._leave(node)
            raise
        if not answer["has_project"]:
            self._untold[_NO_PROJECT] = None
        return node

    def _is_project_code(self, folder: Path) -> bool:
        """Installed packages are the other machine's own, even if ours lie in the project."""
        installed = any(map(folder.is_relative_to, environment.installation()))
        return self._scope.contains(folder.resolve()) and not installed

    async def _call(self, node: Node, action: str, **given: object) -> tuple[Json, list[bytes]]:
        try:
            return await self._cluster.call(node.address, action, bench=self._id, **given)
        except Lost:
            self._leave(node)
            raise

    def _leave(self, node: Node | None) -> None:
        if node and node is self._node:
            node.agents -= 1
            self._node = None
            if self._names:
                self._untold[_LOST] = None

    async def _say_goodbye(self, action: str) -> None:
        if self._node:
            with suppress(Lost, ToolError, TimeoutError):
                await asyncio.wait_for(self._call(self._node, action), _GOODBYE_SECONDS)
