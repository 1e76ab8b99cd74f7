"""Child processes. This Python watches itself in them; of other programs, little can be known."""

import json
import os
import re
import sys
from typing import Any

from nbsubagents.execution.child.watching import callers
from nbsubagents.execution.child.watching.notes import absolute, notes

SETTINGS = "NBSUBAGENTS_WATCH"
_SITE = os.path.join(os.path.dirname(__file__), "site")
# Libraries run these to learn about the machine.
_HARMLESS = frozenset({"fc-list", "ldconfig", "lscpu", "sysctl", "uname"})


def pass_on(folders: list[str], ignored: list[str], scratch: str) -> None:
    os.environ[SETTINGS] = json.dumps([sys.prefix, folders, ignored, scratch])
    others = [p for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p and p != _SITE]
    os.environ["PYTHONPATH"] = os.pathsep.join([_SITE, *others])


def note_program(command: Any, folder: Any = None, variables: Any = None) -> None:
    if isinstance(command, str | bytes | os.PathLike):
        command = [command]
    words = [os.fsdecode(word) for word in command]
    if not words or callers.library_is_loading():
        return
    if words[0] == sys.executable and _stays_watched(words, variables or os.environ):
        return
    pieces = [piece for word in words for piece in re.findall(r"""[^\s'"<>|;&=()]+""", word)]
    if not _HARMLESS.isdisjoint(map(os.path.basename, pieces[:3])):
        return
    notes.add("untracked", "child process")
    for word in (*words, *pieces):  # the files that it names are the likeliest to be read
        path = absolute(os.path.join(os.fsdecode(folder or ""), word))
        if path and os.path.isfile(path) and notes.is_watched(path):
            notes.add("file", path)


def _stays_watched(words: list[str], variables: Any) -> bool:
    is_isolated = any(re.fullmatch(r"-[A-Za-z]*[IES][A-Za-z]*", word) for word in words)
    return SETTINGS in variables and _SITE in variables.get("PYTHONPATH", "") and not is_isolated
