"""Path patterns in rules, and the files that are special whatever the rules say."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from nbsubagents.files.scope import STORE_FOLDER

NEVER_WRITTEN = (".git", ".claude", STORE_FOLDER, ".mcp.json")

# Files that other programs run or obey without asking.
_SENSITIVE = re.compile(
    r"/(\.config/git|\.(?:vscode|idea|husky|cargo|devcontainer|yarn|mvn|ipython|jupyter|ssh"
    r"|bashrc|bash_(?:profile|login|logout|aliases)|profile|zshrc|zshenv|zprofile|zlogin|zlogout"
    r"|envrc|gitconfig|gitmodules|npmrc|yarnrc(?:\.yml)?|ripgreprc|pre-commit-config\.ya?ml"
    r"|claude\.json)|\.?lefthook\.ya?ml)(?:/|$)",
    re.IGNORECASE,
)
# Windows drops trailing dots and spaces from a name.
_NEVER_WRITTEN = re.compile(rf"/({'|'.join(map(re.escape, NEVER_WRITTEN))})[. ]*(?:/|$)", re.I)
_STORE = re.compile(rf"/{re.escape(STORE_FOLDER)}(?:/|$)", re.IGNORECASE)
_ENV_FILE = re.compile(r"\.env(?:rc|[._-].*)?|.*\.env", re.IGNORECASE | re.DOTALL)
_ENV_TEMPLATE = re.compile(r"(?:^|[._-])(?:example|sample|template|tmpl|dist)(?:\.env)?$", re.I)


def posix(path: Path) -> str:
    """Paths are compared as strings, which is many times quicker than `Path.relative_to`."""
    return str(path).replace(os.sep, "/").rstrip("/")


def below(folder: str, path: str) -> str | None:
    """The rest of `path`, with its leading slash, if it is `folder` or lies in it."""
    if path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("", "/"):
        return path[len(folder) :]
    return None


def never_written(path: str) -> str | None:
    return match[1] if (match := _NEVER_WRITTEN.search(path)) else None


def sensitive(path: str) -> str | None:
    return match[1] if (match := _SENSITIVE.search(path)) else None


def in_store(path: str) -> bool:
    return _STORE.search(path) is not None


def is_env_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    if not _ENV_FILE.fullmatch(name) or _ENV_TEMPLATE.search(name):
        return False
    return not os.path.isdir(path)  # a virtual environment


def escape(path: str) -> str:
    """A pattern that matches just this path."""
    return re.sub(r"([*?\[\]\\])", r"\\\1", path)


def compile_pattern(
    pattern: str, *, source: Sequence[Path], current: Sequence[Path], restricts: bool
) -> re.Pattern[str]:
    """A rule's gitignore pattern as a regex over absolute paths.

    `/x` starts in the `source` folders, and `./x` or `x/y` in the `current` ones.
    """
    if pattern.startswith("!"):
        raise ValueError("a pattern cannot be negated")
    if re.search(r"\\[\w.]", pattern):
        raise ValueError("write paths with forward slashes")
    if pattern.startswith("//"):
        drive = re.match(r"//([a-zA-Z])/", pattern) if os.name == "nt" else None
        folders: Iterable[Path] = [Path(f"{drive[1]}:/" if drive else "/")]
        pattern = pattern[drive.end() :] if drive else pattern
    elif pattern.startswith("~/") or pattern == "~":
        folders, pattern = [Path.home()], pattern[1:]
    elif pattern.startswith("/"):
        # One slash before a full path is a common slip, and must not leave a file open.
        folders = [*source, Path("/")] if restricts and pattern.count("/") > 2 else source
    else:
        folders = current
        if "/" not in pattern.rstrip("/") and pattern not in (".", "..", "./", "../"):
            pattern = f"**/{pattern}"
    # Paths arrive resolved, so links among the pattern's plain leading folders are resolved too.
    segments = [segment for segment in pattern.split("/") if segment]
    plain = next((at for at, s in enumerate(segments) if re.search(r"[*?\[\\]", s)), len(segments))
    starts = [folder.joinpath(*segments[:plain]) for folder in folders]
    bases = {
        posix(Path(fix(path))) for path in starts for fix in (os.path.abspath, os.path.realpath)
    }
    rest = _rest_regex("/".join(segments[plain:]))
    if restricts and segments[-1:] == ["*"]:  # as in git, `a/*` shuts the folders in `a` too
        rest = re.sub(r"(?:/\?)?\$$", "(?:/|$)", rest)
    # Letter case must not get around a deny rule where the file system ignores it.
    flags = re.DOTALL | (re.IGNORECASE if restricts else 0)
    return re.compile(f"(?:{'|'.join(map(re.escape, sorted(bases)))}){rest}", flags)


def _rest_regex(pattern: str) -> str:
    if pattern in ("", "**"):
        return "(?:/|$)"
    from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

    regex, _ = GitIgnoreBasicPattern.pattern_to_regex(f"/{pattern}")
    if regex is None:
        raise ValueError("it is not a valid gitignore pattern")
    return "/" + (regex[1:] if regex.startswith("^") else f".*{regex}")
