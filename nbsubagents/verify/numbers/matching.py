"""Whether a figure, as written, states a value."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from nbsubagents.verify.numbers.dates import Date
from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.numbers.units import BYTE_POWERS, METRIC, PARTS, SECONDS, family

ABOUT = 0.05  # how far "about" reaches


@dataclass(frozen=True)
class Value:
    """A number or date that evidence gave, and what is known of its unit."""

    number: float = 0.0
    date: Date | None = None
    labels: tuple[str, ...] = ()
    terms: frozenset[str] = frozenset()  # the stems of the words that say what it is
    unit: str = ""
    # For a number without a unit: how it may be read as a percentage.
    fraction: bool = True
    percent: bool = False
    scales: frozenset[float] = frozenset()  # it may already be in thousands or millions
    time_units: frozenset[str] = frozenset()  # it may be in one of these
    duration: str = ""  # it is in this one for certain
    metric: str = ""  # its unit of length, mass, energy or power, if the code shows it
    # A positive number may be the size of a fall: it is a count, or `before - after`.
    unsigned: bool = False
    # It may be `before - after`, so a negative number may be a rise.
    reversed: bool = False
    backdated: bool = False  # it is `before - after` for certain
    contrary: bool = False  # it is `b - a`, where the text says "a ... than b"
    is_change: bool = False  # it is `after / before - 1` or the like, so its sign is the change's
    is_count: bool = False  # of rows, so it is no sum of money
    is_ratio: bool = False  # it is `after / before`, which is no change until 1 is taken off


def value_of(figure: Quantity) -> Value:
    """A figure that stands in a source, as a value that another figure may state."""
    falls = figure.direction < 0 and not figure.signed
    number = -figure.value if falls else figure.value
    unsigned = not figure.signed and not figure.direction
    return Value(number, figure.date, unit=figure.unit, unsigned=unsigned)


def states(figure: Quantity, value: Value, *, loose: bool = False) -> bool:
    """Whether the figure is a fair way to write the value.

    `loose` lets a bound lie any distance from the value, as "over 10" does for a million.
    """
    if figure.date or value.date:
        return _states_date(figure, value)
    return any(
        _agrees(figure, signed, loose)
        for number in readings(figure, value)
        for signed in _signed(figure, value, number)
    )


def _states_date(figure: Quantity, value: Value) -> bool:
    if value.date is None:  # "5 pm" for an hour of 17
        date = figure.date
        return bool(date and not date.month and not date.minute and date.hour == value.number)
    if figure.date:
        return figure.date.within(value.date)
    return figure.is_year and figure.value == value.date.year


def readings(figure: Quantity, value: Value) -> list[float]:
    """What the value may be in the figure's unit."""
    number, unit = value.number, figure.unit
    if value.unit:
        return _converted(number, value.unit, unit)
    if value.is_count and unit == "$":
        return []
    if value.duration and unit in SECONDS:
        return _converted(number, value.duration, unit)
    if value.metric and not unit and figure.after in METRIC:
        (kind, size), (stated_kind, stated_size) = METRIC[value.metric], METRIC[figure.after]
        number *= size / stated_size if kind == stated_kind else 1
    if unit in PARTS:
        if value.is_ratio and figure.direction:
            return []
        as_is = value.percent or (unit != "%" and abs(number) > 1) or is_score(figure)
        forms = [number * PARTS[unit]] * value.fraction + [number * PARTS[unit] / 100] * as_is
        return forms + [number] * (unit == "bp")
    forms = [number] + [number * figure.scale] * (figure.scale in value.scales)
    if unit in SECONDS:
        forms += [number * SECONDS[known] / SECONDS[unit] for known in value.time_units]
    elif unit in BYTE_POWERS:
        forms += [number / base ** BYTE_POWERS[unit] for base in (1000, 1024)]
    elif value.fraction and abs(number) < 1:
        forms += [number * figure.per] * bool(figure.per)
    return forms


def is_score(figure: Quantity) -> bool:
    """Points that are not called percentage points may be those of any scale."""
    return bool(re.search(r"\d[ -]p(?:oin)?ts?$", figure.text))


def _converted(number: float, source: str, target: str) -> list[float]:
    if source == target:
        return [number]
    if not target:
        return [number / PARTS[source]] if source in PARTS else [number]
    if family(source) != family(target):
        return []
    if source in SECONDS:
        return [number * SECONDS[source] / SECONDS[target]]
    if source in PARTS:
        return [number * PARTS[target] / PARTS[source]]
    return [number * base ** (BYTE_POWERS[source] - BYTE_POWERS[target]) for base in (1000, 1024)]


