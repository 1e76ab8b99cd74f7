"""The controls of a live view, which steer and stop."""

import threading
import time
from collections.abc import Callable
from functools import partial

from nbsubagents.jupyter.display.canvas import Canvas, Widget
from nbsubagents.runtime.api.run import Run, control_of
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.events import Noted
from nbsubagents.schema.text import one_line
from nbsubagents.views.render import fragment

_OWN_CELL = "Controls appear when this cell ends. To stop %%agent, interrupt the kernel."
_OTHER_CELL = "A cell is running. The kernel may not hear buttons until it ends."
# On Enter the browser reports the key first, and then the text if that has changed.
_TEXT_USUALLY_SECONDS, _TEXT_AT_MOST_SECONDS = 0.5, 5


class Controls:
    """A row of inputs, and a line that says what came of them or why they go unheard."""

    def __init__(self, canvas: Canvas, inputs: list[Widget]) -> None:
        self._canvas = canvas
        self._row = canvas.make("HBox", "nbs-controls", children=inputs)
        self._note = canvas.make("HTML")
        self._receipt = ""
        self.box = canvas.make("VBox", children=[self._note])

    def refresh(self) -> None:
        canvas = self._canvas
        if canvas.attention.in_cell_since(canvas.shown_at):
            children, note = [self._note], _OWN_CELL
        else:
            children = [self._row, self._note]
            note = _OTHER_CELL if canvas.attention.busy else self._receipt
        canvas.set(self.box, "children", tuple(children))
        canvas.set(self._note, "value", _quiet(note))

    def attempt(self, action: Callable[[], object], receipt: str = "") -> bool:
        """An error raised in a widget's callback would go to a log that nobody has open."""
        try:
            action()
        except SubagentsError as error:
            self._receipt = str(error)
            return False
        self._receipt = receipt
        return True


class Steering(Controls):
    def __init__(self, canvas: Canvas, run: Run) -> None:
        self._run = run
        self._expect_text_until = 0.0
        # Sent whole, on Enter or on leaving the box: a busy kernel gets keystrokes late.
        self._text = canvas.make("Text", placeholder="Tell it something", continuous_update=False)
        self._text.on_msg(canvas.handler(self._submitted))
        self._text.observe(canvas.handler(self._send), "value")
        stop = canvas.button("Stop", partial(self.attempt, run.stop))
        send = canvas.button("Send", self._submitted)
        canvas.heard_late |= {self._text, send}
        super().__init__(canvas, [self._text, send, stop])

    def _submitted(self) -> None:
        self._expect_text_until = time.monotonic() + _TEXT_AT_MOST_SECONDS
        threading.Timer(_TEXT_USUALLY_SECONDS, self._canvas.handler(self._send)).start()

    def _send(self) -> None:
        text = self._text.value.strip()
        if text and time.monotonic() < self._expect_text_until:
            self._expect_text_until = 0.0
            receipt = f"Sent for its next turn: {one_line(text, 200)}"
            if not self._run.status.live:
                self._keep_undelivered(text)
            elif self.attempt(partial(self._run.tell, text), receipt):
                self._canvas.set(self._text, "value", "")

    def _keep_undelivered(self, text: str) -> None:
        """It was meant to steer work that is over, so the user decides whether to pay for more."""
        run, control = self._run, control_of(self._run)
        note = (
            "Your message was not delivered, because the run ended before the kernel heard it. "
            f"To send it now: %agents tell {run.id} {control.store.redact(text)}"
        )
        control.state.notes.append(Noted(text=note))
        self._canvas.write_again()


def _quiet(text: str) -> str:
    return text and fragment("parts", "quiet", text)
