"""What sharing a large frame costs. The argument is its size in megabytes."""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa

from nbsubagents.execution.cache import OwnedFolder
from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.execution.sandbox import Place, sandbox_status
from nbsubagents.execution.snapshot import Snapshots
from nbsubagents.execution.worker import Worker
from nbsubagents.files.scope import Scope

WORKERS = 8
REPEATS = 3


def numbers(size):
    return pd.DataFrame(np.random.default_rng(0).random((size // 80, 10))).add_prefix("n")


def strings(size):
    """Half numbers, half text."""
    frame = numbers(size // 2)
    text = pa.array(frame.n0).cast(pa.large_string())
    return frame.assign(text=pd.array(text, dtype="str"), short=lambda f: f.text.str[:6])


# Each reads every column, so that the whole snapshot is in memory.
CASES = {
    "numeric": (numbers, "[frame[c].to_numpy().max() for c in frame]"),
    "strings": (strings, "[frame[c].max() for c in frame]"),
    "polars": (lambda size: pl.from_pandas(strings(size)), "frame.max()"),
}


def write_seconds(size):
    data, folder = np.ones(size, "u1"), OwnedFolder()
    began = time.perf_counter()
    (folder.path / "baseline").write_bytes(data)
    seconds = time.perf_counter() - began
    folder.close()
    return seconds


def share(frame):
    snapshots, began = Snapshots(), time.perf_counter()
    path = snapshots.hold("frame", frame, fingerprint("frame", frame).digest)
    return time.perf_counter() - began, path, snapshots


async def added_memory(path, code, root):
    places = [Place(Scope(root, root), sandbox_status().available) for _ in range(WORKERS)]
    workers = [Worker(place, {"frame": path}) for place in places]
    for result in await asyncio.gather(*(worker.run(code, 300) for worker in workers)):
        assert not result.failed, result.output
    added = sum(child.memory_full_info().pss for child in psutil.Process().children(recursive=True))
    await asyncio.gather(*(worker.close() for worker in workers))
    return added


def main(megabytes=1000):
    for name, (make, code) in CASES.items():
        frame, blocked, written = make(int(megabytes) * 10**6), [], []
        for _ in range(REPEATS):
            seconds, path, snapshots = share(frame)
            size = path.stat().st_size
            snapshots.close()
            blocked.append(seconds)
            written.append(write_seconds(size))
        _, path, snapshots = share(frame)
        with tempfile.TemporaryDirectory() as root:
            added = asyncio.run(added_memory(path, code, Path(root).resolve()))
        snapshots.close()
        print(
            f"{name}, {size / 1e9:.2f} GB: blocks {min(blocked):.2f} s, writing the bytes "
            f"{min(written):.2f} s ({min(blocked) / min(written):.2f}x, best of {REPEATS}); "
            f"{WORKERS} workers add {added / 1e9:.2f} GB, a copy each {WORKERS * size / 1e9:.1f} GB"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
