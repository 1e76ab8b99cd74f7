"""The items of a batch: what they are called, and the row numbers of groups."""

import sys
from dataclasses import dataclass
from datetime import date
from numbers import Integral, Number
from pathlib import PurePath
from typing import Any

from nbsubagents.schema.text import encodable, one_line

MAX_ITEMS = 10_000
_PLAIN = (str, Number, PurePath, date)


def key_label(key: object) -> str:
    words = ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)
    return encodable(one_line(words, 80))


def item_text(key: object, item: object) -> str | None:
    """A plain item in a few words, if its key is a number and so says nothing of it."""
    parts = item if isinstance(item, tuple) else (item,)
    if not (isinstance(key, Integral) and all(isinstance(part, _PLAIN) for part in parts)):
        return None
    text = key_label(item)
    return None if text == key_label(key) else text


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