def _signed(figure: Quantity, value: Value, number: float) -> list[float]:
    """`number` as the figure's words would have it written, if they agree with its sign."""
    if figure.signed or not number:
        return [number]
    if value.backdated and figure.over_time:
        return [abs(number)] if number * figure.direction < 0 else []
    if value.contrary and figure.direction and not figure.over_time:
        return [abs(number)] if number * figure.direction < 0 else []
    if value.is_change and figure.is_loss and number > 0:
        return []
    if figure.direction < 0:
        return [abs(number)] if number < 0 or value.unsigned or value.reversed else []
    if number > 0:
        return [number]
    if figure.direction > 0:
        return [-number] if value.reversed else []
    if not figure.value:
        return [number]
    return [-number] if figure.leaning < 0 or figure.magnitude else []


def _agrees(figure: Quantity, number: float, loose: bool) -> bool:
    stated, bound = figure.value, figure.bound
    rounds = _rounds_to(number, stated, figure.step)
    if figure.form == "ratio":  # "1 in 5" and "twice" are rough by nature
        rounds = abs(number - stated) <= abs(stated) * ABOUT * (2 if bound else 1)
        if figure.parts and figure.parts[0].value == 1 and stated <= 20 and figure.unit == "%":
            rounds = rounds or (number > 0 and abs(100 / number - figure.parts[1].value) <= 0.5)
    reach = max(abs(stated) * ABOUT * (2 if figure.form == "ratio" else 1), figure.step / 2)
    # A p-value lies any distance below its bound; other bounds are only informative nearby.
    near = loose or abs(stated) / 2 <= abs(number) <= abs(stated) * 2 or not stated
    near = near or figure.before in ("p", "value", "values")
    near = near or (bound in ("<", "<=") and abs(stated) <= (5 if figure.unit == "%" else 0.1))
    return {
        "": rounds,
        "about": rounds or (abs(number - stated) <= reach and _roughly(figure, number)),
        "nearly": rounds or (0 <= abs(stated) - abs(number) <= reach and number * stated > 0),
        "just over": 0 < number - stated <= max(2 * reach, figure.step),
        "just under": 0 < stated - number <= max(2 * reach, figure.step),
        "<": number < stated and near,
        "<=": rounds or (number < stated and near),
        # "Over 182 days" may mean "during".
        ">": (number > stated and near) or (number == stated and figure.before == "over"),
        ">=": rounds or (number > stated and near),
    }[bound]


def _rounds_to(number: float, stated: float, step: float) -> bool:
    # A tie may go either way, and binary floats blur it.
    return abs(number - stated) <= step / 2 * (1 + 1e-9) + abs(stated) * 1e-14


def _roughly(figure: Quantity, number: float) -> bool:
    """Whether `number` rounds to the figure at its trailing zeros, or 24 to "about 25"."""
    if not figure.step or not math.isfinite(figure.value / figure.step):
        return False
    digits = str(round(abs(figure.value) / figure.step))
    kept = digits.rstrip("0")
    step = figure.step * 10 ** (len(digits) - len(kept)) * (5 if kept[1:] == "5" else 1)
    return _rounds_to(number, figure.value, step)


def repeats(figure: Quantity, known: Iterable[Quantity]) -> bool:
    """Whether `figure` only says again what one of the `known` figures says."""
    exact = replace(figure, bound="", direction=0) if figure.bound[:1] in ("<", ">") else figure
    return any(
        same_kind(figure, other) and states(exact, value_of(other))
        for whole in known
        for other in (whole, *whole.parts)
    )


def same_kind(figure: Quantity, other: Quantity) -> bool:
    """Whether the two could be one quantity. 153 orders are not $153, 153% or 153 days."""
    if figure.direction * other.direction < 0:
        return False
    if bool(figure.unit) == bool(other.unit):
        return family(figure.unit) == family(other.unit)
    bare, unit = (other, figure.unit) if figure.unit else (figure, other.unit)
    counts = bare.after.endswith("s") and bare.after not in ("is", "was", "as", "vs", "across")
    return not counts and (unit not in PARTS or abs(bare.value) < 1)


def fits_sign(figure: Quantity, value: Value) -> bool:
    """Whether the words around the figure allow the sign that the value has."""
    return bool(_signed(figure, value, value.number))


def is_total(figure: Quantity, others: Iterable[Quantity]) -> bool:
    """Whether the figure is a "100%" that the other percentages add up to."""
    shares = [other for other in others if other.unit == "%" and other.value < 100]
    slack = sum(share.step for share in shares) / 2 + 1e-9
    is_whole = (figure.value, figure.unit) == (100, "%")
    return is_whole and abs(sum(share.value for share in shares) - 100) <= slack
