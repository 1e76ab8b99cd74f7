import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from nbsubagents.schema.recipe import Computed
from nbsubagents.schema.report import Claim, Evidence
from nbsubagents.verify.bound import Draft, MendError, blanked, judge_again, unbound
from nbsubagents.verify.bound.bindings import MAX_BINDINGS, MAX_EXPRESSION, MAX_MESSAGE
from tests.verify.bound.reports import day, judged, proof, table

SPEND = table(["region", "spend"], ["North", 13957.25], ["South", 902.5], more_rows=2)


@pytest.mark.parametrize(
    ("message", "expression", "text"),
    [
        ('a [12]`=rate["pro"]` b', 'rate["pro"]', "a 12 b"),
        ('[12]``=df.query("`a b` > 1").x``.', 'df.query("`a b` > 1").x', "12."),
        ('[12]`=df.query("`a b` > 1").x` `c`', 'df.query("`a b` > 1").x', "12 `c`"),
        ("| a | [12]`=(a | b).sum()` |", "(a | b).sum()", "| a | 12 |"),
        ("| a | [12]`=(a \\| b).sum()` |", "(a | b).sum()", "| a | 12 |"),
        ("## Up [12]`=n`\r\n", "n", "## Up 12\r\n"),
        ("- **[12]`=n`** [x](http://a.b)", "n", "- **12** [x](http://a.b)"),
        ("**[12]**`=n`", "n", "**12**"),
        ("[12] `= n `", "n", "12"),
        ("[12](`=n`)", "n", "12"),
        ("[12`=n`]", "n", "12"),
        ("CI [[1, 2]]`=ci`", "ci", "CI [1, 2]"),
        ("CI [[1]`=n`, 2]", "n", "CI [1, 2]"),
        ("[(18, 25]]`=n`", "n", "(18, 25]"),
        ("[`mass`]`=n`", "n", "`mass`"),
        ("a stray ` and [12]`=n`", "n", "a stray ` and 12"),
        ("```\n[1]`=a`\n```\n[12]`=n`", "n", "```\n[1]`=a`\n```\n12"),
    ],
)
def test_reads_a_binding(message, expression, text):
    draft = Draft(message)
    report = draft.judge(None)
    assert (draft.expressions, report.text, report.malformed) == ([expression], text, [])


@pytest.mark.parametrize(
    "message",
    [
        "Use `==`, `=` or `=SUM(A1:A3)`, see [the docs](https://a.b) and [1] `code`.\r\n\n",
        "Write ``[12]`=n` `` to bind.",
        "~~~\n`=table`\n[1]`=a`",
        "- [x] done \\[12\\]",
        "",
    ],
)
def test_a_message_without_bindings_is_untouched(message):
    report = judged(message)
    assert (report.text, report.claims, report.malformed) == (message, [], [])


@pytest.mark.parametrize(
    ("binding", "reason"),
    [
        ("[12]`=a b`", "not a Python expression"),
        ("[12]`n`", "does not start with"),
        ("[12]`=", "no closing backtick"),
        ("[]`=n`", "empty"),
        ("`=n.sum()`", "no figure"),
        (f"[1]`={'n' * (MAX_EXPRESSION + 1)}`", "at most 1,000"),
        (f"[{'1' * 301}]`=n`", "at most 300"),
    ],
    ids=lambda value: value[:12],
)
def test_a_malformed_binding_is_shown_and_reported(binding, reason):
    report = judged(f"[5]`=n` and {binding} more", n=5)
    [item] = report.malformed
    assert report.text == f"5 and {binding} more"
    assert report.text[slice(*item.span)] == binding
    assert reason in item.reason


def test_limits():
    report = judged("[5]`=n` " * (MAX_BINDINGS + 9), n=5)
    assert (len(report.figures), len(report.malformed)) == (MAX_BINDINGS, 1)
    draft = Draft("[5]`=n`" + " " * MAX_MESSAGE)
    assert draft.expressions == []
    assert "200,000" in draft.judge(None).malformed[0].reason


