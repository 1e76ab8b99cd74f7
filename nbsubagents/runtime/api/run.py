"""The handle that a user holds on one agent's work."""

from __future__ import annotations

import json
import os
from collections.abc import Generator, Mapping
from concurrent.futures import wait
from pathlib import Path
from typing import Any, Unpack

from nbsubagents.execution import values
from nbsubagents.git import worktree as worktrees
from nbsubagents.journal.codec import to_line
from nbsubagents.journal.state import RunState
from nbsubagents.runtime import start as launcher
from nbsubagents.runtime.base import background
from nbsubagents.runtime.base.control import Job
from nbsubagents.runtime.base.resources import Services
from nbsubagents.runtime.base.waiting import await_for, wait_for
from nbsubagents.runtime.replay.key import replay_key
from nbsubagents.runtime.report.report import Report
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.brief import MAX_BRIEF_CHARS, Options
from nbsubagents.schema.errors import InputError, RunError, unknown
from nbsubagents.schema.report import Status
from nbsubagents.schema.usage import Usage
from nbsubagents.views.card import card_bundle

STOP_SECONDS = 5.0


def handle(job: Job, services: Services) -> Run:
    """The one `Run` of a job."""
    if not isinstance(job.handle, Run):
        job.handle = Run(job, services)
    return job.handle


