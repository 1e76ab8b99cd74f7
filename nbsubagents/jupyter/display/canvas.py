"""The widgets of one output: made sparingly, changed only when they differ, closed together."""

import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, TypeVar

import ipywidgets

from nbsubagents.jupyter.display.attention import Attention

Widget = Any  # ipywidgets has no type annotations
KeyT = TypeVar("KeyT", bound=Hashable)


class Canvas:
    def __init__(self, lock: "threading.RLock", attention: Attention, shown_at: float) -> None:
        self.attention, self.shown_at = attention, shown_at
        self.write_again: Callable[[], object] = lambda: None  # the output, after it has ended
        self.heard_late: set[Widget] = set()  # inputs whose messages count even after they close
        self.updates = 0  # messages sent about widgets that already existed
        self._lock = lock
        self._widgets: set[Widget] = set()
        # Left alone, every widget opens two more of its own: a layout and a style.
        self._shared: dict[type, Widget] = {}

    def make(self, kind: str, *classes: str, **traits: object) -> Widget:
        widget_type = getattr(ipywidgets, kind)
        for name in ("layout", "style"):
            if trait := getattr(widget_type, name, None):
                if trait.klass not in self._shared:
                    self._shared[trait.klass] = trait.klass()
                traits[name] = self._shared[trait.klass]
        widget = widget_type(_dom_classes=classes, **traits)
        self._widgets.add(widget)
        return widget

    def button(self, label: str, action: Callable[[], object]) -> Widget:
        button = self.make("Button", description=label)
        button.on_click(self.handler(action))
        return button

    def handler(self, action: Callable[[], object]) -> Callable[..., None]:
        """A callback for the kernel's thread, which takes turns with the one that draws."""

        def handle(*_: object) -> None:
            with self._lock:
                action()

        return handle

    def set(self, widget: Widget, trait: str, value: object) -> None:
        if getattr(widget, trait) != value:
            setattr(widget, trait, value)
            self.updates += 1

    def fill(self, box: Widget, children: Iterable[Widget]) -> None:
        """Children that stay keep their view in the browser; those that leave are closed."""
        before = box.children
        self.set(box, "children", tuple(children))
        for child in before:
            if child not in box.children:
                self._drop(child)

    def close(self) -> None:
        for widget in [*self._widgets, *self._shared.values()]:
            self._close(widget)
        self._widgets.clear()
        self._shared.clear()

    def _drop(self, widget: Widget) -> None:
        for child in getattr(widget, "children", ()):
            self._drop(child)
        self._widgets.discard(widget)
        self._close(widget)

    def _close(self, widget: Widget) -> None:
        attention = self.attention
        may_have_mail = attention.cell_began is not None and not attention.in_cell_since(
            self.shown_at
        )
        if widget in self.heard_late and may_have_mail:
            attention.when_caught_up(widget.close)
        else:
            widget.close()


class Stack(Generic[KeyT]):
    """A box with one widget for each key. None is ever redrawn, so what is open stays open."""

    def __init__(self, canvas: Canvas, draw: Callable[[KeyT], Widget]) -> None:
        self.box = canvas.make("VBox")
        self._canvas = canvas
        self._draw = draw
        self._drawn: dict[KeyT, Widget] = {}

    def show(self, keys: Iterable[KeyT]) -> None:
        self._drawn = {key: self._drawn.get(key) or self._draw(key) for key in keys}
        self._canvas.fill(self.box, self._drawn.values())
