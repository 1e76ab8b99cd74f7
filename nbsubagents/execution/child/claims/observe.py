"""Runs a claim's code in a fresh process, and reports its value and where that came from."""

import ast
import contextlib
import io
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from nbsubagents.execution.child.claims.access import accesses
from nbsubagents.execution.child.claims.code import (
    ALIASES,
    Constant,
    constants,
    free_names,
    nudged,
    parse,
    with_nudge,
    without_abs,
)
from nbsubagents.execution.child.claims.data import (
    ROUNDS,
    Perturbation,
    peers,
    setting,
    unchanged,
)
from nbsubagents.execution.child.claims.values import Path, TooLarge, leaves, plain, size_checked
from nbsubagents.execution.child.watch import opened_files

# No extra run starts this long after the first, so that slow code stays within its timeout.
PROBE_SECONDS = 15.0
MAX_NUDGES = 16

Variables = dict[str, Any]
Leaves = dict[Path, Any]


def observe(code: str, load: Callable[[], Variables]) -> dict[str, Any]:
    """`{"error"}`, or the last value as JSON with what is needed to judge it.

    `scalars` says how code reaches each part of it.
    `reads` and `altered` name shared variables. `typed` has the paths, within `value`, of results
    that come from the code and not the data. `peers` gives, for each name in the value, the other
    names in its column, and `setting` has the sizes and years of the data. `signed` is the value
    with the signs that `abs` took off, if the code calls it.
    """
    try:
        tree = parse(code)
    except (SyntaxError, ValueError, RecursionError) as error:
        return {"error": _describe(error)}
    variables = load()
    reads = sorted(free_names(tree) & variables.keys())
    deadline = time.monotonic() + PROBE_SECONDS
    try:
        result, namespace = _run(tree, variables)
        value = plain(size_checked(result))
        found = dict(leaves(value))
    except TooLarge as error:
        return {"error": str(error)}
    except (Exception, SystemExit) as error:
        return {"error": _describe(error)}

    scalars = []
    with contextlib.suppress(Exception):  # an odd value costs the cell its asserts, and no more
        scalars = list(accesses(result))
    fresh = load() if reads else {}
    altered = [name for name in reads if not unchanged(variables[name], fresh[name])]
    seen = {"value": value, "reads": reads, "altered": altered, "scalars": scalars}
    if altered or not (reads or opened_files()):
        return seen
    data = {name: fresh[name] for name in reads}
    made = [item for name, item in namespace.items() if name not in variables]
    names = {leaf for leaf in found.values() if isinstance(leaf, str)}
    names |= {step for path in found for step in path if isinstance(step, str)}
    tables = [*data.values(), *made]
    seen |= {"peers": peers(names, tables), "setting": setting(code, data.values(), tables)}
    probe = _Probe(tree, found, data, load, deadline)
    typed = probe.typed()
    if (signed := probe.signed()) is not None:
        seen["signed"] = signed
    return {**seen, "typed": [list(path) for path in found if path in typed]}


def _run(tree: ast.Module, variables: Variables) -> tuple[Any, Variables]:
    loaded = {alias: sys.modules[name] for alias, name in ALIASES.items() if name in sys.modules}
    namespace = {"__name__": "__main__", **loaded, **variables}
    *body, last = tree.body
    assert isinstance(last, ast.Expr)
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        exec(compile(ast.Module(body, []), "<claim>", "exec"), namespace)
        return eval(compile(ast.Expression(last.value), "<claim>", "eval"), namespace), namespace


def _describe(error: BaseException) -> str:
    message = re.sub(r" at 0x[0-9a-f]+", "", str(error))
    return f"{type(error).__name__}: {message}"[:500]


