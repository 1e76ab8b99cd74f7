"""The terms in which one figure is compared with one value."""

from dataclasses import dataclass, field

from nbsubagents.schema.report import Verdict
from nbsubagents.verify.bound.reading.clues import Clues
from nbsubagents.verify.bound.reading.numerals import Mark
from nbsubagents.verify.bound.reading.words import Sign


@dataclass(frozen=True)
class Reading:
    """All that bears on how a figure is read, besides its own text. See `Figure`."""

    decimal: Mark = "."
    before: Sign = ""
    after: str = ""
    clues: Clues = field(default_factory=Clues)


@dataclass(frozen=True)
class Match:
    verdict: Verdict
    reason: str = ""  # a sentence for the reader, which follows one that gives the value
    advice: str = ""  # for the agent alone

    @property
    def holds(self) -> bool:
        return self.verdict is Verdict.REPRODUCED


HOLDS = Match(Verdict.REPRODUCED)
DIFFERS = Match(
    Verdict.CONTRADICTED,
    advice="Write the figure that the expression gives, or bind the expression that you meant.",
)


def holds_if(condition: bool) -> Match:
    return HOLDS if condition else DIFFERS


def unsure(reason: str, advice: str) -> Match:
    return Match(Verdict.UNSUPPORTED, reason, advice)


UNREADABLE = unsure(
    "The words cannot be compared with that value.",
    "Write the value as the expression gives it, or bind the words to a test that is true, "
    'as in [Norden]`=s.idxmax() == "North"` or [over half]`=share > 0.5`.',
)
