"""An agent's final message, from its bindings to the reader's text and its claims."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass

from nbsubagents.schema.recipe import Proof
from nbsubagents.schema.report import Claim, Evidence, Figure, Unchecked, Verdict
from nbsubagents.schema.text import one_line
from nbsubagents.verify.bound.bindings import Binding, find_bindings
from nbsubagents.verify.bound.judging import Judge
from nbsubagents.verify.bound.parts import Part, mend, split
from nbsubagents.verify.bound.reading.numerals import Mark
from nbsubagents.verify.bound.surroundings import Surroundings

Span = tuple[int, int]


@dataclass(frozen=True)
class Judged:
    text: str  # for the reader: no bindings, and tables written out
    claims: list[Claim]  # one for each sentence, row or table with bindings; not yet numbered
    malformed: list[Unchecked]
    advice: dict[Span, str]  # for the agent alone, by the span of a figure that is not reproduced
    decimal: Mark = "."

    @property
    def figures(self) -> list[Figure]:
        return [figure for claim in self.claims for figure in claim.figures]


class Draft:
    """A final message as the agent wrote it. Reading it evaluates nothing, and never raises."""

    def __init__(self, message: str, *, fills_blanks: bool = False) -> None:
        """With `fills_blanks`, a figure such as `#3` stands for whatever its expression gives."""
        self.message, self._fills_blanks = message, fills_blanks
        self._bindings = find_bindings(message)
        self._sound = [binding for binding in self._bindings if not binding.problem]
        self.expressions = list(dict.fromkeys(binding.expression for binding in self._sound))
        self.parts = split(message, self._bindings)
        self._layout = _Layout(message, self._sound, {})

    def judge(self, proof: Proof | None, *, refusal: str = "") -> Judged:
        """Without a proof, every figure is unsupported, and `refusal` is the reason."""
        judge = Judge(proof, refusal, fills_blanks=self._fills_blanks)
        inline = [(b.figure, b.expression) for b in self._sound if b.figure is not None]
        decimal = judge.decimal_mark(inline, self._layout_without_tables().text)
        tables = {b: judge.table_text(b.expression, decimal) for b in self._sound if not b.figure}
        self._layout = layout = _Layout(self.message, self._sound, tables)
        around = Surroundings(layout.text)
        starts = [part.start for part in self.parts]
        by_part: dict[Part, list[Figure]] = defaultdict(list)
        advice = {}
        for binding, span in zip(self._sound, layout.spans, strict=True):
            unjudged = Figure(
                text=layout.text[span[0] : span[1]],
                expression=binding.expression,
                verdict=Verdict.UNSUPPORTED,
                span=span,
                decimal=decimal,
            )
            figure, hint = judge.judge(unjudged, around)
            by_part[self.parts[bisect_right(starts, binding.start) - 1]].append(figure)
            if hint:
                advice[span] = hint
        evidence = Evidence(recipe=judge.proof.recipe.id)
        claims = []
        for part, figures in by_part.items():
            text = layout.text[layout.place(part.start) : layout.place(part.end)].strip()
            claim = Claim(text=text, evidence=evidence, verdict=Verdict.UNSUPPORTED)
            claims.append(judge.summed_up(claim, figures))
        return Judged(layout.text, claims, self._malformed(), advice, decimal)

    def _layout_without_tables(self) -> "_Layout":
        return _Layout(self.message, self._sound, {})

    def _malformed(self) -> list[Unchecked]:
        return [
            Unchecked(
                text=one_line(self.message[binding.start : binding.end], 120),
                reason=f"This binding is malformed. {binding.problem}",
                span=(self._layout.place(binding.start), self._layout.place(binding.end)),
            )
            for binding in self._bindings
            if binding.problem
        ]

    def part_at(self, span: Span) -> Part:
        """The part in which a span starts. The span is of the text that `judge` last gave."""
        after = bisect_right(self.parts, span[0], key=lambda part: self._layout.place(part.start))
        return self.parts[max(after - 1, 0)]

    def mended(self, reply: str) -> str:
        """The whole new message, after a reply of `<fix part="3">new text</fix>` elements.

        A reply with no such element is itself the new message. Raises `MendError`.
        """
        return mend(self.message, self.parts, reply)


class _Layout:
    """The reader's text, and where the places of the message are in it."""

    def __init__(self, message: str, bindings: list[Binding], tables: dict[Binding, str]) -> None:
        self.spans: list[Span] = []
        self._ends, self._shifts = [0], [0]
        pieces: list[str] = []
        for binding in bindings:
            lead, shown, tail = "", binding.figure or tables.get(binding, ""), binding.emphasis
            if binding.figure is None:
                lead, tail = _blank_lines(message, binding)
            pieces += [message[self._ends[-1] : binding.start], lead, shown, tail]
            start = binding.start + self._shifts[-1] + len(lead)
            self.spans.append((start, start + len(shown)))
            self._ends.append(binding.end)
            self._shifts.append(start + len(shown) + len(tail) - binding.end)
        self.text = "".join(pieces) + message[self._ends[-1] :]

    def place(self, position: int) -> int:
        """Where a position of the message, outside any binding, is in the reader's text."""
        return position + self._shifts[bisect_right(self._ends, position) - 1]


def _blank_lines(message: str, table: Binding) -> tuple[str, str]:
    """What must go before and after a table to part it from the lines around it."""
    *above, indent = message[max(table.start - 200, 0) : table.start].split("\n")
    below = message[table.end : table.end + 200].split("\n")[1:2]
    return "\n" * bool(indent or "".join(above[-1:]).strip()), "\n" * bool("".join(below).strip())
