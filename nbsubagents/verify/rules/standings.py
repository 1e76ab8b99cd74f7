"""The groups that a sentence names, and how their values stand against each other."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

from nbsubagents.verify.code.labels import LabelSpan, is_statistic, mentions
from nbsubagents.verify.code.source import Code
from nbsubagents.verify.numbers import dates
from nbsubagents.verify.numbers.matching import Value
from nbsubagents.verify.rules.attribution import split_labels
from nbsubagents.verify.rules.sentence import Sentence

# One measure for each of several groups.
Measure = dict[str, float]

_CLAUSE_END = re.compile(r";|[.:](?= |$)|\b(?:and|but|while|whereas|although|though|yet)\b")
_AND = re.compile(r"(?: \([^()]*\))?(?:,? and|,|) ")
_SAME_SUBJECT = re.compile(r" (?:(?:also|is|was|has|had|have|are|were) )*(?:the )?")


class Standings:
    """The groups that a sentence names, its clauses, and the values of each group."""

    def __init__(self, sentence: Sentence) -> None:
        text, result, code = sentence.text, sentence.result, sentence.code
        known = sentence.categories
        self.text, self.result, self.code = text, result, code
        self.lower = "".join(letter.lower()[0] for letter in text)
        self._matched, self._tags = sentence.matched, split_labels(result.values)
        self.values = [self._tagged(value) for value in result.values if not value.date]
        labels = dict.fromkeys(label for value in self.values for label in value.labels)
        self.groups = {label for label in labels if label in known or _is_group(label, code)}
        self.named = mentions(text, labels, code)
        self.named_groups = [mention for mention in self.named if mention.label in self.groups]
        self.lists = self._lists()
        spans = {(run[0].start, run[-1].end) for run in self.lists.values()}
        ends = _CLAUSE_END.finditer(self.lower)
        self._ends = [end for end in ends if not any(a <= end.start() < b for a, b in spans)]

    def _tagged(self, value: Value) -> Value:
        return replace(value, labels=self._tags[value.labels])

    def _lists(self) -> dict[LabelSpan, list[LabelSpan]]:
        """For each label, the labels that are listed together with it: "North and South"."""
        lists = {mention: [mention] for mention in self.named}
        for left, right in pairwise(self.named):
            if _AND.fullmatch(self.lower, left.end, right.start):
                lists[left].append(right)
                lists[right] = lists[left]
        return lists

    def clause(self, word: re.Match[str]) -> tuple[int, int]:
        # "The busiest day: Monday" is one statement.
        later = (e.start() for e in self._ends if e.start() >= word.end() and e[0] != ":")
        earlier = [e.end() for e in self._ends if e.end() <= word.start()]
        return max(earlier, default=0), next(later, len(self.lower))

    def stated(self, start: int, end: int) -> list[Value]:
        """The values of the figures that start in this part of the text."""
        inside = (found for figure, found in self._matched if start <= figure.start < end)
        return [self._tagged(value) for found in inside for value in found]

    def carried_over(self, start: int, end: int) -> list[str]:
        """The subject of "Rail is the slowest and the dearest", for its second half."""
        first = next((m for m in self.named_groups if m.end <= start), None)
        if not (first and self.lower[: first.start] in ("", "the ")):
            return []
        goes_on = self.lower[:start].endswith(("and", "but"))
        return [first.label] if goes_on and _SAME_SUBJECT.fullmatch(self.lower, start, end) else []

    def columns(self, label: str, stated: Collection[Value] = ()) -> list[Measure]:
        """For each measure of `label`, its value beside those of its rivals.

        If some of its values are among those `stated`, only their measures are given.
        """
        own = [value for value in self.values if label in value.labels]
        columns = []
        for value in [value for value in own if value in stated] or own:
            place = value.labels.index(label)
            rest = value.labels[:place], value.labels[place + 1 :]
            columns.append(
                {
                    other.labels[place]: other.number
                    for other in self.values
                    if len(other.labels) == len(value.labels)
                    and (other.labels[:place], other.labels[place + 1 :]) == rest
                }
            )
        return columns


def _is_group(label: str, code: Code) -> bool:
    """Not a key that the code made up, such as "total" or "gap"."""
    typed = any(label in (string, *string.split("_")) for string in code.strings)
    typed = typed or code.mentions(rf"(?<![a-z]){re.escape(label)}\w*=")
    is_period = dates.month_number(label) or re.fullmatch(r"[QH]\d|\d{4}", label)
    return bool(is_period) or not (typed or is_statistic(label))
