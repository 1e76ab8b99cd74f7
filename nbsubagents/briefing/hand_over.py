"""The request for a hand-over, and the fresh history that is built around the answer.

The latest exchange is not handed over but carried over: the agent reads each result in a turn in
which it can act on it, and the request for a hand-over is hardly longer than one that was taken.
"""

import json
from collections.abc import Iterator
from itertools import takewhile

from nbsubagents.briefing.messages import inert, notice, render
from nbsubagents.briefing.prompt import text_block
from nbsubagents.journal.fitting import cut_text, tokens_in
from nbsubagents.journal.history import brief_blocks
from nbsubagents.journal.state import RunState, text_of
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.report import Status

_FEWEST_WORDS, _MOST_WORDS = 150, 2000
_CALLS_LISTED = 60


class HandOver:
    """`room` is what the window has left, in tokens, after the system prompt and the brief."""

    def __init__(self, state: RunState, messages: list[Json], room: int) -> None:
        self._state, self._room = state, room
        is_paused = messages[-1]["role"] == "assistant"
        self._read = messages if is_paused else messages[:-1]
        self._unread: list[Json] = [] if is_paused else messages[-1]["content"]

    def request(self) -> list[Json]:
        """The messages that ask for a hand-over. They begin as the last request did."""
        later = [text_block(notice("result_follows"))]
        results = [
            {"type": "tool_result", "tool_use_id": block["tool_use_id"], "content": later}
            for block in self._unread
            if block["type"] == "tool_result"
        ]
        words = min(max(self._room // 1600 * 50, _FEWEST_WORDS), _MOST_WORDS)
        has_python = "Python" in self._state.started.tool_names
        asking = text_block(render("hand_over", words=words, has_python=has_python))
        return [*self._read, _message("user", [*results, asking])]

    def stand_in(self) -> str:
        """What the journal can say in place of a hand-over that the model did not write."""
        state = self._state
        earlier = [e.hand_over for e in state.events if isinstance(e, ev.Compacted) and e.hand_over]
        calls = [call.summary for call in state.calls.values()][-_CALLS_LISTED:]
        kept = earlier[-1].partition(notice("no_hand_over"))[0] if earlier else ""
        return "\n".join([kept, notice("no_hand_over"), *calls]).strip()

    def fresh_history(self, text: str) -> list[Json]:
        """The hand-over stays the agent's own message, so that it gains no authority."""
        brief = [block for block in brief_blocks(self._state) if block not in self._unread]
        own = text_block(cut_text(f"{notice('hand_over_title')}\n\n{text}", self._room // 4))
        reminders = [self._standing(), *self._messages(), *self._report_being_mended()]
        opening = [_message("user", brief), _message("assistant", [own])]
        if said := self._latest_reply():
            latest = [_message("assistant", said), _message("user", self._unread)]
            return [*opening, _message("user", reminders), *latest]
        return [*opening, _message("user", [*reminders, *self._unread])]

    def _latest_reply(self) -> list[Json]:
        """Its words and calls. Its thinking is signed over the old history, and cannot come."""
        blocks = self._read[-1]["content"] if self._unread else []
        words = text_of(blocks)
        calls = [block for block in blocks if block["type"] == "tool_use"]
        return [text_block(words), *calls] if words.strip() else calls

    def _standing(self) -> Json:
        state = self._state
        endings = [event.status for event in state.events if isinstance(event, ev.Finished)]
        result = json.dumps(state.result.value, ensure_ascii=False) if state.result else None
        text = render(
            "handed_over",
            has_reported=Status.DONE in endings,
            claims=state.made_claims,
            result=result and cut_text(result, self._room // 20),
            children=state.children,
        )
        return text_block(cut_text(text, max(self._room // 6, 200)))

    def _messages(self) -> list[Json]:
        """What people and start hooks have said, word for word. The newest have the first claim."""
        state, blocks, room = self._state, list[Json](), self._room // 6
        before_work = list(takewhile(lambda e: not isinstance(e, ev.Replied), state.events))
        for event in reversed(state.events):
            if not isinstance(event, ev.Told) or event.content[0] in self._unread or room <= 0:
                continue
            is_greeting = event.origin == "hook" and event in before_work
            if event.origin in ("user", "parent") or is_greeting:
                said = "\n".join(block.get("text", "") for block in event.content)
                blocks.insert(0, text_block(cut_text(said, room)))
                room -= tokens_in(said)
        return [text_block(notice("earlier_messages")), *blocks] if blocks else []

    def _report_being_mended(self) -> list[Json]:
        """The report and the complaints about it, whose numbered parts a mend refers to."""
        rounds = list(_returned_reports(self._state))
        if rounds and rounds[-1][1].content[0] in self._unread:
            last, _ = rounds.pop()  # the latest exchange has this round
            if "<fix" not in last:
                return []
        wholes = [place for place, (report, _) in enumerate(rounds) if "<fix" not in report]
        text = "\n\n".join(
            f"You sent this as your report:\n<report>\n{inert(report)}\n</report>\n"
            + text_of(answer.content)
            for report, answer in rounds[max(wholes, default=0) :]
        )
        return [text_block(cut_text(text, self._room // 4))] if text else []


def _returned_reports(state: RunState) -> Iterator[tuple[str, ev.Told]]:
    """Each report that was sent back since the run last ended, with the message that did so."""
    latest = takewhile(lambda event: not isinstance(event, ev.Finished), reversed(state.events))
    report, was_cut = "", False
    for event in reversed(list(latest)):
        if isinstance(event, ev.Replied) and event.content:
            report = (report if was_cut else "") + text_of(event.content)
            was_cut = event.stop_reason in ("max_tokens", "model_context_window_exceeded")
        elif isinstance(event, ev.Told) and event.origin in ("checker", "hook") and report:
            yield report, event


def _message(role: str, content: list[Json]) -> Json:
    return {"role": role, "content": content}
