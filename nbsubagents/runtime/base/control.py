"""A run as the runtime sees it: its journal, its inbox and the means to stop it."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from pathlib import Path

from nbsubagents.journal.journal import Journal
from nbsubagents.journal.state import RunState
from nbsubagents.runtime.base import background, frontend
from nbsubagents.runtime.base.shared_data import Variable
from nbsubagents.schema import events as ev
from nbsubagents.schema.brief import Brief
from nbsubagents.schema.question import Question


class Job:
    """`post`, `stop` and `done` may be used from any thread; the rest belongs to the loop."""

    def __init__(
        self,
        journal: Journal,
        brief: Brief | None = None,
        variables: list[Variable] | None = None,
        parent: Job | None = None,
    ) -> None:
        self.journal = journal
        self.brief = brief  # None for a run known only from its journal
        stored = [Variable(v.name, v.digest) for v in journal.state.started.shared]
        self.variables = stored if variables is None else variables
        self.parent = parent
        self.handle: object = None  # its `Run`, once a user has asked for it
        self.done: Future[None] = Future()
        self.done.set_result(None)
        self.stop_reason: str | None = None
        self.stopped_by_user = False
        self.stopping = asyncio.Event()
        self.replayed_tells = 0  # how many of the user's stored messages have been given again
        self._children: dict[Journal, Job] = {}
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
    def root(self) -> Path:
        return self.journal.store.folder.parent

    @property
    def children(self) -> list[Job]:
        for journal in list(self.journal.children):
            if journal not in self._children:
                self._children.setdefault(journal, Job(journal, None, self.variables, self))
        return list(self._children.values())

    @property
    def is_elsewhere(self) -> bool:
        """Whether another kernel is at work on it."""
        return self.done.done() and self.state.finished is None and not self._is_ours

    def follow_other_kernel(self) -> None:
        if self.is_elsewhere:
            self.journal = Journal.open(self.journal.store, self.state.id)
            self.journal.advance()
            self._children.clear()

    def adopt(self, child: Job) -> None:
        self._children[child.journal] = child
        self.journal.adopt(child.journal)
        self.journal.record(ev.Spawned(child=child.state.id))

    def lineage(self) -> Iterator[Job]:
        """This job, its parent, and so on up."""
        job: Job | None = self
        while job:
            yield job
            job = job.parent

    @property
    def top(self) -> Job:
        """The job that the user launched."""
        return self.parent.top if self.parent else self

    def users_words(self) -> str:
        """What the user wrote. Figures in a brief written by an agent are not the user's word."""
        runs = [job.state for job in self.lineage()]
        told = [
            event.text
            for run in runs
            for event in list(run.events)
            if isinstance(event, ev.Told) and event.origin == "user"
        ]
        return "\n".join([runs[-1].started.brief, runs[-1].started.item or "", *told])

    def note(self, text: str, level: str = "warning") -> None:
        if all(text != earlier.text for earlier in self.state.notes):
            self.journal.record(ev.Noted.model_validate({"text": text, "level": level}))

    def open(self) -> None:
        """Get ready for a stint of work."""
        self.done = Future()
        self.done.set_running_or_notify_cancel()
        self.stop_reason, self.stopped_by_user = None, False
        self.stopping = asyncio.Event()
        self.state.live.queued = True
        self._is_ours = self._is_open = True

    def attach(self, task: asyncio.Task[object] | None) -> None:
        self._task = task
        if self.stop_reason:
            self._cancel()

    def stop(self, reason: str, *, by_user: bool = False) -> None:
        if not self.done.done() and not self.stop_reason:
            self.stop_reason, self.stopped_by_user = reason, by_user
            background.loop().call_soon_threadsafe(self._cancel)

    def _cancel(self) -> None:
        if self.stop_reason:
            self.stopping.set()
        if self._task and self.stop_reason and not self._task.cancelling():
            self._task.cancel()

    def post(self, message: ev.Told) -> bool:
        """Leave a message for the next turn. False if there will be none."""
        with self._lock:
            if not self._is_open or self.stop_reason:
                return False
            self._inbox.append(message)
        background.loop().call_soon_threadsafe(self._mail.set)
        return True

    def collect(self) -> list[ev.Told]:
        with self._lock:
            messages, self._inbox = self._inbox, []
        return messages

    @property
    def has_mail(self) -> bool:
        return bool(self._inbox)

    async def wait_for_mail(self) -> None:
        while not self._inbox:
            self._mail.clear()
            await self._mail.wait()

    def close_inbox(self, *, only_if_empty: bool = False) -> bool:
        with self._lock:
            self._is_open = only_if_empty and bool(self._inbox)
            return not self._is_open

    def has_ended(self, seconds: float) -> bool:
        """Blocks for at most that long."""
        if self.is_elsewhere:
            time.sleep(seconds)
            self.follow_other_kernel()
            return not self.is_elsewhere
        return bool(wait([self.done], seconds).done)

    async def finished(self) -> None:
        await asyncio.shield(asyncio.wrap_future(self.done))

    async def ask(self, question: Question) -> str | None:
        """The user's answer, or None if the cell that is waiting cannot ask."""
        self.state.live.questions.append(question)
        frontend.post(question)
        try:
            await asyncio.wait([asyncio.wrap_future(question.reply)])
            return None if question.reply.cancelled() else question.reply.result()
        finally:
            question.reply.cancel()
            frontend.withdraw(question)
            self.state.live.questions.remove(question)
