"""Sorts every key of Claude Code's settings by what becomes of it, using setting_keys.toml."""

import os
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, get_args

from nbsubagents.definitions.settings import SettingsFile, is_on
from nbsubagents.schema.base import Json
from nbsubagents.schema.brief import Effort
from nbsubagents.schema.errors import unknown
from nbsubagents.schema.text import one_line

EFFORTS: tuple[str, ...] = get_args(Effort)  # from least to most
_SURFACES = ("agents", "hooks", "mcp", "skills")
_MOST_UNKNOWN_KEYS = 10  # named for one file


def _list_of(fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(fits, value))


_are_strings = _list_of(lambda item: isinstance(item, str))


def _is_server(entry: Any) -> bool:
    match entry:
        case {"serverName": str()} | {"serverUrl": str()}:
            return len(entry) == 1
        case {"serverCommand": words}:
            return len(entry) == 1 and _are_strings(words)
    return False


def _are_model_settings(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(entry, dict) and entry.get("maxEffortLevel", "max") in EFFORTS
        for entry in value.values()
    )


# By its name in the table: the words for a shape, and the test of it.
_SHAPES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "any": ("", lambda _: True),
    "count": ("a whole number", lambda value: str(value).isdecimal()),
    "disable": ('"disable"', lambda value: value in ("disable", True, False)),
    "effort": (f"one of {', '.join(EFFORTS)}", lambda value: value in EFFORTS),
    "files": (
        'a list of objects with a "path"',
        _list_of(lambda entry: isinstance(entry, dict) and isinstance(entry.get("path"), str)),
    ),
    "flag": ("true or false", lambda value: isinstance(value, bool)),
    "match": ('"prefix" or "exact"', lambda value: value in ("prefix", "exact")),
    "models": ("an object for each model, with a valid maxEffortLevel", _are_model_settings),
    "object": ("an object", lambda value: isinstance(value, dict)),
    "servers": (
        "a list of objects, each with one of serverName, serverCommand and serverUrl",
        _list_of(_is_server),
    ),
    "strings": ("a list of strings", _are_strings),
    "surfaces": (
        f"true, or a list of some of {', '.join(_SURFACES)}",
        lambda value: isinstance(value, bool) or _are_strings(value),
    ),
}


@dataclass
class KeyReport:
    """Sentences about the keys that are not simply obeyed. None holds a value: it may be a key."""

    refusals: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    routes: list[str] = field(default_factory=list)
    not_followed: list[str] = field(default_factory=list)


def report_on_keys(files: Sequence[SettingsFile]) -> KeyReport:
    report = KeyReport()
    for file in files:
        _report_on_file(file, report)
    for variable, value in os.environ.items():
        if variable.startswith("CLAUDE_CODE_USE_") and is_on(value):
            kind, advice = _classify(f"env.{variable}")
            if kind == "routes":
                report.routes.append(f"The variable {variable} is not followed. {advice}")
    return report


def _report_on_file(file: SettingsFile, report: KeyReport) -> None:
    unknown_keys, not_followed = [], []
    for key, value in _entries(file.data):
        kind, detail = _classify(key)
        where = f"{file.label}: {one_line(key, 80)}"
        if kind == "enforced" and not _SHAPES[detail][1](value) and _counts(key, file):
            report.refusals.append(f"{where} must be {_SHAPES[detail][0]}.")
        elif kind == "unknown":
            unknown_keys.append(key)
        elif not value or _is_in_effect(key, value):
            continue
        elif not _counts(key, file):
            report.warnings.append(f"{where} has an effect only in managed settings.")
        elif kind == "refused":
            report.refusals.append(f"{where} {detail}.")
        elif kind == "warned":
            report.warnings.append(f"{where} {detail}")
        elif kind == "routes":
            report.routes.append(f"{where} is not followed. {detail}")
        elif kind == "not_followed":
            not_followed.append(one_line(key, 80))
    report.warnings += _unknown_key_warnings(file, unknown_keys)
    if not_followed:
        report.not_followed.append(f"{file.label}: not followed here: {', '.join(not_followed)}.")


def _unknown_key_warnings(file: SettingsFile, keys: list[str]) -> Iterator[str]:
    for key in keys[:_MOST_UNKNOWN_KEYS]:
        # A restriction that is misspelt or misplaced is worth a suggestion; a colour is not.
        enforced = _table()["enforced"]
        last = key.rpartition(".")[2].casefold()
        misplaced = [name for name in enforced if name.casefold().endswith(f".{last}")]
        message = unknown("setting", one_line(key, 80), [*enforced, *_sections()])
        if misplaced:
            message = f"Unknown setting {one_line(key, 80)!r}. Did you mean {misplaced[0]!r}?"
        yield f"{file.label}: {message} It has no effect here."
    if (more := len(keys) - _MOST_UNKNOWN_KEYS) > 0:
        yield f"{file.label}: {more} more settings are unknown, and have no effect here."


def _counts(key: str, file: SettingsFile) -> bool:
    return file.scope == "managed" or key not in _table()["managed_only"]


def _is_in_effect(key: str, value: object) -> bool:
    """Whether a variable of `env` asks for nothing that the kernel does not already do."""
    section, _, variable = key.partition(".")
    if section != "env":
        return False
    if variable.startswith("CLAUDE_CODE_USE_"):
        return not is_on(value)
    return os.environ.get(variable) == str(value)


def _entries(data: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in data.items():
        key = prefix + name
        if value is None or name.startswith(("$", "//", "_")):
            continue  # unset, or a comment
        if key in _sections() and (isinstance(value, dict) or not value):
            yield from _entries(value or {}, f"{key}.")
        else:
            # "sandbox.enabled" as one name is not the nested key, and must not pass for it.
            yield prefix + name.replace(".", "\\."), value


def _classify(key: str) -> tuple[str, str]:
    """The key's class in the table, and what the table says of it."""
    exact, patterns = _index()
    if key in _sections():  # reached only when it is not an object
        return "enforced", "object"
    matching = (entry for pattern, entry in patterns if fnmatchcase(key, pattern))
    return exact.get(key) or next(matching, ("unknown", ""))


@cache
def _table() -> dict[str, dict[str, str]]:
    written = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {
        kind: dict.fromkeys(keys.split(), "") if isinstance(keys, str) else keys
        for kind, keys in written.items()
    }


@cache
def _index() -> tuple[dict[str, tuple[str, str]], list[tuple[str, tuple[str, str]]]]:
    kinds = (
        "enforced",
        "refused",
        "warned",
        "routes",
        "always_holds",
        "not_followed",
        "irrelevant",
    )
    exact = {key: (kind, detail) for kind in kinds for key, detail in _table()[kind].items()}
    return exact, [(key, entry) for key, entry in exact.items() if "*" in key]


@cache
def _sections() -> frozenset[str]:
    """The objects whose keys are classified one by one."""
    return frozenset(key.rpartition(".")[0] for key in _index()[0] if "." in key)
