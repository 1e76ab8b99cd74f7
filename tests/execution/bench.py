"""An agent's worker and its history, behind blocking calls."""

from functools import partial

from nbsubagents.execution.recipe import CodeHistory, prove, prove_again
from tests.execution.rig import Rig


class Bench(Rig):
    def share(self, **values):
        if hasattr(self, "worker"):
            self.wait(self.worker.close())
        super().share(**values)
        self.history, self.recorded, self.jobs = CodeHistory(), {}, []

    def run(self, *calls, timeout=60):
        for code in calls:
            execution = self.python(code, timeout)
            self.history.add(code, execution)
        return execution

    async def fresh(self, job, timeout):
        self.jobs.append(job)
        return await partial(self.checkers.rerun, self.place, self.variables, self.recorded)(
            job, timeout
        )

    def prove(self, *expressions, timeout=60):
        self.jobs.clear()
        live = self.worker.evaluate
        return self.wait(prove(expressions, self.history, live, self.fresh, timeout))

    def prove_again(self, recipe, *expressions):
        return self.wait(prove_again(expressions, recipe, self.fresh))
