"""Runs a hook so that nothing it starts outlives it, or the kernel."""

import tempfile
from pathlib import Path

from nbsubagents.execution.bash import find_bash
from nbsubagents.processes.process import Invocation, Process

MAX_STDOUT_BYTES = 8 * 2**20
# A `Process` has one stream of output, which is left to stderr. Files serve as stdin and stdout.
_REDIRECT = 'exec <"$0/in" >"$0/out" && exec "$@"'


def shell() -> str:
    """The shell that runs hooks. It is bash where possible, since most hooks assume that."""
    return find_bash(for_hook=True)


async def run_hook(
    argv: list[str], stdin: bytes, cwd: Path, env: dict[str, str], timeout: float
) -> tuple[int, str, str]:
    """Run a hook, and return its exit status, stdout and stderr. Raises TimeoutError."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        Path(scratch, "in").write_bytes(stdin)
        launch = Invocation([shell(), "-c", _REDIRECT, scratch, *argv], env, cwd)
        process = await Process.start(launch, replies=False)
        try:
            finished = await process.wait(timeout)
        finally:
            await process.stop()
        if not finished or process.status is None:
            raise TimeoutError
        with Path(scratch, "out").open("rb") as out:
            stdout = out.read(MAX_STDOUT_BYTES).decode(errors="replace")
        return process.status, stdout, process.output.take()
