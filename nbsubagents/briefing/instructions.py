"""The CLAUDE.md files and rules that an agent is given."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nbsubagents.definitions.files import (
    config_folder,
    is_secret,
    markdown_files,
    project_folders,
    read_file,
)
from nbsubagents.definitions.locations import managed_dir, user_dir
from nbsubagents.definitions.parsing.frontmatter import parse_document
from nbsubagents.files.scope import repository_top
from nbsubagents.schema.errors import InputError

_MAX_PATTERNS = 1000
MAX_HOPS = 4
MAX_TOTAL_CHARS = 400_000

# One pass tells code, which is left alone, from comments and imports.
_MARKUP = re.compile(
    r"^[ \t]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*$.*?(?:^[ \t]*(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,2})(?!`)[^\n]{1,1000}?(?P=ticks)"
    r"|(?P<comment>^[ ]{0,3}<!--(?:(?!<!--).)*?-->[ \t]*\n?)"
    r"|(?<![^\s(*])@(?P<target>(?:\\ |[^\s`]){1,1000})",
    re.MULTILINE | re.DOTALL,
)
# As opposed to @someone, @decorator or @scope/package.
_LOOKS_LIKE_A_FILE = re.compile(r"^(\.{0,2}|~)/|\.(md|txt)$")


@dataclass(frozen=True)
class InstructionFile:
    label: str
    text: str


@dataclass(frozen=True)
class Instructions:
    files: list[InstructionFile] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def load_instructions(
    root: Path,
    cwd: Path,
    sources: Collection[str],
    *,
    omit: bool = False,
    may_read: Callable[[Path], bool] = lambda _: True,
    excludes: Sequence[str] = (),
) -> Instructions:
    """What an agent starts with, from the most general file to the most specific.

    `may_read` vets the project's imports and links; `excludes` is the claudeMdExcludes setting.
    """
    loader = _Loader(root.resolve(), may_read)
    if "managed" in sources:
        loader.add(managed_dir() / "CLAUDE.md", None)
        loader.add_rules(managed_dir() / ".claude", None)
    if omit:
        return loader.result
    loader.excludes = excludes
    top = repository_top(root)
    if "user" in sources:
        loader.add(user_dir() / "CLAUDE.md", None)
        loader.add_rules(user_dir(), None)
    if "user" in sources and "project" in sources:
        for folder in reversed(top.parents):
            loader.add_folder(folder, folder)
    if "project" in sources:
        folders = project_folders(root, cwd)[::-1]
        has_own = any(os.path.isfile(path) for folder in folders for path in _claude_files(folder))
        for folder in folders:
            if not has_own:
                loader.add(folder / "AGENTS.md", top)
            loader.add_folder(folder, top)
    return loader.result


def nested_instructions(
    path: Path,
    root: Path,
    cwd: Path,
    sources: Collection[str] = ("project",),
    *,
    may_read: Callable[[Path], bool] = lambda _: True,
    excludes: Sequence[str] = (),
    warnings: list[str] | None = None,
) -> list[InstructionFile]:
    """What reading `path` brings in: its folders' CLAUDE.md, and rules whose `paths` match it."""
    root, path, top = root.resolve(), path.resolve(), repository_top(root)
    if not path.is_relative_to(top):
        return []
    loader = _Loader(root, may_read, excludes)
    if "user" in sources:
        loader.add_rules(user_dir(), None, path.relative_to(top))
    if "project" in sources:
        at_start = project_folders(root, cwd)
        for folder in reversed([parent for parent in path.parents if parent.is_relative_to(top)]):
            if folder not in at_start:
                loader.add_folder(folder, top)
            if config := config_folder(folder):
                loader.add_rules(config, top, path.relative_to(folder))
    if warnings is not None:
        warnings += loader.result.warnings
    return loader.result.files


def _claude_files(folder: Path) -> Iterator[Path]:
    yield folder / "CLAUDE.md"
    if config := config_folder(folder):
        yield config / "CLAUDE.md"


