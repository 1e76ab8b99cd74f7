"""Gives a code claim its verdict, and tells the agent what to do about a failure."""

from dataclasses import replace

from nbsubagents.schema.report import Verdict
from nbsubagents.verify.code.labels import mentions
from nbsubagents.verify.code.statement import Statement
from nbsubagents.verify.evidence.constants import misused, undeclared, untested
from nbsubagents.verify.evidence.qualities import judge_words
from nbsubagents.verify.numbers.matching import Value, states
from nbsubagents.verify.rules.all import rulings
from nbsubagents.verify.rules.sentence import Sentence
from nbsubagents.verify.verdicts import Assessment, contradicted, listed, unsupported


def judge(statement: Statement, peers: list[list[str]], shown: str) -> Assessment:
    """`shown` is the code's value, as the verdict's detail should show it."""
    if statement.loose:
        return _unaccounted(statement, shown)
    text, matched, result = statement.text, statement.matched, statement.result
    sentence = Sentence(text, statement.figures, matched, result, statement.code, peers)
    found = rulings(sentence)
    refuted = [ruling.otherwise for ruling in found if not ruling.holds]
    if problems := dict.fromkeys([*refuted, *misused(statement)]):
        return contradicted(f"{'; '.join(problems)}. The code gives {shown}.")
    if matched and (name := _unnamed(sentence)):
        return unsupported(
            f"The code also returns {name!r}, which the text does not name.\n"
            "Name it, or leave it out of the value."
        )
    if matched and (number := next(undeclared(statement), None)):
        return unsupported(
            f"The result rests on {number:g}, which is typed into the code.\n"
            "Compute that number, or say in the text what it is."
        )
    if not matched and (figures := untested(statement)):
        return unsupported(
            f"The code gives {shown}, which does not show {listed(figures)}.\n"
            "Return the number itself."
        )
    return Assessment(Verdict.REPRODUCED) if matched or found else judge_words(statement, shown)


def _unnamed(sentence: Sentence) -> str | None:
    """The name in a returned `(name, number)`, if neither the text nor the data has it."""
    result, code = sentence.result, sentence.code
    if len(result.names) != 1 or len(result.values) > 2:
        return None
    name = result.names[0]
    known = name in code.strings or name in sentence.categories
    return None if known or mentions(sentence.text, [name], code) else name


def _unaccounted(statement: Statement, shown: str) -> Assessment:
    loose, result, constants = statement.loose, statement.result, statement.typed
    typed = [
        f for f in loose if any(states(f, Value(n, percent=True, unsigned=True)) for n in constants)
    ]
    if typed:
        return unsupported(
            f"{listed(typed)} is typed into the code, not computed from the data.\nCompute it."
        )
    if not result.values and [answer for _, answer in result.answers] == [True]:
        return unsupported(
            f"The code gives True, which does not show {listed(loose)}.\nReturn the number itself."
        )
    return contradicted(f"The code gives {shown}, {_advice(statement)}")


def _advice(statement: Statement) -> str:
    loose, matched, values = statement.loose, len(statement.matched), statement.result.values
    figure = loose[0]
    unsigned = replace(figure, value=abs(figure.value), signed=False, direction=0, magnitude=True)
    if any(states(unsigned, v) and not states(figure, v) for v in values):
        return (
            f"whose sign disagrees with {figure.text} as worded.\nCorrect the direction, or "
            "return the change as new minus old."
        )
    if figure.unit == "%" and any(states(figure, replace(v, percent=True)) for v in values):
        return f"which is not {figure.text}.\nReturn a percentage as a fraction, or times 100."
    if matched and matched >= len(values):
        return (
            f"which does not include {listed(loose)}.\nReturn every figure that the text "
            "states, differences and ratios too, or leave it out."
        )
    return f"not {listed(loose)}.\nState the value as it rounds to the digits you show."
