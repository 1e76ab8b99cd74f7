"""An agent type: its prompt, its tools and its limits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from nbsubagents.definitions.fields import read_fields
from nbsubagents.definitions.files import MAX_BYTES, TOO_LARGE, read_file
from nbsubagents.definitions.parsing.frontmatter import parse_document
from nbsubagents.definitions.parsing.keys import field_for
from nbsubagents.definitions.parsing.safe_yaml import Entry
from nbsubagents.definitions.tool_names import ALWAYS_PRESENT, TOOL_POOL
from nbsubagents.definitions.toolset import Toolset, build_toolset, parse_toolset
from nbsubagents.schema.access import PermissionMode
from nbsubagents.schema.base import Json, Record
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import one_line

Origin = Literal["managed", "kernel", "project", "user", "plugin", "built-in"]


class AgentDefinition(Record):
    """A type of agent: its prompt, its tools and its limits.

    The fields are those of a Claude Code agent file, in snake case, and their values may be
    written as in a file. Pass a definition to `spawn`, or to `Subagents.define` to use it by name.

    Parameters
    ----------
    name : str
        What the type is called, as in `%%agent auditor`.
    description : str
        When to use this type. Other agents read it to choose whom to delegate to.
    prompt : str, optional
        The system prompt.
    tools, disallowed_tools : str or list of str, optional
        The tools that it has or lacks, such as "Read, Bash(git *)". By default it has them all.
    model : str, optional
        An alias such as "sonnet", or a model id.
    effort : {"low", "medium", "high", "xhigh", "max"}, optional
        How hard the model thinks.
    max_turns : int, optional
        The most model calls that one run may make.
    **fields
        Any other field of an agent file, such as `skills`, `hooks`, `memory` or `isolation`.
        docs/definitions.md describes them all.

    Attributes
    ----------
    source, scope : str
        The file that the definition came from, and its kind of place, such as "project".
    warnings : list of str
        What the definition asks for that cannot be honoured here.

    Examples
    --------
    >>> auditor = nbs.AgentDefinition(name="auditor", description="Audits code", tools="Read, Grep")
    >>> report = agents.spawn("Which files read orders.csv?", auditor).wait()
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
        """Read a definition from an agent file.

        Parameters
        ----------
        path : str or path
            A Markdown file with front matter, such as ".claude/agents/auditor.md".

        Raises
        ------
        InputError
            If the file cannot be used. The message names the file, and the line if there is one.
        """
        path = Path(path).expanduser()
        return cls.from_text(read_file(path), source=str(path))

    @classmethod
    def from_text(cls, text: str, source: str = "kernel", *, default_name: str = "") -> Self:
        """Read a definition from the text of an agent file.

        Parameters
        ----------
        text : str
            Front matter between two lines of `---`, and then the prompt.
        source : str, optional
            Where the text came from, for messages.
        default_name : str, optional
            Stands in for `name` and `description`, if the text lacks them.

        Examples
        --------
        >>> lines = ["---", "name: poet", "description: Writes verse", "---", "Answer in rhyme."]
        >>> poet = nbs.AgentDefinition.from_text("\\n".join(lines))
        """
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
        """Read a definition from its fields, as Claude Code's `--agents` JSON gives them.

        Parameters
        ----------
        data : dict
            The fields, with `name` among them. Keys may be in camel case or in snake case.
        source : str, optional
            Where the fields came from, for messages.

        Examples
        --------
        >>> fields = {"name": "scout", "description": "Finds files", "maxTurns": 5}
        >>> scout = nbs.AgentDefinition.from_dict(fields)
        """
        return cls.model_construct(**_from_mapping(data), source=source)


def resolve_tools(
    definition: AgentDefinition, narrow: Sequence[str] | str | None = None
) -> Toolset:
    """The definition's tools, cut down to `narrow`. Its own warnings are on the definition."""
    toolset = replace(build_toolset(definition.tools, definition.disallowed_tools), warnings=[])
    asked = [name for name in definition.tools or () if name not in ALWAYS_PRESENT]
    if asked and toolset.is_empty:
        raise InputError(
            f"Agent {definition.name!r} ({definition.source}) is left with none of the tools it "
            f"lists: {one_line(', '.join(asked), 120)}. Choose from: {', '.join(TOOL_POOL)}."
        )
    if narrow is None:
        return toolset
    wanted = parse_toolset(narrow)
    both = toolset & wanted
    if both.is_empty and not wanted.is_empty:
        has = ", ".join(toolset.names) or "no built-in tools"
        raise InputError(f"--tools can only narrow, and agent {definition.name!r} has: {has}.")
    missing = [name for name in wanted.names if name not in both.names]
    if missing and wanted.mcp_allowed:  # Not for `*`, which names nothing.
        note = f"--tools cannot add what {definition.name!r} lacks: {', '.join(missing)}."
        return replace(both, warnings=[*both.warnings, note])
    return both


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
