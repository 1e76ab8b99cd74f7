"""What a user can type to mean a run: its name, or else its label written as one word."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from nbsubagents.journal.listing import Listed

_MOST_OFFERED = 8


def as_one_word(label: str) -> str:
    """A form such as why-did-march-fall, which needs no quotes on the line of a magic."""
    return "-".join(re.findall(r"\w+", label.casefold()))


class Handles:
    """`runs` are in the order in which they have a claim to a label that several share.

    `holder_of` gives the id of the run that a name means here. It gives "" for a name that is
    taken but means no run here, and None for one that is free.
    """

    def __init__(self, runs: list[Listed], holder_of: Callable[[str], str | None]) -> None:
        self._runs, self._holder_of = runs, holder_of
        self._by_label = {as_one_word(run.label): run.id for run in reversed(runs)}
        self._by_label.pop("", None)

    def labelled(self, label: str) -> str | None:
        """The id of the run that a label means, whether it is typed as one word or as it reads."""
        return self._by_label.get(as_one_word(label))

    def of(self, run: Listed) -> str | None:
        """The words that mean this very run, or None if they have passed to a later one."""
        # A quotation mark in a batch item's key would be left open on a magic's line.
        if run.name and not re.search("['\"]", run.name) and self._holder_of(run.name) == run.id:
            return run.name
        word = as_one_word(run.label)
        is_free = self._by_label.get(word) == run.id and self._holder_of(word) is None
        return word if is_free else None

    def starting_with(self, typed: str) -> Iterator[str]:
        runs = (run for run in self._runs if any(w.startswith(typed) for w in _spellings(run)))
        return (handle for handle in self._of_each(runs) if handle.startswith(typed))

    def unknown(self, key: str) -> str:
        """The error for a key that means no run."""
        runs = {word.casefold(): run for run in reversed(self._runs) for word in _spellings(run)}
        close = difflib.get_close_matches(key.casefold(), runs)
        message = f"Unknown run {key!r}."
        if nearest := next(self._of_each(runs[word] for word in close), None):
            return f"{message} Did you mean {nearest!r}?"
        if latest := ", ".join(islice(self._of_each(self._runs), _MOST_OFFERED)):
            return f"{message} The latest are: {latest}. `%agents list` finds any stored run."
        return message

    def _of_each(self, runs: Iterable[Listed]) -> Iterator[str]:
        return filter(None, map(self.of, runs))


def _spellings(run: Listed) -> list[str]:
    return list(filter(None, [run.name, as_one_word(run.label)]))
