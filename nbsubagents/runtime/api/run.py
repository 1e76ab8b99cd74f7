"""The handle that a user holds on one agent's work."""

from __future__ import annotations

import json
import os
from collections.abc import Generator, Mapping
from mimetypes import guess_type
from pathlib import Path
from typing import Any, Protocol, Unpack

from nbsubagents.execution import values
from nbsubagents.git import worktree as worktrees
from nbsubagents.journal.answers import each_answer
from nbsubagents.journal.codec import to_line
from nbsubagents.journal.state import RunState
from nbsubagents.runtime import start
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.output_files import unpack
from nbsubagents.runtime.base.resources import Resources
from nbsubagents.runtime.base.sharing.shared_reports import Shareable
from nbsubagents.runtime.base.stopping import stop_all
from nbsubagents.runtime.base.user import frontend
from nbsubagents.runtime.base.user.waiting import await_for, wait_for
from nbsubagents.runtime.replay.key import replay_key
from nbsubagents.runtime.report.cells import offer
from nbsubagents.runtime.report.report import Report
from nbsubagents.runtime.spec.follow_up import FollowUp
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.brief import Options
from nbsubagents.schema.errors import InputError, RunError, unknown
from nbsubagents.schema.report import Claim, Status
from nbsubagents.schema.usage import Usage
from nbsubagents.views.card import card_bundle


class UnknownRun(InputError, KeyError):
    __str__ = InputError.__str__  # KeyError would put the message in quotes


class RunList(Protocol):
    """What a run needs of `Subagents.runs`."""

    resources: Resources

    def run_for(self, control: RunControl) -> Run: ...

    def add(self, control: RunControl) -> Run: ...


def control_of(run: Run) -> RunControl:
    """The inside of a run, for the package's own views. Its state is up to date."""
    run._control.follow_other_kernel()  # noqa: SLF001
    return run._control  # noqa: SLF001


