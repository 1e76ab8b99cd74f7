"""What identifies one of the user's functions, for replay."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CodeType

from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.schema.errors import InputError


def are_alike(one: object, other: object) -> bool:
    """Whether two functions are one, or have the same code and reach the same values."""
    with suppress(InputError):
        return one is other or fingerprint("", one).digest == fingerprint("", other).digest
    return False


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
