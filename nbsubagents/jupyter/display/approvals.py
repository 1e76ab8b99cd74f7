"""The requests of a live view. An answer must reach the request that the user read."""

import time
from weakref import WeakKeyDictionary

from nbsubagents.jupyter.display.canvas import Canvas, Widget
from nbsubagents.schema.question import Question
from nbsubagents.views.render import fragment

# A request can appear under the pointer, so its buttons are dead for longer than a double click.
_DEAD_SECONDS = 1.5
_CHOSEN = "Chosen. It takes effect once no cell is running. You can choose again until then."
# A request can be in a card and in the tree. This has the id of the buttons last clicked, and when.
_last_clicks: WeakKeyDictionary[Question, tuple[str, float]] = WeakKeyDictionary()


class Approvals:
    """One request at a time, below a line for the last one that was answered here.

    A browser redraws every child of a box after the first that changed, and the focus is then
    lost. So a request that was answered keeps its place, and is later emptied but not removed.
    """

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._requests, self._more = canvas.make("VBox"), canvas.make("HTML")
        self._open: RequestBox | None = None
        self._answered: RequestBox | None = None
        self.box = canvas.make("VBox", children=[self._requests, self._more])

    def show(self, questions: list[Question]) -> None:
        canvas, boxes = self._canvas, list(self._requests.children)
        note = f"{len(questions) - 1:,} more waiting." if len(questions) > 1 else ""
        if questions and canvas.attention.prompting:
            # The kernel is held by that prompt, and would not hear a button.
            questions, note = [], "Answer the prompt in the cell that is waiting."
        if self._open and self._open.question not in questions:
            if self._open.was_used:
                self._leave_receipt(self._open)
            else:
                boxes.pop()
            self._open = None
        if self._open:
            self._open.refresh()
        elif questions:
            self._open = (ChoiceBox if questions[0].choices else ReplyBox)(canvas, questions[0])
            boxes.append(self._open.box)
        canvas.fill(self._requests, boxes)
        canvas.set(self._more, "value", note and fragment("parts", "quiet", note))

    def _leave_receipt(self, request: "RequestBox") -> None:
        if self._answered:
            self._canvas.fill(self._answered.box, [])
        self._answered = request
        request.shrink()


class RequestBox:
    """Its inputs are its own, so a late click cannot answer another question."""

    def __init__(self, canvas: Canvas, question: Question, inputs: list[Widget]) -> None:
        self.question = question
        self.was_used = False  # the question was answered here
        self._canvas = canvas
        self._text = canvas.make("HTML", value=fragment("parts", "question", question))
        self._row = canvas.make("HBox", "nbs-controls", children=inputs)
        chosen = canvas.make("HTML", "nbs-chosen", value=fragment("parts", "quiet", _CHOSEN))
        self.box = canvas.make("VBox", "nbs-approval", children=[self._text, self._row, chosen])

    def refresh(self) -> None:
        """Called at each drawing while the question is open."""

    def shrink(self) -> None:
        self._canvas.set(self._text, "value", fragment("parts", "receipt", self.question))
        self._canvas.set(self.box, "_dom_classes", ("nbs-answered",))

    def _give(self, answer: str) -> None:
        self.was_used |= self.question.answer(answer)


class ReplyBox(RequestBox):
    def __init__(self, canvas: Canvas, question: Question) -> None:
        text = canvas.make("Textarea", placeholder="Your reply", rows=3, continuous_update=False)
        reply = canvas.button("Reply", lambda: self._give(text.value))
        super().__init__(canvas, question, [text, reply])


class ChoiceBox(RequestBox):
    """Toggle buttons, because the browser marks the chosen one with no help from the kernel."""

    def __init__(self, canvas: Canvas, question: Question) -> None:
        self._options = [(label, key) for key, label in question.choices.items()]
        self._buttons: Widget = None
        self._wakes_at = time.monotonic() + _DEAD_SECONDS
        dead = canvas.make("ToggleButtons", options=self._options, value=None, disabled=True)
        super().__init__(canvas, question, [dead])

    def refresh(self) -> None:
        if self._buttons is None:
            self._wake_if_due()
            return
        clicked, heard_at = _last_clicks.get(self.question, ("", 0))
        is_last = clicked == self._buttons.model_id
        if is_last and self._buttons.value and self._canvas.attention.has_caught_up(heard_at):
            self._give(self._buttons.value)

    def _wake_if_due(self) -> None:
        if time.monotonic() >= self._wakes_at:
            canvas = self._canvas
            self._buttons = canvas.make("ToggleButtons", options=self._options, value=None)
            self._buttons.on_msg(canvas.handler(self._clicked))
            canvas.fill(self._row, [self._buttons])

    def _clicked(self) -> None:
        """Clicks made during a cell arrive one by one after it, and only the last may count."""
        if self.was_used:  # the mark stays on the answer that counted
            self._buttons.value = self.question.reply.result()
        else:
            _last_clicks[self.question] = self._buttons.model_id, time.monotonic()
            self.refresh()
