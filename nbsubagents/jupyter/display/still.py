"""What a notebook that is saved while a run is live keeps of it."""

import time
from collections.abc import Callable, Mapping
from uuid import uuid4

from nbsubagents.jupyter.display.subjects import Subject
from nbsubagents.runtime.api.run import Run
from nbsubagents.views.still import still_bundle

# It is the whole saved form, so it is drawn seldom, and the more so as a run goes on.
_REST_FACTOR = 200
_AT_LEAST_SECONDS, _SHARE_OF_AGE, _AT_MOST_SECONDS = 1, 0.1, 10


class Still:
    """A drawing of the work so far, which the widget hides for as long as it is on the page.

    A saved widget is only a reference into its kernel, and a front end shows an error for it in
    place of any other form in the same output. So the still has an output of its own.
    """

    def __init__(self, subject: Subject, write: Callable[[Mapping[str, object]], None]) -> None:
        self.mark = f"nbs-still-{uuid4().hex[:12]}"  # the class by which the widget hides it
        self._subject, self._write = subject, write
        self._due = self._began = time.monotonic()
        self._drawn = object()
        write({"text/plain": f"{subject.command} shows it as it is now."})

    def refresh(self) -> None:
        subject, now, began = self._subject, time.monotonic(), time.thread_time()
        if now < self._due or (work := subject.work()) == self._drawn:
            return
        self._drawn, is_run = work, isinstance(subject.item, Run)
        self._write(still_bundle(subject.bundle(), self.mark, of_one_run=is_run))
        by_age = min((now - self._began) * _SHARE_OF_AGE, _AT_MOST_SECONDS)
        rest = (time.thread_time() - began) * _REST_FACTOR
        self._due = now + max(_AT_LEAST_SECONDS, by_age, rest)

    def clear(self) -> None:
        """A kernel cannot remove one output, only empty it."""
        self._write({"text/plain": ""})
