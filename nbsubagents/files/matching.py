"""Finding a model's regular expression in a stream of text, in bounded time and memory."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple, TextIO

from nbsubagents.schema.errors import ToolError

MATCH_SECONDS = 0.8  # One match cannot be interrupted, and a stop must take under a second.
MAX_UNBROKEN = 20_000_000  # characters in a line, or in a file searched across lines
_BLOCK = 1 << 18
_MAX_UNROLLED = 100_000

# These can treat a line alone and the same line among its neighbours differently.
_SEES_NEIGHBOURS = re.compile(r"\\[ABZzGK]|\(\?(?:<?[!=]|>|\w*-)|[*+?}]\+")
_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])+\]|\{(\d{1,20})(?:,\d*)?\}|.", re.DOTALL)


class Hit(NamedTuple):
    number: int  # of the line, from 1
    line: str
    spans: list[tuple[int, int]]


class GaveUpError(Exception):
    """The rest of this text was not searched, for the reason given."""


class Matcher:
    def __init__(self, pattern: str, *, ignore_case: bool, multiline: bool, every: bool) -> None:
        """With `every`, a hit has all of its line's matches rather than the first."""
        import regex

        if _unrolled_size(pattern) > _MAX_UNROLLED:
            raise ToolError("The pattern's {n} counts are too large. Use + or * instead.")
        self._accented, pattern = not pattern.isascii(), composed(pattern)
        flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
        try:
            self._pattern = regex.compile(pattern, flags | (regex.DOTALL if multiline else 0))
        except (regex.error, ValueError, KeyError, RecursionError, OverflowError) as error:
            advice = "Put a backslash before ( [ { * + ? to match one literally."
            raise ToolError(f"Invalid regular expression: {error}. {advice}") from None
        if not multiline and re.search(r"(?<!\\)(?:\\\\)*\\n|\n", _without_classes(pattern)):
            raise ToolError("The pattern has a line break, so it needs multiline: true.")
        self._multiline, self._every = multiline, every
        self._may_skip = not _SEES_NEIGHBOURS.search(pattern)

    def hits(self, text: TextIO, expired: Callable[[], bool]) -> Iterator[Hit]:
        find = self._across_lines if self._multiline else self._by_line
        number = 1
        try:
            while not expired() and (block := self._block(text)):
                for hit in find(block):
                    if expired():
                        return
                    if hit.spans:
                        yield Hit(number + hit.number, hit.line, hit.spans)
                number += block.count("\n")
        except TimeoutError:
            raise GaveUpError("the pattern is too slow here; simplify it") from None

    def _block(self, text: TextIO) -> str:
        block = text.read(MAX_UNBROKEN if self._multiline else _BLOCK)
        block += text.read(1) if self._multiline else text.readline(MAX_UNBROKEN)
        if len(block) > MAX_UNBROKEN:
            raise GaveUpError(f"over {MAX_UNBROKEN:,} characters in one piece; use Python")
        return composed(block) if self._accented else block

    def _by_line(self, block: str) -> Iterator[Hit]:
        block = block.removesuffix("\n")
        start = index = 0
        while start <= len(block) and (candidate := self._candidate(block, start)):
            low, high = candidate
            line_start, end = block.rfind("\n", 0, low) + 1, _line_end(block, low)
            index += block.count("\n", start, line_start)
            line = block[line_start:end]
            if self._every:
                spans = [m.span() for m in self._pattern.finditer(line, timeout=MATCH_SECONDS)]
            elif high <= end:
                spans = [(low - line_start, high - line_start)]
            else:
                match = self._pattern.search(line, timeout=MATCH_SECONDS)
                spans = [match.span()] if match else []
            yield Hit(index, line, spans)
            start, index = end + 1, index + 1

    def _candidate(self, block: str, start: int) -> tuple[int, int] | None:
        """The next match in all of the block, which passes over thousands of lines at once.

        A span that runs past the end of its line means that the line must be tried alone.
        """
        if self._may_skip:
            try:
                match = self._pattern.search(block, start, timeout=MATCH_SECONDS / 4)
            except TimeoutError:
                self._may_skip = False
            else:
                # A pattern that runs on over many lines would cover them again for each line.
                self._may_skip = not match or block.count("\n", *match.span()) < 10
                return match.span() if match else None
        return start, len(block) + 1

    def _across_lines(self, block: str) -> Iterator[Hit]:
        start = index = position = 0
        reported = -1
        while position < len(block):
            if not (match := self._pattern.search(block, position, timeout=MATCH_SECONDS)):
                return
            position = max(match.end(), match.start() + 1)
            while start < min(position, len(block)):
                end = _line_end(block, start)
                if end >= match.start() and (index > reported or self._every):
                    span = (max(match.start() - start, 0), min(match.end(), end) - start)
                    yield Hit(index, block[start:end], [span])
                    reported = index
                if end >= position:
                    break
                start, index = end + 1, index + 1


def composed(text: str) -> str:
    """Join each letter with its accent.

    An accented letter can be saved as one character or as two, but it is typed as one.
    """
    return unicodedata.normalize("NFC", text)


def _line_end(block: str, start: int) -> int:
    end = block.find("\n", start)
    return len(block) if end < 0 else end


def _without_classes(pattern: str) -> str:
    return "".join(token[0] for token in _TOKEN.finditer(pattern) if token[0][0] != "[")


def _unrolled_size(pattern: str) -> int:
    """Estimate the size of a pattern once it is compiled.

    The compiler writes out `{n}` repeats, so a few nested ones would fill the memory.
    """
    groups, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
        elif token[1]:
            groups[-1] += last * max(int(token[1]) - 1, 0)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)
