"""How many workers the memory at hand can take."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

# A process with pandas takes about a third of this; the rest is room to compute in.
WORKER_BYTES = 200 << 20
# Two claim servers, each with a fork, and the kernel's own growth.
RESERVED_BYTES = 500 << 20
MOST_WORKERS = 16
# The limit, the use, and the part of it that is droppable cache: cgroup version 2, then 1.
_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def default_max_workers() -> int:
    return workers_for(available_memory())


def workers_for(memory: int) -> int:
    return max(1, min(MOST_WORKERS, (memory - RESERVED_BYTES) // WORKER_BYTES))


def available_memory(system: Path = Path("/")) -> int:
    import psutil

    return min([int(psutil.virtual_memory().available), *_cgroup_room(system)])


def _cgroup_room(system: Path) -> Iterator[int]:
    """The memory left under each cgroup's limit, from this process's group up to the top."""
    try:
        memberships = (system / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for _, controller, group in (line.split(":", 2) for line in memberships):
        if controller not in _FILES:
            continue
        limit, used, cache = _FILES[controller]
        own = Path(group.lstrip("/"))
        for folder in (system / "sys/fs/cgroup" / controller / p for p in (own, *own.parents)):
            with contextlib.suppress(OSError, ValueError):  # not mounted here, or "max"
                room = int((folder / limit).read_text()) - int((folder / used).read_text())
                statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield room + int(statistics.get(cache, 0))
