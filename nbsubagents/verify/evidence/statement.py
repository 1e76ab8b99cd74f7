"""Judges the text of a code claim against what the code returned."""

import re
from collections.abc import Sequence
from dataclasses import replace

from nbsubagents.schema.report import Verdict
from nbsubagents.verify.code import Code
from nbsubagents.verify.english.wording import is_year, read
from nbsubagents.verify.evidence.advice import unaccounted
from nbsubagents.verify.numbers import dates
from nbsubagents.verify.numbers.figures import Bound, Figure
from nbsubagents.verify.numbers.matching import Value, repeats, same_kind, states, value_of
from nbsubagents.verify.parameters import Parameter, is_convention, is_incidental, parameters
from nbsubagents.verify.results import Result
from nbsubagents.verify.rules.attribution import Matched, misplaced
from nbsubagents.verify.rules.comparisons import comparisons
from nbsubagents.verify.rules.misuse import misused
from nbsubagents.verify.rules.names import Peers, unnamed, without_names, wrong_names
from nbsubagents.verify.rules.order import backwards
from nbsubagents.verify.rules.qualities import judge_words, wrong_answer
from nbsubagents.verify.rules.standings import Standings
from nbsubagents.verify.rules.superlatives import superlatives
from nbsubagents.verify.rules.trends import wrong_trend
from nbsubagents.verify.setting import Setting
from nbsubagents.verify.verdicts import Judgement, listed

_NOT_PLURAL = ("versus", "across", "whereas")
_JUST: dict[str, Bound] = {"<": "just under", ">": "just over"}
_USUAL_NUMBERS = (0, 0.5, 1, 2, 7, 12, 24, 32, 52, 60, 100, 273.15, 365, 1e3, 1e4, 1e5, 1e6)


