"""An agent's children: launching them, hearing from them, and ending them."""

import asyncio
from dataclasses import replace

from nbsubagents.briefing.messages import child_report, inert, notice, review_brief
from nbsubagents.briefing.prompt import text_block
from nbsubagents.guards.rulebook import parse_mode, stricter
from nbsubagents.journal.journal import Journal
from nbsubagents.runtime.agent.starting import resume, start
from nbsubagents.runtime.base.control import Job
from nbsubagents.runtime.base.python_session import Workbench
from nbsubagents.runtime.replay.key import definition_digest
from nbsubagents.runtime.spec.agent_spec import Assignment, Station, assign
from nbsubagents.runtime.spec.forking import fork_prompt
from nbsubagents.runtime.spec.stored_brief import former_model, former_tools, stored_brief
from nbsubagents.schema import events as ev
from nbsubagents.schema.brief import Brief, make_brief
from nbsubagents.schema.errors import InputError, ToolError, unknown
from nbsubagents.schema.report import Findings, Review, Status
from nbsubagents.tools.base import Outcome
from nbsubagents.tools.delegation import AgentInput


class Team:
    def __init__(
        self, job: Job, assignment: Assignment, station: Station, bench: Workbench
    ) -> None:
        self._job, self._assignment, self._station = job, assignment, station
        self._launch = assignment.launch
        self._bench = bench
        self._awaited: dict[Job, asyncio.Task[None]] = {}  # children whose report is still to come

    def is_busy(self) -> bool:
        """Whether a report is to come. A child that the user has resumed is awaited from here."""
        for child in self._job.children:
            if not child.done.done() and child not in self._awaited:
                self._await_report(child)
        return bool(self._awaited)

    def type_name(self, given: str) -> str:
        project = self._launch.project
        is_fork = given == "fork" and given not in project.listing.types
        name = given if is_fork else project.definition(given).name
        allowed = self._assignment.toolset.agent_types
        if allowed is not None and name not in allowed:
            raise ToolError(f"This agent may launch only: {', '.join(allowed)}.")
        return name

    async def delegate(self, task: AgentInput) -> Outcome:
        services = self._launch.services
        if self._assignment.is_fork and task.subagent_type == "fork":
            raise ToolError("A fork cannot fork again.")
        if services.spawns >= services.settings.max_spawns:
            raise ToolError(
                f"max_spawns ({services.settings.max_spawns}) is reached. Do it yourself."
            )
        if task.name and any(task.name == child.state.started.name for child in self._job.children):
            raise ToolError(f"The name {task.name!r} is taken. Choose another, or use SendMessage.")
        assignment = self._assign(task)
        child = self._spawn(assignment)
        services.spawns += 1
        preferred = assignment.definition.background
        in_background = preferred or (
            preferred is None if task.run_in_background is None else task.run_in_background
        )
        if in_background:
            self._await_report(child)
            handle = task.name or child.state.id
            return Outcome(f"{handle} is running. Its report will arrive as a message.")
        return await self._report_of(child)

    def _assign(self, task: AgentInput) -> Assignment:
        options = task.model_dump(include={"name", "description", "model", "effort", "isolation"})
        if self.type_name(task.subagent_type) in self._launch.project.listing.types:
            return self._assign_child(make_brief(task.prompt, task.subagent_type, options))
        own = self._assignment
        brief = make_brief(task.prompt, own.definition, {**options, "effort": own.effort})
        definition = own.definition.model_copy(update={"isolation": None, "background": None})
        return replace(
            self._assign_child(brief),
            definition=definition,
            toolset=own.toolset,
            choice=replace(own.choice, reason="as the agent it was forked from"),
            fork_of=fork_prompt(self._job.state),
            is_fork=True,
        )

    def _assign_child(self, brief: Brief) -> Assignment:
        assignment = assign(self._launch, brief, self._station, self._assignment.depth + 1)
        assignment.held = self._assignment.held.lend()
        return assignment

    def _spawn(self, assignment: Assignment) -> Job:
        job = self._job
        assignment.check()
        assignment.roster = [name for c in job.children if (name := c.state.started.name)]
        identity = {}
        if not assignment.fork_of:
            identity["definition"] = definition_digest(assignment.definition)
        started = assignment.started(job.variables, identity, job.state.id)
        journal = Journal.create(self._launch.project.store, started)
        child = Job(journal, assignment.brief, job.variables, job)
        job.adopt(child)
        start(child, assignment, [])
        return child

    def _await_report(self, child: Job) -> None:
        async def deliver() -> None:
            await child.finished()
            del self._awaited[child]
            self._job.post(ev.Told(origin="child", content=[text_block(child_report(child.state))]))

        self._awaited[child] = asyncio.create_task(deliver())

    async def _report_of(self, child: Job) -> Outcome:
        with self._bench.idle():
            await child.finished()
        return Outcome(child_report(child.state), is_error=child.state.status is Status.FAILED)

    async def wait_for_news(self) -> None:
        self._job.state.live.activity = "waiting for its agents"
        with self._bench.idle():
            await self._job.wait_for_mail()

    async def send(self, to: str, message: str) -> Outcome:
        parent = self._job.parent
        siblings = [job for job in parent.children if job is not self._job] if parent else []
        target = _find(to, [*siblings, *self._job.children])
        heading = notice("from_sibling" if target in siblings else "from_parent")
        if target in siblings:
            mode, theirs = self._station.policy.mode, target.state.started.permission_mode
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
        while not target.post(told) and not resume(target, self._assign_again(target), told):
            await target.finished()
        if target not in self._awaited:
            self._await_report(target)
        return Outcome(f"{to} has resumed. Its report will arrive as a message.")

    def _assign_again(self, child: Job) -> Assignment:
        settings = self._launch.services.settings
        brief = child.brief or stored_brief(child, self._launch.project, settings)
        assignment = self._assign_child(brief)
        assignment.toolset &= former_tools(child)
        assignment.is_fork = bool(child.state.prompt and child.state.prompt.inherited)
        model = former_model(child, settings)
        assignment.choice = self._launch.models.choose(model, assignment.definition, None)
        assignment.check()
        return assignment

    async def stop(self, handle: str) -> Outcome:
        child = _find(handle, self._job.children)
        if delivery := self._awaited.pop(child, None):
            delivery.cancel()
        child.stop("Its parent stopped it.")
        await child.finished()
        return Outcome(child_report(child.state))

    async def review(self, findings: Findings) -> Findings:
        if not self._assignment.brief.review:
            return findings
        text = review_brief(self._job.state, findings, self._job.users_words().strip())
        try:
            brief = make_brief(text, "reviewer", {"description": "Review of the method"})
            reviewer = self._spawn(self._assign_child(brief))
        except InputError as error:
            self._job.note(f"There is no review. {error}")
            return findings
        self._job.state.live.activity = "being reviewed"
        await self._report_of(reviewer)
        state = reviewer.state
        opinion = state.findings.text or (state.finished and state.finished.error) or ""
        review = Review(run=state.id, text=opinion, status=state.status)
        return findings.model_copy(update={"review": review})

    async def disband(self) -> None:
        for delivery in self._awaited.values():
            delivery.cancel()
        children = [child for child in self._job.children if not child.done.done()]
        for child in children:
            child.stop("Its parent ended.")
        await asyncio.gather(*(child.finished() for child in children))


def _find(handle: str, jobs: list[Job]) -> Job:
    by_handle = {key: job for job in jobs for key in (job.state.id, job.state.started.name) if key}
    if handle not in by_handle:
        raise ToolError(unknown("agent", handle, by_handle))
    return by_handle[handle]
