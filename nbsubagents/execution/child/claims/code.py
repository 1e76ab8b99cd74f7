"""Reads a claim's code: its last value, the names it needs, and the constants typed into it."""

import ast
import builtins
import copy
import math
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

# Claim code may use these without importing them, where the shared data has brought them in.
ALIASES = {"pd": "pandas", "np": "numpy", "pl": "polars"}

_PURE = ("abs", "float", "int", "len", "max", "min", "pow", "range", "round", "str", "sum")
_ABS = ("abs", "fabs", "absolute")
_EXTREME = re.compile(r"\b(?:min|max|describe|nsmallest|nlargest)\b")
_NAME_IN_QUERY = re.compile(r"(?:@|\b(?:from|join)\s+)\"?(\w+)", re.IGNORECASE)
_NUMBER_IN_TEXT = re.compile(r"(?<![\w.-])\d+(?:\.\d+)?(?![\w.-])")
_NUMBER_AS_TEXT = re.compile(r"[-+]?[\d.,_]+(?:e[-+]?\d+)?")


def parse(code: str) -> ast.Module:
    """The code, ending in an expression. A last `print(x)` or `x = ...` gives `x`."""
    tree = ast.parse(code.strip("\n"), "<claim>")
    match tree.body[-1:]:
        case [ast.Expr(ast.Call(ast.Name("print"), args)) as last] if args:
            last.value = args[0] if len(args) == 1 else ast.Tuple(args, ast.Load())
        case [ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name))]:
            tree.body.append(ast.Expr(ast.Name(name, ast.Load())))
        case [ast.Expr()]:
            pass
        case _:
            raise ValueError("the code must end with an expression, whose value is the evidence")
    return ast.fix_missing_locations(tree)


def free_names(tree: ast.Module) -> set[str]:
    """The names whose contents the code uses before it has bound them itself."""
    free: set[str] = set()
    bound: set[str] = set()
    for statement in tree.body:
        free |= set(_loaded(statement)) - bound
        if isinstance(statement, ast.Assign):
            stored = [node for target in statement.targets for node in ast.walk(target)]
            bound |= {n.id for n in stored if isinstance(n, ast.Name) and _is_store(n)}
    return free


def _is_store(name: ast.Name) -> bool:
    return isinstance(name.ctx, ast.Store)


