"""Whatever agent code looked at is an input: a change to it never replays, and others do."""

import importlib
import os
import sqlite3
import sys
from contextlib import closing

import pytest

import nbsubagents as nbs
from tests.support.api import call


@pytest.fixture
def launch(make_agents, api):
    """Each call is a new kernel, launching the same cell."""

    def run(*calls, settings=None, **options):
        if calls:
            steps = [call("Python", code=c) if isinstance(c, str) else c for c in calls]
            api.on("Look", *([step] for step in steps), "Done.")
        started = make_agents(**settings or {}).spawn("Look.", allow="Python", **options)
        started.wait()
        return started

    return run


@pytest.fixture
def changes(launch):
    """Why the cell would not be replayed. Empty if it would."""

    def reasons(**options):
        try:
            launch(settings={"replay": "only"}, **options)
        except nbs.ReplayError as error:
            return str(error)
        return ""

    return reasons


@pytest.fixture
def module(monkeypatch):
    """Write a module and import it, as the notebook would."""
    names = []

    def load(path, source):
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)
        monkeypatch.syspath_prepend(path.parent)
        names.append(path.stem)
        return importlib.import_module(path.stem)

    yield load
    for name in names:
        del sys.modules[name]


def card(run):
    return " ".join(run._repr_mimebundle_()["text/plain"].split())


