"""Finds the figures in a text, as people write them."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from nbsubagents.verify.numbers import dates
from nbsubagents.verify.numbers.units import CURRENCY, SCALES, SECONDS, UNIT_PATTERN, unit_named

Bound = Literal["", "<", "<=", ">", ">=", "about", "nearly", "just over", "just under"]


@dataclass(frozen=True)
class Quantity:
    text: str
    start: int
    end: int
    value: float = 0.0  # signed as written, with its scale applied
    step: float = 1.0  # the worth of its last digit
    unit: str = ""  # "%", "pp", "bp", "x", "$" (any currency), or a unit of time or size
    scale: float = 1.0
    signed: bool = False
    form: Literal["digits", "word", "ratio", "ordinal", "date"] = "digits"
    date: dates.Date | None = None
    # Another reading, if this one fails: "1 in 5" may be a share, or a 1 and a 5.
    parts: tuple["Quantity", ...] = ()
    # The rest comes from the words around it.
    bound: Bound = ""
    direction: int = 0  # "fell 12%": the value must be negative
    over_time: bool = False  # the direction is a verb's, and not that of "12% lower than"
    leaning: int = 0  # "a loss of 12": the value may be negative
    is_loss: bool = False  # "lost 12": no rise, though it may be an amount
    magnitude: bool = False  # "a gap of 12": the sign is not stated
    modifies: bool = False  # "5-fold accuracy": it says which measure, not how much
    denied: bool = False  # "is not 12": the text says that the value is something else
    ends_range: bool = False  # either number of "between 40 and 60"
    per: float = 0.0  # the 1,000 of "12 per 1,000"
    before: str = ""  # the word before it, and the word after, in lower case
    after: str = ""

    @property
    def is_year(self) -> bool:
        return bool(re.fullmatch(r"(?:19|20)\d\d", self.text))

    @property
    def short_year(self) -> "Quantity | None":
        """The 70 of 1970, since some tables keep only a year's last two digits."""
        is_year = self.is_year and self.value < 2069
        return replace(self, value=self.value % 100, bound="") if is_year else None

    def is_backed_by_parts(self, backs: Callable[["Quantity"], bool]) -> bool:
        """Whether the other reading holds. Either share of an 80/20 split is enough."""
        is_split = self.form == "ratio" and all(part.unit == "%" for part in self.parts)
        return bool(self.parts) and (any if is_split else all)(map(backs, self.parts))


_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: number for number, word in enumerate(_SMALL.split())}
_WORDS |= {word: 20 + 10 * number for number, word in enumerate(_TENS.split())}
_FRACTIONS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_MULTIPLES = {"twice": 2, "double": 2, "doubled": 2, "triple": 3, "tripled": 3, "quadrupled": 4}
_FIGURE_WORDS = {*_WORDS, *_FRACTIONS, *(f"{part}s" for part in _FRACTIONS), *_MULTIPLES}

