"""A message reaches its run, or the card says that it did not. The replies are scripted."""

import pytest
from playwright.sync_api import expect

from tests.browser.lab import button
from tests.jupyter.scripts import HOLD

pytestmark = [pytest.mark.browser, pytest.mark.timeout(300)]

LATER = """
turns = ["Nothing yet.", {"calls": [{"Python": {"code": "6 * 7"}}]}, "Worked out."]
later = nbs.ScriptedModel([{"brief": "rest", "turns": turns}])
"""


def test_a_late_message_is_kept_and_a_resumed_run_shows_its_approval(notebook):
    card = notebook.run(HOLD)
    box = card.get_by_placeholder("Tell it something")
    expect(box).to_be_visible()
    busy = notebook.start(
        'while not os.path.exists("go"): time.sleep(0.05)\nopened.set()\njob.wait()\ntime.sleep(1)'
    )
    expect(card).to_contain_text("A cell is running.")
    box.fill("Only Europe")
    box.press("Enter")
    notebook.path.with_name("go").touch()
    notebook.await_end(busy)
    expect(card).to_contain_text("Your message was not delivered")
    expect(card).to_contain_text("Only Europe")
    expect(card).not_to_contain_text("You told it")

    notebook.run(LATER)
    first = notebook.run("%%agent --model later --name idle\nrest")
    second = notebook.run("idle.tell('Now work.');")
    button(second, "Allow once").click()
    expect(second.locator(".nbs-prose")).to_have_text("Worked out.")
    expect(first.locator(".nbs-prose")).to_have_text("Nothing yet.")
