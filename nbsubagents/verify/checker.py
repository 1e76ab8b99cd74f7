"""Checks a claim against its evidence. No model takes part."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from nbsubagents.files.documents import file_digest
from nbsubagents.files.scope import Scope
from nbsubagents.journal.state import RunState
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.report import Claim, Evidence, Verdict
from nbsubagents.schema.text import encodable, one_line
from nbsubagents.verify.english.wording import read
from nbsubagents.verify.evidence.absence import judge_absence
from nbsubagents.verify.evidence.commands import judge_command
from nbsubagents.verify.evidence.computed import judge_code
from nbsubagents.verify.evidence.quotes import judge_quote
from nbsubagents.verify.verdicts import Assessment, unsupported

MAX_TEXT = 2000
MAX_CODE = 20_000


@dataclass(frozen=True)
class Checked:
    claim: Claim
    effects: Effects
    advice: str  # for the agent alone


class ClaimChecker:
    """Checks the claims of one run.

    `run_code` runs a claim's code in a fresh worker, and is None if the agent may not run Python.
    `given` returns everything that the user has written to the agent.
    """

    def __init__(
        self,
        state: RunState,
        scope: Scope,
        run_code: Callable[[str], Awaitable[Json]] | None,
        given: Callable[[], str],
    ) -> None:
        self._state, self._scope, self._run_code, self._given = state, scope, run_code, given

    async def check(self, text: str, evidence: Evidence) -> Checked:
        try:
            _admit(text, evidence)
            seen = await self._observe(evidence.code)
            judged = await asyncio.to_thread(self._judge, text, evidence, seen)
        except ToolError as error:
            judged = unsupported(str(error))
        except RecursionError:
            judged = unsupported("The evidence is nested too deeply to check.")
        finding, _, advice = encodable(judged.detail).partition("\n")
        claim = Claim(
            text=text,
            evidence=evidence,
            verdict=judged.verdict,
            detail=finding,
            value=encodable(judged.value),
            observed=judged.observed,
            stated=judged.stated,
        )
        return Checked(claim, judged.effects, advice)

    async def recheck(self, claim: Claim) -> Claim:
        """Checks the claim against today's data and files. If it no longer holds, it is stale."""
        now = (await self.check(claim.text, claim.evidence)).claim
        verdict, detail = now.verdict, now.detail
        if verdict is Verdict.REPRODUCED and claim.evidence.kind == "command":
            if changed := await asyncio.to_thread(self._changed_file):
                verdict, detail = Verdict.STALE, f"{changed} has changed since the command ran."
        elif verdict is not Verdict.REPRODUCED and claim.verdict in _HELD:
            verdict, detail = Verdict.STALE, _what_changed(claim, now)
        return now.model_copy(update={"number": claim.number, "verdict": verdict, "detail": detail})

    async def _observe(self, code: str | None) -> Json:
        if code is None:
            return {}
        if self._run_code is None:
            raise ToolError("Code is evidence only for an agent that may run Python.")
        return await self._run_code(code)

    def _judge(self, text: str, evidence: Evidence, seen: Json) -> Assessment:
        scope, given = self._scope, read(self._given())
        if evidence.code is not None:
            return judge_code(text, evidence.code, seen, scope, given)
        if evidence.command is not None:
            return judge_command(text, evidence.command, self._state, given)
        if evidence.absent is not None:
            return judge_absence(text, evidence.absent, evidence.source, scope, given)
        pages = {url: page for run in self._state.tree() for url, page in run.fetched_pages.items()}
        return judge_quote(text, evidence.source or "", evidence.quote or "", scope, pages, given)

    def _changed_file(self) -> str | None:
        """A file that the run read or wrote, and that is no longer as the run left it."""
        for file in self._state.finished.files if self._state.finished else []:
            path = self._scope.from_key(file.path)
            if self._scope.contains(path) and file_digest(path) != file.digest:
                return file.path
        return None


_HELD = (Verdict.REPRODUCED, Verdict.STALE)


def _what_changed(then: Claim, now: Claim) -> str:
    if then.evidence.code is not None and now.value not in ("", then.value):
        old, new = one_line(then.value, 200), one_line(now.value, 200)
        return f"The code gave {old}, and now gives {new}."
    return f"This held when it was checked, but no longer does. {now.detail}"


def _admit(text: str, evidence: Evidence) -> None:
    kinds = [evidence.code, evidence.quote, evidence.command, evidence.absent]
    if not text.strip():
        raise ToolError("The claim has no text.")
    if len(text) > MAX_TEXT or any(
        len(part or "") > MAX_CODE for part in (*kinds, evidence.source)
    ):
        raise ToolError(
            f"A claim is at most {MAX_TEXT:,} characters, and its evidence {MAX_CODE:,}.\nSplit it."
        )
    if evidence.kind is None:
        raise ToolError("No evidence was given: code, source and quote, command, or absent.")
    if sum(part is not None for part in kinds) > 1:
        raise ToolError("It has more than one kind of evidence.\nMake a separate claim for each.")
