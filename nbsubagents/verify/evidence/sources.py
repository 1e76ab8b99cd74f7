"""What may be evidence, and whether a passage holds the figures of a claim."""

import re
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from nbsubagents.files.documents import is_private
from nbsubagents.files.scope import Scope
from nbsubagents.schema.errors import ToolError
from nbsubagents.verify.english.phrases import is_convention, is_incidental
from nbsubagents.verify.english.terms import words
from nbsubagents.verify.english.wording import read
from nbsubagents.verify.numbers.figures import Quantity, scan
from nbsubagents.verify.numbers.matching import Value, repeats, states, value_of

_PLACE = re.compile(
    r"(?:[ ,:#(\[]+cell[ :=#-]*(?P<cell>[\w-]+)[)\]]?)?"
    r"(?:(?::L?|#L|,? \(?lines? )(?P<first>\d{1,9})(?:[-–]L?(?P<last>\d{1,9})|:\d+)?\)?)?$",
    re.IGNORECASE,
)
_VERSION = re.compile(r"(?<![\w.])v?(\d+(?:\.\d+){2,}|(?:(?<=[Pp]ython )|(?<=ersion ))\d+\.\d+)")


@dataclass(frozen=True)
class Source:
    name: str
    cell: str | None = None  # its number or id
    lines: tuple[int, int] | None = None

    @classmethod
    def parse(cls, given: str) -> "Source":
        given = given.strip().strip("`")
        place = _PLACE.search(given)
        assert place
        lines = (
            (int(place["first"]), int(place["last"] or place["first"])) if place["first"] else None
        )
        return cls(given[: place.start()], place["cell"], lines)


def is_admissible(path: Path, scope: Scope) -> bool:
    return scope.contains(path) and scope.may_read(path) and not is_private(path, scope)


def admitted(name: str, scope: Scope) -> Path:
    """The file or folder `name`, from the working directory or else from the project's root."""
    path = scope.resolve(name)
    if not is_admissible(path, scope):
        raise ToolError(f"{name} is outside what this agent may cite.")
    if _exists(path):
        return path
    from_root = scope.resolve(str(scope.root / name))
    return from_root if is_admissible(from_root, scope) and _exists(from_root) else path


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # a name too long to be one
        return False


def not_in(passage: str, text: str, given: list[Quantity], settings: str = "") -> list[str]:
    """The figures of `text` that `passage` lacks. `settings` is the command or path beside it."""
    figures = read(text)
    stated = _values(passage)
    missing = [figure for figure in figures if not _is_among(figure, stated)]
    # The brief's figures may frame what the passage shows, but not stand in for it.
    framing = given if len(missing) < len(figures) or not stated else []
    extra = _values(settings)
    return (
        _exchanged(passage, figures)
        + [
            figure.text
            for figure in missing
            if not (is_convention(figure) or is_incidental(figure) or _is_among(figure, extra))
            if not repeats(figure, framing)
        ]
        + [version for version in _VERSION.findall(text) if version not in passage + settings]
    )


def _exchanged(passage: str, figures: list[Quantity]) -> list[str]:
    """Two figures that each have the word that the passage has beside the other."""
    if len(passage) > 5000:
        return []
    stated = read(passage)
    beside = {
        figure: {stem for stem, _ in words(f"{figure.before} {figure.after}")}
        for figure in (*figures, *stated)
    }
    own = {
        figure: set().union(*(beside[other] for other in stated if states(figure, value_of(other))))
        for figure in figures
    }
    strays = [figure for figure in figures if not beside[figure] & own[figure]]
    return [
        f"{one.text} and {other.text} that way round"
        for one, other in combinations(strays, 2)
        if beside[one] & own[other] and beside[other] & own[one]
    ]


def _values(passage: str) -> list[Value]:
    # A long output is a table or a log, whose words give its figures no direction.
    found = read(passage) if len(passage) <= 5000 else scan(passage)
    figures = [part for whole in found for part in (whole, *whole.parts)]
    # A bare number in code or a table may be in any unit.
    marked = any(figure.unit == "%" for figure in figures)
    values = [
        replace(value_of(f), percent=abs(f.value) > 1 and not marked, fraction=abs(f.value) <= 1)
        for f in figures
    ]
    # The digits of `range(1,100)`, `top_10` and "3.11.4" count too.
    rest = list(passage)
    has_lists = "(" in passage or "[" in passage
    for figure in figures:
        if figure.unit or figure.signed or figure.step != 1 or not has_lists:
            rest[figure.start : figure.end] = " " * (figure.end - figure.start)
    numbers = re.findall(r"(?<![A-Za-z\d])\d{1,30}(?:\.\d+)?", "".join(rest))
    return values + [Value(float(number), fraction=False, unsigned=True) for number in numbers]


def _is_among(figure: Quantity, values: list[Value]) -> bool:
    # A passage's own "over 30" is restated, not tested.
    forms = [figure, replace(figure, bound="", step=0.0)]
    if any(states(form, value) for form in forms for value in values):
        return True
    return figure.is_backed_by_parts(lambda part: _is_among(part, values))
