"""One agent at work, from its launch or resumption to its `finished` record."""

import asyncio
import time
import traceback
from contextlib import AsyncExitStack
from pathlib import Path

from nbsubagents.briefing.messages import notice
from nbsubagents.git import worktree as worktrees
from nbsubagents.guards.hooks.runner import Hooks
from nbsubagents.journal.journal import REPLAYABLE
from nbsubagents.models.credentials import redact
from nbsubagents.runtime.agent import prompt
from nbsubagents.runtime.agent.children import Children
from nbsubagents.runtime.agent.model_call import ModelCaller
from nbsubagents.runtime.agent.replies import Replies
from nbsubagents.runtime.agent.report_check import NoResult, ReportCheck
from nbsubagents.runtime.agent.tool_call import ToolCaller
from nbsubagents.runtime.agent.toolbox import Toolbox
from nbsubagents.runtime.agent.variables import Variables
from nbsubagents.runtime.base.budget import LimitReached
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.python_session import PythonSession
from nbsubagents.runtime.replay.inputs import index_edits, inputs_of
from nbsubagents.runtime.replay.key import has_permissions_of, replay_key
from nbsubagents.runtime.replay.resuming import going_on_without
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.report import Findings, Status
from nbsubagents.verify.bound.bindings import without_open_binding

# With fewer turns than this, none is set aside for a partial report.
_FEWEST_TURNS_FOR_WRAP_UP = 4


async def run_agent(control: RunControl, spec: AgentSpec) -> None:
    await Agent(control, spec).live()


