"""Permission rules in Claude Code's syntax: `Tool` or `Tool(specifier)`."""

import difflib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

from nbsubagents.definitions.rule_syntax import fits_command, fits_stars, split_list
from nbsubagents.guards.paths import compile_pattern, posix
from nbsubagents.guards.shell.commands import ShellPart, ShellScript, analyse, spellings
from nbsubagents.schema.access import Access

READERS = ("Read", "Grep", "Glob")
WRITERS = ("Edit", "Write", "NotebookEdit")
ALIASES = {"Task": "Agent", "MultiEdit": "Edit", "NotebookRead": "Read"}

_OTHERS = ("Bash", "Python", "WebFetch", "WebSearch", "Agent", "Skill", "SendMessage", "TaskStop")
_TOOLS = {name.casefold(): name for name in (*READERS, *WRITERS, *_OTHERS, *ALIASES)}
_RULE = re.compile(r"([\w*.-]+)\s*(?:\((.*)\))?", re.DOTALL)
_PARAMETER = re.compile(r"(\w+)\s*:\s*(.*)", re.DOTALL)


@dataclass(frozen=True)
class Rule:
    text: str
    origin: str  # where it was written
    tool: str
    specifier: str | None = None
    path_pattern: re.Pattern[str] | None = None

    def __str__(self) -> str:
        return f"{self.text} ({self.origin})"

    def names(self, tool: str) -> bool:
        """`Read` stands for every reader, `Edit` for every writer, a server for its tools."""
        # `sql` is not respelled when it is parsed, since a user's function may have that name.
        if self.tool in (tool, f"{tool}__*") or self.tool.upper() == tool == "SQL":
            return True
        if "*" in self.tool:
            return fnmatchcase(tool, self.tool)
        if self.tool.startswith("mcp__") and self.tool.count("__") == 1:
            return tool.startswith(f"{self.tool}__")
        family = READERS if self.tool == "Read" else WRITERS if self.tool == "Edit" else ()
        return tool in family

    def covers_path(self, path: str) -> bool:
        return self.path_pattern is not None and self.path_pattern.match(path) is not None

    def covers_part(self, part: ShellPart) -> bool:
        """Whether this allow rule lets one part of a shell command run."""
        if part.needs_exact_rule:
            return self.specifier in part.spellings
        return any(map(self._fits, part.spellings))

    def catches(self, access: Access) -> bool:
        """Whether this deny or ask rule applies to a call, or to any command within it."""
        if not self.names(access.tool):
            return False
        if self.specifier is None or self._fits_parameter(access):
            return True
        if access.command is not None:
            forms = (form for words in analyse(access.command).runs for form in spellings(words))
            return self._fits(access.command.strip()) or any(map(self._fits, forms))
        if access.path is not None:
            return self.covers_path(posix(access.path))
        if access.tool == "Skill":
            skill = str(access.input.get("skill", "")).strip().lstrip("/")
            return self._fits(skill) or self._fits(f"{skill} {access.input.get('args', '')}")
        return fits_stars((access.agent_type or "").casefold(), self.specifier.casefold())

    def might_catch(self, script: ShellScript) -> bool:
        """Whether this rule could apply once the shell has filled in what the text leaves open."""
        if self.tool != "Bash" or self.specifier is None:
            return False
        fixed = self.specifier.removesuffix(":*").partition("*")[0]
        for words in script.runs:
            known = tuple(takewhile(lambda word: word.literal, words))
            if len(known) < len(words):
                starts = [f"{form} " for form in spellings(known)] if known else [""]
                if any(fixed.startswith(start) or start.startswith(fixed) for start in starts):
                    return True
        return not script.certain

    def _fits(self, text: str) -> bool:
        return fits_command(text, self.specifier or "*")

    def _fits_parameter(self, access: Access) -> bool:
        match = _PARAMETER.fullmatch(self.specifier or "")
        # `Bash(timeout:*)` is about the program of that name.
        if not match or match[1] not in access.input or (self.tool, match[2]) == ("Bash", "*"):
            return False
        value = access.input[match[1]]
        return fits_stars(value if isinstance(value, str) else json.dumps(value), match[2])


def parse_rule(
    text: str, origin: str, *, restricts: bool, source: Sequence[Path], current: Sequence[Path]
) -> Rule:
    """Raises ValueError with the reason. `restricts` is true for deny and ask rules."""
    match = _RULE.fullmatch(text.strip())
    if not match:
        raise ValueError("write Tool or Tool(pattern), such as Bash(git diff *)")
    tool, specifier = _tool_name(match[1]), (match[2] or "").strip()
    if tool == "Bash" and not re.search(r"['\"\n]", specifier):
        specifier = " ".join(specifier.split())  # doubled and pasted non-breaking spaces
    if "*" in tool and not restricts and not re.match(r"mcp__[^*]+__", tool):
        raise ValueError("an allow rule must name its tool or MCP server")
    if match[2] is not None and not specifier:
        raise ValueError("the parentheses are empty")
    if specifier in ("", "*", "domain:*"):
        return Rule(match[0], origin, tool)
    if tool in READERS + WRITERS:
        pattern = compile_pattern(specifier, source=source, current=current, restricts=restricts)
        return Rule(match[0], origin, tool, specifier, pattern)
    if tool == "WebFetch" and not re.fullmatch(r"domain:\s*(\*\.)?[\w.-]+", specifier):
        raise ValueError("write WebFetch(domain:example.com)")
    takes_pattern = tool in ("Bash", "Agent", "Skill", "WebFetch")
    is_ours = tool in _TOOLS.values() or tool.startswith("mcp__")
    if is_ours and not takes_pattern and not (restricts and _PARAMETER.fullmatch(specifier)):
        raise ValueError(f"{tool} takes no pattern")
    return Rule(match[0], origin, tool, specifier)


def split_rules(given: str | Iterable[str] | None) -> list[str]:
    """Each entry may hold several rules, with commas between them."""
    entries = [given] if isinstance(given, str) else given or []
    return [rule for entry in entries for rule in split_list(str(entry))]


def _tool_name(given: str) -> str:
    """Unknown names pass, since they may be the user's functions or tools that we lack."""
    if name := _TOOLS.get(given.casefold()):
        return ALIASES.get(name, name)
    if given[0].isupper():
        for near in difflib.get_close_matches(given.casefold(), _TOOLS, n=1, cutoff=0.75):
            if abs(len(near) - len(given)) <= 1:
                raise ValueError(f"there is no tool {given}; did you mean {_TOOLS[near]}?")
    return given
