"""Notices a figure that the text gives to one thing and the code to another."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, cycle, groupby, pairwise, takewhile

from nbsubagents.verify.code.labels import LabelSpan, is_group, mentions
from nbsubagents.verify.code.statement import Matched
from nbsubagents.verify.english.terms import says, words
from nbsubagents.verify.numbers import dates
from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.numbers.matching import Value
from nbsubagents.verify.rules.directions import PART_OF
from nbsubagents.verify.rules.sentence import Ruling, Sentence

MAX_PAIRED = 16

_CONTRAST = re.compile(r"(?i)\b(?:compared (?:to|with)|relative to|unlike|versus|not) (?:the )?$")
_BEATS = re.compile(r"\b(?:beats?|leads|led|tops|edges|out[a-z]+(?:s|ed|old))\b")
_OTHERS = re.compile(r"(?i)\b(?:outside|other|except|exclud|besides|non|not?\b|ahead|behind|than)")
_TITLE = re.compile(r" (?:(?:is|was|of|=) )?|=|: ")
_EQUATION = re.compile(r" ?[=<>≈≤≥] ?(?=[-−+.\d])")
_CLAUSE_END = re.compile(r"[;,.](?!\d)|\b(?:and|but|while|whereas|versus|vs|against|than)\b")
_ATTACHED = re.compile(
    r"(?: [\w°/%]+){0,2}? (?:in|on|for|at|among|of|from|with|under|via|through)(?: the)? "
    r"(?:[\w-]+ )?| \(?|-"
)
_LISTS = re.compile(r",? and (?:the )?|, | ?/ ?")
_TO = re.compile(r"(?:\w+ )?to")
_VERSUS = re.compile(r"(?: \w+)? (?:vs\.?|versus|against|compared (?:with|to)) ")


def swaps(sentence: Sentence) -> Iterator[Ruling]:
    """Finds each figure that the text gives to one label, though it is the value of another."""
    text, matched, code, known = sentence.text, sentence.matched, sentence.code, sentence.categories
    tags = split_labels(sentence.result.values)
    groups: dict[tuple[int, int], dict[str, None]] = defaultdict(dict)
    for own in tags.values():
        for place, tag in enumerate(own):
            groups[len(own), place][tag] = None
    wrong: dict[Quantity, str] = {}
    for (length, place), rivals in groups.items():
        held = {
            figure: [tags[v.labels][place] for v in found if len(tags[v.labels]) == length]
            for figure, found in matched
            if all(len(tags[v.labels]) == length for v in found)
        }
        if len(rivals) > 1 and held:
            real = {tag for tag in rivals if tag in known or is_group(tag, code)}
            wrong |= _misplaced(
                text, held, mentions(text, rivals, code), [f for f, _ in matched], real
            )
    for figure, why in (_exchanged(text, matched) | wrong).items():
        yield Ruling(False, why, figure)


def _exchanged(text: str, matched: Matched) -> dict[Quantity, str]:
    """Finds two figures that each stand beside the words for the other's value."""
    figures = [figure for figure, _ in matched if not (figure.is_year or figure.date)]
    terms = {f: frozenset().union(*(value.terms for value in found)) for f, found in matched}
    said, opposed = list(words(text)), _opposed(text, figures)
    wrong: dict[Quantity, str] = {}
    for one, other in combinations(figures[:MAX_PAIRED], 2):
        if one.unit != other.unit and ((one.unit and other.unit) or "%" in (one.unit, other.unit)):
            continue
        if any(len({one, other} & {*pair}) == 1 for pair in opposed):
            continue
        sides = terms[one] - terms[other], terms[other] - terms[one]
        names = ["/".join(sorted(side)) for side in sides]
        named = [
            LabelSpan(names[hits.index(True)], *span)
            for word, span in said
            if sum(hits := [says(word, side) for side in sides]) == 1
            if not any(says(word, [term]) for term in terms[one] & terms[other])
        ]
        if _misplaced(text, {one: names[:1], other: names[1:]}, named, figures, set(), pair=True):
            wrong[one] = wrong[other] = f"{one.text} and {other.text} are the wrong way round"
    return wrong


def _opposed(text: str, figures: list[Quantity]) -> list[tuple[Quantity, Quantity]]:
    """Neighbours that are set against each other with no label between: "29 vs 79"."""
    return [(a, b) for a, b in pairwise(figures) if _VERSUS.fullmatch(text, a.end, b.start)]


