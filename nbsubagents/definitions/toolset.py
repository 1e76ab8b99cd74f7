"""Which tools an agent really has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from nbsubagents.definitions.rule_syntax import fits_command, split_rule
from nbsubagents.definitions.tool_names import (
    ALWAYS_PRESENT,
    SQL,
    TOOL_POOL,
    is_available,
    is_known,
    is_mcp,
    nearest_tool,
    read_allowed,
)
from nbsubagents.schema.errors import InputError, unknown
from nbsubagents.schema.text import one_line

# Denying the first tool would be empty if the second stayed, so it goes too unless asked for.
_DOES_THE_SAME = {"Edit": "NotebookEdit", "Bash": "Python"}
_SHELL_SYNTAX = re.compile(r"[;&|<>`\n\r]|\$[({\[]")

Patterns = tuple[str, ...]


@dataclass(frozen=True)
class Toolset:
    names: list[str]
    agent_types: list[str] | None = None
    warnings: list[str] = field(default_factory=list)
    # Each list that was intersected keeps its own patterns, and all of them must agree.
    mcp_allowed: tuple[Patterns, ...] = ()
    mcp_denied: Patterns = ()
    commands: tuple[Patterns, ...] = ()

    @property
    def is_empty(self) -> bool:
        """Whether no built-in tool is left, and no MCP entry that every list admits."""
        entries = [pattern for patterns in self.mcp_allowed for pattern in patterns]
        return not self.names and not any(self.allows(entry) for entry in entries)

    def allows(self, name: str) -> bool:
        if name == SQL:
            return "Python" in self.names and not _covers(self.mcp_denied, SQL)
        if not is_mcp(name):
            return name in self.names or name in ALWAYS_PRESENT
        return not _covers(self.mcp_denied, name) and all(
            _covers(patterns, name) for patterns in self.mcp_allowed
        )

    def may_use_server(self, server: str) -> bool:
        """Whether any tool of this MCP server could be allowed, so that it is worth starting."""
        prefix = f"mcp__{server}__"
        return not _covers(self.mcp_denied, prefix) and all(
            _covers(patterns, prefix) or any(pattern.startswith(prefix) for pattern in patterns)
            for patterns in self.mcp_allowed
        )

    def command_refusal(self, command: str) -> str | None:
        """Why `tools: Bash(git *)` rules this command out, if it does."""
        command = command.strip()
        for patterns in self.commands:
            fits = any(fits_command(command, pattern) for pattern in patterns)
            if command not in patterns and (not fits or _SHELL_SYNTAX.search(command)):
                return (
                    "This agent may run only single commands, with no pipes, redirection or "
                    f"substitution, that match: {', '.join(patterns)}."
                )
        return None

    def __and__(self, other: "Toolset") -> "Toolset":
        types = other.agent_types if self.agent_types is None else self.agent_types
        if types and other.agent_types is not None:
            types = [name for name in types if name in other.agent_types]
        return Toolset(
            names=[name for name in self.names if name in other.names],
            agent_types=types,
            warnings=list(dict.fromkeys(self.warnings + other.warnings)),
            mcp_allowed=self.mcp_allowed + other.mcp_allowed,
            mcp_denied=self.mcp_denied + other.mcp_denied,
            commands=self.commands + other.commands,
        )


def parse_toolset(names: Sequence[str] | str) -> Toolset:
    """Tools that the user typed, where a name that is not available is an error."""
    try:
        listed = read_allowed(names if isinstance(names, str) else list(names))
    except InputError as error:
        raise InputError(f"The list of tools cannot be read: {error}.") from None
    for entry in listed.names or ():
        if not is_available(name := split_rule(entry)[0]):
            raise InputError(unknown("tool", name, TOOL_POOL))
    return build_toolset(listed.names, listed.denied)


def build_toolset(tools: list[str] | None, disallowed: list[str]) -> Toolset:
    """From canonical entries; the warnings name everything that was dropped or widened."""
    rules = [split_rule(entry) for entry in (TOOL_POOL if tools is None else tools)]
    denied, warnings = _denied(disallowed)
    for tool, twin in _DOES_THE_SAME.items():
        if tools is None and _covers(denied, tool) and not _covers(denied, twin):
            denied += (twin,)
            warnings.append(f"{twin} is withheld too, because {tool} is disallowed.")
    plain = [name for name, pattern in rules if pattern is None]

    def patterns_of(tool: str) -> list[str]:
        return [] if tool in plain else [text for name, text in rules if name == tool and text]

    commands, agents = patterns_of("Bash"), patterns_of("Agent")
    granted = {*plain, *(["Bash"] if commands else []), *(["Agent"] if agents else [])}
    return Toolset(
        names=[name for name in TOOL_POOL if name in granted and not _covers(denied, name)],
        agent_types=[name.strip() for text in agents for name in text.split(",")] or None,
        warnings=warnings + _dropped(rules, granted),
        mcp_allowed=() if tools is None else (tuple(filter(is_mcp, plain)),),
        mcp_denied=denied,
        commands=(tuple(commands),) if commands else (),
    )


def _denied(disallowed: list[str]) -> tuple[Patterns, list[str]]:
    names, warnings = [], []
    for entry in disallowed:
        name, pattern = split_rule(entry)
        if "*" not in name and not is_known(name):
            nearest = nearest_tool(name)
            outcome = f"is taken to mean {nearest}" if nearest else "is not a known tool"
            warnings.append(f"{one_line(name, 60)!r} in disallowedTools {outcome}.")
            names += [nearest] if nearest else []
        elif pattern is not None:
            warnings.append(f"{one_line(entry, 60)} in disallowedTools removes all of {name}.")
        names.append(name)
    return tuple(names), warnings


def _dropped(rules: list[tuple[str, str | None]], granted: set[str]) -> list[str]:
    absent = list(dict.fromkeys(name for name, _ in rules if not is_available(name)))
    groups = {
        "Claude Code tools that do not exist here": [name for name in absent if is_known(name)],
        "Unknown tools": [_with_guess(name) for name in absent if not is_known(name)],
        "Only Bash and Agent take a pattern in `tools`; these": [
            f"{name}({pattern})"
            for name, pattern in rules
            if is_available(name) and name not in granted
        ],
    }
    return [
        f"{kind} are left out: {one_line(', '.join(names), 300)}."
        for kind, names in groups.items()
        if names
    ]


def _with_guess(name: str) -> str:
    nearest = nearest_tool(name)
    return f"{name} (did you mean {nearest}?)" if nearest in TOOL_POOL else name


def _covers(patterns: Patterns, name: str) -> bool:
    """`mcp__s` stands for all the tools of a server, and `*` for anything."""
    return any(
        fnmatchcase(name, pattern) or (pattern.count("__") == 1 and name.startswith(f"{pattern}__"))
        for pattern in patterns
    )
