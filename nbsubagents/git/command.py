"""Calls of git that run none of a repository's hooks and never prompt."""

import os
import subprocess
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.text import one_line

_CONFIG = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "commit.gpgSign=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "merge.autoStash=false",
    "rerere.enabled=false",
)
# Set when the kernel was itself started from git, and they would point us at the wrong place.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_STAND_IN = {"NAME": "nbsubagents", "EMAIL": "nbsubagents@localhost"}

Result = subprocess.CompletedProcess[bytes]


@dataclass(frozen=True)
class Git:
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)

    def run(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> Result:
        options = [part for setting in _CONFIG for part in ("-c", setting)]
        inherited = {name: value for name, value in os.environ.items() if name not in _LOCATIONS}
        try:
            result = subprocess.run(
                ["git", "-C", str(self.folder), "--no-optional-locks", *options, *arguments],
                input=stdin,
                capture_output=True,
                env=inherited | {"GIT_TERMINAL_PROMPT": "0"} | self.variables,
            )
        except OSError as error:
            raise SubagentsError(f"Worktrees need git, which did not start: {error}.") from None
        if check and result.returncode:
            raise SubagentsError(f"git {arguments[0]} failed: {self.complaint(result)}")
        return result

    def text(self, *arguments: str, check: bool = True) -> str:
        return os.fsdecode(self.run(*arguments, check=check).stdout).strip()

    def names(self, command: str, *arguments: str) -> list[str]:
        return os.fsdecode(self.run(command, "-z", *arguments).stdout).split("\0")[:-1]

    def commit(self, name: str) -> str | None:
        """The commit at HEAD or at a branch, if there is one."""
        ref = name if name == "HEAD" else f"refs/heads/{name}"
        return self.text("rev-parse", "--verify", "--quiet", ref, check=False) or None

    def tree(self, commit: str) -> str:
        return self.text("rev-parse", "--verify", f"{commit}^{{tree}}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.run("merge-base", "--is-ancestor", older, newer, check=False).returncode == 0

    def identity(self) -> dict[str, str]:
        """Variables that let git commit where the user has not said who they are."""
        return {
            f"GIT_{role}_{part}": value
            for role in ("AUTHOR", "COMMITTER")
            if self.run("var", f"GIT_{role}_IDENT", check=False).returncode
            for part, value in _STAND_IN.items()
        }

    @cached_property
    def common_dir(self) -> Path:
        return (self.folder / self.text("rev-parse", "--git-common-dir")).resolve()

    @staticmethod
    def complaint(result: Result) -> str:
        return one_line((result.stderr or result.stdout).decode(errors="replace"), 400)
