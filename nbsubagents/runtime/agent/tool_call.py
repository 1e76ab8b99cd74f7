"""A tool call is validated, passes hooks and permissions, runs, and is recorded."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from nbsubagents.briefing.messages import notice
from nbsubagents.briefing.prompt import instructions_text, text_block
from nbsubagents.guards.hooks.runner import HookResult, Hooks
from nbsubagents.journal.state import Call
from nbsubagents.models.base import Reply
from nbsubagents.runtime.agent.toolbox import Toolbox
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.user.approval import Denied
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev
from nbsubagents.schema.access import Access, Confinement
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import SubagentsError, ToolError, unknown
from nbsubagents.tools.base import Outcome, Tool


class ToolCaller:
    def __init__(
        self, control: RunControl, spec: AgentSpec, toolbox: Toolbox, hooks: Hooks | None
    ) -> None:
        self._control, self._spec, self._launch = control, spec, spec.launch
        self._toolbox, self._hooks = toolbox, hooks
        self._halt: str | None = None
        self._instructions_given: set[str] = set()
        self._paths_seen: set[Path] = set()

    async def run(self, reply: Reply) -> None:
        """Carry out the calls of a reply: side by side if their tools allow it, else in order."""
        together: list[Call] = []
        for call in (self._control.state.calls[id_] for id_ in reply.call_ids):
            tool = self._toolbox.tools.get(call.tool)
            if call.id in reply.unreadable_calls:
                self._finish(call, Outcome(notice("call_unreadable")), "error")
            elif tool is None or tool.parallel:
                together.append(call)
            else:
                await self._run_together(together)
                together = []
                await self._run_one(call)
        await self._run_together(together)
        if self._halt:
            raise SubagentsError(f"A hook ended the run: {self._halt}")

    async def _run_together(self, calls: list[Call]) -> None:
        if len(calls) == 1:
            await self._run_one(calls[0])
        elif calls:
            async with asyncio.TaskGroup() as group:
                for call in calls:
                    group.create_task(self._run_one(call))

    async def _run_one(self, call: Call) -> None:
        self._control.record(ev.ToolStarted(call=call.id))
        try:
            outcome = await self._guarded(call)
        except Denied as denial:
            self._finish(call, Outcome(str(denial)), "denied")
        except SubagentsError as error:
            self._finish(call, Outcome(str(error)), "error")
        except Exception as error:  # A fault in one tool should not cost the run its other work.
            self._finish(call, Outcome(f"{call.tool} failed: {error!r}"), "error")
        else:
            self._finish(call, outcome, "error" if outcome.is_error else "ok")

    def _finish(
        self, call: Call, outcome: Outcome, status: Literal["ok", "error", "denied"]
    ) -> None:
        silence = "(only the images below)" if outcome.images else "(no output)"
        text = outcome.text if outcome.text.strip() else silence
        event = ev.ToolFinished(
            call=call.id,
            content=[text_block(text), *outcome.images],
            outcome=status,
            effects=outcome.effects,
            recorded=outcome.recorded,
        )
        self._control.record(event)

    async def _guarded(self, call: Call) -> Outcome:
        tool, given = self._find(call.tool), call.input
        args, access = _understand(tool, given)
        before = await self._before(call, access)
        if before.updated_input is not None:
            # A hook for Python sees a claim's code, and must not lose the claim's text.
            given = ({} if access.tool == tool.name else given) | before.updated_input
            args, access = _understand(tool, given)
        try:
            if before.decision == "block":
                raise Denied(f"Blocked by a hook: {before.reason}")
            if refusal := self._toolbox.refusal(access):
                raise Denied(refusal)
            state, policy = self._control.state, self._spec.policy
            await self._launch.approver.permit(
                state, policy, access, lambda: tool.preview(args), before
            )
        except Denied as denial:
            raise Denied(tool.refused(args, str(denial))) from None
        try:
            outcome = await tool.run(args)
        except ToolError as error:
            outcome = Outcome(str(error), is_error=True)
        outcome = await self._after(call, access, outcome, before.context)
        if call.tool == "Read" and access.path and not outcome.is_error:
            outcome.text += await self._instructions_for(access.path)
        return outcome

    async def permit_python(self, code: str, confinement: Confinement) -> None:
        """Raise `Denied` unless a call of the Python tool could run this code as it stands."""
        access = Access("Python", "execute", {"code": code}, confinement=confinement)
        before = await self._before(Call("report", "Python", access.input), access)
        if before.decision == "block" or before.updated_input not in (None, access.input):
            raise Denied(f"Blocked by a hook: {before.reason or 'it would change the code.'}")
        state, policy = self._control.state, self._spec.policy
        await self._launch.approver.permit(state, policy, access, lambda: (code, "python"), before)

    def _find(self, name: str) -> Tool[Any]:
        """The prompt of a fork or a resumed run may list more than the run may now use."""
        if tool := self._toolbox.tools.get(name):
            return tool
        if reason := self._toolbox.withheld.get(name):
            raise Denied(f"{name} is withheld: {reason}")
        raise Denied(
            f"This agent does not have that tool. {unknown('tool', name, self._toolbox.tools)}"
        )

    async def _before(self, call: Call, access: Access) -> HookResult:
        if self._hooks is None:
            return HookResult()
        result = await self._hooks.before_tool(access.tool, _hook_input(access), call.id)
        self._heed(result)
        if ask_hooks := result.before_asking:

            async def before_asking(given: Json) -> HookResult:
                self._heed(answer := await ask_hooks(given))
                return answer

            result = replace(result, before_asking=before_asking)
        return replace(result, decision="block") if result.halt else result

    async def _after(self, call: Call, access: Access, outcome: Outcome, context: str) -> Outcome:
        if self._hooks is None:
            return outcome
        result = await self._hooks.after_tool(
            access.tool, _hook_input(access), call.id, outcome.text, outcome.is_error
        )
        self._heed(result)
        text = outcome.text if result.updated_output is None else result.updated_output
        remarks = [context, result.context, result.reason if result.decision == "block" else ""]
        outcome.text = "\n".join([text, *(f"[From a hook] {r}" for r in remarks if r)])
        return outcome

    def _heed(self, result: HookResult) -> None:
        for warning in result.warnings:
            self._control.note(warning)
        if result.halt:
            self._halt = result.reason or "it gave no reason"

    async def _instructions_for(self, path: Path) -> str:
        """A subfolder's CLAUDE.md, and rules for certain paths, come with the first read there."""
        if path in self._paths_seen:
            return ""
        self._paths_seen.add(path)
        files = await self._launch.instructions_near(path, self._spec.scope)
        new = [file for file in files if file.label not in self._instructions_given]
        self._instructions_given.update(file.label for file in new)
        return "".join(f"\n\n{instructions_text(file)}" for file in new)


def _understand(tool: Tool[Any], given: Json) -> tuple[Any, Access]:
    args = tool.parse(given)
    return args, replace(tool.access(args), input=given)


def _hook_input(access: Access) -> Json:
    """Hooks written for Claude Code expect absolute paths."""
    if access.path is None:
        return access.input
    key = {"NotebookEdit": "notebook_path", "Grep": "path", "Glob": "path"}.get(access.tool)
    return {**access.input, key or "file_path": str(access.path)}
