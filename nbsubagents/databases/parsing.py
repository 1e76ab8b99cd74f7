"""What sqlglot can tell from the text of a query."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from math import isfinite

import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from nbsubagents.schema.text import one_line

# It warns of syntax that it does not know, which would be printed in the user's notebook.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())

_DIALECTS = {"postgresql": "postgres", "mssql": "tsql", "mariadb": "mysql", "awsathena": "athena"}
_WRITING = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock)
_READS_FILES = re.compile(
    r"\b(load_file|openrowset|opendatasource|openquery|bfilename|read_(csv|json|parquet|text|blob"
    r"|files|ndjson|xlsx)\w*|file|url|s3|glob|external_query)\s*\(|\b(utl_\w+|dbms_\w+)\s*\.|/\*M?!",
    re.IGNORECASE,
)
# SQL Server needs nothing between two statements, and sqlglot takes such a word for an alias.
_STARTS_STATEMENT = re.compile(
    r"(?<![a-z_\[])(insert|update|delete|merge|truncate|create|alter|drop|grant|revoke|deny|exec"
    r"|execute|commit|rollback|backup|restore|dbcc|kill|shutdown|reconfigure|use|set|waitfor)\b",
    re.IGNORECASE,
)
_COLUMNS = getattr(exp, "Columns", exp.Anonymous)  # other libraries hold sqlglot at old versions
# These may follow the rows, even when they name no column.
_COUNTING = (exp.Count, exp.Sum, exp.Window, exp.Star, exp.Anonymous, _COLUMNS)
_SOURCES = (exp.From, exp.Join)


def dialect_for(name: str) -> str:
    """sqlglot's name for one of SQLAlchemy's dialects, or "" for standard SQL."""
    name = _DIALECTS.get(name, name)
    return name if Dialect.get(name) else ""


def refusal(query: str, dialect: str) -> str:
    """Why this is more than a query that reads tables, or "" if it is not."""
    try:
        tree = sqlglot.parse_one(query, read=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        said = one_line(str(error).partition("\n")[0], 200).rstrip(".")
        return f"it could not be parsed ({said})"
    if tree.find(*_WRITING):
        return "it would write or lock"
    if not isinstance(tree, exp.Query | exp.Values):
        return "it is not a query"
    if dialect == "tsql" and (found := _STARTS_STATEMENT.search(query)):
        return f"{found[0]} may start a second statement"
    if found := _READS_FILES.search(query):
        return f"{found[0].rstrip('(. ')} may reach outside the database"
    return ""


def literals(query: str, dialect: str) -> list[float | str]:
    """The numbers and strings that a query spells out. Those in comments and names are not."""
    try:
        tokens = sqlglot.tokenize(query, read=dialect)
    except sqlglot.errors.SqlglotError:
        return []
    found: list[float | str] = [t.text for t in tokens if t.token_type.name == "STRING"]
    for before, token in pairwise(tokens):
        if token.token_type.name == "NUMBER":
            point = "." * (before.text == ".")
            with suppress(ValueError):
                if isfinite(number := float(point + token.text)):
                    found.append(number)
    return list(dict.fromkeys(found))


def typed_columns(query: str, dialect: str, columns: Sequence[str]) -> list[str]:
    """Those of the result's columns that come from the query's literals, and from no table."""
    try:
        tree = sqlglot.parse_one(query, read=dialect)
        named = {cte.alias.lower(): cte for cte in tree.find_all(exp.CTE)}
        return [name for place, name in enumerate(columns) if _is_typed(tree, name, place, named)]
    except (sqlglot.errors.SqlglotError, RecursionError):  # the database may know more syntax
        return []


def _is_typed(source: exp.Expr, name: str, place: int | None, named: dict[str, exp.CTE]) -> bool:
    """Whether the source has this column, and makes it of literals. `named` come from WITH."""
    name = name.lower()
    if listed := [column.lower() for column in source.alias_column_names]:
        if name not in listed:
            return False
        place = listed.index(name)
    match source:
        case exp.Values():
            return not source.find(exp.Column, exp.Select)
        case exp.Subquery() | exp.CTE():
            return _is_typed(source.this, name, place, named)
        case exp.Table() if cte := named.get(source.name.lower()):
            others = {key: each for key, each in named.items() if each is not cte}
            return _is_typed(cte, name, place, others)
        case exp.SetOperation():
            names = [column.lower() for column in source.named_selects]
            place = names.index(name) if place is None and name in names else place
            return all(_is_typed(side, name, place, named) for side in (source.left, source.right))
        case exp.Select():
            return _selects_typed(source, name, place, named)
    return False


def _selects_typed(
    select: exp.Select, name: str, place: int | None, named: dict[str, exp.CTE]
) -> bool:
    sources = [part.this for part in select.iter_expressions() if isinstance(part, _SOURCES)]

    def comes_typed(column: str, table: str = "") -> bool:
        within = (each for each in sources if table.lower() in ("", each.alias_or_name.lower()))
        return any(_is_typed(each, column, None, named) for each in within)

    made = [each for each in select.selects if each.alias_or_name.lower() == name]
    if place is not None and not select.is_star:
        made = select.selects[place : place + 1]
    if not made:
        return select.is_star and comes_typed(name)
    if made[0].find(exp.Table, *_COUNTING):
        return False
    return all(comes_typed(column.name, column.table) for column in made[0].find_all(exp.Column))
