"""What a cell's output can be about: one run, a batch, or everything launched."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from nbsubagents.journal.state import RunState
from nbsubagents.runtime.api.batch import Batch, entry_of
from nbsubagents.runtime.api.run import Run, control_of
from nbsubagents.schema.question import Question
from nbsubagents.schema.text import one_line
from nbsubagents.views import words
from nbsubagents.views.card import card_bundle
from nbsubagents.views.inert import visible
from nbsubagents.views.render import Bundle
from nbsubagents.views.tree import Entry, Group, Progress, Tree, batch_bundle, runs_of, tree_bundle


@dataclass(frozen=True)
class Subject:
    """`item` is None for the tree. Nothing is cached, because a run's state can be replaced."""

    item: Run | Batch | None
    launched: Callable[[], Sequence[Run | Batch]]

    @classmethod
    def of(cls, item: Run | Batch) -> Subject:
        return cls(item, lambda: [item])

    @property
    def entries(self) -> list[Entry]:
        return [entry_of(item) for item in list(self.launched())]

    def states(self) -> Iterator[RunState]:
        return (node for entry in self.entries for run in runs_of(entry) for node in run.tree())

    @property
    def live(self) -> bool:
        return any(run.status.live for entry in self.entries for run in runs_of(entry))

    @property
    def questions(self) -> list[Question]:
        asked = (question for run in self.states() for question in list(run.live.questions))
        return [question for question in asked if not question.reply.done()]

    def version(self) -> object:
        """Differs whenever a drawing would, and costs far less than one."""
        runs = [(id(r), len(r.events), r.status, r.live.activity) for r in self.states()]
        streamed = control_of(self.item).state.live.streamed if isinstance(self.item, Run) else ""
        return runs, streamed, self.live and int(time.time())

    def tree(self) -> Tree:
        entry = None if self.item is None else entry_of(self.item)
        return Tree.of_batch(entry) if isinstance(entry, Group) else Tree(self.entries)

    def bundle(self, selected: str | None = None) -> Bundle:
        if self.item is None:
            return tree_bundle(self.entries, selected=selected)
        entry = entry_of(self.item)
        return (
            batch_bundle(entry, selected=selected)
            if isinstance(entry, Group)
            else card_bundle(entry)
        )

    def line(self) -> str:
        """Where it stands, in words that need no template."""
        if self.item is None:
            return "Agents · running"
        entry = entry_of(self.item)
        now = words.activity(entry) if isinstance(entry, RunState) else Progress(entry).summary
        origins = [word.upper() for word in words.origins(runs_of(entry))]
        return visible(one_line(" · ".join([entry.label, *origins, now]), 200))

    def find(self, key: str) -> Run | Batch | None:
        return next((item for item in _walk(self.launched()) if entry_of(item).id == key), None)


def _walk(items: Iterable[Run | Batch]) -> Iterator[Run | Batch]:
    for item in list(items):
        yield item
        yield from _walk(item.children if isinstance(item, Run) else item)
