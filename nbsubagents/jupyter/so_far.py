"""The notebook so far, for `--with-notebook`: cells, their output, and earlier reports."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from nbsubagents.briefing.earlier_work import questions_and_answers
from nbsubagents.files.notebooks import is_own, shown_by, source_of, steady
from nbsubagents.journal.state import RunState
from nbsubagents.jupyter.display_log import display_log, kept_of
from nbsubagents.jupyter.saved_notebook import SavedNotebook
from nbsubagents.models.credentials import redact
from nbsubagents.runtime.base.user.notebook_so_far import NotebookSoFar
from nbsubagents.schema.base import Json
from nbsubagents.schema.text import plural, without_middle

MAX_CHARS = 200_000
MAX_OUTPUT_CHARS = 4_000
MAX_TRACEBACK_CHARS = 20_000
MAX_MARKDOWN_CHARS = 20_000
MAX_PLOTS = 10
# What `%load_ext` prints on every Run All but the first.
_ALREADY_LOADED = re.compile(r"The \S+ extension is already loaded\. .*\n +%reload_ext \S+\n?")
_NOT_KEPT = "printed text and errors, which IPython keeps only from version 9.1"


def start_of_pass(shell: Any) -> int:
    """The number of the cell at which a repeated Run All began, or 0 if this is not one.

    The history then still has the cells below this one, which are no part of the notebook so far.
    """
    *earlier, running = shell.history_manager.input_hist_raw
    if running not in earlier:
        return 0
    above = earlier[1 : earlier.index(running)]  # the history begins with an empty entry
    start = len(earlier) - len(above)
    return start if above and earlier[start:] == above else 0


def _had_ended(run: RunState, as_of: float | None) -> bool:
    if run.finished and run.replayed and as_of is not None:
        return not run.started.at < as_of < run.finished.at
    return run.finished is not None


@dataclass
class _Piece:
    """A cell or an earlier report."""

    code_and_text: str  # without displays, and with only the last line of an error
    source: str | None = None
    # As a reader sees it: text, and pictures in base64, each with whether it is a picture.
    parts: list[tuple[bool, str]] = field(default_factory=list)
    displays: list[str] = field(default_factory=list)
    markdown: list[str] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(12 if is_picture else len(text) + 1 for is_picture, text in self.parts)


def notebook_so_far(
    shell: Any,
    saved: SavedNotebook | None,
    runs: Sequence[RunState],
    first_cell: int,
    as_of: float | None,
) -> NotebookSoFar:
    history, reader = shell.history_manager, _CellReader(shell, saved)
    *sources, running = history.input_hist_raw
    # A cell that ran twice stands once, in its latest place.
    latest = {source: number for number, source in enumerate(sources)}
    pieces = [
        reader.code_cell(source, number)
        for source, number in sorted(latest.items(), key=lambda pair: pair[1])
        if number >= first_cell
        and source.strip()
        and not is_own({"cell_type": "code", "source": source})
    ]
    ended = [run for run in runs if _had_ended(run, as_of)]
    reports = [
        f"Earlier brief:\n{run.started.brief}\n{questions_and_answers(run)}" for run in ended
    ]
    pieces += [_Piece(text, parts=[(False, text)]) for text in reports]
    compared = _newest_that_fit(pieces, lambda piece: len(piece.code_and_text))

    code = [piece.source for piece in compared if piece.source]
    above = saved.markdown_above(running, code) if saved else {}
    everything: list[_Piece] = []
    for piece in compared:
        everything += [*map(reader.markdown_cell, above.pop(piece.source, [])), piece]
    everything += map(reader.markdown_cell, above.pop(None, []))
    sent = _newest_that_fit(everything, lambda piece: piece.size)
    text, plots, older_plots = _written(sent)

    dropped = len(pieces) - len(compared) + len(everything) - len(sent)
    at_work = len(runs) - len(ended)
    lacks_text = bool(compared) and not _keeps_printed_text(history)
    omissions = {
        "Markdown that is not saved yet": saved is not None,
        "Markdown cells, since no saved notebook is known": saved is None,
        "widgets, HTML and interactive charts": True,
        "unsaved plots from before the extension was loaded": reader.missed_displays,
        _NOT_KEPT: lacks_text,
        f"{plural(at_work, 'run')} that had not ended yet": at_work,
        f"a part of {plural(reader.cut, 'long output or Markdown cell')}": reader.cut,
        f"{plural(older_plots, 'older plot')}, to stay within {MAX_PLOTS}": older_plots,
        f"{plural(dropped, 'older cell')}, to stay within {MAX_CHARS:,} characters": dropped,
    }
    left_out = "; ".join(words for words, holds in omissions.items() if holds)
    notice = [f"(These cells are shown without {_NOT_KEPT}.)"] * lacks_text
    return NotebookSoFar(
        text=_joined([*notice, *text]),
        plots=tuple(plots),
        left_out=f"It was given the notebook so far, without: {left_out}.",
        code_and_text=_joined([*notice, *(piece.code_and_text for piece in compared)]),
        displays=tuple(shown for piece in sent for shown in piece.displays),
        markdown=tuple(words for piece in sent for words in piece.markdown) if saved else None,
    )


def _joined(texts: list[str]) -> str:
    return redact("\n\n".join(texts)) or "(No cell has run yet.)"


def _newest_that_fit(pieces: list[_Piece], size: Callable[[_Piece], int]) -> list[_Piece]:
    kept, room = [], MAX_CHARS
    for piece in reversed(pieces):
        if size(piece) + 2 <= room:
            kept.append(piece)
            room -= size(piece) + 2
    return kept[::-1]


def _written(pieces: list[_Piece]) -> tuple[list[str], list[str], int]:
    """The text of each piece, the newest plots, and the number of older ones."""
    pictures = [data for piece in pieces for is_picture, data in piece.parts if is_picture]
    older = max(len(pictures) - MAX_PLOTS, 0)
    labels = iter(
        ["[A plot, not shown]"] * older + [f"[Plot {n}]" for n in range(1, MAX_PLOTS + 1)]
    )
    texts = [
        "\n".join(next(labels) if is_picture else text for is_picture, text in piece.parts)
        for piece in pieces
    ]
    return texts, pictures[older:], older


class _CellReader:
    def __init__(self, shell: Any, saved: SavedNotebook | None) -> None:
        self._history, self._log, self._saved = shell.history_manager, display_log(shell), saved
        self.cut = 0
        self.missed_displays = False

    def code_cell(self, source: str, number: int) -> _Piece:
        printed, value, error = self._texts(number)
        last_line = f"{error['ename']}: {error['evalue']}" if error else ""
        output = _tidied(printed + value + last_line)
        if len(output) > MAX_OUTPUT_CHARS:
            output = f"{output[:MAX_OUTPUT_CHARS]}\n[cut]"
        piece = _Piece(f"Cell:\n{source}" + (f"\nOutput:\n{output}" if output else ""), source)

        displays = self._displays(source, number)
        piece.displays = [text for _, text in displays]
        parts = [(False, self._within(_tidied(printed + value), MAX_OUTPUT_CHARS)), *displays]
        if error:
            failure = shown_by({"outputs": [{"output_type": "error", **error}]})
            parts += [(False, self._within(text, MAX_TRACEBACK_CHARS)) for _, text in failure]
        parts = [part for part in parts if part[1]]
        piece.parts = [(False, f"Cell:\n{source}" + "\nOutput:" * bool(parts)), *parts]
        return piece

    def markdown_cell(self, cell: Json) -> _Piece:
        text = self._within(source_of(cell).strip(), MAX_MARKDOWN_CHARS)
        parts = [(False, f"Markdown cell:\n{text}"), *(part for part in shown_by(cell) if part[0])]
        return _Piece("", parts=parts, markdown=[text for _, text in parts])

    def _texts(self, number: int) -> tuple[str, str, Json | None]:
        """What a cell printed, its last value, and its error."""
        history = self._history
        value: str = history.output_hist_reprs.get(number, "")
        if not _keeps_printed_text(history):
            return "", value, None
        bundles = [output.bundle for output in history.outputs.get(number, [])]
        printed = "".join("".join(bundle["stream"]) for bundle in bundles if "stream" in bundle)
        return printed, value, history.exceptions.get(number)

    def _displays(self, source: str, number: int) -> list[tuple[bool, str]]:
        results = [
            kept_of(output.bundle)
            for output in getattr(self._history, "outputs", {}).get(number, [])
            if output.output_type == "execute_result"
        ]
        parts = [part for part in _shown_in(results) if part[0]]  # its text is the last value
        if number >= self._log.first_cell:
            parts += _shown_in(self._log.of_cell(number))
        elif self._saved and (cell := self._saved.cell_as_run(source, number)):
            parts += [part for part in shown_by(cell) if part[0]]
        else:
            self.missed_displays |= "load_ext nbsubagents" not in source
        # A figure that is a cell's last value is displayed as well, and is still one plot.
        return [
            (is_picture, text if is_picture else self._within(steady(text), MAX_OUTPUT_CHARS))
            for is_picture, text in dict.fromkeys(parts)
        ]

    def _within(self, text: str, limit: int) -> str:
        self.cut += len(text) > limit
        return without_middle(text, limit)


def _shown_in(bundles: list[Json]) -> list[tuple[bool, str]]:
    return shown_by({"outputs": [{"data": bundle} for bundle in bundles]})


def _tidied(output: str) -> str:
    return steady(_ALREADY_LOADED.sub("", output)).strip()


def _keeps_printed_text(history: Any) -> bool:
    return hasattr(history, "outputs")
