"""What the code behind a value, and the labels of the data, say about how to read its figure."""

import ast
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from nbsubagents.schema.recipe import Proof
from nbsubagents.verify.bound.reading.vocabulary import name_key

_MAX_DEFINITIONS = 30  # followed from one expression


def parsed(code: str, mode: str = "exec") -> ast.AST | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # such as an invalid escape in a pattern
            return ast.parse(code, mode=mode)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def exact(number: float) -> Decimal:
    return Decimal(number) if isinstance(number, int) else Decimal(repr(number))


def number_at(node: ast.AST) -> Decimal | None:
    """The size of the number that a node spells out, as in 0.5, -3 or 10**6."""
    match node:
        case ast.Constant(value=bool()):
            return None
        case ast.Constant(value=int() as whole):
            return Decimal(whole)
        case ast.Constant(value=float() as number) if math.isfinite(number):
            return exact(number)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as operand):
            return number_at(operand)
        case ast.BinOp(ast.Constant(value=10), ast.Pow(), ast.Constant(value=int() as power)):
            return Decimal(10) ** power if power < 30 else None
    return None


def literals(nodes: Iterable[ast.AST]) -> Iterator[Decimal]:
    """The numbers among `nodes`, with those inside strings such as "age > 65"."""
    for node in nodes:
        if (number := number_at(node)) is not None:
            yield number
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from map(Decimal, re.findall(r"[0-9]+(?:\.[0-9]+)?", node.value))


class Background:
    """What all the figures of one report share, worked out once."""

    def __init__(self, proof: Proof) -> None:
        self.proof = proof

    @cached_property
    def steps(self) -> list[ast.AST]:
        """A query counts as an assignment of its literals, which are all that can be read here."""
        codes = (
            f"{step.query.into} = {step.query.literals!r}" if step.query else step.code
            for step in self.proof.recipe.steps
        )
        return [tree for code in codes if (tree := parsed(code))]

    @cached_property
    def definitions(self) -> dict[str, ast.AST]:
        """What was last assigned to each variable."""
        return {
            name.id: node.value
            for step in self.steps
            for node in ast.walk(step)
            if isinstance(node, ast.Assign)
            for target in node.targets
            for name in (target.elts if isinstance(target, ast.Tuple) else [target])
            if isinstance(name, ast.Name)
        }

    @cached_property
    def changes(self) -> dict[str, list[ast.AST]]:
        """What was later put into each variable, as by `t["share"] = ...` or `t *= 100`."""
        changes: dict[str, list[ast.AST]] = defaultdict(list)
        for node in (node for step in self.steps for node in ast.walk(step)):
            match node:
                case ast.AugAssign(ast.Name(name) | ast.Subscript(ast.Name(name))) | ast.Assign(
                    [ast.Subscript(ast.Name(name))]
                ):
                    changes[name].append(node.value)
        return dict(changes)

    @cached_property
    def labels(self) -> set[str]:
        return {name_key(str(label)) for label in self.proof.labels} - {""}


@dataclass
class Clues:
    expression: str = ""
    background: Background = field(default_factory=lambda: Background(Proof()))

    @cached_property
    def trees(self) -> list[ast.AST]:
        """The expression, then the definitions of its variables, and of theirs."""
        trees = [tree] if (tree := parsed(self.expression, "eval")) else []
        definitions, changes = self.background.definitions, self.background.changes
        seen: set[str] = set()
        for tree in trees:
            for name in (node.id for node in ast.walk(tree) if isinstance(node, ast.Name)):
                if name not in seen and len(trees) < _MAX_DEFINITIONS:
                    seen.add(name)
                    trees += [definitions[name]] if name in definitions else []
                    trees += changes.get(name, [])[-_MAX_DEFINITIONS:]
        return trees

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for tree in self.trees for node in ast.walk(tree)]

    @cached_property
    def numbers(self) -> set[Decimal]:
        return {number for node in self.nodes if (number := number_at(node)) is not None}

    @cached_property
    def _words(self) -> str:
        fields = ("id", "attr", "arg", "value")
        found = (getattr(node, name, None) for node in self.nodes for name in fields)
        return " ".join(word for word in found if isinstance(word, str)).lower()

    def mention(self, pattern: str) -> bool:
        """Whether a variable, attribute, keyword or string of the code matches."""
        return bool(re.search(pattern, self._words))

    @cached_property
    def is_percentage(self) -> bool:
        """Whether the expression's last operation multiplies by 100."""
        node = self._outermost()
        if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
            return False
        return 100 in (number_at(node.left), number_at(node.right))

    @cached_property
    def may_be_percentage(self) -> bool:
        return 100 in self.numbers or self.mention(r"pct(?!_change)|percent(?!ile)|%")

    @cached_property
    def is_fraction(self) -> bool:
        """Whether the code plainly computes a share, and never multiplies by 100."""
        if 100 in self.numbers:
            return False
        match self._outermost():
            case ast.Call(func=ast.Attribute(value=ast.Compare(), attr="mean")):
                return True
        return self.mention(r"\b(?:pct_change|normalize)\b")

    def _outermost(self) -> ast.AST | None:
        match self.trees:
            case [ast.Expression(body=ast.Name()), definition, *_]:
                return definition
            case [ast.Expression(body=body), *_]:
                return body
        return None
