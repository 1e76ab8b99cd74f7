"""Finding runs again after a restart. The model is scripted."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

import nbsubagents as nbs
from nbsubagents.jupyter.magics.stored_runs import earlier_runs_bundle, list_bundle
from tests.jupyter.scripts import HOSTILE
from tests.support.kernel import Kernel

CLAIM = {"calls": [{"Claim": {"text": "No file has plums.", "absent": "plums"}}]}
SCRIPT = [
    {"brief": "March", "turns": [CLAIM, "## Summary\n**North** fell.\nThen Straße.", "Figs too."]},
    {"brief": "trap", "turns": [HOSTILE]},
    {"brief": "", "turns": ["Nothing to add."]},
]


@pytest.fixture
def kernel_with(make_agents):
    """Launch these briefs, and give the `Subagents` of a later kernel."""

    def restart(*briefs, **options):
        with make_agents(model=nbs.ScriptedModel(SCRIPT)) as agents:
            for brief in briefs:
                agents.spawn(brief, **options).wait()
        return make_agents(model=nbs.ScriptedModel(SCRIPT))

    return restart


def listed(agents, words=""):
    return list_bundle(agents.runs, words)["text/plain"]


def interrupt(project, run):
    path = project / ".nbsubagents" / "runs" / f"{run.id}.jsonl"
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-2]))


def test_a_row_has_every_column_and_opens_to_its_card(kernel_with):
    kernel_with("Why did March revenue fall?", name="audit")
    agents = kernel_with("Count the pears, and then the apples.")
    _, heads, newer, older, _ = (" ".join(line.split()) for line in listed(agents).splitlines())
    assert heads == "Date Notebook Run Status Answer Verdicts Cost"
    assert "Count the pears, and then" in newer
    assert older.startswith(f"{date.today().day} {date.today():%b %Y}")
    assert older.endswith("audit done, scripted North fell. 1 unsupported $0.00")
    assert "Then Straße." in list_bundle(agents.runs, "")["text/html"].split("<details>")[2]


def test_words_search_briefs_reports_and_follow_ups(kernel_with):
    agents = kernel_with("Why did March revenue fall?", "Count 100% of what's left.")
    agents.runs["why-did-march-revenue-fall"].tell("And quinces?").wait()
    finds = {
        "MARCH north": 1,
        "strasse": 1,
        "quinces figs": 1,
        "march left": 0,
        '"revenue fall"': 1,
        "“fall revenue”": 0,
        "what's": 1,
        "%": 1,
        "M_rch": 0,
        "'); DROP TABLE runs": 0,
        date.today().isoformat(): 2,
    }
    assert {words: listed(agents, words).count("scripted") for words in finds} == finds
    with pytest.raises(nbs.InputError, match="takes no flags"):
        listed(agents, "--all")


def test_a_batch_does_not_crowd_out_the_rest_and_its_items_can_be_found(kernel_with):
    agents = kernel_with("An older question.")
    agents.spawn_each("Sort it.", range(30), "Explore", name="parts").wait()
    assert listed(agents).count("parts[") == 3
    assert "An older question" in listed(agents)
    assert "27 more runs" in listed(agents)
    assert "1 run for" in listed(agents, "parts[7]")


@pytest.mark.parametrize("harm", ["garbled", "removed", "a file in its place", "other columns"])
def test_the_index_heals_and_follows_the_journals(kernel_with, project, harm):
    agents = kernel_with("First.", "Second.")
    listed(agents)
    [index] = project.glob(".nbsubagents/listing/*.sqlite")
    if harm == "garbled":
        index.write_bytes(b"<<<<<<< HEAD\n" * 999)
    elif harm == "other columns":
        with closing(sqlite3.connect(index)) as other:
            other.executescript("DROP TABLE runs; CREATE TABLE runs (id)")
    else:
        shutil.rmtree(index.parent)
        if harm != "removed":
            index.parent.touch()
    assert "2 runs" in listed(agents)
    agents.runs.store.journal_path(agents.runs["first"].id).unlink()
    agents.runs.store.journal_path("0" * 12).write_text("<<<<<<< HEAD\n")
    kernel_with("Third.")
    assert [word in listed(agents) for word in ("First", "Second", "Third")] == [False, True, True]
    assert "Left out: 1 journal. The stored run 000000000000 is damaged" in listed(agents)


def test_released_runs_are_listed_and_the_index_is_not_committed(agents, project):
    assert "no stored run" in listed(agents)
    assert not (project / ".nbsubagents").exists()
    shutil.copytree(
        Path(__file__).parents[1] / "runtime/stored/replays-1", project / ".nbsubagents"
    )
    assert f"{len(agents.runs)} runs, newest first" in listed(agents)
    subprocess.run(["git", "init", "-q"], check=True)
    seen = subprocess.check_output(["git", "status", "--short", "-uall"], text=True)
    assert ("runs/" in seen, "listing" in seen) == (True, False)


def test_text_from_a_run_stays_text(kernel_with):
    html = list_bundle(kernel_with("<script> trap").runs, "<script>")["text/html"]
    assert "&lt;script&gt;" in html
    assert not any(tag in html for tag in ("<script", "<img"))


def test_whatever_is_offered_works_as_a_name(kernel_with):
    kernel_with("An old audit.", name="audit")
    kernel_with("A new audit.", name="audit")
    agents = kernel_with("Audit", "Wie groß ist's, “wirklich”?", "Count all of the pears", "???")
    latest = agents.spawn("Count all of the pears again")
    offered = list(agents.runs.handles().starting_with(""))
    assert {handle: agents.runs[handle].events[0]["brief"] for handle in offered} == {
        "count-all-of-the-pears": "Count all of the pears again",
        "wie-gross-ist-s-wirklich": "Wie groß ist's, “wirklich”?",
        "audit": "A new audit.",
        "an-old-audit": "An old audit.",
    }
    assert agents.runs["Count all of the pears"] is latest
    with pytest.raises(nbs.InputError, match="Did you mean 'an-old-audit'"):
        agents.runs["old-audit"]
    with pytest.raises(nbs.InputError, match=f"The latest are: {', '.join(offered)}[.]"):
        agents.runs["zzz"]


def test_an_interrupted_run_is_shown_until_its_cell_is_run_again(kernel_with, project):
    agents = kernel_with("Count the pears.")
    interrupt(project, agents.runs["count-the-pears"])
    agents.spawn("Something else.").wait()
    assert "%agents tell count-the-pears" in earlier_runs_bundle(agents.runs)["text/plain"]
    agents.spawn("Count the pears.").wait()
    assert earlier_runs_bundle(agents.runs) is None


@pytest.mark.kernel
def test_after_a_restart_the_line_that_is_shown_resumes_the_run(kernel_with, project):
    interrupt(project, kernel_with("Count the pears.", "Other.").runs["count-the-pears"])
    with closing(Kernel(project)) as kernel:
        kernel.ok("%load_ext nbsubagents\nimport nbsubagents as nbs")
        kernel.ok(f"%config Subagents.model = nbs.ScriptedModel({SCRIPT!r})")
        shown = kernel.ok("%agents").text
        assert "2 stored runs: see `%agents list`" in shown
        assert kernel.complete("%agents show count-") == ["%agents show count-the-pears"]
        kernel.ok(shown.partition("To resume it: ")[2].strip("`"))
        kernel.ok("%agents wait count-the-pears")
        assert "done, scripted  Nothing to add." in kernel.ok("%agents list pears").text
        assert "interrupted" not in kernel.ok("%agents").text
        kernel.ok("%agents clean --all")
    assert not any(b"pears" in path.read_bytes() for path in project.glob(".nbsubagents/listing/*"))
