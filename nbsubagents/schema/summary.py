"""What a saved card says to a program that reads the notebook."""

from nbsubagents.schema.base import Record


class CardSummary(Record):
    """It is the card's metadata, under "nbsubagents". The counts of a batch are for all items."""

    run: str  # the id; for a batch, that of its first run
    name: str
    agent: str
    model: str
    brief: str  # or the follow-up that the card answers
    status: str  # for a batch, that of a run which is not done, if there is one
    ok: bool
    reproduced: int = 0
    contradicted: int = 0
    unsupported: int = 0
    stale: int = 0
    unchecked: int = 0
    cautions: int = 0