class Agent:
    def __init__(self, control: RunControl, spec: AgentSpec) -> None:
        self._control, self._spec, self._launch = control, spec, spec.launch
        self._replies = Replies(control)
        self._model = ModelCaller(control, spec)
        self._place_in_batch = AsyncExitStack()
        self._entering_worktree: asyncio.Task[None] | None = None
        self._is_equipped = False
        self._partial: Findings | None = None  # of a last message that a limit called for

    async def live(self) -> None:
        control = self._control
        # Only the work is ever cancelled, so tearing down always runs to its end.
        work = asyncio.create_task(self._work())
        control.attach(work)
        await asyncio.wait([work])
        control.attach(None)
        control.close_inbox()
        ending = self._ending(work)
        try:
            ending = await self._tear_down(ending)
        except Exception as error:
            ending = ending.model_copy(update={"status": Status.FAILED, "error": _describe(error)})
        self._note_lost_permissions()
        control.record(ending.model_copy(update={"at": time.time()}))
        started, live = control.state.started, control.state.live
        had_everything = not any(note.without for note in control.state.notes)
        if ending.status in REPLAYABLE and started.parent is None and had_everything:
            control.store.point(replay_key(started.identity), started.id)
        live.activity = live.streamed = ""
        self._spec.data.release()
        await self._place_in_batch.aclose()

    def _note_lost_permissions(self) -> None:
        """A run from an earlier kernel goes on without its `--allow`, and may be denied for it."""
        control, state = self._control, self._control.state
        if control.brief or state.started.parent:
            return
        if state.actions.denied and not has_permissions_of(state.started.identity, self._spec):
            control.record(going_on_without(["the permissions of its launch"]))

    async def _work(self) -> Findings:
        if self._spec.item is not None:
            await self._place_in_batch.enter_async_context(self._launch.active_items)
        self._control.state.live.activity = "starting"
        seconds = self._spec.limits.timeout
        try:
            async with asyncio.timeout(seconds) as deadline:
                await self._set_up()
                return await self._loop()
        except TimeoutError:
            if not deadline.expired():
                raise
            raise LimitReached("timeout", f"It reached its time limit of {seconds:g} s.") from None

    async def _loop(self) -> Findings:
        """Ask the model and act on its reply, until a report stands. Any other ending is raised."""
        control, replies, turns = self._control, self._replies, self._spec.limits.max_turns
        out_of_turns = LimitReached("max_turns", f"It reached its limit of {turns} turns.")
        reserved = int(turns >= _FEWEST_TURNS_FOR_WRAP_UP)
        for turns_left in reversed(range(turns)):
            limit = out_of_turns if turns_left < reserved else None
            if not replies.is_paused:
                control.read_inbox()
                if limit:
                    prompt.tell(control, notice("wrap_up"))
            reply = await self._model.call()
            step = replies.read(reply, awaits_children=self._children.is_busy())
            if step == "run tools":
                await self._tools.run(reply)
                replies.after_tools()
                self._check.give_up_if_hopeless()
                step = "report" if self._check.has_settled_its_rows() else step
            if limit:
                break
            if step == "report" and (findings := await self._conclude(turns_left, reserved)):
                return findings
        self._partial = await self._check.so_far(
            replies.text, is_report=replies.is_report, may_run=True
        )
        raise limit or out_of_turns

    async def _conclude(self, turns_left: int, reserved: int) -> Findings | None:
        """The findings if the report stands, or None if the agent has more to read or to mend."""
        children, control = self._children, self._control
        if children.is_busy() and turns_left:
            await children.wait_for_news()
        if children.is_busy() or control.has_mail:
            return None
        findings = await self._check.judge(self._replies.text, may_send_back=turns_left > reserved)
        if findings:
            findings = await children.take_second_looks(findings)
        return findings if findings and control.close_inbox(only_if_empty=True) else None

    async def _set_up(self) -> None:
        control, earlier = self._control, self._control.state.prompt
        # A child at work in its parent's worktree leaves the care of that worktree to the parent.
        had_worktree = earlier.worktree if earlier else None
        if self._spec.own_isolation == "worktree" or (had_worktree and not self._spec.parent):
            self._entering_worktree = asyncio.create_task(self._enter_worktree(had_worktree))
            await asyncio.shield(self._entering_worktree)
        spec = self._spec
        toolbox = await asyncio.to_thread(Toolbox, spec)
        hooks = self._hooks()
        self._session = PythonSession(
            self._launch.resources,
            control.state,
            control.store,
            spec.scope,
            spec.data,
            sandboxed=spec.sandboxed,
        )
        self._variables = Variables(control, spec, self._session)
        self._children = Children(control, spec, self._session, run_agent)
        self._tools = ToolCaller(control, spec, toolbox, hooks)
        permit = self._permit_python if "Python" in toolbox.names else None
        self._check = ReportCheck(control, spec, self._session, permit, hooks)
        self._toolbox, self._is_equipped = toolbox, True
        await self._variables.take_idle_worker()
        if spec.isolation == "remote" and "Python" in spec.toolset.names:
            await self._session.move_to_cluster()
        await toolbox.equip(control, self._session, self._children, self._check.result_tool())
        await prompt.begin_history(control, spec, toolbox)
        await self._variables.restore(permit)
        if hooks:
            greeting = await hooks.start()
            for warning in greeting.warnings:
                control.note(warning)
            if greeting.context.strip():
                prompt.tell(control, greeting.context, origin="hook")

    async def _permit_python(self, code: str) -> None:
        await self._tools.permit_python(code, self._session.confinement)

    async def _enter_worktree(self, worktree: ev.Worktree | None) -> None:
        root, notes = self._control.root, list[str]()
        if worktree:
            await asyncio.to_thread(worktrees.reopen, root, worktree)
        else:
            run_id = self._control.state.id
            worktree, notes = await asyncio.to_thread(worktrees.create, root, run_id)
        self._spec = self._spec.with_worktree(worktree)
        for text in notes:
            self._control.note(text)

    def _hooks(self) -> Hooks | None:
        spec, store, run_id = self._spec, self._control.store, self._control.state.id
        if not (hookset := self._launch.hooks(spec.definition)):
            return None
        return Hooks(
            hookset,
            agent_id=run_id,
            agent_type=spec.definition.name,
            session_id=store.owner,
            transcript_path=store.journal_path(run_id),
            root=spec.project.root,
            cwd=spec.scope.cwd,
            permission_mode=spec.policy.mode,
        )

    def _ending(self, work: asyncio.Task[Findings]) -> ev.Finished:
        partial = Findings(text=self._replies.text)
        if work.cancelled():
            reason = self._control.stop_reason
            return ev.Finished(status=Status.STOPPED, error=reason, findings=partial)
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

    async def _tear_down(self, ending: ev.Finished) -> ev.Finished:
        control = self._control
        if self._is_equipped:
            if ending.status is not Status.DONE and not ending.findings.failures:
                self._keep_unfinished_reply()
                replies = self._replies
                findings = self._partial or await self._check.so_far(
                    replies.text, is_report=replies.is_report, may_run=False
                )
                ending = ending.model_copy(update={"findings": findings})
            closing = self._variables.close(ending)
            await asyncio.gather(self._children.stop_all(), closing, self._toolbox.close())
            prompt.close_open_calls(control, notice("call_abandoned"))
            ending = await asyncio.to_thread(self._take_stock, ending)
        if control.state.prompt:
            control.read_inbox()
        if self._entering_worktree:
            await asyncio.wait([self._entering_worktree])
        worktree, resources = self._spec.own_worktree, self._launch.resources
        if (
            worktree
            and not resources.is_in_use(worktree, apart_from=control)
            and await asyncio.to_thread(worktrees.remove_if_unchanged, control.root, worktree)
        ):
            control.note("Its worktree had no changes, and was removed.", "info")
        return ending

    def _keep_unfinished_reply(self) -> None:
        """Words that were still arriving are the partial report, unless there is a whole one."""
        if not (said := without_open_binding(self._model.unfinished_text)):
            return
        if self._replies.is_report or self._check.has_judged_a_report:
            self._control.note(f"It had begun another reply, which nothing checked: {said} …")
        else:
            self._replies.read_unfinished(said)

    def _take_stock(self, ending: ev.Finished) -> ev.Finished:
        """Add to an ending the variables that were stored, and what a replay must check."""
        control, session = self._control, self._session
        files, searches = inputs_of(control.state, self._spec.scope, self._launch.scope)
        if control.parent is None:
            index_edits(control.state, control.store)
        earlier = [event for event in control.state.events if isinstance(event, ev.Finished)]
        variables = {name: value for old in earlier for name, value in old.variables.items()}
        for name in session.not_kept:
            variables.pop(name, None)
        stock = {"files": files, "searches": searches, "history": session.last_history}
        kept = {"variables": variables | session.kept, "not_kept": session.not_kept}
        return ending.model_copy(update={**stock, **kept})


def _describe(error: BaseException) -> str:
    if isinstance(error, SubagentsError):
        return redact(str(error))
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}:{place.lineno}"
    return redact(f"An unexpected {type(error).__name__} at {where}: {error}")
