"""Reads the numbers in a text, in any script and under either decimal convention."""

import re
import unicodedata
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

import regex

from nbsubagents.verify.bound.reading.vocabulary import scales, shares
from nbsubagents.verify.bound.reading.words import Sign, hedge_ending

Mark = Literal[".", ","]

_SAME = {"−": "-", "‐": "-", "‑": "-", "’": "'", "٬": "'", "٪": "%", "؉": "‰", "،": ";"}
_RAISED = str.maketrans("⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹–", "+-0123456789-")
_CURRENCY = r"(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3}(?![A-Za-z]))"
_NUMERAL = regex.compile(
    rf"""(?:(?<![\d%‰)\]°\p{{Latin}}\p{{Sc}}])(?P<sign>[-+–])\p{{Cf}}*
           (?:(?P<currency>{_CURRENCY})\ ?)?
         |(?P<currency>{_CURRENCY})\ ?\p{{Cf}}*(?:(?<!\d\ ?{_CURRENCY})(?P<sign>[-+–]))?)?
    (?P<percent>(?<!\d\ ?)%\ ?|百分之)?
    (?:(?=10(?:\^|[⁺⁻]))
      |(?P<digits>[1-9]\d{{0,2}}(?P<group>[ ',._])(?:\d\d(?P=group)){{0,6}}\d{{3}}
           (?:(?P=group)\d{{3}}){{0,9}}(?!\d)(?:(?!(?P=group))[.,٫]\d{{1,40}})?
         |\d{{1,40}}(?P<group>')\d{{3}}(?!\d)(?:\.\d{{1,40}})?
         |\d{{1,40}}(?:[.,٫]\d{{1,40}})?|(?<![\w.])\.\d{{1,40}}))
    (?:[eEеЕ](?P<power>[-+]?\d{{1,3}})(?!\d)
      |(?:\ ?[x×*·⋅]\ ?|(?<!\d))10(?:(?:\^|\*\*)[({{]?(?P<power>[-+–]?\d{{1,3}})[)}}]?
         |(?P<power>[⁺⁻]?[⁰¹²³⁴-⁹]{{1,3}})))?(?<=[\d⁰¹²³⁴-⁹)}}])""",
    regex.VERBOSE,
)
_SPACE = regex.compile(r"\p{Cf}*[ -]?\p{Cf}*")
_CURRENCY_NEXT = regex.compile(rf"\.? ?{_CURRENCY}")
_OR_EQUAL = re.compile(r"(?i)(?:[=≤≥⩽⩾≦≧]|least|most|\bno \w+ than|mindestens|au moins)\W*\Z")
# "mil" is a thousand in Spanish, and "mil." a million in Czech, unless that ends a sentence.
_CZECH_MILLION = regex.compile(r"mil\.(?!\n| (?!Kč)\p{Lu}\p{Ll})")
# Scale words that are units too: metres, tonnes, kelvin, miles, kilograms in Chinese.
_ALSO_UNITS = re.compile(r" ?(?:m|t|mi|mn|千)| (?:[KMBT]|mM)")


