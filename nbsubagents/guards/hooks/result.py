"""What a hook's exit status and output mean, by Claude Code's protocol."""

import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from nbsubagents.guards.hook_config import ASKING_EVENT, GUARD_EVENT, Hook
from nbsubagents.schema.base import Json
from nbsubagents.schema.text import encodable, one_line

MAX_CHARS = 10_000
_BLOCKING_STATUS = 2

HookDecision = Literal["allow", "ask", "block"] | None
_BY_STRENGTH: tuple[HookDecision, ...] = (None, "allow", "ask", "block")
_PERMISSION_DECISIONS: dict[str, HookDecision] = {
    "allow": "allow",
    "approve": "allow",
    "ask": "ask",
    "defer": "ask",
    "deny": "block",
    "block": "block",
}


@dataclass(frozen=True)
class HookResult:
    decision: HookDecision = None
    reason: str = ""
    context: str = ""  # for the model
    updated_input: Json | None = None
    updated_output: str | None = None
    halt: bool = False  # end the run; `reason` says why
    warnings: list[str] = field(default_factory=list)  # for the user
    # Set by `before_tool`: runs the PermissionRequest hooks on that call, given its final input.
    before_asking: "Callable[[Json], Awaitable[HookResult]] | None" = field(
        default=None, compare=False
    )


def failure(hook: Hook, problem: str, *, blocks_guard: bool) -> HookResult:
    message = f"The {hook.event} hook of {hook.origin} {problem.rstrip('.')}."
    about_a_call = "ToolUse" in hook.event or hook.event == ASKING_EVENT
    asked_to = hook.written.get("onFailure") == "block" and about_a_call
    if (blocks_guard and hook.is_guard) or (asked_to and not hook.is_async):
        return HookResult("block", message, warnings=[message])
    advice = " The call went ahead: only exit status 2 blocks." if hook.is_guard else ""
    return HookResult(warnings=[message + advice])


def interpret(hook: Hook, status: int, stdout: str, stderr: str) -> HookResult:
    can_block = hook.event != "SubagentStart" and not hook.is_async
    reply = HookResult()
    if stdout.lstrip("\ufeff \t\r\n").startswith("{") and not hook.is_async:
        try:
            reply = _from_json(hook, json.loads(stdout.lstrip("\ufeff")))
        except (ValueError, RecursionError) as error:
            reply = failure(hook, f"printed JSON that cannot be used: {error}", blocks_guard=False)
        if status != _BLOCKING_STATUS:
            return reply
    if status == _BLOCKING_STATUS and can_block:
        reason = _capped(stderr) or reply.reason or f"A {hook.event} hook blocked it."
        return HookResult("block", reason, reply.context, halt=reply.halt)
    if status == 0:
        return reply
    said = f": {one_line(stderr, 200)}" if stderr.strip() else ""
    # The shell's statuses for a program that is missing, cannot be run, or was killed.
    never_ran = status < 0 or status in (126, 127) or 128 < status < 160
    return failure(hook, f"ended with status {status}{said}", blocks_guard=never_ran)


def combine(results: Iterable[HookResult]) -> HookResult:
    """Merge the results of several hooks.

    The strongest decision wins. If several hooks replace something, the last one wins.
    """
    each = list(results)
    decision = max((r.decision for r in each), key=_BY_STRENGTH.index, default=None)
    inputs = [r.updated_input for r in each if r.updated_input is not None]
    outputs = [r.updated_output for r in each if r.updated_output is not None]
    return HookResult(
        decision,
        "\n".join(r.reason for r in each if r.reason and (r.decision == decision or r.halt)),
        "\n".join(r.context for r in each if r.context),
        inputs[-1] if inputs and decision != "block" else None,
        outputs[-1] if outputs else None,
        any(r.halt for r in each),
        [warning for r in each for warning in r.warnings],
    )


def _from_json(hook: Hook, reply: Json) -> HookResult:
    specific = reply.get("hookSpecificOutput") or {}
    if not isinstance(specific, dict):
        raise ValueError("hookSpecificOutput must be an object")
    if hook.event == ASKING_EVENT and "decision" in specific:
        return _answer_to_request(hook, specific["decision"])
    decision: HookDecision = None
    updated_input = updated_output = None
    if hook.event == GUARD_EVENT:
        given = specific.get("permissionDecision") or reply.get("decision")
        if given and not (decision := _PERMISSION_DECISIONS.get(str(given).lower())):
            raise ValueError(f"{given!r} is not a decision")
        updated_input = specific.get("updatedInput") if decision != "block" else None
        if not isinstance(updated_input, dict | None):
            raise ValueError("updatedInput must be an object")
    elif hook.event != "SubagentStart" and reply.get("decision") == "block":
        decision = "block"
    if hook.event.startswith("PostToolUse") and "updatedToolOutput" in specific:
        output = specific["updatedToolOutput"]
        updated_output = encodable(output if isinstance(output, str) else json.dumps(output))
    halt = reply.get("continue") is False
    reason = _capped(
        (halt and reply.get("stopReason"))
        or specific.get("permissionDecisionReason")
        or reply.get("reason")
    )
    if halt or decision == "block":
        reason = reason or f"A {hook.event} hook {'ended the run' if halt else 'blocked it'}."
    return HookResult(
        "block" if halt and hook.is_guard else decision,
        reason,
        _capped(specific.get("additionalContext")),
        updated_input,
        updated_output,
        halt,
        [message] if (message := _capped(reply.get("systemMessage"))) else [],
    )


def _answer_to_request(hook: Hook, answer: object) -> HookResult:
    if not isinstance(answer, dict) or answer.get("behavior") not in ("allow", "deny"):
        raise ValueError('decision.behavior must be "allow" or "deny"')
    if answer["behavior"] == "deny":
        reason = _capped(answer.get("message")) or f"A {hook.event} hook denied it."
        return HookResult("block", reason, halt=answer.get("interrupt") is True)
    if answer.get("updatedInput"):
        # Its yes was to another call than the one that would run.
        return failure(hook, "gave updatedInput, so its approval is not used", blocks_guard=False)
    return HookResult("allow")


def _capped(value: object) -> str:
    return encodable(str(value or "").strip()[:MAX_CHARS])
