"""How a run remembers a shared value for `tell`, `fork` and `verify` without keeping it alive."""

import threading
import weakref
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.execution.snapshot import Snapshots
from nbsubagents.schema.errors import InputError

GONE = object()
# The latest values stay in memory up to this total, so that replaying them writes no snapshot.
RECENT_BYTES = 16_000_000
_TRIFLING_BYTES = 2_000  # a value this small, such as the key of a batch item, is always kept


@dataclass(eq=False)
class Pin:
    """Keeps a value within reach. It is needed because a dict or a list has no weak reference."""

    value: object


class Remembered:
    """Call it for the value, which is GONE once neither the user nor a pin holds it."""

    def __init__(self, name: str, value: object) -> None:
        found = fingerprint(name, value)
        self.name, self.digest, self.size = name, found.digest, found.size
        self.address = id(value)
        self._own_pin: Pin | None = Pin(value)
        self._pin = weakref.ref(self._own_pin)
        self._is_new = True
        self._weak: weakref.ref[object] | None = None
        with suppress(TypeError):
            self._weak = weakref.ref(value)

    def __call__(self) -> object:
        if pin := self._pin():
            return pin.value
        alive = self._weak() if self._weak else None
        return GONE if alive is None else alive

    def pin(self, snapshots: Snapshots) -> Pin | None:
        """A pin for a launch to hold until it has its snapshot. Only recent values outlive it."""
        pin, is_new, self._is_new = self._pin(), self._is_new, False
        if is_new and self.size > RECENT_BYTES:
            self._own_pin = None
        elif is_new and self.size > _TRIFLING_BYTES:
            for older in _recent.setdefault(snapshots, _Recent()).add(self):
                older.move_to_disk(snapshots)
        return pin

    def move_to_disk(self, snapshots: Snapshots) -> None:
        value, self._own_pin = self(), None
        with suppress(InputError):  # the value can still be found while the user has it
            if snapshots.find(self.digest):
                snapshots.release(self.digest)
            elif fingerprint(self.name, value).digest == self.digest:
                snapshots.hold(self.name, value, self.digest)
                snapshots.release(self.digest)


class _Recent:
    def __init__(self) -> None:
        self._values: deque[tuple[weakref.ref[Remembered], int]] = deque()
        self._size = 0
        self._lock = threading.Lock()

    def add(self, value: Remembered) -> list[Remembered]:
        """Returns the older values that no longer fit."""
        displaced = []
        with self._lock:
            self._values.append((weakref.ref(value), value.size))
            self._size += value.size
            while self._size > RECENT_BYTES:
                reference, size = self._values.popleft()
                self._size -= size
                displaced.append(reference())
        return [older for older in displaced if older]


_recent: weakref.WeakKeyDictionary[Snapshots, _Recent] = weakref.WeakKeyDictionary()
