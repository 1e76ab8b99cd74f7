import io
import os
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image

from nbsubagents.execution import worker
from nbsubagents.execution.values import decode, encode
from tests.execution.rig import Rig, in_notebook, needs_sandbox

CELL = """
import dataclasses, functools, pydantic
from sklearn.linear_model import LinearRegression
RATE = 0.5
def tax(x): return RATE * x
@functools.cache
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
@dataclasses.dataclass
class Point: x: int
class Order(pydantic.BaseModel): n: int
point, order, model = Point(3), Order(n=4), LinearRegression().fit([[0], [1]], [0, 2])
"""


@pytest.fixture
def rig(project):
    with Rig(project, sandboxed=False) as rig:
        yield rig


def test_a_worker_keeps_state_and_reports_like_a_notebook(project, sandboxed):
    with Rig(project, sandboxed) as rig:
        assert not rig.worker.started
        code = (
            "import os, sys\nx = 2\nprint('a')\nprint('b', file=sys.stderr)\nos.system('echo c')\nx"
        )
        assert rig.python(code).output == "a\nb\nc\n2"
        assert rig.python("x += 1; x;").output == ""
        assert rig.python("x, 'é', __name__").output == "(3, 'é', '__main__')"
        assert rig.python("input()").output.endswith("EOFError: EOF when reading a line")
        assert rig.python("sys.exit(3)").output.endswith("SystemExit: 3")
        rig.python("open(os.environ['TMPDIR'] + '/note', 'w').write('for bash')")
        assert rig.bash("cat $TMPDIR/note").output == "for bash"
        loaded = rig.python("print(*sys.modules)").output.split()
        assert {"pydantic", "matplotlib", "pandas", "numpy"}.isdisjoint(loaded)
        ours = [name for name in loaded if name.startswith("nbsubagents.") and ".child" not in name]
        assert ours == [
            "nbsubagents.execution",
            "nbsubagents.processes",
            "nbsubagents.processes.wire",
        ]


@needs_sandbox
def test_frames_models_and_notebook_definitions_arrive(project):
    cell = in_notebook(CELL)
    shared = {name: cell[name] for name in ("tax", "fib", "point", "Point", "order", "model")}
    frame = pd.DataFrame({"a": [1, 2], "s": ["x", "y"]})
    with Rig(project, sandboxed=True) as rig:
        rig.share(**shared, frame=frame, polars=pl.from_pandas(frame))
        result = rig.python(
            "frame.loc[0, 'a'] = 10\n"
            "print(tax(4), fib(30), isinstance(point, Point), order.model_dump(), frame.a.sum())\n"
            "print(model.predict([[2]]).round(), polars.filter(s='y')['a'].item())"
        )
    assert result.output == "2.0 832040 True {'n': 4} 12\n[4.] 2"
    assert frame.a.sum() == 3


def test_functions_from_the_users_modules_arrive(project, tmp_path, monkeypatch, sandboxed):
    for folder, name in ((project / "src", "near_helper"), (tmp_path / "library", "far_helper")):
        folder.mkdir()
        (folder / f"{name}.py").write_text(f"def name(): return {name!r}")
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setitem(sys.modules, name, None)  # so that it is forgotten afterwards
        del sys.modules[name]
        __import__(name)
    (tmp_path / "library" / "notes.txt").write_text("")
    with Rig(project, sandboxed) as rig:
        rig.share(
            near=sys.modules.pop("near_helper").name.__name__, far=sys.modules["far_helper"].name
        )
        result = rig.python("import near_helper\nnear_helper.name(), far()")
        assert result.output == "('near_helper', 'far_helper')"
        assert result.opened == [project / "src/near_helper.py"]
        assert ("notes.txt" in rig.bash(f"ls {tmp_path}/library").output) is not sandboxed


def test_a_variable_that_does_not_load_is_named(rig):
    class Raises:
        def __reduce__(self):
            return int, ("x",)

    class Crashes:
        def __reduce__(self):
            return os._exit, (7,)

    rig.share(bad=Raises(), worse=Crashes(), good=1)
    assert sorted(rig.python("good").output.splitlines()) == [
        "1",
        "['bad' could not be loaded: ValueError: invalid literal for int() with base 10: 'x']",
        "['worse' could not be loaded: Python exited with status 7]",
    ]


def test_errors_show_only_the_agents_frames(rig):
    rig.python("import json, warnings\ndef parse(text):\n    return json.loads(text)")
    result = rig.python("warnings.warn('careful')\nparse('')")
    assert result.failed
    assert result.output.splitlines() == [
        "UserWarning: careful",
        "Traceback (most recent call last):",
        "  <call 2>, line 2, in <module>",
        "    parse('')",
        "  <call 1>, line 3, in parse",
        "    return json.loads(text)",
        "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)",
    ]
    assert rig.python("from json import nothing").output.endswith("'json' (json/__init__.py)")
    assert rig.python("1 +").output.endswith("SyntaxError: invalid syntax")


