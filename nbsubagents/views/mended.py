"""The part of a card that shows what `%fix` made of a failed cell."""

import difflib
import json

from nbsubagents.schema.events import Started
from nbsubagents.schema.fixing import MendedCell
from nbsubagents.views.text.inert import visible


class MendedView:
    def __init__(self, started: Started, cell: MendedCell) -> None:
        self.cell = cell
        self.shared = ", ".join(variable.name for variable in started.shared) or "nothing"
        self._before = started.fixes.source if started.fixes else ""

    @property
    def verdict(self) -> str:
        if not self.cell.source:
            return "The agent wrote no mended cell."
        if not self.cell.ran:
            return f"The mended cell did not run. {self.cell.problem}"
        if not self.diff:
            return "The agent changed nothing. As it is, the cell ran in a fresh process."
        return "The mended cell ran with no error, in a fresh process, on copies of your variables."

    @property
    def diff(self) -> str:
        if not self.cell.source:
            return ""
        before, after = self._before.splitlines(), self.cell.source.splitlines()
        lines = list(difflib.unified_diff(before, after, lineterm=""))[3:]  # without its headings
        return "\n".join("…" if line.startswith("@@") else line for line in lines)

    @property
    def insert_arguments(self) -> str:
        commands = ["notebook:insert-cell-below", "notebook:replace-selection"]
        return json.dumps({"commands": commands, "args": {"text": visible(self.cell.to_insert())}})
