"""Rules for words of direction, such as "rose", "lower than" and "falls with age"."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from nbsubagents.verify.code.source import Code
from nbsubagents.verify.code.statement import Matched
from nbsubagents.verify.english.polarity import COMPARATIVE, LESS, MORE, is_inverted, sense
from nbsubagents.verify.english.terms import elapsed
from nbsubagents.verify.english.wording import NEGATION, VERB, around, mask
from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.numbers.matching import Value
from nbsubagents.verify.numbers.units import SECONDS
from nbsubagents.verify.rules.sentence import Ruling, Sentence

_FROM_TO = re.compile(rf"{VERB}[^,;\0]*?,? (?P<first>from|to) [^;\0]{{0,25}}$")
PART_OF = re.compile(r" (?:out )?of (?:the |all )?")
_UP_FROM = re.compile(rf"[^;.]{{0,40}}[,(] ?(?:an? )?{VERB} from [^;.,]{{0,20}}")
_THAN = re.compile(
    r"(?:[^;.,]{0,30},|[,)]? (?:is|was|sits|remains)) (?:(?:well|far|much|slightly) )?"
    r"(?:(?:(?P<down>lower|less|fewer|smaller)|higher|more|greater|larger) than"
    r"|(?P<under>below)|above) (?:the |[\w-]+['’]s |[^;.,]{1,24} \("
    r"|the [\w -]{1,20} of |the [a-z]+(?:-[a-z]+)? )"
)
_LEADS_IN = re.compile(r"[(:,—] ?(?:(?:at|with|\w+ing) )?$")
_AGAINST = re.compile(
    r"(?: (?!in |on |for |at |among )\w+){0,3},? "
    r"(?:vs\.?|versus|against|rather than|compared (?:with|to)) "
    r"|\) than [^;.,()]{1,40}\("
)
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


def pairs(sentence: Sentence) -> Iterator[Ruling]:
    """Finds two figures whose sizes go against the words that join them: "rose from 9 to 7"."""
    text, values = sentence.text, dict(sentence.matched)
    numbers = [f for f in sentence.figures if f.form in ("digits", "word") and not f.is_year]
    # "From $57k at level 1 to $108k at level 4" has other numbers between the two.
    stating = [figure for figure in numbers if figure in values]
    wrong = _backwards(text, stating, values) | _backwards(text, numbers, values)
    yield from (Ruling(False, why, figure) for figure, why in wrong.items())


def _backwards(
    text: str, numbers: list[Quantity], values: Mapping[Quantity, list[Value]]
) -> dict[Quantity, str]:
    masked = mask(text, numbers)
    wrong = {}
    for left, right in pairwise(numbers):
        # In "from 14 minutes to 18" the unit is said once.
        one_unit = "" in (left.unit, right.unit) and (left.unit or right.unit) in SECONDS
        alike = left.unit == right.unit or (one_unit and {left, right} <= values.keys())
        if not alike or min(left.value, right.value) < 0 or left.direction:
            continue
        before, between = around(left, masked)[0], masked[left.end : right.start]
        if (
            PART_OF.fullmatch(between)
            and {left, right} <= values.keys()
            and not one_unit
            and not left.unit
        ):
            down, old, new = left.step == right.step == 1 or left.value < right.value, right, left
        elif move := _move(before, between):
            down, old, new = move[0], *((left, right) if move[1] else (right, left))
            if _is_later(values.get(old, []), values.get(new, [])):
                wrong[right] = f"{old.text} is the later value, and {new.text} the earlier"
        elif (lower := _comparison(text, before, between)) is not None:
            down, old, new = lower, right, left
        else:
            continue
        if new.value != old.value and (new.value < old.value) != down and not right.direction:
            said = "lower" if down else "higher"
            wrong[right] = f"the text has {new.text} as {said} than {old.text}"
    return wrong


def _move(before: str, between: str) -> tuple[bool, bool] | None:
    """For "fell from A to B" or "B, down from A": is it a fall, and is the old figure first?"""
    before = re.sub("\0+", "#", before)
    starts = range(len(before)) if " from " in before or " to " in before else ()
    moves = [move for start in starts if (move := _FROM_TO.match(before, start))]
    if moves and "#" not in before[moves[-1].end("first") :]:
        forward = moves[-1]["first"] == "from"
        if re.fullmatch(rf"[^;.]{{0,30}} {'to' if forward else 'from'} [^;.]{{0,14}}", between):
            return bool(moves[-1]["down"]), forward
    move = _UP_FROM.fullmatch(between)
    return (bool(move["down"]), False) if move else None


def _comparison(text: str, before: str, between: str) -> bool | None:
    """For "lower (A vs B)" or "A, lower than the B": is the first said to be the lower?"""
    if NEGATION.search((before + between).replace("without", "")):
        return None
    if than := _THAN.fullmatch(between):
        return bool(than["down"] or than["under"])
    said = list(COMPARATIVE.finditer(before, before.rfind("\0") + 1))
    if len(said) != 1:
        return None
    asked = sense(said[0], text)
    return asked < 0 if asked and _AGAINST.fullmatch(between) and _LEADS_IN.search(before) else None


def _is_later(old: list[Value], new: list[Value]) -> bool:
    gaps = [elapsed(one.terms, other.terms) for one in old for other in new]
    return bool(gaps) and all(gap is not None and gap < 0 for gap in gaps)


def trends(sentence: Sentence) -> Iterator[Ruling]:
    """Tests the direction given to a series, or to the relation between two measures."""
    text, figures, matched, code = sentence.text, sentence.figures, sentence.matched, sentence.code
    masked = mask(text, figures)
    said = list(_DIRECTION.finditer(masked))
    if not said or NEGATION.search(text) or is_inverted(text, code.source):
        return
    stated = [found[0] for _, found in matched if len(found) == 1 and not found[0].date]
    unbroken = _UNBROKEN.search(masked) and not _EXCEPT.search(masked)
    series = _between(stated, sentence.result.values) if unbroken else stated
    if asked := _relation(masked, said):
        found = _association(matched, code) or _steps(series, by_dose=True)
    elif len({*map(_sign, said)}) == 1 and all(re.fullmatch(VERB, word[0]) for word in said):
        # A figure with a direction of its own is a change, and has been held to that already.
        are_changes = any(f.direction for f in figures) or code.mentions(r"diff\(|pct_change")
        asked, found = _sign(said[0]), set() if are_changes else _steps(series, by_dose=False)
    else:
        return
    if found == {-asked}:
        yield Ruling(False, "The values go the other way than the text says")
    elif (unbroken or "further" in masked) and -asked in found:
        yield Ruling(False, "The values do not go that way at every step")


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
