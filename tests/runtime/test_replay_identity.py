"""A launch replays only while what it is allowed, asked and checked by is the same."""

import json
import random
import shutil
import signal
import threading
from functools import partial
from types import ModuleType

import pandas as pd
import pytest

import nbsubagents as nbs
from nbsubagents.runtime.base.user import frontend
from nbsubagents.schema.text import digest
from tests.support.api import Turn, call, text
from tests.support.files import make

READ = [call("Read", file_path="notes.txt")]


def card(run):
    return " ".join(run._repr_mimebundle_()["text/plain"].split())


@pytest.fixture
def launch(make_agents, api, project):
    """Each call is a new kernel, launching the same cell."""
    make(project, {"notes.txt": "plum\n"})
    api.on("Find", READ, "Plum.")

    def run(settings=None, **options):
        started = make_agents(**settings or {}).spawn("Find the word.", **options)
        started.wait()
        return started

    return run


def set_hook(home, script, matcher="Read"):
    hook = {"type": "command", "command": "sh ~/.claude/guard.sh"}
    hooks = {"PreToolUse": [{"matcher": matcher, "hooks": [hook]}]} if script else {}
    files = {"settings.json": json.dumps({"hooks": hooks}), "guard.sh": script or ""}
    make(home / ".claude", files)


def described(words):
    def rate() -> float:
        return 1.25

    return nbs.tool(rate, description=words)


def as_released(project, run):
    """Rewrite a stored run as format 1 had it, with a hash of its checks that nothing gives now."""
    store = project / ".nbsubagents"
    path = store / "runs" / f"{run.id}.jsonl"
    first, rest = path.read_text().split("\n", 1)
    started = json.loads(first) | {"format": 1, "allowances": None, "notebook": None}
    later = ("hooks", "limits on tools", "description of an extra tool")
    parts = {name: part for name, part in started["identity"].items() if name not in later}
    parts |= {"option checks": digest("guessed")} if "option checks" in parts else {}
    path.write_text(f"{json.dumps(started | {'identity': parts})}\n{rest}")
    shutil.rmtree(store / "index")
    keys = [["identity", sorted(part for part in parts.items() if part[0] != "permissions")]]
    keys += [["brief", started["brief"], started.get("item")], ["name", started.get("name")]]
    make(store / "index", {digest(key): run.id for key in keys})


@pytest.fixture(params=["present", "released"])
def stored(request, launch, project):
    """Launches, and leaves the run in the present format or in the released one."""

    def run(*args, **options):
        first = launch(*args, **options)
        if request.param == "released":
            as_released(project, first)
        assert launch(*args, **options).replayed

    return run


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"settings": {"deny": "Read(notes.txt)"}}, {}),
        ({"settings": {"deny": "Grep"}}, {}),
        ({}, {"settings": {"deny": "Read(notes.txt)"}}),
        ({"tools": []}, {}),
        ({}, {"tools": []}),
        ({"tools": "Read, Bash(git *)"}, {"tools": "Read, Bash(ls *)"}),
        ({"extra_tools": [described("In euros.")]}, {"extra_tools": [described("In yen.")]}),
    ],
)
def test_a_change_to_what_is_allowed_runs_afresh(stored, launch, before, after):
    stored(**before)
    again = launch(**after)
    assert not again.replayed
    assert "Not replayed" in card(again)


def test_a_rule_or_hook_that_has_no_bearing_costs_nothing(launch, home):
    launch(tools="Read")
    set_hook(home, "exit 2", matcher="Bash")
    assert launch({"deny": ["Bash(rm *)", "Read(.env)", "WebFetch"]}, tools=["Read"]).replayed


@pytest.mark.posix
def test_removing_a_blocking_hook_runs_afresh(stored, launch, home):
    set_hook(home, "exit 2")
    stored()
    set_hook(home, None)
    assert launch().report.actions.files_read == ["notes.txt"]


