"""Tests "North sells more than South" and "North, then South" against the values of both."""

import re
from collections.abc import Iterator

from nbsubagents.verify.code.labels import LabelSpan, mentions
from nbsubagents.verify.english.polarity import COMPARATIVE, SUPERLATIVE, sense
from nbsubagents.verify.english.wording import NEGATION, VERB
from nbsubagents.verify.rules.sentence import Ruling, Sentence
from nbsubagents.verify.rules.standings import Standings

_THAN = re.compile(r"\bthan(?: [\w'’]+){0,3} $")
_OBJECT = re.compile(r"(?! with )(?: [\w'’]+){0,2} ")
_FOLLOWED = re.compile(r"\b(?:followed by|in that order|(?<!and )then|ahead of)\b")
# Below zero, "greater" may be about size. These cannot be.
_OF_TEMPERATURE = ("warmer", "hotter", "colder", "cooler")


def comparisons(sentence: Sentence) -> Iterator[Ruling]:
    claim = Standings(sentence)
    for word in COMPARATIVE.finditer(claim.lower):
        start, end = claim.clause(word)
        clause = claim.lower[start:end]
        # "Grew more than" may compare changes, where the values are levels.
        hedged = NEGATION.search(clause) or re.search(VERB, claim.lower[start : word.start()])
        if not hedged and len(COMPARATIVE.findall(clause)) == 1:
            inside = [mention for mention in claim.named if start <= mention.start < end]
            found = (_compared(claim, word, reference, inside) for reference in inside)
            yield from [tested for tested in found if tested][:1]
    yield from _sequence(claim)


def _compared(
    claim: Standings, word: re.Match[str], reference: LabelSpan, inside: list[LabelSpan]
) -> Ruling | None:
    link = claim.lower[word.end() : reference.start]
    is_object = not re.search(r"er$|^(?:more|less|worse)", word[0]) and _OBJECT.fullmatch(link)
    if not (is_object or _THAN.search(link)):
        return None
    asked = sense(word, claim.text, claim.code.source)
    asked *= -1 if is_object and link.startswith(" by ") else 1  # "is outnumbered by"
    start, end = claim.clause(word)
    subjects = [mention.label for mention in inside if mention.end <= reference.start]
    columns = claim.columns(reference.label, claim.stated(start, end))
    pairs = [
        (subject, column[subject], column[reference.label])
        for subject in subjects or claim.carried_over(start, word.start())
        for column in columns
        if subject in column and subject != reference.label
    ]
    # "Rainfed wheat beats irrigated rye" compares cells of different columns.
    crossing = ({mention.label for mention in inside} & claim.groups).difference(*columns)
    is_signed = any(min(ours, theirs) < 0 for _, ours, theirs in pairs)
    if not (asked and pairs) or len(crossing) > 1 or (is_signed and word[0] not in _OF_TEMPERATURE):
        return None
    holds = any((ours - theirs) * asked >= 0 for _, ours, theirs in pairs)
    side = "above" if asked > 0 else "below"
    return Ruling(holds, f"{pairs[-1][0]!r} is not {side} {reference.label!r}")


def _sequence(claim: Standings) -> Iterator[Ruling]:
    """Refutes a list in the wrong order. Either end may come first, so it never confirms one."""
    if not (_FOLLOWED.search(claim.lower) and len(SUPERLATIVE.findall(claim.lower)) == 1):
        return
    if claim.values:
        said = list(dict.fromkeys(mention.label for mention in claim.named_groups))
        columns = claim.columns(said[0]) if said else []
    else:
        names = claim.result.names
        said = list(dict.fromkeys(m.label for m in mentions(claim.text, names, claim.code)))
        ranked = claim.code.mentions("nlargest|nsmallest|sort_values|value_counts")
        columns = [{name: place for place, name in enumerate(names)}] if ranked else []
    orders = [[c[label] for label in said] for c in columns if set(said) <= c.keys()]
    if orders and not any(o in (sorted(o), sorted(o, reverse=True)) for o in orders):
        yield Ruling(False, f"The order is not {', '.join(said)}")
