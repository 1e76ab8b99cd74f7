"""What every wording rule is given, and what it hands back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nbsubagents.verify.code.returned import Returned
from nbsubagents.verify.code.source import Code
from nbsubagents.verify.code.statement import Matched
from nbsubagents.verify.numbers.figures import Quantity

_NO_CODE = Code("None")


@dataclass(frozen=True)
class Sentence:
    """A text whose figures have been paired with the values that some code returned."""

    text: str
    figures: list[Quantity]
    matched: Matched = field(default_factory=list)
    result: Returned = field(default=Returned(None, _NO_CODE, ""))
    code: Code = _NO_CODE
    # The distinct values of each column of the data that a returned name comes from.
    peers: Sequence[list[str]] = ()

    @property
    def categories(self) -> set[str]:
        """Labels that are values in the data, and so certainly name groups."""
        return {name for group in self.peers for name in group}


class Ruling(NamedTuple):
    """Something that the text says, which the values confirm or refute."""

    holds: bool
    otherwise: str  # what to tell the reader if it does not hold
    figure: Quantity | None = None  # the figure at fault, if there is one


Rule = Callable[[Sentence], Iterator[Ruling]]
