"""A pytest plugin that skips, on Windows, the tests that need POSIX.

Such a test either has the `posix` mark, or itself uses a name that Windows lacks, such as
`os.mkfifo`. The same slip in the package is a fault, and still fails.
"""

import os
import signal
import socket
import sys
import traceback
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
ON_WINDOWS = sys.platform == "win32"
MISSING_MODULES = ("fcntl", "grp", "pty", "pwd", "resource", "termios")
MISSING_NAMES = {
    os: (
        *("fork", "getpgid", "geteuid", "getuid", "killpg", "mkfifo", "setsid", "sysconf", "uname"),
        *("O_CLOEXEC", "O_DIRECTORY", "O_NOFOLLOW", "O_NONBLOCK", "O_PATH", "WNOHANG"),
    ),
    signal: ("SIGALRM", "SIGCHLD", "SIGHUP", "SIGKILL", "SIGPIPE", "SIGSTOP", "SIGUSR1"),
    socket: ("AF_UNIX",),
}


def is_tests_own_need(error):
    missing = any(
        error.obj is module and error.name in names for module, names in MISSING_NAMES.items()
    )
    return missing and TESTS in Path(traceback.extract_tb(error.__traceback__)[-1].filename).parents


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except AttributeError as error:
        if ON_WINDOWS and is_tests_own_need(error):
            pytest.skip(f"Windows has no {error.name}")
        raise


def pytest_runtest_setup(item):
    if ON_WINDOWS and item.get_closest_marker("posix"):
        pytest.skip("needs POSIX")
