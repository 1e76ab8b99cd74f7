"""Compares a figure with a name, or with a list of names."""

import re
from collections.abc import Collection, Sequence

import regex

from nbsubagents.verify.bound.reading.outcome import (
    DIFFERS,
    HOLDS,
    UNREADABLE,
    Match,
    Reading,
    unsure,
)
from nbsubagents.verify.bound.reading.vocabulary import UNSPACED, calendar, countries, name_key

_SEPARATOR = re.compile(
    r"\s*(?:[,;、，/&>→]|和|与|及|と)\s*|\s+(?:and|then|or|und|et|y|e|en|и|i|och|og)\s+"
)
_RANKING = r"\b(?:nlargest|nsmallest|sort_values|argsort|value_counts|top_k|most_common)\b"
_UNSPACED = regex.compile(f"[{UNSPACED}]+")

_OTHER_ORDER = unsure(
    "The names are the same, but their order is not.",
    "List them in the order of the ranking, or bind `=sorted(...)` if the order does not matter.",
)


def compare_name(text: str, name: str, reading: Reading, others: Collection[str] = ()) -> Match:
    """`others` are the names that the value was picked from, where they are known."""
    written, key = name_key(text), name_key(name)
    if text.strip() == name.strip() or (written == key and key):
        return HOLDS
    labels = reading.clues.background.labels
    rivals = (labels | set(map(name_key, others))) - {key}
    if written in rivals:
        return DIFFERS
    if not (written and key):
        return UNREADABLE
    if (
        _is_respelled(written, key)
        or _is_same_date(written, key)
        or _is_among_plain_words(text, key)
    ):
        return HOLDS
    if key in labels and _is_short_for(written, key, rivals):
        return HOLDS
    for meanings in (calendar(), countries()):
        ours, theirs = meanings.get(written), meanings.get(key)
        if ours and theirs:
            return DIFFERS if set(ours).isdisjoint(theirs) else HOLDS
    has_other_digits = re.sub(r"\d+", "0", written) == re.sub(r"\d+", "0", key)
    return DIFFERS if has_other_digits else UNREADABLE


def _is_respelled(written: str, key: str) -> bool:
    """ "Gentoos" for "Gentoo", or "north east" for "Northeast"."""
    if re.search(r"\d", key):
        return False
    return written.replace(" ", "") in (joined := key.replace(" ", ""), f"{joined}s")


def _is_same_date(written: str, key: str) -> bool:
    """ "February 2000" for the label "Feb 2000"."""
    ours, theirs, names = written.split(), key.split(), calendar()
    return len(ours) == len(theirs) > 1 and all(
        one == other or not set(names.get(one, ())).isdisjoint(names.get(other, ()))
        for one, other in zip(ours, theirs, strict=True)
    )


def _is_among_plain_words(text: str, key: str) -> bool:
    """ "the North region" names "North". "North East" and "non-smoker" are other names."""
    if not _UNSPACED.search(key) and name_key(_UNSPACED.sub(" ", text)) == key:
        return not re.search("[非不无未]", text)
    words = text.split()
    capitals = [place for place, word in enumerate(words) if not word.islower()]
    if not capitals or name_key(" ".join(words[capitals[0] : capitals[-1] + 1])) != key:
        return False
    lead, rest = words[: capitals[0]], words[capitals[-1] + 1 :]
    return lead in ([], ["the"]) and len(rest) <= 1 and all(map(str.isalpha, rest))


def _is_short_for(written: str, key: str, rivals: set[str]) -> bool:
    """ "bill length" for "bill_length_mm", where no other label starts that way."""
    start = f"{written} "
    return key.startswith(start) and not any(rival.startswith(start) for rival in rivals)


def compare_names(text: str, names: Sequence[str], reading: Reading) -> Match:
    """Each name must be there, and no other. The order counts if the code ranks them."""
    pieces = _pieces(text, names)
    if len(pieces) == 1 and len(text.split()) == len(names):  # a group's key, as in "male Gentoo"
        pieces = text.split()
    order: list[int] = []
    for piece in pieces:
        free = (place for place in range(len(names)) if place not in order)
        place = next((p for p in free if compare_name(piece, names[p], reading).holds), None)
        if place is None:
            is_label = name_key(piece) in reading.clues.background.labels
            return DIFFERS if is_label else UNREADABLE
        order.append(place)
    if len(order) < len(names):
        return DIFFERS if order else UNREADABLE
    is_ranking = list(names) != sorted(names) and reading.clues.mention(_RANKING)
    return _OTHER_ORDER if is_ranking and order != sorted(order) else HOLDS


def _pieces(text: str, names: Sequence[str]) -> list[str]:
    """The items of a list in words. A name such as "Trinidad and Tobago" stays whole."""
    whole = [name for name in names if _SEPARATOR.search(name) and name in text]
    for place, name in enumerate(whole):
        text = text.replace(name, f"\ue000{place}\ue000")
    pieces = _SEPARATOR.split(re.sub(r",(?= (?:and|or|then) )", "", text))
    for place, name in enumerate(whole):
        pieces = [piece.replace(f"\ue000{place}\ue000", name) for piece in pieces]
    return [piece for piece in pieces if piece.strip()]
