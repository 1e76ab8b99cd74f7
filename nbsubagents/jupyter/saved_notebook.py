"""What only the saved notebook can tell: its Markdown, and the plots of cells that ran unseen."""

from pathlib import Path

from nbsubagents.files.notebooks import is_own, parse, source_of
from nbsubagents.schema.base import Json


class SavedNotebook:
    def __init__(self, cells: list[Json]) -> None:
        self._cells = cells

    @classmethod
    def read(cls, document: Path | str | None) -> "SavedNotebook | None":
        try:
            return (
                cls(parse(document.read_bytes())["cells"]) if isinstance(document, Path) else None
            )
        except (OSError, ValueError):
            return None

    def code(self) -> list[str]:
        """The source of each cell in order, which is empty for one that is not code."""
        return [source_of(c).strip() if c.get("cell_type") == "code" else "" for c in self._cells]

    def markdown_above(self, running: str, sent: list[str]) -> dict[str | None, list[Json]]:
        """The Markdown cells above the running cell, by the next of the `sent` cells below them.

        Those with none of them below are under None. If the running cell has not been saved, it is
        taken to come before the first code that follows the cells that were sent.
        """
        code, known = self.code(), {source.strip(): source for source in sent}
        if running.strip() in code:
            end = code.index(running.strip())
        else:
            last = max((place for place, source in enumerate(code) if source in known), default=-1)
            end = next((place for place in range(last + 1, len(code)) if code[place]), len(code))
        groups: dict[str | None, list[Json]] = {}
        waiting: list[Json] = []
        for cell, source in zip(self._cells[:end], code, strict=False):
            if cell.get("cell_type") == "markdown" and source_of(cell).strip() and not is_own(cell):
                waiting.append(cell)
            elif source in known:
                groups.setdefault(known[source], []).extend(waiting)
                waiting = []
        return groups | {None: waiting}

    def cell_as_run(self, source: str, number: int) -> Json:
        """The cell that was saved with this source and execution count, or an empty one."""
        for cell, code in zip(self._cells, self.code(), strict=True):
            if code == source.strip() and cell.get("execution_count") == number:
                return cell
        return {}
