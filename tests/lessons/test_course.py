"""Every lesson, run as a learner would run it."""

import re
from itertools import takewhile

import pytest
from nbformat.v4 import new_code_cell

from tests.lessons.facts import FACTS
from tests.lessons.running import COURSE, LESSONS, execute, read, solution, tagged, text_of
from tests.support.api import call, text
from tests.support.kernel import Kernel

pytestmark = [pytest.mark.lessons, pytest.mark.timeout(300)]
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)


def run_all(notebook, folder, *more_code):
    """Run All, then the solution. Returns what the lesson's own cells showed."""
    own = list(notebook.cells)
    notebook.cells += [new_code_cell(code) for code in (solution(notebook), *more_code)]
    execute(notebook, folder)
    assert [path.name for path in folder.iterdir()] == ["course"]
    assert text_of(tagged(notebook, "exercise")).startswith("Not solved yet.")
    assert text_of([notebook.cells[len(own)]]) == "Solved.\n"
    return text_of(own)


@each_lesson
def test_a_lesson_shows_what_it_says(lesson, sandbox, tmp_path):
    assert run_all(read(lesson), tmp_path, FACTS[lesson.name[:2]]).startswith("Scripted:")


@each_lesson
def test_a_lesson_runs_backwards_and_again_with_no_sandbox(lesson, no_sandbox, tmp_path):
    notebook = read(lesson)
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    notebook.cells += [new_code_cell(source) for source in (*code[:0:-1], *code)]
    assert "Not merged" not in run_all(notebook, tmp_path, FACTS[lesson.name[:2]])


@each_lesson
def test_a_lesson_survives_a_live_model_with_other_ideas(lesson, api, monkeypatch, tmp_path):
    monkeypatch.setenv("NBSUBAGENTS_LIVE", "sonnet")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "stand-in")
    guess = [text("Let me guess."), call("Claim", text="It fell 99%.", absent="Kiln")]
    api.on("", guess, "Something else entirely: it fell 99%.")
    notebook = read(lesson)
    # Nobody can type here, and only a scripted lesson has a stand-in.
    notebook.cells = [c for c in notebook.cells if not re.match("%%.*--model human", c.source)]
    assert run_all(notebook, tmp_path).startswith("Live:")
    assert api.requests


@pytest.fixture
def learner(tmp_path):
    """Runs a lesson's cells where the learner can be asked, and gives back the kernel."""
    kernel = Kernel(tmp_path)
    kernel.ok(f"import sys; sys.dont_write_bytecode = True; sys.path.insert(0, {str(COURSE)!r})")

    def run(lesson, answers, until=None):
        cells = [cell for cell in read(lesson).cells if cell.cell_type == "code"]
        cells = takewhile(lambda cell: not (until and cell.source.startswith(until)), cells)
        shown = "".join(kernel.ok(cell.source, answers=answers).text for cell in cells)
        assert answers == []
        return kernel, shown

    yield run
    kernel.close()


def test_the_lines_offered_to_a_stuck_learner_work_after_other_attempts(no_sandbox, learner):
    lesson = read(LESSONS[2])
    prose = "\n".join(cell.source for cell in lesson.cells)
    lines = re.search(r"```text\n(.*?)\n```", prose, re.DOTALL)[1].splitlines()
    kernel, _ = learner(LESSONS[2], ["report No idea.", *lines])
    assert kernel.value("[terse.report.text, full.report.ok]") == ["No idea.", True]

    (cell,) = [cell for cell in lesson.cells if "--name full" in cell.source]
    attempts = ["Python orders.cupon", "Claim There are 5,888 rows.", "len(orders)", "report 616"]
    again = kernel.ok(cell.source, answers=[*attempts, *lines])
    assert kernel.value("full.report.text") == "STAFF40 was used on 616 orders."
    assert "2 reproduced" in again.shown[-1]["text/plain"]


def test_a_lesson_refuses_an_edited_follow_up_and_grants_a_live_model_nothing(
    api, no_sandbox, learner
):
    kernel, _ = learner(LESSONS[7], [], until="%%ask")
    refusal = kernel.run("%%ask study\nCount monthly plans only.").error
    assert re.search("scripted.*Could the plan explain that", refusal)

    api.on("Count", [call("Python", code="len(subscribers)")], "I was not allowed to.")
    kernel.ok(f"%config Subagents.base_url = {api.url!r}\n%config Subagents.model = 'sonnet'")
    kernel.ok("%%agent analyst --share subscribers --name live\nCount monthly plans only.")
    assert kernel.value("len(live.report.actions.denied)") == 1


def test_a_learner_who_lets_the_test_be_skipped_does_not_merge(learner):
    kernel, shown = learner(LESSONS[6], ["y"])
    assert "Not merged" in shown
    assert "not is_staff" not in kernel.value("(project / 'shop' / 'coupons.py').read_text()")
    edited = kernel.run("%%agent Explore\nWhere is the coupon accepted?")
    assert re.search("scripted.*Customers who are not staff.*--model sonnet", edited.error)
