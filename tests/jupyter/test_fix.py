"""`%fix` and the insertion of cells, in a real kernel, on the SDK over HTTP."""

import json
import re
import sys
import xml.etree.ElementTree

import IPython
import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from nbsubagents.jupyter.fixing.needs import needs_of
from tests.support.api import Api, brief_of, call, last_message
from tests.support.kernel import Kernel

pytestmark = pytest.mark.kernel

SETUP = """
%load_ext nbsubagents
%config Subagents.base_url = {url!r}
%config Subagents.allow = ["Python"]
import math, threading
prices, rate, lock, secret = ["1", "2", "n/a"], 2, threading.Lock(), "not for the model"
def scaled(text):
    return float(text) * rate
"""


def answer(cell, cause="One price is not a number."):
    return f"{cause}\n\n```python\n{cell}\n```"


def inserted(cell):
    return [item["text"] for item in cell.payload if item["source"] == "set_next_input"]


@pytest.fixture(scope="module")
def server():
    server = Api()
    yield server
    server.close()
    assert server.refused == []


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="module")
def kernel(folder, server):
    kernel = Kernel(folder)
    kernel.run("before_loading = 1 / 0")
    kernel.run("%fix")
    kernel.ok(SETUP.format(url=server.url))
    kernel.first_preview = kernel.ok("%fix --preview").text
    yield kernel
    kernel.close()


def test_a_cell_that_failed_before_the_extension_was_loaded_is_known(kernel):
    if IPython.version_info >= (9, 1):
        assert "before_loading" in kernel.first_preview
    else:
        assert "No cell has failed" in kernel.first_preview


def test_usage_counts_a_fix_and_a_follow_up_once_each(kernel, server):
    def calls():
        totals = re.findall(r"(?m)^Total +(\d+)", kernel.ok("%agents usage").text)
        return sum(map(int, totals))

    server.on("rate.real_part", answer("rate.real"))
    counted, sent = calls(), len(server.requests)
    kernel.ok("%agent --name priced Name a price.")
    for _ in range(2):
        kernel.run("rate.real_part")
        kernel.ok("%fix")
        kernel.ok("%%ask priced\nAnd another?", cell_id="asking")
    assert calls() - counted == len(server.requests) - sent == 3


@pytest.mark.slow
def test_the_mended_cell_is_proved_inserted_once_replayed_and_exported(kernel, server, folder):
    failing = "total = math.fsum(scaled(p) for p in prices)\nprint(total)"
    mended = failing.replace("in prices", "in prices if p != 'n/a'")
    leaning = failing.replace("in prices", "in good")
    explore = [call("Python", code="good = prices[:2]")]
    server.on("math.fsum", explore, answer(leaning), f"```python\n{mended}\n```")
    kernel.run(failing)
    kernel.run("%fix --shar")  # its own failure replaces none
    cell = kernel.ok("%fix --name fixed is n/a a price?")
    first, _, last = server.asked("math.fsum")
    brief = brief_of(first)[0]
    for part in (failing, "is n/a a price?", "An earlier cell, line", "in scaled", "def scaled"):
        assert part in brief
    assert "not for the model" not in json.dumps(first)
    assert "Line 1: NameError: name 'good' is not defined" in last_message(last)
    assert inserted(cell) == [mended]
    for part in ("One price is not", "-total = ", "+total = ", "ran with no error"):
        assert part in cell.text
    assert "Shared: math, prices, rate, scaled" in cell.text
    assert "6.0" in cell.shown[0]["text/html"]
    assert kernel.value("[fixed.report.ok, 'total' in globals()]") == [True, False]

    kernel.run(f"\n{failing}\n")
    again = kernel.ok("%fix --name fixed is n/a a price?")
    assert ("REPLAYED" in again.text, "not inserted" in again.text) == (True, True)
    assert (inserted(again), "cannot be tracked" in again.text) == ([], False)
    assert inserted(kernel.ok("fixed.to_cell(again=True)")) == [mended]
    assert "have changed since" in kernel.ok("rate = 3\n%fix --name fixed is n/a a price?").text

    kernel.ok("fixed.to_notebook('fixed.ipynb')")
    exported = [c.source for c in nbformat.read(folder / "fixed.ipynb", 4).cells if "outputs" in c]
    assert [kernel.ok(source).printed for source in exported][-1] == "9.0\n"
    assert "has since run" in kernel.ok("%fix").text
    assert len(server.asked("math.fsum")) == 3


def test_magics_await_and_functions_work_as_in_the_notebook(kernel, server):
    mended = "import asyncio\nawait asyncio.sleep(0)\nrate = 10\n!echo at {rate}\n%time scaled('7')"
    server.on("rate = 10", answer(mended, "A bracket was left open."))
    kernel.run("rate = 10\nscaled('7'")
    cell = kernel.ok("%fix")
    assert inserted(cell) == [mended]
    assert "Fix: SyntaxError" in cell.text
    assert "at 10" in cell.shown[0]["text/html"]
    assert "70.0" in cell.shown[0]["text/html"]


