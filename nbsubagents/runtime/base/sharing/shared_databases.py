"""How a run remembers a shared database without keeping it, or a copy of it, alive."""

import weakref
from collections.abc import Callable
from contextlib import suppress

from nbsubagents.databases.base import Database
from nbsubagents.databases.description import describe
from nbsubagents.databases.opening import is_connection, open_database
from nbsubagents.runtime.base.sharing.remembered import GONE
from nbsubagents.schema.errors import InputError


class RememberedDatabase:
    """Call it for the user's connection, which is GONE once they have let go of it."""

    def __init__(self, name: str, connection: object) -> None:
        self._name = name
        self._unclaimed: Database | None = open_database(name, connection)
        self._opened = weakref.ref(self._unclaimed)
        self.digest, self.is_tracked = self._unclaimed.digest, self._unclaimed.is_tracked
        self._connection: Callable[[], object]
        try:
            self._connection = weakref.ref(connection)
        except TypeError:  # sqlite3's connections have no weak references
            self._connection = lambda: connection

    def __call__(self) -> object:
        return GONE if (connection := self._connection()) is None else connection

    def profile(self) -> str:
        return describe(self._name, self._opened() or open_database(self._name, self()))

    def has_changed(self) -> bool:
        """Whether the connection is still open, and no longer has the data that was shared."""
        with suppress(InputError):
            if is_connection(connection := self()):
                return open_database(self._name, connection).digest != self.digest
        return False

    def claim(self) -> Database | None:
        """The database as it was opened, for as long as one of the callers holds on to it."""
        database, self._unclaimed = self._opened(), None
        return database


def reopened(name: str, digest: str, original: object, namesake: object) -> Database | None:
    """The connection that was shared, as it is now. Another will do only with the same digest."""
    for connection in filter(is_connection, (original, namesake)):
        with suppress(InputError):  # it may have been closed
            database = open_database(name, connection)
            if database.digest == digest:
                return database
            if connection is original:
                database.is_tracked = False
                database.notes.append("has changed since it was shared, and is asked as it is now")
                return database
    return None
