"""Checks a report's final text and typed value against its reproduced claims."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from heapq import merge
from itertools import chain

from nbsubagents.files.scope import Scope
from nbsubagents.journal.state import RunState
from nbsubagents.schema.report import Unchecked, Verdict
from nbsubagents.verify.backing import FROM_BRIEF, Backing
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
    # Figures that the brief has and no claim covers. They do not count as unchecked.
    from_brief: list[Unchecked]


def count_words(text: str) -> int:
    """Words as a reader counts them: bullets, list numbers and table rules are none."""
    unnumbered = re.sub(r"^\s*\d+[.)]\s", "", text, flags=re.MULTILINE)
    return sum(any(map(str.isalnum, word)) for word in unnumbered.replace("|", " ").split())


def audit(
    text: str,
    value: object,
    state: RunState,
    scope: Scope,
    given: str,
    *,
    backed_numbers: Callable[[float], bool] = lambda _: False,
) -> Audit:
    """Finds the figures and citations in `text` and `value` that nothing backs.

    `given` is what the user has written to the agent. Claims made of bound figures are ignored.
    `backed_numbers` says whether something else, such as a bound figure, backs a number of `value`.
    """
    held = [claim for claim in state.claims if claim.verdict is Verdict.REPRODUCED]
    backing = Backing([claim for claim in held if claim.evidence.kind != "recipe"], given)
    prose = blank(text, _FENCE)
    unchecked: list[Unchecked] = []
    from_brief: list[Unchecked] = []
    for item in chain(
        merge(backing.uncovered(prose), unbacked(prose, state, scope), key=lambda i: i.span or ()),
        _in_value(value, "value", backing, backed_numbers),
    ):
        (from_brief if item.reason.endswith(FROM_BRIEF) else unchecked).append(item)
        if len(unchecked) == MAX_UNCHECKED:
            break
    return Audit(unchecked, questions(text), from_brief)


def citations(text: str, state: RunState, scope: Scope) -> list[Unchecked]:
    """The `path:line` citations of lines that the run was never shown."""
    return list(unbacked(blank(text, _FENCE), state, scope))


def _in_value(
    value: object, where: str, backing: Backing, backed: Callable[[float], bool]
) -> Iterator[Unchecked]:
    match value:
        case bool():
            pass
        case int() | float():
            is_line = "line" in where.rpartition(".")[2].lower()
            cited = is_line and any(first <= value <= last for first, last in backing.lines)
            if not (cited or backed(value)) and (reason := backing.number_fault(value)):
                yield Unchecked(text=repr(value), reason=f"in {where}; {reason}")
        case str():
            for item in backing.uncovered(blank(value, _FENCE)):
                yield Unchecked(text=item.text, reason=f"in {where}; {item.reason}")
        case dict():
            for key, part in value.items():
                yield from _in_value(part, f"{where}.{key}", backing, backed)
        case list() | tuple():
            for index, part in enumerate(value):
                yield from _in_value(part, f"{where}[{index}]", backing, backed)


def questions(text: str) -> list[str]:
    """Each marked item; under a marker that stands alone, each item of the list that follows."""
    asked: list[str] = []
    listing = open_item = False
    listed_from = 0
    for line in blank(text, _FENCE).splitlines():
        words = " ".join(_ITEM.sub("", _MARKER.sub(" ", line), count=1).split())
        starts_item = bool(re.match(r"\s*(?:[-*+]|\d+[.)])\s", line))
        if _MARKER.search(line):
            listing, open_item = not words, bool(words)
            asked += [words] if words else []
            listed_from = len(asked)
        elif not words or line.startswith(("#", "\0")):
            listing, open_item = listing and not words, False
        elif listing and (starts_item or len(asked) == listed_from):
            asked.append(words)
            listing, open_item = starts_item, True
        elif open_item and not starts_item:
            asked[-1] += f" {words}"
        else:
            listing = open_item = False
    return [q for q in asked if not re.fullmatch(r"(?i)\W*(?:none|n/a|nothing)\W*", q)]
