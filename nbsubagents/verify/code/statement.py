"""Pairs each figure in the text of a code claim with what accounts for it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from nbsubagents.verify.code.labels import mentions, outside
from nbsubagents.verify.code.parameters import Parameter, parameters
from nbsubagents.verify.code.returned import Returned
from nbsubagents.verify.code.setting import Setting
from nbsubagents.verify.code.source import Code
from nbsubagents.verify.english.phrases import is_convention, is_incidental
from nbsubagents.verify.english.wording import read
from nbsubagents.verify.numbers import dates
from nbsubagents.verify.numbers.figures import Bound, Quantity
from nbsubagents.verify.numbers.matching import (
    Value,
    is_total,
    repeats,
    same_kind,
    states,
    value_of,
)

# Each figure of a text, with the values that it may state.
Matched = list[tuple[Quantity, list[Value]]]

_NOT_PLURAL = ("versus", "across", "whereas")
_JUST: dict[str, Bound] = {"<": "just under", ">": "just over"}


class Statement:
    """A code claim, with its figures sorted into three lists.

    Those in `matched` state a returned value. Those in `settings` are parameters of the code, or
    only set the scene. Nothing accounts for those in `loose`. `given` are the figures of the brief,
    and `typed` are results that were typed into the code.
    """

    matched: Matched
    settings: list[tuple[Quantity, Parameter | None]]
    loose: list[Quantity]

    def __init__(
        self,
        text: str,
        code: Code,
        observed: object,
        *,
        given: Sequence[Quantity] = (),
        typed: Sequence[float] = (),
        setting: Setting | None = None,
    ) -> None:
        self.text, self.code, self.given, self.typed = text, code, given, typed
        self.setting = setting or Setting()
        self.result = Returned(observed, code, text)
        self.figures = outside(read(text), mentions(text, self.result.numbered_names, code))
        self._place_all(self.figures)
        # In "week 12 had 12 returns", the first 12 may have taken the value that the second states.
        if any(sum(f.value == loose.value for f in self.figures) > 1 for loose in self.loose):
            self._place_all(self.figures[::-1])
            if self.loose:
                self._place_all(self.figures)
        self.matched.sort(key=lambda pair: pair[0].start)
        if self.matched:
            self.loose = [figure for figure in self.loose if not self._names_the_measure(figure)]
        if self._brackets_value():
            self.matched, self.loose = [(f, self.result.values) for f in self.figures], []

    def _place_all(self, figures: list[Quantity]) -> None:
        self.matched, self.settings, self.loose = [], [], []
        typed = [abs(number) for number in self.typed]
        self._spare = [
            p for p in parameters(self.code) if p.role == "threshold" or p.value.number not in typed
        ]
        # Exact figures choose first, so that a bound cannot take a value that they state.
        for figure in sorted(figures, key=lambda figure: bool(figure.bound)):
            self._place(figure)

    def _names_the_measure(self, figure: Quantity) -> bool:
        """As "5-fold" and "24-hour" do, if the code has no number that it could be a slip for."""
        unused = [value.number for value in self.unstated()]
        settings = [p.value.number for p in self._spare if p.role in ("argument", "threshold")]
        said = {other.value for other in self.figures}
        keys = [int(label) for label in self.result.labels if label.isdecimal()]
        settings += [key for key in keys if key not in said and key > 5]
        return (
            figure.modifies
            and not any(figure.value / 2 <= number <= figure.value * 2 for number in unused)
            and not any(isinstance(number, int) and number > 1 for number in settings)
            and not self.code.mentions(r"\d(?:d|h|w|days?)\b")
        )

    def unstated(self) -> list[Value]:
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

    def _place(self, figure: Quantity) -> None:
        short = self.code.has_years and figure.short_year
        if self._account_for(figure) or (short and self._account_for(short)):
            return
        kept = list(self.matched), list(self.settings), list(self._spare)
        if not (figure.parts and all(map(self._account_for, figure.parts))):
            self.matched, self.settings, self._spare = kept
            self.loose.append(figure)

    def _account_for(self, figure: Quantity) -> bool:
        spare = next((p for p in self._spare if p.covers(figure)), None)
        # In "orders over 1,000" the bound is the code's filter, whatever the count is.
        if not (spare and figure.bound[:1] in ("<", ">")) and (found := self._values(figure)):
            self.matched.append((figure, found))
        elif spare:
            self.settings.append((figure, spare))
            if not (figure.is_year or figure.date):
                self._spare.remove(spare)
        elif self._is_context(figure):
            self.settings.append((figure, None))
        else:
            return False
        return True

    def _values(self, figure: Quantity) -> list[Value]:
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
            if set(values) & set(found) and not (figure.is_year or figure.date)
            if not (self._glosses(figure, other) or figure.text.endswith(f"{other.text} times"))
            if figure.bound[:1] in ("<", ">")
            or (other.unit, other.step) == (figure.unit, figure.step)
            or not same_kind(figure, other)
        ]
        return found if len(rivals) < len(found) else []

    def _glosses(self, rough: Quantity, exact: Quantity) -> bool:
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

    def _is_context(self, figure: Quantity) -> bool:
        if figure.unit == "%" and figure.value == 100 and self.result.answers:
            return not self.result.values  # another way to say "all"
        if is_total(figure, dict(self.matched)):
            return True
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

    def is_label(self, figure: Quantity) -> bool:
        exact = replace(figure, bound="", step=0.0, direction=0)
        for label in self.result.labels:
            # A key such as "up 14%" is the author's word, and no evidence.
            if label in self.code.strings and figure.unit in ("%", "$"):
                continue
            # A group called 2 is not "2 outliers", unless the code groups by outliers.
            noun = figure.after if figure.after in _NOT_PLURAL else figure.after.removesuffix("s")
            counts = label.isdigit() and len(noun) > 3 and noun != figure.after and not figure.unit
            titled = len(figure.before) > 3 and self.code.mentions(figure.before)
            if counts and not (figure.is_year or titled or self.code.mentions(noun[:4])):
                continue
            if any(states(exact, value) for value in values_in(label)):
                return True
        return self.counts(figure) and (figure.before != "with" or bool(self.result.names))

    def counts(self, figure: Quantity) -> bool:
        """Whether the figure is the number of names or groups that were returned."""
        collection = len(self.result.names) > 1 or not self.code.mentions(r"[{(\[].*,.*[})\]]$")
        plain = not (figure.unit or figure.bound or figure.date)
        return collection and plain and figure.value in self.result.sizes[:1]


def _restates(figure: Quantity, parameter: Quantity) -> bool:
    """Whether a parameter is named again: "over 65 ... under 65", "top 10 ... bottom 10"."""
    same_words = figure.after == parameter.after or figure.before == parameter.before
    other_side = bool(figure.bound) or figure.before in ("top", "bottom", "first", "last")
    again = figure.value == parameter.value and figure.start > parameter.start
    return again and (same_words or other_side)


def values_in(label: str) -> list[Value]:
    """The date that a label is, or the numbers in it."""
    if date := dates.parse(label):
        return [Value(date=date)]
    bare = Value(percent="%" in label, time_units=frozenset({"month"}))
    numbers = [replace(bare, number=float(n)) for n in re.findall(r"\d{1,30}(?:\.\d+)?", label)]
    return numbers + [value_of(figure) for figure in read(label) if figure.scale != 1]
