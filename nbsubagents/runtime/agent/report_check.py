"""Whether a report can stand, or goes back to its author."""

import asyncio
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from nbsubagents.briefing.messages import feedback
from nbsubagents.guards.hooks.runner import Hooks
from nbsubagents.runtime.agent.prompt import tell
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.report.report import Report
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.report import Findings, Verdict
from nbsubagents.schema.text import one_line
from nbsubagents.tools.result import Result
from nbsubagents.tools.user import in_daemon_thread
from nbsubagents.verify.audit import audit, count_words
from nbsubagents.verify.checker import ClaimChecker

_MOST_RETURNS = 2  # for failures; unchecked figures go back once
_MOST_HOOK_BLOCKS = 8


class NoResult(SubagentsError):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings.failures[0])
        self.findings = findings


class ReportCheck:
    def __init__(self, control: RunControl, spec: AgentSpec, hooks: Hooks | None) -> None:
        self._control, self._spec, self._scope, self._hooks = control, spec, spec.scope, hooks
        self._returned_for_failure = 0
        self._returned_for_figures = False
        self._hook_blocks = 0
        self._invalid_results: list[str] = []

    def result_tool(self) -> Result | None:
        result_type = self._spec.result_type
        if result_type is None:
            return None
        return Result(result_type, self._accept, self._invalid_results.append)

    def _accept(self, value: object) -> None:
        self._invalid_results.clear()
        self._control.record(ev.Resulted(value=value))

    def give_up_if_hopeless(self) -> None:
        if len(self._invalid_results) > _MOST_RETURNS:
            raise NoResult(
                Findings(text=self._control.state.last_words, failures=[self._no_result()])
            )

    def _no_result(self) -> str:
        if self._invalid_results:
            return (
                f"No valid result was handed in with the Result tool: {self._invalid_results[-1]}"
            )
        return "No result was handed in with the Result tool."

    def audit(self, text: str) -> Findings:
        """A report with its questions, and with the figures and citations that nothing backs."""
        state = self._control.state
        words = [self._control.users_words(), state.started.brief, *state.told_by("parent")]
        value = state.result.value if state.result else None
        found = audit(text, value, state, self._scope, "\n".join(words))
        return Findings(text=text, unchecked=found.unchecked, questions=found.questions)

    async def judge(self, text: str, *, may_send_back: bool) -> Findings | None:
        """The findings, or None if the report has gone back to the agent."""
        outdated = await self._outdated_commands()
        findings = await asyncio.to_thread(self.audit, text)
        lacks_result = self._spec.result_type is not None and self._control.state.result is None
        failures = [self._no_result()] if lacks_result else await self._failed_checks(findings)
        most = self._spec.brief.max_words
        if most and (words := count_words(text)) > most:
            failures.append(f"The report has {words} words, and the limit is {most}.")
        for_failure = bool(failures) and self._returned_for_failure < _MOST_RETURNS
        for_figures = bool(findings.unchecked or outdated) and not self._returned_for_figures
        if may_send_back and (for_failure or for_figures):
            self._returned_for_failure += for_failure
            self._returned_for_figures |= for_figures
            figures = findings.unchecked if for_figures else []
            tell(self._control, feedback(text, failures + outdated, figures), origin="checker")
            return None
        if objection := await self._hook_objection(text):
            if may_send_back and self._hook_blocks < _MOST_HOOK_BLOCKS:
                self._hook_blocks += 1
                tell(
                    self._control, f"A hook does not let you finish yet: {objection}", origin="hook"
                )
                return None
            failures.append(f"A stop hook still objects: {objection}")
        findings = findings.model_copy(update={"failures": failures})
        if lacks_result:
            raise NoResult(findings)
        return findings

    async def _outdated_commands(self) -> list[str]:
        """Tests that passed before a later edit say nothing about the files as they are left."""
        control, outdated = self._control, []
        checker = ClaimChecker(control.state, self._scope, None, control.users_words)
        for claim in control.state.claims:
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
        result = await self._hooks.stop(text, self._hook_blocks > 0)
        for warning in result.warnings:
            self._control.note(warning)
        blocks = result.decision == "block" and not result.halt
        return (result.reason or "it gave no reason") if blocks else None

    async def _failed_checks(self, findings: Findings) -> list[str]:
        checks = self._spec.brief.checks
        if not checks:
            return []
        report = Report(self._control, self._spec.launch.resources, draft=findings)
        outcomes = [await _failure(check, report) for check in checks]
        return [failure for failure in outcomes if failure]


async def _failure(check: Callable[[Any], object], report: Report) -> str | None:
    name = getattr(check, "__name__", type(check).__name__)
    try:
        outcome = await in_daemon_thread(partial(check, report))
        if inspect.isawaitable(outcome):
            outcome = await outcome
        # A comparison of numpy or pandas values gives numpy's False, not Python's.
        if type(outcome).__name__ not in ("bool", "bool_") or outcome:
            return None
        reason = inspect.getdoc(check) or "it returned False."
    except (Exception, SystemExit) as error:
        said = (
            str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
        )
        reason = said or inspect.getdoc(check) or "an assertion failed."
    return f"The user's check {name} failed: {one_line(reason, 1000)}"
