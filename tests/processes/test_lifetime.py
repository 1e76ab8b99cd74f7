"""No process outlives its run or its kernel."""

import asyncio
import subprocess
import sys

import pytest

from nbsubagents.execution.shell import run_shell
from tests.execution.rig import Rig, descendants, eventually, is_alive

# Leaves its session, loses its parent and ignores SIGTERM.
DAEMON = "(trap '' TERM; setsid sleep 654 >/dev/null 2>&1 &)"
BUSY_IN_C = f"import os; os.system({DAEMON!r}); sum(range(10**15))"
KERNEL = f"""
import asyncio, pathlib, sys
from nbsubagents.files import scope
from nbsubagents.execution import checker, sandbox, shell, worker
async def main():
    here, boxed = pathlib.Path.cwd(), sys.argv[1] == "True"
    place = sandbox.Place(scope.Scope(here, here), boxed)
    await asyncio.gather(
        worker.Worker(place, {{}}).run({BUSY_IN_C!r}, 600),
        checker.Checkers().observe({BUSY_IN_C!r}, place, {{}}, {{}}, 600),
        shell.run_shell({DAEMON!r} + "; tail -f /dev/null", place, timeout=600, sandboxed=boxed),
    )
asyncio.run(main())
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper")


def daemons(pid=None):
    return [p for p in descendants(pid) if is_alive(p) and p.name() == "sleep"]


def test_a_killed_kernel_leaves_no_process(project, sandboxed):
    with subprocess.Popen([sys.executable, "-c", KERNEL, str(sandboxed)]) as kernel:
        try:
            eventually(lambda: len(daemons(kernel.pid)) == 3)
            started = descendants(kernel.pid)
        finally:
            kernel.kill()
    eventually(lambda: not any(map(is_alive, started)))


@pytest.mark.parametrize("kind", ["python", "bash", "claim"])
def test_cancelling_ends_every_process(project, sandboxed, kind):
    before = set(descendants())

    async def cancel(work):
        task = asyncio.create_task(work)
        await asyncio.to_thread(eventually, daemons)
        started = set(descendants()) - before
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return started

    with Rig(project, sandboxed) as rig:
        command = f"{DAEMON}; tail -f /dev/null"
        work = {
            "python": lambda: rig.worker.run(BUSY_IN_C, 600),
            "bash": lambda: run_shell(command, rig.place, timeout=600, sandboxed=sandboxed),
            "claim": lambda: rig.checkers.observe(BUSY_IN_C, rig.place, {}, {}, 600),
        }[kind]()
        started = rig.wait(cancel(work))
        rig.wait(rig.worker.export(0))  # a worker first has a moment to give way to an interrupt
        assert not any(map(is_alive, started))


def test_a_background_job_ends_with_its_command(project, sandboxed):
    with Rig(project, sandboxed) as rig:
        job = "setsid sh -c 'touch began; exec flock lock sleep 654' &"
        assert rig.bash(f"cd $TMPDIR; {job} until [ -e lock ]; do :; done").exit_status == 0
        assert rig.bash("flock -n $TMPDIR/lock echo free").output == "free\n"


def test_a_worker_outlives_the_thread_that_started_it(project, sandboxed):
    with Rig(project, sandboxed) as rig:
        loop = rig.wait.__self__.get_loop()
        asyncio.run(asyncio.to_thread(loop.run_until_complete, rig.worker.run("x = 1", 60)))
        assert rig.python("import time; time.sleep(0.3); x").output == "1"
