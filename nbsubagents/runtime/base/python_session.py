"""A worker with shared data, the fresh reruns that check its results, and the values it leaves."""

import asyncio
import json
import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from nbsubagents.briefing.messages import notice
from nbsubagents.databases.querying import unstorable
from nbsubagents.execution import values
from nbsubagents.execution.child.data.values import overwrite
from nbsubagents.execution.child.recipe.whole import WHOLE
from nbsubagents.execution.child.watching.notes import Look, well_formed
from nbsubagents.execution.dask.worker import RemoteWorker
from nbsubagents.execution.looks import effects_of, looks_of_check, unshown
from nbsubagents.execution.output_folder import Changes
from nbsubagents.execution.quota import Quota
from nbsubagents.execution.recipe import CodeHistory, outcome, prove, prove_again
from nbsubagents.execution.recipe.rebuilding import RebuildPlan, rebuild
from nbsubagents.execution.sandbox import Place
from nbsubagents.execution.worker import Execution, Worker
from nbsubagents.files.scope import Scope
from nbsubagents.journal.state import RunState
from nbsubagents.journal.store import Store
from nbsubagents.models import credentials
from nbsubagents.runtime.base.idle_workers import IdleWorker
from nbsubagents.runtime.base.output_files import Collect, OutputFiles, with_news
from nbsubagents.runtime.base.resources import Resources
from nbsubagents.runtime.base.sharing.shared_data import SharedData
from nbsubagents.schema import events as ev
from nbsubagents.schema.access import Confinement
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.outputs import OutputFile
from nbsubagents.schema.recipe import Proof, Recipe, SentQuery
from nbsubagents.schema.text import digest, one_line
from nbsubagents.verify.evidence.sources import is_admissible

KEPT_BYTES = 256_000_000
_EXPORT_SECONDS_WHEN_STOPPED = 1.0
Keeping = tuple[Hashable, object] | None


async def _hurry(deadline: asyncio.Timeout, stopping: asyncio.Event | None) -> None:
    if stopping:
        await stopping.wait()
        deadline.reschedule(asyncio.get_running_loop().time() + _EXPORT_SECONDS_WHEN_STOPPED)


def _redacted(reply: Json) -> Json:
    """`verify` shows what code gave without recording it, so the journal cannot clean it."""
    return dict(json.loads(credentials.redact(json.dumps(reply))))


