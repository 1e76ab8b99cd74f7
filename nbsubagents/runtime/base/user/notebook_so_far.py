"""What `with_notebook` sends."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NotebookSoFar:
    text: str
    plots: tuple[str, ...]  # in base64. The text has "[Plot 1]" where the first one stood.
    left_out: str  # a sentence for the user
    # The three parts by which a replay compares it. They leave out what differs at each Run All.
    code_and_text: str  # worded as in format 1, whose runs are found by its hash
    displays: tuple[str, ...]
    markdown: tuple[str, ...] | None  # None if no saved notebook is known