class Statement:
    """A claim's figures, each accounted for by the value, by a parameter, or by nothing."""

    def __init__(
        self,
        text: str,
        code: Code,
        observed: object,
        *,
        given: Sequence[Figure] = (),
        typed: Sequence[float] = (),
        setting: Setting | None = None,
    ) -> None:
        self.text, self.code, self.given, self.typed = text, code, given, typed
        self.setting = setting or Setting()
        self.result = Result(observed, code, text)
        self.matched: Matched = []
        self.settings: list[tuple[Figure, Parameter | None]] = []
        self.loose: list[Figure] = []
        self._spare = [
            p
            for p in parameters(code)
            if p.role == "threshold" or not any(abs(n) == p.value.number for n in typed)
        ]
        self.figures = without_names(read(text), text, self.result, code)
        # Exact figures choose first, so that a bound cannot take a value that they state.
        for figure in sorted(self.figures, key=lambda figure: bool(figure.bound)):
            self._place(figure)
        self.matched.sort(key=lambda pair: pair[0].start)
        if self.matched:
            self.loose = [figure for figure in self.loose if not self._names_the_measure(figure)]
        if self._brackets_value():
            self.matched, self.loose = [(f, self.result.values) for f in self.figures], []

    def _names_the_measure(self, figure: Figure) -> bool:
        """As "5-fold" and "24-hour" do, if the code has no number that it could be a slip for."""
        unused = [value.number for value in self._unstated()]
        settings = [p.value.number for p in self._spare if p.role in ("argument", "threshold")]
        said = {other.value for other in self.figures}
        settings += [
            int(n)
            for n in self.result.labels
            if n.isdecimal() and int(n) not in said and int(n) > 5
        ]
        return (
            figure.modifies
            and not any(figure.value / 2 <= number <= figure.value * 2 for number in unused)
            and not any(isinstance(number, int) and number > 1 for number in settings)
            and not self.code.mentions(r"\d(?:d|h|w|days?)\b")
        )

    def _unstated(self) -> list[Value]:
        stated = [value for _, found in self.matched for value in found]
        return [value for value in self.result.values if value not in stated]

    def _brackets_value(self) -> bool:
        """Whether the text only says that its one value lies in a narrow range."""
        if len(self.figures) != 2 or len(self.result.values) != 1:
            return False
        low, high = self.figures
        ends = [replace(low, bound=">"), replace(high, bound="<")]
        between = self.text[low.end : high.start]
        worded = (low.before == "between" and between == " and ") or high.after == "range"
        narrow = 0 < high.value <= low.value * 1.5
        return worded and narrow and all(states(end, self.result.values[0]) for end in ends)

    def _place(self, figure: Figure) -> None:
        if self._account_for(figure):
            return
        kept = list(self.matched), list(self.settings), list(self._spare)
        if not (figure.parts and all(map(self._account_for, figure.parts))):
            self.matched, self.settings, self._spare = kept
            self.loose.append(figure)

    def _account_for(self, figure: Figure) -> bool:
        spare = next((p for p in self._spare if p.covers(figure)), None)
        # In "orders over 1,000" the bound is the code's filter, whatever the count is.
        if not (spare and figure.bound[:1] in ("<", ">")) and (found := self._values(figure)):
            self.matched.append((figure, found))
        elif spare:
            self.settings.append((figure, spare))
            if not (is_year(figure) or figure.date):
                self._spare.remove(spare)
        elif self._is_context(figure):
            self.settings.append((figure, None))
        else:
            return False
        return True

    def _values(self, figure: Figure) -> list[Value]:
        values = self.result.values
        alone = len(values) == 1 and not self.matched
        if figure.before == "p" and not figure.unit:
            values = [value for value in values if 0 <= value.number <= 1]
            values = [value for value in values if "p" in value.terms] or values
        is_quantile = figure.bound and self._states_a_quantile()
        if is_quantile and len(values) == 1 and figure.unit != "%":
            figure = replace(figure, bound=_JUST.get(figure.bound[0], figure.bound))
        found = [value for value in values if states(figure, value, loose=alone)]
        if is_quantile and not found:
            found = [v for v in self.result.values if states(replace(figure, bound=""), v)]
        found = [value for value in found if value.number == figure.value] or found
        # One value may be restated in another form, as in "0.25 (25%)", but is not two findings.
        rivals = [
            other
            for other, values in self.matched
            if set(values) & set(found) and not (is_year(figure) or figure.date)
            if not self._glosses(figure, other)
            if figure.bound[:1] in ("<", ">")
            or (other.unit, other.step) == (figure.unit, figure.step)
            or not same_kind(figure, other)
        ]
        return found if len(rivals) < len(found) else []

    def _glosses(self, rough: Figure, exact: Figure) -> bool:
        """Whether one only puts the other roughly: "nearly half (48%)", "over 80%, at 83%"."""
        first, second = sorted((rough, exact), key=lambda figure: figure.start)
        joined = re.fullmatch(
            r"[\w -]{0,40}(?:[(:—]|, (?:at|or)) ?", self.text[first.end : second.start]
        )
        is_rough = rough.bound or "ratio" in (rough.form, exact.form)
        return bool(joined and is_rough) and rough.unit == exact.unit

    def _states_a_quantile(self) -> bool:
        """In "half are below $380", the bound is the value itself, or close by."""
        has_share = any(figure.unit == "%" for figure in self.figures)
        return has_share and self.code.mentions("median|quantile|percentile")

    def _is_context(self, figure: Figure) -> bool:
        if figure.unit == "%" and figure.value == 100 and self.result.answers:
            return not self.result.values  # another way to say "all"
        if figure.value in (0.05, 0.01) and re.search(
            r"\bp ?= ?[\d.]+ ?[<>] ?$", self.text[: figure.start]
        ):
            return True  # the level that a stated p-value is set against
        if figure.before == "per" and self.code.operands & {1e3, 1e4, 1e5}:
            return figure.value in self.code.operands
        if is_convention(figure) or is_incidental(figure) or repeats(figure, self.given):
            return True
        if any(parameter and _restates(figure, other) for other, parameter in self.settings):
            return True
        if figure.before == "of" and figure.unit == "" and figure.value in self.result.sizes:
            return True
        if figure.date and not figure.date.day and figure.date.month:
            figure = replace(
                figure, text=str(figure.date.year), value=figure.date.year or 0, date=None
            )
            if any(p.covers(figure) for p in self._spare):
                return True
        # A fact of the data does not stand in for the value that the code gives that name.
        is_returned = any(value.labels[-1:] == (figure.before,) for value in self.result.values)
        is_fact = not is_returned and self.setting.bears_out(figure, self.text)
        return self.is_label(figure) or is_fact

    def is_label(self, figure: Figure) -> bool:
        exact = replace(figure, bound="", step=0.0, direction=0)
        for label in self.result.labels:
            values = [Value(date=date)] if (date := dates.parse(label)) else []
            if not date:
                numbers = re.findall(r"\d{1,30}(?:\.\d+)?", label)
                # A key such as "up 14%" is the author's word, and no evidence.
                typed = label in self.code.strings and figure.unit in ("%", "$")
                values = (
                    []
                    if typed
                    else [
                        Value(float(n), percent="%" in label, time_units=frozenset({"month"}))
                        for n in numbers
                    ]
                )
                values += [] if typed else [value_of(f) for f in read(label) if f.scale != 1]
            # A group called 2 is not "2 outliers", unless the code groups by outliers.
            noun = figure.after if figure.after in _NOT_PLURAL else figure.after.removesuffix("s")
            counts = label.isdigit() and len(noun) > 3 and noun != figure.after and not figure.unit
            titled = len(figure.before) > 3 and self.code.mentions(figure.before)
            if counts and not (is_year(figure) or titled or self.code.mentions(noun[:4])):
                continue
            if any(states(exact, value) for value in values):
                return True
        return self.counts(figure) and (figure.before != "with" or bool(self.result.names))

    def counts(self, figure: Figure) -> bool:
        """Whether the figure is the number of names or groups that were returned."""
        collection = len(self.result.names) > 1 or not self.code.mentions(r"[{(\[].*,.*[})\]]$")
        plain = not (figure.unit or figure.bound or figure.date)
        return collection and plain and figure.value in self.result.sizes[:1]

    def judge(self, peers: Peers, shown: str) -> Judgement:
        if self.loose:
            return unaccounted(self.loose, len(self.matched), self.result, self.typed, shown)
        text, result, code = self.text, self.result, self.code
        groups = {name for group in peers for name in group}
        problems = [*misplaced(text, self.matched, result.values, code, groups).values()]
        problems += backwards(text, self.figures, dict(self.matched)).values()
        problems += misused(text, self.settings, self.matched, self.given, self._unstated())
        standings = Standings(text, result, code, groups, self.matched)
        tested = [*superlatives(standings), *comparisons(standings)]
        problems += [test.otherwise for test in tested if not test.holds]
        problems += wrong_trend(text, self.figures, self.matched, result.values, code)
        problems += wrong_names(text, result, code, peers) + wrong_answer(text, result, code)
        if problems:
            return Judgement(
                Verdict.CONTRADICTED,
                f"{'; '.join(dict.fromkeys(problems))}. The code gives {shown}.",
            )
        if self.matched:
            doubt = self._doubt(peers)
            return Judgement(Verdict.UNSUPPORTED, doubt) if doubt else Judgement(Verdict.REPRODUCED)
        if untested := self._untested():
            return Judgement(
                Verdict.UNSUPPORTED,
                f"The code gives {shown}, which does not show {listed(untested)}.\n"
                "Return the number itself.",
            )
        if tested:
            return Judgement(Verdict.REPRODUCED)
        stated = [figure for figure, _ in self.settings]
        counted = any(map(self.counts, stated)) and bool(self.result.names)
        return judge_words(self.text, self.result, self.code, stated, counted, shown)

    def _doubt(self, peers: Peers) -> str | None:
        if name := unnamed(self.text, self.result, self.code, peers):
            return (
                f"The code also returns {name!r}, which the text does not name.\n"
                "Name it, or leave it out of the value."
            )
        declared = [*self.given, *(figure for figure, _ in self.settings)]
        for part in self.code.parts(self.result.sizes[0]) if self.result.sizes else [self.code]:
            for number in part.decisive_numbers:
                known = [Value(n, percent=True) for n in (number, abs(1 - number))]
                if number in (*_USUAL_NUMBERS, *self.typed) or any(
                    states(replace(figure, bound="", direction=0), value)
                    for figure in declared
                    for value in known
                ):
                    continue
                return (
                    f"The result rests on {number:g}, which is typed into the code.\n"
                    "Compute that number, or say in the text what it is."
                )
        return None

    def _untested(self) -> list[Figure]:
        """Figures that a bare True does not establish: `rate > 0.2` does not make it 20%."""
        return [
            figure
            for figure, parameter in self.settings
            if parameter and parameter.tested not in ("", "=") and figure.value
            if figure.bound[:1] != parameter.tested and not figure.ends_range
        ]


def _restates(figure: Figure, parameter: Figure) -> bool:
    """Whether a parameter is named again: "over 65 ... under 65", "top 10 ... bottom 10"."""
    same_words = figure.after == parameter.after or figure.before == parameter.before
    other_side = bool(figure.bound) or figure.before in ("top", "bottom", "first", "last")
    again = figure.value == parameter.value and figure.start > parameter.start
    return again and (same_words or other_side)
