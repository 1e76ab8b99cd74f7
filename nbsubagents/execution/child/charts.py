"""Charts and images of any library, as data and, where that can be drawn, as a picture."""

import base64
import hashlib
import importlib.util
import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from nbsubagents.execution.child import plots
from nbsubagents.execution.child.optional import is_a

MAX_DATA_CHARACTERS = 2_000_000
PLOTLY = "application/vnd.plotly.v1+json"

_PLOTLY = ("plotly.basedatatypes", "BaseFigure")
_ALTAIR = ("altair", "TopLevelMixin")
_IMAGE = ("PIL.Image", "Image")
_KINDS = (_PLOTLY, _ALTAIR, _IMAGE)
# Of a float's 52 bits, those that rounding noise does not reach: about five digits.
_KEPT_BITS = 16
# Altair numbers its selections and views as they are made, and names data by its hash.
_GENERATED_NAME = re.compile(r"(param|view|selector)_[0-9a-f_]+|data-[0-9a-f]{32}")


@dataclass
class Chart:
    title: str
    signature: str  # differs when the numbers or labels do
    picture: bytes | None
    data: dict[str, Any]  # its other forms, by MIME type

    def fields(self) -> dict[str, Any]:
        """Those of `schema.outputs.Shown`."""
        title = " ".join(self.title.split())[:200].encode(errors="replace").decode()
        return {"kind": "chart", "title": title, "signature": self.signature, "data": self.data}

    def with_picture(self) -> dict[str, Any]:
        """The same, with the picture in place of the data."""
        if self.picture is None:
            return self.fields()
        return {**self.fields(), "data": {"image/png": base64.b64encode(self.picture).decode()}}


def is_chart(value: object) -> bool:
    return plots.figure_of(value) is not None or any(is_a(value, *kind) for kind in _KINDS)


def chart_of(value: Any) -> Chart | None:
    """None if the value is no chart or image. Raises whatever drawing it raises."""
    if (figure := plots.figure_of(value)) is not None:
        picture = plots.render(figure)
        return Chart(plots.title_of(figure), signature_of(figure), picture, {})
    if is_a(value, *_PLOTLY):
        return _plotly(value)
    if is_a(value, *_ALTAIR):
        return _altair(value)
    if is_a(value, *_IMAGE):
        picture = _bounded(value)
        return Chart("", f"an image, digest {hashlib.sha256(picture).hexdigest()[:8]}", picture, {})
    return None


def signature_of(figure: Any) -> str:
    try:
        return _signature(plots.contents(figure))
    except Exception:  # another library's artists may not give their numbers
        return _signature([plots.render(figure)])


def _plotly(figure: Any) -> Chart:
    text = _within_limit(figure.to_json())
    traces = [trace.to_plotly_json() for trace in figure.data]
    title = str(figure.layout.title.text or "")
    return Chart(title, _signature(_leaves([title, traces])), None, {PLOTLY: json.loads(text)})


def _altair(chart: Any) -> Chart:
    import altair

    # The default refuses over 5,000 rows; others write files that no reader would have.
    with altair.data_transformers.enable("default", max_rows=None):
        spec = json.loads(_within_limit(json.dumps(chart.to_dict(), default=str)))
    title = spec.get("title", "")
    title = title.get("text", "") if isinstance(title, dict) else title
    picture = None
    if importlib.util.find_spec("vl_convert"):
        import vl_convert

        picture = smaller(vl_convert.vegalite_to_png(spec, scale=1.5, allowed_base_urls=[]))
    mime = f"application/vnd.vegalite.{altair.SCHEMA_VERSION.partition('.')[0]}+json"
    title = " ".join(title) if isinstance(title, list) else str(title)
    return Chart(title, _signature(_leaves(spec)), picture, {mime: spec})


def _within_limit(text: str) -> str:
    if len(text) > MAX_DATA_CHARACTERS:
        raise ValueError(
            f"the chart holds {len(text) / 1e6:.1f} MB of data, and the limit is "
            f"{MAX_DATA_CHARACTERS / 1e6:g} MB. Aggregate or sample it, or use matplotlib."
        )
    return text


def smaller(picture: bytes) -> bytes:
    """An image file as a PNG within the limits."""
    from PIL import Image

    return _bounded(Image.open(io.BytesIO(picture)))


def _bounded(image: Any) -> bytes:
    from PIL import Image

    if image.mode.startswith(("I", "F")):  # a plain conversion would clip these to white
        image = image.convert("F")
        low, high = image.getextrema()
        image = image.point(lambda value: (value - low) * (255 / (high - low or 1)))
    image, side = image.convert("RGBA"), plots.MAX_PIXELS
    while True:
        image.thumbnail((side, side), Image.Resampling.LANCZOS)
        image.save(stream := io.BytesIO(), "PNG")
        if stream.tell() <= plots.MAX_BYTES:
            return stream.getvalue()
        side = int(max(image.size) * 0.7)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from _leaves(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield _GENERATED_NAME.sub("", value) if isinstance(value, str) else value


def _signature(pieces: Iterable[Any]) -> str:
    hashed = hashlib.sha256()
    for piece in pieces:
        if is_a(piece, "numpy", "ndarray") and piece.dtype.kind in "fiub":
            import numpy

            numbers = numpy.ma.filled(piece.astype(float), 0).round(12) + 0.0  # no -0.0
            fractions, exponents = numpy.frexp(numpy.nan_to_num(numbers))
            rounded = numpy.ldexp((fractions * 2**_KEPT_BITS).round(), exponents - _KEPT_BITS)
            hashed.update(rounded.tobytes())
        else:
            piece = piece.tolist() if is_a(piece, "numpy", "ndarray") else piece
            hashed.update(ascii(f"{piece:.5g}" if isinstance(piece, float) else piece).encode())
    return f"a chart, digest {hashed.hexdigest()[:8]}"
