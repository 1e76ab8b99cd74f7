"""Code that is offered to the user as a new cell."""

from collections.abc import Mapping
from typing import Any

from nbsubagents.runtime.base.user import frontend
from nbsubagents.views.text.inert import code_block, visible


class CellText(str):
    """The text of a cell. It is an ordinary string, but a notebook shows it as code."""

    def _repr_mimebundle_(self, **_: object) -> Mapping[str, str]:
        return {"text/markdown": code_block(self, "python"), "text/plain": visible(self)}

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """IPython prefers its own printer for strings to the plain text above."""
        printer.text(visible(self))


def offer(code: str, *, again: bool) -> CellText:
    """Insert the code below the running cell, unless the notebook has it already."""
    frontend.current().insert_cell(code, again=again)
    return CellText(code)
