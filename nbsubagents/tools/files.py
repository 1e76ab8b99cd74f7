"""What the file tools have in common."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from threading import Event
from typing import ClassVar, TypeVar

from nbsubagents.files.scope import Scope
from nbsubagents.schema.access import Access, AccessKind
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects, FileRead
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import encodable
from nbsubagents.tools.base import Outcome, Tool, ToolInput

# By `Scope.key`, the digest of each file as this agent last saw it; None if it was missing.
Ledger = dict[str, str | None]


class FileInput(ToolInput):
    file_path: str
    _resolved: Path

    @property
    def resolved(self) -> Path:
        return self._resolved


FileInputT = TypeVar("FileInputT", bound=FileInput)


class FileTool(Tool[FileInputT]):
    """Resolves its path once, so the file that is permitted is the file that is used."""

    kind: ClassVar[AccessKind]

    def __init__(self, scope: Scope, ledger: Ledger) -> None:
        self.scope, self.ledger = scope, ledger

    def parse(self, given: Json) -> FileInputT:
        args = super().parse(given)
        args._resolved = self.scope.resolve(args.file_path)  # noqa: SLF001
        return args

    def access(self, args: FileInputT) -> Access:
        return Access(self.name, self.kind, path=args.resolved)

    def target(self, args: FileInputT) -> Path:
        path = args.resolved
        if os.path.realpath(path) != str(path):
            raise ToolError(f"{self.scope.show(path)} became a link after it was permitted.")
        return path


async def in_thread(work: Callable[[Event], Outcome]) -> Outcome:
    """Run `work` off the loop. A thread cannot be cancelled, so it is given an event to watch."""
    stop = Event()
    try:
        outcome = await asyncio.to_thread(work, stop)
    finally:
        stop.set()
    outcome.text = encodable(outcome.text)
    return outcome


def missing(scope: Scope, path: Path) -> Outcome:
    """Not raised, because replay has to learn that the run depends on this file's absence."""
    text = f"{scope.show(path)} does not exist. Look for it with Glob."
    if scope.cwd != scope.root:
        text += f" Paths start from the working directory; the project is {scope.show(scope.root)}"
    absent = FileRead(path=encodable(scope.key(path)), digest=None)
    return Outcome(text, is_error=True, effects=Effects(reads=[absent]))
