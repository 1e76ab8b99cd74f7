"""Shows runs, batches and the tree in cells, and keeps what is live up to date."""

import threading
import time
from typing import Any
from weakref import WeakSet

from nbsubagents.jupyter.display.attention import Attention
from nbsubagents.jupyter.display.leftovers import Leftovers
from nbsubagents.jupyter.display.outputs import Output, Slot, TerminalOutput, WidgetOutput
from nbsubagents.jupyter.display.subjects import Subject
from nbsubagents.runtime.api.batch import Batch, controls_of
from nbsubagents.runtime.api.run import Run, control_of
from nbsubagents.runtime.api.subagents import Subagents
from nbsubagents.runtime.base.stopping import at_work_in
from nbsubagents.runtime.report.report import Report, card_with_summary
from nbsubagents.views.outputs import Outputs

_TICK_SECONDS = 0.125
# However many cards there are, drawing them takes about a hundredth of a running cell's time.
_REST_BESIDE_A_CELL = 100
_LONGEST_REST_SECONDS = 3.0


class Displays:
    def __init__(self, shell: Any) -> None:
        # Made on first use, so the cell now running began unseen.
        self.attention = Attention(cell_began=time.monotonic())
        self._shell = shell
        self._outputs: list[Output] = []
        self._just_shown: list[Run | Batch] = []
        self._in_this_cell: list[Run] = []
        self._with_cards: WeakSet[Run | Batch] = WeakSet()
        self._lock = threading.Lock()
        self._ticker: threading.Thread | None = None
        formatter = shell.display_formatter.ipython_display_formatter
        formatter.enabled = True  # as it is everywhere but in the terminal of IPython 7
        for kind in (Run, Batch):
            formatter.for_type(kind, self._format)
        self.leftovers = Leftovers(shell, self.show)
        shell.display_formatter.mimebundle_formatter.for_type(Report, card_with_summary)
        shell.events.register("pre_run_cell", self._begin_cell)
        shell.events.register("post_run_cell", self._end_cell)

    @property
    def in_kernel(self) -> bool:
        return getattr(self._shell, "kernel", None) is not None

    @property
    def headless(self) -> bool:
        """Whether a program such as nbclient runs the cells: it offers no way to type."""
        return self.in_kernel and not self._shell.kernel._allow_stdin  # noqa: SLF001

    def show(self, item: Run | Batch) -> None:
        self._show(Subject.of(item))
        self._just_shown.append(item)

    def show_tree(self, agents: Subagents) -> None:
        subject = Subject(None, lambda: agents.runs.launched, agents.runs.resources.ledger)
        if self.in_kernel:
            self._show(subject)
        else:
            Slot(self._shell).write(subject.bundle())

    def tick(self) -> None:
        """For a waiting cell. Headless, only what is sent from that cell's thread is kept."""
        for output in self._open_outputs():
            output.tick()

    def end_finished(self) -> None:
        for output in self._open_outputs():
            output.end_if_finished()

    def _begin_cell(self, _: object) -> None:
        self._just_shown.clear()
        self.attention.cell_began = time.monotonic()

    def _end_cell(self, _: object) -> None:
        self._show_resumed()
        self.attention.end_cell()
        runs, self._in_this_cell = self._in_this_cell, []
        for run in runs:
            state = control_of(run).state
            if not (state.finished and self.in_kernel):
                continue
            # Whoever played the model is at the last prompt, pages below the card.
            if state.started.driver == "human" and not state.replayed:
                Slot(self._shell).show(Subject.of(run))
            # HTML cannot hold a chart that only the notebook can draw, so it follows the card.
            for chart in Outputs(state).beside_card:
                Slot(self._shell).write(chart.bundle)

    def _show_resumed(self) -> None:
        """A run that `tell` has set going again gets a live card, since it may need an answer."""
        cards = [output.subject for output in self._open_outputs() if output.subject.item]
        followed = {control for card in cards for control in at_work_in(card.controls)}
        for subject in map(Subject.of, list(self._with_cards)):
            for control in at_work_in(subject.controls):
                if control in followed or not control.state.status.live:
                    continue
                is_batch = isinstance(subject.item, Batch)
                if item := subject.item if is_batch else subject.find(control.state.id):
                    self._show(Subject.of(item))
                    followed.update(at_work_in(controls_of(item)))

    def _format(self, item: Run | Batch) -> None:
        # A line magic shows its run and then returns it.
        others = [shown for shown in self._just_shown if shown is not item]
        if len(others) == len(self._just_shown):
            self._show(Subject.of(item))
        self._just_shown = others

    def _show(self, subject: Subject) -> None:
        if isinstance(subject.item, Run):
            self._in_this_cell.append(subject.item)
        if subject.item is not None:
            self._with_cards.add(subject.item)
        if not subject.live:
            Slot(self._shell).show(subject)
            return
        output: Output
        if not self.in_kernel:
            output = TerminalOutput(self._shell, subject)
        elif self.headless:
            output = Output(self._shell, subject)
        else:
            output = WidgetOutput(self._shell, subject, self.attention)
        with self._lock:
            self._outputs.append(output)
            if isinstance(output, WidgetOutput) and self._ticker is None:
                self._ticker = threading.Thread(None, self._draw, "nbsubagents-ticker", daemon=True)
                self._ticker.start()

    def _open_outputs(self) -> list[Output]:
        with self._lock:
            self._outputs = [output for output in self._outputs if not output.ended]
            return list(self._outputs)

    def _draw(self) -> None:
        worked = 0.0
        while True:
            # Sleeping first lets the launching cell return before any import or template.
            rest = 0 if self.attention.cell_began is None else worked * _REST_BESIDE_A_CELL
            time.sleep(min(max(_TICK_SECONDS, rest), _LONGEST_REST_SECONDS))
            began = time.thread_time()
            for output in self._open_outputs():
                if isinstance(output, WidgetOutput):
                    try:
                        output.draw()
                    except Exception as error:  # one bad card must not freeze the others
                        output.fail(error)
            worked = time.thread_time() - began
            with self._lock:
                if not any(isinstance(output, WidgetOutput) for output in self._outputs):
                    self._ticker = None
                    return