def test_each_sentence_row_and_table_is_a_claim():
    report = judged(
        "1. Mean [5]`=n` vs. [6]`=n`. No figure here. Am 9. März [5]`=n` Mio. Euro.\n"
        "系数为[5]`=n`。其次是[5]`=n`。\n| a. B | [5]`=n` |\n`=t`\nEnd",
        n=5,
        t=SPEND,
    )
    assert [(claim.text[:25], claim.verdict) for claim in report.claims] == [
        ("Mean 5 vs. 6.", "contradicted"),
        ("Am 9. März 5 Mio. Euro.", "reproduced"),
        ("系数为5。", "reproduced"),
        ("其次是5。", "reproduced"),
        ("| a. B | 5 |", "reproduced"),
        ("| region | spend |\n| --- ", "reproduced"),
    ]
    assert report.claims[0].detail == "“6”: The expression gives 5."
    assert list(report.advice) == [report.figures[1].span]
    assert report.text.endswith(
        "|\n\n| region | spend |\n| --- | ---: |\n| North | 13,957.25 |\n| South | 902.50 |\n\n"
        "*Not shown: 2 more rows.*\n\nEnd"
    )


def test_a_fault_gives_its_reason_to_the_reader_and_its_advice_to_the_agent():
    typed = Computed(kind="number", value=5, fault="typed", reason="It was typed in.\nCompute it.")
    joined = Computed(kind="number", value=5, cautions=["The join added rows."], steps=[0])
    report = judged("[5]`=a`, [5]`=b`, [5]`=b`", a=typed, b=joined)
    [claim] = report.claims
    assert (claim.verdict, claim.detail) == ("unsupported", "“5”: It was typed in.")
    assert (claim.cautions, claim.figures[1].steps) == (["The join added rows."], [0])
    assert list(report.advice.values()) == ["Compute it."]


def test_without_a_proof_nothing_is_supported():
    report = Draft("[5]`=n`\n\n`=t`").judge(None, refusal="Python is not allowed.")
    assert {(f.verdict, f.detail) for f in report.figures} == {
        ("unsupported", "Python is not allowed.")
    }
    assert len(report.claims) == 2


def test_the_cells_of_a_table_stay_text():
    cells = ["a|b", "<b>x</b>", "[x](https://a.b)", "*a* _b_ `c` ~~d~~", "a\\|b", "&lt; $x$"]
    report = judged("`=t`", t=table(cells, cells))
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(report.text)
    inline = [child for token in tokens for child in token.children or ()]
    assert [(child.type, child.content) for child in inline] == [("text", c) for c in cells * 2]


def test_judging_again_marks_what_changed():
    values = {"a": 0.5, "b": 1234, "t": SPEND}
    report = judged("[0,5]`=a` hier. Und [1.234]`=b` dort.\n`=t`", **values)
    quoted = Claim(text="q", evidence=Evidence(quote="q"), verdict="reproduced")
    stored = [Claim.model_validate_json(c.model_dump_json()) for c in [*report.claims, quoted]]
    changed = {"a": 0.51, "b": 1.234, "t": {**SPEND, "rows": [["North", 1.5], ["South", 902.5]]}}
    again = judge_again(stored, proof(changed), report.text)
    assert [claim.verdict for claim in again] == ["reproduced", "stale", "stale", "reproduced"]
    assert again[1].detail == "“1.234”: It was 1234, and is now 1.234."
    assert again[2].detail == "Row 1 was (“North”, 13957.25), and is now (“North”, 1.5)."
    gone = judge_again(again, proof({}), report.text)
    assert (gone[0].verdict, gone[0].figures[0].was) == ("stale", 0.5)
    back = judge_again(gone, proof(values), report.text)
    assert {claim.verdict for claim in back} == {"reproduced"}
    assert [f.span for claim in back for f in claim.figures] == [f.span for f in report.figures]


