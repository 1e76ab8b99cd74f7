"""The parts of a report."""

from enum import StrEnum
from typing import Literal

from pydantic import Field, JsonValue

from nbsubagents.schema.base import Record
from nbsubagents.schema.effects import Command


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
    """A figure, word or table of a report that the agent bound to a Python expression."""

    text: str  # as the reader sees it
    expression: str
    value: JsonValue = None  # what the expression gave in a fresh worker
    verdict: Verdict
    detail: str = ""  # why it is not reproduced
    kind: str = "number"  # of the value; see `Computed`
    span: tuple[int, int] | None = None  # its place in the report's text
    steps: list[int] = []  # the places, in its claim's recipe, of the steps that it needs
    rows: str = ""  # how the number of rows changed on the way
    was: JsonValue = None  # after `verify`: the value when the report was written
    # How `text` is read: by its report's decimal mark, and with what stands outside its brackets.
    decimal: Literal[".", ","] = "."
    before: Literal["", "=", "~", "<", ">"] = ""  # a sign, or a word that means one
    after: str = ""  # a unit that follows it or heads its column, such as "%" or "million"
    # The code of those steps. It is filled in from the recipe, which is stored only once.
    recipe: str = Field(default="", exclude=True, repr=False)


class Claim(Record):
    """A statement, its evidence, and what a program found when it checked one against the other."""

    number: int = 0  # from 1, in the order made
    text: str
    evidence: Evidence
    verdict: Verdict
    detail: str = ""
    value: str = ""  # what the evidence gave, for people to read
    # The same as JSON, which covers figures in the final text.
    observed: object = None
    # For code: each stated figure's place in the value, and what it is, for `to_cell`.
    stated: list[tuple[str, bool | int | float | str]] = []
    figures: list[Figure] = []  # for a sentence or table row with bound figures
    # Sentences on what deserves a second look. They change neither the verdict nor `ok`.
    cautions: list[str] = []


class Unchecked(Record):
    """A figure or citation in a report that nothing backs."""

    text: str
    reason: str
    # Its place in the report's text; None for a number in the typed value.
    span: tuple[int, int] | None = None


class Review(Record):
    """A second model's opinion of the method. It never changes a verdict."""

    run: str
    text: str
    status: Status


class Findings(Record):
    """A run's final text and what the checks made of it."""

    text: str = ""
    unchecked: list[Unchecked] = []
    from_brief: list[Unchecked] = []  # figures that only the brief backs
    questions: list[str] = []
    failures: list[str] = []  # of `returns`, `checks` and `max_words`
    review: Review | None = None


class Actions(Record):
    """What a run and its children really did, according to the journal."""

    files_read: list[str] = []
    files_changed: list[str] = []
    commands: list[Command] = []
    denied: list[str] = []
    errors: list[str] = []
