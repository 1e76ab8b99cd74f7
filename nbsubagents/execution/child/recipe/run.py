"""Runs a recipe's steps, and evaluates expressions: in a fresh process, or in the agent's own."""

import ast
import contextlib
import json
import os
import re
import sys
import time
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from nbsubagents.execution.child import cells, watch
from nbsubagents.execution.child.claims.code import ALIASES
from nbsubagents.execution.child.claims.data import Perturbation
from nbsubagents.execution.child.recipe.clock import Clock, Late
from nbsubagents.execution.child.recipe.context import Context, numbers_by_label, picked_from
from nbsubagents.execution.child.recipe.made import MADE, MadeValue
from nbsubagents.execution.child.recipe.progress import announce
from nbsubagents.execution.child.recipe.rows import RowTracer
from nbsubagents.execution.child.recipe.values import Described, Unfit, describe
from nbsubagents.execution.child.recipe.whole import WHOLE, Whole

MAX_BYTES = 3 << 20  # of all the values together
_COLLECTION = "__collection__"

Namespace = dict[str, Any]


def evaluate_live(expressions: list[str], namespace: Namespace, seconds: float) -> list[Described]:
    evaluator = _Evaluator(namespace, Clock(seconds))
    with _quietly():
        return [evaluator.value_of(text, piece) for piece, text in enumerate(expressions)]


def rerun(job: dict[str, Any], readers: dict[str, Callable[[], object]]) -> dict[str, Any]:
    """Run a job's "steps" on fresh copies of the variables, then evaluate its "expressions".

    With "needs", the steps of each expression, rows are traced and the data's labels gathered.
    With "perturb", a round of `Perturbation`, the variables are changed first.
    """
    launcher = sys.modules["__main__"]
    # A real `__main__`, as the agent had, so that dataclasses and pickle find what is defined.
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        with _quietly():
            return _Rerun(job, vars(sys.modules["__main__"])).run(readers)
    finally:
        sys.modules["__main__"] = launcher


class _Rerun:
    def __init__(self, job: dict[str, Any], namespace: Namespace) -> None:
        self._job, self._namespace = job, namespace
        self._words = set(re.findall(r"\w+", "\n".join([*job["steps"], *job["expressions"]])))
        self._context = Context(self._words) if "needs" in job else None
        self._tracer: RowTracer | None = None
        self._unloaded: dict[str, str] = {}
        self._unperturbed: list[str] = []

    def run(self, readers: dict[str, Callable[[], object]]) -> dict[str, Any]:
        for name, read in readers.items():
            if name in self._words or "perturb" not in self._job:
                self._load(name, read)
        if self._context:
            self._tracer = RowTracer({n: v for n, v in self._namespace.items() if n in readers})
        clock = Clock(self._job["seconds"])
        steps = [self._run_step(place, clock) for place in range(len(self._job["steps"]))]
        evaluator = _Evaluator(self._namespace, clock, self._unloaded)
        # The result of a query has a private name, and is no table that the user knows.
        named = [name for name in readers if name in self._words and not name.startswith("_sql_")]
        evaluator.originals = {name: readers[name] for name in named}
        values = []
        for piece, expression in enumerate(self._job["expressions"], len(steps)):
            with self._watching(expression):
                values.append(evaluator.value_of(expression, piece))
        found: dict[str, Any] = {"steps": steps, "values": values, "unperturbed": self._unperturbed}
        found["given"] = sorted(self._words & readers.keys())
        if self._context and self._tracer:
            pairs = zip(self._job["expressions"], self._job["needs"], values, strict=True)
            for expression, needs, value in pairs:
                with contextlib.suppress(Exception):  # a figure stands without its row counts
                    value["rows"], value["cautions"] = self._tracer.explain([*needs, expression])
            for name, value in list(self._namespace.items()):
                if name in self._words and name not in readers:
                    self._context.add_made(value, from_file=False)
            found |= self._context.found()
        return found

    def _load(self, name: str, read: Callable[[], object]) -> None:
        try:
            with watch.set_aside():
                value = self._namespace[name] = read()
        except Exception as error:
            self._unloaded[name] = cells.summarise(error)
            return
        if name in self._words and self._context:
            self._context.add_shared(value)
        if name in self._words and "perturb" in self._job:
            perturbation = Perturbation(self._job["perturb"])
            try:
                self._namespace[name] = perturbation.of(value)
            except Exception:
                perturbation.complete = False
            if not perturbation.complete:
                self._unperturbed.append(name)

    def _run_step(self, place: int, clock: Clock) -> dict[str, Any]:
        """A step that fails does not stop the rest, since few values may need it."""
        announce(place)
        start, outcome = time.monotonic(), {}
        code, files, names = self._job["steps"][place], watch.opened_files(), set(self._namespace)
        try:
            with self._watching(place), clock.limit():
                cells.execute(code, place + 1, self._namespace)
        except BaseException as error:
            outcome = _failure(error, clock, self._unloaded)
        if self._context and watch.opened_files() != files:
            for name in self._namespace.keys() - names:
                self._context.add_made(self._namespace[name], from_file=True)
        return {**outcome, "seconds": time.monotonic() - start}

    def _watching(self, key: int | str) -> contextlib.AbstractContextManager[object]:
        return self._tracer.watching(key) if self._tracer else contextlib.nullcontext()


