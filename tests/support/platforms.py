"""A pytest plugin that skips, on Windows, the tests that need POSIX.

Such a test has the `posix` mark, or its code names a part of POSIX, as may that of a fixture in its
file. A slip of the same kind in the package is a fault, and still fails.
"""

import inspect
import os
import re
import signal
import socket
import sys

import pytest

# What Windows lacks.
MISSING_MODULES = ("fcntl", "grp", "pty", "pwd", "resource", "termios")
MISSING_NAMES = {
    os: (
        *("fork", "getpgid", "geteuid", "getuid", "killpg", "mkfifo", "setsid", "sysconf", "uname"),
        *("O_CLOEXEC", "O_DIRECTORY", "O_NOFOLLOW", "O_NONBLOCK", "O_PATH", "WNOHANG"),
    ),
    signal: ("SIGALRM", "SIGCHLD", "SIGHUP", "SIGKILL", "SIGPIPE", "SIGSTOP", "SIGUSR1"),
    socket: ("AF_UNIX",),
}
# What it has in name only: file modes, signals, scripts as programs, and terminals.
_UNLIKE_POSIX = (".chmod", ".st_mode", "os.kill", "#!/bin", "pexpect.spawn")
_MISSING = [f"{each.__name__}.{name}" for each, names in MISSING_NAMES.items() for name in names]
_POSIX = re.compile("|".join(map(re.escape, [*_MISSING, *_UNLIKE_POSIX])))


def needs_posix(item):
    fixtures = [vars(item.module)[name] for name in item.fixturenames if name in vars(item.module)]
    code = "".join(map(inspect.getsource, filter(callable, [item.function, *fixtures])))
    return bool(item.get_closest_marker("posix") or _POSIX.search(code))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if sys.platform == "win32" and needs_posix(item):
        pytest.skip("needs POSIX")
