import pytest
from playwright.sync_api import expect

from tests.browser.lab import button, live_part

pytestmark = [pytest.mark.browser, pytest.mark.timeout(300)]


def click_row(tree, text):
    """As a user does: on whatever lies where the row is seen."""
    row = tree.locator(".nbs-row:visible", has_text=text).first
    expect(row).to_be_visible()
    # One script finds and measures the row, because every redraw replaces it.
    point = tree.evaluate(
        """(tree, text) => {
            const rows = [...tree.querySelectorAll(".nbs-row")];
            const row = rows.find(row => row.innerText.includes(text));
            row.scrollIntoView({block: "center"});
            const box = row.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }""",
        text,
    )
    tree.page.mouse.click(*point)


def test_a_childs_approval_comes_to_the_top_and_a_row_opens_by_mouse_or_keyboard(notebook):
    tree = notebook.run('nbs.spawn("delegate", name="lead", extra_tools=[gate])\n%agents')
    expect(tree.locator(".nbs-approval")).to_contain_text("helper (general-purpose) wants to use")
    # Widgets are drawn one by one, and one that is not there yet has no box.
    deny, rows = button(tree, "Deny"), tree.locator(".nbs-window")
    expect(deny).to_be_enabled()
    expect(rows).to_be_visible()
    assert deny.bounding_box()["y"] < rows.bounding_box()["y"]
    deny.click()
    expect(live_part(tree).locator(".nbs-row")).to_contain_text(["running", "done"])
    expect(tree.locator(".nbs-approval")).to_have_count(0)
    opened = live_part(tree).locator(".nbs-card .nbs-card")
    for _ in range(2):
        click_row(tree, "helper")
        expect(opened.locator(".nbs-prose")).to_have_text("Computed.")
        click_row(tree, "helper")
        expect(opened).to_have_count(0)

    finder = tree.get_by_placeholder("find one")
    finder.press_sequentially("Help")
    expect(live_part(tree).locator(".nbs-selected")).to_contain_text("helper")
    finder.fill("")
    expect(opened).to_have_count(0)
    for label in ("lead", "helper", "lead"):
        notebook.page.keyboard.press("Enter")
        expect(live_part(tree).locator(".nbs-selected")).to_contain_text(label)
    expect(opened.locator(".nbs-now")).to_contain_text("gate")
    notebook.run("opened.set()")
    expect(live_part(tree)).to_have_count(0)
    expect(tree.locator("details[open] .nbs-prose")).to_have_text("Delegated.")
    click_row(tree, "helper")
    expect(tree.locator("details[open] .nbs-prose")).to_have_text(["Delegated.", "Computed."])


def test_a_batch_is_one_row_and_200_agents_can_be_picked_from_and_stopped(notebook):
    tree = notebook.run(
        'nbs.spawn_each("sort", range(3), name="shops", extra_tools=[gate])\n%agents'
    )
    expect(live_part(tree).locator(".nbs-row")).to_contain_text(["1 done, 1 failed, 1 running"])
    expect(tree.get_by_role("img", name="2 of 3 finished")).to_be_visible()
    expect(live_part(tree).locator(".nbs-error")).to_contain_text(
        "shops: item 1 failed: The script ran out"
    )
    click_row(tree, "shops")
    expect(live_part(tree).locator(".nbs-card .nbs-card .nbs-row")).to_have_count(3)
    tree.get_by_placeholder("find one").first.fill("ran out")
    expect(live_part(tree).locator(".nbs-card .nbs-card .nbs-title")).to_contain_text("shops[1]")
    expect(live_part(tree).locator(".nbs-selected")).to_contain_text("shops")

    notebook.run('for n in range(200): nbs.spawn(f"talk {n}", name=f"talker_{n:03}")')
    expect(tree.locator(".nbs-window").first.locator(".nbs-row")).to_have_count(201)
    click_row(tree, "talker_187")
    expect(live_part(tree).locator(".nbs-card .nbs-card .nbs-title")).to_contain_text("talker_187")
    button(tree, "Stop all").click()
    expect(tree.locator(".jupyter-widgets")).to_have_count(0)
    expect(tree).to_contain_text("201 stopped")
    click_row(tree, "shops")
    tree.locator("details[open] details > .nbs-row").first.click()
    expect(tree.locator("details[open] details[open] .nbs-prose")).to_have_text("Sorted.")
