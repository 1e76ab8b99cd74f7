"""Run a command, and see to it that nothing it starts outlives it or the kernel.

    python -I -S keeper.py KERNEL_PID interruptible|plain COMMAND...

The keeper is a process of its own because a worker that is busy in C code cannot watch the kernel,
and because Linux's parent-death signal follows the thread that spawned a process, not the kernel.
SIGTERM ends everything; SIGINT is passed on, as Ctrl-C would be.
"""

import os
import select
import signal
import sys

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER = 1, 4, 36
WATCH_INTERVAL = 0.2


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def end_descendants() -> None:
    """In a subreaper every orphan becomes a child, so killing children in turn reaches them all."""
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
    """Asks Linux itself, since a sandbox may keep the files under /proc closed."""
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
        os.execv(command[0], command)
    except OSError as error:
        os.write(2, f"{os.path.basename(command[0])}: {error.strerror}\n".encode())
    finally:
        os._exit(127)


def keep(kernel: int, interruptible: bool, command: list[str]) -> int:
    """The command's exit status, as a shell reports it."""
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    if (child := os.fork()) == 0:
        _become(command, interruptible)
    try:
        while os.getppid() == kernel:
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
        return 128 + signal.SIGKILL
    finally:
        _send(-child, signal.SIGKILL)
        end_descendants()


if __name__ == "__main__":
    os._exit(keep(int(sys.argv[1]), sys.argv[2] == "interruptible", sys.argv[3:]))
