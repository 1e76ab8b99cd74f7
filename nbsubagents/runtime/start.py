"""From a brief to a run, on the user's thread: attach to a live run, replay, or start an agent.

Whatever can be refused is refused here, before anything is spent.
"""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from types import ModuleType

from nbsubagents.briefing.lint import lint
from nbsubagents.databases.opening import is_connection
from nbsubagents.execution.fingerprint import fingerprint, refuse_unreachable
from nbsubagents.journal import codec
from nbsubagents.journal.journal import Journal
from nbsubagents.runtime.base import background
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.interrupts import Interrupts
from nbsubagents.runtime.base.names import current_notebook, name_key
from nbsubagents.runtime.base.resources import Resources
from nbsubagents.runtime.base.sharing.shared_data import SharedData
from nbsubagents.runtime.base.user import frontend
from nbsubagents.runtime.replay import follow_ups, lookup, released
from nbsubagents.runtime.replay.chunks import plan_chunks, remember_chunk
from nbsubagents.runtime.replay.key import Identity, identity_of, replay_key, with_data
from nbsubagents.runtime.replay.lookup import Miss
from nbsubagents.runtime.replay.resuming import going_on_without, lost_since_launch
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.runtime.spec.earlier_run import EarlierRun
from nbsubagents.runtime.spec.follow_up import FollowUp
from nbsubagents.runtime.spec.items import MAX_ITEMS, NumberedGroup, item_text, key_label
from nbsubagents.runtime.spec.launch import Launch
from nbsubagents.runtime.spec.project import Project
from nbsubagents.runtime.spec.rows import Chunk, Rows, check_chunk, labeller
from nbsubagents.schema import events as ev
from nbsubagents.schema.brief import Brief, Options, check_share, make_brief
from nbsubagents.schema.errors import InputError, ReplayError
from nbsubagents.schema.fixing import FailedCell
from nbsubagents.schema.judgement import Judgement
from nbsubagents.schema.text import digest, one_line
from nbsubagents.tools.result import ResultType

_KEPT_BESIDE = (
    "model",
    "tools",
    "extra_tools",
    "allow",
    "permission_mode",
    "budget",
    "token_budget",
)


def start_one(resources: Resources, text: str, agent: object, options: Options) -> RunControl:
    spec, notes = prepare(resources, text, agent, options)
    return _replay_or_start([spec], identity_of(spec), notes)[0]


def start_fix(
    resources: Resources,
    text: str,
    agent: object,
    options: Options,
    cell: FailedCell,
    notes: list[ev.Noted],
) -> RunControl:
    """Start an agent on a failed cell. The user did not write this brief, so it gets no hints."""
    spec, omissions = prepare(resources, text, agent, options)
    spec = replace(spec, brief=spec.brief.model_copy(update={"fixes": cell}))
    notes = [*notes, *(note for note in omissions if note.level != "hint")]
    return _replay_or_start([spec], identity_of(spec), notes)[0]


def start_each(
    resources: Resources,
    text: str,
    agent: object,
    options: Options,
    items: list[tuple[object, object]],
) -> list[RunControl]:
    with Interrupts() as interrupts:
        common, notes = prepare(resources, text, agent, options, for_batch=True)
        specs, identity = [], identity_of(common)
        for key, item in items:
            interrupts.check()
            specs.append(for_item(common, key, item))
    return _replay_or_start(specs, identity, notes)


def start_chunks(
    resources: Resources, text: str, agent: object, options: Options, rows: Rows, size: int
) -> tuple[list[RunControl], list[Chunk]]:
    with Interrupts():
        common, notes, chunks = prepare_chunks(resources, text, agent, options, rows, size)
        identity = identity_of(common)
    controls = _replay_or_start(list(map(common.with_chunk, chunks)), identity, notes)
    for chunk, control in zip(chunks, controls, strict=True):
        remember_chunk(chunk, size, control.store, identity, control.state.id)
    return controls, chunks


def prepare_chunks(
    resources: Resources, text: str, agent: object, options: Options, rows: Rows, size: int
) -> tuple[AgentSpec, list[ev.Noted], list[Chunk]]:
    check_chunk(size, options)
    returns = options.get("returns") or str
    ResultType(returns)  # so that an error names the type as the user gave it
    each_row = Judgement[dict[int, returns]]  # type: ignore[valid-type]
    options = {**options, "returns": each_row}
    common, notes = prepare(resources, text, agent or labeller(), options)
    chunks = plan_chunks(rows, size, common.launch.store, identity_of(common))
    if len(chunks) > MAX_ITEMS:
        raise InputError(f"That makes over {MAX_ITEMS:,} chunks. Put more rows in each.")
    # Advice on briefs is for analyses, and a short one is enough for a label.
    return common, [note for note in notes if note.level != "hint"], chunks


