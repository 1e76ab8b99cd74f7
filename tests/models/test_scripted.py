import pytest

import nbsubagents as nbs
from tests.support.api import call

SCENES = """
- agent: Explore
  brief: where is the label
  turns:
    - say: I will read it.
      calls:
        - Read: {file_path: labels.py}
    - calls:
        - Claim: {text: It is 45 days., source: "labels.py:1", quote: DAYS = 45}
    - It is 45 days.
- agent: analyst
  exact: true
  brief: Count the orders of March. Reply in one sentence.
  turns: [Counted.]
- agent: analyst
  exact: true
  brief: Name the best region. Reply in one sentence.
  turns: [Named.]
"""


@pytest.fixture
def scripted(make_agents):
    return lambda script: make_agents(model=nbs.ScriptedModel(script))


@pytest.mark.parametrize(("days", "verdict"), [(45, "reproduced"), (60, "contradicted")])
def test_the_turns_are_written_and_the_checks_are_real(scripted, project, api, days, verdict):
    (project / "labels.py").write_text(f"DAYS = {days}\n")
    run = scripted(SCENES).spawn("So,  WHERE is\nthe label?", "Explore")
    report = run.wait()
    assert report.text == "It is 45 days."
    assert report.actions.files_read == ["labels.py"]
    assert [claim.verdict for claim in report.claims] == [verdict]
    assert all("scripted" in form.lower() for form in run._repr_mimebundle_().values())
    assert run.usage.input_tokens > 0
    assert run.usage.cost == 0
    assert api.requests == []


@pytest.mark.parametrize(
    "brief",
    [
        "Name the best region. Reply in one word.",
        "Name the best region. Reply in one sentence. Add a plot.",
    ],
)
def test_an_edited_brief_is_shown_the_original_and_the_way_to_go_live(scripted, brief):
    original = "“Name the best region. Reply in one sentence.”"
    with pytest.raises(nbs.InputError, match=f"{original}.*--model sonnet.*--model human"):
        scripted(SCENES).spawn(brief, "analyst")


def test_another_type_is_told_which_have_turns(scripted):
    with pytest.raises(nbs.InputError, match="'Explore', 'analyst', and none for 'Plan'"):
        scripted(SCENES).spawn("where is the label", "Plan")


def test_each_item_plays_its_own_scene(scripted):
    agents = scripted("- {item: 2025-03-01, turns: [First.]}\n- {item: 2, turns: [Second.]}")
    batch = agents.spawn_each("Describe it.", {"2025-03-01": 0, 2: 0, "other": 0}).wait()
    assert [run.report.text for run in batch[:2]] == ["First.", "Second."]
    assert "no turns for the item 'other'" in batch[2].error


def test_a_follow_up_plays_the_next_turn_until_there_is_none(scripted):
    run = scripted(["First.", "Second."]).spawn("Say something.")
    assert run.wait().text == "First."
    assert run.tell("Go on.").wait().text == "Second."
    with pytest.raises(nbs.RunError, match="ran out after turn 2"):
        run.tell("And?").wait()


FOLLOWED = """
- turns: [{say: One two three., seconds: 0.3, calls: [{Glob: {pattern: x}}]}, All channels.]
  follow_ups:
    - message: Leave out wholesale.
      turns: [{calls: [{Glob: {pattern: y}}]}, Without wholesale.]
    - {message: "Why?", turns: [Because.]}
"""


def test_follow_ups_are_answered_by_their_words_in_any_order(scripted):
    run = scripted(FOLLOWED).spawn("Rank the regions.")
    assert run.wait().text == "All channels."
    messages = ["why?", "Leave out\nwholesale.", "Why?"]
    answers = [run.tell(message).wait().text for message in messages]
    assert answers == ["Because.", "Without wholesale.", "Because."]


def test_a_follow_up_steers_a_live_run(scripted):
    run = scripted(FOLLOWED).spawn("Rank the regions.")
    assert run.tell("Leave out wholesale.").wait().text == "Without wholesale."


@pytest.mark.parametrize("has_ended", [False, True])
def test_an_edited_message_is_refused_and_loses_nothing(scripted, has_ended):
    run = scripted(FOLLOWED).spawn("Rank the regions.")
    if has_ended:
        run.wait()
    with pytest.raises(nbs.InputError, match=r"“Leave out wholesale.” or “Why\?”.*--model sonnet"):
        run.tell("Count wholesale only.")
    assert run.wait().text == "All channels."


def test_a_scene_can_refuse_every_message(scripted):
    run = scripted([{"turns": ["First.", "Second."], "follow_ups": []}]).spawn("Say something.")
    with pytest.raises(nbs.InputError, match="no follow-ups"):
        run.tell("Go on.")


def test_a_script_of_the_first_release_keeps_its_identity():
    assert nbs.ScriptedModel(SCENES).identity == "scripted 81d9e2a7fef2c801acebfc90da68dd50"


def test_a_scripts_allow_rules_do_not_pass_to_a_real_model(make_agents, api, no_sandbox):
    turns = [{"calls": [{"Python": {"code": "n = sum(sizes)"}}]}, "It is [7]`=n`."]
    agents = make_agents(model=nbs.ScriptedModel(turns, allow="Python"))
    task = {"brief": "Add up the sizes.", "agent": "analyst", "share": {"sizes": [3, 4]}}
    scripted = agents.spawn(**task)
    assert scripted.wait().verify().ok

    api.on("", [call("Python", code="n = sum(sizes)")], "It is [7]`=n`.")
    by_flag = agents.spawn(**task, model="sonnet")
    assert by_flag.wait().actions.denied
    assert agents.spawn(**task, model="sonnet", allow="Python", fresh=True).wait().ok
    agents.model = "haiku"
    assert agents.spawn(**task).wait().actions.denied


def test_a_changed_script_is_not_replayed(scripted):
    scripted(["Old."]).spawn("Say something.").wait()
    assert scripted(["Old."]).spawn("Say something.").replayed
    assert scripted(["New."]).spawn("Say something.").wait().text == "New."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(scripted, project, encoding):
    text = "- agent: explore\r\n  turns:\r\n    - Café.\r\n"
    (project / "script.yaml").write_bytes(text.encode(encoding))
    assert scripted("script.yaml").spawn("Which?", "Explore").wait().text == "Café."


def test_text_that_ends_like_a_file_name_is_not_a_path(scripted):
    agents = scripted("turns:\n  - It is in config.yaml")
    assert agents.spawn("Where is it?").wait().text == "It is in config.yaml"


LAUGHS = "- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("", "is empty"),
        ("missing.yaml", "missing.yaml cannot be read: No such file"),
        ("- say: a\n\tcalls: []", "line 2, is not valid YAML"),
        ("- calls:\n  - Read: {}\n    Read: {}", "line 3.*`Read` is given twice"),
        ("- No", "turns > 1 > say.*in quotes"),
        ("- Answer: 42", "turns > 1 > Answer.*colon needs quotes"),
        ("- {agent: Plan, turn: [a]}", "scenes > 1 > turns: Field required"),
        ("- !!python/name:os.getcwd", "line 1, is not valid YAML"),
        pytest.param("[" * 600, "nested too deeply", id="deep"),
        pytest.param("- " + "a" * 1_000_000, "limit of 1 MB", id="long"),
        pytest.param(LAUGHS, "more than a million values", id="aliases"),
    ],
)
def test_a_bad_script_gets_one_line(project, script, message):
    with pytest.raises(nbs.InputError, match=message) as refusal:
        nbs.ScriptedModel(script)
    assert "\n" not in str(refusal.value)
