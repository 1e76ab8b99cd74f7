"""The manual's pages, by their paths under docs/, and the examples in them."""

from pathlib import Path

from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).parents[2]
PAGES = {"README.md": CHECKOUT / "README.md"} | {
    path.relative_to(CHECKOUT / "docs").as_posix(): path for path in CHECKOUT.glob("docs/**/*.md")
}


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def examples(page):
    tokens = MarkdownIt().parse(text(page))
    return [token.content for token in tokens if token.type == "fence" and token.info == "python"]
