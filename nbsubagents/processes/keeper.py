"""Run a command, and see to it that nothing it starts outlives it or the kernel.

    python -I -S keeper.py KERNEL_PID MODE COMMAND...

The keeper is a process of its own, because a worker that is busy in C code cannot watch the kernel,
and because Linux's parent-death signal follows the thread that spawned a process, not the kernel.
The command inherits the keeper's pipes, so no message passes through here. SIGTERM ends everything,
and SIGINT is passed on to the command, as Ctrl-C would be. MODE is one of these:

- `plain`, for a shell command or a hook.
- `interruptible`, for a worker, which handles SIGINT itself.
- `server`, for an MCP server. It is also ended when its input closes, and gets time to clean up.
"""

import os
import select
import signal
import sys
import time

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER = 1, 4, 36
WATCH_INTERVAL = 0.2
GRACE_SECONDS = 0.3  # for a server, after its input closes and again after SIGTERM


def kept(command: list[str], mode: str) -> list[str]:
    """The command line that runs `command` under a keeper. Windows has no keeper."""
    if sys.platform == "win32":
        return command
    return [sys.executable, "-I", "-S", __file__, str(os.getpid()), mode, *command]


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def end_descendants() -> None:
    """Kill all that this process started, however it has detached itself.

    In a subreaper every orphan becomes a child, so killing the children in turn reaches them all.
    """
    if sys.platform != "linux":
        return
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                children = [pid for pid in os.listdir("/proc") if _is_child(pid)]
                for pid in [int(pid) for pid in children if _send(int(pid), signal.SIGKILL)]:
                    os.waitpid(pid, 0)
                select.select([], [], [], 0.001)
    except ChildProcessError:
        return


def _is_child(pid: str) -> bool:
    """Ask Linux itself, because a sandbox may keep the files under /proc closed."""
    try:
        os.waitid(os.P_PID, int(pid), os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (OSError, ValueError):
        return False
    return True


def _send(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except OSError:
        return False
    return True


def _become(command: list[str], interruptible: bool) -> None:
    try:
        os.setsid()
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        # Ignored, so that an interrupt passes through the sandbox to the worker's own handler.
        signal.signal(signal.SIGINT, signal.SIG_IGN if interruptible else signal.SIG_DFL)
        os.execvp(command[0], command)
    except OSError as error:
        name = os.path.basename(command[0]) if os.path.isabs(command[0]) else command[0]
        os.write(2, os.fsencode(f"Cannot run {name}: {error.strerror}\n"))
    finally:
        os._exit(127)


def _input_is_closed() -> bool:
    events = select.poll()
    events.register(0, select.POLLHUP)
    return bool(events.poll(0))


def _exits_in_time(child: int) -> bool:
    deadline = time.monotonic() + GRACE_SECONDS
    while not (exited := os.waitpid(child, os.WNOHANG)[0]) and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(exited)


def keep(kernel: int, mode: str, command: list[str]) -> int:
    """Run the command, and return its exit status as a shell reports it."""
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    if (child := os.fork()) == 0:
        _become(command, mode == "interruptible")
    try:
        while os.getppid() == kernel and not (mode == "server" and _input_is_closed()):
            ready = select.select([signals], [], [], WATCH_INTERVAL)[0]
            received = os.read(signals, 256) if ready else b""
            if signal.SIGTERM in received or signal.SIGHUP in received:
                break
            if signal.SIGINT in received:
                _send(-child, signal.SIGINT)
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child:
                    code = os.waitstatus_to_exitcode(ended[1])
                    return code if code >= 0 else 128 - code
        if mode == "server" and not _exits_in_time(child):
            _send(-child, signal.SIGTERM)
            _exits_in_time(child)
        return 128 + signal.SIGKILL
    finally:
        _send(-child, signal.SIGKILL)
        end_descendants()


if __name__ == "__main__":
    os._exit(keep(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))
