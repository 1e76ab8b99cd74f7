"""The entry point for Python, and the instance behind the magics.

`%load_ext` makes that instance, so the rest of the runtime is imported on first use.
"""

from __future__ import annotations

import atexit
import os
import threading
import weakref
from collections.abc import Iterable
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
    from nbsubagents.runtime.api.runs import Runs
    from nbsubagents.runtime.base.control import RunControl
    from nbsubagents.runtime.base.resources import Resources
    from nbsubagents.schema.brief import Options

AgentType: TypeAlias = "str | AgentDefinition | None"
_CLOSE_SECONDS = 30.0
# An instance that has runs at work is kept alive by them, through its resources.
_in_use: weakref.WeakSet[Subagents] = weakref.WeakSet()


class Subagents(Settings):
    """Launches agents, and holds their types and runs.

    The magics and `nbs.spawn` share one instance, which `%config Subagents` configures. Make your
    own for a script, or for other settings.

    Parameters
    ----------
    **settings
        Any of the settings, such as `model`, `root`, `allow`, `budget` or `replay`. Each is also
        an attribute that you can change later. `%config Subagents` describes them all.

    Examples
    --------
    >>> with nbs.Subagents(model="sonnet", budget=0.50) as agents:
    ...     report = agents.spawn("Which region sold most?", share={"orders": orders}).wait()
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._first_use = threading.Lock()

    def spawn(self, brief: str, agent: AgentType = None, **options: Unpack[Options]) -> Run:
        """Launch an agent in the background, and return its `Run` at once.

        If the same work was done before and nothing has changed, the stored run is replayed, and
        nothing is spent.

        Parameters
        ----------
        brief : str
            What to do and what to return. The agent sees nothing else of your notebook.
        agent : str or AgentDefinition, optional
            The type of agent, such as "analyst" or "Explore". `Subagents.types` lists them.
        share : dict, optional
            Variables by name. The agent's code gets copies of them, in another process.
        name : str, optional
            A name to find the run by later, in `Subagents.runs`.
        description : str, optional
            A short label for its card. By default, the first five words of the brief.
        model : str or model, optional
            An alias such as "sonnet", a model id, "local", "human", or a `ScriptedModel`.
        effort : {"low", "medium", "high", "xhigh", "max"}, optional
            How hard the model thinks.
        tools : list of str, optional
            Narrows the tools of this agent and of all its children.
        extra_tools : list of functions, optional
            Your own functions, which the agent may call. They run in your process.
        allow : list of str, optional
            Rules for calls that run without asking, such as "Bash(pytest *)".
        permission_mode : str, optional
            "default", "acceptEdits", "plan", "dontAsk", "auto" or "bypassPermissions".
        isolation : {"worktree", "remote"}, optional
            Edit a git worktree of its own, or run Python on your Dask cluster.
        with_notebook : bool, default False
            Also send the cells that have run so far, with their output and plots, and the Markdown.
        returns : type, optional
            Any type that pydantic can validate. The result is `report.value`.
        checks : list of functions, optional
            Your own tests. Each is given the report, and a failure sends the report back.
        make : list of str, optional
            Variables that the agent must leave, such as a function, a table or a fitted model.
            `run.to_cell()` gives the code that rebuilds them.
        review : bool, default False
            Have a second agent give its opinion of the method.
        replicate : bool, default False
            Have a second agent compute the report's figures without seeing them, and compare.
        max_turns : int, optional
            The most model calls that this agent may make.
        max_words : int, optional
            The longest that the report may be.
        timeout : float, optional
            The seconds after which this agent is ended.
        budget : float, optional
            The most dollars that the agent and its children may spend.
        token_budget : int, optional
            The same limit, in tokens.
        fresh : bool, default False
            Ask the model even if a stored run could be replayed.

        Examples
        --------
        >>> run = nbs.spawn("Which region sold most?", "analyst", share={"orders": orders})
        >>> print(run.wait().text)
        """
        from nbsubagents.runtime.start import start_one

        return self.runs.add(start_one(self._resources, brief, agent, options))

    def spawn_each(
        self,
        brief: str,
        items: Iterable[object],
        agent: AgentType = None,
        *,
        chunk: int | None = None,
        **options: Unpack[Options],
    ) -> Batch:
        """Run one brief over many items, with an agent for each, and return a `Batch` at once.

        Parameters
        ----------
        brief : str
            What to do with one item. Each agent has its item as `item`, and its label as `key`.
        items : list, dict, Series or groupby
            At most 10,000 items.
        chunk : int, optional
            Gives each row of `items` a value of the type `returns`, with this many rows to a run.
            `items` may then be a DataFrame too, and have up to 500,000 rows.
        agent, **options
            As for `spawn`. A budget holds for the whole batch.

        Examples
        --------
        >>> batch = nbs.spawn_each("Total the revenue.", orders.groupby("region"), "analyst")
        >>> table = batch.wait().to_frame()
        """
        from nbsubagents.runtime.api.batch import Batch, keyed_items
        from nbsubagents.runtime.api.row_batch import RowBatch
        from nbsubagents.runtime.spec.rows import Rows
        from nbsubagents.runtime.start import start_chunks, start_each

        if chunk is not None:
            rows = Rows(items)
            controls, chunks = start_chunks(self._resources, brief, agent, options, rows, chunk)
            return self.runs.add_batch(controls, lambda runs: RowBatch(runs, rows, chunks))
        pairs = keyed_items(items)
        controls = start_each(self._resources, brief, agent, options, pairs)
        return self.runs.add_batch(controls, lambda runs: Batch(runs, pairs))

    def preview(
        self,
        brief: str,
        agent: AgentType = None,
        *,
        items: Iterable[object] | None = None,
        chunk: int | None = None,
        **options: Unpack[Options],
    ) -> Preview:
        """Show the first request that `spawn` would send, and send nothing.

        Parameters
        ----------
        brief, agent, **options
            As for `spawn`.
        items : list, dict, Series or groupby, optional
            Shows what `spawn_each` would send for the first of these, and estimates the whole.
        chunk : int, optional
            As for `spawn_each`.

        Examples
        --------
        >>> tokens = nbs.preview("Which region sold most?", share={"orders": orders}).tokens
        """
        from nbsubagents.runtime.api.preview import build_preview

        return build_preview(self._resources, brief, agent, options, items, chunk)

    def define(self, what: AgentDefinition | dict[str, Any] | str | os.PathLike[str]) -> None:
        """Add agent types, which last until this kernel ends.

        Parameters
        ----------
        what : AgentDefinition, dict, str or path
            A definition, its fields as a dict, Claude Code's `--agents` JSON, or an agent file.

        Examples
        --------
        >>> agents.define({"name": "auditor", "description": "Audits tables", "tools": "Python"})
        """
        self._resources.catalog.define(Path(what) if isinstance(what, os.PathLike) else what)

    @property
    def types(self) -> dict[str, AgentDefinition]:
        """The agent types that can be launched, by name: built in, from files, or defined here."""
        from nbsubagents.runtime.spec.project import Project

        return dict(Project(self._resources).types)

    @property
    def runs(self) -> Runs:
        """This kernel's runs and the stored ones, as a mapping from name or id to `Run`."""
        from nbsubagents.runtime.api.runs import Runs
        from nbsubagents.runtime.base.resources import Resources

        with self._first_use:
            if self not in _in_use:
                self._runs = Runs(Resources(self))
                _in_use.add(self)
                # Registered again at each first use, to run before the exit handlers of libraries.
                atexit.unregister(_close_all)
                atexit.register(_close_all)
        return self._runs

    @property
    def _resources(self) -> Resources:
        return self.runs.resources

    def close(self) -> None:
        """Stop every live run and end its processes. Stored runs stay.

        Leaving a `with` block does the same.
        """
        _close(self._resources, "`close()` was called, or its `with` block ended.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def at_work() -> list[RunControl]:
    """Every run that an agent in this process is working on."""
    return [control for agents in list(_in_use) for control in list(agents._resources.working)]  # noqa: SLF001


def _close(resources: Resources, reason: str) -> None:
    background.submit(resources.close(reason)).result(_CLOSE_SECONDS)


def _close_all() -> None:
    reason = "Its kernel was shut down or restarted, or its script ended. `tell` resumes it."
    for agents in list(_in_use):
        _close(agents.runs.resources, reason)


@cache
def default() -> Subagents:
    """The instance that the magics and `nbsubagents.spawn` use."""
    return Subagents()


def spawn(brief: str, agent: AgentType = None, **options: Unpack[Options]) -> Run:
    return default().spawn(brief, agent, **options)


def spawn_each(
    brief: str,
    items: Iterable[object],
    agent: AgentType = None,
    *,
    chunk: int | None = None,
    **options: Unpack[Options],
) -> Batch:
    return default().spawn_each(brief, items, agent, chunk=chunk, **options)


def preview(brief: str, agent: AgentType = None, **options: Unpack[Options]) -> Preview:
    return default().preview(brief, agent, **options)


for _function in (spawn, spawn_each, preview):
    _function.__doc__ = getattr(Subagents, _function.__name__).__doc__
