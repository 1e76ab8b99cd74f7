"""Figures that open to their code, and code that comes back as a cell."""

import pytest
from playwright.sync_api import expect

from tests.browser.lab import button, until

pytestmark = [pytest.mark.browser, pytest.mark.timeout(300)]

SETUP = """
rows = [3, 4, 5]
work = {"calls": [{"Python": {"code": "total = sum(rows)\\ndef double(n):\\n    return 2 * n"}}]}
adder = nbs.ScriptedModel([work, "The total is [12]`=total`, over [3]`=len(rows)` rows."])
"""


def sources(notebook):
    return ["".join(cell["source"]) for cell in notebook.save()["cells"]]


def test_a_figure_opens_to_its_code_and_made_code_is_inserted_once(notebook):
    notebook.run(SETUP)
    card = notebook.run(
        "%agent --model adder --share rows --make double --name adding --allow Python Add."
    )
    behind = card.locator(".nbs-behind")
    expect(behind.first).to_be_hidden()
    card.locator(".nbs-shown").first.click()
    expect(behind.first).to_be_visible()
    expect(behind.first).to_contain_text("total = sum(rows)")
    expect(behind.last).to_be_hidden()

    button(card, "Insert the code as a cell").click(delay=400)
    expect(behind.first).to_be_hidden(timeout=10_000)
    expect(notebook.page.locator(".jp-Cell-inputArea").last).to_contain_text("def double(n):")
    assert sources(notebook)[-1].startswith("# Rebuilds `double`")

    asking = notebook.run('adding.to_cell("total")')
    expect(asking.locator("code")).to_contain_text("total = sum(rows)")
    notebook.run('adding.to_cell("total")')
    assert sum("# Rebuilds `total`" in source for source in sources(notebook)) == 1


def test_fix_shows_a_diff_and_inserts_the_mended_cell_once(notebook):
    mended = "mean = sum(rows) / len(rows)\nprint(mean)"
    reply = f"A list has no `size`.\n\n```python\n{mended}\n```"
    notebook.run(f"rows = [3, 4, 5]\nmender = nbs.ScriptedModel([{reply!r}])")
    notebook.run("mean = sum(rows) / rows.size\nprint(mean)")
    card = notebook.run("%fix --model mender --allow Python")
    expect(card).to_contain_text("ran with no error")
    expect(card.locator(".nbs-removed")).to_contain_text("rows.size")
    expect(card.locator(".nbs-added")).to_contain_text("len(rows)")
    assert sources(notebook)[-2:] == ["%fix --model mender --allow Python", mended]

    again = notebook.run("%fix --model mender --allow Python")
    expect(again).to_contain_text("it was not inserted")
    assert sources(notebook).count(mended) == 1

    again.get_by_text("Mended cell", exact=True).click()
    button(again, "Insert the code as a cell").click()
    until(lambda: sources(notebook).count(mended) == 2)
