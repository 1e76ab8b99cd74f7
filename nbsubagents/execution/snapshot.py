"""Copies of shared variables on disk, one for each fingerprint, for workers to map."""

import contextlib
import os
import re
import sys
import tempfile
import threading
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from nbsubagents.execution.cache import OwnedFolder, cache_root, link, sweep
from nbsubagents.execution.fingerprint import cannot_copy, settings_used
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import digest as hash_of

if TYPE_CHECKING:
    from nbsubagents.execution.child.data.packing import ModuleSetting

__all__ = ["Snapshots", "digest_of", "sweep"]

IDLE_BYTES = 2 << 30
ABANDONED_AFTER = 3 * 24 * 3600


class Snapshots:
    """One kernel's snapshots. Thread-safe."""

    def __init__(self, idle_bytes: int = IDLE_BYTES) -> None:
        self._idle_bytes = idle_bytes
        self._lock = threading.RLock()
        self._folder: OwnedFolder | None = None
        self._references: Counter[str] = Counter()
        self._variants: dict[str, list[str]] = defaultdict(list)
        self._variant_holds: Counter[str] = Counter()
        self._idle: dict[str, int] = {}  # sizes of unreferenced files, least recently used first
        self.profiles: dict[str, tuple[str, str]] = {}  # the latest digest and profile of each name

    def hold(self, name: str, value: object, digest: str) -> Path:
        """Write `value` unless it is there already, and keep it until `release`."""
        from nbsubagents.execution.child.data.module_settings import present

        try:
            if not (settings := present(settings_used(digest))):
                return self.find(digest) or self._write(value, digest, [])
            # The same value with other settings is another file.
            variant = hash_of([digest, [(setting.address, setting.digest) for setting in settings]])
            path = self.find(variant) or self._write(value, variant, settings)
            with self._lock:
                self._variants[digest].append(variant)
                self._variant_holds[digest] += 1
            return path
        except OSError as error:
            raise InputError(
                f"Cannot share {name!r}: its snapshot could not be written to {cache_root()} "
                f"({error.strerror or error})."
            ) from None
        except Exception as error:
            raise cannot_copy(name, error) from None

    def find(self, digest: str) -> Path | None:
        """Hold a snapshot that exists already, even if another kernel wrote it."""
        if not re.fullmatch(r"[0-9a-f]{32}", digest):  # it may come from a stranger's journal
            return None
        with self._lock:
            for found in cache_root().glob(f"*/{_file_name(digest)}"):
                with contextlib.suppress(OSError):  # its owner has just removed it
                    if not (path := self._path(digest)).exists():
                        link(found, path)
                    return self._refer(digest)
        return None

    def receive(self, digest: str, offset: int, data: bytes, size: int) -> Path | None:
        """Take in a piece of another machine's snapshot. With the last piece, it is held."""
        path = self._path(digest)
        partial = path.with_suffix(".partial")
        if offset == 0:
            partial.touch(0o600)
        with partial.open("r+b") as file:  # not truncated: a cancelled piece may arrive late
            file.seek(offset)
            file.write(data)
        if offset + len(data) < size:
            return None
        with self._lock:
            partial.replace(path)
            return self._refer(digest)

    def release(self, digest: str) -> None:
        with self._lock:
            if digest in self._variants:
                # The caller does not say which variant it had, so all stay until the last goes.
                self._variant_holds[digest] -= 1
                if not self._variant_holds[digest]:
                    for variant in self._variants.pop(digest):
                        self.release(variant)
                return
            if digest not in self._references:
                return
            self._references[digest] -= 1
            if self._references[digest]:
                return
            del self._references[digest]
            with contextlib.suppress(OSError):
                self._idle[digest] = self._path(digest).stat().st_size
                while sum(self._idle.values()) > self._idle_bytes:
                    del self._idle[oldest := next(iter(self._idle))]
                    self._path(oldest).unlink()

    def drop_idle(self) -> int:
        """Delete what no run is using, and return the bytes freed."""
        with self._lock:
            idle, self._idle = self._idle, {}
            for digest in idle:
                self._path(digest).unlink(missing_ok=True)
            return sum(idle.values())

    def close(self) -> None:
        with self._lock:
            if self._folder:
                self._folder.close()
            self._folder = None
            self._references.clear()
            self._variants.clear()
            self._variant_holds.clear()
            self._idle.clear()

    def _write(self, value: object, digest: str, settings: list["ModuleSetting"]) -> Path:
        from nbsubagents.execution.child.data.packing import dump

        path = self._path(digest)
        handle, partial = tempfile.mkstemp(dir=path.parent, suffix=".partial")
        try:
            with open(handle, "wb") as file:  # not under the lock: this may take seconds
                dump(value, file, settings)
            with self._lock:
                os.replace(partial, path)
                return self._refer(digest)
        finally:
            Path(partial).unlink(missing_ok=True)

    def _refer(self, digest: str) -> Path:
        self._references[digest] += 1
        self._idle.pop(digest, None)
        return self._path(digest)

    def _path(self, digest: str) -> Path:
        with self._lock:
            # The user may empty the cache at any time.
            if self._folder is None or not self._folder.path.exists():
                self._folder = OwnedFolder()
                threading.Thread(target=sweep, args=(ABANDONED_AFTER,), daemon=True).start()
            return self._folder.path / _file_name(digest)


def digest_of(snapshot: Path) -> str:
    return snapshot.stem


def _file_name(digest: str) -> str:
    """Name a snapshot by its content and by this Python environment.

    A pickle holds byte code and library internals, so it serves one environment only.
    """
    return f"{digest}.{hash_of([sys.prefix, sys.version])[:8]}"
