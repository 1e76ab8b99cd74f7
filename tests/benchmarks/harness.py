"""What the benchmarks share: isolation, the stand-in server, and the form of a result."""

import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import chdir, closing, contextmanager
from pathlib import Path

import pytest

from tests.conftest import isolate
from tests.support.kernel import Kernel

CHECKOUT = Path(__file__).parents[2]
NOTES = ("The pump was checked and found in order; nothing else was seen.\n" * 64)[:4096]


@contextmanager
def isolated():
    """No keys, a temporary home, and an empty project but for notes.txt as the working folder."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        home, project = (Path(folder).resolve() / name for name in ("home", "project"))
        home.mkdir()
        project.mkdir()
        (project / "notes.txt").write_text(NOTES)
        isolate(patch, home)
        patch.setenv("PYTHONPATH", str(CHECKOUT))
        with chdir(project):
            yield project


@contextmanager
def stand_in(*options):
    """The URL of a stand-in server. It has its own process, so its CPU is counted for nobody."""
    command = [sys.executable, "-m", "tests.benchmarks.stand_in", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def bill(url):
    with urllib.request.urlopen(f"{url}/bill") as response:
        return json.load(response)


def contend(name, url, agents, python=sys.executable):
    """One contender's figures, from a fresh process and a fresh store, in a git repository."""
    with isolated():
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
            subprocess.run([*git, *arguments], check=True, capture_output=True)
        command = [python, "-m", "tests.benchmarks.contenders", name, url, str(agents)]
        return json.loads(subprocess.check_output(command))


@contextmanager
def notebook():
    """A function that runs a cell in a fresh kernel, as a front end with a keyboard does."""
    with isolated() as project, closing(Kernel(project)) as kernel:
        yield lambda source: kernel.ok(source, answers=[]).printed


def compare(what, ours, baseline, against, unit, most):
    ratio = ours / baseline
    print(
        f"{what}: {ours:,.2f} {unit}; {against}: {baseline:,.2f} {unit}; "
        f"{ratio:.2f}x, {_verdict(ratio, most, f'{most:.2f}x')}"
    )


def limit(what, ours, unit, most, beside):
    print(f"{what}: {ours:,.2f} {unit} ({beside}); {_verdict(ours, most, f'{most:,.2f} {unit}')}")


def _verdict(figure, most, target):
    return (
        f"target {target} {'met' if figure <= most else 'MISSED'} [load {os.getloadavg()[0]:.1f}]"
    )
