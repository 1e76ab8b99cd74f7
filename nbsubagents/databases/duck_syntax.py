"""What a DuckDB query may name, judged on the tree that DuckDB's own parser makes of it.

A read-only transaction stops writes, but not the reading of files. The setting that does holds for
the whole database and cannot be undone, so it is not ours to change.
"""

import json
import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any

from nbsubagents.databases.base import ONLY_READS
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError

Name = tuple[str, ...]

_TABLE_FUNCTIONS = re.compile(
    r"range|generate_series|unnest|repeat|json_(each|tree)|pragma_table_info"
    r"|duckdb_(tables|columns|constraints|indexes|schemas|types|functions)"
)
# These change or show something other than tables. A setting may hold a storage key.
_OUTWARD_FUNCTIONS = re.compile(
    r"nextval|setval|setseed|write_log|sleep_ms|getenv|current_setting|json_serialize_plan"
    r"|pg_get_viewdef"
)
_SYNTAX = {"unnest", "unlist", "grouping"}  # written like functions, but not in the catalog
_CATALOG = re.compile(r"tables|columns|schemata|\w+_constraints|\w+_column_usage")
_PIVOT_ADVICE = " A PIVOT must list its values: ON year IN (2023, 2024)."


def tree_of(cursor: Any, query: str) -> Json:
    """Raises ToolError unless the query is one SELECT."""
    [(text,)] = cursor.execute("SELECT json_serialize_sql(?::VARCHAR)", [query]).fetchall()
    tree: Json = json.loads(text)
    if tree["error"] and tree["error_type"] == "parser":
        raise ToolError(f"Parser Error: {tree['error_message']}")
    if tree["error"] or not tree["statements"]:
        advice = _PIVOT_ADVICE if "pivot" in query.lower() else ""
        raise ToolError(ONLY_READS.format("it is not one SELECT") + advice)
    if len(tree["statements"]) > 1:
        raise ToolError(ONLY_READS.format("it has a second statement"))
    return tree


def refusals(tree: Json, tables: Collection[Name], functions: Collection[str]) -> Iterator[str]:
    """Each way in which the query goes beyond these tables. All names are in lower case."""
    nodes = list(_nodes(tree))
    defined = (entry["key"] for n in nodes for entry in n.get("cte_map", {}).get("map", []))
    # A name that could also be a file's might be used where its definition does not reach.
    own = {(name.lower(),) for name in defined if not re.search(r"[./\\:]", name)}
    sources = [node["function"] for node in nodes if node.get("type") == "TABLE_FUNCTION"]
    source_ids = set(map(id, sources))
    for node in nodes:
        kind, function = node.get("type"), str(node.get("function_name", "")).lower()
        if isinstance(kind, str) and re.match(r"(INSERT|UPDATE|DELETE|MERGE|COPY)_", kind):
            yield "it would write"
        elif id(node) in source_ids:
            if not _TABLE_FUNCTIONS.fullmatch(function):
                yield f"the table function {function} may reach outside the database"
        elif _OUTWARD_FUNCTIONS.fullmatch(function):
            yield f"{function} does more than read tables"
        elif node.get("class") == "FUNCTION" and function not in functions:
            if function not in _SYNTAX:  # DuckDB would download an extension that has it
                yield f"there is no function {function}"
        elif kind == "BASE_TABLE" and not _is_known(name := _name_of(node), tables, own):
            listed = ", ".join(get_close_matches(name[-1], {table[-1] for table in tables}))
            hint = f" (did you mean {listed}?)" if listed else ""
            yield f"{'.'.join(name)} is not a table of this database{hint}"


def _is_known(name: Name, tables: Collection[Name], own: Collection[Name]) -> bool:
    in_catalog = name[:-1] == ("information_schema",) and _CATALOG.fullmatch(name[-1])
    return bool(name in tables or name in own or in_catalog)


def _name_of(table: Json) -> Name:
    """DuckDB 2 gives a path of any length, and DuckDB 1 three fields."""
    path = table.get("qualified_name", {}).get("path")
    parts = path or [table["catalog_name"], table["schema_name"], table["table_name"]]
    return tuple(part.lower() for part in parts if part)


def _nodes(tree: Json) -> Iterator[Json]:
    waiting: list[object] = [tree]
    while waiting:
        if isinstance(item := waiting.pop(), dict):
            yield item
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item
