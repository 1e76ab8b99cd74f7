"""Errors that are meant to be read, by the user or by the model."""

import difflib
from collections.abc import Iterable
from typing import Any


class SubagentsError(Exception):
    """The base of every error that nbsubagents raises on purpose.

    Its message says what happened and what to do, so a notebook shows it without a traceback.
    """

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return [f"{type(self).__name__}: {self}"]


class InputError(SubagentsError, ValueError):
    """A request was refused before any work began, so nothing was spent.

    The cause may be an option, an agent file, a setting or a value that cannot be shared.

    Examples
    --------
    >>> try:
    ...     agents.spawn("Which region sold most?", "analist")
    ... except nbs.InputError as error:
    ...     print(error)
    Unknown agent type 'analist'. Did you mean 'analyst'?
    """


class RunError(SubagentsError):
    """A run that you waited for failed, was stopped, or reached a limit.

    Attributes
    ----------
    run : Run
        That run. `run.report` has what it found so far, and `run.tell` resumes it.

    Examples
    --------
    >>> try:
    ...     report = run.wait()
    ... except nbs.RunError as error:
    ...     report = error.run.report
    """

    def __init__(self, message: str, run: Any = None) -> None:
        super().__init__(message)
        self.run = run


class ReplayError(SubagentsError):
    """The setting `replay` is "only", and no stored run can stand in for this work.

    The message says what has changed since the stored run. Set `replay` to "auto" to ask the model.
    """


class ToolError(SubagentsError):
    """A tool call failed. The model is told why, and the run goes on."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not a known `kind`, with the nearest name or a short list."""
    by_folded = {option.casefold(): option for option in sorted(known)}
    message = f"Unknown {kind} {name!r}."
    if nearest := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"{message} Did you mean {by_folded[nearest[0]]!r}?"
    if 0 < len(by_folded) <= 12:
        return f"{message} Choose from: {', '.join(by_folded.values())}."
    return message
