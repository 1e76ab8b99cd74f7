"""Run one shell command. All that it starts ends with it."""

import asyncio
from dataclasses import dataclass

from nbsubagents.execution.bash import find_bash
from nbsubagents.execution.sandbox import Place
from nbsubagents.processes.process import Invocation
from nbsubagents.schema.errors import ToolError

MAX_COMMAND_BYTES = 100_000  # Linux refuses an argument of 128 KB


@dataclass(frozen=True)
class ShellResult:
    output: str
    exit_status: int | None
    timed_out: bool


async def run_shell(command: str, place: Place, *, timeout: float, sandboxed: bool) -> ShellResult:
    if len(command.encode(errors="replace")) > MAX_COMMAND_BYTES:
        raise ToolError(
            f"The command is longer than {MAX_COMMAND_BYTES:,} bytes. Split it into shorter ones."
        )
    launch = await asyncio.to_thread(_launch, command, place, sandboxed)
    process = await place.start(launch, replies=False)
    try:
        finished = await process.wait(timeout)
    finally:
        await process.stop()
    output = process.output.take()
    if process.excess:
        output += f"\n[The command was ended. {process.excess}.]"
    elif excess := await asyncio.to_thread(place.measure_scratch):
        output += f"\n[{excess.message}.]"
    return ShellResult(output, process.status if finished else None, not finished)


def _launch(command: str, place: Place, sandboxed: bool) -> Invocation:
    place.outputs.make()
    # $0 is "bash", so that its error messages do not name its path.
    words = [find_bash(), "--noprofile", "--norc", "-c", "--", command, "bash"]
    return place.launch(words, place.view() if sandboxed else None)
