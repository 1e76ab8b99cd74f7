"""Checks that a number from the code or the brief is not passed off as a finding."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from nbsubagents.verify.code.source import Code, literal_number
from nbsubagents.verify.code.statement import Statement
from nbsubagents.verify.english.vocabulary import WORDS
from nbsubagents.verify.english.wording import NEGATION
from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.numbers.matching import ABOUT, Value, repeats, states

_DECLARES = re.compile(rf"(?i)\b(?:{WORDS['settings']})")
_LEAVES_OUT = re.compile(rf"(?i)\b(?:{WORDS['leaves_out']})")
_SIZE = re.compile(r"len\(\w+\)|\w+(?:\.\w+|\['\w+'\])?\.(?:shape\[0\]|height|size|count\(\))")
_USUAL_NUMBERS = (0, 0.5, 1, 2, 7, 12, 24, 32, 52, 60, 100, 273.15, 365, 1e3, 1e4, 1e5, 1e6)


def misused(statement: Statement) -> Iterator[str]:
    """Finds a threshold that the text puts on the wrong side, or states as if it were a result."""
    text, matched, settings = statement.text, statement.matched, statement.settings
    none_left = any(not value.number for _, found in matched for value in found)
    for figure, parameter in settings:
        if figure.date or figure.is_year or not (parameter or repeats(figure, statement.given)):
            continue
        if parameter and {parameter.keeps, figure.bound[:1]} == {"<", ">"}:
            both_sides = sum(other.value == figure.value for other, _ in settings) > 1
            if not (none_left or both_sides or NEGATION.search(text) or _LEAVES_OUT.search(text)):
                yield f"The code keeps what is on the other side of {figure.text}"
        opens = not (figure.start or figure.unit) and parameter and parameter.role == "threshold"
        is_stated = opens or figure.before in ("is", "was", "are", "were")
        is_declared = figure.bound or figure.modifies or _DECLARES.search(text)
        if is_stated and not is_declared and matched and statement.unstated():
            yield f"{figure.text} is a setting, not a result"


def untested(statement: Statement) -> list[Quantity]:
    """Figures that a bare True does not establish: `rate > 0.2` does not make the rate 20%."""
    return [
        figure
        for figure, parameter in statement.settings
        if parameter and parameter.tested not in ("", "=") and figure.value
        if figure.bound[:1] != parameter.tested and not figure.ends_range
    ]


def undeclared(statement: Statement) -> Iterator[float]:
    """Numbers in the code that decide its result, and that neither text nor brief mentions."""
    declared = [*statement.given, *(figure for figure, _ in statement.settings)]
    exact = [replace(figure, bound="", direction=0) for figure in declared]
    code, sizes = statement.code, statement.result.sizes
    for part in code.parts(sizes[0]) if sizes else [code]:
        for number in map(literal_number, _decisive(part)):
            if number is not None and number not in (*_USUAL_NUMBERS, *statement.typed):
                values = [Value(n, percent=True) for n in (number, abs(1 - number))]
                if not any(states(figure, value) for figure in exact for value in values):
                    yield number


def _decisive(code: Code) -> list[ast.expr]:
    """The places where a literal could make the result anything: `x + 37`, `412 / n`."""
    terms = list(_terms(code, code.result, divides=False))
    if all(literal_number(t) is not None or _SIZE.fullmatch(ast.unparse(t)) for t, _ in terms):
        return [term for term, divides in terms if not divides]
    match code.result:
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return [code.unwrapped(left), code.unwrapped(right)]
    return []


def _terms(
    code: Code, node: ast.expr, divides: bool, depth: int = 6
) -> Iterator[tuple[ast.expr, bool]]:
    """Each operand of the arithmetic in `node`, and whether it is a divisor."""
    node = code.unwrapped(node)
    if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Pow) and depth:
        yield from _terms(code, node.left, divides, depth - 1)
        divides |= isinstance(node.op, ast.Div | ast.FloorDiv | ast.Mod)
        yield from _terms(code, node.right, divides, depth - 1)
    else:
        yield node, divides


def loosely_tested(statement: Statement) -> list[Quantity]:
    """Figures shown more precisely than they are tested, as 0.6 is by `abs(x - 0.6) < 0.1`."""
    said = {p.value.number for _, p in statement.settings if p}
    return [
        figure
        for figure, parameter in statement.settings
        if parameter and parameter.tolerance and parameter.tolerance not in said
        if figure.bound[:1] not in ("<", ">") and figure.value and not figure.is_year
        # As shares of the figure, since the code may have 0.6 for its "60%".
        for allowed in [max(figure.step / 2 / abs(figure.value), ABOUT * bool(figure.bound))]
        if parameter.tolerance > allowed * abs(parameter.value.number) * (1 + 1e-9)
    ]
