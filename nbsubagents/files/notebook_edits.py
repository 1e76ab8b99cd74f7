"""Changes to a notebook's cells that leave it valid, and the rest of its file as it was."""

import json
import re
import secrets

from nbsubagents.files import notebooks, rewrite
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError, unknown
from nbsubagents.schema.text import one_line


class NotebookFile:
    def __init__(self, data: bytes) -> None:
        """Raises ValueError if `data` is not a notebook."""
        self._data, self._notebook = data, notebooks.parse(data)
        if "worksheets" in json.loads(data):
            raise ToolError("The notebook is in an old format. Ask the user to save it in Jupyter.")
        self._cells: list[Json] = self._notebook["cells"]

    @property
    def has_own_cells(self) -> bool:
        return any(map(notebooks.is_own, self._cells))

    def id_at(self, index: int) -> str:
        return notebooks.cell_ids(self._notebook)[index]

    def find(self, cell_id: str | None) -> int:
        ids = notebooks.cell_ids(self._notebook)
        known = {name: i for i, name in enumerate(ids) if not notebooks.is_own(self._cells[i])}
        if cell_id is None:
            raise ToolError("Give the cell_id that Read shows.")
        if cell_id not in known:
            raise ToolError(unknown("cell_id", cell_id, known))
        return known[cell_id]

    def insert(self, index: int, source: str, kind: str) -> None:
        cell: Json = {"cell_type": kind, "metadata": {}}
        if self._notebook.get("nbformat_minor") not in (None, 0, 1, 2, 3, 4):  # ids came with 4.5
            cell["id"] = secrets.token_hex(4)
        self._cells.insert(index, cell)
        self.replace(index, source, kind)
        self._cells[index] = dict(sorted(cell.items()))

    def delete(self, index: int) -> None:
        del self._cells[index]

    def replace(self, index: int, source: str, kind: str | None = None) -> None:
        cell = self._cells[index]
        if kind not in (None, cell.get("cell_type")):
            cell["cell_type"] = kind
            # These keys are free in one kind of cell and have a fixed type in another.
            for key in ("collapsed", "scrolled", "execution", "format"):
                (cell.get("metadata") or {}).pop(key, None)
        as_string = isinstance(cell.get("source"), str)
        cell["source"] = source if as_string else source.splitlines(keepends=True)
        if cell.get("cell_type") == "code":
            cell.pop("attachments", None)
            cell.update(execution_count=None, outputs=[])  # They came from other code.
        else:
            cell.pop("execution_count", None)
            cell.pop("outputs", None)

    def edit(self, old: str, new: str, every: bool) -> None:
        sources = {
            index: notebooks.source_of(cell)
            for index, cell in enumerate(self._cells)
            if not notebooks.is_own(cell)
        }
        counts = {index: rewrite.occurrences(source, old) for index, source in sources.items()}
        rewrite.require_matches(sum(counts.values()), every)
        for index, source in sources.items():
            if counts[index]:
                self.replace(index, rewrite.replaced(source, old, new))

    def to_bytes(self) -> bytes:
        """Write the notebook with the file's own layout, so that a diff stays small."""
        indent = re.search(rb'\{[\r\n]+([ \t]*)"', self._data[:100])
        escaped = self._data.isascii() and re.search(rb"(?<!\\)\\u(?!00[01])", self._data)
        text = json.dumps(
            self._notebook, indent=indent and indent[1].decode(), ensure_ascii=bool(escaped)
        )
        text = text.encode(errors="backslashreplace").decode()  # Lone surrogates stay escaped.
        ending = "\n" if self._data.endswith((b"\n", b"\r")) else ""
        return rewrite.overwritten(self._data, text + ending)


def require_valid(content: str) -> None:
    import nbformat.validator

    try:
        notebook = json.loads(content, parse_constant=_refuse_constant)
        if not isinstance(notebook, dict) or notebook.get("nbformat") != 4:
            raise ValueError('it must be a JSON object with "nbformat": 4')
        if error := next(nbformat.validator.iter_validate(notebook), None):
            raise ValueError(error.message)
        ids = [cell["id"] for cell in notebook["cells"] if "id" in cell]
        if len(ids) != len(set(ids)):
            raise ValueError("two cells have the same id")
    except (ValueError, TypeError, RecursionError, nbformat.ValidationError) as problem:
        raise ToolError(f"That is not a valid notebook: {one_line(str(problem), 300)}") from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"JSON has no {name}")
