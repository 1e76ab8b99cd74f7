"""Where an agent's code runs: inside bubblewrap if that works here, else as a plain process."""

import functools
import os
import subprocess
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from nbsubagents.execution import environment, mounts
from nbsubagents.execution.cache import OwnedFolder, cache_root, link
from nbsubagents.execution.environment import CHILD
from nbsubagents.execution.hiding import Hidden, Survey
from nbsubagents.execution.mounts import TMP, View
from nbsubagents.files.scope import Scope
from nbsubagents.processes.process import Launch, find_program
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import digest, one_line

MAX_HIDDEN = 1500  # bubblewrap takes 9,000 arguments
_SHARED = Path("/dev/nbsubagents/shared")
_SPARE_TMP = Path("/dev/nbsubagents/tmp")
_ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
_HOW_TO_GET = "Install bubblewrap with apt, dnf or conda (conda-forge), then restart the kernel."


@dataclass(frozen=True)
class SandboxStatus:
    available: bool
    detail: str


def sandbox_status() -> SandboxStatus:
    if os.environ.get("NBSUBAGENTS_SANDBOX", "").strip().lower() in ("off", "0", "false", "no"):
        return SandboxStatus(False, "NBSUBAGENTS_SANDBOX turns it off. Unset that to use it.")
    if sys.platform != "linux":
        return SandboxStatus(False, "It needs Linux. Run the kernel in a container, a VM or WSL 2.")
    if (program := find_program("bwrap")) is None:
        return SandboxStatus(False, f"bwrap is not on the PATH. {_HOW_TO_GET}")
    return _probe(program)


@functools.cache
def _probe(program: str) -> SandboxStatus:
    view = View(frozenset(mounts.system_folders()))
    command = [program, *_ISOLATION, *view.arguments({}, {}), "/bin/sh", "-c", ":"]
    try:
        probe = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, env={}
        )
        if probe.returncode == 0:
            return SandboxStatus(True, "bubblewrap: no network, and a read-only project.")
        reason = probe.stderr.decode(errors="replace")
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = type(error).__name__
    return SandboxStatus(
        False,
        f"bubblewrap cannot start ({one_line(reason, 200)}). It needs unprivileged user "
        "namespaces: allow them in the container's seccomp profile, or in AppArmor.",
    )


