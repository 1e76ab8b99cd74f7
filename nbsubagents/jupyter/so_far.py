"""The notebook so far, for `--with-notebook`: executed cells, their text, and earlier reports."""

import re
from collections.abc import Sequence
from typing import Any

from nbsubagents.briefing.messages import child_report
from nbsubagents.files.notebooks import is_own, steady
from nbsubagents.journal.state import RunState
from nbsubagents.models.credentials import redact
from nbsubagents.schema.text import plural

MAX_CHARS = 200_000
MAX_OUTPUT_CHARS = 4_000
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


def notebook_so_far(
    shell: Any, runs: Sequence[RunState], first_cell: int, as_of: float | None
) -> tuple[str, list[str]]:
    history = shell.history_manager
    # A cell that ran twice stands once, in its latest place. The last entry is the running cell.
    latest = {source: number for number, source in enumerate(history.input_hist_raw[:-1])}
    pieces, cut_outputs = [], 0
    for source, number in sorted(latest.items(), key=lambda pair: pair[1]):
        if (
            number < first_cell
            or not source.strip()
            or is_own({"cell_type": "code", "source": source})
        ):
            continue
        output = steady(_ALREADY_LOADED.sub("", _output(history, number))).strip()
        if len(output) > MAX_OUTPUT_CHARS:
            output, cut_outputs = f"{output[:MAX_OUTPUT_CHARS]}\n[cut]", cut_outputs + 1
        pieces.append(f"Cell:\n{source}" + (f"\nOutput:\n{output}" if output else ""))
    ended = [run for run in runs if _had_ended(run, as_of)]
    pieces += [f"Earlier brief:\n{run.started.brief}\n{child_report(run)}" for run in ended]
    kept, room = [], MAX_CHARS
    for piece in reversed(pieces):
        if len(piece) + 2 <= room:
            kept.append(piece)
            room -= len(piece) + 2
    dropped = len(pieces) - len(kept)
    left_out = ["Markdown cells", "plots and other rich displays"]
    if kept and not _keeps_printed_text(history):
        left_out.append(_NOT_KEPT)
        kept.append(f"(These cells are shown without {_NOT_KEPT}.)")
    if at_work := len(runs) - len(ended):
        left_out.append(f"{plural(at_work, 'run')} that had not ended yet")
    if cut_outputs:
        left_out.append(
            f"the ends of {plural(cut_outputs, 'output')} over {MAX_OUTPUT_CHARS:,} characters"
        )
    if dropped:
        left_out.append(f"{plural(dropped, 'older cell')}, to stay within {MAX_CHARS:,} characters")
    text = redact("\n\n".join(reversed(kept))) or "(No cell has run yet.)"
    return text, [f"It was given the notebook so far, without: {'; '.join(left_out)}."]


def _keeps_printed_text(history: Any) -> bool:
    return hasattr(history, "outputs")


def _output(history: Any, number: int) -> str:
    value: str = history.output_hist_reprs.get(number, "")
    if not _keeps_printed_text(history):
        return value
    texts = [
        "".join(output.bundle["stream"])
        for output in history.outputs.get(number, [])
        if "stream" in output.bundle
    ]
    texts.append(value)
    if error := history.exceptions.get(number):
        texts.append(f"{error['ename']}: {error['evalue']}")
    return "".join(texts)
