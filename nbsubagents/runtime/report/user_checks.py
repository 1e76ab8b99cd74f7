"""Running the user's own checks on a report."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from nbsubagents.runtime.report.report import Report
from nbsubagents.schema.text import one_line
from nbsubagents.tools.user import in_daemon_thread

FAILURE_PREFIX = "The user's check "

Check = Callable[[Any], object]


async def failed_checks(checks: list[Check], report: Report) -> list[str]:
    """A sentence for each check that fails."""
    return [
        f"{FAILURE_PREFIX}{getattr(check, '__name__', type(check).__name__)} failed: {reason}"
        for check in checks
        if (reason := one_line(await _objection(check, report), 1000))
    ]


async def _objection(check: Check, report: Report) -> str:
    """Why the check fails. It is empty if the check passes."""

    def attempt() -> object:
        try:
            return check(report)
        except (Exception, SystemExit) as error:  # returned, since the thread would reword it
            return _Raised(error)

    try:
        outcome = await in_daemon_thread(attempt)
        if isinstance(outcome, _Raised):
            raise outcome.error
        if inspect.isawaitable(outcome):
            outcome = await outcome
        # A comparison of numpy or pandas values gives numpy's False, not Python's.
        if type(outcome).__name__ not in ("bool", "bool_") or outcome:
            return ""
        return _docstring(check) or "it returned False."
    except AssertionError as error:
        return str(error).strip() or _docstring(check) or "an assertion failed."
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {error}"


@dataclass
class _Raised:
    error: BaseException


def _docstring(check: Check) -> str | None:
    return inspect.getdoc(check.func if isinstance(check, partial) else check)
