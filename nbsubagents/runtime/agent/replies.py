"""What each of the model's replies means: run tools, take it as the report, or ask again."""

from typing import Literal

from nbsubagents.briefing.messages import notice
from nbsubagents.journal.state import text_of
from nbsubagents.models.base import Reply
from nbsubagents.runtime.agent import prompt
from nbsubagents.runtime.base.budget import LimitReached
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.schema.errors import SubagentsError

_MOST_STUMBLES = 3
# For each way in which a reply is cut off: the limit, and the error if it keeps happening.
_CUT_OFF = {
    "max_tokens": (
        "max_tokens",
        "Its replies kept running into the output limit, which `max_output_tokens` sets.",
    ),
    "model_context_window_exceeded": (
        "context",
        "Its context is full: its replies kept running into the end of the window.",
    ),
}


class Replies:
    def __init__(self, control: RunControl) -> None:
        self.is_paused = False  # the API's own tools are at work, so nothing may be added
        self.is_report = False  # the last reply was offered as the report
        self._control = control
        self._text = ""
        self._continues = False  # the last reply was cut off, and the next one finishes it
        self._was_cut = False
        self._stumbles = 0

    @property
    def text(self) -> str:
        """The report so far, joined over replies that were cut off."""
        return self._text.strip()

    def read(self, reply: Reply, *, awaits_children: bool) -> Literal["run tools", "report", "ask"]:
        """The agent's next step. A reply that ends the run raises the reason."""
        reason, calls, said = reply.stop_reason, reply.call_ids, text_of(reply.content)
        self._text = self._text + said if self._continues else said.lstrip() or self._text
        has_words, self._was_cut = self._continues or bool(said.strip()), self._continues
        self._continues = reason in _CUT_OFF and has_words and not calls
        self.is_paused = reason == "pause_turn" and not calls
        if reason == "refusal":
            raise SubagentsError(f"The model declined to go on. {reply.detail}".strip())
        is_whole = reason in ("end_turn", "stop_sequence", "tool_use") and not calls
        self.is_report = is_whole and (has_words or awaits_children)
        if self.is_report or (reason == "tool_use" and calls):
            self._stumbles = 0
            return "run tools" if calls else "report"
        if is_whole:
            self._stumble(SubagentsError("The model ended without writing a report."), "empty")
        elif reason in _CUT_OFF:
            prompt.close_open_calls(self._control, notice("call_cut"))
            self._stumble(LimitReached(*_CUT_OFF[reason]), None if calls else "continue")
        elif calls or reason == "schema_enforcement_failed":
            prompt.close_open_calls(self._control, notice("call_unexpected"))
            self._stumble(SubagentsError(f"The model's replies could not be used ({reason})."))
        elif not self.is_paused:
            raise SubagentsError(f"The model stopped for a reason unknown to us: {reason}.")
        return "ask"

    def read_unfinished(self, said: str) -> None:
        """Take the words of a reply that the end of the run cut short."""
        self._text = f"{self._text if self._continues else ''}{said} …"

    def after_tools(self) -> None:
        if self._was_cut:
            prompt.tell(self._control, notice("start_over"))

    def _stumble(self, giving_up: SubagentsError, advice: str | None = None) -> None:
        self._stumbles += 1
        if self._stumbles > _MOST_STUMBLES:
            raise giving_up
        if advice:
            prompt.tell(self._control, notice(advice))
