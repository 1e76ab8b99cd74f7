"""What every sandbox is given, and what it must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

from nbsubagents.execution import environment
from nbsubagents.execution.sandbox.view import View
from nbsubagents.processes.process import Invocation


class Unavailable(Exception):
    """This machine lacks something that the sandbox needs. The message says what."""


class Folders(NamedTuple):
    """The folders that belong to one agent."""

    scratch: Path  # code may write here
    shared: Path  # code may read the snapshots here
    memory: Path  # takes the place of /dev/shm
    setup: Path  # for the sandbox's own files, out of the code's reach


@dataclass(frozen=True)
class Plan:
    """What one sandboxed command may reach."""

    view: View
    project: tuple[Path, ...]
    cwd: Path
    folders: Folders
    # Files that hold a secret, each with a cleaned copy to show in its place.
    stand_ins: Mapping[Path, Path] = field(default_factory=dict)

    def readable(self) -> dict[Path, bool]:
        """`View.readable` with the agent's own folders, and without the files that hold secrets."""
        own = (self.folders.scratch, self.folders.shared, self.folders.memory)
        rules = self.view.readable() | dict.fromkeys(own, True)
        return dict(sorted((rules | dict.fromkeys(self.stand_ins, False)).items()))


class Sandbox(ABC):
    name: ClassVar[str]  # as NBSUBAGENTS_SANDBOX spells it
    platform: ClassVar[str]  # as sys.platform spells it
    advice: ClassVar[str] = ""  # what to try when it is there but cannot start

    @abstractmethod
    def locate(self) -> str:
        """Find the sandbox's program or libraries. Raises Unavailable if they are missing."""

    @abstractmethod
    def wrap(self, command: list[str], plan: Plan) -> list[str]:
        """The command line that runs `command` confined to the plan."""

    def inside(self, folders: Folders, project: tuple[Path, ...]) -> Folders:
        """The paths under which confined code finds its folders."""
        return folders

    def launch(self, command: list[str], plan: Plan) -> Invocation:
        scratch = self.inside(plan.folders, plan.project).scratch
        variables = {
            **environment.variables(scratch),
            "HOME": str(scratch),
            "JOBLIB_TEMP_FOLDER": str(scratch),  # it would try to make a folder in /dev/shm
            # The project is read-only.
            "PYTEST_ADDOPTS": "-o cache_dir=$TMPDIR/.pytest_cache",
            # In a user namespace, other users' files belong to nobody, which git would refuse.
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "safe.directory",
            "GIT_CONFIG_VALUE_0": "*",
            # Git stops at a configuration file that exists but may not be read.
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        return Invocation(self.wrap(command, plan), variables, plan.cwd)
