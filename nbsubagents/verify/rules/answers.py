"""Tests a returned True, False or sign against what the text says."""

import re
from collections.abc import Iterator

from nbsubagents.verify.english.wording import NEGATION, WHOLE
from nbsubagents.verify.rules.sentence import Ruling, Sentence

_NOT = re.compile(r"\bnot\b|n['’]t\b", re.IGNORECASE)


def answers(sentence: Sentence) -> Iterator[Ruling]:
    text, result, code = sentence.text, sentence.result, sentence.code
    negated = bool(NEGATION.search(text))
    signs = set(re.findall(r"\b(positive|negative)(?:ly)? (?:correl|assoc|relat)", text.lower()))
    agreeing = [value for value in result.values if (value.number < 0) == ("negative" in signs)]
    failed = [labels for labels, answer in result.answers if not answer]
    if len(signs) == 1 and result.values and not (negated or agreeing):
        yield Ruling(False, f"The relation is not {signs.pop()}")
    elif code.asks_for_any and len(result.answers) == 1:
        found = result.answers[0][1]
        if found == negated and (found or not WHOLE.search(text)):
            yield Ruling(False, f"The check finds {'some' if found else 'none'}")
    elif code.mentions(r"is_unique$") and result.answers == [((), True)] and not negated:
        if re.search(r"(?i)duplicat|repeat", text):
            yield Ruling(False, "The values are unique")
    # A False among the cells of a table is just data.
    elif failed and all(len(labels) <= 1 for labels in failed) and len(result.names) <= 1:
        alone = len(result.answers) == 1 and not result.values
        if not (_NOT.search(text) and not code.mentions("== 0$") if alone else negated):
            yield Ruling(False, "The check is False (write it so that True confirms the claim)")
