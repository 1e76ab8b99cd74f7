"""Applies the wording rules to a sentence."""

from nbsubagents.verify.rules.answers import answers
from nbsubagents.verify.rules.attribution import swaps
from nbsubagents.verify.rules.comparisons import comparisons
from nbsubagents.verify.rules.directions import pairs, trends
from nbsubagents.verify.rules.names import names, periods
from nbsubagents.verify.rules.sentence import Rule, Ruling, Sentence
from nbsubagents.verify.rules.superlatives import superlatives

RULES: tuple[Rule, ...] = (swaps, pairs, superlatives, comparisons, trends, names, periods, answers)


def rulings(sentence: Sentence, rules: tuple[Rule, ...] = RULES) -> list[Ruling]:
    return [ruling for rule in rules for ruling in rule(sentence)]
