"""Decides each tool call: allow, ask or deny."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from nbsubagents.definitions.settings import SettingsFile
from nbsubagents.files.scope import Scope
from nbsubagents.guards.decision import (
    ALLOW,
    Decision,
    allow_flag,
    asked_by,
    denied_by,
    deny,
    strictest,
)
from nbsubagents.guards.execution import ExecutionPolicy
from nbsubagents.guards.file_policy import FilePolicy
from nbsubagents.guards.rulebook import Rulebook, parse_mode, stricter
from nbsubagents.guards.trust import Trust
from nbsubagents.guards.web import WebGrant, web_grant
from nbsubagents.schema.access import Access, PermissionMode

__all__ = ["Decision", "Grants", "Policy", "WebGrant", "launch_policy"]

Span = Literal["launch", "kernel"]
Rules = str | Iterable[str] | None


class Grants(set[Hashable]):
    """What the user has said a lasting yes to."""


class Policy:
    def __init__(
        self,
        book: Rulebook,
        grants: dict[Span, Grants],
        mode: PermissionMode,
        scope: Scope,
        can_write: bool,
        memory: Path | None,
        warnings: list[str],
    ) -> None:
        self.mode = mode
        self.warnings = warnings  # its own: an agent's policy does not repeat the launch's
        self.additional_dirs = tuple(book.additional_dirs)
        self.refusals = book.refusals
        self.takes_lasting_answers = not book.managed_rules_only
        self.rules = book
        self._grants = grants
        self._files = FilePolicy(book, mode, scope, can_write, memory)
        self._execution = ExecutionPolicy(book, mode, scope, can_write, self._files)

    def for_agent(
        self, definition_mode: str | None, scope: Scope, *, can_write: bool, memory: Path | None
    ) -> "Policy":
        """The policy of an agent started under this one. Its mode is never looser."""
        wanted = parse_mode(definition_mode) if definition_mode else self.mode
        mode = stricter(wanted, self.mode)
        warnings = []
        if mode != wanted:
            warnings.append(
                f"permissionMode {wanted} is ignored: a definition can only tighten {mode}."
            )
        return Policy(self.rules, self._grants, mode, scope, can_write, memory, warnings)

    def decide(self, access: Access) -> Decision:
        decision = self._judge(access)
        if self.rules.managed_rules_only and decision.flag.startswith("--allow"):
            decision = replace(decision, flag="")
        if decision.action != "ask":
            return decision
        subject = _subject(access, decision)
        if self.takes_lasting_answers and any(subject in each for each in self._grants.values()):
            return ALLOW
        if self.never_asks:
            reason = f"{decision.reason} {self.never_asks} denies what would ask."
            return replace(decision, action="deny", reason=reason)
        return decision

    @property
    def never_asks(self) -> str:
        """What turns every question into a denial, if anything does."""
        if self.mode == "dontAsk":
            return "The mode dontAsk"
        return self.rules.never_asks and f"The setting {self.rules.never_asks}"

    def remember(self, access: Access, span: Span) -> None:
        """Record the user's lasting yes to a call that asked."""
        if (decision := self._judge(access)).action == "ask":
            self._grants[span].add(_subject(access, decision))

    def may_read(self, path: Path) -> bool:
        """Whether a file can be read without a question. `path` is resolved."""
        decision = self._files.read(path)
        if decision.action == "ask":
            decision = self.decide(Access("Read", "read", path=path))
        return decision.action == "allow"

    def hides(self, tool_name: str) -> bool:
        return any(rule.specifier is None and rule.names(tool_name) for rule in self.rules.deny)

    def web_tool(self, name: str) -> WebGrant:
        return web_grant(name, self.rules, bypass=self.mode == "bypassPermissions")

    def _judge(self, access: Access) -> Decision:
        by_kind = self._by_kind(access)
        # The file policy has applied path rules, as only it knows of worktrees.
        call = replace(access, path=None) if self.rules.deny or self.rules.ask else access
        if rule := next((rule for rule in self.rules.deny if rule.catches(call)), None):
            return denied_by(rule)
        if rule := next((rule for rule in self.rules.ask if rule.catches(call)), None):
            return strictest(asked_by(rule), by_kind)
        return by_kind

    def _by_kind(self, access: Access) -> Decision:
        match access.kind:
            case "read":
                return ALLOW if access.path is None else self._files.read(access.path, access.tool)
            case "write" if access.path is not None:
                return self._files.write(access.path, access.tool)
            case "execute":
                return self._running_code(access)
            case "delegate" | "internal":
                return ALLOW
        if self.mode == "plan":
            return deny(f"{access.tool} may change things, so it does not run in plan mode.")
        if self.mode == "bypassPermissions" or any(
            rule.specifier is None and rule.names(access.tool) for rule in self.rules.allow
        ):
            return ALLOW
        return Decision("ask", f"{access.tool} needs the user's approval.", allow_flag(access.tool))

    def _running_code(self, access: Access) -> Decision:
        if access.confinement and (setting := self.rules.barred.get(access.confinement)):
            return deny(f"Code runs only in a sandbox, because of {setting}.")
        decision = self._execution.decide(access)
        if decision == ALLOW and access.confinement == "sandboxed" and self.rules.asks_in_sandbox:
            # It needs what it would need with no sandbox: an allow rule, or the user's yes.
            unconfined = self._execution.decide(replace(access, confinement="unavailable"))
            if unconfined != ALLOW:
                reason = f"Sandboxed code needs approval, because of {self.rules.asks_in_sandbox}."
                return Decision("ask", reason, unconfined.flag)
        return decision


def launch_policy(
    *,
    settings: Sequence[SettingsFile],
    trust: Trust,
    mode: str | None,
    allow: Rules,
    ask: Rules,
    deny: Rules,
    grants: Grants,
    root: Path,
    cwd: Path,
) -> Policy:
    """What the user gave a launch. No agent in its tree gets more."""
    book = Rulebook(root, cwd)
    for kind, given in (("allow", allow), ("ask", ask), ("deny", deny)):
        book.add_given(kind, given)
    for file in settings:
        book.add_file(file, trust)
    book.add_restrictions(settings, trust)
    return Policy(
        book,
        {"launch": Grants(), "kernel": grants},
        book.choose_mode(mode, settings, trust),
        Scope(root, cwd, tuple(book.additional_dirs)),
        can_write=True,
        memory=None,
        warnings=book.warnings,
    )


def _subject(access: Access, decision: Decision) -> Hashable:
    """What a lasting yes covers: the tool, or where a rule asked, that one file or command."""
    tool = access.kind if access.kind in ("read", "write") else access.tool
    if not decision.by_rule:
        return tool, access.confinement
    target = access.path or access.command or access.agent_type
    return tool, access.confinement, target, decision.reason
