"""Scale words, months, weekdays, units of time and countries in many languages.

They are the Unicode CLDR's, through Babel, and are loaded on first use.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import regex

if TYPE_CHECKING:
    from babel import Locale

# Where two of these give a scale word different meanings, the earlier one wins.
_LANGUAGES = (
    "en de fr es pt pt_PT it nl sv da nb fi pl cs sk hu ro bg ru uk el tr ar he fa hi bn ur "
    "th vi id ja ko zh zh_Hant ca"
)
LANGUAGES = _LANGUAGES.split()
SECONDS = {
    "millisecond": 0.001,
    "second": 1,
    "minute": 60,
    "hour": 3_600,
    "day": 86_400,
    "week": 604_800,
    "month": 2_629_800,
    "year": 31_557_600,
}
# Scripts that put no space after a word, so that a word can end anywhere.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}"

_IS_UNSPACED = regex.compile(f"[{UNSPACED}]")
_WORD_ENDS = regex.compile(r"(?![\p{L}\p{M}])")
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+|\p{Cf}")
_NAME_TOKEN = regex.compile(r"(?:(?<!\w)-)?\d+(?:[.,]\d+)*|[\p{L}\p{M}]+|[<>≤≥+#%]|(?<=\w)-$")


def name_key(name: str) -> str:
    """A name without its case, accents and punctuation. Numbers and signs stay as they are."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", name.casefold().replace("−", "-")))
    return " ".join(_NAME_TOKEN.findall(unicodedata.normalize("NFC", plain)))


class Words:
    """Words and phrases, each with the number that it stands for."""

    def __init__(self, meanings: dict[str, float]) -> None:
        self.meanings = meanings
        self.lengths: dict[str, list[int]] = defaultdict(list)  # by first letter, longest first
        for first, length in sorted({(word[0], len(word)) for word in meanings}, reverse=True):
            self.lengths[first].append(length)

    def at(self, text: str, start: int) -> str:
        """The longest of the words that starts at `start`, as `text` spells it, or ""."""
        for length in self.lengths.get(text[start : start + 1].lower(), ()):
            word = text[start : start + length]
            if word.lower() in self.meanings and (
                _IS_UNSPACED.match(word[-1]) or _WORD_ENDS.match(text, start + len(word))
            ):
                return word
        return ""

    def __getitem__(self, word: str) -> float:
        return self.meanings[word.lower()]


@cache
def _locales() -> "list[Locale]":
    from babel import Locale

    return [Locale.parse(language) for language in LANGUAGES]


def _bare(pattern: str) -> str:
    """The word in a pattern such as "00 Mio'.'" or "{0} Std."."""
    word = regex.sub(r"\{0\}|[0'\p{Cf}]", "", pattern.partition(";")[0])
    return " ".join(word.lower().split()).rstrip(".")


@cache
def scales(decimal: str) -> Words:
    """Each scale word's power of ten."""
    powers: dict[str, float] = {}
    for locale in _locales():
        for by_plural in locale.compact_decimal_formats.values():
            for patterns in by_plural.values():
                for size, pattern in patterns.items():
                    word, zeros = _bare(pattern.pattern), pattern.pattern.count("0")
                    # Single Latin letters differ between languages, and "km" is a distance.
                    if zeros and not re.fullmatch("[a-z]?|km", word):
                        powers.setdefault(word, len(size) - zeros)
    for power, words in {
        3: "k tsd teur keur thousands 千",
        5: "lakh lakhs",
        6: "m meur mm 百万 百萬 백만",
        7: "crore crores cr 千万 千萬 천만",
        9: "b bn billions mds mdr 十億 十亿",
        12: "t tn trn",
    }.items():
        powers |= dict.fromkeys(words.split(), power)
    if decimal == ",":  # the languages with a decimal comma mostly count on the long scale
        powers |= {"billion": 12, "billions": 12, "tn": 3}
    return Words(powers)


def _unit_names(unit: str) -> Iterator[str]:
    for locale in _locales():
        # Babel can format a unit, but has no public way to list all of a unit's forms.
        forms = locale._data["unit_patterns"].get(unit, {})  # noqa: SLF001
        for length in ("long", "short"):
            yield from filter(None, map(_bare, forms.get(length, {}).values()))


@cache
def shares() -> Words:
    """The power of ten of each word for a percentage or the like."""
    percent = (
        "%,pct,per cent,pp,p.p,ppt,pt,pts,point,points,percentage,prozentpunkte,prozentpunkten,"
        "prozentpunkt,punkte,puntos,pontos,punti,procentpunt,п.п,п. п,个百分点,個百分點,ポイント"
    )
    powers: dict[str, float] = dict.fromkeys(
        [*_unit_names("concentr-percent"), *percent.split(",")], -2
    )
    powers |= dict.fromkeys([*_unit_names("concentr-permille"), "‰", "per mille"], -3)
    powers |= dict.fromkeys(["‱", "bp", "bps", "basis point", "basis points"], -4)
    return Words(powers)


@cache
def time_units() -> Words:
    """The seconds in each unit of time."""
    seconds: dict[str, float] = {"d": 86_400, "h": 3_600, "m": 60, "s": 1, "mins": 60, "hrs": 3_600}
    seconds |= {"tagen": 86_400, "monaten": SECONDS["month"], "jahren": SECONDS["year"]}
    for unit, length in SECONDS.items():
        for word in _unit_names(f"duration-{unit}"):
            seconds.setdefault(word, length)
    return Words(seconds)


@cache
def calendar() -> dict[str, set[tuple[str, int]]]:
    """What each word can mean: ("month", 1 to 12) or ("weekday", 0 for Monday to 6)."""
    meanings: dict[str, set[tuple[str, int]]] = defaultdict(set)
    for locale in _locales():
        for part, names in (("month", locale.months), ("weekday", locale.days)):
            for context in ("format", "stand-alone"):
                for width in ("wide", "abbreviated"):
                    for number, name in names[context][width].items():
                        key = name_key(name)
                        is_clear = len(key) > 2 or (width == "wide" and len(key) > 1)
                        if is_clear and not re.search(r"\d", key):
                            meanings[key].add((part, number))
    return dict(meanings)


@cache
def countries() -> dict[str, set[str]]:
    """The codes of the countries and regions that go by each name."""
    codes: dict[str, set[str]] = defaultdict(set)
    for locale in _locales():
        for code, name in locale.territories.items():
            codes[name_key(name)].add(code)
    for name, code in {"usa": "US", "us": "US", "u s": "US", "uk": "GB"}.items():
        codes[name].add(code)
    return dict(codes)
