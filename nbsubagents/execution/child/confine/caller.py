"""The supervisor's look at a confined process that waits in a system call."""

import contextlib
import errno
import os
import re
from collections.abc import Iterator

AT_FDCWD = -100
_PATH_MAX = 4096
_OWN_FILES = re.compile(r"/proc/self(?=/|$)|/dev(?=/fd/)")


def error(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def as_int(argument: int) -> int:
    """Read a register as Linux does when it holds a C int."""
    return (argument & 0x7FFFFFFF) - (argument & 0x80000000)


class Caller:
    def __init__(self, thread: int) -> None:
        self.thread = thread

    def read(self, address: int, size: int) -> bytes:
        """Read the caller's memory.

        The result is short where that memory ends. This fails for a process that has shut out
        debuggers.
        """
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)  # not `opened`, which is slower
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)

    def path(self, address: int) -> str:
        text, ended, _ = self.read(address, _PATH_MAX).partition(b"\0")
        if not ended:
            raise error(errno.ENAMETOOLONG)
        return os.fsdecode(text)

    @contextlib.contextmanager
    def find(self, folder: int, path: str, flags: int = 0) -> Iterator[tuple[str, str]]:
        """The file that the caller means: a name that stays fixed to it, and its real path.

        Checking the second and acting on the first leaves no moment in which to swap a link.
        """
        if own := _OWN_FILES.match(path):
            path = f"/proc/{status(self.thread, 'Tgid')}{path[own.end() :]}"
        elif not path.startswith("/"):
            start = "cwd" if as_int(folder) == AT_FDCWD else f"fd/{as_int(folder)}"
            path = f"/proc/{self.thread}/{start}" + (f"/{path}" if path else "")
        with opened(path, os.O_PATH | flags) as handle:
            fixed = f"/proc/self/fd/{handle}"
            yield fixed, os.readlink(fixed)

    def file_flags(self, descriptor: int) -> int:
        return int(_field(f"/proc/{self.thread}/fdinfo/{descriptor}", "flags"), 8)


@contextlib.contextmanager
def opened(path: str, flags: int) -> Iterator[int]:
    handle = os.open(path, flags, 0o600)
    try:
        yield handle
    finally:
        os.close(handle)


def is_confined(pid: int) -> bool:
    """Whether a process descends from the supervisor. A subreaper loses no descendant."""
    while pid > 1:
        if (pid := status(pid, "PPid")) == os.getpid():
            return True
    return False


def status(pid: int, name: str) -> int:
    try:
        return int(_field(f"/proc/{pid}/status", name))
    except FileNotFoundError:
        raise error(errno.ESRCH) from None


def _field(path: str, name: str) -> bytes:
    with open(path, "rb") as file:
        return file.read().partition(f"\n{name}:".encode())[2].split()[0]
