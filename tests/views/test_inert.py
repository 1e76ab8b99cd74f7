"""No text from a model, a file or a stranger's journal can act in any form of any view."""

import re

import mistune
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from nbsubagents.journal.ledger import Ledger
from nbsubagents.schema import events as ev
from nbsubagents.schema.effects import Command, Effects, FileRead
from nbsubagents.schema.question import Question
from nbsubagents.schema.report import Findings, Review, Unchecked
from nbsubagents.views.advice import advice_bundle
from nbsubagents.views.card import card_bundle, question_bundle
from nbsubagents.views.listings.tables import table_bundle
from nbsubagents.views.listings.tree import Group, batch_bundle, tree_bundle
from nbsubagents.views.listings.usage import usage_bundle
from nbsubagents.views.preview import PreviewPart, preview_bundle
from nbsubagents.views.text import prose
from nbsubagents.views.text.inert import escape_markdown
from tests.views.states import Page, call, claim, say, start

HOSTILE = [
    '"><script>alert(1)</script><img src=x onerror=alert(1)>',
    "' onmouseover='alert(1)",
    "red;background:url(https://example.org/x)",
    "![x](https://example.org/x.png) ![y][z]\n\n[z]: https://example.org/y.png",
    "[x](javascript:alert(1)) <javascript:alert(1)> [y](data:text/html,x) [z](&#106;avascript:x)",
    "$5 and $10, $$x$$, \\(x\\), \\begin{equation}x\\end{equation}",
    "```\n</pre><iframe>\n````\n<iframe>\n```math\nx\n```",
    "| a |\n|---|\n| `\\\\|<iframe>` |\n\n`a`$<iframe>`",
    "https://example.org/`<iframe>` www.example.org/$5",
    "\x1b[2J\x1b]0;title\x07\x9b31m\r\x08\u202e\ufdd0",
]
HARMLESS_TAGS = {
    *("div", "span", "p", "b", "i", "kbd", "details", "summary", "small", "mark", "sup"),
    *("pre", "code", "blockquote", "ul", "ol", "li", "strong", "em", "s", "del", "br", "hr", "h4"),
    *("table", "thead", "tbody", "tr", "th", "td", "a", "style"),
}
# The first is CommonMark with raw HTML; the second is what nbconvert uses.
RENDERERS = [
    MarkdownIt().enable("table").render,
    mistune.create_markdown(False, plugins=["table", "url"]),
]


def assert_harmless(html):
    for tag, attributes in Page(html).elements:
        assert tag in HARMLESS_TAGS
        assert not [name for name in attributes if name.startswith("on") or name == "src"]
        assert re.fullmatch(r"[\w -]*", attributes.get("class", ""))
        assert re.fullmatch(r"([\w:;.% -]|rgba\([\d,.]+\))*", attributes.get("style", ""))
        assert attributes.get("href", "https://").startswith(("https://", "http://"))


def assert_inert_markdown(markdown):
    for render in RENDERERS:
        html = render(markdown)
        assert_harmless(html)
        assert "language-math" not in html
        outside_code = Page(re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL)).text
        assert not re.search(r"\$|\\[(\[b]", outside_code)


def run_made_of(text, *, finished=True):
    fields = ["name", "description", "brief", "agent", "color", "model", "model_reason", "effort"]
    shared = [ev.SharedVariable(name=text, digest="0" * 32)]
    run = start(**dict.fromkeys([*fields, "permission_mode", "item"], text), shared=shared)
    worktree = ev.Worktree(path=text, branch=text, base=text)
    run.apply(ev.Prompted(system=[], tools=[], worktree=worktree))
    run.apply(ev.Told(origin="user", content=[], text=text))
    run.apply(ev.Noted(text=text))
    run.apply(ev.Noted(text=text, level="hint"))
    run.apply(ev.Resulted(value={text: text}))
    files = [FileRead(path=text, digest=text)]
    effects = Effects(reads=files, changes=files, command=Command(command=text, exit_status=1))
    call(say(run, text), text, {"code": text}, text, outcome="error", effects=effects)
    evidence = dict.fromkeys(["code", "source", "quote", "command", "absent"], text)
    claim(run, text, "contradicted", value=text, detail=text, **evidence)
    run.live.activity = run.live.streamed = text
    if finished:
        findings = Findings(
            text=text,
            unchecked=[Unchecked(text=text, reason=text, span=(3, 30))],
            questions=[text],
            failures=[text],
            review=Review(run=text, text=text, status="done"),
        )
        run.apply(ev.Finished(status="failed", error=text, limit=text, findings=findings))
    return run


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_in_every_field_of_every_view_stays_text(text):
    run, live = run_made_of(text), run_made_of(text, finished=False)
    question = Question(text, text, text, text, text)
    live.live.questions.append(question)
    group = Group(text, [run, live])
    for bundle in [
        card_bundle(run),
        card_bundle(live),
        question_bundle(question),
        tree_bundle([run, live, group]),
        batch_bundle(group),
        usage_bundle(Ledger(), [run, group]),
        advice_bundle(text, text),
        table_bundle(text, [text], [[text]], [text]),
        preview_bundle(text, [PreviewPart(text, text, 1)], [text], [text], [text]),
    ]:
        assert (
            Page(bundle["text/html"]).all("div")[0]["class"].endswith("jax_ignore mathjax_ignore")
        )
        assert_harmless(bundle["text/html"])
        assert_inert_markdown(bundle["text/markdown"])
        for form in bundle.values():
            assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\ufdd0\ufdd1]", form)


PIECES = [*"`$\\|![]()<>*_~#-&\n\t a1", "\n\n", "```", "    ", "<img src=x>", "(http://a.b)", "> "]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.integers(-2, 20))
def test_no_mixture_of_markup_gets_through(text, start_of_mark):
    marks = [prose.Mark((start_of_mark, start_of_mark + 4), "<mark>", "</mark>", "[?]")]
    assert_harmless(prose.to_html(text, marks))
    assert_inert_markdown(prose.to_markdown(text, marks))
    assert_inert_markdown(escape_markdown(text))


@pytest.mark.parametrize("text", ["$5 and $10", "a_b *c* <d> &amp; `e`", "1. C:\\x", "# -1 [x](y)"])
def test_escaped_text_reads_as_it_was_written(text):
    for render in RENDERERS:
        assert Page(render(escape_markdown(text))).text == text


def test_a_web_link_survives_and_shows_where_it_leads():
    [link] = Page(prose.to_html('[docs](https://example.org/?a=1&b=2 "trust me")')).all("a")
    assert link["href"] == link["title"] == "https://example.org/?a=1&b=2"


def test_a_lone_surrogate_is_spelled_out():
    assert "a\\ud800" in table_bundle("a\ud800", [], [])["text/plain"]
