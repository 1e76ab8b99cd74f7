"""Live cards and trees, built from stock ipywidgets.

Setting an HTML widget's value replaces its elements, so whatever can be opened, focused or typed
in has a widget of its own that is never set again.
"""

from nbsubagents.jupyter.display.approvals import Approvals
from nbsubagents.jupyter.display.canvas import Canvas, Stack, Widget
from nbsubagents.jupyter.display.controls import Controls, Steering
from nbsubagents.jupyter.display.subjects import Subject
from nbsubagents.runtime.api.run import Run, control_of
from nbsubagents.runtime.base.stopping import stop_all
from nbsubagents.views.card import Card
from nbsubagents.views.listings.tree import MAX_ROWS, Row, matching
from nbsubagents.views.render import fragment

# Radio buttons are told apart by their labels, so each is a different run of white space.
_BLANKS = [f"{index:b}".replace("0", " ").replace("1", "\t") for index in range(MAX_ROWS)]


class Panel:
    """`box` follows a subject: its live parts while it runs, its saved form once it has ended."""

    selected: str | None = None

    def __init__(self, canvas: Canvas, subject: Subject, *, nested: bool) -> None:
        self.canvas = canvas
        self.subject = subject
        self.box = canvas.make("VBox")
        # Inside a tree, questions are asked at the top.
        self._nested = nested
        self._approvals: Approvals | None = None
        self._controls: Controls | None = None
        self._live = False
        self._version: object = None

    def refresh(self) -> None:
        version = self.subject.version()
        if version != self._version:
            self._version = version
            self._redraw()
        if self._approvals:
            self._approvals.show(self.subject.questions)
        if self._controls:
            self._controls.refresh()

    def _redraw(self) -> None:
        was_live, self._live = self._live, self.subject.live
        if not self._live:
            self._approvals = self._controls = None
            saved = self.subject.bundle(self.selected)["text/html"]
            self.canvas.fill(self.box, [self.canvas.make("HTML", value=saved)])
            return
        if not was_live:
            self._approvals = None if self._nested else Approvals(self.canvas)
            parts = self._build([self._approvals.box] if self._approvals else [])
            self.canvas.fill(self.box, [self.canvas.make("VBox", "nbs-card", children=parts)])
        self._update()

    def _build(self, approvals: list[Widget]) -> list[Widget]:
        raise NotImplementedError

    def _update(self) -> None:
        raise NotImplementedError


def panel_for(canvas: Canvas, subject: Subject, *, nested: bool = False) -> Panel:
    kind = RunPanel if isinstance(subject.item, Run) else TreePanel
    return kind(canvas, subject, nested=nested)


class RunPanel(Panel):
    @property
    def _run(self) -> Run:
        assert isinstance(self.subject.item, Run)
        return self.subject.item

    def _build(self, approvals: list[Widget]) -> list[Widget]:
        canvas = self.canvas
        self._progress = canvas.make("HTML")
        self._sections: Stack[str] = Stack(canvas, lambda html: canvas.make("HTML", value=html))
        self._controls = Steering(canvas, self._run)
        return [self._progress, *approvals, self._controls.box, self._sections.box]

    def _update(self) -> None:
        card = Card(control_of(self._run).state)
        self.canvas.set(self._progress, "value", fragment("run", "progress", card))
        sections = [fragment("run", "claim", claim, card.exhibits(claim)) for claim in card.claims]
        self._sections.show([*sections, *(fragment("run", s, card) for s in ("brief", "remarks"))])


class TreePanel(Panel):
    """The rows are one HTML widget, so 200 agents cost one message.

    HTML cannot report a click to the kernel, so blank radio buttons lie over the rows. The
    keyboard has a text box: in any other input, JupyterLab takes keys as notebook commands.
    """

    def refresh(self) -> None:
        super().refresh()
        if self._live and self._opened:
            self._opened.refresh()

    def _build(self, approvals: list[Widget]) -> list[Widget]:
        canvas = self.canvas
        self._opened: Panel | None = None
        self._rows: list[Row] = []
        self._head, self._table, self._foot = (canvas.make("HTML") for _ in range(3))
        self._targets = canvas.make("RadioButtons", "nbs-targets", options=_BLANKS, value=None)
        self._targets.observe(canvas.handler(self._clicked), "index")
        self._finder = canvas.make(
            "Text", placeholder="Click a row, or find one by name, key or error: Enter for the next"
        )
        self._finder.observe(canvas.handler(self._typed), "value")
        self._finder.on_msg(canvas.handler(self._select_next))
        self._card = canvas.make("VBox")
        self._controls = Controls(canvas, [self._finder, canvas.button("Stop all", self._stop_all)])
        return [
            self._head,
            *approvals,
            canvas.make("VBox", "nbs-window", children=[self._table, self._targets]),
            self._foot,
            self._controls.box,
            self._card,
        ]

    def _update(self) -> None:
        tree = self.subject.tree(self.selected)
        self._rows = tree.rows
        self.canvas.set(self._head, "value", fragment("rows", "head", tree))
        self.canvas.set(self._table, "value", fragment("rows", "live", tree, self.selected))
        self.canvas.set(self._foot, "value", fragment("rows", "foot", tree).strip())

    def _clicked(self) -> None:
        index = self._targets.index
        if index is not None:
            self._targets.index = None
            if index < len(self._rows):
                key = self._rows[index].entry.id
                self._select(None if key == self.selected else key)

    def _matches(self) -> list[str]:
        return matching(self.subject.entries_in_rows, self._finder.value)

    def _typed(self) -> None:
        matches = self._matches() if self._finder.value.strip() else []
        self._select(next(iter(matches), None))

    def _select_next(self) -> None:
        if matches := self._matches():
            place = matches.index(self.selected) + 1 if self.selected in matches else 0
            self._select(matches[place % len(matches)])

    def _select(self, key: str | None) -> None:
        if not self._live or key == self.selected:
            return
        self.selected = key
        item = self.subject.find(key) if key else None
        self._opened = (
            None if item is None else panel_for(self.canvas, Subject.of(item), nested=True)
        )
        if self._opened:
            self._opened.refresh()
        self.canvas.fill(self._card, [self._opened.box] if self._opened else [])
        self._update()

    def _stop_all(self) -> None:
        reason = "You stopped its batch." if self.subject.item else "You stopped it."
        stop_all(self.subject.controls, reason)
