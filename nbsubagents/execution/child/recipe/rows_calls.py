"""Wraps a table library's functions, so as to see the calls that the agent's own code makes."""

import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, Protocol

from nbsubagents.execution.child.recipe.rows_cautions import STATISTICS, Gap, Join
from nbsubagents.execution.child.recipe.rows_trail import Count

_OPERATORS = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or"]
_SPECIAL = {
    *(f"__{side}{name}__" for name in _OPERATORS for side in ("", "r")),
    *(f"__{name}__" for name in ["eq", "ne", "lt", "le", "gt", "ge", "neg", "invert", "abs"]),
    *(f"__{name}__" for name in ["getitem", "getattr", "len", "round", "array_ufunc"]),
}
# A function that is given to `pipe` may look up the stack for the variables of a formula.
_LEFT_ALONE = {"pipe"}
_PROPERTIES = {"shape", "height", "values"}


class TracedCall(NamedTuple):
    name: str
    # The table or grouping whose method was called, or the first argument of a function.
    subject: Any
    # The subject, or the table that it groups.
    table: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    # The place in the agent's code, which a loop comes back to.
    site: object

    def argument(self, position: int, name: str, default: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)


class Library(Protocol):
    """What the tracer needs to know about pandas or polars."""

    tables: tuple[type, ...]
    groupings: tuple[type, ...]

    def targets(self) -> Iterable[tuple[Any, str]]: ...
    def subject(self, first: Any) -> Any: ...
    def count(self, table: Any) -> Count: ...
    def is_in_time_order(self, table: Any) -> bool: ...
    def join(self, call: TracedCall, other: Any, result: Any) -> Join | None: ...
    def summarises(self, call: TracedCall, result: Any) -> bool: ...
    def statistics(self, call: TracedCall) -> list[tuple[str, Any]]:
        """Each statistic that the call computes, with the name of a column that it reads."""

    def gaps(self, call: TracedCall, statistics: list[tuple[str, Any]]) -> Iterable[Gap]: ...


Observer = Callable[[Library, str, Callable[..., Any], tuple[Any, ...], dict[str, Any], Any], Any]


def methods(*classes: type) -> Iterator[tuple[type, str]]:
    """The methods of these classes that can carry rows along, each on the class that defines it."""
    for owner in dict.fromkeys(base for cls in classes for base in cls.__mro__):
        for name, value in vars(owner).items():
            if isinstance(value, FunctionType):
                if name in _SPECIAL or not (name.startswith("_") or name in _LEFT_ALONE):
                    yield owner, name
            elif name in _PROPERTIES and type(value) is property:
                yield owner, name


class Wrappers:
    """The wrappers of one library, which are in place only while something is being watched."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self._observer: Observer | None = None
        wrap = functools.cache(self._wrap)  # Two names for one function stay one function.
        self._swaps = [
            (owner, name, vars(owner)[name], wrap(vars(owner)[name]))
            for owner, name in library.targets()
        ]
        for owner, _, _, wrapper in self._swaps:
            if isinstance(owner, ModuleType):
                wrapper.__module__ = owner.__name__  # Pickle finds a function by its module.

    def put_on(self, observer: Observer) -> None:
        self._observer = observer
        for owner, name, original, wrapper in self._swaps:
            if vars(owner).get(name) is original:
                setattr(owner, name, wrapper)

    def take_off(self) -> None:
        self._observer = None
        for owner, name, original, wrapper in self._swaps:
            if vars(owner).get(name) is wrapper:
                setattr(owner, name, original)

    def _wrap(self, function: Any) -> Any:
        if isinstance(function, property):
            return function.getter(self._wrap(function.fget))
        name = function.__name__
        is_statistic = name in STATISTICS
        # These find `@variable` by counting frames up the stack, so they must be told of ours.
        counts_frames = name in ("query", "eval") and function.__module__.startswith("pandas")

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            caller = sys._getframe().f_back
            # `np.mean(column)` only hands the agent's call on to the column's own method.
            while is_statistic and caller and caller.f_code.co_filename.endswith("fromnumeric.py"):
                caller = caller.f_back
            file = caller.f_code.co_filename if caller else ""
            observer = self._observer if file[:1] == "<" and file[:7] != "<frozen" else None
            if counts_frames:
                kwargs["level"] = kwargs.get("level", 0) + (2 if observer else 1)
            if observer is None or caller is None:
                return function(*args, **kwargs)
            site = (id(caller.f_code), caller.f_lasti)
            return observer(self.library, name, function, args, kwargs, site)

        return wrapper
