"""What the model is told about a database: its tables, columns and keys, within a fixed size."""

import re

from nbsubagents.databases.base import Database, Outline, TableOutline, quoted
from nbsubagents.databases.opening import cannot_share
from nbsubagents.schema.text import encodable, one_line, plural

MAX_CHARS = 12_000
_NAMES_CHARS = 4_000  # of those, for the names of tables that get no description
_TABLE_CHARS = 2_000
_FRAME_CHARS = 300  # for the first line and the last


def describe(name: str, database: Database) -> str:
    """Raises InputError if the catalog cannot be read."""
    try:
        with database.outline() as tables:
            lines = _lines(tables, database.catalog_advice)
    except Exception as error:  # each driver has errors of its own
        raise cannot_share(name, error) from None
    heading = f"{name}: {database.product} database, {plural(len(tables), 'table')}"
    return encodable("\n".join([heading, *lines]))


def _lines(tables: Outline, advice: str) -> list[str]:
    names = [one_line(name, 200) for name in tables]
    room = MAX_CHARS - _FRAME_CHARS - min(_NAMES_CHARS, len(", ".join(names)))
    lines, is_cut = [], False
    for name, look_up in zip(names, tables.values(), strict=True):
        line, is_whole = _line(name, look_up())
        if (room := room - len(line) - 1) < 0:
            break
        lines.append(line)
        is_cut |= not is_whole
    if rest := names[len(lines) :]:
        lines.append(f"Not described: {_some(rest, _NAMES_CHARS)[0]}")
    return [*lines, f"({advice}.)"] if rest or is_cut else lines


def _line(name: str, table: TableOutline) -> tuple[str, bool]:
    """Also says whether every column fitted."""
    typed = [one_line(f"{_spelled(column)} {kind}", 200) for column, kind in table.columns]
    keys = [f"primary key ({_listed(table.primary_key)})"] if table.primary_key else []
    for own, other, its in table.foreign_keys:
        keys.append(f"({_listed(own)}) references {other}" + (f"({_listed(its)})" if its else ""))
    columns, is_whole = _some(typed, _TABLE_CHARS)
    size = f" ({one_line(table.size, 200)})" if table.size else ""
    return "; ".join([f"- {name}{size}: {columns}", *(one_line(k, 300) for k in keys)]), is_whole


def _some(items: list[str], room: int) -> tuple[str, bool]:
    for count, item in enumerate(items):
        if (room := room - len(item) - 2) < 0:
            return f"{', '.join(items[:count])}, and {len(items) - count:,} more", False
    return ", ".join(items), True


def _listed(columns: list[str]) -> str:
    return ", ".join(map(_spelled, columns))


def _spelled(column: str) -> str:
    """PostgreSQL finds a name with capitals only in quotes."""
    return column if re.fullmatch(r"[a-z_][a-z0-9_]*", column) else quoted(column)
