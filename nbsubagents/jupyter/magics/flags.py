"""A magic's line: the type and flags are parsed, and the brief after them is left as typed."""

import re
from dataclasses import dataclass, field

from nbsubagents.schema.errors import InputError, unknown

SWITCHES = ("--with-notebook", "--review", "--replicate", "--fresh", "--preview")
NUMBERS = {
    "--chunk": int,
    "--max-turns": int,
    "--max-words": int,
    "--token-budget": int,
    "--timeout": float,
    "--budget": float,
}
REPEATABLE = ("--share", "--tools", "--extra-tools", "--allow", "--check", "--make")
WORDS = ("--name", "--description", "--model", "--effort", "--permission-mode", "--isolation")
EXPRESSIONS = ("--returns", "--each")
FLAGS = (*REPEATABLE, *WORDS, *EXPRESSIONS, *NUMBERS, *SWITCHES)
FOR_ASK = ("--share", "--fresh")
NOT_FOR_FIX = ("--each", "--chunk", "--returns", "--make")

_QUOTED = re.compile(r"""(?:"([^"]*)"|'([^']*)'|“([^”]*)”)(?=\s|$)""")
# Editors turn two hyphens into a dash.
_FLAG = re.compile(r"(?:--|[–—])([A-Za-z][\w-]*)(?:=|\s+|$)")
_HELP = re.compile(r"((--|[–—])help|-h)(\s|$)")
_FLAG_AT_END = re.compile(rf"\s({'|'.join(FLAGS)})(?:[ =]\S*[^\s.?!`])?$")
_TYPE_THEN_FLAG = re.compile(rf"([\w:-]+) +({'|'.join(FLAGS)})[ =]")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class HelpWanted(Exception):
    """The line asks for the magic's help."""


def check_for_help(line: str) -> None:
    """For a magic that does not parse flags. `--help` comes first, or after a subcommand."""
    if any(map(_HELP.match, line.split()[:2])):
        raise HelpWanted


@dataclass
class Line:
    agent: str | None = None
    flags: dict[str, list[str]] = field(default_factory=dict)
    rest: str = ""
    head: str = ""  # the type and the flags, as they were typed

    def last(self, flag: str) -> str | None:
        return self.flags[flag][-1] if flag in self.flags else None


def parse_line(text: str, *, has_brief: bool) -> Line:
    line, rest = Line(), text.strip()
    while rest:
        if _HELP.match(rest):
            raise HelpWanted
        if has_brief and re.match(r"--(\s|$)", rest):
            line.head, line.rest = text.strip().removesuffix(rest).strip(), rest[2:].strip()
            return line
        if match := _FLAG.match(rest):
            rest = _take_flag(line, "--" + match[1].replace("_", "-"), rest[match.end() :])
        elif line.agent is None and (rest.startswith("@") or not (has_brief or rest[0] == "-")):
            name, rest = take_value(rest.removeprefix("@"))
            line.agent = name.removesuffix(" (agent)")
        elif has_brief:
            break
        elif rest.startswith("-"):
            raise InputError(unknown("flag", rest.split()[0], FLAGS))
        else:
            raise InputError(
                f"Unexpected {rest.split()[0]!r}. Only the type and flags go on the first line, "
                "and the brief goes below. Put quotes around a value that has spaces."
            )
    if line.agent is None and (typed := _TYPE_THEN_FLAG.match(rest)):
        raise InputError(f"On one line, a type needs its @: write @{typed[1]} before {typed[2]}.")
    if late := _FLAG_AT_END.search(rest):
        raise InputError(
            f"Flags go before the brief, and {late[1]} came after it. "
            "If it is part of the brief, start the brief with `-- `."
        )
    line.head, line.rest = text.strip().removesuffix(rest).strip(), rest
    return line


def _take_flag(line: Line, flag: str, rest: str) -> str:
    if flag not in FLAGS:
        raise InputError(unknown("flag", flag, FLAGS))
    if flag in SWITCHES:
        line.flags[flag] = [""]
        return rest
    if not rest or _FLAG.match(rest):
        raise InputError(f"{flag} needs a value.")
    if flag in line.flags and flag not in REPEATABLE:
        raise InputError(f"{flag} is given twice.")
    value, rest = take_value(rest)
    line.flags.setdefault(flag, []).append(value)
    return rest


def take_value(text: str) -> tuple[str, str]:
    """One value and what follows. Spaces are fine in quotes, in brackets and after a comma."""
    if match := _QUOTED.match(text):
        return match[match.lastindex or 0], text[match.end() :].lstrip()
    expected: list[str] = []
    for index, char in enumerate(text):
        if expected and char == expected[-1]:
            expected.pop()
        elif expected and expected[-1] in "'\"":
            continue
        elif char in _CLOSERS or (char in "'\"" and (expected or not index)):
            expected.append(_CLOSERS.get(char, char))
        elif char.isspace() and not expected and not _list_goes_on(text, index):
            return text[:index], text[index:].lstrip()
    if expected:
        raise InputError(f"A closing {expected[-1]} is missing in: {text}")
    return text, ""


def _list_goes_on(text: str, index: int) -> bool:
    before, after = text[:index].rstrip(), text[index:].lstrip()
    return (before.endswith((",", "|")) or after.startswith((",", "|"))) and not _FLAG.match(after)
