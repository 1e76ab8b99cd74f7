"""What a second Run All finds of the first, in real kernels."""

import json
import subprocess
import sys
import threading

import pytest

from tests.support import files
from tests.support.api import Turn, text
from tests.support.kernel import Kernel

pytestmark = [pytest.mark.kernel, pytest.mark.slow]


def setup_cell(api):
    return f"%load_ext nbsubagents\n%config Subagents.base_url = {api.url!r}"


def test_a_with_notebook_cell_after_a_slow_spawn_is_paid_for_once(api, project):
    api.on("Dig", slow := Turn([text("Dug up a plum.")], hold=threading.Event()))
    summary = "%%agent --with-notebook --name summary\nSum up."
    cells = [setup_cell(api), "%%spawn --name dig\nDig.", "x = 1", summary, "y = 2", "%agent More."]

    def run_all(kernel):
        for cell in cells:
            kernel.ok(cell, answers=[])
        slow.hold.set()
        kernel.ok("dig.wait();", answers=[])
        return kernel.value("summary.replayed")

    replayed = []
    for passes in (2, 1):
        kernel = Kernel(project)
        try:
            replayed += [run_all(kernel) for _ in range(passes)]
            if passes == 1:
                kernel.ok("z = 3")
                kernel.ok(summary)
        finally:
            kernel.close()
    assert replayed == [False, True, True]
    first, last = map(json.dumps, api.asked("Sum up."))
    assert ("a plum" in first, "a plum" in last, "z = 3" in last) == (False, True, True)


def test_each_front_end_names_its_notebook(api, project, monkeypatch):
    cells = [files.code(setup_cell(api)), files.code("%agent --name audit First.")]
    files.make(project, {"a.ipynb": files.notebook(*cells), "b.ipynb": "", "c.ipynb": ""})
    monkeypatch.setenv("JPY_SESSION_NAME", str(project / "b.ipynb"))
    subprocess.run([sys.executable, "-m", "jupyter", "execute", "a.ipynb"], check=True)
    kernel = Kernel(project)
    try:
        kernel.ok(setup_cell(api))
        assert " in a.ipynb" in kernel.run("%verify audit").error
        kernel.ok("%agent --name audit Second.")
        kernel.ok(f"__vsc_ipynb_file__ = {str(project / 'c.ipynb')!r}\n%agent --name audit Third.")
    finally:
        kernel.close()
    journals = (project / ".nbsubagents/runs").glob("*.jsonl")
    headers = [json.loads(path.read_text().splitlines()[0]) for path in journals]
    found = {header["brief"]: header["notebook"] for header in headers}
    assert found == {"First.": "a.ipynb", "Second.": "b.ipynb", "Third.": "c.ipynb"}
