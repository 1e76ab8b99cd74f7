"""Judges code claims that state no number: names, rankings, yes or no, none at all."""

import re

from nbsubagents.schema.report import Verdict
from nbsubagents.verify.code.labels import mentions
from nbsubagents.verify.code.returned import Returned
from nbsubagents.verify.code.source import Code
from nbsubagents.verify.code.statement import Statement
from nbsubagents.verify.english.phrases import is_convention
from nbsubagents.verify.english.polarity import SUPERLATIVE, sense
from nbsubagents.verify.english.wording import NEGATION, WHOLE, trend
from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.verdicts import Assessment, contradicted, listed, unsupported

_OF_CHANGE = re.compile(r"\b(?:trend|chang|differ|pattern)")


def judge_words(statement: Statement, shown: str) -> Assessment:
    settings = [figure for figure, _ in statement.settings]
    holds = _holds(statement, settings)
    if holds:
        return Assessment(Verdict.REPRODUCED)
    amounts = [f for f in settings if not (f.is_year or f.date or is_convention(f))]
    if amounts and holds is None:
        return contradicted(
            f"The code gives {shown}, which the text does not state; {listed(amounts)} is not "
            "its result."
        )
    if holds is None:
        return unsupported(
            f"The code gives {shown}, which the text does not state.\nPut the value in the text."
        )
    return contradicted(f"The code gives {shown}, which is not what the text says.")


def _holds(statement: Statement, settings: list[Quantity]) -> bool | None:
    """Whether the value bears the text out, or None if the text says nothing about the value."""
    text, result, code = statement.text, statement.result, statement.code
    if result.answers:
        return True  # the rule for answers found nothing against it
    if result.names:
        named = {mention.label for mention in mentions(text, result.names, code)}
        if result.values:
            return _ranks(text, result, code) if len(result.names) > 1 else bool(named)
        return named == set(result.names) or (not named and any(map(statement.counts, settings)))
    numbers = [value.number for value in result.values if not value.date]
    if len(numbers) > 1 and (ranks := _ranks(text, result, code)) is not None:
        return ranks
    is_shortlist = code.mentions(r"nlargest|nsmallest|sort.*head\(") and SUPERLATIVE.search(text)
    if is_shortlist and {m.label for m in mentions(text, result.labels, code)} == {*result.labels}:
        return bool(result.labels) or None
    periods = [str(value.number) for value in result.values if not value.date]
    periods += [
        f"{v.date.year}-{v.date.month:02}" for v in result.values if v.date and v.date.month
    ]
    if periods and len(mentions(text, periods, code)) >= len(periods):
        return True  # "March", for a month of 3
    if len(numbers) < len(result.values):
        return None
    if "significan" in text and len(numbers) == 1 and code.mentions(r"pvalue|\bp\b"):
        levels = [figure.value / (100 if figure.unit == "%" else 1) for figure in settings]
        denied = bool(NEGATION.search(text) or "insignifican" in text)
        return (numbers[0] < min(levels, default=0.05)) != denied
    # "No trend" is not refuted by a slope of 0.01, as "no gaps" is by a count of 3.
    is_amount = len(numbers) == 1 and result.values[0].unsigned
    is_count = all(isinstance(number, int) for number in numbers) and not _OF_CHANGE.search(text)
    if NEGATION.search(text) and any(numbers) and not (is_amount or is_count):
        return None
    return _describes(text, numbers, settings)


def _describes(text: str, numbers: list[float], settings: list[Quantity]) -> bool | None:
    none, whole = NEGATION.search(text), WHOLE.search(text)
    if not any(numbers):
        return True if none or whole else None
    if whole and not none and set(numbers) <= {1, 100} and isinstance(numbers[0], float):
        return True
    if none:
        return False
    if len(numbers) == 1 and not settings and (direction := trend(text)):
        return (numbers[0] > 0) == (direction > 0)
    return None


def _ranks(text: str, result: Returned, code: Code) -> bool | None:
    """Checks "North is highest" and "free churns more than pro" against labelled values."""
    by_label = {value.labels[0]: value.number for value in result.values if value.labels}
    named = list(dict.fromkeys(m.label for m in mentions(text, by_label, code)))
    if len(by_label) != len(result.values) or not named or NEGATION.search(text):
        return None
    senses = [sense(word, text, code.source) for word in SUPERLATIVE.finditer(text.lower())]
    if len(senses) == len(named) and all(senses):
        ends = [(max if asked > 0 else min)(by_label.values()) for asked in senses]
        return ends == [by_label[label] for label in named]
    if len(named) == 2 and re.search(r"\bthan\b", text) and (direction := trend(text)):
        return (by_label[named[0]] - by_label[named[1]]) * direction > 0
    return None
