"""`isolation: remote` on a real cluster of three Dask processes. The replies are scripted.

Two of them share a cache folder and the third has its own, which makes them two machines.
"""

import os
import pickle
import re
import signal
import sqlite3
import threading
from collections import Counter
from contextlib import closing

import cloudpickle
import numpy as np
import psutil
import pytest

import nbsubagents as nbs
from nbsubagents.execution.dask import cluster as link
from nbsubagents.execution.dask.worker import RemoteWorker
from nbsubagents.files.scope import Scope
from nbsubagents.runtime.base import background
from tests.databases.support import ONE_MORE, SHOP, execute, sql
from tests.models.waiting import is_alive, until
from tests.support.api import Turn, call, last_message

pytestmark = pytest.mark.cluster

MARCH = "orders[orders.month == 3].revenue.sum()"


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    return [tmp_path_factory.mktemp("machine") for _ in range(2)]


@pytest.fixture(scope="module")
def client(caches):
    import distributed

    quiet = {"dashboard_address": None, "silence_logs": 50, "host": "127.0.0.1"}
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, **quiet) as cluster:
        for name, cache in enumerate([caches[0], *caches]):
            env = {"XDG_CACHE_HOME": str(cache), "WAREHOUSE_PASSWORD": "the cluster's own secret"}
            options = {**cluster.new_spec["options"], "env": env}
            cluster.worker_spec[name] = {**cluster.new_spec, "options": options}
        cluster.scale(3)
        with distributed.Client(cluster, set_as_default=False) as connected:
            yield connected


@pytest.fixture
def agents(make_agents, client, sandbox):
    client.wait_for_workers(3)
    return make_agents(cluster=client)


@pytest.fixture
def sent(client, monkeypatch):
    """The address, action and arguments of every call that goes to a Dask worker."""
    calls, run = [], client.run

    def noting(function, *arguments, **options):
        if len(arguments) == 4:
            calls.append((options["workers"][0], *arguments[2:]))
        return run(function, *arguments, **options)

    monkeypatch.setattr(client, "run", noting)
    return calls


def python(code):
    return [call("Python", code=code)]


def remote(agents, brief="go", **options):
    return agents.spawn(brief, "analyst", isolation="remote", **options)


def busy(client):
    """The Dask processes that have children, by address."""
    processes = {at: psutil.Process(pid) for at, pid in client.run(os.getpid).items()}
    return {at: process for at, process in processes.items() if process.children()}


def files_in(caches):
    return [path for cache in caches for path in cache.rglob("*") if path.is_file()]


def kill(client, sent, action):
    address = next(address for address, done, _ in reversed(sent) if done == action)
    process = psutil.Process(client.run(os.getpid, workers=[address])[address])
    children = process.children(recursive=True)
    process.send_signal(signal.SIGKILL)
    until(lambda: address not in client.nthreads())
    until(lambda: not any(map(is_alive, children)))


def test_code_and_claims_run_on_the_cluster_under_the_users_rules(
    make_agents, client, sandbox, api, orders, project, sent, caches, monkeypatch
):
    key = "sk-ant-made-up-for-this-test"
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    for name, text in {"rates.csv": "plum", "pay.csv": "salaries", ".env": "hunter2"}.items():
        (project / name).write_text(text)
    (project / "shop.py").write_text("VAT = 21")
    monkeypatch.syspath_prepend(project)
    agents = make_agents(cluster=client, deny="Read(pay.csv)")
    places = []

    def stock() -> list[int]:
        """Units in stock."""
        return [4, 5]

    def claim(_):
        places.extend(busy(client))
        return [call("Claim", text="March revenue was 240.", code=MARCH)]

    api.on(
        "go",
        [call("stock")],
        python("import os, shop\nprint(dict(os.environ), shop.VAT, open('rates.csv').read())"),
        [*python("open('pay.csv').read()"), *python("open('.env').read()")],
        python("open('new.txt', 'w')"),
        python(
            "orders['revenue'] *= 2\ntotals = orders.groupby('month').revenue.sum().to_frame()\n"
            "units = sum(stock_1)\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);"
        ),
        claim,
        "March revenue was 240.",
    )
    run = remote(agents, share={"orders": orders}, extra_tools=[stock])
    report = run.wait()

    assert len(places) == 1
    assert "observe" in [action for _, action, _ in sent]
    assert report.ok
    assert run.take("totals").revenue.to_dict() == {2: 600, 3: 480}
    assert run.take("units") == 9
    assert orders.revenue.sum() == 540
    assert [plot[:4] for plot in report.plots] == [b"\x89PNG"]
    assert "21 plum" in last_message(api.requests[2])
    assert {"rates.csv", "shop.py"} <= set(report.actions.files_read)
    assert last_message(api.requests[3]).count("PermissionError") == 2
    assert re.search("Read-only|Permission denied", last_message(api.requests[4]))

    assert api.headers[0]["authorization"] == f"Bearer {key}"
    assert key.encode() not in cloudpickle.dumps(sent)
    for secret in (key, "own secret", "salaries", "hunter2"):
        assert secret not in str(api.requests[-1])

    assert files_in(caches)
    agents.close()
    assert not busy(client)
    assert not files_in(caches)


