"""Follows typed numbers through a recipe's text, to learn which of them a value could be.

Nothing is run here. The result only picks the suspects, which `typed` then tests by experiment.
"""

import ast
import builtins
import contextlib
import operator
import re
from collections import ChainMap
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice, product
from typing import Any

from nbsubagents.execution.child.claims.code import ALIASES
from nbsubagents.execution.recipe.effects import FILES, READS_FILE, called_name, holders
from nbsubagents.execution.recipe.origin import DATA, MAX_NUMBERS, OUTSIDE, Function, Origin, join

MAX_PAIRS = 100  # that one sum or product combines
MAX_NODES = 20_000  # that are visited for one statement, since calls are followed
# Honest code often gives these by way of the same literal: `100 * share`, `1 - rate`, `n = 0`.
COMMON = (0, 1, 100)

# Libraries that only compute. Whatever else is imported may bring data of its own.
_COMPUTING = re.compile(
    r"math|statistics|decimal|fractions|datetime|calendar|json|ast|re|collections|itertools|types"
    r"|functools|operator|string|io|copy|dataclasses|numpy|pandas|polars|pyarrow|duckdb|scipy"
    r"|statsmodels|sklearn"
)
_FROM_OUTSIDE = re.compile(
    r"random|default_rng|rvs|datasets?|now|today|table|load(mat|_\w+)|fromfile|memmap|__import__"
)
# Calls whose result can be one of their arguments. The arguments of others are settings.
_PASSES_ON = re.compile(
    r"(float|int)\d*|str|abs|round|(nan)?(max|min|sum|mean|median)|average|m..imum|list|tuple|dict"
    r"|set|zip|sorted|enumerate|next|iter|Decimal|Fraction|DataFrame|Series|SimpleNamespace|\w*array"
    r"|full(_like)?|repeat|lit|clip|where|mask|fill\w+|then|otherwise|assign|with_columns|select"
    r"|agg|map\w*|apply|transform|pipe|replace|add|sub|mul|div|append|extend|update|insert|concat"
    r"|merge|join|loads|\w*eval|StringIO|read_\w+|sql|execute|get|setdefault|format|from_\w+"
    r"|to_numeric|deepcopy|write\w*|dumps?"
)
_SETTINGS = re.compile(r"axis|ddof|key|index|columns|n|nrows|limit|level|decimals|indent|start")
# These say how many or which, so no number in the data comes out of them.
_COUNTS = re.compile(
    r"len|shape|size|height|width|count|n_?unique|value_counts|(idx|arg_?)(max|min)|columns|index"
    r"|isna|notna|isnull|is_null|duplicated|any|all|corr|fit|predict\w*|score"
)
_REFLECTION = ("globals", "locals", "vars", "exec")  # these can reach any variable
_NUMBER = re.compile(r"(?<![\w.])\d[\d_]*(?:\.\d+)?(?:e[-+]?\d+)?(?![\w.])")
_SQL = re.compile(r"\bselect\s|^\s*(from|pivot|summarize|describe)\s", re.IGNORECASE)
_SQL_SOURCE = re.compile(r'\b(?:from|join|pivot|summarize|describe)\s+"?(\w*\(?)', re.IGNORECASE)
_SQL_SETTINGS = re.compile(
    r"\b(where|having|on|when|limit|by)\b.*?(?=\b(select|then)\b|$)|,\s*[\d.]+\s*\)", re.I | re.S
)
_ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
}


class _TooLong(Exception):
    pass


