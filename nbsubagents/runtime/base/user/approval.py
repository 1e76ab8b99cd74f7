"""Getting a yes for a call: from the rules, from a hook, or from the user and nobody else."""

import asyncio
from collections.abc import Callable

from nbsubagents.guards.hooks.runner import HookResult
from nbsubagents.guards.policy import Decision, Policy
from nbsubagents.journal.state import RunState
from nbsubagents.runtime.base.user import frontend
from nbsubagents.schema.access import Access
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.question import APPROVAL_CHOICES, Question

_WHERE = {"escalated": " outside the sandbox", "unavailable": ", with no sandbox"}

# Gives what the user is asked to approve, and its language.
Showing = Callable[[], tuple[str, str]]


class Denied(SubagentsError):
    """A call may not run. The run goes on."""


class Approver:
    """Asks for one launch's approvals one at a time, so that a lasting yes covers the rest."""

    def __init__(self, *, can_ask: bool) -> None:
        self._can_ask = can_ask
        self._turn = asyncio.Lock()

    async def permit(
        self,
        asker: RunState,
        policy: Policy,
        access: Access,
        showing: Showing,
        hook: HookResult | None = None,
    ) -> None:
        """Return if the call may run, and raise `Denied` if it may not."""
        decision = _decide(policy, access, hook)
        if decision.action == "allow" or (hook and await _hook_allows(access, decision, hook)):
            return
        if decision.action == "ask" and self._can_ask:
            asker.live.activity = "waiting for an approval"
            try:
                async with self._turn:
                    # The answer to the question ahead in the queue may have covered this call.
                    if (decision := _decide(policy, access, hook)).action == "allow":
                        return
                    question = await _question(asker, policy, access, showing, decision, hook)
                    answer = await frontend.answer_to(question, asker.live)
            finally:
                asker.live.activity = ""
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


async def _hook_allows(access: Access, decision: Decision, hook: HookResult) -> bool:
    """Give the PermissionRequest hooks their say, ahead of the user."""
    if decision.action != "ask" or hook.before_asking is None:
        return False
    answer = await hook.before_asking(access.input)
    if answer.halt or answer.decision == "block":
        raise Denied(f"Blocked by a hook: {answer.reason}")
    return answer.decision == "allow" and not decision.by_rule and hook.decision != "ask"


async def _question(
    asker: RunState,
    policy: Policy,
    access: Access,
    showing: Showing,
    decision: Decision,
    hook: HookResult | None,
) -> Question:
    shown, language = await asyncio.to_thread(showing)
    title = f"wants to use {access.tool}{_WHERE.get(access.confinement or '', '')}"
    by_hook = hook is not None and hook.decision == "ask"
    if by_hook or decision.by_rule:
        title += f". {decision.reason.rstrip('.')}"
    # A hook would ask again whatever the answer, so no lasting yes is on offer.
    lasting = policy.takes_lasting_answers and not by_hook
    choices = {key: APPROVAL_CHOICES[key] for key in (APPROVAL_CHOICES if lasting else "yn")}
    who = f"{asker.label} ({asker.started.agent})"
    return Question(who, title, asker.last_words, shown, language, choices)
