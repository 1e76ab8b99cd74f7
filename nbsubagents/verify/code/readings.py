"""What a claim's code shows of the unit and the sign of a number that it returns."""

import ast
import re

from nbsubagents.verify.code.descriptions import describe
from nbsubagents.verify.code.source import Code
from nbsubagents.verify.english.polarity import LESS
from nbsubagents.verify.english.terms import elapsed, says, words
from nbsubagents.verify.english.wording import VERB
from nbsubagents.verify.numbers.matching import Value
from nbsubagents.verify.numbers.units import METRIC, SECONDS, unit_named

_FALL = (
    r"drop(?!na|_dup|\()|decl|decr|reduc|fall|fell|loss|lost|sav|short|gap|sooner"
    rf"|(?<![a-z])(?:{LESS})"
)
_SIGNED = (
    r"diff|change|growth|delta|corr|coef|slope|lift|pearson|spearman|trend|returns|yoy|profit"
    r"|polyfit|linregress|lstsq|\.params|kendall|\.cov\("
)
_TIME_UNITS = {
    "ms": r"_ms\b|millis",
    "second": r"_s\b|_secs?\b|seconds",
    "minute": r"_mins?\b(?!\()|minutes",
    "hour": r"_hrs?\b|hours",
    "day": r"days|\b(?:day|date)\b",
    "week": r"weeks",
    "month": r"months",
}
_SCALES = {1e3: r"_k\b|thousand", 1e6: r"_mn?\b|million", 1e9: r"_bn?\b|billion"}
_COUNT = re.compile(r"len\([^()]*\)|.*\.(?:nunique\(\)|n_unique\(\)|height|shape\[0\])")
_SHORTFALL = re.compile(r"1 - ([\w.]+)\[[^]]+\] / \1\[[^]]+\]")
_DURATION_KEY = re.compile(r"(?:^|(?<![\d_])_|(?<=q\d)_)(ms|secs|seconds|mins|minutes|hours|days)$")
# Alone, a letter is a variable's name; and "_m" may stand for millions.
_METRIC_KEY = re.compile(rf"(?<!per)(?:_|^(?=k))({'|'.join(METRIC.keys() - {'m', 't', 'w'})})$")
_PERCENT_NAME = r"pct(?!_change)|percent(?!ile)|%(?![\w'\"])(?! [\w(])"


def as_value(number: float, labels: tuple[str, ...], code: Code, text: str, alone: bool) -> Value:
    """A returned number, with what its labels and code show of its unit and its sign.

    `alone` says that this number is all that `code` computes.
    """
    named = " ".join(labels)
    times_100 = 100 in code.operands or code.mentions(r"\*= 100\b")
    divides = code.mentions(r" / |pct_change|normalize|\.div\(")
    is_count, small = isinstance(number, int), abs(number) <= 1
    in_percent = times_100 or bool(re.search(_PERCENT_NAME, f"{named} {code.source}"))
    # In a table, one column may have been multiplied by 100 and another not.
    is_table = code.mentions(r"\bagg\(|assign\(|with_columns|\] = |\*\*")
    mixed = not alone and (is_table or code.mixes_scales)
    differences = [_sides(node) for node in code.differences]
    quotients = [_sides(node) for node in code.operations if isinstance(node.op, ast.Div)]
    resigned = code.mentions(r"\babs\(|-[a-z(]|\* -1\b")
    order = _order(*differences[0], text) if alone and len(differences) == 1 else 0
    forward = (order > 0 or code.mentions(r"pct_change|\.diff\(|/.* - 1\b")) and not resigned
    called_a_fall = re.search(_FALL, " ".join([named, *code.bound]), re.IGNORECASE)
    # The subtractions whose sign is the number's own.
    signing = differences if alone and not resigned else []
    only = signing[0] if len(signing) == 1 else None
    # `1 - new / old` is a fall when it is positive.
    shortfall = any(_SHORTFALL.fullmatch(" - ".join(sides)) for sides in signing)
    whole = alone and is_count and not code.operations
    return Value(
        number,
        labels=labels,
        terms=describe(labels, code, alone),
        unit=_byte_unit(code) if alone else "",
        duration=_labelled_duration(labels)
        or ("" if is_count or "count" in labels else _duration(code)),
        metric=_metric_unit(labels, code),
        is_change=alone and forward and "loss" not in named,
        contrary=shortfall or bool(only and _is_contrary(*only, text)),
        is_count=whole and bool(_COUNT.fullmatch(ast.unparse(code.result))),
        is_ratio=alone
        and not (differences or code.mentions(_SIGNED.replace("|growth", "")))
        and any(_elapsed(*sides) for sides in quotients),
        fraction=(mixed or not times_100) and (small or not is_count),
        percent=in_percent or not (is_count or divides or small or abs(number) > 100),
        scales=frozenset(
            scale
            for scale, hint in _SCALES.items()
            if code.operands & {scale, 1 / scale} or code.mentions(hint) or re.search(hint, named)
        ),
        time_units=frozenset(unit for unit, hint in _TIME_UNITS.items() if code.mentions(hint)),
        unsigned=not (differences or code.mentions(_SIGNED))
        or resigned
        or (not order and any(all(map(_COUNT.fullmatch, sides)) for sides in differences))
        or bool(called_a_fall and not forward),
        reversed=any(_order(left, right, text) < 0 for left, right in differences)
        or any((_elapsed(*_sides(n)) or 0) > 0 for n in code.operations if type(n.op) is ast.Sub),
        backdated=shortfall or bool(only and (_elapsed(*only) or 0) > 0),
    )


