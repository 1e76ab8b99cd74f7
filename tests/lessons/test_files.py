"""The lessons as they are committed and handed out."""

import json
import re
import subprocess
import sys

import nbformat
import pytest

from tests.lessons.running import COURSE, LESSONS, read, text_of


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_reads_well_with_no_kernel(lesson):
    notebook, stored = read(lesson), lesson.read_text(encoding="utf-8")
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert text_of(code).startswith("Scripted:")
    assert "jupyter.widget" not in stored
    assert not re.findall(r"(?<![\w+/])/(?:tmp|home|root|work|Users|var|usr)/\S*", stored)
    assert len(stored) < 300_000
    links = re.findall(r"\]\((\w+\.ipynb)\)", notebook.cells[-1].source)
    assert links == [later.name for later in LESSONS[LESSONS.index(lesson) + 1 :][:1]]


def test_binder_opens_the_first_lesson():
    workspace = json.loads((COURSE.parent / "binder" / "workspace.json").read_text())
    opened = workspace["data"][f"notebook:notebooks/{LESSONS[0].name}"]["data"]["path"]
    assert COURSE.parent / opened == LESSONS[0]


def hand_out(*arguments):
    command = [sys.executable, "-m", "nbsubagents", "lessons", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_command_copies_the_course_and_keeps_a_learners_work(project):
    assert "jupyter lab nbsubagents-lessons/01_first_subagent.ipynb" in hand_out().stdout
    folder = project / "nbsubagents-lessons"
    assert (folder / "course" / "scripts" / "08.yaml").is_file()
    assert not list(folder.rglob("__pycache__"))
    assert not list(folder.rglob("club*"))  # the assignment's source has its solutions
    (folder / LESSONS[0].name).write_text("my work")
    (folder / LESSONS[1].name).unlink()
    assert "Added 1 of" in hand_out(str(folder)).stdout
    assert (folder / LESSONS[0].name).read_text() == "my work"
    assert (folder / LESSONS[1].name).read_bytes() == LESSONS[1].read_bytes()


def test_a_folder_that_cannot_be_made_gets_one_line(project):
    (project / "taken").write_text("a file")
    done = hand_out("taken")
    assert done.returncode == 1
    assert re.fullmatch(r"The lessons cannot be copied to taken: .*\n", done.stderr)