def start_fork(
    resources: Resources, source: RunControl, text: str, options: Mapping[str, object]
) -> RunControl:
    project = Project(resources, source.root)
    earlier = EarlierRun(source, project, resources.settings)
    launch = Launch(resources, project, earlier.brief_for_fork(text, options))
    data = SharedData(resources.snapshots, source.variables)
    spec = AgentSpec.for_fork(launch, launch.brief, data, earlier)
    note = ev.Noted(text=f"Forked from {source.state.label}.", level="info")
    return _replay_or_start([spec], identity_of(spec), [note], is_earlier_data=True)[0]


def start_beside(resources: Resources, source: RunControl, task: Brief) -> RunControl:
    """Start a second agent on the data of a run that has ended, with that run's permissions."""
    project = Project(resources, source.root)
    original = EarlierRun(source, project, resources.settings).brief()
    kept = {option: getattr(original, option) for option in _KEPT_BESIDE}
    launch = Launch(resources, project, task.model_copy(update=kept))
    spec = AgentSpec.for_brief(launch, SharedData(resources.snapshots, source.variables), None)
    return _replay_or_start([spec], identity_of(spec), [], is_earlier_data=True)[0]


def tell(
    resources: Resources,
    control: RunControl,
    follow_up: FollowUp,
    *,
    not_replayed: Miss | None = None,
    remark: str = "",
) -> None:
    """Pass a message to a live run, replay the stored answer to it, or resume the run.

    With `not_replayed`, no stored answer is looked for. `remark` goes on the card of a new answer.
    """
    follow_up.check(control)
    message = follow_up.message(control)
    data = SharedData(resources.snapshots, follow_up.added_to(control.variables))
    if control.post(message):
        return
    earlier_id = control.state.id
    if (miss := not_replayed or follow_ups.replay_follow_up(control, follow_up, resources)) is None:
        _move_name(control, earlier_id)
        return
    control.done.result()  # the agent was just ending
    if resources.settings.replay == "only":
        quoted = f"the follow-up “{one_line(message.text, 60)}”"
        problem = (
            f"The stored answer to {quoted} cannot be replayed ({miss})"
            if miss.reasons
            else f"No stored answer to {quoted} exists"
        )
        raise ReplayError(f"{problem}, and `replay` is 'only'. Set it to 'auto' to ask the model.")
    project = Project(resources, control.root)
    earlier = EarlierRun(control, project, resources.settings)
    launch = Launch(resources, project, earlier.brief_for_resume())
    spec = AgentSpec.for_resume(launch, launch.brief, data, earlier)
    spec.check()
    refuse_unreachable(follow_up.values, launch.scope, lambda: spec.sandboxed)
    follow_up.check_model(control, spec.choice.model)
    data.recover(frontend.current().variables())
    control.variables = data.variables
    unrepeated = ", ".join(f"“{one_line(told, 60)}”" for told in follow_ups.not_told_again(control))
    if not background.on_own_thread():
        frontend.current().tick()  # a card that is still live ends on the answer that it was for
    key = follow_ups.answer_key(control.state, follow_up)
    while not control.reopen(message):  # its parent has just resumed it
        if control.post(message):
            data.release()
            return
        control.done.result()
    if unrepeated:
        control.note(f"The stored run had been told {unrepeated}. `--fresh` starts without that.")
    if miss.reasons:
        control.note(f"The follow-up was not replayed: {miss}.", "info")
    if remark:
        control.note(remark, "info")
    if lost := lost_since_launch(control, spec):
        _note_once(control, going_on_without(lost))
    _start_agent(control, spec)
    control.store.point(key, control.state.id)
    _move_name(control, earlier_id)


def _move_name(control: RunControl, earlier_id: str) -> None:
    """A run's name goes with it to a new branch."""
    started = control.state.started
    if not started.name or started.id == earlier_id:
        return
    for notebook in {current_notebook(control.root), started.notebook}:
        if control.store.lookup(key := name_key(started.name, notebook)) == earlier_id:
            control.store.point(key, started.id)


def prepare(
    resources: Resources, text: str, agent: object, options: Options, *, for_batch: bool = False
) -> tuple[AgentSpec, list[ev.Noted]]:
    """The spec of a new launch, and the notes and hints for its card."""
    brief, shared = make_brief(text, agent, options), check_share(options.get("share"))
    item_names = {"item", "key"} if for_batch else set()
    if clash := shared.keys() & item_names:
        raise InputError(f"In a batch the name {clash.pop()!r} is taken. Share it as another.")
    launch = Launch(resources, Project(resources), brief)
    notebook = frontend.current().notebook(brief.text) if brief.with_notebook else None
    spec = AgentSpec.for_brief(launch, SharedData.of(resources.snapshots, shared), notebook)
    refuse_unreachable(shared, launch.scope, lambda: spec.sandboxed)
    notes = [ev.Noted(text=notebook.left_out, level="info")] if notebook else []
    hints = _hints(brief, {*shared, *item_names})
    return spec, notes + [ev.Noted(text=hint, level="hint") for hint in hints]


def for_item(common: AgentSpec, key: object, item: object) -> AgentSpec:
    label, text = key_label(key), item_text(key, item)
    if isinstance(item, NumberedGroup):
        # Format 1 gave a group its old numbers. While it has them still, its run can be replayed.
        stored = {old.get("variable item") for old in released.identities(common, label)}
        is_stored = stored and fingerprint("item", item.rows).digest in stored
        item = item.rows if is_stored else item.renumbered()
    return common.with_item(label, text, common.data.extended({"key": key, "item": item}))


