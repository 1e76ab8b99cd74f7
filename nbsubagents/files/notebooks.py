"""Notebooks as agents see them: cells and outputs as text, without our own cells and cards."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from nbsubagents.schema.base import Json
from nbsubagents.schema.text import digest, encodable

_OWN_CELL = re.compile(
    r"\A\s*# Evidence from nbsubagents"
    r"|^[ \t]*(?:[\w.]+[ \t]*=[ \t]*)?%%?(?:agents?|spawn|ask|verify|fix|define_agent)(?!\S)",
    re.MULTILINE,
)
# What such a cell prints may be an agent's words, which must not come back as evidence.
_SHOWS_A_REPORT = re.compile(r"\breport\b|\.wait\(\)")
_OWN_CARD = re.compile(r"""class=["'](?:[^"']*\s)?nbsubagents["'\s]""")
_ANSI = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_TEXT_TYPES = ("text/markdown", "text/plain", "text/html", "text/latex", "application/json")
_BARE_REPR = re.compile(r"<[\w.]+ (?:object|at 0x\w+)>")

MARKER = re.compile(r"<cell \d+ id=\S+ |<(?:output|image)>$")
_UNSTEADY = re.compile(
    r"<cell \d+ id=\S+|(?<= at )0x[0-9a-fA-F]+|(?<=Cell In)\[\d+\]|ipykernel_\d+[/\\]\d+"
    r"|(?<=CPU times: ).*|(?<=Wall time: ).*|(?m:^[\d.]+ \w+ ± .* per loop .*)"
)


@dataclass(frozen=True)
class Cell:
    number: int  # its place in the file, from 1
    id: str
    text: str  # as Read shows it: a heading line, the source, then the outputs
    # Base64, by the line of `text` (from 0) that stands for the image.
    images: dict[int, str] = field(default_factory=dict)


def parse(data: bytes) -> Json:
    """Read a notebook into format 4, valid or not. Raises ValueError if it has no cells."""
    try:
        notebook = json.loads(data)
        if "worksheets" in notebook:
            notebook = _upgrade(notebook)
        cells = notebook["cells"]
    except (KeyError, TypeError, RecursionError):
        cells = None
    if not isinstance(cells, list) or not all(isinstance(cell, dict) for cell in cells):
        raise ValueError("it has no list of cells")
    return dict(notebook)


def _upgrade(old: Json) -> Any:
    import nbformat  # Slow to import, and format 4 is plain JSON.

    try:
        notebook = nbformat.convert(nbformat.reader.reads(json.dumps(old)), 4)
    except Exception as error:  # The converter assumes a valid notebook and fails anyhow.
        raise ValueError(f"its old format could not be converted: {error}") from None
    for cell in notebook.cells:
        cell.pop("id", None)  # Drawn at random, so different at each reading.
    return notebook


def source_of(cell: Json) -> str:
    return _text(cell.get("source"))


def is_own(cell: Json) -> bool:
    if "nbsubagents" in _mapping(cell.get("metadata")):  # from an exported run
        return True
    return cell.get("cell_type") == "code" and bool(_OWN_CELL.search(source_of(cell)))


def cell_ids(notebook: Json) -> list[str]:
    """Give each cell a unique id.

    A missing id is made from the cell's source, so it stays the same when other cells are added.
    """
    ids: dict[str, None] = {}
    for cell in notebook["cells"]:
        name = cell.get("id")
        if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name):
            name = digest(source_of(cell))[:8]
        ids[f"{name}-{len(ids)}" if name in ids else name] = None
    return list(ids)


def render(notebook: Json) -> list[Cell]:
    """Turn a notebook's cells into the text that an agent sees.

    Empty cells are left out, because Jupyter adds one whenever the last cell is run.
    """
    cells = []
    has_agents = _has_agents(notebook)
    for number, (cell, name) in enumerate(
        zip(notebook["cells"], cell_ids(notebook), strict=False), 1
    ):
        if is_own(cell):
            continue
        lines, images = _lines(source_of(cell)), {}
        hidden = has_agents and _may_print_a_report(cell)
        for heading, body in () if hidden else _outputs(cell):
            if heading == "<image>":
                images[len(lines) + 1] = body
                lines.append(heading)
            elif body.strip():
                lines += [heading, *_lines(body)]
        if any(map(str.strip, lines)):
            heading = f"<cell {number} id={name} {cell.get('cell_type', 'raw')}>"
            cells.append(Cell(number, name, encodable("\n".join([heading, *lines])), images))
    return cells


def left_out(notebook: Json) -> dict[str, list[int]]:
    """What `render` withholds, by kind, as the numbers of the cells concerned."""
    found: dict[str, list[int]] = {}
    has_agents = _has_agents(notebook)
    for number, cell in enumerate(notebook["cells"], 1):
        outputs = outputs_of(cell)
        if is_own(cell):
            kind = "the source and output"
        elif has_agents and outputs and _may_print_a_report(cell):
            kind = "the output"
        elif any(_is_card(output, _mapping(output.get("data"))) for output in outputs):
            kind = "the report card"
        else:
            continue
        found.setdefault(kind, []).append(number)
    return found


def outputs_of(cell: Json) -> list[Json]:
    outputs = cell.get("outputs")
    return list(map(_mapping, outputs)) if isinstance(outputs, list) else []


def metadata_of(holder: Json, key: str) -> Json:
    """What a cell or an output has under this key of its metadata, however damaged it is."""
    return _mapping(_mapping(holder.get("metadata")).get(key))


def _has_agents(notebook: Json) -> bool:
    return any("nbsubagents" in source_of(cell) or is_own(cell) for cell in notebook["cells"])


def _may_print_a_report(cell: Json) -> bool:
    return "outputs" in cell and bool(_SHOWS_A_REPORT.search(source_of(cell)))


def shown_by(cell: Json) -> list[tuple[bool, str]]:
    """A cell's outputs and attachments, each with whether it is a picture in base64, or text."""
    return [(heading == "<image>", body) for heading, body in _outputs(cell) if body.strip()]


