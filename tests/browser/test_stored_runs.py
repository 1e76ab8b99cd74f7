"""The list of stored runs in JupyterLab. The model is scripted."""

import pytest
from playwright.sync_api import expect

from tests.jupyter.scripts import HOLD, SETUP

pytestmark = pytest.mark.browser


def test_after_a_restart_runs_are_found_and_a_row_opens_to_its_card(notebook):
    notebook.run("%agent --name prices answer what plums cost")
    notebook.run("%agent --allow Python trap the reader, if you can")
    notebook.run("%agent --name shops --each range(3,9) sort the shelves")
    notebook.run(HOLD)
    notebook.start("os._exit(1)")
    notebook.page.get_by_role("button", name="Ok").click()
    notebook.await_idle()
    notebook.run(SETUP)
    expect(notebook.run("%agents")).to_contain_text("To resume it: %agents tell job Go on.")
    listed = notebook.run("%agents list")
    expect(listed.locator(".nbs-stored")).to_have_count(6)
    card = listed.locator("details", has_text="prices").locator(".nbs-prose")
    expect(card).to_be_hidden()
    listed.locator(".nbs-stored", has_text="prices").click()
    expect(card).to_be_visible()
    assert notebook.page.evaluate("window.hacked") is None
