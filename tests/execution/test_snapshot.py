import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nbsubagents.execution.capacity import available_memory, workers_for
from nbsubagents.execution.child.data import module_settings
from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.execution.snapshot import Snapshots, sweep
from nbsubagents.schema.errors import InputError

A, B, C = "a" * 32, "b" * 32, "c" * 32


def hold(snapshots, value):
    return snapshots.hold("value", value, fingerprint("value", value).digest)


def test_a_snapshot_loads_as_the_same_content():
    when = pd.date_range("2024-01-01", periods=3, tz="UTC")
    frame = pd.DataFrame({"s": ["a", None, "c"], "t": when, "i": pd.array([1, None, 3])})
    frame["c"] = frame.s.astype("category")
    polars = pl.from_pandas(frame).with_columns(
        l=pl.Series([[1], [], None]), d=pl.col("i").cast(pl.Decimal(9, 2)), h=pl.col("t").dt.time()
    )
    values = [
        *(frame, pd.concat([frame, frame])[1:], frame[:0], polars, polars[1:], polars[:0]),
        *(np.arange(12).reshape(3, 4)[::2, ::2], np.array("2024", "M8[D]"), pa.table(frame)[1:]),
        *(pl.concat([polars, polars], rechunk=False), pl.Series([1, "a"], dtype=pl.Object)),
    ]
    snapshots = Snapshots()
    for value in values:
        loaded = module_settings.load(hold(snapshots, value))
        assert fingerprint("loaded", loaded).digest == fingerprint("value", value).digest


@pytest.mark.parametrize("library", [pd, pl])
def test_a_slice_brings_no_other_rows_along(library):
    frame = library.DataFrame(
        {"name": ["a row that is shared"] * 2 + ["a private row, not shared"] * 9}
    )
    snapshots = Snapshots()
    stored = hold(snapshots, frame.head(2)).read_bytes()
    assert b"is shared" in stored
    assert b"private" not in stored


def test_writing_to_a_loaded_array_leaves_the_file_alone():
    snapshots = Snapshots()
    path = hold(snapshots, np.zeros(5))
    module_settings.load(path)[:] = 1
    assert module_settings.load(path).sum() == 0


def test_unreferenced_snapshots_leave_oldest_first(home):
    snapshots = Snapshots(idle_bytes=2500)
    a, b, c = (snapshots.hold("x", bytes(1000), digest) for digest in (A, B, C))
    assert snapshots.hold("x", None, A) == a
    assert a.is_relative_to(home)
    assert a.parent.stat().st_mode & 0o077 == 0
    for digest in (A, B, C):
        snapshots.release(digest)
    assert [path.exists() for path in (a, b, c)] == [True, True, True]
    snapshots.release(A)
    assert [path.exists() for path in (a, b, c)] == [True, False, True]
    snapshots.close()
    assert not a.parent.exists()


def test_a_killed_kernels_snapshot_is_found_and_then_swept():
    kernel = (
        "import os; from nbsubagents.execution.snapshot import Snapshots\n"
        f"snapshots = Snapshots(); snapshots.hold('x', bytes(5000), {A!r}); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", kernel]).returncode == -signal.SIGKILL
    snapshots = Snapshots()
    found = snapshots.find(A)
    assert [snapshots.find(B), snapshots.find("*"), snapshots.find("../lock")] == [None] * 3
    assert sweep(older_than=3600) == 0
    assert 5000 < sweep(older_than=0) < 6000
    assert module_settings.load(found) == bytes(5000)


def test_a_snapshot_that_cannot_be_written_names_its_variable(home):
    (home / ".cache").write_text("")
    (home / "Library").write_text("")
    with pytest.raises(InputError, match="Cannot share 'x': its snapshot could not be written"):
        Snapshots().hold("x", 1, A)


@pytest.mark.parametrize(
    ("membership", "folder", "names"),
    [
        ("0::/pod/box", "pod", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/docker/1",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_a_containers_memory_limit_counts(tmp_path, membership, folder, names):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"1:cpu:/\n{membership}\n")
    (group := tmp_path / "sys/fs/cgroup" / folder).mkdir(parents=True)
    (group / names[0]).write_text("9000\n")
    (group / names[1]).write_text("5000\n")
    (group / "memory.stat").write_text(f"anon 1\n{names[2]} 2000\n")
    assert available_memory(tmp_path) == 6000


def test_the_number_of_workers_follows_memory():
    assert [workers_for(megabytes << 20) for megabytes in (100, 2048, 64_000)] == [1, 7, 16]
