"""Runs an MCP server, and ends it and all that it started once its client has gone.

Run as a script on POSIX, as the leader of a new session: `mcp_guard.py CLIENT_PID COMMAND...`.
The server inherits the pipes, so no message passes through here.
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

GRACE_SECONDS = 0.3  # after its input closes, and again after SIGTERM
_PR_SET_CHILD_SUBREAPER = 36


def main(client: int, command: list[str]) -> None:
    if sys.platform == "linux":  # Descendants that detach themselves become our children.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}")
    hang_up = select.poll()
    hang_up.register(sys.stdin, select.POLLHUP)
    # A process forked from the client can keep the pipe open, hence the second test.
    while server.poll() is None and not hang_up.poll(100) and os.getppid() == client:
        pass
    with suppress(subprocess.TimeoutExpired):
        server.wait(GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        server.wait(GRACE_SECONDS)
    _kill_children()
    os.killpg(os.getpid(), signal.SIGKILL)


def _kill_children() -> None:
    listing = Path(f"/proc/self/task/{os.getpid()}/children")
    with suppress(OSError):
        while children := [int(pid) for pid in listing.read_text().split()]:
            for pid in children:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
