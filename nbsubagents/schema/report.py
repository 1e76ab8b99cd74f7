"""The parts of a report."""

from enum import StrEnum
from typing import Literal, NamedTuple, Self

from pydantic import Field, JsonValue

from nbsubagents.schema.base import Record
from nbsubagents.schema.effects import Command
from nbsubagents.schema.fixing import MendedCell
from nbsubagents.schema.outputs import Shown


class _Word(StrEnum):
    def __repr__(self) -> str:
        return repr(self.value)


class Status(_Word):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    DONE = "done"
    LIMITED = "limited"
    STOPPED = "stopped"
    FAILED = "failed"
    INTERRUPTED = "interrupted"

    @property
    def live(self) -> bool:
        return self in (Status.QUEUED, Status.RUNNING, Status.WAITING)


class Verdict(_Word):
    REPRODUCED = "reproduced"
    CONTRADICTED = "contradicted"
    UNSUPPORTED = "unsupported"
    STALE = "stale"


class Evidence(Record):
    """What a claim rests on: a recipe, code, a quote, a command, or a pattern that is absent."""

    recipe: str | None = None  # for a sentence with bound figures: the id of their recipe
    code: str | None = None
    source: str | None = None
    quote: str | None = None
    command: str | None = None
    absent: str | None = None

    @property
    def kind(self) -> Literal["recipe", "code", "quote", "command", "absent"] | None:
        if self.recipe is not None:
            return "recipe"
        if self.code is not None:
            return "code"
        if self.command is not None:
            return "command"
        if self.absent is not None:
            return "absent"
        return None if self.quote is None and self.source is None else "quote"


class Figure(Record):
    """A figure, word, table or chart of a report that the agent bound to a Python expression.

    Attributes
    ----------
    text : str
        The figure as the reader sees it, such as "12.4%".
    expression : str
        The Python that gives it, over the agent's own variables.
    value
        What the expression gave in a fresh process.
    verdict : str
        "reproduced" if the value rounds to the text. If not, `detail` says why.
    recipe : str
        The part of the agent's code that builds those variables from the shared data.
    rows : str
        How the number of rows changed on the way, through filters and joins.
    was
        After `verify`, the value at the time when the report was written.
    """

    text: str
    expression: str
    value: JsonValue = None
    verdict: Verdict
    detail: str = ""
    kind: str = "number"  # of the value; see `Computed`
    span: tuple[int, int] | None = None  # its place in the report's text
    steps: list[int] = []  # the places, in its claim's recipe, of the steps that it needs
    rows: str = ""
    was: JsonValue = None
    chart: Shown | None = Field(default=None, repr=False)
    # How `text` is read: by its report's decimal mark, and with what stands outside its brackets.
    decimal: Literal[".", ","] = "."
    before: Literal["", "=", "~", "<", ">"] = ""  # a sign, or a word that means one
    after: str = ""  # a unit that follows it or heads its column, such as "%" or "million"
    # The code of those steps. It is filled in from the recipe, which is stored only once.
    recipe: str = Field(default="", exclude=True, repr=False)


class Claim(Record):
    """A statement, its evidence, and what a program found when it checked one against the other.

    Attributes
    ----------
    number, text
        Its number in the report, from 1, and the statement.
    verdict : str
        "reproduced", "contradicted", "unsupported" or, after `verify`, "stale".
    detail : str
        Why it is not reproduced.
    figures : list of Figure
        For a sentence or table row of the report, the figures that are bound to code.
    cautions : list of str
        What deserves a second look, such as a join that multiplied rows. Cautions change neither
        the verdict nor `report.ok`.
    evidence
        For other claims: the `source` and `quote`, `command`, `absent` pattern, or `code`.
    value : str
        What the evidence gave, for people to read.
    """

    number: int = 0
    text: str
    evidence: Evidence
    verdict: Verdict
    detail: str = ""
    value: str = ""
    # The same as JSON, which covers figures in the final text.
    observed: object = None
    # For code: each stated figure's place in the value, and what it is, for `to_cell`.
    stated: list[tuple[str, bool | int | float | str]] = []
    figures: list[Figure] = []
    cautions: list[str] = []

    def taken_over(self) -> Self:
        """The claim for another report, in whose text its figures have no place."""
        figures = [figure.model_copy(update={"span": None}) for figure in self.figures]
        return self.model_copy(update={"figures": figures})


class Unchecked(Record):
    """A figure or citation in a report that nothing backs."""

    text: str
    reason: str
    # Its place in the report's text; None for a number in the typed value.
    span: tuple[int, int] | None = None


class Recheck(NamedTuple):
    """What `verify` made of a report."""

    claims: list[Claim]
    unchecked: list[Unchecked]  # with the figures that only a stale claim had backed
    basis: list[str]  # sentences on what was really checked
    at: float  # when


class Review(Record):
    """A second model's opinion of the method. It never changes a verdict."""

    run: str
    text: str
    status: Status


class MadeVariable(Record):
    """A variable that the agent was asked to leave."""

    name: str
    type: str = ""
    value: bool | int | float | str | None = None  # of a single value, such as a score
    problem: str = ""  # why its recipe does not rebuild it
    recipe: str = ""  # the id of that recipe, and the places of the steps that it needs
    steps: list[int] = []
    changes: list[str] = []  # for a table: how it differs from the shared one
    cautions: list[str] = []


class Comparison(Record):
    """One figure of a report, beside what a second analysis computed for it."""

    first: Figure
    second: Figure | None = None
    outcome: Literal["agreed", "disputed", "unanswered"]
    first_recipe: str = ""  # both are kept only for a disputed figure
    second_recipe: str = ""


class Replication(Record):
    """A second agent's own computation of a report's figures. It never changes a verdict."""

    run: str
    status: Status
    figures: list[Comparison]
    remarks: str = ""  # the second agent's words

    @property
    def agreed(self) -> list[Comparison]:
        return [figure for figure in self.figures if figure.outcome == "agreed"]

    @property
    def disputed(self) -> list[Comparison]:
        return [figure for figure in self.figures if figure.outcome == "disputed"]


class Findings(Record):
    """A run's final text and what the checks made of it."""

    text: str = ""
    claims: list[Claim] = []  # those made of bound figures; the Claim tool's are events
    made: list[MadeVariable] = []
    mended: MendedCell | None = None  # for a run of `%fix`
    unchecked: list[Unchecked] = []
    from_brief: list[Unchecked] = []  # figures that only the brief backs
    questions: list[str] = []
    failures: list[str] = []  # of `returns`, `checks` and `max_words`
    review: Review | None = None
    replication: Replication | None = None


class Actions(Record):
    """What a run and its children really did, according to the journal and not the model.

    Attributes
    ----------
    files_read, files_changed : list of str
        Paths, relative to the project's root.
    commands : list
        Each shell `command`, with its `exit_status`.
    denied, errors : list of str
        The calls that were refused and those that failed, each with the reason.
    """

    files_read: list[str] = []
    files_changed: list[str] = []
    commands: list[Command] = []
    denied: list[str] = []
    errors: list[str] = []
