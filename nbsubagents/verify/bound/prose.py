"""Finds the figures that a report states without binding them, and that nothing excuses."""

import ast
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache

from nbsubagents.schema.recipe import Proof
from nbsubagents.schema.report import Figure, Unchecked, Verdict
from nbsubagents.verify.bound.bindings import lines
from nbsubagents.verify.bound.draft import Judged
from nbsubagents.verify.bound.mentions import Known, Mention, hidden, mentions
from nbsubagents.verify.bound.reading.clues import Background, exact, literals, parsed
from nbsubagents.verify.bound.reading.numerals import Mark, Numeral, numerals, plain
from nbsubagents.verify.bound.tables import grid, is_number
from nbsubagents.verify.english.phrases import is_convention
from nbsubagents.verify.english.wording import read

UNBOUND = "no expression is bound to it"

_MAX_READ_AS_ENGLISH = 300  # it is slow, and a report with more unbound figures fails anyway
_ROUND_NUMBERS = {*range(11), 20, 50, 80, 90, 95, 99, *map(Decimal, ("0.1", "0.05", "0.01"))}
_MARKS: tuple[Mark, Mark] = (".", ",")


def unbound(judged: Judged, proof: Proof | None, earlier: Sequence[Figure] = ()) -> list[Unchecked]:
    """`earlier` are reproduced figures of other reports, which this one may repeat."""
    spans = [item.span for item in judged.figures if item.span]
    spans += [item.span for item in judged.malformed if item.span]
    spans += [(start, end) for start, end, is_fence in lines(judged.text) if is_fence]
    if not (found := mentions(hidden(judged.text, spans), judged.decimal)):
        return []
    proof = proof or Proof()
    computed = _known([*judged.figures, *earlier], judged.decimal)
    for end in proof.range_ends:
        computed.add_value(end)
    given = _literals_and_labels(judged, proof)
    left = [m for m in found if computed.find(m) is None and given.find(m, rounded=False) is None]
    return [
        Unchecked(text=mention.text, reason=UNBOUND, span=(mention.start, mention.end))
        for place, mention in enumerate(left)
        if place >= _MAX_READ_AS_ENGLISH or not _is_english_set_phrase(mention, judged.text)
    ]


def _is_english_set_phrase(mention: Mention, text: str) -> bool:
    """ "The top 5", "the middle 50%" or "the interval excludes 0"."""
    if not (mention.numeral and mention.numeral.digits in _ROUND_NUMBERS):
        return False
    start = max(mention.start - 20, 0)
    return any(
        is_convention(figure) or (figure.before == "top" and not figure.unit)
        for figure in read(text[start : mention.end + 20])
        if start + figure.start == mention.start
    )


def _known(figures: Iterable[Figure], decimal: Mark = ".") -> Known:
    known = Known(decimal)
    for figure in figures:
        if figure.verdict is Verdict.REPRODUCED:
            known.add_figure(figure)
    return known


def _literals_and_labels(judged: Judged, proof: Proof) -> Known:
    known = Known(judged.decimal)
    held = {f.expression for f in judged.figures if f.verdict is Verdict.REPRODUCED}
    trees = Background(proof).steps + [tree for e in held if (tree := parsed(e, "eval"))]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    typed = {
        abs(exact(cell))
        for value in proof.values.values()
        if value.fault == "typed"
        for row in grid(value.kind, value.value)[1]
        for cell in row
        if is_number(cell)
    }
    for number in set(literals(nodes)) - typed:
        for sign in (1, -1):
            known.add(number * sign)
            for share in _as_percentages(number):
                known.add(share * sign, is_percentage=True)
    strings = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    for string in strings:
        known.add_value(string)
    for label in (*proof.labels, *proof.range_ends):
        known.add_value(label)
        if is_number(label) and label in range(30, 100):  # the model year 70, written 1970
            known.add(Decimal(1900 + int(str(label).partition(".")[0])))
    for label in proof.labels:
        for numeral in numerals(plain(label), ".") if isinstance(label, str) else ():
            known.add_numeral(numeral)
    return known


def _as_percentages(number: Decimal) -> list[Decimal]:
    """How a report may speak of a number that the agent chose."""
    shares = [number]
    if 0 < number < 1:
        shares.append(number * 100)
    if 0 < number < 2:  # the quantile 0.9 is "the top 10%", and the factor 1.1 is "10% more"
        shares.append(abs(100 - number * 100))
    if Decimal("0.95") <= number < 1:  # the quantile 0.975 bounds a 95% interval
        shares.append(number * 200 - 100)
    return shares


def repeats(item: Unchecked, text: str) -> bool:
    """Whether `text`, such as the brief, has the item's figure, in whatever format."""
    for decimal in _MARKS:
        found = mentions(f"= {item.text}", decimal)
        known = _mentioned_in(text, decimal)
        if found and all(known.find(m) is not None or _is_quoted(m, text) for m in found):
            return True
    return False


def _is_quoted(mention: Mention, text: str) -> bool:
    return mention.numeral is None and bool(
        re.search(rf"(?<!\d){re.escape(mention.text)}(?!\d)", text)
    )


@lru_cache(maxsize=4)  # one brief is asked about for each unbound figure
def _mentioned_in(text: str, decimal: Mark) -> Known:
    known = Known(decimal)
    for numeral in numerals(plain(text), decimal):
        known.add_numeral(numeral)
        known.add_value(float(numeral.size.scaleb(numeral.share)) if numeral.size < 1e15 else None)
    for iso in re.findall(r"\d{4}-\d\d(?:-\d\d)?", text):
        known.add_value(iso)
    return known


def states_number(number: float, figures: Iterable[Figure]) -> bool:
    """Whether a number of a typed result is a reproduced figure, at the digits that it has."""
    value = exact(number)
    if not value.is_finite():
        return False
    known, sign = _known(figures), -1 if number < 0 else 1
    # Its trailing zeros are digits like any other, so 14000 does not state 13,957.
    digits = abs(value) if isinstance(number, float) or number % 10 else Decimal(f"{abs(number)}.0")
    shares = (0, -2) if abs(number) > 1 or number != int(number) else (0,)
    forms = (Numeral(0, 0, digits, sign=sign, share=share) for share in shares)
    return any(known.find_numeral(form) is not None for form in forms)
