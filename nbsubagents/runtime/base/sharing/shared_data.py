"""The variables that a run was given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from nbsubagents.briefing.profile import profile
from nbsubagents.databases.base import Database
from nbsubagents.databases.description import describe
from nbsubagents.databases.opening import is_connection
from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.execution.snapshot import Snapshots
from nbsubagents.runtime.base.sharing.remembered import GONE, Remembered
from nbsubagents.runtime.base.sharing.shared_databases import RememberedDatabase, reopened
from nbsubagents.runtime.base.sharing.shared_reports import split_off_reports
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.events import SharedVariable

__all__ = ["GONE", "SharedData", "Variable", "capture"]

_NO_PROFILE = "Inspect it in Python."


@dataclass(frozen=True)
class Variable:
    name: str
    digest: str
    value: Callable[[], object] = lambda: GONE

    @property
    def record(self) -> SharedVariable:
        """What a journal keeps of it."""
        if not isinstance(self.value, RememberedDatabase):
            return SharedVariable(name=self.name, digest=self.digest)
        is_tracked = self.value.is_tracked
        return SharedVariable(
            name=self.name, digest=self.digest, database="tracked" if is_tracked else "untracked"
        )


def capture(values: Mapping[str, object]) -> list[Variable]:
    return [_captured(name, value) for name, value in values.items()]


def _captured(name: str, value: object) -> Variable:
    remembered = (
        RememberedDatabase(name, value) if is_connection(value) else Remembered(name, value)
    )
    return Variable(name, remembered.digest, remembered)


class SharedData:
    """The variables of one run, with their profiles, and their snapshots while it works."""

    def __init__(
        self, snapshots: Snapshots, variables: list[Variable], reports: Mapping[str, str] = {}
    ) -> None:
        self.variables = variables
        self.reports = dict(reports)  # earlier work, which is only text
        self.paths: dict[str, Path] = {}
        # These stay in the kernel, and have no snapshot.
        self.databases: dict[str, Database] = {
            v.name: database
            for v in variables
            if isinstance(v.value, RememberedDatabase) and (database := v.value.claim())
        }
        self.profiles: dict[str, str] = {}
        self.missing: list[str] = []  # those that `recover` could not find
        self._snapshots = snapshots
        self._pins = [v.value.pin(snapshots) for v in variables if isinstance(v.value, Remembered)]
        self._held: list[str] = []
        self._known_profiles: dict[tuple[str, str], str] = {}

    @classmethod
    def of(cls, snapshots: Snapshots, shared: Mapping[str, object]) -> "SharedData":
        return cls(snapshots, []).extended(shared)

    def extended(self, shared: Mapping[str, object]) -> "SharedData":
        """These variables and some more, for a batch item. Each distinct value is profiled once."""
        values, reports = split_off_reports(shared)
        variables = [*self.variables, *capture(values)]
        data = SharedData(self._snapshots, variables, self.reports | reports)
        data._known_profiles = self._known_profiles
        return data

    def lend(self) -> "SharedData":
        """The same data for a child, which ends before its parent and so holds nothing itself."""
        data = SharedData(self._snapshots, self.variables, self.reports)
        data.paths, data.profiles = self.paths, self.profiles
        data.databases = dict(self.databases)
        return data

    def describe(self) -> None:
        """Profile the variables, and take no snapshot."""
        for variable in self.variables:
            self._describe(variable, variable.value())

    def hold(self) -> None:
        """Snapshot and profile variables that were just captured."""
        for variable in self.variables:
            self._hold(variable, variable.value())
        self._pins.clear()

    def recover(self, namespace: Mapping[str, object]) -> None:
        """Find each variable as it was shared: in a snapshot, or still unchanged in the kernel."""
        for variable in self.variables:
            if self._recover_database(variable, namespace):
                continue
            if path := self._snapshots.find(variable.digest):
                self._keep(variable, path)
                digest, text = self._snapshots.profiles.get(variable.name, ("", ""))
                self.profiles[variable.name] = text if digest == variable.digest else _NO_PROFILE
                continue
            candidates = _candidates(variable, namespace)
            same = next((value for value in candidates if _has_digest(variable, value)), GONE)
            if same is not GONE:
                self._hold(variable, same)
            else:
                self.missing.append(variable.name)

    def _recover_database(self, variable: Variable, namespace: Mapping[str, object]) -> bool:
        name, digest = variable.name, variable.digest
        found = self.databases.get(name) or reopened(
            name, digest, variable.value(), namespace.get(name)
        )
        if found:
            self.databases[name] = found
            self._describe(variable, GONE)
        return found is not None

    def release(self) -> None:
        self.databases.clear()
        self._pins.clear()
        while self._held:
            self._snapshots.release(self._held.pop())

    def _hold(self, variable: Variable, value: object) -> None:
        if variable.name not in self.databases:
            self._keep(variable, self._snapshots.hold(variable.name, value, variable.digest))
        self._describe(variable, value)

    def _keep(self, variable: Variable, path: Path) -> None:
        self.paths[variable.name] = path
        self._held.append(variable.digest)

    def _describe(self, variable: Variable, value: object) -> None:
        if (key := (variable.name, variable.digest)) not in self._known_profiles:
            name, database = variable.name, self.databases.get(variable.name)
            self._known_profiles[key] = (
                describe(name, database) if database else profile(name, value)
            )
        self.profiles[variable.name] = self._known_profiles[key]
        self._snapshots.profiles[variable.name] = (variable.digest, self._known_profiles[key])


def _candidates(variable: Variable, namespace: Mapping[str, object]) -> list[object]:
    """The value that was shared, whatever has its name now, and the same under another name."""
    address = variable.value.address if isinstance(variable.value, Remembered) else None
    renamed = [value for value in list(namespace.values()) if id(value) == address]
    return [variable.value(), namespace.get(variable.name, GONE), *renamed[:1]]


def _has_digest(variable: Variable, value: object) -> bool:
    try:
        return value is not GONE and fingerprint(variable.name, value).digest == variable.digest
    except InputError:
        return False
