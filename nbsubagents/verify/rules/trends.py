"""Checks the direction that a text gives to a series, or to the relation of two measures."""

import re
from collections.abc import Iterator
from itertools import pairwise

from nbsubagents.verify.code import Code
from nbsubagents.verify.english.polarity import LESS, MORE, is_inverted
from nbsubagents.verify.english.terms import elapsed
from nbsubagents.verify.english.wording import NEGATION, VERB, mask
from nbsubagents.verify.numbers.figures import Figure
from nbsubagents.verify.numbers.matching import Value
from nbsubagents.verify.rules.attribution import Matched

_DIRECTION = re.compile(rf"{VERB}|\b(?:(?P<less>{LESS})|{MORE})\b(?! than)")
_ALONG = re.compile(
    r"(?: \w+ly| at (?:every|each) step)? (?:with|as)\b(?! (?:an?|the|expected|well)\b| ?\0)"
)
_OPENS = re.compile(r"\W*(?:the|as|an?)? ?(?:[\w-]+ ){0,3}$")
_CORRELATION = r"corr|pearson|spearman|kendall|biserial"
_EXCEPT = re.compile(r"\b(?:almost|nearly|except|but|bar|until|before|then|apart|average)\b")
_UNBROKEN = re.compile(
    r"\b(?:(?:every|each) (?:single |successive )?(?:year|quarter|month|week|step)|monoton\w+)\b"
)


def wrong_trend(
    text: str, figures: list[Figure], matched: Matched, values: list[Value], code: Code
) -> Iterator[str]:
    masked = mask(text, figures)
    said = list(_DIRECTION.finditer(masked))
    if not said or NEGATION.search(text) or is_inverted(text, code.source):
        return
    stated = [found[0] for _, found in matched if len(found) == 1 and not found[0].date]
    unbroken = _UNBROKEN.search(masked) and not _EXCEPT.search(masked)
    series = _between(stated, values) if unbroken else stated
    if asked := _relation(masked, said):
        found = _association(matched, code) or _steps(series, by_dose=True)
    elif len({*map(_sign, said)}) == 1 and all(re.fullmatch(VERB, word[0]) for word in said):
        # A figure with a direction of its own is a change, and has been held to that already.
        are_changes = any(f.direction for f in figures) or code.mentions(r"diff\(|pct_change")
        asked, found = _sign(said[0]), set() if are_changes else _steps(series, by_dose=False)
    else:
        return
    if found == {-asked}:
        yield "The values go the other way than the text says"
    elif (unbroken or "further" in masked) and -asked in found:
        yield "The values do not go that way at every step"


def _sign(word: re.Match[str]) -> int:
    return -1 if word["down"] or word["less"] else 1


def _relation(masked: str, said: list[re.Match[str]]) -> int:
    """1 for "rises with age", -1 for "falls as age rises" or "older users spend less", else 0."""
    along = _ALONG.match(masked, said[0].end())
    if len(said) == 1:
        return _sign(said[0]) if along and along[0].endswith("with") else 0
    between = masked[said[0].end() : said[1].start()]
    is_two_things = re.search(r"[;:(\0]|\b(?:and|but|or|while|than)\b", between)
    opens = _OPENS.match(masked[: said[0].start()]) and not re.fullmatch(VERB, said[0][0])
    if len(said) > 2 or is_two_things or not (along or opens):
        return 0
    return _sign(said[0]) * _sign(said[1])


def _association(matched: Matched, code: Code) -> set[int]:
    """The sign of the one correlation that the text states, or the side of 1 of its odds ratio."""
    stated = [
        (figure, found[0].number)
        for figure, found in matched
        if figure.before not in ("p", "n") and isinstance(found[0].number, float)
    ]
    if len(stated) != 1:
        return set()
    figure, number = stated[0]
    if figure.before in ("ratio", "or", "hr") and code.mentions(r"\bexp\("):
        return {1 if number > 1 else -1}
    is_signed = code.mentions(_CORRELATION) and not code.mentions(r"abs\(|\*\* 2")
    return {1 if number > 0 else -1} if is_signed and number and not figure.unit else set()


def _between(stated: list[Value], values: list[Value]) -> list[Value]:
    """A series, from the first value that the text states of it to the last."""
    places = [values.index(value) for value in stated]
    return values[min(places) : max(places) + 1] if places else []


def _steps(series: list[Value], by_dose: bool) -> set[int]:
    """The ways in which the values go, from earlier to later or from less to more."""
    signs = set()
    for one, other in pairwise(series):
        step = _step(one, other) if by_dose else elapsed(one.terms, other.terms)
        if not step or min(one.number, other.number) < 0:
            return set()
        if one.number != other.number:
            signs.add(1 if (other.number - one.number) * step > 0 else -1)
    return signs


def _step(one: Value, other: Value) -> float | None:
    """How far apart two values' labels are, if these are numbers or bins such as "(20, 30]"."""
    differing = [pair for pair in zip(one.labels, other.labels, strict=False) if len(set(pair)) > 1]
    starts = [re.match(r"[(\[]?(-?\d+(?:\.\d+)?)", label) for pair in differing for label in pair]
    numbers = [float(start[1]) for start in starts if start]
    return numbers[1] - numbers[0] if len(starts) == len(numbers) == 2 else None
