"""`%%ask` and `--share RUN`, in real kernels. The replies are scripted."""

import json
import re
import threading

import pytest

from tests.safety.support import python
from tests.support.api import Turn, call, last_message, text
from tests.support.kernel import Kernel

pytestmark = [pytest.mark.kernel, pytest.mark.slow, pytest.mark.timeout(300)]


@pytest.fixture
def new_kernel(api, project):
    kernels = []

    def start():
        if kernels:
            kernels.pop().close()
        kernels.append(kernel := Kernel(project))
        kernel.ok(f"%load_ext nbsubagents\n%config Subagents.base_url = {api.url!r}")
        return kernel

    yield start
    kernels.pop().close()


def question(request):
    return last_message(request).splitlines()[-1]


def answer(request):
    return f"On {question(request).upper()}, yes."


def test_run_all_replays_each_question_and_an_edit_reruns_from_there(api, new_kernel, project):
    (project / "notes.txt").write_text("plums")
    api.on("Study", [call("Read", file_path="notes.txt")], "First answer.", answer)
    cells = {
        "a": "%%agent Explore --name eda\nStudy it.",
        "b": "%%ask eda\nnorth",
        "c": "%%ask eda\nsouth",
        "d": "%%ask\neast",
    }

    def paid_for(kernel, ids="abcd"):
        """Run these cells, see that each shows its own answer, and list the paid questions."""
        before = len(api.requests)
        for id_ in ids:
            shown = kernel.ok(cells[id_], cell_id=id_).text
            own = [cells[id_].split()[-1].upper()] if id_ != "a" else []
            assert re.findall(r"On (\w+), yes", shown) == own, shown
            assert ("First answer." in shown) == (id_ == "a"), shown
        return [question(request) for request in api.requests[before:]]

    kernel = new_kernel()
    assert paid_for(kernel)[2:] == ["north", "south", "east"]
    assert paid_for(kernel) == paid_for(kernel, "cbd") == []

    cells["c"] = "%%ask eda\nwest"
    assert paid_for(kernel, "cd") == ["west", "east"]
    assert "south" not in json.dumps(api.requests[-1]["messages"])
    texts = kernel.value("[report.text for report in eda.reports]")
    assert texts == ["First answer.", "On NORTH, yes.", "On WEST, yes.", "On EAST, yes."]

    kernel = new_kernel()
    assert paid_for(kernel, "c") == paid_for(kernel) == []
    cells["b"] = "%%ask eda\nhills"
    assert paid_for(kernel) == ["hills", "west", "east"]
    cells |= {"b": "%%ask eda\nnorth", "c": "%%ask eda\nsouth"}
    assert paid_for(kernel) == []

    kernel.ok("%agent --with-notebook Sum up.")
    sent = last_message(api.asked("Sum up.")[0]).partition("Earlier brief:")[2]
    order = ["First answer.", "north", "On NORTH", "south", "On SOUTH", "east", "On EAST"]
    assert sorted(order, key=sent.index) == order

    (project / "notes.txt").write_text("pears")
    assert "notes.txt" in kernel.ok("%%ask eda\neast", cell_id="d").text
    assert question(api.requests[-1]) == "east"
    calls = len(api.requests)
    for bad, problem in {
        "%%ask edaa\nWhy?": "eda",
        "%%ask eda --model opus\nWhy?": "--model",
        "%%ask eda --share nothing\nWhy?": "nothing",
        "%ask eda": "first line of a cell",
    }.items():
        refused = kernel.run(bad)
        assert problem in refused.error + refused.printed
    assert len(api.requests) == calls


def test_a_study_outlasts_its_kernel_and_another_agent_builds_on_it(api, new_kernel):
    code = "import os\ntotal = sum(sales)\nopen(os.environ['OUTPUT_DIR'] + '/log', 'a').write('x')"
    later = ["Half is [3]`=total / 2`.", "Profit is [4]`=total - costs`."]
    api.on("Study", [python(code)], "It is [6]`=total`.", *later)
    api.on("Refute", "It says 4. I get [6]`=sum(sales)`.")
    data = "%config Subagents.allow = ['Python']\nsales, costs = [1, 2, 3], 2"
    kernel = new_kernel()
    kernel.ok(data)
    kernel.ok("%%agent analyst --share sales --name eda\nStudy it.")
    assert "Half is 3" in kernel.ok("%%ask eda\nAnd half?").text
    assert "as you left it" in last_message(api.requests[-1])

    kernel = new_kernel()
    kernel.ok(data)
    assert "were rebuilt" in kernel.ok("%%ask eda --share costs\nAnd profit?").text
    assert kernel.value("[report.ok for report in eda.reports]") == [True] * 3
    assert kernel.value("eda.files['log'].read_text()") == "x"

    kernel.ok("del eda")
    kernel.ok("%%agent analyst --share eda,sales --name critic\nRefute it.")
    assert "[reproduced] Profit is 4" in last_message(api.asked("Refute")[0])
    assert kernel.value("critic.report.unchecked") == ["4"]

    kernel.ok("sales = [1, 2, 5]")
    checked = kernel.ok("%verify eda").text
    assert all(f"{words} " in checked for words in ("It is", "Half is", "Profit is")), checked
    assert checked.count("1 stale") == 3, checked


def test_whatever_tell_resumes_gets_one_live_card(api, new_kernel):
    slow = Turn([text("Second answer.")], hold=threading.Event())
    api.on("Study", "First answer.", slow)
    api.on("Lead", [call("Agent", description="helper", prompt="Study a part.")], "Led.")
    kernel = new_kernel()
    kernel.ok("%agent --name eda Study it.\n%agent --name items --each [1,2] Study each.")
    kernel.ok("%agent --name lead Lead it.\nlead.wait().text")
    resumed = [
        kernel.ok(f"{run}.tell('Go further.');", answers=[])
        for run in ("eda", "items[1]", "lead.children[0]")
    ]
    assert [len(cell.shown) for cell in resumed] == [2, 2, 2]  # a widget and its still
    for label, cell in zip(("eda", "items", "helper"), resumed, strict=True):
        assert label in cell.text
    assert not kernel.ok("x = 1", answers=[]).shown
    slow.hold.set()
    assert "Second answer." in kernel.ok("%%ask items[0]\nAnd you?").text


def test_a_cell_is_asked_again_when_its_database_has_changed(api, new_kernel):
    count = [call("SQL", query="SELECT count(*) FROM t", into="n")]
    api.on("Study", "Ready.", count, "Counted.")
    kernel = new_kernel()
    kernel.ok("import sqlite3\ndb = sqlite3.connect('a.db')\ndb.execute('CREATE TABLE t (x)')")
    kernel.ok("%%agent analyst --share db --name eda --allow Python\nStudy it.")
    for _ in range(2):
        kernel.ok("%%ask eda\nHow many?", cell_id="a")
    assert len(api.requests) == 3
    kernel.ok("db.execute('INSERT INTO t VALUES (1)')\ndb.commit()")
    assert "the database db changed" in kernel.ok("%%ask eda\nHow many?", cell_id="a").text
    assert len(api.requests) == 5
