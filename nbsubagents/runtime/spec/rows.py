"""The rows of a table as a model reads them, for a batch that gives each row a value."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.execution.child.optional import is_a
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import digest, encodable, one_line

LABELLER = "the labeller"  # the source of its definition
MAX_ROWS = 500_000
MAX_CHUNK_ROWS = 1_000
MAX_CHUNK_CHARS = 200_000


@cache
def labeller() -> AgentDefinition:
    """The type that answers chunks when the user names none. It has no tools and a short prompt."""
    text = Path(__file__).with_name("labeller.md").read_text(encoding="utf-8")
    return AgentDefinition.from_text(text, LABELLER)


def check_chunk(size: object, options: Mapping[str, object]) -> None:
    if type(size) is not int or not 0 < size <= MAX_CHUNK_ROWS:
        raise InputError(
            f"`chunk` is a number of rows, from 1 to {MAX_CHUNK_ROWS:,}; got {size!r}."
        )
    for option in filter(options.get, ("make", "review", "replicate", "max_words")):
        raise InputError(f"`{option}` is about a report, and a chunk gives only its rows' values.")


def row_digest(row: str) -> str:
    return digest(row.encode())[:16]


@dataclass(frozen=True)
class Chunk:
    """The rows that one agent gets. Each is a line of JSON, so none can pose as another row."""

    rows: tuple[str, ...]
    columns: str = ""

    @property
    def label(self) -> str:
        """It must not depend on the chunk's place, which an edit elsewhere can shift."""
        return f"from {one_line(self.rows[0], 40)}"

    def numbered(self) -> str:
        return "\n".join(f"{number} {row}" for number, row in enumerate(self.rows, 1))


class Rows:
    """A Series, DataFrame, list or dict. `lines` has None in the place of a missing value."""

    def __init__(self, table: Any) -> None:
        self.index: Any = None
        self.columns = ""
        values = list(islice(self._values(table), MAX_ROWS + 1))
        if len(values) > MAX_ROWS:
            raise InputError(f"`chunk` takes at most {MAX_ROWS:,} rows.")
        self.lines = [None if _is_missing(value) else _as_json(value) for value in values]
        self.distinct = [line for line in dict.fromkeys(self.lines) if line is not None]
        if not self.distinct:
            raise InputError("There are no rows to ask about, or all of them are missing.")
        if len(longest := max(self.distinct, key=len)) > MAX_CHUNK_CHARS:
            raise InputError(
                f"The row at position {self.lines.index(longest):,} has over "
                f"{MAX_CHUNK_CHARS:,} characters. Shorten it, or leave out `chunk`."
            )

    def _values(self, table: Any) -> Iterable[object]:
        if is_a(table, "pandas", "Series", "DataFrame"):
            self.index, head = table.index, table.iloc[: MAX_ROWS + 1]
            table = head.astype(object).where(head.notna(), None)
            if table.ndim == 1:
                return list(table)
            self.columns = _as_json(list(table.columns))
            return map(list, table.itertuples(index=False, name=None))
        if is_a(table, "polars", "DataFrame"):
            self.columns = _as_json(table.columns)
            return map(list, table.fill_nan(None).iter_rows())
        if isinstance(table, Mapping):
            self.index = list(islice(table, MAX_ROWS + 1))
            return table.values()
        kind = type(table).__name__
        is_unfit = isinstance(table, str | bytes | set) or kind.endswith(("GroupBy", "Resampler"))
        if is_unfit or not isinstance(table, Iterable):
            raise InputError(
                f"`chunk` needs a Series, a DataFrame, a list or a dict, not a {kind}."
            )
        return table

    def in_chunks(self, lines: Iterable[str], size: int) -> Iterator[Chunk]:
        """A chunk of long rows has fewer than `size` of them."""
        rows, length = list[str](), 0
        for line in lines:
            if len(rows) == size or length + len(line) > MAX_CHUNK_CHARS:
                yield Chunk(tuple(rows), self.columns)
                rows, length = [], 0
            rows.append(line)
            length += len(line)
        if rows:
            yield Chunk(tuple(rows), self.columns)


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def _as_json(value: object) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)
    except (TypeError, ValueError) as error:
        raise InputError(f"A row cannot be written as text: {error}") from None
    # JSON leaves these three as they are, and a model may read them as the end of a row.
    return encodable(text).translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)
