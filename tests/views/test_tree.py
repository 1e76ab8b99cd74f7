import subprocess
import sys

from nbsubagents.journal.ledger import Ledger
from nbsubagents.views.listings.tables import table_bundle
from nbsubagents.views.listings.timeline import Timeline
from nbsubagents.views.listings.tree import MAX_ROWS, Group, Tree, batch_bundle, tree_bundle
from nbsubagents.views.listings.usage import usage_bundle
from nbsubagents.views.preview import PreviewPart, preview_bundle
from tests.views.states import NOON, Page, assert_says, claim, finish, say, start


def family():
    lead = say(start("lead"), "", input_tokens=900, output_tokens=100, cost=0.5)
    child = say(start("child", agent="Explore"), "", cache_read_tokens=300, cost=0.25)
    lead.children.append(finish(claim(child, "Yes.", code="x"), "Found.", after=5))
    return finish(lead, "word" * 20, after=10)


def batch(*endings):
    runs = [start(None, item=f"shop {number}") for number in range(len(endings))]
    for run, ending in zip(runs, endings, strict=True):
        if ending is not None:
            finish(run, **ending)
    return Group("per shop", runs)


def test_children_stand_under_their_parent_whose_cost_includes_theirs():
    assert tree_bundle([family()])["text/plain"].splitlines() == [
        "Agents · 2 done · 1.3k tokens · $0.75",
        "● done  lead     analyst  no claims     10 s  $0.75",
        "● done  ↳ child  Explore  1 reproduced   5 s  $0.25",
    ]


def test_a_saved_row_opens_to_its_card_and_the_selected_one_starts_open():
    lead = family()
    html = tree_bundle([lead], selected=lead.children[0].id)["text/html"]
    assert "Found." in Page(html).text
    assert [row.startswith(" open") for row in html.split("<details") if 'nbs-row"' in row] == [
        False,
        True,
    ]


def test_bars_show_what_ran_in_parallel_and_skip_idle_time():
    starts = [NOON, NOON + 5, NOON + 3600]
    runs = [
        finish(start(at=at), after=after) for at, after in zip(starts, [10, 10, 5], strict=True)
    ]
    assert [row.bars for row in Tree(runs).rows] == [[(0, 50)], [(25, 50)], [(75, 25)]]


def test_impossible_spans_get_no_bar():
    spans = [(5, 1), (float("nan"), 2), (0, float("inf")), (1, 3)]
    assert Timeline(spans).bars(spans) == [(0, 100)]


def test_a_batch_is_one_row_with_its_failures_grouped_by_cause():
    group = batch({}, *[{"status": "failed", "error": "Bad request."}] * 5, None)
    assert len(Tree([group]).rows) == 1
    assert_says(
        tree_bundle([group]),
        "1 done, 5 failed, 1 running",
        "per shop: shop 1, shop 2, shop 3 and 2 more failed: Bad request.",
    )
    assert_says(batch_bundle(group), "6 of 7 finished")


def test_a_batch_is_called_failed_only_when_every_item_failed():
    failed = {"status": "failed"}
    statuses = [batch(*ends).status for ends in ([], [{}], [{}, failed], [failed], [failed, None])]
    assert statuses == ["done", "done", "partial", "failed", "running"]


def test_a_batch_that_ran_out_of_budget_says_how_to_continue():
    for limit, flag in [("budget", "--budget"), ("token_budget", "--token-budget")]:
        group = batch({}, *[{"status": "limited", "limit": limit}] * 2)
        advice = f"2 items unfinished. Run the cell again with a larger {flag}: finished items are"
        assert_says(batch_bundle(group), advice)
        assert_says(tree_bundle([group]), advice)


def test_a_huge_batch_keeps_its_failures_in_view():
    group = batch({"status": "failed"}, *[{}] * (MAX_ROWS + 49))
    tree = Tree.of_batch(group)
    assert (tree.rows[0].label, len(tree.rows), tree.left_out) == ("shop 0", MAX_ROWS, 50)


def ledger_of(*runs):
    ledger = Ledger()

    def enter(*lineage):
        for event in lineage[0].events:
            if event.type == "replied":
                ledger.charge(lineage, event)
        for child in lineage[0].children:
            enter(child, *lineage)

    for run in runs:
        enter(run)
    return ledger


def test_usage_sets_tokens_consumed_beside_tokens_handed_back():
    replayed = finish(say(start("old", at=NOON + 1), "", input_tokens=50, cost=9.0), "word")
    assert usage_bundle(ledger_of(family()), [replayed])["text/plain"].splitlines()[1:6] == [
        "Run      Type               Calls  Consumed  Handed back  Cache hits   Cost",
        "lead     analyst                2     1,300           20         25%  $0.75",
        "· child  Explore                1       300            3        100%  $0.25",
        "old      analyst, replayed      0        50            1          0%  $0.00",
        "Total                           2     1,300           20         25%  $0.75",
    ]


def test_one_unknown_price_makes_the_total_unknown():
    ledger = ledger_of(family(), finish(say(start(), "", cost=None)))
    assert usage_bundle(ledger, [])["text/plain"].splitlines()[5].endswith("cost unknown")


def test_the_items_of_a_saved_tree_open_to_their_cards():
    group = batch({"text": "In the first."}, *[{}] * MAX_ROWS)
    html = tree_bundle([family(), group], selected=group.runs[0].id)["text/html"]
    assert "In the first." in Page(html).text
    assert html.count('<details open><summary class="nbs-row">') == 2


def test_views_of_nothing_say_so():
    assert_says(tree_bundle([]), "No agent has run")
    assert_says(usage_bundle(Ledger(), []), "No agent has run")
    assert_says(batch_bundle(Group("empty", [])), "0 of 0 finished")


def test_text_columns_line_up_around_wide_letters():
    bundle = table_bundle("Types", ["Name", "Source"], [["分析", "user"], ["a", "b"]], ["A note."])
    assert bundle["text/plain"] == "Types\nName  Source\n分析  user\na     b\nA note."


def test_a_preview_shows_each_part_whole_with_its_tokens():
    parts = [PreviewPart("System prompt", "x" * 30_000, 1200), PreviewPart("Brief", "Why?", 2)]
    bundle = preview_bundle("audit", parts, ["other cells"], ["Too terse."], ["No Bash."])
    assert_says(bundle, "1,202 tokens", "x" * 30_000, "other cells", "Hint: Too terse.", "No Bash.")


def test_importing_the_views_loads_no_template_engine():
    code = (
        "import sys, nbsubagents.views.listings.tables, nbsubagents.views.preview;"
        "print({'jinja2', 'markdown_it'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