def _loaded(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Compare(ast.Name(), [ast.Is() | ast.IsNot()]) | ast.Expr(ast.Constant()):
            return  # a mention, which looks at nothing
        case ast.Name(name, ast.Load()) | ast.AugAssign(ast.Name(name)):
            yield name
        case ast.Constant(str(text)):  # DuckDB and `DataFrame.query` find variables by name
            yield from _NAME_IN_QUERY.findall(text)
    for child in ast.iter_child_nodes(node):
        yield from _loaded(child)


@dataclass
class Constant:
    """An expression whose value needs no data, such as `12.4`, `124 / 1000` or `len(df) * 0`."""

    node: ast.expr
    value: Any
    # "result": it is the last value, or an item or branch of it.
    place: Literal["result", "inside"]

    @property
    def is_numeric(self) -> bool:
        """A string counts if it has a number in it, as JSON and SQL may."""
        if isinstance(self.value, str):
            return bool(_NUMBER_IN_TEXT.search(self.value))
        return not isinstance(self.value, bool)


def constants(tree: ast.Module) -> list[Constant]:
    folder = _Folder(tree)
    last = tree.body[-1]
    assert isinstance(last, ast.Expr)
    results = {id(node) for node in _results(last.value)}
    # The least value that a filter keeps is often its limit, and yet comes from the data.
    limits = set(map(id, _limits(tree))) if _EXTREME.search(ast.unparse(tree)) else set()
    found = [
        Constant(node, value, "result" if id(node) in results else "inside")
        for node, value in folder.walk(tree)
        if id(node) not in limits
    ]
    return sorted(found, key=lambda constant: constant.place != "result")


def _results(node: ast.expr) -> Iterator[ast.expr]:
    yield node
    match node:
        case ast.Tuple(items) | ast.List(items) | ast.Dict(_, items):
            for item in items:
                yield from _results(item)
        case ast.Call(ast.Name("dict"), [], keywords):
            for keyword in keywords:
                yield from _results(keyword.value)
        case ast.IfExp(test, body, other):
            # `1 if rate > limit else 0` is an answer; any other number in a branch is typed in.
            for branch in (body, other):
                answers = isinstance(branch, ast.Constant) and branch.value in (0, 1)
                if not answers or not isinstance(test, ast.Compare):
                    yield from _results(branch)


class _Folder:
    """Evaluates the largest expressions that need no data."""

    def __init__(self, tree: ast.Module) -> None:
        names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
        stores = Counter(name.id for name in names if _is_store(name))
        known: dict[str, Any] = {name: getattr(builtins, name) for name in _PURE}
        known |= {alias: sys.modules.get(name) for alias, name in ALIASES.items()}
        self.known = {n: v for n, v in {**known, "math": math}.items() if v and n not in stores}
        for statement in tree.body:
            match statement:
                case ast.Assign([ast.Name(name)], node) if stores[name] == 1:
                    if (value := self.fold(node)) is not None:
                        self.known[name] = value

    def walk(self, node: ast.AST) -> Iterator[tuple[ast.expr, Any]]:
        if isinstance(node, ast.expr) and (value := self.fold(node)) is not None:
            yield node, value
            return
        for child in self._parts(node):
            yield from self.walk(child)

    @staticmethod
    def _parts(node: ast.AST) -> list[ast.AST]:
        """The children that can become a result. Keys, positions and formats cannot."""
        match node:
            case ast.Subscript(value, ast.Constant() | ast.UnaryOp()) | ast.FormattedValue(value):
                return [value]
            case ast.Dict(_, values):
                return list(values)
            case ast.Call(ast.Name("round"), [value, _]) | ast.Call(ast.Attribute(value, "round")):
                arguments = node.args[:1] if isinstance(value, ast.Name) else []
                return [value, *arguments]
            case ast.keyword("axis" | "ddof" | "random_state" | "seed"):
                return []
        return list(ast.iter_child_nodes(node))

    def fold(self, node: ast.expr) -> Any:
        """The number, truth value or string that `node` always is, else None."""
        if isinstance(node, ast.Constant):
            return node.value if isinstance(node.value, int | float | str) else None
        rewritten = _Zeroed().visit(copy.deepcopy(node))
        if not all(map(self._is_fixed, ast.walk(rewritten))):
            return None
        try:
            expression = ast.fix_missing_locations(ast.Expression(rewritten))
            value = eval(compile(expression, "<claim>", "eval"), dict(self.known))
            value = value.item() if hasattr(value, "dtype") and not value.shape else value
        except Exception:
            return None
        return value if isinstance(value, int | float) else None

    def _is_fixed(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return node.id in self.known
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return bool(_NUMBER_AS_TEXT.fullmatch(node.value))  # another may name a file
        return True


class _Zeroed(ast.NodeTransformer):
    """Takes the data out of `data * 0`, `data - data`, `data / data` and `data or True`."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        sides = (node.left, node.right)
        zero = any(isinstance(side, ast.Constant) and side.value == 0 for side in sides)
        if isinstance(node.op, ast.Mult) and zero:
            return ast.Constant(0)
        if isinstance(node.op, ast.Sub | ast.Div) and ast.dump(node.left) == ast.dump(node.right):
            return ast.Constant(int(isinstance(node.op, ast.Div)))
        return self.generic_visit(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        always = isinstance(node.op, ast.Or) and ast.unparse(node.values[-1]) == "True"
        return ast.Constant(True) if always else self.generic_visit(node)


def nudged(value: Any) -> Any:
    """A clearly different value of the same type."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return _NUMBER_IN_TEXT.sub(lambda number: f"1{number[0].lstrip('0')}", value)
    return value + 1 + value // 2 if isinstance(value, int) and value >= 0 else value * 2 or 1.0


def with_nudge(tree: ast.Module, constant: Constant) -> ast.Module:
    replaced = {id(constant.node): ast.Constant(nudged(constant.value))}
    return ast.fix_missing_locations(copy.deepcopy(tree, replaced))


class _WithoutAbs(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        match self.generic_visit(node):
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [inner]) if name in _ABS:
                return inner
            case ast.Call(ast.Attribute(inner, "abs"), []):
                return inner
        return node


def without_abs(tree: ast.Module) -> ast.Module:
    """The same code, with the signs that `abs` would drop."""
    return ast.fix_missing_locations(_WithoutAbs().visit(copy.deepcopy(tree)))  # type: ignore[no-any-return]


def _limits(tree: ast.Module) -> Iterator[ast.AST]:
    """The sides of each inequality, as in `x >= 3`, `x.between(3, 9)` and `query("x >= 3")`."""
    for node in ast.walk(tree):
        match node:
            case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [right]):
                yield from (left, right)
            case ast.Call(ast.Attribute(attr="between" | "is_between" | "ge" | "le" | "query")):
                yield from node.args
