"""Guesses from a statement's text which names it reads, binds and changes.

A wrong guess costs only time and tidiness, since every slice is checked against the live values.
"""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

# State that has no name in the code goes under names that no variable can have.
RANDOM, FILES, DATABASE, IMPORTS = "<random>", "<files>", "<database>", "<imports>"

# These change their object wherever they are called; the next, only if their result is unused.
_CHANGES = re.compile(r"pop\w*|setdefault|(partial_)?fit(_transform|_predict)?|set_params")
_CHANGES_AS_STATEMENT = re.compile(
    r"(append|extend)(left)?|insert\w*|remove\w*|add(_\w+)?|discard|clear|reverse|rotate|subtract"
    r"|(\w+_)?update|update_\w+|fill|put|resize|train|optimize|solve|step|drop_in_place|__\w+item__|set[A-Z]\w+"
)
_CHANGES_ARGUMENT = re.compile(
    r"shuffle|next|setattr|delattr|heap(push|pop|ify)\w*|insort\w*|fill_diagonal|copyto|putmask"
)
_WRITES_FILE = re.compile(
    r"to_(csv|parquet|json|pickle|excel|feather|hdf)|(write|sink)\w*|save(z\w*|txt)?|dump"
    r"|mkdir|makedirs|copyfile|extract(all)?"
)
READS_FILE = re.compile(r"(read|scan)_\w+|open|load(txt)?|genfromtxt|i?glob|listdir|\w+File")
_USES_DATABASE = re.compile(r"sql|execute\w*|query|table|read_(sql|database)\w*")
_CHANGES_DATABASE = re.compile(r"register|to_sql|create(_\w+)?|to_(view|table)|executemany")
_DRAWS = re.compile(r"sample|rvs|shuffle|train_test_split|bootstrap|permutation\w*|cross_val\w+")
_SQL = re.compile(r"\b(select|from|join|pivot|summarize)\s", re.IGNORECASE)
_SQL_CHANGE = re.compile(
    r"(^|;)\s*(create|insert|update|delete|drop|alter|attach|set|copy)\s", re.IGNORECASE
)
_WORD = re.compile(r"[^\W\d]\w*")


@dataclass
class NameUse:
    reads: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)  # whichever way it runs
    may_bind: set[str] = field(default_factory=set)  # includes `binds`
    changes: set[str] = field(default_factory=set)  # the object, in place
    draws: bool = False  # from the global random generator
    # (name, other): the name now holds the other's object, or a part of it.
    aliases: list[tuple[str, str]] = field(default_factory=list)
    # (function or method, names): they were passed to it, so it may have changed them.
    calls: list[tuple[str, set[str]]] = field(default_factory=list)
    # What using a name will do later: a function's body, or the tables that a query names.
    deferred: dict[str, "NameUse"] = field(default_factory=dict)
    # Functions and methods that it defines, and that change what is passed to them.
    changers: set[str] = field(default_factory=set)
    consumable: set[str] = field(default_factory=set)  # generators, which any use moves on
    modules: set[str] = field(default_factory=set)

    def include(self, other: "NameUse") -> None:
        """Add what code that may run as a part of this statement does."""
        self.reads |= other.reads
        self.may_bind |= other.may_bind
        self.changes |= other.changes
        self.draws |= other.draws
        self.calls += other.calls


