"""Proves the values of expressions by running their recipe in a fresh worker."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from nbsubagents.execution.child.recipe.made import MADE
from nbsubagents.execution.child.recipe.whole import WHOLE
from nbsubagents.execution.recipe import outcome
from nbsubagents.execution.recipe.history import CodeHistory
from nbsubagents.execution.recipe.outcome import Ending, Evaluated, Fresh, Live, Rerun, Table
from nbsubagents.execution.recipe.slicing import Slicer
from nbsubagents.execution.recipe.typed import Rebuilt, TypedFinder
from nbsubagents.execution.recipe.typed_queries import typed_in_queries
from nbsubagents.schema.recipe import Computed, Proof, Recipe, Step
from nbsubagents.schema.text import one_line

MAX_EXPRESSIONS = 500
SECONDS = 120.0
# How often a run is made again without a step or an expression that ended its process.
MAX_RETRIES = 3

_UNSTABLE = (
    "The value changes from run to run{values}.\n"
    "Give everything random a seed (`random_state=0`, `np.random.default_rng(0)`), sort before "
    "taking the first of equal rows, and do not use the clock. Then compute the value again."
)
_UNSTABLE_CHART = (
    "The chart changes from run to run.\n"
    "Seed what is random in it, such as jitter or seaborn's error bars (`seed=0`), and sort its "
    "groups. Then draw it again."
)
_INTERRUPTED = (
    "The value depends on `{code}`, which a time limit cut short, so it cannot be rebuilt.\n"
    "Compute it again with code that finishes."
)


async def prove(
    expressions: Iterable[str],
    history: CodeHistory,
    live: Live | None,
    fresh: Fresh,
    timeout: float = SECONDS,
) -> Proof:
    """Cut the recipe of these expressions from the history, run it, and compare with `live`.

    `timeout` is for each run. Whatever agent code does is a fault of some values, never an error.
    """
    steps, interrupted = (list(history.steps), set(history.interrupted)) if live else ([], set())
    prover = _Prover(steps, fresh, timeout, interrupted)
    await prover.trace(expressions)
    if live and steps:
        await prover.ask_live(live)
    await prover.run_slices()
    await prover.run_everything_for_the_rest()
    return await prover.proof(prover.needed())


async def prove_again(
    expressions: Iterable[str], recipe: Recipe, fresh: Fresh, timeout: float = SECONDS
) -> Proof:
    """Run a stored recipe, whole, on the data that `fresh` has now."""
    prover = _Prover(recipe.steps, fresh, timeout, set())
    await prover.trace(expressions)
    everything = list(range(len(recipe.steps)))
    await prover.run_slices(everything)
    return await prover.proof(everything)


@dataclass
class _Case:
    """One expression on its way to a verdict."""

    expression: str
    needs: list[int] = field(default_factory=list)
    live: Evaluated | None = None
    fresh: Evaluated = field(default_factory=Evaluated)
    fault: Computed | None = None

    @property
    def is_rebuilt(self) -> bool:
        return outcome.same(self.live, self.fresh) if self.live else not self.fresh.error


class _Prover:
    def __init__(
        self, steps: Sequence[Step], fresh: Fresh, timeout: float, interrupted: set[int]
    ) -> None:
        self._steps, self._fresh, self._timeout = list(steps), fresh, timeout
        self._interrupted = interrupted
        self._cases: list[_Case] = []
        self._outcomes: list[Rerun] = []
        self._seconds: dict[int, float] = {}
        self._retries = 0
        self._changed: list[set[str]] = []

    def _open(self) -> list[_Case]:
        return [case for case in self._cases if not case.fault]

    def needed(self) -> list[int]:
        return self._places(case for case in self._cases if case.live or not case.fault)

    def _places(self, cases: Iterable[_Case]) -> list[int]:
        return sorted({place for case in cases for place in case.needs} - self._interrupted)

    async def trace(self, expressions: Iterable[str]) -> None:
        self._cases = [_Case(expression) for expression in dict.fromkeys(expressions)]
        for case in self._cases[MAX_EXPRESSIONS:]:
            case.fault = _error(f"A report can have at most {MAX_EXPRESSIONS} expressions.")

        def trace() -> None:
            slicer = Slicer(self._steps)
            self._changed = slicer.changed
            for case in self._open():
                case.needs = slicer.steps_for(case.expression)

        await asyncio.to_thread(trace)

    async def ask_live(self, live: Live) -> None:
        if not (cases := self._open()):
            return
        reply = await live([case.expression for case in cases], self._timeout)
        found = outcome.read(reply, 0, len(cases))
        if found.error:  # nothing can show a slice to be wrong, so none is trusted
            for piece, case in enumerate(cases):
                if piece == found.piece:
                    case.fault = _error(f"{found.error[:-1]} while evaluating the expression.")
                case.needs = case.needs and list(range(len(self._steps)))
            return
        for case, value in zip(cases, found.values, strict=True):
            if value.error:
                case.fault = _error(value.error)
            else:
                case.live = value

    async def run_slices(self, places: list[int] | None = None) -> None:
        if cases := self._open():
            await self._run(cases, self._places(cases) if places is None else places, traced=True)

    async def run_everything_for_the_rest(self) -> None:
        """Where a slice gave another value than the agent has, it may have missed a step."""
        everything = sorted(set(range(len(self._steps))) - self._interrupted)
        cases = [c for c in self._open() if c.live and not c.is_rebuilt and not c.fresh.late]
        if not cases or self._places(self._open()) == everything:
            return
        retries = [_Case(case.expression, live=case.live) for case in cases]
        found = await self._run(retries, everything, traced=False)
        for case, retry in zip(cases, retries, strict=True):
            if retry.is_rebuilt:
                case.needs, case.fresh = everything, retry.fresh
            elif case.fresh.error and not retry.fresh.error:
                case.fresh = retry.fresh
        if any(retry.is_rebuilt for retry in retries):
            for place, ending in zip(everything, found.steps, strict=False):
                if ending.error:  # and the values came out right all the same
                    self._steps[place] = self._steps[place].model_copy(update={"may_fail": True})

    async def _run(self, cases: list[_Case], places: list[int], traced: bool) -> Rerun:
        position = {place: index for index, place in enumerate(places)}
        needs = [[position[place] for place in case.needs if place in position] for case in cases]
        found = await outcome.run(
            self._fresh,
            [self._steps[place].code for place in places],
            [case.expression for case in cases],
            self._timeout,
            **({"needs": needs} if traced else {}),
        )
        if found.error:
            await self._run_the_rest(cases, places, traced, found)
            return found
        self._outcomes.append(found)
        endings = dict(zip(places, found.steps, strict=True))
        self._seconds |= {place: ending.seconds for place, ending in endings.items()}
        failed = [
            p for p, ending in endings.items() if ending.error and not self._steps[p].may_fail
        ]
        for case, value in zip(cases, found.values, strict=True):
            case.fresh = value
            if (place := next((p for p in failed if p in case.needs), None)) is not None:
                case.fresh = self._failed_step(place, endings[place])
        return found

    async def _run_the_rest(
        self, cases: list[_Case], places: list[int], traced: bool, ending: Rerun
    ) -> None:
        """The process ended with no answer. Only the values that need the culprit are lost."""
        piece, rest = -1 if ending.piece is None else ending.piece, []
        for case in cases:
            case.fresh = Evaluated(error=ending.error, late=True)
        if 0 <= piece < len(places):
            culprit = places[piece]
            for case in cases:
                if culprit in case.needs:
                    case.fresh = self._failed_step(culprit, case.fresh)
            rest = [case for case in cases if culprit not in case.needs]
            places = [place for place in places if place != culprit]
        elif piece >= 0:
            rest = [case for index, case in enumerate(cases, len(places)) if index != piece]
        if rest and self._retries < MAX_RETRIES:
            self._retries += 1
            await self._run(rest, places, traced)

    def _failed_step(self, place: int, ending: Ending) -> Evaluated:
        said = f"The step `{self._quote(place)}` failed in a fresh worker."
        return Evaluated(error=f"{said} {ending.error}", late=ending.late)

    async def proof(self, places: list[int]) -> Proof:
        for case in self._open():
            if not case.is_rebuilt:
                case.fault = self._why_not_rebuilt(case)
        await self._find_typed()
        position = {place: index for index, place in enumerate(places)}
        values = {}
        for case in self._cases:
            steps = [position[place] for place in case.needs if place in position]
            computed = case.fault or _computed(_as_the_agent_saw(case))
            values[case.expression] = computed.model_copy(update={"steps": steps})

        def gathered(name: str) -> list[Any]:
            return list(dict.fromkeys(item for o in self._outcomes for item in getattr(o, name)))

        return Proof(
            recipe=Recipe(steps=[self._steps[place] for place in places]),
            values=values,
            labels=gathered("labels"),
            range_ends=gathered("range_ends"),
            opened=gathered("opened"),
            listed=gathered("listed"),
        )

    async def _find_typed(self) -> None:
        rebuilt = {}
        # A function or a setting that the agent was asked to make need not follow the data.
        for case in (c for c in self._open() if not c.expression.startswith((MADE, WHOLE))):
            if case.fresh.kind == "chart":  # its digest is no literal, and so shows nothing
                continue
            needs = [place for place in case.needs if place not in self._interrupted]
            work = (p for p in needs if not self._steps[p].code.startswith(("import ", "from ")))
            seconds = case.fresh.seconds + sum(self._seconds.get(place, 0) for place in work)
            rebuilt[case.expression] = Rebuilt(case.fresh, needs, seconds)
        given = {name for found in self._outcomes for name in found.given}
        finder = TypedFinder(self._steps, self._changed, given, rebuilt, self._fresh)
        reasons = await finder.reasons(self._timeout)
        reasons |= await typed_in_queries(self._steps, rebuilt, self._fresh, self._timeout)
        for case in self._open():
            if reason := reasons.get(case.expression):
                update = {"fault": "typed", "reason": reason}
                case.fault = _computed(case.fresh).model_copy(update=update)

    def _why_not_rebuilt(self, case: _Case) -> Computed:
        if cut := self._interrupted.intersection(case.needs):
            return _error(_INTERRUPTED.format(code=self._quote(min(cut))))
        if case.fresh.error or not case.live:
            advice = ""
            if case.live and "FileNotFoundError" in case.fresh.error:
                advice = (
                    "\nA fresh worker has only the project's files and what your Python writes."
                )
            return _error(case.fresh.error + advice)
        if case.live.kind == "chart":
            return _computed(case.live).model_copy(
                update={"fault": "unstable", "reason": _UNSTABLE_CHART}
            )
        values = ""
        if case.live.kind not in ("list", "table") and case.fresh.kind not in ("list", "table"):
            values = f": it was {_brief(case.live)}, and then {_brief(case.fresh)}"
        update = {"fault": "unstable", "reason": _UNSTABLE.format(values=values)}
        return _computed(case.live).model_copy(update=update)

    def _quote(self, place: int) -> str:
        lines = self._steps[place].as_written.splitlines()
        return one_line(next((line for line in lines if not line.startswith("#")), ""), 80)


def _as_the_agent_saw(case: _Case) -> Evaluated:
    """The fresh value, with its rows or items in the order that the agent wrote about.

    A chart has the same numbers in both, but may have lost a colour or a font with an unused step.
    """
    if case.live and case.live.chart:
        return case.fresh.model_copy(update={"chart": case.live.chart})
    if case.live and case.live.kind in ("list", "table"):
        return case.fresh.model_copy(update={"value": case.live.value})
    return case.fresh


def _computed(found: Evaluated) -> Computed:
    value = found.value.model_dump() if isinstance(found.value, Table) else found.value
    shown = found.model_dump(include={"kind", "chart", "rows", "cautions", "changes", "among"})
    return Computed.model_validate({**shown, "value": value})


def _error(reason: str) -> Computed:
    return Computed(kind="nothing", fault="error", reason=reason)


def _brief(found: Evaluated) -> str:
    return (
        f"{found.value:.7g}" if isinstance(found.value, float) else one_line(repr(found.value), 60)
    )
