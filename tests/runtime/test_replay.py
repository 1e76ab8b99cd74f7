"""Unchanged work is replayed; changed work never passes as current."""

import shutil
import subprocess
import sys
import threading
from typing import Annotated

import pytest
from pydantic import AfterValidator

import nbsubagents as nbs
from tests.support import files
from tests.support.api import Turn, call, text


def card(run):
    return run._repr_mimebundle_()["text/plain"]


@pytest.fixture
def launch(make_agents, api, project, orders):
    """Each call is a new kernel, launching the same cell."""
    (project / "notes.txt").write_text("plum\n")
    api.on("Find", [call("Read", file_path="notes.txt"), call("Grep", pattern="pear")], "Plum.")

    def run(brief="Find the word.", settings=None, **options):
        options = {"share": {"orders": orders}, "name": "word", **options}
        started = make_agents(**settings or {}).spawn(brief, **options)
        started.wait()
        return started

    return run


def test_the_same_launch_is_replayed_and_says_so(launch, api, project):
    first = launch()
    (project / "unrelated.txt").write_text("apple")
    again = launch(allow="Python", permission_mode="acceptEdits")
    assert len(api.requests) == 2
    assert (again.replayed, again.id, again.report.text) == (True, first.id, "Plum.")
    assert again.usage == first.usage
    assert "replayed" in card(again).lower()


def change_one_cell(project, orders):
    orders.loc[4, "revenue"] += 0.01


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (change_one_cell, "the variable orders changed"),
        (lambda project, _: (project / "notes.txt").write_text("fig\n"), "notes.txt changed"),
        (lambda project, _: (project / "new.txt").write_text("pear\n"), "Grep(pear) now finds"),
        (lambda project, _: (project / "CLAUDE.md").write_text("Be brief."), "the instructions"),
        ({"brief": "Find another word."}, "the brief changed"),
        ({"model": "haiku"}, "the model changed"),
        ({"agent": "Explore"}, "the definition changed"),
        ({"max_words": 20}, "the option max_words changed"),
    ],
)
def test_a_change_runs_afresh_and_is_named(launch, project, orders, change, reason):
    launch()
    options = change if isinstance(change, dict) else {}
    if callable(change):
        change(project, orders)
    with pytest.raises(nbs.ReplayError) as raised:
        launch(settings={"replay": "only"}, **options)
    assert reason in str(raised.value)
    again = launch(**options)
    assert not again.replayed
    assert reason in card(again)


@pytest.mark.parametrize("way", [{"fresh": True}, {"settings": {"replay": "off"}}])
def test_replay_can_be_declined(launch, way):
    launch()
    assert not launch(**way).replayed


def test_a_failed_fresh_run_does_not_displace_the_good_one(launch, api):
    good = launch()
    api.on("Find", Turn([text("x")], faults=[400]))
    with pytest.raises(nbs.RunError):
        launch(fresh=True)
    assert launch().id == good.id


def test_a_clone_replays_with_no_key_no_sdk_and_no_snapshot(make_agents, api, project, home):
    (project / "data.csv").write_text("a\n1\n")
    api.on("go", [call("Python", code="rows = open('data.csv').readlines()")], "Done.")
    with make_agents(sources="project") as agents:
        agents.spawn("go", share={"tags": {"x", "y", "z"}}, allow="Python").wait()
    clone = shutil.copytree(project, project.with_name("clone"))
    program = (
        "import os, sys, nbsubagents as nbs; del os.environ['ANTHROPIC_BASE_URL']\n"
        "agents = nbs.Subagents(sources='project', replay='only')\n"
        "run = agents.spawn('go', share={'tags': {'z', 'y', 'x'}})\n"
        "print(run.replayed, run.take('rows'), 'anthropic' in sys.modules)\n"
        f"print([n for _, _, names in os.walk({str(home)!r}) for n in names if len(n) > 32])"
    )

    def run_program():
        command = [sys.executable, "-c", program]
        return subprocess.run(command, cwd=clone, capture_output=True, text=True)

    assert run_program().stdout == "True ['a\\n', '1\\n'] False\n[]\n"
    (clone / "data.csv").write_text("a\n2\n")
    assert "data.csv changed" in run_program().stderr


def test_an_editing_agent_does_not_edit_twice(launch, api, project):
    edit = call("Edit", file_path="notes.txt", old_string="plum", new_string="plum plum")
    api.on(
        "Find",
        [call("Grep", pattern="plum plum"), call("Read", file_path="notes.txt")],
        [edit],
        "Ok.",
    )
    launch(allow="Edit")
    assert launch(allow="Edit").replayed
    assert (project / "notes.txt").read_text() == "plum plum\n"
    (project / "notes.txt").write_text("plum\n")
    assert not launch(allow="Edit").replayed


def test_a_replay_repeats_no_side_effect_and_names_what_it_cannot_track(launch, api):
    calls = []

    def fetch() -> int:
        calls.append(1)
        return 5

    api.on("Find", [call("fetch")], "Done.")
    launch(extra_tools=[fetch])
    again = launch(extra_tools=[fetch])
    assert (calls, again.take("fetch_1")) == ([1], 5)
    assert "user tool" in card(again)


def test_allowing_what_was_denied_runs_afresh(launch, api):
    api.on("Find", [call("Write", file_path="out.txt", content="x")], "Done.")
    assert "--allow" in launch().report.actions.denied[0]
    assert launch().replayed
    assert launch(allow="Edit").report.actions.files_changed == ["out.txt"]


