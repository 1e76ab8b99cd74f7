"""A model's Markdown as inert HTML, Markdown and text, with some of its figures marked."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from markupsafe import Markup, escape

from nbsubagents.views.text.inert import (
    Markdown,
    clip,
    code_block,
    code_span,
    escape_markdown,
    visible,
)

MAX_CHARACTERS = 50_000

# Non-characters carry the marks through the parser. `visible` keeps them out of the text itself.
# A marked piece is _OPEN, the mark's number in _DIGITS, the text, _CLOSE, and the number again.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_DIGITS = str.maketrans("0123456789", "".join(chr(0xFDE0 + digit) for digit in range(10)))
_EDGE = re.compile(f"([{_OPEN}{_CLOSE}])([\ufde0-\ufde9]*)")
_HIDE_BRACKETS = str.maketrans("[]", "\ufdd2\ufdd3")
_SHOW_BRACKETS = str.maketrans("\ufdd2\ufdd3", "[]")
_MARKS_IN_URL = re.compile("%EF%B7%92.*?%EF%B7%93|%EF%B7%[9A][0-9]")
_LINK = '<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">'


class Mark(NamedTuple):
    """A piece of the text to set apart, such as an unchecked figure."""

    span: tuple[int, int]
    before: str  # HTML
    after: str
    sign: str = ""  # what follows the piece in Markdown and in plain text


def to_html(text: str, marks: Sequence[Mark] = ()) -> Markup:
    html = _parser().render(_with_marks(text, marks))
    by_number = {str(number).translate(_DIGITS): mark for number, mark in enumerate(marks)}

    def tag(edge: re.Match[str]) -> str:
        mark = by_number.get(edge[2])
        return "" if mark is None else mark.before if edge[1] == _OPEN else mark.after

    return Markup(_EDGE.sub(tag, html))


def to_markdown(text: str, marks: Sequence[Mark] = ()) -> Markdown:
    # A sign such as "[?]" could make a link with what follows, so its brackets are put in last.
    hidden = [mark._replace(sign=mark.sign.translate(_HIDE_BRACKETS)) for mark in marks]
    return Markdown(_blocks(SyntaxTreeNode(_parser().parse(_with_signs(text, hidden)))))


def to_text(text: str, marks: Sequence[Mark] = ()) -> str:
    return _with_signs(text, marks).strip()


def _with_marks(text: str, marks: Sequence[Mark]) -> str:
    text = clip(text, MAX_CHARACTERS)
    pieces, done = [], 0
    for number, ((start, end), *_) in sorted(enumerate(marks), key=lambda pair: pair[1].span):
        if done <= start < end <= len(text):
            digits = str(number).translate(_DIGITS)
            pieces += [visible(text[done:start]), _OPEN, digits, visible(text[start:end])]
            pieces += [_CLOSE, digits]
            done = end
    return "".join([*pieces, visible(text[done:])])


def _with_signs(text: str, marks: Sequence[Mark]) -> str:
    signs = {_CLOSE + str(n).translate(_DIGITS): mark.sign for n, mark in enumerate(marks)}
    return _EDGE.sub(lambda edge: signs.get(edge[0], ""), _with_marks(text, marks))


def _spell_marks(text: str) -> str:
    return text.translate(_SHOW_BRACKETS)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://"))

    def normalizeLink(self, url: str) -> str:
        return _MARKS_IN_URL.sub("", super().normalizeLink(url))


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "breaks": True})
    # Without its rule an image is a link, which loads nothing until it is clicked.
    parser.enable(["table", "strikethrough"]).disable(["image", "reference"])
    rules: dict[str, Callable[[Token], str]] = {
        "text": _text_html,
        "code_inline": lambda token: f"<code>{_text_html(token)}</code>",
        "code_block": _code_html,
        "fence": _code_html,
        "link_open": lambda token: _LINK.format(escape(token.attrs["href"])),
        # Real headings would enter the notebook's table of contents.
        "heading_open": lambda _: '<p class="nbs-heading"><strong>',
        "heading_close": lambda _: "</strong></p>\n",
    }

    def render(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
        return rules[tokens[index].type](tokens[index])

    for name in rules:
        parser.add_render_rule(name, render)
    return parser


def _text_html(token: Token) -> str:
    return str(escape(token.content))


def _code_html(token: Token) -> str:
    return f"<pre><code>{_text_html(token)}</code></pre>\n"


def _blocks(parent: SyntaxTreeNode) -> str:
    return "\n\n".join(map(_block, parent.children))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "paragraph":
            return _inline(node)
        case "heading":
            return f"#### {_inline(node)}"
        case "fence" | "code_block":
            return code_block(_spell_marks(node.content), node.info)
        case "blockquote":
            return "> " + _blocks(node).replace("\n", "\n> ")
        case "bullet_list":
            return "\n".join(_item("- ", item) for item in node.children)
        case "ordered_list":
            numbered = enumerate(node.children, int(node.attrs.get("start", 1)))
            return "\n".join(_item(f"{number}. ", item) for number, item in numbered)
        case "table":
            rows = [
                list(map(_inline, row.children)) for part in node.children for row in part.children
            ]
            rows.insert(1, [_rule(cell) for cell in node.children[0].children[0].children])
            return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "***"


def _rule(heading: SyntaxTreeNode) -> str:
    return "--:" if heading.attrs.get("style") == "text-align:right" else "---"


def _item(marker: str, item: SyntaxTreeNode) -> str:
    return marker + _blocks(item).replace("\n", "\n" + " " * len(marker))


def _inline(parent: SyntaxTreeNode) -> str:
    line = ""
    for piece in map(_span, parent.children):
        # Side by side, two code spans would merge, and "!" would make a link an image.
        line += " " + piece if line[-1:] + piece[:1] in ("``", "![") else piece
    return line


def _span(node: SyntaxTreeNode) -> str:
    match node.type:
        case "text":
            return escape_markdown(_spell_marks(node.content))
        case "code_inline":
            return code_span(_spell_marks(node.content))
        case "softbreak" | "hardbreak":
            return "  \n"
        case "link":
            url = re.sub(r"[()$]", lambda found: f"%{ord(found[0]):X}", str(node.attrs["href"]))
            return f"[{_inline(node)}]({url})"
    fence = {"strong": "**", "em": "*", "s": "~~"}.get(node.type, "")
    return f"{fence}{_inline(node)}{fence}"
