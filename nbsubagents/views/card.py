"""One run as a card. `Card` chooses the words, so that HTML, Markdown and text agree."""

import json
import re
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from nbsubagents.journal.answers import current_number, question_of, what_is_new
from nbsubagents.journal.state import RunState
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.judgement import judgements_in
from nbsubagents.schema.question import Question
from nbsubagents.schema.report import Actions, Claim, Figure, Findings, Recheck, Status, Verdict
from nbsubagents.schema.text import plural
from nbsubagents.views.evidence import Exhibit, Exhibits
from nbsubagents.views.mended import MendedView
from nbsubagents.views.outputs import Outputs
from nbsubagents.views.render import Bundle, bundle, fragment
from nbsubagents.views.text import words
from nbsubagents.views.text.inert import visible
from nbsubagents.views.transcript import TranscriptLine, latest_steps, transcript

if TYPE_CHECKING:
    from nbsubagents.views.text.prose import Mark

_ENDINGS = {
    Status.LIMITED: "Partial: a limit ended this run.",
    Status.STOPPED: "Partial: this run was stopped.",
    Status.INTERRUPTED: "Partial: the kernel running this ended first.",
    Status.FAILED: "Failed.",
}
_HEADING = re.compile(r"(?<=\| )[^|\s].*?(?= \|)")
_NOT_ANSWERED = "It ended before it could act on this"
_DRIVERS = {
    "scripted": "Scripted: the model's turns were written in advance. Tools and checks were real.",
    "human": "Human: a person played the model. Tools and checks were real.",
}


class Notice(NamedTuple):
    level: str  # error, warning, info or hint
    text: str


def card_bundle(state: RunState, *, recheck: Recheck | None = None) -> Bundle:
    """`recheck` is the result of checking the report again, shown in place of the run's own."""
    try:
        return bundle("card", card=Card(state, recheck))
    except (KeyError, TypeError, AttributeError) as error:
        # The schema leaves a message's blocks open, and a stored run may have been edited.
        raise SubagentsError(f"The record of run {state.id} is damaged: {error!r}.") from error


def question_bundle(question: Question) -> Bundle:
    return bundle("question", question=question)


