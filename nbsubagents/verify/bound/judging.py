"""Gives each bound figure its verdict, and each sentence its claim."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from nbsubagents.schema.recipe import Computed, Proof
from nbsubagents.schema.report import Claim, Figure, Verdict
from nbsubagents.schema.text import one_line, plural
from nbsubagents.verify.bound import tables
from nbsubagents.verify.bound.comparing import compare, compare_in_report, undressed
from nbsubagents.verify.bound.reading.clues import Background, Clues
from nbsubagents.verify.bound.reading.numerals import Mark, numerals, plain, shown
from nbsubagents.verify.bound.reading.outcome import HOLDS, Match, Reading, holds_if, unsure
from nbsubagents.verify.bound.surroundings import Surroundings

NO_TABLE = "*(This table could not be computed.)*"

_NOT_EVALUATED = Computed(kind="nothing", fault="error", reason="The expression was not evaluated.")
_CHART_IN_SENTENCE = unsure(
    "A chart cannot stand in a sentence.", "Put its expression alone on a line, with no brackets."
)
_UNSIGNED = unsure(
    "The value is negative, and the figure has no minus sign.",
    "Write the sign or, where your words give the direction, bind the negated value: `=-change`.",
)
_WORST_FIRST = (Verdict.CONTRADICTED, Verdict.STALE, Verdict.UNSUPPORTED, Verdict.REPRODUCED)


def is_table(figure: Figure) -> bool:
    """Whether it stands for an expression alone on a line."""
    text = figure.text
    return "\n" in text or text in (NO_TABLE, tables.EMPTY) or tables.names_a_chart(text)


def described(value: Any, kind: str = "") -> str:
    """A value in a few words."""
    if isinstance(value, dict):
        return f"a table of {plural(len(value['rows']) + value.get('more_rows', 0), 'row')}"
    if isinstance(value, list):
        return one_line(f"({', '.join(map(described, value))})", 120)
    if kind == "duration" and tables.is_number(value) and abs(value) < 1e13:
        return f"{'-' if value < 0 else ''}{timedelta(seconds=abs(value))}"
    if isinstance(value, str):
        return value if kind in ("date", "chart") else f"“{one_line(value, 80)}”"
    return shown(value) if tables.is_number(value) else "no value" if value is None else str(value)


class Judge:
    """Judges the figures of one report by one proof."""

    def __init__(
        self, proof: Proof | None, refusal: str = "", *, fills_blanks: bool = False
    ) -> None:
        self.fills_blanks = fills_blanks
        self.proof = proof or Proof()
        self.background = Background(self.proof)
        self.clues: dict[str, Clues] = {}
        refused = Computed(kind="nothing", fault="error", reason=refusal)
        self.missing = refused if refusal and proof is None else _NOT_EVALUATED

    def computed(self, expression: str) -> Computed:
        return self.proof.values.get(expression, self.missing)

    def _clues(self, expression: str) -> Clues:
        return self.clues.setdefault(expression, Clues(expression, self.background))

    def decimal_mark(self, figures: Iterable[tuple[str, str]], prose: str) -> Mark:
        """The convention under which most figures hold. Each is a text and its expression."""
        votes: Counter[str] = Counter()
        marks: tuple[Mark, Mark] = (".", ",")
        for text, expression in figures:
            computed, bare = self.computed(expression), undressed(text)
            if computed.kind in ("date", "text", "nothing") or not re.search(r"[.,]\d", bare):
                continue
            shows = {numeral.mark for numeral in numerals(bare, ".")} - {""}
            for mark in marks:
                reading = Reading(mark, "~", clues=self._clues(expression))
                votes[mark] += shows <= {mark} and compare(text, computed, reading).holds
        if votes["."] == votes[","]:
            votes = Counter(re.findall(r"(?<![\w.,])\d+([.,])\d\d?(?![.,]?\d)", plain(prose)))
        return "," if votes[","] > votes["."] else "."

    def table_text(self, expression: str, decimal: Mark) -> str:
        computed = self.computed(expression)
        return NO_TABLE if computed.kind == "nothing" else tables.markdown(computed, decimal)

    def judge(self, figure: Figure, around: Surroundings) -> tuple[Figure, str]:
        """The figure with its value and verdict, and advice for the agent."""
        computed = self.computed(figure.expression)
        reading = Reading(figure.decimal, clues=self._clues(figure.expression))
        detail = ""
        if outcome := _fault(computed):
            detail = outcome.reason
        elif self.fills_blanks and figure.text.startswith("#"):
            outcome = HOLDS
        elif computed.chart:
            is_same = figure.value in (None, computed.value)  # it has a value when judged again
            outcome = holds_if(is_same) if is_table(figure) else _CHART_IN_SENTENCE
        elif is_table(figure):
            outcome = holds_if(figure.text == self.table_text(figure.expression, figure.decimal))
        else:
            if figure.span:
                of_time = computed.kind == "duration"
                after = around.after(figure.span[1], figure.decimal, of_time=of_time)
                reading = Reading(
                    figure.decimal, around.before(figure.span[0]), after, reading.clues
                )
            outcome = compare_in_report(figure.text, computed, reading)
            if outcome.holds and _lacks_its_sign(figure, computed, around):
                outcome = _UNSIGNED
        if not (outcome.holds or detail):
            gives = f"The expression gives {described(computed.value, computed.kind)}."
            detail = f"{gives} {outcome.reason}".strip()
        found = {"value": computed.value, "kind": computed.kind, "rows": computed.rows}
        found |= {"verdict": outcome.verdict, "detail": detail}
        drawn = {"chart": computed.chart if is_table(figure) else None}
        read = {"steps": computed.steps, "before": reading.before, "after": reading.after}
        return figure.model_copy(update={**found, **drawn, **read}), outcome.advice

    def summed_up(self, claim: Claim, figures: list[Figure]) -> Claim:
        """The claim with these figures, and all that follows from them."""
        verdicts = {figure.verdict for figure in figures}
        failures = [
            figure.detail if is_table(figure) else f"“{figure.text}”: {figure.detail}"
            for figure in figures
            if figure.verdict is not HOLDS.verdict
        ]
        values = [described(f.value, f.kind) for f in figures if f.kind != "nothing"]
        cautions = (c for figure in figures for c in self.computed(figure.expression).cautions)
        return claim.model_copy(
            update={
                "figures": figures,
                "verdict": next(verdict for verdict in _WORST_FIRST if verdict in verdicts),
                "detail": " ".join(dict.fromkeys(failures)),
                "value": one_line("; ".join(values), 200),
                "cautions": list(dict.fromkeys(cautions)),
            }
        )


def _lacks_its_sign(figure: Figure, computed: Computed, around: Surroundings) -> bool:
    value: Any = computed.value
    is_negative = computed.kind == "number" and value < 0
    is_zero = not re.search(r"[1-9]", plain(figure.text))
    return is_negative and not is_zero and bool(figure.span and around.drops_a_sign(figure.span))


def _fault(computed: Computed) -> Match | None:
    """Why a value can bear out no figure at all."""
    if computed.fault:
        reason, _, advice = computed.reason.partition("\n")
        return unsure(reason or "The expression has no value that can be relied on.", advice)
    if computed.kind == "nothing":
        return unsure(
            computed.reason.partition("\n")[0] or "The expression gives None, NaN or an infinity.",
            "To say that a value is missing, bind a test, as in [missing]`=pd.isna(x)`.",
        )
    return None


def judge_again(claims: Sequence[Claim], proof: Proof, text: str) -> list[Claim]:
    """The claims of the report `text`, judged by a new proof. Those with no figures are kept."""
    judge, around = Judge(proof), Surroundings(text)
    return [
        judge.summed_up(claim, [_again(figure, judge, around) for figure in claim.figures])
        if claim.figures
        else claim
        for claim in claims
    ]


def _again(old: Figure, judge: Judge, around: Surroundings) -> Figure:
    new, _ = judge.judge(old, around)
    was = old.value if old.was is None else old.was
    update: dict[str, object] = {"was": was}
    is_reversed = (
        tables.is_number(was) and tables.is_number(new.value) and _differ_in_sign(was, new.value)
    )
    if old.text == NO_TABLE:  # the reader has seen no table that could now be borne out
        update |= {"verdict": old.verdict, "detail": old.detail}
    elif old.verdict in (Verdict.REPRODUCED, Verdict.STALE) and (
        is_reversed or new.verdict is not HOLDS.verdict
    ):
        if _fault(judge.computed(old.expression)):
            detail = f"It was {described(was, old.kind)}. {new.detail}"
        else:
            detail = _change(was, new)
        update |= {"verdict": Verdict.STALE, "detail": detail}
    return new.model_copy(update=update)


def _differ_in_sign(was: Any, now: Any) -> bool:
    """ "Fell 12%" states the size of 0.12 and of -0.12, so only this shows that it has turned."""
    return bool(was * now < 0)


def _change(was: Any, new: Figure) -> str:
    now: Any = new.value
    if new.kind == "chart":
        return "Its numbers or labels have changed."
    if isinstance(was, dict) and isinstance(now, dict) and described(was) == described(now):
        if was["columns"] != now["columns"]:
            before, after = described(was["columns"]), described(now["columns"])
            return f"Its columns were {before}, and are now {after}."
        for place, (before, after) in enumerate(zip(was["rows"], now["rows"], strict=False), 1):
            if before != after:
                return f"Row {place} was {described(before)}, and is now {described(after)}."
    return f"It was {described(was, new.kind)}, and is now {described(now, new.kind)}."
