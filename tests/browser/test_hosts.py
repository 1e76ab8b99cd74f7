"""Views drawn in JupyterLab, then moved to pages that imitate other hosts."""

import pytest
from playwright.sync_api import expect

from tests.browser.contrast import faint_text
from tests.browser.hosts import HOSTS, page_of
from tests.browser.lab import Notebook, button
from tests.jupyter.scripts import SETUP

pytestmark = [pytest.mark.browser, pytest.mark.timeout(300)]

TONES = "red orange blue cyan green purple yellow pink grey"
EVERY_TONE = f"""
from IPython.display import HTML
from nbsubagents.views.render import fragment
from nbsubagents.views.styles import styles_for
body = '<div class="nbs-card">' + fragment("parts", "badges", {TONES.split()!r}) + "</div>"
scope, css = styles_for(body)
HTML(f'<div class="nbsubagents {{scope}}"><style>{{css}}</style>{{body}}</div>')
"""
WIDGET_STYLES = """[...document.styleSheets].flatMap(sheet => [...sheet.cssRules])
    .filter(rule => !rule.selectorText?.includes("nbs-"))
    .map(rule => rule.cssText)
    .filter(text => /jupyter-widget|jupyter-button/.test(text)).join("")"""


@pytest.fixture(scope="module")
def views(lab):
    """The HTML of the saved views, and of the live ones with the styles of ipywidgets."""
    notebook = Notebook(*lab, "hosts")
    notebook.run(SETUP)
    card = notebook.run("%spawn trap")
    button(card, "Deny").click()
    expect(card.locator(".nbs-prose")).to_be_visible()
    cells = ["%agents", "%agents usage", "%agent --preview answer me", EVERY_TONE]
    saved = [card, *map(notebook.run, cells)]
    live = [notebook.run("%spawn compute"), notebook.run("%agents")]
    for view in live:
        expect(button(view, "Deny")).to_be_enabled()

    def html(cell):
        return cell.locator(".nbsubagents").first.evaluate("view => view.outerHTML")

    styles = f"<style>{notebook.page.evaluate(WIDGET_STYLES)}</style>"
    found = [styles, *map(html, saved)], list(map(html, live))
    notebook.close()
    return found


@pytest.mark.parametrize("host", HOSTS)
def test_every_view_can_be_read_and_follows_the_theme(lab, views, host, tmp_path):
    with lab[0].context.browser.new_page(viewport={"width": 940, "height": 600}) as page:
        page.set_content(page_of(host, *views))
        page.screenshot(path=tmp_path / f"{host}.png", full_page=True)
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        expect(page.locator("body > .nbsubagents, body > * > .nbsubagents")).to_have_count(7)
        assert faint_text(page.locator("body")) == []
        dark = HOSTS[host][-1]
        for view in page.locator(".nbsubagents").all():
            expect(view).to_have_css("color-scheme", "dark" if dark else "light")
        if host.startswith("vs-code"):
            behind = page.locator(".cell-output-ipywidget-background").first
            expect(behind).to_have_css("background-color", "rgba(0, 0, 0, 0)")
