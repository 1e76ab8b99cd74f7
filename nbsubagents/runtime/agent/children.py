"""An agent's children: launching them, hearing from them, and ending them."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

from nbsubagents.briefing.messages import child_report, inert, notice
from nbsubagents.briefing.prompt import text_block
from nbsubagents.guards.rulebook import parse_mode, stricter
from nbsubagents.journal.journal import Journal
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.python_session import PythonSession
from nbsubagents.runtime.replay.key import definition_digest
from nbsubagents.runtime.report.second_looks import ReplicationLook, ReviewLook, SecondLook
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.runtime.spec.earlier_run import EarlierRun
from nbsubagents.schema import events as ev
from nbsubagents.schema.brief import Brief, make_brief
from nbsubagents.schema.errors import InputError, ToolError, unknown
from nbsubagents.schema.report import Findings, Status
from nbsubagents.tools.base import Outcome
from nbsubagents.tools.delegation import AgentInput

# A report waits this long for another, so that one turn of the parent's reads them both.
GATHER_SECONDS = 3.0
LONGEST_GATHER_SECONDS = 15.0


class Children:
    """`run_agent` does the work of one child, as it does that of this agent."""

    def __init__(
        self,
        control: RunControl,
        spec: AgentSpec,
        session: PythonSession,
        run_agent: Callable[[RunControl, AgentSpec], Coroutine[Any, Any, None]],
    ) -> None:
        self._control, self._spec, self._session = control, spec, session
        self._launch, self._project = spec.launch, spec.project
        self._resources, self._settings = self._launch.resources, self._launch.settings
        self._run_agent = run_agent
        # The children whose reports are still to come, each with the task that will deliver it.
        self._awaited: dict[RunControl, asyncio.Task[None]] = {}
        self._last_report_at = float("-inf")

    def is_busy(self) -> bool:
        """Whether a report is to come. A child that the user has resumed is awaited from here."""
        for child in self._control.children:
            if child.is_at_work and child not in self._awaited:
                self._await_report(child)
        return bool(self._awaited)

    def type_name(self, given: str) -> str:
        project = self._project
        is_fork = given == "fork" and given not in project.types
        name = given if is_fork else project.definition(given).name
        allowed = self._spec.toolset.agent_types
        if allowed is not None and name not in allowed:
            raise ToolError(f"This agent may launch only: {', '.join(allowed)}.")
        return name

    async def delegate(self, task: AgentInput) -> Outcome:
        resources, most = self._resources, self._settings.max_spawns
        if self._spec.is_fork and task.subagent_type == "fork":
            raise ToolError("A fork cannot fork again.")
        if resources.spawns >= most:
            raise ToolError(f"max_spawns ({most}) is reached. Do it yourself.")
        if task.name and any(
            task.name == child.state.started.name for child in self._control.children
        ):
            raise ToolError(f"The name {task.name!r} is taken. Choose another, or use SendMessage.")
        spec = self._spec_for(task)
        child = self._spawn(spec)
        resources.spawns += 1
        preferred = spec.definition.background
        in_background = preferred or (
            preferred is None if task.run_in_background is None else task.run_in_background
        )
        if in_background:
            self._await_report(child)
            handle = task.name or child.state.id
            return Outcome(f"{handle} is running. Its report will arrive as a message.")
        return await self._report_of(child)

    def _spec_for(self, task: AgentInput) -> AgentSpec:
        options = task.model_dump(include={"name", "description", "model", "effort", "isolation"})
        if self.type_name(task.subagent_type) in self._project.types:
            return self._child_spec(make_brief(task.prompt, task.subagent_type, options))
        own = self._spec
        definition = own.definition.model_copy(update={"isolation": None, "background": None})
        brief = make_brief(task.prompt, definition, {**options, "effort": own.effort})
        source = EarlierRun(self._control, self._project, self._settings)
        return AgentSpec.for_fork(self._launch, brief, own.data.lend(), source, own)

    def _child_spec(self, brief: Brief) -> AgentSpec:
        names = (child.state.started.name for child in self._control.children)
        return AgentSpec.for_child(self._spec, brief, tuple(filter(None, names)))

    def _spawn(self, spec: AgentSpec) -> RunControl:
        control = self._control
        spec.check()
        is_listed = not (spec.fork_of or spec.fills_blanks)
        identity = {"definition": definition_digest(spec.definition)} if is_listed else {}
        journal = Journal.create(control.store, spec.first_record(identity, control.state.id))
        child = RunControl(journal, spec.brief, control.variables, control)
        control.adopt(child)
        child.open()
        self._resources.start(child, self._run_agent(child, spec))
        return child

    def _resume(self, child: RunControl, message: ev.Told) -> bool:
        """Returns False if someone else has just resumed the child."""
        earlier, own = EarlierRun(child, self._project, self._settings), self._spec
        brief = child.brief or earlier.brief()
        spec = AgentSpec.for_resume(self._launch, brief, own.data.lend(), earlier, own)
        spec.check()
        if resumed := child.reopen(message):
            self._resources.start(child, self._run_agent(child, spec))
        return resumed

    def _await_report(self, child: RunControl) -> None:
        async def deliver() -> None:
            await child.finished()
            del self._awaited[child]
            self._last_report_at = time.monotonic()
            self._control.post(
                ev.Told(origin="child", content=[text_block(child_report(child.state))])
            )

        self._awaited[child] = asyncio.create_task(deliver())

    async def _report_of(self, child: RunControl) -> Outcome:
        with self._session.idle():
            await child.finished()
        return Outcome(child_report(child.state), is_error=child.state.status is Status.FAILED)

    async def wait_for_news(self) -> None:
        self._control.state.live.activity = "waiting for its agents"
        with self._session.idle():
            await self._control.wait_for_mail()
            # A script has a turn written for each report, and would lose its place.
            if self._spec.choice.model.driver == "api":
                await self._gather_reports()

    async def _gather_reports(self) -> None:
        """Wait on while reports keep coming, since each waking costs the agent a turn."""
        latest = time.monotonic() + LONGEST_GATHER_SECONDS
        while self._awaited:
            seconds = min(self._last_report_at + GATHER_SECONDS, latest) - time.monotonic()
            if seconds <= 0:
                return
            deliveries = self._awaited.values()
            await asyncio.wait(deliveries, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    async def send(self, to: str, message: str) -> Outcome:
        parent = self._control.parent
        siblings = (
            [control for control in parent.children if control is not self._control]
            if parent
            else []
        )
        target = _find(to, [*siblings, *self._control.children])
        heading = notice("from_sibling" if target in siblings else "from_parent")
        if target in siblings:
            mode, theirs = self._spec.policy.mode, target.state.started.permission_mode
            if stricter(mode, parse_mode(theirs)) != theirs:
                raise ToolError(f"{to} may do more than you. Put it in your report instead.")
        content = [text_block(f"{heading}\n{inert(message)}")]
        told = ev.Told(origin="parent", content=content, text=message)
        if target.post(told):
            return Outcome("It will read that at its next turn.")
        if target in siblings:
            raise ToolError(
                f"{to} has finished, and only the agent that launched it can resume it."
            )
        await target.finished()
        if pending := self._awaited.get(target):
            await asyncio.wait([pending])
        if target.stopped_by_user:
            raise ToolError(f"The user stopped {to}, so only the user can resume it.")
        # The user, or another call of this message, may just have resumed it.
        while not target.post(told) and not self._resume(target, told):
            await target.finished()
        if target not in self._awaited:
            self._await_report(target)
        return Outcome(f"{to} has resumed. Its report will arrive as a message.")

    async def stop(self, handle: str) -> Outcome:
        child = _find(handle, self._control.children)
        if delivery := self._awaited.pop(child, None):
            delivery.cancel()
        child.stop("Its parent stopped it.")
        await child.finished()
        return Outcome(child_report(child.state))

    async def take_second_looks(self, findings: Findings) -> Findings:
        """The findings with the review and the replication that the user asked for, if any."""
        brief, control = self._spec.brief, self._control
        wanted = {ReviewLook: brief.review, ReplicationLook: brief.replicate}
        started: dict[SecondLook, RunControl] = {}
        for kind in filter(wanted.get, wanted):
            look = kind(control.state, findings, control.users_words())
            try:
                started[look] = self._spawn(self._child_spec(await asyncio.to_thread(look.brief)))
            except InputError as error:
                control.note(f"There is no {look.name}. {error}")
        for look, child in started.items():
            control.state.live.activity = f"waiting for its {look.name}"
            await self._report_of(child)
            found = await asyncio.to_thread(look.read, child.state)
            findings = findings.model_copy(update={look.name: found})
        return findings

    async def stop_all(self) -> None:
        for delivery in self._awaited.values():
            delivery.cancel()
        children = [child for child in self._control.children if child.is_at_work]
        for child in children:
            child.stop("Its parent ended.")
        await asyncio.gather(*(child.finished() for child in children))


def _find(handle: str, controls: list[RunControl]) -> RunControl:
    by_handle = {
        key: control
        for control in controls
        for key in (control.state.id, control.state.started.name)
        if key
    }
    if handle not in by_handle:
        raise ToolError(unknown("agent", handle, by_handle))
    return by_handle[handle]
