"""The project's own scripts that a hook or MCP command names."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from nbsubagents.guards.shell.commands import SHELLS, Words, analyse, program

MISSING = "missing"

_PROJECT_DIR = re.compile(r"\$\{CLAUDE_PROJECT_DIR(?::-[^}]*)?\}|\$CLAUDE_PROJECT_DIR\b")
_CURRENT_DIR = re.compile(r"\$\{?PWD\b\}?|\$\(pwd\)|\$\(git rev-parse --show-toplevel\)")
_SCRIPT_NAME = re.compile(r"\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|lua|ps1|bat|cmd|jar|R|jl)$")
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|ruby|perl|Rscript|source|\.")
_RECIPES = {"make": "Makefile", "just": "justfile"} | dict.fromkeys(
    ("npm", "pnpm", "yarn"), "package.json"
)


def script_digests(command: str, root: Path, folder: Path) -> dict[str, str]:
    """Each script of the project at `root` that `command` names when run in `folder`.

    Data files are left out, or a hook that keeps a log would void its own trust.
    """
    digests = {}
    for words, after_cd in analyse(command).runs.items():
        start = folder.joinpath(*(_expand(word.text, root, folder) for word in after_cd))
        for name, surely_code in _named(words):
            path = Path(os.path.normpath(start / _expand(name, root, folder)))
            if not path.is_relative_to(root):
                continue
            key = path.relative_to(folder if path.is_relative_to(folder) else root).as_posix()
            if os.path.isfile(path) and (surely_code or _SCRIPT_NAME.search(name)):
                digests[key] = _digest(path, root)
            elif re.fullmatch(r"[\w ./-]+", key) and _SCRIPT_NAME.search(name) and surely_code:
                digests[key] = MISSING
    return digests


def _named(words: Words) -> Iterator[tuple[str, bool]]:
    """Find the possible file names in a command, and say of each whether it is run as code."""
    name, arguments = program(words), [word.text for word in words[1:]]
    operands = [argument for argument in arguments if not argument.startswith("-")]
    if "/" in words[0].text or _SCRIPT_NAME.search(name):
        yield words[0].text, True
    if name in _RECIPES:
        yield _RECIPES[name], True
    if name.startswith("python") and "-m" in arguments[:-1]:
        module = arguments[arguments.index("-m") + 1].replace(".", "/")
        yield from ((module + end, False) for end in (".py", "/__main__.py", "/__init__.py"))
    elif operands and (name in SHELLS or _INTERPRETER.fullmatch(name)):
        yield operands[0], not {"-c", "-e"} & set(arguments)
    yield from ((argument.rpartition("=")[2], False) for argument in arguments)


def _expand(text: str, root: Path, folder: Path) -> str:
    text = _PROJECT_DIR.sub(lambda _: str(root), text)
    return os.path.expanduser(_CURRENT_DIR.sub(lambda _: str(folder), text))


def _digest(path: Path, root: Path) -> str:
    # A link out of the project, such as .venv/bin/python, is the machine's program.
    if not (target := path.resolve()).is_relative_to(root):
        return f"link to {target}"
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"
