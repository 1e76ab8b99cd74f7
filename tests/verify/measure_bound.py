"""Prints how many true and altered bound figures pass.

    python -m tests.verify.measure_bound [--seed N] [--count N] [--data FOLDER_OF_CSV_FILES]

Values are statistics of the tables in the folder, or else seeded random numbers. Babel, Python and
pandas write them, each in a report whose other figure shows the locale's decimal mark. The scale
words and month names that the checker knows are Babel's too, so for those this tests the reading,
and not the lists. The "other locales" are ones whose words the checker does not load.

Two alterations pass by design, and are counted apart: "12%" may state 0.12 or 12, and a figure with
no sign may state the size of a negative value. So does either rounding of an exact half.
"""

import argparse
import random
import unicodedata
from collections import Counter, defaultdict
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
from babel import dates, numbers, units

from nbsubagents.verify.bound import Draft
from nbsubagents.verify.bound.reading.vocabulary import LANGUAGES
from tests.verify.bound.reports import day, proof

LOCALES = [*LANGUAGES, "en_IN", "en_GB", "de_CH", "de_AT", "fr_CA", "es_MX", "ar_EG"]
OTHER_LOCALES = ["hr", "sr", "sl", "lt", "lv", "et", "ms", "ta", "mr", "ne", "my", "is", "ka", "sw"]
NATIVE = {"numbering_system": "default"}


def _pattern(rng, whole="#,##0"):
    return f"{whole}.{'0' * rng.randint(1, 3)}"


def _date_in(style):
    return lambda value, locale, rng: dates.format_date(value, style, locale=locale)


# Each takes a value, a locale and a source of randomness.
BABEL = {
    "decimal": lambda v, loc, rng: numbers.format_decimal(v, locale=loc, **NATIVE),
    "fixed": lambda v, loc, rng: numbers.format_decimal(v, _pattern(rng), locale=loc),
    "percent": lambda v, loc, rng: numbers.format_percent(v, locale=loc, **NATIVE),
    "scientific": lambda v, loc, rng: numbers.format_scientific(v, "0.00E0", locale=loc),
    "currency": lambda v, loc, rng: numbers.format_currency(
        v, rng.choice(["USD", "EUR", "JPY", "INR", "CHF", "BRL"]), locale=loc
    ),
    "compact": lambda v, loc, rng: numbers.format_compact_decimal(
        v, format_type=rng.choice(["short", "long"]), fraction_digits=2, locale=loc
    ),
    "unit": lambda v, loc, rng: units.format_unit(
        v, rng.choice(["kilogram", "meter", "kilometer", "celsius", "hour"]), "short", locale=loc
    ),
}
PYTHON = {
    "python": lambda v, loc, rng: format(
        v, rng.choice([",.2f", ".3g", ".2e", "+.1f", ".1%", "_.1f", ",.0f", ".4f", ""])
    ),
    "pandas": lambda v, loc, rng: pd.Series([v]).to_string(index=False).strip(),
}
DATES = {f"{style} date": _date_in(style) for style in ("short", "medium", "long", "full")}


def random_values(rng, count):
    sizes = (rng.uniform(1, 10) * 10 ** rng.randint(-2, 10) for _ in range(count))
    values = [round(size) if size > 10 and rng.random() < 0.3 else size for size in sizes]
    return [value * rng.choice([1, 1, 1, -1]) for value in values]


def table_values(folder):
    values = []
    for path in sorted(Path(folder).glob("*.csv")):
        table = pd.read_csv(path, on_bad_lines="skip").select_dtypes("number").iloc[:, :8]
        if table.empty:
            continue
        for statistics in (table.describe(), table.sum(), table.corr(), table.diff().mean()):
            values += [v for v in statistics.to_numpy().ravel().tolist() if abs(v) >= 0.01]
    return values


def alterations(text, value, rng):
    """Each way of making the figure false: its name, and the text and value that result."""
    places = [place for place, letter in enumerate(text) if letter.isdecimal()]
    if not places:
        return
    last = places[-1]
    digit = unicodedata.decimal(text[last])
    other = chr(ord(text[last]) - digit + rng.choice([d for d in range(10) if d != digit]))
    yield "last digit", text[:last] + other + text[last + 1 :], value
    if pairs := [p for p in places if p + 1 in places and text[p] != text[p + 1]]:
        p = rng.choice(pairs)
        yield "swap", text[:p] + text[p + 1] + text[p] + text[p + 2 :], value
    if isinstance(value, date):
        yield "other day", text, value + timedelta(days=rng.choice([-365, -31, -1, 1, 31, 365]))
    elif any(unicodedata.decimal(text[place]) for place in places):
        factor = rng.choice([10, 0.1, 100, 0.01, 1000, 0.001])
        is_percentage = factor == 100 and ("%" in text or "٪" in text)
        yield "percentage already times 100" if is_percentage else "scale", text, value * factor
        yield "minus added" if value < 0 else "minus dropped", text, -value


def passes(text, value, locale):
    anchor = numbers.format_decimal(0.25, locale=locale)
    given = day(value.isoformat()) if isinstance(value, date) else value
    report = Draft(f"[{anchor}]`=a` … [{text}]`=x`").judge(proof({"a": 0.25, "x": given}))
    return report.figures[-1].verdict == "reproduced" and not report.malformed


def measure(values, locales, rng):
    """By kind of figure or of alteration: how many there were, and those that went wrong."""
    totals, wrong = Counter(), defaultdict(list)
    for number in values:
        name, write = rng.choice([*BABEL.items(), *PYTHON.items(), rng.choice([*DATES.items()])])
        locale = "en" if name in PYTHON else rng.choice(locales)
        value = date(1990, 1, 1) + timedelta(rng.randrange(14_000)) if name in DATES else number
        text = write(value, locale, rng)
        for kind, shown, given in [("true", text, value), *alterations(text, value, rng)]:
            totals[kind] += 1
            if passes(shown, given, locale) != (kind == "true"):
                wrong[kind].append((name, locale, shown, given))
    return totals, wrong


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--data")
    parser.add_argument("--show", type=int, default=3, help="examples of each kind of mistake")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    values = table_values(options.data) if options.data else random_values(rng, options.count)
    for title, locales, count in (
        ("Known locales", LOCALES, options.count),
        ("Other locales", OTHER_LOCALES, options.count // 5),
    ):
        totals, wrong = measure(rng.choices(values, k=count), locales, rng)
        print(title)
        for kind, total in totals.items():
            passed = total - len(wrong[kind]) if kind == "true" else len(wrong[kind])
            print(f"  {kind}: {passed} of {total} pass ({passed / total:.2%})")
            for example in wrong[kind][: options.show]:
                print("     ", *map(str, example), sep=" | ")


if __name__ == "__main__":
    main()
