"""Runs in format 1, whose identity has fewer parts. They are held to what they did record."""

import re
from collections import defaultdict
from pathlib import Path
from weakref import WeakKeyDictionary

from nbsubagents.journal.state import RunState, text_of
from nbsubagents.journal.store import Store
from nbsubagents.runtime.replay import key
from nbsubagents.runtime.replay.key import Identity
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.runtime.spec.allowances import configured_folders, narrowing
from nbsubagents.schema import events as ev
from nbsubagents.schema.text import digest
from nbsubagents.tools.user import UserTool

_ADDED_SINCE = (
    key.HOOKS,
    key.SERVERS,
    key.TOOL_LIMITS,
    key.TOOL_DESCRIPTIONS,
    key.DISPLAYS,
    key.MARKDOWN,
)
_BY_RULE = re.compile(r"The rule .* denies it\.")
_WITHHELD = re.compile(r"(\w+) is withheld: a deny rule names it\.")

# No more of these runs are written, so each store is searched for them once.
_by_brief: WeakKeyDictionary[Store, dict[tuple[str, str | None], list[Identity]]]
_by_brief = WeakKeyDictionary()


def is_released(started: ev.Started) -> bool:
    return started.format == 1


def identities(spec: AgentSpec, item: str | None) -> list[Identity]:
    """The identities of the format 1 runs that had this brief and item, newest first."""
    store = spec.launch.store
    if not store.lookup(["brief", spec.brief.text, item]):
        return []
    if store not in _by_brief:
        found = defaultdict(list)
        for started in filter(is_released, reversed(store.headers())):
            found[started.identity.get("brief", ""), started.item].append(started.identity)
        _by_brief[store] = dict(found)
    return _by_brief[store].get((digest(spec.brief.text), item), [])


def comparable(identity: Identity) -> Identity:
    """The parts that mean the same in both formats.

    Format 1 mixed a guess at the inputs of checks into their hash. Running them again does better.
    """
    kept = {name: part for name, part in identity.items() if name not in _ADDED_SINCE}
    return kept | {key.CHECKS: "some"} if key.CHECKS in kept else kept


def changed_tools_and_folders(state: RunState, spec: AgentSpec) -> list[str]:
    reasons = []
    if narrowing(state.started.narrowed) != narrowing(spec.brief.tools):
        reasons.append("the option tools changed")
    if state.prompt and not spec.fork_of:
        offered = {tool["name"]: tool.get("description") for tool in state.prompt.tools}
        reasons += [
            f"the description of {tool['name']} changed"
            for tool in (UserTool(function).spec() for function in spec.brief.extra_tools)
            if offered.get(tool["name"], tool["description"]) != tool["description"]
        ]
        # The prompt has each folder's path from the project, of which a move leaves only the name.
        line = re.search(r"^You may also read: (.*)$", text_of(state.prompt.system), re.MULTILINE)
        had = {Path(path).name for path in line[1].split(", ")} if line else set()
        usable, configured = (
            {Path(spec.launch.scope.show(folder)).name for folder in folders}
            for folders in (spec.launch.scope.additional_dirs, configured_folders(spec.launch))
        )
        if not usable <= had <= configured:
            reasons.append("the additional folders changed")
    return reasons


def lifted_restrictions(state: RunState, spec: AgentSpec) -> list[str]:
    """The rules and hooks that are gone, of those that the run's denials and notes name."""
    launch, runs = spec.launch, list(state.tree())
    withheld = [_WITHHELD.fullmatch(note.text) for run in runs for note in run.notes]
    denials = [c.output for c in state.tree_calls() if c.result and c.result.outcome == "denied"]
    by_rule = [text for text in denials if _BY_RULE.search(text)]
    has_hooks = any(run.started.guarded for run in runs) or key.HOOKS in key.identity_of(spec)
    reasons = []
    if any(found and not launch.policy.hides(found[1]) for found in withheld) or any(
        not any(f"{rule.text} (" in text for rule in launch.rules.deny) for text in by_rule
    ):
        reasons.append("a deny rule that held it back is gone")
    if not has_hooks and any("Blocked by a hook" in text for text in denials):
        reasons.append("a hook that blocked it is gone")
    return reasons


def failure_as_worded_now(failure: str) -> str:
    """The start of a failed check's sentence. Format 1 put the names of exceptions in it."""
    return re.sub(r"(?<=failed: )ToolError: (AssertionError: ?)?", "", failure)[:900]
