"""Find what the sandbox must cover up inside the folders that it shows."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from nbsubagents.files.scope import STORE_FOLDER

# A folder with this many hidden files and nothing else is hidden whole, in one mount.
_WHOLE_FOLDER = 16
# A folder changed this recently may change again without its time stamp moving.
_SETTLED_NS = 2_000_000_000


class Hidden(NamedTuple):
    path: Path
    is_folder: bool
    inode: int  # a cover is lost when its file is replaced, as editors do on saving


class _Listing(NamedTuple):
    changed_ns: int
    hidden: list[Hidden]
    folders: list[str]


class Survey:
    """A search for the files that a sandbox must hide.

    It remembers what it saw, so looking again costs one `stat` for each unchanged folder.
    """

    def __init__(self, may_read: Callable[[Path], bool]) -> None:
        self._may_read = may_read
        self._listings: dict[str, _Listing] = {}

    def hidden_in(self, top: Path, passed_over: Collection[Path]) -> Iterator[Hidden]:
        skipped, pending = set(map(str, passed_over)), [str(top)]
        while pending:
            folder = pending.pop()
            try:
                listing = self._list(folder, may_go_whole=folder != str(top))
            except PermissionError:  # files in it could still be opened by name
                if os.access(folder, os.X_OK):
                    yield Hidden(Path(folder), True, 0)
            except OSError:  # it has just been removed
                pass
            else:
                yield from listing.hidden
                pending += [path for path in listing.folders if path not in skipped]

    def _list(self, folder: str, may_go_whole: bool) -> _Listing:
        status = os.stat(folder)
        known = self._listings.get(folder)
        if known and known.changed_ns == status.st_ctime_ns:
            return known
        parent = Path(folder)
        is_home, in_git = parent == Path.home().resolve(), ".git" in parent.parts
        with os.scandir(folder) as scan:
            entries = [entry for entry in scan if not entry.is_symlink()]
        hidden, folders = [], []
        for entry in entries:
            path, is_folder = parent / entry.name, entry.is_dir()
            if (
                entry.name == STORE_FOLDER
                or (is_home and entry.name.startswith("."))
                or not (is_folder or entry.is_file())  # a socket or pipe works even if read-only
                or not (in_git or entry.name == ".git" or self._may_read(path))
            ):
                hidden.append(Hidden(path, is_folder, entry.inode()))
            elif is_folder and not (in_git and entry.name == "objects"):
                folders.append(entry.path)
        if may_go_whole and len(hidden) == len(entries) >= _WHOLE_FOLDER:
            hidden = [Hidden(parent, True, status.st_ino)]
        listing = _Listing(status.st_ctime_ns, hidden, folders)
        if time.time_ns() - status.st_ctime_ns > _SETTLED_NS:
            self._listings[folder] = listing
        return listing
