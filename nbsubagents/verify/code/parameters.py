"""The thresholds and arguments typed into a claim's code, which its text may mention."""

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from nbsubagents.verify.code.source import Code, literal_number
from nbsubagents.verify.numbers import dates
from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.numbers.matching import Value, is_score, states
from nbsubagents.verify.numbers.units import PARTS, SECONDS

Role = Literal[
    "threshold", "argument", "operand", "position", "seed", "format", "text", "percent", "median"
]

_THRESHOLDS = {"eq", "ne", "lt", "le", "gt", "ge", "between", "is_between", "isin", "is_in", "cut"}
_SYMBOLS = {ast.Lt: "<", ast.LtE: "<", ast.Gt: ">", ast.GtE: ">", ast.Eq: "="}
_POSITIONS = {"month", "week", "day", "hour", "quarter", "class", "cluster", "group", "fold", "row"}


@dataclass(frozen=True, eq=False)
class Parameter:
    """A number typed in the code, which may account for one figure of the text."""

    value: Value
    role: Role
    # How the code's last value compares something with it: "<", ">" or "=".
    tested: str = ""
    keeps: str = ""  # the side of it, "<" or ">", that the code's only comparison picks
    exceeded: bool = False  # it stands in `x > n`, which keeps "at least n + 1" and no less
    # If the result only tests that something is close to it: how far off that may be.
    tolerance: float = 0.0

    def covers(self, figure: Quantity) -> bool:
        exact = Quantity(
            figure.text, 0, 0, figure.value, 0.0, date=figure.date, signed=figure.value < 0
        )
        number = self.value.number
        if date := self.value.date:  # `< "2024-04-01"` ends on 31 March
            return states(exact, self.value) or states(exact, Value(date=date.day_before()))
        if figure.date:
            return states(exact, self.value)
        if self.role == "median":
            return figure.unit == "%" and figure.value == 50 and figure.after in ("of", "are")
        if self.role in ("format", "seed"):
            is_seed = self.role == "seed" and figure.before in ("seed", "state")
            return is_seed and number == exact.value
        if self.role == "position" and abs(number) < 32 and figure.before not in _POSITIONS:
            return False
        if figure.unit in PARTS:
            return self._covers_share(figure) or (
                is_score(figure) and abs(number) == figure.value > 2
            )
        if self.role == "operand" and number in (1, 100) and figure.before not in ("per", "of"):
            return False
        readings = [number, abs(number), -number if figure.signed else number]
        if figure.unit in SECONDS and self.role == "threshold":
            readings += [number * unit / SECONDS[figure.unit] for unit in SECONDS.values()]
            readings += [number / 12, round(number / 365, 1)] * (figure.unit == "year")
        if figure.bound and self.role == "threshold" and number == int(number) < 100:
            readings += [number + 1] * (figure.bound == ">=")
            readings += [number - 1] * (figure.bound == ">" and not self.exceeded)
        return any(states(exact, Value(reading)) for reading in readings)

    def _covers_share(self, figure: Quantity) -> bool:
        number = abs(self.value.number)
        if 0 < number < 2 and number != 1:
            # 0.25 is 25%; `test_size=0.2` leaves 80%; `* 1.1` adds 10%.
            shares = [number] + [abs(1 - number)] * (self.role in ("argument", "operand"))
            return any(
                abs(share * PARTS[figure.unit] - abs(figure.value)) < 1e-9 for share in shares
            )
        is_limit = bool(figure.bound) or figure.ends_range or figure.before == "the"
        is_limit = is_limit or isinstance(number, float)
        is_percent = self.role == "percent" or (self.role == "threshold" and is_limit)
        return is_percent and figure.value in (number, 100 - number * (self.role == "percent"))


def parameters(code: Code) -> list[Parameter]:
    finder = _ParameterFinder(code)
    return [parameter for node in ast.walk(code.tree) for parameter in finder.at(node)]


