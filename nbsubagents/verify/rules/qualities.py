"""Judges code claims that state no number: names, rankings, yes or no, none at all."""

import re

from nbsubagents.schema.report import Verdict
from nbsubagents.verify.code import Code
from nbsubagents.verify.english.labels import mentions
from nbsubagents.verify.english.polarity import SUPERLATIVE, sense
from nbsubagents.verify.english.wording import NEGATION, trend
from nbsubagents.verify.numbers.figures import Figure
from nbsubagents.verify.results import Result
from nbsubagents.verify.verdicts import Judgement, listed

_WHOLE = re.compile(
    r"\b(?:all|every|each|always|unique|complete|clean|match(?:es)?|equals?|identical|consistent"
    r"|same|unchanged|empty)\b",
    re.IGNORECASE,
)
_NOT = re.compile(r"\bnot\b|n['’]t\b", re.IGNORECASE)


def wrong_answer(text: str, result: Result, code: Code) -> list[str]:
    """A True, a False or a sign that goes against the text."""
    negated = bool(NEGATION.search(text))
    signs = set(re.findall(r"\b(positive|negative)(?:ly)? (?:correl|assoc|relat)", text.lower()))
    agreeing = [value for value in result.values if (value.number < 0) == ("negative" in signs)]
    if len(signs) == 1 and result.values and not (negated or agreeing):
        return [f"The relation is not {signs.pop()}"]
    if code.asks_for_any and len(result.answers) == 1:
        found = result.answers[0][1]
        agrees = found != negated or (not found and _WHOLE.search(text))
        return [] if agrees else [f"The check finds {'some' if found else 'none'}"]
    if code.mentions(r"is_unique$") and result.answers == [((), True)] and not negated:
        return ["The values are unique"] if re.search(r"(?i)duplicat|repeat", text) else []
    failed = [labels for labels, answer in result.answers if not answer]
    if not failed or any(len(labels) > 1 for labels in failed) or len(result.names) > 1:
        return []  # a False among the cells of a table is just data
    alone = len(result.answers) == 1 and not result.values
    denied = _NOT.search(text) and not code.mentions("== 0$") if alone else negated
    return [] if denied else ["The check is False (write it so that True confirms the claim)"]


def judge_words(
    text: str, result: Result, code: Code, settings: list[Figure], counted: bool, shown: str
) -> Judgement:
    holds = _holds(text, result, code, settings, counted)
    if holds:
        return Judgement(Verdict.REPRODUCED)
    if settings and holds is None:
        return Judgement(
            Verdict.CONTRADICTED,
            f"The code gives {shown}, which the text does not state; {listed(settings)} is not "
            "its result.",
        )
    if holds is None:
        return Judgement(
            Verdict.UNSUPPORTED,
            f"The code gives {shown}, which the text does not state.\nPut the value in the text.",
        )
    return Judgement(
        Verdict.CONTRADICTED, f"The code gives {shown}, which is not what the text says."
    )


def _holds(
    text: str, result: Result, code: Code, settings: list[Figure], counted: bool
) -> bool | None:
    """None if the text says nothing that the value bears on."""
    if result.answers:
        return True  # `wrong_answer` found nothing against it
    if result.names:
        named = {mention.label for mention in mentions(text, result.names, code)}
        if result.values:
            return _ranks(text, result, code) if len(result.names) > 1 else bool(named)
        return named == set(result.names) or (counted and not named)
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
    return _describes(text, numbers, settings)


def _describes(text: str, numbers: list[float], settings: list[Figure]) -> bool | None:
    none, whole = NEGATION.search(text), _WHOLE.search(text)
    if not any(numbers):
        return True if none or whole else None
    if whole and not none and set(numbers) <= {1, 100} and isinstance(numbers[0], float):
        return True
    if none:
        return False
    if len(numbers) == 1 and not settings and (direction := trend(text)):
        return (numbers[0] > 0) == (direction > 0)
    return None


def _ranks(text: str, result: Result, code: Code) -> bool | None:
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
