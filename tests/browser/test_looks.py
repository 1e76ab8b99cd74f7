import pytest
from playwright.sync_api import expect

from nbsubagents.views.styles import LIVE, sheets
from tests.browser.contrast import faint_text
from tests.browser.lab import button

pytestmark = [pytest.mark.browser, pytest.mark.timeout(300)]

OVERFLOW = (
    "view => [...view.querySelectorAll('.nbs-card')].some(e => e.scrollWidth > e.clientWidth)"
)
# The elements that look different once the view has every rule, and not only its own selection.
CHANGED_BY = """(view, [css, live]) => {
    const root = view.querySelector(".nbsubagents");
    const elements = [root, ...root.querySelectorAll("*")];
    root.querySelectorAll("details").forEach(fold => fold.open = true);
    const names = [...new Set(css.match(/(?<=[{;])[a-z-]+(?=:)/g))];
    const look = e => [null, "::before", "::after"].map(part => getComputedStyle(e, part))
        .flatMap(style => names.map(name => style.getPropertyValue(name))).join();
    const before = elements.map(look);
    root.querySelector("style").textContent = css;
    root.className = `nbsubagents ${live}`;
    return elements.filter((e, index) => look(e) != before[index]).map(e => e.outerHTML);
}"""


def test_views_are_legible_in_both_themes_when_narrow_and_when_untrusted(notebook):
    card = notebook.run("%spawn trap")
    button(card, "Deny").click()
    expect(card.locator(".nbs-prose")).to_be_visible()
    saved = [card, notebook.run("%agents"), notebook.run("%agents usage")]
    live = [notebook.run("%spawn compute"), notebook.run("%agents")]
    for view in live:
        expect(button(view, "Deny")).to_be_enabled()
    size = notebook.page.viewport_size
    try:
        for theme in ("Dark", "Light"):
            notebook.set_theme(theme)
            assert [faint_text(view) for view in saved + live] == [[]] * 5, theme
            expect(card.locator(".nbsubagents")).to_have_css("color-scheme", theme.lower())
        notebook.page.set_viewport_size(size | {"width": 480})
        expect(live[1].locator(".nbs-detail").first).to_be_hidden()
        assert [view.evaluate(OVERFLOW) for view in saved + live] == [False] * 5
    finally:
        notebook.page.set_viewport_size(size)
    expect(live[1].locator(".nbs-detail").first).to_be_visible()
    for view in saved:
        assert view.evaluate(CHANGED_BY, [sheets("card", "tree"), LIVE]) == []

    notebook.close()
    notebook.distrust()
    notebook.open()
    expect(card.locator(".nbs-prose")).to_contain_text("Between $5")
    expect(card.locator("style, mjx-container")).to_have_count(0)
    expect(card.locator(".nbs-card")).to_have_css("border-top-style", "solid")
    card.locator("summary", has_text="What it did").click()
    expect(card.get_by_text("The user denied this call.").first).to_be_visible()
