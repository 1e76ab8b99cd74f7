import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

import nbsubagents as nbs
from tests.support.files import code, make, notebook, printed, shown
from tests.support.kernel import own_sockets

SET_UP = """
%load_ext nbsubagents
import nbsubagents as nbs
sizes = [3, 4]
follow_up = {"message": "And the largest?", "turns": ["It is [5]`=max(sizes)`."]}
scene = {"turns": ["It is [7]`=sum(sizes)`."], "follow_ups": [follow_up]}
%config Subagents.model = nbs.ScriptedModel([scene], allow="Python")
"""


def rows(folder, *columns):
    return nbs.submissions(folder)[list(columns)].astype(object).fillna("").to_numpy().tolist()


def marked(name, *outputs, count=1, **grading):
    metadata = {"nbgrader": {"grade": True, "grade_id": name, "points": 2, **grading}}
    return code("answer", *outputs, count=count, metadata=metadata)


@pytest.mark.kernel
@pytest.mark.slow
def test_each_answer_of_a_real_notebook_has_one_row_with_its_latest_verdicts(project):
    sources = [
        SET_UP,
        "%%agent analyst --share sizes --name total\nAdd them up.",
        "%%ask total\nAnd the largest?",
        "%%agent analyst --share sizes --name later\nAdd them up again.",
        "sizes.append(1)\n%verify later",
        "%%agent analyst --share absent\nAdd these up.",
        "%%agent analyst --preview\nOnly a look.",
        "%%agent analyst --share sizes --each [1,2] --name both\nAdd them up for each.",
        "%agents",
    ]
    work = new_notebook(cells=[new_code_cell(source) for source in sources])
    resources = {"metadata": {"path": str(project)}}
    NotebookClient(work, config=own_sockets(), allow_errors=True, resources=resources).execute()
    nbformat.write(work, project / "ada.ipynb")
    assert rows(
        project, "cell", "name", "text", "result", "reproduced", "contradicted", "stale"
    ) == [
        [2, "total", "Add them up.", "ok", 1, 0, 0],
        [3, "total", "And the largest?", "not ok", 0, 1, 0],
        [4, "later", "Add them up again.", "not ok", 0, 0, 1],
        [6, "", "Add these up.", "no card", "", "", ""],
        [8, "both", "Add them up for each.", "not ok", 0, 2, 0],
    ]


def test_marked_cells_are_read_as_nbgrader_reads_them(project):
    def result(text):
        return {"output_type": "execute_result", "data": {"text/plain": text}}

    cells = (
        marked("quiet", printed("Fine.")),
        marked("raises", {"output_type": "error", "ename": "AssertionError", "evalue": "Too big"}),
        marked("warns", {"output_type": "stream", "name": "stderr", "text": "Hm."}),
        marked("half", result("1")),
        marked("ends_in_words", result("'done'")),
        marked("skipped", count=None),
        marked("essay", solution=True),
    )
    make(project, {"ada/week1/work.ipynb": notebook(*cells)})
    assert rows(project, "student", "notebook")[0] == ["ada", "week1/work.ipynb"]
    assert rows(project, "name", "result", "text") == [
        ["quiet", "passed", ""],
        ["raises", "failed", "AssertionError: Too big"],
        ["warns", "failed", "It wrote to standard error."],
        ["half", "partly passed", "1 of 2 points"],
        ["ends_in_words", "passed", ""],
        ["skipped", "not run", ""],
        ["essay", "to mark by hand", "answer"],
    ]


def test_no_student_goes_missing(project):
    exercise = {"metadata": {"course": {"exercise": "lesson 1"}}}
    damaged = code("%%agent\nCount.", shown({}, nbsubagents={"ok": "very"}), metadata=[])
    files = {
        "ada.ipynb": notebook(code("check()", printed("6240\nSolved.\n"), **exercise)),
        "bo.ipynb": notebook(code("check()", printed("Not yet. Look again.\n"), **exercise)),
        "cy.ipynb": "<<<<<<< HEAD",
        "di.ipynb": notebook(code("1 + 1")),
        "ed.ipynb": notebook(damaged),
        "flo/week1/work.pdf": "",
        ".ipynb_checkpoints/ada-checkpoint.ipynb": notebook(),
    }
    make(project, files)
    assert rows(project, "student", "result") == [
        ["ada", "passed"],
        ["bo", "failed"],
        ["cy", "unreadable"],
        ["di", "no briefs or exercises"],
        ["ed", "no card"],
        ["flo", "no notebook"],
    ]


def test_a_wrong_folder_is_refused(project):
    with pytest.raises(nbs.InputError, match="is not a folder"):
        nbs.submissions(project / "absent")
    with pytest.raises(nbs.InputError, match="no notebooks"):
        nbs.submissions(project)
