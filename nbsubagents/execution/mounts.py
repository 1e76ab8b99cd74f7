"""The file system that the sandbox shows, as arguments for bubblewrap."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from nbsubagents.execution.hiding import Hidden

TMP = Path("/tmp")
# Of /etc only what programs need to run: the rest holds passwords, keys and registry tokens.
_ETC = (
    "alternatives fonts group hosts ld.so.cache ld.so.conf ld.so.conf.d locale.alias localtime "
    "magic matplotlibrc mime.types nsswitch.conf os-release passwd protocols R services ssl/certs "
    "ssl/openssl.cnf terminfo timezone"
)
_TOP = "usr bin sbin lib lib32 lib64 libx32 nix/store sys/devices/system/cpu"
_GIT_SECRETS = re.compile(
    rb"(?<=://)[^/\s]+@|^[ \t]*(extraheader|\w*(password|pass|token|helper))\s*=.*$",
    re.IGNORECASE | re.MULTILINE,
)


def system_folders() -> list[Path]:
    return [
        *(Path("/", name) for name in _TOP.split()),
        *(Path("/etc", name) for name in _ETC.split()),
        *sorted(Path("/etc").glob("java*")),
    ]


@dataclass(frozen=True)
class View:
    """What is there to be read. Two sandboxes with equal views can stand in for each other."""

    shown: frozenset[Path]
    hidden: frozenset[Hidden] = frozenset()

    def arguments(self, scratch: Mapping[Path, Path], stand_ins: Mapping[Path, Path]) -> list[str]:
        """`scratch` (writable) and `stand_ins` map a path inside to its source outside."""
        binds = {path.resolve(): path.resolve() for path in self.shown if path.exists()}
        binds.update(stand_ins)
        covers = {hidden.path for hidden in self.hidden if hidden.is_folder}
        links = dict(link for path in self.shown for link in _links(path))
        if TMP in scratch:
            # Mount points must not be made in a folder where agent code can plant symlinks.
            below = {TMP / p.parts[2] for p in (*binds, *links) if TMP in p.parents}
            covers |= below - binds.keys() - links.keys()
            for path in below:
                if (planted := scratch[TMP] / path.name).is_symlink():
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
            *((h.path, ["--ro-bind", os.devnull]) for h in self.hidden if not h.is_folder),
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


def git_folder(root: Path) -> Path | None:
    """The repository of `root`, which for a linked worktree or a submodule lies outside it.

    A `.git` file can name any folder, so it is believed only if that folder agrees.
    """
    marker = root / ".git"
    if marker.is_dir():
        return None if marker.is_symlink() else marker
    try:
        own = (root / _line(marker).removeprefix("gitdir: ")).resolve()
        if any(own.is_relative_to(parent / ".git" / "modules") for parent in root.parents):
            return own
        if own.parent.name == "worktrees" and (own / _line(own / "gitdir")).resolve() == marker:
            return own.parents[1] if (own.parents[1] / "objects").is_dir() else None
    except (OSError, ValueError):
        pass
    return None


def configs_without_secrets(repositories: Iterable[Path]) -> dict[Path, bytes]:
    """A remote's URL or a header in git's configuration may hold a token."""
    cleaned = {}
    for repository in repositories:
        for config in (repository / "config", *repository.glob("modules/*/config")):
            if config.is_file() and not config.is_symlink():
                text, count = _GIT_SECRETS.subn(b"", config.read_bytes())
                if count:
                    cleaned[config] = text
    return cleaned


def _line(path: Path) -> str:
    if not path.is_file():
        raise FileNotFoundError(path)
    with path.open("rb") as file:
        return os.fsdecode(file.readline(4096)).strip()