def test_the_result_of_a_query_goes_to_the_cluster_and_the_database_stays(agents, api):
    with closing(sqlite3.connect(":memory:")) as db:
        execute(db, *SHOP)
        api.on("go", [sql("SELECT count(*) AS n FROM orders")], "We have [6]`=found.n[0]`.")
        report = remote(agents, share={"db": db}).wait()
        assert report.ok
        execute(db, ONE_MORE)
        assert report.verify().figures[0].value == 7


def test_a_snapshot_goes_to_each_machine_once(agents, api, sent, client, monkeypatch):
    monkeypatch.setattr(link, "CHUNK_BYTES", 1 << 20)
    numbers = np.arange(400_000)
    everyone = threading.Event()
    api.on(
        "go",
        python("print(numbers.sum() + item)"),
        Turn([call("Glob", pattern="*")], hold=everyone),
        "Done.",
    )
    batch = agents.spawn_each("go", range(4), isolation="remote", share={"numbers": numbers})
    api.wait_for(8)
    everyone.set()
    batch.wait()

    sums = {last_message(request).strip() for request in api.requests}
    assert sums >= {str(numbers.sum() + item) for item in range(4)}
    assert len({address for address, action, _ in sent if action == "run"}) == 3
    machine = client.run(os.getenv, "XDG_CACHE_HOME")
    received = Counter()
    for address, action, given in sent:
        if action == "receive" and given["size"] > numbers.nbytes:
            received[machine[address]] += len(given["data"])
    assert [size // numbers.nbytes for size in received.values()] == [1, 1]


def test_nothing_that_an_agent_makes_is_unpickled(agents, api, tmp_path, orders):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    bait = pickle.dumps(Trap())
    code = f"""
class Trap:
    def __reduce__(self):
        return open, ({str(tmp_path / "sprung")!r}, "w")
trap, boxed, bait = Trap(), [Trap()], {bait!r}
marked = {{"__Pickled__": 1, "__Serialized__": 1, "__Set__": True, "rows": len(rows)}}
"""
    claim = call("Claim", text="There are 2 rows.", code=code + "marked")
    api.on("go", python(code + "raise ValueError(trap)"), [claim], "Done.")
    run = remote(agents, share={"rows": [1, 2]})
    run.wait()
    assert run.take("marked")["__Pickled__"] == 1
    assert run.report.claims[0].verdict == "reproduced"
    for name in ("trap", "boxed"):
        with pytest.raises(nbs.InputError, match="was not stored"):
            run.take(name)
    assert not (tmp_path / "sprung").exists()
    pickle.loads(bait).close()
    assert (tmp_path / "sprung").exists()


def test_a_killed_dask_worker_costs_one_call(agents, api, client, sent):
    def runs():
        return sum(action == "run" for _, action, _ in sent)

    def after_a_kill_between_calls(_):
        kill(client, sent, "run")
        return python("print(sum(rows), 'again' in dir())")

    api.on(
        "go",
        python("mine = 1"),
        python("import time; time.sleep(100)"),
        python("again = 1; print(sum(rows), 'mine' in dir())"),
        after_a_kill_between_calls,
        "Done.",
    )
    run = remote(agents, share={"rows": [1, 2]})
    until(lambda: runs() == 2)
    kill(client, sent, "run")
    report = run.wait()

    lost, after, later = map(last_message, api.requests[2:5])
    assert "The cluster lost the machine" in lost
    assert after.strip() == "3 False"
    assert later.startswith("[The cluster lost the machine")
    assert later.strip().endswith("3 False")
    assert len(report.actions.errors) == 1


def test_a_claim_is_checked_again_if_its_dask_worker_is_killed(agents, api, client, sent):
    code = "import time; time.sleep(2)\nsum(rows)"
    api.on("go", [call("Claim", text="They sum to 30.", code=code)], "They sum to 30.")
    run = remote(agents, share={"rows": [10, 20]})
    until(lambda: sent and sent[-1][1] == "observe")
    kill(client, sent, "observe")
    assert run.wait().ok
    assert len({address for address, action, _ in sent if action == "observe"}) == 2


def test_stopping_a_run_ends_its_process_on_the_cluster(agents, api, client):
    api.on("go", python("while True: pass"))
    run = remote(agents)
    until(lambda: busy(client))
    run.stop()
    until(lambda: run.status == "stopped")
    until(lambda: not busy(client))  # a new Dask worker's sandbox probe is a child too


def test_the_limits_hold_on_the_cluster_and_a_stop_keeps_earlier_variables(
    make_agents, api, client
):
    hog = "import time; hog = b'x' * 150_000_000; time.sleep(20)"
    api.on("go", python(hog), python("early = [1]"), python("__import__('time').sleep(600)"))
    run = remote(make_agents(cluster=client, max_memory_gb=0.1), allow="Python")
    api.wait_for(3)
    until(lambda: run.events[-1]["type"] == "tool_started")
    threading.Event().wait(1)  # for the call to reach the worker
    run.stop()
    until(lambda: run.status == "stopped")
    assert "its limit is 100 MB" in last_message(api.requests[1])
    assert run.take("early") == [1]


def test_a_cluster_with_no_sandbox_needs_approval(make_agents, client, api, sandbox):
    api.on("go", python("print('it ran')"), "Done.")
    client.run(lambda: os.environ.update(NBSUBAGENTS_SANDBOX="off"))
    try:
        agents = make_agents(cluster=client)
        assert len(remote(agents).wait().actions.denied) == 1
        remote(agents, allow="Python").wait()
    finally:
        client.run(lambda: os.environ.pop("NBSUBAGENTS_SANDBOX"))
    assert "it ran" not in last_message(api.requests[1])
    assert "it ran" in last_message(api.requests[3])


def test_a_machine_without_the_project_says_so_and_outlasts_no_kernel(
    client, sandbox, project, caches, monkeypatch
):
    monkeypatch.setattr(link, "LEASE_SECONDS", 3.0)
    (project / "rates.csv").write_text("plum")
    cluster = link.Cluster(client)
    worker = RemoteWorker(cluster, Scope(project, project), True, {}, project / "never made")
    code = f"import os; print(os.listdir(), os.path.exists({str(project / 'rates.csv')!r}))"
    output = background.submit(worker.run(code, 60)).result().output
    assert output.splitlines() == [
        "[Python runs on a machine that does not have the project's files.]",
        "[] False",
    ]
    assert busy(client)
    background.loop().call_soon_threadsafe(cluster._renewing.cancel)  # as if the kernel were killed
    until(lambda: not busy(client))


def test_workers_of_another_version_are_refused_before_any_model_call(agents, api, monkeypatch):
    monkeypatch.setattr(nbs, "__version__", "99")
    with pytest.raises(nbs.RunError, match=r"need nbsubagents 99 on Python .* nbsubagents \d"):
        remote(agents).wait()
    assert api.requests == []


def test_config_takes_a_client_as_it_is(client, agents):
    from traitlets.config import Config

    agents.update_config(Config(Subagents={"cluster": client}))
    agents.update_config(Config(Subagents={"max_turns": 7}))
    assert agents.cluster is client
    assert agents.max_turns == 7


def test_files_and_outputs_come_back_from_the_cluster_and_return_to_it(make_agents, api, client):
    start = "import os, pathlib\nout = pathlib.Path(os.environ['OUTPUT_DIR'])\n"
    api.on(
        "go",
        python(f"{start}(out / 'a').write_text('1')\ndisplay({{'text/html': 'hi'}}, raw=True)"),
        "Done.",
        python(f"{start}(out / 'a').rename(out / 'b')"),
        "Done.",
    )
    run = remote(make_agents(cluster=client))
    assert run.wait().outputs[0]["text/html"] == "hi"
    assert run.files["a"].read_text() == "1"
    run.tell("Rename it.").wait()
    assert {name: path.read_text() for name, path in run.files.items()} == {"b": "1"}
