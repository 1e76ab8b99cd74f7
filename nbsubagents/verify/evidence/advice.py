"""Tells the agent what to do about figures that its code does not account for."""

from collections.abc import Sequence
from dataclasses import replace

from nbsubagents.schema.report import Verdict
from nbsubagents.verify.numbers.figures import Figure
from nbsubagents.verify.numbers.matching import Value, states
from nbsubagents.verify.results import Result
from nbsubagents.verify.verdicts import Judgement, listed


def unaccounted(
    loose: list[Figure], matched: int, result: Result, constants: Sequence[float], shown: str
) -> Judgement:
    typed = [
        f for f in loose if any(states(f, Value(n, percent=True, unsigned=True)) for n in constants)
    ]
    if typed:
        return Judgement(
            Verdict.UNSUPPORTED,
            f"{listed(typed)} is typed into the code, not computed from the data.\nCompute it.",
        )
    if not result.values and [answer for _, answer in result.answers] == [True]:
        return Judgement(
            Verdict.UNSUPPORTED,
            f"The code gives True, which does not show {listed(loose)}.\nReturn the number itself.",
        )
    return Judgement(
        Verdict.CONTRADICTED, f"The code gives {shown}, {_advice(loose, matched, result.values)}"
    )


def _advice(loose: list[Figure], matched: int, values: list[Value]) -> str:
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
