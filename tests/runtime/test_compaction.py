"""A full context is compacted, and the run goes on. The server is scripted."""

import json
import random
import re
import threading

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nbsubagents as nbs
from nbsubagents.journal.fitting import cut_text, cut_to_fit, tokens_in
from tests.support.api import Turn, brief_of, call, last_message, text
from tests.support.api_answers import card, ended, refusal

WINDOW = 32_768
LOOK = call("Glob", pattern="*.txt")
FULL = {"input_tokens": 950_000}


def sent(request):
    return json.dumps(request["messages"])


def wants_hand_over(request):
    return "Write a hand-over" in last_message(request)


def compactions(run):
    return [event for event in run.events if event["type"] == "compacted"]


class Server:
    """Plays turns in order, whatever the history, and counts tokens in a way of its own."""

    def __init__(self, api, *turns, window=None, says="{size} tokens > {window} maximum"):
        self.turns, self.hand_overs, self.refusals = list(turns), 0, 0
        self.hand_over = lambda: f"Notes number {self.hand_overs}."
        self.window, self.says = window, says
        api.on("go", self.reply)
        api.objects = self.objects

    def size(self, request):
        return len(re.findall(r"[a-zA-Z]{1,6}|\d|[,.]", json.dumps(request)))

    def objects(self, request):
        if self.window and (size := self.size(request)) > self.window:
            self.refusals += 1
            return refusal("prompt is too long: " + self.says.format(size=size, window=self.window))
        return None

    def reply(self, request):
        self.hand_overs += wants_hand_over(request)
        turn = self.hand_over() if wants_hand_over(request) else self.turns.pop(0)
        blocks = [text(turn)] if isinstance(turn, str) else turn
        usage = {"input_tokens": self.size(request)}
        return turn if isinstance(turn, Turn) else Turn(blocks, usage=usage)


def small_model(make_agents, api, window=WINDOW):
    entry = {"base_url": api.url, "context_window": window}
    return make_agents(model="qwen", endpoints={"qwen": entry})


def write_tables(project, count, rows):
    numbers = random.Random(0)
    for table in range(count):
        lines = [f"{numbers.random():.6f},{numbers.randrange(10**6)}" for _ in range(rows)]
        (project / f"{table}.csv").write_text("\n".join([*lines, f"END{table}"]))
    return [call("Read", file_path=f"{table}.csv") for table in range(count)]


@pytest.mark.parametrize("window_is", ["given", "stated", "never stated"])
def test_a_run_that_reads_three_windows_ends_done(make_agents, api, project, window_is):
    reads = write_tables(project, 12, 500)
    says = {"says": "no"} if window_is == "never stated" else {}
    server = Server(api, *([read] for read in reads), "All read.", window=WINDOW, **says)
    agents = small_model(make_agents, api, WINDOW if window_is == "given" else None)
    run = agents.spawn("go", "Explore")
    assert run.wait().text == "All read."
    results = [event["content"] for event in run.events if event["type"] == "tool_finished"]
    assert server.size(results) > 3 * WINDOW
    turns = [request for request in api.requests if not wants_hand_over(request)]
    assert [last_message(request) for request in turns[1:]] == [r[0]["text"] for r in results]
    assert server.refusals == {"given": 0, "stated": 1}.get(window_is, server.hand_overs)
    assert [c["hand_over"] for c in compactions(run)] == [
        f"Notes number {number + 1}." for number in range(server.hand_overs)
    ]
    assert sent(turns[-1]).count("Notes number") == 1
    assert turns[-1]["messages"][0] == turns[0]["messages"][0]
    assert run.usage.input_tokens == sum(map(server.size, api.requests))


@pytest.mark.parametrize(("count", "rows"), [(1, 1999), (5, 600)], ids=["one", "several"])
def test_results_that_no_window_could_hold_are_cut(make_agents, api, project, count, rows):
    server = Server(api, write_tables(project, count, rows), "Seen.", window=WINDOW)
    run = small_model(make_agents, api).spawn("go", "Explore")
    run.wait()
    assert (server.refusals, server.hand_overs) == (0, 0)
    seen = last_message(api.requests[-1])
    assert seen.count("Ask for that part alone") == seen.count("END") == count
    assert server.size(api.requests[-1]) > WINDOW / 2
    assert "results were cut to fit" in card(run)
    assert api.requests[-1]["messages"][1]["content"][0]["type"] == "thinking"


def test_a_server_that_counts_far_more_than_the_estimate_still_ends_done(make_agents, api, project):
    server = Server(api, write_tables(project, 1, 1200), "Seen.", window=WINDOW)
    server.size = lambda request: 2 * Server.size(server, request)
    assert small_model(make_agents, api).spawn("go", "Explore").wait().text == "Seen."
    assert server.refusals


