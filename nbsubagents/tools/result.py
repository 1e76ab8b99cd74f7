"""The Result tool, through which an agent hands in a typed value."""

import ast
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, PydanticUserError, TypeAdapter, ValidationError

from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import InputError, SubagentsError, ToolError
from nbsubagents.schema.text import one_line
from nbsubagents.tools.base import Offer, Outcome, Tool, description, explain


@dataclass(frozen=True)
class StoredSchema:
    """What a journal keeps of `returns`, to stand for the type once its kernel is gone."""

    schema: Json

    def validate(self, value: object) -> object:
        from jsonschema import Draft202012Validator  # type: ignore[import-untyped,unused-ignore]
        from referencing import Registry

        # The journal may be someone else's. With an empty registry, no `$ref` is ever fetched.
        for error in Draft202012Validator(self.schema, registry=Registry()).iter_errors(value):
            raise ValueError(f"{error.json_path}: {one_line(error.message, 300)}")
        return value


class ResultType:
    """The user's `returns`."""

    def __init__(self, annotation: Any) -> None:
        self._adapter: TypeAdapter[Any]
        if isinstance(annotation, StoredSchema):
            self._adapter = TypeAdapter(Annotated[Any, AfterValidator(annotation.validate)])
            self.schema = annotation.schema
            return
        try:
            if isinstance(annotation, str | int | float | list | dict | tuple):
                raise TypeError
            self._adapter = TypeAdapter(annotation)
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
    """`evaluate` gives the value of an expression, and is None if the agent may not run Python."""

    name = "Result"
    parallel = False

    def __init__(
        self,
        result_type: ResultType,
        accepted: Callable[[object, str | None], None],
        rejected: Callable[[str], None],
        evaluate: Callable[[str], Awaitable[object]] | None,
    ) -> None:
        self._type, self._evaluate = result_type, evaluate
        self._accepted, self._rejected = accepted, rejected

    @classmethod
    def describe(cls, offer: Offer) -> Json:
        value, text = dict(offer.result_schema), description(cls.name)
        schema: Json = {"type": "object", "properties": {"value": value}}
        if "Python" in offer.tool_names:
            schema["properties"]["expression"] = {"type": "string"}
        else:
            schema["required"] = ["value"]
            text = re.sub(r"Give either .*? no more evidence\. ", "", text)
        if "$defs" in value:
            schema["$defs"] = value.pop("$defs")
        return {"name": cls.name, "description": text, "input_schema": schema}

    def parse(self, given: Json) -> Json:
        return given

    async def run(self, args: Json) -> Outcome:
        try:
            value, expression = await self._value(args)
            self._accepted(self._type.accept(value), expression)
        except (ValidationError, SubagentsError) as error:
            problem = explain(error) if isinstance(error, ValidationError) else str(error)
            self._rejected(problem)
            raise ToolError(f"The result is not valid: {problem}") from None
        shown = f" It is: {one_line(json.dumps(value, ensure_ascii=False), 600)}" * bool(expression)
        return Outcome(f"The result is valid.{shown} Now write your final message.")

    async def _value(self, args: Json) -> tuple[object, str | None]:
        given = args.get("expression")
        if self._evaluate and isinstance(given, str) and given.strip():
            try:
                expression = ast.unparse(ast.parse(given.strip().removeprefix("="), mode="eval"))
            except (SyntaxError, ValueError, RecursionError) as error:
                raise ToolError(f"`expression` must be one Python expression ({error})") from None
            return await self._evaluate(expression), expression
        if "value" not in args:
            raise ToolError("give it as `value`")
        return args["value"], None
