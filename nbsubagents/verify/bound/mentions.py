"""Finds the numbers and dates that a text mentions, and looks them up among known ones."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import regex

from nbsubagents.schema.report import Figure
from nbsubagents.verify.backing import _NOT_FINDINGS
from nbsubagents.verify.bound.comparing import undressed
from nbsubagents.verify.bound.reading.amounts import CONFIDENCE, HALF, round_step
from nbsubagents.verify.bound.reading.clues import exact
from nbsubagents.verify.bound.reading.numerals import Mark, Numeral, numerals, plain
from nbsubagents.verify.bound.reading.outcome import Reading
from nbsubagents.verify.bound.reading.times import Parts, compare_date, date_parts
from nbsubagents.verify.bound.reading.vocabulary import calendar, name_key
from nbsubagents.verify.bound.tables import grid, is_number
from nbsubagents.verify.numbers.figures import _NAMES, blank

_SET_PHRASES = regex.compile(
    r"""(?<=(?:\b(?:per|pro|je|pour|por|на)\ |[/每]))1[ ,.']?00(?:[ ,.']?0)*(?![.,]?\d)
    |(?<=(?:α|[Aa]lpha)\ ?=\ ?)0?[.,](?:05|01|10?)(?!\d)
    |\b(?:1|5|10)\ ?%(?=[ -](?:level|significance|Niveau|Signifikanz))
    |\b\d\d?(?:st|nd|rd|th)\b(?=\ (?:percentile|quartile|decile|quintile|quantile|century))
    |(?<=[\p{Latin}\p{Greek}])(?<!\b[A-Z]{3})\d+(?![.,]?\d)|(?<=第)\d+|^\d\d?(?=[、)])""",
    regex.VERBOSE | regex.MULTILINE,
)
_NUMERIC_DATE = re.compile(
    r"(?<![\d.,/-])(?:\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?|\d{4}/\d\d?/\d\d?"
    r"|\d\d?([./])\d\d?\1\d{4}|(?:19|20)\d\d-(?:0\d|1[0-2])|(?:\d{4}年)?\d\d?月(?:\d\d?日)?"
    r"|\d\d?:\d\d(?::\d\d)?)(?![.,]?\d)"
)
_WORDED_DATE = regex.compile(
    r"(?<![\w.,])(?:\d\d?(?:st|nd|rd|th|er|\.)?\ (?:de\ |of\ )?(?P<month>\p{L}{3,12})"
    r"(?:\.?,?\ (?:de\ )?\d{4})?|(?P<month>\p{Lu}\p{L}{2,11})\.?\ \d\d?(?:st|nd|rd|th)?"
    r"(?:,\ \d{4})?)(?![.,]?\w|\ ?%)"
)
_GROUPED_BY_POINTS = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+")


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    text: str
    numeral: Numeral | None = None  # None for a date


def hidden(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """`text` with these spans made unreadable, and the rest in its place."""
    letters = list(text)
    for start, end in spans:
        letters[start:end] = "\0" * (end - start)
    return "".join(letters)


def mentions(text: str, decimal: Mark) -> list[Mention]:
    """The numbers and dates of a text, in order, without code spans, names and set phrases."""
    prose = plain(text)
    if not re.search(r"\d", prose):
        return []
    prose = blank(prose, _NOT_FINDINGS)
    spans = [found.span() for found in _NUMERIC_DATE.finditer(prose)]
    prose = blank(prose, _NUMERIC_DATE)
    worded = [found.span() for found in _worded_dates(prose)]
    prose = _NAMES.sub(_unless_grouped, blank(hidden(prose, worded), CONFIDENCE))
    prose = _SET_PHRASES.sub(lambda phrase: "\0" * len(phrase[0]), prose)
    found = [Mention(start, end, text[start:end]) for start, end in spans + worded]
    found += [Mention(n.start, n.end, text[n.start : n.end], n) for n in numerals(prose, decimal)]
    return sorted(found, key=lambda mention: mention.start)


def _unless_grouped(name: re.Match[str]) -> str:
    """ "1.234.567" looks like a version, and is a number."""
    return name[0] if _GROUPED_BY_POINTS.fullmatch(name[0]) else "\0" * len(name[0])


def _worded_dates(text: str) -> Iterator["regex.Match[str]"]:
    position = 0
    while found := _WORDED_DATE.search(text, position):
        meanings = calendar().get(name_key(found["month"]), ())
        # Short words such as "may", "set" and "out" are months only with a capital or a year.
        is_clear = len(found["month"]) > 3 or not found["month"].islower() or found[0][-1].isdigit()
        is_date = is_clear and any(part == "month" for part, _ in meanings)
        position = found.end() if is_date else found.start() + 1
        if is_date:
            yield found


class Known:
    """Numbers and dates that a text may repeat. Each has a tag that says where it is from."""

    def __init__(self, decimal: Mark = ".") -> None:
        self.decimal = decimal
        # Sorted on the first look-up. Percentages are kept apart, so that 12 rows excuse no "12%".
        self._pools: dict[bool, list[tuple[Decimal, int]]] = {False: [], True: []}
        self._is_sorted = True
        self._dates: dict[int, dict[str, tuple[Parts, int]]] = defaultdict(dict)

    def add(self, number: Decimal, tag: int = 0, *, is_percentage: bool = False) -> None:
        self._pools[is_percentage].append((number, tag))
        self._is_sorted = False

    def add_value(self, value: Any, tag: int = 0, *, may_be_percentage: bool = False) -> None:
        if isinstance(value, str) and (parts := date_parts(value)):
            for number in set(parts.values()):
                self._dates[number][value] = (parts, tag)
            value = parts.get("year")
        if is_number(value):
            self.add(exact(value), tag)
            if may_be_percentage:
                self.add(exact(value), tag, is_percentage=True)
            if abs(value) <= 1 and isinstance(value, float):
                self.add(exact(value).scaleb(2), tag, is_percentage=True)

    def add_numeral(self, numeral: Numeral, tag: int = 0) -> None:
        number = numeral.size * (numeral.sign or 1)
        self.add(number, tag)
        if numeral.share:
            self.add(number.scaleb(numeral.share + 2), tag, is_percentage=True)

    def add_figure(self, figure: Figure, tag: int = 0) -> None:
        """Its value, and what it shows."""
        is_table = figure.kind == "table"
        written = [] if is_table or figure.kind == "date" else _written(figure)
        for numeral in written:
            self.add_numeral(numeral, tag)
        is_share = any(numeral.share for numeral in written)
        for row in grid(figure.kind, figure.value)[1]:
            for cell in row:
                self.add_value(cell, tag, may_be_percentage=is_table)
                if is_share and is_number(cell):
                    for number in (exact(cell), exact(cell).scaleb(2)):
                        if any(abs(abs(number) - n.digits) <= round_step(n) for n in written):
                            self.add(number, tag)
                            self.add(number, tag, is_percentage=True)

    def find(self, mention: Mention, *, rounded: bool = True) -> int | None:
        """The tag of what the mention repeats, if anything."""
        if mention.numeral:
            return self.find_numeral(mention.numeral, rounded=rounded)
        text, reading = plain(mention.text), Reading(self.decimal)
        numbers = [int(number) for number in re.findall(r"\d+", text)]
        for parts, tag in min((self._dates[n] for n in numbers), key=len).values():
            if compare_date(text, parts, reading).holds:
                return tag
        return None

    def find_numeral(self, numeral: Numeral, *, rounded: bool = True) -> int | None:
        if not self._is_sorted:
            for pool in self._pools.values():
                pool.sort()
            self._is_sorted = True
        pool = self._pools[bool(numeral.share)]
        powers = [numeral.share + 2] if numeral.share else [numeral.scale]
        for power in powers + [0] * numeral.may_be_unit:
            size = numeral.digits.scaleb(power)
            slack = _slack(numeral).scaleb(power) if rounded else 0
            for centre in (size * numeral.sign,) if numeral.sign else (size, -size):
                place = bisect_left(pool, (centre - slack, -1))
                if place < len(pool) and pool[place][0] <= centre + slack:
                    return pool[place][1]
        return None


def _written(figure: Figure) -> list[Numeral]:
    return numerals(f"{undressed(figure.text)} {figure.after}", figure.decimal)


def _slack(numeral: Numeral) -> Decimal:
    """How far a number may be from a numeral that repeats it, rounded."""
    is_bare = not (numeral.share or numeral.scale or numeral.hedge == "~")
    if is_bare and numeral.step == 1 and numeral.digits < 10:
        return Decimal(0)  # too many values round to a single digit for that to be a repeat
    step = round_step(numeral)
    is_year = not numeral.is_grouped and 1000 <= numeral.digits <= 2100
    if numeral.hedge == "~" or (step >= 100 and numeral.digits >= 10 * step and not is_year):
        return max(min(step * HALF, numeral.digits / 10), numeral.step * HALF)
    return numeral.step * HALF
