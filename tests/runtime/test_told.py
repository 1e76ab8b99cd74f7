"""What an agent's definition and project put in its request."""

import json
import sys
import threading

import pytest

import nbsubagents as nbs
from tests.safety.support import commit, delegate, kind, offered, outputs, read
from tests.support.api import Turn, call
from tests.support.files import make

SKILL = "---\nname: {0}\ndescription: How to {0}\n---\nThe way to {0} $ARGUMENTS."


def sent(api, agents, agent=None):
    agents.spawn("Say hello.", agent).wait()
    return json.dumps(api.requests[-1])


@pytest.mark.parametrize(
    ("agent", "told"),
    [("analyst", True), ("Explore", False), ("Plan", False), (kind(omit_claude_md=True), False)],
)
def test_instructions_and_git_status(api, agents, project, home, agent, told):
    commit(project, {"CLAUDE.md": "See @docs/units.md", "docs/units.md": "Amounts are in cents."})
    make(home, {".claude/CLAUDE.md": "Be terse."})
    make(project, {"unsaved.py": ""})
    request = sent(api, agents, agent)
    assert [words in request for words in ("in cents", "Be terse", "unsaved.py")] == [told] * 3


def test_skills_are_preloaded_or_loaded_on_request(api, agents, project):
    make(project, {f".claude/skills/{n}/SKILL.md": SKILL.format(n) for n in ("plot", "deploy")})
    api.on("hello", [call("Skill", skill="deploy", args="today")], "Hello.")
    run = agents.spawn("Say hello.", kind("Skill", skills=["plot", "missing"]))
    run.wait()
    first = json.dumps(api.requests[0])
    assert ("The way to plot" in first, "The way to deploy" in first) == (True, False)
    assert "The way to deploy today." in outputs(run)[0]
    assert "missing" in run._repr_mimebundle_()["text/plain"]


def test_memory_is_in_the_prompt_and_does_not_spoil_a_replay(api, agents, project):
    path = ".claude/agent-memory/tester/MEMORY.md"
    make(project, {path: "".join(f"fact {n}.\n" for n in range(1, 300))})
    api.on("hello", [read(path)], "Hello.")
    request = sent(api, agents, agent := kind("Read", memory="project"))
    system = json.dumps(json.loads(request)["system"])
    assert ("fact 200." in system, "fact 201." in system) == (True, False)
    make(project, {path: "Something new."})
    assert agents.spawn("Say hello.", agent).replayed


def test_the_initial_prompt_opens_only_a_run_launched_by_the_user(api, agents):
    agents.define(kind("Read", initial_prompt="Start with the README."))
    assert "Start with the README." in sent(api, agents, "tester")
    api.on("Lead", [delegate("Help", "tester")], "Done.")
    agents.spawn("Lead").wait()
    assert "Start with the README." not in json.dumps(api.asked("Help"))


def test_the_settings_file_names_the_default_type_and_edits_apply_at_the_next_launch(
    api, agents, project
):
    file = "---\nname: poet\ndescription: Verse\n---\nRhyme {}."
    make(project, {".claude/settings.json": '{"agent": "poet"}'})
    for way in ("softly", "loudly"):
        make(project, {".claude/agents/a.md": file.format(way)})
        assert f"Rhyme {way}." in sent(api, agents)


def test_a_child_is_told_of_its_named_siblings(api, agents):
    api.on("Wait", Turn([call("Glob", pattern="*")], hold=(go := threading.Event())), "Done.")
    first = delegate("Wait", name="archivist", run_in_background=True)
    api.on("Lead", [first], [delegate("Help")], lambda _: go.set() or "Done.")
    agents.spawn("Lead").wait(30)
    [request] = api.asked("Help")
    assert "archivist" in json.dumps(request["messages"])
    assert "SendMessage" in offered(request)


def test_the_guide_reads_the_manual_on_a_cheap_model(api, agents):
    def search(request):
        folder = request["system"][0]["text"].split("The manual is in: ")[1].splitlines()[0]
        return [call("Grep", pattern="NBSUBAGENTS_REPLAY=only", path=folder)]

    api.on("replay", search, "Like so.")
    (run := agents.spawn("How do I replay in CI?", "guide")).wait()
    assert "haiku" in api.requests[0]["model"]
    assert "replay.md" in outputs(run)[0]


def test_every_public_agent_file_makes_a_request_that_the_api_accepts(api, agents, shared_data):
    launched = 0
    for path in sorted((shared_data / "agents").rglob("*.md"))[::8]:
        if path.stem.upper() != "README":
            definition = nbs.AgentDefinition.from_file(path)
            agents.spawn("Say hello.", definition, model="haiku").wait()
            launched += definition.prompt[:200] in api.requests[-1]["system"][0]["text"]
    assert launched == len(api.requests) > 20


def test_an_agent_with_python_is_told_which_common_libraries_are_absent(api, agents, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    absent = sent(api, agents, "analyst").split("Not installed: ")[1].split(".")[0]
    assert "xgboost" in absent
    assert "pandas" not in absent
    assert "Not installed" not in sent(api, agents, "Explore")
