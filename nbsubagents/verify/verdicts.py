"""The outcome of checking one piece of evidence, and helpers for wording it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from nbsubagents.schema.effects import Effects
from nbsubagents.schema.report import Verdict
from nbsubagents.schema.text import one_line
from nbsubagents.verify.numbers.figures import Quantity

Scalar = bool | int | float | str


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    detail: str = ""  # the finding; a second line is advice, which only the agent is given
    value: str = ""
    observed: object = None
    effects: Effects = field(default_factory=Effects)
    stated: list[tuple[str, Scalar]] = field(default_factory=list)


def unsupported(detail: str, value: str = "") -> Assessment:
    return Assessment(Verdict.UNSUPPORTED, detail, value)


def contradicted(detail: str, value: str = "") -> Assessment:
    return Assessment(Verdict.CONTRADICTED, detail, value)


def listed(figures: Iterable[Quantity]) -> str:
    words = {"": "", "<=": "at most ", ">=": "at least ", "<": "under ", ">": "over "}
    texts = [words.get(f.bound, f"{f.bound} ") + f.text for f in figures]
    return one_line(" or ".join(dict.fromkeys(texts)), 200)


def shown(value: object) -> str:
    """A JSON value as people read it, with enough digits to correct a figure from."""
    match value:
        case float():
            return f"{value:.7g}" if abs(value) < 1e4 or abs(value) > 1e18 else f"{value:.2f}"
        case list():
            return f"[{', '.join(map(shown, value))}]"
        case dict():
            return "{" + ", ".join(f"{key}: {shown(item)}" for key, item in value.items()) + "}"
    return repr(value)
