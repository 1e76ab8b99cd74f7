"""Number words and hedges of a few languages, which the CLDR data in Babel does not have.

They spare an agent a correction. A figure that is written in digits and signs needs none of them.
"""

import re
from typing import Literal

from nbsubagents.verify.bound.reading.vocabulary import name_key

Sign = Literal["", "=", "~", "<", ">"]

_HEDGES: dict[Sign, str] = {
    "=": "=",
    "~": "~|≈|∼|≃|about|around|roughly|approximately|approx\\.?|nearly|almost|some|close to|near"
    "|circa|ca\\.?|etwa|rund|ungefähr|knapp|fast|environ|près de|presque|unos|unas|casi|cerca de"
    "|alrededor de|aproximadamente|quase|ongeveer|około|около|примерно|почти|約|约|大约|およそ|약",
    "<": "<=?|≤|⩽|≦|under|below|less than|fewer than|at most|no more than|unter|weniger als"
    "|moins de|menos de|meno di|менее",
    ">": ">=?|≥|⩾|≧|over|above|more than|greater than|at least|no less than|no fewer than|über"
    "|mehr als|mindestens|plus de|au moins|más de|mais de|più di|более|超过",
}
_HEDGE = re.compile(
    r"(?:(?<![a-zà-ÿа-я-])|(?=[<>=~≈≤≥]))(?:"
    + "|".join(f"({words})" for words in _HEDGES.values())
    + r")[\s*_$€£¥]*\Z",
    re.IGNORECASE,
)

# Each counts from zero. A slash parts the forms of one number.
_COUNTS = (
    "zero/no/none one two/both three four five six seven eight nine ten eleven twelve thirteen "
    "fourteen fifteen sixteen seventeen eighteen nineteen",
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
    "null/kein/keine eins/ein/eine zwei/beide drei vier fünf sechs sieben acht neun zehn elf zwölf",
    "zéro/aucun/aucune un/une deux trois quatre cinq six sept huit neuf dix onze douze",
    "cero/ningún/ninguna uno/una dos tres cuatro cinco seis siete ocho nueve diez once doce",
    "nenhum/nenhuma um/uma dois/duas três quatro cinco seis sete oito nove dez onze doze",
    "nessuno/nessuna uno due tre quattro cinque sei sette otto nove dieci undici dodici",
    "nul/geen één twee drie vier vijf zes zeven acht negen tien elf twaalf",
    "ноль один/одна два/две три четыре пять шесть семь восемь девять десять",
    "零/〇 一 二/两/兩 三 四 五 六 七 八 九 十 十一 十二",
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {
    name_key(form): number
    for language in _COUNTS
    for number, forms in enumerate(language.split())
    for form in forms.split("/")
} | {word: 20 + 10 * place for place, word in enumerate(_TENS.split())}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10, "halfte": 2, "drittel": 3}
_PARTS |= {"viertel": 4, "moitie": 2, "tiers": 3, "quart": 4, "mitad": 2, "tercio": 3}
_MULTIPLES = {"twice": 2, "double": 2, "doubled": 2, "doppelt": 2, "triple": 3, "tripled": 3}


def hedge_ending(text: str) -> Sign:
    """The sign that the end of `text` is or means: "~" for "about", "<" for "less than"."""
    found = _HEDGE.search(text, max(len(text) - 24, 0))
    return list(_HEDGES)[(found.lastindex or 1) - 1] if found else ""


def in_digits(text: str, *, fractions: bool = True) -> str:
    """`text` with its number words as digits: "twenty-one days" gives "21 days"."""
    words = re.sub("([零〇一二两兩三四五六七八九十]+)", r" \1 ", name_key(text)).split()
    written: list[str] = []
    for word in words:
        count = int(written[-1]) if written and written[-1].isdecimal() else 0
        whole = _PARTS.get(word) or _PARTS.get(word.removesuffix("s"))
        if fractions and whole and (count or word not in _NUMBERS or written[-1:] == ["a"]):
            written[-1 if count else len(written) :] = [f"{count or 1}/{whole}"]
        elif word in _MULTIPLES:
            written.append(f"~{_MULTIPLES[word]}")
        elif word in _NUMBERS and count >= 20 and _NUMBERS[word] < 10:
            written[-1] = str(count + _NUMBERS[word])
        elif word in ("hundred", "dozen"):
            size = 100 if word == "hundred" else 12
            written[-1 if count else len(written) :] = [str((count or 1) * size)]
        else:
            written.append(str(_NUMBERS.get(word, word)))
    return " ".join(written)
