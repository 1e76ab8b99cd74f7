"""Linux with user namespaces: code gets a file system, processes and a network of its own."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from nbsubagents.execution.sandbox.base import Folders, Plan, Sandbox, Unavailable
from nbsubagents.execution.sandbox.view import View
from nbsubagents.processes.process import find_program

_TMP = Path("/tmp")
_SPARE_TMP = Path("/dev/nbsubagents/tmp")  # for a project that holds /tmp
_SHARED = Path("/dev/nbsubagents/shared")
_ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")


class Bubblewrap(Sandbox):
    name = "bubblewrap"
    platform = "linux"
    advice = (
        "It needs unprivileged user namespaces: allow them in the container's seccomp profile, "
        "or in AppArmor."
    )

    def locate(self) -> str:
        if (program := find_program("bwrap")) is None:
            raise Unavailable("bwrap is not on the PATH. Install it with apt, dnf or conda.")
        return program

    def inside(self, folders: Folders, project: tuple[Path, ...]) -> Folders:
        scratch = _SPARE_TMP if any(map(_TMP.is_relative_to, project)) else _TMP
        return folders._replace(scratch=scratch, shared=_SHARED, memory=Path("/dev/shm"))

    def wrap(self, command: list[str], plan: Plan) -> list[str]:
        inside = self.inside(plan.folders, plan.project)
        stand_ins = {inside.shared: plan.folders.shared, **plan.stand_ins}
        mounts = _mounts(plan.view, {inside.scratch: plan.folders.scratch}, stand_ins)
        return [self.locate(), *_ISOLATION, *mounts, "--chdir", str(plan.cwd), "--", *command]


def _mounts(view: View, scratch: Mapping[Path, Path], stand_ins: Mapping[Path, Path]) -> list[str]:
    """The arguments that mount what the sandbox shows.

    `scratch`, which is writable, and `stand_ins` map a path inside to its source outside.
    """
    binds = {path.resolve(): path.resolve() for path in view.shown if path.exists()}
    binds.update(stand_ins)
    covers = {hidden.path for hidden in view.hidden if hidden.is_folder}
    links = dict(link for path in view.shown for link in _links(path))
    if _TMP in scratch:
        # Mount points must not be made in a folder where agent code can plant symlinks.
        below = {_TMP / p.parts[2] for p in (*binds, *links) if _TMP in p.parents}
        covers |= below - binds.keys() - links.keys()
        for path in below:
            if (planted := scratch[_TMP] / path.name).is_symlink():
                planted.unlink()

    def shows(path: Path) -> bool:
        nearest = next((p for p in path.parents if p in binds or p in covers), None)
        return nearest is not None and nearest not in covers

    steps = [
        *((path, ["--bind", str(source)]) for path, source in scratch.items()),
        *(
            (path, ["--ro-bind", str(source)])
            for path, source in binds.items()
            if path != source or not shows(path)
        ),
        *((path, ["--symlink", target]) for path, target in links.items() if not shows(path)),
        *((path, ["--tmpfs"]) for path in covers),
        # A device on a mount without device access: opening it is refused.
        *((h.path, ["--ro-bind", os.devnull]) for h in view.hidden if not h.is_folder),
        (Path("/proc"), ["--proc"]),
        (Path("/dev"), ["--dev"]),
        (Path("/dev/shm"), ["--tmpfs"]),
    ]
    steps.sort(key=lambda step: len(step[0].parts))  # a folder before what lies in it
    steps += [(path, ["--remount-ro"]) for path in (*covers, Path("/dev"), Path("/"))]
    return [word for path, words in steps for word in (*words, str(path))]


def _links(path: Path, hops: int = 40) -> Iterator[tuple[Path, str]]:
    """Each symlink on the way to `path`, with its target."""
    for step in (*path.parents, path):
        if hops and step.is_symlink():
            link, target = step.parent.resolve() / step.name, os.readlink(step)
            yield link, target
            yield from _links(link.parent / target, hops - 1)