@dataclass
class _Loader:
    """A `boundary` is the folder that a file and its imports must really lie in, if any."""

    root: Path
    may_read: Callable[[Path], bool]
    excludes: Sequence[str] = ()
    result: Instructions = field(default_factory=Instructions)
    seen: set[Path] = field(default_factory=set)
    chars: int = 0

    def add_folder(self, folder: Path, boundary: Path) -> None:
        for path in _claude_files(folder):
            self.add(path, boundary)
        if config := config_folder(folder):
            self.add_rules(config, boundary)
        self.add(folder / "CLAUDE.local.md", boundary)

    def add_rules(self, config: Path, boundary: Path | None, read: Path | None = None) -> None:
        """The rules that always apply or, given a file that was `read`, those that match it."""
        for name, _ in markdown_files(config / "rules"):
            path = Path(name)
            try:
                document = parse_document(self._read(path, boundary), self._label(path))
                listed = next((e.value for e in document.entries or () if e.key == "paths"), None)
                globs = _globs(listed)
                if _matches(read, globs) if read else not globs:
                    self._include(path, document.body, boundary, ())
            except InputError as error:
                self._warn(f"Left out {error}")

    def add(self, path: Path, boundary: Path | None, chain: tuple[Path, ...] = ()) -> None:
        try:
            if os.path.isfile(path):
                self._include(path, self._read(path, boundary, bool(chain)), boundary, chain)
        except InputError as error:
            self._warn(f"Left out {error}")

    def _read(self, path: Path, boundary: Path | None, imported: bool = False) -> str:
        real, label = Path(os.path.realpath(path)), self._label(path)
        if boundary and not real.is_relative_to(boundary):
            raise InputError(f"{label}: it lies outside the repository.")
        if is_secret(real) or is_secret(path):
            raise InputError(f"{label}: it may hold credentials.")
        is_indirect = imported or real != path
        if is_indirect and boundary == repository_top(self.root) and not self._is_open(real):
            raise InputError(f"{label}: the project may not read it.")
        return read_file(path, label)

    def _is_open(self, real: Path) -> bool:
        # A repository can hold the user's own folder, as one of dotfiles does.
        personal = user_dir().resolve()
        is_personal = real.is_relative_to(personal) and not self.root.is_relative_to(personal)
        return not is_personal and self.may_read(real)

    def _include(
        self, path: Path, text: str, boundary: Path | None, chain: tuple[Path, ...]
    ) -> None:
        real, label = Path(os.path.realpath(path)), self._label(path)
        if real in self.seen or _matches(path, self.excludes):
            return
        self.seen.add(real)
        text = _MARKUP.sub(lambda match: "" if match["comment"] else match[0], text).strip()
        if self.chars + len(text) > MAX_TOTAL_CHARS:
            raise InputError(f"{label}: instructions may total {MAX_TOTAL_CHARS:,} characters.")
        self.chars += len(text)
        if text:
            self.result.files.append(InstructionFile(label, text))
        for target in dict.fromkeys(match["target"] for match in _MARKUP.finditer(text)):
            if target and "\0" not in target:
                self._import(target, boundary, (*chain, real))

    def _import(self, target: str, boundary: Path | None, chain: tuple[Path, ...]) -> None:
        typed = target.replace("\\ ", " ").partition("#")[0].rstrip(".,;:!?)*\"'")
        path = Path(os.path.normpath(chain[-1].parent / os.path.expanduser(typed)))
        real = Path(os.path.realpath(path))
        refused = f"Refused the import @{typed} in {self._label(chain[-1])}"
        if not os.path.isfile(path):
            if _LOOKS_LIKE_A_FILE.search(typed):
                self._warn(f"{refused}: no such file.")
        elif boundary and not real.is_relative_to(boundary):
            self._warn(f"{refused}: it lies outside the repository.")
        elif real in chain:
            cycle = " → ".join(self._label(step) for step in (*chain[chain.index(real) :], real))
            self._warn(f"{refused}: it makes a cycle ({cycle}).")
        elif len(chain) > MAX_HOPS:
            self._warn(f"{refused}: imports go at most {MAX_HOPS} deep.")
        elif real not in self.seen:
            self.add(path, boundary, chain)

    def _label(self, path: Path) -> str:
        """A name that is the same on another machine, since it is part of the prompt."""
        top = repository_top(self.root)
        for folder, prefix in ((managed_dir(), "managed/"), (user_dir(), "~/.claude/")):
            if path.is_relative_to(folder) and not top.is_relative_to(folder):
                return prefix + path.relative_to(folder).as_posix()
        if path.is_relative_to(top) or top.is_relative_to(path.parent):
            return Path(os.path.relpath(path, self.root)).as_posix()
        if path.is_relative_to(Path.home()):
            return f"~/{path.relative_to(Path.home()).as_posix()}"
        return f"…/{path.parent.name}/{path.name}"

    def _warn(self, message: str) -> None:
        if message not in self.result.warnings:
            self.result.warnings.append(message)


def _globs(value: object) -> list[str]:
    # Commas separate patterns, except in `*.{ts,tsx}`.
    text = str(value or "")
    parts = value if isinstance(value, list) else re.split(r"[,\n](?![^{}]{0,200}\})", text)
    globs = (str(part).strip().removeprefix("- ").strip("\"' ") for part in parts)
    return [glob.removeprefix("./") for glob in globs if glob]


def _matches(path: Path, globs: Sequence[str]) -> bool:
    if not globs:
        return False
    import bracex
    from wcmatch import glob

    patterns: list[str] = []
    try:
        for pattern in globs:
            whole = pattern + "**" if pattern.endswith("/") else pattern
            room = max(_MAX_PATTERNS - len(patterns), 1)
            patterns += bracex.expand(whole, keep_escapes=True, limit=room)
    except bracex.ExpansionLimitException:
        raise InputError(
            f"a rule: its `paths` expand to over {_MAX_PATTERNS:,} patterns."
        ) from None
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.MATCHBASE
    return glob.globmatch(path, patterns, flags=flags, limit=0)
