"""An agent type: its prompt, its tools and its limits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from nbsubagents.definitions.files import MAX_BYTES, TOO_LARGE, read_file
from nbsubagents.definitions.parsing.fields import read_fields
from nbsubagents.definitions.parsing.frontmatter import parse_document
from nbsubagents.definitions.parsing.keys import field_for
from nbsubagents.definitions.parsing.safe_yaml import Entry
from nbsubagents.schema.access import PermissionMode
from nbsubagents.schema.base import Json, Record
from nbsubagents.schema.errors import InputError

Origin = Literal["managed", "kernel", "project", "user", "plugin", "built-in"]


class AgentDefinition(Record):
    """The fields of a Claude Code agent file, in snake case.

    Values may be written as in a file: `AgentDefinition(name=..., description=...,
    tools="Read, Grep")`. What cannot be honoured is named in `warnings`.
    """

    name: str
    description: str
    prompt: str = ""
    tools: list[str] | None = None  # None: the whole pool
    disallowed_tools: list[str] = []
    model: str | None = None
    permission_mode: PermissionMode | None = None
    max_turns: int | None = None
    auto_compact_window: int | None = None
    skills: list[str] = []
    mcp_servers: list[str | Json] = []
    hooks: Json = {}
    memory: Literal["user", "project", "local"] | None = None
    background: bool | None = None
    omit_claude_md: bool = False
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    isolation: Literal["worktree", "remote"] | None = None
    color: str | None = None
    initial_prompt: str | None = None
    experimental: Json = {}
    source: str = "kernel"
    scope: Origin = "kernel"
    warnings: list[str] = []

    def __init__(self, /, **data: Any) -> None:
        source, scope = str(data.pop("source", "kernel")), data.pop("scope", "kernel")
        earlier = data.pop("warnings", [])
        prefix = ""
        if scope == "plugin":  # Only a plugin's agents have `:` in their names.
            plugin, colon, data["name"] = str(data.get("name", "")).rpartition(":")
            prefix = plugin + colon
        fields = _from_mapping(data)
        fields["name"] = prefix + fields["name"]
        fields["warnings"] = list(dict.fromkeys([*earlier, *fields["warnings"]]))
        super().__init__(**(fields | {"source": source, "scope": scope}))

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Read an agent file. An InputError names the file, and the line if there is one."""
        path = Path(path).expanduser()
        return cls.from_text(read_file(path), source=str(path))

    @classmethod
    def from_text(cls, text: str, source: str = "kernel", *, default_name: str = "") -> Self:
        """Read the text of an agent file. With `default_name`, no key is required."""
        label = "The definition" if source == "kernel" else source
        if len(text.encode(errors="replace")) > MAX_BYTES:
            raise InputError(f"{label}: {TOO_LARGE}")
        document = parse_document(text, label)
        if document.entries is None:
            raise InputError(
                f"{label}, line 1: an agent file starts with `---`, then `name:` and "
                "`description:` lines, then `---` and the prompt."
            )
        given = {field_for(entry.key) for entry in document.entries}
        missing = [key for key in ("name", "description") if default_name and key not in given]
        entries = [*document.entries, *(Entry(key, default_name) for key in missing)]
        return cls.model_construct(
            **read_fields(entries, label), prompt=document.body, source=source
        )

    @classmethod
    def from_dict(cls, data: Mapping[str, object], source: str = "kernel") -> Self:
        """Read one entry of `--agents` JSON, with its name added. Data cannot pick its scope."""
        return cls.model_construct(**_from_mapping(data), source=source)


def _from_mapping(data: Mapping[str, object]) -> Json:
    label = f"Agent {data['name']!r}" if data.get("name") else "The definition"
    prompt = data.get("prompt") or ""
    if not isinstance(prompt, str):
        raise InputError(f"{label}: `prompt` must be text.")
    if len(prompt) + len(str(data.get("description"))) > MAX_BYTES:
        raise InputError(f"{label}: {TOO_LARGE}")
    given = {key: value for key, value in data.items() if key != "prompt" and value is not None}
    fields = read_fields((Entry(str(key), value) for key, value in given.items()), label)
    return {**fields, "prompt": prompt}
