"""The part of a run that all threads share: its journal, its inbox and the means to stop it."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from nbsubagents.journal.journal import Journal
from nbsubagents.journal.state import RunState
from nbsubagents.journal.store import Store
from nbsubagents.models.base import Model
from nbsubagents.runtime.base import background
from nbsubagents.runtime.base.sharing.shared_data import Variable
from nbsubagents.schema import events as ev
from nbsubagents.schema.brief import Brief


class RunControl:
    """One run as the runtime sees it. `Run` is its public face.

    Any thread may call `post`, `stop`, `reopen` and `has_ended`. The other methods that change
    something belong to the background loop.
    """

    def __init__(
        self,
        journal: Journal,
        brief: Brief | None = None,
        variables: list[Variable] | None = None,
        parent: RunControl | None = None,
    ) -> None:
        self.journal = journal
        self.brief = brief  # None for a run known only from its journal
        stored = [Variable(v.name, v.digest) for v in journal.state.shared]
        self.variables = stored if variables is None else variables
        self.parent = parent
        self.model: Model | None = None  # set when an agent starts work on it
        self.handle: object = None  # its `Run`, once a user has asked for it
        self.done: Future[None] = Future()
        self.done.set_result(None)
        self.stop_reason: str | None = None
        self.stopped_by_user = False
        self.stopping = asyncio.Event()
        self.replayed_tells = 0  # how many of the user's stored messages have been given again
        self.asked_by_cell: dict[str, int] = {}  # the number of the answer that each `%%ask` got
        self._children: dict[Journal, RunControl] = {}
        self._inbox: list[ev.Told] = []
        self._is_ours = brief is not None
        self._is_open = False
        self._lock = threading.Lock()
        self._mail = asyncio.Event()
        self._task: asyncio.Task[object] | None = None

    @property
    def state(self) -> RunState:
        return self.journal.state

    @property
    def store(self) -> Store:
        return self.journal.store

    @property
    def root(self) -> Path:
        return self.store.folder.parent

    @property
    def children(self) -> list[RunControl]:
        for journal in list(self.journal.children):
            if journal not in self._children:
                self._children.setdefault(journal, RunControl(journal, None, self.variables, self))
        return list(self._children.values())

    @property
    def is_at_work(self) -> bool:
        """Whether an agent in this process is working on the run."""
        return not self.done.done()

    @property
    def is_elsewhere(self) -> bool:
        """Whether another kernel is working on the run."""
        return not self.is_at_work and self.state.finished is None and not self._is_ours

    def follow_other_kernel(self) -> None:
        if self.is_elsewhere:
            self.journal = Journal.open(self.store, self.state.id)
            self.journal.advance()
            self._children.clear()

    def switch_to(self, journal: Journal) -> None:
        """Stand for another branch of this run."""
        if journal is not self.journal:
            self.journal, self._children = journal, {}

    @contextmanager
    def rewound(self, answers: int) -> Iterator[None]:
        """Go back to just after this many answers, as if replayed. An error undoes that."""
        before = self.journal, self.variables, self.replayed_tells, self.asked_by_cell
        journal = Journal.open_after(self.store, self.state.id, answers)
        names = {variable.name for variable in journal.state.shared}
        self.journal, self.replayed_tells = journal, len(journal.state.told_by("user"))
        self.variables = [variable for variable in self.variables if variable.name in names]
        self.asked_by_cell = {cell: n for cell, n in self.asked_by_cell.items() if n <= answers}
        children, self._children = self._children, {}
        try:
            yield
        except BaseException:
            if not self.is_at_work:
                self.journal, self.variables, self.replayed_tells, self.asked_by_cell = before
                self._children = children
            raise

    def adopt(self, child: RunControl) -> None:
        self._children[child.journal] = child
        self.journal.adopt(child.journal)
        self.record(ev.Spawned(child=child.state.id))

    def lineage(self) -> Iterator[RunControl]:
        """This run, its parent, and so on up."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    @property
    def top(self) -> RunControl:
        """The run that the user launched."""
        return self.parent.top if self.parent else self

    def users_words(self) -> str:
        """All that the user wrote. A brief written by an agent is not the user's word."""
        runs = [control.state for control in self.lineage()]
        told = [text for run in runs for text in run.told_by("user")]
        return "\n".join([runs[-1].started.brief, runs[-1].started.item or "", *told])

    def record(self, event: ev.Event) -> None:
        self.journal.record(event)

    def note(self, text: str, level: Literal["hint", "info", "warning"] = "warning") -> None:
        """Tell the user something on the run's card, unless the card already says it."""
        if all(text != earlier.text for earlier in self.state.notes):
            self.record(ev.Noted(text=text, level=level))

    def open(self) -> None:
        """Get ready for an agent to work on the run."""
        self.done = Future()
        self.done.set_running_or_notify_cancel()
        self.stop_reason, self.stopped_by_user = None, False
        self.stopping = asyncio.Event()
        self.state.live.queued = True
        self._is_ours = self._is_open = True

    def reopen(self, message: ev.Told) -> bool:
        """Get ready to go on after an ending, with this message first.

        Returns False if the run is at work: the user and its parent may resume it at one moment.
        """
        with self._lock:
            if self.is_at_work:
                return False
            self.journal.resume()
            self._inbox.append(message)
            self.open()
            return True

    def attach(self, task: asyncio.Task[object] | None) -> None:
        """Name the task that `stop` cancels."""
        self._task = task
        self._cancel_if_stopped()

    def stop(self, reason: str, *, by_user: bool = False) -> None:
        if self.is_at_work and not self.stop_reason:
            self.stop_reason, self.stopped_by_user = reason, by_user
            background.loop().call_soon_threadsafe(self._cancel_if_stopped)

    def _cancel_if_stopped(self) -> None:
        if self.stop_reason:
            self.stopping.set()
            if self._task and not self._task.cancelling():
                self._task.cancel()

    def post(self, message: ev.Told) -> bool:
        """Leave a message for the agent's next turn. Returns False if it will have none."""
        with self._lock:
            if not self._is_open or self.stop_reason:
                return False
            self._inbox.append(message)
        background.loop().call_soon_threadsafe(self._mail.set)
        return True

    def read_inbox(self) -> None:
        """Move the waiting messages into the agent's history."""
        with self._lock:
            messages, self._inbox = self._inbox, []
        for message in messages:
            self.record(message.model_copy(update={"at": time.time()}))

    @property
    def has_mail(self) -> bool:
        return bool(self._inbox)

    async def wait_for_mail(self) -> None:
        while not self._inbox:
            self._mail.clear()
            await self._mail.wait()

    def close_inbox(self, *, only_if_empty: bool = False) -> bool:
        """Take no more messages. Returns whether the inbox is now closed."""
        with self._lock:
            self._is_open = only_if_empty and bool(self._inbox)
            return not self._is_open

    def has_ended(self, seconds: float) -> bool:
        """Wait for the run to end, for at most this long."""
        if self.is_elsewhere:
            time.sleep(seconds)
            self.follow_other_kernel()
            return not self.is_elsewhere
        return bool(wait([self.done], seconds).done)

    async def finished(self) -> None:
        await asyncio.shield(asyncio.wrap_future(self.done))
