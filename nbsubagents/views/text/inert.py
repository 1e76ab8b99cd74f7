"""Untrusted text, made safe for a terminal and for Markdown. Jinja escapes it for HTML."""

import re

# Terminal controls, marks that reorder or hide text, surrogates and non-characters.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufdd0-\ufdef"
    "\U000e0000-\U000e007f]"
)
# MathJax reads the page after Markdown has removed its escapes, so only code keeps these inert.
_MATH = re.compile(r"((?:[$\\]+(?:[\w.,]*\w)?)+)")
# A bare address is broken up too: as a link it would swallow the backtick of a code span after it.
_MARKUP = re.compile(r"[*\[\]|~#]|(?<![^\W_])_|_(?![^\W_])|^[-+=:]|:(?=//)|(?<=[wW]{3})\.")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "`": "&#96;", "{": "&#123;"})


class Markdown(str):
    """Markdown that is already inert, so that a template does not escape it again."""


def visible(text: str) -> str:
    """Spell out the characters that a terminal or a browser would act on instead of showing."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def clip(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n… {len(text) - limit:,} more characters"


def escape_markdown(text: str) -> Markdown:
    """One line of Markdown that reads as `text`."""
    pieces = _MATH.split(re.sub(r"\s+", " ", visible(text)))
    pieces[1::2] = map(code_span, pieces[1::2])
    pieces[::2] = (_MARKUP.sub(r"\\\g<0>", piece).translate(_ENTITIES) for piece in pieces[::2])
    return Markdown(_LIST_NUMBER.sub(r"\1\\\2", "".join(pieces)))


def code_span(text: str) -> Markdown:
    # Renderers disagree on how a table cell escapes a pipe, so a look-alike stands in.
    text = " ".join(visible(text).split()).replace("|", "∣")
    ticks = _longer_than_any_backticks(text, 1)
    padding = " " if "`" in text else ""
    return Markdown(f"{ticks}{padding}{text}{padding}{ticks}" if text else "")


def code_block(text: str, language: str = "text") -> Markdown:
    fence = _longer_than_any_backticks(text, 3)
    return Markdown(f"{fence}{known_language(language)}\n{visible(text).rstrip()}\n{fence}")


def known_language(name: str) -> str:
    """Front ends run some fences (`math`, `mermaid`) instead of showing them."""
    return name if name in ("python", "bash", "diff", "json", "sql", "yaml") else "text"


def _longer_than_any_backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
