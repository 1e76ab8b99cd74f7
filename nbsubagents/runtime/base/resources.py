"""What all the launches of one `Subagents` have in common."""

import asyncio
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
from nbsubagents.guards.policy import Grants
from nbsubagents.journal.store import Store
from nbsubagents.models import credentials
from nbsubagents.models.endpoint import Connections
from nbsubagents.models.llama import LlamaServers
from nbsubagents.runtime.base.control import Job
from nbsubagents.runtime.base.settings import Settings
from nbsubagents.runtime.base.slots import Seats, Slots
from nbsubagents.schema.events import Worktree


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalog = Catalog()
        self.grants = Grants()
        self.connections = Connections()
        self.checkers = Checkers()
        self.llamas = LlamaServers()
        self.calls = Slots(lambda: settings.max_concurrent)
        sized_from_memory = cache(default_max_workers)
        self.seats = Seats(lambda: settings.max_workers or sized_from_memory())
        self.spawns = 0
        self.working: set[Job] = set()
        self.by_identity: WeakValueDictionary[tuple[Path, str], Job] = WeakValueDictionary()
        self.launched: dict[tuple[Job, ...], Any] = {}  # the runs and batches that `%agents` shows
        self.opened: dict[str, Job] = {}  # stored runs that the user has looked up
        self._listed_under: dict[str, tuple[Job, ...]] = {}
        self._stores: dict[Path, Store] = {}
        self._clusters: dict[object, tuple[Cluster, Seats]] = {}

    @cached_property
    def snapshots(self) -> Snapshots:
        return Snapshots()

    def cluster(self) -> tuple[Cluster, Seats]:
        """For `isolation: remote`. Raises InputError unless the setting is a live client."""
        check_client(client := self.settings.cluster)
        cluster = Cluster(client)
        seats = Seats(lambda: self.settings.max_workers or cluster.capacity)
        return self._clusters.setdefault(client, (cluster, seats))

    def store(self, root: Path) -> Store:
        return self._stores.setdefault(root, Store(root / STORE_FOLDER, credentials.redact))

    def uses(self, worktree: Worktree, apart_from: Job | None = None) -> bool:
        prompts = [job.state.prompt for job in list(self.working) if job is not apart_from]
        return any(prompt and prompt.worktree == worktree for prompt in prompts)

    def list_launch(self, item: Any, jobs: list[Job] | None = None) -> None:
        """Put a run or a batch in the tree, in place of an earlier showing of the same work."""
        key = tuple(jobs or [item._job])
        if jobs is None and item._job in self._listed_under.get(item.id, ()):
            return
        for job in key:
            self.launched.pop(self._listed_under.get(job.state.id, ()), None)
        self._listed_under |= {job.state.id: key for job in key}
        self.launched[key] = item

    def forget(self, run_ids: set[str]) -> None:
        for run_id in run_ids:
            self.launched.pop(self._listed_under.pop(run_id, ()), None)
            self.opened.pop(run_id, None)

    async def close(self) -> None:
        jobs = list(self.working)
        for job in jobs:
            job.stop("It was stopped because its Subagents was closed.", by_user=True)
        await asyncio.gather(*(job.finished() for job in jobs))
        await self.checkers.close()
        await self.connections.close()
        await self.llamas.close()
        await asyncio.gather(*(cluster.close() for cluster, _ in self._clusters.values()))
        if snapshots := self.__dict__.pop("snapshots", None):
            await asyncio.to_thread(snapshots.close)
        for store in self._stores.values():
            store.close()
