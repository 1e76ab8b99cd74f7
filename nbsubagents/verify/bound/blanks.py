"""A report with its figures blanked, for a second analysis to fill in."""

import re
from collections.abc import Iterator, Sequence

import regex

from nbsubagents.schema.recipe import Computed, Proof, Recipe, Step
from nbsubagents.schema.report import Claim, Figure, Verdict
from nbsubagents.verify.bound import tables
from nbsubagents.verify.bound.comparing import compare, undressed
from nbsubagents.verify.bound.judging import is_table
from nbsubagents.verify.bound.mentions import Known, hidden, mentions
from nbsubagents.verify.bound.reading.clues import Background, Clues
from nbsubagents.verify.bound.reading.numerals import Mark, numerals
from nbsubagents.verify.bound.reading.outcome import Reading
from nbsubagents.verify.bound.reading.vocabulary import UNSPACED

TABLE_LEFT_OUT = "(A table is left out here.)"

_KINDS = {"text": "name", "date": "date", "duration": "duration", "truth": "true?"}
_SHARES = {-2: "%", -3: "‰", -4: "bp"}

Edit = tuple[int, int, str]


def blanks(claims: Sequence[Claim]) -> dict[int, Figure]:
    """The figure behind each numbered blank of `blanked`."""
    figures = [f for claim in claims for f in claim.figures if f.span and not is_table(f)]
    return dict(enumerate(sorted(figures, key=lambda figure: figure.span or (0, 0)), 1))


def blanked(text: str, claims: Sequence[Claim]) -> str:
    """The reader's text with a blank such as [#3 %] for each bound figure, and for its repeats."""
    numbered = blanks(claims)
    left_out = [f for claim in claims for f in claim.figures if is_table(f)]
    edits = [(*f.span, _blank(number, f)) for number, f in numbered.items() if f.span]
    edits += [(*figure.span, TABLE_LEFT_OUT) for figure in left_out if figure.span]
    # A repeat in code, or in a format such as @rate[12], would give the value away too.
    prose = re.sub(r"[`\[\]]", " ", hidden(text, [edit[:2] for edit in edits]))
    edits += [*_repeated_numbers(prose, numbered, left_out), *_repeated_names(prose, numbered)]
    pieces, position = [], 0
    for start, end, blank in sorted(edits):
        if start >= position:
            pieces += [text[position:start], blank]
            position = end
    return "".join(pieces) + text[position:]


def _blank(number: int, figure: Figure) -> str:
    text = undressed(figure.text)
    if figure.kind == "truth":
        hint = "true?" if text.lower() in ("true", "false") else f"true? {figure.text}"
    elif figure.kind in _KINDS:
        hint = _KINDS[figure.kind]
    elif figure.kind in ("list", "table"):
        items = figure.value if isinstance(figure.value, list) else [0, 0]
        kind = "names" if not all(map(tables.is_number, items)) else "numbers"
        hint = f"{kind} {_unit(text, figure) if kind == 'numbers' else ''}"
    else:
        symbol = re.match(r"([^\W\d]\w{0,9}) ?[=<>≈≤≥]", text)  # the "p" of "p = 0.03"
        hint = f"{symbol[1] if symbol else ''} {_unit(text, figure)}".strip()
    return f"[{f'#{number} {hint}'.strip()}]"


def _unit(text: str, figure: Figure) -> str:
    """The currency or unit. A sign, a bound, a scale word and an ordinal's ending are traces."""
    if not (found := numerals(text, figure.decimal)):  # it is in words, such as "one in five"
        return "share" if isinstance(figure.value, float) and 0 < figure.value < 1 else ""
    is_rate = len(found) == 2 and " per " in text  # "12 per 1,000"
    last = found[0 if is_rate else -1]
    if last.share:
        return _SHARES[last.share]
    currency = regex.search(r"\p{Sc}|^[A-Z]{3}\b", text)
    rest = re.sub(r"^(?:st|nd|rd|th|er|e)\b|^ ?[ap]\.?m\b|[()\[\]+]|^\.", "", text[last.end :])
    value = figure.value
    if last.may_be_unit and isinstance(value, int | float) and abs(value) < last.size / 100:
        rest = regex.sub(r".*[\d ](?=\p{L}+$)", "", text[: last.end]) + rest  # metres, after all
    return " ".join(dict.fromkeys(([currency[0]] if currency else []) + rest.split()))


def _repeated_numbers(
    prose: str, numbered: dict[int, Figure], left_out: list[Figure]
) -> Iterator[Edit]:
    figures = [*numbered.values(), *left_out]
    decimal: Mark = figures[0].decimal if figures else "."
    known, in_tables = Known(decimal), Known(decimal)
    for number, figure in numbered.items():
        if figure.kind != "truth":
            known.add_figure(figure, number)
    for figure in left_out:
        for row in tables.grid(figure.kind, figure.value)[1]:
            for cell in row[1:] or row:  # the first column holds labels, which give nothing away
                in_tables.add_value(cell, may_be_percentage=True)
    for mention in mentions(prose, decimal):
        share = mention.numeral.share if mention.numeral else 0
        unit = f" {_SHARES[share]}" if share else ""
        if (tag := known.find(mention)) is not None:
            yield mention.start, mention.end, f"[#{tag}{unit}]"
        elif in_tables.find(mention) is not None:
            yield mention.start, mention.end, "[left out]"


def _repeated_names(prose: str, numbered: dict[int, Figure]) -> Iterator[Edit]:
    names: dict[str, int] = {}
    for number, figure in numbered.items():
        values = figure.value if isinstance(figure.value, list) else [figure.value]
        words = [undressed(figure.text)] if figure.kind in ("text", "date") else []
        for name in (*words, *values):
            if isinstance(name, str) and len(name) > 1 and any(map(str.isalpha, name)):
                names.setdefault(name, number)
    if names:
        edge = rf"[\w--[{UNSPACED}]]"
        pattern = regex.compile(rf"(?V1)(?<!{edge})(\L<names>)s?(?!{edge})", names=list(names))
        for found in pattern.finditer(prose):
            yield found.start(), found.end(), f"[#{names[found[1]]} name]"


def _reading(figure: Figure) -> Reading:
    proof = Proof(recipe=Recipe(steps=[Step(code=figure.recipe)]))
    clues = Clues(figure.expression, Background(proof))
    return Reading(figure.decimal, figure.before, figure.after, clues)


def agrees(figure: Figure, computed: Computed) -> bool:
    """Whether the figure, as it is written, states the value that a second analysis computed."""
    if computed.fault or computed.kind == "nothing":
        return False
    if is_table(figure):
        return figure.text == tables.markdown(computed, figure.decimal)
    if figure.kind == "truth" and computed.kind == "truth":
        return computed.value == (undressed(figure.text).lower() != "false")
    if computed.kind == "truth":
        return False
    if figure.verdict is Verdict.REPRODUCED and computed.value == figure.value:
        return True
    # The first analysis' code says nothing about the unit of the second one's value.
    bare = Reading(figure.decimal, figure.before, figure.after)
    return any(compare(figure.text, computed, way).holds for way in (bare, _reading(figure)))
