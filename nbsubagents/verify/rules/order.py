"""Notices two figures whose order goes against the words that join them."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from nbsubagents.verify.english.polarity import COMPARATIVE, sense
from nbsubagents.verify.english.terms import elapsed
from nbsubagents.verify.english.wording import NEGATION, VERB, around, is_year, mask
from nbsubagents.verify.numbers.figures import Figure
from nbsubagents.verify.numbers.matching import Value
from nbsubagents.verify.numbers.units import SECONDS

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


def backwards(
    text: str, figures: Sequence[Figure], values: Mapping[Figure, list[Value]]
) -> dict[Figure, str]:
    """The later figure of each such pair, with why. `values` are what the figures state."""
    numbers = [f for f in figures if f.form in ("digits", "word") and not is_year(f)]
    # "From $57k at level 1 to $108k at level 4" has other numbers between the two.
    stating = [figure for figure in numbers if figure in values]
    return _backwards(text, stating, values) | _backwards(text, numbers, values)


def _backwards(
    text: str, numbers: list[Figure], values: Mapping[Figure, list[Value]]
) -> dict[Figure, str]:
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
