"""A run's state, folded from its events. Cards, trees, costs and history all read this."""

from __future__ import annotations

import copy
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects
from nbsubagents.schema.question import Question
from nbsubagents.schema.recipe import Recipe, SentQuery
from nbsubagents.schema.report import Actions, Claim, Findings, Status, Verdict
from nbsubagents.schema.text import estimate_tokens, one_line
from nbsubagents.schema.usage import Usage

_MAIN_INPUTS = (
    *("command", "file_path", "notebook_path", "pattern", "description", "text", "code", "query"),
)


def text_of(blocks: list[Json]) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")


@dataclass
class Call:
    id: str
    tool: str
    input: Json
    started: float | None = None
    result: ev.ToolFinished | None = None

    @property
    def summary(self) -> str:
        main = next(
            (self.input[key] for key in (*_MAIN_INPUTS, *self.input) if key in self.input), ""
        )
        return f"{self.tool}({one_line(str(main), 70)})" if main else self.tool

    @property
    def complaint(self) -> str:
        """The line that says what went wrong: a traceback's last, or a child's report's first."""
        lines = self.output.strip().splitlines() or [""]
        is_report = lines[0].startswith("<agent-report") and len(lines) > 1
        return one_line(lines[1 if is_report else -1], 300)

    @property
    def output(self) -> str:
        return text_of(self.result.content) if self.result else ""


@dataclass
class Live:
    """What is happening this moment. It is not recorded."""

    queued: bool = True
    activity: str = ""  # for example "thinking" or "rate limited; next try in 8 s"
    streamed: str = ""  # the end of the text now arriving
    questions: list[Question] = field(default_factory=list)
    # What `verify` last made of each claim, by the claim's number and text.
    rechecked: dict[tuple[int, str], Claim] = field(default_factory=dict)

    def gone_stale(self, claim: Claim) -> Claim | None:
        later = self.rechecked.get((claim.number, claim.text))
        return later if later and later.verdict is Verdict.STALE else None


