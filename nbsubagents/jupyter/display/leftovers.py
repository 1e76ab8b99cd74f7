"""Running a cell again clears its cards. Work that it launched before must not go on unseen."""

from collections.abc import Callable
from typing import Any, cast
from weakref import WeakKeyDictionary

from nbsubagents.jupyter.display.outputs import Slot
from nbsubagents.runtime.api.batch import Batch, controls_of, entry_of
from nbsubagents.runtime.api.run import Run
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.stopping import at_work_in
from nbsubagents.schema.text import plural
from nbsubagents.views.advice import advice_bundle


class Leftovers:
    """It offers to stop them and does not do so, since the user may want both answers."""

    def __init__(self, shell: Any, show: Callable[[Run | Batch], None]) -> None:
        self._shell, self._show = shell, show
        self._cell_of: WeakKeyDictionary[Run | Batch, str] = WeakKeyDictionary()
        self._earlier: list[Run | Batch] = []  # what this cell launched when it last ran
        self._in_view: set[RunControl] = set()
        shell.events.register("pre_run_cell", self._begin_cell)
        shell.events.register("post_run_cell", self._end_cell)

    @property
    def _cell(self) -> str | None:
        """The id of the cell that is running. A terminal and nbclient give none."""
        request = getattr(self._shell, "parent_header", None) or {}
        return cast("str | None", request.get("metadata", {}).get("cellId"))

    def launched(self, item: Run | Batch) -> None:
        self._in_view.update(controls_of(item))
        if self._cell:
            self._cell_of[item] = self._cell

    def show(self) -> None:
        """Bring back each earlier launch that has work which the cell's new launches lack."""
        earlier, self._earlier = self._earlier, []
        for item in earlier:
            unseen = {run.top for run in at_work_in(controls_of(item))} - self._in_view
            if unseen:
                advice = advice_bundle(
                    self._warning(item, len(unseen)), f"%agents stop {entry_of(item).id}"
                )
                Slot(self._shell).write(advice)
                self._show(item)
                self._in_view.update(unseen)

    def _warning(self, item: Run | Batch, unseen: int) -> str:
        controls = controls_of(item)
        shared = sum(control.is_at_work for control in self._in_view.intersection(controls))
        what = f"“{entry_of(item).label}”"
        if isinstance(item, Batch):
            what += f", with {plural(unseen, 'item')} to go,"
        also = f", and with it {plural(shared, 'item')} of the new batch" if shared else ""
        return (
            f"{what} is still running, and can still spend. This cell launched it earlier, and its "
            f"card is below. To stop it{also}:"
        )

    def _begin_cell(self, _: object) -> None:
        # The newest is first, as it may have taken over items of an older batch.
        self._earlier = [item for item, cell in self._cell_of.items() if cell == self._cell][::-1]

    def _end_cell(self, _: object) -> None:
        self.show()
        self._in_view.clear()
