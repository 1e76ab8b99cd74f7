"""The value that a claim's code returned, taken apart into labelled numbers, names and answers."""

import re
from dataclasses import replace

from nbsubagents.verify.code.descriptions import describe, positions
from nbsubagents.verify.code.parameters import parameters
from nbsubagents.verify.code.readings import as_value
from nbsubagents.verify.code.source import Code
from nbsubagents.verify.english.wording import read
from nbsubagents.verify.numbers import dates
from nbsubagents.verify.numbers.matching import Value, value_of

Labels = tuple[str, ...]


class Returned:
    def __init__(self, observed: object, code: Code, text: str) -> None:
        self.values: list[Value] = []
        self.names: list[str] = []
        self.answers: list[tuple[Labels, bool]] = []
        self.sizes: list[int] = []  # of the lists and mappings in it
        self.labels: list[str] = []
        self._code, self._text = code, text
        self._add(observed, (), code, depth=0, alone=True)

    @property
    def numbered_names(self) -> list[str]:
        """Names such as "Line 3" and "18-24", whose digits are no figures."""
        pattern = r"[^\W\d_][\w /-]* \d{1,3}|\d+(?: ?[-–] ?\d+|\+)"
        names = [*self.names, *self.labels, *self._code.strings]
        return [name for name in names if re.fullmatch(pattern, name)]

    def _add(self, item: object, labels: Labels, code: Code, depth: int, alone: bool) -> None:
        match item:
            case bool():
                self.answers.append((labels, item))
            case int() | float() if abs(item) < 1e300:
                self.values.append(as_value(item, labels, code, self._text, alone))
            case str():
                self._add_text(item, labels)
            case [[tn, fp], [fn, tp]] if not depth and code.mentions("confusion_matrix"):
                self._add([tn, fp, fn, tp], labels, code, depth, alone)
            case list() if keyed := self._by_key(item):
                self._add(keyed, labels, code, depth, alone)
            case dict() | list():
                self.sizes.append(len(item))
                parts = list(item.values() if isinstance(item, dict) else item)
                keys = [key.split(" | ") for key in item] if isinstance(item, dict) else None
                self.labels += [label for key in keys or [] for label in key]
                labels += _row_labels(parts, is_row=depth > 0)
                behind = code.parts(len(parts)) if depth == 0 else [code] * len(parts)
                places = positions(code, len(parts)) if depth == 0 and not keys else []
                for index, (part, own) in enumerate(zip(parts, behind, strict=True)):
                    key, first = keys[index] if keys else [], len(self.values)
                    tags = (*labels, *_paired_name(parts, index), *key)
                    self._add(part, tags, own, depth + 1, alone=own is not code)
                    if places and own is code:
                        terms = describe([places[index]], code, alone=False)
                        self.values[first:] = [
                            replace(value, terms=value.terms | terms)
                            for value in self.values[first:]
                        ]

    def _by_key(self, rows: list[object]) -> dict[str, object]:
        """A grouped table that has its groups, True or 36, in its first column and not an index."""
        tables = [list(row.items()) for row in rows if isinstance(row, dict) and len(row) > 1]
        keys = [row[0][1] for row in tables]
        if len(rows) < 2 or len(tables) < len(rows) or not self._code.mentions("group_?by|value_c"):
            return {}
        if not all(isinstance(key, int) for key in keys) or len(set(keys)) < len(keys):
            return {}
        if all(figure.value in keys for figure in read(self._text)):
            return {}  # the groups themselves are the finding
        return {str(row[0][1]): dict(row[1:]) for row in tables}

    def _add_text(self, text: str, labels: Labels) -> None:
        if date := dates.parse(text):
            self.values.append(Value(date=date, labels=labels))
            return
        figures = [figure for figure in read(text) if figure.form != "word"]
        # Figures in a formatted string count, unless they were typed into it.
        typed = {abs(p.value.number) for p in (parameters(self._code) if figures else ())}
        for figure in figures:
            in_string = any(figure.text in string for string in self._code.strings)
            if not in_string and not typed & {figure.value, figure.value / 100} - {0, 1, 100}:
                self.values.append(replace(value_of(figure), labels=labels))
        if not figures or is_name(text):
            self.names.append(text)


def is_name(text: str) -> bool:
    """Whether a string names something, as "Line 3", "18-24" and "2024Q3" do, unlike "12.4%"."""
    pattern = r"[^\W\d_][\w /&'-]{0,40}|\d+(?: ?[-–] ?\d+|\+)|\d{4}-?[QH]\d"
    return bool(re.fullmatch(pattern, text)) and len(read(text)) <= 1 + text[0].isdigit()


def _row_labels(items: list[object], is_row: bool) -> Labels:
    """The strings of a table's row, or the one string of `(name, number)`, label its numbers."""
    strings = tuple(item for item in items if isinstance(item, str))
    return strings if (is_row or len(strings) == 1) and len(strings) < len(items) else ()


def _paired_name(items: list[object], index: int) -> Labels:
    """In `(best, its rate, worst, its rate)`, each name labels the number after it."""
    names = [item for item in items[::2] if isinstance(item, str) and is_name(item)]
    numbers = [item for item in items[1::2] if isinstance(item, int | float)]
    alternates = len(names) == len(numbers) == len(items) / 2 > 1
    return (names[index // 2],) if alternates and index % 2 else ()
