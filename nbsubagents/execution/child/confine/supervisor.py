"""Answers the system calls that are harmless or not depending on their target.

A caller can change its memory after the supervisor has read it. So a call that names a path is
either carried out here, on the file that was checked, or passed on for Landlock to judge. Only a
call whose target is a plain number is checked here and then passed on.
"""

import contextlib
import ctypes
import errno
import os
import re
import socket
import stat
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import seccompy
from seccompy.notify import AddFdFlag, FdFlag, Listener, RespFlag

from nbsubagents.execution.child.confine.caller import (
    AT_FDCWD,
    Caller,
    as_int,
    error,
    is_confined,
    opened,
)
from nbsubagents.execution.child.confine.files import MACHINE_FACTS, split_folders

_AT_SYMLINK_NOFOLLOW = 0x100
_SHARED_MEMORY = re.compile(r"/dev/shm/([^/]+)")
_PROCESS = re.compile(r"/proc/(\d+)(?:/|$)")
_libc = ctypes.CDLL(None, use_errno=True)


class PassOn(Exception):
    """Let Linux carry out the call, under Landlock's rules."""


class Supervisor:
    def __init__(self, listener: Listener, settings: Mapping[str, Any]) -> None:
        self.listener = listener
        with contextlib.suppress(OSError):  # quicker, from Linux 6.6 on
            listener.set_flags(FdFlag.SYNC_WAKE_UP)
        self._readable: dict[str, bool] = settings["readable"] | dict.fromkeys(MACHINE_FACTS, True)
        self._stand_ins: dict[str, str] = settings["stand_ins"]
        self._scratch: str = settings["scratch"]
        self._memory: str = settings["memory"]
        split = split_folders(self._readable)
        shown = (path for path, allowed in settings["readable"].items() if allowed)
        self._granted_whole = tuple(f"{path}/" for path in shown if path not in split)
        hidden = (path for path, allowed in self._readable.items() if not allowed)
        self._hidden = {alias for path in hidden for alias in _aliases(path)}
        self._handlers = {}
        for name, handler in HANDLERS.items():
            with contextlib.suppress(ValueError):  # arm64 lacks the older calls
                self._handlers[seccompy.syscall_nr(name)] = handler

    def answer_one(self) -> None:
        call = self.listener.recv()
        self._id, self._caller, self._answered = call.id, Caller(call.pid), False
        try:
            self._handlers[call.nr](self, *call.args)
        except PassOn:
            self.listener.respond(call.id, flags=RespFlag.CONTINUE)
        except OSError as failure:
            self.listener.respond(call.id, error=failure.errno or errno.EPERM)
        except (ValueError, OverflowError):
            self.listener.respond(call.id, error=errno.EINVAL)
        else:
            if not self._answered:
                self.listener.respond(call.id)

    def open(self, folder: int, address: int, flags: int, *_: int) -> None:
        """Open what code may read but Landlock cannot grant.

        That is a folder with something hidden in it, a file saved there since the start, the
        stand-in for a file, the confined processes' part of /proc, and a private /dev/shm.
        """
        path, flags = self._path_or_pass_on(address), as_int(flags)
        if in_memory := self._in_memory(path):
            return self._hand_over(in_memory, flags | os.O_NOFOLLOW)
        if flags & (os.O_ACCMODE | os.O_CREAT | os.O_PATH):
            raise PassOn
        self._pass_on_if_granted(path)
        with self._found(folder, path, flags & (os.O_NOFOLLOW | os.O_DIRECTORY)) as (fixed, real):
            if real not in self._stand_ins and not self._needs_help(real, fixed):
                raise PassOn
            kept = flags & (os.O_CLOEXEC | os.O_NONBLOCK)
            return self._hand_over(self._stand_ins.get(real, fixed), os.O_RDONLY | kept)

    def look_up(self, folder: int, address: int, *_: int) -> None:
        """Say that a file outside the sandbox is not there.

        Libraries cope with a missing file under /etc or /sys, but not with one that they can see
        and cannot open. This is a courtesy and not a guard: code that tries can still see it.
        """
        self._pass_on_if_granted(path := self._path_or_pass_on(address))
        with self._found(folder, path, 0) as (fixed, real):
            self._needs_help(real, fixed)
        raise PassOn

    def link(self, source: int, target: int) -> None:
        """A semaphore is made by linking one file in /dev/shm to another."""
        old, new = (self._in_memory(self._path_or_pass_on(each)) for each in (source, target))
        if not (old and new):
            raise PassOn
        os.link(old, new)

    def unlink(self, address: int) -> None:
        if not (in_memory := self._in_memory(self._path_or_pass_on(address))):
            raise PassOn
        os.unlink(in_memory)

    def chmod(self, folder: int, address: int, mode: int, flags: int = 0) -> None:
        with self._scratch_file(folder, address, flags) as file:
            os.chmod(file, mode & 0o1777)

    def chown(self, folder: int, address: int, user: int, group: int, flags: int = 0) -> None:
        with self._scratch_file(folder, address, flags) as file:
            os.chown(file, as_int(user), as_int(group))

    def truncate(self, address: int, length: int, *_: int) -> None:
        with self._scratch_file(AT_FDCWD, address) as file:
            os.truncate(file, length)

    def set_times(self, folder: int, address: int, times: int, flags: int, *_: int) -> None:
        # Two timespecs. `os.utime` cannot say "now" for one and "as it is" for the other.
        given = self._caller.read(times, 32).ljust(32, b"\xff") if times else None
        with self._scratch_file(folder, address, flags) as file:
            if _libc.utimensat(AT_FDCWD, file.encode(), given, 0) != 0:
                raise error(ctypes.get_errno())

    def connect(self, descriptor: int, address: int, size: int, *_: int) -> None:
        """Connect to a socket in the scratch folder, as multiprocessing's managers do."""
        name = self._caller.read(address, min(size, 110))[2:].partition(b"\0")[0]
        if not name:  # an abstract name, which belongs to the whole machine
            raise error(errno.EACCES)
        flags = self._caller.file_flags(descriptor := as_int(descriptor))
        with (
            self._caller.find(AT_FDCWD, os.fsdecode(name)) as (fixed, real),
            socket.socket(socket.AF_UNIX) as connection,
        ):
            self._require_scratch(real)
            connection.setblocking(False)  # a full queue must not hold up the supervisor
            connection.connect(fixed)
            connection.setblocking(not flags & os.O_NONBLOCK)
            self.listener.addfd(
                self._id,
                connection.fileno(),
                flags=AddFdFlag.SETFD,
                newfd=descriptor,
                newfd_flags=flags & os.O_CLOEXEC,
            )

    def affect_process(self, pid: int, *_: int) -> None:
        """Signal or limit a process. Landlock covers only signals, and only from Linux 6.12 on."""
        if not is_confined(as_int(pid)):
            raise error(errno.EPERM)
        raise PassOn

    def kill(self, pid: int, *_: int) -> None:
        if (pid := as_int(pid)) > 0 or pid == -1:
            self.affect_process(pid)
        # A group lies within one session, and the sandbox shares no session with the outside.
        group = -pid or os.getpgid(self._caller.thread)
        for member in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(ProcessLookupError):
                if os.getpgid(member) == group and is_confined(member):
                    raise PassOn
        raise error(errno.ESRCH)

    def _pass_on_if_granted(self, path: str) -> None:
        """Pass a call straight to Linux if Landlock already grants its file.

        This short cut takes most calls. Importing pandas alone makes thousands.
        """
        if path.startswith(self._granted_whole) and "/../" not in path and not os.path.islink(path):
            raise PassOn

    @contextlib.contextmanager
    def _found(self, folder: int, path: str, flags: int) -> Iterator[tuple[str, str]]:
        """Find the file that the caller means.

        A failure is left to Linux, which meets it again and reports it.
        """
        with contextlib.ExitStack() as stack:
            try:
                found = stack.enter_context(self._caller.find(folder, path, flags))
            except OSError:
                raise PassOn from None
            yield found

    def _needs_help(self, real: str, fixed: str) -> bool:
        """Whether code may read this file though Landlock may refuse it.

        Raises for a file outside the sandbox.
        """
        if real.startswith(self._granted_whole):
            return False
        try:
            # The real path misleads if the file was removed, or lies in another container.
            found = os.stat(fixed)
            genuine = os.path.samestat(found, os.lstat(real))
        except OSError:
            return False
        if not (genuine and stat.S_IFMT(found.st_mode) in (stat.S_IFREG, stat.S_IFDIR)):
            return False
        if (allowed := self._rule_for(real)) is None and stat.S_ISREG(found.st_mode):
            raise error(errno.ENOENT)
        return bool(allowed)

    def _rule_for(self, path: str) -> bool | None:
        """Whether a path is shown or hidden, or None if it lies outside the sandbox."""
        if process := _PROCESS.match(path):
            # /proc/mounts leads to the supervisor's own folder.
            ours = path == f"/proc/{os.getpid()}/mounts" or is_confined(int(process[1]))
            return not path.endswith("/mem") if ours else None
        while path not in self._readable and path != "/":
            if _aliases(path) & self._hidden:
                return False
            path = os.path.dirname(path)
        return self._readable.get(path)

    def _path_or_pass_on(self, address: int) -> str:
        try:
            path = self._caller.path(address)
        except (OSError, OverflowError):
            raise PassOn from None
        if not path:
            raise PassOn
        return path

    def _in_memory(self, path: str) -> str | None:
        name = _SHARED_MEMORY.fullmatch(path)
        return os.path.join(self._memory, name[1]) if name and name[1].strip(".") else None

    def _hand_over(self, path: str, flags: int) -> None:
        with opened(path, flags) as file:
            inherited = flags & os.O_CLOEXEC
            self.listener.addfd(self._id, file, flags=AddFdFlag.SEND, newfd_flags=inherited)
        self._answered = True

    @contextlib.contextmanager
    def _scratch_file(self, folder: int, address: int, flags: int = 0) -> Iterator[str]:
        """With no address, `folder` is itself the open file that is meant."""
        path = self._caller.path(address) if address else ""
        lookup = os.O_NOFOLLOW if path and flags & _AT_SYMLINK_NOFOLLOW else 0
        with self._caller.find(folder, path, lookup) as (fixed, real):
            self._require_scratch(real)
            yield fixed

    def _require_scratch(self, real: str) -> None:
        if not f"{real}/".startswith((f"{self._scratch}/", f"{self._memory}/")):
            raise error(errno.EACCES)


