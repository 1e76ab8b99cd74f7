"""How the runtime reaches the user of a notebook or of terminal IPython."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from IPython.core.getipython import get_ipython

from nbsubagents.jupyter.display.displays import Displays
from nbsubagents.jupyter.display.outputs import Slot
from nbsubagents.jupyter.document import open_notebook
from nbsubagents.jupyter.inserting import Inserter
from nbsubagents.jupyter.prompt import read_line
from nbsubagents.jupyter.saved_notebook import SavedNotebook
from nbsubagents.jupyter.so_far import notebook_so_far, start_of_pass
from nbsubagents.runtime.api.batch import controls_of
from nbsubagents.runtime.api.subagents import at_work, default
from nbsubagents.runtime.base.user import frontend
from nbsubagents.runtime.base.user.frontend import Frontend
from nbsubagents.runtime.base.user.notebook_so_far import NotebookSoFar
from nbsubagents.runtime.base.user.waiting import wait_for
from nbsubagents.schema.question import Question
from nbsubagents.views.card import question_bundle


class NotebookFrontend(Frontend):
    def __init__(self, shell: Any) -> None:
        self.shell, self.displays = shell, Displays(shell)
        self._inserter = Inserter(shell)
        self._request = Slot(shell)  # where the latest prompt's request is shown
        self._launched_in: WeakKeyDictionary[object, int] = WeakKeyDictionary()  # by cell number
        shell.events.register("post_run_cell", self._after_cell)

    def can_ask(self) -> bool:
        return not self.displays.headless if self.displays.in_kernel else super().can_ask()

    def ask(self, question: Question, deadline: float = math.inf) -> None:
        self.displays.attention.prompting = True
        try:
            super().ask(question, deadline)
        finally:
            self.displays.attention.prompting = False

    def read_line(self, prompt: str, is_wanted: Callable[[], bool]) -> str | None:
        if self.displays.in_kernel:
            return read_line(self.shell.kernel, prompt, is_wanted)
        return super().read_line(prompt, is_wanted)

    def withdraw(self, reason: str) -> None:
        # A kernel cannot take the box away, and JupyterLab runs no cell while it is there.
        box = " If its box is still showing, press Enter there to close it."
        self._request.write({"text/plain": reason + box * self.displays.in_kernel})

    def present(self, question: Question) -> None:
        self._request = Slot(self.shell)
        self._request.write(question_bundle(question))

    def tick(self) -> None:
        self.displays.tick()

    def insert_cell(self, code: str, *, again: bool = False) -> None:
        self._inserter.insert(code, SavedNotebook.read(self.document()), again=again)

    def variables(self) -> Mapping[str, object]:
        hidden = self.shell.user_ns_hidden
        own = list(self.shell.user_ns.items())
        return {name: value for name, value in own if name[0] != "_" and name not in hidden}

    def document(self) -> Path | str | None:
        return open_notebook(self.shell, headless=self.displays.headless)

    def notebook(self, brief: str, as_of: float | None = None) -> NotebookSoFar:
        first_cell = start_of_pass(self.shell)
        states = [
            control.state
            for item in default().runs.launched
            if self._launched_in.get(item, first_cell) >= first_cell
            for control in controls_of(item)
        ]
        earlier = [state for state in states if state.started.brief != brief]
        saved = SavedNotebook.read(self.document())
        return notebook_so_far(self.shell, saved, earlier, first_cell, as_of)

    def _after_cell(self, _: object) -> None:
        for item in default().runs.launched:
            self._launched_in.setdefault(item, len(self.shell.history_manager.input_hist_raw) - 1)
        # Headless, any cell may be the last, and whatever comes after the last one is lost.
        if self.displays.headless:
            try:
                while controls := at_work():
                    wait_for(controls[0].has_ended)
            except KeyboardInterrupt:
                for control in at_work():
                    control.stop("The kernel was interrupted.", by_user=True)
        self.displays.end_finished()


def attach(shell: Any) -> NotebookFrontend:
    current = frontend.current()
    if not (isinstance(current, NotebookFrontend) and current.shell is shell):
        current = NotebookFrontend(shell)
        frontend.use(current)
    return current


def attach_to_running_shell() -> None:
    if shell := get_ipython():
        attach(shell)