class Run(Shareable):
    """One agent's work, whether it is live, finished or stored.

    `spawn` returns a run at once, while the agent works in the background. In a notebook, a run
    displays itself as a card.

    Examples
    --------
    >>> run = nbs.spawn("Which region sold most?", "analyst", share={"orders": orders})
    >>> report = run.wait()
    >>> follow_up = run.tell("And in March alone?").wait()
    """

    def __init__(self, control: RunControl, runs: RunList) -> None:
        self._control, self._runs, self._resources = control, runs, runs.resources
        self._report: tuple[ev.Finished, Report] | None = None

    @property
    def _state(self) -> RunState:
        return control_of(self).state

    @property
    def id(self) -> str:
        """Twelve characters that name the run in `Subagents.runs` and in the store."""
        return self._state.id

    @property
    def name(self) -> str | None:
        """The name that the run was given, if any."""
        return self._state.started.name

    @property
    def status(self) -> Status:
        """Where the run stands, as a string.

        A live run is "queued", "running", or "waiting" for your answer. One that has ended is
        "done", "limited" by a budget or another limit, "stopped", "failed", or "interrupted"
        because its kernel died.
        """
        return self._state.status

    @property
    def error(self) -> str | None:
        """Why the run ended. It is None while the run is live, and when it is "done"."""
        finished = self._state.finished
        return finished.error if finished else None

    @property
    def report(self) -> Report | None:
        """The `Report`, or None while the run is live.

        A run that did not end "done" has a report of what it had found so far.
        """
        finished = self._state.finished
        if finished is None:
            return None
        if self._report is None or self._report[0] is not finished:
            self._report = finished, Report(self._control, self._resources)
        return self._report[1]

    @property
    def reports(self) -> list[Report]:
        """A `Report` for each answer so far, oldest first: to the brief, and to each follow-up.

        Examples
        --------
        >>> first_answer = run.reports[0].text
        """
        state, latest = self._state, self.report
        earlier = [answer for answer in each_answer(state) if answer is not state]
        reports = [Report(self._control, self._resources, state=answer) for answer in earlier]
        return [*reports, latest] if latest else reports

    def _answers_to_share(self) -> list[tuple[RunState, list[Claim]]]:
        if not self._control.has_ended(0):
            wait_for(self._control.has_ended)
        return [(answer, answer.claims) for answer in each_answer(self._state)]

    @property
    def usage(self) -> Usage:
        """The tokens and dollars that this run and its children consumed.

        For a replay, these are the figures of the stored run: nothing was spent again.
        """
        return self._state.usage

    @property
    def children(self) -> list[Run]:
        """The runs that this agent launched, in order."""
        return list(map(self._runs.run_for, control_of(self).children))

    @property
    def events(self) -> list[Json]:
        """Everything that happened, as the records of the run's journal. Each is a dict."""
        redact = self._control.store.redact
        return [json.loads(redact(to_line(event))) for event in list(self._state.events)]

    @property
    def files(self) -> dict[str, Path]:
        """What the agent wrote under `$OUTPUT_DIR`: each file's name, and the path of a copy.

        A child's files are under its id. The copies are inside the store, so move those that you
        want to keep.

        Examples
        --------
        >>> sizes = {name: path.stat().st_size for name, path in run.files.items()}
        """
        return unpack(self._state, self._control.store)

    @property
    def replayed(self) -> bool:
        """Whether the run came from the store, with no call to a model."""
        return self._state.replayed

    def wait(self, timeout: float | None = None) -> Report:
        """Wait for the run to end, and return its `Report`. `await run` does the same.

        Parameters
        ----------
        timeout : float, optional
            The most seconds to wait. Neither a timeout nor an interrupt stops the run.

        Raises
        ------
        RunError
            If the run ends in any status but "done". `run.report` still has its work so far.
        TimeoutError
            If the run is still live after `timeout` seconds.
        """
        wait_for(self._control.has_ended, timeout, self._state.label)
        return self._outcome()

    def __await__(self) -> Generator[Any, None, Report]:
        yield from await_for(self._control.has_ended).__await__()
        return self._outcome()

    def _outcome(self) -> Report:
        report = self.report
        if report is None or self.status is not Status.DONE:
            message = f"{self._state.label} ended as {self.status}. {self.error or ''}".strip()
            raise RunError(message, self)
        return report

    def stop(self) -> None:
        """End this run and its children now. What they have done so far is kept."""
        self._require_here()
        stop_all([self._control], "You stopped it.")

    def tell(self, message: str, share: Mapping[str, object] | None = None) -> Run:
        """Send the agent a message, and return this same run.

        A live agent reads the message at its next turn. One that has ended starts again, with its
        history and its variables, and adds a report to `reports`.

        Parameters
        ----------
        message : str
            A correction or a further question.
        share : dict, optional
            More variables, runs or reports, under names that the agent does not use yet. Variables
            can be added only when the run has ended.

        Examples
        --------
        >>> report = run.tell("Leave out the west.").wait()
        """
        follow_up = FollowUp(message, share)
        self._require_here()
        start.tell(self._resources, self._control, follow_up)
        self._runs.add(self._control.top)
        return self

    def fork(self, brief: str, **options: Unpack[Options]) -> Run:
        """Launch a new run that starts with this one's history, tools and shared data.

        Parameters
        ----------
        brief : str
            The new task. It can be short, since the fork knows all that this agent has read.
        **options
            As for `spawn`, except `share`, `extra_tools`, `with_notebook` and `returns`.

        Examples
        --------
        >>> other = run.fork("Now argue for the opposite conclusion.")
        """
        return self._runs.add(start.start_fork(self._resources, self._control, brief, options))

    def replicate(self) -> Report:
        """Have a second agent compute the report's figures, wait for it, and return the report.

        That agent gets the same data and the report with its figures blanked, but no code. This
        can expose a true number in a false sentence. `report.replication` has the comparison.

        Examples
        --------
        >>> disputed = run.replicate().replication.disputed
        """
        return self._look_again("replication")

    def review(self) -> Report:
        """Ask a second agent for its opinion of the method, wait for it, and return the report.

        That agent sees the report with its evidence. Its opinion is `report.review`.
        """
        return self._look_again("review")

    def _look_again(self, name: str) -> Report:
        from nbsubagents.runtime.report.second_looks import ReplicationLook, ReviewLook

        control, state = self._control, self._state
        ending = self._finished(f"It can have a {name} when it ends")
        if state.prompt and state.prompt.worktree:
            raise InputError(f"A run in a worktree can have a {name} only if its launch asks.")
        kind = ReviewLook if name == "review" else ReplicationLook
        look = kind(state, ending.findings, control.users_words())
        second = self._runs.add(start.start_beside(self._resources, control, look.brief()))
        wait_for(control_of(second).has_ended, what=f"The {name}")
        found = look.read(control_of(second).state)
        if state.finished is not ending:
            raise InputError(f"The report has changed since. The {name} is the run {second.id}.")
        if (
            getattr(ending.findings, name) is None
            or found.run != getattr(ending.findings, name).run
        ):
            control.journal.add_appraisal(ev.Appraised.model_validate({name: found}))
        report = self.report
        assert report is not None
        return report

    def take(self, name: str) -> Any:
        """Return a table, array or plain value that the agent left in a variable.

        Parameters
        ----------
        name : str
            The agent's variable, or a recorded result of one of your own tools. The card lists
            them under "What it did".
        """
        finished = self._finished("Its variables are stored when it ends")
        stored = self._state.recorded_values | finished.variables
        if name in stored:
            data = self._control.store.load_blob(stored[name].blob)
            return values.decode(stored[name].format, data)
        if reason := finished.not_kept.get(name) or finished.not_kept.get("*"):
            advice = f"to_cell({name!r}) gives the code that builds it."
            raise InputError(f"{name!r} was not stored: {reason}. {advice}")
        if any(name == variable.name for variable in self._control.variables):
            raise InputError(f"The agent left {name!r} as you shared it, so it was not stored.")
        ending = f" The status of {self._state.label} is {self.status}." * (self.status != "done")
        raise InputError(unknown("variable", name, stored) + ending)

    def to_cell(self, *names: str, again: bool = False) -> str:
        """Return the code that rebuilds some of the agent's variables from your own.

        This is how a function or a fitted model comes back. In a notebook the code is also inserted
        as a new cell, which is not run: a model wrote it, so read it first. Its first lines warn
        you if it would overwrite or alter a variable of yours.

        Parameters
        ----------
        *names : str
            The agent's variables. By default, those that `make` asked for, or the cell that `%fix`
            mended.
        again : bool, default False
            Insert the cell even if the notebook has had it before, as when you have deleted it.

        Examples
        --------
        >>> run = nbs.spawn("Total each month.", "analyst", share={"orders": orders}, make="totals")
        >>> report = run.wait()
        >>> code = run.to_cell("totals")
        """
        from nbsubagents.verify.variables_cell import variables_cell

        findings = self._finished("Its code can be taken when it ends").findings
        if not names and findings.mended and findings.mended.source:
            return offer(findings.mended.to_insert(), again=again)
        made = findings.made
        if not (wanted := list(dict.fromkeys(names)) or [variable.name for variable in made]):
            raise InputError('Name the variables that you want, as in run.to_cell("model").')
        return offer(
            variables_cell(self._state, wanted, frontend.current().variables()), again=again
        )

    def to_notebook(self, path: str | os.PathLike[str]) -> Path:
        """Write the run as a notebook: the brief, each step, the report, and its checks.

        Parameters
        ----------
        path : str or path
            The file to write, which is also returned. An earlier export is replaced only if you
            have not edited it.
        """
        from nbsubagents.views.notebook import is_untouched_export, notebook_text

        self._finished("It can be exported when it ends")
        target = Path(path).expanduser()
        if target.suffix != ".ipynb" and guess_type(target)[0] not in (None, "application/json"):
            raise InputError(
                f"A notebook's name ends in .ipynb, not {target.suffix}. "
                "For a web page, use report.to_html()."
            )
        text = notebook_text(self._state)
        try:
            if target.exists() and not is_untouched_export(target.read_bytes(), text):
                raise InputError(
                    f"{path} exists and is not an exported run, or has been edited since. "
                    "Choose another name."
                )
            target.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None
        return target

    def diff(self) -> str:
        """The changes that a run with `isolation="worktree"` made, as a unified diff."""
        return worktrees.diff(self._control.root, self._worktree())

    def merge(self) -> None:
        """Commit the changes in the run's worktree, merge them into your branch, and remove it."""
        worktrees.merge(
            self._control.root, self._idle_worktree("merged"), self._state.started.brief
        )

    def discard(self) -> None:
        """Delete the run's worktree, with all of its changes."""
        worktrees.discard(self._control.root, self._idle_worktree("discarded"))
        # Its report speaks of work that is gone, so its cell runs afresh.
        self._control.store.point(replay_key(self._control.top.state.started.identity), "")

    def _idle_worktree(self, fate: str) -> ev.Worktree:
        self._finished(f"It can be {fate} when it ends")
        worktree, started = self._worktree(), self._state.started
        if started.parent and started.isolation != "worktree":
            raise InputError(
                f"This run worked in its parent's worktree, which must be {fate} there."
            )
        if self._resources.is_in_use(worktree):
            raise InputError(f"An agent is still at work in the worktree. It can be {fate} later.")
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
        if self._state.status.live and self._control.is_elsewhere:
            raise InputError(f"{self._state.label} is running in another kernel.")

    def __repr__(self) -> str:
        state = self._state
        marks: list[str] = [state.started.driver] if state.started.driver != "api" else []
        marks += ["replayed"] if state.replayed else []
        return f"<Run {state.id} {state.label!r} {', '.join([state.status, *marks])}>"

    def _repr_mimebundle_(self, **_: object) -> Mapping[str, str]:
        return card_bundle(self._state)
