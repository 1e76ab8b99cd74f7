"""Compares a figure with a number, or with several, at the digits that it shows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal

import regex

from nbsubagents.verify.bound.reading.clues import Clues, exact
from nbsubagents.verify.bound.reading.numerals import Numeral, numerals, with_unit
from nbsubagents.verify.bound.reading.outcome import (
    DIFFERS,
    HOLDS,
    UNREADABLE,
    Match,
    Reading,
    holds_if,
    unsure,
)
from nbsubagents.verify.bound.reading.words import in_digits

# Half of the last digit, and a hair for the error of binary fractions.
HALF = Decimal("0.500000001")
CONFIDENCE = re.compile(
    r"(?<![\d.,])(?:80|90|95|99) ?%[ -]?(?:的)?"
    r"(?:C[Ir]I?\b|KI\b|IC\b|HDI\b|PI\b|BI\b|ДИ|置信|信頼|신뢰"
    r"|(?i:[ck]onfiden|credib|interval|prediction|bootstrap|de confian|vertrauens|доверит))"
    r"|(?:\b(?:IC|CI|KI)|(?i:confian[czç][ea]|confidenza))(?: (?:à|de|del|al))? ?(?:80|90|95|99) ?%"
)
_RATIO = re.compile(r" ?[/:] ?|[ -](?:in|of|out of|to|von|sur|de cada|de|su|из)[ -]")
_PER = re.compile(r"(?:/|\b(?:per|pro|je|pour|por|на)) ?\Z")
_SCALE_NAMES = {3: r"thousand|_k\b", 6: r"million|mio|_mn?\b", 9: r"billion|mrd|_bn?\b"}

_ROUNDED = unsure(
    "The figure is close to that, but nothing says that it is rounded.",
    "Write all of its digits, or put ~ before it inside the brackets.",
)
_RESCALED = unsure(
    "The digits agree, but nothing shows that the scale does.",
    "Make the expression give the number as you show it, as in [3.2]`=total / 1e6` million.",
)
_BOUND_OUTSIDE = unsure(
    "The figure is a bound on that, and not the value itself.",
    "Put the bound inside the brackets and bind a test, as in [over 50%]`=share > 0.5`.",
)
_SEVERAL = unsure(
    "The brackets hold more or fewer numbers than that.",
    "Give each number its own brackets and expression.",
)


def is_near(numeral: Numeral, value: Decimal) -> bool:
    """Whether `value`, in the numeral's own unit, rounds to its digits."""
    return abs(numeral.digits - value) <= numeral.step * HALF


def round_step(numeral: Numeral) -> Decimal:
    """The worth of its last digit that is not a trailing zero: 1,000 for "14,000"."""
    if numeral.step != 1:
        return numeral.step
    return Decimal(1).scaleb(int(numeral.digits.normalize().as_tuple().exponent))


def _rounds_to(numeral: Numeral, value: Decimal) -> bool:
    error = abs(numeral.digits - value)
    return error <= round_step(numeral) * HALF and error <= value / 10


def _is_plainly_round(numeral: Numeral, value: Decimal) -> bool:
    """Whether a figure such as "14,000" for 13,957 is rounded, though no word says so.

    It is not taken to be where it could be a year, or the exact figure with one digit wrong.
    """
    step = round_step(numeral)
    is_year = not numeral.is_grouped and 1000 <= numeral.digits <= 2100
    if step < 100 or numeral.digits < 10 * step or is_year:
        return False
    written, whole = f"{numeral.digits:f}", f"{value.to_integral_value(ROUND_HALF_UP):f}"
    return sum(a != b for a, b in zip(written, whole, strict=False)) > 1


def _in_its_unit(numeral: Numeral, value: Decimal, clues: Clues) -> Iterator[Decimal]:
    """Each number that `value` may be when it is put in the numeral's unit."""
    if numeral.share:
        if not (clues.is_percentage and numeral.share == -2):
            yield value.scaleb(-numeral.share)
        # Without this care, 0.9 would bear out "1%" and "<5%".
        is_coarse = numeral.step >= 1 or numeral.hedge in ("<", ">")
        is_doubtful = abs(value) <= 1 and is_coarse and not clues.may_be_percentage
        if abs(value) > 1.5 or not (is_doubtful or clues.is_fraction):
            yield value
        if numeral.share == -4:  # basis points of a rate that is in percent
            yield value.scaleb(2)
        return
    yield value.scaleb(-numeral.scale)
    if numeral.scale and (numeral.may_be_unit or _is_scaled(numeral.scale, clues)):
        yield value


