"""What a search asks for, with Claude Code's names, and the file patterns in it."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from nbsubagents.files.matching import composed
from nbsubagents.files.scope import Scope
from nbsubagents.schema.errors import ToolError

# Any other type is taken as a file extension.
_TYPES = {
    "c": "c,h",
    "cpp": "cpp,cc,cxx,hpp,hh,h",
    "csharp": "cs",
    "html": "html,htm",
    "js": "js,jsx,mjs,cjs",
    "julia": "jl",
    "jupyter": "ipynb",
    "markdown": "md,markdown",
    "md": "md,markdown",
    "py": "py,pyi",
    "python": "py,pyi",
    "r": "r,rmd",
    "ruby": "rb",
    "rust": "rs",
    "sh": "sh,bash,zsh",
    "ts": "ts,tsx",
    "yaml": "yaml,yml",
}
_MAGIC = re.compile(r"[*?\[{]")


class GlobQuery(BaseModel):
    model_config = ConfigDict(populate_by_name=True)

    pattern: str
    path: str | None = None

    def split(self, scope: Scope) -> tuple[Path, str]:
        """The folder that the search starts from, and the pattern for paths below it."""
        base = scope.resolve(self.path or ".")
        pattern = os.path.expanduser(self.pattern).replace(os.sep, "/")
        *folders, name = re.sub(r"(?<=/)/+", "", pattern).split("/")
        if name == "..":
            folders, name = [*folders, name], ""
        while folders and (not _MAGIC.search(folders[0]) or os.path.isdir(base / folders[0])):
            base = scope.resolve(str(base / f"{folders.pop(0)}/"))
        return base, "/".join([*folders, name or "*"])


class GrepQuery(BaseModel):
    model_config = GlobQuery.model_config

    pattern: str
    path: str | None = None
    glob: str | None = None
    type: str | None = None
    output_mode: Literal["files_with_matches", "content", "count"] = "files_with_matches"
    ignore_case: bool | None = Field(None, alias="-i")
    numbered: bool = Field(True, alias="-n")
    only_matching: bool | None = Field(None, alias="-o")
    after: NonNegativeInt | None = Field(None, alias="-A")
    before: NonNegativeInt | None = Field(None, alias="-B")
    around: NonNegativeInt | None = Field(None, alias="-C")
    context: NonNegativeInt | None = None
    head_limit: NonNegativeInt = 250
    offset: NonNegativeInt | None = None
    multiline: bool | None = None

    def margins(self) -> tuple[int, int]:
        """The lines of context before and after a match."""
        both = self.around or self.context or 0
        before, after = (both if given is None else given for given in (self.before, self.after))
        return (0, 0) if self.only_matching else (before, after)

    def file_filter(self, base_key: str) -> Callable[[str], bool]:
        """Make the test that chooses the files to search.

        As in ripgrep, a glob without a slash applies at any depth, and `!` excludes.
        """
        globs = re.findall(r"(?:\{[^}]*\}|[^,\s])+", self.glob or "")
        include = [_anchored(glob, base_key) for glob in globs if glob[0] != "!"]
        exclude = [_anchored(glob[1:], base_key) for glob in globs if glob[0] == "!"]
        if len(globs) > 1 and include:  # The spaces may be part of a name.
            include.append(_anchored(self.glob or "", base_key))
        included = path_matcher(include) if include else lambda _: True
        excluded = path_matcher([*exclude, *(f"{glob.rstrip('/')}/**" for glob in exclude)])
        kind = (self.type or "").lower().lstrip(".")
        endings = tuple(f".{ending}" for ending in _TYPES.get(kind, kind).split(","))
        return lambda path: (
            (not kind or path.lower().endswith(endings)) and included(path) and not excluded(path)
        )


def _anchored(glob: str, base_key: str) -> str:
    if "/" not in glob.rstrip("/"):
        return f"**/{glob}"
    return glob.removeprefix("./").removeprefix(f"{base_key}/")


def path_matcher(patterns: list[str]) -> Callable[[str], bool]:
    """Turn a glob into a test of paths.

    The test only filters paths that were found under a checked folder, so no glob can lead out of
    that folder.
    """
    if not patterns:
        return lambda _: False
    from wcmatch import glob

    if any(re.search(r"(?:^|[/{,])\.\.(?:[/},]|$)|(?:^|[{,])/", pattern) for pattern in patterns):
        raise ToolError("A glob cannot leave the searched folder. Give the folder as `path`.")
    if any(part.count("*") > 8 for pattern in patterns for part in re.split("[/,]", pattern)):
        raise ToolError("The glob has too many wildcards in one name.")
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    try:
        compiled = glob.compile([composed(pattern) for pattern in patterns], flags=flags)
    except Exception as error:  # wcmatch's limit on braces raises a private class.
        raise ToolError(f"Invalid glob: {error}") from None
    return lambda path: compiled.match(composed(path))