class _Plain(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letter = chr(code)
        if letter.isdecimal():
            plain = str(unicodedata.decimal(letter))
        elif unicodedata.category(letter) == "Zs":
            plain = " "
        elif "！" <= letter <= "～" and letter != "，":
            plain = unicodedata.normalize("NFKC", letter)
        else:
            plain = _SAME.get(letter, letter)
        self[code] = plain
        return plain


_PLAIN = _Plain()


def plain(text: str) -> str:
    """`text` with ASCII digits, signs and spaces. Every character keeps its place."""
    return re.sub("(?<=[０-９])，(?=[０-９]{3})", ",", text).translate(_PLAIN)


@dataclass(frozen=True)
class Numeral:
    start: int
    end: int  # after its scale word and percent sign
    digits: Decimal  # without a sign. Its exponent is the place of the last digit shown
    sign: int = 0  # 0 where none is written
    scale: int = 0  # the power of ten of "million" or "k"
    may_be_unit: bool = False  # the scale word may be a unit, as in "12 m"
    share: int = 0  # the power of ten of "%" or "‰"
    hedge: Sign = ""
    or_equal: bool = False  # for a bound
    mark: str = ""  # the decimal convention that it shows, where it can be read only one way
    is_grouped: bool = False

    @property
    def size(self) -> Decimal:
        return self.digits.scaleb(self.scale)

    @property
    def step(self) -> Decimal:
        """The worth of the last digit of `digits`."""
        return Decimal(1).scaleb(int(self.digits.as_tuple().exponent))


def numerals(text: str, decimal: Mark) -> list[Numeral]:
    """The numbers of a `plain` text. `decimal` decides only the likes of "1,234"."""
    found: list[Numeral] = []
    position = 0
    while match := _NUMERAL.search(text, position):
        if not (match["digits"] or match["power"]):
            position = match.end() + 1
            continue
        digits, mark = _digits(match["digits"] or "1", match["group"] or "", decimal)
        lead = text[max(match.start() - 24, 0) : match.start()]
        numeral = Numeral(
            match.start(),
            match.end(),
            Decimal(f"{digits}E{(match['power'] or '0').translate(_RAISED)}"),
            sign={"+": 1, None: 0}.get(match["sign"], -1),
            share=-2 if match["percent"] else 0,
            hedge=hedge_ending(lead),
            or_equal=bool(_OR_EQUAL.search(lead)),
            mark=mark,
            is_grouped=bool(match["group"]),
        )
        numeral = with_unit(numeral, text, decimal, is_money=bool(match["currency"]))
        position = numeral.end
        if found and _continues(found[-1], numeral, text):
            first = found.pop()
            total = (first.size + numeral.size).scaleb(-numeral.scale).quantize(numeral.step)
            numeral = replace(first, end=position, digits=total, scale=numeral.scale)
        found.append(numeral)
    return found


def _digits(written: str, group: str, decimal: Mark) -> tuple[str, str]:
    """The digits as Python writes them, and the decimal mark that they prove."""
    marks = re.findall("[.,]", written)
    if group in (".", ",") and len(marks) == 1 and "٫" not in written:
        return written.replace(group, "." if group == decimal else ""), ""
    bare = written.replace(group, "") if group else written
    mark = {".": ",", ",": "."}.get(group) or "".join(marks[-1:])
    return re.sub("[,٫]", ".", bare), mark


def with_unit(numeral: Numeral, text: str, decimal: Mark, *, is_money: bool = False) -> Numeral:
    """`numeral` with the scale word or percent sign that follows it in `text`."""
    space = _SPACE.match(text, numeral.end)
    start = space.end() if space else numeral.end
    if start == len(text):
        return numeral
    if word := "%" if text[start] == "%" else shares().at(text, start):
        return replace(numeral, end=start + len(word), share=int(shares()[word]))
    if not (word := scales(decimal).at(text, start)):
        return numeral
    end = start + len(word)
    is_money = is_money or bool(_CURRENCY_NEXT.match(text, end))
    if not is_money and (word == "mm" or text[end : end + 1] in ("²", "³", "/")):
        return numeral
    scale = 6 if _CZECH_MILLION.match(text, start) else int(scales(decimal)[word])
    is_unit = not is_money and bool(_ALSO_UNITS.fullmatch(text, numeral.end, end))
    return replace(numeral, end=end, scale=scale, may_be_unit=is_unit)


def _continues(first: Numeral, second: Numeral, text: str) -> bool:
    """Whether two numerals are one number, as in 1億2345万."""
    gap = text[first.end : second.start]
    is_joined = gap in ("", " ") and bool(regex.match(r"[\p{Han}\p{Hangul}]", text[first.end - 1]))
    is_short = abs(first.size.adjusted()) < 20 and second.step >= Decimal("1e-4")
    return is_joined and is_short and not second.sign and second.size < 10**first.scale > 1


def shown(number: float, decimal: Mark = ".") -> str:
    """A value for a message, with enough digits to see how a figure differs from it."""
    text = (
        str(number) if isinstance(number, int) else f"{number:.{7 if abs(number) < 1e5 else 13}g}"
    )
    return text.replace(".", decimal)