def data_variables() -> list[str]:
    """The names of the user's tables, arrays, models and databases."""
    return [
        name
        for name, value in frontend.current().variables().items()
        if not isinstance(value, ModuleType | type)
        and (hasattr(type(value), "shape") or hasattr(type(value), "fit") or is_connection(value))
    ]


def _hints(brief: Brief, shared: set[str]) -> Iterable[str]:
    return lint(
        brief.text,
        shared=shared,
        unshared=data_variables(),
        typed=brief.returns is not None,
        max_words=brief.max_words,
        forked=brief.with_notebook,
    )


def _replay_or_start(
    specs: list[AgentSpec],
    common: Identity,
    notes: list[ev.Noted],
    *,
    is_earlier_data: bool = False,
) -> list[RunControl]:
    identities = [with_data(common, spec) for spec in specs]
    found = []
    with Interrupts() as interrupts:
        for spec, identity in zip(specs, identities, strict=True):
            interrupts.check()
            found.append(_find(spec, identity))
    unstarted = {spec for spec, run in zip(specs, found, strict=True) if isinstance(run, Miss)}
    controls, started = [], list[RunControl]()
    try:
        _take_snapshots([spec for spec in specs if spec in unstarted], is_earlier_data)
        with Interrupts(deferred=True) as interrupts:
            for spec, identity, run in zip(specs, identities, found, strict=True):
                interrupts.check()
                control = _create(spec, identity, run, notes) if isinstance(run, Miss) else run
                controls.append(control)
                _take_name(spec, control, is_new=isinstance(run, Miss))
                if isinstance(run, Miss):
                    control.open()
                    _start_agent(control, spec)
                    started.append(control)
                    unstarted.remove(spec)
    except BaseException:
        # The user gets no handle on these runs, so none may go on.
        for control in reversed(started):
            control.stop("Its launch was interrupted.", by_user=True)
        for spec in unstarted:
            spec.data.release()
        raise
    return controls


def _find(spec: AgentSpec, identity: Identity) -> RunControl | Miss:
    launch, brief = spec.launch, spec.brief
    mode = launch.settings.replay
    if brief.fresh and mode == "only":
        raise ReplayError("--fresh needs a model call, and the setting `replay` is 'only'.")
    if brief.fresh or mode == "off":
        return Miss()
    found = lookup.live_run(spec, identity) or lookup.stored_run(spec, identity)
    if isinstance(found, RunControl):
        return found
    if mode == "only":
        item = "" if spec.item is None else f" (item {spec.item})"
        reason = str(found) or "no stored run has this brief or name"
        problem = f"“{brief.label}”{item} cannot be replayed, and `replay` is 'only': {reason}."
        raise ReplayError(launch.store.redact(problem))
    return found


def _take_snapshots(specs: list[AgentSpec], is_earlier_data: bool) -> None:
    with Interrupts() as interrupts:
        for spec in specs[:1]:
            spec.check()
        for spec in specs:
            interrupts.check()
            if is_earlier_data:
                spec.data.recover(frontend.current().variables())
            else:
                spec.data.hold()


def _create(spec: AgentSpec, identity: Identity, miss: Miss, notes: list[ev.Noted]) -> RunControl:
    store, resources = spec.launch.store, spec.launch.resources
    journal = Journal.create(store, spec.first_record(identity))
    control = RunControl(journal, spec.brief, spec.data.variables)
    resources.by_identity[store.folder, digest(replay_key(identity))] = control
    if miss.reasons:
        control.note(f"Not replayed: {miss}.", "info")
    for note in notes:
        control.note(note.text, note.level)
    return control


def _take_name(spec: AgentSpec, control: RunControl, *, is_new: bool) -> None:
    """Make the run the one that its name and its brief lead to, and say so if it displaces one."""
    store, started = control.store, control.state.started
    for key in lookup.likeness_keys(spec):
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
                    if is_new:
                        control.note(text, "info")
                    elif not control.is_at_work:
                        control.state.notes.append(ev.Noted(text=text, level="info"))


def _start_agent(control: RunControl, spec: AgentSpec) -> None:
    async def work() -> None:
        # The agent's code takes a while to import, and neither a launch nor a replay waits for it.
        await asyncio.to_thread(import_module, "nbsubagents.runtime.agent.agent")
        from nbsubagents.runtime.agent.agent import run_agent

        await run_agent(control, spec)

    if missing := ", ".join(spec.data.missing):
        text = (
            f"It goes on without {missing}: the data as it was shared is no longer in this kernel."
        )
        _note_once(control, ev.Noted(text=text, without=spec.data.missing))
    control.model = spec.choice.model
    spec.launch.resources.start(control, work())


def _note_once(control: RunControl, note: ev.Noted) -> None:
    if all(note.text != earlier.text for earlier in control.state.notes):
        control.record(note)
