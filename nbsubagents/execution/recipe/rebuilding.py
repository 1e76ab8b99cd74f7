"""Chooses which of an agent's earlier steps may run again, and rebuilds its variables from them."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable

from pydantic import TypeAdapter, ValidationError

from nbsubagents.execution.recipe.effects import DATABASE, FILES
from nbsubagents.execution.recipe.slicing import Slicer
from nbsubagents.schema.base import Json, Record
from nbsubagents.schema.recipe import Recipe, Step
from nbsubagents.schema.text import one_line

# Runs these steps in a new worker. Its answer is that of `Worker.rebuild`.
RunAgain = Callable[[list[str]], Awaitable[Json]]

_ATTEMPTS = 3
_SIDE_EFFECT = "that would repeat a side effect, such as writing a file or running a process"
_REACHES_OUT = re.compile(
    r"\b(subprocess|shutil|requests|httpx|urllib|socket|smtplib)(\.| import )"
    r"|\bos\.(system|popen|remove|unlink|rename|replace|rmdir)\(|\.(unlink|rmdir|touch|to_sql)\("
)


class _Ending(Record):
    error: str = ""
    late: bool = False
    refused: bool = False


class RebuildPlan:
    """The steps that will run again, and the variables that they will not give back.

    In a sandbox a step can change nothing that lasts, so all of them run. Without one, only the
    steps that some variable needs do, and of those none that is seen to have a side effect.
    """

    def __init__(self, history: Recipe, shared: Iterable[str], *, sandboxed: bool) -> None:
        self._steps, self._shared = history.steps, list(shared)
        # A file that was written once is still there, so reading it does not need that step.
        self._slicer = slicer = Slicer(history.steps, ignoring={FILES})
        names = dict.fromkeys([*slicer.bound, *self._shared])
        self._needs = {name: set(slicer.steps_for(name)) for name in names}
        self._places = list(range(len(history.steps)))
        self.lost: dict[str, str] = {}  # each name, with the reason
        if not sandboxed:
            self._places = sorted(set().union(*self._needs.values()))
            self.leave_out({p: _SIDE_EFFECT for p in self._places if self._has_side_effect(p)})

    @property
    def recipe(self) -> Recipe:
        steps = [self._steps[place] for place in self._places]
        # A lost name must not be left with a value that it had at some earlier time.
        outdated = [
            name for name in Slicer(steps).bound if name in self.lost and name not in self._shared
        ]
        return Recipe(steps=[*steps, *(Step(code=f"del {n}", may_fail=True) for n in outdated)])

    def leave_out(self, reasons: dict[int, str]) -> None:
        """Drop the steps at these places, and all that depends on them."""
        for name, needs in self._needs.items():
            if broken := needs & reasons.keys():
                self.lost.setdefault(name, reasons[min(broken)])
        self._places = [p for p in self._places if reasons.keys().isdisjoint(self._slicer.needs(p))]

    def failures(self, endings: list[_Ending]) -> dict[int, str]:
        """The steps that did not end as they had the first time, each with the reason."""
        found = {}
        for place, ending in zip(self._places, endings, strict=False):
            if ending.refused:
                found[place] = _SIDE_EFFECT
            elif ending.late:
                found[place] = "that would take too long"
            elif ending.error and not self._steps[place].may_fail:
                found[place] = f"a step failed this time ({one_line(ending.error, 200)})"
        return found

    def _has_side_effect(self, place: int) -> bool:
        code = self._steps[place].code
        is_named = not code.startswith("import ") and bool(_REACHES_OUT.search(code))
        return is_named or not {FILES, DATABASE}.isdisjoint(self._slicer.changed[place])


async def rebuild(plan: RebuildPlan, run_again: RunAgain) -> Recipe | None:
    """Run a plan, and return the steps that the worker now holds the results of, if any.

    A step that fails may leave something half made. So the rest starts over without that step.
    """
    for _ in range(_ATTEMPTS):
        recipe = await asyncio.to_thread(lambda: plan.recipe)
        reply = await run_again([step.code for step in recipe.steps])
        try:
            endings = TypeAdapter(list[_Ending]).validate_python(reply.get("steps"))
        except ValidationError:
            return None
        if len(endings) != len(recipe.steps):
            return None
        if not (failures := plan.failures(endings)):
            return recipe
        plan.leave_out(failures)
    return None