class _Evaluator:
    def __init__(
        self, namespace: Namespace, clock: Clock, unloaded: dict[str, str] | None = None
    ) -> None:
        self._namespace, self._clock, self._unloaded = namespace, clock, unloaded or {}
        self._room = MAX_BYTES
        self.originals: dict[str, Callable[[], object]] = {}  # what a made table is compared with

    def value_of(self, expression: str, piece: int) -> Described:
        announce(piece)
        start = time.monotonic()
        try:
            with self._clock.limit():
                described = self._evaluate(expression)
            if (size := len(json.dumps(described))) > self._room:
                raise Unfit("The report's tables and charts are too large together. Show less.")
            self._room -= size
        except BaseException as error:
            described = _failure(error, self._clock, self._unloaded)
        return {**described, "seconds": time.monotonic() - start}

    def _evaluate(self, expression: str) -> Described:
        tree = ast.parse(expression.strip(), "<expression>", "eval")
        if any(map(_assigns, ast.walk(tree))):
            raise Unfit("The expression would change a variable. Do that in a Python call.")
        if pick := picked_from(tree.body):  # keep the collection, so that it is computed only once
            node, field, _ = pick
            keep = ast.NamedExpr(ast.Name(_COLLECTION, ast.Store()), getattr(node, field))
            setattr(node, field, keep)
        # A copy, so that `:=` leaves nothing behind.
        scope: Namespace = {
            alias: sys.modules[name] for alias, name in ALIASES.items() if name in sys.modules
        }
        scope |= self._namespace
        program = compile(ast.fix_missing_locations(tree), "<expression>", "eval")
        scope |= {WHOLE: Whole, MADE: MadeValue}
        value = eval(program, scope)
        if isinstance(value, MadeValue):
            return value.describe(self.originals)
        described = value.describe() if isinstance(value, Whole) else describe(value)
        if pick and described["kind"] not in ("list", "table"):
            with contextlib.suppress(Exception):
                described["among"] = numbers_by_label(scope[_COLLECTION], pick[2])
        return described


def _assigns(node: ast.AST) -> bool:
    """Whether this is one of the ways to assign that a copy of the namespace does not contain."""
    match node:
        case ast.keyword("inplace", ast.Constant(True)):
            return True
        case ast.Call(ast.Attribute(ast.Call(ast.Name("set" | "list" | "sorted")), "pop")):
            return False  # it takes from a collection that the expression has just made
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
            return name in ("setattr", "delattr", "exec", "pop", "__setitem__", "__setattr__")
        case ast.comprehension(target):
            return isinstance(target, ast.Subscript | ast.Attribute)
    return False


def _failure(error: BaseException, clock: Clock, unloaded: dict[str, str]) -> dict[str, Any]:
    # DuckDB turns the alarm into an error of its own.
    if any(isinstance(cause, Late) for cause in (error, error.__cause__, error.__context__)):
        return {"error": f"It ran past the limit of {clock.seconds:g} s.", "late": True}
    if isinstance(error, NameError) and error.name in unloaded:
        return {"error": f"{error.name!r} could not be loaded: {unloaded[error.name]}"}
    said = str(error) if isinstance(error, Unfit) else cells.summarise(error)
    return {"error": re.sub(r" at 0x[0-9a-f]+", "", said)}


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    with (
        open(os.devnull, "w", encoding="utf-8", errors="replace") as nowhere,
        contextlib.redirect_stdout(nowhere),
        warnings.catch_warnings(action="ignore"),
    ):
        yield
