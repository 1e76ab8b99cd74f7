"""What identifies one of the user's functions, for replay."""

import dis
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType

from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.schema.errors import InputError

_MUTATING_METHODS = {"append", "extend", "add", "update", "pop", "insert", "setdefault", "next"}
_STORES = ("STORE_SUBSCR", "STORE_ATTR", "STORE_GLOBAL", "STORE_DEREF")


def source(function: Callable[..., object]) -> list[object]:
    """The code, but not the state that it reaches, such as a connection."""
    if isinstance(function, partial):
        bound = [*function.args, *function.keywords.items()]
        return [source(function.func), [repr(item) for item in bound if " at 0x" not in repr(item)]]
    code = getattr(inspect.unwrap(function), "__code__", None)
    name = getattr(function, "__name__", type(function).__name__)
    with suppress(OSError, TypeError):
        # The source of a lambda is its whole line, which may be a cell of unrelated flags.
        if name != "<lambda>":
            return [name, inspect.getsource(function)]
    return [name, code and _bytecode(code)]


def _bytecode(code: CodeType) -> list[object]:
    constants = [
        _bytecode(item)
        if isinstance(item, CodeType)
        else sorted(map(repr, item))
        if isinstance(item, frozenset)
        else repr(item)
        for item in code.co_consts
    ]
    return [code.co_code.hex(), code.co_names, constants]


def inputs(function: object, seen: tuple[object, ...] = ()) -> dict[str, object]:
    """The values and helpers that a check takes from outside itself, but not its own tallies."""
    function = function.func if isinstance(function, partial) else function
    if not isinstance(function, FunctionType) or function in seen:
        return {}
    steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
    stored = {step.argval for step in steps if step.opname in _STORES}
    mutates = any(
        step.opname in _STORES[:2]
        or (isinstance(step.argval, str) and step.argval in _MUTATING_METHODS)
        for step in steps
    )
    found: dict[str, object] = {}
    for name, value in _outside(function, {s.argval for s in steps if s.opname == "LOAD_GLOBAL"}):
        if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
            found[name] = [source(value), inputs(value, (*seen, function))]
        elif name not in stored and (not mutates or isinstance(value, int | float | str | tuple)):
            with suppress(InputError):
                found[name] = fingerprint(name, value).digest
    return found


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _outside(function: FunctionType, names: set[str]) -> Iterator[tuple[str, object]]:
    yield from ((name, function.__globals__[name]) for name in names & function.__globals__.keys())
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            yield name, cell.cell_contents
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.default is not parameter.empty:
            yield f"default {name}", parameter.default
