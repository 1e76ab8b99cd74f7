"""The row numbers of the groups in a batch."""

import sys
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class NumberedGroup:
    """A group whose index says only where each of its rows lay in the whole table.

    One deleted row shifts those numbers in every group. So the agent gets the rows numbered from
    0: the other groups are then unchanged, and no report can cite a number that has shifted since.
    """

    rows: Any

    def renumbered(self) -> Any:
        return self.rows.reset_index(drop=True)


def has_default_row_numbers(table: object) -> bool:
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(table, pandas.DataFrame | pandas.Series)):
        return False
    index = table.index
    is_range = isinstance(index, pandas.RangeIndex)
    return is_range and (index.name, index.start, index.step) == (None, 0, 1)