def test_a_cell_that_cannot_run_says_so_and_may_not_lean_on_leftovers(kernel, server):
    unproved = "half = 1\nwith lock:\n    print(half)"
    server.on("with lock", answer("print(half)"), answer(unproved))
    kernel.run("half = 1\nprices.append('4')\nwith lock:\n    half.nothing")
    cell = kernel.ok("run = %fix")
    assert "'half' is not defined" in last_message(server.asked("with lock")[1])
    assert "did not run. Line 2: NameError: name 'lock' is not defined" in cell.text
    assert "cannot be copied: `lock` (lock)" in cell.text
    assert "may already have changed `prices`" in cell.text
    assert inserted(cell) == [f"# This mended cell did not run when %fix tried it.\n{unproved}"]
    assert kernel.value("run.report.ok") is False


def test_without_a_sandbox_the_cell_is_tried_only_if_the_user_approves(kernel, server, folder):
    mended = "open('marker', 'w').close()"
    server.on("opne", answer(mended))
    kernel.ok("%config Subagents.allow = []\n%env NBSUBAGENTS_SANDBOX=off")
    try:
        kernel.run("opne('marker', 'w').close()")
        assert "It could not be tried" in kernel.ok("%fix").text
        assert not (folder / "marker").exists()
        asked = kernel.ok("%fix --fresh", answers=["y"])
        assert "ran with no error" in asked.text
        assert (folder / "marker").exists()
    finally:
        kernel.ok("%config Subagents.allow = ['Python']\n%env NBSUBAGENTS_SANDBOX=on")


def test_an_answer_with_no_cell_inserts_nothing(kernel, server):
    server.on("import absent", "Install the package first.")
    kernel.run("import absent")
    cell = kernel.ok("run = %fix")
    assert ("wrote no mended cell" in cell.text, inserted(cell)) == (True, [])
    assert kernel.value("run.report.ok") is False


@pytest.mark.parametrize(
    ("failing", "said"),
    [("%%agent --share absent\nGo.", "works with agents"), ("raise KeyboardInterrupt", "say how")],
)
def test_what_is_no_fault_of_the_code_spends_nothing(kernel, server, failing, said):
    before = len(server.requests)
    kernel.run(failing)
    assert said in kernel.ok("%fix").text
    assert len(server.requests) == before


def test_help_completion_and_flags(kernel):
    assert "Mend the cell" in kernel.ok("%fix?").payload[0]["data"]["text/plain"]
    kernel.ok("quotas = [1]")  # no other test's variable begins like it
    assert kernel.complete("%fix --share quo") == ["%fix --share quotas"]
    assert "%fix --make" not in kernel.complete("%fix --ma")
    assert "does not take --each" in kernel.run("%fix --each prices").error


def test_code_that_the_notebook_has_is_not_inserted_again(kernel, server, folder):
    server.on("Count up", [call("Python", code="a = 1\nb = 2\nc = 3\nd = 4")], "Done.")
    kernel.ok("counting = %agent Count up")
    [both] = inserted(kernel.ok("counting.to_cell('a'); counting.to_cell('b');"))
    assert ("a = 1" in both, "b = 2" in both) == (True, True)
    kernel.ok(both)  # so that the opening comments now warn of an overwrite
    kernel.ok("c = 3")
    saved = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("# Mine\nd = 4")])
    nbformat.write(saved, folder / "saved.ipynb")
    kernel.ok(f"__session__ = {str(folder / 'saved.ipynb')!r}")
    for name in "acd":
        cell = kernel.ok(f"counting.to_cell({name!r})")
        assert (inserted(cell), "again=True" in cell.printed) == ([], True)


@pytest.mark.parametrize(
    ("source", "line", "names", "altered", "leftovers"),
    [
        ("frame.query('a > @limit')  # not other", 1, "frame limit", "", ""),
        ("frme.head()", 1, "frame", "", ""),
        ("frame = frame.dropna()\nframe.x", 2, "frame", "frame", ""),
        ("frame = frame.x\nlimit = 2", 1, "frame", "", ""),
        ("frame.drop(columns='a', inplace=True)\nframe.x", 2, "frame", "frame", ""),
        ("other = frame.copy()\nother.x", 2, "frame other", "", "other"),
        ("for i in frame:\n    limit += i", 2, "frame limit", "limit", ""),
        ("def f():\n    return limit\nf()", 3, "limit", "", ""),
        ("%%time\nlimit += 1\nframe.x", 1, "frame limit", "limit", ""),
        ("!head {other}\n%time frame.x", 2, "frame other", "", ""),
        ("print(frame.limit  # other", 0, "frame", "", ""),
    ],
)
def test_what_a_cell_needs(source, line, names, altered, leftovers):
    variables = dict.fromkeys(["frame", "limit", "other"], 0)
    needs = needs_of(source, line, variables, TransformerManager().transform_cell)
    found = [needs.names, needs.altered, needs.leftovers]
    assert found == [names.split(), altered.split(), leftovers.split()]


def test_submodules_are_named_since_a_snapshot_imports_only_their_package():
    needs = needs_of("xml.etree.ElementTree.XML(1)", 1, {"xml": sys.modules["xml"]}, str)
    assert needs.submodules == ["xml.etree", xml.etree.ElementTree.__name__]
