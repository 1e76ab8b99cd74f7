"""The Bash tool."""

from collections.abc import Awaitable, Callable

from pydantic import Field

from nbsubagents.execution.sandbox import Place
from nbsubagents.execution.shell import run_shell
from nbsubagents.schema.access import Access, Confinement
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Command, Effects
from nbsubagents.schema.outputs import OutputFile
from nbsubagents.tools.base import Offer, Outcome, Tool, ToolInput

# Given a call's output and whether it failed, stores its files and adds a word on them.
KeepFiles = Callable[[str, bool], Awaitable[tuple[str, list[OutputFile] | None]]]

_DEFAULT_MILLISECONDS = 120_000
_MOST_MILLISECONDS = 600_000


class BashInput(ToolInput):
    command: str = Field(min_length=1)
    timeout: float = Field(_DEFAULT_MILLISECONDS, gt=0, description="Milliseconds, up to 600000")
    description: str | None = None
    leave_sandbox: bool = Field(
        False,
        alias="dangerouslyDisableSandbox",
        description="Ask the user to run it outside the sandbox, to write or reach the network",
    )


class Bash(Tool[BashInput]):
    name = "Bash"
    input_type = BashInput

    def __init__(self, place: Place, *, can_write: bool, keep_files: KeepFiles) -> None:
        self._keep_files = keep_files
        self._place = place
        self._can_write = can_write

    @classmethod
    def describe(cls, offer: Offer) -> Json:
        spec = super().describe(offer)
        if offer.may_leave_sandbox:
            return spec
        schema = spec["input_schema"]
        offered = {k: v for k, v in schema["properties"].items() if "Sandbox" not in k}
        return {**spec, "input_schema": {**schema, "properties": offered}}

    def access(self, args: BashInput) -> Access:
        return Access(self.name, "execute", command=args.command, confinement=self._confined(args))

    def preview(self, args: BashInput) -> tuple[str, str]:
        return args.command, "bash"

    def _confined(self, args: BashInput) -> Confinement:
        if not self._place.sandboxed:
            return "unavailable"
        return "escalated" if args.leave_sandbox else "sandboxed"

    async def run(self, args: BashInput) -> Outcome:
        sandboxed = self._confined(args) == "sandboxed"
        seconds = min(args.timeout, _MOST_MILLISECONDS) / 1000
        result = await run_shell(args.command, self._place, timeout=seconds, sandboxed=sandboxed)
        text = result.output.rstrip()
        if result.timed_out:
            text += f"\n[Ended at the time limit of {seconds:g} s]"
        elif result.exit_status:
            text += f"\n[Exit status {result.exit_status}]"
        text, files = await self._keep_files(text, sandboxed and result.exit_status != 0)
        effects = Effects(
            files=files,
            command=Command(command=args.command, exit_status=result.exit_status),
            unconfined=not sandboxed,
            untracked="shell",
        )
        return Outcome(text.lstrip("\n"), is_error=result.exit_status != 0, effects=effects)
