"""The report that a run hands back."""

from __future__ import annotations

import base64
import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from nbsubagents.journal.state import RunState
from nbsubagents.runtime.base import frontend
from nbsubagents.runtime.base.control import Job
from nbsubagents.runtime.base.resources import Services
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import RunError
from nbsubagents.schema.report import Actions, Claim, Findings, Review, Status
from nbsubagents.schema.text import one_line
from nbsubagents.tools.result import ResultType
from nbsubagents.views.card import card_bundle


class Report:
    """What an agent said, and what a program made of it. It does not change once made."""

    def __init__(self, job: Job, services: Services, *, draft: Findings | None = None) -> None:
        self._job, self._services = job, services
        self._state: RunState = job.state.as_it_is()
        if draft:  # what the user's checks are shown
            self._state.finished = ev.Finished(status=Status.DONE, findings=draft)
        self._rechecked: list[Claim] | None = None

    @property
    def text(self) -> str:
        return self._state.findings.text

    @cached_property
    def value(self) -> Any:
        """The result of `returns`. A run read from disk without its type gives plain JSON."""
        state, brief = self._state, self._job.brief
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
        return list(self._state.claims if self._rechecked is None else self._rechecked)

    @property
    def unchecked(self) -> list[str]:
        """Figures and citations that no reproduced claim backs, as they were written."""
        return list(dict.fromkeys(item.text for item in self._state.findings.unchecked))

    @property
    def questions(self) -> list[str]:
        return list(self._state.findings.questions)

    @property
    def failures(self) -> list[str]:
        """What `returns`, `checks` and `max_words` still found wrong in the end."""
        return list(self._state.findings.failures)

    @property
    def review(self) -> Review | None:
        return self._state.findings.review

    @property
    def actions(self) -> Actions:
        return self._state.actions

    @property
    def plots(self) -> list[bytes]:
        """The figures that the agent drew, as the bytes of image files."""
        return [base64.b64decode(plot) for plot in self._state.plots]

    @property
    def ok(self) -> bool:
        """Done, with at least one claim, all reproduced, nothing unchecked and no failed check."""
        return self._state.is_ok_with(self.claims)

    def verify(
        self, share: Mapping[str, object] | None = None, *, allow: Sequence[str] | str = ()
    ) -> Report:
        """Check the claims again, with no model call, and return a new report.

        Variables that `share` leaves out are the objects that were shared, as they are now.
        `allow` is needed for code only where there is no sandbox.
        """
        from nbsubagents.runtime.report.recheck import recheck

        again = copy.copy(self)
        again._rechecked = recheck(self._services, self._job, self._state, share, allow)
        return again

    def to_cell(self) -> str:
        """The evidence as plain code with asserts. In a notebook it is inserted, and not run."""
        from nbsubagents.verify.cell import evidence_cell

        code = evidence_cell(self.claims)
        frontend.current().insert_cell(code)
        return code

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Report ok={self.ok} claims={len(self.claims)} {one_line(self.text, 60)!r}>"

    def _repr_mimebundle_(self, **_: object) -> Mapping[str, str]:
        return card_bundle(self._state, claims=self._rechecked)
