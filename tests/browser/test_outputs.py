"""Charts and sanitised outputs in JupyterLab, in a saved notebook, and in a memo."""

import pytest
from playwright.sync_api import expect

from nbsubagents.schema.outputs import PLOTLY

pytestmark = [pytest.mark.browser, pytest.mark.timeout(300)]

SETUP = '''
rows = list(range(2000))
code = """
import matplotlib.pyplot as plt, plotly.express as px
fig, ax = plt.subplots()
ax.plot(rows)
points = px.scatter(y=rows)
display({"text/html": "<b>kept</b><img src=away onerror='window.ran = 1'>"}, raw=True)
"""
painter = nbs.ScriptedModel([{"calls": [{"Python": {"code": code}}]}, "`=fig`\\n\\n`=points`"])
'''


def test_charts_are_visible_on_the_card_beside_it_and_in_the_memo(notebook, tmp_path):
    notebook.run(SETUP)
    output = notebook.start(
        "%%agent --model painter --share rows --allow Python --name drawing\nDraw."
    )
    expect(output.locator(".nbs-prose img")).to_be_visible(timeout=90_000)
    expect(output.locator(".js-plotly-plot")).to_be_visible(timeout=90_000)
    (cell,) = (cell for cell in notebook.save()["cells"] if "%%agent" in "".join(cell["source"]))
    card, _emptied_still, chart = (output["data"] for output in cell["outputs"])
    assert "data:image/png;base64," in "".join(card["text/html"])
    assert PLOTLY in chart
    assert notebook.page.evaluate("window.ran") is None

    memo = tmp_path / "memo.html"
    expect(notebook.run(f"drawing.report.to_html({str(memo)!r})")).to_contain_text("memo.html")
    page, requests = notebook.page.context.browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(memo.as_uri(), timeout=90_000)
    expect(page.locator("figure img")).to_be_visible()
    expect(page.locator("figure .point")).to_have_count(2000)
    assert [url for url in requests if not url.startswith("data:")] == [memo.as_uri()]
    page.close()
