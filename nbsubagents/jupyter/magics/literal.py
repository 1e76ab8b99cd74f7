"""Keeps IPython from reading a brief as Python: a final `?` would show help, for one."""

import re

_CELL = re.compile(r"\s*%%(agent|spawn|ask|define_agent)(?:[ \t]+(.*?))?\s*$")
_LINE = re.compile(
    r"([ \t]*(?:[\w.\[\]'\"]+[ \t]*=[ \t]*)?)%(agents?|spawn|fix)[ \t]+(.*?)\s*$", re.DOTALL
)
_STRING_OR_COMMENT = re.compile(r"""\"\"\"|'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#.*""")


def protect_briefs(lines: list[str]) -> list[str]:
    """Rewrite our magics as the calls that they stand for, ahead of IPython's own rewriting."""
    first = next((index for index, line in enumerate(lines) if line.strip()), None)
    if first is None:
        return lines
    if match := _CELL.match(lines[first]):
        # IPython refuses an empty body with advice that does not fit here.
        arguments = (match[1], match[2] or "", "".join(lines[first + 1 :]) or "\n")
        return [f"get_ipython().run_cell_magic{arguments!r}\n"]
    if lines[first].lstrip().startswith("%%"):
        return lines
    rewritten, open_quotes, remaining = [], None, iter(lines)
    for line in remaining:
        if open_quotes is None and _LINE.match(line):
            while line.rstrip("\r\n").endswith(" \\") and (more := next(remaining, None)):
                line = line.rstrip("\r\n")[:-1] + more.lstrip()
            line = _LINE.sub(_as_call, line)
        else:
            open_quotes = _quotes_left_open(line, open_quotes)
        rewritten.append(line)
    return rewritten


def _as_call(match: re.Match[str]) -> str:
    return f"{match[1]}get_ipython().run_line_magic({match[2]!r}, {match[3]!r})\n"


def _quotes_left_open(line: str, quotes: str | None) -> str | None:
    while True:
        if quotes:
            _, closed, line = line.partition(quotes)
            if not closed:
                return quotes
        match = _STRING_OR_COMMENT.search(line)
        if match is None:
            return None
        quotes = match[0] if match[0] in ('"""', "'''") else None
        line = line[match.end() :]
