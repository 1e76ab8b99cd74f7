"""What a tool call really did. Paths are `Scope.key` strings, so they survive a moved folder."""

from typing import Literal

from nbsubagents.schema.base import Json, Record
from nbsubagents.schema.outputs import OutputFile, Shown
from nbsubagents.schema.recipe import SentQuery

# What a digest is of. The last three go by a name, in place of a path.
Aspect = Literal[
    "content",  # of a file, or the names in a folder
    "kind",  # file, folder or nothing
    "size",
    "time",  # of the last change
    "target",  # where the path leads, through links
    "log",  # a database's commits that are not yet in its main file
    "matches",  # the names that a glob pattern finds
    "all matches",  # the same, with names that start with a dot
    "module",
    "setting",  # a global of one of the user's modules, as it was in the kernel
    "skill",
]
BlindSpot = Literal[
    "a check that crashed",
    "a file whose name is not text",
    "an attached database",
    "child process",
    "files outside the project",
    "module state",
    "network",
    "too many files",
]


class FileRead(Record):
    path: str
    aspect: Aspect = "content"
    digest: str | None = None  # None: the file was looked for and was not there
    # The first and last line shown to the model; None for the whole file.
    lines: tuple[int, int] | None = None


class Search(Record):
    """A search that can be repeated to learn whether it would now find something else."""

    tool: Literal["Grep", "Glob"]
    query: Json
    digest: str
    # Lines that the model was shown, by file. They count as read when it cites them.
    shown: dict[str, list[int]] = {}


class Command(Record):
    command: str
    exit_status: int | None = None  # None: it was ended before it finished


class Effects(Record):
    reads: list[FileRead] = []
    looks: list[FileRead] = []  # other aspects than content, which matter only to a replay
    changes: list[FileRead] = []  # each file as the call left it
    searches: list[Search] = []
    command: Command | None = None
    query: SentQuery | None = None
    # Code ran outside the sandbox, so it may have changed files that are not listed.
    unconfined: bool = False
    # An input that replay cannot check.
    untracked: Literal["shell", "web", "MCP", "user tool"] | None = None
    shown: list[Shown] | None = None  # what its code displayed
    files: list[OutputFile] | None = None  # how it changed the output folder
    blind_spots: list[BlindSpot] = []  # more of those, which agent code had
