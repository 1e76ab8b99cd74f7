"""The Result tool of an agent that gives a value for each row of a chunk."""

import json
from collections.abc import Callable
from contextlib import suppress

from pydantic import ValidationError

from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import one_line, plural
from nbsubagents.tools.base import Offer, Outcome, Tool, description
from nbsubagents.tools.result import ResultType

_MOST_TRIES = 3
_MOST_LISTED = 20
NOT_GIVEN = "The model gave no value for it."


class RowResult(Tool[Json]):
    """Keeps each valid value from call to call, so that only the faulty rows are asked again."""

    name = "Result"
    parallel = False

    def __init__(
        self,
        result_type: ResultType,
        count: int,
        earlier: ev.Resulted | None,
        record: Callable[[ev.Resulted], object],
    ) -> None:
        self._type, self._record = result_type, record
        self._numbers = [str(number) for number in range(1, count + 1)]
        self._values: Json = dict(earlier.value) if earlier and type(earlier.value) is dict else {}
        self._errors = dict.fromkeys(self._numbers, NOT_GIVEN)
        self._tries = 0
        self._ends_work = False

    @classmethod
    def describe(cls, offer: Offer) -> Json:
        whole = offer.result_schema
        value = {"type": "object", "additionalProperties": whole.get("additionalProperties", True)}
        schema = {"type": "object", "properties": {"value": value}, "required": ["value"]}
        schema |= {"$defs": whole["$defs"]} if "$defs" in whole else {}
        return {"name": cls.name, "description": description("RowResult"), "input_schema": schema}

    def parse(self, given: Json) -> Json:
        return given

    async def run(self, args: Json) -> Outcome:
        self._tries += 1
        problem = self._take(args.get("value"))
        values = {n: self._values[n] for n in self._numbers if n in self._values}
        errors = {n: self._errors[n] for n in self._lacking()}
        self._record(ev.Resulted(value=values, row_errors=errors))
        problem = problem or self.objection()
        self._ends_work = not problem or self._tries >= _MOST_TRIES
        if problem:
            raise ToolError(problem)
        return Outcome("Every row has a value.")

    def _take(self, given: object) -> str:
        """Keep the valid values. Returns why none could be kept, if that is so."""
        if isinstance(given, str):  # models often send an object as a string of JSON
            with suppress(ValueError):
                given = json.loads(given)
        if not isinstance(given, dict):
            return "`value` must be an object, with each row's number as a key."
        if extra := [key for key in given if key not in self._errors]:
            # If the numbering has slipped, the other values belong to the wrong rows as well.
            return (
                f"Nothing was kept, because there is no row {one_line(', '.join(extra), 80)}. "
                f"The rows are numbered from 1 to {len(self._numbers)}. Send them again."
            )
        for number, value in given.items():
            try:
                self._type.load({number: value})
                self._values[number] = value
            except ValidationError as error:
                first = error.errors()[0]
                place = "".join(f"{part}: " for part in first["loc"][1:])
                got = one_line(json.dumps(value, ensure_ascii=False), 80)
                self._errors[number] = f"{got} is not valid. {place}{first['msg']}."
        return ""

    def _lacking(self) -> list[str]:
        return [number for number in self._numbers if number not in self._values]

    def objection(self) -> str:
        """Which rows have no value yet, and why. It is empty when all have one."""
        if not (lacking := self._lacking()):
            return ""
        invalid = [n for n in lacking if self._errors[n] != NOT_GIVEN][:_MOST_LISTED]
        causes = "".join(f"\nRow {number}: {self._errors[number]}" for number in invalid)
        return f"These rows have no valid value yet: {', '.join(lacking)}. Send only those.{causes}"

    def has_ended_work(self) -> bool:
        """Whether the last call settled the rows. It says so once, for the turn of that call."""
        ended, self._ends_work = self._ends_work, False
        return ended

    @property
    def may_try_again(self) -> bool:
        return self._tries < _MOST_TRIES

    @property
    def is_empty(self) -> bool:
        return not self._values

    def summary(self) -> str:
        count, lacking = len(self._numbers), len(self._lacking())
        return (
            f"A value was given for {count - lacking:,} of {plural(count, 'row')}. "
            "They are the model's judgements, and no program has checked them."
        )

    def failures(self) -> list[str]:
        lacking = self._lacking()
        listed = one_line(", ".join(lacking), 120)
        return [f"These rows have no valid value: {listed}."] if lacking else []
