"""Checks the figures of an agent's final message, and tells the agent which parts to mend."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable

from nbsubagents.briefing.earlier_work import shared_reports_in
from nbsubagents.briefing.messages import Complaint
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.python_session import PythonSession
from nbsubagents.runtime.base.user.approval import Denied
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.judgement import without_judgements
from nbsubagents.schema.recipe import Proof
from nbsubagents.schema.report import Findings, Unchecked, Verdict
from nbsubagents.verify.bound import Draft, Judged, Part, repeats
from nbsubagents.verify.findings import Submission, findings_for
from nbsubagents.verify.made import expression_for, judge_made
from nbsubagents.verify.result_fields import IN_THE_RESULT, ResultFields

# Such a figure stays unchecked, but the report does not go back for it: it may be there to refute.
QUOTED = "it is quoted from a shared report, and was not computed again"
_NO_PYTHON = "A figure can be bound only by an agent that may run Python."


class FigureCheck:
    """`permit` raises `Denied` unless the agent may run the code that it is given."""

    def __init__(
        self,
        control: RunControl,
        spec: AgentSpec,
        session: PythonSession,
        permit: Callable[[str], Awaitable[None]] | None,
    ) -> None:
        self._control, self._spec, self._session, self._permit = control, spec, session, permit
        self.result_fields: ResultFields | None = None
        self._draft = Draft("")
        self._judged = Judged("", [], [], {})
        self._refusal = ""

    @property
    def message(self) -> str:
        """The last message that was checked, as the agent wrote it."""
        return self._draft.message

    def mended(self, reply: str) -> str:
        """The whole message, given a reply that may only mend the last one. Raises `MendError`."""
        return self._draft.mended(reply)

    async def check(self, message: str) -> Findings:
        """Run the recipe behind the message's bindings, once, and judge every figure by it."""
        draft = await asyncio.to_thread(Draft, message, fills_blanks=self._spec.fills_blanks)
        fields, proof, refusal = self.result_fields, None, ""
        expressions = [*draft.expressions, *(fields.expressions if fields else [])]
        if expressions := [*expressions, *map(expression_for, self._spec.brief.make)]:
            try:
                proof = await self._prove(expressions)
            except (Denied, ToolError) as error:
                refusal = f"Its code was not run. {error}"
        return await asyncio.to_thread(self._judge, draft, proof, refusal)

    def without_running(self, message: str) -> Findings:
        """The findings of a run that ended before its message could be checked."""
        return self._judge(Draft(message), None, "The run ended before this could be checked.")

    async def _prove(self, expressions: list[str]) -> Proof:
        if self._permit is None:
            raise Denied(_NO_PYTHON)
        await self._permit(self._session.code_to_prove(expressions))
        self._control.state.live.activity = "checking its figures"
        proof, effects = await self._session.prove(expressions)
        self._control.record(ev.Proved(recipe=proof.recipe, effects=effects))
        return proof

    def _judge(self, draft: Draft, proof: Proof | None, refusal: str) -> Findings:
        control, state = self._control, self._control.state
        self._draft, self._refusal = draft, refusal
        self._judged = draft.judge(proof, refusal=refusal)
        if self.result_fields:
            result_claims, value = self.result_fields.judge(proof, refusal)
        elif state.result_is_from_an_earlier_report and state.result and state.result.expression:
            earlier = state.earlier_findings[-1].claims
            result_claims, value = [c for c in earlier if c.evidence.source == IN_THE_RESULT], None
        else:
            handed_in = state.result.value if state.result else None
            result_claims, value = [], without_judgements(handed_in, state.started.returns or {})
        given = "\n".join([control.users_words(), state.started.brief, *state.told_by("parent")])
        submission = Submission(self._judged, proof, value, result_claims)
        made = [judge_made(name, proof, refusal) for name in self._spec.brief.make]
        findings = findings_for(submission, state, self._spec.scope, given)
        quoted = shared_reports_in(state)
        unchecked = [
            item.model_copy(update={"reason": QUOTED})
            if quoted and item not in self._judged.malformed and repeats(item, quoted)
            else item
            for item in findings.unchecked
        ]
        return findings.model_copy(update={"made": made, "unchecked": unchecked})

    def failing(self, findings: Findings) -> list[Unchecked]:
        """The bound figures that the agent could mend, each with the cause and some advice."""
        if self._refusal:
            return []
        advice = self._judged.advice
        failing = [
            Unchecked(
                text="The table" if "\n" in figure.text else figure.text,
                reason=f"{figure.detail or claim.detail} {advice.get(figure.span or (0, 0), '')}",
                span=figure.span,
            )
            for claim in findings.claims
            for figure in claim.figures
            if figure.verdict is not Verdict.REPRODUCED
            or (not figure.span and claim.verdict is not Verdict.REPRODUCED)
        ]
        return failing + self._judged.malformed

    def not_made(self, findings: Findings) -> list[str]:
        """A sentence for each variable that the agent was asked for and could still make."""
        missing = [made for made in findings.made if made.problem and not self._refusal]
        return [f"`{made.name}` is not rebuilt by your code. {made.problem}" for made in missing]

    def complaints(self, items: list[Unchecked]) -> list[Complaint]:
        """The items, gathered under the numbered parts of the message that they are in."""
        by_part: dict[Part | None, list[Unchecked]] = defaultdict(list)
        for item in sorted(dict.fromkeys(items), key=lambda item: item.span or (-1, -1)):
            by_part[self._draft.part_at(item.span) if item.span else None].append(item)
        return [
            Complaint(part.number, part.text, found) if part else Complaint(None, "", found)
            for part, found in by_part.items()
        ]
