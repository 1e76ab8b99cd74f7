"""What sqlglot can tell from the text of a query."""

import logging
import re
from collections.abc import Iterable

import sqlglot
from sqlglot import exp
from sqlglot.dialects import DIALECT_MODULE_NAMES
from sqlglot.lineage import lineage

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
# These follow the rows, even when they name no column.
_COUNTING = (exp.Count, exp.Sum, exp.Window, exp.Star, exp.Exists)


def dialect_for(name: str) -> str:
    """sqlglot's name for one of SQLAlchemy's dialects, or "" for standard SQL."""
    name = _DIALECTS.get(name, name)
    return name if name in DIALECT_MODULE_NAMES else ""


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
    if found := _READS_FILES.search(query):
        return f"{found[0].rstrip('(. ')} may reach outside the database"
    return ""


def typed_columns(query: str, dialect: str, columns: Iterable[str]) -> list[str]:
    """Those of the result's columns that come from the query's literals, and from no table."""
    found = []
    for column in columns:
        try:
            trail = list(lineage(column, query, schema=None, dialect=dialect).walk())
        except Exception:  # sqlglot cannot follow every query, and then nothing is suspect
            continue
        if not any(_is_data(node.expression) for node in trail):
            found.append(column)
    return found


def _is_data(node: exp.Expr) -> bool:
    return bool(node.find(exp.Table, exp.Placeholder, exp.Case, exp.If, *_COUNTING))
