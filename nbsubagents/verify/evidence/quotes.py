"""A quotation as evidence."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from nbsubagents.files import documents
from nbsubagents.files.scope import Scope
from nbsubagents.schema.effects import Effects, FileRead
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.report import Verdict
from nbsubagents.schema.text import encodable, one_line
from nbsubagents.verify.evidence.sources import Source, admitted, not_in
from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.verdicts import Assessment, contradicted, unsupported

MAX_QUOTE = 5000
Lines = tuple[int, int]

_LINE_NUMBER = re.compile(r"^ *\d+[\t→]", re.MULTILINE)
_NAMED_LINE = re.compile(r"(?:\b[Ll]ine |\.[A-Za-z]\w{0,7}:)(\d{1,9})\b(?:[-–](\d{1,9}))?")
# Between two words: white space, which may hold the marker that starts a comment's next line.
_GAP = r"\s+(?:(?:#+|//+|\*|>|--)\s+)?"
_ALIKE = {"'": "['‘’]", '"': '["“”]', "-": "[-‐‑–—−]"}
_PLAIN = str.maketrans("‘’“”‐‑–—−", "''\"\"-----")


def judge_quote(
    text: str, source: str, quote: str, scope: Scope, pages: dict[str, str], given: list[Quantity]
) -> Assessment:
    if not source.strip():
        raise ToolError("A quote needs its source: a path, path:line, or a fetched URL.")
    if not re.search(r"\w", quote):
        raise ToolError("The quote is empty.\nGive the words that stand in the source.")
    if len(quote) > MAX_QUOTE:
        raise ToolError(f"The quote is over {MAX_QUOTE:,} characters.\nGive only what matters.")
    if re.match(r"https?://", source := source.strip()):
        return _judge(text, Source(source), _page(source, pages), quote, given)[0]
    cited = Source.parse(source)
    path = admitted(cited.name, scope)
    read = FileRead(path=scope.key(path), digest=documents.file_digest(path), lines=(0, 0))
    try:
        judged, lines = _judge(text, cited, _document(path, cited), quote, given)
    except ToolError as error:
        judged, lines = unsupported(str(error)), None
    if lines and not cited.cell:
        read = read.model_copy(update={"lines": lines})
    if isinstance(judged.observed, dict) and not documents.is_notebook(path):
        judged = replace(judged, observed={**judged.observed, "path": encodable(scope.show(path))})
    return replace(judged, effects=Effects(reads=[read]))


def _page(url: str, pages: dict[str, str]) -> str:
    for fetched, page in pages.items():
        if fetched.partition("#")[0].rstrip("/") == url.partition("#")[0].rstrip("/"):
            return page
    raise ToolError(f"{url} was not fetched as text in this run.\nFetch it with WebFetch first.")


def _document(path: Path, cited: Source) -> str:
    if cited.cell is None:
        return documents.read_text(path)
    for cell in documents.notebook_cells(path):
        if cited.cell in (str(cell.number), cell.id):
            return cell.text.partition("\n")[2]  # without its heading
    raise ToolError(f"{cited.name} has no cell {cited.cell} that can be cited.")


def _judge(
    text: str, cited: Source, document: str, quote: str, given: list[Quantity]
) -> tuple[Assessment, Lines | None]:
    document = unicodedata.normalize("NFC", document)
    places = _places(document, quote)
    if not places:
        quote = _LINE_NUMBER.sub("", quote)  # copied from Read with its numbers
        places = _places(document, quote)
    name = f"cell {cited.cell} of {cited.name}" if cited.cell else cited.name
    if not places:
        detail = f"Those words are not in {name}.\nCopy them exactly."
        if cited.lines and (there := document.split("\n")[cited.lines[0] - 1 : cited.lines[1]]):
            detail += f" At line {cited.lines[0]} it has: {one_line(' '.join(there), 200)}"
        return contradicted(detail), None

    fitting = [lines for lines in places if not cited.lines or _overlap(lines, cited.lines)]
    named = [(int(first), int(last or first)) for first, last in _NAMED_LINE.findall(text)]
    if named and not re.search(r"\b[Ll]ine \d", quote):
        spans = [cited.lines or lines for lines in fitting]
        fitting = [
            a for a, b in zip(fitting, spans, strict=True) if any(_overlap(b, n) for n in named)
        ]
    if not fitting:
        where = ", ".join(str(first) for first, _ in places[:5])
        detail = f"Those words are at line {where} of {name}, not at the line given."
        return contradicted(detail), None

    lines = fitting[0]
    value = one_line("\n".join(document.split("\n", lines[1])[lines[0] - 1 : lines[1]]), 500)
    value = value if len(value) < 500 else one_line(quote, 500)
    if missing := not_in(quote, text, given):
        detail = (
            f"The quote does not hold {one_line(' or '.join(missing), 200)}.\nCorrect the figure, "
            "quote the words that state it, or leave it out."
        )
        return contradicted(detail, value), lines
    words = next(match[0] for match in _pattern(quote).finditer(document))
    observed = {"lines": list(lines), "words": encodable(" ".join(words.split()))}
    return Assessment(Verdict.REPRODUCED, value=value, observed=observed), lines


def _overlap(one: Lines, other: Lines) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def _places(document: str, quote: str) -> list[Lines]:
    """The first and last line of each place where the quote stands."""
    spans = [match.span() for match in _pattern(quote).finditer(document)]
    if not spans:
        return []
    starts = [0, *accumulate(len(line) + 1 for line in document.split("\n"))]
    return [(bisect_right(starts, start), bisect_right(starts, end - 1)) for start, end in spans]


def _pattern(quote: str) -> re.Pattern[str]:
    """Matches the quote however it is wrapped, but never as part of a longer word or number."""
    quote = unicodedata.normalize("NFC", quote).translate(_PLAIN).strip()
    # An ellipsis stands for a few words left out. Two are enough, and more would be slow.
    pieces = re.split(r"\s*(?:\[?(?:\.\.\.|…)\]?)\s*", quote.strip(".… "), maxsplit=2)
    body = r"[\s\S]{1,300}?".join(
        _GAP.join("".join(_ALIKE.get(c) or re.escape(c) for c in word) for word in piece.split())
        for piece in pieces
    )
    first, last = pieces[0][:1], pieces[-1][-1:]
    start = r"(?<![\d.])(?<!\d,)" if first.isdigit() else r"(?<![A-Za-z])" * first.isalpha()
    end = r"(?![\d]|[._]\d|,\d{3}\b)" if last.isdigit() else r"(?![a-z])" * last.isalpha()
    return re.compile(start + body + end)
