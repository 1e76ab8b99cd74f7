"""Figures that open to their code, and code that comes back as a cell."""

from playwright.sync_api import expect

from tests.browser.lab import button

SETUP = """
rows = [3, 4, 5]
work = {"calls": [{"Python": {"code": "total = sum(rows)\\ndef double(n):\\n    return 2 * n"}}]}
adder = nbs.ScriptedModel([work, "The total is [12]`=total`, over [3]`=len(rows)` rows."])
"""


def sources(notebook):
    return ["".join(cell["source"]) for cell in notebook.save()["cells"]]


def test_a_figure_opens_to_its_code_and_made_code_is_inserted_once(notebook):
    notebook.run(SETUP)
    card = notebook.run("%agent --model adder --share rows --make double --name adding Add.")
    behind = card.locator(".nbs-behind")
    expect(behind.first).to_be_hidden()
    card.locator(".nbs-shown").first.click()
    expect(behind.first).to_be_visible()
    expect(behind.first).to_contain_text("total = sum(rows)")
    expect(behind.last).to_be_hidden()

    button(card, "Insert the code as a cell").click()
    expect(notebook.page.locator(".jp-Cell-inputArea").last).to_contain_text("def double(n):")
    assert sources(notebook)[-1].startswith("# Rebuilds `double`")

    asking = notebook.run('adding.to_cell("total")')
    expect(asking.locator("code")).to_contain_text("total = sum(rows)")
    notebook.run('adding.to_cell("total")')
    assert sum("# Rebuilds `total`" in source for source in sources(notebook)) == 1
