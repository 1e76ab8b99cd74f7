"""What a tool call really did. Paths are `Scope.key` strings, so they survive a moved folder."""

from typing import Literal

from nbsubagents.schema.base import Json, Record
from nbsubagents.schema.outputs import OutputFile, Shown


class FileRead(Record):
    path: str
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
    changes: list[FileRead] = []  # each file as the call left it
    searches: list[Search] = []
    command: Command | None = None
    # Code ran outside the sandbox, so it may have changed files that are not listed.
    unconfined: bool = False
    # An input that replay cannot check.
    untracked: Literal["shell", "web", "MCP", "user tool"] | None = None
    shown: list[Shown] | None = None  # what its code displayed
    files: list[OutputFile] | None = None  # how it changed the output folder
