"""How the runtime reaches the user. The base class serves scripts; `jupyter` installs its own."""

import asyncio
import sys
from collections.abc import Mapping
from pathlib import Path

from nbsubagents.journal.state import Live
from nbsubagents.runtime.base.notebook_so_far import NotebookSoFar
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.question import Question
from nbsubagents.views.card import question_bundle


class Frontend:
    def can_ask(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty()

    def ask(self, question: Question) -> None:
        """Put a question to the user, on the thread that is waiting for a run."""
        self.present(question)
        options = ", ".join(f"[{key}] {label}" for key, label in question.choices.items())
        while not question.reply.done():
            typed = input(f"{options}> ")
            if not question.choices:
                question.answer(typed)
            elif (key := choice_for(typed)) in question.choices:
                question.answer(key)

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
