"""Finds the bindings in an agent's message, such as [12.4%]`=rate`."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from nbsubagents.verify.bound.reading.clues import parsed

MAX_BINDINGS = 500
MAX_EXPRESSION = 1_000  # characters, as are the next two
MAX_FIGURE = 300
MAX_MESSAGE = 200_000

HOW_TO_BIND = "Write the figure in square brackets and its expression right after: [12.4%]`=rate`."

_LINE = re.compile(r"[^\r\n]+")
_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,3}[.)]) +)?(`{3,}(?=[^`]*$)|~{3,})")
_TICKS = re.compile(r"`+")
_TOKEN = re.compile(r"\\[\[\]`\\]|[\[\]]|`+")
_OPENS_EXPRESSION = re.compile(r" ?=(?![=>])")
# What may stand between a figure's closing bracket and its expression.
_GAP = re.compile(r"(?P<emphasis>[*_]{0,3})[ \u00a0]?(?P<parenthesis>\(?)")
_LEFT_OPEN = re.compile(r"(?:\[([^\[\]`]*)\])?(?<!`)`(?:=[^`]*)?$")
_SPREADSHEET_FORMULA = re.compile(r"[A-Z][A-Z.]+\(|\$?[A-Z]{1,2}\$?\d+\b")


@dataclass(frozen=True)
class Binding:
    """A stretch of the message that binds a figure or a table, or tries to."""

    start: int
    end: int
    expression: str = ""
    figure: str | None = None  # None for a table
    emphasis: str = ""  # the asterisks of **[12]**`=n`, which the reader's text must keep
    problem: str = ""  # why it is malformed


def lines(message: str) -> Iterator[tuple[int, int, bool]]:
    """The start and end of each line, and False; or of a whole code fence, and True."""
    fence, opened = "", 0
    for line in _LINE.finditer(message):
        mark = _FENCE.match(line[0])
        if not fence and mark:
            fence, opened = mark[1], line.start()
        elif not fence:
            yield line.start(), line.end(), False
        elif mark and mark[1].startswith(fence) and not line[0][mark.end() :].strip():
            fence = ""
            yield opened, line.end(), True
    if fence:
        yield opened, len(message), True


def find_bindings(message: str) -> list[Binding]:
    """All the bindings, in order. Past a limit, the rest of the message is left as text."""
    if len(message) > MAX_MESSAGE:
        if (first := message.find("`=")) < 0:
            return []
        problem = f"A report with bindings may have at most {MAX_MESSAGE:,} characters."
        return [Binding(first, first + 2, problem=problem)]
    found: list[Binding] = []
    for start, end, is_fence in lines(message):
        for binding in () if is_fence else _Line(message[start:end]).bindings():
            placed = replace(binding, start=start + binding.start, end=start + binding.end)
            if len(found) == MAX_BINDINGS:
                problem = (
                    f"A report may have at most {MAX_BINDINGS} bindings, so those from here on "
                    "were not read. An expression alone on a line shows a whole table."
                )
                return [*found, Binding(placed.start, placed.end, problem=problem)]
            found.append(placed)
    return found


def without_open_binding(message: str) -> str:
    """A message that was cut short in the middle of a binding keeps the figure alone."""
    earlier, newline, last = message.rpartition("\n")
    if last.count("`") % 2 == 0:
        return message
    return (earlier + newline + _LEFT_OPEN.sub(r"\1", last)).rstrip()


class _Line:
    """One pass over a line, which pairs its square brackets and steps over its code spans."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.extent = (len(text) - len(text.lstrip()), len(text.rstrip()))
        self.ticks: dict[int, list[int]] = defaultdict(list)  # where each length of run starts
        for run in _TICKS.finditer(text):
            self.ticks[len(run[0])].append(run.start())
        self.opened: list[int] = []
        self.pair: tuple[int, int] | None = None  # the brackets that closed last

    def bindings(self) -> Iterator[Binding]:
        position = 0
        while token := _TOKEN.search(self.text, position):
            position = token.end()
            if token[0] == "[":
                self.opened.append(token.start())
            elif token[0] == "]":
                self._close_bracket(position)
            elif token[0][0] == "`":
                binding, position = self._code_span(token.start(), token.end())
                if binding:
                    self.opened, self.pair = [], None
                    yield binding

    def _close_bracket(self, end: int) -> None:
        if self.opened:
            self.pair = (self.opened.pop(), end)
        elif self.pair and self.pair[1] == end - 1:  # an interval, as in [(18, 25]]
            self.pair = (self.pair[0], end)

    def _code_span(self, start: int, inside: int) -> tuple[Binding | None, int]:
        """The binding that the backticks at `start` belong to, and where to read on."""
        width = inside - start
        first = bisect_right(self.ticks[width], start)
        closers = self.ticks[width][first : first + 9]
        end = closers[0] + width if closers else inside
        gap = self.pair and _GAP.fullmatch(self.text, self.pair[1], start)
        if not (sign := _OPENS_EXPRESSION.match(self.text, inside)):
            if self.pair and self.pair[1] == start and closers and self._holds_a_digit(self.pair):
                problem = f"Its expression does not start with “=”. {HOW_TO_BIND}"
                return Binding(self.pair[0], end, problem=problem), end
            # A stray backtick must not pair with the one that opens a later binding.
            is_stray = len(closers) > 1 and self.text.startswith("]`=", closers[0] - 1)
            return None, inside if is_stray else end
        expression, close, problem = self._expression(sign.end(), closers)
        end = close + width if closers else inside + 1
        if self.pair and gap:
            end += bool(gap["parenthesis"]) and self.text[end : end + 1] == ")"
            figure = self.text[self.pair[0] + 1 : self.pair[1] - 1]
            found = Binding(self.pair[0], end, expression, figure, gap["emphasis"], problem)
        elif self.opened and self.text[end : end + 1] == "]":  # [12`=n`]
            figure = self.text[self.opened[-1] + 1 : start]
            found = Binding(self.opened[-1], end + 1, expression, figure, problem=problem)
        elif not expression or _SPREADSHEET_FORMULA.match(expression):
            return None, end
        elif (start, end) == self.extent:
            return Binding(start, end, expression, problem=problem), end
        elif problem:
            return None, end
        else:
            return Binding(start, end, problem=f"It has no figure. {HOW_TO_BIND}"), end
        return _with_checked_figure(found), found.end

    def _holds_a_digit(self, pair: tuple[int, int]) -> bool:
        return any(map(str.isdigit, self.text[pair[0] : pair[1]][:MAX_FIGURE]))

    def _expression(self, start: int, closers: list[int]) -> tuple[str, int, str]:
        """The expression, where it closes, and what is wrong with it."""
        if not closers:
            return "", start, "Its expression has no closing backtick on the same line."
        if closers[0] - start > MAX_EXPRESSION:
            problem = f"An expression may have at most {MAX_EXPRESSION:,} characters."
            return self.text[start : closers[0]], closers[0], problem
        # A backtick inside a string, as in df.query("`unit price` > 5"), does not close it.
        has_string = re.search("['\"]", self.text[start : closers[0]])
        for close in closers if has_string else closers[:1]:
            if close - start > MAX_EXPRESSION:
                break
            code = self.text[start:close].strip()
            # In a table's row, Markdown has the writer escape each pipe.
            unescaped = code.replace("\\|", "|")
            for candidate in (
                (unescaped,) if self.text[self.extent[0]] == "|" else (code, unescaped)
            ):
                if parsed(candidate, "eval"):
                    return candidate, close, ""
        code = self.text[start : closers[0]].strip()
        return code, closers[0], "What follows “=” is not a Python expression."


def _with_checked_figure(binding: Binding) -> Binding:
    figure = (binding.figure or "").strip()
    if not figure:
        return replace(binding, problem=f"Its square brackets are empty. {HOW_TO_BIND}")
    if len(figure) > MAX_FIGURE:
        return replace(binding, problem=f"A figure may have at most {MAX_FIGURE} characters.")
    return replace(binding, figure=figure)
