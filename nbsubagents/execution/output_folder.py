"""`$OUTPUT_DIR`, where agent code leaves files for the user.

That code may still be running, and may put links and pipes there. So the folder is read by
descriptors, and no link is followed at any depth.
"""

import contextlib
import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from nbsubagents.schema.outputs import MAX_FILE_BYTES, MAX_FILES, is_plain_name, size_in_words
from nbsubagents.schema.text import encodable, one_line

_READ = sum(getattr(os, f"O_{flag}", 0) for flag in ("RDONLY", "NOFOLLOW", "NONBLOCK", "BINARY"))
_MAX_ENTRIES = 5000  # that are looked at
_TOO_MANY = f"a run keeps at most {MAX_FILES} files"
_TOO_LARGE = f"a run keeps at most {size_in_words(MAX_FILE_BYTES)} of files"


@dataclass
class Changes:
    written: dict[str, bytes] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)  # with the reason
    deleted: list[str] = field(default_factory=list)


class OutputFolder:
    """Its methods block."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._seen: dict[str, tuple[int, ...]] = {}  # each file's stamp when it was last taken
        self._refused: dict[str, tuple[int, ...]] = {}

    def make(self) -> None:
        with contextlib.suppress(OSError):  # the code will meet the error itself
            self._path.mkdir(exist_ok=True)

    def restore(self, files: Mapping[str, bytes]) -> None:
        """Put back the files of a resumed run. Call it before any of the agent's code has run."""
        for name, data in files.items():
            with contextlib.suppress(OSError):
                (path := self._path / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
                self._seen[name] = _stamp(path.stat())

    def changes(self, kept: Mapping[str, int]) -> Changes:
        """What differs since the last call. `kept` has the sizes of the files stored so far."""
        present = {name: status for name, status, _ in self._entries()}
        found = Changes(deleted=[n for n in self._seen | self._refused if n not in present])
        for name in found.deleted:
            self._seen.pop(name, None)
            self._refused.pop(name, None)
        changed = {n for n, status in present.items() if self._seen.get(n) != _stamp(status)}
        sizes = {n: size for n, size in kept.items() if n not in {*changed, *found.deleted}}
        for name, status, opening in self._entries() if changed else ():
            if name not in changed:
                continue
            try:
                data = _read(name, status, opening, sizes)
            except (OSError, ValueError) as error:
                if self._refused.get(name) != _stamp(status):
                    reason = error.strerror if isinstance(error, OSError) else str(error)
                    found.refused[name] = reason or "it cannot be read"
                self._refused[name] = _stamp(status)
                self._seen.pop(name, None)
            else:
                found.written[name], sizes[name] = data, len(data)
                self._seen[name] = _stamp(status)
                self._refused.pop(name, None)
        found.refused = {_shown(n): why for n, why in islice(found.refused.items(), 20)}
        found.deleted = list(map(_shown, found.deleted))
        return found

    def _entries(self) -> Iterator[tuple[str, os.stat_result, tuple[str, int | None]]]:
        """All but folders: the name, the status, and the path and descriptor that open it."""
        count = 0
        with contextlib.suppress(OSError, RecursionError):
            for parent, folders, files, descriptor in self._walk():
                folders.sort()
                for entry in sorted([*folders, *files]):
                    if (count := count + 1) > _MAX_ENTRIES:
                        return
                    path = os.path.join(parent, entry) if descriptor is None else entry
                    with contextlib.suppress(OSError):
                        status = os.stat(path, dir_fd=descriptor, follow_symlinks=False)
                        if not stat.S_ISDIR(status.st_mode):
                            name = Path(parent, entry).relative_to(self._path).as_posix()
                            yield name, status, (path, descriptor)

    def _walk(self) -> Iterator[tuple[str, list[str], list[str], int | None]]:
        if hasattr(os, "fwalk"):
            return os.fwalk(self._path, follow_symlinks=False)
        # Windows has no sandbox, so code there could read a link's target by itself.
        return ((*entry, None) for entry in os.walk(self._path))


def _read(
    name: str, status: os.stat_result, opening: tuple[str, int | None], kept: Mapping[str, int]
) -> bytes:
    """Raises ValueError with the reason why this file is not kept."""
    if not is_plain_name(name):
        raise ValueError("its name would not be a plain file name on every system")
    folded = name.casefold()
    for other in map(str.casefold, kept):
        if f"{other}/".startswith(f"{folded}/") or folded.startswith(f"{other}/"):
            raise ValueError("its name differs from another's only by case")
    if len(kept) >= MAX_FILES:
        raise ValueError(_TOO_MANY)
    _require_plain_file(status)
    room = MAX_FILE_BYTES - sum(kept.values())
    with open(os.open(opening[0], _READ, dir_fd=opening[1]), "rb") as file:
        _require_plain_file(os.fstat(file.fileno()))
        if status.st_size > room or len(data := file.read(room + 1)) > room:
            raise ValueError(_TOO_LARGE)
    return data


def _require_plain_file(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
        raise ValueError("it is a link or a special file")


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _shown(name: str) -> str:
    return name if is_plain_name(name) else one_line(encodable(name), 200)