def test_children_come_back_and_their_definitions_count(make_agents, api):
    api.on("Lead", [call("Agent", description="x", prompt="Part", subagent_type="part")], "Ok.")
    api.on("Part", "Mine.")

    def launch(prompt):
        agents = make_agents()
        agents.define({"part": {"description": "A part.", "prompt": prompt}})
        run = agents.spawn("Lead")
        run.wait()
        return run

    launch("Be brief.")
    (child,) = launch("Be brief.").children
    assert (child.replayed, child.report.text) == (True, "Mine.")
    assert "the definition of part changed" in card(launch("Be long."))


def test_tells_replay_in_order_and_a_new_one_branches(launch, api, make_agents):
    api.on("Find", "One.", "Two.", "Three.")
    first = launch()
    first.tell("a").wait()
    first.tell("b").wait()
    again = launch()
    assert again.report.text == "One."
    assert [again.tell(word).wait().text for word in "ab"] == ["Two.", "Three."]
    assert again.replayed
    assert len(api.requests) == 3

    with pytest.raises(nbs.ReplayError, match="No stored answer"):
        launch(settings={"replay": "only"}).tell("c")
    other = launch()
    assert other.tell("c").wait().text == "Two."
    assert not other.replayed
    assert make_agents().runs[first.id].report.text == "Three."
    assert launch().tell("c").replayed


def test_a_tell_to_a_live_run_is_replayed_too(agents, api):
    first = Turn([text("One.")], hold=threading.Event())
    api.on("go", first, "Two.")
    run = agents.spawn("go")
    api.wait_for(1)
    assert agents.spawn("go") is run
    run.tell("Rather this.")
    first.hold.set()
    run.wait()
    assert agents.spawn("go").tell("Rather this.").wait().text == "Two."
    assert len(api.requests) == 2
    assert len(agents.runs.launched) == 1


def test_a_limited_run_is_replayed_as_limited(agents, api):
    api.on("go", [call("Glob", pattern="*.none")])
    for replayed in (False, True):
        run = agents.spawn("go", max_turns=1)
        with pytest.raises(nbs.RunError):
            run.wait()
        assert (run.status, run.replayed) == ("limited", replayed)


def test_reusing_a_name_reports_the_displaced_run(launch, make_agents):
    first = launch()
    second = launch("Find something else.")
    assert first.id in card(second)
    assert list(make_agents().runs) == [first.id, "word"]
    assert make_agents().runs["word"].id == second.id


@pytest.mark.parametrize("kind", ["polars", "arrow"])
def test_a_lazy_table_counts_by_the_files_behind_it(launch, project, kind):
    import polars
    import pyarrow.dataset

    def replayed(last):
        for part, value in enumerate([1, 2, 3, last]):
            (folder := project / f"table/part={part}").mkdir(parents=True, exist_ok=True)
            polars.DataFrame({"n": [value]}).write_parquet(folder / "a.parquet")
        scan = polars.scan_parquet if kind == "polars" else pyarrow.dataset.dataset
        return launch(share={"table": scan("table")}).replayed

    assert [replayed(4), replayed(4), replayed(5)] == [False, True, False]


def test_two_agents_that_edit_one_file_both_replay(make_agents, api, project):
    (project / "a.py").write_text("# end\n")
    for word in ("first", "second"):
        edit = call("Edit", file_path="a.py", old_string="# end", new_string=f"{word}\n# end")
        api.on(word, [call("Read", file_path="a.py")], [edit], "Added.")

    def run_all():
        agents = make_agents(permission_mode="acceptEdits")
        return [(run := agents.spawn(word)).wait() and run.replayed for word in ("first", "second")]

    assert [run_all(), run_all()] == [[False, False], [True, True]]
    assert (project / "a.py").read_text() == "first\nsecond\n# end\n"
    (project / "a.py").write_text("mine\n# end\n")
    assert run_all() == [False, False]


CHECKS = [
    "WORDS = [{}]\ndef check(report): return all(word not in report.text for word in WORDS)",
    "def bad(): return {}\ndef check(report): return bad() not in report.text",
    "WORD = {}\ndef check(report, word=WORD): return word not in report.text",
    "WORD, seen = {}, []\ndef check(report): seen.append(1); return WORD not in report.text",
]


@pytest.mark.parametrize("source", CHECKS)
def test_a_check_counts_with_what_it_uses(launch, source):
    old, new = {}, {}
    exec(source.format("'fig'"), old)
    exec(source.format("'Plum'"), new)
    replayed = [launch(checks=[made["check"]]).replayed for made in (old, old, new)]
    assert replayed == [False, True, False]


def test_a_result_that_a_stricter_validator_refuses_is_not_replayed(launch, api):
    def at_least(least):
        def validate(value):
            assert value >= least
            return value

        return Annotated[int, AfterValidator(validate)]

    for least in (1, 2):
        api.on("Find", [call("Result", value=least)], "Found.")
        assert launch(returns=at_least(least)).report.value == least


def test_an_export_or_a_printed_report_spoils_nothing(launch, api, project):
    api.on("Find", [call("Grep", pattern="plum", output_mode="content")], "It is plum.")
    cells = [files.code("%load_ext nbsubagents"), files.code("print(word.report.text)")]
    (project / "study.ipynb").write_text(files.notebook(*cells))
    launch().to_notebook("export.ipynb")
    cells[1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "It is plum."}]
    (project / "study.ipynb").write_text(files.notebook(*cells))
    assert launch().replayed


def test_a_replay_does_not_say_why_it_once_ran_afresh(launch):
    launch()
    assert "Not replayed" in card(launch(max_turns=9))
    assert "Not replayed" not in card(launch(max_turns=9))
