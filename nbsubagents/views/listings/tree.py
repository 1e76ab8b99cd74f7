"""Many runs at once: the tree of parents and children, and a batch with its items."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from nbsubagents.journal.state import RunState
from nbsubagents.schema.report import Status, Verdict
from nbsubagents.schema.text import one_line, plural
from nbsubagents.schema.usage import Usage
from nbsubagents.views.card import Card, Notice
from nbsubagents.views.listings.timeline import Span, Timeline
from nbsubagents.views.render import Bundle, bundle
from nbsubagents.views.text import words

MAX_ROWS = 250
_FEWEST_ITEMS = 20
_BUDGET_FLAGS = {"budget": "--budget", "token_budget": "--token-budget"}


@dataclass
class Group:
    """The runs of one batch."""

    label: str
    runs: list[RunState]
    id: str = "batch"

    @property
    def status(self) -> str:
        present = {run.status for run in self.runs} or {Status.DONE}
        # An item that has ended can have a child that was resumed since.
        everyone = {node.status for run in self.runs for node in run.tree()}
        for status in (Status.WAITING, Status.RUNNING, Status.QUEUED):
            if status in everyone:
                return status
        return present.pop() if len(present) == 1 else "partial"


Entry = RunState | Group


def tree_bundle(
    entries: Sequence[Entry], *, paid: Usage | None = None, selected: str | None = None
) -> Bundle:
    """Each row opens to its card; the row whose id is `selected` starts open."""
    return bundle("tree", tree=Tree(entries, paid=paid, selected=selected), selected=selected)


def batch_bundle(group: Group, *, selected: str | None = None) -> Bundle:
    return bundle("tree", tree=Tree.of_batch(group, selected), selected=selected)


def runs_of(entry: Entry) -> list[RunState]:
    return entry.runs if isinstance(entry, Group) else [entry]


def label_of(entry: Entry) -> str:
    return one_line(entry.label, 80) if isinstance(entry, Group) else words.row_label(entry.started)


def matching(entries: Sequence[Entry], text: str) -> list[str]:
    """The ids of the runs and batches that `text` finds, including those that have no row."""
    wanted, found = text.strip().casefold(), []
    for entry, _ in walk(entries):
        if isinstance(entry, Group):
            if wanted in f"{entry.label} {entry.status}".casefold():
                found.append(entry.id)
            found += matching(entry.runs, text)
        elif wanted in _searchable(entry).casefold():
            found.append(entry.id)
    return list(dict.fromkeys(found))


def _searchable(run: RunState) -> str:
    outcome = [run.finished.error or "", verdicts_of(run)] if run.finished else []
    return " ".join([run.label, label_of(run), run.started.agent, run.status, *outcome])


def verdicts_of(run: RunState) -> str:
    """How the checks of a run that has ended came out."""
    if (rows := len(run.started.rows)) and run.result and not run.findings.failures:
        return f"{plural(rows, 'judgement')}, not checked"
    verdicts = words.tally(claim.verdict for claim in run.claims)
    if unchecked := run.findings.unchecked:
        verdicts.append(("unchecked", len(unchecked)))
    # The column is narrow, so bad news comes first.
    verdicts.sort(key=lambda pair: pair[0] == Verdict.REPRODUCED)
    parts = [f"{count} {verdict}" for verdict, count in verdicts]
    if failures := run.findings.failures:
        parts.insert(0, f"{plural(len(failures), 'check')} not met")
    return ", ".join(parts) or "no claims"


def walk(entries: Sequence[Entry], depth: int = 0) -> Iterator[tuple[Entry, int]]:
    """Each entry and its descendants, with their depth. A batch is not opened."""
    for entry in entries:
        yield entry, depth
        if isinstance(entry, RunState):
            yield from walk(list(entry.children), depth + 1)


class Progress:
    """How far a batch has come, and what went wrong in it."""

    def __init__(self, group: Group) -> None:
        self.runs = group.runs
        counts = words.tally(run.status for run in self.runs)
        self.counts = sorted(counts, key=lambda count: Status(count[0]).live)
        ended = sum(count for status, count in counts if not Status(status).live)
        self.fraction = f"{ended:,} of {len(self.runs):,}"

    @property
    def summary(self) -> str:
        return ", ".join(f"{count:,} {status}" for status, count in self.counts)

    @property
    def notices(self) -> list[Notice]:
        failures: dict[str, list[str]] = defaultdict(list)
        out_of: dict[str, int] = defaultdict(int)
        for run in self.runs:
            if not (finished := run.finished):
                continue
            if finished.limit in _BUDGET_FLAGS:
                out_of[_BUDGET_FLAGS[finished.limit]] += 1
            elif finished.status is not Status.DONE:
                cause = f": {one_line(finished.error, 300)}" if finished.error else ""
                failures[f"{finished.status}{cause}"].append(label_of(run))
        notices = [Notice("error", f"{_some(items)} {cause}") for cause, items in failures.items()]
        if len(notices) > 5:
            notices[5:] = [Notice("error", "More failures are in batch.to_frame().")]
        return [_out_of_budget(flag, count) for flag, count in out_of.items()] + notices


@dataclass
class Row:
    entry: Entry
    depth: int
    bars: list[Span]
    seconds: float

    def __post_init__(self) -> None:
        self.runs = runs_of(self.entry)
        self.label = label_of(self.entry)
        self.status = self.entry.status
        self.agent = self.runs[0].started.agent if self.runs else ""
        self.color = words.color(self.runs[0]) if self.runs else "grey"
        self.origins = words.origins(self.runs)
        self.progress = Progress(self.entry) if isinstance(self.entry, Group) else None

    @property
    def cost(self) -> str:
        return words.cost(words.spent(self.runs), short=True)

    @property
    def detail(self) -> str:
        """What it is doing, or how it came out."""
        if self.progress:
            return "; ".join(filter(None, [self.progress.summary, words.replays(self.runs)]))
        [run] = self.runs
        if not (finished := run.finished):
            return words.activity(run)
        return one_line(finished.error or verdicts_of(run), 120)

    def shows(self, selected: str | None) -> bool:
        """Whether this row is the selected one, or is the batch that has it."""
        if selected is None or not self.progress:
            return selected == self.entry.id
        return selected == self.entry.id or any(run.id == selected for run, _ in walk(self.runs))


class Tree:
    """`paid` is the total of the whole kernel, which includes runs that are no longer listed."""

    def __init__(
        self,
        entries: Sequence[Entry],
        batch: Group | None = None,
        *,
        paid: Usage | None = None,
        selected: str | None = None,
        most_rows: int = MAX_ROWS,
    ) -> None:
        self.batch = batch
        self._paid, self._selected, self._most_rows = paid, selected, most_rows
        self.progress = Progress(batch) if batch else None
        self.title = batch.label if batch else "Agents"
        # A run that two batches have in common counts once.
        self._tops = list(dict.fromkeys(run for entry in entries for run in runs_of(entry)))
        self._runs = [node for run in self._tops for node in run.tree()]
        self.origins = words.origins(self._runs)
        # What holds for every run is said once, at the top.
        self.common_origins = [
            word for word in self.origins if all(word in words.origins([r]) for r in self._runs)
        ]
        self._nodes = list(walk(entries))
        self.left_out = max(0, len(self._nodes) - most_rows)

    @classmethod
    def of_batch(cls, group: Group, selected: str | None = None) -> "Tree":
        return cls(group.runs, group, selected=selected)

    def opened(self, row: Row) -> "Card | Tree":
        """What a row of a saved tree opens to. Each item has a card, so batches share the rows."""
        if isinstance(row.entry, RunState):
            return Card(row.entry)
        share = MAX_ROWS // sum(bool(other.progress) for other in self.rows)
        most_rows = max(share, _FEWEST_ITEMS)
        return Tree(row.runs, row.entry, selected=self._selected, most_rows=most_rows)

    @property
    def figures(self) -> list[str]:
        if self.progress:
            counts = [f"{self.progress.fraction} finished", self.progress.summary]
        else:
            statuses = words.tally(run.status for run in self._runs)
            counts = [f"{count:,} {status}" for status, count in statuses]
        counts.append(words.replays(self._tops if self.batch else self._runs))
        usage = words.spent(self._tops)
        spent = [f"{words.tokens(usage.total_tokens)} tokens", words.cost(usage)]
        if self._paid and self._paid.total_tokens > usage.total_tokens:
            spent.append(f"{words.cost(self._paid)} since the kernel started")
        return [*filter(None, counts), *spent] if self._runs or self.batch else []

    @property
    def notices(self) -> list[Notice]:
        """What went wrong in this batch, or in the batches of this tree."""
        if self.progress:
            return self.progress.notices
        return [
            Notice(level, f"{row.label}: {text}")
            for row in self.rows
            if row.progress
            for level, text in row.progress.notices
        ]

    @cached_property
    def rows(self) -> list[Row]:
        nodes = self._nodes
        if self.left_out:
            # What is live or went wrong is kept first, then the newest.
            places = sorted(range(len(nodes)), key=lambda i: (self._interest(nodes[i][0]), i))
            nodes = [nodes[i] for i in sorted(places[-self._most_rows :])]
        spans = [[span for run in runs_of(entry) for span in run.spans] for entry, _ in nodes]
        timeline = Timeline(span for own in spans for span in own)
        return [
            Row(entry, depth, timeline.bars(own), Timeline(own).busy)
            for (entry, depth), own in zip(nodes, spans, strict=True)
        ]

    def _interest(self, entry: Entry) -> tuple[bool, bool]:
        return entry.id == self._selected, entry.status not in (Status.DONE, Status.QUEUED)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    # A bare number would read as a count.
    named = [f"item {name}" if name.partition(":")[0].isdigit() else name for name in names[:3]]
    return ", ".join(named) + more


def _out_of_budget(flag: str, count: int) -> Notice:
    return Notice(
        "warning",
        f"The budget ran out with {plural(count, 'item')} unfinished. Run the cell again with a "
        f"larger {flag}: finished items are replayed at no cost.",
    )
