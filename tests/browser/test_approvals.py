"""An answer reaches the request that it was meant for, or the user is told that it did not."""

import pytest
from playwright.sync_api import expect

from tests.browser.lab import button
from tests.support.api import call

pytestmark = [pytest.mark.browser, pytest.mark.timeout(300)]

WRITER = "--tools Write --permission-mode default"


def writes(api, brief, *names):
    api.on(brief, *([call("Write", file_path=name, content="x")] for name in names), "Over.")


def written(notebook):
    return sorted(path.name for path in notebook.path.parent.glob("*.txt"))


def busy_until(name):
    return f"while not os.path.exists({name!r}): time.sleep(0.05)"


def choice(card, label):
    """The button of the request that is open."""
    return button(card.locator(".nbs-approval"), label)


def await_request(card, name):
    expect(card.locator(".nbs-approval")).to_contain_text(name)
    expect(choice(card, "Deny")).to_be_enabled()


def test_clicks_during_busy_cells_are_acknowledged_and_the_last_wins(served, api):
    writes(api, "save", "a.txt", "b.txt")
    card = served.run(f"%spawn {WRITER} save both")
    tree = served.run("%agents")
    await_request(card, "a.txt")
    served.start(busy_until("one"))
    expect(card).to_contain_text("A cell is running.")
    choice(card, "Allow once").click()
    expect(card.get_by_text("You can choose again")).to_be_visible()
    # The kernel hears the first click, then this cell, and only then the second click.
    second = served.start(f"print('begun', flush=True)\n{busy_until('two')}")
    choice(card, "Deny").click()
    expect(card.locator(".mod-active")).to_have_text("Deny")
    served.path.with_name("one").touch()
    expect(second).to_contain_text("begun")
    served.path.with_name("two").touch()

    await_request(card, "b.txt")
    await_request(tree, "b.txt")
    served.start(busy_until("three"))
    expect(card).to_contain_text("A cell is running.")
    choice(card, "Deny").click()
    choice(tree, "Allow once").click()
    served.path.with_name("three").touch()
    expect(card.locator(".nbs-prose")).to_have_text("Over.")
    assert written(served) == ["b.txt"]


def test_a_second_click_or_key_approves_nothing_and_the_keyboard_keeps_its_place(served, api):
    writes(api, "save", "a.txt", "b.txt", "c.txt", "d.txt")
    keys = served.page.keyboard
    card = served.run(f"%spawn {WRITER} save all")
    await_request(card, "a.txt")
    # The worst double click: it lands on the next button, wherever that is, once it is there.
    card.evaluate(
        """card => new MutationObserver((_, observer) => {
            const request = [...card.querySelectorAll(".nbs-approval")].pop();
            const allow = request?.querySelector("button");
            if (!allow || !request.innerText.includes("b.txt")) return;
            observer.disconnect();
            allow.click();
            window.clickedAgain = true;
        }).observe(card, {childList: true, subtree: true})"""
    )
    choice(card, "Allow once").click()
    served.page.wait_for_function("window.clickedAgain")
    await_request(card, "b.txt")
    choice(card, "Deny").press("Enter")
    await_request(card, "c.txt")
    for key in ("Tab", "Tab", "Enter"):  # to the diff, and on to the first button
        keys.press(key)
    await_request(card, "d.txt")
    expect(button(card.locator(".nbs-answered"), "Allow once")).to_be_focused()
    keys.press("Enter")  # once too often
    choice(card, "Deny").click()
    expect(card.locator(".nbs-prose")).to_have_text("Over.")
    assert written(served) == ["a.txt", "c.txt"]


def test_a_prompt_ends_with_its_run_and_its_box_answers_no_other(served, api):
    writes(api, "early", "early.txt")
    writes(api, "late", "late.txt")
    served.run(f"%agent {WRITER} warm up")
    served.start(busy_until("go"))  # JupyterLab queues no cell once a prompt is showing
    early = served.start(f"%agent {WRITER} --timeout 6 early")
    late = served.start(f"%agent {WRITER} late")
    expect(late.locator("..").locator(".jp-InputPrompt")).to_contain_text("*")
    served.path.with_name("go").touch()
    expect(early.locator(".jp-Stdin-input")).to_be_visible()
    expect(early).to_contain_text("was withdrawn, because its run has ended")
    expect(early.locator(".nbs-question:visible")).to_have_count(0)
    served.await_end(early)
    expect(late.locator(".jp-Stdin-input")).to_be_visible()
    for cell, typed in ((early, "y"), (late, "n")):
        cell.locator(".jp-Stdin-input").fill(typed)
        cell.locator(".jp-Stdin-input").press("Enter")
    expect(late).to_contain_text("1 call denied")
    assert written(served) == []
    expect(served.run("6 * 7")).to_contain_text("42")
