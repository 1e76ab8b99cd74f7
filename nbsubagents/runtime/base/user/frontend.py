"""How the runtime reaches the user. The base class serves scripts; `jupyter` installs its own."""

import asyncio
import math
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from nbsubagents.journal.state import Live
from nbsubagents.runtime.base.user import terminal
from nbsubagents.runtime.base.user.notebook_so_far import NotebookSoFar
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.question import Question
from nbsubagents.views.card import question_bundle
from nbsubagents.views.text.inert import visible


class Frontend:
    def can_ask(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty()

    def ask(self, question: Question, deadline: float = math.inf) -> None:
        """Put a question to the user, on the thread that is waiting for a run.

        The prompt ends when the question does, or when `time.monotonic()` reaches the deadline.
        """

        def is_wanted() -> bool:
            return not question.reply.done() and time.monotonic() < deadline

        self.present(question)
        options = ", ".join(f"[{key}] {label}" for key, label in question.choices.items())
        while (typed := self.read_line(f"{options}> ", is_wanted)) is not None:
            answer = choice_for(typed) if question.choices else typed
            if answer in question.choices or not question.choices:
                if question.answer(answer):
                    return
                break
        asker = visible(question.asker)
        self.withdraw(f"The request from {asker} was withdrawn, because {_why_not(question)}.")

    def read_line(self, prompt: str, is_wanted: Callable[[], bool]) -> str | None:
        return terminal.read_line(prompt, is_wanted)

    def withdraw(self, reason: str) -> None:
        sys.stderr.write(f"{reason}\n")

    def present(self, question: Question) -> None:
        sys.stderr.write(f"{question_bundle(question)['text/plain']}\n")

    def tick(self) -> None:
        """Called about ten times a second by a waiting thread, and when its wait ends."""

    def insert_cell(self, code: str, *, again: bool = False) -> None:
        """Offer code as a new cell, where there are cells. Only `again` makes a second copy."""

    def variables(self) -> Mapping[str, object]:
        """The user's own variables."""
        return {}

    def document(self) -> Path | str | None:
        """The file that the user's code is in or, where it has none, some other lasting name."""
        script = getattr(sys.modules.get("__main__"), "__file__", None)
        return Path(script) if script else None

    def notebook(self, brief: str, as_of: float | None = None) -> NotebookSoFar:
        """The notebook so far.

        With `as_of`, it lacks the reports of replayed runs that were still at work at that time.
        """
        raise InputError("with_notebook needs a notebook, and this is not running in one.")


def _why_not(question: Question) -> str:
    if not question.reply.done():
        return "the wait has timed out; the run still needs an answer"
    return "its run has ended" if question.reply.cancelled() else "it was answered elsewhere"


def choice_for(typed: str) -> str:
    words = {"yes": "y", "no": "n", "launch": "l", "kernel": "k", "": "n"}
    word = typed.strip().casefold()
    return words.get(word, word)


_current = Frontend()
_pending: list[Question] = []


def use(frontend: Frontend) -> None:
    global _current
    _current = frontend


def current() -> Frontend:
    return _current


def pending() -> list[Question]:
    """Every run's open questions: any wait serves them all, so none can block another."""
    return [question for question in list(_pending) if not question.reply.done()]


async def answer_to(question: Question, asker: Live) -> str | None:
    """Wait for the user's answer. It is None if the cell that is waiting cannot ask."""
    asker.questions.append(question)
    _pending.append(question)
    try:
        await asyncio.wait([asyncio.wrap_future(question.reply)])
        return None if question.reply.cancelled() else question.reply.result()
    finally:
        question.reply.cancel()
        _pending.remove(question)
        asker.questions.remove(question)
