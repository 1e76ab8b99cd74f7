"""The package, installed outside the checkout, does the main job in a kernel of its own."""

import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from tests.support.api import call
from tests.support.kernel import own_sockets

pytestmark = [pytest.mark.install, pytest.mark.timeout(400)]

CHECKOUT = Path(__file__).parents[1]
BRIEF = """Find why March revenue fell, for Monday's forecast. Refunds are already netted out.
Return at most three causes, each with a number."""
CELLS = [
    "import pandas as pd\norders = pd.DataFrame(dict(month=[2, 3], revenue=[300, 240]))",
    "%load_ext nbsubagents",
    f"%%agent analyst --share orders --name audit\n{BRIEF}",
    "job = %spawn @Explore where is the churn label defined?\n%agents",
    "%verify audit",
    "%agent @guide how do I share stored runs?",
    "import nbsubagents\nprint(audit.report.ok, job.status, nbsubagents.__file__)",
]
RUN_ALL = """import nbclient, nbformat, traitlets.config
notebook = nbformat.read("main.ipynb", 4)
nbclient.NotebookClient(notebook, config=traitlets.config.Config({})).execute()
nbformat.write(notebook, "main.ipynb")"""


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "venv", "env", cwd=folder)
    run("env/bin/pip", "install", "--no-compile", "pandas", "ipykernel", "nbclient", cwd=folder)
    return folder / "env/bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_does_the_main_job(
    programs, source, api, project, tmp_path, monkeypatch, sandbox
):
    pip, requirement = programs / "pip", f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", CHECKOUT, cwd=tmp_path)
        [requirement] = tmp_path.glob("*.whl")
    run(pip, "uninstall", "--yes", "nbsubagents", cwd=project)
    run(pip, "install", "--no-compile", requirement, cwd=project)

    code = "orders.revenue.pct_change().iloc[-1]"
    api.on("March", [call("Claim", text="Revenue fell 20%.", code=code)], "Revenue fell 20%.")
    api.on("stored runs", [call("Grep", pattern="gitignore", path=manual(programs))], "Like so.")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    cells = [nbformat.v4.new_code_cell(cell) for cell in CELLS]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "main.ipynb")
    run(programs / "python", "-c", RUN_ALL.format(own_sockets()), cwd=project)

    outputs = [cell.outputs for cell in nbformat.read("main.ipynb", 4).cells]
    assert "Revenue fell 20%." in outputs[2][0].data["text/html"]
    assert "1 reproduced" in outputs[4][0].data["text/plain"]
    assert outputs[-1][0].text.startswith(f"True done {programs.parent}")
    assert "replay.md" in str(api.asked("stored runs")[-1]["messages"][-1])
    run(programs / "python", "-m", "nbsubagents", "lessons", "course", cwd=project)
    assert len(list((project / "course").glob("0*.ipynb"))) == 9


def manual(programs):
    return str(next(programs.parent.glob("lib/*/site-packages/nbsubagents/manual")))
