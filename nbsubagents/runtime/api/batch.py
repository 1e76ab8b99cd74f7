"""One brief run over many items."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, count, islice
from typing import Any, SupportsIndex, overload

from pydantic import BaseModel

from nbsubagents.runtime.api.run import Run, UnknownRun, control_of
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.interrupts import Interrupts
from nbsubagents.runtime.base.stopping import at_work_in, stop_all
from nbsubagents.runtime.base.user.waiting import await_for, wait_for
from nbsubagents.runtime.spec.items import (
    MAX_ITEMS,
    NumberedGroup,
    has_default_row_numbers,
    item_text,
    key_label,
)
from nbsubagents.schema.errors import InputError, unknown
from nbsubagents.schema.report import Verdict
from nbsubagents.schema.text import plural
from nbsubagents.schema.usage import Usage
from nbsubagents.views.listings.tree import Entry, Group, batch_bundle

_numbers = count(1)


def keyed_items(items: Any) -> list[tuple[object, object]]:
    """Each item of a list, dict, Series or groupby, with its key."""
    kind = type(items).__name__
    pairs: Iterable[tuple[object, object]]
    if kind.endswith(("GroupBy", "Resampler")):
        pairs = ((key[0] if _is_single(key) else key, group) for key, group in items)
        if has_default_row_numbers(getattr(items, "obj", None)):
            pairs = ((key, NumberedGroup(group)) for key, group in pairs)
    elif isinstance(items, Mapping) or (kind == "Series" and hasattr(items, "items")):
        pairs = items.items()
    elif isinstance(items, str | bytes) or kind == "DataFrame" or not isinstance(items, Iterable):
        raise InputError(f"A batch needs a list, a dict or a groupby to go through, not a {kind}.")
    else:
        pairs = enumerate(sorted(items, key=repr) if isinstance(items, set | frozenset) else items)
    with Interrupts():
        listed = list(islice(pairs, MAX_ITEMS + 1))
    if not 0 < len(listed) <= MAX_ITEMS:
        raise InputError(f"A batch needs from 1 to {MAX_ITEMS:,} items.")
    return listed


def _is_same(one: object, other: object) -> bool:
    return isinstance(one, type(other)) and (one == other) is True


def _is_single(key: object) -> bool:
    return isinstance(key, tuple) and len(key) == 1


class Batch(Sequence[Run]):
    """The runs of `spawn_each`, as a sequence in the order of their items.

    A number in brackets is a position. Anything else is a key, as the batch's card shows it.

    Examples
    --------
    >>> batch = nbs.spawn_each("Total the revenue.", orders.groupby("region"), "analyst").wait()
    >>> first_answer = batch[0].report.text
    >>> in_the_north = batch["north"].report.text
    """

    def __init__(self, runs: list[Run], items: list[tuple[object, object]]) -> None:
        self._runs, self._keys = runs, [key for key, _ in items]
        self._texts = [item_text(key, item) for key, item in items]
        # Two batches can have runs in common, so no run's id can stand for a batch.
        self._id = f"batch-{next(_numbers)}"
        self._controls = list(map(control_of, runs))
        brief = self._controls[0].brief
        self._label = self._controls[0].store.redact(brief.name or brief.label) if brief else ""

    @overload
    def __getitem__(self, index: int) -> Run: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Run]: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, index: object) -> Run: ...
    def __getitem__(self, index: object) -> Run | Sequence[Run]:
        if not isinstance(index, SupportsIndex | slice):
            return self._with_key(index)
        try:
            return self._runs[index]
        except IndexError:
            problem = f"The batch has {plural(len(self), 'item')}, and a number is a position."
            is_key = str(index) in map(key_label, self._keys)
            advice = f' For the key, write ["{index}"].' if is_key else ""
            raise IndexError(problem + advice) from None

    def _with_key(self, key: object) -> Run:
        """The run that has this key or, failing that, that its row shows by these words."""
        wanted, labels = key_label(key), list(map(key_label, self._keys))
        for names, name in ((self._keys, key), (labels, wanted), (self._texts, wanted)):
            places = [place for place, other in enumerate(names) if _is_same(other, name)]
            if len(places) == 1:
                return self._runs[places[0]]
            if places:
                raise UnknownRun(
                    f"{len(places):,} items go by {wanted!r}. Give a position, such as "
                    f"{places[0]} or {places[1]}."
                )
        raise UnknownRun(unknown("item", wanted, self._ipython_key_completions_()))

    def _ipython_key_completions_(self) -> list[str]:
        return [text or key_label(key) for key, text in zip(self._keys, self._texts, strict=True)]

    def __len__(self) -> int:
        return len(self._runs)

    @property
    def usage(self) -> Usage:
        """The tokens and dollars that all of the runs consumed together."""
        return sum((run.usage for run in self._runs), Usage())

    def wait(self, timeout: float | None = None) -> Batch:
        """Wait for every run to end, and return the batch. `await batch` does the same.

        A run that fails raises nothing here: look at its `status`.

        Parameters
        ----------
        timeout : float, optional
            The most seconds to wait, before a `TimeoutError`. The runs go on.
        """
        wait_for(partial(has_ended, self), timeout, self._label)
        return self

    def __await__(self) -> Generator[Any, None, Batch]:
        yield from await_for(partial(has_ended, self)).__await__()
        return self

    def stop(self) -> None:
        """End every run of the batch now. What they have done so far is kept."""
        stop_all(self._controls, "You stopped its batch.")

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each item.

        It has the item's key, status, value, verdicts, cost and text. With `returns`, each field
        of the typed value gets a column too, and with `make`, each single value such as a score.
        """
        rows = [_row(*pair) for pair in zip(self._keys, self._runs, strict=True)]
        return pandas_for_frame().DataFrame(rows)

    def __repr__(self) -> str:
        counts = Counter(str(run.status) for run in self._runs)
        return (
            f"<Batch {self._label!r} {', '.join(f'{n} {status}' for status, n in counts.items())}>"
        )

    def _repr_mimebundle_(self, **_: object) -> Mapping[str, str]:
        return batch_bundle(self._group())

    def _group(self) -> Group:
        return Group(self._label, [control.state for control in self._controls], self._id)