_WORD = rf"(?:{'|'.join(_TENS.split())})(?:-(?:{'|'.join(_SMALL.split()[1:10])}))?|" + "|".join(
    reversed(_SMALL.split())
)
_DIGITS = (
    r"(?!0,)\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d{1,2}(?:,\d\d)+,\d{3}(?!\d)(?:\.\d+)?"
    r"|\d{1,3}(?:[_\u202f\u2009\u00a0]\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+"
)
_SIGN = r"[-+−–]"
_NUMBER = re.compile(
    rf"""(?:(?<![\w%)\]+-])(?P<sign>{_SIGN}))?
    (?P<currency>{CURRENCY})?(?(currency)(?P<late_sign>{_SIGN})?|(?<![^\W_])(?<![\w.]\.))
    (?:(?P<digits>(?=10(?:\^[-−]?\d|⁻))|{_DIGITS})
       (?:e(?P<exponent>[-+−]?\d{{1,3}})\b
         |(?:\ ?[x×*·]\ ?)?10(?:(?:\^|\*\*)(?P<power>[-+−]?\d{{1,3}})
           |(?P<raised>⁻?[⁰¹²³⁴-⁹]{{1,3}})))?
      |(?P<word>{_WORD})\b)
    (?P<ordinal>(?:st|nd|rd|th)\b)?
    (?:[ -]?(?P<scale>hundred|thousand|million|billion|trillion|dozen|lakh|crore|bn|mn)\b
      |(?P<letter>(?-i:[kKMBTmb]|MM))(?![\w²³/]))?
    (?:[ \u00a0\u202f-]?(?P<unit>{UNIT_PATTERN}))?""",
    re.VERBOSE | re.IGNORECASE,
)
_SHARE = re.compile(
    rf"\b(?:(?P<count>(?<!and )an?|one|two|three|four|nine)[ -](?P<part>{'|'.join(_FRACTIONS)})s?"
    r"|(?<!the )(?<!first )(?<!second )(?<!each )(?<!and a )half)\b"
    r"(?![ -](?:years?|hours?|days?|an? ))"
    rf"|\b(?P<multiple>{'|'.join(_MULTIPLES)})\b(?!-| count| check| quot)",
    re.IGNORECASE,
)
# Digits that name something and measure nothing.
_NAMES = re.compile(
    r"""\b[a-z][a-z0-9+]{1,15}://[^\s)>\]]+
    |(?<![\w./-])[\w./-]*\.[A-Za-z]\w{0,7}(?::|\#L)\d+(?:[-–:]L?\d+)?(?:,\d+)*
    |(?<![\w.])v?\d+(?:\.\d+){2,}\w*
    |\b(?i:version|python|pandas|numpy|polars|scipy|node|java|release|scikit-learn|sklearn
      |torch|pytorch|tensorflow|xgboost|lightgbm|statsmodels|duckdb)\ \d+(?:\.\d+)+\b(?!%)
    |\b(?:S&P|FTSE|Nasdaq|Russell|Fortune|Nikkei|ISO|RFC)\ \d+
    |(?<![\w.])(?!(?:USD|EUR|GBP|JPY|CHF|INR)\d)[A-Za-z_]+\d\w*(?:[.-]\d+\b(?!%))*
    |(?<![\w.])[A-Za-z]{0,20}[A-Z][A-Za-z]{0,20}[-_]\d+(?:\.\d|(?:-\d+)*)\b(?![.,]?\d|%)
    |(?:\b[Ss]ection\ |§\ ?)\d+\.\d+\b(?!%)
    |\b(?i:utf|sha|iso|rfc|covid)-\d+|\b\d(?:xx|XX|D|FA)\b|\b0x[0-9a-fA-F]+\b
    |\b(?=[0-9a-f]*[a-df])(?=[0-9a-f]*\d)[0-9a-f]{7,}\b|\b\d+_[A-Za-z]\w*|\b24/7\b
    |\b(?:five|six|seven)[\ -]figures?\b|(?<=\ )['’]\d\d\b
    |\b(?i:lines?|cells?|claims?(?=\ \d\d?\b)|step|section|figure|table|finding|issue|PR)\ \#?\d+
      (?:(?:[-–]|,\ |,?\ and\ |\ to\ )\d+\b(?![.,]\d|%))*\b(?![.,]\d|%|\ (?:row|column|record)s)
    |\b(?:appear|occur|count|list|record|charg|bill|logg|enter|defin|show)\w*(?:\ up)?\ twice\b
      (?!\ (?:as|the|that|its|their)\b)
    |(?<=\b(?:19|20)\d\d[–/])\d\d\b(?![-/.,]?\d|%)  # the end of 2022–24
    |\#\d\d?\b(?![.,]\d)
    |(?:(?<=\b[tFHχ])|(?<=χ²|χ2))\(\d+(?:\.\d+)?(?:,\ ?\d+)?\)(?=\ ?=)  # degrees of freedom
    |\([01][-–](?:5|7|10|100)\)|\b[01](?:[-–]|[ -]to[ -])\d+(?=\ scale)|\b80/20(?=\ rule)""",
    re.VERBOSE,
)
# "A third option" is no share; "a third of them" and "a third were" are.
_ORDINAL_USE = re.compile(
    r" (?!(?:of|the|at|in|on|for|to|and|or"
    r"|is|are|was|were|ha[sd]|have|more|less|higher|lower|\w+ed)\b)\w"
)
# Scripts that put no space between a word and a number: Thai, Chinese, Japanese and Korean.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3000-\ud7af]")
_DECIMAL_COMMA = re.compile(r"(\d{1,3}(?:\.\d{3})+|\d+),(\d+)")
_RAISED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-")
_COMPARES = re.compile(r" (?:as|the|that|its|their|more|less|(?!per|over|after|under)\w+er)\b")
_RANGE = re.compile(r" ?(?:[-–—]|to|and|or|/|±|vs\.?) ?")
_RATIO = re.compile(
    r"(?: [a-z]+)? in every |(?:(?: \w+)? [a-z]+(?<!s))? (?:in|out of)(?: every)? |-in-|/|:"
)


