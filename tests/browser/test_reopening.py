"""A notebook that is saved, closed or reloaded while a reply is streaming."""

import json
import threading

import nbformat
import pytest
from nbconvert import HTMLExporter, MarkdownExporter
from playwright.sync_api import expect

from tests.browser.lab import button, until
from tests.support.api import Turn, call, text
from tests.views.states import Page

pytestmark = [pytest.mark.browser, pytest.mark.timeout(300)]

SO_FAR = "North leads on revenue."
# The server holds back the last piece of a text.
ANSWER = f"{SO_FAR} The other regions are well behind it, and none is closing the gap."


@pytest.fixture
def finish(api):
    hold = threading.Event()
    api.on("regions", [call("Glob", pattern="*.csv")], Turn([text(ANSWER)], hold=hold))
    return hold.set


def save_mid_run(notebook, source="%spawn --name job Compare the regions", words=SO_FAR):
    card = notebook.run(source)
    expect(card.locator(".nbs-live")).to_contain_text(words)
    until(lambda: words in json.dumps(notebook.save()["cells"][-1]["outputs"]))
    expect(card.locator(".nbs-head:visible")).to_have_count(1)
    return card


def expect_saved_work(card, words):
    # The widget's own complaint comes late, and only then can it be seen to be out of sight.
    expect(card.get_by_text("model not found")).to_be_attached()
    expect(card.get_by_text("model not found")).to_be_hidden()
    expect(card.locator(".nbs-card:visible").first).to_contain_text(words)


def run_its_command(notebook, card):
    command = card.locator("code:visible", has_text="%agents").first.inner_text()
    return notebook.run(f"%load_ext nbsubagents\n{command}")


def test_a_card_a_batch_and_the_tree_saved_mid_run_and_opened_with_a_new_kernel(served, finish):
    card = save_mid_run(served)
    launch = '%spawn --name shops --each ["north","south"] Compare the regions'
    lists = [save_mid_run(served, source, "shops") for source in (launch, "%agents")]
    served.close()
    saved = nbformat.read(served.path, 4)
    for exporter in (HTMLExporter, MarkdownExporter):
        page = Page(exporter(exclude_input=True).from_notebook_node(saved)[0]).text
        assert SO_FAR in page
    served.open()
    expect_saved_work(card, SO_FAR)
    for view in lists:
        expect_saved_work(view, "shops")
    expect(run_its_command(served, card)).to_contain_text("Partial:")
    expect(run_its_command(served, lists[0])).to_contain_text("shops[1]")

    served.close()
    served.distrust()
    served.open()
    expect(card).to_contain_text(SO_FAR, use_inner_text=True)
    expect(card).to_contain_text("%agents show", use_inner_text=True)
    expect(card).not_to_contain_text("model not found")


def test_closed_and_reloaded_mid_run_then_finished_saved_and_opened(served, finish):
    card = save_mid_run(served)
    served.leave()
    served.open()
    expect(button(card, "Stop")).to_be_visible()
    expect(card.locator(".nbs-head:visible")).to_have_count(1)
    served.reload_page()
    expect(button(card, "Stop")).to_be_visible()

    served.leave()
    finish()
    journal = next(served.path.parent.rglob("runs/*.jsonl"))
    until(lambda: '"type":"finished"' in journal.read_text())
    served.open()
    expect(card.locator(".nbs-prose:visible")).to_have_text(ANSWER)
    expect(card).to_contain_text("saves an earlier drawing", use_inner_text=True)
    served.close()
    served.open()
    expect_saved_work(card, SO_FAR)
    expect(run_its_command(served, card).locator(".nbs-prose")).to_have_text(ANSWER)


def test_stop_keeps_the_words_that_were_on_the_screen(served, finish):
    card = served.run("%spawn --name job Compare the regions")
    expect(card.locator(".nbs-live .nbs-stream")).to_contain_text(SO_FAR)
    button(card, "Stop").click()
    expect(card).to_contain_text("Partial: this run was stopped.")
    expect(card.locator(".nbs-prose:visible")).to_contain_text(SO_FAR)
