"""The entry point for Python, and the instance behind the magics.

`%load_ext` makes that instance, so the rest of the runtime is imported on first use.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, Unpack

from nbsubagents.runtime.base import background
from nbsubagents.runtime.base.settings import Settings

if TYPE_CHECKING:
    from nbsubagents.definitions.definition import AgentDefinition
    from nbsubagents.runtime.api.batch import Batch
    from nbsubagents.runtime.api.preview import Preview
    from nbsubagents.runtime.api.run import Run
    from nbsubagents.runtime.base.control import Job
    from nbsubagents.runtime.base.resources import Services
    from nbsubagents.schema.brief import Options

Agent: TypeAlias = "str | AgentDefinition | None"
_CLOSE_SECONDS = 30.0
# One that has runs at work is kept alive by them, through its services.
_instances: weakref.WeakSet[Subagents] = weakref.WeakSet()


class Subagents(Settings):
    """Launches agents, and holds their types and runs. Its keywords are the settings."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._first_use = threading.Lock()

    @property
    def _services(self) -> Services:
        from nbsubagents.runtime.base.resources import Services

        with self._first_use:
            if self not in _instances:
                self._made_services = Services(self)
                _instances.add(self)
                _close_all_at_exit()
        return self._made_services

    def spawn(self, brief: str, agent: Agent = None, **options: Unpack[Options]) -> Run:
        """Launch an agent in the background, or replay its stored run, and return at once."""
        from nbsubagents.runtime.api import entry

        return entry.spawn(self._services, brief, agent, options)

    def spawn_each(
        self, brief: str, items: Iterable[object], agent: Agent = None, **options: Unpack[Options]
    ) -> Batch:
        """One run per item of a list, dict or groupby, shared as `item` and `key`."""
        from nbsubagents.runtime.api import entry

        return entry.spawn_each(self._services, brief, items, agent, options)

    def preview(
        self,
        brief: str,
        agent: Agent = None,
        *,
        items: Iterable[object] | None = None,
        **options: Unpack[Options],
    ) -> Preview:
        """The first request that `spawn` would send, or `spawn_each` for the first of `items`."""
        from nbsubagents.runtime.api import entry

        return entry.preview(self._services, brief, items, agent, options)

    def define(self, what: AgentDefinition | dict[str, Any] | str | os.PathLike[str]) -> None:
        """Add types for this kernel, from a definition, a dict, `--agents` JSON or a file."""
        self._services.catalog.define(Path(what) if isinstance(what, os.PathLike) else what)

    @property
    def types(self) -> dict[str, AgentDefinition]:
        from nbsubagents.runtime.spec.launch import Project

        return dict(Project(self._services).listing.types)

    @property
    def runs(self) -> Mapping[str, Run]:
        from nbsubagents.runtime.api.runs import Runs

        return Runs(self._services)

    @property
    def _launched(self) -> list[Run | Batch]:
        return list(self._services.launched.values())

    def close(self) -> None:
        """Stop every live run, and end every process. Stored runs stay."""
        background.submit(self._services.close()).result(_CLOSE_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def live_jobs() -> list[Job]:
    return [job for agents in list(_instances) for job in list(agents._services.working)]


@cache
def _close_all_at_exit() -> None:
    def close_all() -> None:
        for agents in list(_instances):
            agents.close()

    background.at_exit(close_all)


@cache
def default() -> Subagents:
    """The instance that the magics and `nbsubagents.spawn` use."""
    return Subagents()


def spawn(brief: str, agent: Agent = None, **options: Unpack[Options]) -> Run:
    """`Subagents.spawn`, on the instance that the magics use."""
    return default().spawn(brief, agent, **options)


def spawn_each(
    brief: str, items: Iterable[object], agent: Agent = None, **options: Unpack[Options]
) -> Batch:
    """`Subagents.spawn_each`, on the instance that the magics use."""
    return default().spawn_each(brief, items, agent, **options)


def preview(brief: str, agent: Agent = None, **options: Unpack[Options]) -> Preview:
    """`Subagents.preview`, on the instance that the magics use."""
    return default().preview(brief, agent, **options)
