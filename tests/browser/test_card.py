import json

import pytest
from playwright.sync_api import expect

from tests.browser.lab import button, live_part, until
from tests.jupyter.scripts import HOLD, HOSTILE

pytestmark = [pytest.mark.browser, pytest.mark.timeout(300)]

BUSY = 'while not os.path.exists("go"): time.sleep(0.05)'


def release(notebook):
    notebook.path.with_name("go").touch()


def await_redraw(card):
    figures = live_part(card).locator(".nbs-head + p")
    expect(figures).not_to_have_text(figures.inner_text())


def test_a_background_run_streams_and_finishes_while_another_cell_runs(notebook):
    talking = notebook.run("%spawn talk on")
    holding = notebook.run(HOLD)
    busy = notebook.start(f"{BUSY}\nopened.set()\nos.remove('go')\n{BUSY}\nprint('mine')")
    expect(holding).to_contain_text("A cell is running.")
    stream = live_part(talking).locator(".nbs-stream")
    expect(stream).to_contain_text("word word")
    await_redraw(talking)
    release(notebook)
    expect(holding.locator(".nbs-prose")).to_have_text("It held.")
    until(lambda: not notebook.path.with_name("go").exists())
    release(notebook)
    expect(busy.locator(".jp-OutputArea-output")).to_have_text("mine")


def test_a_steered_run_is_saved_and_shown_again_after_a_restart(notebook):
    card = notebook.run(HOLD)
    box = card.get_by_placeholder("Tell it something")
    live_part(card).locator("summary", has_text="Brief").click()
    box.press_sequentially("Only Europe")
    await_redraw(card)
    expect(box).to_be_focused()
    expect(box).to_have_value("Only Europe")
    expect(card.locator("details[open]")).to_have_count(1)
    box.press("Enter")
    expect(card).to_contain_text("Sent for its next turn: Only Europe")
    expect(box).to_have_value("")
    box.fill("In euros")
    button(card, "Send").click()
    expect(card).to_contain_text("Sent for its next turn: In euros")
    notebook.run("opened.set()")
    expect(card.locator(".jupyter-widgets")).to_have_count(0)
    told = ["You told it: Only Europe", "You told it: In euros"]
    expect(card.locator(".nbs-told")).to_have_text(told)
    notebook.run("from ipywidgets.widgets.widget import _instances as widgets")
    until(lambda: "open: 0" in notebook.run("print('open:', len(widgets))").inner_text())

    assert "widget-view" not in json.dumps(notebook.save())
    notebook.restart_kernel()
    notebook.close()
    notebook.open()
    expect(card.locator(".nbs-prose")).to_have_text("It held.")
    expect(card.locator(".nbs-badge")).to_have_css("text-transform", "uppercase")
    again = notebook.run("%load_ext nbsubagents\n%agents show job")
    expect(again.locator(".nbs-told")).to_have_text(told)


def test_an_approval_is_given_by_button_late_click_and_prompt(notebook):
    card = notebook.run("%spawn compute by button")
    expect(card.locator(".nbs-approval pre")).to_have_text("6 * 7")
    button(card, "Allow once").click()
    expect(card.locator(".nbs-prose")).to_have_text("Computed.")
    expect(card.locator(".nbs-output")).to_contain_text("42")

    card = notebook.run("%spawn compute while the kernel is busy")
    notebook.start(BUSY)
    expect(card).to_contain_text("A cell is running.")
    button(card, "Deny").click()
    release(notebook)
    expect(card).to_contain_text("1 call denied")

    cell = notebook.start("%agent compute by prompt")
    expect(cell).to_contain_text("Answer the prompt in the cell that is waiting.")
    # A list is retried, should the card still have the copy that it drew before the prompt.
    expect(cell.locator(".nbs-question pre:visible")).to_have_text(["6 * 7"])
    expect(cell.locator(".jupyter-button")).to_have_count(0)
    cell.locator(".jp-Stdin-input").fill("y")
    cell.locator(".jp-Stdin-input").press("Enter")
    expect(cell.locator(".nbs-output")).to_contain_text("42")


