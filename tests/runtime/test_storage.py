"""What is stored survives crashes, damage and other kernels, and opens in later releases."""

import errno
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import nbsubagents as nbs
from nbsubagents.runtime.api.cleaning import clean
from tests.support.api import Turn, call, last_message, text
from tests.support.kernel import own_sockets

FIXTURES = Path(__file__).with_name("stored")


def journal_of(project, run):
    return project / ".nbsubagents" / "runs" / f"{run.id}.jsonl"


def card(run):
    return run._repr_mimebundle_()["text/plain"]


def test_events_are_the_lines_of_the_journal_and_git_ignores_them(agents, project):
    subprocess.run(["git", "init", "-q"], check=True)
    run = agents.spawn("go")
    run.wait()
    lines = journal_of(project, run).read_text(encoding="utf-8").splitlines()
    assert run.events == [json.loads(line) for line in lines]
    assert run.events[0]["format"] == 2
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


def test_a_killed_kernel_leaves_an_interrupted_run_that_resumes(agents, api):
    sleep = call("Python", code="import time; time.sleep(600)")
    look = call("Python", code="print(rows, 'mine' in dir())")
    api.on("go", [call("Python", code="mine = 1")], [text("Halfway."), sleep], [look], "Done.")
    program = (
        "import nbsubagents as nbs\n"
        f"agents = nbs.Subagents(base_url={api.url!r}, allow='Python')\n"
        "agents.spawn('go', name='job', share={'rows': [4, 5]}).wait()"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as kernel:
        api.wait_for(2)
        run = agents.runs["job"]
        while run.events[-1]["type"] != "tool_started":
            assert run.status == "running"
        with pytest.raises(nbs.InputError, match="another kernel"):
            run.tell("Hurry.")
        kernel.kill()
    assert (run.status, run.report.text) == ("interrupted", "Halfway.")
    agents.allow = ["Python"]
    assert run.tell("Go on.").wait().text == "Done."
    assert "worker is new" in last_message(api.requests[2])
    assert last_message(api.requests[3]).strip() == "[4, 5] True"


def test_a_run_cut_at_any_record_or_byte_resumes_with_a_valid_history(make_agents, api, project):
    looks = [call("Glob", pattern="*.a"), call("Glob", pattern="*.b")]
    api.on("go", looks, [call("Claim", text="No plums.", absent="plum")], "Done.")
    with make_agents() as agents:
        run = agents.spawn("go")
        run.wait()
    path = journal_of(project, run)
    lines = path.read_bytes().splitlines(keepends=True)
    for count in range(1, len(lines)):
        path.write_bytes(b"".join(lines[:count]) + lines[count][: count % 2 * 20])
        with make_agents() as agents:
            stored = agents.runs[run.id]
            assert stored.status == "interrupted"
            assert stored.tell("Go on.").wait().text == "Done."
        assert make_agents().runs[run.id].status == "done"


def test_a_damaged_run_shows_what_is_left_and_harms_no_other(make_agents, api, project):
    agents = make_agents()
    hurt, ruined, sound = (agents.spawn(brief) for brief in ("one", "two", "three"))
    for run in (hurt, ruined, sound):
        run.wait()
    lines = journal_of(project, hurt).read_bytes().splitlines(keepends=True)
    damaged = b"".join([*lines[:2], b"\x00\xff\n", *lines[2:]])
    journal_of(project, hurt).write_bytes(damaged)
    journal_of(project, ruined).write_bytes(b"<<<<<<< HEAD\n")
    later = make_agents()
    assert "damaged at line 3" in later.runs[hurt.id].error
    with pytest.raises(nbs.SubagentsError, match="damaged"):
        later.runs[ruined.id]
    assert set(later.runs) == {hurt.id, sound.id}
    again = [later.spawn(brief) for brief in ("one", "two", "three")]
    assert [run.replayed for run in again] == [False, False, True]
    assert "damaged" in card(again[0])
    assert journal_of(project, hurt).read_bytes() == damaged


def test_a_journal_that_git_gave_windows_line_ends_still_replays(agents, project):
    run = agents.spawn("go")
    run.wait()
    path = journal_of(project, run)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert agents.spawn("go").replayed


def test_a_newer_format_is_refused(make_agents, project):
    run = make_agents().spawn("go")
    run.wait()
    path = journal_of(project, run)
    path.write_bytes(path.read_bytes().replace(b'"format":2', b'"format":3'))
    with pytest.raises(nbs.SubagentsError, match=r"format 3.*Upgrade"):
        make_agents().runs[run.id]


def test_a_disk_that_fills_and_clears_loses_nothing(make_agents, api, monkeypatch):
    write, full = os.write, threading.Event()

    def write_until_full(descriptor, data):
        if full.is_set() and data.startswith(b'{"at"'):
            write(descriptor, data[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, data)

    monkeypatch.setattr(os, "write", write_until_full)
    look = [call("Glob", pattern="*")]
    api.on("go", lambda _: full.set() or look, lambda _: full.clear() or "Done.")
    run = make_agents().spawn("go")
    run.wait()
    assert "No space left" in card(run)
    assert make_agents().runs[run.id].events == run.events


def test_a_store_that_cannot_be_written_costs_only_the_storing(agents, api, project):
    (project / ".nbsubagents").write_text("in the way")
    api.on("go", [call("Python", code="mine = [1]")], "Done.", "More.")
    run = agents.spawn("go", allow="Python")
    assert (run.wait().text, run.take("mine")) == ("Done.", [1])
    assert "could not be saved" in card(run)
    assert run.tell("And?").wait().text == "More."


def test_two_kernels_resuming_one_run_both_keep_their_work(make_agents, api):
    api.on("go", "One.", lambda request: last_message(request)[-5:])
    run = make_agents().spawn("go")
    run.wait()
    elsewhere = make_agents().runs[run.id]
    run.tell("left.").wait()
    elsewhere.tell("right").wait()
    stored = make_agents().runs
    assert [stored[r.id].report.text for r in (run, elsewhere)] == ["left.", "right"]


def test_credentials_reach_neither_the_model_nor_the_store(make_agents, api, project, monkeypatch):
    key = "a-made-up-key-for-this-test"
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    (project / "setup.txt").write_text(f"key = {key}")
    api.on("go", [call("Read", file_path="setup.txt")], "Done.")
    make_agents().spawn("go", share={"config": {"key": key}}).wait()
    stored = b"".join(p.read_bytes() for p in project.glob(".nbsubagents/*/*"))
    assert b"setup.txt" in stored
    assert key.encode() not in stored
    assert key not in json.dumps(api.requests)


def test_clean_removes_old_runs_but_not_live_ones_or_unmerged_work(agents, api, project):
    git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    api.on("edit", [call("Write", file_path="a.txt", content="work")], "Done.")
    api.on("compute", [call("Python", code="mine = [1]")], "Done.")
    api.on("slow", Turn([text("Never.")], hold=threading.Event()))
    agents.allow = ["Edit", "Python"]
    agents.spawn("edit", name="edit", isolation="worktree").wait()
    agents.spawn("compute", name="compute").wait()
    agents.spawn("slow", name="slow")
    assert clean(agents.runs, days=1).runs == 0
    cleaned = clean(agents.runs, days=0)
    assert (cleaned.runs, cleaned.with_work) == (1, 1)
    assert list(agents.runs) == ["edit", "slow"]
    assert "+work" in agents.runs["edit"].diff()
    assert list(project.glob(".nbsubagents/blobs/*")) == []


@pytest.mark.kernel
def test_an_exported_run_is_a_valid_notebook_that_executes(agents, api, project):
    steps = ["rows.append(9); total = sum(rows)", "1 / 0", "import os; os._exit(1)"]
    claim = call("Claim", text="They sum to 12.", code="sum(rows)")
    api.on("go", [text("A look."), *(call("Python", code=s) for s in steps), claim], "Sum: 12.")
    run = agents.spawn("go", share={"rows": [5, 7]}, allow="Python")
    run.wait()
    run.to_notebook("run.ipynb")
    notebook = nbformat.read(run.to_notebook("run.ipynb"), 4)
    nbformat.validate(notebook)
    assert "assert" in notebook.cells[-1].source
    notebook.cells.insert(0, nbformat.v4.new_code_cell("rows = [5, 7]"))
    NotebookClient(notebook, config=own_sockets()).execute()
    (project / "mine.ipynb").write_text("{}")
    with pytest.raises(nbs.InputError, match="exists"):
        run.to_notebook("mine.ipynb")


def holds(opened, stored):
    """Whether all that was stored is there. A later release may add fields."""
    if isinstance(stored, dict):
        return all(holds(opened[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(holds, opened, stored))
    return opened == stored


def test_a_run_stored_in_format_1_opens_whole(agents, project):
    shutil.copytree(FIXTURES / "format-1", project / ".nbsubagents")
    run = agents.runs["audit"]
    lines = journal_of(project, run).read_text(encoding="utf-8").splitlines()
    assert holds(run.events, [json.loads(line) for line in lines])
    assert (run.status, run.report.text) == ("done", "March revenue was 240, in euros.")
    assert run.report.value == {"march": 240}
    assert [claim.verdict for claim in run.report.claims] == ["reproduced", "reproduced"]
    assert run.report.actions.files_read == ["notes.txt"]
    assert run.report.plots[0].startswith(b"\x89PNG")
    assert run.take("totals").revenue.tolist() == [300, 240]
    assert run.take("counts").tolist() == [3, 3]
    assert run.take("facts") == {"rows": 6}
    assert run.children[0].report.text == "Amounts are in euros."
    assert "scripted" in card(run).lower()
