"""A run's events as the steps that a person would want to read."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from nbsubagents.journal.state import Call, RunState, text_of
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.text import one_line

_FIRST_STEPS, _LAST_STEPS = 20, 60
_SENDERS = {
    "user": "You",
    "parent": "Its parent",
    "child": "A child",
    "checker": "The checker",
    "hook": "A hook",
    "runtime": "nbsubagents",
}


@dataclass(frozen=True)
class TranscriptLine:
    who: str  # a speaker or a tool; empty for a gap
    summary: str
    given: str = ""  # the whole message, or the tool's input
    output: str = ""
    outcome: str = ""  # for a tool: ok, error, denied or unfinished


def transcript(run: RunState) -> list[TranscriptLine]:
    """Bounded, because it is saved with the notebook."""
    steps = [step for event in list(run.events) for step in _steps(event, run)]
    left_out = len(steps) - _FIRST_STEPS - _LAST_STEPS
    if left_out > 1:
        gap = TranscriptLine(
            "", f"{left_out:,} steps left out; run.to_notebook(path) writes them all"
        )
        steps[_FIRST_STEPS:-_LAST_STEPS] = [gap]
    return steps


def latest_steps(run: RunState, count: int) -> list[TranscriptLine]:
    steps: list[TranscriptLine] = []
    for event in reversed(list(run.events)):
        steps[:0] = (step for step in _steps(event, run) if step.outcome != "unfinished")
        if len(steps) >= count:
            break
    return steps[-count:]


def _steps(event: ev.Event, run: RunState) -> Iterator[TranscriptLine]:
    if isinstance(event, ev.Told) and event.origin != "brief":
        yield _message(_SENDERS[event.origin], event.text or text_of(event.content))
    elif isinstance(event, ev.Compacted):
        yield TranscriptLine("Compacted", event.summary, event.hand_over or event.summary)
    elif isinstance(event, ev.Replied):
        if said := text_of(event.content).strip():
            yield _message("Said", said)
        for block in event.content:
            if block["type"] == "tool_use" and (call := run.calls.get(block["id"])):
                yield _call(call)
            elif block["type"] == "server_tool_use":
                given = _json(block["input"])
                yield TranscriptLine(block["name"], one_line(given, 120), given, outcome="ok")


def _message(who: str, text: str) -> TranscriptLine:
    # The tag around a child's report is for the model.
    return TranscriptLine(who, one_line(re.sub(r"^<agent-report .*", "", text), 120), text)


def _call(call: Call) -> TranscriptLine:
    code = call.input.get({"Python": "code", "Bash": "command", "SQL": "query"}.get(call.tool, ""))
    return TranscriptLine(
        who=call.tool,
        summary=call.summary.removeprefix(call.tool)[1:-1],
        given=code if isinstance(code, str) else _json(call.input),
        output=call.output,
        outcome=call.result.outcome if call.result else "unfinished",
    )


def _json(given: Json) -> str:
    return json.dumps(given, indent=2, ensure_ascii=False)
