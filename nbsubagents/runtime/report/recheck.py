"""Checking a finished report's claims against today's variables and files."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import wait

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.git import worktree as worktrees
from nbsubagents.journal.journal import Journal
from nbsubagents.journal.state import RunState
from nbsubagents.runtime.base import background, frontend
from nbsubagents.runtime.base.approval import Denied, permit
from nbsubagents.runtime.base.control import Job
from nbsubagents.runtime.base.python_session import Workbench
from nbsubagents.runtime.base.resources import Services
from nbsubagents.runtime.base.shared_data import GONE, capture
from nbsubagents.runtime.base.waiting import wait_for
from nbsubagents.runtime.spec.agent_spec import Assignment, assign
from nbsubagents.runtime.spec.launch import Launch
from nbsubagents.schema.access import Access
from nbsubagents.schema.brief import check_share, make_brief
from nbsubagents.schema.errors import InputError, unknown
from nbsubagents.schema.report import Claim
from nbsubagents.verify.checker import ClaimChecker

_CHECKER = {"name": "verify", "description": "Checks claims", "tools": ["Python"]}


def recheck(
    services: Services,
    job: Job,
    state: RunState,
    share: Mapping[str, object] | None,
    allow: Sequence[str] | str,
) -> list[Claim]:
    origin = job.top.brief
    options = {
        "model": "human",  # never called, and needs no configuration
        "allow": [
            *(origin.allow if origin else []),
            *([allow] if isinstance(allow, str) else allow),
        ],
        "permission_mode": origin and origin.permission_mode,
    }
    brief = make_brief(state.started.brief, AgentDefinition(**_CHECKER), options)
    assignment = assign(Launch(services, brief, job.root), brief)
    try:
        _hold_present_values(assignment, job, state, check_share(share))
        work = background.submit(_recheck(assignment, job, state))
        try:
            wait_for(lambda seconds: bool(wait([work], seconds).done), None, "The check")
            return work.result()
        finally:
            work.cancel()
    finally:
        assignment.held.release()


def _hold_present_values(
    assignment: Assignment, job: Job, state: RunState, given: dict[str, object]
) -> None:
    names = [variable.name for variable in job.variables]
    for name in given.keys() - set(names):
        raise InputError(unknown("shared variable", name, names))
    if not any(claim.evidence.code for claim in state.claims):
        return
    namespace = frontend.current().variables()
    for variable in job.variables:
        value = given.get(variable.name, variable.value())
        if value is GONE:
            value = namespace.get(variable.name, GONE)
        if value is GONE:
            assignment.held.recover([variable], {})
        else:
            assignment.held.add(capture({variable.name: value}), {})
    for name in assignment.held.missing:
        raise InputError(
            f'`{name}` is no longer in memory. Pass it: verify(share={{"{name}": ...}}).'
        )


async def _recheck(assignment: Assignment, job: Job, state: RunState) -> list[Claim]:
    worktree = state.prompt.worktree if state.prompt else None
    if worktree and not await asyncio.to_thread(worktrees.has_work, job.root, worktree):
        worktree = None
    station = assignment.station(worktree)
    bench = await asyncio.to_thread(Workbench, state, assignment, station)
    # Stored code may be someone else's, so it needs the same permission as any agent's.
    if code := "\n\n".join(claim.evidence.code for claim in state.claims if claim.evidence.code):
        access = Access("Python", "execute", {"code": code}, confinement=bench.confinement)
        asker = Job(Journal(job.journal.store, state.started))
        try:
            await permit(asker, assignment.launch, station.policy, access, lambda: (code, "python"))
        except Denied as denial:
            raise InputError(f"The claims' code was not run. {denial}") from None
    checker = ClaimChecker(state, station.scope, bench.observe, job.users_words)
    try:
        return [await checker.recheck(claim) for claim in state.claims]
    finally:
        await bench.close()
