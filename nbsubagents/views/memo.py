"""A report as one web page, for a reader with no Python."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from nbsubagents.journal.answers import each_answer
from nbsubagents.journal.outputs import stored_files
from nbsubagents.journal.state import RunState, text_of
from nbsubagents.schema import events as ev
from nbsubagents.schema.report import Figure, Recheck, Status, Verdict
from nbsubagents.schema.text import digest, encodable, plural
from nbsubagents.verify.bound.judging import is_table
from nbsubagents.views.card import Card
from nbsubagents.views.evidence import Exhibit
from nbsubagents.views.render import fragment, page
from nbsubagents.views.text import words
from nbsubagents.views.text.prose import Mark

_SEAL = re.compile(rb"<!-- nbsubagents memo ([0-9a-f]{32}) -->\n\Z")
# The first line of a shared variable's profile, in the run's first message.
_PROFILE = re.compile(r'<variable name="(\w+)">\n(.*)')
_QUESTION = re.compile(r"^(?:[-*] |\d+\. )?\[Needs user decision\]:? *(.*\S)", re.MULTILINE)
_SHAPE = re.compile(r"[\d,]+ rows? × [\d,]+ columns?")
_AUTHORS = {
    "scripted": "Scripted: the model's words were written in advance. The checks were real",
    "human": "Written by a person who played the model",
}
_DRAW_PLOTLY = Path(__file__).with_name("templates") / "memo.js"


def memo_html(state: RunState, recheck: Recheck | None, earlier: bool, title: str | None) -> bytes:
    """The page ends with its own digest, by which `is_untouched_memo` knows it."""
    memo = Memo(state, recheck, earlier)
    body = encodable(page("memo.html", memo=memo, title=title)).encode() + b"\n"
    return body + f"<!-- nbsubagents memo {digest(body)} -->\n".encode()


def is_untouched_memo(data: bytes) -> bool:
    """Whether `memo_html` made this, and nobody has edited it since."""
    seal = _SEAL.search(data[-100:])
    return seal is not None and digest(data[: -len(seal[0])]).encode() == seal[1]


@dataclass(frozen=True)
class Note:
    """The evidence for one figure, or for one claim that is not in the text."""

    number: int
    subject: str
    word: str  # its verdict, or "disputed"
    exhibits: list[Exhibit]
    figure: Figure | None = None


class Passage(NamedTuple):
    """A stretch of the report's text, and the table's or chart's note that ends it."""

    text: str
    marks: list[Mark]
    note: Note | None


