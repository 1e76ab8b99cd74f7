"""The Read tool."""

import sys
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event
from typing import TextIO

from pydantic import NonNegativeInt, PositiveInt

from nbsubagents.files import documents, notebooks
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects, FileRead
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import digest, encodable, plural
from nbsubagents.tools.base import Outcome
from nbsubagents.tools.files import FileInput, FileTool, in_thread, missing
from nbsubagents.tools.output import IMAGE_SUFFIXES, MAX_IMAGES, fit_image

MAX_LINES = 2000
MAX_CHARS = 50_000
LINE_WIDTH = 2000
_SMALL_BYTES = 16_000
_MAX_LISTED = 30
_WHY_LEFT_OUT = (
    "They launch agents or may show their reports, which are not evidence. Grep skips them too. "
    "If your task depends on them, say that you could not see them"
)


class ReadInput(FileInput):
    offset: NonNegativeInt | None = None
    limit: PositiveInt | None = None


@dataclass
class _Page:
    digest: str
    rows: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    images: list[Json] = field(default_factory=list)
    lines: tuple[int, int] | None = None  # None: all of the file


class Read(FileTool[ReadInput]):
    name = "Read"
    input_type = ReadInput
    kind = "read"

    async def run(self, args: ReadInput) -> Outcome:
        if _is_small_text(args.resolved):  # handing it to a thread would cost more than the read
            return self._read(args, Event())
        return await in_thread(partial(self._read, args))

    def _read(self, args: ReadInput, stop: Event) -> Outcome:
        path = self.target(args)
        key = encodable(self.scope.key(path))
        try:
            page = _page(path, args, stop)
        except documents.MissingError:
            self.ledger[key] = None
            return missing(self.scope, path)
        if not stop.is_set():
            self.ledger[key] = page.digest
        text = "\n".join([*page.rows, *(f"[{note}]" for note in page.notes)])
        read = FileRead(path=key, digest=page.digest, lines=page.lines)
        return Outcome(encodable(text), page.images, effects=Effects(reads=[read]))


def _is_small_text(path: Path) -> bool:
    if path.suffix.lower() in IMAGE_SUFFIXES or documents.is_notebook(path):
        return False
    try:
        return path.stat().st_size <= _SMALL_BYTES
    except OSError:
        return False


def _page(path: Path, args: ReadInput, stop: Event) -> _Page:
    if path.suffix.lower() in IMAGE_SUFFIXES:
        data = documents.read_bytes(path)
        return _Page(digest(data), notes=[f"Image: {path.name}"], images=[fit_image(data)])
    if not documents.is_notebook(path):
        return _text_page(path, args, stop)
    try:
        notebook = notebooks.parse(documents.read_bytes(path))
        cells = notebooks.render(notebook)
    except ValueError as error:
        page = _text_page(path, args, stop)
        page.notes.append(f"Shown as plain text, since it is not a notebook: {error}")
        return page
    page = _Page(documents.cells_digest(cells))
    withheld = notebooks.left_out(notebook)
    if cells or not withheld:
        _fill(page, documents.cells_as_text(cells), args, stop)
        _attach_images(page, cells)
    if withheld:
        parts = "; ".join(f"{kind} of {_cells(numbers)}" for kind, numbers in withheld.items())
        page.notes.append(f"Left out: {parts}. {_WHY_LEFT_OUT}")
    return page


def _cells(numbers: list[int]) -> str:
    listed, rest = ", ".join(map(str, numbers[:_MAX_LISTED])), len(numbers) - _MAX_LISTED
    return f"cell{'s' * (len(numbers) > 1)} {listed}" + (f" and {rest:,} more" if rest > 0 else "")


def _text_page(path: Path, args: ReadInput, stop: Event) -> _Page:
    with documents.open_bytes(path) as file, documents.as_text(path, file) as text:
        # Digest first: if the file changes in between, a later edit is refused, not misled.
        page = _Page(documents.stream_digest(file, stop))
        text.seek(0)
        _fill(page, text, args, stop)
    if "\ufffd" in "".join(page.rows):
        page.notes.append("\ufffd stands for bytes that are not UTF-8. Python can decode them.")
    return page


def _fill(page: _Page, text: TextIO, args: ReadInput, stop: Event) -> None:
    first, limit = args.offset or 1, min(args.limit or MAX_LINES, MAX_LINES)
    width = MAX_CHARS if limit == 1 else LINE_WIDTH
    lines = documents.lines_of(text, width, stop)
    passed = sum(1 for _ in islice(lines, min(first - 1, sys.maxsize)))
    size, clipped, more = 0, False, False
    for number, line in enumerate(lines, first):
        size += len(line) + 8
        if more := len(page.rows) == limit or (size > MAX_CHARS and number > first):
            break
        if len(line) > width:
            line, clipped = f"{line[:width]}… [cut]", True
        page.rows.append(f"{number}\t{line}")
    last = first + len(page.rows) - 1
    if not page.rows and passed:
        raise ToolError(f"offset={first} is past the end: the file has {plural(passed, 'line')}.")
    if not page.rows:
        page.notes.append("The file is empty.")
    elif more or first > 1:
        page.lines = (first, last)
    if clipped:
        remedy = "Use Grep -o or Python" if limit == 1 else "Read one with its offset and limit=1"
        page.notes.append(f"Lines were cut at {width:,} characters. {remedy} for more.")
    if more:
        page.notes.append(f"Lines {first}-{last}; there are more. Continue with offset={last + 1}.")


def _attach_images(page: _Page, cells: list[notebooks.Cell]) -> None:
    first, last = page.lines or (1, len(page.rows))
    start, shown = 1, []
    for cell in cells:
        shown += [
            (start + n, data) for n, data in cell.images.items() if first <= start + n <= last
        ]
        start += cell.text.count("\n") + 1
    for line, data in shown[:MAX_IMAGES]:
        try:
            page.images.append(fit_image(data))
        except ToolError as error:
            page.notes.append(f"Line {line}: {error}")
    if rest := shown[MAX_IMAGES:]:
        page.notes.append(f"{plural(len(rest), 'more image')}: Read with offset={rest[0][0]}.")
