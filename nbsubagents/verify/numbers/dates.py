"""Dates and times of day, whole or in part."""

import re
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from datetime import date, timedelta

# Not from `calendar`, whose names follow the locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
ORDINALS = ("first", "second", "third", "fourth")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Date:
    year: int | None = None
    month: int | None = None
    day: int | None = None
    hour: int | None = None
    minute: int | None = None
    doubtful: bool = False  # its numbers may be something else
    either_order: bool = False  # 3/4/2024

    def within(self, known: "Date") -> bool:
        """Whether all that this states is so in `known`."""
        stated, actual = astuple(self)[:5], astuple(known)[:5]
        if known.day and known.hour is None:
            actual = (*actual[:3], 0, 0)
        readings = [stated, (stated[0], stated[2], stated[1], *stated[3:])]
        return any(
            all(part is None or part == other for part, other in zip(reading, actual, strict=True))
            for reading in readings[: 1 + self.either_order]
        )

    def day_before(self) -> "Date":
        try:
            day = date(self.year or 0, self.month or 0, self.day or 0) - timedelta(days=1)
        except (ValueError, OverflowError):
            return self
        return Date(day.year, day.month, day.day)


_MONTH = rf"(?P<name>{'|'.join(MONTHS)}|(?:{'|'.join(m[:3] for m in MONTHS)}|Sept)\b\.?)"
_YEAR = r"(?P<year>(?:1[89]|2[01])\d\d)"
_DAY = r"(?P<day>3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_UNTIL = r"(?:(?:[-–]| to | and )(?P<until>3[01]|[12]\d|0?[1-9]))?"
_END = r"(?![\w%]|[.,]\d)"
_CLOCK = r"(?P<hour>2[0-3]|[01]?\d):(?P<minute>[0-5]\d)(?::[0-5]\d(?:\.\d+)?)?"
ISO = re.compile(rf"\b{_YEAR}[-/](?P<month>1[0-2]|0[1-9])(?:[-/]{_DAY}(?:[ T]{_CLOCK}Z?)?)?{_END}")
_PATTERNS = [
    ISO,
    re.compile(rf"\b(?P<month>[0-3]?\d)/(?P<day>[0-3]?\d)/{_YEAR}{_END}"),
    re.compile(rf"(?<![\w.,$]){_DAY}{_UNTIL} (?:of )?{_MONTH}(?:,? {_YEAR})?{_END}"),
    re.compile(rf"\b{_MONTH} {_DAY}{_UNTIL}(?:,? {_YEAR})?{_END}"),
    re.compile(rf"\b{_MONTH},? (?:of )?{_YEAR}{_END}"),
    re.compile(r"\b(?P<hour>1[0-2]|[1-9])(?::(?P<minute>[0-5]\d))? ?(?P<half>[ap])\.?m\b", re.I),
    re.compile(rf"(?<![\w:.]){_CLOCK}{_END}"),
]


def find(text: str) -> Iterator[tuple[re.Match[str], Date]]:
    for pattern in _PATTERNS:
        for match in pattern.finditer(text):
            yield match, _date(match)
            if until := match.groupdict().get("until"):
                yield match, replace(_date(match), day=int(until))
        text = pattern.sub(lambda match: "\0" * len(match[0]), text)


def month_number(word: str) -> int | None:
    """3 for "March" or "mar"."""
    named = (n for n, month in enumerate(MONTHS, 1) if month.lower().startswith(word.lower()))
    return next(named, None) if len(word) >= 3 else None


def parse(text: str) -> Date | None:
    match = ISO.fullmatch(text)
    return _date(match) if match else None


def _date(match: re.Match[str]) -> Date:
    given = {name: text for name, text in match.groupdict().items() if text}
    parts = {name: int(text) for name, text in given.items() if text.isdigit()}
    if "name" in given:
        parts["month"] = month_number(given["name"][:3]) or 0
    if "half" in given:
        parts["hour"] = parts["hour"] % 12 + 12 * (given["half"].lower() == "p")
    year, month, day, hour, minute = map(parts.get, ("year", "month", "day", "hour", "minute"))
    doubtful = len(parts) == 2 and ("name" in given or bool(minute and "half" not in given))
    return Date(year, month, day, hour, minute, doubtful, match.re is _PATTERNS[1])
