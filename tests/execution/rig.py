"""Real workers, shells and claim servers behind blocking calls."""

import asyncio
import contextlib
import time

import psutil
import pytest

from nbsubagents.execution.checker import Checkers
from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.execution.sandbox import Place
from nbsubagents.execution.shell import run_shell
from nbsubagents.execution.snapshot import Snapshots
from nbsubagents.execution.worker import Worker
from nbsubagents.files.scope import Scope

needs_sandbox = pytest.mark.usefixtures("each_sandbox")


class Rig(contextlib.ExitStack):
    def __init__(self, root, sandboxed, cwd=None, quota=None, **scope):
        super().__init__()
        self.wait = self.enter_context(asyncio.Runner()).run
        scope.setdefault("may_read", lambda path: path.name != ".env")
        self.place = Place(Scope(root, cwd or root, **scope), sandboxed, quota=quota)
        self.snapshots, self.checkers = Snapshots(), Checkers()
        self.callback(self.place.close)
        self.callback(self.snapshots.close)
        self.callback(lambda: self.wait(self.checkers.close()))
        self.share()

    def share(self, **values):
        self.variables = {
            name: self.snapshots.hold(name, value, fingerprint(name, value).digest)
            for name, value in values.items()
        }
        self.worker = worker = Worker(self.place, self.variables)
        self.callback(lambda: self.wait(worker.close()))

    def python(self, code, timeout=60):
        return self.wait(self.worker.run(code, timeout))

    def bash(self, command, timeout=60):
        sandboxed = self.place.sandboxed
        return self.wait(run_shell(command, self.place, timeout=timeout, sandboxed=sandboxed))

    def claim(self, code, timeout=60, **recorded):
        return self.wait(self.checkers.observe(code, self.place, self.variables, recorded, timeout))


def in_notebook(source):
    """The variables that a cell leaves behind."""
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace


def descendants(pid=None):
    return psutil.Process(pid).children(recursive=True)


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
