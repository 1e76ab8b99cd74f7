"""The one place where git is run. It runs none of a repository's hooks, and never prompts."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.text import one_line

_CONFIG = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "color.ui=false",
    "color.status=false",
    "log.showSignature=false",
    "commit.gpgSign=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "merge.autoStash=false",
    "rerere.enabled=false",
)
# Set when the kernel was itself started from git, and they would point us at the wrong place.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# With no protocol allowed, a partial clone cannot start a transport to fetch an object.
_ONLY_LOOKING = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "1"}
_FILTER_OFF = {"clean": "", "process": "", "required": "false"}
_STAND_IN = {"NAME": "nbsubagents", "EMAIL": "nbsubagents@localhost"}

Result = subprocess.CompletedProcess[bytes]


@dataclass(frozen=True)
class Git:
    """Git in one folder. A variable whose value is None is taken out of git's environment."""

    folder: Path
    variables: Mapping[str, str | None] = field(default_factory=dict)
    timeout: float | None = None

    @classmethod
    def for_looking(cls, top: Path, timeout: float) -> Self:
        """Git for a repository that may be a stranger's: it runs no program configured there."""
        ambient = dict.fromkeys(name for name in os.environ if name.startswith("GIT_"))
        git = cls(top, {**ambient, **_ONLY_LOOKING, "GIT_WORK_TREE": str(top)}, timeout)
        # `git status` pipes a touched file through its filter, which can be any command.
        keys = git.names("config", "--name-only", "--get-regexp", r"^filter\.", check=False)
        drivers = {key.rpartition(".")[0] for key in keys}
        off = [(f"{name}.{key}", value) for name in drivers for key, value in _FILTER_OFF.items()]
        # These go in variables, because `-c` cannot take a driver whose name holds "=".
        config = {"GIT_CONFIG_COUNT": str(len(off))}
        for index, (key, value) in enumerate(off):
            config |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return replace(git, variables={**git.variables, **config})

    def run(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> Result:
        options = [part for setting in _CONFIG for part in ("-c", setting)]
        ours = {**dict.fromkeys(_LOCATIONS), "GIT_TERMINAL_PROMPT": "0", **self.variables}
        variables = {**os.environ, **ours}
        try:
            result = subprocess.run(
                ["git", "-C", str(self.folder), "--no-optional-locks", *options, *arguments],
                input=stdin,
                capture_output=True,
                env={name: value for name, value in variables.items() if value is not None},
                timeout=self.timeout,
            )
        except OSError as error:
            raise SubagentsError(f"Worktrees need git, which did not start: {error}.") from None
        if check and result.returncode:
            raise SubagentsError(f"git {arguments[0]} failed: {self.complaint(result)}")
        return result

    def text(self, *arguments: str, check: bool = True) -> str:
        return os.fsdecode(self.run(*arguments, check=check).stdout).strip()

    def names(self, command: str, *arguments: str, check: bool = True) -> list[str]:
        """The names that a command lists, each of them byte for byte."""
        listed = self.run(command, "-z", *arguments, check=check).stdout
        return os.fsdecode(listed).split("\0")[:-1]

    def lines(self, *arguments: str) -> list[str]:
        """The lines that a command prints, for showing. A command that fails gives none."""
        printed = self.run(*arguments, check=False).stdout.decode(errors="replace")
        return [line for line in printed.split("\n") if line]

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
