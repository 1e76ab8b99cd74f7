"""Nothing is lost or leaked: keys, variables, and the kernel's memory. The replies are scripted."""

import errno
import gc
import json
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nbsubagents as nbs
from nbsubagents.execution.child.data.values import decode, encode, overwrite
from nbsubagents.models import credentials
from nbsubagents.runtime.base.sharing import remembered
from tests.execution.rig import eventually
from tests.support.api import call, last_message

KEY = "made-up-" + "k3y9" * 6 + "0123456789abcdefghijklmnopqrstuvwxyz" * 2


def python(code):
    return [call("Python", code=code)]


def shown(run):
    return json.dumps(run._repr_mimebundle_(), default=str)


@pytest.fixture
def key(monkeypatch):
    monkeypatch.setattr(credentials, "_secrets", set())
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)


def test_the_key_is_in_no_view_and_no_stored_file(key, agents, api, project):
    def settings():
        """The settings."""
        return {"key": KEY, "port": 80}

    api.on("Use", [call("settings")], python("mine = [given, 1]"), "It is [set]`=mine[0]`.")
    options = {"share": {"given": KEY}, "extra_tools": [settings], "allow": "Python"}
    run = agents.spawn(f"Use {KEY} here", **options)
    report = run.wait()
    run.to_notebook("run.ipynb")
    files = [p.read_text() for p in project.rglob("*") if p.is_file()]
    views = [shown(run), repr(report.figures), repr(report.verify().figures), *files]
    assert [view for view in views if KEY[:20] in view] == []
    assert "credential removed" in repr(report.figures)
    assert run.take("mine")[0].startswith("[credential removed]")
    assert run.take("settings_1")["port"] == 80
    assert agents.spawn(f"Use {KEY} here", **options).replayed


def test_the_key_of_an_endpoint_is_known_before_the_brief_is_recorded(make_agents, monkeypatch):
    monkeypatch.setattr(credentials, "_secrets", set())
    make_agents(endpoints={"mine": {"base_url": "http://127.0.0.1:1", "api_key": KEY}})
    assert (
        credentials.redact(f"{KEY}, {KEY[:30]}…") == "[credential removed], [credential removed]…"
    )


def test_the_key_is_masked_in_every_format(key):
    import polars as pl

    credentials.protect_environment()
    frame = pd.DataFrame({"s": [KEY, "kept"]})
    for value in (
        *(frame, frame.astype(object), frame.astype("category"), frame.set_index("s").index),
        *(pl.from_pandas(frame), np.array([KEY, "kept"]), np.array([KEY, "kept"], "S")),
        *({"inner": [frame.astype("category")]}, [KEY.encode(), "kept"], {KEY: "kept"}),
    ):
        format, data = encode(value)
        text = repr(decode(format, overwrite(data, credentials.mask)))
        assert ("made-up" in text, "[credential removed]" in text, "kept" in text) == (0, 1, 1)


def test_a_variable_that_missed_the_disk_is_not_stored_as_kept(make_agents, api, monkeypatch):
    write = Path.write_bytes

    def write_if_small(path, data):
        if len(data) > 5000:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", write_if_small)
    api.on("go", python("small, big = 1, 'x' * 9000"), "Done.")
    run = make_agents().spawn("go", allow="Python")
    run.wait()
    assert len(run.take("big")) == 9000
    assert "`big` could not be saved" in run._repr_mimebundle_()["text/plain"]
    again = make_agents().spawn("go", allow="Python")
    assert (again.replayed, again.take("small")) == (True, 1)
    with pytest.raises(nbs.InputError, match=r"No space left.*--fresh"):
        again.take("big")


def test_a_stop_in_a_call_keeps_the_variables_of_earlier_calls(agents, api, project, no_sandbox):
    api.on("go", python("early = [1]"), python("open('begun', 'w')\nwhile True: pass"))
    run = agents.spawn("go", allow="Python")
    eventually((project / "begun").exists)
    run.stop()
    eventually(lambda: run.status == "stopped")
    assert run.take("early") == [1]


def test_deeply_nested_scratch_folders_are_cleared_away(agents, api, no_sandbox):
    nest = "for _ in range(1200): os.mkdir('deep'); os.chdir('deep')"
    api.on("go", python(f"import os; top = os.environ['TMPDIR']; os.chdir(top)\n{nest}"), "Done.")
    run = agents.spawn("go", allow="Python")
    assert run.wait().text == "Done."
    top = Path(run.take("top"))
    agents.close()  # until then its worker waits for a follow-up
    assert not top.parent.exists()


def test_finished_runs_let_go_of_data_and_still_find_it(make_agents, api, monkeypatch):
    monkeypatch.setattr(remembered, "RECENT_BYTES", 100_000)
    api.on("go", "Done.", python("print(data['a'].sum())"), "More.")
    for is_replay in (False, True):
        agents, runs, arrays = make_agents(allow="Python"), [], []
        for length in (50_000, 10_001, 10_002, 10_003):
            data = {"a": np.ones(length)}
            arrays.append(weakref.ref(data["a"]))
            runs.append(agents.spawn("go", share={"data": data}))
            runs[-1].wait()
            assert runs[-1].replayed is is_replay
            del data
        gc.collect()
        assert [array() is not None for array in arrays] == [False, False, False, True]
        runs[1 + is_replay].tell("Sum it.").wait()
        assert last_message(api.requests[-1]).strip() == f"{10_001 + is_replay}.0"
        agents.close()
