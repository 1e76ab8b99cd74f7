"""What all the launches of one `Subagents` share: connections, worker slots and stores."""

import asyncio
from collections.abc import Coroutine
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from nbsubagents.definitions.catalog import Catalog
from nbsubagents.execution.capacity import default_max_workers
from nbsubagents.execution.checker import Checkers
from nbsubagents.execution.dask.cluster import Cluster, check_client
from nbsubagents.execution.snapshot import Snapshots
from nbsubagents.files.scope import STORE_FOLDER
from nbsubagents.git.status import RecentStatuses
from nbsubagents.guards.policy import Grants
from nbsubagents.journal.ledger import Ledger
from nbsubagents.journal.store import Store
from nbsubagents.models import credentials
from nbsubagents.models.endpoint_model import Connections
from nbsubagents.models.local.llama import LlamaServers
from nbsubagents.runtime.base import background
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.idle_workers import IdleWorkers
from nbsubagents.runtime.base.settings import Settings
from nbsubagents.runtime.base.slots import Seats, Slots
from nbsubagents.schema.events import Worktree


class Resources:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalog = Catalog()
        self.git_statuses = RecentStatuses()
        self.grants = Grants()
        self.connections = Connections()
        self.checkers = Checkers()
        self.llamas = LlamaServers()
        self.calls = Slots(lambda: settings.max_concurrent)
        sized_from_memory = cache(default_max_workers)
        self.seats = Seats(lambda: settings.max_workers or sized_from_memory())
        self.idle_workers = IdleWorkers()
        self.ledger = Ledger()
        self.spawns = 0  # how many agents have been launched by other agents
        self.working: set[RunControl] = set()
        # By store and replay key, so that running a cell again attaches to its live run.
        self.by_identity: WeakValueDictionary[tuple[Path, str], RunControl] = WeakValueDictionary()
        self._stores: dict[Path, Store] = {}
        self._clusters: dict[object, tuple[Cluster, Seats]] = {}

    @cached_property
    def snapshots(self) -> Snapshots:
        return Snapshots()

    def cluster(self) -> tuple[Cluster, Seats]:
        """The cluster for `isolation: remote`. Raises InputError unless a live client is set."""
        check_client(client := self.settings.cluster)
        cluster = Cluster(client)
        seats = Seats(lambda: self.settings.max_workers or cluster.capacity)
        return self._clusters.setdefault(client, (cluster, seats))

    def store(self, root: Path) -> Store:
        return self._stores.setdefault(root, Store(root / STORE_FOLDER, credentials.redact))

    def start(self, control: RunControl, work: Coroutine[Any, Any, None]) -> None:
        """Do the work of an opened run in the background, and mark the run as done afterwards."""

        async def work_to_the_end() -> None:
            try:
                await work
                self.ledger.note_report([run.state for run in control.lineage()])
            finally:
                self.working.discard(control)
                effects = control.state.tree_effects()
                may_have_written = any(e.changes or e.unconfined or e.untracked for e in effects)
                if may_have_written or not self.working:
                    self.git_statuses.forget()
                control.done.set_result(None)

        self.working.add(control)
        background.submit(work_to_the_end())

    def is_in_use(self, worktree: Worktree, apart_from: RunControl | None = None) -> bool:
        prompts = [run.state.prompt for run in list(self.working) if run is not apart_from]
        return any(prompt and prompt.worktree == worktree for prompt in prompts)

    async def close(self, reason: str) -> None:
        live = list(self.working)
        for control in live:
            control.stop(reason, by_user=True)
        await asyncio.gather(*(control.finished() for control in live))
        await self.idle_workers.close()
        await self.checkers.close()
        await self.connections.close()
        await self.llamas.close()
        await asyncio.gather(*(cluster.close() for cluster, _ in self._clusters.values()))
        if snapshots := self.__dict__.pop("snapshots", None):
            await asyncio.to_thread(snapshots.close)
        for store in self._stores.values():
            store.close()
