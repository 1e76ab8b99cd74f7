"""What a cell's output can be about: one run, a batch, or everything launched."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from nbsubagents.journal.ledger import Ledger
from nbsubagents.journal.state import RunState
from nbsubagents.runtime.api.batch import Batch, controls_of, entry_of
from nbsubagents.runtime.api.run import Run, control_of
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.stopping import at_work_in
from nbsubagents.schema.base import Json
from nbsubagents.schema.question import Question
from nbsubagents.schema.text import one_line
from nbsubagents.schema.usage import Usage
from nbsubagents.views.card import card_bundle
from nbsubagents.views.listings.tree import (
    Entry,
    Group,
    Progress,
    Tree,
    batch_bundle,
    runs_of,
    tree_bundle,
)
from nbsubagents.views.render import Bundle
from nbsubagents.views.summary import summary_of
from nbsubagents.views.text import words
from nbsubagents.views.text.inert import visible


@dataclass(frozen=True)
class Subject:
    """`item` is None for the tree. Nothing is cached, because a run's state can be replaced."""

    item: Run | Batch | None
    launched: Callable[[], Sequence[Run | Batch]]
    ledger: Ledger | None = None

    @classmethod
    def of(cls, item: Run | Batch) -> Subject:
        return cls(item, lambda: [item])

    @property
    def entries(self) -> list[Entry]:
        return [entry_of(item) for item in list(self.launched())]

    @property
    def entries_in_rows(self) -> Sequence[Entry]:
        """The rows of a batch are its items."""
        return runs_of(entry_of(self.item)) if self.item else self.entries

    @property
    def controls(self) -> list[RunControl]:
        return [control for item in self.launched() for control in controls_of(item)]

    def states(self) -> Iterator[RunState]:
        return (node for entry in self.entries for run in runs_of(entry) for node in run.tree())

    @property
    def live(self) -> bool:
        """A card follows its own run. Rows also follow a child that outlasts its parent."""
        controls = self.controls
        below = () if isinstance(self.item, Run) else at_work_in(controls)
        return any(control.state.status.live for control in chain(controls, below))

    @property
    def questions(self) -> list[Question]:
        asked = (question for run in self.states() for question in list(run.live.questions))
        # Two batches can have a run in common.
        return [question for question in dict.fromkeys(asked) if not question.reply.done()]

    def version(self) -> object:
        """Differs whenever a drawing would, and costs far less than one."""
        return self.work(), self.live and int(time.time())

    def work(self) -> object:
        """Differs whenever something has happened, apart from the passing of time."""
        runs = [(id(r), len(r.events), r.status, r.live.activity) for r in self.states()]
        streamed = control_of(self.item).state.live.streamed if isinstance(self.item, Run) else ""
        return runs, streamed

    @property
    def _paid(self) -> Usage | None:
        return self.ledger.total if self.ledger else None

    def tree(self, selected: str | None = None) -> Tree:
        entry = None if self.item is None else entry_of(self.item)
        if isinstance(entry, Group):
            return Tree.of_batch(entry, selected)
        return Tree(self.entries, paid=self._paid, selected=selected)

    def bundle(self, selected: str | None = None) -> Bundle:
        if self.item is None:
            return tree_bundle(self.entries, paid=self._paid, selected=selected)
        entry = entry_of(self.item)
        return (
            batch_bundle(entry, selected=selected)
            if isinstance(entry, Group)
            else card_bundle(entry)
        )

    def summary(self) -> Json:
        """What a saved card says to programs. The tree only repeats other cards, and has none."""
        controls = [] if self.item is None else controls_of(self.item)
        if not controls:
            return {}
        return summary_of([control.state for control in controls], controls[0].store.redact)

    def line(self) -> str:
        """Where it stands, in words that need no template."""
        if self.item is None:
            return "Agents · running"
        entry = entry_of(self.item)
        now = words.activity(entry) if isinstance(entry, RunState) else Progress(entry).summary
        origins = [word.upper() for word in words.origins(runs_of(entry))]
        return visible(one_line(" · ".join([entry.label, *origins, now]), 200))

    @property
    def command(self) -> str:
        """What shows it again in this kernel."""
        return "%agents" if self.item is None else f"%agents show {entry_of(self.item).id}"

    def find(self, key: str) -> Run | Batch | None:
        return next((item for item in _walk(self.launched()) if entry_of(item).id == key), None)


def _walk(items: Iterable[Run | Batch]) -> Iterator[Run | Batch]:
    for item in list(items):
        yield item
        yield from _walk(item.children if isinstance(item, Run) else item)
