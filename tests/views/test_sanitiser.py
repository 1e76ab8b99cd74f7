"""Nothing that agent code displayed may run a script or make a request."""

import pytest
from pydantic import ValidationError

from nbsubagents.schema.outputs import PLOTLY, OutputFile, Shown
from nbsubagents.views.text.sanitiser import safe_bundle, safe_html

VEGA = "application/vnd.vegalite.v5+json"
AWAY = "http://localhost/away"


@pytest.mark.parametrize(
    "html",
    [
        "<script>away()</script>",
        "<p onclick='away()'></p>",
        f"<img src='{AWAY}'><img src='/away'><img srcset='{AWAY}'>",
        "<a href='javascript:away()'></a><a href='data:text/html,away'></a>",
        f"<iframe src='{AWAY}'></iframe><object data='{AWAY}'></object>",
        f"<link rel=stylesheet href='{AWAY}'><style>@import '{AWAY}'; p {{color: red}}</style>",
        f"<style>p {{background: url({AWAY})}}</style><p></p>",
        f"<p style='background: u\\72l({AWAY})'></p>",
        f"<p style='background: image-set(\"{AWAY}\" 1x)'></p>",
        "<p style='position: fixed; font-family: away' class=away id=away></p>",
        "<button data-commandlinker-command='away'></button>",
        f"<svg><image href='{AWAY}'/></svg><meta http-equiv=refresh content='0;{AWAY}'>",
    ],
)
def test_html_loses_what_is_active_and_keeps_its_text(html):
    clean = safe_html(f"<b>kept</b>{html}")
    assert "<b>kept</b>" in clean
    assert "away" not in clean


@pytest.mark.parametrize(
    ("mime", "spec", "is_kept"),
    [
        (VEGA, {"mark": "bar", "datasets": {"d": [{"url": "a column"}]}}, True),
        (VEGA, {"mark": "bar", "data": {"url": AWAY}}, False),
        (VEGA, {"layer": [{"mark": "image", "encoding": {"url": {"field": "u"}}}]}, False),
        (VEGA, {"mark": "bar", "usermeta": {"embedOptions": {"config": AWAY}}}, False),
        (PLOTLY, {"data": [{"type": "sankey", "link": {"source": [0]}}]}, True),
        (PLOTLY, {"layout": {"template": {"data": {"x": [{"type": "scattergeo"}]}}}}, True),
        (PLOTLY, {"data": [{"type": "scattermap"}]}, False),
        (PLOTLY, {"data": [{"type": "image", "source": AWAY}]}, False),
        (PLOTLY, {"layout": {"template": {"layout": {"images": [{"source": AWAY}]}}}}, False),
        (PLOTLY, {"layout": {"updatemenus": [{"args": ["images[0].source", AWAY]}]}}, False),
    ],
)
def test_a_chart_that_would_fetch_something_is_left_out(mime, spec, is_kept):
    assert (mime in safe_bundle(Shown(data={mime: spec}))) == is_kept


def test_a_picture_is_only_base64_and_a_drawing_is_only_an_image():
    forged = Shown(data={"image/png": '"><script>', "image/svg+xml": "<svg onload=x()/>"})
    bundle = safe_bundle(forged)
    assert bundle.keys() == {"text/html", "text/plain"}
    assert bundle["text/html"].startswith('<img src="data:image/svg+xml;base64,')


@pytest.mark.parametrize("name", ["../a", "/a", "a//b", "C:a", "a\\b", "nul.txt", ".git/config"])
def test_a_stored_name_cannot_lead_out_of_its_folder(name):
    with pytest.raises(ValidationError):
        OutputFile(name=name, blob="0" * 32)