class Run:
    """An agent's work, live, finished or stored. `Subagents.spawn` returns one at once."""

    def __init__(self, job: Job, services: Services) -> None:
        self._job, self._services = job, services
        self._report: Report | None = None

    @property
    def _state(self) -> RunState:
        self._job.follow_other_kernel()
        return self._job.state

    @property
    def id(self) -> str:
        return self._state.id

    @property
    def name(self) -> str | None:
        return self._state.started.name

    @property
    def status(self) -> Status:
        return self._state.status

    @property
    def error(self) -> str | None:
        """Why the run ended, unless it is live or `done`."""
        finished = self._state.finished
        return finished.error if finished else None

    @property
    def report(self) -> Report | None:
        """None while the run is live. For any ending but `done`, what it had so far."""
        finished = self._state.finished
        if finished is None:
            return None
        if self._report is None or self._report._state.finished is not finished:
            self._report = Report(self._job, self._services)
        return self._report

    @property
    def usage(self) -> Usage:
        """Of this run and its children. For a replay, what the stored run consumed."""
        return self._state.usage

    @property
    def children(self) -> list[Run]:
        self._job.follow_other_kernel()
        return [handle(child, self._services) for child in self._job.children]

    @property
    def events(self) -> list[Json]:
        """The journal's records, in the stored format."""
        redact = self._job.journal.store.redact
        return [json.loads(redact(to_line(event))) for event in list(self._state.events)]

    @property
    def replayed(self) -> bool:
        return self._state.replayed

    def wait(self, timeout: float | None = None) -> Report:
        """The report. Raises `RunError` unless the run ends `done`, and `TimeoutError` if the
        seconds pass first. Neither that nor an interrupt stops the run.
        """
        wait_for(self._has_ended, timeout, self._state.label)
        return self._outcome()

    def __await__(self) -> Generator[Any, None, Report]:
        yield from await_for(self._has_ended).__await__()
        return self._outcome()

    def _has_ended(self, seconds: float) -> bool:
        return self._job.has_ended(seconds)

    def _outcome(self) -> Report:
        report = self.report
        if report is None or self.status is not Status.DONE:
            message = f"{self._state.label} ended as {self.status}. {self.error or ''}".strip()
            raise RunError(message, self)
        return report

    def stop(self) -> None:
        """End this run and its children, keeping what they have done."""
        self._require_here()
        self._job.stop("You stopped it.", by_user=True)
        if not background.on_loop():
            wait([self._job.done], STOP_SECONDS)

    def tell(self, message: str) -> Run:
        """Redirect a live agent at its next turn, or resume an ended one with its history."""
        if not isinstance(message, str) or not message.strip():
            raise InputError("The message is empty.")
        if len(message) > MAX_BRIEF_CHARS:
            raise InputError(f"The message is over the limit of {MAX_BRIEF_CHARS:,} characters.")
        self._require_here()
        launcher.tell(self._services, self._job, message)
        self._services.list_launch(handle(self._job.top, self._services))
        return self

    def fork(self, brief: str, **options: Unpack[Options]) -> Run:
        """A new run that starts with this one's history, prompt, tools and shared data."""
        job = launcher.launch_fork(self._services, self._job, brief, options)
        run = handle(job, self._services)
        self._services.list_launch(run)
        return run

    def take(self, name: str) -> Any:
        """A variable that the agent left in Python, or a recorded result of one of your tools."""
        finished = self._finished("Its variables are stored when it ends")
        stored = self._state.recorded_values | finished.variables
        if name in stored:
            data = self._job.journal.store.load_blob(stored[name].blob)
            return values.decode(stored[name].format, data)
        if reason := finished.not_kept.get(name) or finished.not_kept.get("*"):
            raise InputError(f"{name!r} was not stored: {reason}.")
        if any(name == variable.name for variable in self._job.variables):
            raise InputError(f"The agent left {name!r} as you shared it, so it was not stored.")
        raise InputError(unknown("variable", name, stored))

    def to_notebook(self, path: str | os.PathLike[str]) -> Path:
        """Write the brief, each step, the report and the claims' asserts as a notebook."""
        from nbsubagents.views.notebook import notebook_text

        self._finished("It can be exported when it ends")
        target = Path(path).expanduser()
        try:
            if target.exists() and b'"nbsubagents": {' not in target.read_bytes()[-2000:]:
                raise InputError(f"{path} exists and is not an exported run. Choose another name.")
            target.write_text(notebook_text(self._state), encoding="utf-8")
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None
        return target

    def diff(self) -> str:
        """The changes in the run's worktree."""
        return worktrees.diff(self._job.root, self._worktree())

    def merge(self) -> None:
        """Commit the worktree's changes, merge them into your branch, and remove it."""
        worktrees.merge(self._job.root, self._idle_worktree("merged"), self._state.started.brief)

    def discard(self) -> None:
        """Delete the worktree with its changes."""
        worktrees.discard(self._job.root, self._idle_worktree("discarded"))
        # Its report speaks of work that is gone, so its cell runs afresh.
        self._job.journal.store.point(replay_key(self._job.top.state.started.identity), "")

    def _idle_worktree(self, fate: str) -> ev.Worktree:
        self._finished(f"It can be {fate} when it ends")
        worktree, started = self._worktree(), self._state.started
        if started.parent and started.isolation != "worktree":
            raise InputError(f"It worked in its parent's worktree, which is {fate} from there.")
        if self._services.uses(worktree):
            raise InputError(f"An agent is still at work there. It can be {fate} afterwards.")
        return worktree

    def _worktree(self) -> ev.Worktree:
        prompt = self._state.prompt
        if prompt is None or prompt.worktree is None:
            raise InputError("This run has no worktree. `--isolation worktree` gives a run one.")
        return prompt.worktree

    def _finished(self, when: str) -> ev.Finished:
        if finished := self._state.finished:
            return finished
        raise InputError(f"{self._state.label} is {self.status}. {when}; call wait() first.")

    def _require_here(self) -> None:
        if self._state.status.live and self._job.is_elsewhere:
            raise InputError(f"{self._state.label} is running in another kernel.")

    def __repr__(self) -> str:
        state = self._state
        marks: list[str] = [state.started.driver] if state.started.driver != "api" else []
        marks += ["replayed"] if state.replayed else []
        return f"<Run {state.id} {state.label!r} {', '.join([state.status, *marks])}>"

    def _repr_mimebundle_(self, **_: object) -> Mapping[str, str]:
        return card_bundle(self._state)
