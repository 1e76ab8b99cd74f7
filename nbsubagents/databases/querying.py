"""Sends a query from the event loop, under a time limit. Cancelling the call cancels the query."""

import asyncio
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from math import isfinite

from nbsubagents.databases.base import MAX_QUERY_CHARS, Database, Frame
from nbsubagents.execution import values
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import one_line

_UNWIND_SECONDS = 2.0
_MOST_TYPED_NUMBERS = 100


@dataclass(frozen=True)
class QueryResult:
    frame: Frame
    is_tracked: bool  # whether a replay can tell that the result would be the same
    typed: dict[str, list[float]]  # the columns that come from no table, with their numbers
    literals: list[float | str]


def checked(database: Database, query: str) -> str:
    """The query as it will be sent. Raises ToolError for what needs no database to refuse."""
    if len(query) > MAX_QUERY_CHARS:
        raise ToolError(f"The query is over the limit of {MAX_QUERY_CHARS:,} characters.")
    if "\0" in query:  # a driver would stop reading there, and a parser would not
        raise ToolError("The query has a null character.")
    if not (query := query.strip().rstrip("; \t\r\n")):
        raise ToolError("The query is empty.")
    database.check(query)
    return query


async def send(database: Database, query: str, seconds: float) -> QueryResult:
    """A driver that cannot be interrupted is left behind, on a thread that delays nothing."""
    stop, done = threading.Event(), Future[QueryResult]()
    done.set_running_or_notify_cancel()

    def work() -> None:
        try:
            done.set_result(_answer(database, query, stop))
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=work, name="nbsubagents-query", daemon=True).start()
    answer = asyncio.wrap_future(done)
    answer.add_done_callback(lambda ended: ended.exception())  # or asyncio would log it
    try:
        if (await asyncio.wait([answer], timeout=seconds))[0]:
            return answer.result()
        raise ToolError(f"The query ran past its limit of {seconds:g} s, and was cancelled.")
    finally:
        stop.set()
        await asyncio.wait([answer], timeout=_UNWIND_SECONDS)  # so that its locks are gone


def unstorable(frame: Frame) -> ToolError:
    """Names the columns of a result that a worker cannot be given."""
    names = []
    for name in frame.columns:
        try:
            values.encode(frame[[name]])
        except TypeError:
            names.append(name)
    what = one_line(", ".join(names), 500) or "the result"
    return ToolError(f"Python cannot be given the values of {what}. Cast them to text or numbers.")


def _answer(database: Database, query: str, stop: threading.Event) -> QueryResult:
    from nbsubagents.databases.parsing import literals, typed_columns

    query = checked(database, query)
    frame = database.fetch(query, stop)
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ToolError(f"Two columns are named {repeated}. Give each a name of its own with AS.")
    typed = {
        name: [float(n) for n in frame[name].dropna().unique()[:_MOST_TYPED_NUMBERS] if isfinite(n)]
        for name in typed_columns(query, database.dialect, list(frame.columns))
        if frame[name].dtype.kind in "iuf"
    }
    return QueryResult(
        frame, database.can_vouch_for(query), typed, literals(query, database.dialect)
    )
