"""Reads the source of a claim's code, and finds the part behind each returned value."""

import ast
import re
from functools import cached_property

from nbsubagents.execution.child.claims.code import parse

YEAR_NAME = r"(?<![a-z])(?:year|yr)(?![a-z])"


class Code:
    """The code of a claim. It has already run, so it is known to parse."""

    def __init__(self, source: str) -> None:
        self.tree = parse(source)
        self.source = ast.unparse(self.tree)  # without comments, which prove nothing
        self.bound = {
            node.targets[0].id: node.value
            for node in self.tree.body
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
        }
        last = self.tree.body[-1]
        assert isinstance(last, ast.Expr)
        self.written = last.value
        self.result = self.unwrapped(last.value)

    def unwrapped(self, node: ast.expr) -> ast.expr:
        for _ in range(10):
            match node:
                case ast.Name(name) if name in self.bound:
                    node = self.bound[name]
                case ast.Call(ast.Name("bool" | "int" | "float" | "round"), [inner, *_]):
                    node = inner
        return node

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.source, re.IGNORECASE))

    @cached_property
    def has_years(self) -> bool:
        return self.mentions(YEAR_NAME)

    @cached_property
    def mixes_scales(self) -> bool:
        """Whether some items of a list, tuple or dict are multiplied by 100, and others not."""
        return any(
            len({100 in Code(ast.unparse(self.unwrapped(item))).operands for item in items}) > 1
            for node in ast.walk(self.tree)
            if isinstance(node, ast.List | ast.Tuple | ast.Dict)
            for items in [node.values if isinstance(node, ast.Dict) else node.elts]
            if not any(isinstance(item, ast.Starred | ast.Slice) for item in items)
        )

    @cached_property
    def strings(self) -> list[str]:
        nodes = ast.walk(self.tree)
        return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]

    @cached_property
    def asks_for_any(self) -> bool:
        """Whether True means that something was found."""
        match self.result:
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) | ast.Attribute(attr=name):
                return name == "any" or name.startswith("has")
            case ast.Compare(_, [ast.Gt() | ast.NotEq()], [ast.Constant(0)]):
                return True
            case ast.Compare(_, [ast.In()]):
                return True
        return False

    @cached_property
    def operands(self) -> set[object]:
        """The numbers that the code adds, takes away, multiplies or divides by."""
        sides = [
            self.unwrapped(side) for node in self.operations for side in (node.left, node.right)
        ]
        return {side.value for side in sides if isinstance(side, ast.Constant)}

    @cached_property
    def operations(self) -> list[ast.BinOp]:
        return [found for node in ast.walk(self.tree) if (found := _operation(node))]

    @cached_property
    def differences(self) -> list[ast.BinOp]:
        """The subtraction that gives the result its sign, or else all that may."""
        node = self.result
        for _ in range(3):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
                node = self.unwrapped(node.right if literal_number(node.left) else node.left)
        every = [found for found in self.operations if isinstance(found.op, ast.Sub)]
        return [found for found in every if found is node] or every

    def only_returns(self, string: str) -> bool:
        """Whether `string` is put in the result and used nowhere else."""
        return self.strings.count(string) == 1 and repr(string) in ast.unparse(self.result)

    def parts(self, count: int) -> list["Code"]:
        """For each item of a returned tuple or dict, just the code that it depends on."""
        items: list[ast.expr] = []
        match self.result:
            case ast.Tuple(items) | ast.List(items):
                pass
            case ast.Dict(keys, values) if all(keys):
                items = values
            case ast.Call(ast.Name("dict"), [], keywords):
                items = [keyword.value for keyword in keywords]
        if len(items) != count or any(isinstance(item, ast.Starred) for item in items):
            return [self] * count
        return [self._behind(item) for item in items]

    def _behind(self, item: ast.expr) -> "Code":
        needed, kept = _names(item), []
        for statement in reversed(self.tree.body[:-1]):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement]
            if any(_names(target) & needed for target in targets):
                needed |= _names(statement)
                kept.append(statement)
        return Code(ast.unparse(ast.Module([*reversed(kept), ast.Expr(item)], [])))


def _operation(node: ast.AST) -> ast.BinOp | None:
    """pandas also spells `x / 60` as `x.div(60)`."""
    match node:
        case ast.Call(ast.Attribute(left, "div" | "divide" | "truediv"), [right]):
            return ast.BinOp(left, ast.Div(), right)
        case ast.Call(ast.Attribute(left, "mul" | "multiply"), [right]):
            return ast.BinOp(left, ast.Mult(), right)
    return node if isinstance(node, ast.BinOp) else None


def literal_number(node: ast.expr) -> float | None:
    is_number = isinstance(node, ast.Constant) and isinstance(node.value, int | float)
    return ast.literal_eval(node) if is_number else None


def _names(node: ast.AST) -> set[str]:
    names = {n.id for n in ast.walk(node) if isinstance(n, ast.Name)}
    return names | {node.name} if isinstance(node, ast.FunctionDef) else names
