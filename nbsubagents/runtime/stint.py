"""One stretch of an agent's work, from launch or resumption to its `finished` record."""

import asyncio
import time
import traceback
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from nbsubagents.briefing.messages import notice
from nbsubagents.briefing.prompt import text_block
from nbsubagents.definitions.settings import McpServer
from nbsubagents.guards.hooks import Hooks
from nbsubagents.journal.journal import REPLAYABLE
from nbsubagents.models.credentials import redact
from nbsubagents.runtime import first_request
from nbsubagents.runtime.acceptance import Acceptance, NoResult, audited
from nbsubagents.runtime.assignment import Assignment, Station
from nbsubagents.runtime.budget import LimitReached
from nbsubagents.runtime.caller import Caller
from nbsubagents.runtime.dependencies import dependencies, index_edits
from nbsubagents.runtime.dispatch import Dispatcher, close_open_calls
from nbsubagents.runtime.identity import replay_key
from nbsubagents.runtime.job import Job
from nbsubagents.runtime.loop import Loop
from nbsubagents.runtime.team import Team
from nbsubagents.runtime.toolbox import Toolbox
from nbsubagents.runtime.workbench import Workbench
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.report import Findings, Status
from nbsubagents.workspace import worktree as worktrees


@dataclass
class Equipment:
    """What an agent works with. Building it starts no process, so the preview uses it too."""

    station: Station
    hooks: Hooks | None
    bench: Workbench
    team: Team
    acceptance: Acceptance
    toolbox: Toolbox


def equip(job: Job, assignment: Assignment, worktree: ev.Worktree | None) -> Equipment:
    station, project = assignment.station(worktree), assignment.launch.project
    hooks = None
    if hookset := assignment.launch.hooks(assignment.definition):
        hooks = Hooks(
            hookset,
            agent_id=job.state.id,
            agent_type=assignment.definition.name,
            session_id=project.store.owner,
            transcript_path=project.store.journal_path(job.state.id),
            root=project.root,
            cwd=station.scope.cwd,
            permission_mode=station.policy.mode,
        )
    bench = Workbench(job.state, assignment, station)
    team = Team(job, assignment, station, bench)
    acceptance = Acceptance(job, assignment, station.scope, hooks)
    toolbox = Toolbox(job, assignment, station, bench, team, acceptance.result_tool())
    return Equipment(station, hooks, bench, team, acceptance, toolbox)


