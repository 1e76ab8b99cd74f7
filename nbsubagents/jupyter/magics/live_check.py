"""`%agents doctor --live`: one short run on the user's endpoint, and what it shows of each feature.

It uses only the public API, so it tries what a user's own code would get.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import jinja2

from nbsubagents import AgentDefinition, InputError, Run, RunError, Subagents, Usage

DOLLARS = 0.05
TOKENS = 40_000  # the only cap where the model's price is unknown
REPLY_TOKENS = 1_000  # a cap can be passed by one reply, so replies are kept short
SECONDS = 300.0
_TURNS = 6
_LONGEST_UNCACHED_PROMPT = 4_096  # in tokens; no Claude model needs more before it caches
_RAIN = [3.5, 0.0, 12.25, 7.0, 0.5, 18.0, 6.5]
_FOLLOW_UP = "Reply with the one word: ready. Use no tool."
_PLANNED_ERROR = "on purpose"
_NOT_CARRIED_OVER = ("root", "additional_dirs", "plugin_dirs", "cluster")
_AGENT = AgentDefinition(
    name="doctor",
    description="Tries the endpoint.",
    prompt="Follow the brief exactly, in as few words as you can.",
    tools=["Python"],
    model="inherit",
    omit_claude_md=True,
)

Event = dict[str, Any]
Finding = tuple[Literal["ok", "FAILED", "not tried", "unknown"], str]
CHECKS = ("Tool call", "Plot", "Failing call", "Checked figure", "Cache hit", "Resume")


@dataclass
class LiveCheck:
    findings: dict[str, Finding]  # by the names in CHECKS
    usage: Usage = field(default_factory=Usage)
    notes: list[str] = field(default_factory=list)


def check_endpoint(agents: Subagents) -> LiveCheck:
    """Run in a temporary project, with the model, endpoint and rules that `agents` has."""
    if not isinstance(agents.model, str) or agents.model == "human":
        return _not_started("The setting `model` is a script or a person, so there is no endpoint.")
    if agents.replay == "only":
        return _not_started('The setting `replay` is "only", which forbids calling a model.')
    settings = {
        name: value
        for name, value in agents.trait_values(config=True).items()
        if name not in _NOT_CARRIED_OVER
    }
    settings |= {
        "replay": "off",
        "budget": min(agents.budget or DOLLARS, DOLLARS),
        "token_budget": min(agents.token_budget or TOKENS, TOKENS),
        "endpoints": {
            name: _with_short_replies(entry) if isinstance(entry, Mapping) else entry
            for name, entry in agents.endpoints.items()
        },
    }
    settings = _with_short_replies(settings)
    with TemporaryDirectory() as folder, Subagents(root=folder, **settings) as trial:
        trial.runs.resources.ledger = agents.runs.resources.ledger  # the user pays for this too
        try:
            return _run_trial(trial, plots=find_spec("matplotlib") is not None)
        except InputError as error:
            return _not_started(str(error))


def _with_short_replies(settings: Mapping[str, Any]) -> dict[str, Any]:
    given = settings.get("max_output_tokens")
    shorter = isinstance(given, int) and given < REPLY_TOKENS
    return {**settings, "max_output_tokens": given if shorter else REPLY_TOKENS}


def _not_started(reason: str) -> LiveCheck:
    return LiveCheck(dict.fromkeys(CHECKS, ("not tried", "")), notes=[reason])


def _run_trial(trial: Subagents, *, plots: bool) -> LiveCheck:
    run = _ask(trial, plots=plots)
    if not _replies(run.events) and "`prices`" in (run.error or ""):
        trial.budget = None  # with no price, the run was refused before any request
        run = _ask(trial, plots=plots)
    notes = [e["text"] for e in run.events if e["type"] == "noted" and _is_warning(e)]
    if not _replies(run.events):
        findings: dict[str, Finding] = dict.fromkeys(CHECKS, ("not tried", ""))
        findings["Tool call"] = ("FAILED", f"The endpoint gave no reply. {run.error}")
        return LiveCheck(findings, run.usage, notes)
    calls = _Calls(run)
    findings = {
        "Tool call": calls.tool_call(),
        "Plot": calls.plot() if plots else ("not tried", "matplotlib is not installed."),
        "Failing call": calls.failing_call(),
        "Checked figure": calls.checked_figure(),
        "Resume": _resume(trial, run),
        "Cache hit": _cache_hit(run),
    }
    return LiveCheck({name: findings[name] for name in CHECKS}, run.usage, notes)


def _ask(trial: Subagents, *, plots: bool) -> Run:
    template = Path(__file__).with_suffix(".md").read_text(encoding="utf-8")
    brief = jinja2.Template(template, trim_blocks=True).render(plots=plots)
    run = trial.spawn(brief, _AGENT, share={"rain": _RAIN}, max_turns=_TURNS, timeout=SECONDS)
    with suppress(RunError):
        run.wait()
    return run


class _Calls:
    """The Python calls of the run before its follow-up, and what became of them."""

    def __init__(self, run: Run) -> None:
        self._events, self._report, self._error = run.events, run.report, run.error
        self._ran_out = _ran_out(self._events)
        python = {
            block["id"]
            for reply in _replies(self._events)
            for block in reply["content"]
            if block["type"] == "tool_use" and block["name"] == "Python"
        }
        finished = (event for event in self._events if event["type"] == "tool_finished")
        self._results = [event for event in finished if event["call"] in python]

    def tool_call(self) -> Finding:
        if self._having("ok"):
            return "ok", "The model called Python, and the code ran."
        if denied := self._having("denied"):
            return "ok", f"The model called Python, but the code did not run. {_text(denied[0])}"
        if self._results:
            return "FAILED", f"The call failed: {_text(self._results[0])}"
        said = self._report.text[:120] if self._report else ""
        cause = f"It wrote {said!r}." if said else self._error
        return "FAILED", f"Python was not called, or the server lost the call. {cause}"

    def plot(self) -> Finding:
        for result in self._having("ok"):
            if any(block["type"] == "image" for block in result["content"]):
                return self._taken(result, "a result with an image")
        return self._missing("No call drew a plot.")

    def failing_call(self) -> Finding:
        for result in self._having("error"):
            if _PLANNED_ERROR in _text(result, whole=True):
                return self._taken(result, "the result of code that raised an error")
        return self._missing("The model did not run the code that fails.")

    def checked_figure(self) -> Finding:
        claims = self._report.claims if self._report else []
        for claim in claims:
            if claim.verdict == "reproduced":
                return "ok", f"A program reproduced: {claim.text}"
        if claims and not self._having("denied"):
            return "FAILED", f"“{claims[-1].text}” is {claims[-1].verdict}. {claims[-1].detail}"
        return self._missing("The model backed no figure.")

    def _having(self, outcome: str) -> list[Event]:
        return [result for result in self._results if result.get("outcome", "ok") == outcome]

    def _taken(self, result: Event, what: str) -> Finding:
        if _replies(self._events[self._events.index(result) :]):
            return "ok", f"The endpoint took {what}."
        if self._ran_out:
            return "not tried", str(self._error)
        return "FAILED", f"No reply came to {what}. {self._error}"

    def _missing(self, what: str) -> Finding:
        if not self._having("ok"):
            return "not tried", "It needs code that runs."
        if self._error:
            return (
                "not tried",
                f"The run ended first. {self._error if self._ran_out else ''}".strip(),
            )
        return "FAILED", what


def _resume(trial: Subagents, run: Run) -> Finding:
    # A follow-up has a budget of its own, so it is given only what is left.
    tokens = (trial.token_budget or TOKENS) - run.usage.total_tokens
    dollars = None if trial.budget is None else trial.budget - (run.usage.cost or 0)
    if tokens <= 0 or (dollars is not None and dollars <= 0):
        return "not tried", "The budget is spent. A cheaper `model` would get further."
    trial.token_budget, trial.budget = tokens, dollars
    before = len(run.events)
    with suppress(RunError):
        run.tell(_FOLLOW_UP).wait()
    if _replies(run.events[before:]):
        return "ok", "The endpoint took the whole history again, and the model replied."
    return "FAILED", f"No reply came to a follow-up. {run.error}"


def _cache_hit(run: Run) -> Finding:
    usage, prompts = run.usage, [Usage(**r["usage"]).prompt_tokens for r in _replies(run.events)]
    if usage.cache_read_tokens:
        return "ok", f"{usage.cache_read_tokens:,} of {usage.prompt_tokens:,} prompt tokens."
    if len(prompts) < 2:
        return "not tried", "It needs a second request."
    if usage.cache_write_tokens:
        return "FAILED", "The cache was written and never read. A gateway may be changing requests."
    if not usage.prompt_tokens:
        return "FAILED", "The endpoint reports no token counts, so budgets cannot hold either."
    if max(prompts[:-1]) < _LONGEST_UNCACHED_PROMPT:
        return "unknown", (
            f"No cache use was reported. Either the server reports none, or {max(prompts):,} "
            "tokens are too few for this model to cache."
        )
    return "FAILED", "No cache use was reported, so every turn may be paid for in full."


def _replies(events: list[Event]) -> list[Event]:
    return [e for e in events if e["type"] == "replied" and e["stop_reason"] != "broken"]


def _ran_out(events: list[Event]) -> bool:
    return any(event.get("limit") in ("budget", "token_budget") for event in events)


def _is_warning(note: Event) -> bool:
    return bool(note.get("level", "warning") == "warning")


def _text(result: Event, *, whole: bool = False) -> str:
    text = " ".join(block["text"] for block in result["content"] if block["type"] == "text")
    return text if whole else " ".join(text.split())[-300:]
