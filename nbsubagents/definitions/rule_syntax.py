"""The syntax that lists of tools and permission rules share, as in `Read, Bash(git *)`."""

import re
from fnmatch import fnmatchcase

from nbsubagents.schema.errors import InputError

_RULE = re.compile(r"([^()]*)\((.*)\)", re.DOTALL)


def split_rule(entry: str) -> tuple[str, str | None]:
    """Split `Bash(git *)` into its tool and its pattern."""
    match = _RULE.fullmatch(entry)
    return (match[1].strip(), match[2].strip()) if match else (entry, None)


def split_list(text: str, separators: str = ",", *, balanced: bool = False) -> list[str]:
    """Cut a list at the separators that are outside parentheses.

    With `balanced`, parentheses that do not match are an InputError. Permission rules do without
    it, because a shell command may quote a lone parenthesis.
    """
    pieces, start, depth = [], 0, 0
    for mark in re.finditer(f"[(){re.escape(separators)}]", text):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if balanced and depth < 0:
            break
        if depth == 0 and mark[0] != ")" and not text.startswith("(", mark.end()):
            pieces.append(text[start : mark.start()])
            start = mark.end()
    if balanced and depth:
        raise InputError("its parentheses do not match")
    return [piece.strip() for piece in (*pieces, text[start:]) if piece.strip()]


def fits_stars(text: str, pattern: str) -> bool:
    """Match a pattern in which only `*` is special. Many stars cause no backtracking."""
    if "*" not in pattern:
        return text == pattern
    return fnmatchcase(text, re.sub(r"[?\[]", r"[\g<0>]", pattern))


def fits_command(command: str, pattern: str) -> bool:
    """Match a command. `git *` and `git:*` both match git alone, and git with any arguments."""
    pattern = re.sub(r":\*$", " *", pattern)
    return fits_stars(command, pattern) or fits_stars(command, pattern.removesuffix(" *"))
