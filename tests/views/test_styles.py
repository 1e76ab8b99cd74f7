import re

from nbsubagents.views.card import card_bundle
from nbsubagents.views.listings.tables import table_bundle
from nbsubagents.views.styles import sheets, styles_for
from tests.views.states import Page, claim, finish, start


def css_of(bundle):
    [css] = re.findall("<style>(.*?)</style>", bundle["text/html"])
    return css


def test_a_saved_view_carries_only_the_rules_that_it_uses():
    card = css_of(card_bundle(finish(claim(start(), "Yes.", code="x"), "Found.")))
    table = css_of(table_bundle("Types", ["Name"], [["a"]]))
    assert ".nbs-reproduced" in card
    assert not re.search(r"nbs-(contradicted|row|log|table)", card)
    assert len(table) < len(card) < len(sheets("card", "tree")) * 0.6


def test_each_selection_of_rules_applies_only_to_its_own_view():
    scopes = {styles_for(html)[0] for html in ("<p>a</p>", "<p>b</p>", "<pre>a</pre>")}
    assert len(scopes) == 2
    bundle = card_bundle(finish(start(), "Found."))
    scope = Page(bundle["text/html"]).all("div")[0]["class"].split()[1]
    assert css_of(bundle).startswith(f"div.nbsubagents.{scope}{{")
