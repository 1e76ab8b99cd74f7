"""The README's example on Colab's versions, with no bubblewrap. `.ci/colab` makes the environment.

The model is the loopback server, and its turns are scripted. The code in them runs for real.
"""

import os
import shutil
import socket
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.utils import canonicalize_name

from tests.support.api import call, last_message
from tests.support.kernel import Kernel
from tests.support.manual import CHECKOUT, examples

pytestmark = [pytest.mark.colab, pytest.mark.timeout(300)]

MEANS = "by_year = cars.groupby(cars.Year.dt.year).Miles_per_Gallon.mean()"


def test_the_environment_has_colabs_versions():
    lines = (CHECKOUT / ".ci/colab.txt").read_text().splitlines()
    pairs = [line.split("==") for line in lines if not line.startswith("#")]
    pins = {canonicalize_name(name): version for name, version in pairs}
    installed = {canonicalize_name(found.name): found.version for found in distributions()}
    both = pins.keys() & installed.keys()
    assert both >= {"ipykernel", "ipython", "ipywidgets", "pandas", "psutil", "traitlets"}
    assert {name: installed[name] for name in both} == {name: pins[name] for name in both}
    assert sys.version_info[:2] == (3, 13)


@pytest.fixture
def kernel(project, api, tmp_path, monkeypatch):
    programs = tmp_path / "programs"
    programs.mkdir()
    for name in ("bash", "git", "sh"):
        (programs / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{programs}")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    assert shutil.which("bwrap") is None
    kernel = Kernel(project)
    yield kernel
    kernel.close()


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def test_the_readmes_example_runs_unasked_and_confined(kernel, api, project, listener):
    labels = project / "labels.py"
    labels.write_text("churned = idle_days > 90\n")
    attempts = [
        f"print(open({str(labels)!r}).read(), len(cars))",
        f"open({str(labels)!r}, 'w').write('changed')",
        f"open({str(project / 'new.txt')!r}, 'w')",
        f"import socket; socket.create_connection({listener.getsockname()!r}, 5)",
    ]
    api.on(
        "fuel economy",
        *([call("Python", code=code)] for code in [*attempts, MEANS]),
        "Mean mileage rose by [13.4]`=by_year[1982] - by_year[1970]` mpg.",
    )

    # The front end can be asked, so a question would show here rather than be denied in silence.
    cells = [kernel.ok(example, answers=["n"] * 5) for example in examples("README.md")]
    assert [cell.prompts for cell in cells] == [[]] * len(cells)
    assert "Mean mileage rose by 13.4 mpg." in cells[1].text
    assert MEANS in cells[2].payload[0]["text"]
    assert "1 reproduced" in kernel.ok("%verify economy").text
    assert kernel.value("[economy.report.ok, economy.report.actions.denied]") == [True, []]
    assert "landlock passed" in kernel.ok("%agents doctor").text.lower()

    read, *refused = map(last_message, api.asked("fuel economy")[1:5])
    assert "idle_days > 90" in read
    assert "406" in read
    assert ["PermissionError" in result for result in refused] == [True] * 3, refused
    assert labels.read_text() == "churned = idle_days > 90\n"
    assert not (project / "new.txt").exists()
    with pytest.raises(BlockingIOError):
        listener.accept()
