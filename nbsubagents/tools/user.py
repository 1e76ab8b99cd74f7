"""The user's own functions as tools. They run in the kernel, because the user wrote them."""

import asyncio
import functools
import inspect
import json
import re
import sys
import typing
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from threading import Thread
from types import SimpleNamespace
from typing import Annotated, Any, TypeVar, overload

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from nbsubagents.briefing.profile import profile
from nbsubagents.definitions.tool_names import TOOL_POOL
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects
from nbsubagents.schema.errors import InputError, ToolError
from nbsubagents.schema.events import StoredValue
from nbsubagents.schema.text import encodable, one_line
from nbsubagents.tools.base import Outcome, Tool, input_schema
from nbsubagents.tools.output import cut

MAX_CHARS = 20_000
MAX_ROWS = 50  # A larger table is shown as a profile.

_RESERVED = {*TOOL_POOL, "Claim", "Result", "Task", "web_search", "web_fetch"}
_SQLITE_THREAD_ERROR = "SQLite objects created in a thread can only be used in that same thread"

Function = Callable[..., Any]
FunctionT = TypeVar("FunctionT", bound=Function)
Recorder = Callable[[str, object], Awaitable[tuple[str, StoredValue] | None]]


@overload
def tool(
    function: FunctionT, /, *, name: str | None = None, description: str | None = None
) -> FunctionT: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None
) -> Callable[[FunctionT], FunctionT]: ...
def tool(
    function: Function | None = None, /, *, name: str | None = None, description: str | None = None
) -> Function:
    """Make a typed function into a tool, which you can give to an agent in `extra_tools`.

    The model sees the function's name, its docstring and the types of its parameters. The function
    runs in your process, with no sandbox, and you can still call it as before.

    Parameters
    ----------
    function : function
        Each parameter needs a type that JSON can hold. Leave this out to write `@tool(name=...)`.
    name, description : str, optional
        What the model sees in place of the function's name and docstring.

    Examples
    --------
    >>> @nbs.tool(description="The revenue of one region.")
    ... def revenue(region: str) -> float:
    ...     return orders.revenue[orders.region == region].sum()
    >>> report = agents.spawn("What did the north sell?", extra_tools=[revenue]).wait()
    """
    if function is None:
        return functools.partial(tool, name=name, description=description)
    if callable(function) and (name or description):
        function = _relabelled(function, name, description)
    check_function(function)
    return function


