"""Limits on the memory and scratch space of agent code, and the watch that enforces them.

Use is measured from outside. A limit on address space would refuse honest work, because snapshots
are mapped files, and polars, DuckDB and JAX reserve far more than they touch.
"""

import asyncio
import contextlib
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nbsubagents.execution.cache import tree_size
from nbsubagents.execution.capacity import WORKER_BYTES, available_memory
from nbsubagents.processes.process import Process

GB = 10**9
# With no setting, code may have these shares of what it holds and what is still free, together.
# Agents that work at once therefore always leave some room between them.
MEMORY_SHARE, SCRATCH_SHARE = 0.75, 0.5
# A worker is interrupted at a limit, which keeps its variables. It is ended at this multiple.
FATAL_MULTIPLE = 1.2
_BUSY_SECONDS, _IDLE_SECONDS, _SURVEY_SECONDS = 0.1, 1.0, 0.5
_SHARED_MEMORY = "dev/shm"


@dataclass(frozen=True)
class Quota:
    """The user's settings. None means that the limit is sized from the machine."""

    memory_gb: float | None = None
    scratch_gb: float | None = None


@dataclass(frozen=True)
class Excess:
    message: str
    is_fatal: bool


class Gauge:
    """Objects only to growth, so that code which is over a limit can still free what it holds."""

    def __init__(self, resource: str, advice: str) -> None:
        self._resource, self._advice = resource, advice
        self._accepted = 0

    def judge(self, used: int, limit: float) -> Excess | None:
        if used <= limit:
            self._accepted = used
        elif used <= self._accepted + limit / 100:
            self._accepted = min(self._accepted, used)
        else:
            self._accepted = used
            message = (
                f"It used {_amount(used)} of {self._resource}, and its limit is {_amount(limit)}. "
                f"{self._advice}"
            )
            return Excess(message, used > limit * FATAL_MULTIPLE)
        return None


class ScratchGauge(Gauge):
    """One for each place, since its Python and its shell commands write to the same folder."""

    def __init__(self, limit_gb: float | None) -> None:
        advice = "Delete files in $TMPDIR, or write less. The user can raise `max_scratch_gb`"
        super().__init__("scratch space", advice)
        self._limit_gb = limit_gb

    def measure(self, *folders: Path) -> Excess | None:
        if not (used := sum(map(tree_size, folders))):
            return self.judge(0, 0)
        if self._limit_gb:
            return self.judge(used, self._limit_gb * GB)
        return self.judge(used, SCRATCH_SHARE * (used + shutil.disk_usage(folders[0]).free))


class MemoryGauge(Gauge):
    """The memory of a process and its descendants, apart from the files that they map."""

    def __init__(self, pid: int, limit_gb: float | None) -> None:
        advice = (
            "Work in pieces, use fewer columns or rows, or `del` what you no longer need. "
            "The user can raise `max_memory_gb`"
        )
        super().__init__("memory", advice)
        self._pid, self._limit_gb = pid, limit_gb
        self._family: set[int] = set()

    def find_descendants(self) -> None:
        import psutil

        with contextlib.suppress(psutil.Error):
            family = {child.pid for child in psutil.Process(self._pid).children(recursive=True)}
            for pid in family - self._family:
                # If memory runs out between two looks, Linux ends this code and not the kernel.
                with contextlib.suppress(OSError), open(f"/proc/{pid}/oom_score_adj", "r+") as file:
                    file.write("1000")
            self._family = {self._pid, *family}

    def measure(self) -> Excess | None:
        in_files = _private_shared_memory(self._family)
        used = in_files + sum(map(_resident, self._family))
        if used > self._limit(used):  # slower, but pages that forks share are counted once
            used = in_files + sum(map(_proportional, self._family))
        return self.judge(used, self._limit(used))

    def _limit(self, used: int) -> float:
        if self._limit_gb:
            return self._limit_gb * GB
        if used <= WORKER_BYTES:
            return WORKER_BYTES
        return max(WORKER_BYTES, MEMORY_SHARE * (used + available_memory()))


async def enforce(
    process: Process,
    memory: MemoryGauge,
    measure_scratch: Callable[[], Excess | None],
    *,
    can_interrupt: bool,
) -> None:
    """Watch a process until it ends."""
    next_survey = 0.0

    def look() -> Excess | None:
        nonlocal next_survey
        excess = None
        if (began := time.monotonic()) >= next_survey:
            memory.find_descendants()
            excess = measure_scratch() if process.is_busy else None
            # A folder of very many files is walked less often.
            next_survey = began + max(_SURVEY_SECONDS, 5 * (time.monotonic() - began))
        return memory.measure() or excess

    looked = 0.0
    while not await process.wait(_BUSY_SECONDS):
        if not process.is_busy and time.monotonic() - looked < _IDLE_SECONDS:
            continue
        looked = time.monotonic()
        if excess := await asyncio.to_thread(look):
            process.excess = excess.message
            if can_interrupt and not excess.is_fatal:
                process.interrupt()
            else:
                await process.stop()


def size_of_family(pid: int) -> tuple[int, int]:
    """How many descendants a process has, and the bytes of memory that they hold together."""
    import psutil

    try:
        family = psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return 0, 0
    return len(family), _resident(pid) + sum(_resident(member.pid) for member in family)


def _resident(pid: int) -> int:
    import psutil

    try:
        sizes = psutil.Process(pid).memory_info()
    except psutil.Error:
        return 0
    return int(getattr(sizes, "private", sizes.rss - getattr(sizes, "shared", 0)))


def _proportional(pid: int) -> int:
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss_Anon:"):
                return int(line.split()[1]) * 1024
    return _resident(pid)


def _private_shared_memory(pids: set[int]) -> int:
    """What lies in a sandbox's own /dev/shm, which is memory that belongs to no process."""
    for pid in pids:
        with contextlib.suppress(OSError):
            inside = f"/proc/{pid}/root/{_SHARED_MEMORY}"
            if os.stat(inside).st_dev != os.stat(f"/{_SHARED_MEMORY}").st_dev:
                return shutil.disk_usage(inside).used
    return 0


def _amount(size: float) -> str:
    return f"{size / GB:,.1f} GB" if size >= GB else f"{size / 10**6:.3g} MB"
