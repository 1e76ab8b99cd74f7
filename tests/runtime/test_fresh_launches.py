"""Launches share what they can, yet each sees the configuration as it is at that moment."""

import json
import subprocess
import threading

from nbsubagents.git import status
from tests.definitions.support import write
from tests.support.api import Turn, call, text


def test_edits_are_picked_up_while_earlier_runs_are_at_work(api, agents, project):
    api.on("Launch", Turn([text("Done.")], hold=(hold := threading.Event())))
    runs = []
    for number, denied in enumerate(["Grep", "Glob"], start=1):
        agent_file = f"---\nname: mine\ndescription: Mine\n---\nPrompt {number}."
        write(project / ".claude/agents/mine.md", agent_file)
        write(project / ".claude/settings.json", json.dumps({"permissions": {"deny": [denied]}}))
        write(project / "CLAUDE.md", f"Instruction {number}.")
        runs.append(agents.spawn(f"Launch {number}.", "mine"))
        api.wait_for(number)
        request = api.requests[-1]
        assert f"Prompt {number}." in json.dumps(request["system"])
        assert f"Instruction {number}." in json.dumps(request["messages"])
        assert {"Grep", "Glob"} - {tool["name"] for tool in request["tools"]} == {denied}
    hold.set()
    assert [run.wait().text for run in runs] == ["Done."] * 2


def test_a_git_status_is_shared_until_it_is_old_or_the_runs_end(api, agents, project, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    api.on("Launch", Turn([text("Done.")], hold=(hold := threading.Event())))
    runs = []

    def sees_new_file(name):
        write(project / name, "")
        runs.append(agents.spawn(f"Launch {len(runs)}."))
        api.wait_for(len(runs), "Launch")
        return name in json.dumps(api.requests[-1])

    monkeypatch.setattr(status, "RECENT_SECONDS", 600)
    assert sees_new_file("first.csv")
    assert not sees_new_file("second.csv")
    monkeypatch.setattr(status, "RECENT_SECONDS", 0)
    assert sees_new_file("third.csv")
    monkeypatch.setattr(status, "RECENT_SECONDS", 600)
    api.on("Write", [call("Write", file_path="made.csv", content="1")], "Written.")
    agents.spawn("Write a file.", permission_mode="acceptEdits").wait()
    assert sees_new_file("made.csv")
    hold.set()
    for run in runs:
        run.wait()
    assert sees_new_file("fourth.csv")
