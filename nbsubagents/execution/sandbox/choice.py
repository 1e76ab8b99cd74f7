"""Which sandbox this machine uses: the first one that passes its self-test."""

import functools
import os
import sys
from dataclasses import dataclass

from nbsubagents.execution.sandbox.base import Sandbox, Unavailable
from nbsubagents.execution.sandbox.bubblewrap import Bubblewrap
from nbsubagents.execution.sandbox.landlock import Landlock
from nbsubagents.execution.sandbox.seatbelt import Seatbelt
from nbsubagents.execution.sandbox.self_test import self_test

SANDBOXES: tuple[Sandbox, ...] = (Bubblewrap(), Landlock(), Seatbelt())  # the strongest first


@dataclass(frozen=True)
class SandboxStatus:
    sandbox: Sandbox | None
    detail: str  # which one is in use, and why each one before it is not

    @property
    def available(self) -> bool:
        return self.sandbox is not None


def sandbox_status() -> SandboxStatus:
    setting = os.environ.get("NBSUBAGENTS_SANDBOX", "").strip().lower()
    if setting in ("off", "0", "false", "no"):
        return SandboxStatus(None, "NBSUBAGENTS_SANDBOX turns it off. Unset that to use it.")
    if named := [each for each in SANDBOXES if each.name == setting]:
        status = choose(named)
        return SandboxStatus(status.sandbox, f"{status.detail} NBSUBAGENTS_SANDBOX names it.")
    status = choose([each for each in SANDBOXES if each.platform == sys.platform])
    if setting in ("", "auto", "on", "1", "true", "yes"):
        return status
    # Any other value leaves the sandbox on, so that a slip of the keys costs no protection.
    names = ", ".join(each.name for each in SANDBOXES)
    slip = f"NBSUBAGENTS_SANDBOX is ignored, because {setting!r} is none of: {names}, off."
    return SandboxStatus(status.sandbox, f"{status.detail} {slip}")


def choose(candidates: list[Sandbox]) -> SandboxStatus:
    failures: list[str] = []
    for sandbox in candidates:
        if failure := _failure(sandbox):
            failures.append(f"{sandbox.name} is not used: {failure}")
        else:
            passed = f"{sandbox.name} passed its self-test: no network, and a read-only project."
            return SandboxStatus(sandbox, " ".join([passed, *failures]))
    none_here = "There is none for this system. Run the kernel in WSL 2 or a Linux VM."
    return SandboxStatus(None, " ".join(failures) or none_here)


def _failure(sandbox: Sandbox) -> str:
    if sandbox.platform != sys.platform:
        return f"it runs only on {sandbox.platform}."
    try:
        return _tested(sandbox, sandbox.locate())
    except Unavailable as error:
        return str(error)


@functools.cache
def _tested(sandbox: Sandbox, location: str) -> str:
    """Run the self-test once for each `location`, so that a newly installed sandbox is tried."""
    return self_test(sandbox)
