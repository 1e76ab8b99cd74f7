"""One brief run over many items."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import wait
from itertools import islice
from typing import Any, overload

from pydantic import BaseModel

from nbsubagents.runtime.api.run import STOP_SECONDS, Run
from nbsubagents.runtime.base.waiting import await_for, wait_for
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.report import Verdict
from nbsubagents.schema.usage import Usage
from nbsubagents.views.tree import Group, batch_bundle

MAX_ITEMS = 10_000


def keyed_items(items: Any) -> list[tuple[object, object]]:
    """Each item of a list, dict, Series or groupby, with its key."""
    kind = type(items).__name__
    pairs: Iterable[tuple[object, object]]
    if kind.endswith(("GroupBy", "Resampler")):
        pairs = ((key[0] if _is_single(key) else key, group) for key, group in items)
    elif isinstance(items, Mapping) or (kind == "Series" and hasattr(items, "items")):
        pairs = items.items()
    elif isinstance(items, str | bytes) or kind == "DataFrame" or not isinstance(items, Iterable):
        raise InputError(f"A batch needs a list, a dict or a groupby to go through, not a {kind}.")
    else:
        pairs = enumerate(sorted(items, key=repr) if isinstance(items, set | frozenset) else items)
    listed = list(islice(pairs, MAX_ITEMS + 1))
    if not 0 < len(listed) <= MAX_ITEMS:
        raise InputError(f"A batch needs from 1 to {MAX_ITEMS:,} items.")
    return listed


def _is_single(key: object) -> bool:
    return isinstance(key, tuple) and len(key) == 1


class Batch(Sequence[Run]):
    """The runs of `spawn_each`, in the order of their items."""

    def __init__(self, runs: list[Run], keys: list[object], name: str | None, label: str) -> None:
        self._runs, self._keys, self._label = runs, keys, name or label
        self._name = name

    @property
    def _group(self) -> Group:
        return Group(self._label, [run._state for run in self._runs])

    @overload
    def __getitem__(self, index: int) -> Run: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Run]: ...
    def __getitem__(self, index: int | slice) -> Run | Sequence[Run]:
        return self._runs[index]

    def __len__(self) -> int:
        return len(self._runs)

    @property
    def usage(self) -> Usage:
        return sum((run.usage for run in self._runs), Usage())

    def wait(self, timeout: float | None = None) -> Batch:
        """Wait for every item. One that fails raises nothing: see its `status`."""
        wait_for(self._has_ended, timeout, self._label)
        return self

    def __await__(self) -> Generator[Any, None, Batch]:
        yield from await_for(self._has_ended).__await__()
        return self

    def _has_ended(self, seconds: float) -> bool:
        # The last to start is about the last to end, so most polls look at one run.
        if (last := self._last_at_work()) is not None:
            last._has_ended(seconds)
        return self._last_at_work() is None

    def _last_at_work(self) -> Run | None:
        return next((run for run in reversed(self._runs) if not run._job.done.done()), None)

    def stop(self) -> None:
        # Last first, so that a queued item does not start in the place of a stopped one.
        for run in reversed(self._runs):
            run._job.stop("You stopped its batch.", by_user=True)
        wait([run._job.done for run in self._runs], STOP_SECONDS)

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row per item. A typed value's fields get columns too."""
        try:
            import pandas
        except ImportError:
            raise InputError("to_frame() needs pandas.") from None
        return pandas.DataFrame([_row(*pair) for pair in zip(self._keys, self._runs, strict=True)])

    def __repr__(self) -> str:
        counts = Counter(str(run.status) for run in self._runs)
        return (
            f"<Batch {self._label!r} {', '.join(f'{n} {status}' for status, n in counts.items())}>"
        )

    def _repr_mimebundle_(self, **_: object) -> Mapping[str, str]:
        return batch_bundle(self._group)


def runs_in(launched: Iterable[Run | Batch]) -> list[Run]:
    return [run for item in launched for run in (item if isinstance(item, Batch) else [item])]


def _row(key: object, run: Run) -> dict[str, object]:
    report, usage = run.report, run.usage
    value = report.value if report and run._state.result else None
    verdicts = Counter(claim.verdict for claim in run._state.claims)
    front = {"key": key, "status": str(run.status), "value": value}
    back = {
        "ok": bool(report and report.ok),
        **{str(verdict): verdicts[verdict] for verdict in Verdict if verdict is not Verdict.STALE},
        "unchecked": len(report.unchecked) if report else 0,
        "tokens": usage.total_tokens,
        "cost": usage.cost,
        "replayed": run.replayed,
        "text": report.text if report else None,
        "error": run.error,
    }
    fields = {
        f"value_{name}" if name in front or name in back else name: field
        for name, field in _fields(value).items()
    }
    return {**front, **fields, **back}


def _fields(value: Any) -> dict[str, object]:
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {str(name): field for name, field in value.items()} if isinstance(value, dict) else {}
