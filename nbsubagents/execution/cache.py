"""Private folders in the user's cache, each locked for as long as its kernel lives."""

import contextlib
import os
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
                freed += _size(folder)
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
    """Remove a folder, even if agent code has taken away the permissions inside it."""
    shutil.rmtree(folder, ignore_errors=True)
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with contextlib.suppress(OSError):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def _lock(folder: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(folder / _LOCK, thread_local=False)


def _give_up(folder: Path, lock: "BaseFileLock", owner: int) -> None:
    if os.getpid() == owner:  # not in a fork of the kernel
        lock.release()
        remove_tree(folder)


def _size(folder: Path) -> int:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(file.lstat().st_size for file in files)
