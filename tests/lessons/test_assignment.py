"""The worked assignment, from the teacher's source to the table, through the real nbgrader."""

import csv
import os
import shutil
import subprocess
import sys

import nbformat
import pytest

import nbsubagents as nbs
from tests.lessons.running import read

pytestmark = [pytest.mark.nbgrader, pytest.mark.timeout(400)]

RIGHT = {
    "spent": "spent = sales.merge(members[['customer']].drop_duplicates()).dollars.sum()",
    "brief": "brief = 'Which town should have the tasting? Count each member once.'",
    "town": """
work = '''
town = dict(zip(members.customer, members.town))
club = sales[sales.customer.isin(town)]
t = club.groupby(club.customer.map(town)).dollars.sum()
'''
answer = "With [5,200]`=t.max()` dollars, [Corby]`=t.idxmax()` leads."
""",
}
SAME_FAULT = RIGHT | {
    "brief": "brief = 'Find the best town.'",
    "town": """
work = "t = sales.merge(members).groupby('town').dollars.sum()"
answer = "[Corby]`=t.idxmax()` spends most, [$6,057]`=t.max()`."
""",
}


def module(*arguments, cwd):
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def hand_in(folder, student, answers):
    copy = shutil.copytree(folder / "release" / "club", folder / "submitted" / student / "club")
    notebook = read(copy / "club.ipynb")
    for cell in notebook.cells:
        cell.source = answers.get(cell.metadata.get("nbgrader", {}).get("grade_id"), cell.source)
    nbformat.write(notebook, copy / "club.ipynb")


def test_the_table_agrees_with_nbgraders_marks(project, monkeypatch):
    # nbgrader runs the program `alembic`.
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    module("nbsubagents", "assignment", "class", cwd=project)
    folder = project / "class"
    module("nbgrader", "generate_assignment", "club", cwd=folder)
    handed_out = "".join(path.read_text() for path in folder.glob("release/club/club.ipynb"))
    assert "YOUR CODE HERE" in handed_out
    assert not [secret for secret in ("14_753", "Corby", "Brindle") if secret in handed_out]

    for student, answers in {"blank": {}, "right": RIGHT, "same_fault": SAME_FAULT}.items():
        hand_in(folder, student, answers)
    module("nbgrader", "autograde", "club", cwd=folder)
    module("nbgrader", "export", cwd=folder)
    with (folder / "grades.csv").open() as file:
        marks = {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}
    assert marks == {"blank": 0, "right": 7, "same_fault": 3}

    table = nbs.submissions(folder / "autograded")
    passed = table[table.result == "passed"].groupby("student").name.agg(list).to_dict()
    assert passed == {
        "right": ["true_total", "figures_hold", "holds_next_year"],
        "same_fault": ["true_total"],
    }
    own = table[table.name == "mine"][["student", "text", "result", "reproduced", "cautions"]]
    assert own.to_numpy().tolist() == [
        ["right", "Which town should have the tasting? Count each member once.", "ok", 1, 0],
        ["same_fault", "Find the best town.", "ok", 1, 1],
    ]
