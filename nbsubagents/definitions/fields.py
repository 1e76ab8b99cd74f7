"""From the keys of a file, a dict or a call to the checked fields of a definition.

A value that cannot be read is a warning, unless it restricts the agent: then it is a refusal.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, get_args

from nbsubagents.definitions.parsing.frontmatter import Unparsed
from nbsubagents.definitions.parsing.keys import (
    KEYS,
    RESTRICTIONS,
    field_for,
    fold,
    misspelt_restriction,
)
from nbsubagents.definitions.parsing.safe_yaml import Entry
from nbsubagents.definitions.rule_syntax import split_rule
from nbsubagents.definitions.tool_names import read_allowed, read_denied
from nbsubagents.definitions.toolset import build_toolset
from nbsubagents.schema.access import PermissionMode
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import one_line

MAX_SKILLS = 32
MAX_NAME_CHARS = 256
COLORS = ("red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan")

_MODES: tuple[str, ...] = get_args(PermissionMode)  # From strict to loose.
_OTHER_MODES = {"ask": "default", "ignore": "default", "delegate": "default", "readonly": "plan"}
_MODEL_ALIASES = ("sonnet", "opus", "haiku", "fable", "inherit")


def read_fields(entries: Iterable[Entry], source: str) -> Json:
    """Keyword arguments for AgentDefinition, `warnings` among them."""
    reader = _Reader()
    for entry in entries:
        try:
            reader.add(entry.key, entry.value)
        except InputError as error:
            where = f"{source}, line {entry.line}" if entry.line else source
            raise InputError(f"{where}: `{entry.key}` cannot be read: {error}.") from None
    for required in ("name", "description"):
        if not reader.fields.get(required):
            raise InputError(f"{source}: an agent needs a `{required}`.")
    return reader.finish()


def as_flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise InputError("expected true or false")
    return word in ("true", "yes", "on")


def as_names(value: object) -> list[str]:
    parts = value if isinstance(value, list | tuple) else re.split(r"[,\n]", _text(value))
    names = (_text(part).removeprefix("- ").strip(" []\"'") for part in parts if part is not None)
    return list(dict.fromkeys(filter(None, names)))


def _text(value: object) -> str:
    if not isinstance(value, str | int | float):
        raise InputError("expected text")
    return str(value).strip()


def _name(value: object) -> str:
    name = _text(value)
    if len(name) > MAX_NAME_CHARS or re.search(r"^-|[:\x00-\x1f]", name):
        raise InputError(
            f"a name is one line of at most {MAX_NAME_CHARS} characters, "
            "with no `:` and no leading `-`"
        )
    return name


def _model(value: object) -> str:
    model = _text(value)
    return model.lower() if model.lower() in _MODEL_ALIASES else model


def _count(value: object) -> int:
    digits = re.sub(r"[,_](?=\d{3})", "", _text(value)).removesuffix(".0")
    if not re.fullmatch(r"[1-9][0-9]{0,11}", digits):
        raise InputError("expected a whole number above 0")
    return int(digits)


def _choice(*options: str, **aliases: str | None) -> Callable[[object], str | None]:
    by_folded = {**{fold(option): option for option in options}, **aliases}

    def choose(value: object) -> str | None:
        if (word := fold(_text(value))) not in by_folded:
            raise InputError(f"{one_line(str(value), 40)!r} is not one of {', '.join(options)}")
        return by_folded[word]

    return choose


def _mapping(value: object) -> Json:
    if not isinstance(value, Mapping):
        raise InputError("expected a valid YAML mapping, with no key given twice")
    return dict(value)


def _servers(value: object) -> list[str | Json]:
    if isinstance(value, Unparsed):
        raise InputError("it is not valid YAML")
    servers: list[str | Json] = []
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, Mapping):
            servers += [{name: config} if config else name for name, config in item.items()]
        else:
            servers += as_names(item)
    return servers


_READERS: dict[str, Callable[[object], Any]] = {
    "name": _name,
    "description": _text,
    "model": _model,
    "permission_mode": _choice(*_MODES, manual="default", inherit=None),
    "max_turns": _count,
    "auto_compact_window": _count,
    "skills": as_names,
    "mcp_servers": _servers,
    "hooks": _mapping,
    "memory": _choice("user", "project", "local", none=None, false=None),
    "background": as_flag,
    "omit_claude_md": as_flag,
    "effort": _choice("low", "medium", "high", "xhigh", "max", inherit=None),
    "isolation": _choice("worktree", "remote", none=None, false=None),
    "color": _choice(*COLORS),
    "initial_prompt": _text,
    "experimental": _mapping,
}


class _Reader:
    def __init__(self) -> None:
        self.fields: Json = {"disallowed_tools": []}
        self.warnings: list[str] = []
        self.unknown_keys: list[str] = []

    def add(self, key: str, value: object) -> None:
        field = field_for(key)
        if field is None:
            self._add_unknown(key, value)
            return
        if key not in (field, KEYS[field]):
            self.warnings.append(f"`{key}` is read as `{KEYS[field]}`.")
        if field == "permission_mode" and (meant := _OTHER_MODES.get(fold(str(value)))):
            self.warnings.append(f"The permission mode {value!r} is read as {meant!r}.")
            value = meant
        if field == "tools":
            self._add_tools(value)
        elif field == "disallowed_tools":
            self._deny(value)
        elif value not in (None, "", []) or field == "color":  # To YAML, `#ff0000` is a comment.
            try:
                self._set(field, _READERS[field](value))
            except InputError as error:
                # Hooks restrict only when they guard tool calls.
                harmless = field == "hooks" and not re.search("pretool", fold(str(value)))
                if field in (*RESTRICTIONS, "name", "description") and not harmless:
                    raise
                self.warnings.append(f"`{key}` is ignored: {error}.")

    def _set(self, field: str, value: object) -> None:
        earlier = self.fields.get(field)
        if earlier is None or earlier == value:
            self.fields[field] = value
        elif field == "hooks":
            raise InputError("it is given twice")
        elif field == "permission_mode":
            self.fields[field] = min(earlier, value or earlier, key=_MODES.index)
            self.warnings.append("`permissionMode` is given twice; the stricter one applies.")
        else:
            self.warnings.append(f"`{KEYS[field]}` is given twice; the first one applies.")

    def _add_tools(self, value: object) -> None:
        if value in (None, ""):
            self.warnings.append("`tools` is empty, which means none. Remove it to allow all.")
        listed = read_allowed(value)
        self._deny(listed.denied)
        earlier, names = self.fields.get("tools"), listed.names
        if earlier is not None and names is not None and set(earlier) != set(names):
            names = _common(earlier, names)
            if not names:
                raise InputError("tools are listed twice, with nothing in common")
            self.warnings.append("Tools are listed twice; only those in both lists are kept.")
        self.fields["tools"] = earlier if names is None else names

    def _deny(self, value: object) -> None:
        denied = self.fields["disallowed_tools"] + read_denied(value)
        self.fields["disallowed_tools"] = list(dict.fromkeys(denied))

    def _add_unknown(self, key: str, value: object) -> None:
        if meant := misspelt_restriction(key):
            raise InputError(f"it looks like a misspelling of `{meant}`")
        if denied := _foreign_denials(fold(key), value):
            self._deny(denied)
            self.warnings.append(f"`{key}` is not a Claude Code key; only its denials apply.")
        else:
            self.unknown_keys.append(key)

    def finish(self) -> Json:
        fields, warnings = self.fields, self.warnings
        if len(fields.get("skills", ())) > MAX_SKILLS:
            fields["skills"] = fields["skills"][:MAX_SKILLS]
            warnings.append(f"Only the first {MAX_SKILLS} skills are preloaded.")
        for option, value in list(fields.get("experimental", {}).items()):
            if option != "cacheTtl" or value not in ("5m", "1h"):
                del fields["experimental"][option]
                warnings.append(
                    f"`experimental.{option}` is ignored: only cacheTtl 5m or 1h works."
                )
        if self.unknown_keys:
            keys = one_line(", ".join(dict.fromkeys(self.unknown_keys)), 300)
            warnings.append(f"Unknown keys are ignored: {keys}.")
        warnings += build_toolset(fields.get("tools"), fields["disallowed_tools"]).warnings
        return {**fields, "warnings": warnings}


def _common(first: list[str], second: list[str]) -> list[str]:
    """Entries that both lists grant, where `Bash` grants `Bash(git *)`."""
    shared = (
        entry
        for entry in first + second
        if all(entry in names or split_rule(entry)[0] in names for names in (first, second))
    )
    return list(dict.fromkeys(shared))


def _foreign_denials(key: str, value: object) -> list[str]:
    """What the keys of other agent formats deny: `readonly: true`, `permission: {edit: deny}`."""
    if key == "readonly" and str(value).lower() in ("true", "yes"):
        return ["Write", "Edit"]
    if key not in ("permission", "permissions") or not isinstance(value, Mapping):
        return []
    denied = read_denied([name for name, rule in value.items() if rule == "deny"])
    return denied + (["Write"] if "Edit" in denied else []) + read_denied(value.get("deny"))
