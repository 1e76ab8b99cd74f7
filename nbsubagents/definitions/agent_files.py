"""Agent files on disk: loading them again only when they change, and saving new ones."""

import os
import re
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

from nbsubagents.definitions.definition import AgentDefinition, Origin
from nbsubagents.definitions.files import markdown_files, read_file
from nbsubagents.definitions.parsing.keys import KEYS
from nbsubagents.definitions.plugins import Plugin
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import digest

# Two edits within one tick of a coarse file clock can leave the same size and times.
_CLOCK_TICK_NS = 2_000_000_000
_NOT_FOR_PLUGINS = ("hooks", "mcp_servers", "permission_mode", "initial_prompt")
_NAME_LINE = re.compile(r"""^[ \t]*["']?name["']?[ \t]*:([^#\n]*)""", re.IGNORECASE | re.MULTILINE)
_AGENT_KEY = re.compile(r"^(name|tools|disallowedTools):", re.MULTILINE)
_HEAD_CHARS = 20_000


@dataclass(frozen=True)
class Refusal:
    """A file that was meant to define the agent `name`."""

    name: str
    reason: str


Loaded = AgentDefinition | Refusal | None  # None: not an agent file


@dataclass(frozen=True)
class _Cached:
    stamp: tuple[int, ...] | None  # None: too recent to rely on
    content: str
    loaded: Loaded


class AgentFiles:
    """Safe between threads: at worst, two of them parse the same file."""

    def __init__(self) -> None:
        self._cache: dict[tuple[str, Origin, str], _Cached] = {}

    def load(
        self, path: str, scope: Origin, plugin: Plugin | None = None, prefix: str = ""
    ) -> Loaded:
        key = (path, scope, prefix)
        cached, stamp = self._cache.get(key), _stamp(path)
        if cached and stamp and cached.stamp == stamp:
            return cached.loaded
        try:
            text = read_file(path)
        except InputError as error:
            return _refusal(path, _head(path), error, prefix)
        content = digest(text.encode())
        if cached and cached.content == content:
            loaded = cached.loaded
        else:
            loaded = _parse(path, text, scope, plugin, prefix)
        self._cache[key] = _Cached(stamp, content, loaded)
        return loaded


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        stat = os.stat(path)
    except OSError:
        return None
    if time.time_ns() - max(stat.st_mtime_ns, stat.st_ctime_ns) < _CLOCK_TICK_NS:
        return None
    return (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino)


def _head(path: str) -> str:
    """The start of a file that cannot be loaded, to learn which name it claims."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(_HEAD_CHARS).replace("\0", "")


def _parse(path: str, text: str, scope: Origin, plugin: Plugin | None, prefix: str) -> Loaded:
    # Notes lie among agents; an agent file with a slip in its first line is not one of them.
    opening = "\n".join(text[:_HEAD_CHARS].partition("```")[0].strip().split("\n")[:10])
    if not opening.startswith("---") and not _AGENT_KEY.search(opening):
        return None
    source = "built-in" if scope == "built-in" else path
    default_name = Path(path).stem if plugin and not _is_readme(path) else ""
    try:
        definition = AgentDefinition.from_text(text, source, default_name=default_name)
    except InputError as error:
        return _refusal(path, text[:_HEAD_CHARS], error, prefix)
    if plugin:
        return _confine(definition, plugin, prefix)
    return definition.model_copy(update={"scope": scope})


def _is_readme(path: str) -> bool:
    return Path(path).name.lower().startswith("readme.")


def _refusal(path: str, head: str, error: InputError, prefix: str) -> Refusal | None:
    if _is_readme(path):
        return None
    declared = _NAME_LINE.search(head)
    name = declared[1].strip().strip("\"'") if declared else ""
    return Refusal(prefix + (name or Path(path).stem), str(error))


def _confine(definition: AgentDefinition, plugin: Plugin, prefix: str) -> AgentDefinition:
    lost = [field for field in _NOT_FOR_PLUGINS if getattr(definition, field)]
    warnings = [f"`{KEYS[field]}` is ignored in a plugin's agent." for field in lost]
    return definition.model_copy(
        update={
            **{field: AgentDefinition.model_fields[field].get_default() for field in lost},
            "name": prefix + definition.name,
            "prompt": plugin.expand(definition.prompt),
            "scope": "plugin",
            "warnings": definition.warnings + warnings,
        }
    )


def file_stem(name: str) -> str:
    """A file name for an agent's name, which may hold slashes. Distinct names stay distinct."""
    safe = re.sub(r"[^\w.-]+", "-", name).strip(".-")[:60]
    return name if safe == name else f"{safe or 'agent'}-{digest(name)[:8]}"


def save_definition(text: str, root: Path) -> Path:
    """Write an agent file into the project, over the file that defines that name if one does."""
    name = AgentDefinition.from_text(text).name
    folder = root / ".claude" / "agents"
    files = AgentFiles()
    same_name = (
        Path(path)
        for path, _ in markdown_files(folder)
        if (loaded := files.load(path, "project")) and loaded.name == name
    )
    path = next(same_name, None)
    if path is None:
        path = folder / f"{file_stem(name)}.md"
        if os.path.lexists(path):
            raise InputError(f"{path} exists and does not define {name!r}. Rename one of them.")
    if not path.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{path} links outside the project, so it was not written.")
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Claude Code skips a file whose first line is blank.
        lines = textwrap.dedent(text.lstrip("\ufeff")).strip() + "\n"
        draft.write_text(lines, encoding="utf-8", errors="replace", newline="")
        draft.replace(path.resolve())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return path
