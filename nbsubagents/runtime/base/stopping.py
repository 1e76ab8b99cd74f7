"""Finding and stopping whatever is at work. A child can be, although its parent has ended."""

from collections.abc import Iterator, Sequence
from concurrent.futures import wait

from nbsubagents.runtime.base import background
from nbsubagents.runtime.base.control import RunControl

STOP_SECONDS = 5.0


def at_work_in(runs: Sequence[RunControl]) -> Iterator[RunControl]:
    """These runs and their descendants that are at work: the last run first, parents first."""
    for control in reversed(runs):
        if control.is_at_work:
            yield control
        yield from at_work_in(control.children)


def stop_all(runs: Sequence[RunControl], reason: str) -> None:
    """Stop these runs and their descendants for the user, and give them a moment to end."""
    # The last goes first, so that a queued run does not start in the place of a stopped one.
    live = dict.fromkeys(at_work_in(runs))
    for control in live:
        if control.parent in live:
            control.stop("Its parent ended.")
        else:
            control.stop(reason, by_user=True)
    if not background.on_loop():
        wait([control.done for control in live], STOP_SECONDS)
