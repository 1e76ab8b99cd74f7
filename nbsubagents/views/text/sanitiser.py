"""What agent code displayed, in forms that run none of its scripts and fetch nothing.

A journal may come from someone else, so this is done each time that an output is read.
"""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from nbsubagents.schema.base import Json
from nbsubagents.schema.outputs import PLOTLY, Shown
from nbsubagents.schema.text import encodable
from nbsubagents.views.text.inert import clip, visible

MAX_HTML_CHARACTERS = 500_000
# How each kind of picture starts, in base64.
PICTURES = {"image/png": "iVBORw0KGgo", "image/jpeg": "/9j/"}

_BASE64 = re.compile(r"[A-Za-z0-9+/]+={0,2}")
_VEGA_LITE = re.compile(r"application/vnd\.vegalite\.v\d{1,2}\+json")
_EMBEDDED_IMAGE = re.compile(r"data:image/(png|jpeg|gif|webp|svg\+xml);base64,[\w+/=\s]+")
_TAGS = (
    "a abbr b blockquote br caption code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i img "
    "ins kbd li mark ol p pre s small span strong sub summary sup table tbody td tfoot th thead tr "
    "u ul"
)
_ATTRIBUTES = {
    "*": {"style"},
    "a": {"href"},
    "img": {"src", "alt", "width", "height"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
# Nothing here can move an element out of its box, to cover the card's own words.
_STYLES = (
    "background background-color border border-bottom border-collapse border-left border-right "
    "border-top caption-side color font-size font-style font-weight padding text-align "
    "text-decoration vertical-align white-space width"
)
_CSS_FUNCTION = re.compile(r"([\w-]*)\(")
_COLOURS = {"rgb", "rgba", "hsl", "hsla", "linear-gradient"}
# The parts of a chart's description that make a browser fetch something.
_VEGA_FETCHES = re.compile(r"url|href|usermeta")
_PLOTLY_FETCHES = re.compile(r"(.*\.)?(images|geojson|layers)\b.*")
_PLOTLY_MAPS = re.compile(r"scatter(geo|map\w*)|choropleth\w*|densitymap\w*")


def safe_bundle(shown: Shown) -> Json:
    """A MIME bundle that any notebook may display. It always has "text/plain"."""
    data = shown.data
    bundle: Json = {}
    for picture in (form for mime, form in data.items() if mime.startswith("image/")):
        if isinstance(picture, str) and _BASE64.fullmatch(picture):
            bundle |= {
                mime: picture for mime, start in PICTURES.items() if picture.startswith(start)
            }
    if not bundle and (html := _html_of(data)):
        bundle["text/html"] = html
    text = data.get("text/plain")
    named = f"Chart: {shown.title}" if shown.title else "Chart"
    text = text if isinstance(text, str) else named if shown.kind == "chart" else ""
    if not bundle and "application/json" in data:
        text = json.dumps(data["application/json"], indent=1, ensure_ascii=False)
    elif not bundle and isinstance(data.get("text/latex"), str):
        text = data["text/latex"]
    return {**_chart_data(data), **bundle, "text/plain": visible(clip(text, 4000))}


def chart_mime(data: Json) -> str | None:
    """The type under which a bundle describes a plotly or Vega-Lite chart."""
    return next((mime for mime in data if mime == PLOTLY or _VEGA_LITE.fullmatch(mime)), None)


def safe_html(html: str) -> str:
    """Text, tables and embedded images, with their colours."""
    import css_inline
    import nh3

    html = encodable(html)
    if "<style" in html:  # a Styler keeps its colours there
        with suppress(ValueError):  # then the styles are lost, and the rest is still shown
            html = css_inline.CSSInliner(load_remote_stylesheets=False).inline(html)
    clean = nh3.clean(
        html,
        tags=set(_TAGS.split()),
        attributes=_ATTRIBUTES,
        attribute_filter=_attribute,
        filter_style_properties=set(_STYLES.split()),
        url_schemes={"http", "https", "data"},
    )
    return clean.strip()


def _attribute(_tag: str, name: str, value: str) -> str | None:
    match name:
        case "src":
            return value if _EMBEDDED_IMAGE.fullmatch(value) else None
        case "href":
            return value if value.startswith(("https://", "http://")) else None
        case "style":
            plain = "\\" not in value and _COLOURS.issuperset(_CSS_FUNCTION.findall(value))
            return value if plain else None
    return value


def _html_of(data: Json) -> str:
    forms = {
        mime: form
        for mime, form in data.items()
        if isinstance(form, str) and len(form) <= MAX_HTML_CHARACTERS
    }
    if svg := forms.get("image/svg+xml"):  # in an <img>, a browser runs and fetches nothing
        encoded = base64.b64encode(encodable(svg).encode()).decode()
        return f'<img src="data:image/svg+xml;base64,{encoded}" alt="A drawing by the agent">'
    if markdown := forms.get("text/markdown"):
        from nbsubagents.views.text.prose import to_html

        return str(to_html(markdown))
    html = safe_html(forms["text/html"]) if "text/html" in forms else ""
    has_content = re.sub(r"<[^>]*>", "", html).strip() or " src=" in html
    return html if has_content else ""


def _chart_data(data: Json) -> Json:
    mime = chart_mime(data)
    if mime is None or not isinstance(spec := data[mime], dict):
        return {}
    if mime == PLOTLY:
        spec = {key: spec[key] for key in ("data", "layout", "frames") if key in spec}
    fetches = _plotly_fetches if mime == PLOTLY else _vega_fetches
    return {} if any(fetches(*entry) for entry in _entries(spec)) else {mime: spec}


def _entries(spec: Json) -> Iterator[tuple[tuple[str, ...], object]]:
    """Each value in a chart's description, with the keys that lead to it."""
    waiting: list[tuple[tuple[str, ...], object]] = [((), spec)]
    while waiting:
        keys, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [((*keys, key), inner) for key, inner in value.items()]
        elif isinstance(value, list):
            waiting += [(keys, inner) for inner in value]
        else:
            yield keys, value


def _vega_fetches(keys: tuple[str, ...], value: object) -> bool:
    if keys[0] == "datasets":  # a column may have any name
        return False
    return any(map(_VEGA_FETCHES.fullmatch, keys)) or (value == "image" and "mark" in keys)


def _plotly_fetches(keys: tuple[str, ...], value: object) -> bool:
    text = value if isinstance(value, str) else ""
    # A template has defaults for maps, which do not make one. A button can set any property.
    sets_type = keys[-1] in ("type", "args", "args2") and "template" not in keys
    return bool(
        any(map(_PLOTLY_FETCHES.fullmatch, keys))
        or (sets_type and _PLOTLY_MAPS.fullmatch(text))
        or (keys[-1].startswith("args") and (text == "source" or _PLOTLY_FETCHES.fullmatch(text)))
        or (keys[-1] == "source" and text and not _EMBEDDED_IMAGE.fullmatch(text))
        or "url(" in text.lower()
    )
