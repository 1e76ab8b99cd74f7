"""What of the notebook a failed cell reads, and what it had already done when it failed."""

import ast
import builtins
import difflib
import dis
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType

from nbsubagents.execution.recipe.effects import effects_of
from nbsubagents.execution.recipe.history import parse

_WORD = re.compile(r"(?<![\w.])[^\W\d]\w*")
_DOTTED = re.compile(r"(?<![\w.])([^\W\d]\w*)((?:\.\w+)+)")


@dataclass
class Needs:
    names: list[str]  # the variables to share
    altered: list[str]  # of those, the ones that the cell read and may already have changed
    leftovers: list[str]  # and the ones that it made itself
    submodules: list[str]
    functions: list[str]  # the source of the notebook's own


def needs_of(
    source: str, line: int | None, variables: Mapping[str, object], to_python: Callable[[str], str]
) -> Needs:
    """`line` is where the cell stopped, if that is known. `to_python` rewrites its magics."""
    magic_line, body = "", source
    if source.startswith("%%"):
        magic_line, _, body = source.partition("\n")
        line = line and None
    code = ""
    with suppress(Exception):  # the cell may have failed in this very step
        code = to_python(body)
    tree = parse(code)
    whole = effects_of(tree)
    inputs = whole.reads.union(*(later.reads - whole.binds for later in whole.deferred.values()))
    # Where there is no Python to read, any word may be a variable.
    unread = [text for text in code.splitlines() if "get_ipython()" in text]
    unread = unread if tree.body else [re.sub(r"(?m)(^|\s)#.*", "", body)]
    inputs |= set(_WORD.findall("\n".join([magic_line, *unread]))) - whole.binds
    # A misspelt name is no use to the agent without the variable that was meant.
    for name in whole.reads - variables.keys() - vars(builtins).keys():
        inputs |= set(difflib.get_close_matches(name, variables, n=2, cutoff=0.7)) - whole.binds
    functions = _follow_functions(inputs, variables)

    done = effects_of(ast.Module([s for s in tree.body if _had_begun(s, line)], []))
    data = {name for name, value in variables.items() if not isinstance(value, ModuleType)}
    leftovers = (done.may_bind - inputs) & data - done.modules
    leftovers = {name for name in leftovers if not callable(variables[name])}
    return Needs(
        names=sorted((inputs | leftovers) & variables.keys()),
        altered=sorted((done.may_bind | done.changes) & inputs & data),
        leftovers=sorted(leftovers),
        submodules=sorted(set(_submodules("\n".join([source, *functions]), variables))),
        functions=functions,
    )


def _had_begun(statement: ast.stmt, line: int | None) -> bool:
    """A simple statement that raised has assigned nothing, but a loop may have."""
    if line is None or (statement.end_lineno or 0) < line:
        return True
    return statement.lineno <= line and hasattr(statement, "body")


def _follow_functions(names: set[str], variables: Mapping[str, object]) -> list[str]:
    """Add to `names` what the notebook's functions among them read, and return their source."""
    sources, waiting = {}, sorted(names)
    while waiting:
        function = variables.get(name := waiting.pop())
        if isinstance(function, FunctionType) and function.__module__ == "__main__":
            with suppress(OSError):
                sources[name] = inspect.getsource(function).rstrip()
            read = set(_globals_of(inspect.unwrap(function).__code__)) - names
            names |= read
            waiting += read
    return [sources[name] for name in sorted(sources)]


def _globals_of(code: CodeType) -> Iterator[str]:
    yield from (i.argval for i in dis.get_instructions(code) if i.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_of(constant)


def _submodules(source: str, variables: Mapping[str, object]) -> Iterator[str]:
    for name, attributes in _DOTTED.findall(source):
        if isinstance(module := variables.get(name), ModuleType):
            path = module.__name__
            for attribute in attributes[1:].split("."):
                if (path := f"{path}.{attribute}") in sys.modules:
                    yield path
