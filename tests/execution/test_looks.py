"""What agent code looks at is recorded, so a change shows exactly when the code would see it."""

import random
import shutil
import sys

import pytest

from nbsubagents.execution.child.data.digest import digest
from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.execution.looks import digest_now, effects_of, looks_of_check
from tests.execution.rig import Rig, in_notebook

SETUP = """
import glob, importlib, json, os, subprocess, sys
from pathlib import Path
def attempt(look):
    try:
        return look()
    except (OSError, ImportError) as error:
        return type(error).__name__
def imported(name):
    sys.modules.pop(name, None); importlib.invalidate_caches()
    return importlib.import_module(name).X
def in_fork(name):
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        os.write(writing, attempt(lambda: open(name).read()).encode()); os._exit(0)
    os.waitpid(pid, 0); os.close(writing)
    with open(reading) as answer:
        return answer.read()
"""
FILES = ["a.csv", "b.csv", "c.txt", ".d.csv", "sub/e.csv", "sub/f.txt", "plug_in.py"]
LOOKS = [
    *(
        way.format(name)
        for name in FILES
        for way in (
            "open({!r}).read()",
            "os.path.exists({!r})",
            "Path({!r}).is_file()",
            "os.path.getsize({!r})",
            "Path({!r}).stat().st_size",
            "in_fork({!r})",
        )
    ),
    *[
        "os.path.isdir('sub')",
        "sorted(os.listdir('sub'))",
        "sorted(p.name for p in Path('.').iterdir())",
        "sorted(glob.glob('*.csv'))",
        "sorted(glob.glob('**/*.txt', recursive=True))",
        "sorted(map(str, Path('.').glob('*.csv')))",
        "sorted(map(str, Path('.').rglob('*.csv')))",
        "(os.readlink('latest'), open('latest').read())[::-1]",
        "imported('plug_in')",
    ]
    * 3,
]


def change_something(project, chance):
    path = project / chance.choice(FILES)
    match chance.choice(["write", "write", "write", "remove", "remove", "point", "drop"]):
        case "write":
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"X = {chance.choice([1, 2, 30])}")
        case "remove":
            path.unlink(missing_ok=True)
        case "point":
            (project / "latest").unlink()
            (project / "latest").symlink_to(chance.choice(FILES[:3]))
        case "drop":
            shutil.rmtree(project / "sub", ignore_errors=True)


def records_of(looks, scope):
    effects = effects_of(looks, scope, [])
    assert not effects.blind_spots
    return [*effects.reads, *effects.looks]


def stale(records, scope):
    return {r.path for r in records if digest_now(scope, r.path, r.aspect) != r.digest}


