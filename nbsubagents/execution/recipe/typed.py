"""Finds values that were typed in: they follow the code's literals, and not the data.

Only a value that the code's text makes suspect is put to the test, so an ordinary report costs no
run here. Each experiment serves all the suspects, and runs only the steps that they need.
"""

import ast
import asyncio
import copy
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nbsubagents.execution.child.claims.code import nudged
from nbsubagents.execution.child.claims.data import ROUNDS
from nbsubagents.execution.recipe import outcome
from nbsubagents.execution.recipe.flow import COMMON, Flow
from nbsubagents.execution.recipe.history import parse
from nbsubagents.execution.recipe.origin import Origin
from nbsubagents.execution.recipe.outcome import Cell, Evaluated, Fresh, Table, same_cell
from nbsubagents.schema.recipe import Step
from nbsubagents.schema.text import one_line

EXPERIMENT_SECONDS = 30.0  # for all of a report's experiments
SLOW_SECONDS = 3.0  # steps that took longer than this together are not run again
# Shifting every number moves nearly any honest value, so that round comes first.
_ROUNDS = sorted(range(ROUNDS), key=lambda round_: round_ != 1)
_LISTED = {1, 100, *range(1900, 2101)}
_NUMBER_AS_TEXT = re.compile(r"[$€£]?(-?\d[\d,]*(?:\.\d+)?) ?%?")

_ADVICE = (
    "\nBind an expression that computes it from the data. "
    "A threshold or a name that you chose needs no binding."
)
_TABLE_ADVICE = "\nCompute each cell from the data, or leave that one out of the table."

Place = tuple[object, ...]  # of a cell: () for a single value, (index,) or (row, column)


@dataclass(frozen=True)
class Rebuilt:
    """A value that its steps did rebuild."""

    value: Evaluated
    needs: list[int]
    seconds: float  # that those steps and the expression took


@dataclass(eq=False)
class _Suspect:
    expression: str
    place: Place
    cell: Cell
    origin: Origin
    literals: list[ast.Constant]  # those that it could be a copy of
    is_switched: bool = False  # that other data would switch its literal off is no defence
    stayed: bool = False  # on perturbed data
    unperturbed: bool = False  # some of its data could not be changed
    follows: bool | None = None  # whether it changed with its literal, if that was found out

    @property
    def needs_no_data(self) -> bool:
        return not (self.origin.data or self.origin.shaped)

    @property
    def is_typed(self) -> bool:
        """The verdict, given that no change to the data has moved it."""
        tested = self.stayed and not (self.unperturbed or self.origin.outside)
        if not self.origin.data:
            return self.needs_no_data or tested or bool(self.literals)
        return tested if self.follows is None else self.follows