MESSAGE = "`=t`\n\n- One [1]`=a`. Two 22.\n- Three.\n\n| a |\n|---|\n| [4]`=a` |\n| 5 |\n"


def test_finds_the_part_behind_a_span_after_a_table():
    draft, found = Draft(MESSAGE), proof({"t": SPEND, "a": 1})
    report = draft.judge(found)
    spans = [item.span for item in (*report.figures, *unbound(report, found, []))]
    texts = [draft.part_at(span).text for span in spans]
    assert texts == ["`=t`", "One [1]`=a`.", "| [4]`=a` |", "Two 22.", "| 5 |"]


@pytest.mark.parametrize(
    ("reply", "old", "new"),
    [
        ('Sure:\n<fix part="3">Two <2.</fix> Done.', "Two 22.", "Two <2."),
        ("```\n<fix part='4'>\n- Drei.\n</fix>\n```", "Three", "Drei"),
        ('<fix part="2"></fix>', "One [1]`=a`. ", ""),
        ('<fix part="3"/>', " Two 22.", ""),
        ("<fix part=3></fix><fix part=2></fix>", "- One [1]`=a`. Two 22.\n", ""),
        ('<fix part="7"></fix>', "| [4]`=a` |\n", ""),
        ("A new report.", MESSAGE, "A new report."),
    ],
)
def test_mends_only_the_named_parts(reply, old, new):
    assert Draft(MESSAGE).mended(reply) == MESSAGE.replace(old, new)


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ('<fix part="9">x</fix>', "no part “9”.*1 to 8"),
        ('<fix part="2-3">x</fix>', "no part “2-3”"),
        ("<fix>x</fix>", "no part"),
        ('<fix part="2">x', "no closing"),
    ],
)
def test_a_fix_that_cannot_be_applied_says_why(reply, error):
    with pytest.raises(MendError, match=error):
        Draft(MESSAGE).mended(reply)


PIECES = [*"[]`=|\\*.,-% \n\r(:/。万e019", "]`=x`", "`=x`", "[1", "```", "\n\n", "May", "10^", " h"]
VALUES = [0, 1, -0.5, 1e300, 10**40, True, "a", "", [1, 2], ["a", None], [], SPEND, day("2024-05")]
VALUES += [Computed(kind="duration", value=61.5), table([]), None]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.sampled_from(VALUES))
def test_any_message_keeps_its_spans_and_parts(message, value):
    draft = Draft(message)
    found = proof(dict.fromkeys(draft.expressions, value))
    report = draft.judge(found)
    assert draft.expressions or report.text == message
    for figure in report.figures:
        assert report.text[slice(*figure.span)] == figure.text
        assert "`" in draft.part_at(figure.span).text
    for item in unbound(report, found, []):
        assert report.text[slice(*item.span)] == item.text
    again = judge_again(report.claims, found, report.text)
    assert [claim.verdict for claim in again] == [claim.verdict for claim in report.claims]
    assert report.claims or blanked(report.text, report.claims) == message
    fixes = "".join(f'<fix part="{part.number}">{part.text}</fix>' for part in draft.parts)
    assert not fixes or draft.mended(fixes).split() == message.split()


@given(
    st.lists(
        st.tuples(
            st.text("ab .,*|\n", max_size=8),
            st.text("12.%a万", min_size=1, max_size=6),
            st.text("[]|`=a ", max_size=6).map(lambda key: f"d[{key!r}]"),
        ),
        max_size=5,
    )
)
def test_what_is_bound_is_read_back(bindings):
    ticks = "`" * 7
    draft = Draft("".join(f"{lead}[{text}]{ticks}={code}{ticks}" for lead, text, code in bindings))
    report = draft.judge(None)
    assert report.text == "".join(lead + text for lead, text, _ in bindings)
    assert [figure.expression for figure in report.figures] == [code for *_, code in bindings]