@pytest.mark.posix
def test_a_hooks_script_counts(launch, home):
    set_hook(home, "exit 2")
    launch()
    set_hook(home, "exit 0")
    assert "the hooks changed" in card(launch())


def test_an_mcp_server_counts_by_its_script(launch, project):
    make(project, {".mcp.json": '{"mcpServers": {"db": {"command": "python", "args": ["db.py"]}}}'})
    replayed = []
    for words in ("In euros.", "In euros.", "In yen."):
        make(project, {"db.py": repr(words)})
        replayed.append(launch().replayed)
    assert replayed == [False, True, False]


def test_a_corrected_folder_runs_afresh(stored, launch, project):
    make(project.parent, {"old/a.txt": "", "new/a.txt": ""})
    stored({"additional_dirs": "../old"})
    assert "the additional folders changed" in card(launch({"additional_dirs": "../new"}))


@pytest.mark.parametrize("folder_moves", [False, True])
def test_a_moved_project_with_a_folder_replays(stored, launch, project, monkeypatch, folder_moves):
    make(project.parent, {"data/a.txt": "", "deep/data/a.txt": ""})
    stored({"additional_dirs": "../data"})
    monkeypatch.chdir(shutil.copytree(project, project.parent / "deep/project"))
    assert launch({"additional_dirs": "../data" if folder_moves else "../../data"}).replayed


class Forbids:
    def __init__(self, words):
        self.words = words

    def __call__(self, report):
        return not any(word in report.text for word in self.words)


def with_a_tally(words):
    seen = []

    def check(report):
        seen.append(report)
        assert not any(word in report.text for word in words)

    return check


def through_a_module(words):
    helpers = ModuleType("helpers")
    helpers.is_fine = Forbids(words)

    async def check(report):
        return helpers.is_fine(report)

    return check


@pytest.mark.parametrize("make_check", [Forbids, with_a_tally, through_a_module])
def test_checks_run_again_on_the_stored_report(stored, launch, make_check):
    stored(checks=[make_check(["fig"])])
    assert launch(checks=[make_check(["date"])]).replayed
    failed = launch(checks=[make_check(["Plum"])])
    assert "now gives something else" in card(failed)
    assert launch(checks=[make_check(["Plum"])]).id == failed.id
    assert launch(checks=[make_check(["fig"])]).report.failures == []


def test_checks_run_again_for_follow_ups_and_batches(launch, api, make_agents):
    api.on("Find", "Plum.", "Fig.")
    words = []
    checks = [Forbids(words)]
    launch(checks=checks).tell("Another.").wait()
    assert launch(checks=checks).tell("Another.").replayed
    words.append("Fig")
    again = launch(checks=checks)
    assert again.replayed
    assert again.tell("Another.").wait().failures

    api.on(
        "Name", lambda request: "Pear." if "first" in json.dumps(request["messages"]) else "Yam."
    )
    make_agents().spawn_each("Name it.", ["first", "other"], checks=checks).wait()
    words.append("Yam")
    batch = make_agents().spawn_each("Name it.", ["first", "other"], checks=checks).wait()
    assert [run.replayed for run in batch] == [True, False]


def test_a_live_run_is_not_shared_by_different_checks(agents, api):
    api.on("go", turn := Turn([text("Plum.")], hold=threading.Event()))
    first, same, other = (agents.spawn("go", checks=[Forbids([w])]) for w in ("a", "a", "b"))
    turn.hold.set()
    assert (same is first, other is first) == (True, False)


def test_a_failed_check_is_worded_by_its_author(launch):
    made = {}
    source = 'def bare(report):\n "Name a fig."\n assert 0\ndef worded(r): assert 0, "No fig."'
    exec(source, made)
    assert launch(checks=[made["bare"], made["worded"], lambda _: {}["fig"]]).report.failures == [
        "The user's check bare failed: Name a fig.",
        "The user's check worded failed: No fig.",
        "The user's check <lambda> failed: KeyError: 'fig'",
    ]


