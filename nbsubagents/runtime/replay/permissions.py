"""Whether a change to permissions would have made a difference to a stored run."""

from nbsubagents.guards.paths import posix
from nbsubagents.guards.rules import Rule
from nbsubagents.journal.state import Call, RunState
from nbsubagents.runtime.replay import released
from nbsubagents.runtime.replay.key import PERMISSIONS, Identity
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.runtime.spec.allowances import rule_digest
from nbsubagents.schema.access import Access
from nbsubagents.tools.web import WEB_TOOLS


def changed_folders(state: RunState, spec: AgentSpec) -> list[str]:
    if (was := state.started.allowances) is None:
        return []
    now = spec.allowances.folders
    each_is_there = all(any(set(old) & set(new) for new in now) for old in was.folders)
    is_same = each_is_there and len(now) == len(was.folders)
    return [] if is_same else ["the additional folders changed"]


def changed_permissions(state: RunState, spec: AgentSpec, identity: Identity) -> list[str]:
    was, now = state.started.allowances, spec.allowances
    reasons = _newly_denied(state, spec)
    has_changed = state.started.identity.get(PERMISSIONS) != identity.get(PERMISSIONS)
    if was is None:
        reasons += released.lifted_restrictions(state, spec)
    else:
        has_changed |= was.rules != now.rules
        if was.withheld != now.withheld:
            reasons.append("the tools that are withheld from it changed")
        # The sandbox hides a path without a denial, so any code may have missed it.
        ran_code = any(call.tool in ("Python", "Bash") for call in state.tree_calls())
        if ran_code and set(was.path_rules) - set(now.path_rules):
            reasons.append("a rule that kept its code from some files is gone")
        # The opposite is no change: a project that is moved or cloned loses its trust.
        if now.in_force > was.in_force and not changed_folders(state, spec):
            reasons.append("more hooks or folders are in force now")
    if has_changed and (state.actions.denied or _gains_web(state, spec)):
        reasons.append("it had been denied a tool, and the permissions changed")
    return reasons


def _gains_web(state: RunState, spec: AgentSpec) -> bool:
    had = {tool["name"] for tool in state.prompt.tools} if state.prompt else set()
    return spec.choice.model.runs_web_tools and any(
        tool["name"] not in had and spec.launch.policy.web_tool(name).allowed
        for name, tool in WEB_TOOLS.items()
        if name in spec.toolset.names
    )


def _newly_denied(state: RunState, spec: AgentSpec) -> list[str]:
    known = state.started.allowances.deny_rules if state.started.allowances else []
    return [
        f"the rule {rule.text} now denies what it did"
        for rule in spec.launch.rules.deny
        if rule_digest(rule) not in known
        if any(_would_deny(rule, call, spec) for call in state.tree_calls())
    ]


def _would_deny(rule: Rule, call: Call, spec: AgentSpec) -> bool:
    if call.result is None or call.result.outcome == "denied":
        return False
    if rule.path_pattern is None:
        command = str(call.input.get("command", "")) if call.tool == "Bash" else None
        agent_type = str(call.input.get("subagent_type", ""))
        return rule.catches(Access(call.tool, "internal", call.input, None, command, agent_type))
    if (effects := call.result.effects) is None:
        return False
    files = effects.reads if rule.names("Read") else effects.changes
    root = spec.launch.scope
    return any(file.digest and rule.covers_path(posix(root.from_key(file.path))) for file in files)
