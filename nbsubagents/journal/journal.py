"""One run's append-only log, with the state folded from it."""

from __future__ import annotations

import os
from collections import deque
from contextlib import suppress
from itertools import takewhile
from typing import TypeVar, cast

from nbsubagents.journal import codec
from nbsubagents.journal.state import RunState
from nbsubagents.journal.store import Store, new_id
from nbsubagents.schema import events as ev
from nbsubagents.schema.report import Findings, Status

REPLAYABLE = (Status.DONE, Status.LIMITED)
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
_Event = TypeVar("_Event", bound=ev.Event)


def _redacted(event: _Event, store: Store) -> _Event:
    """Every view is made from the events, so none can show a credential that they lack."""
    line = codec.to_line(event)
    clean = store.redact(line)
    return event if clean == line else cast(_Event, event.model_validate_json(clean))


class Journal:
    """A stored run is opened with its events still `ahead`, so a replay can show them in stages."""

    def __init__(self, store: Store, started: ev.Started) -> None:
        self.state = RunState(started)
        self.children: list[Journal] = []
        self.ahead: deque[ev.Event] = deque()
        self.damaged = False
        self.store = store
        self._size = 0  # of the file's sound part
        self._unsaved: list[ev.Event] = []
        self._failed = False
        self._unwritten: dict[str, str] = {}  # variables whose values are only in memory, and why

    @classmethod
    def create(cls, store: Store, started: ev.Started) -> Journal:
        started = _redacted(started, store)
        journal = cls(store, started)
        journal._unsaved.append(started)
        journal._save()
        return journal

    @classmethod
    def open(cls, store: Store, run_id: str) -> Journal:
        contents = codec.read(store.journal_path(run_id))
        journal = cls(store, contents.started)
        journal._size = contents.size
        journal.ahead.extend(contents.later)
        journal.state.live.queued = False
        events: list[ev.Event] = [contents.started, *contents.later]
        owner = [e.owner for e in events if isinstance(e, ev.Started | ev.Resumed)][-1]
        if line := contents.damaged_line:
            journal.damaged = True
            error = f"Its journal is damaged at line {line}; what came before is shown."
            journal._end_unrecorded(events, Status.FAILED, error)
        elif not isinstance(events[-1], ev.Finished | ev.Appraised) and not store.is_alive(owner):
            error = "Its process ended before it finished. `tell` resumes it."
            journal._end_unrecorded(events, Status.INTERRUPTED, error)
        return journal

    @classmethod
    def open_after(cls, store: Store, run_id: str, answers: int) -> Journal:
        """A stored run, replayed as far as the question that followed this many answers."""
        journal = cls.open(store, run_id)
        journal.state.replayed = True
        places = [n for n, event in enumerate(journal.ahead) if isinstance(event, ev.Resumed)]
        journal.advance(count=next(iter(places[answers - 1 :]), None))
        return journal

    def _end_unrecorded(self, events: list[ev.Event], status: Status, error: str) -> None:
        state = RunState(self.state.started)
        for event in events[1:]:
            state.apply(event)
        findings = Findings(text=state.last_words)
        ending = ev.Finished(at=events[-1].at, status=status, error=error, findings=findings)
        self.ahead.append(ending)
        self._unsaved.append(ending)

    def advance(self, until: float = float("inf"), count: int | None = None) -> None:
        """Fold in stored events up to a time or a count, and the children's up to the same time."""
        for _ in range(len(self.ahead) if count is None else count):
            if self.ahead[0].at > until:
                break
            self.state.apply_stored(event := self.ahead.popleft())
            if isinstance(event, ev.Spawned):
                self._open_child(event.child)
        for child in self.children:
            child.advance(until if count is None else self.state.events[-1].at)
            child.state.replayed = self.state.replayed

    @property
    def is_damaged(self) -> bool:
        return self.damaged or any(child.is_damaged for child in self.children)

    def next_stage(self) -> list[ev.Event]:
        """The stored events up to the next ending that can be replayed; empty if there is none."""
        ahead = list(self.ahead)
        for end, event in enumerate(ahead, 1):
            if isinstance(event, ev.Finished) and event.status in REPLAYABLE:
                return [
                    *ahead[:end],
                    *takewhile(lambda e: isinstance(e, ev.Appraised), ahead[end:]),
                ]
        return []

    def _open_child(self, run_id: str) -> None:
        try:
            child = Journal.open(self.store, run_id)
            # This also rules out a cycle in someone else's files.
            if child.state.started.depth != self.state.started.depth + 1:
                raise codec.UnreadableRun(f"The stored run {run_id} is not a child of this one.")
        except codec.UnreadableRun as error:
            self.damaged = True
            self.state.notes.append(ev.Noted(text=str(error)))
        else:
            self.adopt(child)

    def adopt(self, child: Journal) -> None:
        self.children.append(child)
        self.state.children.append(child.state)

    def record(self, event: ev.Event) -> None:
        """Write, then apply: whatever a user has seen survives a killed kernel."""
        event = _redacted(event, self.store)
        self._unsaved.append(self._as_stored(event))
        self._save()
        self.state.apply(event)

    def _as_stored(self, event: ev.Event) -> ev.Event:
        """The file lists only the values that reached the disk. This kernel still has the rest."""
        if isinstance(event, ev.ToolFinished) and event.recorded:
            return event.model_copy(update={"recorded": self._written(event.recorded)})
        if isinstance(event, ev.Finished):
            variables = self._written(event.variables)
            not_kept = event.not_kept | self._unwritten
            return event.model_copy(update={"variables": variables, "not_kept": not_kept})
        return event

    def _written(self, values: dict[str, ev.StoredValue]) -> dict[str, ev.StoredValue]:
        for name, value in values.items():
            self._unwritten.pop(name, None)
            if cause := self.store.why_unsaved(value.blob):
                self._unwritten[name] = (
                    f"it could not be written to {self.store.folder.name} ({cause}). "
                    "Make room, and run the brief again with --fresh"
                )
                text = (
                    f"`{name}` could not be saved in {self.store.folder.name}: {cause}. "
                    "Take it now: a replay of this run will not have it."
                )
                if all(note.text != text for note in self.state.notes):
                    self.state.notes.append(ev.Noted(text=text))
        return {name: value for name, value in values.items() if name not in self._unwritten}

    def add_appraisal(self, event: ev.Appraised) -> None:
        """Add to a run that has ended. It is not stored if the file goes on past that ending."""
        with suppress(OSError), self.store.exclusive():
            if not (self.ahead or self.damaged or self._file_has_moved_on()):
                self.record(event)
                return
        self.state.apply(_redacted(event, self.store))

    def resume(self) -> None:
        """Go on with this run, under a new id if its file has gone another way since."""
        try:
            with self.store.exclusive():
                self._resume()
        except OSError:
            self._resume()

    def _resume(self) -> None:
        if self.ahead or self.damaged or self._file_has_moved_on():
            state = self.state
            state.started = state.events[0] = state.started.model_copy(update={"id": new_id()})
            self.ahead.clear()
            self.damaged = False
            self._size, self._unsaved = 0, list(map(self._as_stored, state.events))
        self.state.replayed = False
        self.record(ev.Resumed(owner=self.store.owner))

    def _file_has_moved_on(self) -> bool:
        try:
            data = self.store.journal_path(self.state.id).read_bytes()
        except OSError:
            return True
        return len(data) < self._size or b"\n" in data[self._size :]

    def _save(self) -> None:
        # This blocks the event loop, but for less time than handing it to a thread would take.
        data = self.store.redact("".join(map(codec.to_line, self._unsaved))).encode()
        try:
            if not self._size:
                self.store.prepare()
            descriptor = os.open(self.store.journal_path(self.state.id), _APPEND, 0o666)
            try:
                self._append(descriptor, data)
            finally:
                os.close(descriptor)
        except OSError as error:
            self._report(error)
        else:
            self._size += len(data)
            self._unsaved.clear()

    def _append(self, descriptor: int, data: bytes) -> None:
        if (size := os.fstat(descriptor).st_size) > self._size:
            os.ftruncate(descriptor, self._size)  # a line torn by a crash or a full disk
        elif size < self._size:
            raise OSError(0, "its journal was cut or removed")
        while data:
            data = data[os.write(descriptor, data) :]

    def _report(self, error: OSError) -> None:
        if not self._failed:
            self._failed = True
            text = (
                f"This run could not be saved in {self.store.folder.name}: {error.strerror}. "
                "It goes on, but may not be there after a restart."
            )
            self.state.notes.append(ev.Noted(text=text))
