"""What stands outside a figure's brackets and still bears on how it is read."""

import re
from bisect import bisect_left, bisect_right

from nbsubagents.verify.bound.reading.numerals import Mark, plain
from nbsubagents.verify.bound.reading.vocabulary import scales, shares, time_units
from nbsubagents.verify.bound.reading.words import Sign, hedge_ending
from nbsubagents.verify.english.wording import read

_TABLE = re.compile(r"^[ \t>]*\|.*(?:\n[ \t>]*\|.*)+", re.MULTILINE)
_HEADING_UNIT = re.compile(r"[%‰]|(?<=[(\[$€£])\w|(?<=\bin )\w|(?<=, )\w")
_RANGE_TAIL = re.compile(r"[*_]{0,3}(?:(?: ?[-–] ?| \w{1,3} )[-+]?\d[\d.,]{0,20})?[*_]{0,3}[ -]?")
_SIGNED = re.compile(r"[-−–<≤▲△]|\([^()]*\)|minus|negative")
_REACH = 120


class Surroundings:
    def __init__(self, text: str) -> None:
        self.text = plain(text)
        self.tables = [table.span() for table in _TABLE.finditer(self.text)]
        self.pipes = [pipe.start() for pipe in re.finditer(r"(?<!\\)\|", self.text)]
        self.lines = [0, *(line.end() for line in re.finditer("\n", self.text))]

    def before(self, start: int) -> Sign:
        return hedge_ending(self.text[max(start - 30, 0) : start].rpartition("\n")[2])

    def drops_a_sign(self, span: tuple[int, int]) -> bool:
        """Whether a negative value's figure has no minus, and no English word that means one."""
        start, end = span
        if _SIGNED.search(self.text[start:end]) or self.text[max(start - 1, 0) : start] == "-":
            return False
        left = max(start - _REACH, 0)
        near = [
            n for n in read(self.text[left : end + _REACH]) if n.start < end - left <= n.end + 12
        ]
        return not any(n.direction < 0 or n.is_loss for n in near)

    def after(self, end: int, decimal: Mark, *, of_time: bool = False) -> str:
        """The unit after the figure or its range, or else in the heading of its column or row."""
        lists = (time_units(),) if of_time else (shares(), scales(decimal))
        tail = _RANGE_TAIL.match(self.text, end)
        places = [(self.text, tail.end() if tail else end)]
        places += [
            (h, unit.start()) for h in self._headings(end) for unit in _HEADING_UNIT.finditer(h)
        ]
        units = (words.at(text, start) for text, start in places for words in lists)
        return next(filter(None, units), "")

    def _headings(self, place: int) -> list[str]:
        table = bisect_right(self.tables, (place, 0)) - 1
        if table < 0 or place > self.tables[table][1]:
            return []
        row = bisect_left(self.pipes, self.lines[bisect_right(self.lines, place) - 1])
        column = bisect_left(self.pipes, place) - row - 1
        head = bisect_left(self.pipes, self.tables[table][0])
        return [
            self.text[self.pipes[pipe] : self.pipes[pipe + 1]][:100]
            for pipe in (head + column, row)
            if pipe + 1 < len(self.pipes)
        ]
