"""Checks the names in a claim's text against those that its code returned."""

import re

from nbsubagents.verify.code import Code
from nbsubagents.verify.english.labels import mentions
from nbsubagents.verify.numbers import dates
from nbsubagents.verify.numbers.figures import Figure
from nbsubagents.verify.results import Result

# The distinct values of each column that a returned name comes from.
Peers = list[list[str]]


def wrong_names(text: str, result: Result, code: Code, peers: Peers) -> list[str]:
    """The text names one member of a column, and the code returned only another."""
    returned = {*result.names, *result.labels}
    if code.mentions(r"month\b") and code.mentions(r"\.(?:idx|arg)m(?:ax|in)"):
        numbers = [value.number for value in result.values if isinstance(value.number, int)]
        returned |= {dates.MONTHS[number - 1] for number in numbers if 1 <= number <= 12}
    returned |= {dates.MONTHS[n - 1] for name in returned if (n := dates.month_number(name))}
    returned |= {day for day in dates.WEEKDAYS if day[:3] in returned}
    problems = []
    for group in [*peers, list(dates.MONTHS), list(dates.WEEKDAYS)]:
        named = [mention.label for mention in mentions(text, group, code)]
        others = [name for name in named if name not in code.strings]
        ours = [name for name in group if name in returned and name not in code.strings]
        if others and ours and not set(named) & returned:
            problems.append(f"The text names {others[0]!r}, but the code returns {ours[0]!r}")
    for name in result.names if len(result.names) == 1 else ():
        # Names that differ only in their digits: "Line 9" for "Line 2".
        short = re.sub(r"^\d{4}-?(?=[QH]\d$)", "", name)
        alike = re.findall(rf"\b{re.sub(r'[0-9]+', '[0-9]+', re.escape(short))}\b", text)
        if alike and short not in alike and not set(alike) & set(code.strings):
            problems.append(f"The text names {alike[0]!r}, but the code returns {name!r}")
    return problems


def unnamed(text: str, result: Result, code: Code, peers: Peers) -> str | None:
    """With no column to compare it with, the name in `(name, number)` must be in the text."""
    if len(result.names) != 1 or len(result.values) > 2:
        return None
    name = result.names[0]
    known = name in code.strings or any(name in group for group in peers)
    return None if known or mentions(text, [name], code) else name


def without_names(figures: list[Figure], text: str, result: Result, code: Code) -> list[Figure]:
    """Leaves out the digits of names such as "Line 3" and "18-24"."""
    names = [
        name
        for name in [*result.names, *result.labels, *code.strings]
        if re.fullmatch(r"[^\W\d_][\w /-]* \d{1,3}|\d+(?: ?[-–] ?\d+|\+)", name)
    ]
    spans = mentions(text, names, code)
    return [f for f in figures if not any(m.start <= f.start and f.end <= m.end for m in spans)]
