"""Runs and reports that are shared with another agent.

They reach it as text in a message, never as variables. So no expression can read a figure out of
one, and a figure counts as checked only when the new agent has computed it from data.
"""

from collections.abc import Mapping, Sequence

from nbsubagents.briefing.earlier_work import shared_report_text
from nbsubagents.journal.state import RunState
from nbsubagents.schema.brief import MAX_BRIEF_CHARS
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.report import Claim


class Shareable:
    """A `Run` or a `Report`."""

    def _answers_to_share(self) -> list[tuple[RunState, list[Claim]]]:
        """For each answer, the run as it stood then, and the claims with their verdicts."""
        raise NotImplementedError


def split_off_reports(shared: Mapping[str, object]) -> tuple[dict[str, object], dict[str, str]]:
    """The values that are data, and the text of those that are earlier work."""
    data, reports = {}, {}
    for name, value in shared.items():
        if works := _works_in(value):
            answers = [work._answers_to_share() for work in works]  # noqa: SLF001
            reports[name] = shared_report_text(name, answers)
        else:
            data[name] = value
    if (size := sum(map(len, reports.values()))) > MAX_BRIEF_CHARS:
        raise InputError(
            f"The shared reports have {size:,} characters, and the limit is {MAX_BRIEF_CHARS:,}. "
            "Share fewer of them or, for a batch, the table that to_frame() gives."
        )
    return data, reports


def _works_in(value: object) -> list[Shareable]:
    """The value itself, or the members of a batch, a list or a dict of runs and reports."""
    if isinstance(value, Shareable):
        return [value]
    if not isinstance(value, Sequence | dict):
        return []
    members = value.values() if isinstance(value, dict) else value
    return list(members) if all(isinstance(member, Shareable) for member in members) else []
