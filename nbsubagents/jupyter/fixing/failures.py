"""Remembers the cell that last failed. It is loaded with the extension, so it imports little."""

import re
import traceback
from dataclasses import dataclass, field
from typing import Any

from nbsubagents.schema.errors import SubagentsError

# A cell of nothing but these is about another cell, so its own failure replaces none.
_ASKS = re.compile(r"\s*(?:#|(?:\w+ *= *)?%fix\b|%(?:re)?load_ext nbsubagents\b)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CELL_FILE = re.compile(r"ipykernel_\d+[/\\]\d+\.py$|ipython-input-\d")
_FILE = re.compile(r'File "([^"]+)"')


@dataclass
class Failure:
    source: str
    error: str  # the name of the exception's class
    traceback: str
    line: int | None  # of the cell, where it stopped; 0 if none of it ran
    cell_id: str | None = None
    is_ours: bool = False  # this package raised it, with a message that says what to do
    mended: set[str] = field(default_factory=set)  # the cells that `%fix` has offered for it
    # By the line of each `%fix` that was answered: the digests of the variables that it shared.
    answered: dict[str, dict[str, str]] = field(default_factory=dict)


class Failures:
    """Only text is kept, since an exception would keep the variables of all its frames alive."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self.last = _from_history(shell.history_manager)
        self.was_settled = False

    def after_cell(self, result: Any) -> None:
        if result is None or not result.info.store_history:
            return
        source, cell_id = _trimmed(result.info.raw_cell), getattr(result.info, "cell_id", None)
        error = (
            result.error_in_exec if result.error_before_exec is None else result.error_before_exec
        )
        if error is None:
            last = self.last
            if last and (source in (last.source, *last.mended) or cell_id == (last.cell_id or "")):
                self.last, self.was_settled = None, True
        elif not _only_asks(source):
            text, line = self._describe(error)
            line = line if result.error_before_exec is None else 0
            is_ours = isinstance(error, SubagentsError)
            # Python 3.13 has a private kind of SyntaxError.
            kind = next(cls.__name__ for cls in type(error).__mro__ if cls.__name__[0] != "_")
            self.last = Failure(source, kind, text, line, cell_id, is_ours)

    def _describe(self, error: BaseException) -> tuple[str, int | None]:
        """The whole traceback, without the names of files that differ from kernel to kernel."""
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is not self._shell.user_global_ns:
            frames = frames.tb_next  # IPython's own, above the cell
        own = frames.tb_frame.f_code.co_filename if frames else getattr(error, "filename", None)

        def rename(found: re.Match[str]) -> str:
            if found[1] == own:
                return "This cell"
            return "An earlier cell" if _CELL_FILE.search(found[1]) else found[0]

        text = "".join(traceback.format_exception(type(error), error, frames))
        return _FILE.sub(rename, text), frames.tb_lineno if frames else None


def _from_history(history: Any) -> Failure | None:
    """A cell that failed before the extension was loaded. IPython keeps those from version 9.1."""
    sources = list(map(_trimmed, getattr(history, "input_hist_raw", [])))
    for number, stored in sorted(getattr(history, "exceptions", {}).items(), reverse=True):
        if number >= len(sources) or _only_asks(sources[number]):
            continue
        if sources[number] in sources[number + 1 :]:  # it has run since, with no error
            return None
        text = _COLOUR.sub("", "\n".join(stored["traceback"]))
        line = re.search(rf"Cell In\[{number}\], line (\d+)", text)
        return Failure(sources[number], stored["ename"], text, int(line[1]) if line else None)
    return None


def _only_asks(source: str) -> bool:
    lines = filter(str.strip, source.splitlines())
    return source.startswith("%%fix") or all(map(_ASKS.match, lines))


def _trimmed(source: str) -> str:
    """IPython, too, counts a cell's lines from the first that is not blank."""
    return re.sub(r"\A\s*\n", "", source).rstrip()
