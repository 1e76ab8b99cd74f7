"""What this process has looked at, and the log that outlives it.

Each look is appended to a file in the scratch folder before it is made. So the log also holds the
looks of child processes, and the kernel can read it after a crash.
"""

import contextlib
import glob
import json
import os
import re
import stat
from collections.abc import Iterator

LOG_NAME = ".looks"
MAX_LOOKS = 30_000
MAX_LOG_BYTES = 4 << 20
# A kind and its subject: ("file", path), ("module", name, path), ("untracked", what), and so on.
Look = tuple[str, ...]


class Notes:
    def __init__(self) -> None:
        self.inside: tuple[str, ...] = ()
        self.ignored: tuple[str, ...] = ()
        self.scratch = ""
        # Dictionaries as ordered sets. The first two are what a claim or a recipe rests on.
        self.opened: dict[str, None] = {}
        self.listed: dict[str, None] = {}
        self.looks: dict[Look, None] = {}
        self.knows_every_pattern = True

    def add(self, *look: str) -> None:
        if look in self.looks:
            return
        if len(self.looks) >= MAX_LOOKS and look[0] != "untracked":
            self.add("untracked", "too many files")
            return
        self.looks[look] = None
        with contextlib.suppress(OSError), open(os.path.join(self.scratch, LOG_NAME), "ab") as log:
            log.write(json.dumps(look).encode() + b"\n")

    def is_watched(self, path: str) -> bool:
        return (path + os.sep).startswith(self.inside) and not self.is_ignored(path)

    def is_ignored(self, path: str) -> bool:
        return (path + os.sep).startswith(self.ignored)

    def add_path(self, kind: str, path: str) -> bool:
        """Returns whether the path belongs to the project."""
        if self.is_ignored(path):
            return False
        if not (self.is_watched(path) or self.is_watched(os.path.realpath(path))):
            return False
        self.add(kind, path)
        evidence = {"file": self.opened, "folder": self.listed}.get(kind)
        if evidence is not None and len(evidence) < MAX_LOOKS:
            evidence[path] = None
        return True

    def add_pattern(self, folder: str, pattern: str, *, hidden: bool) -> None:
        """A search for names. With `hidden`, a wildcard also matches a leading dot."""
        whole = os.path.normpath(os.path.join(glob.escape(os.path.abspath(folder)), pattern))
        if whole.startswith(tuple(map(glob.escape, self.ignored))):
            return
        if whole.startswith(tuple(map(glob.escape, self.inside))):
            self.add("all matches" if hidden else "matches", whole)
            return
        start = os.path.realpath(os.path.dirname(re.split(r"[*?[]", whole)[0]))
        if self.is_watched(start) or any(top.startswith(start) for top in self.inside):
            self.knows_every_pattern = False  # it may reach the project by another way


def absolute(given: object) -> str | None:
    """None for what is not a path, such as a file descriptor."""
    if isinstance(given, str | bytes | os.PathLike):
        with contextlib.suppress(OSError, ValueError, TypeError):
            if "\0" not in (path := os.path.abspath(os.fsdecode(given))):
                return path
    return None


def take_log(scratch: str | os.PathLike[str]) -> list[Look]:
    """Read the log and remove it. Agent code can write there, so it may hold anything."""
    path = os.path.join(scratch, LOG_NAME)
    careful = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    data = b""
    with contextlib.suppress(OSError):
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | careful)) as log:
            if stat.S_ISREG(os.fstat(log.fileno()).st_mode):
                data = log.read(MAX_LOG_BYTES)
        os.unlink(path)
    cut = [("untracked", "too many files")] if len(data) == MAX_LOG_BYTES else []
    return [*_parsed(data), *cut]


def _parsed(data: bytes) -> Iterator[Look]:
    for line in data.splitlines():
        with contextlib.suppress(ValueError, RecursionError):
            yield from well_formed([json.loads(line)])


def well_formed(reported: object) -> list[Look]:
    return [
        tuple(look)
        for look in (reported if isinstance(reported, list) else ())
        if isinstance(look, list | tuple) and all(isinstance(part, str) for part in look)
    ]


notes = Notes()
