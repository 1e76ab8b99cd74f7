"""What `%agents list` shows, and what `%agents` says of the runs from earlier kernels."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from nbsubagents.journal.codec import UnreadableRun
from nbsubagents.journal.journal import Journal
from nbsubagents.journal.listing import Listed, listed_runs, search_runs
from nbsubagents.runtime.api.runs import Runs
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.report import Status
from nbsubagents.schema.text import one_line, plural
from nbsubagents.views.listings.stored import StoredRow, stored_bundle
from nbsubagents.views.render import Bundle

_MOST_ROWS = 20
_MOST_OF_A_BATCH = 3
_MOST_INTERRUPTED = 5
_MOST_WORDS = 50
_WORD_OR_PHRASE = re.compile(r"""["“]([^"”]*)["”]|'([^']*)'(?!\S)|([^\s"“”]+)""")


def list_bundle(runs: Runs, line: str) -> Bundle:
    words = list(filter(None, map("".join, _WORD_OR_PHRASE.findall(line))))
    if line.startswith("--") or len(words) > _MOST_WORDS:
        raise InputError(f"`%agents list` takes no flags, and up to {_MOST_WORDS} words to find.")
    found, problems = search_runs(runs.store, words)
    rows = list(islice(_rows(runs, _few_of_each_batch(found, _MOST_OF_A_BATCH)), _MOST_ROWS))
    matching = f" for “{one_line(line, 80)}”" if words else ""
    notes = [f"Left out: {plural(len(problems), 'journal')}. {problems[0]}"] if problems else []
    if not found:
        return stored_bundle("Stored runs", f"There is no stored run{matching}.", [], notes)
    if more := len(found) - len(rows):
        notes.append(
            f"{plural(more, 'more run')} not shown. To find one, add words of its brief or "
            "report, its key in a batch, its notebook, or a date in the form 2026-03-31."
        )
    summary = f"{plural(len(found), 'run')}{matching}, newest first."
    return stored_bundle("Stored runs", summary, rows, notes)


def earlier_runs_bundle(runs: Runs) -> Bundle | None:
    """In a new kernel, a pointer to the stored runs. In any kernel, those that were interrupted."""
    stored, is_new = listed_runs(runs.store), not runs.launched
    is_alive = cache(runs.store.is_alive)
    interrupted = [
        run
        for run in _not_launched_again(stored)
        if run.unfinished_by and not is_alive(run.unfinished_by)
        if is_new or run.notebook in (None, runs.notebook)
    ]
    if not (interrupted or (is_new and stored)):
        return None
    rows = list(islice(_rows(runs, _few_of_each_batch(interrupted, 1)), _MOST_INTERRUPTED))
    sentences = ["No agent has run in this kernel."] if is_new else []
    sentences.append(f"This project has {plural(len(stored), 'stored run')}: see `%agents list`.")
    if interrupted:
        sentences.append(f"A kernel ended before {len(interrupted):,} of them had finished.")
    return stored_bundle("Agents" if is_new else "Interrupted", " ".join(sentences), rows)


def _not_launched_again(newest_first: list[Listed]) -> Iterator[Listed]:
    """Running its cell again has dealt with an interrupted run."""
    seen: set[object] = set()
    for run in newest_first:
        work = run.name or (run.brief, run.item)
        if (run.notebook, work) not in seen:
            yield run
        seen |= {(run.notebook, work), (None, work)}  # a run's notebook may be unknown


def _few_of_each_batch(found: Iterable[Listed], most: int) -> Iterator[Listed]:
    seen: Counter[tuple[str, str]] = Counter()
    for run in found:
        seen[run.owner, run.brief] += run.item is not None
        if run.item is None or seen[run.owner, run.brief] <= most:
            yield run


def _rows(runs: Runs, found: Iterable[Listed]) -> Iterator[StoredRow]:
    """The index only chooses the runs. All that a row says comes from the journal."""
    handles = cache(runs.handles)
    for run in found:
        try:
            journal = Journal.open(runs.store, run.id)
        except UnreadableRun:  # another kernel has just removed it
            continue
        journal.advance()
        advice = ""
        if journal.state.status is Status.INTERRUPTED:
            advice = (
                "To finish its batch, run the cell again. Finished items are replayed."
                if run.item is not None
                else f"To resume it: `%agents tell {handles().of(run) or run.id} Go on.`"
            )
        yield StoredRow(journal.state, run.at, advice)
