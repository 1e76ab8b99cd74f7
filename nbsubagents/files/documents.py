"""Files as text and as digests: one view, shared by Read, Grep, evidence and replay."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event
from typing import BinaryIO, TextIO

import xxhash

from nbsubagents.files import notebooks
from nbsubagents.files.notebooks import Cell
from nbsubagents.files.scope import STORE_FOLDER, Scope
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import digest

PRIVATE_FOLDERS = frozenset({STORE_FOLDER, ".ipynb_checkpoints", ".virtual_documents", ".git"})
MAX_LOADED_BYTES = 100_000_000  # for whatever has to be in memory at once
_CHUNK = 1 << 18


class UnreadableError(ToolError):
    """A file cannot be shown as text. Searches list the `reason`; Read adds the `advice`."""

    def __init__(self, path: Path, reason: str, advice: str = "") -> None:
        super().__init__(f"Cannot read {path.name}: {reason}. {advice}".rstrip())
        self.reason, self.advice = reason, advice


class MissingError(UnreadableError):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "it does not exist")


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def is_private(path: Path, scope: Scope) -> bool:
    """Whether `path` lies in our store, in Jupyter's copies or in git's own folder."""
    top = scope.root if path.is_relative_to(scope.root) else path.anchor
    return any(part.lower() in PRIVATE_FOLDERS for part in path.relative_to(top).parts)


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a regular file. Anything else is refused, because opening a pipe can block for ever."""
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise UnreadableError(path, "it is a folder", "List its files with Glob.")
        if not stat.S_ISREG(mode):
            raise UnreadableError(path, "a pipe, socket or device", "Only files can be read.")
        # An explicit buffer size spares the system call that looks for a terminal.
        with open(path, "rb", buffering=_CHUNK // 4) as file:
            yield file
    except (FileNotFoundError, NotADirectoryError):
        raise MissingError(path) from None
    except OSError as error:
        raise UnreadableError(path, (error.strerror or "system error").lower()) from None


def read_bytes(path: Path) -> bytes:
    with open_bytes(path) as file:
        _refuse_huge(path, file)
        return file.read()


def _refuse_huge(path: Path, file: BinaryIO) -> None:
    if os.fstat(file.fileno()).st_size > MAX_LOADED_BYTES:
        raise UnreadableError(path, f"over {MAX_LOADED_BYTES // 10**6} MB", "Use Python.")


def as_text(path: Path, file: BinaryIO, errors: str = "replace") -> TextIO:
    """Read `file` from its start as UTF-8, with every kind of line end as a line feed."""
    file.seek(0)
    head = file.read(8192)
    if head.startswith(b"%PDF-"):
        advice = "Extract its text with Python (pypdf) or Bash (pdftotext), or ask for it as text."
        raise UnreadableError(path, "a PDF", advice)
    if b"\0" in head:
        advice = "Load it with Python, using a library for its format or the right encoding."
        raise UnreadableError(path, "binary or UTF-16", advice)
    file.seek(0)
    return io.TextIOWrapper(file, encoding="utf-8-sig", errors=errors)


@contextmanager
def open_text(path: Path, errors: str = "replace") -> Iterator[TextIO]:
    """Open the text that Read shows. A notebook that does not parse is shown as it is."""
    with open_bytes(path) as file:
        cells = None
        if is_notebook(path):
            with suppress(ValueError):
                cells = notebooks.render(notebooks.parse(read_bytes(path)))
        with as_text(path, file, errors) if cells is None else cells_as_text(cells) as text:
            yield text


def cells_as_text(cells: list[Cell]) -> TextIO:
    return io.StringIO("".join(f"{cell.text}\n" for cell in cells))


def read_text(path: Path) -> str:
    """The whole text that Read shows, without line numbers. Only a line feed ends a line."""
    with open_bytes(path) as file:
        _refuse_huge(path, file)
    with open_text(path) as text:
        return text.read()


def lines_of(text: TextIO, width: int, stop: Event) -> Iterator[str]:
    """Yield each line, cut to `width` + 1 characters, so that a huge one never fills memory."""
    while not stop.is_set() and (line := text.readline(width + 1)):
        rest = line
        while rest and rest[-1] != "\n" and not stop.is_set():
            rest = text.readline(_CHUNK)
        yield line.removesuffix("\n")


def notebook_cells(path: Path) -> list[Cell]:
    try:
        return notebooks.render(notebooks.parse(read_bytes(path)))
    except ValueError as error:
        raise UnreadableError(path, f"not a notebook ({error})") from None


def cells_digest(cells: list[Cell]) -> str:
    return digest([[notebooks.steady(cell.text), *cell.images.values()] for cell in cells])


def content_digest(path: Path, data: bytes) -> str:
    """The digest that `file_digest(path)` would give if the file held `data`."""
    if is_notebook(path):
        with suppress(ValueError):
            return cells_digest(notebooks.render(notebooks.parse(data)))
    return digest(data)


def stream_digest(file: BinaryIO, stop: Event | None = None) -> str:
    hasher = xxhash.xxh3_128()
    while not (stop and stop.is_set()) and (chunk := file.read(_CHUNK)):
        hasher.update(chunk)
    return hasher.hexdigest()


def file_digest(path: Path) -> str | None:
    """A digest of a file's content or of the names in a folder; None if nothing is there."""
    with suppress(OSError):
        return digest(sorted(set(os.listdir(path)) - PRIVATE_FOLDERS))
    try:
        with open_bytes(path) as file:
            if is_notebook(path) and os.fstat(file.fileno()).st_size <= MAX_LOADED_BYTES:
                return content_digest(path, file.read())
            return stream_digest(file)
    except MissingError:
        return None
    except UnreadableError as error:
        return digest(error.reason)


def write_ahead_log(path: Path) -> Path | None:
    """Where an SQLite or DuckDB database keeps its latest commits. None for any other file."""
    with suppress(UnreadableError), open_bytes(path) as file:
        head = file.read(16)
        if head == b"SQLite format 3\0":
            return path.with_name(f"{path.name}-wal")
        if head[8:12] == b"DUCK":
            return path.with_name(f"{path.name}.wal")
    return None
