"""What the words around a figure say about it: bounds, rounding and direction."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import cast

from nbsubagents.verify.english.polarity import LESS, MORE, goodness
from nbsubagents.verify.english.vocabulary import BOUNDS, WORDS
from nbsubagents.verify.numbers.figures import Bound, Quantity, scan
from nbsubagents.verify.numbers.units import SECONDS

# The text is searched only this far from a figure, which keeps long texts linear.
_REACH = 90

_BOUND_BEFORE = [
    (cast(Bound, bound), re.compile(rf"(?:(?<![a-z])|(?![a-z]))(?:{words})[ -]?(?:an? )?$"))
    for bound, words in BOUNDS.items()
]
_BOUND_AFTER: list[tuple[Bound, re.Pattern[str]]] = [
    (">=", re.compile(r"\+(?![\d/-])|(?: \w+)? (?:or|and) (?:more|older|above|over|higher|up)\b")),
    ("<=", re.compile(r"(?: \w+)? (?:or|and) (?:less|fewer|younger|below|under|lower)\b")),
    ("about", re.compile(r"-?ish\b| or so\b")),
]

_DOWN, _UP = WORDS["falls"], WORDS["rises"]
_WORSENS = re.compile(rf"\b(?:{WORDS['worsens']})\b")
_IMPROVES = re.compile(rf"\b(?:{WORDS['improves']})\b")
_PACE = re.compile(r" (?:faster|quicker|sooner|(?P<slow>slower))\b")
VERB = rf"(?<!makes )(?<!make )(?<!made )(?<!making )(?<!-)\b(?:(?P<down>{_DOWN})|{_UP})\b"
_CHANGE_BEFORE = re.compile(
    rf"{VERB}(?:(?:(?!{_DOWN}|\b(?:{_UP})\b)[^,;\0])* by)?"
    rf"(?:[ :=(]+(?:{WORDS['fillers']})\b)*[ ~≈:=(]*$"
)
# "Revenue fell in April (8%)"
_CHANGE_ASIDE = re.compile(
    rf"{VERB}(?: (?:in|during|for|over|last)(?: \w+){{1,3}}) ?[(,] ?(?:by )?$"
)
_LOSS = re.compile(
    r"\b(?:lost|los(?:es|ing)|loss of"
    r"|(?:cuts?|trail\w*|lag\w*|underperform\w*|behind|short of)\b[^,;\0]* by) $"
)
_LOSS_AFTER = re.compile(r" (?:hit|loss|shortfall|behind|short of|(?:under|off) [\w ]+['’]s)\b")
_SPEED = re.compile(r" ?(?:[mk]ph|knots|\w+(?:/| per )(?:h|s|min))")
_ARROW = re.compile(r"(?:(?P<down>[↓▼⬇])|[↑▲⬆]) ?$")
_DENIED = re.compile(r"\b(?:no|none|nothing|never)\b[^,(\0]*[a-z] $")
_NOT = re.compile(
    rf"(?:≠|!=|(?:\bnot|n['’]t|\bnever)(?: (?:be|equal|total|reach|exactly|about|to|by|{VERB}))*"
    r"|\b(?:not true|not the case|false) that [^,\0]*) ?$"
)
_OPPOSITE: dict[Bound, Bound] = {">": "<=", "<": ">="}
_CHANGE_AFTER = re.compile(
    rf"(?:°\w?)?(?: (?!of|in|on|and|or|but|to|\w+s\b)[\w°/-]+)?? "
    rf"(?:(?P<down>drop|decline|decrease|reduction|fall|dip|discount(?= to)|{LESS})"
    rf"|increase|rise|growth|gain|jump|uplift|premium(?= to| over)|{MORE})\b"
    r"(?! (?:than |by |of |to )?[\0$€£])"
)
_ANY_DIRECTION = re.compile(
    rf"\b(?!ahead of)(?:(?P<down>{_DOWN}|{LESS}|{WORDS['losses']})|{_UP}|{MORE})\b"
)
_TREND = re.compile(rf"{VERB}|\b(?:(?P<less>{LESS}|negative(?:ly)?)|{MORE}|positive(?:ly)?)\b")
_MAGNITUDE = re.compile(
    r"\b(?:gap|differ\w*|apart|magnitude|absolute|spread|swing|off by|size of)\b"
    r"|\bmoved?\b(?! up)|±"
)
_INTERVAL = re.compile(r"(?:\b(?:ci|iqr|interval|range|sd|se)\b|±)(?:[^a-z]|to|and|of)*$")
_RANGE_END = re.compile(r"\bbetween (?:(?:(?! and ).)*[^,] and )?$")
_MODIFIER = re.compile(
    r"\w+-(?!point (?!scale|likert))[a-z]+ (?!gap|diff|lead|delay|lag|impr|adv|spread|wait|and|in )"
)
_SENTENCE_END = re.compile(r"(?<!vs)[.!?](?:\s|$)|\n|;")
NEGATION = re.compile(rf"\b(?:{WORDS['negations']})\b|n['’]t\b", re.IGNORECASE)
WHOLE = re.compile(rf"\b(?:{WORDS['wholes']})\b", re.IGNORECASE)


def read(text: str) -> list[Quantity]:
    """The figures of `text`, each with what its words say about it."""
    if not (figures := scan(text)):
        return []
    masked = mask(text, figures)
    worded = [_worded(figure, masked) for figure in figures]
    for index, (left, right) in enumerate(pairwise(figures)):
        # In "fell 10-20%" and "10-20% lower", the words are about both ends.
        if text[left.end : right.start].strip() in ("-", "–", "—"):
            direction = worded[index].direction or worded[index + 1].direction
            worded[index : index + 2] = [
                replace(end, direction=direction) for end in worded[index : index + 2]
            ]
        if re.fullmatch(r"(?: [\w-]+){0,3} per ", text[left.end : right.start]):
            worded[index] = replace(worded[index], per=right.value)
        if _is_as_rough(worded[index + 1], worded[index], text[left.end : right.start]):
            worded[index + 1] = replace(worded[index + 1], bound="about")
    for index in reversed(range(len(worded) - 2)):
        # In "34, 20 and 10 percent", the unit reaches back along the list.
        item, following = worded[index : index + 2]
        if text[item.end : following.start] == ", " and following.parts and not item.unit:
            worded[index] = replace(_in_unit_of(item, following), parts=(item,))
    return _with_interval_units(worded, masked)


def _is_as_rough(figure: Quantity, earlier: Quantity, between: str) -> bool:
    """Whether a figure shares the "about" of an earlier one.

    It does in "around 752,000, against 296,000", but not in "about 300 of 1,000".
    """
    is_round = bool(figure.step) and not figure.value % (100 * figure.step)
    is_whole = re.search(r"\b(?:of|in|per|across|among)(?: the| all)? $", between)
    alike = earlier.bound == "about" and earlier.unit == figure.unit
    return alike and is_round and not (figure.bound or is_whole)


def _in_unit_of(figure: Quantity, other: Quantity) -> Quantity:
    value, step = figure.value * other.scale, figure.step * other.scale
    return replace(figure, value=value, step=step, unit=other.unit, scale=other.scale)


def _with_interval_units(figures: list[Quantity], masked: str) -> list[Quantity]:
    """In "4.0pp (95% CI 2.5 to 5.6)" the ends may be in the unit of the estimate."""
    estimate: Quantity | None = None
    for index, figure in enumerate(figures):
        if figure.unit or figure.scale != 1:
            estimate = estimate if figure.after in ("ci", "confidence") else figure
        elif estimate and not figure.parts and _INTERVAL.search(around(figure, masked)[0]):
            other = replace(_in_unit_of(figure, estimate), leaning=-(estimate.direction < 0))
            figures[index] = replace(figure, parts=(other,))
    return figures


def mask(text: str, figures: Sequence[Quantity]) -> str:
    """The text in lower case with its figures blanked out. Every character keeps its place."""
    letters = [" " if c in "*_`" else c.lower()[0] for c in text]
    for figure in figures:
        if figure.form != "date":
            letters[figure.start : figure.end] = "\0" * (figure.end - figure.start)
    for figure in figures:
        # Of a length of time, "5 days slower" is 5 days more.
        if figure.unit in SECONDS and (pace := _PACE.match(text, figure.end)):
            word = " more" if pace["slow"] else " less"
            letters[pace.start() : pace.end()] = word.ljust(len(pace[0]))
    masked = "".join(letters)
    if good := goodness(masked):
        # Words that work both as "fell by" and as "12% lower", padded to keep every place.
        worse, better = ("drop", "rise")[::good]
        masked = _WORSENS.sub(lambda word: worse.ljust(len(word[0])), masked)
        masked = _IMPROVES.sub(lambda word: better.ljust(len(word[0])), masked)
    return masked


def around(figure: Quantity, masked: str) -> tuple[str, str]:
    before = _SENTENCE_END.split(masked[max(0, figure.start - _REACH) : figure.start])[-1]
    after = _SENTENCE_END.split(masked[figure.end : figure.end + _REACH])[0]
    return re.sub("  +", " ", before), re.sub("  +", " ", after)


def _worded(figure: Quantity, masked: str) -> Quantity:
    before, after = around(figure, masked)
    bounds = [bound for bound, pattern in _BOUND_BEFORE if pattern.search(before[-24:])]
    bounds += [bound for bound, pattern in _BOUND_AFTER if pattern.match(after)]
    bound = bounds[0] if bounds else ""
    if figure.is_year and before.endswith("over ") and re.match(r" ?(?:[-–]|to|and) ?\0", after):
        bound = ""  # "over 2007-2009" means during those years
    is_speed = figure.unit == "x" or _SPEED.match(after)
    if is_speed and before.endswith(("faster than ", "slower than ")):
        bound = ">" if bound == "<" else "<"  # the table has them as said of a time
    verb = _CHANGE_BEFORE.search(before) or (figure.unit == "%" and _CHANGE_ASIDE.search(before))
    # "5% above 1,000" may be a share of those above it, but points are always a difference.
    beyond = after.partition("\0")[0] if figure.unit in ("pp", "bp") else after
    change = verb or _ARROW.search(before) or _CHANGE_AFTER.match(beyond)
    near = [*_ANY_DIRECTION.finditer(before)][-1:] + [*_ANY_DIRECTION.finditer(after)][:1]
    last_word = re.search(r"([a-zα]+)[ =:<>≤≥_-]*$", before)
    next_word = re.match(r"[ -]([a-z]+)", after)
    is_period = figure.unit in SECONDS and figure.step == 1 and before.endswith(" the ")
    return replace(
        figure,
        parts=tuple(_worded(part, masked) for part in figure.parts),
        bound=_OPPOSITE.get(bound, bound) if _DENIED.search(before) else bound,
        direction=0 if not change or figure.unit == "x" else -1 if change["down"] else 1,
        over_time=bool(verb),
        leaning=-1 if any(word["down"] for word in near) else 0,
        is_loss=bool(_LOSS.search(before) or _LOSS_AFTER.match(after))
        or (figure.unit == "pp" and not change and before.endswith((" cost ", " costs "))),
        magnitude=bool(_MAGNITUDE.search(before + after)),
        modifies=bool(_MODIFIER.match(figure.text.lower() + after) or is_period)
        # "Within a 14-day window" does state an amount.
        and not (change or (figure.unit in SECONDS and re.search(r"\w an? $", before))),
        denied=not bound.startswith(("<", ">")) and bool(_NOT.search(before)),
        ends_range=bool(_RANGE_END.search(before)),
        before=last_word[1] if last_word else "",
        after=next_word[1] if next_word else "",
    )


def trend(text: str) -> int:
    """The one direction that `text` speaks of; 0 if it has none, both, or a negation."""
    signs = {-1 if m["down"] or m["less"] else 1 for m in _TREND.finditer(text.lower())}
    return signs.pop() if len(signs) == 1 and not NEGATION.search(text) else 0


def is_english(text: str) -> bool:
    """False if the script, or most of the small words, are those of another language."""
    ours, theirs = (re.findall(rf"\b(?:{WORDS[key]})\b", text) for key in ("english", "foreign"))
    # Greek letters are left out, since statistics uses them.
    other_script = re.findall(r"(?=[^\W\d])[\u0400-\ud7af]{2,}", text)
    return len(ours) >= len(theirs) + len(other_script)
