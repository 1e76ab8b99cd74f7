"""Compares one figure with one value of any kind."""

import re
from dataclasses import replace
from typing import Any

import regex

from nbsubagents.schema.recipe import Computed
from nbsubagents.schema.report import Verdict
from nbsubagents.verify.bound.reading.amounts import compare_number, compare_numbers
from nbsubagents.verify.bound.reading.conditions import compare_test
from nbsubagents.verify.bound.reading.names import compare_name, compare_names
from nbsubagents.verify.bound.reading.numerals import numerals, plain
from nbsubagents.verify.bound.reading.outcome import (
    DIFFERS,
    UNREADABLE,
    Match,
    Reading,
    holds_if,
    unsure,
)
from nbsubagents.verify.bound.reading.times import (
    as_calendar_part,
    compare_date,
    compare_duration,
    date_parts,
)
from nbsubagents.verify.bound.tables import grid, is_number

_DRESSING = regex.compile(r"^[*_`]+|[*_`]+$|\*\*(?!-?\d)|\\(?=[^\w\s])|\p{Cf}")
_DATE_RANGE = re.compile(r" ?[–—~〜至] ?| (?:-|to|through|until|and|bis|und|à|au|a|al|et|y) |から")
_INTERVAL_LABEL = re.compile(r"[(\[](-?[\d.]*\d), (-?[\d.]*\d)[)\]]")

_MANY_VALUES = unsure(
    "One figure cannot state a whole table.",
    "Pick out one value in the expression, or put the expression alone on a line to show a table.",
)


def undressed(text: str) -> str:
    """A figure's text without Markdown's emphasis and escapes, and with `plain` digits."""
    return plain(_DRESSING.sub("", text.replace("&lt;", "<").replace("&gt;", ">"))).strip()


def compare(text: str, computed: Computed, reading: Reading) -> Match:
    value: Any = computed.value
    if computed.kind == "text" and text == value:
        return holds_if(True)
    text = undressed(text)
    match computed.kind:
        case "date":
            return compare_date(text, date_parts(value), reading)
        case "duration":
            return compare_duration(text, value, reading)
        case "list":
            return _compare_list(text, value, reading)
        case "table":
            return _compare_table(text, value, reading)
        case "text":
            return _compare_text(text, value, reading, list(computed.among))
    return _compare_item(text, value, reading)


def _compare_item(text: str, value: Any, reading: Reading) -> Match:
    if isinstance(value, bool):
        return compare_test(text, value, reading)
    if isinstance(value, str):
        return _compare_text(text, value, reading, [])
    if not is_number(value):
        return UNREADABLE
    outcome = compare_number(text, value, reading)
    if not outcome.holds and (parts := as_calendar_part(text, value, reading.clues)):
        return compare_date(text, parts, reading)
    if not outcome.holds and re.search(r"\d:\d\d|\d ?[^\W\d]+ \d", text):
        # "2 h 15 min" may state a number of seconds, minutes or hours.
        durations = (compare_duration(text, value * unit, reading) for unit in (1, 60, 3_600))
        return next((duration for duration in durations if duration.holds), outcome)
    return outcome


def _compare_text(text: str, value: str, reading: Reading, others: list[str]) -> Match:
    """A string may hold a name, a date, a formatted number or one of pandas' intervals."""
    value = plain(value)
    named = compare_name(text, value, reading, others)
    if named.holds:
        return named
    if len(parts := date_parts(value.replace("/", "-"))) > 1:
        return compare_date(text, parts, reading)
    if (ends := _INTERVAL_LABEL.fullmatch(value)) and all(e.count(".") < 2 for e in ends.groups()):
        return compare_numbers(text, [float(end) for end in ends.groups()], reading)
    found = numerals(value, ".") if re.match(r"\W{0,2}[1-9]|\W{0,2}0\b", value) else []
    if len(found) == 1 and (found[0].start, found[0].end) == (0, len(value)):
        number = float(found[0].size.scaleb(found[0].share)) * (found[0].sign or 1)
        return compare_number(text, number, reading) if abs(number) < 1e15 else named
    return named


def _compare_list(text: str, items: list[Any], reading: Reading) -> Match:
    if not items:
        is_none = compare_number(text, 0, reading).holds
        return holds_if(True) if is_none else UNREADABLE
    if len(items) == 1:
        return _compare_item(text, items[0], reading)
    if all(map(is_number, items)):
        outcome = compare_numbers(text, items, reading)
        return (
            _compare_year_and_part(text, items, reading)
            if not outcome.holds and _is_year_and_part(text, items)
            else outcome
        )
    if all(isinstance(item, bool) for item in items):
        return compare_test(text, all(items), reading)
    dates = [date_parts(str(item)) for item in items]
    if len(dates) == 2 and all(len(parts) > 1 for parts in dates):
        return _compare_period(text, dates, reading)
    return compare_names(text, [str(item) for item in items], reading)


def _is_year_and_part(text: str, items: list[Any]) -> bool:
    """Whether it may be a group's key such as (2009, 3), written "2009 Q3" or "March 2009"."""
    is_key = len(items) == 2 and items[0] in range(1000, 3000) and items[1] in range(1, 13)
    return is_key and any(map(str.isalpha, text))


def _compare_year_and_part(text: str, items: list[Any], reading: Reading) -> Match:
    year, part = map(int, items)
    return compare_date(text, {"year": year, "quarter": part, "month": part}, reading)


def _compare_period(text: str, dates: list[dict[str, int]], reading: Reading) -> Match:
    ends = _DATE_RANGE.split(re.sub(r"^(\d{4})-(\d{4})$", r"\1–\2", text))
    if len(ends) != 2:
        return UNREADABLE
    ends[0] = re.sub(r"^(?:from|between|vo[nm]|d[eu]) ", "", ends[0])
    if re.fullmatch(r"\d\d?\.?", ends[0]):  # "3–9 March"
        ends[0] = f"{ends[0].rstrip('.')}日"
    outcomes = [compare_date(end, parts, reading) for end, parts in zip(ends, dates, strict=True)]
    return next((outcome for outcome in outcomes if not outcome.holds), outcomes[0])


def _compare_table(text: str, table: Any, reading: Reading) -> Match:
    """A small Series, or a frame of one row, can stand for its values."""
    headings, rows = grid("table", table)
    if table.get("more_rows") or table.get("more_columns") or not (rows and headings):
        return _MANY_VALUES
    if len(rows) == 1:
        lists = [rows[0][1:], rows[0]]
    elif len(headings) <= 2:
        lists = [[row[-1] for row in rows]]
    else:
        return _MANY_VALUES
    outcomes = [_compare_list(text, items, reading) for items in lists if items]
    best = next((outcome for outcome in outcomes if outcome.holds), outcomes[0])
    return _MANY_VALUES if best.verdict is Verdict.UNSUPPORTED else best


def compare_in_report(text: str, computed: Computed, reading: Reading) -> Match:
    """As `compare`, but says so where only the report's decimal mark stands in the way."""
    outcome = compare(text, computed, reading)
    other = replace(reading, decimal="," if reading.decimal == "." else ".")
    if outcome is DIFFERS and compare(text, computed, other).holds:
        mark = "point" if reading.decimal == "." else "comma"
        return replace(
            outcome,
            reason=f"The rest of the report has a decimal {mark}.",
            advice=f"Write every figure with a decimal {mark}.",
        )
    return outcome