class Card:
    caveat = "Reproduced means that the evidence gives this result, not that the method is right."

    def __init__(self, run: RunState, recheck: Recheck | None = None) -> None:
        self._whole, self._number = run, current_number(run)
        self.run = run = what_is_new(run)
        # Read once: the run may finish on another thread while the card is drawn.
        self.finished = run.finished
        self.status = self.finished.status if self.finished else run.status
        self.findings = self.finished.findings if self.finished else Findings()
        self.rechecked = recheck is not None
        self.claims = recheck.claims if recheck else run.claims
        self._basis = recheck.basis if recheck else []
        if recheck:  # a stale bound figure has a mark of its own
            bound = {
                figure.span for claim in self.claims for figure in claim.figures if figure.span
            }
            unchecked = [item for item in recheck.unchecked if item.span not in bound]
            self.findings = self.findings.model_copy(update={"unchecked": unchecked})
        self.replication = self.findings.replication
        self.mended = self.findings.mended and MendedView(run.started, self.findings.mended)
        self._exhibits = Exhibits(run, rechecked=self.rechecked)
        self.tally = words.tally(claim.verdict for claim in self.claims)

    @property
    def badges(self) -> list[str]:
        partial = self.status in (Status.LIMITED, Status.STOPPED, Status.INTERRUPTED)
        marks = {"partial": partial, "checked again": self.rechecked}
        return [*words.origins([self.run]), *(word for word, holds in marks.items() if holds)]

    @property
    def model(self) -> str:
        started = self.run.started
        why = ", ".join(filter(None, [started.model_reason, _effort(started.effort)]))
        return f"{started.model} ({why})" if why else started.model

    @property
    def figures(self) -> list[str]:
        run, usage = self.run, self.run.usage
        flow = f"{words.tokens(usage.prompt_tokens)} tokens read"
        if self.finished:
            flow += f" → about {words.tokens(run.returned_tokens)} returned"
        cost, new = words.cost(usage), words.spent([run])
        if 0 < new.total_tokens < usage.total_tokens:
            cost += f", of which {words.cost(new, short=True)} is new" * (usage.cost is not None)
        elif run.replayed and usage.cost is not None:
            cost = f"originally {cost}"
        return [words.duration(run.elapsed), plural(run.turns, "turn"), flow, cost]

    @property
    def ending(self) -> Notice | None:
        """Why this is not a whole answer. It stands above the answer."""
        if not self.finished or self.status not in _ENDINGS:
            return None
        text = " ".join(filter(None, [_ENDINGS[self.status], self.finished.error]))
        return Notice("error" if self.status is Status.FAILED else "warning", text)

    @property
    def warnings(self) -> list[Notice]:
        notes = [note for note in self._notes if note.level == "warning"]
        return self.faults + self._gone_stale + notes

    @property
    def _gone_stale(self) -> list[Notice]:
        """A report never changes, so what a later `verify` found is said beside it."""
        stale = sum(bool(self._whole.live.gone_stale(claim)) for claim in self.claims)
        text = f"A later check found {plural(stale, 'claim')} stale. This card is from before it."
        return [Notice("warning", text)] if stale and not self.rechecked else []

    @property
    def faults(self) -> list[Notice]:
        """The warnings that are about the report itself."""
        notices = [Notice("error", f"Not met: {failure}") for failure in self.findings.failures]
        if self.findings.text and self._whole.used_no_tool and not self.run.started.rows:
            text = "The agent used no tool: this report rests on the model's words alone."
            notices.append(Notice("warning", text))
        return notices

    @property
    def remarks(self) -> list[Notice]:
        """Where the report came from, then the quieter notes."""
        texts = [
            *self._basis,
            self._earlier_answers,
            _DRIVERS.get(self.run.started.driver),
            self._replay,
            self._worktree,
        ]
        quiet = [note for note in self._notes if note.level != "warning"]
        if self.run.replayed:  # why it ran afresh then is no news now
            quiet = [note for note in quiet if not note.text.startswith("Not replayed")]
        return [Notice("info", text) for text in texts if text] + quiet

    @property
    def _earlier_answers(self) -> str | None:
        if self.run is self._whole:
            return None
        text = f"This is answer {self._number}, with only what is new. run.reports has them all."
        if standing := len(self._whole.made_claims) - len(self.run.made_claims):
            text += f" With the earlier ones it made {plural(standing, 'claim')} more."
        return text

    @property
    def shared(self) -> list[str]:
        """The names of the variables and the reports that it has been given."""
        whole = self._whole
        later = [e.reports for e in list(whole.events) if isinstance(e, ev.Told)]
        reports = [name for names in (whole.started.reports, *later) for name in names or ()]
        return list(dict.fromkeys([*(variable.name for variable in whole.shared), *reports]))

    @property
    def _notes(self) -> list[Notice]:
        return list(dict.fromkeys(Notice(note.level, note.text) for note in list(self.run.notes)))

    @property
    def _replay(self) -> str | None:
        if not (self.run.replayed and self.finished):
            return None
        since = "nothing was spent now"
        if words.spent([self.run]).total_tokens:
            since = "one of its agents was resumed since"
        elif any(isinstance(event, ev.Appraised) for event in list(self.run.events)):
            since = "its later review or replication is a run of its own, with its own cost"
        text = f"Replayed from {words.date(self.finished.at)}; {since}."
        if untracked := self.run.untracked:
            kinds = ", ".join(untracked)
            text += f" It had inputs that cannot be tracked ({kinds}); --fresh runs it again."
        for name in self.run.untracked_databases:
            text += f" The database {name} was not asked again, and may answer otherwise now."
        if self.run.untracked_databases and self.claims:
            text += " %verify sends the queries again."
        return text

    @property
    def _worktree(self) -> str | None:
        if not (worktree := self.run.prompt and self.run.prompt.worktree):
            return None
        text = f"Worktree: {worktree.path}, on branch {worktree.branch}."
        if self.finished and (self.actions.files_changed or self.actions.commands):
            text += " run.diff() shows its changes; run.merge() or run.discard() settles them."
        return text

    @property
    def steering(self) -> list[tuple[str, str]]:
        """The user's messages, each after the words that say what became of it."""
        question, said = question_of(self.run), []
        is_answered = not self.finished or self.status is Status.DONE
        for event in reversed(list(self.run.events)):
            is_answered |= isinstance(event, ev.Replied)
            if isinstance(event, ev.Told) and event.origin == "user":
                heading = "You asked" if event is question else "You told it"
                said.append((heading if is_answered else _NOT_ANSWERED, event.text))
        return said[::-1]

    @property
    def value(self) -> str | None:
        if not (result := self.run.result):
            return None
        line = json.dumps(result.value, ensure_ascii=False)
        return line if len(line) <= 80 else json.dumps(result.value, ensure_ascii=False, indent=2)

    @cached_property
    def outputs(self) -> Outputs:
        return Outputs(self.run)

    @cached_property
    def actions(self) -> Actions:
        return self.run.actions

    @property
    def deeds(self) -> dict[str, list[str]]:
        """What the journal says that the run did, by heading."""
        actions, finished = self.actions, self.finished
        kept = sorted(finished.variables) if finished else []
        made = {variable.name for variable in self.findings.made}
        unstored = [name for name in finished.not_kept if name not in made] if finished else []
        not_kept = [name.replace("*", "any") for name in unstored]
        deeds = {
            "Changed": actions.files_changed,
            "Ran": [f"{c.command} → {_exit(c.exit_status)}" for c in actions.commands],
            "Denied": actions.denied,
            "Errors": actions.errors,
            "Read": actions.files_read,
            "Delegated": [f"{c.label} ({c.started.agent}): {c.status}" for c in self.run.children],
            "Kept for run.take": [", ".join(kept)] if kept else [],
            "Not kept": [f"{', '.join(not_kept)} (run.take says why)"] if not_kept else [],
        }
        return {heading: _first(lines, 40) for heading, lines in deeds.items() if lines}

    @property
    def deed_counts(self) -> list[Notice]:
        actions = self.actions
        failed = sum(command.exit_status != 0 for command in actions.commands)
        counts = [
            ("info", len(actions.files_read), "file", " read"),
            ("info", len(actions.files_changed), "file", " changed"),
            ("info", len(actions.commands), "command", f" ({failed} failed)" if failed else ""),
            ("info", len(self.run.children), "subagent", ""),
            ("warning", len(actions.denied), "call", " denied"),
            ("warning", len(actions.errors), "error", ""),
        ]
        calls = Notice("info", plural(len(self.run.tree_calls()), "tool call"))
        return [calls] + [Notice(tone, plural(n, noun) + end) for tone, n, noun, end in counts if n]

    @property
    def transcript(self) -> list[TranscriptLine]:
        return transcript(self.run)

    @property
    def latest_steps(self) -> list[TranscriptLine]:
        return latest_steps(self.run, 5)

    def exhibits(self, claim: Claim) -> list[Exhibit]:
        return self._exhibits.of_claim(claim)

    def behind(self, claim: Claim, figure: Figure) -> list[Exhibit]:
        return self._exhibits.of_figure(claim, figure)

    @property
    def doubts(self) -> "list[Mark]":
        """The figures in the text that are unchecked, or only from the brief."""
        from nbsubagents.views.text.prose import Mark

        marks = []
        for items, macro, sign in (
            (self.findings.unchecked, "unchecked", "[?]"),
            (self.findings.from_brief, "from_brief", "[from the brief]"),
        ):
            before, after = fragment("figure", macro).split("|")
            marks += [Mark(item.span, before, after, sign) for item in items if item.span]
        return marks

    @cached_property
    def marks(self) -> "list[Mark]":
        """All that is set apart in the text: doubts, bound figures, and charts."""
        return self.marks_for(with_charts=True)

    def marks_for(self, *, with_charts: bool) -> "list[Mark]":
        from nbsubagents.views.text.prose import Mark

        marks = self.doubts
        disputed = (
            {found.first.span for found in self.replication.disputed} if self.replication else set()
        )
        for claim in self.claims:
            for figure in claim.figures:
                held = figure.verdict is Verdict.REPRODUCED
                word = "disputed" if held and figure.span in disputed else figure.verdict
                if not (places := _places_to_mark(figure, word)):
                    continue
                exhibits = self.behind(claim, figure)
                before = fragment("figure", "opening", word)
                after = fragment("figure", "closing", word, exhibits, claim.cautions)
                sign = "" if word == Verdict.REPRODUCED else f"[{word}]"
                if chart := self.outputs.at(figure):  # its name, inside the stars, is a caption
                    places = [(start + 1, end - 1) for start, end in places]
                    before = fragment("outputs", "drawing", chart) * with_charts + before
                marks += [Mark(place, before, after, sign) for place in places]
        return marks

    @property
    def prominent_claims(self) -> list[Claim]:
        """Sentences of the report that simply held are folded away, since the text shows them."""
        return [claim for claim in self.claims if not _simply_held(claim)]

    @property
    def folded_claims(self) -> list[Claim]:
        return [claim for claim in self.claims if _simply_held(claim)]

    @property
    def bound_figures(self) -> int:
        return sum(len(claim.figures) for claim in self.claims)

    @property
    def cautions(self) -> list[str]:
        return list(dict.fromkeys(caution for claim in self.claims for caution in claim.cautions))

    @property
    def recipes(self) -> list[str]:
        return [recipe.code() for recipe in self.run.recipes_of(self.claims)]

    @cached_property
    def made_cell(self) -> str:
        """The code of the variables that were made, for a reader whose own are not known."""
        from nbsubagents.verify.variables_cell import variables_cell

        names = [made.name for made in self.findings.made if not made.problem]
        return variables_cell(self._whole, names, None) if names else ""

    @property
    def insert_arguments(self) -> str:
        commands = ["notebook:insert-cell-below", "notebook:replace-selection"]
        return json.dumps({"commands": commands, "args": {"text": visible(self.made_cell)}})

    @property
    def judgements(self) -> str:
        """A sentence on the parts of the typed result that are the model's opinion, if any are."""
        result, schema = self.run.result, self.run.started.returns
        names = judgements_in(result.value, schema) if result and schema else []
        listed = ", ".join(name.removeprefix("value.") for name in names[:20])
        return f"The model's judgement, which no program checked: {listed}." if names else ""

    @property
    def replication_summary(self) -> str:
        assert self.replication is not None
        found = Counter(figure.outcome for figure in self.replication.figures)
        total = plural(found.total(), "figure")
        text = f"Two independent analyses agree on {found['agreed']} of {total}"
        text += f", and differ on {found['disputed']}" * bool(found["disputed"])
        return f"{text}." + f" The second did not compute {found['unanswered']}." * bool(
            found["unanswered"]
        )


def _places_to_mark(figure: Figure, word: str) -> list[tuple[int, int]]:
    """A figure is marked where it stands. A table is marked in its headings, if it is in doubt."""
    if not figure.span or "\n" not in figure.text:
        return [figure.span] if figure.span else []
    if word == Verdict.REPRODUCED:
        return []
    at, headings = figure.span[0], _HEADING.finditer(figure.text.partition("\n")[0])
    return [(at + heading.start(), at + heading.end()) for heading in headings]


def _simply_held(claim: Claim) -> bool:
    return bool(claim.figures) and claim.verdict is Verdict.REPRODUCED


def _effort(effort: str | None) -> str | None:
    return effort and f"{effort} effort"


def _exit(status: int | None) -> str:
    return "did not finish" if status is None else f"exit {status}"


def _first(lines: list[str], count: int) -> list[str]:
    more = len(lines) - count
    return lines if more <= 0 else [*lines[:count], f"and {more:,} more, in report.actions"]
