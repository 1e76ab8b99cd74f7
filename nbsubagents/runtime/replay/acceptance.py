"""Whether a stored report still meets what the user asks of it: its type, checks and review."""

from nbsubagents.files.notebooks import steady
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.resources import Resources
from nbsubagents.runtime.base.user.waiting import result_of
from nbsubagents.runtime.replay import released
from nbsubagents.runtime.report.report import Report
from nbsubagents.runtime.report.user_checks import FAILURE_PREFIX, failed_checks
from nbsubagents.schema import events as ev
from nbsubagents.schema.brief import Brief
from nbsubagents.schema.report import Status
from nbsubagents.tools.result import ResultType


def objections(stored: RunControl, brief: Brief, resources: Resources) -> list[str]:
    """Why the report that `stored` ends with cannot stand for one that was made for `brief`."""
    return (
        _went_on_without(stored)
        or _lacks_review(stored, brief)
        or _invalid_result(stored, brief)
        or _checks_differ(stored, brief, resources)
    )


def _went_on_without(stored: RunControl) -> list[str]:
    lacked = [part for note in stored.state.notes for part in note.without or ()]
    return [f"the stored run went on without {', '.join(lacked)}"] if lacked else []


def _lacks_review(stored: RunControl, brief: Brief) -> list[str]:
    """A run in format 1 lost its review when it was resumed in another kernel."""
    state = stored.state
    was_resumed = any(isinstance(event, ev.Resumed) for event in state.events)
    is_lost = was_resumed and state.status is Status.DONE and not state.findings.review
    is_explained = any(note.text.startswith("There is no review.") for note in state.notes)
    return ["the stored run has no review"] if brief.review and is_lost and not is_explained else []


def _invalid_result(stored: RunControl, brief: Brief) -> list[str]:
    """Validate the stored result again, since a validator can change while its schema does not."""
    state = stored.state
    if brief.returns is None:
        return []
    if state.result is None:
        return ["the stored run has no result"] if state.status is Status.DONE else []
    try:
        ResultType(brief.returns).load(state.result.value)
    except ValueError:
        return ["the stored result is no longer valid"]
    return []


def _checks_differ(stored: RunControl, brief: Brief, resources: Resources) -> list[str]:
    """A check can depend on anything in the kernel, so the only way to know is to run it."""
    state = stored.state
    gave = [text for text in state.findings.failures if text.startswith(FAILURE_PREFIX)]
    if not brief.checks or not (gave or state.status is Status.DONE):
        return []  # a limit ended the run before its checks had objected to anything
    as_checked: dict[str, object] = {"failures": [], "review": None, "replication": None}
    report = Report(stored, resources, draft=state.findings.model_copy(update=as_checked))
    give = result_of(failed_checks(brief.checks, report))
    old, new = ([steady(stored.store.redact(text)) for text in texts] for texts in (gave, give))
    if released.is_released(state.started) and len(old) == len(new):
        old = list(map(released.failure_as_worded_now, old))
        new = [text[: len(start)] for text, start in zip(new, old, strict=True)]
    if old == new:
        return []
    names = {text.removeprefix(FAILURE_PREFIX).split()[0] for text in set(old) ^ set(new)}
    return [f"the check {name} now gives something else" for name in sorted(names)] or [
        "the checks now give something else"
    ]
