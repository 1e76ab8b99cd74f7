"""Figures that agent code draws, as PNGs of a bounded size."""

import io
import sys
from typing import Any

from nbsubagents.execution.child.hooks import after_import
from nbsubagents.execution.child.optional import is_a

MAX_PLOTS = 6
MAX_PIXELS = 1500  # on the longer side
MAX_BYTES = 1 << 20


class Plots:
    def __init__(self) -> None:
        self._images: list[bytes] = []
        self._left_out = 0
        after_import("matplotlib.pyplot", self._replace_show)

    def collect(self, last_value: object) -> list[bytes]:
        """Gather the figures that were shown, are still open, or are the code's last value."""
        if is_a(last_value, "matplotlib.figure", "Figure"):
            self._add(last_value)
        self._show()
        if self._left_out:
            print(f"[{self._left_out} more not shown: a call returns {MAX_PLOTS} plots.]")
        images, self._images, self._left_out = self._images, [], 0
        return images

    def _replace_show(self, pyplot: Any) -> None:
        def show(*_args: object, **_keywords: object) -> None:
            self._show()

        pyplot.show = show

    def _show(self) -> None:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            for number in pyplot.get_fignums():
                self._add(pyplot.figure(number))

    def _add(self, figure: Any) -> None:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close(figure)
        if len(self._images) == MAX_PLOTS:
            self._left_out += 1
        elif figure.get_axes() or figure.images or figure.texts:
            try:
                self._images.append(_render(figure))
            except Exception as error:
                print(f"[A plot could not be drawn: {type(error).__name__}: {error}]")


def _render(figure: Any) -> bytes:
    figure.draw_without_rendering()  # a layout engine moves things only when it is drawn
    box = figure.get_tightbbox().padded(0.1)
    dpi = min(100, MAX_PIXELS / max(box.width, box.height))
    while True:
        # Without the metadata, the same figure gives the same bytes in every version.
        stream = io.BytesIO()
        figure.savefig(stream, format="png", dpi=dpi, bbox_inches=box, metadata={"Software": None})
        if stream.tell() <= MAX_BYTES:
            return stream.getvalue()
        dpi *= 0.7
