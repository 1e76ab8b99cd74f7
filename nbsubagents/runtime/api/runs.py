"""`Subagents.runs`: this kernel's runs and the stored ones, by name or id."""

from collections.abc import Iterator, Mapping

from nbsubagents.journal.journal import Journal
from nbsubagents.runtime.api.batch import runs_in
from nbsubagents.runtime.api.run import Run, handle
from nbsubagents.runtime.base.control import Job
from nbsubagents.runtime.base.resources import Services
from nbsubagents.schema.errors import InputError, unknown


class UnknownRun(InputError, KeyError):
    __str__ = InputError.__str__  # KeyError would put the message in quotes


class Runs(Mapping[str, Run]):
    """Iterating gives each launched run once, oldest first: by its name, or else by its id."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def __getitem__(self, key: str) -> Run:
        key = str(key)
        launched = self._launched()
        store = self._services.store(self._services.settings.root)
        # Another kernel may have taken a name since, but here it still means this kernel's run.
        for run in reversed(launched):
            if key in (run.id, run.name):
                return run
        descendants = [child for run in launched for child in _descendants(run)]
        run_id = key if store.has(key) else store.lookup(["name", key])
        for run in reversed(descendants):
            if run.id == (run_id or key) or (run_id is None and run.name == key):
                return run
        if run_id is None:
            raise UnknownRun(unknown("run", key, self))
        if run_id not in self._services.opened:
            journal = Journal.open(store, run_id)
            journal.advance()
            self._services.opened[run_id] = Job(journal)
        return handle(self._services.opened[run_id], self._services)

    def __iter__(self) -> Iterator[str]:
        store = self._services.store(self._services.settings.root)
        headers = {started.id: started for started in store.headers() if started.parent is None}
        headers |= {run.id: run._state.started for run in self._launched()}
        holders = {name: store.lookup(["name", name]) for s in headers.values() if (name := s.name)}
        holders |= {run.name: run.id for run in self._launched() if run.name}
        for started in headers.values():
            is_holder = started.name and holders[started.name] == started.id
            yield started.name if started.name and is_holder else started.id

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<runs: {', '.join(self) or 'none'}>"

    def _launched(self) -> list[Run]:
        return runs_in(list(self._services.launched.values()))


def _descendants(run: Run) -> Iterator[Run]:
    for child in run.children:
        yield child
        yield from _descendants(child)
