"""Limits on memory and scratch space. The limits are small, and all the code here is bounded."""

import numpy as np
import pytest

from nbsubagents.execution import quota
from nbsubagents.execution.quota import Quota
from tests.execution.rig import Rig
from tests.support.api import call, last_message

HOG = "import time; hog = b'x' * 150_000_000; time.sleep(20)"
SMALL = Quota(memory_gb=0.1, scratch_gb=0.002)


@pytest.mark.slow
def test_python_bash_and_claims_are_held_to_the_limits(project, sandboxed):
    with Rig(project, sandboxed, quota=SMALL) as rig:
        for said in (
            rig.python(HOG).output,
            rig.bash(f'python -c "{HOG}"').output,
            rig.claim(HOG)["error"],
        ):
            assert "of memory, and its limit is 100 MB" in said
        filled = rig.bash("head -c 3000000 /dev/zero > $TMPDIR/big; sleep 20").output
        assert "of scratch space, and its limit is 2 MB" in filled
        assert rig.bash("sleep 0.3; rm $TMPDIR/big; echo freed").output == "freed\n"
        write = "import os; open(os.environ['TMPDIR'] + '/b', 'wb').write(bytes(3_000_000))"
        assert "max_scratch_gb" in rig.python(write).output


def test_gradual_growth_is_interrupted_and_keeps_the_variables(project):
    grow = "import time\nfor _ in range(150): hog.append(b'x' * 10**6); time.sleep(0.02)"
    with Rig(project, False, quota=SMALL) as rig:
        rig.python("early, hog = 1, [b'x' * 60_000_000]")
        assert "Your variables are kept" in rig.python(grow).output
        assert rig.python("del hog; early").output == "1"


@pytest.mark.slow
def test_mapped_snapshots_reserved_space_and_forks_do_not_count(project):
    code = (
        "import mmap, os, time\n"
        "reserved, own = mmap.mmap(-1, 2**30), b'x' * 40_000_000\n"
        "for _ in range(3):\n"
        "    if not os.fork(): time.sleep(2); os._exit(0)\n"
        "total = big.sum(); time.sleep(1); print(total)"
    )
    with Rig(project, False, quota=SMALL) as rig:
        rig.share(big=np.ones(20_000_000))
        assert rig.python(code).output == "20000000.0"


def test_with_no_setting_the_limit_follows_the_free_memory(project, monkeypatch):
    monkeypatch.setattr(quota, "WORKER_BYTES", 50_000_000)
    monkeypatch.setattr(quota, "available_memory", lambda: 10_000_000)
    with Rig(project, False) as rig:
        assert "max_memory_gb" in rig.python(HOG).output


def test_the_setting_reaches_the_agents_code(make_agents, api):
    api.on("go", [call("Python", code=HOG)], "Done.")
    make_agents(max_memory_gb=0.1).spawn("go", allow="Python").wait()
    assert "its limit is 100 MB" in last_message(api.requests[1])
