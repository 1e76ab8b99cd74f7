"""The Write, Edit and NotebookEdit tools."""

import difflib
import os
from abc import abstractmethod
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event, Lock
from typing import Literal

from pydantic import Field

from nbsubagents.files import documents, notebooks, rewrite
from nbsubagents.files.notebook_edits import NotebookFile, require_valid
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects, FileRead
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import encodable
from nbsubagents.tools.base import Outcome
from nbsubagents.tools.files import FileInput, FileInputT, FileTool, in_thread

# Held from the check to the write, so that of two agents that saw one version only one wins.
_writing = Lock()


class _Writer(FileTool[FileInputT]):
    kind = "write"
    parallel = False

    @abstractmethod
    def change(self, args: FileInputT, path: Path, before: bytes | None) -> tuple[bytes, str]:
        """The file's new content, and what to tell the model. `before` is None for a new file."""

    def parse(self, given: Json) -> FileInputT:
        if any(isinstance(value, str) and encodable(value) != value for value in given.values()):
            raise ToolError("The input has a lone surrogate, which no UTF-8 file can hold.")
        return super().parse(given)

    def preview(self, args: FileInputT) -> tuple[str, str]:
        path = self.target(args)
        before = self._as_last_seen(path)
        after, _ = self.change(args, path, before)
        return _diff(self.scope.show(path), before, after), "diff"

    async def run(self, args: FileInputT) -> Outcome:
        return await in_thread(partial(self._apply, args))

    def _apply(self, args: FileInputT, stop: Event) -> Outcome:
        with _writing:
            path = self.target(args)
            before = self._as_last_seen(path)
            after, summary = self.change(args, path, before)
            digest = documents.content_digest(path, after)
            if _content(path) != before:  # The user's editor takes no lock of ours.
                raise ToolError(f"{self.scope.show(path)} is being changed. Read it again.")
            if stop.is_set():
                raise ToolError("Stopped before anything was written.")
            try:
                rewrite.write_atomically(path, after)
            except OSError as error:
                raise ToolError(f"Cannot write {self.scope.show(path)}: {error.strerror}") from None
        key = self.scope.key(path)
        self.ledger[key] = digest
        effects = Effects(changes=[FileRead(path=key, digest=digest)])
        return Outcome(f"{summary} {self.scope.show(path)}.", effects=effects)

    def _as_last_seen(self, path: Path) -> bytes | None:
        data, shown = _content(path), self.scope.show(path)
        seen = self.ledger.get(self.scope.key(path))
        if data is None:
            if seen is not None:
                raise ToolError(f"{shown} was deleted since you read it. Read it again to confirm.")
            return None
        if seen is None:
            raise ToolError(f"{shown} exists and you have not read it. Read it first.")
        if seen != documents.content_digest(path, data):
            raise ToolError(f"{shown} has changed since you read it. Read it again.")
        if not os.access(path, os.W_OK) or not path.stat().st_mode & 0o222:
            raise ToolError(f"{shown} is read-only.")
        return data

    def existing(self, path: Path, before: bytes | None) -> bytes:
        if before is None:
            raise ToolError(f"{self.scope.show(path)} does not exist. Create it with Write.")
        return before


class WriteInput(FileInput):
    content: str


class Write(_Writer[WriteInput]):
    name = "Write"
    input_type = WriteInput

    def change(self, args: WriteInput, path: Path, before: bytes | None) -> tuple[bytes, str]:
        if documents.is_notebook(path):
            require_valid(args.content)
            if (notebook := _notebook(path, before)) and notebook.has_own_cells:
                raise ToolError("This would erase cells that Read leaves out. Use NotebookEdit.")
        if before is None:
            return args.content.encode(), "Created"
        return rewrite.overwritten(before, args.content), "Replaced"


class EditInput(FileInput):
    old_string: str
    new_string: str
    replace_all: bool | None = None


class Edit(_Writer[EditInput]):
    name = "Edit"
    input_type = EditInput

    def change(self, args: EditInput, path: Path, before: bytes | None) -> tuple[bytes, str]:
        data = self.existing(path, before)
        old, new, every = args.old_string, args.new_string, bool(args.replace_all)
        if not old:
            raise ToolError("old_string is empty. To set a file's whole content, use Write.")
        if old == new:
            raise ToolError("old_string and new_string are the same.")
        if notebook := _notebook(path, data):
            notebook.edit(old, new, every)
            return notebook.to_bytes(), "Edited"
        return rewrite.edited(data, old, new, every), "Edited"


class NotebookEditInput(FileInput):
    file_path: str = Field(alias="notebook_path")
    new_source: str | None = None
    cell_id: str | None = None
    cell_type: Literal["code", "markdown", "raw"] | None = None
    edit_mode: Literal["replace", "insert", "delete"] = "replace"


class NotebookEdit(_Writer[NotebookEditInput]):
    name = "NotebookEdit"
    input_type = NotebookEditInput

    def parse(self, given: Json) -> NotebookEditInput:
        if "notebook_path" not in given:  # Hooks look for the path under this name alone.
            raise ToolError("Invalid input for NotebookEdit: notebook_path is required.")
        return super().parse(given)

    def change(
        self, args: NotebookEditInput, path: Path, before: bytes | None
    ) -> tuple[bytes, str]:
        if not (notebook := _notebook(path, self.existing(path, before))):
            raise ToolError(f"{self.scope.show(path)} is not a notebook. Use Edit.")
        if args.edit_mode == "delete":
            notebook.delete(notebook.find(args.cell_id))
            return notebook.to_bytes(), f"Deleted cell id={args.cell_id} of"
        if args.new_source is None:
            raise ToolError(f"To {args.edit_mode} a cell, give new_source.")
        if args.edit_mode == "replace":
            index = notebook.find(args.cell_id)
            notebook.replace(index, args.new_source, args.cell_type)
        elif args.cell_type is None:
            raise ToolError("To insert a cell, give cell_type.")
        else:
            index = notebook.find(args.cell_id) + 1 if args.cell_id else 0
            notebook.insert(index, args.new_source, args.cell_type)
        return notebook.to_bytes(), f"Wrote cell id={notebook.id_at(index)} of"


def _content(path: Path) -> bytes | None:
    with suppress(documents.MissingError):
        return documents.read_bytes(path)
    return None


def _notebook(path: Path, data: bytes | None) -> NotebookFile | None:
    """None also for a broken notebook, which Read shows as text and Edit may mend as text."""
    if data is not None and documents.is_notebook(path):
        with suppress(ValueError):
            return NotebookFile(data)
    return None


def _diff(shown: str, before: bytes | None, after: bytes) -> str:
    old_name = "/dev/null" if before is None else f"a/{shown}"
    old, new = (_diff_lines(shown, data) for data in (before or b"", after))
    lines = difflib.unified_diff(old, new, old_name, f"b/{shown}", lineterm="")
    return encodable("\n".join(lines) or f"--- {old_name}\n+++ b/{shown}")


def _diff_lines(shown: str, data: bytes) -> list[str]:
    """A notebook by its cells, hidden ones too, since an approval must show all that is run."""
    if documents.is_notebook(Path(shown)):
        with suppress(ValueError):
            return [
                line
                for cell in notebooks.parse(data)["cells"]
                for line in (
                    f"<{cell.get('cell_type')} cell>",
                    *notebooks.source_of(cell).split("\n"),
                )
            ]
    return [line.decode("utf-8-sig", errors="replace") for line in data.splitlines()]
