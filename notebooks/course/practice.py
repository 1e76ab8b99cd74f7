"""Each lesson's practice project and model."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from IPython import get_ipython
from traitlets.config import Config

import nbsubagents as nbs
from course import inbox

HERE = Path(__file__).resolve().parent
# A script's code ships with the course. With no sandbox, any other model still has to ask.
SCRIPTS_MAY_RUN = ["Python", "Bash(python -m unittest)"]

_folders = []  # each is deleted when the kernel ends


def start(lesson, live=None):
    """Point the agents at a new practice project in a temporary folder, and return its path.

    `live`, or the environment variable NBSUBAGENTS_LIVE, names a real model such as "sonnet".
    """
    live = live or os.environ.get("NBSUBAGENTS_LIVE", "").strip()
    project = _new_project(lesson)
    _configure(
        root=project,
        sources=["project"],
        model=live or script(lesson),
    )
    if live:
        print(f"Live: agents run on {live}. Their words will differ from the lesson's.")
    else:
        print("Scripted: the model's turns were written in advance. Tools and checks run for real.")
    return project


def script(lesson):
    """The lesson's scripted model. It refuses any follow-up that it was not written for."""
    scenes = yaml.safe_load((HERE / "scripts" / f"{lesson:02}.yaml").read_text(encoding="utf-8"))
    return nbs.ScriptedModel([{"follow_ups": []} | s for s in scenes], allow=SCRIPTS_MAY_RUN)


def git(project, *arguments):
    """Run git in the practice project, and print what it says."""
    _run(project, "git", *arguments)


def run_tests(project):
    """Run the practice project's tests, and print the outcome."""
    _run(project, sys.executable, "-B", "-m", "unittest")


def _run(project, *command):
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    print(done.stdout + done.stderr, end="")


def _new_project(lesson):
    _folders.append(tempfile.TemporaryDirectory(prefix="course-", ignore_cleanup_errors=True))
    project = Path(_folders[-1].name).resolve() / "kiln"
    source = HERE / "projects" / ("checkout" if lesson == 7 else "analytics")
    shutil.copytree(source, project, ignore=shutil.ignore_patterns("__pycache__"))
    if lesson == 2:
        inbox.write(project / "support")
    if lesson == 7:
        _commit(project)
    return project


def _commit(project):
    """Make a repository that does not depend on the learner's own git settings."""
    (project / ".gitignore").write_text("__pycache__/\n")
    for arguments in (
        ["init", "--initial-branch=main"],
        ["config", "user.name", "Kiln Coffee"],
        ["config", "user.email", "shop@kiln.example"],
        ["add", "--all"],
        ["commit", "--no-gpg-sign", "--no-verify", "--message", "Add the checkout"],
    ):
        subprocess.run(["git", *arguments], cwd=project, check=True, capture_output=True)


def _configure(**settings):
    """As `%config Subagents.name = value` does, for each setting."""
    shell = get_ipython()
    shell.extension_manager.load_extension("nbsubagents")
    for configurable in shell.configurables:
        if isinstance(configurable, nbs.Subagents):
            configurable.update_config(Config(Subagents=settings))
