"""Finds the figures in a report's prose that none of its reproduced claims covers."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from nbsubagents.schema.report import Claim, Unchecked
from nbsubagents.verify.code.labels import mentions, outside
from nbsubagents.verify.code.source import Code
from nbsubagents.verify.code.statement import Statement, values_in
from nbsubagents.verify.english import tables
from nbsubagents.verify.english.phrases import is_convention
from nbsubagents.verify.english.wording import read
from nbsubagents.verify.numbers.figures import Quantity, blank, may_hold_figures
from nbsubagents.verify.numbers.index import ValueIndex
from nbsubagents.verify.numbers.matching import Value, repeats, same_kind, states, value_of
from nbsubagents.verify.numbers.units import SECONDS, family
from nbsubagents.verify.rules.attribution import swaps
from nbsubagents.verify.rules.directions import pairs
from nbsubagents.verify.rules.sentence import Ruling, Sentence

UNCOVERED = "no reproduced claim covers it"
FROM_BRIEF = "it is from the brief, and no reproduced claim covers it"

_NOT_FINDINGS = re.compile(
    r"""(`+)(?!`|[-−+$€£]?[\d.,]+%`|[$€£][\d.,]+[kKMB]?`)[^`\n]+\1  # code, unless just a figure
    |^[ \t>#*_|-]*\(?\d{1,3}(?:\.\d{1,2})*[.)](?=[*_]*[ \t])  # 1. and 2.1)
    |^\#+\ \d{1,2}(?:(?:\.\d{1,2})+\b(?!%)|(?=\ [A-Z]))|§\ ?[\d.]+
    |^\|\ *\d{1,2}\ *(?=\|\ *[^\W\d])  # a table's row number
    |(?:(?<=[:;,.]\ )|(?<=and\ )|(?<=or\ ))\([1-9]\)(?=\ \w)  # (1) within a sentence
    |\[\^?\d{1,2}(?:[,–-]\ ?\d{1,2})*\]|\]\([^)\s]*\)  # [1], and the target of a link
    |(?<![Tt]he\ )\b(?i:cause|option|reason|question|phase|part|item|point|recommendation|priority
      |limitation|caveat|hypothesis|note|appendix|fig\.?|chart|plot|type|class|tier|stage|driver)
      \ \d\b(?![.,]\d|%)
    |\b(?i:exit(?:ed|s)?(?:\ with)?(?:\ status|\ code)?|HTTP)\ \d{1,3}\b
    |(?<![\w./-])[\w./-]+\.(?-i:[a-z]{2,7})\b(?![:\#]L?\d)  # a file's name""",
    re.MULTILINE | re.VERBOSE,
)
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?!\s)|(?<=vs)\.)+")


class Backing:
    """The figures that a report may state: those of its reproduced claims and of the brief.

    Claims are indexed by the sizes of their figures. Each figure of a report is compared only
    with the claims that could cover it, so the work grows in step with the report.
    """

    def __init__(self, claims: list[Claim], given: str) -> None:
        self._given = _indexed(read(given))
        self._by_digits: dict[float, list[tuple[int, Quantity]]] = defaultdict(list)
        self._names: dict[str, dict[str, Code]] = defaultdict(dict)  # by the digits in them
        stated: list[Quantity] = []
        statements = []
        for claim in claims:
            figures, proved = read(claim.text), claim.evidence.quote or claim.value
            for figure in figures:
                self._by_digits[_digits(figure)].append((claim.number, figure))
            if claim.evidence.code is None:
                borrowed = [f for f in figures if not repeats(f, read(proved))]
            else:
                statement = Statement(claim.text, Code(claim.evidence.code), claim.observed)
                statements.append(statement)
                # A figure that states a value is judged against that value, in `_computed`.
                computed, borrowed = dict(statement.matched), statement.loose
                figures = [f for f in statement.figures if f not in computed or f.date]
                for name in statement.result.numbered_names:
                    for digits in re.findall(r"\d+", name):
                        self._names[digits][name] = statement.code
            # A claim may mention a figure of the brief in passing, which does not confirm it.
            stated += [f for f in figures if f not in borrowed or not _repeats(f, self._given)]
        self._stated = _indexed(stated)
        self._statements = ValueIndex((v, s) for s in statements for v in _all_values(s))
        observed = [claim.observed for claim in claims if claim.evidence.kind == "quote"]
        self.lines = [lines for o in observed if isinstance(o, dict) and (lines := o.get("lines"))]

    def uncovered(self, text: str) -> Iterator[Unchecked]:
        """Each figure that no claim covers. If the brief has it, the reason is `FROM_BRIEF`."""
        if not may_hold_figures(text):
            return
        cells = tables.cells(text)
        for sentence in _SENTENCE.finditer(blank(text, _NOT_FINDINGS)):
            start, figures, placed = sentence.start(), self._findings(sentence[0]), {}
            for figure in figures:
                at = bisect_right(cells, start + figure.start, key=lambda cell: cell.start)
                if at and start + figure.start < cells[at - 1].end:
                    placed[figure] = cells[at - 1]
            for figure, reason in self._faults(sentence[0], figures, placed):
                span = (start + figure.start, start + figure.end)
                yield Unchecked(text=figure.text, reason=reason, span=span)

    def number_fault(self, number: float) -> str | None:
        """Why a number of a typed result is not covered. It has no unit, and may be rounded."""
        figures = read(repr(number))[:1]
        forms = [replace(f, unit=unit, signed=True) for f in figures for unit in ("", "%")]

        def is_in(index: ValueIndex[Quantity]) -> bool:
            near = [other for form in forms for other in index.near(form) if not other.date]
            same = any(other.value == number for other in near)
            return same or any(repeats(form, near) for form in forms)

        if any(map(self._covers, forms)) or is_in(self._stated):
            return None
        return FROM_BRIEF if is_in(self._given) else UNCOVERED

    def _findings(self, sentence: str) -> list[Quantity]:
        names = [pair for n in re.findall(r"\d+", sentence) for pair in self._names[n].items()]
        named = [mention for name, code in names for mention in mentions(sentence, [name], code)]
        return outside([figure for figure in read(sentence) if _is_finding(figure)], named)

    def _faults(
        self, text: str, figures: list[Quantity], cells: dict[Quantity, tables.TableCell]
    ) -> Iterator[tuple[Quantity, str]]:
        full = {f: (f in cells and cells[f].with_unit(f)) or f for f in figures}
        backwards = {ruling.figure: ruling.otherwise for ruling in pairs(Sentence(text, figures))}

        @cache
        def paired(statement: Statement) -> tuple[dict[Quantity, list[Value]], list[Ruling]]:
            found = {f: _computed(full[f], statement) or _computed(f, statement) for f in figures}
            matched = [(figure, values) for figure, values in found.items() if values]
            sentence = Sentence(text, figures, matched, statement.result, statement.code)
            return found, list(swaps(sentence))

        def objection(figure: Quantity) -> str | None:
            """None if a claim covers the figure. Otherwise, what speaks against it, if anything."""
            forms, cell, why = {figure, full[figure]}, cells.get(figure), ""
            if any(map(self._is_stated, forms)) or (cell and cell.is_total(full[figure])):
                return None
            for statement in (s for form in forms for s in self._statements.near(form)):
                found, swapped = paired(statement)
                if not (values := found[figure]):
                    continue
                if cell and cell.is_for_another(values, _like(values, statement)):
                    why = "its claim gives another value for this row and column"
                elif not (why := next((r.otherwise for r in swapped if r.figure == figure), "")):
                    return None
            return None if not why and figure.is_backed_by_parts(self._covers) else why

        for figure in figures:
            if figure in backwards:
                yield figure, backwards[figure]
            elif (why := objection(figure)) is not None:
                is_given = _repeats(figure, self._given) or _repeats(full[figure], self._given)
                is_given = is_given or figure.is_backed_by_parts(self._is_known)
                yield figure, FROM_BRIEF if is_given else why or self._why_not(figure)

    def _why_not(self, figure: Quantity) -> str:
        """Names a claim that has the same digits in another unit or direction."""
        for number, other in self._by_digits[_digits(figure)] if not figure.date else ():
            if (other.unit, other.scale) != (figure.unit, figure.scale):
                return f"claim {number} has {other.text}, which is in another unit"
            if other.direction != figure.direction or other.value != figure.value:
                return f"claim {number} has {other.text}, with another sign or direction"
        return UNCOVERED

    def _is_stated(self, figure: Quantity) -> bool:
        """Whether a claim has the figure as a setting or a label, or as a two-digit year."""
        if _repeats(figure, self._stated) or any(
            statement.is_label(figure) for statement in self._statements.near(figure)
        ):
            return True
        short = figure.short_year
        return short is not None and any(
            s.is_label(short) or _computed(short, s) or repeats(short, s.figures)
            for s in self._statements.near(short)
            if s.code.has_years
        )

    def _covers(self, figure: Quantity) -> bool:
        near = self._statements.near(figure)
        return self._is_stated(figure) or any(_computed(figure, s) for s in near)

    def _is_known(self, figure: Quantity) -> bool:
        return self._covers(figure) or _repeats(figure, self._given)


def _indexed(figures: list[Quantity]) -> ValueIndex[Quantity]:
    return ValueIndex((value_of(f), f) for whole in figures for f in (whole, *whole.parts))


def _repeats(figure: Quantity, known: ValueIndex[Quantity]) -> bool:
    return repeats(figure, known.near(figure))


def _digits(figure: Quantity) -> float:
    return abs(figure.value / figure.scale)


def _all_values(statement: Statement) -> list[Value]:
    """Everything in a claim that a figure of the report could repeat."""
    result, figures = statement.result, [*statement.figures, *dict(statement.matched)]
    labels = [value for label in result.labels for value in values_in(label)]
    return [*result.values, *labels, *map(value_of, figures), *map(Value, result.sizes[:1])]


def _computed(figure: Quantity, statement: Statement) -> list[Value]:
    """The values that `figure` states, in a unit that agrees with how the claim stated them."""
    found = []
    for value in statement.result.values:
        claimed = [other for other, values in statement.matched if value in values]
        if claimed and not any(same_kind(figure, other) for other in claimed):
            continue
        restates = any((f.bound, f.value) == (figure.bound, figure.value) for f in claimed)
        # The claim says which unit of time the value is in.
        timed = figure.unit in SECONDS and any(f.unit in SECONDS for f in claimed)
        direct = not timed or any(f.unit == figure.unit for f in claimed)
        if (
            (figure.bound and restates)
            or (direct and _is_near(figure, value))
            or any(_echoes(figure, other, value) for other in claimed if not other.bound)
        ):
            found.append(value)
    return found


def _echoes(figure: Quantity, claimed: Quantity, computed: Value) -> bool:
    """Whether the figure repeats the claim's own, as "the 8.8%" does after "fell 8.8%"."""
    sizes = not claimed.signed or claimed.unit == "%"
    value = replace(value_of(claimed), fraction=False)
    is_loss = computed.number < 0 or (claimed.leaning < 0 and figure.signed)
    if is_loss and not claimed.direction:
        value = replace(value, number=-abs(value.number))
    return _is_near(replace(figure, magnitude=sizes), value)


def _is_near(figure: Quantity, value: Value) -> bool:
    """Whether the figure states the value. A bound such as "over 80%" must be close to it."""
    farther = replace(figure, value=figure.value * 1.25, bound=">")
    far = figure.bound[:1] == ">" and states(farther, value, loose=True)
    return states(figure, value) and not far


def _like(values: list[Value], statement: Statement) -> list[Value]:
    """The claim's values that have the same unit as these, and so could be mistaken for them."""
    units = {v: family(figure.unit) for figure, found in statement.matched for v in found}
    return [v for v in statement.result.values if units.get(v) == units.get(values[0])]


def _is_finding(figure: Quantity) -> bool:
    if figure.form == "word":  # "three causes" counts the report's own parts
        return figure.value > 12 or figure.unit in ("%", "pp", "x", "$")
    if figure.text.lower() == "twice" and figure.after not in ("as", "the", "that", "its", "their"):
        return False  # "defined twice" counts, and does not compare
    if figure.before == "top" and not figure.unit and not figure.is_year:
        return False
    return not is_convention(figure)
