"""What this process has paid for, added up as each model call ends.

The list of runs cannot say that. A replay takes the place of the run that was paid for, a resumed
run carries calls that an earlier kernel made, and `clean` removes runs altogether.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nbsubagents.journal.state import RunState
from nbsubagents.schema import events as ev
from nbsubagents.schema.usage import Usage

# The ids of a run's ancestors, from the top down, and then its own.
Place = tuple[str, ...]


@dataclass(frozen=True)
class Account:
    """One run's own calls, without those of its children."""

    started: ev.Started
    returned_tokens: int = 0
    calls: int = 0
    cut_off: int = 0  # how many of the calls ended before the reply was whole
    usage: Usage = Usage()  # noqa: RUF009 (it is frozen)


class Ledger:
    """Written on the runtime's thread and read from any. It keeps no run's history alive."""

    def __init__(self) -> None:
        self._accounts: dict[Place, Account] = {}
        self.unanswered = 0  # calls that were given up before the endpoint reported any tokens

    @property
    def accounts(self) -> dict[Place, Account]:
        """A parent comes before its children, even if it has made no call itself."""
        return self._accounts.copy()

    @property
    def total(self) -> Usage:
        return sum((account.usage for account in self.accounts.values()), Usage())

    def charge(self, lineage: Sequence[RunState], reply: ev.Replied) -> None:
        """Enter one call. `lineage` is the run that made it, its parent, and so on up."""
        place: Place = ()
        for run in reversed(lineage):
            place += (run.id,)
            if place not in self._accounts:
                self._accounts[place] = Account(run.started, run.returned_tokens)
        account = self._accounts[place]
        self._accounts[place] = replace(
            account,
            calls=account.calls + 1,
            cut_off=account.cut_off + (reply.stop_reason == "broken"),
            usage=account.usage + reply.usage,
        )

    def note_report(self, lineage: Sequence[RunState]) -> None:
        """Enter the size of the report that a run has just ended with."""
        place = tuple(run.id for run in reversed(lineage))
        if account := self._accounts.get(place):
            self._accounts[place] = replace(account, returned_tokens=lineage[0].returned_tokens)
