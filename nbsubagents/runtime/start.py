"""From a brief to jobs at work, on the user's thread: attach, replay, or snapshot and start."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from types import ModuleType

from nbsubagents.briefing.lint import lint
from nbsubagents.briefing.messages import notice
from nbsubagents.briefing.prompt import text_block
from nbsubagents.journal import codec
from nbsubagents.journal.journal import Journal
from nbsubagents.runtime.agent.starting import resume, start
from nbsubagents.runtime.base import frontend
from nbsubagents.runtime.base.control import Job
from nbsubagents.runtime.base.resources import Services
from nbsubagents.runtime.base.shared_data import Held, Variable, capture
from nbsubagents.runtime.replay.key import Identity, identity_of, replay_key, with_variables
from nbsubagents.runtime.replay.lookup import (
    Miss,
    likeness_keys,
    look_up,
    replay_tell,
    tells_not_repeated,
)
from nbsubagents.runtime.spec.agent_spec import Assignment, assign
from nbsubagents.runtime.spec.forking import fork_prompt
from nbsubagents.runtime.spec.launch import Launch, Project
from nbsubagents.runtime.spec.stored_brief import (
    definition_to_resume,
    former_model,
    former_tools,
    stored_brief,
)
from nbsubagents.schema import events as ev
from nbsubagents.schema.brief import Brief, make_brief
from nbsubagents.schema.errors import InputError, ReplayError
from nbsubagents.schema.text import digest, encodable, one_line

_FIXED_IN_A_FORK = ("share", "extra_tools", "with_notebook", "returns")


@dataclass
class _Order:
    assignment: Assignment
    variables: list[Variable]
    identity: Identity


def prepare(services: Services, brief: Brief, shared: Mapping[str, object]) -> Assignment:
    assignment = assign(Launch(services, brief), brief)
    if brief.with_notebook:
        assignment.notebook, omissions = frontend.current().notebook(brief.text)
        assignment.notes += [ev.Noted(text=text, level="info") for text in omissions]
    unshared = [
        name
        for name, value in frontend.current().variables().items()
        if name not in shared
        and not isinstance(value, ModuleType | type)
        and (hasattr(type(value), "shape") or hasattr(type(value), "fit"))
    ]
    hints = lint(
        brief.text,
        shared=shared,
        unshared=unshared,
        typed=brief.returns is not None,
        max_words=brief.max_words,
        forked=brief.with_notebook,
    )
    assignment.notes += [ev.Noted(text=hint, level="hint") for hint in hints]
    return assignment


def launch_one(services: Services, brief: Brief, shared: dict[str, object]) -> Job:
    assignment, variables = prepare(services, brief, shared), capture(shared)
    identity = with_variables(identity_of(assignment), variables)
    return _carry_out([_Order(assignment, variables, identity)])[0]


def launch_each(
    services: Services, brief: Brief, shared: dict[str, object], items: list[tuple[object, object]]
) -> list[Job]:
    if clash := shared.keys() & {"item", "key"}:
        raise InputError(f"In a batch the name {clash.pop()!r} is taken. Share it as another.")
    common = prepare(services, brief, {**shared, "item": None, "key": None})
    common_variables, identity = capture(shared), identity_of(common)
    orders = []
    for key, item in items:
        variables = [*common_variables, *capture({"key": key, "item": item})]
        assignment = replace(common, item=item_label(key), held=Held(services.snapshots))
        orders.append(_Order(assignment, variables, with_variables(identity, variables)))
    return _carry_out(orders)


def item_label(key: object) -> str:
    return encodable(one_line(", ".join(map(str, key)) if isinstance(key, tuple) else str(key), 80))


def launch_fork(services: Services, job: Job, text: str, options: Mapping[str, object]) -> Job:
    for option in options.keys() & set(_FIXED_IN_A_FORK):
        raise InputError(f"A fork keeps the prompt, tools and data of its run, so not `{option}`.")
    original = brief_of(services, job)
    kept = {"model", "effort", "tools", "extra_tools", "allow", "permission_mode", "returns"}
    kept |= {"budget", "token_budget", "isolation"}
    inherited = {option: getattr(original, option) for option in kept}
    if job.state.prompt and job.state.prompt.worktree:
        inherited["isolation"] = "worktree"
    keep_mode = not options.get("permission_mode")
    definition = definition_to_resume(job, Project(services, job.root), keep_mode=keep_mode)
    brief = make_brief(text, definition, {**inherited, **options})
    assignment = assign(Launch(services, brief, job.root), brief, depth=job.state.started.depth)
    assignment.toolset &= former_tools(job)
    assignment.fork_of, assignment.is_fork = fork_prompt(job.state), True
    assignment.notes.append(ev.Noted(text=f"Forked from {job.state.label}.", level="info"))
    identity = with_variables(identity_of(assignment), job.variables)
    return _carry_out([_Order(assignment, job.variables, identity)])[0]


def _carry_out(orders: list[_Order]) -> list[Job]:
    """Whatever can be refused is refused before anything starts."""
    found = [_find(order) for order in orders]
    misses = [
        order for order, result in zip(orders, found, strict=True) if isinstance(result, Miss)
    ]
    profiles: dict[str, str] = {}
    try:
        for order in misses[:1]:
            order.assignment.check()
        for order in misses:
            if order.assignment.fork_of:
                _recover(order.assignment, order.variables)
            else:
                order.assignment.held.add(order.variables, profiles)
    except BaseException:
        for order in misses:
            order.assignment.held.release()
        raise
    jobs = [
        _create(order, result) if isinstance(result, Miss) else result
        for order, result in zip(orders, found, strict=True)
    ]
    for order, job, result in zip(orders, jobs, found, strict=True):
        _take_name(order, job, record=isinstance(result, Miss))
        if isinstance(result, Miss):
            start(job, order.assignment, [])
    return jobs


def _find(order: _Order) -> Job | Miss:
    assignment = order.assignment
    services, brief = assignment.launch.services, assignment.brief
    mode = services.settings.replay
    if brief.fresh and mode == "only":
        raise ReplayError("--fresh needs a model call, and the setting `replay` is 'only'.")
    if brief.fresh or mode == "off":
        return Miss()
    store, key = assignment.launch.project.store, replay_key(order.identity)
    live = services.by_identity.get((store.folder, digest(key)))
    if live and not live.done.done() and not live.stop_reason:
        return live
    found = look_up(assignment, order.identity)
    if isinstance(found, Journal):
        return Job(found, brief, order.variables)
    if mode == "only":
        item = "" if assignment.item is None else f" (item {assignment.item})"
        reason = str(found) or "no stored run has this brief or name"
        raise ReplayError(
            f"“{brief.label}”{item} cannot be replayed, and `replay` is 'only': {reason}."
        )
    return found


def _create(order: _Order, miss: Miss) -> Job:
    assignment = order.assignment
    store = assignment.launch.project.store
    journal = Journal.create(store, assignment.started(order.variables, order.identity))
    job = Job(journal, assignment.brief, order.variables)
    assignment.launch.services.by_identity[store.folder, digest(replay_key(order.identity))] = job
    if miss.reasons:
        job.note(f"Not replayed: {miss}.", "info")
    for note in assignment.notes:
        job.note(note.text, note.level)
    return job


def _take_name(order: _Order, job: Job, *, record: bool) -> None:
    store, started = order.assignment.launch.project.store, job.state.started
    for key in likeness_keys(order.assignment):
        holder = store.lookup(key)
        if holder == started.id:
            continue
        store.point(key, started.id)
        if key[0] == "name" and holder:
            with suppress(codec.UnreadableRun):
                displaced = codec.read_header(store.journal_path(holder))
                if displaced.brief != started.brief:
                    text = (
                        f"The name {started.name!r} was another run's: “{displaced.description}”. "
                        f"That one is kept, under its id {holder}."
                    )
                    if record:
                        job.note(text, "info")
                    elif job.done.done():
                        job.state.notes.append(ev.Noted(text=text, level="info"))


def brief_of(services: Services, job: Job) -> Brief:
    """The brief to go on with. A child has its launch's grants, and its parents' restrictions."""
    project = Project(services, job.root)
    if job.parent is None and job.brief:
        agent, model = definition_to_resume(job, project), former_model(job, services.settings)
        return job.brief.model_copy(update={"agent": agent, "model": model})
    stored = stored_brief(job, project, services.settings)
    if origin := job.top.brief:
        carried = {
            name: getattr(origin, name) for name in ("allow", "permission_mode", "extra_tools")
        }
        return stored.model_copy(update=carried)
    return stored


def tell(services: Services, job: Job, text: str) -> None:
    said = [notice("result_again")] if job.state.result else []
    said.append(f"{notice('from_user')}\n{text}")
    message = ev.Told(origin="user", content=list(map(text_block, said)), text=encodable(text))
    if job.post(message) or replay_tell(job, message.text):
        return
    job.done.result()  # it was being wound up
    if services.settings.replay == "only":
        raise ReplayError(
            f"The stored run was not told “{one_line(text, 60)}” next, and `replay` is 'only'."
        )
    brief = brief_of(services, job)
    assignment = assign(Launch(services, brief, job.root), brief, depth=job.state.started.depth)
    assignment.toolset &= former_tools(job)
    assignment.is_fork = bool(job.state.prompt and job.state.prompt.inherited)
    assignment.check()
    _recover(assignment, job.variables)
    if unrepeated := ", ".join(f"“{one_line(told, 60)}”" for told in tells_not_repeated(job)):
        warning = f"The stored run had been told {unrepeated}. `--fresh` starts without that."
        assignment.notes.append(ev.Noted(text=warning))
    store, name, earlier_id = job.journal.store, job.state.started.name, job.state.id
    while not resume(job, assignment, message):  # its parent has just resumed it
        if job.post(message):
            assignment.held.release()
            return
        job.done.result()
    if name and store.lookup(["name", name]) == earlier_id:
        store.point(["name", name], job.state.id)


def _recover(assignment: Assignment, variables: list[Variable]) -> None:
    assignment.held.recover(variables, frontend.current().variables())
    if missing := ", ".join(assignment.held.missing):
        text = (
            f"It goes on without {missing}: the data as it was shared is no longer in this kernel."
        )
        assignment.notes.append(ev.Noted(text=text))