def _is_scaled(power: int, clues: Clues) -> bool:
    """Whether the code has already put the value in thousands, millions or the like."""
    factors = {Decimal(1).scaleb(power), Decimal(1).scaleb(-power)}
    return bool(factors & clues.numbers) or clues.mention(_SCALE_NAMES.get(power, "(?!)"))


def states(numeral: Numeral, number: float, clues: Clues, *, signed: bool = False) -> Match:
    """Without a written sign, a numeral states only the size of a number, unless `signed`."""
    outcome = DIFFERS
    for value in _in_its_unit(numeral, exact(number), clues):
        if numeral.hedge in ("<", ">"):
            if _is_within(numeral, value):
                return HOLDS
            continue
        size = value * (numeral.sign or 1) if numeral.sign or signed else abs(value)
        if is_near(numeral, size):
            return HOLDS
        if _rounds_to(numeral, size):
            if numeral.hedge == "~" or _is_plainly_round(numeral, size):
                return HOLDS
            outcome = _ROUNDED
    return outcome


def _is_within(bound: Numeral, value: Decimal) -> bool:
    limit = bound.digits * (bound.sign or 1)
    size = value if bound.sign or not limit else abs(value)
    if size == limit:
        return bound.or_equal
    return size < limit if bound.hedge == "<" else size > limit


def stated_numerals(text: str, reading: Reading) -> list[Numeral]:
    """The numerals of a figure, without those that are part of a name, as in "R2" or "95% CI"."""
    text = CONFIDENCE.sub(lambda phrase: " " * len(phrase[0]), text)
    found = numerals(text, reading.decimal)
    free = [
        n
        for n in found
        if not regex.match(r"[\p{Latin}\p{Greek}^]\d", text[: n.end][max(n.start - 1, 0) :])
    ]
    return free or found


def compare_number(text: str, number: float, reading: Reading) -> Match:
    if not re.search(r"\d", text):
        outcome = (
            compare_number(words, number, reading)
            if re.search(r"\d", words := in_digits(text))
            else UNREADABLE
        )
        # Among other words, a number word may be an article or mean something else.
        return outcome if outcome.holds or words.isdecimal() else UNREADABLE
    found = stated_numerals(text, reading)
    if len(found) == 2:
        return _compare_ratio(text, found[0], found[1], number, reading)
    if len(found) != 1:
        return _SEVERAL
    numeral = found[0]
    if re.fullmatch(r"\(\D{0,4}[\d.,' ]+\D{0,4}\)", text) and number < 0:  # as accountants write
        numeral = replace(numeral, sign=-1)
    signed = "=" in (numeral.hedge, reading.before)
    if reading.before == "~" and not numeral.hedge:
        numeral = replace(numeral, hedge="~")
    outcome = states(numeral, number, reading.clues, signed=signed)
    if outcome is DIFFERS and reading.before in ("<", ">"):
        outcome = _as_bound(replace(numeral, hedge=reading.before), number, reading.clues)
    if outcome.holds or _is_short_year(text, number, reading.clues):
        return HOLDS
    if reading.after and not (numeral.scale or numeral.share):
        wider = with_unit(replace(numeral, end=0), reading.after, reading.decimal)
        if states(wider, number, reading.clues, signed=signed).holds:
            return HOLDS
    return _why_not(text, numeral, number, reading) if outcome is DIFFERS else outcome


def _as_bound(numeral: Numeral, number: float, clues: Clues) -> Match:
    """With the sign outside the brackets, only a level such as p < [0.001] is surely a bound."""
    if not states(numeral, number, clues).holds:
        return DIFFERS
    is_level = numeral.digits < Decimal("0.1") and numeral.digits.as_tuple().digits in ((1,), (5,))
    return HOLDS if is_level and numeral.hedge == "<" else _BOUND_OUTSIDE