def killed(project, run):
    """Leave the store as it was just after the run's brief was written."""
    path = project / ".nbsubagents" / "runs" / f"{run.id}.jsonl"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[: 1 + [e["type"] for e in run.events].index("told")]))
    shutil.rmtree(project / ".nbsubagents" / "index")
    (project / ".nbsubagents" / "index").mkdir()


def test_a_type_and_a_review_outlive_the_kernel(launch, api, project, make_agents):
    api.on("Find", [call("Result", value="many")], [call("Result", value=3)], "Found.")
    api.on("Found.", "Sound.")
    options = {"returns": int, "review": True}
    with (agents := make_agents()):
        (first := agents.spawn("Find the word.", **options)).wait()
    killed(project, first)
    report = make_agents().runs[first.id].tell("Go on.").wait()
    assert (report.value, report.review.text) == (3, "Sound.")
    again = launch(**options)
    assert (again.replayed, again.report.value) == (True, 3)


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ({"checks": [Forbids([])]}, "its checks"),
        ({"extra_tools": [described("A rate.")]}, "its extra tools"),
        ({"allow": "Edit"}, "the permissions of its launch"),
    ],
)
def test_a_run_that_went_on_without_something_is_not_replayed(
    launch, api, project, make_agents, options, lost
):
    if "allow" in options:
        api.on("Find", [call("Write", file_path="out.txt", content="")], "Done.")
    with (agents := make_agents()):
        (first := agents.spawn("Find the word.", **options)).wait()
    killed(project, first)
    (project / "out.txt").unlink(missing_ok=True)
    resumed = make_agents().runs[first.id].tell("Go on.")
    resumed.wait()
    assert not launch(**options).replayed
    assert f"goes on without {lost}" in card(resumed)

    make_agents().runs[launch(**options).id].tell("More.").wait()
    assert launch(**options).tell("More.").replayed is ("allow" in options)


@pytest.fixture
def open_notebook(project, monkeypatch):
    def use(name):
        (project / name).touch()
        monkeypatch.setattr(frontend.current(), "document", lambda: project / name, raising=False)

    return use


def test_a_name_belongs_to_its_notebook(make_agents, project, open_notebook):
    ids = {}
    for notebook in ("a.ipynb", "b.ipynb"):
        open_notebook(notebook)
        (run := make_agents().spawn(f"Audit {notebook}", name="audit")).wait()
        ids[notebook] = run.id
    open_notebook("a.ipynb")
    assert make_agents().runs["audit"].id == ids["a.ipynb"]
    assert list(make_agents().runs) == ["audit", ids["b.ipynb"]]
    assert (run.events[0]["notebook"], "another run's" in card(run)) == ("b.ipynb", False)

    open_notebook("c.ipynb")
    with pytest.raises(KeyError, match=f"{ids['a.ipynb']} in a.ipynb, {ids['b.ipynb']} in b.ipynb"):
        make_agents().runs["audit"]
    (project / "a.ipynb").unlink()
    assert make_agents().runs["audit"].id == ids["a.ipynb"]


def test_a_script_finds_a_notebooks_run_and_a_notebook_a_released_one(
    launch, make_agents, project, open_notebook
):
    open_notebook("a.ipynb")
    run = launch(name="audit")
    open_notebook("read.py")
    assert make_agents().runs["audit"].id == run.id
    as_released(project, run)
    open_notebook("b.ipynb")
    assert make_agents().runs["audit"].id == run.id


@pytest.mark.parametrize(("index", "replayed"), [(None, [False, True, True]), ("id", [False] * 3)])
def test_deleting_a_row_reruns_its_group_alone(make_agents, orders, index, replayed):
    def run_all(table):
        table = table.reset_index(drop=True).rename_axis(index)
        return make_agents().spawn_each("Total it.", table.groupby("region")).wait()

    run_all(orders)
    assert [run.replayed for run in run_all(orders.drop(0))] == replayed