@dataclass
class TypedFinder:
    steps: Sequence[Step]
    changed: Sequence[set[str]]  # as `Slicer` gives it
    given: set[str]  # the names of the data
    rebuilt: Mapping[str, Rebuilt]
    fresh: Fresh
    _trees: dict[int | str, ast.Module] = field(default_factory=dict)
    _deadline: float = 0.0

    async def reasons(self, timeout: float) -> dict[str, str]:
        """For each expression whose value, or a cell of it, was typed in: why it proves nothing."""
        suspects = await asyncio.to_thread(self._suspects)
        self._deadline = time.monotonic() + min(timeout, EXPERIMENT_SECONDS)
        quick = [s for s in suspects if self.rebuilt[s.expression].seconds <= SLOW_SECONDS]
        honest: set[_Suspect] = set()
        switched = [suspect for suspect in quick if suspect.is_switched]
        quick = [suspect for suspect in quick if not suspect.is_switched]
        for round_ in _ROUNDS:
            honest |= await self._moved_by_data(quick, round_)
            quick = [s for s in quick if s not in honest and not self._is_plain(s)]
        await self._nudge([suspect for suspect in quick + switched if suspect.origin.data])
        typed = [suspect for suspect in suspects if suspect not in honest and suspect.is_typed]
        return {suspect.expression: _reason(suspect) for suspect in reversed(typed)}

    def _is_plain(self, suspect: _Suspect) -> bool:
        """Whether its text leaves so little doubt that one experiment is enough."""
        has_steps = bool(self.rebuilt[suspect.expression].needs)
        return suspect.needs_no_data and (bool(suspect.literals) or not has_steps)

    def _suspects(self) -> list[_Suspect]:
        flow = Flow(self.given)
        for place in sorted({place for each in self.rebuilt.values() for place in each.needs}):
            self._trees[place] = parse(self.steps[place].code)
            flow.add_step(self._trees[place], self.changed[place])
        self._trees |= {expression: parse(expression.strip()) for expression in self.rebuilt}
        found = {expression: flow.of(self._trees[expression]) for expression in self.rebuilt}
        return [
            suspect
            for expression, origin in found.items()
            for suspect in _suspects_in(expression, self.rebuilt[expression].value, origin, flow)
        ]

    async def _moved_by_data(self, suspects: list[_Suspect], round_: int) -> set[_Suspect]:
        moved = set()
        for suspect, cell, complete in await self._experiment(suspects, {}, perturb=round_):
            suspect.stayed = True
            suspect.unperturbed |= not complete
            if not same_cell(cell, suspect.cell):
                moved.add(suspect)
        return moved

    async def _nudge(self, suspects: list[_Suspect]) -> None:
        # One literal each: a ratio would stay the same if both of its numbers were doubled.
        literals = [suspect.literals[0] for suspect in suspects]
        changes = {id(literal): ast.Constant(nudged(literal.value)) for literal in literals}
        for suspect, cell, _ in await self._experiment(suspects, changes):
            suspect.follows = not same_cell(cell, suspect.cell)

    async def _experiment(
        self, suspects: list[_Suspect], changes: dict[int, ast.Constant], **options: Any
    ) -> list[tuple[_Suspect, Cell, bool]]:
        """Each suspect's cell, and whether all of its data was in reach.

        Changed code or data need not work. A suspect that then has no value is left out.
        """
        if not suspects or (seconds := self._deadline - time.monotonic()) <= 0:
            return []
        expressions = list(dict.fromkeys(suspect.expression for suspect in suspects))
        places = sorted({place for each in expressions for place in self.rebuilt[each].needs})

        def code_of(keys: Sequence[int | str]) -> list[str]:
            return [self._code(key, changes) for key in keys]

        steps = await asyncio.to_thread(code_of, places)
        changed = await asyncio.to_thread(code_of, expressions)
        found = await outcome.run(self.fresh, steps, changed, seconds, **options)
        endings = zip(places, found.steps, strict=False)
        failed = {place for place, end in endings if end.error and not self.steps[place].may_fail}
        cells = {
            expression: dict(_cells(value))
            for expression, value in zip(expressions, found.values, strict=False)
            if failed.isdisjoint(self.rebuilt[expression].needs)
        }
        complete = not (found.unperturbed or found.opened or found.listed)
        seen = ((s, cells.get(s.expression, {}).get(s.place)) for s in suspects)
        return [(suspect, cell, complete) for suspect, cell in seen if cell is not None]

    def _code(self, key: int | str, changes: dict[int, ast.Constant]) -> str:
        tree = self._trees[key]
        if any(id(node) in changes for node in ast.walk(tree)):
            try:
                return ast.unparse(copy.deepcopy(tree, dict(changes)))
            except (RecursionError, ValueError):
                pass
        return key if isinstance(key, str) else self.steps[key].code


def _cells(found: Evaluated) -> Iterator[tuple[Place, Cell]]:
    """The cells that could be figures. A table's first column holds its labels."""
    value = found.value
    if isinstance(value, Table):
        for number, row in enumerate(value.rows):
            label = row[0] if row and isinstance(row[0], str) else number
            pairs = list(zip(value.columns, row, strict=True))
            yield from (((label, column), cell) for column, cell in pairs[len(row) > 1 :])
    elif isinstance(value, list):
        yield from (((index,), cell) for index, cell in enumerate(value))
    else:
        yield (), value


def _suspects_in(
    expression: str, value: Evaluated, origin: Origin, flow: Flow
) -> Iterator[_Suspect]:
    whole = origin.whole()
    if whole.data and not whole.numbers and not origin.parts:
        return
    wholes: dict[object, Origin] = {}
    for place, cell in _cells(value):
        key = next((part for part in place[::-1] if part in origin.parts), None)
        if key not in wholes:
            wholes[key] = whole if key is None else origin.part(key).whole()
        source, number = wholes[key], _number(cell)
        sources = {
            literal
            for typed, literals in source.numbers.items()
            if number is not None and same_cell(abs(typed), abs(number))
            for literal in literals
        }
        literals = sorted(  # one that is the very number comes first
            sources - flow.settings,
            key=lambda node: (node.value != number, node.lineno, node.col_offset),
        )
        if cell is None:
            continue
        if not whole.data:
            yield _Suspect(expression, place, cell, source, list(sources))
        elif source.data:
            if literals and not any(same_cell(abs(number or 0), common) for common in COMMON):
                yield _Suspect(
                    expression, place, cell, source, literals, literals[0] in flow.switched
                )
        # Beside computed cells, a table may list names, years, its settings and a total of 100%.
        elif number is not None and number not in _LISTED and (literals or not sources):
            yield _Suspect(expression, place, cell, source, literals)


def _number(cell: Cell) -> float | None:
    if isinstance(cell, str):
        match = _NUMBER_AS_TEXT.fullmatch(cell)
        return float(match[1].replace(",", "")) if match else None
    return None if cell is None or isinstance(cell, bool) else float(cell)


def _reason(suspect: _Suspect) -> str:
    said = "was typed into the code, and does not follow the data."
    if not suspect.place:
        return f"The value {said}{_ADVICE}"
    advice = _TABLE_ADVICE if len(suspect.place) == 2 else _ADVICE
    return f"The value {one_line(repr(suspect.cell), 40)} in it {said}{advice}"