class _ParameterFinder:
    def __init__(self, code: Code) -> None:
        self.code, self.tree, self.result = code, code.tree, code.result
        comparisons = sum(isinstance(node, ast.Compare) for node in ast.walk(self.tree))
        inverts = code.mentions(
            r"~|\bnot\b| - |group_?by\([^)]*[<>]|counts|crosstab|drop\(|where|mask|else|any\("
        )
        self._is_plain_filter = comparisons == 1 and not inverts
        self._parents = {
            c: node for node in ast.walk(self.tree) for c in ast.iter_child_nodes(node)
        }

    def at(self, node: ast.AST) -> Iterator[Parameter]:
        match node:
            case ast.Constant(bool()):
                pass
            case ast.Attribute(attr="median"):
                yield Parameter(Value(0.5), "median")  # "half of them are below"
            case ast.Call(ast.Attribute(attr="head" | "tail"), [], []):
                yield Parameter(Value(5), "argument")
            case ast.Constant(int(number) | float(number)) if abs(number) < 1e300:
                for use in self._uses(node):
                    parent = self._parents[use]
                    exceeded = isinstance(parent, ast.Compare) and type(parent.ops[0]) is ast.Gt
                    sides = (
                        self._tested(use),
                        self._keeps(use),
                        exceeded,
                        self._tolerance(use, number),
                    )
                    yield Parameter(Value(number), self._role(use), *sides)
            case ast.Constant(str(text)) | ast.Attribute(attr=text) if self._is_input(node):
                for _, date in dates.find(text):
                    yield Parameter(Value(date=date), "text", self._tested(node))
                if not dates.parse(text):
                    for digits in re.findall(r"\d{1,30}(?:\.\d+)?", text):
                        yield Parameter(Value(float(digits)), "text", self._tested(node))
            case ast.Call(args=[ast.Constant(int(y)), ast.Constant(int(m)), ast.Constant(int(d))]):
                yield Parameter(Value(date=dates.Date(y, m, d)), "text")

    def _is_input(self, node: ast.AST) -> bool:
        """Whether a string goes into the computation, and not just into the result or nowhere."""
        parent = self._parents[node]
        if isinstance(parent, ast.Dict) and node in parent.keys:
            return False
        return node is not self.result and not isinstance(parent, ast.JoinedStr | ast.Expr)

    def _uses(self, node: ast.AST) -> list[ast.AST]:
        """Where a literal is used: there, or wherever the name that it is given is."""
        parent = self._parents[node]
        if isinstance(parent, ast.Assign) and isinstance(target := parent.targets[0], ast.Name):
            names = [n for n in ast.walk(self.tree) if isinstance(n, ast.Name) and n is not target]
            uses = [name for name in names if name.id == target.id]
            return [*sorted(uses, key=lambda use: self._role(use) != "threshold")[:1]]
        return [node]

    def _role(self, node: ast.AST) -> Role:
        parent = self._parents[node]
        match parent:
            case ast.UnaryOp() | ast.List() | ast.Tuple() | ast.Set() | ast.Dict():
                return self._role(parent)
            case ast.Compare(ast.Attribute(attr="month" | "quarter" | "dayofweek")):
                return "position"
            case ast.Compare():
                return "threshold"
            case ast.keyword("random_state" | "seed"):
                return "seed"
            case ast.keyword("axis" | "ddof" | "decimals") | ast.Expr():
                return "format"
            case ast.keyword():
                return self._role(parent)
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
                return _role_in_call(name)
            case ast.Subscript():
                return "position"
        return "operand" if isinstance(parent, ast.BinOp) else "argument"

    def _tested(self, node: ast.AST) -> str:
        parent = self._parents[node]
        if isinstance(parent, ast.UnaryOp | ast.Tuple | ast.List):
            return self._tested(parent)
        match parent:
            case ast.Compare(left, ops, others) if self._decides(parent):
                place = [left, *others].index(node)  # type: ignore[arg-type]
                symbol = _SYMBOLS.get(type(ops[max(place - 1, 0)]), "!")
                return symbol if place else {"<": ">", ">": "<"}.get(symbol, symbol)
        return ""

    def _tolerance(self, node: ast.AST, number: float) -> float:
        """How far from `number` a value may be and still pass the test that `node` stands in."""
        test = node
        while not self._decides(test):
            if isinstance(test := self._parents[test], ast.stmt):
                return 0.0

        def size(node: ast.expr) -> float:
            found = literal_number(self.code.unwrapped(node))
            return math.inf if found is None else found

        match test:
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [_, _, *rest], keywords):
                if name in ("isclose", "allclose") and any(
                    node in ast.walk(a) for a in test.args[:2]
                ):
                    given = dict(zip("ra", rest, strict=False))
                    given |= {str(word.arg)[0]: word.value for word in keywords}
                    scales = {"r": abs(number), "a": 1}
                    return sum(size(given[key]) * scales[key] for key in scales if key in given)
            case ast.Compare(ast.Call(ast.Name("round"), [_, *digits]), [ast.Eq()], [other]):
                places = ast.unparse(digits[0]) if digits else "0"
                if node in ast.walk(other) and re.fullmatch(r"-?\d\d?", places):
                    return 0.5 * 10.0 ** -int(places)
            case ast.Compare(gap, [ast.Lt() | ast.LtE()], [limit]) if "abs(" in ast.unparse(gap):
                parent = self._parents[node]
                parent = self._parents[parent] if isinstance(parent, ast.UnaryOp) else parent
                if isinstance(parent, ast.BinOp) and parent in ast.walk(gap):
                    is_relative = " / " in ast.unparse(gap) and not self.code.mentions(r"/ len")
                    return size(limit) * (abs(number) if is_relative else 1)
        return 0.0

    def _keeps(self, node: ast.AST) -> str:
        match self._parents[node]:
            case ast.Compare(_, [op], [other]) if other is node and self._is_plain_filter:
                return _SYMBOLS.get(type(op), "")
        return ""

    def _decides(self, node: ast.AST) -> bool:
        """Whether a comparison is the result itself, and not a filter on rows."""
        parent = self._parents[node]
        if node is self.result:
            return True
        holds = isinstance(parent, ast.BoolOp | ast.Tuple | ast.List | ast.Dict)
        return holds and self._decides(parent)


def _role_in_call(name: str) -> Role:
    if name in _THRESHOLDS:
        return "threshold"
    if name in ("seed", "default_rng", "RandomState"):
        return "seed"
    return "format" if name == "round" else "percent" if "percentile" in name else "argument"