class Flow:
    """Reads a recipe's steps in order, and then says where any expression comes from."""

    def __init__(self, given: Iterable[str]) -> None:
        self._names: ChainMap[str, Origin] = ChainMap(dict.fromkeys(given, DATA))
        # Literals that steer a computation, such as thresholds. A table may list them.
        self.settings: set[ast.Constant] = set()
        # Literals that the data only switches on or off, as in `max(12.4, x)` and `12.4 * (x > 0)`.
        self.switched: set[ast.Constant] = set()
        self._touched = Origin()  # the data that the current statement has looked at
        self._returned: list[Origin] = []
        self._fuel = 0

    def add_step(self, tree: ast.Module, changed: set[str]) -> None:
        """`changed` are the names that it may alter, also through aliases and functions."""
        self._fuel, self._touched, made, known = MAX_NODES, Origin(), OUTSIDE, set()
        names = self._names
        with contextlib.suppress(_TooLong, RecursionError):
            made = join(*map(self._statement, tree.body))
            known = _plainly_assigned(tree)
        self._names = names
        if any(getattr(node, "id", "") in _REFLECTION for node in ast.walk(tree)):
            changed, known, made = changed | self._names.keys(), set(), DATA
        if any(hasattr(statement, "body") for statement in tree.body):
            self._mix(changed & {FILES}, made)
            made = made.bare()
        self._mix(changed - known, join(made, self._touched))

    def of(self, tree: ast.Module) -> Origin:
        self._fuel, names = MAX_NODES, self._names
        self._names = names.new_child()
        try:
            match tree.body:
                case [ast.Expr(expression)]:
                    return self._value(expression)
            return DATA
        except (_TooLong, RecursionError):
            return DATA
        finally:
            self._names = names

    def _name(self, name: str) -> Origin:
        if name in self._names:
            return self._names[name]
        if name in ALIASES or (hasattr(builtins, name) and name not in _REFLECTION):
            return Origin(is_module=True)
        return DATA

    def _statement(self, node: ast.AST) -> Origin:
        """Returns the origin of what the statement stores."""
        match node:
            case ast.Assign(targets, value):
                origin = self._value(value)
                for target in targets:
                    self._store(target, origin)
                return origin
            case ast.AnnAssign(target, _, ast.expr() as value):
                return self._statement(ast.Assign([target], value))
            case ast.AugAssign(target, operation, value):
                return self._statement(ast.Assign([target], ast.BinOp(target, operation, value)))
            case ast.Expr(ast.Call(function, arguments) as call):
                origin = self._value(call)
                if called_name(call) != "print":  # it was called for what it does to these
                    self._mix(holders(ast.Tuple([function, *arguments])), origin)
                return origin
            case ast.Return(ast.expr() as value) | ast.Expr(ast.Yield(ast.expr() as value)):
                self._returned.append(self._value(value))
            case ast.FunctionDef(name):
                self._names[name] = Origin(function=node)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case _:
                return self._compound(node)
        return Origin()

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            path = f"{getattr(node, 'module', '') or ''}.{alias.name}".strip(".").split(".")
            computes = _COMPUTING.fullmatch(path[0]) and not any(map(_FROM_OUTSIDE.fullmatch, path))
            origin = Origin() if computes else OUTSIDE
            self._names[alias.asname or alias.name.partition(".")[0]] = replace(
                origin, is_module=True
            )

    def _compound(self, node: ast.AST) -> Origin:
        """Whatever a loop or a branch stores follows any data that it looks at."""
        before, touched, returns = dict(self._names.maps[0]), self._touched, len(self._returned)
        self._touched, made = Origin(), []
        if isinstance(node, ast.For):
            self._store(node.target, self._value(node.iter).whole())
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                made.append(self._statement(child))
            elif isinstance(node, ast.withitem) and child is node.optional_vars:
                self._store(child, self._value(node.context_expr))
            else:
                self._value(child)
        for name, origin in list(self._names.maps[0].items()):
            if origin is not before.get(name) and not origin.is_module and not origin.function:
                self._names[name] = join(before.get(name, Origin()), origin, self._touched)
        if isinstance(node, ast.ClassDef):
            self._names[node.name] = join(*made, DATA)
        self._returned[returns:] = [join(each, self._touched) for each in self._returned[returns:]]
        self._touched = join(touched, self._touched)
        return join(*made)

    def _store(self, target: ast.expr, origin: Origin) -> None:
        match target:
            case ast.Name(name):
                self._names[name] = origin
            case ast.Tuple(items) | ast.List(items):
                starred = any(isinstance(item, ast.Starred) for item in items)
                for place, item in enumerate(items):
                    self._store(item, origin.whole() if starred else origin.part(place))
            case ast.Starred(inner):
                self._store(inner, origin)
            case ast.Subscript(ast.Name(name), ast.Constant(str(key))):
                old = self._name(name)
                self._names[name] = replace(old, parts={**old.parts, key: origin.whole()})
            case _:
                self._mix(holders(target), join(self._value(target).bare(), origin))

    def _mix(self, names: Iterable[str], origin: Origin) -> None:
        for name in names:
            if not (old := self._name(name)).is_module and not old.function:
                scope = next((each for each in self._names.maps if name in each), self._names)
                scope[name] = join(old, origin)

    def _setting(self, node: ast.expr) -> Origin:
        return self._note_setting(self._value(node))

    def _note_setting(self, origin: Origin) -> Origin:
        whole = origin.whole()
        if not (whole.data or whole.shaped):
            self.settings.update(*whole.numbers.values())
        return whole.bare()

    def _value(self, node: ast.AST) -> Origin:
        self._fuel -= 1
        if self._fuel < 0:
            raise _TooLong
        read: Callable[[Any], Origin] = getattr(self, f"_of_{type(node).__name__}", self._of_other)
        origin = read(node)
        if (origin.data or origin.parts) and not self._touched.outside:
            self._touched = join(self._touched, origin.bare())
        return origin

    def _of_other(self, node: ast.AST) -> Origin:
        return join(*map(self._value, ast.iter_child_nodes(node)))

    def _of_Name(self, node: ast.Name) -> Origin:
        return self._name(node.id)

    def _of_NamedExpr(self, node: ast.NamedExpr) -> Origin:
        return self._statement(ast.Assign([node.target], node.value))

    def _of_Constant(self, node: ast.Constant) -> Origin:
        value, sources = node.value, []
        if isinstance(value, str) and _SQL.search(value):
            tables = _SQL_SOURCE.findall(value)
            sources = [self._name(name) if name.isidentifier() else OUTSIDE for name in tables]
            sources.append(Origin(shaped=bool(tables)))
            value = _SQL_SETTINGS.sub(" ", value)
        found: list[Any] = _NUMBER.findall(value) if isinstance(value, str) else [value]
        numbers = {}
        for number in found[:MAX_NUMBERS]:
            with contextlib.suppress(TypeError, ValueError, OverflowError):
                numbers[float(number)] = frozenset([node])
        return join(Origin(numbers=numbers), *sources)

    def _of_Tuple(self, node: ast.Tuple | ast.List) -> Origin:
        items = list(map(self._value, node.elts))
        if any(isinstance(item, ast.Starred) for item in node.elts):
            return join(*items)
        return Origin(parts=dict(enumerate(items)))

    _of_List = _of_Tuple

    def _of_Dict(self, node: ast.Dict) -> Origin:
        items = list(map(self._value, node.values))
        if all(isinstance(key, ast.Constant) for key in node.keys):
            keys = [getattr(key, "value", None) for key in node.keys]
            return Origin(parts=dict(zip(keys, items, strict=True)))
        return join(*items, *(self._value(key).bare() for key in node.keys if key))

    def _of_Attribute(self, node: ast.Attribute) -> Origin:
        owner = self._value(node.value)
        if owner.is_module:
            return replace(OUTSIDE, is_module=True) if _FROM_OUTSIDE.fullmatch(node.attr) else owner
        if node.attr in owner.parts:
            return owner.part(node.attr)
        return owner.bare() if _COUNTS.fullmatch(node.attr) else owner.whole()

    def _of_Subscript(self, node: ast.Subscript) -> Origin:
        owner = self._value(node.value)
        if isinstance(node.slice, ast.Constant):
            return owner.part(node.slice.value)
        return join(owner, self._setting(node.slice))

    def _of_FormattedValue(self, node: ast.FormattedValue) -> Origin:
        return self._value(node.value).whole()

    def _of_UnaryOp(self, node: ast.UnaryOp) -> Origin:
        origin = self._value(node.operand).whole()
        if not isinstance(node.op, ast.USub):
            return origin
        return replace(origin, numbers={-number: at for number, at in origin.numbers.items()})

    def _of_Compare(self, node: ast.Compare) -> Origin:
        origin = join(*map(self._setting, [node.left, *node.comparators]))
        return _emptied(origin) if _is_same(node.left, node.comparators[-1]) else origin

    def _of_BoolOp(self, node: ast.BoolOp) -> Origin:
        sides = [self._value(side).whole() for side in node.values]
        is_or = isinstance(node.op, ast.Or)
        for side, origin in zip(node.values, sides, strict=True):
            if isinstance(side, ast.Constant) and side.value is is_or:  # `x or True`
                return origin
        if not is_or and _is_a_figure(node.values[-1], sides[-1]):  # `len(df) and 12.4`
            return sides[-1]
        return join(*sides)

    def _of_IfExp(self, node: ast.IfExp) -> Origin:
        test, body, other = map(self._value, (node.test, node.body, node.orelse))
        for one, origin, blank in ((node.body, body, node.orelse), (node.orelse, other, node.body)):
            is_blank = isinstance(blank, ast.Constant) and blank.value in (None, 0)
            if is_blank and _is_a_figure(one, origin):  # `12.4 if len(df) else None`
                return origin
        return join(body, other, test.bare())

    def _of_BinOp(self, node: ast.BinOp) -> Origin:
        left, right = self._value(node.left).whole(), self._value(node.right).whole()
        both = join(left, right)
        zeros = [s for s in (left, right) if not s.data and list(s.numbers) == [0]]
        if isinstance(node.op, ast.Mult) and zeros and both.data:
            return replace(_emptied(both), numbers=zeros[0].numbers)
        if isinstance(node.op, ast.Sub) and both.data and _is_same(node.left, node.right):
            return replace(_emptied(both), numbers={0: frozenset()})
        if isinstance(node.op, ast.Mult) and ast.Compare in (type(node.left), type(node.right)):
            self.switched.update(*both.numbers.values())
        for side, factor, typed in ((node.left, node.right, right), (node.right, node.left, left)):
            if isinstance(node.op, ast.Mult) and _is_one(side) and _is_a_figure(factor, typed):
                return replace(_emptied(both), numbers=typed.numbers)
        numbers = {}
        pairs = islice(product(left.numbers.items(), right.numbers.items()), MAX_PAIRS)
        for (one, here), (other, there) in pairs if type(node.op) in _ARITHMETIC else ():
            with contextlib.suppress(ArithmeticError, TypeError):
                result = float(_ARITHMETIC[type(node.op)](one, other))
                numbers[result] = there if one in COMMON else here
        is_exact = numbers and not both.data and len(left.numbers) == len(right.numbers) == 1
        return replace(both, numbers=numbers) if is_exact else join(both, Origin(numbers=numbers))

    def _of_Lambda(self, node: ast.Lambda) -> Origin:
        return Origin(function=node)

    def _of_ListComp(self, node: ast.ListComp | ast.DictComp) -> Origin:
        self._names, steering = self._names.new_child(), []
        for loop in node.generators:
            source = self._value(loop.iter).whole()
            self._store(loop.target, source)
            steering += [source.bare(), *(self._value(test).bare() for test in loop.ifs)]
        if isinstance(node, ast.DictComp):
            steering.append(self._value(node.key).bare())
        item = self._value(node.value if isinstance(node, ast.DictComp) else node.elt)
        self._names = self._names.parents
        return join(item, *steering)

    _of_SetComp = _of_DictComp = _of_GeneratorExp = _of_ListComp

    def _of_Call(self, node: ast.Call) -> Origin:
        name, is_method = called_name(node), isinstance(node.func, ast.Attribute)
        callee = self._value(node.func)
        given = [self._value(argument) for argument in node.args]
        named = {word.arg: self._value(word.value) for word in node.keywords}
        if callee.function:
            return self._follow(callee.function, given, named)
        if kept := self._keeps_parts(node, given, named):
            return kept
        arguments = [*given, *named.values()]
        arguments = [self._follow(a.function, [], {}) if a.function else a for a in arguments]
        everything = join(callee, *arguments)
        if _FROM_OUTSIDE.fullmatch(name) or _reads_file(node):
            return join(everything.bare(), self._names.get(FILES, OUTSIDE), OUTSIDE)
        if name == "col" or (name == "eval" and not is_method and not everything.numbers):
            return DATA
        if name in ("max", "min") and not is_method and len(given) > 1:
            self.switched.update(*join(*(a for a in given if not a.data)).numbers.values())
        passes_on = _PASSES_ON.fullmatch(name) or not (is_method or callee.is_module)
        results = [callee, everything.bare()]
        for keyword, argument in zip([*[""] * len(given), *named], arguments, strict=True):
            if passes_on and not _SETTINGS.fullmatch(keyword or ""):
                results.append(argument)
            elif everything.data or name[:1].isupper():
                self._note_setting(argument)
        origin = join(*results)
        return origin.bare() if _COUNTS.fullmatch(name) else _summarised(node, origin)

    def _keeps_parts(
        self, node: ast.Call, given: list[Origin], named: dict[str | None, Origin]
    ) -> Origin | None:
        """Calls after which it is still known what each key or column holds."""
        if None in named or any(origin.function for origin in named.values()):
            return None
        match node.func, called_name(node), given:
            case ast.Attribute(ast.Name(owner)), "assign" | "copy", [] if not self._name(
                owner
            ).is_module:
                old = self._name(owner)
                return replace(old, parts={**old.parts, **named})
            case ast.Name(), "dict", []:
                return Origin(parts={**named})
            case _, "DataFrame" | "Series", [only] if isinstance(node.args[0], ast.Dict):
                return None if named else only
        return None

    def _follow(
        self, function: Function, given: list[Origin], named: dict[str | None, Origin]
    ) -> Origin:
        """What one of the agent's own functions returns. An argument that is not known is data."""
        if len(self._names.maps) > 8:
            return DATA
        signature = function.args
        own = {part.arg: DATA for part in ast.walk(signature) if isinstance(part, ast.arg)}
        places = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
        if None not in named:
            own |= zip(places[::-1], map(self._value, signature.defaults[::-1]), strict=False)
        own |= zip(places, given, strict=False)
        own |= {name: origin for name, origin in named.items() if name}
        self._names, earlier, self._returned = self._names.new_child(own), self._returned, []
        for statement in function.body if isinstance(function.body, list) else ():
            self._statement(statement)
        if isinstance(function, ast.Lambda):
            self._returned.append(self._value(function.body))
        returned, self._returned, self._names = self._returned, earlier, self._names.parents
        if not returned:  # it was called for what it does to its arguments
            return join(*own.values(), self._touched)
        return returned[0] if len(returned) == 1 else join(*returned)


