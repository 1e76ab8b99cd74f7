"""The Result tool, through which an agent hands in a typed value."""

import json
from collections.abc import Callable
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import InputError, ToolError
from nbsubagents.tools.base import Offer, Outcome, Tool, description, explain


class ResultType:
    """The user's `returns`."""

    def __init__(self, annotation: Any) -> None:
        try:
            if isinstance(annotation, str | int | float | list | dict | tuple):
                raise TypeError
            self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)
            self.schema = self._adapter.json_schema()
        except (PydanticUserError, TypeError) as error:
            if getattr(error, "code", None) == "typed-dict-version":
                raise InputError(f"`returns`: {str(error).splitlines()[0]}") from None
            raise InputError(
                f"`returns` must be a type that pydantic can read from JSON, such as float, "
                f"list[str], a dataclass or a BaseModel; got {annotation!r}. "
                "For a DataFrame, have the agent leave it in a variable and use `run.take`."
            ) from None

    def load(self, value: object) -> Any:
        return self._adapter.validate_json(json.dumps(value))

    def accept(self, value: object) -> object:
        """The value as it is to be stored. Models often send an object as a string of JSON."""
        try:
            self.load(value)
        except ValidationError:
            if not isinstance(value, str):
                raise
            self._adapter.validate_json(value)
            return json.loads(value)
        return value


class Result(Tool[Json]):
    name = "Result"
    parallel = False

    def __init__(
        self,
        result_type: ResultType,
        accepted: Callable[[object], None],
        rejected: Callable[[str], None],
    ) -> None:
        self._type = result_type
        self._accepted = accepted
        self._rejected = rejected

    @classmethod
    def describe(cls, offer: Offer) -> Json:
        value = dict(offer.result_schema)
        schema = {"type": "object", "properties": {"value": value}, "required": ["value"]}
        if "$defs" in value:
            schema["$defs"] = value.pop("$defs")
        return {"name": cls.name, "description": description(cls.name), "input_schema": schema}

    def parse(self, given: Json) -> Json:
        return given

    async def run(self, args: Json) -> Outcome:
        if "value" not in args:
            problem = "give it as `value`"
        else:
            try:
                self._accepted(self._type.accept(args["value"]))
                return Outcome("The result is valid. Now write your final message.")
            except ValidationError as error:
                problem = explain(error)
        self._rejected(problem)
        raise ToolError(f"The result is not valid: {problem}")
