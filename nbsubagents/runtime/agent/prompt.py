"""What the model is sent: the system prompt, the first message, and the runtime's own notices.

The preview shows what this same code builds.
"""

import asyncio
from importlib.util import find_spec
from typing import Literal

from nbsubagents.briefing.messages import notice, render
from nbsubagents.briefing.prompt import Opening, text_block
from nbsubagents.definitions.locations import manual_dir
from nbsubagents.definitions.memory import read_memory
from nbsubagents.runtime.agent.toolbox import Toolbox
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import SubagentsError, ToolError
from nbsubagents.schema.report import Status
from nbsubagents.tools.output import fit_image

_COMMON_LIBRARIES = (
    "pandas",
    "scipy",
    "statsmodels",
    "sklearn",
    "xgboost",
    "matplotlib",
    "seaborn",
)
_ITEM_NAMES = ("key", "item")


async def begin_history(control: RunControl, spec: AgentSpec, toolbox: Toolbox) -> None:
    """Record the prompt and the brief of a new run, or pick up the history of a resumed one."""
    state = control.state
    for note in toolbox.notes:
        control.note(note.text, note.level)
    if any(isinstance(event, ev.Told) and event.origin == "brief" for event in state.events):
        _pick_up(control, spec)
    else:
        for event in await asyncio.to_thread(_first_events, spec, toolbox):
            control.record(event)
    assert state.prompt is not None
    served = spec.choice.model.web_tools
    if any(tool["name"] in served and tool not in toolbox.web for tool in state.prompt.tools):
        raise SubagentsError(
            "Its history has web tools, which cannot be taken away and are not allowed now. "
            "Allow WebSearch and WebFetch as they were, or launch a new run."
        )


def tell(
    control: RunControl, *texts: str, origin: Literal["runtime", "checker", "hook"] = "runtime"
) -> None:
    control.record(ev.Told(origin=origin, content=list(map(text_block, texts))))


def close_open_calls(control: RunControl, text: str) -> None:
    """Give each unfinished call a result, since the API refuses a history in which one has none."""
    for call in control.state.calls.values():
        if call.result is None:
            control.record(
                ev.ToolFinished(call=call.id, content=[text_block(text)], outcome="error")
            )


def _first_events(spec: AgentSpec, toolbox: Toolbox) -> list[ev.Event]:
    blocks = opening(spec, toolbox.names).blocks(spec.cache_marker)
    if spec.fork_of:
        prompt = spec.fork_of.model_copy(update={"worktree": spec.worktree})
        notices = ["fork", "fork_worktree"] if spec.own_worktree else ["fork"]
        blocks[:0] = [text_block(notice(name)) for name in notices]
    else:
        system = system_prompt(spec, toolbox.names)
        prompt = ev.Prompted(system=system, tools=toolbox.descriptions(), worktree=spec.worktree)
    return [prompt, ev.Told(origin="brief", content=blocks)]


def _pick_up(control: RunControl, spec: AgentSpec) -> None:
    """Make a resumed run's history valid again, and tell the agent what is no longer there."""
    close_open_calls(control, notice("call_abandoned"))
    state, texts = control.state, []
    if missing := ", ".join(spec.data.missing):
        texts.append(f"These shared variables are no longer available: {missing}.")
    if cut_short := [run for run in state.children if run.status is not Status.DONE]:
        listed = ", ".join(f"{run.started.name or run.id} ({run.status})" for run in cut_short)
        texts.append(f"These agents of yours are not running, and did not finish: {listed}.")
    if texts:
        tell(control, *texts)


def system_prompt(spec: AgentSpec, tool_names: list[str]) -> list[Json]:
    definition, scope, memory = spec.definition, spec.scope, spec.memory
    skills, _ = spec.project.preloaded_skills(definition)
    manual = manual_dir()
    text = render(
        "labeller" if spec.only_labels else "system",
        prompt=definition.prompt,
        folder=scope.key(scope.cwd),
        other_folders=[scope.show(folder) for folder in scope.additional_dirs if folder != manual],
        manual=scope.show(manual) if manual in scope.additional_dirs else None,
        binds="Python" in tool_names,
        libraries=_libraries() if "Python" in tool_names and spec.isolation != "remote" else "",
        has_rows=spec.chunk is not None,
        runs_code=not {"Python", "Bash"}.isdisjoint(tool_names),
        sandboxed=spec.sandboxed,
        in_worktree=spec.isolation == "worktree",
        skills=[(skill.name, skill.render()) for skill in skills],
        memory_folder=memory and scope.show(memory),
        memory=memory and read_memory(memory),
    )
    return [{**text_block(text), "cache_control": spec.cache_marker}]


def _libraries() -> str:
    """Saying so spares the turn in which an agent would find it out."""
    absent = [name for name in _COMMON_LIBRARIES if find_spec(name) is None]
    return f"Not installed: {', '.join(absent)}." if absent else ""


def opening(spec: AgentSpec, tool_names: list[str]) -> Opening:
    launch, definition, brief = spec.launch, spec.definition, spec.brief
    terms = Opening(brief.text, typed=spec.result_type is not None, max_words=brief.max_words)
    terms.make = brief.make
    if spec.fork_of:
        return terms
    terms.profiles = dict(spec.data.profiles)
    # A replicator must not see the figures that it is to compute.
    terms.reports = {} if spec.fills_blanks else dict(spec.data.reports)
    for name in _ITEM_NAMES if spec.item is not None and not spec.chunk else ():
        if name in terms.reports:
            terms.item_reports[name] = terms.reports.pop(name)
        else:
            terms.item_profiles[name] = terms.profiles.pop(name)
    if spec.chunk:
        terms.rows, terms.columns = spec.chunk.numbered(), spec.chunk.columns
    terms.instructions = launch.instructions(definition).files
    terms.git_status = None if definition.omit_claude_md else launch.git_status
    if spec.notebook:
        terms.notebook = spec.notebook.text
        terms.notebook_plots = list(map(_plot_block, spec.notebook.plots))
    terms.has_python = "Python" in tool_names
    terms.databases = list(spec.data.databases) if "SQL" in tool_names else []
    terms.roster = list(spec.siblings) if "SendMessage" in tool_names else []
    terms.initial_prompt = None if spec.parent else definition.initial_prompt
    return terms


def _plot_block(data: str) -> Json:
    try:
        return fit_image(data)
    except ToolError as error:
        return text_block(str(error))


def request_body(
    spec: AgentSpec, system: list[Json], tools: list[Json], messages: list[Json]
) -> Json:
    """`thinking`, `tool_choice` and sampling are left out: each is a 400 on some current model."""
    model = spec.choice.model
    body = {
        "model": model.name,
        "max_tokens": model.reply_limit(spec.effort),
        "system": system,
        "tools": tools,
        "messages": messages,
        # As the history began: a marker for an hour may not follow one for five minutes.
        "cache_control": system[-1].get("cache_control", spec.cache_marker),
    }
    if spec.effort:
        body["output_config"] = {"effort": spec.effort}
    return body
