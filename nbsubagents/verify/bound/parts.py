"""Splits a message into numbered parts, so that an agent can mend some and keep the rest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nbsubagents.verify.bound.bindings import Binding, lines

_MARKER = re.compile(r"[ \t>]*(?:(?:[-*+•]|\d{1,3}[.)]|#{1,6})[ \t]+)?")
_CODE = re.compile(r"`[^`\n]*`")
_SENTENCE_END = re.compile(r"""[.!?।؟۔]["'”’»)*_]{0,4}[ \t]+|[。！？][」』”）*_]{0,4}[ \t]*""")
# A full stop after one of these ends no sentence: "z. B.", "am 9. März", "3 Mio. Euro".
_ABBREVIATION = re.compile(
    r"(?<![\w.,])(?:[^\W\d]|\d\d?|e\.g|i\.e|u\.s|vs|cf|ca|approx|avg|fig|nr|dr|mrs?|st|bzw|rd"
    r"|mio|mrd|env|aprox|incl|excl|тыс|млн|млрд)\.\Z",
    re.IGNORECASE,
)
_FIX = re.compile(
    r"""<fix(?:\s+part\s*=\s*["'“”]?([^"“”'<>/]{0,40})["'“”]?)?\s*(/?)>""", re.IGNORECASE
)
_FIX_END = re.compile(r"</fix\s*>", re.IGNORECASE)


class MendError(ValueError):
    """A reply's fixes cannot be applied. The message is written for the agent."""


@dataclass(frozen=True)
class Part:
    """A sentence, table row, line or code fence of a message, without its list marker."""

    number: int  # from 1
    text: str  # as the agent wrote it, with its bindings
    start: int
    end: int


def split(message: str, bindings: list[Binding]) -> list[Part]:
    letters = list(message)
    for binding in bindings:  # nothing inside a binding ends a sentence
        letters[binding.start : binding.end] = "X" * (binding.end - binding.start)
    masked = "".join(letters)
    spans: list[tuple[int, int]] = []
    for start, end, is_fence in lines(message):
        if is_fence:
            spans.append((start, end))
        else:
            spans += [(start + a, start + b) for a, b in _sentences(masked[start:end]) if a < b]
    return [Part(number, message[a:b], a, b) for number, (a, b) in enumerate(spans, 1)]


def _sentences(line: str) -> Iterator[tuple[int, int]]:
    line = _CODE.sub(lambda code: "X" * len(code[0]), line).rstrip()
    start = len(_marker(line))
    for stop in () if "|" in line else _SENTENCE_END.finditer(line, start):
        goes_on = line[stop.end() : stop.end() + 1].islower() and stop[0][0] == "."
        if not (goes_on or _ABBREVIATION.search(line, max(stop.start() - 8, 0), stop.start() + 1)):
            yield start, stop.start() + len(stop[0].rstrip())
            start = stop.end()
    yield start, len(line)


def _marker(line: str) -> str:
    found = _MARKER.match(line)
    return found[0] if found else ""


def mend(message: str, parts: list[Part], reply: str) -> str:
    """The message with the reply's fixes applied; or the reply, if it has none."""
    if not (fixes := _fixes(reply, len(parts))):
        return reply
    pieces, position = [], 0
    for part in parts:
        if (new := fixes.get(part.number)) is None:
            continue
        lead = message[position : part.start]
        marker = lead.rpartition("\n")[2].strip()
        if marker and _marker(new).strip() == marker:  # the agent wrote the bullet again
            new = new[len(_marker(new)) :]
        pieces += [lead, new or _DELETED]
        position = part.end
    return _without_deleted("".join(pieces) + message[position:])


_DELETED = "\0deleted\0"


def _without_deleted(text: str) -> str:
    """A line that is left with nothing but its marker goes too, so that a table stays whole."""
    kept = []
    for line in text.splitlines(keepends=True):
        if _DELETED in line:
            body = line.rstrip("\r\n")
            rest = re.sub(f"{_DELETED}[ \t]*", "", body)
            line = "" if rest == _marker(rest) else rest.rstrip() + line[len(body) :]
        kept.append(line)
    return "".join(kept)


def _fixes(reply: str, count: int) -> dict[int, str]:
    fixes = {}
    tags = list(_FIX.finditer(reply))
    for tag, limit in zip(tags, [*(t.start() for t in tags[1:]), len(reply)], strict=False):
        name = (tag[1] or "").strip()
        if not (name.isdecimal() and len(name) < 9 and 1 <= int(name) <= count):
            raise MendError(
                f"The report has no part “{name[:20]}”. Its parts are numbered from 1 to {count}, "
                "and each <fix> names one of them. No fix was applied."
            )
        end = _FIX_END.search(reply, tag.end(), limit)
        if not (end or tag[2]):
            raise MendError(f"The fix for part {name} has no closing </fix>. No fix was applied.")
        fixes[int(name)] = reply[tag.end() : end.start()].strip() if end and not tag[2] else ""
    return fixes