def steady(text: str) -> str:
    """Remove from rendered text whatever differs from one Run All to the next."""
    return _UNSTEADY.sub("", text)


def _outputs(cell: Json) -> Iterator[tuple[str, str]]:
    for attachment in _mapping(cell.get("attachments")).values():
        yield from _bundle(_mapping(attachment))
    printed = ""  # How printed text is split into outputs depends on timing.
    for output in outputs_of(cell):
        data = _mapping(output.get("data"))
        if output.get("output_type") == "stream":
            printed += _text(output.get("text"))
            continue
        if _is_card(output, data):
            continue
        yield "<output>", _as_on_screen(printed)
        printed = ""
        if output.get("output_type") == "error":
            summary = f"{output.get('ename')}: {output.get('evalue')}"
            yield "<output>", _as_on_screen(_text(output.get("traceback"), "\n") or summary)
        else:
            yield from _bundle(data)
    yield "<output>", _as_on_screen(printed)


def _is_card(output: Json, data: Json) -> bool:
    html = _text(data.get("text/html"))
    return "nbsubagents" in _mapping(output.get("metadata")) or bool(_OWN_CARD.search(html))


def _bundle(data: Json) -> Iterator[tuple[str, str]]:
    if image := next((data[kind] for kind in _IMAGE_TYPES if kind in data), None):
        yield "<image>", "".join(_text(image).split())
        return
    texts = [_text(data[kind]) for kind in _TEXT_TYPES if kind in data]
    telling = [text for text in texts if not _BARE_REPR.fullmatch(text)]
    fallback = f"[{', '.join(data)}: not shown]" if data else ""
    yield "<output>", _ANSI.sub("", next(iter(telling or texts), fallback))


def _as_on_screen(text: str) -> str:
    """Remove colour codes from output, and all but the last state of a progress bar."""
    lines = _ANSI.sub("", text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def _lines(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text.rstrip("\r\n")) if text else []


def _text(value: object, separator: str = "") -> str:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return separator.join(value)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}