def test_the_stop_button_and_an_interrupt_each_leave_a_partial_card(notebook):
    cell = notebook.start("%agent --extra-tools gate hold again")
    expect(live_part(cell).locator(".nbs-now")).to_contain_text("gate")
    expect(cell).to_contain_text("To stop %%agent, interrupt the kernel.")
    notebook.command("notebook:interrupt-kernel")
    expect(cell).to_contain_text("Partial: this run was stopped.")

    card = notebook.run(HOLD)
    button(card, "Stop").click()
    expect(card).to_contain_text("Partial: this run was stopped.")

    cell = notebook.start("%agent compute until interrupted")
    expect(cell.locator(".jp-Stdin-input")).to_be_visible()
    notebook.command("notebook:interrupt-kernel")
    expect(cell).to_contain_text("Partial: this run was stopped.")


def test_the_keyboard_alone_approves_replies_and_opens_a_fold(notebook):
    keys = notebook.page.keyboard
    card = notebook.run("%spawn compute by key")
    expect(button(card, "Deny")).to_be_enabled()
    card.get_by_placeholder("Tell it something").focus()
    keys.press("Shift+Tab")
    expect(button(card, "Deny")).to_be_focused()
    keys.press("Enter")
    expect(card.locator(".jupyter-widgets")).to_have_count(0)
    card.locator("summary").first.focus()
    keys.press("Enter")
    expect(card.get_by_text("The user denied this call.").first).to_be_visible()
    keys.press("Tab")
    keys.press("Space")
    expect(card.locator("blockquote", has_text="compute by key")).to_be_visible()

    card = notebook.run("%spawn --model human who is there")
    card.get_by_placeholder("Your reply").focus()
    keys.type("report A person.")
    keys.press("Tab")
    keys.press("Space")
    expect(card.locator(".nbs-prose")).to_have_text("A person.")


def test_a_live_card_outlasts_a_page_reload_and_admits_a_kernel_restart(notebook):
    card = notebook.run(HOLD)
    talking = notebook.run("%spawn --name chat talk on")
    expect(button(card, "Stop")).to_be_visible()
    expect(button(talking, "Stop")).to_be_visible()
    notebook.save()
    notebook.reload_page()
    expect(button(card, "Stop")).to_be_visible()
    notebook.run("opened.set()")
    expect(card.locator(".nbs-prose")).to_have_text("It held.")

    expect(button(talking, "Stop")).to_be_visible()
    notebook.restart_kernel()
    expect(button(talking, "Stop")).to_be_hidden()
    before = "root => getComputedStyle(root, '::before').content"
    assert "The kernel has gone" in live_part(talking).evaluate(before)
    expect(notebook.run("%load_ext nbsubagents\n%agents show chat")).to_contain_text("Partial:")


def test_hostile_text_stays_text_live_finished_and_reopened(notebook):
    page, requests = notebook.page, []
    page.on("request", lambda request: requests.append(request.url))

    def assert_inert(*views):
        # The same notebook does typeset other outputs, so MathJax has had its chance.
        control = notebook.run("from IPython.display import HTML; HTML('$x$')")
        expect(control.locator("mjx-container")).to_be_visible()
        for view in views:
            expect(view).to_contain_text("<img src=trap onerror=")
            expect(view.locator("img, script, a[href], mjx-container")).to_have_count(0)
        assert page.evaluate("window.hacked") is None
        assert not [url for url in requests if "trap" in url]

    card = notebook.run(f"text = {HOSTILE!r}\nnbs.spawn('trap ' + text, description=text)")
    tree = notebook.run("%agents")
    expect(card.locator(".nbs-approval pre")).to_have_text(f"# {HOSTILE}")
    tree.get_by_placeholder("find one").press("Enter")
    expect(live_part(tree).locator(".nbs-claim")).to_contain_text(HOSTILE)
    assert_inert(card, tree)
    button(card, "Deny").click()
    expect(card.locator(".nbs-prose td code")).to_have_text("a < b")
    expect(tree.locator(".jupyter-widgets")).to_have_count(0)
    assert_inert(card, tree)
    notebook.close()
    notebook.open()
    assert_inert(card, tree)
