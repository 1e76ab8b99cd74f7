"""Run a command under Landlock and seccomp, and stay beside it as its supervisor.

    python -I -S __main__.py SETTINGS_FILE COMMAND... confine.start

Landlock says which files may be opened (`files.py`), and seccomp which system calls may be
made (`calls.py`). Together they are stricter than programs can bear: seccomp cannot tell the
scratch folder from the project, nor a worker's child from the kernel. Such calls go to the
supervisor (`supervisor.py`), which carries out the harmless ones.
"""

import array
import contextlib
import ctypes
import json
import os
import select
import signal
import socket
import sys
from typing import TYPE_CHECKING, Any, NoReturn

from nbsubagents.processes import keeper

if TYPE_CHECKING:
    from nbsubagents.execution.child.confine.supervisor import Supervisor

_CAPABILITY_VERSION = 0x20080522


def main() -> None:
    _, settings_file, *command = sys.argv
    with open(settings_file, "rb") as file:
        settings = json.load(file)
    os.unlink(settings_file)
    sys.path += settings["libraries"]  # this process is unconfined, so it runs no .pth file

    import landlockpy
    from seccompy.notify import Listener

    from nbsubagents.execution.child.confine.supervisor import Supervisor

    if not landlockpy.supported():
        sys.exit("this Linux kernel has no Landlock")
    _drop_capabilities()
    keeper.prctl(keeper.PR_SET_CHILD_SUBREAPER, 1)
    ours, theirs = socket.socketpair()
    if (child := os.fork()) == 0:
        _become(command, settings, theirs)
    theirs.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # an interrupt is meant for the command
    if not (received := socket.recv_fds(ours, 1, 1)[1]):
        os._exit(127)  # the child has said why
    os._exit(_serve_until_exit(child, Supervisor(Listener(received[0]), settings)))


def _drop_capabilities() -> None:
    """Give up root's powers, since in many containers the user is root.

    Once seccomp is on, no program can gain them again.
    """
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None).capset(header, none) != 0:
        sys.exit("root's capabilities could not be dropped")


def _become(command: list[str], settings: dict[str, Any], supervisor: socket.socket) -> NoReturn:
    try:
        from nbsubagents.execution.child.confine import calls, files

        call_filter = calls.make_filter()
        files.restrict(settings)
        listener = call_filter.load()
        assert listener is not None
        # Until this arrives, opening a file would wait for ever. So would an import.
        handle = array.array("i", [listener.fileno()])
        supervisor.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, handle)])
        listener.close()
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(command[0], command)
    except Exception as error:
        os.write(2, f"{os.path.basename(command[0])}: {error}\n".encode(errors="replace"))
    finally:
        os._exit(127)


def _serve_until_exit(child: int, supervisor: "Supervisor") -> int:
    """Answer the command's calls until it ends. Returns its status as a shell reports it."""
    signals, wake = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    os.write(wake, b".")  # the command may have ended already
    events = select.poll()
    for source in (signals, supervisor.listener):
        events.register(source, select.POLLIN)
    while True:
        for source, event in events.poll():
            if source == signals:
                os.read(signals, 4096)
                while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    if ended[0] == child:
                        code = os.waitstatus_to_exitcode(ended[1])
                        return code if code >= 0 else 128 - code
            elif event & select.POLLIN:
                with contextlib.suppress(OSError):  # the caller was interrupted, or has ended
                    supervisor.answer_one()
