"""Checks the names in a claim's text against those that its code returned."""

import re
from collections.abc import Iterator

from nbsubagents.verify.code.labels import mentions
from nbsubagents.verify.code.source import Code
from nbsubagents.verify.numbers import dates
from nbsubagents.verify.rules.sentence import Ruling, Sentence


def names(sentence: Sentence) -> Iterator[Ruling]:
    """Finds a text that names one member of a column, where the code returned only another."""
    text, result, code = sentence.text, sentence.result, sentence.code
    returned = {*result.names, *result.labels}
    if code.mentions(r"month\b") and code.mentions(r"\.(?:idx|arg)m(?:ax|in)"):
        numbers = [value.number for value in result.values if isinstance(value.number, int)]
        returned |= {dates.MONTHS[number - 1] for number in numbers if 1 <= number <= 12}
    returned |= {dates.MONTHS[n - 1] for name in returned if (n := dates.month_number(name))}
    returned |= {day for day in dates.WEEKDAYS if day[:3] in returned}
    for group in [*sentence.peers, list(dates.MONTHS), list(dates.WEEKDAYS)]:
        named = [mention.label for mention in mentions(text, group, code)]
        others = [name for name in named if name not in code.strings]
        ours = [name for name in group if name in returned and name not in code.strings]
        if others and ours and not set(named) & returned:
            yield Ruling(False, f"The text names {others[0]!r}, but the code returns {ours[0]!r}")
    for name in result.names if len(result.names) == 1 else ():
        # Names that differ only in their digits: "Line 9" for "Line 2".
        short = re.sub(r"^\d{4}-?(?=[QH]\d$)", "", name)
        alike = re.findall(rf"\b{re.sub(r'[0-9]+', '[0-9]+', re.escape(short))}\b", text)
        if alike and short not in alike and not set(alike) & set(code.strings):
            yield Ruling(False, f"The text names {alike[0]!r}, but the code returns {name!r}")


def periods(sentence: Sentence) -> Iterator[Ruling]:
    """Finds a text about one quarter or month, where the code picks out only another."""
    code = sentence.code
    for unit, count in (("quarter", 4), ("month", 12)):
        picked = re.findall(rf"\b{unit}(?:\(\)|'\])? == (\d+)", code.source)
        if code.mentions(rf"groupby\([\w.']*\b{unit}'?\)"):
            picked += re.findall(r"(?<!iloc)(?<!values)\[(\d+)\]$", code.source)
        picked += re.findall(r"'(?:\d{4}-?)?Q([1-4])'", code.source) * (unit == "quarter")
        labels = map(str, range(1, count + 1))
        named = mentions(sentence.text, labels, Code(unit))
        is_one_value = len(sentence.result.values) == len(picked) == 1
        is_plain = is_one_value and not code.mentions(r"diff|change|shift|cum|~| - | / ")
        if is_plain and named and picked[0] not in {mention.label for mention in named}:
            said = sentence.text[named[0].start : named[0].end]
            yield Ruling(False, f"The text names {said!r}, but the code picks {unit} {picked[0]}")
