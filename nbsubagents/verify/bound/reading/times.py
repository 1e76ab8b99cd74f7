"""Compares a figure with a date, a time of day or a duration."""

import re
from dataclasses import replace
from datetime import date
from decimal import Decimal

import regex

from nbsubagents.verify.bound.reading.amounts import states
from nbsubagents.verify.bound.reading.clues import Clues, exact
from nbsubagents.verify.bound.reading.numerals import numerals
from nbsubagents.verify.bound.reading.outcome import DIFFERS, Match, Reading, holds_if, unsure
from nbsubagents.verify.bound.reading.vocabulary import calendar, name_key, time_units
from nbsubagents.verify.bound.reading.words import in_digits

Parts = dict[str, int]

_ISO = re.compile(
    r"(?:(?P<year>\d{4})(?:-?Q(?P<quarter>[1-4])|-(?P<month>\d\d)(?:-(?P<day>\d\d))?)?)?"
    r"(?:(?:^|[ T])(?P<hour>\d\d):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"
    r"(?:Z|[-+]\d\d:\d\d)?)?"
)
_CLOCK = re.compile(
    r"(?<![\d:])(?P<hour>\d\d?)(?=[:時时点시]|h| ?(?:[ap]\.?m\b|uhr|h\b))"
    r"(?:(?::|h| h |[時时点시] ?)(?P<minute>\d\d)分?(?::(?P<second>\d\d)(?:\.\d+)?)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?| ?uhr| ?h\b|[時时点시])?(?:z|\+\d\d:\d\d| utc)?"
)
_QUARTER = re.compile(
    r"(?<![a-z])[qt]([1-4])(?!\d)|第?(?<!\d)([1-4])(?:q|\.? ?(?:st|nd|rd|th|er|e|º)? ?"
    r"(?:quarter|quartal|trimestre|四半期|季度|분기|квартал))"
)
_MARKED = re.compile(
    r"(?:tháng|thg) (?P<month>\d+)|(?P<year>\d+) ?[年년]"
    r"|(?P<month2>\d+) ?[月월]|(?P<day>\d+) ?[日일号]"
)
_FILLERS = re.compile(r"\w{1,2}|the|del|den|year|jahr|года|году|năm|\d+")
# The orders in which the parts of a date are written as bare numbers.
_ORDERS = ("y", "ym", "my", "dm", "md", "ymd", "dmy", "mdy")
_ORDERS_WITH_MONTH = ("", "d", "y", "dy", "yd")
_PART_NAMES = {"y": "year", "m": "month", "d": "day"}

_NO_DATE = unsure(
    "The words cannot be read as that date or a part of it.",
    "Write it with the month's name or as 2024-03-09, or bind the part that you mean, "
    "as in `=when.day`.",
)
_NO_UNIT = unsure(
    "That is a duration, and the figure has no unit of time that can be read.",
    "Put the unit inside the brackets, or bind a number, as in `=gap.total_seconds() / 3600`.",
)


def date_parts(iso: str) -> Parts:
    """All that ISO text says, with the quarter and the weekday; nothing if it is no date."""
    found = _ISO.fullmatch(iso)
    parts = {name: int(n) for name, n in found.groupdict().items() if n} if found else {}
    if "month" in parts:
        parts["quarter"] = (parts["month"] + 2) // 3
    if "day" in parts:
        try:
            parts["weekday"] = date(parts["year"], parts["month"], parts["day"]).weekday()
        except ValueError:
            return {}
    return parts


def compare_date(text: str, parts: Parts, reading: Reading) -> Match:
    """Every part that the figure shows must be the value's. It may leave parts out."""
    text = text.lower()
    if not re.search(r"\d", text) and _QUARTER.search(spelled := in_digits(text, fractions=False)):
        text = spelled
    shown, rest = _marked_parts(re.sub(r"(?<=\d)t(?=\d\d:)", " ", text))
    words = regex.findall(r"[\p{L}\p{M}]+", name_key(rest))
    unknown = []
    for word in words:
        meanings = calendar().get(word) or calendar().get(word.removesuffix("s")) or set()
        # Hebrew joins "in" to the month's name.
        meanings = meanings or calendar().get(word.removeprefix("ב"), set())
        fitting = [(part, number) for part, number in meanings if parts.get(part) == number]
        if meanings and not fitting:
            return DIFFERS if any(part in parts for part, _ in meanings) else _NO_DATE
        shown |= dict(fitting)
        unknown += [] if meanings or _FILLERS.fullmatch(word) else [word]
    numbers = re.findall(r"\d+", rest)
    if not (shown or numbers) or not shown.keys() <= parts.keys():
        return _NO_DATE
    if unknown and "month" not in shown and len(numbers) < 3:
        return _NO_DATE  # one of them may be a month in a language that is not known here
    if any(parts[part] != number for part, number in shown.items()):
        return DIFFERS
    return _compare_bare_numbers(rest, numbers, shown, parts, reading)