def blank(text: str, pattern: re.Pattern[str]) -> str:
    """`text` with each match made unreadable, and every other character left in its place."""
    return pattern.sub(lambda match: "\0" * len(match[0]), text)


def may_hold_figures(text: str) -> bool:
    """A quick test that spares most sentences the slow patterns."""
    return bool(re.search(r"\d", text)) or not _FIGURE_WORDS.isdisjoint(
        re.findall("[a-z]+", text.lower())
    )


def scan(text: str) -> list[Quantity]:
    """The figures of `text` in order, without what the words around them add."""
    if not may_hold_figures(text):
        return []
    text = _UNSPACED.sub("\0", text.replace("％", "%"))
    found = []
    text = blank(text, _NAMES) if not dates.ISO.fullmatch(text) else text
    for match, date in list(dates.find(text)):
        # "March 12" may be a day, or March and a count.
        parts = _numbers(text[: match.end()], match.start()) if date.doubtful else ()
        span = (match[0], match.start(), match.end())
        found.append(Quantity(*span, form="date", date=date, parts=tuple(parts)))
        text = text[: match.start()] + "\0" * len(match[0]) + text[match.end() :]
    found += _shares(text)
    numbers = _joined(list(_numbers(blank(text, _SHARE), 0)), text)
    # "One" is more often a pronoun than a count.
    found += [figure for figure in numbers if figure.text.lower() != "one" or _only(figure, text)]
    return sorted(found, key=lambda figure: figure.start)


def _only(figure: Quantity, text: str) -> bool:
    return text[max(0, figure.start - 8) : figure.start].lower().endswith(("only ", "exactly "))


def _numbers(text: str, start: int) -> Iterator[Quantity]:
    for match in _NUMBER.finditer(text, start):
        if len(match[0]) < 60 and math.isfinite((figure := _number(match)).value):
            yield figure


def _number(match: re.Match[str]) -> Quantity:
    if match["word"]:
        value, step = float(sum(_WORDS[word] for word in match["word"].lower().split("-"))), 1.0
    else:
        digits = re.sub(r"[^\d.]", "", match["digits"]) or "1"
        power = (match["exponent"] or match["power"] or match["raised"] or "0").translate(_RAISED)
        value = float(f"{digits}e{power}")
        step = float(f"1e{int(power) - len(digits.partition('.')[2])}")
    sign = match["sign"] or match["late_sign"]
    figure = Quantity(
        match[0],
        *match.span(),
        value=-value if sign and sign != "+" else value,
        step=step,
        unit="$" if match["currency"] else unit_named(match["unit"] or ""),
        signed=bool(sign),
        form="ordinal" if match["ordinal"] else "word" if match["word"] else "digits",
    )
    scaled = _scaled(figure, SCALES[(match["scale"] or match["letter"] or "").lower()])
    if re.match(r" cents?\b|¢", match.string[match.end() :][:7]):
        return replace(figure, parts=(_scaled(figure, 0.01),))
    if (match["unit"] or "").lower() == "times" and not _COMPARES.match(match.string, match.end()):
        return replace(scaled, parts=(replace(scaled, unit=""),))  # "used 616 times" is a count
    # Without a currency, "5m" may be metres or minutes.
    doubtful = match["letter"] in ("m", "mm") and not figure.unit
    return replace(scaled, parts=(figure,)) if doubtful else scaled


