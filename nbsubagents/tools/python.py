"""The Python tool."""

import asyncio
from collections.abc import Awaitable, Callable

from nbsubagents.execution.worker import Execution
from nbsubagents.schema.access import Access, Confinement
from nbsubagents.schema.effects import Effects
from nbsubagents.schema.errors import ToolError
from nbsubagents.tools.base import Outcome, Tool, ToolInput
from nbsubagents.tools.output import fit_image

PYTHON_SECONDS = 120.0


class PythonInput(ToolInput):
    code: str


class Python(Tool[PythonInput]):
    name = "Python"
    input_type = PythonInput
    parallel = False

    def __init__(
        self,
        execute: Callable[[str], Awaitable[tuple[Execution, Effects]]],
        confinement: Confinement,
    ) -> None:
        self._execute = execute
        self._confinement = confinement

    def access(self, args: PythonInput) -> Access:
        return Access(self.name, "execute", confinement=self._confinement)

    def preview(self, args: PythonInput) -> tuple[str, str]:
        return args.code, "python"

    async def run(self, args: PythonInput) -> Outcome:
        execution, effects = await self._execute(args.code)
        outcome = Outcome(execution.output, [], execution.failed, effects)
        for plot in execution.plots:
            try:
                outcome.images.append(await asyncio.to_thread(fit_image, plot))
            except ToolError as error:
                outcome.text += f"\n[{error}]"
        return outcome
