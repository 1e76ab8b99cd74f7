"""Skills, claims and lazy tables as inputs of a run. The replies are scripted."""

import pytest

import nbsubagents as nbs
from tests.support.api import call


def test_an_edited_skill_of_the_users_is_not_replayed(make_agents, api, home):
    skill = home / ".claude/skills/plot/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\ndescription: How to plot\n---\nUse bars.")
    api.on("Plot", [call("Skill", skill="plot")], "Done.")
    make_agents().spawn("Plot it.").wait()
    assert make_agents(replay="only").spawn("Plot it.").replayed
    skill.write_text("---\ndescription: How to plot\n---\nUse lines.")
    with pytest.raises(nbs.ReplayError, match="the skill plot changed"):
        make_agents(replay="only").spawn("Plot it.")


def test_what_a_claim_looked_for_counts(make_agents, api, project):
    code = "import glob, os; sum(rows) + len(glob.glob('*.csv')) + os.path.exists('extra')"
    api.on("Count", [call("Claim", text="The total is 7.", code=code)], "The total is 7.")
    options = {"agent": "analyst", "share": {"rows": [3, 4]}, "allow": "Python"}
    make_agents().spawn("Count.", **options).wait()
    (project / "unrelated.txt").touch()
    assert make_agents(replay="only").spawn("Count.", **options).replayed
    (project / "extra").touch()
    with pytest.raises(nbs.ReplayError, match="extra changed"):
        make_agents(replay="only").spawn("Count.", **options)


def test_a_lazy_table_out_of_reach_is_refused_at_once(make_agents, api, tmp_path, sandbox):
    import polars

    (tmp_path / "lake").mkdir()
    (tmp_path / "lake/sales.csv").write_text("x\n1\n")
    options = {"share": {"sales": polars.scan_csv(tmp_path / "lake/sales.csv")}, "allow": "Python"}
    with pytest.raises(nbs.InputError, match=r"'sales'.*lake.*`additional_dirs`"):
        make_agents().spawn("Sum it.", **options)
    assert not api.requests
    api.on("Sum", [call("Python", code="total = sales.collect()['x'].sum()")], "Done.")
    run = make_agents(additional_dirs=[tmp_path / "lake"]).spawn("Sum it.", **options)
    run.wait()
    assert run.take("total") == 1
