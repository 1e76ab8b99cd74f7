"""Tests "North is the highest" against the values of North's rivals."""

import re
from collections.abc import Iterator

from nbsubagents.verify.english.polarity import SUPERLATIVE, sense
from nbsubagents.verify.english.vocabulary import WORDS
from nbsubagents.verify.english.wording import NEGATION, VERB
from nbsubagents.verify.numbers.matching import Value
from nbsubagents.verify.rules.sentence import Ruling, Sentence
from nbsubagents.verify.rules.standings import Measure, Standings

_QUALIFIED = re.compile(rf"\b(?:{WORDS['qualifiers']})")
_RANKS = {"second": 1, "third": 2, "fourth": 3, "fifth": 4}
_RANK = re.compile(rf"({'|'.join(_RANKS)})[ -]$")
_HAS = re.compile(r"(?: \([^()]*\)|, [^,]*,)?(?: [\w'’%-]+){0,5} ")
_PREPOSITION = re.compile(
    r"(?<!brings )(?<!brought )(?<!accounts )(?<!accounted )(?<!takes )(?<!took )"
    r"\b(?:in|on|for|at|among|of|within|from|with|to|than|by) (?:the )?$"
)
_PLACE = re.compile(r"(?: \w+)? (?:in|on|for|at|among|during) (?:the )?")
_BESIDE = re.compile(r"(?: [a-z'’-]+){0,4}(?: \(|,? at )(?:about |just |only )?")
_IS = re.compile(
    r"[^,;()]{0,50}(?:, [^;()]{0,25},| \([^()]*\))?"
    r"(?: (?:is|was|are|were)(?: in)?| (?:came|comes) (?:in|from)| (?:belongs|went) to|:) (?:the )?"
)
_CHANGE = re.compile(rf"{VERB}|\b(?:loss|lost|los[ei]|negative|deficit|saving|gap|change|swing)")
# The oldest has the lowest year of birth, and the strongest the lowest p-value.
_EITHER_END = re.compile(r"\bm(?:in|ax)(?:imum)?\b|rang|oldest|youngest|\bp\b|rank")
# How code reaches the top end of the data, and the bottom.
_PICKS = {1: r"(?:idx|arg_?)max\(|nlargest|\.mode\(", -1: r"(?:idx|arg_?)min\(|nsmallest"}
_TAKES = {1: r"\.max\(\)", -1: r"\.min\(\)"}
_MAY_REACH = {1: r"max|largest|sort|mode\(", -1: r"min(?:\b|imum)|smallest|sort"}


def superlatives(sentence: Sentence) -> Iterator[Ruling]:
    claim = Standings(sentence)
    words = list(SUPERLATIVE.finditer(claim.lower))
    senses = [sense(word, claim.text, claim.code.source) for word in words]
    for word, asked in zip(words, senses, strict=True):
        start, end = claim.clause(word)
        clause = claim.lower[start:end]
        if NEGATION.search(claim.lower[start : word.start()]) or _QUALIFIED.search(clause):
            continue
        ordinal = _RANK.search(claim.lower, start, word.start())
        rank, begins = (_RANKS[ordinal[1]], ordinal.start()) if ordinal else (0, word.start())
        quoted = repr(claim.text[begins : word.end()])
        columns = _contests(claim, word, begins, is_only=len(words) == 1)
        of_change = bool(_CHANGE.search(clause))
        if not columns:
            if len(set(senses)) == 1 and not rank and _picks_other_end(claim, asked):
                yield Ruling(False, f"The text says {quoted}, but the code picks the other end")
        # "The largest drop" ranks changes, where the values may be levels.
        elif not of_change or _are_changes(claim, [column for _, column in columns]):
            holds = any(_has_rank(*pair, rank, asked, of_change) for pair in columns)
            # The second of all may well come first in a selection.
            selected = rank and claim.code.mentions(r"nlargest|nsmallest|head\(|tail\(|loc\[")
            if asked if holds else not selected:
                yield Ruling(holds, f"{quoted} does not fit {columns[0][0]!r}")


def _contests(
    claim: Standings, word: re.Match[str], begins: int, is_only: bool
) -> list[tuple[str, Measure]]:
    """Each group that the superlative may be about, with each measure that it may mean."""
    holders = _holders(claim, word, begins) or claim.carried_over(claim.clause(word)[0], begins)
    # With two superlatives, each is about the measure that stands beside it.
    stated = [] if is_only else _beside(claim, word)
    # "North's largest order ($900)" ranks orders, and not regions.
    if not holders and not claim.code.mentions("max|min"):
        stated, named = _beside(claim, word), {mention.label for mention in claim.named_groups}
        holders = [label for value in stated for label in value.labels if label in named]
    return [
        (label, ranked)
        for label in holders
        for column in claim.columns(label, stated)
        if len(ranked := {k: n for k, n in column.items() if k in claim.groups}) > 1
        if label in ranked
    ]


def _holders(claim: Standings, word: re.Match[str], begins: int) -> list[str]:
    """Who is called the highest: "North has the highest", "highest in North", "is North"."""
    text, (start, end) = claim.lower, claim.clause(word)
    before = [m for m in claim.named_groups if start <= m.start and m.end <= word.start()]
    after = [m for m in claim.named_groups if word.end() <= m.start < end]
    is_placed = not text[:begins].endswith("the ") and _PLACE.match(text, word.end())
    if after and (_PLACE if is_placed else _IS).fullmatch(text, word.end(), after[0].start):
        return [mention.label for mention in claim.lists[after[0]]]
    # "Web peaks at $900" and "web is highest on Mondays" do not set web against the others.
    peaks = re.match("peak[se]|bottom|.* point", word[0]) or (
        is_placed and not _beside(claim, word)
    )
    if peaks or not before:
        return []
    subject, has = claim.lists[before[-1]], _HAS.fullmatch(text, before[-1].end, begins)
    if not has or _PREPOSITION.search(has[0]) or _PREPOSITION.search(text[: subject[0].start]):
        return []
    return [mention.label for mention in subject]


def _beside(claim: Standings, word: re.Match[str]) -> list[Value]:
    """What the figure in "the highest cost ($458)" or "lowest, at 3%" states."""
    link = _BESIDE.match(claim.lower, word.end())
    return claim.stated(link.end(), link.end() + 1) if link else []


def _are_changes(claim: Standings, columns: list[Measure]) -> bool:
    is_signed = any(min(column.values()) < 0 for column in columns)
    return is_signed or claim.code.mentions(r"diff\(|pct_change")


def _has_rank(label: str, column: Measure, rank: int, asked: int, of_change: bool) -> bool:
    """Among signed values, the largest may be the largest in size, or the largest loss."""
    either_end = not asked or (of_change and min(column.values()) < 0)
    for scores in (column, {key: abs(number) for key, number in column.items()}):
        for end in (1, -1) if either_end else (asked,):
            if scores[label] in sorted(scores.values(), reverse=end > 0)[rank : rank + 1]:
                return True
    return False


def _picks_other_end(claim: Standings, asked: int) -> bool:
    """Whether the text says "highest" where the code takes only the minimum, or the reverse."""
    hedged = _CHANGE.search(claim.lower) or _EITHER_END.search(claim.lower)
    if not asked or hedged or any(value.number < 0 for value in claim.values):
        return False
    mentions, is_one = claim.code.mentions, len(claim.result.values) == len(claim.values) == 1
    picks = mentions(_PICKS[-asked]) or (is_one and mentions(_TAKES[-asked]))
    return picks and not mentions(_MAY_REACH[asked])
