"""From parsed flags to the keywords of `spawn`, with names looked up in the notebook."""

import keyword
from collections.abc import Mapping
from typing import Any

from nbsubagents.jupyter.magics.flags import NUMBERS, WORDS, Line
from nbsubagents.models.base import Model
from nbsubagents.runtime.api.batch import Batch
from nbsubagents.runtime.api.run import Run
from nbsubagents.runtime.api.subagents import default
from nbsubagents.schema.errors import InputError, unknown
from nbsubagents.schema.text import one_line


def spawn_options(line: Line, namespace: dict[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {_keyword(flag): line.last(flag) for flag in WORDS}
    for flag, kind in NUMBERS.items():
        if (text := line.last(flag)) is not None:
            options[_keyword(flag)] = _number(flag, text, kind)
    for flag in ("--with-notebook", "--review", "--replicate", "--fresh"):
        options[_keyword(flag)] = flag in line.flags
    options["share"] = shared_values(line, namespace)
    options["extra_tools"] = [evaluate(name, namespace) for name in _names(line, "--extra-tools")]
    options["checks"] = [evaluate(name, namespace) for name in _names(line, "--check")]
    options["make"] = _names(line, "--make")
    options["allow"] = line.flags.get("--allow")
    if "--tools" in line.flags:
        options["tools"] = ", ".join(line.flags["--tools"])
    if returns := line.last("--returns"):
        options["returns"] = evaluate(returns, namespace)
    if isinstance(model := namespace.get(options["model"]), Model):
        options["model"] = model
    if name := options["name"]:
        _check_name(name, namespace)
    return options


def shared_values(line: Line, namespace: Mapping[str, object]) -> dict[str, object]:
    names = _names(line, "--share")
    stored = {name: run for name in names if name not in namespace and (run := _run_named(name))}
    return {name: stored.get(name) or _variable(name, namespace) for name in names}


def _run_named(name: str) -> Run | None:
    """After a restart, a run's name is no longer a variable."""
    run = default().runs.get(name)
    return run if run and run.name == name else None


def evaluate(expression: str, namespace: dict[str, Any]) -> Any:
    """The user's own words on their own magic line, so as much theirs as any cell."""
    try:
        return eval(expression, namespace)
    except NameError as error:
        raise InputError(
            unknown("variable", error.name or expression, _visible(namespace))
        ) from None
    except Exception as error:
        problem = one_line(f"{type(error).__name__}: {error}", 200)
        raise InputError(f"{expression} could not be evaluated. {problem}") from None


def _keyword(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def _number(flag: str, text: str, kind: type[int] | type[float]) -> float:
    try:
        return kind(text.removeprefix("$") if flag == "--budget" else text)
    except ValueError:
        needed = "a whole number" if kind is int else "a number"
        raise InputError(f"{flag} needs {needed}; got {text!r}.") from None


def _names(line: Line, flag: str) -> list[str]:
    """A value with brackets is one expression, whatever commas it holds."""
    values = line.flags.get(flag, [])
    names = [name for value in values for name in ([value] if "(" in value else value.split(","))]
    return [name.strip() for name in names if name.strip()]


def _variable(name: str, namespace: Mapping[str, object]) -> object:
    if not name.isidentifier():
        raise InputError(f"--share takes names of variables. Assign {name} to one first.")
    if name not in namespace:
        raise InputError(unknown("variable", name, _visible(namespace)))
    return namespace[name]


def _visible(namespace: Mapping[str, object]) -> list[str]:
    own = ("In", "Out", "exit", "quit", "open", "get_ipython")
    return [name for name in namespace if not name.startswith("_") and name not in own]


def _check_name(name: str, namespace: Mapping[str, object]) -> None:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(f"--name becomes a variable, and {name!r} cannot be the name of one.")
    if name in namespace and not isinstance(namespace[name], Run | Batch):
        kind = type(namespace[name]).__name__
        raise InputError(f"--name {name} would overwrite your {kind}. Choose another name.")