class RunState:
    """Written on the runtime's thread and read from any; readers copy before they iterate."""

    def __init__(self, started: ev.Started) -> None:
        self.started = started
        self.events: list[ev.Event] = [started]
        self.prompt: ev.Prompted | None = None
        self.finished: ev.Finished | None = None
        self.calls: dict[str, Call] = {}
        self.made_claims: list[Claim] = []  # those of the Claim tool that stand
        self.recipes: dict[str, Recipe] = {}
        self.claims_made = 0
        self.result: ev.Resulted | None = None
        self.notes: list[ev.Noted] = []
        self.own_usage = Usage()
        self.paid: tuple[ev.Replied, ...] = ()  # the replies that did not come from the store
        self.turns = 0
        self.latest_message: str | None = None  # from the user or a parent, after the brief
        self.turns_before_message = 0
        self.last_words = ""
        self.children: list[RunState] = []
        self.live = Live()
        self.replayed = False

    def apply(self, event: ev.Event) -> None:
        self.events.append(event)
        match event:
            case ev.Prompted():
                self.prompt = event
            case ev.Resumed():
                self.finished = None
            case ev.Told(origin="user" | "parent"):
                self.latest_message, self.turns_before_message = event.text, self.turns
            case ev.Replied():
                self._apply_reply(event)
            case ev.ToolStarted():
                self.calls[event.call].started = event.at
            case ev.ToolFinished():
                self.calls[event.call].result = event
            case ev.Claimed():
                kept = [claim for claim in self.made_claims if claim.number != event.replaces]
                self.made_claims = sorted([*kept, event.claim], key=lambda claim: claim.number)
                self.claims_made = max(self.claims_made, event.claim.number)
            case ev.Resulted():
                self.result = event
            case ev.Noted():
                self.notes.append(event)
            case ev.Proved():
                self.recipes[event.recipe.id] = event.recipe
            case ev.Finished() | ev.Appraised():
                self._apply_ending(event)

    def apply_stored(self, event: ev.Event) -> None:
        """Apply an event that was paid for when it was first recorded."""
        paid = self.paid
        self.apply(event)
        self.paid = paid

    def _apply_ending(self, event: ev.Finished | ev.Appraised) -> None:
        if isinstance(event, ev.Finished):
            self.finished = event
        elif self.finished:
            added = {
                name: look for name in ("review", "replication") if (look := getattr(event, name))
            }
            findings = self.findings.model_copy(update=added)
            self.finished = self.finished.model_copy(update={"findings": findings})

    def _apply_reply(self, reply: ev.Replied) -> None:
        self.own_usage += reply.usage
        self.paid += (reply,)
        self.turns += bool(reply.content)
        self.last_words = text_of(reply.content).strip() or self.last_words
        for block in reply.content:
            if block["type"] == "tool_use":
                self.calls[block["id"]] = Call(block["id"], block["name"], block["input"])

    def as_it_is(self) -> RunState:
        """A copy that later events do not change."""
        frozen = copy.copy(self)
        frozen.events, frozen.notes = list(self.events), list(self.notes)
        frozen.calls = dict(self.calls)
        frozen.children = [child.as_it_is() for child in list(self.children)]
        return frozen

    def as_replayed(self) -> RunState:
        """A copy for showing this work again, at no cost."""
        again = self.as_it_is()
        for run in again.tree():
            run.replayed, run.paid = True, ()
        return again

    @property
    def id(self) -> str:
        return self.started.id

    @property
    def label(self) -> str:
        return self.started.name or self.started.description

    @property
    def shared(self) -> list[ev.SharedVariable]:
        """The variables of its launch, and those that came with a follow-up."""
        later = [e.shared for e in list(self.events) if isinstance(e, ev.Told) and e.shared]
        return list({v.name: v for given in (self.started.shared, *later) for v in given}.values())

    @property
    def status(self) -> Status:
        if finished := self.finished:
            return finished.status
        if self.live.questions:
            return Status.WAITING
        return Status.QUEUED if self.live.queued else Status.RUNNING

    @property
    def findings(self) -> Findings:
        finished = self.finished
        return finished.findings if finished else Findings()

    @property
    def earlier_findings(self) -> list[Findings]:
        """The reports that the run has ended with so far, oldest first."""
        return [event.findings for event in list(self.events) if isinstance(event, ev.Finished)]

    @property
    def result_is_from_an_earlier_report(self) -> bool:
        kinds = [type(e) for e in list(self.events) if isinstance(e, ev.Resulted | ev.Finished)]
        return ev.Resulted in kinds and kinds[-1] is ev.Finished

    @property
    def claims(self) -> list[Claim]:
        """Those made with the Claim tool, and then the report's sentences with bound figures."""
        return [*self.made_claims, *self.findings.claims]

    def recipe_of(self, claim: Claim) -> Recipe:
        """A claim that was taken over from a child has its recipe in that child's journal."""
        key = claim.evidence.recipe or ""
        return next((run.recipes[key] for run in self.tree() if key in run.recipes), Recipe())

    def recipes_of(self, claims: Iterable[Claim]) -> list[Recipe]:
        by_id = {claim.evidence.recipe: claim for claim in claims if claim.figures}
        return [recipe for claim in by_id.values() if (recipe := self.recipe_of(claim)).steps]

    def with_code(self, claims: Iterable[Claim]) -> list[Claim]:
        """The claims, with the code of each figure's recipe filled in."""

        def filled(claim: Claim) -> Claim:
            recipe = self.recipe_of(claim)
            figures = [f.model_copy(update={"recipe": recipe.code(f.steps)}) for f in claim.figures]
            return claim.model_copy(update={"figures": figures})

        return [filled(claim) if claim.figures else claim for claim in claims]

    @property
    def ok(self) -> bool:
        return self.is_ok_with(self.claims)

    def is_ok_with(self, claims: list[Claim]) -> bool:
        findings = self.findings
        return (
            self.status is Status.DONE
            and (findings.mended.ran if findings.mended else bool(claims or findings.made))
            and not any(made.problem for made in findings.made)
            and all(claim.verdict is Verdict.REPRODUCED for claim in claims)
            and not findings.unchecked
            and not findings.failures
        )

    @property
    def spans(self) -> list[tuple[float, float]]:
        """When the run was active: one span, and one more for each time it was resumed."""
        spans: list[tuple[float, float]] = []
        begun: float | None = None
        for event in list(self.events):
            if isinstance(event, ev.Started | ev.Resumed):
                begun = event.at
            elif isinstance(event, ev.Finished) and begun is not None:
                spans.append((begun, event.at))
                begun = None
        return spans if begun is None else [*spans, (begun, time.time())]

    @property
    def elapsed(self) -> float:
        return sum(end - start for start, end in self.spans)

    def told_by(self, origin: str) -> list[str]:
        """The messages that the run had from the "user" or a "parent", as they were given."""
        return [e.text for e in list(self.events) if isinstance(e, ev.Told) and e.origin == origin]

    def tree(self) -> Iterator[RunState]:
        yield self
        for child in list(self.children):
            yield from child.tree()

    @property
    def usage(self) -> Usage:
        return sum((child.usage for child in list(self.children)), self.own_usage)

    @property
    def returned_tokens(self) -> int:
        """An estimate of what the run handed back."""
        return estimate_tokens(
            self.findings.text + "".join(claim.text for claim in self.made_claims)
        )

    def tree_calls(self) -> list[Call]:
        """The finished calls of this run and its descendants, in the order they finished."""
        calls = [call for run in self.tree() for call in list(run.calls.values()) if call.result]
        return sorted(calls, key=lambda call: call.result.at if call.result else 0)

    @property
    def recorded_values(self) -> dict[str, ev.StoredValue]:
        """What the user's tools and the queries returned, anywhere in this run's tree."""
        results = [call.result for call in self.tree_calls() if call.result]
        return {name: value for result in results for name, value in result.recorded.items()}

    @property
    def queries(self) -> list[SentQuery]:
        """The queries that were answered, anywhere in this run's tree."""
        return [effects.query for effects in self.tree_effects() if effects.query]

    def queries_named_in(self, code: str) -> list[SentQuery]:
        """The latest query behind each variable that a claim's code names."""
        latest, words = {query.into: query for query in self.queries}, re.findall(r"\w+", code)
        return [query for name, query in latest.items() if name in words]

    @property
    def copied_variables(self) -> list[str]:
        """The shared variables that a worker had copies of, which is all but the databases."""
        return [v.name for v in self.shared if v.name.isidentifier() and not v.database]

    @property
    def untracked_databases(self) -> list[str]:
        """Those of which a replay cannot tell whether they would answer as they did."""
        names = [v.name for v in self.shared if v.database == "untracked"]
        return sorted({*names, *(q.connection for q in self.queries if not q.is_tracked)})

    def tree_effects(self) -> list[Effects]:
        return [c.result.effects for c in self.tree_calls() if c.result and c.result.effects]

    @property
    def actions(self) -> Actions:
        effects = self.tree_effects()

        def ended(outcome: str) -> list[str]:
            return [
                f"{call.summary}: {call.complaint}"
                for call in self.tree_calls()
                if call.result and call.result.outcome == outcome
                if not (call.result.effects and call.result.effects.command)  # listed as commands
            ]

        return Actions(
            files_read=list(dict.fromkeys(r.path for e in effects for r in e.reads if r.digest)),
            files_changed=list(dict.fromkeys(c.path for e in effects for c in e.changes)),
            commands=[e.command for e in effects if e.command],
            denied=ended("denied"),
            errors=ended("error"),
        )

    @property
    def untracked(self) -> list[str]:
        """The kinds of input that a replay cannot check."""
        kinds = {str(effects.untracked) for effects in self.tree_effects() if effects.untracked}
        proofs = [e for run in self.tree() for e in list(run.events) if isinstance(e, ev.Proved)]
        for effects in (*self.tree_effects(), *(proof.effects for proof in proofs)):
            kinds.update(effects.blind_spots)
        if any(self._server_blocks(run) for run in self.tree()):
            kinds.add("web")
        return sorted(kinds)

    @staticmethod
    def _server_blocks(run: RunState) -> list[Json]:
        replies = [event for event in list(run.events) if isinstance(event, ev.Replied)]
        return [b for r in replies for b in r.content if b["type"].endswith("_tool_result")]

    @property
    def fetched_pages(self) -> dict[str, str]:
        """The text of each page that the API fetched for this run, by URL."""
        results = [block["content"] for block in self._server_blocks(self)]
        return {
            result["url"]: result["content"]["source"]["data"]
            for result in results
            if isinstance(result, dict)
            and result.get("type") == "web_fetch_result"
            and result["content"]["source"]["type"] == "text"
        }

    @property
    def used_no_tool(self) -> bool:
        """Whether the report rests on nothing but the model's own words."""
        worked = any(
            call.result and call.result.outcome != "denied" and call.tool not in ("Claim", "Result")
            for call in list(self.calls.values())
        )
        checked = any(claim.verdict is not Verdict.UNSUPPORTED for claim in self.claims)
        checked |= bool(self.findings.mended and self.findings.mended.ran)
        return not (worked or checked or self._server_blocks(self))

    @property
    def plots(self) -> list[str]:
        """Base64 PNGs of the figures that this run's Python calls drew."""
        return [
            block["source"]["data"]
            for call in list(self.calls.values())
            if call.tool == "Python" and call.result
            for block in call.result.content
            if block["type"] == "image"
        ]
