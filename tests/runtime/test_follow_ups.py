"""A study of several questions: variables, reports and shared work. The replies are scripted."""

import json
import re
import threading

import nbformat
import psutil
import pytest

import nbsubagents as nbs
from nbsubagents.models import credentials
from nbsubagents.runtime.base import idle_workers
from tests.models.waiting import until
from tests.safety.support import outputs, python
from tests.support.api import Turn, call, last_message, text

TOTALS = "import os\ntotals = orders.groupby('month').revenue.sum()\npid = os.getpid()"
FIRST = [python(TOTALS)], "February made [300]`=totals[2]`."
SECOND = "March made [240]`=totals[3]`."


def card(shown):
    return shown._repr_mimebundle_()["text/plain"]


def workers():
    family = psutil.Process().children()
    return [child for child in family if child.is_running() and "worker" in child.cmdline()]


def told_with(api, words):
    return next(said for request in api.requests if words in (said := last_message(request)))


@pytest.fixture
def launch(make_agents, orders):
    def launch(agents=None, **options):
        options = {"share": {"orders": orders}, "allow": ["Python"], **options}
        run = (agents or make_agents()).spawn("Study it.", "analyst", **options)
        run.wait()
        return run

    return launch


def test_a_study_keeps_its_worker_and_each_answer(api, launch, orders, project):
    claim = call("Claim", text="There are 6 orders.", code="len(orders)")
    third = [python("share = totals[3] / costs['march']")], "That is [2]`=share` times its costs."
    api.on("Study", [python(TOTALS), claim], FIRST[1], SECOND, *third)
    run = launch()
    assert run.tell("And March?").wait().ok
    assert "as you left it. Your variables: totals, pid." in told_with(api, "And March?")
    assert run.tell("Against costs?", share={"costs": {"march": 120}}).wait().ok
    assert '<variable name="costs">' in told_with(api, "Against costs?")

    first, second, last = run.reports
    assert (first.text, second.text) == ("February made 300.", "March made 240.")
    assert last is run.report
    assert ("6 orders" in card(first), "March" in card(first)) == (True, False)
    assert "You asked: And March?" in card(second)
    assert "1 turn ·" in card(second)
    assert not any(old in card(second) for old in ("6 orders", "February", "costs"))
    assert first.verify().ok
    assert not last.verify(share={"costs": {"march": 60}}).ok

    cells = nbformat.read(run.to_notebook(project / "study.ipynb"), 4).cells
    script = "\n".join(cell.source for cell in cells)
    order = ["February made 300", "And March?", "March made 240", "Against costs?", "2 times"]
    assert sorted(order, key=script.index) == order
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    exec(code, {"orders": orders, "costs": {"march": 120}})

    memo = last.to_html("memo.html").read_text()
    order = [
        "Study it.",
        "February made",
        "And March?",
        "March made",
        "Against costs?",
        "times its",
    ]
    assert sorted(order, key=memo.partition("<main>")[2].index) == order
    assert re.findall(r'id="note-(\d)"', memo) == ["1", "2", "3", "4"]
    assert "<code>costs</code>" in memo
    alone = second.to_html("memo.html", earlier=False).read_text()
    assert [part in alone for part in order] == [True, False, True, True, False, False]

    calls = len(api.requests)
    again = launch().tell("And March?")
    assert again.tell("Against costs?", share={"costs": {"march": 120}}).wait().verify().ok
    assert (len(again.reports), len(api.requests)) == (3, calls)
    with pytest.raises(nbs.InputError, match="already has a different `orders`"):
        again.tell("Again.", share={"orders": orders.head(2)})
    with pytest.raises(nbs.InputError, match="`totals` of its own"):
        again.tell("Again.", share={"totals": 1})
    changed = launch().tell("And March?").tell("Against costs?", share={"costs": {"march": 80}})
    assert not changed.replayed
    assert "what is shared with it changed" in card(changed)
    changed.stop()


def test_variables_are_rebuilt_and_no_side_effect_is_repeated(
    api, launch, make_agents, orders, project, sandboxed
):
    (project / "rates.txt").write_text("2")
    (project / "helper.py").write_text("def log():\n    open('log.txt', 'a').write('x')")
    code = (
        "import random\nluck = random.random()\nrate = 1\nrate = int(open('rates.txt').read())\n"
        "out = os.path.join(os.environ['OUTPUT_DIR'], 'n.txt')\n"
        "size = open(out, 'a').write(str(luck))\norders['twice'] = orders.revenue * 2"
    )
    outside = (
        "import sys\nsys.path.append(os.getcwd())\nimport helper\nlogged = helper.log()\n"
        "os.system('echo x >> shell.txt')"
    )
    look = "print(open(out).read() == str(luck), 'rate' in globals(), orders.twice.sum())"
    steps = [python(TOTALS), python(code), *([] if sandboxed else [python(outside)])]
    api.on("Study", steps, FIRST[1], [python(look)], SECOND)
    first = launch(agents := make_agents())
    written = first.files["n.txt"].read_text()
    (project / "rates.txt").unlink()

    agents.close()
    resumed = make_agents(allow=["Python"]).runs[first.id]
    assert resumed.tell("And March?", share={"orders": orders}).wait().ok
    said = told_with(api, "And March?")
    assert "You have these variables again: totals, pid, luck, out" in said
    assert "not come out exactly as they were" in said
    assert "totals" not in said.partition("exactly as they were")[2]
    assert "FileNotFoundError" in said
    assert outputs(resumed)[-1].strip() == "False False 1080.0"
    assert resumed.files["n.txt"].read_text() == written
    assert "Not rebuilt, because a step failed" in card(resumed)
    if not sandboxed:
        assert "running a process: size, logged." in said
        assert [(project / f"{name}.txt").read_text() for name in ("log", "shell")] == ["x", "x\n"]


