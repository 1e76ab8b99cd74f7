"""What every tool offers to the loop. A tool is built for one run, with just what it needs."""

import base64
import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from nbsubagents.definitions.skills import Skill
from nbsubagents.schema.access import Access
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.events import StoredValue


class ToolInput(BaseModel):
    model_config = ConfigDict(populate_by_name=True)


InputT = TypeVar("InputT")


@dataclass(frozen=True)
class Offer:
    """What the description of a built-in tool may depend on."""

    tool_names: Collection[str] = ()
    agent_types: Mapping[str, str] = field(default_factory=dict)  # with their descriptions
    skills: Mapping[str, Skill] = field(default_factory=dict)
    may_leave_sandbox: bool = False
    claims_take_code: bool = False  # a model binds its figures instead, which costs it no turn
    result_schema: Json = field(default_factory=dict)
    python_seconds: float = 120


@dataclass
class Outcome:
    text: str
    images: list[Json] = field(default_factory=list)  # from `image_block`
    is_error: bool = False
    effects: Effects | None = None
    recorded: dict[str, StoredValue] = field(default_factory=dict)


class Tool(ABC, Generic[InputT]):
    """`parse`, `access`, `preview` and `run` raise `ToolError` for what the model should hear."""

    name: str
    input_type: type[InputT]
    # Calls in one message run at once, but one that is not parallel waits for those before it
    # and holds back those after it.
    parallel = True

    @classmethod
    def describe(cls, offer: Offer) -> Json:
        """A built-in tool as the API is told of it. This needs no run, so a preview can show it."""
        schema = input_schema(vars(cls)["input_type"])
        return {"name": cls.name, "description": description(cls.name), "input_schema": schema}

    def parse(self, given: Json) -> InputT:
        assert issubclass(self.input_type, BaseModel)
        try:
            return self.input_type.model_validate(given)
        except ValidationError as error:
            raise ToolError(f"Invalid input for {self.name}: {explain(error)}") from None

    def access(self, args: InputT) -> Access:
        """What the call needs permission for. The loop fills in `input`."""
        return Access(self.name, "internal")

    def preview(self, args: InputT) -> tuple[str, str]:
        """What an approval shows, and its language. It runs off the event loop."""
        given = args.model_dump(exclude_unset=True) if isinstance(args, BaseModel) else args
        return json.dumps(given, indent=2, ensure_ascii=False, default=str), "json"

    def refused(self, args: InputT, reason: str) -> str:
        """What the model is told when the call is denied."""
        return reason

    @abstractmethod
    async def run(self, args: InputT) -> Outcome:
        """Carry the call out. Blocking work goes to a thread."""


def image_block(data: bytes, media_type: str = "image/png") -> Json:
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}
    return {"type": "image", "source": source}


def explain(error: ValidationError) -> str:
    problems = [
        ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
        for problem in error.errors()[:10]
    ]
    return "; ".join(problems)


@cache
def description(name: str) -> str:
    path = Path(__file__).with_name("descriptions") / f"{name}.md"
    return path.read_text(encoding="utf-8").strip()


class _CompactSchema(GenerateJsonSchema):
    """Leaves out titles and nulls, which cost tokens on every turn and tell a model nothing."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        if schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)


@cache
def input_schema(model: type[BaseModel]) -> Json:
    schema = model.model_json_schema(schema_generator=_CompactSchema)
    return {key: value for key, value in schema.items() if key not in ("title", "description")}