def effects_of(tree: ast.AST) -> NameUse:
    reader = _NameReader()
    try:
        reader.visit(tree)
    except RecursionError:
        reader.effects.reads |= {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return reader.effects


def called_name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


def holders(node: ast.AST) -> set[str]:
    """The names whose objects `node` is, holds, or is a part of."""
    match node:
        case ast.Name(name):
            return {name}
        case ast.Attribute(inner) | ast.Subscript(inner) | ast.Starred(inner):
            return holders(inner)
        case ast.Tuple(parts) | ast.List(parts) | ast.Dict(_, parts) | ast.BoolOp(_, parts):
            return {name for part in parts for name in holders(part)}
        case ast.IfExp(_, body, other):
            return holders(body) | holders(other)
        case ast.Call(ast.Attribute(inner, "items" | "values" | "get" | "setdefault" | "fit")):
            return holders(inner)
        case ast.Call(_, arguments) if re.fullmatch(
            r"zip|enumerate|\w*[Pp]ipeline", called_name(node)
        ):
            return {name for part in arguments for name in holders(part)}
    return set()


def _is_selection(node: ast.AST) -> bool:
    """Whether it picks rows or columns of a table, which makes a copy."""
    if not isinstance(node, ast.Subscript):
        return False
    by_label = isinstance(node.value, ast.Attribute) and node.value.attr in ("loc", "iloc")
    return by_label or not isinstance(node.slice, ast.Constant | ast.Name | ast.Slice | ast.Tuple)


class _NameReader(ast.NodeVisitor):
    def __init__(self) -> None:
        self.effects = NameUse()
        self._globals: set[str] = set()

    def _visit_all(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def _read(self, names: Iterable[str]) -> None:
        self.effects.reads |= set(names) - self.effects.binds

    def _bind(self, name: str) -> None:
        self.effects.binds.add(name)
        self.effects.may_bind.add(name)

    def _change(self, names: Iterable[str]) -> None:
        self._read(names := set(names))
        self.effects.changes |= names

    def _branches(self, *branches: Iterable[ast.AST]) -> None:
        before, after = self.effects.binds, []
        for branch in branches:
            self.effects.binds = set(before)
            self._visit_all(branch)
            after.append(self.effects.binds)
        self.effects.binds = set.intersection(*after)

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Store):
            self._read([node.id])
        if not isinstance(node.ctx, ast.Load):
            self._bind(node.id)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> None:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load) and not re.search(
            r"\.display\.|rcParams", ast.unparse(node)
        ):
            self._change(holders(node))

    visit_Subscript = visit_Attribute

    def visit_Constant(self, node: ast.Constant) -> None:
        """SQL, formulas and `DataFrame.query` find variables by name."""
        if isinstance(text := node.value, str):
            self._read(re.findall(r"@(\w+)", text))
            if _SQL.search(text):
                self._read(
                    re.findall(r'(?i)(?:\b(?:from|join|pivot|summarize)\s|,)\s*"?(\w+)', text)
                )
                self._read([FILES] if re.search(r"\w\.\w+'|read_", text) else [])
            elif "~" in text:
                self._read(re.findall(r"(\w+)[.(]", text))
            if _SQL_CHANGE.search(text):
                self._change([DATABASE, FILES] if "copy" in text.lower() else [DATABASE])

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        for target in node.targets:
            self._assign(target, node.value)
        names = [target.id for target in node.targets if isinstance(target, ast.Name)]
        self.effects.aliases += [(name, names[0]) for name in names[1:]]

    def visit_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr) -> None:
        self._visit_all([getattr(node, "annotation", None), node.value])
        if node.value:
            self._assign(node.target, node.value)

    visit_NamedExpr = visit_AnnAssign

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        match target, value:
            case ast.Tuple(targets), ast.Tuple(parts) if len(targets) == len(parts):
                for pair in zip(targets, parts, strict=True):
                    self._assign(*pair)
                return
        self.visit(target)
        if not isinstance(target, ast.Name | ast.Tuple | ast.List):
            return
        maker = called_name(value) if isinstance(value, ast.Call) else ""
        for name in holders(target):
            if not _is_selection(value):
                self.effects.aliases += [(name, other) for other in holders(value)]
            if isinstance(value, ast.Lambda | ast.Constant | ast.JoinedStr):
                self.effects.deferred[name] = effects_of(value)
            elif maker[:1].isupper() or maker in ("partial", "sql"):
                self.effects.deferred[name] = NameUse(reads=effects_of(value).reads)
                if maker[:1].isupper():  # an instance runs its class's methods, and no more
                    self.effects.deferred[name].reads &= {maker}
            if isinstance(value, ast.GeneratorExp) or re.fullmatch(
                r"default_rng|Random(State)?|Generator|iter|open|(Dict)?[Rr]eader|cursor", maker
            ):
                self.effects.consumable.add(name)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.visit(node.value)
        if not isinstance(node.target, ast.Name):
            self.visit(node.target)
        self._change(holders(node.target))

    def visit_For(self, node: ast.For) -> None:
        """A loop is taken to run at least once."""
        self.visit(node.iter)
        self._assign(node.target, node.iter)
        self._visit_all(node.body)
        self._branches(node.orelse, [])

    def visit_If(self, node: ast.If | ast.While) -> None:
        self.visit(node.test)
        self._branches(node.body, node.orelse)

    visit_While = visit_If

    def visit_Try(self, node: ast.Try) -> None:
        self._branches([*node.body, *node.orelse], *([handler] for handler in node.handlers))
        self._visit_all(node.finalbody)

    def visit_Match(self, node: ast.Match) -> None:
        self.visit(node.subject)
        self._branches([], *([case] for case in node.cases))

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        self._read([IMPORTS])
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            self.effects.modules.add(name)
            if name == "*" or ("." in alias.name and not alias.asname):
                self.effects.may_bind.add(name)  # it adds to what earlier imports gave
            else:
                self._bind(name)
            if name.startswith("enable_") or getattr(node, "module", "") == "__future__":
                self._change([IMPORTS])

    visit_ImportFrom = visit_Import

    def visit_Global(self, node: ast.Global) -> None:
        self._globals.update(node.names)

    def _inside(self, body: Iterable[ast.AST], own: set[str]) -> tuple[NameUse, set[str]]:
        """What an inner scope does to the outer one, and which of its own names it changes."""
        reader = _NameReader()
        reader._visit_all(body)
        inner = reader.effects
        for deferred in inner.deferred.values():
            inner.include(deferred)
        changed = inner.changes | {other for name, other in inner.aliases if name in inner.changes}
        local = (own | inner.may_bind) - reader._globals
        outer = NameUse(
            reads=inner.reads - local,
            may_bind=inner.may_bind & reader._globals,
            changes=changed - local,
            draws=inner.draws,
            calls=[(function, names - local) for function, names in inner.calls],
        )
        return outer, changed & own - inner.binds

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> NameUse:
        self._visit_all([*node.decorator_list, node.args, node.returns])
        own = {part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)}
        outer, changed = self._inside(node.body, own)
        if changed:
            self.effects.changers.add(node.name)
        return outer

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.effects.deferred[node.name] = self._function(node)
        self._bind(node.name)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_all([*node.decorator_list, *node.bases, *node.keywords])
        methods = NameUse(reads={name for base in node.bases for name in holders(base)})
        for member in node.body:
            if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef):
                methods.include(self._function(member))
            else:
                self._read(effects_of(member).reads)
        self.effects.deferred[node.name] = methods
        self._bind(node.name)

    def _run_inside(self, body: Iterable[ast.AST], own: set[str]) -> None:
        outer, _ = self._inside(body, own)
        outer.reads -= self.effects.binds
        self.effects.include(outer)

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self.visit(node.args)
        self._run_inside(
            [node.body], {a.arg for a in ast.walk(node.args) if isinstance(a, ast.arg)}
        )

    def visit_ListComp(
        self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
    ) -> None:
        self.visit(node.generators[0].iter)
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        statements = [ast.Expr(part) if _is_called_for_effect(part) else part for part in parts]
        self._run_inside([*node.generators, *statements], set())

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_Expr(self, node: ast.Expr) -> None:
        self.visit(node.value)
        match node.value:
            case ast.Call(ast.Attribute(ast.Attribute(ast.Name("sys"), "path"))):
                self._change([IMPORTS])
            case ast.Call(ast.Attribute(ast.Name("os"), "chdir")):
                self._change([IMPORTS, FILES])
            case ast.Call(ast.Attribute(owner, method), arguments):
                if _CHANGES_AS_STATEMENT.fullmatch(method) or (method == "sort" and not arguments):
                    self._change(holders(owner))

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        name, keywords = called_name(node), {word.arg: word.value for word in node.keywords}
        owners = holders(node.func.value) if isinstance(node.func, ast.Attribute) else set()
        passed = {held for part in (*node.args, *keywords.values()) for held in holders(part)}
        self.effects.calls.append((name, owners | passed))
        in_place = keywords.get("inplace", keywords.get("in_place"))
        if _CHANGES.fullmatch(name) or (in_place and getattr(in_place, "value", True)):
            self._change(owners)
        if node.args and _CHANGES_ARGUMENT.fullmatch(name):
            self._change(holders(node.args[0]))
        if "out" in keywords:
            self._change(holders(keywords["out"]))
        if name in ("exec", "eval") and node.args and not owners:
            self._read(_WORD.findall(ast.unparse(node.args[0])))
        self._note_hidden_state(node, name, keywords)

    def _note_hidden_state(
        self, node: ast.Call, name: str, keywords: dict[str | None, ast.expr]
    ) -> None:
        mode = getattr(keywords.get("mode", node.args[-1] if node.args else None), "value", "")
        opens_to_write = name == "open" and re.fullmatch(r"[wax][bt+]*", str(mode))
        if opens_to_write or (_WRITES_FILE.fullmatch(name) and node.args and name != "extract"):
            self._change([FILES])
        elif READS_FILE.fullmatch(name):
            self._read([FILES])
        if _CHANGES_DATABASE.fullmatch(name):
            self._change([DATABASE])
        elif _USES_DATABASE.fullmatch(name):
            self._read([DATABASE])
        owner = getattr(node.func, "value", None)
        in_random = getattr(owner, "attr", getattr(owner, "id", "")) == "random"
        if name in ("seed", "manual_seed", "set_random_seed"):
            self.effects.may_bind.add(RANDOM)
        elif keywords.keys().isdisjoint(("random_state", "seed", "rng")):
            makes_own = name == "default_rng" or name[:1].isupper()
            self.effects.draws |= bool(_DRAWS.fullmatch(name)) or (in_random and not makes_own)
            self._read([RANDOM] if name.startswith("fit") else [])


def _is_called_for_effect(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and called_name(node) in ("append", "extend", "update")