def _sides(node: ast.BinOp) -> tuple[str, str]:
    return ast.unparse(node.left).lower(), ast.unparse(node.right).lower()


def _elapsed(left: str, right: str) -> float | None:
    return elapsed(*(re.findall(r"[a-z]+\d?|\d+", side) for side in (left, right)))


def _duration(code: Code) -> str:
    """The unit of a statistic of a column such as `dwell_s`, once the code has converted it."""
    statistic = r"(?:'\])?\.(?:sum|mean|median|max|min|quantile|std|describe|agg)\("
    units = [unit for unit, hint in _TIME_UNITS.items() if code.mentions(f"(?:{hint}){statistic}")]
    if len(units) != 1 or len(code.operations) > 1 or code.mentions(r"\b(?:day|date)\b"):
        return ""
    seconds = SECONDS[units[0]]
    match code.operations:
        case [ast.BinOp(_, ast.Div(), ast.Constant(int(by) | float(by)))]:
            seconds *= by
        case [_]:
            return ""
    return next((unit for unit, size in SECONDS.items() if abs(seconds / size - 1) < 0.03), "")


def _labelled_duration(labels: tuple[str, ...]) -> str:
    """The unit that a key such as "total_minutes" gives, but not "last_30_days" or "per_day"."""
    found = _DURATION_KEY.search(labels[-1]) if labels else None
    return unit_named(found[1]) if found else ""


def _metric_unit(labels: tuple[str, ...], code: Code) -> str:
    """The unit that ends a key such as "mean_km", or the one column that the code only sums up."""
    names = [name for name in labels[-1:] if name in code.strings]
    if not (names or code.operations or code.mentions(r"lambda|fit|corr|var\(")):
        names = re.findall(r"\w+", code.source)
    ends = {found[1] for name in names if (found := _METRIC_KEY.search(name.lower()))}
    return ends.pop() if len(ends) == 1 else ""


def _byte_unit(code: Code) -> str:
    """The unit of a count of bytes that the code has divided once."""
    match code.operations:
        case [ast.BinOp(_, ast.Div(), ast.Constant(by))] if code.mentions(r"bytes|memory_usage"):
            return {1e3: "kb", 1e6: "mb", 1e9: "gb"}.get(by, "") if isinstance(by, float) else ""
    return ""


def _is_contrary(left: str, right: str, text: str) -> bool:
    subject, than, reference = text.lower().partition(" than ")
    if not than or re.search(VERB, subject):  # "fell 7 more than" turns the sign again
        return False
    ours, theirs, before, after = (
        {stem for stem, _ in words(part)} for part in (left, right, subject, reference)
    )
    ours, theirs = ours - theirs, theirs - ours
    return bool(ours & after and theirs & before and not (ours & before or theirs & after))


def _order(left: str, right: str, text: str) -> int:
    """Which way round a subtraction is.

    It is 1 if `left - right` takes the earlier from the later, or the reference from the sentence's
    subject. It is -1 for the reverse, and 0 if that is not clear.
    """
    if left in ("1", "1.0", "100"):
        return -1
    if right in ("1", "1.0", "100"):
        return 1
    if later := _elapsed(left, right):
        return -1 if later > 0 else 1
    ours, theirs = ({stem for stem, _ in words(side)} for side in (left, right))
    sides = ours - theirs, theirs - ours
    places = [
        next((start for word, (start, _) in words(text) if says(word, side)), None)
        for side in sides
    ]
    numbers = [[int(word) for word in re.findall(r"\d+", side)] for side in (left, right)]
    if all(numbers) and numbers[0] != numbers[1] and (None in places or " than " not in text):
        return -1 if numbers[0] < numbers[1] else 0
    if places[0] is None or places[1] is None:
        # In "women earn less than the rest", the side that is named is the subject.
        return -1 if places[1] is not None and " than " not in text[: places[1]] else 0
    if any(sum(says(word, side) for word, _ in words(text)) > len(side) for side in sides):
        return 0  # "A has 9 and B 7, so B is 2 short"
    # In "compared to A, B" and "from A to B", the reference is named first.
    first, second = sorted((places[0], places[1]))
    moves = text[:first].endswith("from ") and text[:second].endswith(" to ")
    leads = moves or re.match(r"(?i)compared|relative|versus|against", text)
    return 1 if (places[0] < places[1]) != bool(leads) else -1
