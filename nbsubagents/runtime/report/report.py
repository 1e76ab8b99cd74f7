"""The report that a run hands back."""

from __future__ import annotations

import base64
import copy
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from nbsubagents.journal.state import RunState
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.resources import Resources
from nbsubagents.runtime.base.sharing.shared_reports import Shareable
from nbsubagents.runtime.report.cells import offer
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import RunError
from nbsubagents.schema.report import (
    Actions,
    Claim,
    Figure,
    Findings,
    Recheck,
    Replication,
    Review,
    Status,
)
from nbsubagents.schema.text import one_line
from nbsubagents.tools.result import ResultType
from nbsubagents.views.card import card_bundle
from nbsubagents.views.outputs import Displayable, Outputs
from nbsubagents.views.summary import summary_of


class Report(Shareable):
    """What an agent said, and what a program found when it checked that.

    A report never changes: `verify` returns a new one. In a notebook it displays itself as a card.

    Examples
    --------
    >>> report = run.wait()
    >>> doubtful = [claim for claim in report.claims if claim.verdict != "reproduced"]
    """

    def __init__(
        self,
        control: RunControl,
        resources: Resources,
        *,
        draft: Findings | None = None,
        state: RunState | None = None,  # for an earlier answer
    ) -> None:
        self._control, self._resources = control, resources
        self._state: RunState = (state or control.state).as_it_is()
        if draft:  # what the user's checks are shown
            self._state.finished = ev.Finished(status=Status.DONE, findings=draft)
        self._rechecked: Recheck | None = None

    @property
    def text(self) -> str:
        """The agent's final message in Markdown, as a reader sees it: without its bindings."""
        return self._state.findings.text

    @cached_property
    def value(self) -> Any:
        """The typed result that `returns` asked for, or None if there was no `returns`.

        A run that was opened from the store, without its type, gives plain dicts and lists.
        """
        state, brief = self._state, self._control.brief
        if state.started.returns is None:
            return None
        if state.result is None:
            reason = state.finished and state.finished.error
            raise RunError(f"{state.label} handed in no valid result. {reason or ''}".strip())
        if brief is None or brief.returns is None:
            return state.result.value
        return ResultType(brief.returns).load(state.result.value)

    @property
    def claims(self) -> list[Claim]:
        """Each statement that was checked, as a `Claim` with its evidence and verdict."""
        state = self._state
        return state.with_code(state.claims if self._rechecked is None else self._rechecked.claims)

    @property
    def figures(self) -> list[Figure]:
        """Each figure that is bound to code, with its `text`, `expression`, `value` and `verdict`.

        Examples
        --------
        >>> values = {figure.text: figure.value for figure in report.figures}
        """
        return [figure for claim in self.claims for figure in claim.figures]

    @property
    def unchecked(self) -> list[str]:
        """The figures and citations in the text that nothing backs, as they were written."""
        items = self._rechecked.unchecked if self._rechecked else self._state.findings.unchecked
        return list(dict.fromkeys(item.text for item in items))

    @property
    def from_brief(self) -> list[str]:
        """The figures in the text that only repeat the brief. The data has not confirmed them."""
        return list(dict.fromkeys(item.text for item in self._state.findings.from_brief))

    @property
    def questions(self) -> list[str]:
        """The choices that the agent had to make for you, each with what it assumed."""
        return list(self._state.findings.questions)

    @property
    def failures(self) -> list[str]:
        """What `returns`, `checks` and `max_words` still found wrong in the end."""
        return list(self._state.findings.failures)

    @property
    def review(self) -> Review | None:
        """A second agent's opinion of the method, with its `text`, or None if none was asked."""
        return self._state.findings.review

    @property
    def replication(self) -> Replication | None:
        """How a second, independent analysis compares, or None if none was asked for.

        Its `figures` each have the `first` and the `second` `Figure`, and an `outcome`. Its
        `agreed` and `disputed` list those with each outcome.
        """
        return self._state.findings.replication

    @property
    def actions(self) -> Actions:
        """The files, commands, denials and errors of the run, taken from its journal."""
        return self._state.actions

    @property
    def plots(self) -> list[bytes]:
        """The charts that the agent drew, as the bytes of image files."""
        return [base64.b64decode(plot) for plot in self._state.plots]

    @property
    def outputs(self) -> list[dict[str, Any]]:
        """All that the agent's code displayed, in order, each as a dict from MIME type to content.

        Pictures are in base64, HTML is sanitised, and plotly and Altair charts come as data too.
        In a notebook, each displays itself.

        Examples
        --------
        >>> tables = [output for output in report.outputs if "text/html" in output]
        """
        return [Displayable(copy.deepcopy(output.bundle)) for output in Outputs(self._state).all]

    @property
    def ok(self) -> bool:
        """Whether everything that can be checked held up.

        That means that the run is done, it has a claim or a made variable, all are reproduced, no
        figure is unchecked, and none of your own checks failed. It does not show that the method
        is right.
        """
        return self._state.is_ok_with(self.claims)

    def verify(
        self, share: Mapping[str, object] | None = None, *, allow: Sequence[str] | str = ()
    ) -> Report:
        """Check the claims again on the data as it is now, and return a new report.

        No model is called. A claim that held before and no longer does becomes "stale".

        Parameters
        ----------
        share : dict, optional
            Other values for shared variables, by name. For those that you leave out, the objects
            that were shared are used, as they are now.
        allow : str or list of str, optional
            Pass "Python" to run the evidence without being asked, where there is no sandbox.

        Examples
        --------
        >>> on_march = report.verify(share={"orders": orders[orders.month == 3]})
        """
        from nbsubagents.runtime.report.recheck import recheck

        again = copy.copy(self)
        found = recheck(self._resources, self._control, self._state, share, allow)
        again._rechecked = found  # noqa: SLF001
        self._control.state.live.rechecked.update({(c.number, c.text): c for c in found.claims})
        return again

    def to_cell(self, *, again: bool = False) -> str:
        """Return the evidence as plain code with asserts, which needs nothing from this package.

        In a notebook the code is also inserted as a new cell, and is not run.

        Parameters
        ----------
        again : bool, default False
            Insert the cell even if the notebook has had it before, as when you have deleted it.
        """
        from nbsubagents.verify.cell import evidence_cell

        # `%verify audit` leaves `audit.report` as it is, but what it found stale is not asserted.
        claims, live = self.claims, self._control.state.live
        if not self._rechecked:
            claims = [live.gone_stale(claim) or claim for claim in claims]
        return offer(evidence_cell(claims, self._state), again=again)

    def to_html(
        self, path: str | os.PathLike[str], *, earlier: bool = True, title: str | None = None
    ) -> Path:
        """Write a memo: one web page, with the answer, its charts and its evidence.

        The page needs no other file and no network. It replaces only a memo that nobody has edited.

        Parameters
        ----------
        path : str or path
            The file to write, which is also returned.
        earlier : bool, default True
            For the answer to a follow-up, put the earlier questions and their answers above it.
        title : str, optional
            The page's heading. By default the run's `description`, if you gave one.

        Examples
        --------
        >>> memo = report.to_html("memo.html", title="Revenue in March")
        """
        from nbsubagents.runtime.report.memo_file import write_memo

        return write_memo(path, self._state, self._rechecked, earlier, title)

    def _answers_to_share(self) -> list[tuple[RunState, list[Claim]]]:
        return [(self._state, self.claims)]

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Report ok={self.ok} claims={len(self.claims)} {one_line(self.text, 60)!r}>"

    def _repr_mimebundle_(self, **_: object) -> Mapping[str, str]:
        return card_bundle(self._state, recheck=self._rechecked)


def card_with_summary(report: Report) -> tuple[Mapping[str, str], Json]:
    """A report as a notebook's output, and that output's metadata."""
    state, redact = report._state, report._control.store.redact  # noqa: SLF001
    summary = summary_of([state], redact, claims=report.claims)
    return report._repr_mimebundle_(), {"nbsubagents": summary}
