"""Tables for a terminal."""

from collections.abc import Sequence

from wcwidth import wcswidth

from nbsubagents.views.text.inert import visible


def align(rows: Sequence[Sequence[str]], right: int) -> str:
    """Pad cells into columns. Those from the index `right` on are set to the right."""
    cells = [[visible(cell).replace("\n", "; ").replace("\t", " ") for cell in row] for row in rows]
    widths = [max(map(wcswidth, column)) for column in zip(*cells, strict=True)]

    def pad(index: int, cell: str) -> str:
        spaces = " " * (widths[index] - wcswidth(cell))
        return cell + spaces if index < right else spaces + cell

    return "\n".join("  ".join(pad(*cell) for cell in enumerate(row)).rstrip() for row in cells)
