"""Where a run's charts and other outputs stand, on its card and in its memo."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nbsubagents.journal.outputs import displayed, tree_files
from nbsubagents.journal.state import RunState
from nbsubagents.schema.base import Json
from nbsubagents.schema.outputs import PLOTLY, Shown, size_in_words
from nbsubagents.schema.report import Figure
from nbsubagents.views.text.sanitiser import MAX_HTML_CHARACTERS, PICTURES, chart_mime, safe_bundle

_FETCHES = "This chart is not shown, because it would load a map, data or images from the web."
_NEEDS_SCRIPTS = (
    "This output is not shown. It needs scripts or remote content, or is over "
    f"{MAX_HTML_CHARACTERS:,} characters of HTML."
)


class Displayable(dict[str, Any]):
    """A dict from MIME type to content, which displays itself as the last line of a cell."""

    def _repr_mimebundle_(self, **_: object) -> Json:
        return dict(self)


@dataclass
class NumberedOutput:
    shown: Shown
    number: int  # its place in `report.outputs`

    @cached_property
    def bundle(self) -> Json:
        return safe_bundle(self.shown)

    @property
    def picture(self) -> str | None:
        """As a `data:` address."""
        mime = next((mime for mime in PICTURES if mime in self.bundle), None)
        return mime and f"data:{mime};base64,{self.bundle[mime]}"

    @property
    def html(self) -> str | None:
        return self.bundle.get("text/html")

    @property
    def needs_library(self) -> str | None:
        """For a chart that exists only as data: the library that can draw it."""
        mime = None if self.picture else chart_mime(self.bundle)
        return mime and ("plotly" if mime == PLOTLY else "Altair")

    @property
    def refusal(self) -> str | None:
        if self.picture or self.html or self.needs_library:
            return None
        if chart_mime(self.shown.data):
            return _FETCHES
        as_text = {"text/latex", "application/json"} & self.shown.data.keys()
        return None if as_text else _NEEDS_SCRIPTS

    @property
    def description(self) -> str:
        return self.shown.title or f"Plot {self.number + 1}, drawn by the agent"


class Outputs:
    """All that one run displayed, and then each chart that its report alone draws."""

    def __init__(self, run: RunState) -> None:
        self._run = run
        self.all = [NumberedOutput(shown, number) for number, shown in enumerate(displayed(run))]
        self.charts: list[tuple[Figure, NumberedOutput]] = []  # those that stand in the report
        self._bound: dict[tuple[int, int] | None, NumberedOutput] = {}
        # The run's own claims: checking again does not redraw what the reader has seen.
        for figure in (figure for claim in run.claims for figure in claim.figures):
            if figure.chart and figure.span:
                self._bound[figure.span] = NumberedOutput(
                    figure.chart, self._number_of(figure.chart)
                )
                self.charts.append((figure, self._bound[figure.span]))

    def _number_of(self, chart: Shown) -> int:
        for output in reversed(self.all):
            if output.shown.signature == chart.signature:
                return output.number
        self.all.append(NumberedOutput(chart, len(self.all)))
        return len(self.all) - 1

    def at(self, figure: Figure) -> NumberedOutput | None:
        """The chart that stands in the report's text in this figure's place."""
        return self._bound.get(figure.span)

    @property
    def after_text(self) -> list[NumberedOutput]:
        """With no chart in the text, nothing says which outputs were scratch work."""
        return [] if self._bound else self.all

    @property
    def folded(self) -> list[NumberedOutput]:
        bound = {output.shown.signature for output in self._bound.values()}
        return [output for output in self.all if bound and output.shown.signature not in bound]

    @property
    def beside_card(self) -> list[NumberedOutput]:
        """The prominent charts that only the notebook's own renderers can draw."""
        return [out for out in (*self._bound.values(), *self.after_text) if out.needs_library]

    @cached_property
    def files(self) -> list[tuple[str, str]]:
        """Each file's name, with its size or the reason why it was not kept."""
        return [
            (name, f"not kept: {file.refusal}" if file.refusal else size_in_words(file.size))
            for name, file in tree_files(self._run).items()
        ]
