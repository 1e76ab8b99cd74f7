"""Checking a finished report's claims against today's variables and files."""

import asyncio
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from nbsubagents.databases.querying import send
from nbsubagents.execution.sandbox import sandbox_status
from nbsubagents.git import worktree as worktrees
from nbsubagents.guards.policy import Policy
from nbsubagents.journal.state import RunState
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.python_session import PythonSession
from nbsubagents.runtime.base.resources import Resources
from nbsubagents.runtime.base.sharing.shared_data import GONE, SharedData, Variable, capture
from nbsubagents.runtime.base.user import frontend
from nbsubagents.runtime.base.user.approval import Denied
from nbsubagents.runtime.base.user.waiting import result_of
from nbsubagents.runtime.spec.launch import Launch
from nbsubagents.runtime.spec.project import Project
from nbsubagents.schema.access import Access
from nbsubagents.schema.brief import check_share, make_brief
from nbsubagents.schema.errors import InputError, ToolError, unknown
from nbsubagents.schema.recipe import SentQuery
from nbsubagents.schema.report import Claim, Recheck
from nbsubagents.schema.text import one_line
from nbsubagents.tools.sql import sql_access, sql_preview
from nbsubagents.verify.bound import judge_again
from nbsubagents.verify.checker import ClaimChecker
from nbsubagents.verify.findings import no_longer_backed, with_cautions


def recheck(
    resources: Resources,
    control: RunControl,
    state: RunState,
    share: Mapping[str, object] | None,
    allow: Sequence[str] | str,
) -> Recheck:
    """The claims of `state` with new verdicts. Their code has the permissions of their launch."""
    origin, rules = control.top.brief, [allow] if isinstance(allow, str) else list(allow)
    options: dict[str, object] = {"allow": rules}
    if origin:
        options = {"allow": [*origin.allow, *rules], "permission_mode": origin.permission_mode}
        options["model"] = origin.model
    brief = make_brief(state.started.brief, None, options)
    # A script's allow rules are for its own code, and for no person's or other model's.
    is_scripts_own = origin is not None and state.started.driver == "scripted"
    launch = Launch(resources, Project(resources, control.root), brief, script_rules=is_scripts_own)
    given, names = check_share(share), [variable.name for variable in control.variables]
    for name in given.keys() - set(names):
        raise InputError(unknown("shared variable", name, names))
    code = code_behind(state)
    present = [_as_it_is_now(variable, given) for variable in control.variables if code]
    data = SharedData(resources.snapshots, present)
    try:
        data.recover({})
        for name in data.missing:
            raise InputError(
                f'`{name}` is no longer in memory. Pass it: verify(share={{"{name}": ...}}).'
            )
        claims = result_of(_recheck(launch, control, state, data, code))
        sources = [_source(variable, given) for variable in control.variables if code]
        return Recheck(
            claims,
            no_longer_backed(claims, state),
            [_checked_on(sources), *_remarks(state, code)],
            time.time(),
        )
    finally:
        data.release()


def code_behind(state: RunState) -> str:
    """All the code that checking a run's claims again would run."""
    parts = [claim.evidence.code for claim in state.claims if claim.evidence.code]
    parts += [recipe.code() for recipe in state.recipes_of(state.claims)]
    parts += ["\n".join(f.expression for f in claim.figures) for claim in state.claims]
    return "\n\n".join(filter(None, parts))


def _queries_behind(state: RunState) -> list[SentQuery]:
    steps = [step for recipe in state.recipes_of(state.claims) for step in recipe.steps]
    queries = [step.query for step in steps if step.query]
    queries += [q for c in state.claims for q in state.queries_named_in(c.evidence.code or "")]
    return list({query.result: query for query in queries}.values())


def _present_value(variable: Variable, given: Mapping[str, object]) -> object:
    value = given.get(variable.name, variable.value())
    return frontend.current().variables().get(variable.name, GONE) if value is GONE else value


def _as_it_is_now(variable: Variable, given: Mapping[str, object]) -> Variable:
    value = _present_value(variable, given)
    return variable if value is GONE else capture({variable.name: value})[0]


