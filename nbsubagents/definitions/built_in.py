"""The agent types that come with the package."""

import json
from functools import cache
from pathlib import Path

from nbsubagents.definitions.definition import AgentDefinition

BUILTIN_FOLDER = Path(__file__).with_name("builtin")


def wording_as_first_released(definition: AgentDefinition) -> dict[str, str]:
    """The description and prompt that a built-in type had in its first release.

    Stored runs are found by a hash of their type. Hashing this wording in place of today's lets us
    reword a built-in type without making users pay for their runs again. It is empty for any other
    type, and for a copy of a built-in one that the user has reworded.
    """
    if definition.scope != "built-in":
        return {}
    today, first = _wordings().get(definition.name, (None, {}))
    return first if today == (definition.description, definition.prompt) else {}


@cache
def _wordings() -> dict[str, tuple[tuple[str, str] | None, dict[str, str]]]:
    first = json.loads((BUILTIN_FOLDER / "first_wording.json").read_bytes())
    today = [AgentDefinition.from_file(BUILTIN_FOLDER / f"{name}.md") for name in first]
    return {type_.name: ((type_.description, type_.prompt), first[type_.name]) for type_ in today}
