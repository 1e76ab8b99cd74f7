"""One cell output that follows a subject to its end, in each kind of front end."""

import threading
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from nbsubagents.jupyter.display.attention import Attention
from nbsubagents.jupyter.display.still import Still
from nbsubagents.jupyter.display.subjects import Subject
from nbsubagents.schema.base import Json
from nbsubagents.views.render import fragment
from nbsubagents.views.styles import LIVE
from nbsubagents.views.text.inert import visible

if TYPE_CHECKING:
    from nbsubagents.jupyter.display.canvas import Canvas
    from nbsubagents.jupyter.display.panels import Panel

_WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
_FRAME_SECONDS = 0.25
# Five messages a second on average, so that even a burst stays within ten.
_MESSAGE_SECONDS = 0.2
# Drawing holds the GIL, so it rests this many times as long as it worked.
_REST_FACTOR = 30


class Slot:
    """A place in a cell's output that can be written again."""

    def __init__(self, shell: Any) -> None:
        # Kept, because a later `%%capture` swaps the shell's publisher.
        self._publisher = shell.display_pub
        self._id = uuid4().hex
        self._written = False

    def show(self, subject: Subject) -> None:
        self.write(subject.bundle(), subject.summary())

    def write(self, data: Mapping[str, object], summary: Json | None = None) -> None:
        self._publisher.publish(
            data,
            # Searches and forks know our cards by this key.
            metadata={"nbsubagents": summary or {}},
            transient={"display_id": self._id},
            update=self._written,
        )
        self._written = True


class Output:
    """A line now and the finished form later: all that a headless run keeps."""

    def __init__(self, shell: Any, subject: Subject) -> None:
        self.subject = subject
        self.ended = False
        self._slot = Slot(shell)
        self._lock = threading.RLock()
        self._slot.write({"text/plain": subject.line()})

    def tick(self) -> None:
        """Called while a cell waits."""
        self.end_if_finished()

    def end_if_finished(self) -> None:
        if not self.subject.live:
            self.end()

    def end(self) -> None:
        with self._lock:
            if not self.ended:
                self.ended = True
                self._write_last()

    def _write_last(self) -> None:
        self._slot.show(self.subject)


class TerminalOutput(Output):
    """A terminal cannot redraw, so it gets a line when the work changes, and a sign of life."""

    def __init__(self, shell: Any, subject: Subject) -> None:
        super().__init__(shell, subject)
        self._began = self._said_at = time.monotonic()
        self._said = subject.line()

    def tick(self) -> None:
        super().tick()
        now = time.monotonic()
        if self.ended or now - self._said_at < 2:
            return
        line = self.subject.line()
        if line != self._said or now - self._said_at > 20:
            self._said, self._said_at = line, now
            self._slot.write({"text/plain": f"{line} · {now - self._began:.0f} s"})


class WidgetOutput(Output):
    """The ticker's thread builds the widgets, so the launching cell does not wait for them."""

    def __init__(self, shell: Any, subject: Subject, attention: Attention) -> None:
        super().__init__(shell, subject)
        self._attention, self._shown_at = attention, time.monotonic()
        self._canvas: Canvas | None = None
        self._panel: Panel | None = None
        self._root: Any = None
        self._due = 0.0
        self._was_seen = False
        self._still = Still(subject, Slot(shell).write)

    def draw(self) -> None:
        with self._lock:
            self.end_if_finished()
            if self.ended or time.monotonic() < self._due:
                return
            if self._canvas is None or self._panel is None:
                self._open()
                return
            began, self._canvas.updates = time.thread_time(), 0
            self._panel.refresh()
            rest = (time.thread_time() - began) * _REST_FACTOR
            pause = max(_FRAME_SECONDS, self._canvas.updates * _MESSAGE_SECONDS, rest)
            self._due = time.monotonic() + pause
            self._still.refresh()

    def fail(self, error: Exception) -> None:
        with self._lock:
            self.ended = True
            self._slot.write({"text/plain": visible(f"This could not be drawn: {error!r}")})
            self._still.clear()
            self.close()

    def close(self) -> None:
        with self._lock:
            if self._canvas:
                self._canvas.close()
            self._canvas = self._panel = self._root = None

    def _open(self) -> None:
        from nbsubagents.jupyter.display.canvas import Canvas
        from nbsubagents.jupyter.display.panels import panel_for

        canvas = self._canvas = Canvas(self._lock, self._attention, self._shown_at)
        canvas.write_again = self._write_again
        self._panel = panel_for(canvas, self.subject)
        self._panel.refresh()
        styles = canvas.make("HTML", value=fragment("parts", "live_styles", self._still.mark))
        self._root = canvas.make(
            "VBox",
            *("nbsubagents", LIVE, "tex2jax_ignore", "mathjax_ignore"),
            children=[styles, self._panel.box],
            _view_count=0,
        )
        self._root.observe(self._count_views, "_view_count")
        view = {"version_major": 2, "version_minor": 0, "model_id": self._root.model_id}
        self._still.refresh()  # first, so that the widget is never saved without it
        self._slot.write({"text/plain": "", _WIDGET_MIME: view})
        self._due = time.monotonic() + 4 * _MESSAGE_SECONDS

    def _write_last(self) -> None:
        # With no widget type in it, so a saved notebook refers to nothing in this kernel.
        last = self.subject.bundle(self._panel.selected if self._panel else None)
        summary = self.subject.summary()
        self._still.clear()  # while the widget is there to hide it
        self._slot.write(last, summary)
        if not (self._canvas and self._panel and self._was_seen):
            self.close()
            return
        # A page that was reloaded, or is opened again later, does not know the slots and sees
        # only the widget. So the widget shows the report too, until its last view goes.
        self._panel.refresh()
        note = self._canvas.make("HTML", value=fragment("parts", "unsaved", self.subject.command))
        self._canvas.fill(self._root, [*self._root.children, note])

    def _write_again(self) -> None:
        if self.ended:
            self._slot.show(self.subject)

    def _count_views(self, change: Any) -> None:
        self._was_seen = True
        if self.ended and not change.new:
            self.close()
