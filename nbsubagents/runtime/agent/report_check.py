"""Whether a report can stand, or goes back to its author."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress

from nbsubagents.briefing.messages import feedback, notice
from nbsubagents.guards.hooks.runner import Hooks
from nbsubagents.runtime.agent.cell_check import CellCheck
from nbsubagents.runtime.agent.figure_check import QUOTED, FigureCheck
from nbsubagents.runtime.agent.prompt import tell
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.python_session import PythonSession
from nbsubagents.runtime.report.report import Report
from nbsubagents.runtime.report.user_checks import failed_checks
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.judgement import without_judgements
from nbsubagents.schema.report import Findings, Verdict
from nbsubagents.tools.result import Result
from nbsubagents.tools.row_result import RowResult
from nbsubagents.verify.audit import count_words
from nbsubagents.verify.bound import MendError
from nbsubagents.verify.checker import ClaimChecker
from nbsubagents.verify.result_fields import ResultFields

_MOST_RETURNS = {"failure": 2, "figure": 2, "unchecked": 1, "mend": 2, "hook": 8}


class NoResult(SubagentsError):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings.failures[0])
        self.findings = findings


class ReportCheck:
    """`permit` says whether the agent may run some Python. It is None if it has no such tool."""

    def __init__(
        self,
        control: RunControl,
        spec: AgentSpec,
        session: PythonSession,
        permit: Callable[[str], Awaitable[None]] | None,
        hooks: Hooks | None,
    ) -> None:
        self._control, self._spec, self._session = control, spec, session
        self._permit, self._hooks = permit, hooks
        self._figures = FigureCheck(control, spec, session, permit)
        self._cell = CellCheck(control, session, permit)
        self._sent_back: Findings | None = None  # the last report, while the agent mends it
        self._last_reply = ""
        self._returns: Counter[str] = Counter()  # how often it has gone back, for each cause
        self._invalid_results: list[str] = []
        self._result_access: Json = {}
        self._rows: RowResult | None = None

    def result_tool(self) -> Result | RowResult | None:
        if (result_type := self._spec.result_type) is None:
            return None
        control = self._control
        if count := len(control.state.started.rows):
            self._rows = RowResult(result_type, count, control.state.result, control.record)
            return self._rows
        evaluate = self._evaluate if self._permit else None
        return Result(result_type, self._accept, self._invalid_results.append, evaluate)

    async def _evaluate(self, expression: str) -> object:
        assert self._permit is not None
        await self._permit(expression)
        value, self._result_access = await self._session.whole_value(expression)
        return value

    def _accept(self, value: object, expression: str | None) -> None:
        self._invalid_results.clear()
        self._control.record(ev.Resulted(value=value, expression=expression))
        checked = without_judgements(value, self._control.state.started.returns or {})
        fields = ResultFields(expression, checked, self._result_access) if expression else None
        self._figures.result_fields = fields

    def has_settled_its_rows(self) -> bool:
        """Whether the agent's last calls ended the work on a chunk, which needs no report."""
        return self._rows is not None and self._rows.has_ended_work()

    def give_up_if_hopeless(self) -> None:
        if len(self._invalid_results) > _MOST_RETURNS["failure"]:
            raise NoResult(
                Findings(text=self._control.state.last_words, failures=[self._no_result()])
            )

    def _no_result(self) -> str:
        if self._invalid_results:
            return (
                f"No valid result was handed in with the Result tool: {self._invalid_results[-1]}"
            )
        return "No result was handed in with the Result tool."

    async def judge(self, reply: str, *, may_send_back: bool) -> Findings | None:
        """The findings, or None if the report has gone back to the agent."""
        if self._rows:
            return await self._judge_rows(self._rows, reply, may_send_back)
        # A reply that is only a new cell leaves the words about it as they were.
        words = await self._cell.take_from(reply)
        words = words or (self._figures.message if self._cell.mended else "")
        try:
            message = self._figures.mended(words)
        except MendError as error:
            if may_send_back and self._goes_back(mend=True):
                tell(self._control, str(error), origin="checker")
                return None
            message = self._figures.message
        outdated = await self._outdated_commands()
        await self._notice_a_changed_result()
        findings = self._sent_back = self._with_cell(await self._figures.check(message))
        self._last_reply = reply
        failures, failing = await self._failures(findings), self._figures.failing(findings)
        self._sent_back = findings.model_copy(update={"failures": failures})
        is_excused = self._spec.fills_blanks or self._returns["unchecked"]
        unchecked = [] if is_excused else [i for i in findings.unchecked if i.reason != QUOTED]
        if may_send_back and self._goes_back(
            failure=bool(failures or self._cell.objections),
            figure=bool(failing),
            unchecked=bool(unchecked or outdated),
        ):
            complaints, binds = self._figures.complaints(failing + unchecked), bool(self._permit)
            has_unchecked = any(item not in failing for item in unchecked)
            text = feedback(
                self._cell.objections + failures + outdated,
                complaints,
                has_unchecked=has_unchecked,
                binds=binds,
            )
            tell(self._control, text, origin="checker")
            return None
        return await self._unless_a_hook_objects(findings, failures, may_send_back)

    async def _judge_rows(
        self, rows: RowResult, reply: str, may_send_back: bool
    ) -> Findings | None:
        """The report on a chunk is a count of its values, unless the user has asked more."""
        is_an_answer = reply and self._control.state.told_by("user")
        findings = (
            await self._figures.check(reply) if is_an_answer else Findings(text=rows.summary())
        )
        failed = [] if rows.is_empty else await self._failed_checks(findings)
        lacking = rows.objection() if rows.may_try_again else ""
        objections = [*failed, lacking] if lacking else failed
        if may_send_back and self._goes_back(failure=bool(objections)):
            tell(self._control, *objections, notice("use_result"), origin="checker")
            return None
        if rows.is_empty:
            raise NoResult(findings.model_copy(update={"failures": rows.failures()}))
        return await self._unless_a_hook_objects(findings, failed + rows.failures(), may_send_back)

    async def _unless_a_hook_objects(
        self, findings: Findings, failures: list[str], may_send_back: bool
    ) -> Findings | None:
        if objection := await self._hook_objection(findings.text):
            if may_send_back and self._goes_back(hook=True):
                text = f"A hook does not let you finish yet: {objection}"
                tell(self._control, text, origin="hook")
                return None
            failures.append(f"A stop hook still objects: {objection}")
        findings = findings.model_copy(update={"failures": failures})
        if self._lacks_result:
            raise NoResult(findings)
        return findings

    @property
    def has_judged_a_report(self) -> bool:
        return self._sent_back is not None

    async def so_far(self, words: str, *, is_report: bool, may_run: bool) -> Findings:
        """The findings of a run that a limit, a stop or an error ended after these last words."""
        if self._sent_back and (not is_report or words == self._last_reply):
            return self._sent_back
        words = await self._cell.take_from(words, may_run=may_run and is_report)
        with suppress(MendError):
            words = self._figures.mended(words)
        if may_run:
            return self._with_cell(await self._figures.check(words))
        return self._with_cell(await asyncio.to_thread(self._figures.without_running, words))

    def _with_cell(self, findings: Findings) -> Findings:
        return findings.model_copy(update={"mended": self._cell.mended})

    def _goes_back(self, **causes: bool) -> bool:
        """Whether any of these causes may still send the report back. If so, they are counted."""
        live = [c for c, holds in causes.items() if holds and self._returns[c] < _MOST_RETURNS[c]]
        self._returns.update(live)
        return bool(live)

    @property
    def _lacks_result(self) -> bool:
        return self._spec.result_type is not None and self._control.state.result is None

    async def _failures(self, findings: Findings) -> list[str]:
        failures = (
            [self._no_result()] if self._lacks_result else await self._failed_checks(findings)
        )
        failures += self._figures.not_made(findings)
        most = self._spec.brief.max_words
        if most and (words := count_words(findings.text)) > most:
            failures.append(f"The report has {words} words, and the limit is {most}.")
        return failures

    async def _notice_a_changed_result(self) -> None:
        """If the result's expression gives something else by now, it backs the result no more."""
        fields, now = self._figures.result_fields, None
        if fields:
            with suppress(SubagentsError):
                now = await self._evaluate(fields.expression)
            if without_judgements(now, self._control.state.started.returns or {}) != fields.value:
                self._figures.result_fields = None

    async def _outdated_commands(self) -> list[str]:
        """Tests that passed before a later edit say nothing about the files as they are left."""
        control, outdated = self._control, []
        checker = ClaimChecker(control.state, self._spec.scope, None, control.users_words)
        for claim in control.state.made_claims:
            if claim.evidence.command and claim.verdict is Verdict.REPRODUCED:
                now = (await checker.check(claim.text, claim.evidence)).claim
                if now.verdict is not Verdict.REPRODUCED:
                    stale = claim.model_copy(
                        update={"verdict": Verdict.STALE, "detail": now.detail}
                    )
                    control.record(ev.Claimed(claim=stale, replaces=claim.number))
                    outdated.append(f"Claim {claim.number} is stale. {now.detail}")
        return outdated

    async def _hook_objection(self, text: str) -> str | None:
        if self._hooks is None:
            return None
        result = await self._hooks.stop(text, self._returns["hook"] > 0)
        for warning in result.warnings:
            self._control.note(warning)
        blocks = result.decision == "block" and not result.halt
        return (result.reason or "it gave no reason") if blocks else None

    async def _failed_checks(self, findings: Findings) -> list[str]:
        checks = self._spec.brief.checks
        if not checks:
            return []
        report = Report(self._control, self._spec.launch.resources, draft=findings)
        return await failed_checks(checks, report)