class Stint:
    def __init__(self, job: Job, assignment: Assignment) -> None:
        self._job, self._assignment, self._launch = job, assignment, assignment.launch
        self._place_in_batch = AsyncExitStack()
        # A child at work in its parent's worktree leaves the care of it to that parent.
        borrows = assignment.parent is not None and assignment.isolation != "worktree"
        self._worktree = job.state.prompt.worktree if job.state.prompt and not borrows else None
        self._making_worktree: asyncio.Task[None] | None = None
        self._equipment: Equipment | None = None
        self._loop: Loop | None = None

    async def live(self) -> None:
        job = self._job
        # Only the work is ever cancelled, so winding up always runs to its end.
        work = asyncio.create_task(self._work())
        job.attach(work)
        await asyncio.wait([work])
        job.attach(None)
        job.close_inbox()
        ending = self._ending(work)
        try:
            ending = await self._wind_up(ending)
        except Exception as error:
            ending = ending.model_copy(update={"status": Status.FAILED, "error": _describe(error)})
        job.journal.record(ending.model_copy(update={"at": time.time()}))
        started = job.state.started
        if ending.status in REPLAYABLE and started.parent is None:
            self._launch.project.store.point(replay_key(started.identity), started.id)
        job.state.live.activity = job.state.live.streamed = ""
        self._assignment.held.release()
        await self._place_in_batch.aclose()
        self._launch.services.working.discard(job)
        job.done.set_result(None)

    async def _work(self) -> Findings:
        job, assignment = self._job, self._assignment
        if assignment.item is not None:
            await self._place_in_batch.enter_async_context(self._launch.active_items)
        job.state.live.activity = "starting"
        seconds = assignment.brief.timeout
        try:
            async with asyncio.timeout(seconds) as deadline:
                kit = await self._prepare()
                dispatcher = Dispatcher(job, assignment, kit.station, kit.toolbox, kit.hooks)
                caller, turns = Caller(job, assignment), assignment.limits.max_turns
                self._loop = Loop(job, caller, dispatcher, kit.acceptance, kit.team, turns)
                return await self._loop.run()
        except TimeoutError:
            if deadline.expired():
                raise LimitReached(
                    "timeout", f"It reached its time limit of {seconds:g} s."
                ) from None
            raise

    async def _prepare(self) -> Equipment:
        job, assignment = self._job, self._assignment
        if self._worktree or assignment.isolation == "worktree":
            self._making_worktree = asyncio.create_task(self._enter_worktree())
            await asyncio.shield(self._making_worktree)
        kit, servers, warnings = await asyncio.to_thread(self._equip)
        self._equipment = kit
        if servers:
            await kit.toolbox.connect(servers)
        for note in (*(ev.Noted(text=text) for text in warnings), *kit.toolbox.notes):
            job.note(note.text, note.level)
        if not any(isinstance(e, ev.Told) and e.origin == "brief" for e in job.state.events):
            for event in await asyncio.to_thread(self._opening, kit):
                job.journal.record(event)
        else:
            self._pick_up()
        assert job.state.prompt is not None
        web = [s for s in job.state.prompt.tools if s["name"] in assignment.choice.model.web_tools]
        if any(spec not in kit.toolbox.web for spec in web):
            raise SubagentsError(
                "Its history has web tools, which cannot be taken away and are not allowed now. "
                "Allow WebSearch and WebFetch as they were, or launch a new run."
            )
        if kit.hooks:
            greeting = await kit.hooks.start()
            for warning in greeting.warnings:
                job.note(warning)
            if greeting.context.strip():
                job.journal.record(ev.Told(origin="hook", content=[text_block(greeting.context)]))
        return kit

    def _equip(self) -> tuple[Equipment, list[McpServer], list[str]]:
        kit = equip(self._job, self._assignment, self._worktree)
        return kit, kit.toolbox.mcp_servers(), first_request.warnings(self._assignment, kit.station)

    async def _enter_worktree(self) -> None:
        root = self._launch.project.root
        if self._worktree:
            await asyncio.to_thread(worktrees.reopen, root, self._worktree)
        else:
            self._worktree, notes = await asyncio.to_thread(
                worktrees.create, root, self._job.state.id
            )
            for text in notes:
                self._job.note(text)

    def _opening(self, kit: Equipment) -> list[ev.Event]:
        assignment, names = self._assignment, kit.toolbox.names
        blocks = first_request.opening(assignment, names).blocks(assignment.cache_marker)
        worktree = kit.station.worktree
        if fork := assignment.fork_of:
            prompt = fork.model_copy(update={"worktree": worktree})
            notices = ["fork", "fork_worktree"] if self._worktree else ["fork"]
            blocks[:0] = [text_block(notice(name)) for name in notices]
        else:
            sandboxed = kit.bench.place.sandboxed
            system = first_request.system_prompt(
                assignment, kit.station, names, sandboxed=sandboxed
            )
            prompt = ev.Prompted(system=system, tools=kit.toolbox.specs(), worktree=worktree)
        return [prompt, ev.Told(origin="brief", content=blocks)]

    def _pick_up(self) -> None:
        """Make a resumed run's history valid again, and tell it what is no longer there."""
        job = self._job
        close_open_calls(job, notice("call_abandoned"))
        texts = []
        if any(call.tool in ("Python", "Bash") for call in job.state.calls.values()):
            texts.append(notice("worker_gone"))
        if missing := ", ".join(self._assignment.held.missing):
            texts.append(f"These shared variables are no longer available: {missing}.")
        if cut_short := [run for run in job.state.children if run.status is not Status.DONE]:
            listed = ", ".join(f"{run.started.name or run.id} ({run.status})" for run in cut_short)
            texts.append(f"These agents of yours are not running, and did not finish: {listed}.")
        if texts:
            job.journal.record(ev.Told(origin="runtime", content=list(map(text_block, texts))))

    def _ending(self, work: asyncio.Task[Findings]) -> ev.Finished:
        partial = Findings(text=(self._loop and self._loop.text.strip()) or "")
        if work.cancelled():
            return ev.Finished(status=Status.STOPPED, error=self._job.stop_reason, findings=partial)
        match work.exception():
            case None:
                return ev.Finished(status=Status.DONE, findings=work.result())
            case LimitReached(limit=limit) as error:
                return ev.Finished(
                    status=Status.LIMITED, error=str(error), limit=limit, findings=partial
                )
            case NoResult(findings=findings) as error:
                return ev.Finished(status=Status.FAILED, error=str(error), findings=findings)
            case error:
                return ev.Finished(status=Status.FAILED, error=_describe(error), findings=partial)

    async def _wind_up(self, ending: ev.Finished) -> ev.Finished:
        job, kit = self._job, self._equipment
        update: dict[str, object] = {}
        if kit:
            await asyncio.gather(
                kit.team.disband(), kit.bench.close(job.stopping), kit.toolbox.close()
            )
            close_open_calls(job, notice("call_abandoned"))
            update = await asyncio.to_thread(self._take_stock, kit, ending)
        if job.state.prompt:
            for unread in job.collect():
                job.journal.record(unread)
        if self._making_worktree:
            await asyncio.wait([self._making_worktree])
        if self._worktree and not self._launch.services.uses(self._worktree, apart_from=job):
            root = self._launch.project.root
            if await asyncio.to_thread(worktrees.remove_if_unchanged, root, self._worktree):
                job.note("Its worktree had no changes, and was removed.", "info")
        return ending.model_copy(update=update)

    def _take_stock(self, kit: Equipment, ending: ev.Finished) -> dict[str, object]:
        job, scope, findings = self._job, kit.station.scope, ending.findings
        if ending.status is not Status.DONE and findings.text and not findings.failures:
            findings = audited(job, scope, findings.text)
        files, searches = dependencies(job.state, scope, self._launch.scope)
        if job.parent is None:
            index_edits(job.state, job.journal.store)
        earlier = [event for event in job.state.events if isinstance(event, ev.Finished)]
        variables = {name: value for old in earlier for name, value in old.variables.items()}
        for name in kit.bench.not_kept:
            variables.pop(name, None)
        return {
            "findings": findings,
            "files": files,
            "searches": searches,
            "variables": variables | kit.bench.kept,
            "not_kept": kit.bench.not_kept,
        }


def _describe(error: BaseException) -> str:
    if isinstance(error, SubagentsError):
        return redact(str(error))
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}:{place.lineno}"
    return redact(f"An unexpected {type(error).__name__} at {where}: {error}")
