import asyncio

import pandas as pd
import polars as pl

from nbsubagents.execution.checker import MAX_SERVERS, Checkers
from nbsubagents.execution.values import encode
from tests.execution.rig import Rig, descendants, needs_sandbox

TRACES = (
    "import os, json\n"
    "[len(os.listdir(os.environ['TMPDIR'])), hasattr(json, 'planted'), rows[0], os.getppid()]"
)


def test_a_claim_sees_nothing_of_the_agent_or_of_other_claims(project, sandboxed):
    with Rig(project, sandboxed) as rig:
        rig.share(rows=[7])
        clean = rig.claim(TRACES)["value"]
        assert clean[1:3] == [False, 7]
        plant = "import json, tempfile\njson.planted = rows[0] = tempfile.mkdtemp()\n1"
        assert not rig.python(plant).failed
        assert rig.claim(plant)["altered"] == ["rows"]
        assert rig.claim(TRACES)["value"] == clean


@needs_sandbox
def test_a_claim_gets_frames_recorded_results_and_files(project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    (project / ".env").write_text("")
    (project / "n.txt").write_text("5")
    with Rig(project, True) as rig:
        rig.share(frame=pd.DataFrame({"a": [1, 2]}), polars=pl.DataFrame({"a": [3, 4]}))
        for _ in range(2):
            assert rig.claim("frame.a.sum() + polars.sort('a')['a'].sum()")["value"] == 10
        seen = rig.claim("sum(rows) + int(open('n.txt').read())", rows=encode([1, 2]))
        assert (seen["value"], seen["opened"]) == (8, [str(project / "n.txt")])
        rig.share(other=1)
        shared = "'/dev/nbsubagents/shared', os.environ['TMPDIR'] + '/../shared'"
        listing = f"import os\n[len(os.listdir(f)) for f in ({shared}) if os.path.exists(f)]"
        assert rig.claim(listing)["value"] == [1]
        (project / "helper.py").write_text("n = 6")
        assert rig.claim("import helper\nhelper.n")["value"] == 6


def test_a_crash_or_a_timeout_is_an_error_and_the_next_claim_runs(project, sandboxed):
    with Rig(project, sandboxed) as rig:
        assert rig.claim("import os\nos._exit(4)") == {"error": "Python exited with status 4."}
        assert "limit of 0.2 s" in rig.claim("sum(range(10**15))", timeout=0.2)["error"]
        assert "'rows' could not be loaded" in rig.claim("rows", rows=("json", b"{"))["error"]
        assert rig.claim("1 + 1")["value"] == 2


def test_servers_are_few_and_end_when_idle(project):
    before = set(descendants())

    async def check_then_idle(place):
        checkers = Checkers(idle_seconds=0.2)
        code = "import os\nos.getppid()"
        seen = await asyncio.gather(*(checkers.observe(code, place, {}, {}, 60) for _ in range(6)))
        async with asyncio.timeout(30):
            while set(descendants()) - before:
                await asyncio.sleep(0.05)
        return {each["value"] for each in seen}

    with Rig(project, False) as rig:
        assert len(rig.wait(check_then_idle(rig.place))) == MAX_SERVERS
