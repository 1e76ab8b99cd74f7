"""Gives a resumed agent its variables back, and tells it and the user truthfully how that went."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable

from nbsubagents.briefing.messages import notice, render
from nbsubagents.execution.recipe.history import history_of
from nbsubagents.execution.recipe.rebuilding import RebuildPlan
from nbsubagents.journal.answers import current_number
from nbsubagents.runtime.agent.prompt import tell
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.python_session import PythonSession
from nbsubagents.runtime.base.user.approval import Denied
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.report import Status
from nbsubagents.schema.text import one_line

_MOST_NAMES = 100
_HEADING = "# To give the agent its variables back, its earlier code runs again.\n"


class Variables:
    """An agent's variables from one answer to the next."""

    def __init__(self, control: RunControl, spec: AgentSpec, session: PythonSession) -> None:
        self._control, self._spec, self._session = control, spec, session
        self._number = current_number(control.state)
        self._terms: object = None
        self._is_kept = False

    async def take_idle_worker(self) -> None:
        """Call it before any tool is given the session's place."""
        spec, started = self._spec, self._control.state.started
        # A follow-up is likely only for a run that has a cell to itself. A worktree may be removed.
        if started.parent or started.item is not None or spec.isolation:
            return
        allowances = await asyncio.to_thread(lambda: spec.allowances)
        self._terms = (allowances, spec.scope.cwd, spec.scope.additional_dirs)
        if not spec.data.missing:
            self._is_kept = self._session.take_idle(self._key(self._number - 1), self._terms)

    async def close(self, ending: ev.Finished) -> None:
        """Store the variables. The worker stays for a while if the agent came to rest by itself."""
        is_at_rest = ending.status in (Status.DONE, Status.LIMITED) and ending.limit != "timeout"
        may_stay = self._terms is not None and is_at_rest
        keep_as = (self._key(self._number), self._terms) if may_stay else None
        await self._session.close(self._control.stopping, keep_as)

    def _key(self, number: int) -> tuple[object, ...]:
        return self._control.store.folder, self._control.state.id, number

    async def restore(self, permit: Callable[[str], Awaitable[None]] | None) -> None:
        """`permit` raises `Denied` unless the code may run. Without Python it is None."""
        state, session = self._control.state, self._session
        if not any(call.tool in ("Python", "Bash", "SQL") for call in state.calls.values()):
            return
        history = history_of(state.events)
        plan = await asyncio.to_thread(
            RebuildPlan,
            history,
            self._spec.data.paths,
            sandboxed=session.confinement == "sandboxed",
        )
        if self._is_kept:
            if (
                session.confinement != "sandboxed"
            ):  # or checking a figure could repeat a side effect
                session.replace_history(plan.recipe)
            self._describe(plan, [])
        elif permit is None or not (code := plan.recipe.code()):
            self._describe_loss(next(iter(plan.lost.values()), ""))
        else:
            try:
                await permit(_HEADING + code)
                digests = await session.rebuild(plan)
            except (Denied, ToolError) as error:
                self._describe_loss(one_line(str(error), 300))
            else:
                self._describe(plan, self._different(digests, plan))

    def _different(self, digests: dict[str, str], plan: RebuildPlan) -> list[str]:
        """The rebuilt variables that are not, byte for byte, those that were stored."""
        endings = [e for e in self._control.state.events if isinstance(e, ev.Finished)]
        stored = endings[-1].variables if endings else {}
        return [
            name
            for name, value in stored.items()
            if name not in plan.lost and digests.get(name, value.blob) != value.blob
        ]

    def _describe(self, plan: RebuildPlan, different: list[str]) -> None:
        lost = defaultdict(list)
        for name, reason in list(plan.lost.items())[:_MOST_NAMES]:
            is_shared = name in self._spec.data.paths
            lost[reason].append(f"your changes to {name}" if is_shared else name)
        names = self._session.names
        if len(names) > _MOST_NAMES:
            names = [*names[:_MOST_NAMES], "and others"]
        said = render(
            "variables", is_kept=self._is_kept, names=names, different=different, lost=lost
        )
        tell(self._control, said)
        if self._is_kept:
            return
        self._note("Its variables were rebuilt by running its earlier code again.", is_fault=False)
        if different:
            self._note(f"Rebuilt, but not exactly as they were: {', '.join(different)}.")
        for reason, lost_names in lost.items():
            listed = ", ".join(lost_names).replace("your changes", "its changes")
            self._note(f"Not rebuilt, because {reason}: {listed}.")

    def _describe_loss(self, reason: str) -> None:
        tell(self._control, notice("worker_gone"))
        if reason:
            self._note(f"Its earlier variables were not rebuilt: {reason.rstrip('.')}.")

    def _note(self, text: str, *, is_fault: bool = True) -> None:
        self._control.record(ev.Noted(text=text, level="warning" if is_fault else "info"))