def _relabelled(function: Function, name: str | None, description: str | None) -> Function:
    @functools.wraps(function)
    def relabelled(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    relabelled.__name__ = name or getattr(function, "__name__", "")
    relabelled.__doc__ = description or _original(function).__doc__
    return relabelled


def check_function(function: Function) -> str:
    """The name that `function` has as a tool. Raises InputError if it cannot be one."""
    name = _name(function)
    _inputs(function, name)
    return name


class UserTool(Tool[BaseModel]):
    def __init__(self, function: Function, record: Recorder | None = None) -> None:
        """`record` stores a result for code to use. A run sets it before the first call."""
        self.name = _name(function)
        self.input_type, self._schema = _inputs(function, self.name)
        self._function, self.record = function, record

    def spec(self) -> Json:
        description = inspect.getdoc(self._function) or f"The user's function {self.name}."
        return {"name": self.name, "description": description, "input_schema": self._schema}

    def authored(self) -> list[object]:
        """The parts of `spec` that the user wrote."""
        return [self.name, inspect.getdoc(self._function), self._schema]

    def preview(self, args: BaseModel) -> tuple[str, str]:
        given = ", ".join(f"{name}={value!r}" for name, value in _arguments(args).items())
        return f"{self.name}({given})", "python"

    async def run(self, args: BaseModel) -> Outcome:
        effects = Effects(untracked="user tool")
        call = inspect.signature(self._function).bind_partial()
        call.arguments.update(_arguments(args))
        call.apply_defaults()
        try:
            value = await in_daemon_thread(lambda: self._function(*call.args, **call.kwargs))
            if inspect.isawaitable(value):
                value = await value
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            return Outcome(self._failure(error), is_error=True, effects=effects)
        if value is None:
            return Outcome("Done; nothing was returned.", effects=effects)
        stored = await self.record(self.name, value) if self.record else None
        text = await in_daemon_thread(lambda: _show(stored[0] if stored else "result", value))
        if stored is None:
            text = cut(text, MAX_CHARS, "Ask for less.")
            return Outcome(f"{text}\n[Not recorded, so code cannot use it.]", effects=effects)
        name, record = stored
        text = cut(text, MAX_CHARS, f"`{name}` has all of it.")
        text += f"\n[Recorded as `{name}`, a variable in Python and in a claim's code.]"
        return Outcome(text, effects=effects, recorded={name: record})

    def _failure(self, error: BaseException) -> str:
        if _SQLITE_THREAD_ERROR in str(error):
            return (
                f"Call sqlite3.connect inside {self.name}, or pass it check_same_thread=False: "
                "tools run in their own thread, and this connection was made in another. "
                "Only the user can fix this, so tell them."
            )
        return cut(_describe(error), 2000, "The message is longer.")


def _name(function: Function) -> str:
    if not callable(function):
        raise InputError(f"A tool must be a function, not {type(function).__name__}.")
    name = str(getattr(function, "__name__", type(function).__name__))
    remedy = 'Name it with nbs.tool(function, name="...").'
    if not hasattr(function, "__name__") or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        rule = "1 to 64 ASCII letters, digits, _ or -"
        raise InputError(f"The tool {name!r} needs a name of {rule}. {remedy}")
    if name in _RESERVED or name.startswith("mcp__"):
        raise InputError(f"The tool name {name!r} is taken. {remedy}")
    return name


def _inputs(function: Function, name: str) -> tuple[type[BaseModel], Json]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise InputError(f"{name} has no signature. Wrap it in a typed function.") from None
    namespace = getattr(_original(function), "__globals__", {})
    # Aliases let a parameter have a name that pydantic keeps for itself, such as `schema`.
    fields: dict[str, Any] = {
        f"field_{index}": _field(name, parameter, namespace)
        for index, parameter in enumerate(parameters)
    }
    model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
    return model, input_schema.__wrapped__(model)  # Uncached: each run has a model of its own.


def _field(name: str, parameter: inspect.Parameter, namespace: Json) -> tuple[Any, Any]:
    where = f"The parameter {parameter.name!r} of {name}"
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise InputError(f"{where} takes any number of values. Name each parameter.")
    if isinstance(parameter.default, FieldInfo):
        raise InputError(f"{where} has a Field as its default. Use Annotated[type, Field(...)].")
    written = Any if parameter.annotation is parameter.empty else parameter.annotation
    # A default stays with the function and is not shown to the model: it may be a secret.
    default = ... if parameter.default is parameter.empty else None
    try:
        holder = SimpleNamespace(__annotations__={"it": written})
        hint = typing.get_type_hints(holder, namespace, include_extras=True)["it"]
        field: tuple[Any, Any] = (Annotated[hint, Field(alias=parameter.name)], default)
        create_model(name, it=field).model_json_schema()
    except Exception:  # Evaluating an annotation runs the user's code.
        raise InputError(
            f"{where} has a type that a model cannot supply: {one_line(str(written), 80)}. "
            "Use a type that JSON can hold, and reach other objects from inside the function."
        ) from None
    return field


def _original(function: Function) -> Function:
    function = inspect.unwrap(function)
    return _original(function.func) if isinstance(function, functools.partial) else function


def _arguments(args: BaseModel) -> Json:
    fields = type(args).model_fields
    given = [name for name in fields if name in args.model_fields_set]
    return {str(fields[name].alias): getattr(args, name) for name in given}


async def in_daemon_thread(work: Callable[[], Any]) -> Any:
    """A function that hangs is left behind: it holds no pool's slot, and does not delay exit."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def call() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # Some kinds, such as SystemExit, would end the loop.
            future.set_exception(ToolError(_describe(error)))

    Thread(target=call, name="nbsubagents-tool", daemon=True).start()
    return await asyncio.wrap_future(future)


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"


def _show(name: str, value: object) -> str:
    if isinstance(value, str):
        return encodable(value) if value.strip() else repr(value)
    if (table := _small_table(value)) is not None:
        return table
    if isinstance(value, list | tuple | dict | int | float | BaseModel):
        text = ""
        try:
            for piece in json.JSONEncoder(ensure_ascii=False, default=_plain).iterencode(value):
                if len(text := text + piece) > MAX_CHARS:
                    break
        except (TypeError, ValueError, RecursionError):
            return profile(name, value)
        return text
    return profile(name, value)


def _small_table(value: Any) -> str | None:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series) and len(value) <= MAX_ROWS:
        labelled = not isinstance(value.index, pandas.RangeIndex)
        return str(value.to_csv(index=labelled, lineterminator="\n")).rstrip("\n")
    if polars and isinstance(value, polars.DataFrame) and len(value) <= MAX_ROWS:
        return _show("", value.to_dicts())
    return None


def _plain(value: Any) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if hasattr(value, "shape"):  # numpy's scalars have an empty one
        return profile("item", value) if value.shape else value.item()
    return dict(value) if hasattr(value, "keys") else str(value)
