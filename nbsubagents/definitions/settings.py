"""Claude Code's settings files and lists of MCP servers."""

import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbsubagents.definitions.locations import Source, managed_dir, user_dir
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import InputError

MAX_BYTES = 64 * 2**20  # ~/.claude.json also holds history, and grows to tens of megabytes
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_EXPANDED_KEYS = ("command", "args", "env", "url", "headers")


@dataclass(frozen=True)
class SettingsFile:
    scope: Source
    path: Path
    data: Json

    @property
    def label(self) -> str:
        """The file's name in messages, which reach the journal and so hold no machine path."""
        folder = {"project": ".claude/", "user": "~/.claude/", "managed": ""}[self.scope]
        return folder + self.path.name

    @property
    def permissions(self) -> Json:
        return _section(self.data, "permissions", self.path)

    def permission_list(self, key: str) -> list[str]:
        given = self.permissions.get(key) or []
        entries = [given] if isinstance(given, str) else given
        if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
            raise InputError(f"{self.path}: permissions.{key} must be a list of strings.")
        return entries

    def get(self, key: str) -> Any:
        """The value at a dotted key such as `sandbox.enabled`, or None."""
        value: Any = self.data
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    # These two pass over a value of the wrong shape. `report_on_keys` refuses the launch for it.
    def strings(self, key: str) -> list[str]:
        given = self.get(key)
        return [item for item in given if isinstance(item, str)] if isinstance(given, list) else []

    def objects(self, key: str) -> list[Json]:
        given = self.get(key)
        return [item for item in given if isinstance(item, dict)] if isinstance(given, list) else []


def is_on(value: object) -> bool:
    """A switch as Claude Code's files and variables write it."""
    return str(value).strip().lower() in ("true", "1", "yes", "on", "disable")


def switched_on(files: Iterable[SettingsFile], key: str) -> SettingsFile | None:
    """The first file that turns a restriction on. No other file can turn it off again."""
    return next((file for file in files if is_on(file.get(key))), None)


def managed_files(files: Iterable[SettingsFile]) -> list[SettingsFile]:
    return [file for file in files if file.scope == "managed"]


def plugins_only(files: Iterable[SettingsFile], surface: str) -> SettingsFile | None:
    """The managed file that forbids the user's and the project's agents, hooks, mcp or skills."""
    key = "strictPluginOnlyCustomization"
    locking = (f for f in managed_files(files) if f.get(key) is True or surface in f.strings(key))
    return next(locking, None)


@dataclass(frozen=True)
class McpServer:
    name: str
    config: Json = field(repr=False)  # with variables expanded, so it may hold secrets
    scope: str
    warnings: list[str] = field(default_factory=list)
    written: Json = field(default_factory=dict, repr=False)  # as in the file: what is trusted


def load_settings(root: Path, sources: Collection[str]) -> list[SettingsFile]:
    """The settings files that exist, highest rank first."""
    managed, user = managed_dir(), user_dir() / "settings.json"
    candidates: list[tuple[Source, Path]] = []
    if "managed" in sources:
        drop_ins = sorted((managed / "managed-settings.d").glob("[!.]*.json"), reverse=True)
        candidates += [("managed", path) for path in (*drop_ins, managed / "managed-settings.json")]
    if "project" in sources:
        paths = (root / ".claude" / name for name in ("settings.local.json", "settings.json"))
        # A notebook in the home folder makes the user's own file look like a project's.
        candidates += [("project", path) for path in paths if path != user or "user" not in sources]
    if "user" in sources:
        candidates.append(("user", user))
    return [
        SettingsFile(scope, path, data)
        for scope, path in candidates
        if (data := _read_object(path)) is not None
    ]


def load_mcp_servers(root: Path, sources: Collection[str]) -> dict[str, McpServer]:
    """The configured servers by name. Where names clash, the higher source's whole entry wins."""
    servers: dict[str, McpServer] = {}
    for scope, path, holder in _server_lists(root, sources):
        for name, config in _section(holder, "mcpServers", path).items():
            if name not in servers:
                servers[name] = expand_server(name, config, scope, root)
    return servers


def expand_server(name: str, config: object, scope: str, root: Path | None = None) -> McpServer:
    """Fill in `${VAR}` and `${VAR:-default}`. `root` is the value of `CLAUDE_PROJECT_DIR`."""
    if not isinstance(config, dict):
        raise InputError(f"MCP server {name!r} must be an object with a `command` or a `url`.")
    variables = program_environment(root)
    warnings: dict[str, str] = {}

    def fill(match: re.Match[str]) -> str:
        variable, default = match.groups()
        value = variables.get(variable) if default is None else variables.get(variable) or default
        if value is None:
            why = "is never passed on" if _is_credential(variable) else "is not set"
            warnings[variable] = f"MCP server {name!r} uses ${{{variable}}}, which {why}."
        return match[0] if value is None else value

    def expand(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: expand(item) for key, item in value.items()}
        if isinstance(value, list):
            return [expand(item) for item in value]
        return _VARIABLE.sub(fill, value) if isinstance(value, str) else value

    expanded = config | {key: expand(config[key]) for key in _EXPANDED_KEYS if key in config}
    return McpServer(name, expanded, scope, list(warnings.values()), config)


def program_environment(root: Path | None) -> dict[str, str]:
    """What a configured program may see: the kernel's variables less the model's credentials."""
    variables = {name: value for name, value in os.environ.items() if not _is_credential(name)}
    return variables | ({"CLAUDE_PROJECT_DIR": str(root)} if root else {})


def _is_credential(variable: str) -> bool:
    return variable.upper().startswith(("ANTHROPIC_", "CLAUDE_CODE_OAUTH_"))


def _server_lists(root: Path, sources: Collection[str]) -> Iterator[tuple[Source, Path, Json]]:
    if "managed" in sources:
        path = managed_dir() / "managed-mcp.json"
        yield "managed", path, _read_object(path) or {}
    state_path = (
        user_dir() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    ) / ".claude.json"
    state = (_read_object(state_path) or {}) if "user" in sources else {}
    projects = _section(state, "projects", state_path)
    yield "user", state_path, _section(projects, root.as_posix(), state_path)
    if "project" in sources:
        yield "project", root / ".mcp.json", _read_object(root / ".mcp.json") or {}
    yield "user", state_path, state


def _section(holder: Json, key: str, path: Path) -> Json:
    section = holder.get(key) or {}
    if not isinstance(section, dict):
        raise InputError(f"{path}: `{key}` must be an object.")
    return section


def _read_object(path: Path) -> Json | None:
    """None if there is no such file. One that cannot be read is an error: it may deny things."""
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise ValueError(f"it is not a regular file of at most {MAX_BYTES // 2**20} MB")
        data = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            return {}
        raise InputError(
            f"{path}, line {error.lineno}: {error.msg}. "
            "It must be plain JSON, with no comments or trailing commas."
        ) from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    if not isinstance(data, dict):
        raise InputError(f"{path}, line 1: expected a JSON object.")
    return data


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """JSON keeps the last of two keys, which would drop a list of deny rules unseen."""
    data = dict(pairs)
    if len(data) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} appears twice in one object")
    return data
