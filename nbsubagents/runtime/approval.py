"""Getting a yes for a call: from the rules, from a hook, or from the user and nobody else."""

import asyncio
from collections.abc import Callable

from nbsubagents.guards.hooks import HookResult
from nbsubagents.guards.policy import Decision, Policy
from nbsubagents.runtime.job import Job
from nbsubagents.runtime.launch import Launch
from nbsubagents.schema.access import Access
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.question import APPROVAL_CHOICES, Question

_WHERE = {"escalated": " outside the sandbox", "unavailable": ", with no sandbox"}


class Denied(SubagentsError):
    """A call may not run. The run goes on."""


async def permit(
    job: Job,
    launch: Launch,
    policy: Policy,
    access: Access,
    preview: Callable[[], tuple[str, str]],
    hook: HookResult | None = None,
) -> None:
    """Return if the call may run; raise `Denied` if not."""
    if _decide(policy, access, hook).action == "allow":
        return
    if hook and await _allowed_by_hook(job, access, _decide(policy, access, hook), hook):
        return
    if _decide(policy, access, hook).action == "ask" and launch.can_ask:
        job.state.live.activity = "waiting for an approval"
        try:
            async with launch.asking:
                # The answer to the question ahead in the queue may have covered this call.
                if (decision := _decide(policy, access, hook)).action == "allow":
                    return
                question = await _question(job, policy, access, preview, decision, hook)
                answer = await job.ask(question)
        finally:
            job.state.live.activity = ""
        if answer in ("l", "k"):
            policy.remember(access, "launch" if answer == "l" else "kernel")
        if answer in ("y", "l", "k"):
            return
        if answer is not None:
            raise Denied("The user denied this call.")
    decision = _decide(policy, access, hook)
    nobody = " Nobody could be asked." if decision.action == "ask" else ""
    remedy = f" The user can allow it with {decision.flag}" if decision.flag else ""
    raise Denied(f"Denied. {decision.reason}{nobody}{remedy}")


def _decide(policy: Policy, access: Access, hook: HookResult | None) -> Decision:
    decision = policy.decide(access)
    if hook is None or decision.action == "deny":
        return decision
    if hook.decision == "ask":
        reason = f"A hook asks for approval. {hook.reason}".strip()
        return Decision("deny" if policy.never_asks or policy.mode == "plan" else "ask", reason)
    return Decision("allow") if hook.decision == "allow" and not decision.by_rule else decision


async def _allowed_by_hook(job: Job, access: Access, decision: Decision, hook: HookResult) -> bool:
    """Give the PermissionRequest hooks their say, ahead of the user."""
    if decision.action != "ask" or hook.before_asking is None:
        return False
    answer = await hook.before_asking(access.input)
    for warning in answer.warnings:
        job.note(warning)
    if answer.halt:
        job.stop(f"A hook ended the run: {answer.reason}")
    if answer.halt or answer.decision == "block":
        raise Denied(f"Blocked by a hook: {answer.reason}")
    return answer.decision == "allow" and not decision.by_rule and hook.decision != "ask"


async def _question(
    job: Job,
    policy: Policy,
    access: Access,
    preview: Callable[[], tuple[str, str]],
    decision: Decision,
    hook: HookResult | None,
) -> Question:
    state = job.state
    shown, language = await asyncio.to_thread(preview)
    title = f"wants to use {access.tool}{_WHERE.get(access.confinement or '', '')}"
    by_hook = hook is not None and hook.decision == "ask"
    if by_hook or decision.by_rule:
        title += f". {decision.reason.rstrip('.')}"
    # A hook would ask again whatever the answer, so no lasting yes is on offer.
    lasting = policy.takes_lasting_answers and not by_hook
    choices = {key: APPROVAL_CHOICES[key] for key in (APPROVAL_CHOICES if lasting else "yn")}
    asker = f"{state.label} ({state.started.agent})"
    return Question(asker, title, state.last_words, shown, language, choices)
