"""The table of `%agents usage`: the ledger's accounts, and the runs that cost nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from nbsubagents.journal.ledger import Account, Ledger, Place
from nbsubagents.journal.state import RunState
from nbsubagents.schema import events as ev
from nbsubagents.schema.text import one_line, plural
from nbsubagents.schema.usage import Usage
from nbsubagents.views.listings.tables import table_bundle
from nbsubagents.views.listings.tree import MAX_ROWS, Entry, runs_of
from nbsubagents.views.render import Bundle
from nbsubagents.views.text import words

_COLUMNS = ["Run", "Type", "Calls", "Consumed", "Handed back", "Cache hits", "Cost"]
_LEGEND = (
    "These are the model calls made since this kernel started, a run's children included. "
    "Consumed is tokens in and out. Handed back is an estimate of the tokens in a report."
)
_REPLAYS = "A replayed run shows the tokens of the stored run, which are left out of the total."


@dataclass
class _UsageRow:
    """A run with its children, a batch with its items, or the total of everything."""

    label: str
    account: Account | None = None
    under: list[_UsageRow] = field(default_factory=list)

    def walk(self, depth: int = 0) -> Iterator[tuple[_UsageRow, int]]:
        yield self, depth
        for line in self.under:
            yield from line.walk(depth + 1)

    @property
    def accounts(self) -> list[Account]:
        return [line.account for line, _ in self.walk() if line.account]

    @property
    def is_paid(self) -> bool:
        return any(account.calls for account in self.accounts)

    @property
    def is_replayed(self) -> bool:
        return not self.is_paid and any(account.usage.total_tokens for account in self.accounts)

    @property
    def kind(self) -> str:
        started = self.accounts[0].started
        marks = [started.driver] * (started.driver != "api") + ["replayed"] * self.is_replayed
        return ", ".join([started.agent, *marks])

    def returned_tokens(self, *, if_paid: bool) -> int:
        if if_paid and not self.is_paid:
            return 0
        if self.account:
            return self.account.returned_tokens
        return sum(line.returned_tokens(if_paid=if_paid) for line in self.under)

    def figures(self, *, as_stored: bool = False) -> list[str]:
        accounts = self.accounts
        paid = sum((account.usage for account in accounts if account.calls), Usage())
        usage = sum((account.usage for account in accounts), Usage()) if as_stored else paid
        read = usage.prompt_tokens
        return [
            f"{sum(account.calls for account in accounts):,}",
            f"{usage.total_tokens:,}",
            f"{self.returned_tokens(if_paid=not as_stored):,}",
            f"{usage.cache_read_tokens / read:.0%}" if read else "–",
            words.cost(paid),
        ]


def usage_bundle(ledger: Ledger, entries: Sequence[Entry]) -> Bundle:
    accounts = ledger.accounts
    for run in (run for entry in entries for run in runs_of(entry)):
        for place, account in _unpaid_accounts(run, ()):
            accounts.setdefault(place, account)
    if not accounts:
        return table_bundle("Usage", [], [], ["No agent has run in this kernel."])
    total = _arranged(accounts)
    lines = [pair for top in total.under for pair in top.walk()]
    notes = [_LEGEND]
    if len(lines) > MAX_ROWS:
        lines = [(top, 0) for top in total.under]
        notes.append("Children and items are too many to list, and are counted in these rows.")
    if any(line.is_replayed for line, _ in lines):
        notes.append(_REPLAYS)
    if cut_off := sum(account.cut_off for account in accounts.values()):
        notes.append(
            f"{plural(cut_off, 'call')} broke off in mid-reply. The endpoint may bill more output "
            "than it had reported by then."
        )
    if ledger.unanswered:
        notes.append(
            f"The total leaves out {plural(ledger.unanswered, 'call')} that ended before the "
            "endpoint had reported any tokens. It may bill those that reached it."
        )
    rows = [
        ["· " * depth + line.label, line.kind, *line.figures(as_stored=line.is_replayed)]
        for line, depth in lines
    ]
    rows.append([total.label, "", *total.figures()])
    return table_bundle("Usage", _COLUMNS, rows, notes, figures_from=2)


def _unpaid_accounts(run: RunState, above: Place) -> Iterator[tuple[Place, Account]]:
    """Accounts with no calls, for when the ledger has none for a run."""
    place = (*above, run.id)
    yield place, Account(run.started, run.returned_tokens, usage=run.own_usage)
    for child in list(run.children):
        yield from _unpaid_accounts(child, place)


def _arranged(accounts: dict[Place, Account]) -> _UsageRow:
    """Children under their parents, and items under their brief, however often it was launched."""
    lines: dict[Place, _UsageRow] = {(): _UsageRow("Total")}
    batches: dict[tuple[str, str], _UsageRow] = {}
    for place, account in sorted(accounts.items(), key=lambda p: (len(p[0]), p[1].started.at)):
        started, parent = account.started, lines[place[:-1]]
        if started.item is not None:
            key = _batch_label(started), started.brief
            if key not in batches:
                parent.under.append(batches.setdefault(key, _UsageRow(key[0])))
            parent = batches[key]
        parent.under.append(lines.setdefault(place, _UsageRow(words.row_label(started), account)))
    return lines[()]


def _batch_label(item: ev.Started) -> str:
    return one_line((item.name or item.description).removesuffix(f"[{item.item}]"), 80)
