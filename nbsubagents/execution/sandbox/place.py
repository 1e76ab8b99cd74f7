"""Where one agent's code runs: in this machine's sandbox, or as a plain process."""

import asyncio
import contextlib
import functools
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from uuid import uuid4

from nbsubagents.execution import environment
from nbsubagents.execution.cache import OwnedFolder, cache_root, link
from nbsubagents.execution.environment import CHILD
from nbsubagents.execution.output_folder import OutputFolder
from nbsubagents.execution.quota import Excess, MemoryGauge, Quota, ScratchGauge, enforce
from nbsubagents.execution.sandbox.base import Folders, Plan, Sandbox, Unavailable
from nbsubagents.execution.sandbox.choice import sandbox_status
from nbsubagents.execution.sandbox.hiding import Hidden, Survey
from nbsubagents.execution.sandbox.repository import configs_without_secrets, git_folder
from nbsubagents.execution.sandbox.view import View, system_folders
from nbsubagents.files.scope import Scope
from nbsubagents.processes.process import Invocation, Process
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import digest

MAX_HIDDEN = 1500  # bubblewrap takes 9,000 arguments


class Place:
    """One agent's place to run code. Its methods but `start` block, and are thread-safe."""

    def __init__(
        self, scope: Scope, sandboxed: bool, imports: Sequence[str] = (), quota: Quota | None = None
    ) -> None:
        """`imports` are folders to import from, ahead of this process's own."""
        self.scope = scope
        self.imports = tuple(imports)
        self.sandboxed = sandboxed
        self.quota = quota or Quota()
        self._scratch_gauge = ScratchGauge(self.quota.scratch_gb)
        self._lock = threading.Lock()
        self._folder: OwnedFolder | None = None
        self._project = Survey(scope.may_read)
        self._packages = Survey(lambda path: not path.name.startswith(".env"))

    @property
    def scratch(self) -> Path:
        """The private writable folder, as the kernel sees it."""
        return self._own("tmp")  # a short name, because the path of a socket in it is limited

    @functools.cached_property
    def outputs(self) -> OutputFolder:
        return OutputFolder(self.scratch / environment.OUTPUTS)

    @contextlib.contextmanager
    def outputs_set_aside(self) -> Iterator[None]:
        """Meanwhile $OUTPUT_DIR is an empty folder, and whatever is written there is dropped."""
        folder, aside = self.scratch / environment.OUTPUTS, self._own(f"aside/{uuid4().hex}")
        try:
            with contextlib.suppress(FileNotFoundError):
                folder.rename(aside / "kept")
        except OSError as error:
            raise ToolError(f"Its files could not be set aside: {error.strerror}.") from None
        try:
            yield
        finally:
            # Renaming follows no link that the code may have left.
            with contextlib.suppress(OSError):
                folder.rename(aside / "dropped")
            with contextlib.suppress(OSError):
                (aside / "kept").rename(folder)

    def close(self) -> None:
        with self._lock:
            folder, self._folder = self._folder, None
        if folder:
            folder.close()

    def view(self) -> View:
        """What a sandbox started now would show."""
        project = self._project_folders()
        installed = [*environment.installation(), Path(sys.executable)]
        code = [*environment.source_packages(), CHILD.parents[1]]
        packages = [path for path in code if not self.scope.contains(path.resolve())]
        repository = git_folder(self.scope.root)
        outside = [repository] if repository and not self.scope.contains(repository) else []
        shown = {*system_folders(), *installed, *project, *code, *outside}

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
        import_path = frozenset(Path(entry).resolve() for entry in self.import_path())
        shown = shown - forbidden | {CHILD.parents[1]}
        return View(frozenset(shown), frozenset(hidden), import_path)

    def launch(self, command: list[str], view: View | None) -> Invocation:
        """How to start `command` in a sandbox that shows `view`. With None, there is no sandbox."""
        if view is None:
            return Invocation(command, environment.variables(self.scratch), self.scope.cwd)
        plan = Plan(view, self._project_folders(), self.scope.cwd, self._folders(), self._configs())
        try:
            return self._sandbox.launch(command, plan)
        except (Unavailable, OSError) as error:
            raise ToolError(f"The sandbox could not be set up: {error}") from None

    def launch_child(self, role: str, view: View | None) -> tuple[Invocation, Json]:
        """How to start a worker or a server, and the first request to send it."""
        installed = [path.resolve() for path in environment.installation()]
        project = self._project_folders()
        unwatched = [p for p in installed if not any(f.is_relative_to(p) for f in project)]
        writable = [self._inside().scratch, self._inside().memory] if view else [self.scratch]
        request = {
            "do": "prepare",
            "path": self.import_path(),
            "watched": [str(folder) for folder in project],
            "unwatched": [str(folder) for folder in (*unwatched, cache_root(), CHILD)],
            "writable": [str(folder) for folder in writable],
        }
        return self.launch([sys.executable, "-P", str(CHILD / "__main__.py"), role], view), request

    async def start(
        self, launch: Invocation, *, replies: bool, can_interrupt: bool = False
    ) -> Process:
        """Start agent code under this place's limits on memory and scratch space."""
        process = await Process.start(launch, replies=replies)
        memory = MemoryGauge(process.pid, self.quota.memory_gb)
        can_interrupt = can_interrupt and sys.platform != "win32"
        watch = enforce(process, memory, self.measure_scratch, can_interrupt=can_interrupt)
        process.watch = asyncio.create_task(watch)
        return process

    def measure_scratch(self) -> Excess | None:
        """Whether the writable folders have grown past their limit since the last look."""
        with contextlib.suppress(OSError):  # the place has just been closed
            if folder := self._folder:
                return self._scratch_gauge.measure(folder.path / "tmp", folder.path / "memory")
        return None

    def import_path(self) -> list[str]:
        return [*self.imports, *environment.import_path()]

    def share(self, files: Mapping[str, Path]) -> dict[str, str]:
        """Show these snapshots and no others. Returns their paths as agent code sees them."""
        if not self.sandboxed:
            return {name: str(path) for name, path in files.items()}
        folder, inside = self._folders().shared, self._inside().shared
        for stale in folder.iterdir():
            stale.unlink()
        for path in set(files.values()):
            if path.exists():  # if not, loading it will fail under the variable's name
                link(path, folder / path.name)
        return {name: str(inside / path.name) for name, path in files.items()}

    def project_paths(self, reported: object, *, folders: bool = False) -> list[Path]:
        """Keep only the paths that the agent could really have read, of those a child reported."""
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

    @functools.cached_property
    def _sandbox(self) -> Sandbox:
        status = sandbox_status()
        if status.sandbox is None:
            raise ToolError(f"The sandbox is not available. {status.detail}")
        return status.sandbox

    def _project_folders(self) -> tuple[Path, ...]:
        return (self.scope.root, *self.scope.additional_dirs)

    def _folders(self) -> Folders:
        return Folders(self.scratch, self._own("shared"), self._own("memory"), self._own("setup"))

    def _inside(self) -> Folders:
        return self._sandbox.inside(self._folders(), self._project_folders())

    def _configs(self) -> dict[Path, Path]:
        inside = [folder / ".git" for folder in self.scope.additional_dirs]
        repositories = filter(None, [git_folder(self.scope.root), *inside])
        stand_ins = {}
        for config, text in configs_without_secrets(repositories).items():
            stand_ins[config] = copy = self._folders().setup / digest(text)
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