def _why_not(text: str, numeral: Numeral, number: float, reading: Reading) -> Match:
    size = abs(exact(number))
    powers: Sequence[int] = (0, 3) if numeral.scale else ()  # the data may be in thousands
    # A word that is not known here may be a scale, and "M" is not a million in every language.
    if regex.match(r" ?[\p{L}\p{M}]", text[numeral.end :]) or (
        powers and reading.decimal == "," and re.search(r"\d ?[A-Z]$", text)
    ):
        powers = (*powers, *range(3, 13))
    is_signed_right = numeral.sign * number >= 0 and not numeral.share
    if is_signed_right and any(
        numeral.digits and is_near(numeral, size.scaleb(-p)) for p in powers
    ):
        return _RESCALED
    if text[numeral.end :].startswith(("成", "割")):  # tenths
        return holds_if(is_near(numeral, size.scaleb(1)))
    # Words that are not understood may make it a bound, as in "上回る 50%" or "50% or more".
    has_words = regex.search(r"\p{L}{4}|\p{Han}", text[: numeral.start]) and not numeral.hedge
    is_open = regex.search(r"^\+|\bor \w|以[上下]|未満|이[상하]", text[numeral.end :])
    return UNREADABLE if has_words or is_open else DIFFERS


def _is_short_year(text: str, number: float, clues: Clues) -> bool:
    """Whether it is a label such as 70, written 1970."""
    if not (0 <= number < 100 and number == int(number)):
        return False
    is_label = str(int(number)) in clues.background.labels or clues.mention("year|yr")
    return text == str(int(number) + (1900 if number >= 30 else 2000)) and is_label


def _compare_ratio(
    text: str, first: Numeral, second: Numeral, number: float, reading: Reading
) -> Match:
    """ "12 per 1,000", "1 in 5" or "3:1"."""
    between = text[first.end : second.start]
    if not second.size:
        return _SEVERAL
    if _PER.search(between) and second.size >= 100 and second.size == round_step(second):
        rates = (number, float(exact(number) * second.size))
        return holds_if(any(states(first, rate, reading.clues).holds for rate in rates))
    if not _RATIO.fullmatch(between) or first.share or second.share:
        return _SEVERAL
    if states(first, number, reading.clues).holds and second.size != 1:
        return _SEVERAL  # "152 of 344", with only the 152 computed
    ratio, size = first.size / second.size, abs(exact(number))
    is_simple = max(first.size, second.size) <= 10 and first.step == second.step == 1
    if not size or (is_simple and abs(ratio - size) > size / 10):
        return holds_if(ratio == size)
    if first.size == 1:
        return holds_if(is_near(second, 1 / size))
    return holds_if(is_near(first, size * second.size))


def compare_numbers(text: str, numbers: Sequence[float], reading: Reading) -> Match:
    """A range, an interval or a list: "10–12%", "[-0.5, 1.2]", "344 × 7"."""
    found = stated_numerals(text, reading)
    if len(found) != len(numbers):  # "1,2,3"
        found = stated_numerals(text.replace(",", ", "), reading)
    if len(found) != len(numbers):
        return _SEVERAL
    last = found[-1]
    if reading.after and not (last.scale or last.share):
        last = with_unit(replace(last, end=0), reading.after, reading.decimal)
    shared = [
        n if n.scale or n.share else replace(n, scale=last.scale, share=last.share) for n in found
    ]
    orders = [list(numbers)]
    if all(number < 0 for number in numbers) and not any(n.sign for n in found):
        sizes = [-number for number in numbers]  # "fell by 2–5%"
        orders = [sizes, sorted(sizes)]
    hedge = "~" if "~" in (reading.before, found[0].hedge) else ""

    def holds(numeral: Numeral, number: float) -> bool:
        own = replace(numeral, hedge="~" if hedge else "")
        return states(own, number, reading.clues, signed=True).holds or _is_short_year(
            str(numeral.digits), number, reading.clues
        )

    is_years = re.fullmatch(r"(\d\d)(\d\d)[-–/](\d\d)", text)
    if is_years and list(numbers) == [int(is_years[1] + is_years[n]) for n in (2, 3)]:
        return HOLDS
    return holds_if(any(all(map(holds, way, order)) for way in (found, shared) for order in orders))