class PythonSession:
    """It starts no process until code is run."""

    is_spare = False

    def __init__(
        self,
        resources: Resources,
        state: RunState,
        store: Store,
        scope: Scope,
        data: SharedData,
        *,
        sandboxed: bool,
    ) -> None:
        self._resources, self._state, self._store, self._scope = resources, state, store, scope
        self._variables = data.paths
        self._quota = Quota(resources.settings.max_memory_gb, resources.settings.max_scratch_gb)
        self.place = Place(scope, sandboxed, quota=self._quota)
        self.kept: dict[str, ev.StoredValue] = {}
        self.not_kept: dict[str, str] = {}
        self._seats, self._sandboxed = resources.seats, sandboxed
        self._worker: Worker | RemoteWorker = Worker(self.place, self._variables)
        self._recorded = state.recorded_values
        self._loaded: dict[str, tuple[str, bytes]] = {}
        self._history = CodeHistory()
        self._files = OutputFiles(state, store)
        self._seconds = resources.settings.python_timeout
        self._looks: list[Look] = []
        self.last_history: Recipe | None = None  # of the worker that ended last
        self._busy = asyncio.Lock()
        self._seated = False
        self._vacated = False
        self._waits = 0
        self._is_inherited = False  # its worker and its place are those of an earlier answer
        self._is_left_idle = False

    def take_idle(self, key: Hashable, terms: object) -> bool:
        """Go on in the worker that an earlier answer left, if it is there and has these terms."""
        idle = self._resources.idle_workers.take(key, self._with_own_terms(terms), self)
        if idle:
            self._worker, self.place, self._history = idle.worker, idle.place, idle.history
            self._loaded, self._seated, self._is_inherited = idle.loaded, True, True
        return idle is not None

    def _with_own_terms(self, terms: object) -> object:
        return terms, self._sandboxed, self._quota

    def replace_history(self, recipe: Recipe) -> None:
        self._history = CodeHistory(recipe.steps)

    @property
    def names(self) -> list[str]:
        """The agent's own variables."""
        return self._worker.names

    async def rebuild(self, plan: RebuildPlan) -> dict[str, str]:
        """Run earlier steps again. Returns the digest of each value that could be stored.

        Raises ToolError if that leaves the agent with nothing.
        """
        async with self._busy:
            await self._take_seat()
            self._state.live.activity = "rebuilding its variables"
            try:
                await self._load_recorded()
                recipe = await rebuild(plan, partial(self._worker.rebuild, timeout=self._seconds))
                if recipe is None:
                    raise ToolError("Its earlier code could not be run to the end.")
                export = await self._worker.export(KEPT_BYTES)
            except BaseException:
                await self._drop_worker()  # half-made values must not replace the stored ones
                raise
            self.replace_history(recipe)
        values = export.values.items()
        return await asyncio.to_thread(lambda: {name: digest(data) for name, (_, data) in values})

    async def move_to_cluster(self) -> None:
        """Run Python and its checks on the cluster. Bash stays with the project, in `place`."""
        cluster, self._seats = await asyncio.to_thread(self._resources.cluster)
        self._state.live.activity = "waiting for the cluster"
        self._sandboxed = await cluster.has_sandbox()
        journal = self._store.journal_path(self._state.id)
        self._worker = RemoteWorker(
            cluster, self._scope, self._sandboxed, self._variables, journal, self._quota
        )
        self._worker.stored_files = self._files.contents

    @property
    def confinement(self) -> Confinement:
        return "sandboxed" if self._sandboxed else "unavailable"

    async def execute(self, code: str) -> tuple[Execution, Effects]:
        async with self._busy:
            execution = await self._run(code)
        if self._vacated:
            self._vacated = False
            execution = replace(execution, output=f"[{notice('worker_gone')}]\n{execution.output}")
        effects = await asyncio.to_thread(self._effects)
        remote = self._worker.changed_files if isinstance(self._worker, RemoteWorker) else None
        output, files = await self.keep_files(execution.output, execution.failed, remote)
        return replace(execution, output=output), effects.model_copy(update={"files": files})

    async def restore_files(self) -> None:
        """Give a resumed run the files that it had left, and what has been shared with it since."""
        if self._is_inherited and isinstance(self._worker, Worker):
            await self._worker.share(self._variables)
        elif files := await asyncio.to_thread(self._files.contents):
            await asyncio.to_thread(lambda: self.place.outputs.restore(files))

    async def keep_files(
        self, output: str, failed: bool, collect: Collect | None = None
    ) -> tuple[str, list[OutputFile] | None]:
        """Store what a call changed under $OUTPUT_DIR, and say so at the end of its output."""
        files = await self._files.keep(collect or self._changed_files)
        return with_news(output, files, failed_in_sandbox=failed and self._sandboxed), files or None

    async def _changed_files(self, kept: Mapping[str, int]) -> Changes:
        return await asyncio.to_thread(lambda: self.place.outputs.changes(kept))

    async def _take_seat(self) -> None:
        if not self._seated:
            self._state.live.activity = "waiting for a worker"
            await self._seats.take(self)
            self._seated = True
            self._state.live.activity = ""

    async def _run(self, code: str) -> Execution:
        await self._take_seat()
        await self._load_recorded()
        execution = await self._worker.run(code, self._seconds)
        self._history.add(code, execution)
        self._looks += well_formed(execution.looks)
        return execution

    async def whole_value(self, expression: str) -> tuple[object, Json]:
        """The value of an expression as JSON, and how code reaches each of its fields."""
        async with self._busy:
            await self._run("")  # starts the worker, if no call has
            reply = await self._worker.evaluate([f"{WHOLE}({expression})"], self._seconds)
        match reply:
            case {"values": [{"json": str(text), "fields": dict(fields)}]}:
                with suppress(ValueError, RecursionError):
                    return json.loads(text), fields
            case {"values": [{"error": str(error)}]} | {"error": str(error)}:
                raise ToolError(one_line(error, 500))
        raise ToolError("Python gave no value.")

    def code_to_prove(self, expressions: list[str]) -> str:
        """All that `prove` might run, for the user and for hooks to judge."""
        steps = Recipe(steps=self._history.steps).code()
        heading = "# To check the report, as much of this as is needed runs again.\n" * bool(steps)
        return f"{heading}{steps}\n\n# The report's figures:\n".lstrip() + "\n".join(expressions)

    async def prove(self, expressions: list[str]) -> tuple[Proof, Effects]:
        """Rebuild the expressions in a fresh process, from the code that this worker has run."""
        async with self._busy:
            await self._load_recorded()
            live = self._worker.evaluate if self._seated else None
            proof = await prove(expressions, self._history, live, self._fresh, self._seconds)
        return proof, await asyncio.to_thread(self._reads_of, proof)

    async def run_fresh(
        self, steps: list[str], expressions: list[str]
    ) -> tuple[outcome.Rerun, Effects]:
        """Run exactly these steps in a fresh process, and then evaluate the expressions."""
        await self._load_recorded()
        found = await outcome.run(self._fresh, steps, expressions, self._seconds)
        return found, await asyncio.to_thread(self._reads_of, Proof(opened=found.opened))

    async def prove_again(self, expressions: list[str], recipe: Recipe) -> Proof:
        await self._load_recorded()

        async def fresh(job: Json, timeout: float) -> Json:
            return _redacted(await self._fresh(job, timeout))

        return await prove_again(expressions, recipe, fresh, self._seconds)

    async def _fresh(self, job: Json, timeout: float) -> Json:
        if isinstance(self._worker, RemoteWorker):
            reply = await self._worker.rerun(job, timeout)
        else:
            checkers = self._resources.checkers
            reply = await checkers.rerun(self.place, self._variables, self._loaded, job, timeout)
        looks = looks_of_check(reply)
        if "perturb" not in job:  # on made-up data, code may look anywhere
            self._looks += looks
        return reply

    def _reads_of(self, proof: Proof) -> Effects:
        """Raises ToolError if the recipe read a file that cannot be evidence, such as a report."""
        for path in map(Path, proof.opened):
            if not is_admissible(path, self._scope):
                raise ToolError(f"It reads {self._scope.show(path)}, which cannot be evidence.")
        return unshown(self._effects())

    async def observe(self, code: str) -> Json:
        """Run a claim's code in a fresh process. What it looked at is under "effects"."""
        await self._load_recorded()
        steps = [step for query in self._state.queries_named_in(code) for step in query.steps]
        code = "\n".join([*(step.code for step in steps), code])
        if isinstance(self._worker, RemoteWorker):
            seen = await self._worker.observe(code, self._seconds)
        else:
            seen = await self._resources.checkers.observe(
                code, self.place, self._variables, self._loaded, self._seconds
            )
        looks, snapshots = looks_of_check(seen), self._variables.values()
        effects = await asyncio.to_thread(effects_of, looks, self._scope, snapshots)
        return {**_redacted(seen), "effects": unshown(effects)}

    async def record(self, tool: str, value: object) -> tuple[str, ev.StoredValue] | None:
        try:
            kind, data = await asyncio.to_thread(values.encode, value)
        except TypeError:
            return None
        if len(data) > KEPT_BYTES:
            return None
        if not (stored := await asyncio.to_thread(self._save, kind, data)):
            return None
        # A parent can adopt a child's claim, so names must differ throughout a tree.
        suffix = f"_{self._state.id[:4]}" if self._state.started.parent else ""
        stem = re.sub(r"\W|^(?=\d)", "_", tool)
        taken = self._recorded.keys() | self._variables.keys()
        name = next(n for i in count(1) if (n := f"{stem}_{i}{suffix}") not in taken)
        self._recorded[name] = stored
        return name, stored

    async def receive(
        self, query: SentQuery, frame: object
    ) -> tuple[SentQuery, ev.StoredValue, str]:
        """Store the result of a query, and make it a variable. Also gives news of the worker."""
        if sum(len(data) for _, data in self._loaded.values()) > KEPT_BYTES:
            raise ToolError(
                f"This run's results have passed {KEPT_BYTES // 10**6} MB, which is all that it "
                "may keep. Go on with the variables that you have."
            )
        if not (recorded := await self.record("_sql", frame)):
            raise await asyncio.to_thread(unstorable, frame)
        query = query.model_copy(update={"result": recorded[0]})
        async with self._busy:
            await self._take_seat()
            await self._load_recorded()
            code = "\n".join(step.code for step in query.steps)
            execution = await self._worker.run(code, self._seconds)
            self._history.add_query(query, execution)
        if execution.failed:
            raise ToolError(f"Python could not take the result.\n{execution.output}")
        news, self._vacated = f"[{notice('worker_gone')}]" * self._vacated, False
        return query, recorded[1], news or execution.output

    async def replace_result(self, query: SentQuery, frame: object) -> None:
        """Have fresh reruns use this frame, in place of what the query gave at the time."""
        try:
            self._loaded[query.result] = await asyncio.to_thread(values.encode, frame)
        except TypeError:
            raise await asyncio.to_thread(unstorable, frame) from None

    async def _load_recorded(self) -> None:
        for name in self._recorded.keys() - self._loaded.keys():
            stored = self._recorded[name]
            data = await asyncio.to_thread(self._store.load_blob, stored.blob)
            self._loaded[name] = (stored.format, data)
            self._worker.add(name, stored.format, data)

    def _effects(self) -> Effects:
        """What code has looked at since this was last asked."""
        looks, self._looks = self._looks, []
        effects = effects_of(looks, self._scope, self._variables.values())
        return effects.model_copy(update={"unconfined": not self._sandboxed})

    def _save(self, kind: str, data: bytes) -> ev.StoredValue | None:
        """Store a value without any credential in it. Returns None if that would damage it."""
        try:
            if (masked := overwrite(data, credentials.mask)) != data:
                values.decode(kind, masked)
        except (ValueError, RecursionError):
            return None
        return ev.StoredValue(format=kind, blob=self._store.save_blob(masked))

    @contextmanager
    def idle(self) -> Iterator[None]:
        """While the agent waits for others, they may have its worker's place."""
        self._waits += 1
        self._seats.make_room()
        try:
            yield
        finally:
            self._waits -= 1

    @property
    def can_vacate(self) -> bool:
        return self._waits > 0 and not self._busy.locked()

    async def vacate(self) -> None:
        self._vacated = True
        await self._end_worker(None)

    async def close(self, stopping: asyncio.Event | None = None, keep_as: Keeping = None) -> None:
        """Once `stopping` is set, the variables have little time left to be stored.

        With `keep_as`, the key and terms that `take_idle` will give, the worker may stay a while.
        """
        await self._end_worker(stopping, keep_as)
        if self._is_left_idle:
            return
        if isinstance(self._worker, RemoteWorker):
            await self._worker.release()
        await asyncio.to_thread(self.place.close)

    async def _end_worker(self, stopping: asyncio.Event | None, keep_as: Keeping = None) -> None:
        async with self._busy:
            if not self._seated:
                return
            self._state.live.activity = "storing its variables"
            try:
                async with asyncio.timeout(None) as deadline:
                    hurry = asyncio.create_task(_hurry(deadline, stopping))
                    try:
                        export = await self._worker.export(KEPT_BYTES)
                    finally:
                        hurry.cancel()
            except TimeoutError:
                self.not_kept["*"] = "the run was stopped before its variables could be stored"
            else:
                self.not_kept.update(export.skipped)
                for name, (kind, data) in export.values.items():
                    if stored := await asyncio.to_thread(self._save, kind, data):
                        self.kept[name] = stored
                    else:
                        self.not_kept[name] = "it holds a credential that could not be removed"
                if keep_as and not (stopping and stopping.is_set()):
                    await self._leave_idle(*keep_as)
            finally:
                self.last_history = self._history.recipe()
                if not self._is_left_idle:
                    await self._drop_worker()

    async def _leave_idle(self, key: Hashable, terms: object) -> None:
        worker, terms = self._worker, self._with_own_terms(terms)
        if isinstance(worker, Worker) and await worker.can_idle():
            idle = IdleWorker(worker, self.place, self._history, self._loaded, terms, self._seats)
            self._seated, self._is_left_idle = False, True
            self._resources.idle_workers.keep(key, idle, self)

    async def _drop_worker(self) -> None:
        try:
            await self._worker.close()
        finally:
            self._history.clear()
            self._seated = False
            self._seats.leave(self)
