"""A class's notebooks as one table: each student's briefs, verdicts and exercise results."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nbsubagents.files import documents, notebooks
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import InputError, ToolError
from nbsubagents.schema.summary import CardSummary

_COUNTS = ["reproduced", "contradicted", "unsupported", "stale", "unchecked", "cautions"]
_COLUMNS = ["student", "notebook", "cell", "kind", "name", "result", "text", "agent", "model"]
_NOT_RUN = {"result": "not run"}
_LAUNCH = re.compile(r"\A\s*%%(?:agent|spawn|ask)(?!\S)(?P<line>.*)\n?(?P<brief>(?s:.*))")


def submissions(folder: str | os.PathLike[str]) -> Any:
    """Read the notebooks under a folder into a pandas DataFrame. Nothing in them is run.

    There is a row for each brief and each exercise, with its `student`, `notebook`, `cell`,
    `kind`, `name`, `result` and `text`. A brief also has its `agent`, its `model` and the counts of
    its verdicts. The results are what the saved notebooks say, so read copies that you have run.

    Parameters
    ----------
    folder : str or path
        It holds a folder for each student, as nbgrader's `submitted` and `autograded` do, or a
        notebook that is named after each.

    Examples
    --------
    >>> path = run.to_notebook("ada.ipynb")
    >>> table = nbs.submissions(".")
    >>> briefs = table[table.kind == "brief"]
    """
    try:
        import pandas
    except ImportError:
        raise InputError("submissions() needs pandas.") from None
    if not isinstance(folder, str | os.PathLike) or not os.path.isdir(os.path.expanduser(folder)):
        raise InputError(f"{folder} is not a folder.")
    top, rows = Path(folder).expanduser(), []
    for path in _notebooks_under(top):
        student, *inside = path.relative_to(top).parts
        place = {
            "student": student if inside else path.stem,
            "notebook": "/".join(inside) or path.name,
        }
        rows += [place | row for row in _rows_of(path)]
    if not rows:
        raise InputError(f"There are no notebooks in {folder}.")
    seen = {row["student"] for row in rows}
    for path in top.iterdir():
        if path.is_dir() and path.name not in seen and not path.name.startswith((".", "__")):
            rows.append({"student": path.name, "kind": "notebook", "result": "no notebook"})
    rows.sort(key=lambda row: row["student"])
    table = pandas.DataFrame(rows, columns=[*_COLUMNS, *_COUNTS])
    return table.astype(dict.fromkeys(["cell", *_COUNTS], "Int64"))


def _notebooks_under(top: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        paths = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(documents.is_notebook, paths)


def _rows_of(path: Path) -> list[Json]:
    """A notebook with nothing to show still gets a row, so that no student goes missing."""
    try:
        cells = notebooks.parse(documents.read_bytes(path))["cells"]
    except (ToolError, ValueError) as error:
        return [{"kind": "notebook", "result": "unreadable", "text": str(error)}]
    rows: dict[object, Json] = {}
    for number, cell in enumerate(cells, 1):
        cards = list(_cards(cell))
        for card in cards:
            # A later card of the same answer, as from `%verify`, has the newer verdicts.
            first = rows.get(key := (card.run, card.brief), {"cell": number})
            rows[key] = first | _brief(card)
        launch = _LAUNCH.match(notebooks.source_of(cell)) if "outputs" in cell else None
        if launch and not cards and "--preview" not in launch["line"]:
            row = {"kind": "brief", "result": "no card", "text": launch["brief"].strip()}
            rows["launch", number] = {"cell": number} | row
        if exercise := _exercise(cell):
            rows["exercise", number] = {"cell": number, "kind": "exercise"} | exercise
    return list(rows.values()) or [{"kind": "notebook", "result": "no briefs or exercises"}]


def _cards(cell: Json) -> Iterator[CardSummary]:
    for output in notebooks.outputs_of(cell):
        with suppress(ValidationError):  # any other output
            yield CardSummary.model_validate(notebooks.metadata_of(output, "nbsubagents"))


def _brief(card: CardSummary) -> Json:
    result = card.status if card.status != "done" else "ok" if card.ok else "not ok"
    # A count too big for a column can only have been typed into the file.
    counts = {name: max(0, min(getattr(card, name), 10**9)) for name in _COUNTS}
    described = card.model_dump(include={"name", "agent", "model"})
    return {"kind": "brief", "result": result, "text": card.brief, **described, **counts}


def _exercise(cell: Json) -> Json | None:
    """The outcome of a cell that nbgrader marks, or of one of the course's exercises."""
    grading = notebooks.metadata_of(cell, "nbgrader")
    if grading.get("grade"):
        name = str(grading.get("grade_id"))
        if grading.get("solution") or grading.get("task"):
            return {"name": name, "result": "to mark by hand", "text": notebooks.source_of(cell)}
        return {"name": name, **(_failure(cell) or _credit(cell, grading.get("points")))}
    if exercise := notebooks.metadata_of(cell, "course").get("exercise"):
        said = "".join(text for is_picture, text in notebooks.shown_by(cell) if not is_picture)
        verdict = said.strip().rpartition("\n")[2]
        outcome = {"result": "passed" if verdict == "Solved." else "failed", "text": verdict}
        return {"name": str(exercise), **(outcome if cell.get("execution_count") else _NOT_RUN)}
    return None


def _failure(cell: Json) -> Json | None:
    """nbgrader fails a test that raises, or that writes to standard error."""
    if not cell.get("execution_count"):
        return _NOT_RUN
    for output in notebooks.outputs_of(cell):
        if output.get("output_type") == "error":
            return {"result": "failed", "text": f"{output.get('ename')}: {output.get('evalue')}"}
        if output.get("name") == "stderr":
            return {"result": "failed", "text": "It wrote to standard error."}
    return None


def _credit(cell: Json, points: object) -> Json:
    """nbgrader takes a number that a test ends in as its points."""
    for output in notebooks.outputs_of(cell):
        if output.get("output_type") == "execute_result":
            with suppress(KeyError, TypeError, ValueError):
                earned = float("".join(output["data"]["text/plain"]))
                if 0 <= earned < float(str(points)):
                    result = "partly passed" if earned else "failed"
                    return {"result": result, "text": f"{earned:g} of {points} points"}
    return {"result": "passed"}
