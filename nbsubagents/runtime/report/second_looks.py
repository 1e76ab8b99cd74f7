"""What a second agent is asked about a report, and what is made of its answer.

A review is that agent's opinion of the method. In a replication it computes the report's figures
without seeing them or their code, and a program compares the two analyses.
"""

import re
from abc import ABC, abstractmethod
from functools import cache
from pathlib import Path

from nbsubagents.briefing.messages import inert, render, review_brief
from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.journal.state import RunState
from nbsubagents.runtime.spec.agent_spec import REPLICATOR
from nbsubagents.schema.brief import Brief, make_brief
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.recipe import Computed
from nbsubagents.schema.report import (
    Comparison,
    Figure,
    Findings,
    Replication,
    Review,
    Verdict,
)
from nbsubagents.verify.bound import agrees, blanked, blanks


class SecondLook(ABC):
    """`asked` is all that the user asked of the first agent."""

    name: str  # the field of the findings that it fills

    def __init__(self, state: RunState, findings: Findings, asked: str) -> None:
        self._state, self._findings, self._asked = state, findings, asked.strip()

    @abstractmethod
    def brief(self) -> Brief:
        """Raises InputError if there is nothing to look at."""

    @abstractmethod
    def read(self, second: RunState) -> Review | Replication:
        """What the second agent's run, which has ended, comes to."""


class ReviewLook(SecondLook):
    name = "review"

    def brief(self) -> Brief:
        text = review_brief(self._state, self._findings, self._asked)
        return make_brief(text, "reviewer", {"description": "Review of the method"})

    def read(self, second: RunState) -> Review:
        return Review(run=second.id, text=_last_words(second), status=second.status)


class ReplicationLook(SecondLook):
    name = "replication"

    def brief(self) -> Brief:
        findings = self._findings
        if not blanks(findings.claims):
            raise InputError("The report has no bound figures for a second analysis to compute.")
        report = inert(blanked(findings.text, findings.claims))
        text = render("replication", brief=self._asked, report=report)
        return make_brief(text, replicator(), {"description": "Replication of the figures"})

    def read(self, second: RunState) -> Replication:
        answers = {
            int(found[1]): figure
            for claim in second.with_code(second.findings.claims)
            for figure in claim.figures
            if (found := re.match(r"#(\d{1,4})", figure.text))
        }
        asked = blanks(self._state.with_code(self._findings.claims))
        figures = [_compare(figure, answers.get(number)) for number, figure in asked.items()]
        remarks = [
            line
            for line in _last_words(second).splitlines()
            if re.search(r"[^\W\d]{2}", re.sub(r"#\d+( name| date| true\?)?", "", line))
        ]
        return Replication(
            run=second.id, status=second.status, figures=figures, remarks="\n".join(remarks)
        )


@cache
def replicator() -> AgentDefinition:
    """It is not among the types that can be launched, since it only fills blanks."""
    text = Path(__file__).with_name("replicator.md").read_text(encoding="utf-8")
    return AgentDefinition.from_text(text, REPLICATOR)


def _last_words(run: RunState) -> str:
    return run.findings.text or (run.finished and run.finished.error) or ""


def _compare(first: Figure, second: Figure | None) -> Comparison:
    if second is None or second.verdict is not Verdict.REPRODUCED:
        return Comparison(first=first, second=second, outcome="unanswered")
    computed = Computed.model_validate({"kind": second.kind, "value": second.value})
    if agrees(first, computed):
        return Comparison(first=first, second=second, outcome="agreed")
    return Comparison(
        first=first,
        second=second,
        outcome="disputed",
        first_recipe=first.recipe,
        second_recipe=second.recipe,
    )
