"""Runs that a release stored still replay, however prompts and tools have been reworded since."""

import shutil
from pathlib import Path

import pytest

from tests.runtime.stored.launches import BUILT_IN_TYPES, Total, launch_all

SAMPLES = sorted(Path(__file__).with_name("stored").glob("replays-*"))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_the_runs_of_a_release_replay_without_a_model(sample, make_agents, api, project):
    shutil.copytree(sample, project / ".nbsubagents")
    runs = launch_all(make_agents(replay="only"))
    batch = runs.pop("batch")
    assert api.requests == []
    assert all(run.replayed and run.status == "done" for run in (*runs.values(), *batch))

    assert runs["frame"].report.ok
    assert runs["frame"].take("totals").tolist() == [300, 240]
    assert runs["typed"].report.value == Total(month=3, revenue=240)
    assert runs["lead"].report.ok
    children = [child.report.text for child in runs["lead"].children]
    assert children == ["March revenue was 240.", "Amounts are in euros."]
    assert batch.to_frame()[["key", "ok"]].values.tolist() == [["north", True], ["south", True]]
    assert runs["follow-up"].report.text == "There are 2 regions."
    assert runs["options"].take("exchange_rate_1") == 1.25
    assert {runs[name].report.text for name in (*BUILT_IN_TYPES, "fork")} == {"Hello."}
