"""Skills and slash commands: instructions that an agent preloads, or calls up by name."""

import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nbsubagents.definitions.files import (
    is_secret,
    markdown_files,
    project_configs,
    read_file,
)
from nbsubagents.definitions.locations import managed_dir, user_dir
from nbsubagents.definitions.parsing.frontmatter import parse_document
from nbsubagents.definitions.parsing.keys import fold
from nbsubagents.definitions.plugins import open_plugin
from nbsubagents.files.scope import repository_top
from nbsubagents.schema.errors import InputError, unknown
from nbsubagents.schema.text import one_line

MAX_DESCRIPTION_CHARS = 1_500

_NO_EFFECT = "allowed-tools disallowed-tools model effort context agent background hooks paths"
_PLACEHOLDER = re.compile(r"\$\{(CLAUDE_\w+)\}|\$(ARGUMENTS\[\d{1,3}\]|\d\b(?![.,]\d)|[^\W\d]\w*)")
_SHELL = re.compile(r"(?<![^\s(])!`([^`\n]+)`")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    folder: Path
    body: str
    model_invocable: bool = True
    title: str = ""  # The front matter's `name`, which need not be the folder's.
    arguments: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    def render(self, args: str = "") -> str:
        """The instructions with their placeholders filled. Shell snippets are marked, not run."""
        try:
            words = shlex.split(args)
        except ValueError:
            words = args.split()
        values = {"ARGUMENTS": args, **dict.fromkeys(self.arguments, "")}
        values |= dict(zip(self.arguments, words, strict=False))
        for index, word in enumerate(words):
            values[str(index)] = values[f"ARGUMENTS[{index}]"] = word

        def fill(match: re.Match[str]) -> str:
            known, key = (self.variables, match[1]) if match[1] else (values, match[2])
            return known.get(key, match[0])

        body = _SHELL.sub(r"[not run: `\1`]", self.body)
        text = _PLACEHOLDER.sub(fill, body)
        placed = any(match[2] in values for match in _PLACEHOLDER.finditer(body))
        return text if placed or not args else f"{text}\n\nARGUMENTS: {args}"


@dataclass(frozen=True)
class _SkillFolders:
    skills: list[Path]
    commands: list[Path]
    # Where its files may really lie; None for the user's and the administrator's own.
    boundary: Path | None = None
    prefix: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)


def find_skills(
    root: Path,
    cwd: Path,
    sources: Collection[str],
    plugin_dirs: Iterable[Path | str] = (),
    problems: list[str] | None = None,
) -> dict[str, Skill]:
    """Skills by name. Files that cannot be read are left out, and named in `problems`."""
    skills: dict[str, Skill] = {}
    problems = [] if problems is None else problems
    for place in _places(root, cwd, sources, plugin_dirs):
        for name, path in _files(place):
            try:
                if name not in skills:
                    skills[name] = _load(name, path, place, root, cwd)
            except InputError as error:
                problems.append(str(error))
    return skills


def preload(names: Iterable[str], skills: Mapping[str, Skill]) -> tuple[list[Skill], list[str]]:
    """The skills that a definition lists, and warnings about them."""
    by_other_name = {
        other: skill
        for skill in reversed(list(skills.values()))
        for other in (skill.name.rpartition(":")[2], skill.title)
    }
    found, warnings = [], []
    for name in names:
        skill = skills.get(name) or by_other_name.get(name)
        if skill is None:
            warnings.append(f"Not preloaded: {unknown('skill', name, skills)}")
        elif not skill.model_invocable:
            warnings.append(f"Not preloaded: skill {name!r} sets disable-model-invocation.")
        else:
            found.append(skill)
            warnings += skill.warnings
    return found, warnings


def _places(
    root: Path, cwd: Path, sources: Collection[str], plugin_dirs: Iterable[Path | str]
) -> Iterator[_SkillFolders]:
    """Highest rank first. Unlike with agents, the user's beat the project's."""
    personal = [user_dir()] if "user" in sources else []
    for config in ([managed_dir() / ".claude"] if "managed" in sources else []) + personal:
        yield _SkillFolders([config / "skills"], [config / "commands"])
    for config in project_configs(root, cwd, sources):
        yield _SkillFolders([config / "skills"], [config / "commands"], repository_top(root))
    for folder in plugin_dirs:
        try:
            plugin = open_plugin(folder, root)
        except InputError:
            continue  # The catalog reports it.
        yield _SkillFolders(
            plugin.places("skills"),
            plugin.places("commands"),
            plugin.folder,
            f"{plugin.name}:",
            {"CLAUDE_PLUGIN_ROOT": str(plugin.folder)},
        )


def _files(place: _SkillFolders) -> Iterator[tuple[str, Path]]:
    for folder in place.skills:
        for path in sorted([*folder.glob("SKILL.md"), *folder.glob("*/SKILL.md")]):
            yield place.prefix + path.parent.name, path
    for folder in place.commands:
        found = [folder] if folder.is_file() else [Path(path) for path, _ in markdown_files(folder)]
        yield from ((place.prefix + path.stem, path) for path in found if path.stem != "README")


def _load(name: str, path: Path, place: _SkillFolders, root: Path, cwd: Path) -> Skill:
    real = Path(os.path.realpath(path))
    if is_secret(real) or (place.boundary and not real.is_relative_to(place.boundary)):
        raise InputError(f"{path}: it links to a private file, or out of its project.")
    document = parse_document(read_file(path), str(path))
    keys = {fold(entry.key): entry.value for entry in document.entries or () if entry.value}
    summary = keys.get("description") or document.body.partition("\n\n")[0].lstrip("# ")
    arguments = keys.get("arguments", [])
    ignored = [key for key in _NO_EFFECT.split() if fold(key) in keys]
    warnings = [f"Skill {name!r}: no effect here: {', '.join(ignored)}."] if ignored else []
    if _SHELL.search(document.body):
        warnings.append(f"Skill {name!r}: its !`...` commands are not run.")
    return Skill(
        name=name,
        description=one_line(f"{summary} {keys.get('whentouse', '')}", MAX_DESCRIPTION_CHARS),
        folder=path.parent,
        body=document.body,
        model_invocable=str(keys.get("disablemodelinvocation")).lower() not in ("true", "yes"),
        title=str(keys.get("name", "")),
        arguments=tuple(
            map(str, arguments if isinstance(arguments, list) else str(arguments).split())
        ),
        variables={
            "CLAUDE_SKILL_DIR": _portable(path.parent, root, cwd),
            "CLAUDE_PROJECT_DIR": _portable(root, root, cwd),
            **place.variables,
        },
        warnings=tuple(warnings),
    )


def _portable(path: Path, root: Path, cwd: Path) -> str:
    """Relative within the project, so that the prompt is the same in a clone."""
    start = cwd if cwd.is_relative_to(root) else root
    return Path(os.path.relpath(path, start) if path.is_relative_to(root) else path).as_posix()
