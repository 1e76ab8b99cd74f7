"""The notebook so far, for `--with-notebook`: executed cells, their text, and earlier reports."""

from collections.abc import Sequence
from typing import Any

from nbsubagents.briefing.messages import child_report
from nbsubagents.files.notebooks import is_own, steady
from nbsubagents.journal.state import RunState
from nbsubagents.models.credentials import redact
from nbsubagents.schema.text import plural

MAX_CHARS = 200_000
MAX_OUTPUT_CHARS = 4_000
_NOT_KEPT = "printed text and errors, which IPython keeps only from version 9.1"


def notebook_so_far(shell: Any, runs: Sequence[RunState]) -> tuple[str, list[str]]:
    history = shell.history_manager
    # A cell that ran twice stands once, in its latest place. The last entry is the running cell.
    latest = {source: number for number, source in enumerate(history.input_hist_raw[:-1])}
    pieces, cut_outputs = [], 0
    for source, number in sorted(latest.items(), key=lambda pair: pair[1]):
        if not source.strip() or is_own({"cell_type": "code", "source": source}):
            continue
        output = steady(_output(history, number)).strip()
        if len(output) > MAX_OUTPUT_CHARS:
            output, cut_outputs = f"{output[:MAX_OUTPUT_CHARS]}\n[cut]", cut_outputs + 1
        pieces.append(f"Cell:\n{source}" + (f"\nOutput:\n{output}" if output else ""))
    pieces += [f"Earlier brief:\n{run.started.brief}\n{child_report(run)}" for run in runs]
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
