"""The variables that a run was given."""

import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nbsubagents.briefing.profile import profile
from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.execution.snapshot import Snapshots
from nbsubagents.schema.errors import InputError

# A finished run keeps a small value for `tell` and `verify`, but does not keep a large one alive.
_KEEP_BYTES = 16_000_000
GONE = object()


@dataclass(frozen=True)
class Variable:
    name: str
    digest: str
    value: Callable[[], object] = lambda: GONE


def capture(values: Mapping[str, object]) -> list[Variable]:
    variables = []
    for name, value in values.items():
        found = fingerprint(name, value)
        variables.append(Variable(name, found.digest, _reference(value, found.size)))
    return variables


def _reference(value: object, size: int) -> Callable[[], object]:
    if size > _KEEP_BYTES:
        with suppress(TypeError):
            weak = weakref.ref(value)
            return lambda: GONE if (alive := weak()) is None else alive
    return _constant(value)


def _constant(value: object) -> Callable[[], object]:
    return lambda: value


@dataclass
class Held:
    """Snapshot files kept for as long as a run works, and the profiles of what is in them."""

    snapshots: Snapshots
    paths: dict[str, Path] = field(default_factory=dict)
    profiles: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    _digests: list[str] = field(default_factory=list)

    def add(self, variables: Iterable[Variable], known_profiles: dict[str, str]) -> None:
        """Snapshot values that were just captured. A batch profiles each distinct one once."""
        for variable in variables:
            value = variable.value()
            self._keep(variable, self.snapshots.hold(variable.name, value, variable.digest))
            if (key := variable.name + variable.digest) not in known_profiles:
                known_profiles[key] = profile(variable.name, value)
            self.profiles[variable.name] = known_profiles[key]

    def recover(self, variables: Iterable[Variable], namespace: Mapping[str, object]) -> None:
        """Find each variable as it was: in a snapshot, or still unchanged in the kernel."""
        for variable in variables:
            if path := self.snapshots.find(variable.digest):
                self._keep(variable, path)
                self.profiles[variable.name] = "Inspect it in Python."
                continue
            candidates = (variable.value(), namespace.get(variable.name, GONE))
            same = [value for value in candidates if _has_digest(variable, value)]
            if same:
                self.add([Variable(variable.name, variable.digest, _constant(same[0]))], {})
            else:
                self.missing.append(variable.name)

    def _keep(self, variable: Variable, path: Path) -> None:
        self.paths[variable.name] = path
        self._digests.append(variable.digest)

    def lend(self) -> "Held":
        """The same for a child, which ends before its parent and so holds nothing itself."""
        return Held(self.snapshots, self.paths, self.profiles)

    def release(self) -> None:
        while self._digests:
            self.snapshots.release(self._digests.pop())


def _has_digest(variable: Variable, value: object) -> bool:
    try:
        return value is not GONE and fingerprint(variable.name, value).digest == variable.digest
    except InputError:
        return False
