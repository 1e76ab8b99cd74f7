"""The script of a `ScriptedModel`, and how it is read."""

import os
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, ValidationError

from nbsubagents.schema.base import Record
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import digest, one_line

_MAX_BYTES = 1_000_000
_ADVICE = {
    "string_type": " Put the text in quotes.",
    "extra_forbidden": " Check the key's spelling. Text that holds a colon needs quotes.",
}


class Turn(Record):
    model_config = ConfigDict(extra="forbid")

    say: str = ""
    calls: list[dict[str, dict[str, JsonValue]]] = []
    seconds: float = Field(0, ge=0, le=600)


def _text_is_a_turn(turns: object) -> object:
    if not isinstance(turns, list):
        return turns
    return [turn if isinstance(turn, dict) else {"say": turn} for turn in turns]


Turns = Annotated[list[Turn], Field(min_length=1), BeforeValidator(_text_is_a_turn)]


class Exchange(Record):
    """A further message, and the turns that answer it."""

    model_config = ConfigDict(extra="forbid")

    message: str
    turns: Turns

    def fits(self, message: str) -> bool:
        return _folded(self.message) == _folded(message)


class Scene(Record):
    """The turns for one run. The first scene that fits a run is played."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    agent: str | None = None
    brief: str = ""
    exact: bool = False  # whether `brief` is the whole brief, or words in it
    item: str | None = None
    turns: Turns
    follow_ups: list[Exchange] | None = None  # None: any message gets the next of `turns`

    def is_for(self, agent: str) -> bool:
        return self.agent is None or _folded(self.agent) == _folded(agent)

    def fits(self, agent: str, brief: str) -> bool:
        words, given = _folded(self.brief), _folded(brief)
        return self.is_for(agent) and (words == given if self.exact else words in given)

    def likeness(self, brief: str) -> float:
        own, given = set(_folded(self.brief).split()), set(_folded(brief).split())
        return len(own & given) / max(1, len(own | given))


class Script(Record):
    scenes: list[Scene] = Field(min_length=1)

    def scene_for(self, agent: str, brief: str, item: str | None) -> Scene | None:
        fitting = (scene for scene in self.scenes if scene.fits(agent, brief))
        return next((scene for scene in fitting if scene.item in (None, item)), None)

    def digest(self) -> str:
        """It is as it was before scenes had follow-ups, so that stored runs still replay."""
        scenes = [
            scene.model_dump(exclude={"follow_ups"} if scene.follow_ups is None else None)
            for scene in self.scenes
        ]
        return digest({"scenes": scenes})


def read_script(source: str | os.PathLike[str] | list[Any] | dict[str, Any]) -> Script:
    origin = "The script"
    data: object = source
    if isinstance(source, str) and "\n" not in source and source.endswith((".yaml", ".yml")):
        source = Path(source)
    if isinstance(source, os.PathLike):
        origin, data = str(source), _read(Path(source).expanduser())
    if isinstance(data, str | bytes):
        data = _parse_yaml(data, origin)
    if not data:
        raise InputError(f"{origin} is empty.")
    return _validate(data, origin)


class _ScriptLoader(yaml.SafeLoader):
    """Leaves dates as they were typed, and refuses a key that would replace an earlier one."""

    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        "tag:yaml.org,2002:timestamp": yaml.SafeLoader.construct_yaml_str
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                problem = f"`{key.value}` is given twice. Start a new entry with `-`"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return node


def _folded(text: str) -> str:
    return " ".join(text.split()).casefold()


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"The script {path} cannot be read: {error.strerror}.") from None


def _parse_yaml(text: str | bytes, origin: str) -> object:
    if len(text) > _MAX_BYTES:
        raise InputError(f"{origin} is over the limit of 1 MB.")
    try:
        return yaml.load(text, _ScriptLoader)
    except RecursionError:
        raise InputError(f"{origin} is nested too deeply.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{origin}, line {line}, is not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{origin} is not valid YAML: {one_line(str(error), 300)}") from None


def _validate(data: object, origin: str) -> Script:
    entries = data if isinstance(data, list) else [data]
    if not any(isinstance(entry, dict) and entry.keys() & Scene.model_fields for entry in entries):
        entries = [{"turns": data}]
    _refuse_huge(entries, origin)
    try:
        return Script.model_validate({"scenes": entries})
    except ValidationError as error:
        problem = error.errors()[0]
        steps = [str(step + 1) if isinstance(step, int) else step for step in problem["loc"]]
        advice = _ADVICE.get(problem["type"], "")
        raise InputError(f"{origin}, at {' > '.join(steps)}: {problem['msg']}.{advice}") from None


def _refuse_huge(data: object, origin: str) -> None:
    """YAML aliases let a small file stand for an enormous value."""
    waiting = [data]
    for _ in range(_MAX_BYTES):
        if not waiting:
            return
        if isinstance(value := waiting.pop(), dict | list):
            waiting.extend(value.values() if isinstance(value, dict) else value)
    raise InputError(f"{origin} expands to more than a million values.")