class MemoPart:
    """One answer's part of a memo. `notes_before` is the count of notes in the parts above it."""

    def __init__(self, state: RunState, recheck: Recheck | None, notes_before: int) -> None:
        self.card = Card(state, recheck)
        self.asked = [text for _, text in self.card.steering]
        self.written = words.date((state.finished or state.events[-1]).at)
        self.checked_again = words.date(recheck.at) if recheck else None
        self.notes = list(self._notes(notes_before))
        self.tally = Counter(note.word for note in self.notes).most_common()

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before relying on the text."""
        card = self.card
        texts = [notice.text for notice in (card.ending, *card.faults) if notice]
        if doubted := sum(note.word != Verdict.REPRODUCED for note in self.notes):
            texts.append(
                f"{doubted} of {plural(len(self.notes), 'check')} did not hold. See the notes."
            )
        return texts

    def _notes(self, number: int) -> Iterator[Note]:
        card = self.card
        differing = card.replication.disputed if card.replication else []
        second = {found.first.span: found.second for found in differing}
        for claim in sorted(card.claims, key=lambda claim: not claim.figures):
            cautions = [Exhibit("Caution", caution) for caution in claim.cautions]
            if not claim.figures:
                number += 1
                detail = [Exhibit("Checker", claim.detail)] if claim.detail else []
                exhibits = [*card.exhibits(claim), *detail, *cautions]
                yield Note(number, claim.text, claim.verdict, exhibits)
            for figure in claim.figures:
                number += 1
                exhibits = [e for e in card.behind(claim, figure) if e.label != "Recipe"]
                word: str = figure.verdict
                if other := figure.span and second.get(figure.span):
                    word = "disputed" if figure.verdict is Verdict.REPRODUCED else word
                    exhibits.append(Exhibit("Second analysis", str(other.value)))
                subject = figure.text
                if is_table(figure):
                    subject = "The chart" if figure.kind == "chart" else "The table"
                yield Note(number, subject, word, exhibits + cautions, figure)

    @cached_property
    def _marks(self) -> list[Mark]:
        marks = self.card.doubts
        for note in self.notes:
            if note.figure and note.figure.span and not is_table(note.figure):
                before, after = fragment("memo_parts", "noted", note).split("|")
                marks.append(Mark(note.figure.span, before, after))
        return marks

    def _section(self, start: int, end: int, note: Note | None = None) -> Passage:
        inside = [mark for mark in self._marks if start <= mark.span[0] < end]
        moved = [m._replace(span=(m.span[0] - start, m.span[1] - start)) for m in inside]
        return Passage(self.card.findings.text[start:end], moved, note)

    @property
    def sections(self) -> Iterator[Passage]:
        """The text, cut at each table and chart, and without the lines that are open questions."""
        text, start = self.card.findings.text, 0
        # Where the text stops, where it goes on, and the note that stands between.
        cuts: list[tuple[int, int, Note | None]] = [(*line.span(), None) for line in self._asking]
        for note in self.notes:
            if note.figure and note.figure.span and is_table(note.figure):
                begin, end = note.figure.span
                cuts.append((begin if self.card.outputs.at(note.figure) else end, end, note))
        for stop, resume, between in sorted(cuts, key=lambda cut: cut[0]):
            yield self._section(start, stop, between)
            start = resume
        yield self._section(start, len(text))

    @cached_property
    def _asking(self) -> list[re.Match[str]]:
        """The lines that are each a whole open question."""
        findings = self.card.findings
        return [line for line in _QUESTION.finditer(findings.text) if line[1] in findings.questions]

    @property
    def open_questions(self) -> Iterator[Passage]:
        places = {line[1]: line.span(1) for line in self._asking}
        for text in self.card.findings.questions:
            yield self._section(*places[text]) if text in places else Passage(text, [], None)


class Memo:
    """With `earlier`, the whole answers that came before this one stand above it."""

    def __init__(self, state: RunState, recheck: Recheck | None, earlier: bool) -> None:
        self.run, self.files = state, list(stored_files(state))
        self.answers: list[MemoPart] = []
        # An answer that was cut short is part of the one that took up its work.
        for answer in each_answer(state)[:-1] if earlier else ():
            if answer.status is Status.DONE:
                self.answers.append(MemoPart(answer, None, len(self.notes)))
        self.latest = MemoPart(state, recheck, len(self.notes))
        self.answers.append(self.latest)
        self.answers[0].asked.insert(0, state.started.brief)

    @property
    def notes(self) -> list[Note]:
        return [note for answer in self.answers for note in answer.notes]

    @property
    def recipes(self) -> list[str]:
        return list(dict.fromkeys(code for answer in self.answers for code in answer.card.recipes))

    @property
    def title(self) -> str:
        """The description that the user gave. Without one, it only repeats the brief."""
        started = self.run.started
        is_given = not " ".join(started.brief.split()).startswith(started.description.rstrip("…"))
        return started.description if is_given else "Memo"

    @property
    def author(self) -> str:
        started = self.run.started
        return _AUTHORS.get(started.driver, f"Written by an AI agent ({started.model})")

    @property
    def data(self) -> list[tuple[str, str]]:
        """What the figures were first checked on: each variable and file, with a description."""
        told = (event for event in self.run.events if isinstance(event, ev.Told))
        profiles = dict(_PROFILE.findall("\n".join(text_of(event.content) for event in told)))
        found = []
        for variable in self.run.shared:
            shape = _SHAPE.search(profiles.get(variable.name, ""))
            facts = [*([shape[0]] if shape else []), f"fingerprint {variable.digest[:8]}"]
            found.append((variable.name, ", ".join(facts)))
        for file in self.run.finished.files if self.run.finished else ():
            if file.digest and file.aspect == "content":
                found.append((file.path, f"fingerprint {file.digest[:8]}"))
        return found

    @property
    def scripts(self) -> list[str]:
        """plotly's own library and our few lines that call it, if a chart needs them."""
        charts = (out for answer in self.answers for out in answer.card.outputs.beside_card)
        needed = any(chart.needs_library == "plotly" for chart in charts)
        if not (needed and find_spec("plotly")):
            return []
        from plotly.offline import get_plotlyjs

        # A browser hashes a script after it has made these changes itself.
        library = get_plotlyjs().replace("\r\n", "\n").replace("\0", "\ufffd")
        return [library, _DRAW_PLOTLY.read_text(encoding="utf-8")]

    @staticmethod
    def policy(scripts: list[str]) -> str:
        """Has the browser refuse any other script, and every request."""
        hashes = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
        allowed = " ".join(f"'sha256-{each}'" for each in hashes)
        # plotly builds functions of its own for 3D charts.
        allowed = f"{allowed} 'unsafe-eval'" if scripts else "'none'"
        return (
            "default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'; "
            f"base-uri 'none'; form-action 'none'; script-src {allowed}"
        )