@pytest.mark.parametrize("years", [pd.Index([1999, 2005]), pd.RangeIndex(1999, 2001)])
def test_a_group_keeps_an_index_that_may_mean_something(agents, years):
    def run_all(index):
        table = pd.DataFrame({"kind": ["a", "b"]}, index=index)
        return agents.spawn_each("Look.", table.groupby("kind")).wait()

    run_all(years)
    assert [run.replayed for run in run_all(years + 1)] == [False, False]


class InterruptsInAFinalizer:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("step", ["for_item", "_find", "_create"])
def test_an_interrupt_that_python_drops_still_ends_a_launch(agents, api, monkeypatch, step):
    from nbsubagents.runtime import start

    api.on("go", Turn([text("Done.")], hold=threading.Event()))
    real, calls = getattr(start, step), []

    def interrupted(*args):
        calls.append(args)
        if len(calls) == 3:
            InterruptsInAFinalizer()
        return real(*args)

    monkeypatch.setattr(start, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        agents.spawn_each("go", range(20))
    assert len(calls) == 3
    assert all(control.stop_reason for control in list(agents.runs.resources.working))


CHOICES = {
    "deny": [[], ["Read(notes.txt)"], ["Grep"], ["Bash(rm *)"], ["rate"]],
    "ask": [[], ["Read(notes.txt)"]],
    "additional_dirs": [[], ["../one"], ["../two"]],
    "max_depth": [3, 1],
    "model": ["sonnet", "haiku"],
    "hook": [None, "exit 0", "exit 2"],
    "CLAUDE.md": ["", "Be brief."],
    "notes.txt": ["plum", "fig"],
    "tools": [None, [], ["Read"], ["Read", "Grep"]],
    "extra_tools": [[], [described("In euros.")], [described("In yen.")]],
    "checks": [[], [Forbids(["fig"])], [Forbids(["Done"])]],
    "share": [{}, {"n": 1}, {"n": 2}],
    "allow": [[], ["rate"]],
    "effort": [None, "low"],
    "max_words": [None, 30],
}
SETTINGS = ("deny", "ask", "additional_dirs", "max_depth", "model")


@pytest.mark.posix
@pytest.mark.parametrize(
    "seed", [0, *map(partial(pytest.param, marks=pytest.mark.slow), range(1, 6))]
)
def test_a_replay_happens_only_if_a_fresh_run_would_see_the_same(
    make_agents, api, project, home, monkeypatch, seed
):
    make(project.parent, {"one/a.txt": "", "two/a.txt": ""})
    # A replay takes for granted that the user would approve again what was done before.
    monkeypatch.setattr(frontend.current(), "can_ask", lambda: True)
    monkeypatch.setattr(frontend.current(), "ask", lambda question, _: question.answer("y"))
    api.on("go", [*READ, call("rate")], "Done.")

    def run_in(world, **more):
        options = dict(world)
        set_hook(home, options.pop("hook"))
        make(project, {name: options.pop(name) for name in ("CLAUDE.md", "notes.txt")})
        with make_agents(**{name: options.pop(name) for name in SETTINGS}) as agents:
            (run := agents.spawn("go", **options, **more)).wait()
        return run

    def seen_by(run):
        """All that the model was sent, without the ids that the server made up."""
        fields = ("model", "effort", "system", "tools", "content")
        events = [e for e in run.events if e["type"] != "replied"]
        told = [json.dumps([event.get(field) for field in fields]) for event in events]
        return sorted(set(told)), run.report.failures

    chance, outcomes = random.Random(seed), set()
    world = {name: chance.choice(values) if seed else values[0] for name, values in CHOICES.items()}
    run_in(world)
    for name in chance.sample(list(CHOICES) * 2, 2 * len(CHOICES) if seed else 12):
        world[name] = chance.choice([value for value in CHOICES[name] if value is not world[name]])
        run = run_in(world)
        outcomes.add(run.replayed)
        if run.replayed:
            assert seen_by(run) == seen_by(run_in(world, fresh=True)), (name, world)
        else:
            assert run_in(world).replayed, (name, world)
    assert False in outcomes
