"""Compares the words of a text with the names in code, and places words in time."""

import re
from collections.abc import Iterable, Iterator

from nbsubagents.verify.english.vocabulary import TERMS
from nbsubagents.verify.numbers import dates

_CANONICAL = {word: line.split()[0] for line in TERMS["synonyms"] for word in line.split()}
_EMPTY = set(TERMS["empty"])
_WORD = re.compile(
    r"(?P<no>\b(?:non[-_ ]?|not[ _]|without[ _]|no[ _]))?"
    r"(?P<word>(?:next|second)[ -](?:\w+est|max|min)\b"
    r"|(?P<nth>first|second|third|fourth)[ -]quarter\b"
    r"|(?:true|false)[ _](?:pos|neg)\w*|(?P<rest>(?:those|ones|who \w+) not\b)"
    r"|\w+n['’]t|[a-z]+[\d²]*|\d+)"
)


def words(text: str, *, is_name: bool = False) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each word's stem and place. That of "non-smokers" or "without overtime" starts with "!"."""
    for match in _WORD.finditer("".join(letter.lower()[0] for letter in text)):
        word = re.sub(r"([tf])\w+[ _]([pn])\w*", r"\1\2", match["word"]).replace("²", "2")
        word = "without" if match["rest"] else word
        if match["nth"]:
            word = f"q{dates.ORDINALS.index(match['nth']) + 1}"
        word = re.split("[ -]", word)[0]  # the "next highest" is not the highest
        # One letter is a word only as a statistic: "p = 0.3".
        is_symbol = is_name or text[match.end() :][:2].strip().startswith(("=", "<", ">"))
        if word not in _EMPTY and (len(word) > 1 or word.isdigit() or is_symbol):
            stem = _CANONICAL.get(word) or re.sub(r"(?<=\w{3})(?:ers?|ing|ed|e?s|e)$", "", word)
            yield "!" * bool(match["no"]) + stem, match.span()


def says(word: str, terms: Iterable[str]) -> bool:
    """Whether a word of the text is one of `terms`, which code often shortens."""
    if word == "without":
        return any(term.startswith("!") for term in terms)
    return any(
        word in (term, f"p{term}")
        or (len(term) > 2 and term[1:].isalpha() and word.startswith(term))
        for term in terms
    )


def elapsed(one: Iterable[str], other: Iterable[str]) -> float | None:
    """How much later `other` is than `one`, if the words that differ place both in time."""
    ours, theirs = set(one), set(other)
    for scale in (_year, dates.month_number, _numbered, _stage):
        start, end = (
            [place for word in side if (place := scale(word)) is not None]
            for side in (ours - theirs, theirs - ours)
        )
        if len(set(start)) == len(set(end)) == 1 and start[0] != end[0]:
            # January may well follow December.
            return (
                None
                if scale is dates.month_number and abs(end[0] - start[0]) > 6
                else end[0] - start[0]
            )
    return None


def _year(word: str) -> int | None:
    return int(word) if re.fullmatch(r"(?:19|20)\d\d", word) else None


def _numbered(word: str) -> int | None:
    return int(word[1]) if re.fullmatch(r"[qhv][1-4]", word) else None


def _stage(word: str) -> int | None:
    if word == "pre" or word.startswith(tuple(TERMS["early"])):
        return 0
    # A "week 8" comes after a "baseline".
    return 1 if word == "week" or word.startswith(tuple(TERMS["late"])) else None
