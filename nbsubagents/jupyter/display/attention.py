"""What the kernel's thread is doing, which decides whether it can hear a widget."""

import time
from dataclasses import dataclass

# A shorter cell is over before a note about it could be read.
_NOTICEABLE_SECONDS = 1


@dataclass
class Attention:
    prompting: bool = False  # held by an approval's input()
    cell_began: float | None = None  # None between cells

    @property
    def busy(self) -> bool:
        began = self.cell_began
        return began is not None and time.monotonic() - began > _NOTICEABLE_SECONDS

    def in_cell_since(self, moment: float) -> bool:
        """Whether the cell that was running at that moment still is."""
        began = self.cell_began
        return began is not None and began <= moment
