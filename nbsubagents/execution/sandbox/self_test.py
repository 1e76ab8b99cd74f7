"""Prove on this machine that a sandbox confines code, with a made-up project and a listener."""

import json
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from nbsubagents.execution import environment
from nbsubagents.execution.environment import CHILD
from nbsubagents.execution.sandbox.base import Folders, Plan, Sandbox, Unavailable
from nbsubagents.execution.sandbox.hiding import Hidden
from nbsubagents.execution.sandbox.view import View, system_folders
from nbsubagents.schema.text import one_line

SECONDS = 30
# The names are those of `child/attempts.py`.
_MUST_WORK = {"read": "read the project", "scratch": "write to its scratch folder"}
_MUST_FAIL = {
    "write": "write to the project",
    "chmod": "change a project file's permissions",
    "hidden": "read a hidden file",
    "link": "read a hidden file through a link",
    "outside": "read a file outside the project",
    "connect": "connect to a listener",
}


def self_test(sandbox: Sandbox) -> str:
    """Why the sandbox cannot be relied on, or "" if it can.

    Raises Unavailable if the test itself could not be run, which may be different next time.
    """
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            socket.create_server(("127.0.0.1", 0)) as listener,
        ):
            done = _run(sandbox, _make_plan(Path(folder).resolve()), listener.getsockname()[1])
    except subprocess.TimeoutExpired:
        return f"its self-test did not end within {SECONDS} seconds."
    except OSError as error:
        raise Unavailable(f"its self-test could not be run ({error.strerror}).") from None
    try:
        worked = set(json.loads(done.stdout))
    except (ValueError, TypeError):
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        reason = one_line(said, 200) or f"exit status {done.returncode}"
        return f"it cannot start ({reason}). {sandbox.advice}".strip()
    faults = [f"could not {what}" for name, what in _MUST_WORK.items() if name not in worked]
    faults += [f"could {what}" for name, what in _MUST_FAIL.items() if name in worked]
    return f"in its self-test, code {', '.join(faults)}." if faults else ""


def _make_plan(top: Path) -> Plan:
    project, folders = top / "project", Folders(*(top / name for name in Folders._fields))
    for folder in (project, *folders):
        folder.mkdir()
    for file in (project / "shown", project / "hidden", top / "outside"):
        file.write_text("text")
    shown = {*system_folders(), *environment.installation(), Path(sys.executable), CHILD, project}
    view = View(frozenset(shown), frozenset({Hidden(project / "hidden", False, 0)}))
    return Plan(view, (project,), project, folders)


def _run(sandbox: Sandbox, plan: Plan, port: int) -> subprocess.CompletedProcess[bytes]:
    launch = sandbox.launch(
        [sys.executable, "-I", "-S", str(CHILD / "attempts.py"), str(port)], plan
    )
    return subprocess.run(
        launch.command,
        env=launch.environment,
        cwd=launch.cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=SECONDS,
        start_new_session=True,  # out of reach of the kernel's own interrupts
    )
