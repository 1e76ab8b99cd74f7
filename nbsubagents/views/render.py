"""The templates. Every value passes through the escaping of its format unless marked as safe.

Jinja and the Markdown parser are imported on first use, which keeps them out of `%load_ext`.
"""

import textwrap
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from nbsubagents.schema.text import one_line, plural
from nbsubagents.views import evidence, styles
from nbsubagents.views.text import columns, inert, words

if TYPE_CHECKING:
    from jinja2 import Environment

Bundle = dict[str, str]

_TEMPLATES = Path(__file__).with_name("templates")


def bundle(name: str, **context: object) -> Bundle:
    """The HTML, Markdown and text forms of one view."""

    def render(suffix: str) -> str:
        text = _environment(suffix).get_template(f"{name}.{suffix}").render(context)
        return text.strip()

    return {"text/html": render("html"), "text/markdown": render("md"), "text/plain": render("txt")}


def page(template: str, **context: object) -> str:
    """A whole HTML document."""
    return _environment("html").get_template(template).render(context).strip()


def fragment(template: str, macro: str, *arguments: object) -> str:
    """The HTML of one macro, for a widget that redraws that part alone."""
    macros = _environment("html").get_template(f"{template}.html").module
    return str(getattr(macros, macro)(*arguments))


@cache
def _environment(suffix: str) -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from markupsafe import Markup

    from nbsubagents.views.text import prose

    def finalize(value: object) -> object:
        if isinstance(value, Markup | inert.Markdown):
            return value
        return inert.escape_markdown(str(value)) if suffix == "md" else inert.visible(str(value))

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=suffix == "html",
        finalize=finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(words=words, styles=styles, plural=plural)
    environment.filters.update(
        prose={"html": prose.to_html, "md": prose.to_markdown, "txt": prose.to_text}[suffix],
        code_span=inert.code_span,
        code_block=inert.code_block,
        clip=inert.clip,
        align=columns.align,
        one_line=one_line,
        shown=evidence.shown,
        inset=lambda text, width: textwrap.indent(inert.visible(text).rstrip(), " " * width),
    )
    return environment
