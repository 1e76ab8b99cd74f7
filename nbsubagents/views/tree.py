"""Many runs at once: the tree of parents and children, and a batch with its items."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from nbsubagents.journal.state import RunState
from nbsubagents.schema.report import Status, Verdict
from nbsubagents.schema.text import one_line, plural
from nbsubagents.views import words
from nbsubagents.views.card import Card, Notice
from nbsubagents.views.render import Bundle, bundle
from nbsubagents.views.timeline import Span, Timeline

MAX_ROWS = 250
_BUDGET_FLAGS = {"budget": "--budget", "token_budget": "--token-budget"}


@dataclass
class Group:
    """The runs of one batch."""

    label: str
    runs: list[RunState]

    @property
    def id(self) -> str:
        return f"batch-{self.runs[0].id}" if self.runs else "batch"

    @property
    def status(self) -> str:
        present = {run.status for run in self.runs} or {Status.DONE}
        for status in (Status.WAITING, Status.RUNNING, Status.QUEUED):
            if status in present:
                return status
        return present.pop() if len(present) == 1 else "partial"


Entry = RunState | Group


def tree_bundle(entries: Sequence[Entry], *, selected: str | None = None) -> Bundle:
    """Each row opens to its card; the row whose id is `selected` starts open."""
    return bundle("tree", tree=Tree(entries), selected=selected)


def batch_bundle(group: Group, *, selected: str | None = None) -> Bundle:
    return bundle("tree", tree=Tree.of_batch(group), selected=selected)


def runs_of(entry: Entry) -> list[RunState]:
    return entry.runs if isinstance(entry, Group) else [entry]


def label_of(entry: Entry) -> str:
    item = entry.started.item if isinstance(entry, RunState) else None
    return one_line(entry.label if item is None else item, 80)


def verdicts_of(run: RunState) -> str:
    """How the checks of a run that has ended came out."""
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
            return self.progress.summary
        [run] = self.runs
        if not (finished := run.finished):
            return words.activity(run)
        return one_line(finished.error or verdicts_of(run), 120)

    @property
    def opened(self) -> "Card | Tree":
        return Card(self.entry) if isinstance(self.entry, RunState) else Tree.of_batch(self.entry)


class Tree:
    def __init__(self, entries: Sequence[Entry], batch: Group | None = None) -> None:
        self.batch = batch
        self.progress = Progress(batch) if batch else None
        self.title = batch.label if batch else "Agents"
        self._tops = [run for entry in entries for run in runs_of(entry)]
        self._runs = [node for run in self._tops for node in run.tree()]
        self.origins = words.origins(self._runs)
        # What holds for every run is said once, at the top.
        self.common_origins = [
            word for word in self.origins if all(word in words.origins([r]) for r in self._runs)
        ]
        self._nodes = list(walk(entries))
        self.left_out = max(0, len(self._nodes) - MAX_ROWS)

    @classmethod
    def of_batch(cls, group: Group) -> "Tree":
        return cls(group.runs, group)

    @property
    def figures(self) -> list[str]:
        if self.progress:
            counts = [f"{self.progress.fraction} finished", self.progress.summary]
        else:
            statuses = words.tally(run.status for run in self._runs)
            counts = [f"{count:,} {status}" for status, count in statuses]
        usage = words.spent(self._tops)
        spent = [f"{words.tokens(usage.total_tokens)} tokens", words.cost(usage)]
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
            places = sorted(range(len(nodes)), key=lambda i: (_interest(nodes[i][0]), i))
            nodes = [nodes[i] for i in sorted(places[-MAX_ROWS:])]
        spans = [[span for run in runs_of(entry) for span in run.spans] for entry, _ in nodes]
        timeline = Timeline(span for own in spans for span in own)
        return [
            Row(entry, depth, timeline.bars(own), Timeline(own).busy)
            for (entry, depth), own in zip(nodes, spans, strict=True)
        ]


def _interest(entry: Entry) -> bool:
    return entry.status not in (Status.DONE, Status.QUEUED)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    # A bare number would read as a count.
    return ", ".join(f"item {name}" if name.isdigit() else name for name in names[:3]) + more


def _out_of_budget(flag: str, count: int) -> Notice:
    return Notice(
        "warning",
        f"The budget ran out with {plural(count, 'item')} unfinished. Run the cell again with a "
        f"larger {flag}: finished items are replayed at no cost.",
    )
