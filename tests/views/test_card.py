import time

import pytest

from nbsubagents.schema import events as ev
from nbsubagents.schema.effects import Command, Effects, FileRead
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.question import Question
from nbsubagents.schema.report import Recheck, Review, Verdict
from nbsubagents.schema.usage import Usage
from nbsubagents.views.card import card_bundle, question_bundle
from nbsubagents.views.text import words
from tests.views.states import PNG, Page, assert_says, call, claim, finish, readings, say, start


def worked(**fields):
    return call(start(**fields), "Python", {"code": "orders.shape"}, "(10, 3)")


def html(run):
    return card_bundle(run)["text/html"]


def test_the_answer_comes_before_the_verdicts_and_what_it_did():
    run = claim(worked(), "It fell 12%.", code="orders.change()", value="-0.12")
    claim(run, "Europe lost 40.", "contradicted", code="orders.lost()", detail="It gives 38.")
    finish(run, "Checkout broke.", questions=["Count the outage?"])
    phrases = [
        "Checkout broke.",
        "2 claims · 1 reproduced · 1 contradicted",
        "It fell 12%.",
        "orders.change()",
        "-0.12",
        "It gives 38.",
        "Count the outage?",
        "What it did",
    ]
    for reading in readings(card_bundle(run)):
        assert sorted(phrases, key=reading.index) == phrases


def test_reproduced_is_never_dressed_as_correct():
    bundle = card_bundle(finish(claim(worked(), "It is 3.", code="len(orders)"), "It is 3."))
    assert_says(bundle, "not that the method is right")
    for reading in readings(bundle):
        assert not [w for w in ("✓", "✔", "verified", "correct", "confirmed") if w in reading]


def test_the_heading_gives_the_model_and_why_with_tokens_read_beside_tokens_returned():
    run = worked(effort="high", model_reason="front matter")
    say(run, "", input_tokens=200, cache_read_tokens=48_000, output_tokens=9, cost=0.0834)
    assert_says(
        card_bundle(finish(run, "word" * 300, after=75)),
        "claude-sonnet (front matter, high effort)",
        "1 min 15 s · 2 turns · 48.2k tokens read → about 300 returned · $0.083",
    )


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (Usage(cost=None), "cost unknown"),
        (Usage(cost=1234.5, estimated=True), "$1,234.50 (estimated)"),
        (Usage(cost=0.00002), "<$0.001"),
        (Usage(), "$0.00"),
    ],
)
def test_a_cost_that_is_small_unknown_or_estimated_is_not_shown_as_exact(usage, expected):
    assert words.cost(usage) == expected


def test_token_counts_round_into_the_next_unit():
    counts = [999, 1000, 999_949, 999_950, 10_000_000]
    assert list(map(words.tokens, counts)) == ["999", "1.0k", "999.9k", "1.0M", "10.0M"]


def test_unchecked_figures_are_marked_where_they_stand():
    text = "12 shops: **down 9%**, see `a.py:7`.\n\n| n |\n|---|\n| 450 |"
    bundle = card_bundle(finish(worked(), text, unchecked=["9%", "a.py:7", "450"]))
    assert len(Page(bundle["text/html"]).all("mark")) == 3
    assert "<strong>down <mark" in bundle["text/html"]
    page, markdown, plain = readings(bundle)
    assert "12 shops: down 9%?, see a.py:7?." in page
    assert "12 shops: down 9%[?], see a.py:7[?]." in markdown
    assert "| 450[?] |" in plain


def test_markdown_tables_lists_and_code_are_rendered_in_both_rich_forms():
    text = "# Title\n\n| a | b |\n|---|--:|\n| 1 | 2 |\n\n3. x\n   - y\n\n```python\na < b\n```"
    bundle = card_bundle(finish(worked(), text))
    assert '<td style="text-align:right">2</td>' in bundle["text/html"]
    assert "<pre><code>a &lt; b\n</code></pre>" in bundle["text/html"]
    assert Page(bundle["text/html"]).all("h1") == []
    expected = "| a | b |\n| --- | --: |\n| 1 | 2 |\n\n3. x\n   \n   - y\n\n```python\na < b\n```"
    assert expected in bundle["text/markdown"]


@pytest.mark.parametrize("driver", ["scripted", "human"])
def test_a_run_without_a_real_model_says_so_above_its_answer(driver):
    for reading in readings(card_bundle(finish(worked(driver=driver), "The answer."))):
        assert reading.lower().index(driver) < reading.index("The answer.")


def test_a_replay_gives_its_date_its_original_cost_and_what_it_could_not_track():
    run = call(start(), "Bash", {"command": "date"}, effects=Effects(untracked="shell"))
    finish(say(run, "", cost=0.25), "Fine.").replayed = True
    day = time.localtime(run.finished.at).tm_mday
    assert_says(
        card_bundle(run), f"Replayed from {day} Mar 2026", "originally $0.25", "tracked (shell)"
    )


