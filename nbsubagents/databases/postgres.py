"""PostgreSQL. A query is a cursor in a read-only transaction, which is then rolled back.

Such a transaction still lets a privileged role read files, end sessions or open a second
connection. Those all take a function, so the server's catalog is asked about each that is named.
"""

import re

from sqlalchemy import Connection, Engine, Inspector, text

from nbsubagents.databases.base import ONLY_READS
from nbsubagents.databases.server import ServerDatabase
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import plural

_OUTLINE_SECONDS = 10
# The server marks as volatile whatever may have an effect. Of those, what the database's owner
# wrote in SQL or PL/pgSQL is bound by the transaction, and the rest may not be.
_UNBOUND = text("""
    SELECT p.proname FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
    WHERE p.provolatile = 'v' AND pg_catalog.lower(p.proname) = ANY (:words)
    AND (NOT l.lanpltrusted OR p.pronamespace = 'pg_catalog'::regnamespace)
    AND p.prorettype::regtype::text !~ '_handler$|^trigger$|^internal$'
""")
_HARMLESS = re.compile(r"random(_normal)?|gen_random_uuid|clock_timestamp|timeofday|pg_\w+_size")
# These are not marked volatile, but show passwords or run the SQL that they are given as text.
_OUTWARD = re.compile(
    r"pg_(authid|shadow|user_mappings?|subscription|\w*settings|\w+_file_\w+|statistic\w*)"
    r"|_pg_\w+|user_mapping_options|current_setting|\w+_to_xml\w*|crosstab\d?|connectby|xpath_table"
)
_SIZES = text("""
    SELECT n.nspname, c.relname, c.reltuples::bigint
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND c.reltuples > 0
""")


class PostgresDatabase(ServerDatabase):
    enforces_read_only = True

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.product = "PostgreSQL"

    def _begin(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="READ COMMITTED")
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")

    def _prepare_outline(self, connection: Connection) -> dict[tuple[str | None, str], str]:
        # The user's own open transaction may hold a lock that the catalog's functions wait for.
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = '{_OUTLINE_SECONDS}s'")
        found = connection.execute(_SIZES)
        return {(schema, name): f"about {plural(rows, 'row')}" for schema, name, rows in found}

    def _schemas(self, inspector: Inspector) -> list[str | None]:
        return [name for name in inspector.get_schema_names() if name != "information_schema"]

    def _views(self, inspector: Inspector, schema: str | None) -> list[str]:
        return inspector.get_view_names(schema) + inspector.get_materialized_view_names(schema)

    def _prepare_query(self, connection: Connection, query: str) -> None:
        """Words are taken from the bare text, so that no way of quoting can hide one."""
        if 'u&"' in (lowered := query.lower()):
            raise ToolError(ONLY_READS.format("it spells a name in Unicode escapes"))
        words = sorted(set(re.findall(r"[^\W\d]\w*", lowered)))
        unbound = connection.execute(_UNBOUND, {"words": words}).scalars()
        outward = [name for name in unbound if not _HARMLESS.fullmatch(name)]
        for name in [*outward, *filter(_OUTWARD.fullmatch, words)]:
            raise ToolError(ONLY_READS.format(f"{name} does more than read tables"))
        # The server plans a cursor for its first rows, unless it is told that all are wanted.
        connection.exec_driver_sql("SET LOCAL cursor_tuple_fraction = 1")
