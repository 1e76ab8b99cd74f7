import pytest

from tests.support.kernel import Kernel

pytestmark = pytest.mark.kernel


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "labels.py").write_text("DAYS = 45\n")
    kernel = Kernel(folder)
    kernel.ok("%load_ext nbsubagents\nimport nbsubagents as nbs\nsizes = [3, 4]; secret = 'plum'")
    yield kernel
    kernel.close()


def play(kernel, flags, *answers):
    left = list(answers)
    cell = kernel.ok(f"%%agent {flags} --name run --fresh\nWhat is the figure?", answers=left)
    assert left == []
    return cell


def test_you_see_what_a_model_would_call_its_tools_and_report(kernel):
    cell = play(
        kernel,
        "analyst --model human --share sizes --allow Python",
        "python sum(sizes) * 1001",
        "Claim The sizes add up to 7.",
        "sum(sizes)",
        "report They add up to 7.",
    )
    task = "'What is the figure?', 'analyst', share={'sizes': sizes}, model='human'"
    kernel.ok(f"request = nbs.preview({task}).request", answers=[])
    request = kernel.value("request")
    shown = " ".join(cell.text.split())
    sent = [block["text"] for block in request["system"] + request["messages"][0]["content"]]
    for text in [*sent, *(tool["description"] for tool in request["tools"])]:
        assert " ".join(text.split()) in shown
    assert "plum" not in shown
    assert "7007" in shown
    assert "HUMAN" in shown
    assert kernel.value("[run.report.text, run.report.ok]") == ["They add up to 7.", True]


def test_a_typo_is_asked_again_and_a_failed_claim_can_be_replaced(kernel):
    cell = play(
        kernel,
        "Explore --model human",
        "Raed labels.py",
        *("Read", "labels.py", "", "1"),
        *("Claim It is 60 days.", "labels.py:1", "DAYS = 60"),
        *("Claim It is 45 days.", "labels.py:1", "DAYS = 45", "1"),
        *("report", "It is 45 days."),
    )
    assert "Did you mean 'Read'?" in cell.text
    assert "contradicted" in cell.text
    assert kernel.value("[claim.verdict for claim in run.report.claims]") == ["reproduced"]


def test_a_typed_result(kernel):
    play(kernel, "Explore --model human --returns list[str]", "Result [a, b]", "report Done.")
    assert kernel.value("run.report.value") == ["a", "b"]


def test_the_stand_in_plays_only_where_nobody_can_be_asked(kernel):
    kernel.ok("you = nbs.HumanModel(stand_in=nbs.ScriptedModel(['From the script.']))")
    assert "From the script." not in play(kernel, "Explore --model you", "report Mine.").text
    headless = kernel.ok("%%agent Explore --model you\nWhat is the figure?").text
    assert "From the script." in headless
    assert "SCRIPTED" in headless
    assert "HUMAN" not in headless


def test_the_verdict_on_a_bound_figure_is_shown_below_the_last_prompt(kernel):
    cell = play(
        kernel, "analyst --model human --share sizes --allow Python", "report [7]`=sum(sizes)`"
    )
    assert "bind it" in cell.shown[-2]["text/plain"]
    assert "1 reproduced" in cell.shown[-1]["text/plain"]


def test_a_typed_line_break_lets_a_report_show_a_table(kernel):
    answers = ["Python import pandas as pd", r"report The sizes:\n\n`=pd.Series(sizes, name='n')`"]
    play(kernel, "analyst --model human --share sizes --allow Python", *answers)
    assert kernel.value("[run.report.ok, '| 4 |' in run.report.text]") == [True, True]


def test_a_scripted_setting_stands_in_but_does_not_take_over_from_you(kernel):
    kernel.ok("%config Subagents.model = nbs.ScriptedModel(['From the script.'] * 2)")
    try:
        headless = kernel.ok("%%agent Explore --model human --fresh\nWhat is the figure?").text
        assert "From the script." in headless
        assert "SCRIPTED" in headless
        play(kernel, "Explore --model human", "report Mine.")
        assert "Still mine." in kernel.ok("%%ask run\nAnd?", answers=["report Still mine."]).text
    finally:
        kernel.ok("%config Subagents.model = 'sonnet'")


def test_headless_with_no_stand_in_says_so(kernel):
    cell = kernel.run("%%agent Explore --model human --fresh\nWhat is the figure?")
    assert "Give it a stand-in" in cell.error
