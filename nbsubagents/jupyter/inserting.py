"""Puts code below the running cell, unless the notebook has that code already."""

import re
from typing import Any

from nbsubagents.jupyter.saved_notebook import SavedNotebook

# Opening comments warn of the variables that a cell overwrites, so they change once it has run.
_OPENING_COMMENTS = re.compile(r"\A(?:[ \t]*(?:#.*)?\n)+")
_HAS_IT = (
    "The notebook already has this code, so it was not inserted. "
    "If you deleted that cell, the run's to_cell(again=True) puts it back."
)


class Inserter:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._inserted: set[str] = set()
        self._pending: dict[str, str] = {}  # what the running cell has offered, by its code alone
        shell.events.register("post_run_cell", self._after_cell)

    def insert(self, text: str, saved: SavedNotebook | None, *, again: bool) -> None:
        code = _code_of(text)
        if not again and code in self._known(saved):
            print(_HAS_IT)
            return
        self._pending[code] = text
        # A front end takes one insertion from each cell, and the latest replaces the others.
        self._shell.set_next_input("\n\n".join(self._pending.values()))

    def _known(self, saved: SavedNotebook | None) -> set[str]:
        """A kernel cannot see its notebook: only what it inserted, what it ran, and the file."""
        sources = [*self._shell.history_manager.input_hist_raw, *(saved.code() if saved else [])]
        return self._inserted | set(map(_code_of, sources))

    def _after_cell(self, result: Any) -> None:
        if result is not None and result.success:  # or the front end drops the insertion
            self._inserted.update(self._pending)
        self._pending.clear()


def _code_of(text: str) -> str:
    return _OPENING_COMMENTS.sub("", text).strip() or text.strip()  # it may be all comments
