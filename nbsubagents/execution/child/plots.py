"""matplotlib in a worker: figures as PNGs of a bounded size, and fonts for their labels."""

import functools
import io
import sys
from collections.abc import Callable, Iterator
from typing import Any

from nbsubagents.execution.child.hooks import after_import
from nbsubagents.execution.child.optional import is_a

MAX_PIXELS = 1500  # on the longer side
MAX_BYTES = 1 << 20

# Fonts for Chinese, Japanese and Korean, which matplotlib's own font lacks.
_FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Noto Sans JP", "Source Han Sans SC"),
    *("PingFang SC", "Hiragino Sans", "Hiragino Sans GB", "Arial Unicode MS"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "SimHei"),
    *("WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "IPAexGothic", "IPAGothic", "NanumGothic"),
    "Droid Sans Fallback",
)
# How artists give their numbers: lines, bars, points and images.
_GETTERS = ("get_xydata", "get_bbox", "get_offsets", "get_array")


def adapt(show: Callable[[Any], None], saved: Callable[[Any], None]) -> None:
    """Once matplotlib is imported, have it pass on each figure that is shown or saved."""

    def adapt_pyplot(pyplot: Any) -> None:
        def show_all(*_args: object, **_keywords: object) -> None:
            for figure in close_all():
                show(figure)

        pyplot.show = show_all

    def adapt_figures(module: Any) -> None:
        save = module.Figure.savefig

        @functools.wraps(save)
        def savefig(figure: Any, *args: Any, **keywords: Any) -> None:
            save(figure, *args, **keywords)
            saved(figure)

        module.Figure.savefig = savefig
        module.Figure.show = lambda figure, *_, **__: show(figure)

    after_import("matplotlib", _quieten)
    after_import("matplotlib.font_manager", _add_fallback_fonts)
    after_import("matplotlib.figure", adapt_figures)
    after_import("matplotlib.pyplot", adapt_pyplot)


def close_all() -> list[Any]:
    """Close pyplot's figures, as the end of a cell does. Returns those that were open."""
    if (pyplot := sys.modules.get("matplotlib.pyplot")) is None:
        return []
    figures = [pyplot.figure(number) for number in pyplot.get_fignums()]
    pyplot.close("all")
    return figures


def figure_of(value: Any) -> Any:
    """The figure that a value is or lies in: axes, an array of axes, or a seaborn grid."""
    if is_a(value, "numpy", "ndarray") and value.dtype == object and value.size:
        value = value.flat[0]
    if is_a(value, "matplotlib.axes", "Axes") or is_a(value, "seaborn.axisgrid", "_BaseGrid"):
        value = value.figure
    return value if is_a(value, "matplotlib.figure", "Figure") else None


def is_blank(figure: Any) -> bool:
    return not (figure.get_axes() or figure.images or figure.texts)


def title_of(figure: Any) -> str:
    places = ("center", "left", "right")
    titles = [axes.get_title(place) for axes in figure.get_axes() for place in places]
    above = figure.get_suptitle()
    return above or "; ".join(filter(None, titles))


def contents(figure: Any) -> Iterator[Any]:
    """The numbers and words in a drawn figure, without their places on the page."""
    yield [*figure.get_size_inches(), *(text.get_text() for text in figure.texts), title_of(figure)]
    for axes in figure.get_axes():
        legend = axes.get_legend()
        labels = [*axes.get_xticklabels(), *axes.get_yticklabels(), *axes.texts]
        labels += [axes.xaxis.label, axes.yaxis.label, *(legend.get_texts() if legend else ())]
        labels += [cell.get_text() for table in axes.tables for cell in table.get_celld().values()]
        yield [label.get_text() for label in labels]
        for artist in (*axes.lines, *axes.patches, *axes.collections, *axes.images):
            for name in filter(functools.partial(hasattr, artist), _GETTERS):
                found = getattr(artist, name)()
                yield found.get_points() if hasattr(found, "get_points") else found
            if hasattr(artist, "get_coordinates"):  # a mesh would make a path for each cell
                yield artist.get_coordinates()
            elif hasattr(artist, "get_paths"):
                yield from (path.vertices for path in artist.get_paths())
            elif hasattr(artist, "get_patch_transform"):
                yield artist.get_path().vertices


def render(figure: Any) -> bytes:
    save = type(figure).savefig
    save = getattr(save, "__wrapped__", save)  # not the one that `adapt` listens to
    figure.draw_without_rendering()  # a layout engine moves things only when it is drawn
    box = figure.get_tightbbox().padded(0.1)
    dpi = min(100, MAX_PIXELS / max(box.width, box.height))
    while True:
        # Without the metadata, the same figure gives the same bytes in every version.
        stream = io.BytesIO()
        save(figure, stream, format="png", dpi=dpi, bbox_inches=box, metadata={"Software": None})
        if stream.tell() <= MAX_BYTES:
            return stream.getvalue()
        dpi *= 0.7


def _quieten(_: Any) -> None:
    """Each sandbox has a new home folder, in which matplotlib would announce a new font cache."""
    import logging

    logger = logging.getLogger("matplotlib.font_manager")
    logger.addFilter(lambda record: "font cache" not in str(record.msg))


def _add_fallback_fonts(fonts: Any) -> None:
    """Not through `rcParams`, which every style and seaborn theme would set back."""
    manager = fonts.fontManager
    installed = {font.name for font in manager.ttflist}
    names = [name for name in _FALLBACK_FONTS if name in installed]
    if not (names and (find := getattr(manager, "_find_fonts_by_props", None))):
        return
    fallbacks = [manager.findfont(fonts.FontProperties(family=[name])) for name in names]
    manager._find_fonts_by_props = lambda *args, **keywords: [*find(*args, **keywords), *fallbacks]
