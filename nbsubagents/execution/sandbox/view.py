"""The part of the file system that a sandbox lets code read."""

from dataclasses import dataclass
from pathlib import Path

from nbsubagents.execution.sandbox.hiding import Hidden

# Of /etc only what programs need to run: the rest holds passwords, keys and registry tokens.
_ETC = (
    "alternatives fonts group hosts ld.so.cache ld.so.conf ld.so.conf.d locale.alias localtime "
    "magic matplotlibrc mime.types nsswitch.conf os-release passwd protocols R services ssl/certs "
    "ssl/openssl.cnf terminfo timezone"
)
_TOP = "usr bin sbin lib lib32 lib64 libx32 nix/store sys/devices/system/cpu"


def system_folders() -> list[Path]:
    return [
        *(Path("/", name) for name in _TOP.split()),
        *(Path("/etc", name) for name in _ETC.split()),
        *sorted(Path("/etc").glob("java*")),
    ]


@dataclass(frozen=True)
class View:
    """The files that a sandbox shows. Two sandboxes with equal views can replace each other."""

    shown: frozenset[Path]
    hidden: frozenset[Hidden] = frozenset()
    import_path: frozenset[Path] = frozenset()

    def readable(self) -> dict[Path, bool]:
        """Say for each real path whether it may be read.

        A folder comes before what lies in it, and the nearest entry above a file decides.
        """
        rules = {path.resolve(): True for path in self.shown if path.exists()}
        rules |= {hidden.path: False for hidden in self.hidden}
        return dict(sorted(rules.items()))

    def module_folders(self) -> dict[Path, list[Path]]:
        """Folders that are not shown, but that Python must list to find the modules that are."""
        rules = self.readable()
        modules: dict[Path, list[Path]] = {}
        for path in sorted(self.shown):
            folder = path.parent.resolve()
            is_shown = next((rules[up] for up in (folder, *folder.parents) if up in rules), False)
            if folder in self.import_path and not is_shown:
                modules.setdefault(folder, []).append(folder / path.name)
        return modules