def test_a_brief_that_takes_most_of_the_window_leaves_room_to_work(make_agents, api, project):
    server = Server(
        api, *([read] for read in write_tables(project, 4, 150)), "Seen.", window=WINDOW
    )
    run = small_model(make_agents, api).spawn("go " + "plumes " * 19_000, "Explore")
    assert run.wait().text == "Seen."
    assert (server.refusals, server.hand_overs > 0) == (0, True)
    assert not any(event["is_cut"] for event in compactions(run))


def test_long_reports_of_children_are_cut_to_fit(make_agents, api):
    launches = [call("Agent", description="A part", prompt="North")] * 4
    server = Server(api, launches, *["Flat."] * 5, window=WINDOW)
    api.on("North", "plums, " * 4500)
    run = small_model(make_agents, api).spawn("go")
    run.wait()
    assert server.refusals == 0
    assert sum(last_message(r).count("</agent-report>") for r in api.asked("go")) == 4


def test_the_worker_claims_result_and_a_report_being_mended_all_last(agents, api, orders):
    work = call("Python", code="totals = orders.groupby('month').revenue.sum()")
    claim = call("Claim", text="There are 6 orders.", code="len(orders)")
    Server(
        api,
        Turn([work, claim, call("Result", value="fell")], usage=FULL),
        Turn([text("Sales are poor. March revenue was [250]`=totals[3]`.")], usage=FULL),
        Turn([call("Python", code="totals[3]")], usage=FULL),
        '<fix part="2">March revenue was [240]`=totals[3]`.</fix>',
    )
    run = agents.spawn("go", "analyst", share={"orders": orders}, allow="Python", returns=str)
    report = run.wait()
    assert (report.text, report.value) == ("Sales are poor. March revenue was 240.", "fell")
    assert report.ok
    assert report.figures[0].recipe == work["input"]["code"]
    assert len(compactions(run)) == 3
    for request in (api.requests[-3], api.requests[-1]):
        assert sent(request).count("Sales are poor.") == sent(request).count("Part 2: March") == 1
    assert "1. [reproduced] There are 6 orders." in sent(api.requests[-1])
    assert "stands unless you hand in another" in sent(api.requests[-1])


def test_a_compacted_run_is_shown_replayed_resumed_and_forked(make_agents, api, project):
    server = Server(api, Turn([LOOK], usage=FULL), [LOOK], "Plums.")
    run = make_agents().spawn("go")
    run.wait()
    first, asking, fresh, last = (request["messages"] for request in api.requests)
    assert (asking[:1], last[: len(fresh)]) == (first, fresh)
    assert "Compacted before turn 2" in card(run)
    assert "Notes number 1." in run._repr_mimebundle_()["text/html"]
    exported = nbformat.read(run.to_notebook(project / "run.ipynb"), as_version=4)
    assert any("Compacted before turn 2" in cell.source for cell in exported.cells)
    assert make_agents(replay="only").spawn("go").events == run.events

    server.turns = [Turn([LOOK], usage=FULL), "Figs.", Turn([LOOK], usage=FULL), "Pears."]
    fork = make_agents().runs[run.id].fork("go on to figs")
    assert fork.wait().text == "Figs."
    assert api.requests[-3]["messages"][: len(last)] == last
    assert "go on to figs" in brief_of(api.requests[-1])[0]
    assert "Notes number 1." not in sent(api.requests[-1])
    assert make_agents().runs[run.id].tell("Speak of pears.").wait().text == "Pears."
    assert api.requests[-3]["messages"][: len(last)] == last
    assert sent(api.requests[-1]).count("Speak of pears.") == 1
    assert "already reported on the brief" in sent(api.requests[-1])


def test_a_child_at_work_is_remembered_and_still_heard(agents, api):
    child = Turn([text("North fell.")], hold=threading.Event())
    launch = call("Agent", description="A part", prompt="North", name="north")
    server = Server(api, Turn([launch], usage=FULL), "Waiting.", "It fell.")
    api.on("North", child)
    run = agents.spawn("go")
    api.wait_for(3, "go")
    child.hold.set()
    assert run.wait().text == "It fell."
    assert server.hand_overs == 1
    assert "north (A part): still at work" in sent(api.asked("go")[2])
    assert "North fell." in last_message(api.asked("go")[3])


@pytest.mark.parametrize(
    ("limit", "turns", "hand_overs"), [({"max_turns": 5}, 5, 4), ({"token_budget": 950_200}, 1, 1)]
)
def test_limits_still_bind(make_agents, api, limit, turns, hand_overs):
    server = Server(api, *[Turn([LOOK], usage=FULL)] * 9)
    assert ended(make_agents(token_budget=None, budget=None).spawn("go", **limit)) == "limited"
    assert (9 - len(server.turns), server.hand_overs) == (turns, hand_overs)
    assert ("last turn" in last_message(api.requests[-1])) == ("max_turns" in limit)