def _marked_parts(text: str) -> tuple[Parts, str]:
    """The parts that say what they are, as "17:30", "Q3" and "3月" do, and the rest of the text."""
    shown: Parts = {}
    if clock := _CLOCK.search(text):
        shown = {part: int(clock[part]) for part in ("hour", "minute", "second") if clock[part]}
        if clock["half"] and shown["hour"] <= 12:
            shown["hour"] = shown["hour"] % 12 + (12 if clock["half"] == "p" else 0)
        text = text.replace(clock[0], " ", 1)
    if quarter := _QUARTER.search(text):
        shown["quarter"] = int(quarter[1] or quarter[2])
        text = text.replace(quarter[0], " ", 1)
    for marked in _MARKED.finditer(text):
        part = marked.lastgroup or ""
        shown[part.rstrip("2")] = int(marked[part])
    return shown, _MARKED.sub(" ", text)


def _compare_bare_numbers(
    text: str, numbers: list[str], shown: Parts, parts: Parts, reading: Reading
) -> Match:
    orders: tuple[str, ...] = _ORDERS_WITH_MONTH if "month" in shown else ("", *_ORDERS)
    is_day_first = reading.decimal == "," or re.search(r"\d\.\d", text)
    if re.search(r"\d(?:st|nd|rd|th)\b", text) and len(numbers) == 1:
        orders = ("d",)

    def can_be(letter: str, number: str, order: str) -> bool:
        if letter != "y":
            return len(number) <= 2
        may_be_short = order[0] != "y" and (len(order) == 3 or order == "dy")
        return len(number) == 4 or (len(number) == 2 and (may_be_short or f"'{number}" in text))

    possible = [
        order
        for order in orders
        if len(order) == len(numbers)
        and not (is_day_first and order.startswith("md"))
        and all(_PART_NAMES[letter] in parts for letter in order)
        and all(can_be(letter, n, order) for letter, n in zip(order, numbers, strict=True))
    ]
    if not possible:
        return _NO_DATE
    return holds_if(
        any(
            all(
                parts[_PART_NAMES[letter]] % (100 if len(number) == 2 else 10_000) == int(number)
                for letter, number in zip(order, numbers, strict=True)
            )
            for order in possible
        )
    )


def as_calendar_part(text: str, number: float, clues: Clues) -> Parts:
    """A number as the hour, month or weekday that `text` names; nothing if it names none."""
    if number != int(number) or not 0 <= number <= 24:
        return {}
    if _CLOCK.fullmatch(text.lower()) and not re.fullmatch(r"\d+ ?h|\d+:\d", text):
        return {"hour": int(number), "minute": 0, "second": 0}
    if re.search(r"\d", text):
        return {}
    kinds = {part for part, _ in calendar().get(name_key(text).removesuffix("s"), ())}
    kinds |= {part for part, _ in calendar().get(name_key(text), ())}
    if "weekday" in kinds and clues.mention("day_?of_?week|weekday"):
        # pandas and Python count from 0 for Monday; polars and ISO count from 1.
        return {"weekday": int(number) - clues.mention(r"\b(?:pl|iso\w+|group_by|with_columns)\b")}
    return {"month": int(number)} if "month" in kinds else {}


def compare_duration(text: str, seconds: float, reading: Reading) -> Match:
    """ "3.2 days", "2 h 15 min" or "1 day 02:15:00", to the last unit that is shown."""
    text = text if re.search(r"\d", text) else in_digits(text)
    text = re.sub(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)", r"\1 h \2 min \3 s", text)
    if re.search(r"\d:\d\d", text):
        units = (r"\1 h \2 min", r"\1 min \2 s")
        ways = [re.sub(r"(\d+):(\d\d)", unit, text).replace(":", " ") for unit in units]
        return holds_if(any(compare_duration(way, seconds, reading).holds for way in ways))
    text = f"{text} {reading.after}"
    terms = []
    for numeral in numerals(text, reading.decimal):
        # Here "15m" is minutes, and no million.
        start = len(text[: numeral.end].rstrip("min ")) if numeral.may_be_unit else numeral.end
        start += len(text[start:]) - len(text[start:].lstrip(" -"))
        if not (word := time_units().at(text, start)):
            return _NO_UNIT
        bare = replace(numeral, scale=0) if numeral.may_be_unit else numeral
        terms.append((bare, exact(time_units()[word])))
    if not terms:
        return _NO_UNIT
    (first, _), (last, unit) = terms[0], terms[-1]
    larger = sum((numeral.size * length for numeral, length in terms[:-1]), Decimal(0))
    total = replace(last, digits=last.digits + int(larger / unit), sign=first.sign)
    hedge = first.hedge or ("~" if reading.before == "~" else "")
    return states(replace(total, hedge=hedge), float(exact(seconds) / unit), Clues())
