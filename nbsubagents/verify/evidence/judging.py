"""Gives a code claim its verdict, and tells the agent what to do about a failure."""

import re
from dataclasses import replace

from nbsubagents.schema.report import Verdict
from nbsubagents.verify.code.labels import mentions
from nbsubagents.verify.code.parameters import parameters
from nbsubagents.verify.code.statement import Statement
from nbsubagents.verify.english.wording import is_english
from nbsubagents.verify.evidence.constants import loosely_tested, misused, undeclared, untested
from nbsubagents.verify.evidence.qualities import judge_words
from nbsubagents.verify.numbers.figures import Quantity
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
        detail = f"{'; '.join(problems)}. The code gives {shown}."
        return contradicted(detail) if is_english(text) else _not_english(shown)
    for figure, values in matched:
        if figure.denied and values == result.values:
            return contradicted(f"The code gives {shown}, which the text denies.")
    if denied := [figure for figure, _ in matched if figure.denied]:
        return _denial(denied, shown)
    if figures := loosely_tested(statement):
        return unsupported(
            f"The test is too loose to show {listed(figures)}: it would pass for other values too."
            "\nReturn the number itself."
        )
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
    judged = Assessment(Verdict.REPRODUCED) if matched or found else judge_words(statement, shown)
    is_refuted = judged.verdict is Verdict.CONTRADICTED
    return _not_english(shown) if is_refuted and not is_english(text) else judged


def _unnamed(sentence: Sentence) -> str | None:
    """The name in a returned `(name, number)`, if neither the text nor the data has it."""
    result, code = sentence.result, sentence.code
    if len(result.names) != 1 or len(result.values) > 2:
        return None
    name = result.names[0]
    known = name in code.strings or name in sentence.categories
    return None if known or mentions(sentence.text, [name], code) else name


def _unaccounted(statement: Statement, shown: str) -> Assessment:
    """Contradicts a figure only where the code returned another value in its place."""
    loose, values = statement.loose, statement.result.values
    constants = [Value(number, percent=True, unsigned=True) for number in statement.typed]
    if typed := [f for f in loose if any(states(f, constant) for constant in constants)]:
        return unsupported(
            f"{listed(typed)} is typed into the code, not computed from the data.\nCompute it."
        )
    names, is_count = statement.result.names, loose[0].after.endswith("s") and not loose[0].is_year
    if (
        not values
        and len(names) > 1
        and is_count
        and statement.counts(replace(loose[0], value=len(names)))
    ):
        return contradicted(f"The code gives {shown}: that is {len(names)}, not {listed(loose)}.")
    if not values:
        return unsupported(
            f"The code gives {shown}, which does not show {listed(loose)}.\n"
            "Return the number itself."
        )
    if not is_english(statement.text) and all(_has_digits_of(f, values) for f in loose):
        return _not_english(shown)
    if all(figure.denied for figure in loose):
        return _denial(loose, shown)
    figure = loose[0]
    unsigned = replace(figure, value=abs(figure.value), signed=False, direction=0, magnitude=True)
    if any(states(unsigned, v) and not states(figure, v) for v in values):
        is_plain = re.search(r"(?:[=:]|\b(?:is|was|of|at)) ?$", statement.text[: figure.start])
        # With "A outsold B by 5", the sign of a difference hangs on words that are not listed.
        has_sign = figure.direction or figure.signed or figure.is_loss
        if has_sign or is_plain or not statement.code.differences:
            return contradicted(
                f"The code gives {shown}, whose sign disagrees with {figure.text} as worded.\n"
                "Correct the direction, or return the change as new minus old."
            )
        return unsupported(
            f"The code gives {shown}, and the checker cannot tell whether the words around "
            f"{figure.text} make it negative.\nWrite the sign, or return the size."
        )
    if figure.unit == "%" and any(states(figure, replace(v, percent=True)) for v in values):
        return contradicted(
            f"The code gives {shown}, which is not {figure.text}.\n"
            "Return a percentage as a fraction, or times 100."
        )
    # A figure that is also a parameter, such as "week 12", may match a value only by chance.
    known = parameters(statement.code)
    certain = [f for f, _ in statement.matched if not any(p.covers(f) for p in known)]
    spare = statement.unstated() or (values if len(certain) < len(values) else [])
    if any(_could_be_for(figure, value) for figure in loose for value in spare):
        return contradicted(
            f"The code gives {shown}, not {listed(loose)}.\n"
            "State the value as it rounds to the digits you show."
        )
    return unsupported(
        f"The code gives {shown}, which does not include {listed(loose)}.\nReturn every figure "
        "that the text states, differences and ratios too, or leave it out."
    )


def _could_be_for(figure: Quantity, value: Value) -> bool:
    """A date is no wrong statement of an amount, and an amount is none of a date."""
    if figure.is_year:
        return bool(value.date) or 1000 <= value.number < 10_000
    if value.date or not figure.date:
        return bool(value.date) == bool(figure.date)
    return bool(figure.parts) or (figure.date.hour is not None and value.number in range(24))


def _has_digits_of(figure: Quantity, values: list[Value]) -> bool:
    """Whether it would state a value with another sign, decimal mark or scale: "1,2 Mio."."""
    digits = re.sub(r"\D", "", figure.text).lstrip("0")[:15] or "0"
    leading = (f"{abs(value.number):.{len(digits) - 1}e}" for value in values)
    return any(text.partition("e")[0].replace(".", "") == digits for text in leading)


def _not_english(shown: str) -> Assessment:
    return unsupported(
        f"The code gives {shown}. The text is not in English, so the checker cannot tell whether "
        "it says the same.\nState the value in plain digits, with its sign."
    )


def _denial(figures: list[Quantity], shown: str) -> Assessment:
    return unsupported(
        f"The code gives {shown}. The text denies {listed(figures)}, and the checker cannot test "
        "a denial.\nSay what the value is."
    )