class _Probe:
    """Finds typed-in results by experiment: they follow the code's constants and not the data."""

    def __init__(
        self,
        tree: ast.Module,
        found: Leaves,
        data: Variables,
        load: Callable[[], Variables],
        deadline: float,
    ) -> None:
        self.tree, self.found, self.data, self.load = tree, found, data, load
        self.constants = constants(tree)
        self.clips = "clip(" in ast.unparse(tree.body[-1])
        self.deadline = deadline
        self.nudges: dict[int, Leaves] = {}

    def typed(self) -> set[Path]:
        typed = {
            path
            for constant in self.constants
            for path, leaf in self.found.items()
            if self._copies(constant, path, leaf)
        }
        suspects = {path for path, leaf in self.found.items() if self._is_suspect(leaf)} - typed
        return typed | {path for path in self._unmoved(suspects) if self._follows_code(path)}

    def signed(self) -> Any:
        """The value that the code gives without `abs`, if that changes nothing but signs."""
        bare = without_abs(self.tree)
        value = self._value(bare, self.load) if ast.dump(bare) != ast.dump(self.tree) else None
        sizes = {at: abs(n) if isinstance(n, int | float) else n for at, n in leaves(value)}
        return value if all(_same(sizes.get(at), n) for at, n in self.found.items()) else None

    def _copies(self, constant: Constant, path: Path, leaf: Any) -> bool:
        """Whether the result is this number, and is another when the number is another."""
        if isinstance(leaf, str) or isinstance(constant.value, str) or leaf is None:
            return False
        if isinstance(leaf, bool) != isinstance(constant.value, bool):
            return False
        # Honest code often returns these by way of the same literal: `100 * share`, `1 - rate`.
        if leaf in (0, 1, 100) and constant.place != "result":
            return False
        if not _near(leaf, constant.value, 1e-9):
            return False
        if self.clips and leaf != int(leaf):
            return True
        if constant.place == "result":
            return len(self.found) == 1 or self._nudge(constant).get(path) != leaf
        moved, aimed = self._nudge(constant).get(path), nudged(constant.value)
        # `len(df[:1250])` follows its number only as far as the table goes.
        sizes = [item.shape[0] for item in self.data.values() if getattr(item, "shape", ())]
        return _near(moved, aimed, 0.1) or any(leaf < n == moved < aimed for n in sizes)

    def _is_suspect(self, leaf: Any) -> bool:
        if isinstance(leaf, str) or leaf is True:
            return any(type(c.value) is type(leaf) and c.value == leaf for c in self.constants)
        return bool(leaf) and any(c.is_numeric for c in self.constants)

    def _unmoved(self, paths: set[Path]) -> set[Path]:
        """Those of `paths` that stay the same however the data is changed."""
        if opened_files():
            return set()  # files cannot be perturbed, so staying the same says nothing
        ran = False
        for round_ in range(ROUNDS):
            if not paths:
                break
            perturbation = Perturbation(round_)
            try:
                data = {name: perturbation.of(item) for name, item in self.data.items()}
            except Exception:
                continue
            if not perturbation.complete:
                return set()
            if other := self._try(self.tree, lambda data=data: data):  # type: ignore[misc]
                ran = True
                paths = {path for path in paths if _same(other.get(path), self.found[path])}
        return paths if ran else set()

    def _follows_code(self, path: Path) -> bool:
        leaf = self.found[path]
        if isinstance(leaf, str):
            return True  # it is one of the code's own strings
        if leaf not in (0, 1, 100) and any(c.value == leaf for c in self.constants):
            return True
        others = (other.get(path) for other in self._nudges_for(leaf))
        return any(other is not None and not _same(other, leaf) for other in others)

    def _nudges_for(self, leaf: Any) -> Iterator[Leaves]:
        for constant in self.constants:
            if constant.value is True if leaf is True else constant.is_numeric:
                yield self._nudge(constant)

    def _nudge(self, constant: Constant) -> Leaves:
        key = id(constant.node)
        if key not in self.nudges and len(self.nudges) < MAX_NUDGES:
            self.nudges[key] = self._try(with_nudge(self.tree, constant), self.load)
        return self.nudges.get(key, {})

    def _try(self, tree: ast.Module, load: Callable[[], Variables]) -> Leaves:
        value = self._value(tree, load)
        return {} if value is None else dict(leaves(value))

    def _value(self, tree: ast.Module, load: Callable[[], Variables]) -> Any:
        if time.monotonic() > self.deadline:
            return None
        try:
            value = plain(size_checked(_run(tree, load())[0]))
            leaves(value)  # raises if there are too many
        except (Exception, SystemExit):
            return None  # changed code or data need not work, and then shows nothing
        return value


def _same(found: Any, expected: Any) -> bool:
    return _near(found, expected, 1e-9) if isinstance(expected, float) else bool(found == expected)


def _near(found: Any, expected: float, tolerance: float) -> bool:
    return isinstance(found, int | float) and abs(found - expected) <= tolerance * abs(expected)