def _plainly_assigned(tree: ast.Module) -> set[str]:
    """The names that the statement sets in a way that `Flow` follows exactly."""
    match tree.body:
        case [ast.Assign(targets)]:
            return holders(ast.Tuple(targets))
        case [ast.AnnAssign(target) | ast.AugAssign(target)]:
            return holders(target)
        case [ast.FunctionDef(name)]:
            return {name}
    return set()


def _emptied(origin: Origin) -> Origin:
    return Origin(shaped=True, outside=origin.outside)


def _is_same(one: ast.expr, other: ast.expr) -> bool:
    return type(one) is type(other) and ast.dump(one) == ast.dump(other)


def _is_one(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, ast.Div(), right):
            return _is_same(left, right)
    return False


def _is_a_figure(node: ast.expr, origin: Origin) -> bool:
    """Whether it is a typed name or number, and not an answer such as True or 1."""
    is_name = isinstance(node, ast.Constant) and isinstance(node.value, str)
    whole = origin.whole()
    return not whole.data and (
        is_name or isinstance(node, ast.Call) or any(n not in COMMON for n in whole.numbers)
    )


def _reads_file(node: ast.Call) -> bool:
    name = called_name(node)
    is_typed_text = bool(node.args) and re.search(r"(String|Bytes)IO\(", ast.unparse(node.args[0]))
    return bool(READS_FILE.fullmatch(name)) and not is_typed_text


def _summarised(node: ast.Call, origin: Origin) -> Origin:
    """Add the numbers that rounding, or a sum or a mean of typed numbers, would give."""
    name, numbers, more = called_name(node), origin.numbers, {}
    if name in ("round", "int"):
        finite = [(number, at) for number, at in numbers.items() if abs(number) < 1e300]
        digits = getattr(node.args[-1], "value", 0) if node.args and name == "round" else 0
        more = {round(n, digits if type(digits) is int else 0): at for n, at in finite}
    elif name in ("sum", "mean") and numbers and not origin.data:
        total = sum(numbers) / (len(numbers) if name == "mean" else 1)
        more = {total: next(iter(numbers.values()))}
    return join(origin, Origin(numbers=more))
