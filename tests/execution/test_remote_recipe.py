"""A proof on a real Dask cluster."""

import pytest

from nbsubagents.execution.dask.cluster import Cluster
from nbsubagents.execution.dask.worker import RemoteWorker
from nbsubagents.execution.recipe import CodeHistory, prove
from nbsubagents.execution.sandbox import sandbox_status
from nbsubagents.execution.values import encode
from nbsubagents.files.scope import Scope
from nbsubagents.runtime.base import background

pytestmark = pytest.mark.cluster


def test_a_remote_worker_proves_values(project):
    import distributed

    async def analyse(cluster):
        scope, history = Scope(project, project), CodeHistory()
        worker = RemoteWorker(cluster, scope, sandbox_status().available, {}, project)
        worker.add("rows", *encode([3, 4, 8]))
        code = "print(rows)\ntotal = sum(rows)\nx = 12.4\n1 / 0"
        history.add(code, await worker.run(code, 60))
        try:
            return await prove(["total", "x", "y"], history, worker.evaluate, worker.rerun)
        finally:
            await worker.release()
            await cluster.close()

    quiet = {"dashboard_address": None, "silence_logs": 50, "host": "127.0.0.1"}
    with distributed.Client(n_workers=1, set_as_default=False, **quiet) as client:
        proof = background.submit(analyse(Cluster(client))).result()
    assert [value.fault or value.value for value in proof.values.values()] == [15, "typed", "error"]
    assert [step.code for step in proof.recipe.steps] == ["total = sum(rows)", "x = 12.4"]