def controls_of(item: Run | Batch) -> list[RunControl]:
    return item._controls if isinstance(item, Batch) else [control_of(item)]  # noqa: SLF001


def entry_of(item: Run | Batch) -> Entry:
    """What the views draw a run or a batch from."""
    return item._group() if isinstance(item, Batch) else control_of(item).state  # noqa: SLF001


def has_ended(item: Run | Batch, seconds: float) -> bool:
    """Wait for a run or a batch, and for all of its agents, for at most this long."""
    # The last to start is about the last to end, so most polls look at one run.
    controls = controls_of(item)
    live = next(chain(at_work_in(controls), (c for c in controls if c.is_elsewhere)), None)
    return live is None or (live.has_ended(seconds) and not any(at_work_in(controls)))


def _row(key: object, run: Run) -> dict[str, object]:
    report, usage, state = run.report, run.usage, control_of(run).state
    value = report.value if report and state.result else None
    verdicts = Counter(claim.verdict for claim in state.claims)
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
    made = {each.name: each.value for each in state.findings.made if each.value is not None}
    fields = {
        f"value_{name}" if name in front or name in back else name: field
        for name, field in (made | fields_of(value)).items()
    }
    return {**front, **fields, **back}


def pandas_for_frame() -> Any:
    try:
        import pandas
    except ImportError:
        raise InputError("to_frame() needs pandas.") from None
    return pandas


def fields_of(value: Any) -> dict[str, object]:
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {str(name): field for name, field in value.items()} if isinstance(value, dict) else {}
