"""Judges words that are bound to a test, such as [over 50%]`=share > 0.5`."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

import regex

from nbsubagents.schema.report import Verdict
from nbsubagents.verify.bound.reading.amounts import HALF, stated_numerals
from nbsubagents.verify.bound.reading.clues import Clues, literals, number_at
from nbsubagents.verify.bound.reading.numerals import Numeral, with_unit
from nbsubagents.verify.bound.reading.outcome import HOLDS, Match, Reading, holds_if, unsure

_FALSE = Match(
    Verdict.CONTRADICTED,
    advice="Words must be bound to a test that is true. Change the words and the test to what the "
    "data shows; for a denial, bind the denial, as in [no gaps]`=not gaps.any()`.",
)
_LOOSE = unsure(
    "The test does not pin down the number in the figure.",
    "Bind the number to its value, as in [0.62]`=x`. For a bound, put it inside the brackets and "
    "test the same number, as in [over 50%]`=share > 0.5`.",
)
_SIDES: dict[type, str] = {ast.Lt: "<", ast.LtE: "<", ast.Gt: ">", ast.GtE: ">", ast.Eq: "="}
_METHODS = {"lt": "<", "le": "<", "gt": ">", "ge": ">", "eq": "="}
_REVERSED = {"<": ">", ">": "<", "=": "="}


def compare_test(text: str, result: bool, reading: Reading) -> Match:
    if text.lower() in ("true", "false"):
        return holds_if(text.lower() == str(result).lower())
    if not result:
        return _FALSE
    found = stated_numerals(text, reading) if re.search(r"\d", text) else []
    if not found:
        return HOLDS
    tests_a_negative = any(isinstance(node, ast.USub) for node in reading.clues.nodes)
    if any(numeral.sign < 0 for numeral in found) and not tests_a_negative:
        return _LOOSE
    around = text[: found[0].start] + text[found[-1].end :]
    is_worded = bool(regex.search(r"\p{L}{2}|\p{Han}|\+", around)) or len(found) > 1
    last = found[-1]
    if reading.after and not (last.scale or last.share):
        last = with_unit(replace(last, end=0), reading.after, reading.decimal)
    found[0] = replace(found[0], hedge=found[0].hedge or reading.before)
    is_pinned = (_is_tested(n, _sizes(n, last), is_worded, reading.clues) for n in found)
    return HOLDS if all(is_pinned) else _LOOSE


def _sizes(numeral: Numeral, last: Numeral) -> set[Decimal]:
    """How code may spell the numeral, which may share the unit of the last one."""
    powers = {0, numeral.scale, numeral.share, last.scale, last.share}
    if numeral.scale and not numeral.may_be_unit:
        powers = {numeral.scale}
    sizes = {numeral.digits.scaleb(power) for power in powers}
    if numeral.share:  # "over 20% more" is a > 1.2 * b
        sizes |= {1 + sign * numeral.digits.scaleb(numeral.share) for sign in (1, -1)}
    return sizes


def _is_tested(numeral: Numeral, sizes: set[Decimal], is_worded: bool, clues: Clues) -> bool:
    tolerances = [limit for centre, limit in _closeness(clues) if centre in sizes]
    if tolerances:
        return min(tolerances) <= numeral.step.scaleb(numeral.scale + numeral.share) * HALF
    logic = _logic(clues)
    if any(isinstance(node, ast.Or | ast.BitOr) for node in logic):
        return False
    sides = {side for side, number in _comparisons(logic, clues) if number in sizes}
    if "=" in sides:
        return True
    if numeral.hedge in ("<", ">"):
        is_denied = any(isinstance(node, ast.Not | ast.Invert) for node in logic)
        if sides:
            return (_REVERSED[numeral.hedge] if is_denied else numeral.hedge) in sides
        tests = (part for node in logic if isinstance(node, ast.Compare) for part in ast.walk(node))
        return not sizes.isdisjoint(literals(tests))  # [more than 2×]`=a > 2 * b`
    if numeral.hedge or not is_worded:
        return False
    # Among words, a number may also say what was tested: [rose in 2020]`=s[2020] > s[2019]`.
    is_label = str(numeral.digits) in clues.background.labels
    return is_label or not sizes.isdisjoint(literals(clues.nodes))


def _logic(clues: Clues) -> list[ast.AST]:
    """The test down to its comparisons, through its variables, and without what they compare."""
    nodes, definitions = clues.trees[:1], clues.background.definitions
    seen: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in definitions and node.id not in seen:
            seen.add(node.id)
            nodes.append(definitions[node.id])
        elif not isinstance(node, ast.Compare):
            nodes.extend(ast.iter_child_nodes(node))
    return nodes


def _number(node: ast.AST, clues: Clues) -> Decimal | None:
    if isinstance(node, ast.Name):
        node = clues.background.definitions.get(node.id, node)
    return number_at(node)


def _comparisons(logic: list[ast.AST], clues: Clues) -> Iterator[tuple[str, Decimal | None]]:
    """Each number that something is compared with, and on which side of it that must lie."""
    for node in logic:
        match node:
            case ast.Compare(left, operators, rights):
                for a, operator, b in zip([left, *rights], operators, rights, strict=False):
                    if side := _SIDES.get(type(operator)):
                        yield from _limits(side, b, clues)
                        yield from _limits(_REVERSED[side], a, clues)
            case ast.Call(ast.Attribute(attr=method), [limit]) if method in _METHODS:
                yield from _limits(_METHODS[method], limit, clues)


def _limits(side: str, node: ast.AST, clues: Clues) -> Iterator[tuple[str, Decimal | None]]:
    if isinstance(node, ast.Constant | ast.Tuple | ast.List | ast.Set):
        yield from ((side, number) for number in literals(ast.walk(node)))
        return
    yield side, _number(node, clues)
    if isinstance(node, ast.UnaryOp):  # "fell over 5%" is change < -0.05
        yield _REVERSED[side], _number(node, clues)


def _closeness(clues: Clues) -> Iterator[tuple[Decimal | None, Decimal]]:
    """The centre and the tolerance of each test such as abs(x - 0.6) < 0.1."""
    anything = Decimal("Infinity")
    for node in clues.nodes:
        match node:
            case ast.Compare(ast.Call(func, args), [ast.Lt() | ast.LtE()], [limit]):
                inner = args[0] if args else getattr(func, "value", None)
                if _called(func) in ("abs", "fabs") and isinstance(inner, ast.BinOp):
                    for side in (inner.left, inner.right):
                        yield _number(side, clues), _number(limit, clues) or anything
            case ast.Call(func, args, keywords) if _called(func) in ("isclose", "allclose"):
                given = [*args[2:], *(keyword.value for keyword in keywords)]
                is_relative = len(args) > 2 or any((k.arg or "").startswith("r") for k in keywords)
                limits = [_number(limit, clues) or anything for limit in given]
                for side in args[:2]:
                    centre = _number(side, clues)
                    factor = max(centre or 0, 1) if is_relative else 1
                    yield centre, max(limits, default=Decimal(0)) * factor


def _called(function: ast.AST) -> str:
    return str(getattr(function, "id", None) or getattr(function, "attr", ""))