def _scaled(figure: Quantity, scale: float) -> Quantity:
    return replace(figure, value=figure.value * scale, step=figure.step * scale, scale=scale)


def _shares(text: str) -> Iterator[Quantity]:
    for match in _SHARE.finditer(text):
        span = (match[0], match.start(), match.end())
        if match["multiple"]:
            times = _MULTIPLES[match["multiple"].lower()]
            yield Quantity(*span, value=times, unit="x", form="ratio")
        elif match["count"] is None or not _ORDINAL_USE.match(text, match.end()):
            count = _WORDS.get((match["count"] or "").lower(), 1)
            share = 100 * count / _FRACTIONS[(match["part"] or "half").lower()]
            yield Quantity(*span, value=share, unit="%", form="ratio")


def _joined(figures: list[Quantity], text: str) -> list[Quantity]:
    """Reads neighbours together: "10-20%", "1 in 5" and "7 min 15 s"."""
    joined: list[Quantity] = []
    for figure in figures:
        if joined and figure.start - joined[-1].end < 24:
            last = joined.pop()
            joined += _pair(last, figure, text[last.end : figure.start], text)
        else:
            joined.append(figure)
    return joined


def _pair(left: Quantity, right: Quantity, between: str, text: str) -> list[Quantity]:
    span = (text[left.start : right.end], left.start, right.end)
    if between == "," and (comma := _DECIMAL_COMMA.search(span[0])):
        # "0,79" is one number, unless it turns out to be a list of two.
        pointed = span[0].replace(comma[0], f"{comma[1].replace('.', '')}.{comma[2]}", 1)
        if whole := _NUMBER.fullmatch(pointed):
            placed = replace(_number(whole), text=span[0], start=left.start, end=right.end)
            return [replace(placed, parts=(left, right))]
    timed = left.unit in SECONDS and right.unit in SECONDS
    if timed and between in ("", " ", ", ", " and ") and SECONDS[left.unit] > SECONDS[right.unit]:
        total = left.value * SECONDS[left.unit] / SECONDS[right.unit] + right.value
        return [
            Quantity(*span, total, right.step, right.unit, parts=(*(left.parts or [left]), right))
        ]
    if left.unit not in ("", "$") or left.form not in ("digits", "word"):
        return [left, right]
    # "1 in 5" is a rough share; "114 out of 360" is two counts.
    rough = (
        left.value == 1
        or right.value <= 20
        or "every" in between
        or left.value + right.value == 100
    )
    if _RATIO.fullmatch(between) and rough and not right.unit and left.value and right.value:
        if between in "/:" and left.value + right.value == 100:  # an 80/20 split
            shares = (replace(left, unit="%"), replace(right, unit="%"))
            return [Quantity(*span, left.value, 1.0, "%", form="ratio", parts=shares)]
        value, unit = left.value / right.value, "x" if between == ":" else "%"
        value *= 100 if unit == "%" else 1
        return [Quantity(*span, value, 0.0, unit, form="ratio", parts=(left, right))]
    if _RANGE.fullmatch(between) and left.scale == 1:
        shared = replace(left, unit=left.unit or right.unit)
        if abs(left.value) * right.scale <= abs(right.value) * 10:
            shared = _scaled(shared, right.scale)
        if left.unit == "$" and between.strip() in ("-", "–"):
            right = replace(right, unit=right.unit or "$")
        # "Between 10 and 20%" shares its unit; "153 and 6.4%" does not.
        sure = between.strip() in ("-", "–", "—") or shared == left
        return [shared if sure else replace(shared, parts=(left,)), right]
    return [left, right]
