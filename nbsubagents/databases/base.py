"""What every kind of database offers, and the limits that hold for all of them."""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from nbsubagents.schema.errors import ToolError

MAX_QUERY_CHARS = 20_000
MAX_ROWS = 100_000
MAX_BYTES = 32_000_000
ONLY_READS = "Refused: {}. The database is read-only: send one SELECT over its tables."

_BATCH_ROWS = 500
_REPEAT_SECONDS = 0.05
_CLOCK_OR_CHANCE = re.compile(
    r"\b(now|today|random\w*|\w*uuid\w*|\w*sample|(get_)?current_(date|\w*time\w*)|localtime\w*)\b"
    r"|\b(date|time|datetime|julianday|unixepoch)\(\s*\)|\bage\(",
    re.IGNORECASE,
)

Frame = Any  # a pandas DataFrame


@dataclass(frozen=True)
class TableOutline:
    size: str  # in words, or "" if it is not known
    columns: list[tuple[str, str]]  # each name and type
    primary_key: list[str] = field(default_factory=list)
    # Its own columns, the other table, and that table's columns.
    foreign_keys: list[tuple[list[str], str, list[str]]] = field(default_factory=list)


# Each table's name, and a function that looks up the rest. Only those that fit are looked up.
Outline = dict[str, Callable[[], TableOutline]]


class Database(ABC):
    """Make it on the thread that owns the user's connection. After that, any thread may use it.

    Queries never run on the user's own connection, so their transaction stays as it is.
    """

    product: str  # its name for a reader
    dialect: str  # its name in sqlglot, or "" if sqlglot does not know it
    catalog_advice = "information_schema.columns lists the rest"
    enforces_read_only = True

    def __init__(self) -> None:
        self.digest = ""
        self.is_tracked = False  # whether every change to the data changes `digest`
        self.notes: list[str] = []  # what the user's connection sees, and the agent will not

    @abstractmethod
    @contextmanager
    def outline(self) -> Iterator[Outline]:
        """The tables, from the catalog. No large table is scanned."""

    @abstractmethod
    def check(self, query: str) -> None:
        """Raise ToolError for what can be refused before anyone is asked to approve it."""

    @abstractmethod
    def fetch(self, query: str, stop: threading.Event) -> Frame:
        """Run a query that has passed `check`, until `stop` is set. Raises ToolError."""

    @abstractmethod
    def code(self, name: str, query: str) -> str:
        """An expression that gives the same frame from the user's connection, called `name`."""

    def is_unchanged(self) -> bool:
        """For a tracked database: whether `digest` still describes it."""
        return True

    def can_vouch_for(self, query: str) -> bool:
        """Whether a database with this digest is sure to give the answer that it just gave."""
        return self.is_tracked and not is_unrepeatable(query) and self.is_unchanged()


def is_unrepeatable(query: str) -> bool:
    """Whether its words suggest that it reads the clock or draws at random."""
    return bool(_CLOCK_OR_CHANCE.search(query))


@contextmanager
def cancelling(stop: threading.Event, cancel: Callable[[], object]) -> Iterator[None]:
    """Once `stop` is set, call `cancel` until the block ends. One call might come too early."""
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(_REPEAT_SECONDS):
            if stop.is_set():
                with suppress(Exception):  # each driver has errors of its own
                    cancel()

    watcher = threading.Thread(target=watch, name="nbsubagents-query", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()  # or a late call could hit the connection's next user


class ResultSize:
    """Counts a result as it arrives. One that is too large is refused, since a part misleads."""

    def __init__(self) -> None:
        self._rows = self._bytes = 0

    def add(self, rows: int, size: int) -> None:
        self._rows, self._bytes = self._rows + rows, self._bytes + size
        if self._rows > MAX_ROWS or self._bytes > MAX_BYTES:
            limit = f"{MAX_ROWS:,} rows" if self._rows > MAX_ROWS else f"{MAX_BYTES // 10**6} MB"
            raise ToolError(
                f"The result is over the limit of {limit}, so none of it was kept. "
                "Filter or aggregate in SQL, or select fewer columns."
            )


def frame_from(columns: Iterable[str], fetch_many: Callable[[int], Iterable[Any]]) -> Frame:
    """The frame that `pandas.read_sql_query` would make of these rows."""
    import pandas

    rows: list[tuple[object, ...]] = []
    size, wanted = ResultSize(), 1  # small batches first, in case the rows are huge
    while batch := [tuple(map(_plain, row)) for row in fetch_many(wanted)]:
        size.add(len(batch), sum(_size_of(value) for row in batch for value in row))
        rows += batch
        wanted = min(2 * wanted, _BATCH_ROWS)
    frame = pandas.DataFrame.from_records(rows, columns=list(columns), coerce_float=True)
    for place, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pandas.DatetimeTZDtype):
            frame.isetitem(place, frame.iloc[:, place].dt.tz_convert("UTC"))
    return frame


def _plain(value: object) -> object:
    return bytes(value) if isinstance(value, memoryview) else value  # as psycopg2 gives bytea


def _size_of(value: object) -> int:
    """About the memory that it takes while it is a Python object."""
    if isinstance(value, str | bytes):
        return 56 + len(value)
    return 56 + len(str(value)) if isinstance(value, list | dict) else 32


def quoted(*parts: str) -> str:
    """A name as SQL, whatever characters it has."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def as_literal(query: str) -> str:
    """The query as a Python string, which means the same however it is indented."""
    is_plain = "\\" not in query and query.replace("\n", "").isprintable()
    if is_plain and "\n" not in query and '"' not in query:
        return f'"{query}"'
    # No quoted text may run on from one line to the next.
    unquoted = re.sub(r"""'[^'\n]*'|"[^"\n]*\"""", "", query)
    if is_plain and '"""' not in query and not re.search(r"""['"`$]""", unquoted):
        return f'"""\n{query}\n"""'
    return repr(query)