def split_labels(values: list[Value]) -> dict[tuple[str, ...], tuple[str, ...]]:
    """Each value's labels, with keys such as "drug_mean" and "placebo_mean" taken apart."""
    labels = {label for value in values for label in value.labels}
    uses = Counter(word for label in labels for word in set(label.split("_")))

    def split(label: str) -> list[str]:
        words = label.split("_")
        return words if any(uses[word] > 1 for word in words) else [label]

    return {v.labels: tuple(tag for label in v.labels for tag in split(label)) for v in values}


def _misplaced(
    text: str,
    held: dict[Quantity, list[str]],
    named: list[LabelSpan],
    figures: list[Quantity],
    groups: set[str],
    pair: bool = False,
) -> dict[Quantity, str]:
    numbers = [figure for figure in figures if not figure.date]
    named = [m for m in named if not any(f.start <= m.start < f.end for f in numbers)]
    # In "after 1 July" the word is no label, though the code may have an "after".
    dated = {match.start() - 1 for match, _ in dates.find(text)}
    named = [m for m in named if m.end not in dated or m.label not in ("before", "after")]
    # "Compared to pro, free is high (34% vs 10%)" names the second figure's label first.
    named = [
        mention
        for mention in named
        if not (_CONTRAST.search(text[: mention.start]) and text[mention.end :].startswith(","))
    ]
    # In "0.15 (p = 0.32)" the label is the second figure's, and no other's.
    equated = {m: said.end() for m in named if (said := _EQUATION.match(text, m.end))}
    starts = {figure.start for figure in held}
    named = [m for m in named if m not in equated or equated[m] in starts]
    order = [label for label, _ in groupby(mention.label for mention in named)]
    stated = [labels for labels, _ in groupby(held.values())]
    if len(order) == len(stated) and all(a in b for a, b in zip(order, stated, strict=True)):
        return {}
    owners, guessed = _owners(text, named, held, figures)
    lost = {f: owner for f, owner in owners.items() if owner and not set(owner) & set(held[f])}
    for figure in _in_listed_order(text, named, held) if lost else ():
        lost.pop(figure, None)
    wrong = {}
    for figure, owner in lost.items():
        own = held[figure][0]
        mutual = any(own in lost[other] and owner[-1] in held[other] for other in lost)
        # A key that the code made up, such as "total", is often just a word in the sentence.
        # "A median of 83", where the median is the other figure, which nothing else names.
        titled = (
            pair
            and sum(map(bool, owners.values())) == 1
            and any(
                _TITLE.fullmatch(text[mention.end : figure.start])
                for mention in named
                if mention.end <= figure.start
            )
        )
        is_plain = figure not in guessed and not _in_one_clause(text, figure, own, named)
        if mutual or titled or ({own, owner[-1]} <= groups and is_plain):
            wrong[figure] = f"{figure.text} is the value for {own!r}, not for {owner[-1]!r}"
    return wrong


def _in_one_clause(text: str, figure: Quantity, label: str, named: list[LabelSpan]) -> bool:
    """Whether a figure shares a clause with this label, and with no other number."""
    for mention in (mention for mention in named if mention.label == label):
        start, end = min(mention.end, figure.end), max(mention.start, figure.start)
        between = text[start:end]
        if not (
            _CLAUSE_END.search(between) or _OTHERS.search(between) or re.search(r"\d", between)
        ):
            return True
    return False


def _in_listed_order(
    text: str, named: list[LabelSpan], held: dict[Quantity, list[str]]
) -> set[Quantity]:
    """Figures that follow a list of their labels in turn: "A and B are 1 and 2, or 3 and 4"."""
    fitting: set[Quantity] = set()
    for size in range(2, min(len(named), len(held)) + 1):
        for start in range(len(named) - size + 1):
            listed = named[start : start + size]
            if all(_LISTS.fullmatch(text, a.end, b.start) for a, b in pairwise(listed)):
                later = [figure for figure in held if figure.start >= listed[-1].end]
                turns = zip(later, cycle(listed))
                run = [f for f, _ in takewhile(lambda turn: turn[1].label in held[turn[0]], turns)]
                fitting |= {*run[: len(run) - len(run) % size]}
    return fitting


