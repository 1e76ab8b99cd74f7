"""Linux without user namespaces, as in most containers: Landlock for files, seccomp for the rest.

The work is done in the new process, by `child/confine/`.

Its two libraries are pure Python and need no system library, so pip alone installs them on x86-64
and arm64. pyseccomp needs libseccomp and lacks a release since 2021, and `landlock` cannot scope
signals. Both of ours are young, so they are held to a minor version, and the self-test checks
their effect on every machine.
"""

import contextlib
import importlib.util
import json
import os
import secrets
import sys
from pathlib import Path

from nbsubagents.execution.environment import CHILD
from nbsubagents.execution.sandbox.base import Plan, Sandbox, Unavailable
from nbsubagents.schema.text import digest

# The newest version of Landlock's interface that is used. What later ones add, seccomp covers.
NEWEST_ABI = 6


class Landlock(Sandbox):
    name = "landlock"
    platform = "linux"
    advice = "It needs Linux 5.14 or later with Landlock turned on, on x86-64 or arm64."

    def locate(self) -> str:
        folders = []
        for library in ("landlockpy", "seccompy"):
            if (spec := importlib.util.find_spec(library)) is None or spec.origin is None:
                raise Unavailable(f"the package {library} is missing. Install it with pip.")
            folders.append(str(Path(spec.origin).parents[1]))
        return os.pathsep.join(folders)

    def wrap(self, command: list[str], plan: Plan) -> list[str]:
        stand_ins = {**plan.stand_ins, **_listings(plan)}
        settings = {
            "libraries": self.locate().split(os.pathsep),
            "abi": NEWEST_ABI,
            "readable": {str(path): allowed for path, allowed in plan.readable().items()},
            "stand_ins": {str(path): str(copy) for path, copy in stand_ins.items()},
            "scratch": str(plan.folders.scratch),
            "memory": str(plan.folders.memory),
        }
        # In a file, because it can be longer than an argument may be.
        file = plan.folders.setup / secrets.token_hex(8)
        file.write_text(json.dumps(settings))
        python = [sys.executable, "-I", "-S", str(CHILD / "__main__.py")]
        return [*python, str(file), *command, "confine.start"]


def _listings(plan: Plan) -> dict[Path, Path]:
    """For each folder of modules, a stand-in that lists the shown modules and nothing else."""
    listings = {}
    for folder, modules in plan.view.module_folders().items():
        listings[folder] = listing = plan.folders.setup / digest(repr(modules).encode())
        listing.mkdir(exist_ok=True)
        for module in modules:
            with contextlib.suppress(FileExistsError):
                (listing / module.name).symlink_to(module)
    return listings