def _source(variable: Variable, given: Mapping[str, object]) -> str:
    """Which value of a shared variable is checked, in words."""
    name, value = variable.name, _present_value(variable, given)
    present = frontend.current().variables().get(name, GONE)
    if value is GONE:
        return f"the snapshot of `{name}` from the launch"
    if value is present:
        return f"the present `{name}`"
    if name in given:
        return f"the `{name}` that you passed"
    other = "" if present is GONE else f" (not the one that `{name}` names now; %verify uses that)"
    return f"the object that was shared as `{name}`{other}"


def _checked_on(sources: list[str]) -> str:
    return f"Checked again, with no model call, on {', '.join([*sources, 'the present files'])}."


def _remarks(state: RunState, code: str) -> Iterator[str]:
    """Sentences on which evidence is new, and which is as old as the report."""
    if count := len(_queries_behind(state)):
        yield "Its query was sent again." if count == 1 else f"Its {count} queries were sent again."
    if old := [f"`{name}`" for name in state.recorded_values if name in re.findall(r"\w+", code)]:
        yield f"Your tools were not called again: {', '.join(old)} is what they gave at the time."
    if any(claim.evidence.command for claim in state.claims):
        yield "Commands were not run again."
    if any(re.match("https?://", claim.evidence.source or "") for claim in state.claims):
        yield "Web pages were not fetched again."
    if state.findings.replication:
        yield "The replication was not run again."


async def _recheck(
    launch: Launch, control: RunControl, state: RunState, data: SharedData, code: str
) -> list[Claim]:
    scope, worktree = launch.scope, state.prompt.worktree if state.prompt else None
    if worktree is not None and await asyncio.to_thread(worktrees.has_work, control.root, worktree):
        scope = launch.guarded(launch.moved_to(worktree, scope))
    sandboxed = (await asyncio.to_thread(sandbox_status)).available
    session = PythonSession(launch.resources, state, launch.store, scope, data, sandboxed=sandboxed)
    policy = launch.policy.for_agent(None, scope, can_write=False, memory=None)
    # Stored code may be someone else's, so it needs the same permission as any agent's.
    if code:
        access = Access("Python", "execute", {"code": code}, confinement=session.confinement)
        try:
            await launch.approver.permit(state, policy, access, lambda: (code, "python"))
        except Denied as denial:
            raise InputError(f"The claims' code was not run. {denial}") from None
    checker = ClaimChecker(state, scope, session.observe, control.users_words)
    try:
        for query in _queries_behind(state):
            await _send_again(query, launch, policy, state, data, session)
        again = {c.number: await checker.recheck(c) for c in state.claims if not c.figures}
        for recipe_id in dict.fromkeys(c.evidence.recipe for c in state.claims if c.figures):
            bound = [c for c in state.claims if c.figures and c.evidence.recipe == recipe_id]
            again |= {c.number: c for c in await _recheck_bound(bound, state, session)}
        return [again[claim.number] for claim in state.claims]
    finally:
        await session.close()


async def _send_again(
    query: SentQuery,
    launch: Launch,
    policy: Policy,
    state: RunState,
    data: SharedData,
    session: PythonSession,
) -> None:
    """A stored query passes the same guards as a new one. Without its answer nothing is checked."""
    name = query.connection
    if (database := data.databases.get(name)) is None:
        raise InputError(f"`{name}` was a database, and is not one now.")
    access = replace(sql_access(database), input={"query": query.sql, "connection": name})
    try:
        showing = partial(sql_preview, name, database, query.sql)
        await launch.approver.permit(state, policy, access, showing)
        answer = await send(database, query.sql, launch.settings.python_timeout)
        await session.replace_result(query, answer.frame)
    except (Denied, ToolError) as error:
        raise InputError(
            f"Nothing was checked, because `{name}` did not answer “{one_line(query.sql, 80)}”. "
            f"{error}"
        ) from None


async def _recheck_bound(
    claims: list[Claim], state: RunState, session: PythonSession
) -> list[Claim]:
    """These claims share a recipe, which is run once for all of them."""
    expressions = [figure.expression for claim in claims for figure in claim.figures]
    proof = await session.prove_again(expressions, state.recipe_of(claims[0]))
    text = state.findings.text
    return await asyncio.to_thread(lambda: with_cautions(judge_again(claims, proof, text), proof))
