"""`display` for agent code. It gathers MIME bundles by IPython's rules, without IPython."""

import base64
import builtins
import contextlib
import json
import sys
from collections.abc import Iterator
from typing import Any

from nbsubagents.execution.child import cells, charts, plots
from nbsubagents.execution.child.hooks import after_import
from nbsubagents.execution.child.optional import is_a

MAX_OUTPUTS = 12  # in one call
MAX_PICTURES = 6
MAX_CHARACTERS = 4_000_000  # of one call's bundles together
MAX_TEXT = 4000  # of an object's plain text

_METHODS = {
    "_repr_html_": "text/html",
    "_repr_markdown_": "text/markdown",
    "_repr_latex_": "text/latex",
    "_repr_svg_": "image/svg+xml",
    "_repr_png_": "image/png",
    "_repr_jpeg_": "image/jpeg",
    "_repr_json_": "application/json",
    "_repr_javascript_": "application/javascript",
}
_PICTURES = ("image/png", "image/jpeg", "image/gif")
_WITH_DISPLAY = ("IPython.display", "IPython.core.display", "IPython.core.display_functions")


class CallDisplays:
    """What one call has displayed so far. While it is not `listening`, nothing is drawn."""

    def __init__(self) -> None:
        self.listening = False
        self._shown: list[dict[str, Any]] = []
        self._pictures: list[bytes] = []
        self._charts: list[tuple[object, str]] = []  # each with its signature then
        self._left_out = self._characters = 0

    def install(self) -> None:
        vars(builtins)["display"] = self.display
        for name in _WITH_DISPLAY:
            after_import(name, lambda module: setattr(module, "display", self.display))
        # `fig.show()` ends here, and would otherwise look for a browser.
        after_import("plotly.io", lambda module: setattr(module, "show", self._show_plotly))
        plots.adapt(show=self._show_figure, saved=self._show_figure)

    def display(self, *values: object, raw: bool = False, **_options: object) -> None:
        """Show each value to the reader, in its richest form."""
        for value in values if self.listening else ():
            with _reporting_failure():
                if raw and isinstance(value, dict):
                    self._add_bundle(dict(value))
                elif not self._add_chart(value):
                    self._add_bundle(_bundle_of(value))

    def show_last(self, value: object) -> None:
        """A call's last value. One that reads well as text is printed, and is not kept."""
        if plots.figure_of(value) is not None:
            self._show_figure(plots.figure_of(value))
        elif charts.is_chart(value):
            self.display(value)
        elif not ((text := repr(value)).startswith("<") and _methods_of(value)):
            print(text)
        else:
            self.display(value)

    def collect(self) -> tuple[dict[str, Any], list[bytes]]:
        """End a call: its part of the reply, and the pictures."""
        left_open = plots.close_all()
        for figure in left_open:
            self._show_figure(figure)
        if self._left_out:
            print(
                f"[{self._left_out} more not shown: a call may display {MAX_OUTPUTS} things, "
                f"of which {MAX_PICTURES} may be pictures.]"
            )
        reply, pictures = {"shown": self._shown, "closed_figures": bool(left_open)}, self._pictures
        self._shown, self._pictures, self._left_out, self._characters = [], [], 0, 0
        self._charts, self.listening = [], False
        return reply, pictures

    def _show_figure(self, figure: Any) -> None:
        if not plots.is_blank(figure):
            self.display(figure)

    def _show_plotly(self, figure: Any, *_args: object, **_keywords: object) -> None:
        import plotly.graph_objects

        self.display(plotly.graph_objects.Figure(figure) if isinstance(figure, dict) else figure)

    def _add_chart(self, value: object) -> bool:
        figure = plots.figure_of(value)
        value = value if figure is None else figure
        # A figure that was saved, shown and left open is still one figure.
        signatures = {signature for known, signature in self._charts if known is value}
        if figure is not None and signatures and charts.signature_of(figure) in signatures:
            return True
        if figure is not None and len(self._pictures) == MAX_PICTURES:
            self._left_out += 1  # without drawing it: an animation saves hundreds of frames
            return True
        if (chart := charts.chart_of(value)) is None:
            return False
        if chart.signature in signatures or not self._add(chart.fields(), chart.picture):
            return True
        self._charts.append((value, chart.signature))
        if chart.picture is None:
            if charts.PLOTLY in chart.data:
                print("[A plotly chart was shown to the reader. You cannot see it.]")
            else:
                print("[An Altair chart was kept as data. It cannot be drawn without vl-convert.]")
        return True

    def _add_bundle(self, bundle: dict[str, Any]) -> None:
        text = str(bundle.pop("text/plain", ""))
        pictures = [bundle.pop(mime) for mime in _PICTURES if mime in bundle]
        if not (bundle or pictures):
            print(text)
            return
        picture = pictures[0] if pictures else None
        if picture is not None:
            picture = charts.smaller(
                base64.b64decode(picture) if isinstance(picture, str) else picture
            )
        shown = {"data": {**bundle, "text/plain": text[:MAX_TEXT]}}
        if self._add(shown, picture) and picture is None:
            print(
                f"[Shown to the reader as {next(iter(bundle))}, with no scripts or remote parts:]"
            )
            print(text[:MAX_TEXT])

    def _add(self, shown: dict[str, Any], picture: bytes | None) -> bool:
        if len(self._shown) == MAX_OUTPUTS or (picture and len(self._pictures) == MAX_PICTURES):
            self._left_out += 1
            return False
        size = len(json.dumps(shown))
        if self._characters + size > MAX_CHARACTERS:
            raise ValueError(f"a call may display {MAX_CHARACTERS / 1e6:g} MB")
        self._characters += size
        if picture:
            shown["picture"] = len(self._pictures)
            self._pictures.append(picture)
        self._shown.append(shown)
        return True


def _methods_of(value: object) -> list[str]:
    """Looked up on the type, since a mock or a proxy answers to any name."""
    return [name for name in ("_repr_mimebundle_", *_METHODS) if hasattr(type(value), name)]


def _bundle_of(value: Any) -> dict[str, Any]:
    bundle: dict[str, Any] = {}
    for name in _methods_of(value):
        if name == "_repr_mimebundle_":
            bundle |= _without_metadata(value._repr_mimebundle_(include=None, exclude=None)) or {}
        elif _METHODS[name] not in bundle:
            bundle[_METHODS[name]] = _without_metadata(getattr(value, name)())
    styled = is_a(value, "pandas.io.formats.style", "Styler")
    bundle.setdefault("text/plain", repr(value.data if styled else value).partition(" at 0x")[0])
    return {mime: form for mime, form in bundle.items() if form is not None}


def _without_metadata(form: Any) -> Any:
    return form[0] if isinstance(form, tuple) else form


@contextlib.contextmanager
def _reporting_failure() -> Iterator[None]:
    """As in a cell, what cannot be displayed does not stop the code."""
    try:
        yield
    except Exception as error:
        print(f"[This could not be displayed. {cells.summarise(error)}]", file=sys.stderr)


displays = CallDisplays()
