"""`Subagents.runs`: this kernel's runs and the stored ones, by name or id."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from nbsubagents.journal.journal import Journal
from nbsubagents.journal.listing import Listed, listed_runs
from nbsubagents.journal.store import Store
from nbsubagents.runtime.api.batch import Batch, controls_of, entry_of
from nbsubagents.runtime.api.handles import Handles
from nbsubagents.runtime.api.run import Run, UnknownRun
from nbsubagents.runtime.base import names
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.interrupts import Interrupts
from nbsubagents.runtime.base.resources import Resources
from nbsubagents.runtime.base.stopping import at_work_in


class Runs(Mapping[str, Run]):
    """Runs by name, label or id. Iterating gives each once, oldest first, by its name or id."""

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self._launched: dict[Run | Batch, tuple[RunControl, ...]] = {}
        self._listed_under: dict[str, set[Run | Batch]] = defaultdict(set)  # by each run's id
        self._opened: dict[str, RunControl] = {}  # stored runs that the user has looked up

    @property
    def launched(self) -> list[Run | Batch]:
        """The runs and batches that `%agents` shows."""
        return list(self._launched)

    def run_for(self, control: RunControl) -> Run:
        """The one `Run` that stands for this control."""
        if not isinstance(control.handle, Run):
            control.handle = Run(control, self)
        return control.handle

    def add(self, control: RunControl) -> Run:
        run = self.run_for(control)
        if run not in self._holding([run.id]) and not self._is_item_of_a_batch(control):
            self._list(run)
        return run

    def _is_item_of_a_batch(self, control: RunControl) -> bool:
        return control.state.started.item is not None and control in self._controls()

    def add_batch(self, controls: list[RunControl], make: Callable[[list[Run]], Batch]) -> Batch:
        try:
            with Interrupts(deferred=True):
                self._list(batch := make(list(map(self.run_for, controls))))
        except KeyboardInterrupt:
            batch.stop()
            raise
        return batch

    def _list(self, item: Run | Batch) -> None:
        """Put a run or a batch in the tree, in place of an earlier showing of the same work.

        One run does not replace a batch, and nothing that is at work drops out of the tree.
        """
        controls = tuple(controls_of(item))
        shown = set(at_work_in(controls))
        for earlier in self._holding(control.state.id for control in controls):
            is_a_part = isinstance(item, Run) and isinstance(earlier, Batch)
            if not is_a_part and shown.issuperset(at_work_in(self._launched[earlier])):
                self._unlist(earlier)
        for control in controls:
            self._listed_under[control.state.id].add(item)
            self._opened.pop(control.state.id, None)
        self._launched[item] = controls

    def _holding(self, run_ids: Iterable[str]) -> set[Run | Batch]:
        """The listed runs and batches that hold any of these runs."""
        found = {item for run_id in run_ids for item in self._listed_under.get(run_id, ())}
        return found & self._launched.keys()

    def _unlist(self, item: Run | Batch) -> None:
        for control in self._launched.pop(item):
            self._listed_under[control.state.id].discard(item)

    def forget(self, run_ids: set[str]) -> None:
        """Drop stored runs that have been removed. A batch that is still at work stays listed."""
        for item in self._holding(run_ids):
            if not any(at_work_in(self._launched[item])):
                self._unlist(item)
        for run_id in run_ids:
            self._opened.pop(run_id, None)

    def batch_named(self, name: str) -> Batch | None:
        """The latest batch with this name, or the one with this id."""
        for item, controls in reversed(list(self._launched.items())):
            brief = controls[0].brief
            if isinstance(item, Batch) and name in (brief and brief.name, entry_of(item).id):
                return item
        return None

    def __getitem__(self, key: str) -> Run:
        key, store, launched = str(key), self.store, self._controls()
        # Another kernel may have taken a name since, but here it still means this kernel's run.
        for control in reversed(launched):
            if key in (control.state.id, control.state.started.name):
                return self.run_for(control)
        run_id = key if store.has(key) else store.lookup(names.name_key(key, self.notebook))
        for child in reversed([child for top in launched for child in _descendants(top)]):
            started = child.state.started
            if started.id == (run_id or key) or (run_id is None and started.name == key):
                return self.run_for(child)
        if run_id is None:
            return self[self._meant_by(key)]
        if run_id not in self._opened:
            journal = Journal.open(store, run_id)
            journal.advance()
            self._opened[run_id] = RunControl(journal)
        return self.run_for(self._opened[run_id])

    def handles(self) -> Handles:
        """A label means the latest run that has it: in this kernel, this notebook, or any other."""
        store, notebook = self.store, self.notebook
        own = [Listed.of(control.state.started) for control in reversed(self._controls())]
        given = {run.name: run.id for run in reversed(own)}
        stored = sorted(listed_runs(store), key=lambda run: run.notebook != notebook)
        own_ids = {run.id for run in own}
        named = defaultdict(list)
        for run in stored:
            named[run.name].append(run)

        def holder_of(name: str) -> str | None:
            if run_id := given.get(name) or store.lookup(names.name_key(name, notebook)):
                return run_id
            held = names.holders(store, name, named[name])
            # A name that only other notebooks hold is refused, so it stands for no run here.
            return names.unclaimed(held, store.folder.parent, notebook) or ("" if held else None)

        return Handles([*own, *(run for run in stored if run.id not in own_ids)], holder_of)

    def _meant_by(self, name: str) -> str:
        """The id behind a label, or behind a name that this notebook has not given."""
        store = self.store
        held = names.holders(store, name, reversed(listed_runs(store)))
        if run_id := names.unclaimed(held, self.resources.settings.root, self.notebook):
            return run_id
        if not held:
            handles = self.handles()
            if run_id := handles.labelled(name):
                return run_id
            raise UnknownRun(handles.unknown(name))
        places = ", ".join(
            f"{run_id} in {owner or 'an unknown notebook'}" for owner, run_id in held.items()
        )
        raise UnknownRun(
            f"No run is named {name!r} in {self.notebook or 'this notebook'}. Run its cell, or "
            f"give the id of one that has that name elsewhere: {places}."
        )

    def __iter__(self) -> Iterator[str]:
        store, own = self.store, [control.state.started for control in self._controls()]
        stored = [started for started in store.headers() if started.parent is None]
        headers = {started.id: started for started in (*stored, *own)}
        root, notebook = self.resources.settings.root, self.notebook
        holders = {
            name: store.lookup(names.name_key(name, notebook))
            or names.unclaimed(names.holders(store, name, stored), root, notebook)
            for name in {started.name for started in stored if started.name}
        }
        holders |= {started.name: started.id for started in own if started.name}
        for started in headers.values():
            is_holder = started.name and holders[started.name] == started.id
            yield started.name if started.name and is_holder else started.id

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<runs: {', '.join(self) or 'none'}>"

    @property
    def notebook(self) -> str | None:
        return names.current_notebook(self.resources.settings.root)

    @property
    def store(self) -> Store:
        return self.resources.store(self.resources.settings.root)

    def _controls(self) -> list[RunControl]:
        return [control for controls in list(self._launched.values()) for control in controls]


def _descendants(control: RunControl) -> Iterator[RunControl]:
    for child in control.children:
        yield child
        yield from _descendants(child)