class Place:
    """One agent's place to run code. Its methods block, and are thread-safe."""

    def __init__(self, scope: Scope, sandboxed: bool, imports: Sequence[str] = ()) -> None:
        """`imports` are folders to import from, ahead of this process's own."""
        self.scope = scope
        self.imports = tuple(imports)
        self.sandboxed = sandboxed
        self._lock = threading.Lock()
        self._folder: OwnedFolder | None = None
        self._project = Survey(scope.may_read)
        self._packages = Survey(lambda path: not path.name.startswith(".env"))

    @property
    def scratch(self) -> Path:
        """The private writable folder, as the kernel sees it."""
        return self._own("tmp")

    def close(self) -> None:
        with self._lock:
            folder, self._folder = self._folder, None
        if folder:
            folder.close()

    def view(self) -> View:
        """What a sandbox started now would show."""
        project = self._folders()
        installed = [*environment.installation(), Path(sys.executable)]
        code = [*environment.source_packages(), CHILD.parents[1]]
        packages = [path for path in code if not self.scope.contains(path.resolve())]
        repository = mounts.git_folder(self.scope.root)
        outside = [repository] if repository and not self.scope.contains(repository) else []
        shown = {*mounts.system_folders(), *installed, *project, *code, *outside}

        unsearched = {path.resolve() for path in installed} | {cache_root()}
        unsearched |= {Path("/proc"), Path("/sys"), Path("/dev")}
        hidden = {h for top in project for h in self._project.hidden_in(top, unsearched)}
        for top in (*packages, *outside):
            hidden.update(self._packages.hidden_in(top.resolve(), unsearched))
        hidden = {h for h in hidden if h.path not in unsearched or h.path == cache_root()}
        home, real = Path.home().resolve(), {path.resolve() for path in shown}
        for private in (cache_root(), *([] if self.scope.contains(home) else [home])):
            covered = any(h.path in private.parents for h in hidden)
            if not covered and not real.isdisjoint(private.parents):
                private.mkdir(mode=0o700, parents=True, exist_ok=True)
                hidden.add(Hidden(private, True, 0))
        if len(hidden) > MAX_HIDDEN:
            raise ToolError(
                f"The sandbox cannot hide {len(hidden):,} separate files; its limit is "
                f"{MAX_HIDDEN:,}. The user can deny whole folders, or choose a smaller root."
            )
        # A module that the rules forbid stays hidden, though the kernel has imported it.
        forbidden = {p for p in code if p not in packages and not self.scope.may_read(p.resolve())}
        return View(frozenset(shown - forbidden | {CHILD.parents[1]}), frozenset(hidden))

    def launch(self, command: list[str], view: View | None) -> Launch:
        """How to start `command`: in a sandbox that shows `view`, or with None in no sandbox."""
        if view is None:
            return Launch(command, environment.variables(self.scratch), self.scope.cwd)
        if (program := find_program("bwrap")) is None:
            raise ToolError(f"The sandbox is not available. {_HOW_TO_GET}")
        inside = self._scratch_inside()
        stand_ins = {_SHARED: self._own("shared"), **self._git_configs()}
        arguments = [*view.arguments({inside: self.scratch}, stand_ins), "--chdir", self.scope.cwd]
        variables = {
            **environment.variables(inside),
            "HOME": str(inside),
            "PYTEST_ADDOPTS": f"-o cache_dir={inside}/.pytest_cache",  # the project is read-only
            # Inside, other users' files belong to nobody, which git would refuse.
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "safe.directory",
            "GIT_CONFIG_VALUE_0": "*",
        }
        wrapped = [program, *_ISOLATION, *map(str, arguments), "--", *command]
        return Launch(wrapped, variables, self.scope.cwd)

    def launch_child(self, role: str, view: View | None) -> tuple[Launch, Json]:
        """How to start a worker or a server, and the first request to send it."""
        installed = [path.resolve() for path in environment.installation()]
        unwatched = [p for p in installed if not any(f.is_relative_to(p) for f in self._folders())]
        writable = [self._scratch_inside(), "/dev/shm"] if view else [self.scratch]
        request = {
            "do": "prepare",
            "path": self.import_path(),
            "watched": [str(folder) for folder in self._folders()],
            "unwatched": [str(folder) for folder in (*unwatched, cache_root(), CHILD)],
            "writable": [str(folder) for folder in writable],
        }
        return self.launch([sys.executable, "-P", str(CHILD / "__main__.py"), role], view), request

    def import_path(self) -> list[str]:
        return [*self.imports, *environment.import_path()]

    def share(self, files: Mapping[str, Path]) -> dict[str, str]:
        """Show these snapshots and no others. Returns their paths as agent code sees them."""
        if not self.sandboxed:
            return {name: str(path) for name, path in files.items()}
        folder = self._own("shared")
        for stale in folder.iterdir():
            stale.unlink()
        for path in set(files.values()):
            if path.exists():  # if not, loading it will fail under the variable's name
                link(path, folder / path.name)
        return {name: str(_SHARED / path.name) for name, path in files.items()}

    def project_paths(self, reported: object, *, folders: bool = False) -> list[Path]:
        """Those of the paths that a child reported which the agent could really have read."""
        paths: dict[Path, None] = {}
        for text in reported if isinstance(reported, list) else ():
            try:
                path = self.scope.resolve(text) if isinstance(text, str) else None
                if path and self.scope.contains(path) and self.scope.may_read(path):
                    fits = path.is_dir() if folders else path.is_file() or not path.exists()
                    paths.update({path: None} if fits else {})
            except (ToolError, OSError):
                continue
        return list(paths)

    def _folders(self) -> Iterable[Path]:
        return (self.scope.root, *self.scope.additional_dirs)

    def _scratch_inside(self) -> Path:
        return _SPARE_TMP if self.scope.contains(TMP) else TMP

    def _git_configs(self) -> dict[Path, Path]:
        inside = [folder / ".git" for folder in self.scope.additional_dirs]
        repositories = filter(None, [mounts.git_folder(self.scope.root), *inside])
        stand_ins = {}
        for config, text in mounts.configs_without_secrets(repositories).items():
            stand_ins[config] = copy = self._own("git") / digest(text)
            if not copy.exists():
                copy.write_bytes(text)
        return stand_ins

    def _own(self, name: str) -> Path:
        try:
            with self._lock:
                self._folder = self._folder or OwnedFolder()
                (folder := self._folder.path / name).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            reason = error.strerror
            raise ToolError(f"No scratch folder could be made in the cache: {reason}.") from None
        return folder
