"""The Python tool."""

import asyncio
from collections.abc import Awaitable, Callable

from pydantic import ValidationError

from nbsubagents.execution.worker import Execution
from nbsubagents.schema.access import Access, Confinement
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.outputs import Shown
from nbsubagents.tools.base import Offer, Outcome, Tool, ToolInput
from nbsubagents.tools.output import fit_image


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

    @classmethod
    def describe(cls, offer: Offer) -> Json:
        spec = super().describe(offer)
        return {**spec, "description": spec["description"].format(seconds=offer.python_seconds)}

    def access(self, args: PythonInput) -> Access:
        return Access(self.name, "execute", confinement=self._confinement)

    def preview(self, args: PythonInput) -> tuple[str, str]:
        return args.code, "python"

    async def run(self, args: PythonInput) -> Outcome:
        execution, effects = await self._execute(args.code)
        outcome, kept = Outcome(execution.output, [], execution.failed), []
        pictures = dict(enumerate(execution.plots))
        for sent in execution.shown:
            try:
                shown = Shown.model_validate(sent)
                if shown.picture is not None:
                    image = await asyncio.to_thread(fit_image, pictures.pop(shown.picture, b""))
                    shown = shown.model_copy(update={"picture": len(outcome.images)})
                    outcome.images.append(image)
                kept.append(shown)
            except ValidationError:
                outcome.text += "\n[An output cannot be shown: its form makes no sense.]"
            except ToolError as error:
                outcome.text += f"\n[{error}]"
        outcome.effects = effects.model_copy(update={"shown": kept or None})
        return outcome