def test_a_model_that_writes_no_hand_over_goes_on_with_its_calls_listed(agents, api, project):
    server = Server(api, [call("Glob", pattern="*.early")], Turn([LOOK], usage=FULL), "Plums.")
    server.hand_over = lambda: [call("Write", file_path="never", content="")]
    run = agents.spawn("go", permission_mode="acceptEdits")
    assert run.wait().text == "Plums."
    assert (server.hand_overs, (project / "never").exists()) == (2, False)
    assert "Glob(*.early)" in sent(api.requests[-1])
    assert "wrote no hand-over" in card(run)


def test_a_report_cut_by_the_window_is_finished_in_the_fresh_history(agents, api, project):
    cut = Turn([text("So f")], "model_context_window_exceeded", usage={"input_tokens": 30_000})
    server = Server(api, *([read] for read in write_tables(project, 2, 500)), cut, "ar, plums.")
    assert agents.spawn("go", model="qwen").wait().text == "So far, plums."
    assert server.hand_overs == 1


def test_a_fork_onto_a_model_too_small_to_read_the_history_still_hands_over(
    make_agents, api, project
):
    server = Server(api, write_tables(project, 5, 1000), "Seen.", "Figs.")
    agents = small_model(make_agents, api)
    run = agents.spawn("go", "Explore", model="sonnet")
    run.wait()
    server.window = WINDOW
    fork = run.fork("go on to figs", model="qwen")
    assert fork.wait().text == "Figs."
    assert compactions(fork)[0]["hand_over"] == "Notes number 1."
    assert sent(api.requests[-1]).count("go on to figs") == 1


def test_auto_compact_window_brings_it_forward_but_never_disturbs_a_script(agents, api, project):
    reads = write_tables(project, 4, 500)
    thrifty = nbs.AgentDefinition(name="thrifty", description="Reads.", auto_compact_window=20_000)
    server = Server(api, *([read] for read in reads), "Seen.")
    run = agents.spawn("go", thrifty)
    run.wait()
    assert server.hand_overs
    assert not any(event["is_cut"] for event in compactions(run))
    script = nbs.ScriptedModel([*({"calls": [{"Read": read["input"]}]} for read in reads), "Seen."])
    scripted = agents.spawn("go", thrifty, model=script)
    assert (scripted.wait().text, compactions(scripted)) == ("Seen.", [])


def test_a_cut_leaves_no_half_line_and_spares_short_results_and_the_users_words():
    table, words = "\n".join(["123456789"] * 1000), text("plums " * 1000)
    results = [{"type": "tool_result", "content": [text(body)]} for body in (table, "short")]
    [message] = cut_to_fit([{"role": "user", "content": [*results, words]}], 3000)
    assert message["content"][1:] == [results[1], words]
    lines = message["content"][0]["content"][0]["text"].split("\n")
    assert [line[0] for line in lines if line != "123456789"] == ["["]
    assert tokens_in(message) == pytest.approx(3000, abs=50)


@settings(max_examples=40)
@given(st.text(), st.integers(1, 200), st.integers(-5, 500))
def test_a_cut_text_is_near_its_allowance(piece, times, tokens):
    assert tokens_in(cut_text(piece * times, tokens)) <= max(tokens, 0) + tokens_in(piece) * 2 + 40


def test_instructions_and_memory_outlast_a_hand_over_and_the_export_shows_each(
    make_agents, api, project
):
    (project / "CLAUDE.md").write_text("Count in plums.")
    (memory := project / ".claude/agent-memory/reader").mkdir(parents=True)
    (memory / "MEMORY.md").write_text("Pears were ruled out.")
    reader = nbs.AgentDefinition.from_text(
        "---\nname: reader\ndescription: Reads.\nmemory: project\ntools: Read\n"
        "autoCompactWindow: 20,000\n---\nRead."
    )
    assert (reader.auto_compact_window, list(reader.warnings)) == (20_000, [])
    server = Server(api, *([read] for read in write_tables(project, 5, 500)), "Seen.")
    run = make_agents().spawn("go", reader)
    run.wait()
    assert server.hand_overs > 1
    last = json.dumps(api.requests[-1])
    assert (last.count("Count in plums."), last.count("Pears were ruled out.")) == (1, 1)
    cells = nbformat.read(run.to_notebook(project / "run.ipynb"), 4).cells
    shown = [cell.source for cell in cells if cell.source.startswith("**Compacted")]
    assert len(shown) == server.hand_overs
    assert all(f"Notes number {n}." in source for n, source in enumerate(shown, 1))
