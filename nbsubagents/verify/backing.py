"""Finds the figures in a report's prose that none of its reproduced claims covers."""

import re
from collections.abc import Iterator
from dataclasses import replace

from nbsubagents.schema.report import Claim, Unchecked
from nbsubagents.verify.code.source import Code
from nbsubagents.verify.code.statement import Statement
from nbsubagents.verify.english import tables
from nbsubagents.verify.english.phrases import is_convention
from nbsubagents.verify.english.wording import read
from nbsubagents.verify.numbers.figures import Numeral, blank, may_hold_figures
from nbsubagents.verify.numbers.matching import Value, repeats, same_kind, states, value_of
from nbsubagents.verify.numbers.units import SECONDS, family
from nbsubagents.verify.rules.attribution import swaps
from nbsubagents.verify.rules.directions import pairs
from nbsubagents.verify.rules.sentence import Sentence

UNCOVERED = "no reproduced claim covers it"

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
    """The figures that a report may state: those of its reproduced claims and of the brief."""

    def __init__(self, claims: list[Claim], given: str) -> None:
        self.given, self.claims = read(given), claims
        self.statements = [
            Statement(claim.text, Code(claim.evidence.code), claim.observed)
            for claim in claims
            if claim.evidence.code is not None
        ]
        # Those that state a computed value are judged against that value, in `_computed`.
        self.stated = [f for c in claims if c.evidence.code is None for f in read(c.text)]
        for statement in self.statements:
            computed = [figure for figure, _ in statement.matched]
            self.stated += [f for f in statement.figures if f not in computed or f.date]
        observed = [claim.observed for claim in claims if claim.evidence.kind == "quote"]
        self.lines = [lines for o in observed if isinstance(o, dict) and (lines := o.get("lines"))]

    def uncovered(self, text: str) -> Iterator[Unchecked]:
        if not may_hold_figures(text):
            return
        cells = tables.cells(text)
        for sentence in _SENTENCE.finditer(blank(text, _NOT_FINDINGS)):
            start = sentence.start()
            figures = [figure for figure in read(sentence[0]) if _is_finding(figure)]
            near = [cell for cell in cells if start < cell.end and cell.start < sentence.end()]
            placed = {f: c for f in figures for c in near if c.start <= start + f.start < c.end}
            for figure, reason in self._faults(sentence[0], figures, placed):
                span = (start + figure.start, start + figure.end)
                yield Unchecked(text=figure.text, reason=reason, span=span)

    def _faults(
        self, sentence: str, figures: list[Numeral], cells: dict[Numeral, tables.TableCell]
    ) -> Iterator[tuple[Numeral, str]]:
        for statement in self.statements if figures else ():
            figures = statement.result.without_names(figures, sentence)
        full = {f: (f in cells and cells[f].with_unit(f)) or f for f in figures}
        reasons = {f: "" for f in figures if not (self._is_stated(f) or self._is_stated(full[f]))}
        for statement in self.statements:
            found = {f: _computed(full[f], statement) or _computed(f, statement) for f in figures}
            matched = [(figure, values) for figure, values in found.items() if values]
            if not matched:
                continue
            said = Sentence(sentence, figures, matched, statement.result, statement.code)
            swapped = {ruling.figure: ruling.otherwise for ruling in swaps(said)}
            for figure, values in matched:
                if figure in cells and cells[figure].is_for_another(
                    values, _like(values, statement)
                ):
                    swapped[figure] = "its claim gives another value for this row and column"
                if figure not in swapped:
                    reasons.pop(figure, None)
                elif figure in reasons:
                    reasons[figure] = swapped[figure]
        reasons |= {r.figure: r.otherwise for r in pairs(Sentence(sentence, figures)) if r.figure}
        for figure, reason in reasons.items():
            if reason or not figure.is_backed_by_parts(self.covers):
                yield figure, reason or self._why_not(figure)

    def _why_not(self, figure: Numeral) -> str:
        """Names a claim that has the same digits in another unit or direction."""
        for claim in self.claims if not figure.date else ():
            for other in read(claim.text):
                if abs(other.value / other.scale) != abs(figure.value / figure.scale):
                    continue
                if (other.unit, other.scale) != (figure.unit, figure.scale):
                    return f"claim {claim.number} has {other.text}, which is in another unit"
                if other.direction != figure.direction or other.value != figure.value:
                    return f"claim {claim.number} has {other.text}, with another sign or direction"
        return UNCOVERED

    def _is_stated(self, figure: Numeral) -> bool:
        return repeats(figure, [*self.stated, *self.given]) or any(
            statement.is_label(figure) for statement in self.statements
        )

    def covers(self, figure: Numeral) -> bool:
        return self._is_stated(figure) or any(_computed(figure, s) for s in self.statements)

    def covers_number(self, number: float) -> bool:
        """A number in a typed result has no unit, and is rounded to the digits it shows."""
        if not (figures := read(repr(number))):
            return False
        forms = [replace(figures[0], unit=unit, signed=True) for unit in ("", "%")]
        known = [figure.value for figure in (*self.stated, *self.given) if not figure.date]
        return number in known or any(map(self.covers, forms))


def _computed(figure: Numeral, statement: Statement) -> list[Value]:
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


def _echoes(figure: Numeral, claimed: Numeral, computed: Value) -> bool:
    """Whether the figure repeats the claim's own, as "the 8.8%" does after "fell 8.8%"."""
    sizes = not claimed.signed or claimed.unit == "%"
    value = replace(value_of(claimed), fraction=False)
    is_loss = computed.number < 0 or (claimed.leaning < 0 and figure.signed)
    if is_loss and not claimed.direction:
        value = replace(value, number=-abs(value.number))
    return _is_near(replace(figure, magnitude=sizes), value)


def _is_near(figure: Numeral, value: Value) -> bool:
    """Whether the figure states the value. A bound such as "over 80%" must be close to it."""
    farther = replace(figure, value=figure.value * 1.25, bound=">")
    far = figure.bound[:1] == ">" and states(farther, value, loose=True)
    return states(figure, value) and not far


def _like(values: list[Value], statement: Statement) -> list[Value]:
    """The claim's values that have the same unit as these, and so could be mistaken for them."""
    units = {v: family(figure.unit) for figure, found in statement.matched for v in found}
    return [v for v in statement.result.values if units.get(v) == units.get(values[0])]


def _is_finding(figure: Numeral) -> bool:
    if figure.form == "word":  # "three causes" counts the report's own parts
        return figure.value > 12 or figure.unit in ("%", "pp", "x", "$")
    if figure.text.lower() == "twice" and figure.after not in ("as", "the", "that", "its", "their"):
        return False  # "defined twice" counts, and does not compare
    if figure.before == "top" and not figure.unit and not figure.is_year:
        return False
    return not is_convention(figure)