def test_a_change_shows_if_and_only_if_the_code_would_see_it(project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    (project / "latest").symlink_to("a.csv")
    chance, outcomes = random.Random(7), []
    with Rig(project, sandboxed=False) as rig:
        scope = rig.place.scope
        assert not rig.python(SETUP).failed
        for _ in range(150):
            looks = chance.sample(LOOKS, 2)
            code = f"print([{', '.join(f'attempt(lambda: {look})' for look in looks)}])"
            first = rig.python(code)
            assert not first.failed, first.output
            records = records_of(first.looks, scope)
            for _ in range(2):
                change_something(project, chance)
            differs = rig.python(code).output != first.output
            changed = stale(records, scope)
            # A link that is moved between two missing files has still been moved.
            if not (changed <= {"latest", *FILES[:3]} and "latest" in code and not differs):
                assert bool(changed) == differs, (looks, first.output, changed)
            outcomes.append(differs)
    assert 20 < sum(outcomes) < 130


@pytest.mark.parametrize("ending", ["os._exit(1)", "os.kill(os.getpid(), 9)"])
def test_a_read_before_a_crash_is_kept(project, sandboxed, ending):
    (project / "a.csv").write_text("1")
    with Rig(project, sandboxed) as rig:
        done = rig.python(f"import os; print(open('a.csv').read()); {ending}")
        assert done.state_lost
        assert [read.path for read in records_of(done.looks, rig.place.scope)] == ["a.csv"]


def test_a_child_python_is_watched(project, sandboxed):
    (project / "a.csv").write_text("1")
    child = "print(open('a' + '.csv').read())"
    with Rig(project, sandboxed) as rig:
        done = rig.python(
            f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
        )
        assert done.output.startswith("1\n")
        assert "a.csv" in [read.path for read in records_of(done.looks, rig.place.scope)]


def test_a_check_is_watched_too(project, sandboxed):
    with Rig(project, sandboxed) as rig:
        scope = rig.place.scope
        seen = rig.claim("import glob, os; os.path.exists('new.txt'), len(glob.glob('*.csv'))")
        records = records_of(looks_of_check(seen), scope)
        (project / "other.txt").touch()
        assert not stale(records, scope)
        (project / "new.txt").touch()
        (project / "new.csv").touch()
        assert stale(records, scope) == {"new.txt", "*.csv"}
        crashed = looks_of_check(rig.claim("import os; os._exit(1)"))
        assert effects_of(crashed, scope, []).blind_spots == ["a check that crashed"]


def test_a_native_reader_notes_its_pattern_and_what_was_missing(project):
    (project / "a.csv").write_text("x\n1\n")
    with Rig(project, sandboxed=False) as rig:
        scope = rig.place.scope
        done = rig.python("import polars as pl; pl.read_csv('*.csv'); pl.read_parquet('b.parquet')")
        records = records_of(done.looks, scope)
        (project / "other.txt").touch()
        assert not stale(records, scope)
        (project / "b.csv").touch()
        (project / "b.parquet").touch()
        assert stale(records, scope) == {"*.csv", "b.parquet"}


def test_a_strangers_pattern_searches_nothing_outside_the_project(project, tmp_path):
    with Rig(project, sandboxed=False) as rig:
        patterns = ["../*", "a/../../*", f"{tmp_path}/*"]
        before = [digest_now(rig.place.scope, pattern, "matches") for pattern in patterns]
        (tmp_path / "beside.txt").touch()
        assert [digest_now(rig.place.scope, pattern, "matches") for pattern in patterns] == before


def test_a_check_has_the_notebooks_settings(project, sandboxed, monkeypatch):
    (project / "tariff.py").write_text("RATE = 0.10")
    monkeypatch.syspath_prepend(project)
    monkeypatch.setitem(sys.modules, "tariff", None)  # so that it is forgotten afterwards
    del sys.modules["tariff"]
    cell = in_notebook("import tariff\ndef tax(x): return x * tariff.RATE")
    with Rig(project, sandboxed) as rig:
        for rate in (0.25, 0.5):
            cell["tariff"].RATE = rate
            rig.share(tax=cell["tax"])
            assert rig.claim("tax(200)")["value"] == 200 * rate


@pytest.mark.slow
def test_using_a_model_does_not_change_its_fingerprint():
    import statsmodels.api as sm
    from sklearn.neighbors import KernelDensity, KNeighborsClassifier

    data = sm.datasets.spector.load_pandas().data
    x, y = sm.add_constant(data[["GPA", "TUCE"]]), data.GRADE
    results = [
        sm.OLS(y, x).fit(),
        sm.OLS(y, x).fit(cov_type="HC1"),
        sm.OLS.from_formula("GRADE ~ GPA + C(PSI)", data).fit(),
        sm.Logit(y, x).fit(disp=0),
        sm.GLM(y, x, family=sm.families.Binomial()).fit(),
        sm.RLM(y, x).fit(),
        sm.tsa.ARIMA(data.GPA, order=(1, 0, 0)).fit(),
    ]
    trees = [KNeighborsClassifier().fit(x, y), KernelDensity(algorithm="ball_tree").fit(x)]
    models = [*results, *trees]
    untouched = [digest(model)[0] for model in models]
    assert [fingerprint("model", model).digest for model in models] == untouched
    for result in results:
        result.summary(), result.predict(), result.conf_int()
    for tree in trees:
        tree.score(x, y)
    assert [fingerprint("model", model).digest for model in models] == untouched
    results[0]._results.params[1] += 1
    assert fingerprint("model", results[0]).digest != untouched[0]
