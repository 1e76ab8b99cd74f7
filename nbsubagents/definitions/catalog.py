"""Every agent type on offer, from all sources, and which one wins each name."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nbsubagents.definitions.agent_files import AgentFiles, Loaded, Refusal, save_definition
from nbsubagents.definitions.built_in import BUILTIN_FOLDER
from nbsubagents.definitions.definition import AgentDefinition, Origin
from nbsubagents.definitions.files import (
    MAX_BYTES,
    TOO_LARGE,
    is_within,
    markdown_files,
    project_configs,
    read_file,
)
from nbsubagents.definitions.locations import managed_dir, user_dir
from nbsubagents.definitions.plugins import Plugin, open_plugin, read_json_object
from nbsubagents.files.scope import repository_top
from nbsubagents.schema.errors import InputError, unknown

__all__ = ["Catalog", "Listing", "save_definition"]

_ALIASES = {"claude": "general-purpose"}

Definable = AgentDefinition | Mapping[str, object] | str | Path


@dataclass
class Listing:
    types: dict[str, AgentDefinition] = field(default_factory=dict)
    shadowed: dict[str, list[AgentDefinition]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    # A refused file keeps its name, or a typo in `tools` would launch a looser namesake.
    refused: dict[str, str] = field(default_factory=dict)

    def get(self, name: str) -> AgentDefinition:
        if name in self.types:
            return self.types[name]
        if name in self.refused:
            raise InputError(f"Agent {name!r} was not loaded. {self.refused[name]}")
        for full_name in self.types:
            if full_name.endswith(f":{name}"):
                raise InputError(f"Unknown agent type {name!r}. Did you mean {full_name!r}?")
        raise InputError(unknown("agent type", name, [*self.types, *self.refused]))

    def add(self, found: Iterable[Loaded]) -> None:
        """Take in one folder's agents, which rank below all that came before."""
        first_here: dict[str, str] = {}
        for item in found:
            if item is None:
                continue
            taken = item.name in self.types or item.name in self.refused
            if isinstance(item, Refusal):
                self.problems.append(item.reason)
                if not taken:
                    self.refused[item.name] = item.reason
                continue
            if taken:
                self.shadowed.setdefault(item.name, []).append(item)
            else:
                self.types[item.name] = item
            if (first := first_here.setdefault(item.name, item.source)) != item.source:
                self.problems.append(f"{item.source}: {item.name!r} is a duplicate; {first} wins.")


class Catalog:
    """The definitions made in this kernel, and a cache of those in files."""

    def __init__(self) -> None:
        self._kernel: dict[str, AgentDefinition] = {}
        self._files = AgentFiles()

    def define(self, what: Definable) -> list[AgentDefinition]:
        """Add or replace types for this kernel: all that `what` holds, or none."""
        definitions = [item.model_copy(update={"scope": "kernel"}) for item in _read(what)]
        self._kernel.update({definition.name: definition for definition in definitions})
        return definitions

    def forget(self, name: str) -> None:
        self._kernel.pop(name, None)

    def scan(
        self,
        root: Path,
        cwd: Path,
        sources: Collection[str],
        plugin_dirs: Iterable[Path | str] = (),
    ) -> Listing:
        listing = Listing()
        if "managed" in sources:
            listing.add(self._folder(managed_dir() / ".claude" / "agents", "managed"))
        listing.add(list(self._kernel.values()))
        # A link to a personal collection is the user's own source, and is off when that is.
        boundary = None if "user" in sources else str(repository_top(root))
        for config in project_configs(root, cwd, sources):
            listing.add(self._folder(config / "agents", "project", boundary))
        if "user" in sources:
            listing.add(self._folder(user_dir() / "agents", "user"))
        for folder in plugin_dirs:
            try:
                listing.add(self._plugin(open_plugin(folder, root)))
            except InputError as error:
                listing.problems.append(str(error))
        listing.add(self._folder(BUILTIN_FOLDER, "built-in"))
        for alias, name in _ALIASES.items():
            if name in listing.types and alias not in listing.refused:
                listing.types.setdefault(alias, listing.types[name])
        return listing

    def _folder(self, folder: Path, scope: Origin, boundary: str | None = None) -> Iterator[Loaded]:
        for path, real in markdown_files(folder):
            if boundary and not is_within(real, boundary):
                reason = f"{path}: it links outside the repository, and `user` is not a source."
                yield Refusal(Path(path).stem, reason)
            else:
                yield self._files.load(path, scope)

    def _plugin(self, plugin: Plugin) -> Iterator[Loaded]:
        for place in plugin.places("agents"):
            if place.is_file():
                yield self._files.load(str(place), "plugin", plugin, f"{plugin.name}:")
            for path, _ in markdown_files(place):
                subfolders = path[len(str(place)) :].split(os.sep)[1:-1]
                prefix = ":".join([plugin.name, *subfolders, ""])
                yield self._files.load(path, "plugin", plugin, prefix)


def _read(what: Definable) -> list[AgentDefinition]:
    if isinstance(what, AgentDefinition):
        return [what]
    if isinstance(what, Mapping):
        return _from_mapping(what, "kernel")
    if not isinstance(what, str | Path):
        raise InputError(
            "define() takes an AgentDefinition, a dict, JSON, the text of an agent file or a "
            f"path, not {type(what).__name__}."
        )
    source, text = "kernel", str(what).lstrip("\ufeff")
    if len(text) > MAX_BYTES:
        raise InputError(f"The definition: {TOO_LARGE}")
    if isinstance(what, Path) or (text.strip()[:1] not in "{[" and "\n" not in text):
        source = os.path.expanduser(text)
        text = read_file(source)
    if text.lstrip().startswith(("{", "[")) or source.lower().endswith(".json"):
        label = "The definition" if source == "kernel" else source
        return _from_mapping(read_json_object(text, label), source)
    return [AgentDefinition.from_text(text, source)]


def _from_mapping(data: Mapping[str, object], source: str) -> list[AgentDefinition]:
    """One definition, or `--agents` style: definitions by name."""
    if not data or any(isinstance(data.get(key), str) for key in ("name", "description")):
        return [AgentDefinition.from_dict(data, source)]
    definitions = []
    for name, fields in data.items():
        if isinstance(fields, AgentDefinition):
            fields = fields.model_dump(exclude={"source", "scope", "warnings"})
        if not isinstance(fields, Mapping):
            raise InputError(f"Agent {name!r}: expected an object with `description` and `prompt`.")
        definitions.append(AgentDefinition.from_dict({**fields, "name": name}, source))
    return definitions
