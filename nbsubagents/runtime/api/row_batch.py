"""A batch that gives a value for every row of a table."""

from typing import Any

from nbsubagents.runtime.api.batch import Batch, fields_of, pandas_for_frame
from nbsubagents.runtime.api.run import Run, control_of
from nbsubagents.runtime.spec.rows import Chunk, Rows
from nbsubagents.tools.row_result import NOT_GIVEN

_NO_INPUT = "The input is missing, so the model was not asked."
_BASIS = "judgement"
_OWN_COLUMNS = ("value", "basis", "error", "chunk")


class RowBatch(Batch):
    """The runs of `spawn_each(..., chunk=N)`, one for each chunk."""

    def __init__(self, runs: list[Run], rows: Rows, chunks: list[Chunk]) -> None:
        super().__init__(runs, [(place, chunk.label) for place, chunk in enumerate(chunks)])
        self._rows, self._chunks = rows, chunks

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each input row, on the input's index.

        `value` is null where `error` says why. `chunk` is the position in the batch of the run
        that gave the value. Each field of a typed value gets a column too.
        """
        answers: dict[str | None, dict[str, object]] = {None: _row(None, _NO_INPUT, None)}
        for place, (run, chunk) in enumerate(zip(self, self._chunks, strict=True)):
            answers |= zip(chunk.rows, _rows_of(run, len(chunk.rows), place), strict=True)
        frame = pandas_for_frame().DataFrame(
            [answers[line] for line in self._rows.lines], index=self._rows.index
        )
        fields = [name for name in frame.columns if name not in _OWN_COLUMNS]
        return frame[["value", *fields, *_OWN_COLUMNS[1:]]].astype({"chunk": "Int64"})


def _rows_of(run: Run, count: int, place: int) -> list[dict[str, object]]:
    result, report = control_of(run).state.result, run.report
    values = report.value if report and result else {}
    errors = result.row_errors if report and result else {}
    otherwise = run.error or f"Its chunk is {run.status}."
    rows = []
    for number in range(1, count + 1):
        error = errors.get(str(number), otherwise)
        error = run.error if error == NOT_GIVEN and run.error else error
        rows.append(_row(values.get(number), None if number in values else error, place))
    return rows


def _row(value: object, error: str | None, chunk: int | None) -> dict[str, object]:
    fields = {
        f"value_{name}" if name in _OWN_COLUMNS else name: field
        for name, field in fields_of(value).items()
    }
    basis = None if error else _BASIS
    return {"value": value, **fields, "basis": basis, "error": error, "chunk": chunk}