def _owners(
    text: str, named: list[LabelSpan], labels: dict[Quantity, list[str]], figures: list[Quantity]
) -> tuple[dict[Quantity, list[str]], set[Quantity]]:
    """The labels that a reader could take each figure to be about, and where that is a guess."""
    owners: dict[Quantity, list[str]] = {}
    guessed: set[Quantity] = set()
    held = list(labels)
    free = list(named)
    # "A and B: 1 and 2", or "1 and 2 for A and B".
    items: list[Quantity | LabelSpan] = sorted([*named, *held], key=lambda item: item.start)
    runs = [list(run) for _, run in groupby(items, key=type)]
    order = [label for label, _ in groupby(mention.label for mention in named)]
    if len(runs) == 2 and len(order) == len(held) > 1:
        # "March fell from February, 182 to 166" puts its figures in order of time.
        joint = text[held[0].end : held[1].start].strip()
        moves = joint in ("→", "->") or bool(_TO.fullmatch(joint) and not _BEATS.search(text))
        # In "36 of 78 birds fledged" the labels are no list, and the part comes before its whole.
        moves |= bool(PART_OF.fullmatch(text, held[0].end, held[1].start))
        # In "loss is lowest at epoch 23, at 0.35" the last label is the first figure's.
        moves |= text[named[-1].end : held[0].start] == " "
        apart = any(named[0].end <= f.start < named[-1].start for f in figures if not f.is_year)
        listed = len(figures) == len(held) or (len(named) == len(held) and not apart)
        pairs = zip(held, order, strict=True)
        return {figure: [label] for figure, label in pairs if listed and not moves}, guessed
    for figure in held:
        following = next((mention for mention in free if mention.start >= figure.end), None)
        if following and _is_attached(text, figure, following, figures):
            owners[figure] = [following.label]
            free.remove(following)
    owners = _by_pairs(text, free, [figure for figure in held if figure not in owners]) | owners
    for figure in held:
        since = max((other.end for other in held if other.end <= figure.start), default=0)
        earlier = [m for m in free if since <= m.start and m.end <= figure.start]
        clause = [m for m in earlier if not _CLAUSE_END.search(text[m.end : figure.start])]
        owners.setdefault(figure, [mention.label for mention in clause or earlier])
        # With nothing before it, a figure goes with the rest of its clause: "35% earn under 25k".
        later = next((mention for mention in free if mention.start >= figure.end), None)
        if not later or _EQUATION.match(text, later.end):
            continue
        if any(text[later.end : other.start] == " " for other in held):
            continue  # the label is the title of the figure after it: "9 (next highest 4)"
        if not owners[figure] and not _CLAUSE_END.search(text[figure.end : later.start]):
            owners[figure] = [later.label]
            # One figure and one label leave little room for another reading.
            if len(named) > 1 or len(held) > 1 or _OTHERS.search(text):
                guessed.add(figure)
            free.remove(later)
    return owners, guessed


def _by_pairs(
    text: str, named: list[LabelSpan], figures: list[Quantity]
) -> dict[Quantity, list[str]]:
    """In "A is slower than B (7 vs 4) but cheaper ($4 vs $5)", each pair is A's and then B's."""
    owners = {}
    for left, right in pairwise(figures):
        moves = text[left.end : right.start] == " to "
        before = [mention for mention in named if mention.end <= left.start]
        earlier = [label for label, _ in groupby(mention.label for mention in before)]
        if len(before) == 1 and " than " in text[: before[0].start]:
            earlier.insert(0, "")  # the subject goes by another name than the data's
        if len(earlier) == 2 and (moves or _VERSUS.fullmatch(text, left.end, right.start)):
            # "From 7 to 4" goes by time, whichever was named first.
            owners[left], owners[right] = (
                (earlier, earlier) if moves else (earlier[:1], earlier[1:])
            )
    return {figure: [*filter(None, labels)] for figure, labels in owners.items()}


def _is_attached(text: str, figure: Quantity, mention: LabelSpan, figures: list[Quantity]) -> bool:
    """Whether the label belongs to the figure before it: "714 web orders", "7% on placebo"."""
    between = text[figure.end : mention.start]
    if text[mention.end :].startswith(" ± ") or _EQUATION.match(text, mention.end):
        return False  # "21 ± 16 (mean ± SD)", "0.15 (p = 0.32)"
    is_bare = between == " " or between.endswith(" (")
    if is_bare and any(0 <= f.start - mention.end <= 2 for f in figures):
        return False  # "North 392 South 336"
    if any(text[mention.end : f.start] in ("'s ", "’s ") for f in figures):
        return False  # "to 12 from January's 15"
    return bool(_ATTACHED.fullmatch(between)) and not _CLAUSE_END.search(between)
