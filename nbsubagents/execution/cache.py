"""Private folders in the user's cache, each locked for as long as its kernel lives."""

import contextlib
import os
import secrets
import shutil
import stat
import tempfile
import time
import weakref
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock

_LOCK = "lock"


def cache_root() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("nbsubagents", appauthor=False).resolve() / "kernels"


class OwnedFolder:
    """A folder in the cache that belongs to this process.

    It is removed by `close`, or when the interpreter exits. After a kill, `sweep` removes it.
    """

    def __init__(self) -> None:
        root = cache_root()
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path = Path(tempfile.mkdtemp(dir=root, prefix=""))
        lock = _lock(self.path)
        lock.acquire()
        self.close = weakref.finalize(self, _give_up, self.path, lock, os.getpid())


def sweep(older_than: float) -> int:
    """Remove what dead kernels last used over `older_than` seconds ago. Returns the bytes freed."""
    freed = 0
    # A folder with no lock file yet is being made.
    for lock_file in cache_root().glob(f"*/{_LOCK}"):
        folder = lock_file.parent
        with contextlib.suppress(OSError):  # includes the lock's timeout: that kernel is alive
            if time.time() - folder.stat().st_mtime < older_than:
                continue
            with _lock(folder).acquire(blocking=False):
                freed += tree_size(folder)
                remove_tree(folder)
            remove_tree(folder)  # Windows keeps the lock file while it is held
    return freed


def link(source: Path, target: Path) -> None:
    """Give a second name to a file that never changes. Where that is impossible, copy it."""
    try:
        os.link(source, target)
    except OSError:
        partial = target.with_suffix(".partial")
        shutil.copyfile(source, partial)
        partial.replace(target)


def remove_tree(folder: Path) -> None:
    """Remove a folder, even if agent code has taken away permissions or nested it very deeply.

    Each inner folder is first moved to the top, so that no path grows too long to be used.
    """
    waiting = [] if folder.is_symlink() else [folder]
    while waiting:
        for entry in _entries(current := waiting.pop()):
            with contextlib.suppress(OSError):
                if entry.is_dir(follow_symlinks=False) and not _is_junction(entry):
                    os.chmod(entry, stat.S_IRWXU)
                    waiting.append(Path(entry).rename(folder / secrets.token_hex(8)))
                else:
                    os.unlink(entry)
        if current != folder:
            with contextlib.suppress(OSError):
                current.rmdir()
    with contextlib.suppress(RecursionError):  # for what could not be moved, as on a full disk
        shutil.rmtree(folder, ignore_errors=True)


def tree_size(folder: Path) -> int:
    """The bytes that a folder's files take on disk. The holes in a sparse file take none."""
    total, waiting = 0, [folder]
    while waiting:
        for entry in _entries(waiting.pop()):
            with contextlib.suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(Path(entry))
                else:
                    facts = entry.stat(follow_symlinks=False)
                    total += min(facts.st_size, 512 * getattr(facts, "st_blocks", facts.st_size))
    return total


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows has a second kind of link to a folder, which `is_dir` takes for the folder itself."""
    return bool(getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0))


def _lock(folder: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(folder / _LOCK, thread_local=False)


def _give_up(folder: Path, lock: "BaseFileLock", owner: int) -> None:
    if os.getpid() == owner:  # not in a fork of the kernel
        lock.release()
        remove_tree(folder)