def test_long_and_binary_output_is_cut_and_encodable(rig):
    output = rig.python("print('start', 'x' * 10**7, 'end')").output
    assert (output[:5], output[-3:]) == ("start", "end")
    assert "9,970,011 bytes of output were cut" in output
    assert len(output) < 31_000
    assert (
        rig.python("import os; os.write(1, b'\\xff'); print('\\ud800')").output == "\ufffd\\ud800"
    )


def test_a_timeout_keeps_state_if_an_interrupt_suffices(project, sandboxed, monkeypatch):
    with Rig(project, sandboxed) as rig:
        rig.share(given=1)
        rig.python("made = 2")
        gentle = rig.python("while True: pass", timeout=0.3)
        assert (gentle.failed, gentle.state_lost) == (True, False)
        assert rig.python("made").output == "2"
        monkeypatch.setattr(worker, "INTERRUPT_SECONDS", 0.1)
        stuck = rig.python("sum(range(10**15))", timeout=0.3)
        assert (stuck.failed, stuck.state_lost) == (True, True)
        assert rig.python("given, 'made' in dir()").output == "(1, False)"


def test_a_crash_costs_only_the_agents_own_variables(project, sandboxed):
    with Rig(project, sandboxed) as rig:
        rig.worker.add("rows", *encode([1, 2]))
        rig.python("made = 1")
        crash = rig.python("import os; print('last words'); os._exit(3)")
        assert crash.state_lost
        assert crash.output.startswith("last words\n[Python exited with status 3.")
        assert rig.wait(rig.worker.export(100)).skipped == {"made": "it was lost when Python ended"}
        assert "SIGSEGV" in rig.python("import os; os.kill(os.getpid(), 11)").output
        assert rig.python("rows").output == "[1, 2]"


@pytest.mark.parametrize("forged", [b"\xff" * 64, b"\2\0\0\0\0\0\0\0{}", b"\1\0\0\0\0\0\0\0["])
def test_a_forged_reply_only_ends_the_worker(rig, forged):
    result = rig.python(f"import os; os.write(4, {forged!r})")
    assert result.state_lost
    assert "makes no sense" in result.output


def test_export_holds_what_the_agent_made_or_changed(rig):
    assert rig.wait(rig.worker.export(1000)).values == {}
    rig.share(same=np.zeros(2), changed=np.zeros(2), rebound=[1])
    rig.python(
        "import os\nchanged[0] = 5\nrebound = [1]\nbig = 'x' * 2000\nf = len\n_own = 1\nn = 7"
    )
    export = rig.wait(rig.worker.export(1000))
    values = {name: decode(*stored) for name, stored in export.values.items()}
    assert values.pop("changed").tolist() == [5, 0]
    assert values == {"rebound": [1], "n": 7}
    assert "did not fit" in export.skipped["big"]
    assert sorted(export.skipped) == ["big", "f"]
    rig.wait(rig.worker.close())
    assert rig.python("'n' in dir(), rebound").output == "(False, [1])"


def test_a_plot_with_a_layout_engine_is_not_cropped(project):
    code = (
        "import matplotlib.pyplot as plt\n"
        "plt.subplots(layout='tight')[1].bar([1, 2], [3, 4], color='black');"
    )
    with Rig(project, sandboxed=False) as rig:
        picture = Image.open(io.BytesIO(rig.python(code).plots[0])).convert("L")
    inner = picture.point(lambda shade: shade < 128).getbbox()
    assert 0 < inner[0] < inner[2] < picture.width
    assert 0 < inner[1] < inner[3] < picture.height


@needs_sandbox
def test_plots_come_back_as_bounded_pngs(project):
    with Rig(project, sandboxed=True) as rig:
        result = rig.python(
            "import matplotlib.pyplot as plt\n"
            "plt.plot([1, 2]); plt.show(); plt.close()\n"
            "plt.figure(figsize=(80, 10)); plt.plot([2, 1]);"
        )
        widths = [Image.open(io.BytesIO(png)).width for png in result.plots]
        assert len(widths) == 2
        assert 400 < widths[0] < 700
        assert widths[1] == pytest.approx(1500, abs=1)
        assert rig.python("1").plots == []


def test_files_read_from_python_are_seen(rig, project):
    (project / "parts").mkdir()
    for name in ("plain", "polars", "arrow", "duck", "method", "parts/1", "unread"):
        (project / f"{name}.csv").write_text("a\n1\n")
    result = rig.python(
        "import duckdb, os, polars, pyarrow.csv\n"
        "open('plain.csv').read(), open('written.txt', 'w'), os.listdir('parts')\n"
        "mine = polars.scan_csv('polars.csv').collect(), polars.read_csv('parts/*.csv')\n"
        "table = pyarrow.csv.read_csv('arrow.csv')\n"
        "def total(local): return duckdb.sql('from local').fetchall()\n"
        "print(total(table), duckdb.sql(\"select * from 'duck.csv'\").fetchall())\n"
        "duckdb.connect().execute(\"select count(*) from read_csv('method.csv')\")\n"
        "open('missing.csv')"
    )
    assert result.output.startswith("[(1,)] [(1,)]")
    seen = {path.stem for path in result.opened}
    assert seen == {"plain", "polars", "arrow", "duck", "method", "1", "missing"}
    assert result.listed == [project / "parts"]
