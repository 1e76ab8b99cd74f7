"""A recipe, and what running it showed. docs/verification.md explains both."""

import textwrap
from collections.abc import Iterable
from typing import Literal

from pydantic import JsonValue

from nbsubagents.schema.base import Record
from nbsubagents.schema.outputs import Shown
from nbsubagents.schema.text import digest

Kind = Literal["number", "truth", "text", "date", "duration", "list", "table", "chart", "nothing"]


class SentQuery(Record):
    """A query that a shared database answered."""

    connection: str  # the name under which the database was shared
    sql: str
    into: str  # the agent's variable for the result
    result: str = ""  # the name of the recorded result, which a worker copies into that variable
    code: str  # a statement that gets the same variable from the user's connection
    is_tracked: bool = False  # whether the database's fingerprint covers all that it depends on
    typed: dict[str, list[float]] = {}  # the columns that come from no table, with their numbers
    literals: list[float | str] = []  # all that its text spells out, such as thresholds

    @property
    def steps(self) -> list["Step"]:
        """What a worker runs in its place. A worker never reaches the database."""
        copying = f"{self.into} = pd.DataFrame({self.result}, copy=True)"
        return [Step(code="import pandas as pd"), Step(code=copying, query=self)]


class Step(Record):
    """One top-level statement that the agent ran."""

    code: str
    # It raised when the agent ran it, and is kept for what it had done by then.
    may_fail: bool = False
    query: SentQuery | None = None  # the query that it stands for

    @property
    def as_written(self) -> str:
        """The step for a reader, and for the user's own kernel."""
        return self.query.code if self.query else self.code


class Recipe(Record):
    """The part of an agent's executed code that rebuilds some values from the shared data."""

    steps: list[Step] = []

    @property
    def id(self) -> str:
        return digest(self.model_dump(exclude_none=True))

    def code(self, places: Iterable[int] | None = None) -> str:
        """The steps at these places, or all of them, as a script."""
        chosen = range(len(self.steps)) if places is None else set(places)
        return "\n".join(
            f"try:\n{textwrap.indent(step.as_written, '    ')}\nexcept Exception:\n    pass"
            if step.may_fail
            else step.as_written
            for place, step in enumerate(self.steps)
            if place in chosen
        )


class Computed(Record):
    """What one expression gave after the recipe had run in a fresh worker.

    The form of `value` depends on `kind`:

    - "number": an int or a finite float. "truth": a bool. "text": a string.
    - "date": ISO text, no longer than the value is precise: "2024", "2024-Q3", "2024-03",
      "2024-03-09", "2024-03-09 17:30:00" or, for a time of day, "17:30:00".
    - "duration": seconds.
    - "list": a short list of numbers, bools, strings and None, such as a tuple, set or 1-D array.
    - "table": {"columns": [str], "rows": [[cell]], "more_rows": int, "more_columns": int}, for a
      frame, a Series with its labels, a 2-D array or a dict. Labels come first, as columns.
    - "chart": a few words with a digest of its numbers and labels. `chart` is the chart itself.
    - "nothing": None, NaN or an infinity; or `fault` says why there is no value.
    """

    kind: Kind
    value: JsonValue = None
    chart: Shown | None = None
    # Why it proves nothing: the expression or the recipe raised, the value was typed in and does
    # not follow the data, or it changes from run to run.
    fault: Literal["error", "typed", "unstable"] | None = None
    reason: str = ""  # a sentence on the fault; a second line is advice for the agent alone
    steps: list[int] = []  # the places, in the recipe, of the steps that this value needs
    rows: str = ""  # for example "2,400 rows, 612 after the filter, 745 after the join"
    cautions: list[str] = []
    changes: list[str] = []  # for a table that was made: how it differs from the shared one
    # For a value picked out of a small Series, dict or column: all of its numbers, by label.
    among: dict[str, float] = {}


class Proof(Record):
    """The outcome of one fresh run of a recipe."""

    recipe: Recipe = Recipe()
    values: dict[str, Computed] = {}  # by expression
    # Numbers that a report may mention without binding them. Both are bounded in number.
    labels: list[JsonValue] = []  # categories, group keys and column names of the data
    range_ends: list[JsonValue] = []  # each column's least and greatest value; dates as ISO text
    opened: list[str] = []  # project files and folders that the recipe read, as absolute paths
    listed: list[str] = []