def point(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def test_commits_that_are_still_in_a_databases_log_count(launch, changes, project):
    import duckdb

    with closing(sqlite3.connect("a.db")) as a, closing(sqlite3.connect("b.db")) as b:
        for database in (a, b):
            database.executescript("pragma journal_mode=wal; create table t(x);")
        with closing(duckdb.connect("c.duckdb")) as duck:
            duck.execute("create table t(x int)")
        launch(
            "import duckdb, sqlite3\n"
            "duckdb.connect('c.duckdb', read_only=True).sql('from t').fetchall()\n"
            "sqlite3.connect('a.db').execute(\"attach 'b.db' as b\")"
        )
        assert not changes()
        for database in (a, b):
            database.executescript("insert into t values (1)")
        with closing(duckdb.connect("c.duckdb")) as duck:
            duck.execute("insert into t values (1)")
            assert (project / "c.duckdb.wal").stat().st_size
            said = changes()
        assert all(f"{name} changed" in said for name in ("a.db", "b.db", "c.duckdb"))


def test_a_link_that_read_followed_counts(launch, changes, project):
    for name in "ab":
        (project / f"{name}.csv").write_text(name)
    point(project / "latest.csv", "a.csv")
    launch(call("Read", file_path="latest.csv"))
    assert not changes()
    point(project / "latest.csv", "b.csv")
    assert "latest.csv now leads to another file" in changes()


def test_only_the_agents_own_memory_is_left_out(launch, changes, project):
    (project / "agent-memory-study.csv").write_text("1")
    launch(call("Read", file_path="agent-memory-study.csv"))
    (project / "agent-memory-study.csv").write_text("2")
    assert "agent-memory-study.csv changed" in changes()


def test_a_module_outside_the_project_counts(launch, changes, tmp_path, module):
    helper = module(tmp_path / "library" / "far_tax.py", "def tax(x): return x / 10")
    launch("tax(1)", share={"tax": helper.tax})
    assert not changes(share={"tax": helper.tax})
    (tmp_path / "library" / "far_tax.py").write_text("def tax(x): return x / 5")
    assert "the module far_tax changed" in changes(share={"tax": helper.tax})


def test_what_another_program_reads_is_said_to_be_untracked(launch, changes, project):
    (project / "a.csv").write_text("1\n")
    launch("import subprocess; subprocess.run('wc -l < a.csv', shell=True)")
    assert "cannot be tracked (child process)" in card(launch())
    (project / "a.csv").write_text("1\n2\n")
    assert "a.csv changed" in changes()


def test_a_file_outside_the_project_is_said_to_be_untracked(launch, tmp_path, no_sandbox):
    (tmp_path / "far.csv").write_text("1\n")
    launch(f"open({str(tmp_path / 'far.csv')!r}).read()")
    assert launch().replayed
    assert "cannot be tracked (files outside the project)" in card(launch())


CONFIG = """
import os
RATE = 0.10
UNUSED = 1
MISSING = object()
class Fees:
    flat = 0
    def __init__(self): self.extra = int(os.environ.get("NO_SUCH_FEE", 0))
FEES = Fees()
def rounded(x): return x
def tax(amount, other=MISSING):
    assert other is MISSING
    return rounded(amount * RATE + Fees.flat + FEES.extra)
"""


def test_what_the_notebook_set_in_a_module_reaches_the_agent(launch, changes, project, module):
    config = module(project / "rates.py", CONFIG)
    share = {"tax": config.tax}
    assert launch("owed = tax(200)", share=share).take("owed") == 20
    config.UNUSED = 2
    assert not changes(share=share)

    config.RATE, config.Fees.flat, config.FEES.extra = 0.25, 1, 2
    config.rounded = abs
    said = changes(share=share)
    assert all(f"rates.{name} changed" in said for name in ("RATE", "Fees.flat", "FEES", "rounded"))
    assert launch(share=share).take("owed") == config.tax(200) == 53
    assert not changes(share=share)


def test_module_state_that_cannot_be_copied_is_said_to_be_untracked(launch, project, module):
    source = "import threading\nLOCK = threading.Lock()\ndef busy(): return LOCK.locked()"
    share = {"busy": module(project / "locked.py", source).busy}
    assert launch("is_busy = busy()", share=share).take("is_busy") is False
    assert "cannot be tracked (module state)" in card(launch(share=share))


def test_a_key_that_a_module_read_stays_in_the_kernel(launch, project, module, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "made-up-for-this-test")
    source = "import os\nLOGIN = [os.getenv('SHOP_TOKEN')]\ndef login(): return LOGIN"
    share = {"login": module(project / "shop.py", source).login}
    assert launch("given = login()", share=share).take("given") == [None]


def test_a_files_age_counts_only_if_the_code_asked_for_it(launch, changes, project):
    for name in ("aged.csv", "read.csv"):
        (project / name).write_text("1")
    launch("import os; os.path.getmtime('aged.csv'), os.stat('read.csv').st_size")
    os.utime(project / "read.csv", (1, 1))
    assert not changes()
    os.utime(project / "aged.csv", (1, 1))
    assert "aged.csv changed" in changes()


def test_a_figure_is_checked_with_the_notebooks_settings(api, launch, changes, project, module):
    config = module(project / "rates.py", CONFIG)
    config.RATE = 0.25
    options = {"agent": "analyst", "share": {"tax": config.tax, "prices": [120, 80]}}
    api.on("Look", "The tax is [50]`=tax(sum(prices)) + __import__('os').path.exists('fee')`.")
    (figure,) = launch(**options).report.figures
    assert (figure.value, figure.verdict) == (50, "reproduced")
    assert not changes(**options)
    config.RATE = 0.3
    (project / "fee").touch()
    assert all(f"{name} changed" in changes(**options) for name in ("rates.RATE", "fee"))


@pytest.mark.cluster
def test_looks_and_settings_cross_the_cluster(make_agents, api, project, module):
    import distributed

    config = module(project / "rates.py", CONFIG)
    config.RATE = 0.25
    (project / "a.csv").write_text("1")
    crash = "import os; os.path.exists('new.csv'), open('a.csv').read(); os._exit(1)"
    api.on("Look", *([call("Python", code=code)] for code in (crash, "owed = tax(200)")), "Done.")
    options = {"share": {"tax": config.tax}, "isolation": "remote", "allow": "Python"}
    quiet = {"dashboard_address": None, "silence_logs": 50, "host": "127.0.0.1"}
    with distributed.Client(n_workers=1, set_as_default=False, **quiet) as client:
        run = make_agents(cluster=client).spawn("Look.", **options)
        run.wait()
    assert run.take("owed") == 50
    replaying = make_agents(replay="only")
    assert replaying.spawn("Look.", **options).replayed
    config.RATE = 0.3
    (project / "a.csv").write_text("2")
    (project / "new.csv").touch()
    with pytest.raises(nbs.ReplayError) as raised:
        replaying.spawn("Look.", **options)
    assert all(
        f"{name} changed" in str(raised.value) for name in ("a.csv", "new.csv", "rates.RATE")
    )
