"""What agent code looked at, as records that a replay can check, and each record's digest now."""

import glob
import importlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import get_args

from nbsubagents.execution import environment
from nbsubagents.execution.child.watching.notes import Look, well_formed
from nbsubagents.files.documents import file_digest, is_private, write_ahead_log
from nbsubagents.files.scope import Scope
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Aspect, BlindSpot, Effects, FileRead
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import digest, encodable

_OUTSIDE: BlindSpot = "files outside the project"


def effects_of(looks: Iterable[Look], scope: Scope, snapshots: Iterable[Path]) -> Effects:
    """`looks` come from agent code, so only what the agent may read is believed."""
    from nbsubagents.execution.child.data.module_settings import UNCOPYABLE

    found = _Found(scope)
    for look in dict.fromkeys(looks):
        with suppress(ToolError, OSError, ValueError, RuntimeError):
            found.add(look)
    records = [
        FileRead(path=path, aspect=aspect, digest=digest_now(scope, path, aspect))
        for path, aspect in found.subjects
        if path == encodable(path)
    ]
    if len(records) < len(found.subjects):
        found.blind_spots.add("a file whose name is not text")
    for address, was in _settings_in(snapshots).items():
        records.append(FileRead(path=address, aspect="setting", digest=was))
        if was == UNCOPYABLE:
            found.blind_spots.add("module state")
    return Effects(
        reads=[record for record in records if record.aspect == "content"],
        looks=[record for record in records if record.aspect != "content"],
        blind_spots=sorted(found.blind_spots),
    )


def looks_of_check(reply: Json) -> list[Look]:
    """Take them out of what a recipe or a claim gave. A process that died gave none."""
    return well_formed(reply.pop("looks", [("untracked", "a check that crashed")]))


def unshown(effects: Effects) -> Effects:
    """For a check: its code read these files, and the model was shown no line of them."""
    reads = [read.model_copy(update={"lines": (0, 0)}) for read in effects.reads]
    return effects.model_copy(update={"reads": reads})


def _settings_in(snapshots: Iterable[Path]) -> dict[str, str]:
    from nbsubagents.execution.child.data import packing

    settings: dict[str, str] = {}
    for snapshot in snapshots:
        with suppress(OSError):  # loading it has failed too, and the agent was told
            settings |= packing.settings(str(snapshot))
    return settings


@dataclass
class _Found:
    scope: Scope
    subjects: dict[tuple[str, Aspect], None] = field(default_factory=dict)
    blind_spots: set[BlindSpot] = field(default_factory=set)

    def add(self, look: Look) -> None:
        match look:
            case ("untracked", what):
                self.blind_spots.update(spot for spot in get_args(BlindSpot) if spot == what)
            case ("module", name, path):
                self.subjects[name, "module"] = None
                if path and path != _origin(name, self.scope):
                    self.blind_spots.add(_OUTSIDE)
            case ("matches", pattern):
                self._add_pattern(pattern, "matches")
            case ("all matches", pattern):
                self._add_pattern(pattern, "all matches")
            case ("file" | "folder", path):
                self._add_content(Path(path))
            case (kind, path) if self._may_see(Path(path)):
                for aspect in get_args(Aspect):
                    if aspect == kind and kind in ("kind", "size", "time", "target"):
                        self.subjects[self.scope.key(Path(path)), aspect] = None

    def _may_see(self, path: Path) -> bool:
        scope = self.scope
        return scope.contains(path) and not is_private(path, scope) and scope.may_read(path)

    def _add_content(self, given: Path) -> None:
        scope, path = self.scope, given.resolve()
        named = given if scope.contains(given) else given.parent.resolve() / given.name
        if named != path and self._may_see(named):
            self.subjects[scope.key(named), "target"] = None
            if not scope.contains(path):
                self.blind_spots.add(_OUTSIDE)
        if self._may_see(path):
            self.subjects[scope.key(path), "content"] = None
            if write_ahead_log(path):
                self.subjects[scope.key(path), "log"] = None

    def _add_pattern(self, pattern: str, aspect: Aspect) -> None:
        for top in (self.scope.root, *self.scope.additional_dirs):
            if Path(pattern).is_relative_to(start := glob.escape(str(top))):
                key = Path(glob.escape(self.scope.key(top)), Path(pattern).relative_to(start))
                self.subjects[key.as_posix(), aspect] = None
                return


def digest_now(scope: Scope, key: str, aspect: Aspect = "content") -> str | None:
    """None if nothing is there. The key may come from a stranger's journal."""
    try:
        match aspect:
            case "module":
                origin = _origin(key, scope)
                return origin and (file_digest(Path(origin)) if os.path.isfile(origin) else "found")
            case "setting":
                from nbsubagents.execution.child.data.module_settings import digest_at

                return digest_at(key)
            case "matches" | "all matches":
                return digest(sorted(_matches(scope, key, hidden=aspect == "all matches")))
        path = scope.from_key(key)
        if aspect == "target":
            return digest(scope.key(path))
        return _of_file(path, aspect) if scope.contains(path) else "out of scope"
    except (ToolError, OSError, ValueError, RuntimeError):
        return "unreadable"


def _of_file(path: Path, aspect: Aspect) -> str | None:
    if aspect == "content":
        return file_digest(path)
    if aspect == "log":  # merely opening a database makes an empty one
        log = write_ahead_log(path)
        return file_digest(log) if log and log.is_file() and log.stat().st_size else None
    if not path.exists():
        return None
    if aspect == "time":
        return str(path.stat().st_mtime_ns)
    if path.is_dir():
        return "folder"
    return str(path.stat().st_size) if aspect == "size" else "file"


def _matches(scope: Scope, pattern: str, *, hidden: bool) -> Iterator[str]:
    pattern = os.path.normpath(pattern)
    tops = (scope.root, *scope.additional_dirs)
    starts = [glob.escape(scope.key(top)) for top in tops]
    if all(os.path.relpath(pattern, start).split(os.sep)[0] == ".." for start in starts):
        return
    for name in glob.iglob(pattern, root_dir=scope.root, recursive=True, include_hidden=hidden):
        if not is_private(scope.root / name, scope):
            yield ascii(Path(name).as_posix())


def _origin(name: str, scope: Scope) -> str | None:
    """The file that a worker would import under this name. Nothing is imported to learn it."""
    if not re.fullmatch(r"\w+(\.\w+)*", name):
        return None
    importlib.invalidate_caches()
    top, *rest = name.split(".")
    spec = PathFinder.find_spec(top, [str(scope.cwd / e) for e in environment.import_path()])
    spec = spec or _from_editable_install(top)
    for part in rest:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(part, list(folders)) if folders else None
    if spec is None:
        return None
    return os.path.realpath(spec.origin) if spec.origin else "namespace"


def _from_editable_install(name: str) -> ModuleSpec | None:
    finders = [finder for finder in sys.meta_path if "editable" in repr(finder).lower()]
    return next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
