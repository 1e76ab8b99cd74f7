"""Checks a report's final text and typed value against its reproduced claims."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nbsubagents.files.scope import Scope
from nbsubagents.journal.state import RunState
from nbsubagents.schema.report import Unchecked, Verdict
from nbsubagents.verify.backing import UNCOVERED, Backing
from nbsubagents.verify.evidence.citations import unbacked
from nbsubagents.verify.numbers.figures import blank

MAX_UNCHECKED = 100

_FENCE = re.compile(r"^[ >]*(`{3,}|~{3,}).*?(?:\n[ >]*\1[`~]* *$|\Z)", re.MULTILINE | re.DOTALL)
_MARKER = re.compile(r"[*_`]*\[needs user decision\][*_`]*:?[*_]*", re.IGNORECASE)
_ITEM = re.compile(r"^[ \t>#]*(?:[-*+]|\d+[.)])?(?:[ \t]+|$)")


@dataclass(frozen=True)
class Audit:
    unchecked: list[Unchecked]
    questions: list[str]


def count_words(text: str) -> int:
    """Words as a reader counts them: bullets, list numbers and table rules are none."""
    unnumbered = re.sub(r"^\s*\d+[.)]\s", "", text, flags=re.MULTILINE)
    return sum(any(map(str.isalnum, word)) for word in unnumbered.replace("|", " ").split())


def audit(text: str, value: object, state: RunState, scope: Scope, given: str) -> Audit:
    backing = Backing([c for c in state.claims if c.verdict is Verdict.REPRODUCED], given)
    prose = blank(text, _FENCE)
    found = [*backing.uncovered(prose), *unbacked(prose, state, scope)]
    found.sort(key=lambda item: item.span or (0, 0))
    found += _in_value(value, "value", backing)
    return Audit(found[:MAX_UNCHECKED], _questions(prose))


def _in_value(value: object, where: str, backing: Backing) -> Iterator[Unchecked]:
    reason = f"in {where}; {UNCOVERED}"
    match value:
        case bool():
            pass
        case int() | float():
            is_line = "line" in where.rpartition(".")[2].lower()
            cited = is_line and any(first <= value <= last for first, last in backing.lines)
            if not (cited or backing.covers_number(value)):
                yield Unchecked(text=repr(value), reason=reason)
        case str():
            for item in backing.uncovered(blank(value, _FENCE)):
                yield Unchecked(text=item.text, reason=f"in {where}; {item.reason}")
        case dict():
            for key, part in value.items():
                yield from _in_value(part, f"{where}.{key}", backing)
        case list() | tuple():
            for index, part in enumerate(value):
                yield from _in_value(part, f"{where}[{index}]", backing)


def _questions(text: str) -> list[str]:
    """Each marked item; under a marker that stands alone, each item of the list that follows."""
    questions: list[str] = []
    listing = open_item = False
    listed_from = 0
    for line in text.splitlines():
        words = " ".join(_ITEM.sub("", _MARKER.sub(" ", line), count=1).split())
        starts_item = bool(re.match(r"\s*(?:[-*+]|\d+[.)])\s", line))
        if _MARKER.search(line):
            listing, open_item = not words, bool(words)
            questions += [words] if words else []
            listed_from = len(questions)
        elif not words or line.startswith(("#", "\0")):
            listing, open_item = listing and not words, False
        elif listing and (starts_item or len(questions) == listed_from):
            questions.append(words)
            listing, open_item = starts_item, True
        elif open_item and not starts_item:
            questions[-1] += f" {words}"
        else:
            listing = open_item = False
    return [q for q in questions if not re.fullmatch(r"(?i)\W*(?:none|n/a|nothing)\W*", q)]