@pytest.mark.parametrize(
    ("status", "word"),
    [
        ("limited", "Partial"),
        ("stopped", "Partial"),
        ("interrupted", "Partial"),
        ("failed", "Fail"),
    ],
)
def test_an_unfinished_answer_is_announced_before_it_is_read(status, word):
    for reading in readings(card_bundle(finish(worked(), "So far.", status, error="The cause."))):
        assert reading.index(word) < reading.index("The cause.") < reading.index("So far.")


def test_a_report_that_rests_on_no_tool_is_flagged():
    assert_says(card_bundle(finish(start(), "All good.")), "used no tool", "No claims were checked")
    assert "used no tool" not in html(finish(worked(), "All good."))


def test_what_really_happened_stands_beside_what_the_agent_says():
    failed = Effects(command=Command(command="pytest -q", exit_status=1))
    run = call(start(), "Bash", {"command": "pytest -q"}, effects=failed)
    call(run, "Edit", {}, effects=Effects(changes=[FileRead(path="a.py", digest="d")]))
    call(run, "Write", {"file_path": "b.py"}, "Pass --allow Write.", outcome="denied")
    assert_says(
        card_bundle(finish(run, "Tests pass.")),
        "3 tool calls · 1 file changed · 1 command (1 failed) · 1 call denied",
        "pytest -q → exit 1",
        "Write(b.py): Pass --allow Write.",
    )


def test_value_failures_review_notes_steering_and_worktree_are_all_shown():
    run = worked()
    worktree = ev.Worktree(path=".claude/worktrees/a", branch="agent-a", base="0" * 40)
    run.apply(ev.Prompted(system=[], tools=[], worktree=worktree))
    run.apply(ev.Noted(text="WebFetch was withheld."))
    run.apply(ev.Noted(text="Say how long.", level="hint"))
    run.apply(ev.Told(origin="user", content=[], text="Only Europe."))
    run.apply(ev.Resulted(value={"país": 3}))
    review = Review(run="r", text="March is longer.", status="done")
    assert_says(
        card_bundle(finish(run, "Done.", failures=["is_positive failed"], review=review)),
        '{"país": 3}',
        "Not met: is_positive failed",
        "a model's opinion; it changes no verdict March is longer.",
        "WebFetch was withheld.",
        "Hint: Say how long.",
        "You told it: Only Europe.",
        ".claude/worktrees/a, on branch agent-a",
    )


def test_a_second_check_replaces_the_verdicts_and_says_so():
    run = finish(claim(worked(), "It is 3.", code="len(orders)"), "It is 3.")
    stale = run.claims[0].model_copy(update={"verdict": Verdict.STALE, "detail": "It is now 4."})
    bundle = card_bundle(run, recheck=Recheck([stale], [], ["Checked again."], 0))
    assert_says(bundle, "1 claim · 1 stale", "It is now 4.", "Checked again")


def test_a_live_card_shows_the_current_tool_and_the_text_arriving():
    run = call(worked(at=time.time()), "Read", {"file_path": "a.py"}, None)
    run.live.streamed = "The label is"
    assert_says(card_bundle(run), "running", "Read(a.py)")
    assert "The label is" in html(run)


def test_an_approval_shows_the_whole_change_and_characters_that_would_hide_part_of_it():
    diff = "-old\n" + "+new\n" * 5000 + "+rm\r\u202eok"
    bundle = question_bundle(Question("fix (editor)", "wants to edit", "Next.", diff, "diff"))
    assert_says(bundle, "fix (editor) wants to edit", "Next.", "+rm\\r\\u202eok")
    assert bundle["text/html"].count("nbs-line nbs-added") == 5001


def test_a_long_run_makes_a_card_of_bounded_size():
    run = start()
    for _ in range(300):
        call(run, "Python", {"code": "x" * 5000}, "y" * 30_000)
    card = html(finish(run, "Done."))
    assert "220 steps left out" in card
    assert len(card) < 350_000


def test_only_png_data_becomes_an_image():
    sources = [
        {"media_type": 'image/svg+xml" onerror="x', "data": PNG},
        {"media_type": "image/png", "data": f'{PNG}" onerror="x'},
        {"media_type": "image/png", "data": "PHN2Zz4="},
        {"media_type": "image/png", "data": 7},
    ]
    run = finish(call(start(), "Python", {}, images=sources), "Drawn.")
    assert [img["src"] for img in Page(html(run)).all("img")] == [f"data:image/png;base64,{PNG}"]


@pytest.mark.parametrize("moment", [float("nan"), float("inf"), -1e18, 1e300])
def test_an_impossible_time_does_not_break_the_card(moment):
    run = finish(worked(at=moment), "Fine.")
    run.replayed = True
    assert_says(card_bundle(run), "Replayed from an unknown date")


def test_a_malformed_block_is_reported_as_damage():
    run = start()
    run.apply(ev.Told(origin="hook", content=[{"no": "type"}]))
    with pytest.raises(SubagentsError, match=f"run {run.id} is damaged"):
        card_bundle(run)
