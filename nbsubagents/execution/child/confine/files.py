"""The Landlock rules: which files confined code may open by itself."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from landlockpy import AccessFS, AccessNet, Ruleset
from landlockpy.flags import fs_for_abi, scope_for_abi

# Facts about the machine. The rest of /proc would show other processes' command lines.
_PROC = "cpuinfo filesystems loadavg meminfo stat sys uptime version vmstat"
MACHINE_FACTS = ("/sys/fs/cgroup", *(f"/proc/{name}" for name in _PROC.split()))
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_READ = AccessFS.READ_FILE | AccessFS.EXECUTE


def restrict(settings: Mapping[str, Any]) -> None:
    """Put this process under the Landlock rules.

    Rights that an older Linux kernel does not know are left to seccomp.
    """
    everything, scopes = fs_for_abi(settings["abi"]), scope_for_abi(settings["abi"])
    with Ruleset(handled_fs=everything, handled_net=AccessNet.NONE, scoped=scopes) as rules:
        for path in (*_granted(settings["readable"]), *MACHINE_FACTS):
            with contextlib.suppress(OSError):  # it is gone, or closed to the user too
                rules.allow_path(path, _READ | AccessFS.READ_DIR if os.path.isdir(path) else _READ)
        for device in filter(os.path.exists, _DEVICES):
            rules.allow_path(device, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
        rules.allow_path("/proc", AccessFS.READ_DIR)
        rules.allow_path(settings["memory"], AccessFS.REMOVE_FILE)
        rules.allow_path(settings["scratch"], everything)
        rules.restrict()


def split_folders(readable: Mapping[str, bool]) -> set[str]:
    """The folders that have something hidden below them."""
    hidden = (PurePath(path) for path, allowed in readable.items() if not allowed)
    return {str(folder) for path in hidden for folder in path.parents}


def _granted(readable: Mapping[str, bool]) -> Iterator[str]:
    """The paths that get a rule of their own.

    A rule covers all that lies below it, with no exceptions. So a folder that holds something
    hidden is granted entry by entry.
    """
    split = split_folders(readable)
    pending = [path for path, allowed in readable.items() if allowed]
    while pending:
        if (path := pending.pop()) not in split:
            yield path
            continue
        with contextlib.suppress(OSError), os.scandir(path) as entries:
            pending += [e.path for e in entries if e.path not in readable and not e.is_symlink()]
