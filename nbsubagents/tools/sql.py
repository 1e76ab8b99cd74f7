"""The SQL tool."""

import asyncio
import keyword
from collections.abc import Awaitable, Callable, Collection, Mapping

from nbsubagents.databases.base import MAX_BYTES, MAX_ROWS, Database, Frame
from nbsubagents.databases.querying import checked, send
from nbsubagents.schema.access import Access
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects
from nbsubagents.schema.errors import ToolError, unknown
from nbsubagents.schema.events import StoredValue
from nbsubagents.schema.recipe import SentQuery
from nbsubagents.schema.text import encodable, one_line, plural
from nbsubagents.tools.base import Offer, Outcome, Tool, ToolInput
from nbsubagents.tools.output import cut

SHOWN_ROWS = 50
MAX_CHARS = 12_000
_CELL_CHARS = 500

# Stores a frame and gives it to Python. Returns the query with its `result`, the stored frame,
# and anything that the agent must know about its worker.
Receiver = Callable[[SentQuery, Frame], Awaitable[tuple[SentQuery, StoredValue, str]]]


class SqlInput(ToolInput):
    query: str
    into: str
    connection: str | None = None


class Sql(Tool[SqlInput]):
    name = "SQL"
    input_type = SqlInput
    parallel = False

    def __init__(
        self,
        databases: Mapping[str, Database],
        shared: Collection[str],
        receive: Receiver,
        seconds: float,
    ) -> None:
        self._databases, self._shared = databases, shared
        self._receive, self._seconds = receive, seconds

    @classmethod
    def describe(cls, offer: Offer) -> Json:
        spec = super().describe(offer)
        limits = {"rows": MAX_ROWS, "megabytes": MAX_BYTES // 10**6}
        text = spec["description"].format(seconds=offer.python_seconds, **limits)
        return {**spec, "description": text}

    def parse(self, given: Json) -> SqlInput:
        args = super().parse(given)
        into, names = args.into, list(self._databases)
        if not (into.isidentifier() and into.isascii()) or keyword.iskeyword(into):
            raise ToolError("`into` must be the name of a Python variable, in ASCII.")
        if into in self._shared or into == "pd" or into.startswith("_") or len(into) > 100:
            raise ToolError(
                f"The name {one_line(into, 40)} is not free. Choose another for `into`."
            )
        if args.connection is None and len(names) > 1:
            raise ToolError(f"Say in `connection` which database to ask: {', '.join(names)}.")
        if (connection := args.connection or names[0]) not in names:
            raise ToolError(unknown("connection", connection, names))
        query = checked(self._databases[connection], encodable(args.query))
        return SqlInput(query=query, into=into, connection=connection)

    def access(self, args: SqlInput) -> Access:
        return sql_access(self._databases[str(args.connection)])

    def preview(self, args: SqlInput) -> tuple[str, str]:
        name = str(args.connection)
        return sql_preview(name, self._databases[name], args.query)

    async def run(self, args: SqlInput) -> Outcome:
        name = str(args.connection)
        database = self._databases[name]
        answer = await send(database, args.query, self._seconds)
        sent = SentQuery(
            connection=name,
            sql=args.query,
            into=args.into,
            code=f"{args.into} = {database.code(name, args.query)}",
            is_tracked=answer.is_tracked,
            typed=answer.typed,
            literals=answer.literals,
        )
        sent, stored, news = await self._receive(sent, answer.frame)
        shown = await asyncio.to_thread(_show, args.into, answer.frame)
        text = "\n".join(filter(None, [news, shown]))
        return Outcome(text, effects=Effects(query=sent), recorded={sent.result: stored})


def sql_access(database: Database) -> Access:
    """Sharing a database permits reading it. A query that might do more needs a yes."""
    return Access(Sql.name, "internal" if database.enforces_read_only else "external")


def sql_preview(name: str, database: Database, query: str) -> tuple[str, str]:
    warning = "" if database.enforces_read_only else ", where read-only cannot be enforced"
    return f"-- On {name} ({database.product}){warning}\n{query}", "sql"


def _show(name: str, frame: Frame) -> str:
    types = ", ".join(f"{column} {dtype}" for column, dtype in frame.dtypes.items())
    head = frame.head(SHOWN_ROWS)
    head = head.astype(object).map(_cell).mask(head.isna(), "NULL")
    lines = [f"{name}: {plural(len(frame), 'row')}; {one_line(types, 2000)}"]
    lines.append(head.to_csv(index=False, lineterminator="\n").rstrip("\n"))
    if len(frame) > SHOWN_ROWS:
        lines.append(f"[These are the first {SHOWN_ROWS} rows. `{name}` has them all.]")
    return cut(encodable("\n".join(lines)), MAX_CHARS, f"`{name}` has all of it.")


def _cell(value: object) -> str:
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _CELL_CHARS else f"{text[:_CELL_CHARS]}…"
