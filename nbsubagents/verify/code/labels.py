"""Finds where a claim's text names the labels of the returned values."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from nbsubagents.verify.code.source import Code
from nbsubagents.verify.english.vocabulary import SPELLINGS
from nbsubagents.verify.numbers import dates
from nbsubagents.verify.numbers.figures import Quantity


@dataclass(frozen=True)
class LabelSpan:
    label: str
    start: int
    end: int


def mentions(text: str, labels: Iterable[str], code: Code) -> list[LabelSpan]:
    """Where `text` names each label, in order. Of two that overlap, the longer counts."""
    found = [
        LabelSpan(label, *match.span())
        for label in dict.fromkeys(labels)
        if label.strip()
        for match in re.finditer(_pattern(label, code), text)
    ]
    spans = Counter((mention.start, mention.end) for mention in found)
    # "Q4" names neither 2023Q4 nor 2024Q4.
    found = [m for m in found if spans[m.start, m.end] == 1 or text[m.start : m.end] == m.label]
    kept: list[LabelSpan] = []
    for mention in sorted(found, key=lambda m: (m.start, -m.end)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
    return kept


def _pattern(label: str, code: Code) -> str:
    words = r"[\s_–-]+(?:(?:an?|the) )?".join(map(re.escape, re.split(r"[\s_–-]+", label.strip())))
    # "US" is not "us", and "A" is not "a".
    exact = len(label) <= 2 or (label.isupper() and len(label) <= 3)
    spellings = [words if exact else f"(?i:{words}(?:e?s)?)", *_aliases(label, code)]
    if re.fullmatch(r"-?\d{1,2}(?:\.\d+)?", label):
        spellings[0] = rf"(?<![$.,]){words}(?=[ ,;:)-]|\.?$)" if not spellings[1:] else "(?!)"
    return rf"(?<![^\W_])(?:{'|'.join(spellings)})(?![^\W_]|[.,]\d)"


def _aliases(label: str, code: Code) -> list[str]:
    if label.lower() in SPELLINGS:
        return [f"(?i:{SPELLINGS[label.lower()]})"]
    if quarter := re.fullmatch(r"(?:(\d{4})-?)?[Qq]([1-4])", label):
        year, name = quarter[1], _quarter(int(quarter[2]))
        return [f"{name} (?:of )?{year}|{year} {name}", name] if year else [name]
    if re.fullmatch(r"0\.\d\d?", label):
        return [
            rf"[pP]{float(label) * 100:g}|{float(label) * 100:g}th",
            "median" if label == "0.5" else "(?!)",
        ]
    if date := dates.parse(label):
        monthly = date.day is None or code.mentions(r"month|'M[SE]?'|1mo")
        names = _month(date.month or 0) if monthly else []
        return [*(f"{name} {date.year}" for name in names), *names]
    if label.isdigit() and len(label) <= 2:
        return _numbered(int(label), code)
    return _month(number) if (number := dates.month_number(label)) else []


def _numbered(number: int, code: Code) -> list[str]:
    if code.mentions(r"month\b") and 1 <= number <= 12:
        return _month(number)
    if code.mentions("quarter") and 1 <= number <= 4:
        return [_quarter(number)]
    if code.has_years and number > 31:
        return [f"(?:19|20)?{number}"]
    if code.mentions("dayofweek|day_of_week|weekday(?!\\()") and number < 7:
        return [dates.WEEKDAYS[number]]
    return []


def _quarter(number: int) -> str:
    return rf"(?i:Q{number}|(?:{dates.ORDINALS[number - 1]}|{number}(?:st|nd|rd|th))[ -]quarter)"


def _month(number: int) -> list[str]:
    return [dates.MONTHS[number - 1], dates.MONTHS[number - 1][:3]]


def is_group(label: str, code: Code) -> bool:
    """Whether a label names a group in the data, unlike a key such as "total" that the code made
    up.
    """
    if label in ("N", "Total", "Count"):
        return False
    if label.lower() in SPELLINGS or not label.islower() or _aliases(label, code):
        return True
    if label in ("count", "size", "sum", "len", "statistic", "pvalue"):
        return False
    made_up = code.mentions(rf"(?<![a-z]){re.escape(label)}(?![a-z])")
    return not made_up or code.mentions(f"== {re.escape(repr(label))}")


def is_statistic(label: str) -> bool:
    """Whether pandas gives this label to a summary, as `describe` and `margins=True` do."""
    return bool(re.fullmatch(r"mean|median|min|max|std|var|count|size|sum|len|All|\d\d%", label))


def outside(figures: list[Quantity], named: list[LabelSpan]) -> list[Quantity]:
    """The figures that are not part of one of the names."""
    return [f for f in figures if not any(m.start <= f.start and f.end <= m.end for m in named)]
