"""What a kernel sends for cards and trees. These hold on Colab's versions and on the newest."""

import json
import re
import sys
from collections import Counter

import nbformat
import pexpect
import pytest
from nbclient import NotebookClient
from nbconvert import HTMLExporter, MarkdownExporter

from tests.jupyter.scripts import HOLD, SETUP
from tests.support.kernel import Kernel, own_sockets
from tests.views.states import Page

pytestmark = pytest.mark.kernel

STATIC = {"text/html", "text/markdown", "text/plain"}
WIDGET = "application/vnd.jupyter.widget-view+json"

STOP_ON_CUE = """
def stop_on_cue(run):
    def watch():
        while not os.path.exists("cue"):
            time.sleep(0.01)
        run.stop()

    threading.Thread(target=watch, daemon=True).start()
    return run
"""


class Wire:
    """Every message from a kernel, including those that come after their cell has ended."""

    def __init__(self, kernel):
        self.client, self.messages = kernel.client, []

    def send(self, source):
        self.client.execute(source, allow_stdin=True)

    def until(self, condition):
        while not condition():
            self.messages.append(self.client.get_iopub_msg(timeout=60))
            assert self.messages[-1]["msg_type"] != "error", self.messages[-1]

    def of(self, *kinds):
        return [message for message in self.messages if message["msg_type"] in kinds]

    @property
    def outputs(self):
        """Each as it was last updated."""
        shown = [message["content"] for message in self.of("display_data", "update_display_data")]
        return list({each["transient"]["display_id"]: each["data"] for each in shown}.values())

    @property
    def card(self):
        return next(iter(self.outputs), {})

    @property
    def open_widgets(self):
        opened, closed = (
            {message["content"]["comm_id"] for message in self.of(kind)}
            for kind in ("comm_open", "comm_close")
        )
        return opened - closed


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    kernel = Kernel(tmp_path_factory.mktemp("project"))
    kernel.ok(SETUP)
    yield kernel
    kernel.close()


def test_a_live_card_ends_static_and_leaves_no_widget_or_thread(kernel):
    wire = Wire(kernel)
    wire.send(HOLD)
    wire.until(lambda: WIDGET in wire.card)
    wire.until(lambda: "%agents show" in wire.outputs[-1]["text/plain"])
    assert set(wire.outputs[-1]) == STATIC
    wire.send("opened.set()")
    wire.until(lambda: not wire.open_widgets)
    assert set(wire.card) == STATIC
    assert "It held." in wire.card["text/plain"]
    assert wire.outputs[1:] == [{"text/plain": ""}]
    kernel.ok("[t.join() for t in threading.enumerate() if t.name == 'nbsubagents-ticker']")
    kernel.ok("from ipywidgets.widgets import widget")
    registry = "widget._instances if hasattr(widget, '_instances') else widget.Widget.widgets"
    assert kernel.value(f"len({registry})") == 0


def test_a_waiting_cell_shows_the_code_and_asks_until_it_understands(kernel):
    cell = kernel.ok("%agent --name asked compute it", answers=["maybe", "y"])
    assert len(cell.prompts) == 2
    assert "6 * 7" in cell.text
    assert kernel.value("asked.report.actions.denied") == []


def test_a_prompt_ends_with_its_wait_and_its_late_answer_goes_to_no_other(kernel):
    client = kernel.client

    def prompt_of(source):
        sent = client.execute(source, allow_stdin=True, stop_on_error=False)
        return sent, client.get_stdin_msg(timeout=60)

    def reply_to(sent):
        while (reply := client.get_shell_msg(timeout=60))["parent_header"]["msg_id"] != sent:
            pass
        return reply["content"]

    kernel.ok("late = nbs.spawn('compute late');", answers=[])
    kernel.ok("while late.status != 'waiting': time.sleep(0.01)", answers=[])
    sent, stale = prompt_of("late.wait(timeout=2)")
    assert reply_to(sent)["ename"] == "TimeoutError"

    sent, _ = prompt_of("late.wait()")
    client.stdin_channel.send(client.session.msg("input_reply", {"value": "y"}, parent=stale))
    client.input("n")
    assert reply_to(sent)["status"] == "ok"
    assert len(kernel.value("late.report.actions.denied")) == 1


def test_a_tree_of_200_busy_agents_sends_at_most_ten_messages_a_second(kernel):
    wire = Wire(kernel)
    wire.send("runs = [nbs.spawn(f'hurry {n}') for n in range(200)]\n%agents")
    # More than a second's allowance, so that a tree with no limit would break it.
    wire.until(lambda: len(wire.of("comm_msg")) > 15)
    widgets = len(wire.open_widgets)
    wire.send("%agents stop")
    wire.until(lambda: not wire.open_widgets)
    sent = [message["header"]["date"].timestamp() for message in wire.of("comm_msg")]
    assert max(sum(start <= at < start + 1 for at in sent) for start in sent) <= 10
    assert widgets < 30


def test_nbconvert_keeps_a_background_report_with_no_widget(project):
    cells = [SETUP, "%spawn --name job answer me", "job", "%agents"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, config=own_sockets(), timeout=90, kernel_name="python3").execute()
    kinds = Counter(tuple(sorted(o.data)) for cell in notebook.cells[1:] for o in cell.outputs)
    assert kinds == {tuple(sorted(STATIC)): 3}
    assert "widget" not in json.dumps(notebook.metadata)
    for exporter in (HTMLExporter, MarkdownExporter):
        page, _ = exporter(exclude_input=True).from_notebook_node(notebook)
        assert Page(page).text.count("Between $5? and $10?.") == 3


def test_terminal_ipython_prints_progress_an_approval_and_a_clean_report(project):
    (project / "setup.ipy").write_text(SETUP + STOP_ON_CUE)
    flags = ["--simple-prompt", "--no-banner", "--colors=nocolor", "--no-term-title"]
    shell = pexpect.spawn(
        sys.executable, ["-m", "IPython", *flags, "-i", "setup.ipy"], encoding="utf-8", timeout=60
    )

    def after(typed, awaited):
        shell.sendline(typed)
        shell.expect_exact(awaited)
        assert not re.search("\x1b|</|\\*\\*", shell.before)
        return shell.before

    try:
        shell.expect_exact("In [1]:")
        assert "6 * 7" in after("%agent --name sum_up compute it", "[n] Deny>")
        report = after("n", "In [2]:")
        assert report.count("sum_up · general-purpose · done · SCRIPTED") == 1
        assert "Computed." in report
        after("stop_on_cue(nbs.spawn('compute in vain')).wait()", "[n] Deny>")
        shell.send("y")  # half an answer, which must not reach the next line
        shell.expect_exact("y")
        (project / "cue").touch()
        shell.expect_exact("was withdrawn, because its run has ended")
        shell.expect_exact("In [3]:")
        after(HOLD, "In [4]:")
        after("%agents wait job", "job · SCRIPTED · gate · ")
        shell.sendintr()
        shell.expect_exact("In [5]:")
        assert "▸ running  job" in after("%agents", "In [6]:")
        assert "It held." in after("opened.set(); job.wait();", "In [7]:")
    finally:
        shell.close(force=True)
