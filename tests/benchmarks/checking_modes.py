"""The two modes of the checking benchmark. Each patches the product, for one process only."""

import json
import re
from collections import defaultdict
from contextlib import contextmanager
from unittest.mock import patch

from nbsubagents.runtime.agent import prompt
from nbsubagents.runtime.agent.figure_check import FigureCheck
from nbsubagents.runtime.agent.toolbox import Toolbox
from nbsubagents.schema.report import Findings

_ON_CHECKING = re.compile(r"A program checks your report\..*?(?=Cite `path:line`)", re.DOTALL)


def _require(holds, what):
    if not holds:
        raise RuntimeError(f"The patch for the unchecked mode no longer applies: {what}.")


@contextmanager
def checked():
    """Changes nothing. Gives, by run id, every check of a message, which no journal keeps."""
    checks, judge = defaultdict(list), FigureCheck._judge

    def recording(self, draft, proof, refusal):
        findings = judge(self, draft, proof, refusal)
        check = {
            "message": draft.message,
            "proof": proof and proof.model_dump(mode="json"),
            "findings": findings.model_dump(mode="json"),
            "statements": len(self._session._history.steps),
        }
        checks[self._control.state.id].append(check)
        return findings

    with patch.object(FigureCheck, "_judge", recording):
        yield checks


@contextmanager
def unchecked():
    """No words on checking, no Claim tool and no check. A typed result is still required."""
    system_prompt, descriptions = prompt.system_prompt, Toolbox.descriptions

    def without_the_paragraph(spec, tool_names):
        (block,) = system_prompt(spec, tool_names)
        text, cuts = _ON_CHECKING.subn("", block["text"])
        _require(cuts == 1, "the system prompt has no such paragraph")
        return [block | {"text": text}]

    def without_claim(self):
        offered = descriptions(self)
        kept = [tool for tool in offered if tool["name"] != "Claim"]
        _require(len(kept) < len(offered), "no Claim tool is offered")
        return kept

    async def accept(self, message):
        return Findings(text=message)

    with (
        patch.object(prompt, "system_prompt", without_the_paragraph),
        patch.object(Toolbox, "descriptions", without_claim),
        patch.object(FigureCheck, "check", accept),
    ):
        yield defaultdict(list)


def confirm_unchecked(events):
    """Raises if the product found a way round the patches."""
    sent = json.dumps([event for event in events if event["type"] == "prompted"])
    _require(not re.search(r"\bClaim\b|\]`=|program checks", sent), "the prompt speaks of checking")
    _require(not any(e["type"] in ("proved", "claimed") for e in events), "a report was checked")


MODES = {"checked": checked, "unchecked": unchecked}
