"""The agent loop: ask the model, act on its reply, and know when that is over."""

import time
from dataclasses import dataclass

from nbsubagents.briefing.messages import notice
from nbsubagents.briefing.prompt import text_block
from nbsubagents.journal.state import text_of
from nbsubagents.models.base import Reply
from nbsubagents.runtime.acceptance import Acceptance
from nbsubagents.runtime.budget import LimitReached
from nbsubagents.runtime.caller import Caller
from nbsubagents.runtime.dispatch import Dispatcher, close_open_calls
from nbsubagents.runtime.job import Job
from nbsubagents.runtime.team import Team
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.report import Findings

# With fewer turns than this, none is set aside for a partial report.
_FEWEST_TURNS_FOR_WRAP_UP = 4
_MOST_STUMBLES = 3
_OUTPUT_LIMIT = "Its replies kept running into the output limit, which `max_output_tokens` sets."


@dataclass
class Loop:
    job: Job
    caller: Caller
    dispatcher: Dispatcher
    acceptance: Acceptance
    team: Team
    max_turns: int
    text: str = ""  # the report so far, joined over replies that were cut
    _continues: bool = False
    _paused: bool = False
    _stumbles: int = 0

    async def run(self) -> Findings:
        """The findings of a run that is done. Any other ending is raised."""
        out_of_turns = LimitReached("max_turns", f"It reached its limit of {self.max_turns} turns.")
        reserved = int(self.max_turns >= _FEWEST_TURNS_FOR_WRAP_UP)
        for turns_left in reversed(range(self.max_turns)):
            limit = out_of_turns if turns_left < reserved else None
            if self.caller.context_nearly_full:
                limit = LimitReached("context", "Its context is nearly full.")
            if not self._paused:
                self._read_inbox()
                if limit:
                    self._say("wrap_up")
            is_report = await self._act_on(await self.caller.call())
            if limit:
                raise limit
            if is_report and (findings := await self._conclude(turns_left > reserved, turns_left)):
                return findings
        raise out_of_turns

    async def _act_on(self, reply: Reply) -> bool:
        """Whether the reply is offered as the report."""
        reason = reply.stop_reason
        calls = [block["id"] for block in reply.content if block["type"] == "tool_use"]
        said = text_of(reply.content)
        self.text = self.text + said if self._continues else said.lstrip() or self.text
        whole, was_cut = self._continues or bool(said.strip()), self._continues
        self._continues = reason == "max_tokens" and whole and not calls
        self._paused = reason == "pause_turn" and not calls
        if reason == "refusal":
            raise SubagentsError(f"The model declined to go on. {reply.detail}".strip())
        if reason == "model_context_window_exceeded":
            raise LimitReached("context", "Its context is full.")
        if reason == "tool_use" and calls:
            self._stumbles = 0
            await self.dispatcher.run(calls, reply.unreadable_calls)
            self.acceptance.give_up_if_hopeless()
            if was_cut:
                self._say("start_over")
        elif reason in ("end_turn", "stop_sequence", "tool_use") and not calls:
            if whole or self.team.is_busy():
                self._stumbles = 0
                return True
            self._stumble(SubagentsError("The model ended without writing a report."), "empty")
        elif reason == "max_tokens":
            close_open_calls(self.job, notice("call_cut"))
            limit = LimitReached("max_tokens", _OUTPUT_LIMIT)
            self._stumble(limit, None if calls else "continue")
        elif calls or reason == "schema_enforcement_failed":
            close_open_calls(self.job, notice("call_unexpected"))
            self._stumble(
                SubagentsError(f"The model's replies could not be used ({reason})."), None
            )
        elif not self._paused:
            raise SubagentsError(f"The model stopped for a reason unknown to us: {reason}.")
        return False

    async def _conclude(self, may_send_back: bool, turns_left: int) -> Findings | None:
        if self.team.is_busy() and turns_left:
            await self.team.wait_for_news()
        if self.team.is_busy() or self.job.has_mail:
            return None
        findings = await self.acceptance.judge(self.text.strip(), may_send_back=may_send_back)
        if findings:
            findings = await self.team.review(findings)
        return findings if findings and self.job.close_inbox(only_if_empty=True) else None

    def _stumble(self, giving_up: SubagentsError, advice: str | None) -> None:
        self._stumbles += 1
        if self._stumbles > _MOST_STUMBLES:
            raise giving_up
        if advice:
            self._say(advice)

    def _say(self, name: str) -> None:
        self.job.journal.record(ev.Told(origin="runtime", content=[text_block(notice(name))]))

    def _read_inbox(self) -> None:
        for message in self.job.collect():
            self.job.journal.record(message.model_copy(update={"at": time.time()}))