def _aliases(path: str) -> set[object]:
    """A folder mounted from macOS or Windows gives `.env` to one who asks for `.ENV`."""
    try:
        found = os.lstat(path)
    except OSError:
        return {path.casefold()}
    return {path.casefold(), (found.st_dev, found.st_ino)}


# Each is given the supervisor and the call's six arguments, in the order of its manual page.
HANDLERS: dict[str, Callable[..., None]] = {
    "openat": Supervisor.open,
    "open": lambda self, path, flags, *_: self.open(AT_FDCWD, path, flags),
    "stat": lambda self, path, *_: self.look_up(AT_FDCWD, path),
    "access": lambda self, path, *_: self.look_up(AT_FDCWD, path),
    "faccessat": Supervisor.look_up,
    "faccessat2": Supervisor.look_up,
    "newfstatat": Supervisor.look_up,
    "statx": Supervisor.look_up,
    "link": lambda self, old, new, *_: self.link(old, new),
    "linkat": lambda self, _, old, __, new, *___: self.link(old, new),
    "unlink": lambda self, path, *_: self.unlink(path),
    "unlinkat": lambda self, _, path, *__: self.unlink(path),
    "chmod": lambda self, path, mode, *_: self.chmod(AT_FDCWD, path, mode),
    "fchmod": lambda self, file, mode, *_: self.chmod(file, 0, mode),
    "fchmodat": lambda self, *given: self.chmod(*given[:3]),
    "fchmodat2": lambda self, *given: self.chmod(*given[:4]),
    "chown": lambda self, *given: self.chown(AT_FDCWD, *given[:3]),
    "lchown": lambda self, *given: self.chown(AT_FDCWD, *given[:3], _AT_SYMLINK_NOFOLLOW),
    "fchown": lambda self, file, user, group, *_: self.chown(file, 0, user, group),
    "fchownat": lambda self, *given: self.chown(*given[:5]),
    "truncate": Supervisor.truncate,
    "utimensat": Supervisor.set_times,
    "connect": Supervisor.connect,
    "kill": Supervisor.kill,
    "tkill": Supervisor.affect_process,
    "tgkill": Supervisor.affect_process,
    "rt_sigqueueinfo": Supervisor.affect_process,
    "rt_tgsigqueueinfo": Supervisor.affect_process,
    "prlimit64": Supervisor.affect_process,
    "sched_setaffinity": Supervisor.affect_process,
}
