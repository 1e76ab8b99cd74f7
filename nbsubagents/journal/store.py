"""The `.nbsubagents` folder: journals, blobs, and an index that finds a run in constant time."""

from __future__ import annotations

import os
import re
import secrets
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from nbsubagents.journal import codec
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.text import digest

if TYPE_CHECKING:
    from filelock import FileLock

_RUN_ID = re.compile("[0-9a-f]{12}")
_IGNORE_ALL = "# Runs hold your data. To share them, delete the line with the star.\n*\n/owners/\n"


def new_id() -> str:
    return secrets.token_hex(6)


@lru_cache(maxsize=4096)  # every event needs it, and pathlib is slow
def _journal_path(folder: Path, run_id: str) -> Path:
    return folder.joinpath("runs", f"{run_id}.jsonl")


class Store:
    def __init__(self, folder: Path, redact: Callable[[str], str] = str) -> None:
        self.folder = folder
        self.redact = redact
        self.owner = new_id()
        self._presence: FileLock | None = None
        self._preparing = threading.Lock()
        self._unsaved_blobs: dict[str, bytes] = {}

    def journal_path(self, run_id: str) -> Path:
        return _journal_path(self.folder, run_id)

    def has(self, run_id: str) -> bool:
        return bool(_RUN_ID.fullmatch(run_id)) and self.journal_path(run_id).is_file()

    def ids(self) -> list[str]:
        stems = (path.stem for path in self.folder.glob("runs/*.jsonl"))
        return sorted(stem for stem in stems if _RUN_ID.fullmatch(stem))

    def headers(self) -> list[ev.Started]:
        """The first record of every run that can be opened, oldest first."""
        found = []
        for run_id in self.ids():
            with suppress(codec.UnreadableRun):
                found.append(codec.read_header(self.journal_path(run_id)))
        return sorted(found, key=lambda started: started.at)

    def prepare(self) -> None:
        """Make the folder, and hold a lock that tells other kernels that this one is alive."""
        with self._preparing:
            if self._presence and os.path.exists(self._presence.lock_file):
                return
            self.close()
            for part in ("runs", "blobs", "index", "owners"):
                (self.folder / part).mkdir(parents=True, exist_ok=True)
            if not (ignore := self.folder / ".gitignore").exists():
                self._write(ignore, _IGNORE_ALL.encode())
            presence = self._lock(self.owner)
            presence.acquire()
            self._presence = presence

    def is_alive(self, owner: str) -> bool:
        """The system drops a lock when its process dies, however it dies."""
        if owner == self.owner:
            return True
        lock = self._lock(owner)
        if not os.path.exists(lock.lock_file):
            return False
        try:
            with lock.acquire(blocking=False):
                return False
        except OSError as error:
            return isinstance(error, TimeoutError)

    def exclusive(self) -> AbstractContextManager[object]:
        """Held while deciding who goes on with a stored run."""
        self.prepare()
        return self._lock("store").acquire(timeout=10)

    def _lock(self, name: str) -> FileLock:
        from filelock import FileLock

        return FileLock(self.folder / "owners" / f"{name}.lock", thread_local=False)

    def point(self, key: object, run_id: str) -> None:
        # A store that cannot be written is reported once, by the journal.
        with suppress(OSError):
            self._write(self.folder / "index" / digest(key), run_id.encode())

    def lookup(self, key: object) -> str | None:
        try:
            run_id = (self.folder / "index" / digest(key)).read_text("ascii").strip()
        except (OSError, ValueError):
            return None
        return run_id if self.has(run_id) else None

    def save_blob(self, data: bytes) -> str:
        """What cannot be written is kept in memory, and `why_unsaved` tries it again."""
        name = digest(data)
        self._unsaved_blobs[name] = data
        self.why_unsaved(name)
        return name

    def why_unsaved(self, name: str) -> str | None:
        """Write a blob that is only in memory. Returns the cause if that fails."""
        if (data := self._unsaved_blobs.get(name)) is not None:
            try:
                self._write(self.folder / "blobs" / name, data)
            except OSError as error:
                return error.strerror or str(error)
            self._unsaved_blobs.pop(name, None)
        return None

    def load_blob(self, name: str) -> bytes:
        if (unsaved := self._unsaved_blobs.get(name)) is not None:
            return unsaved
        path = self.folder / "blobs" / name
        with suppress(OSError):
            if path.is_file() and digest(data := path.read_bytes()) == name:
                return data
        raise SubagentsError(f"The stored value blobs/{name} is missing or damaged.")

    def _write(self, path: Path, data: bytes) -> None:
        draft = path.with_name(f"{new_id()}.draft")
        try:
            draft.write_bytes(data)
            draft.replace(path)
        except OSError:
            draft.unlink(missing_ok=True)
            raise

    def close(self) -> None:
        if presence := self._presence:
            self._presence = None
            presence.release()
            with suppress(OSError):
                os.unlink(presence.lock_file)
