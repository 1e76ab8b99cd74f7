"""Cautions on the words around bound figures. They are guesses, and change no verdict."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from nbsubagents.schema.recipe import Proof
from nbsubagents.schema.report import Claim, Figure, Verdict
from nbsubagents.verify.code.returned import Returned
from nbsubagents.verify.code.source import Code
from nbsubagents.verify.code.statement import Matched
from nbsubagents.verify.english.wording import is_english, read
from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.numbers.matching import fits_sign
from nbsubagents.verify.rules.all import rulings
from nbsubagents.verify.rules.attribution import swaps
from nbsubagents.verify.rules.comparisons import comparisons
from nbsubagents.verify.rules.directions import pairs, trends
from nbsubagents.verify.rules.sentence import Ruling, Sentence
from nbsubagents.verify.rules.superlatives import superlatives
from nbsubagents.verify.verdicts import shown

# A longer sentence, or one with more figures, gets no cautions.
MAX_TEXT = 2000
MAX_FIGURES = 24


def wording_cautions(claim: Claim, proof: Proof) -> list[str]:
    """Where a sentence seems to swap groups, reverse a direction or misstate a ranking.

    Only reproduced figures are looked at, and only in English.
    """
    is_long = len(claim.text) > MAX_TEXT or len(claim.figures) > MAX_FIGURES
    if is_long or not is_english(claim.text):
        return []
    rules = (swaps, pairs, _signs, trends, superlatives, comparisons)
    try:
        found = [r for sentence in _sentences(claim, proof) for r in rulings(sentence, rules)]
    except Exception:  # the code is a model's, and advice is not worth failing a report for
        return []
    doubts = dict.fromkeys(ruling.otherwise for ruling in found if not ruling.holds)
    return [f"Check the wording: {doubt[0].lower()}{doubt[1:]}." for doubt in doubts]


def _sentences(claim: Claim, proof: Proof) -> Iterator[Sentence]:
    """The claim beside its own values, and then beside each set of rivals that they come from."""
    held = [f for f in claim.figures if f.verdict is Verdict.REPRODUCED]
    quantities = read(claim.text)
    placed = list(_placed(claim, quantities))
    categories = [[label for label in proof.labels if isinstance(label, str)]]

    own = [f for f in held if f.kind in ("number", "text")]
    if own:
        code = _code(own, proof, ", ".join(f"({figure.expression})" for figure in own))
        values = [figure.value for figure in own]
        result = Returned(values if len(own) > 1 else values[0], code, claim.text)
        yield Sentence(claim.text, quantities, _matched(placed, result), result, code, categories)

    by_rivals = defaultdict(list)
    for figure in held:
        if among := proof.values[figure.expression].among:
            by_rivals[tuple(among.items())].append(figure)
    for rivals, figures in by_rivals.items():
        code = _code(figures, proof, _container(figures[0].expression))
        result = Returned(dict(rivals), code, claim.text)
        matched = _matched([pair for pair in placed if pair[1] in figures], result)
        yield Sentence(claim.text, quantities, matched, result, code, categories)


def _placed(claim: Claim, quantities: list[Quantity]) -> Iterator[tuple[Quantity, Figure]]:
    """Each reproduced number, as it is read in the claim's text."""
    start = 0
    for figure in claim.figures:
        alone = re.compile(rf"(?<![\w.,]){re.escape(figure.text)}(?![.,]?\d)")
        times_bound = sum(other.text == figure.text for other in claim.figures)
        if len(alone.findall(claim.text)) > times_bound:
            continue  # the same number stands unbound too, so its place is a guess
        if found := alone.search(claim.text, start):
            start = found.end()
            inside = [n for n in quantities if n.start < found.end() and found.start() < n.end]
            if len(inside) == 1 and (figure.kind, figure.verdict) == ("number", Verdict.REPRODUCED):
                yield inside[0], figure


def _matched(placed: list[tuple[Quantity, Figure]], result: Returned) -> Matched:
    found = [(n, [v for v in result.values if v.number == figure.value]) for n, figure in placed]
    return [(quantity, values) for quantity, values in found if values]


def _code(figures: list[Figure], proof: Proof, last_line: str) -> Code:
    """The steps that the figures need, as the code of a claim that ends in `last_line`."""
    places = {place for figure in figures for place in proof.values[figure.expression].steps}
    return Code("\n".join([*(proof.recipe.steps[n].code for n in sorted(places)), last_line]))


def _container(expression: str) -> str:
    """The `rev` of `rev["North"]`. The choice of one label says nothing about the others."""
    node = ast.parse(expression.strip(), mode="eval").body
    return ast.unparse(node.value if isinstance(node, ast.Subscript) else node)


def _signs(sentence: Sentence) -> Iterator[Ruling]:
    """Finds a rise that is bound to a negative change, or a fall bound to a positive one."""
    for figure, values in sentence.matched:
        if figure.direction and not any(fits_sign(figure, value) for value in values):
            said, value = "rise" if figure.direction > 0 else "fall", shown(values[0].number)
            yield Ruling(False, f"{figure.text} is worded as a {said}, but its value is {value}")
