"""Whether a call of Python or Bash may run."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from nbsubagents.files.scope import Scope
from nbsubagents.guards.decision import ALLOW, Decision, allow_flag, deny, strictest
from nbsubagents.guards.file_policy import FilePolicy
from nbsubagents.guards.rulebook import Rulebook
from nbsubagents.guards.shell.commands import NamedFile, ShellScript, analyse
from nbsubagents.schema.access import Access, PermissionMode

_MAX_GLOB_MATCHES = 200
_NO_FILE = re.compile(r"/dev/(?:null|zero|u?random|std(?:in|out|err)|fd/[012])")
_SCRATCH = re.compile(r"\$(?:TMPDIR|\{TMPDIR\})(?:/\w[\w.-]*)+")


@dataclass(frozen=True)
class ExecutionPolicy:
    book: Rulebook
    mode: PermissionMode
    scope: Scope
    can_write: bool
    files: FilePolicy

    def decide(self, access: Access) -> Decision:
        """Everything but the deny and ask rules that plainly match, which the caller applies."""
        sandboxed = access.confinement == "sandboxed"
        if sandboxed and not (self.book.deny or self.book.ask):
            return ALLOW
        if not sandboxed and self.mode == "plan":
            return deny("Nothing runs outside a sandbox in plan mode.")
        if access.confinement == "escalated" and not self.can_write:
            return deny("An agent that has neither Write nor Edit never leaves the sandbox.")
        if access.command is None:
            return ALLOW if sandboxed else self._unconfined(access, None)
        script = analyse(access.command)
        return strictest(
            self._hidden(script),
            ALLOW if sandboxed else self._unconfined(access, script),
            *(each for file in script.files for each in self._file(file, sandboxed)),
        )

    def _hidden(self, script: ShellScript) -> Decision:
        for rule in (*self.book.deny, *self.book.ask):
            if rule.might_catch(script):
                reason = f"Its text does not show all that it runs, so the rule {rule} may apply."
                return Decision("ask", reason, by_rule=True)
        return ALLOW

    def _unconfined(self, access: Access, script: ShellScript | None) -> Decision:
        rules = [rule for rule in self.book.allow if rule.names(access.tool)]
        whole = (None, (access.command or "").strip())
        if self.mode == "bypassPermissions" or any(rule.specifier in whole for rule in rules):
            return ALLOW
        needed = [access.tool]
        if script and script.certain and script.parts:
            left = [p for p in script.parts if not any(rule.covers_part(p) for rule in rules)]
            if not left:
                return ALLOW
            exact = [f"Bash({part.spellings[0]})" for part in left]
            needed = exact if len("".join(exact)) <= 200 and "\n" not in "".join(exact) else needed
        where = "outside the sandbox" if access.confinement == "escalated" else "with no sandbox"
        reason = f"Running {access.tool} {where} needs the user's approval."
        return Decision("ask", reason, allow_flag(*needed))

    def _file(self, file: NamedFile, sandboxed: bool) -> Iterator[Decision]:
        text = file.word.text
        if _NO_FILE.fullmatch(text) or _SCRATCH.fullmatch(text):
            return
        # A `cd` may fail, so after one it is not certain where a relative path leads.
        unsure = not file.word.literal or (file.after_cd and not os.path.isabs(text))
        if file.use == "redirect" and unsure and not sandboxed:
            if not self.can_write:
                yield deny(f"It writes to {text}, and this agent has no tool for changing files.")
            elif self.mode != "bypassPermissions":
                reason = f"It writes to {text}, which cannot be placed from its text alone."
                yield Decision("ask", reason, "--permission-mode bypassPermissions")
        for path in self._paths(file):
            decision = self._path(file, path, sandboxed)
            if decision != ALLOW:
                reason = (
                    f"It {'reads' if file.use == 'read' else 'writes'} {text}. {decision.reason}"
                )
                yield Decision(decision.action, reason, decision.flag, decision.by_rule)

    def _path(self, file: NamedFile, path: Path, sandboxed: bool) -> Decision:
        # In the sandbox, a path outside the project is the system's or the agent's scratch.
        if sandboxed and not self.scope.contains(path):
            return ALLOW
        if file.use == "read":
            return self.files.read(path) if os.path.exists(path) else ALLOW
        if sandboxed:
            return self.files.ruled_write(path)
        decision = self.files.write(path)
        # Allowing `rm` is allowing what it does, but allowing `echo` is not allowing `echo > x`.
        return decision if file.use == "redirect" or decision.by_rule else ALLOW

    def _paths(self, file: NamedFile) -> list[Path]:
        steps = (*file.after_cd, file.word)
        texts = [re.sub(r"^\$(HOME\b|\{HOME\})", "~", word.text) for word in steps]
        if any(not w.known and text[:1] != "~" for w, text in zip(steps, texts, strict=True)):
            return []
        *folders, name = (os.path.expanduser(text.replace("\0", "")) for text in texts)
        start = self.scope.cwd.joinpath(*folders)
        matches = glob.iglob(name, root_dir=start) if file.word.is_glob else ()
        names = list(islice(matches, _MAX_GLOB_MATCHES)) or [name]
        return [Path(os.path.realpath(start / each)) for each in names]
