"""The parts of a live view that take input: approvals, and the controls that steer and stop."""

import threading
import time
from collections.abc import Callable
from functools import partial

from nbsubagents.jupyter.display.canvas import Canvas, Stack, Widget
from nbsubagents.runtime.api.run import Run, control_of
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.events import Noted
from nbsubagents.schema.question import Question
from nbsubagents.schema.text import one_line
from nbsubagents.views.render import fragment

_OWN_CELL = "Controls appear when this cell ends. To stop %%agent, interrupt the kernel."
_OTHER_CELL = "A cell is running. The kernel may not hear buttons until it ends."
# On Enter the browser reports the key first, and then the text if that has changed.
_TEXT_USUALLY_SECONDS, _TEXT_AT_MOST_SECONDS = 0.5, 5


class Approvals:
    """One question at a time. Its buttons are its own, so a late click cannot answer another."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._stack = Stack(canvas, self._draw)
        self._more = canvas.make("HTML")
        self._shown: list[Question] = []
        self.box = canvas.make("VBox", children=[self._stack.box, self._more])

    def show(self, questions: list[Question]) -> None:
        if self._canvas.attention.prompting:
            # The kernel is held by that prompt, and would not hear a button.
            self._shown, note = [], "Answer the prompt in the cell that is waiting."
        else:
            self._shown = [q for q in self._shown if q in questions] or questions[:1]
            note = f"{len(questions) - 1:,} more waiting." if len(questions) > 1 else ""
        self._stack.show(self._shown)
        self._canvas.set(self._more, "value", _quiet(note if questions else ""))

    def _draw(self, question: Question) -> Widget:
        canvas = self._canvas
        inputs = [
            canvas.button(label, partial(question.answer, key), *["nbs-primary"][: index == 0])
            for index, (key, label) in enumerate(question.choices.items())
        ]
        if not inputs:
            text = canvas.make(
                "Textarea", placeholder="Your reply", rows=3, continuous_update=False
            )
            inputs = [text, canvas.button("Reply", lambda: question.answer(text.value))]
        asked = canvas.make("HTML", value=fragment("parts", "question", question))
        row = canvas.make("HBox", "nbs-controls", children=inputs)
        return canvas.make("VBox", "nbs-approval", children=[asked, row])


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