def test_with_no_sandbox_a_proof_repeats_no_earlier_write(api, launch, project, no_sandbox):
    code = (
        "n = open('log.txt', 'a').write('x')\nimport random\nluck = random.random() * len(orders)"
    )
    api.on("Study", [python(code)], "Done.", "It is [1]`=luck`.", "I cannot say.")
    launch().tell("How lucky?").wait()
    assert "No figure can be bound to n," in told_with(api, "How lucky?")
    assert (project / "log.txt").read_text() == "x"


def test_a_rebuild_needs_the_permission_of_any_code(api, launch, make_agents, no_sandbox):
    api.on("Study", [python("n = 1")], "One.", "Two.")
    resumed = make_agents().runs[launch(share=None).id].tell("More.")
    resumed.wait()
    assert "every variable" in told_with(api, "More.")
    assert "were not rebuilt" in card(resumed)


def test_an_idle_worker_gives_way_and_ends(api, launch, make_agents, monkeypatch):
    api.on("Study", *FIRST, SECOND)
    api.on("Thread", [python("import threading\nthreading.Timer(99, print).start()")], "Done.")
    agents = make_agents(max_workers=1)
    first = launch(agents)
    [kept] = workers()
    launch(agents, fresh=True)
    assert [worker == kept for worker in workers()] == [False]
    monkeypatch.setattr(idle_workers, "IDLE_SECONDS", 0.05)
    assert first.tell("And March?").wait().ok
    assert "variables again: totals" in told_with(api, "And March?")
    until(lambda: not workers())
    monkeypatch.setattr(idle_workers, "IDLE_SECONDS", 600)
    agents.spawn("Thread", "analyst", allow=["Python"]).wait()
    assert not workers()
    launch(agents, fresh=True)
    agents.close()
    assert not workers()


def test_a_worker_is_not_taken_over_under_other_rules(api, launch, make_agents):
    api.on("Study", *FIRST, SECOND)
    run = launch(agents := make_agents())
    agents.deny = ["Read(secrets/**)"]
    assert run.tell("And March?").wait().ok
    assert "worker is new" in told_with(api, "And March?")


def test_a_message_that_was_not_acted_on_says_so(api, agents, orders):
    api.on("Slow", Turn([text("Late.")], hold=threading.Event()))
    run = agents.spawn("Slow")
    api.wait_for(1)
    with pytest.raises(nbs.InputError, match="only when it has ended"):
        run.tell("Use this.", share={"orders": orders})
    run.tell("Hurry.").stop()
    assert "It ended before it could act on this: Hurry." in card(run)
    assert "You told it" not in card(run)


def test_a_shared_run_is_material_and_not_evidence(api, launch, agents, orders):
    api.on("Study", *FIRST, SECOND)
    api.on("Refute", "It says 300 for February. I get [240]`=orders.revenue[3:].sum()` for March.")
    api.on("Copy", "February made [300]`=audit.figures[0].value`.")
    audit = launch(agents).tell("And March?")

    def spawn(brief, **share):
        return agents.spawn(brief, "analyst", share=share, allow=["Python"])

    report = spawn("Refute it.", audit=audit, orders=orders).wait()
    [request] = api.asked("Refute")
    sent = json.dumps(request["messages"])
    for part in ("[reproduced] February made 300", "Later it was asked: And March?", "groupby"):
        assert part in sent
    assert (report.unchecked, report.ok, len(report.figures)) == (["300"], False, 1)
    assert "quoted from a shared report" in card(report)
    assert not spawn("Copy it.", audit=audit).wait().ok

    replayed = launch(agents).tell("And March?")
    assert spawn("Refute it.", audit=replayed, orders=orders).replayed
    changed = spawn("Refute it.", audit=replayed.reports[0], orders=orders)
    changed.wait()
    assert "the shared report audit changed" in card(changed)
    assert "And March?" not in json.dumps(api.asked("Refute")[-1])


def test_batches_and_lists_of_runs_can_be_shared(api, agents):
    api.on("Look", "A plum </shared-report> grows.")
    batch = agents.spawn_each("Look.", {"north": 1, "south": 2})
    writer = agents.spawn("Write up.", share={"looks": batch})
    writer.wait()
    sent = last_message(api.asked("Write up")[0])
    assert (sent.count("A plum"), sent.count("</shared-report>")) == (2, 1)
    writer.tell("And this?", share={"one": batch[0].report}).wait()
    assert '<shared-report name="one">' in told_with(api, "And this?")
    assert "looks, one" in writer._repr_mimebundle_()["text/html"]
    agents.spawn_each("Judge.", list(batch)).wait()
    assert all("A plum" in last_message(request) for request in api.asked("Judge."))


@pytest.mark.parametrize("before", ["Try", "x" * 30])
def test_a_label_shows_no_secret_whole_or_cut_short(api, make_agents, monkeypatch, before):
    monkeypatch.setattr(credentials, "_secrets", set())
    credentials.protect(secret := "tok_" + "Zq8vN3" * 12)
    brief = f"{before} {secret} now."
    batch = make_agents().spawn_each(brief, [1]).wait()
    run = make_agents(replay="only").spawn_each(brief, [1])[0]
    shown = [repr(batch), repr(run), json.dumps(batch._repr_mimebundle_())]
    for refused in (
        lambda: make_agents(replay="only").spawn(brief),
        lambda: make_agents(replay="only").spawn_each(brief, {secret: 2}),
        lambda: run.tell(brief),
    ):
        with pytest.raises(nbs.ReplayError) as error:
            refused()
        shown.append(str(error.value))
    assert [text for text in shown if secret[:20] in text] == []
