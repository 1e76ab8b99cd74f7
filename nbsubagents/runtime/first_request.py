"""The system prompt and first message of a run. The preview shows what the same code builds."""

from nbsubagents.briefing.messages import render
from nbsubagents.briefing.prompt import Opening, text_block
from nbsubagents.definitions.locations import manual_dir
from nbsubagents.definitions.memory import read_memory
from nbsubagents.definitions.skills import preload
from nbsubagents.runtime.assignment import Assignment, Station
from nbsubagents.schema.base import Json

_ITEM_NAMES = ("key", "item")


def system_prompt(
    assignment: Assignment, station: Station, tool_names: list[str], *, sandboxed: bool
) -> list[Json]:
    definition, scope, memory = assignment.definition, station.scope, station.memory
    skills = (
        preload(definition.skills, assignment.launch.project.skills)[0] if definition.skills else []
    )
    manual = manual_dir()
    text = render(
        "system",
        prompt=definition.prompt,
        folder=scope.key(scope.cwd),
        other_folders=[scope.show(folder) for folder in scope.additional_dirs if folder != manual],
        manual=scope.show(manual) if manual in scope.additional_dirs else None,
        runs_code=not {"Python", "Bash"}.isdisjoint(tool_names),
        sandboxed=sandboxed,
        in_worktree=station.isolation == "worktree",
        skills=[(skill.name, skill.render()) for skill in skills],
        memory_folder=memory and scope.show(memory),
        memory=memory and read_memory(memory),
    )
    return [{**text_block(text), "cache_control": assignment.cache_marker}]


def opening(assignment: Assignment, tool_names: list[str]) -> Opening:
    launch, definition, brief = assignment.launch, assignment.definition, assignment.brief
    terms = Opening(brief.text, typed=assignment.result_type is not None, max_words=brief.max_words)
    if assignment.fork_of:
        return terms
    terms.profiles = dict(assignment.held.profiles)
    if assignment.item is not None:
        terms.item_profiles = {name: terms.profiles.pop(name) for name in _ITEM_NAMES}
    terms.instructions = launch.instructions(definition).files
    terms.git_status = None if definition.omit_claude_md else launch.project.git_status
    terms.notebook = assignment.notebook
    terms.has_python = "Python" in tool_names
    terms.roster = assignment.roster if "SendMessage" in tool_names else []
    terms.initial_prompt = None if assignment.parent else definition.initial_prompt
    return terms


def warnings(assignment: Assignment, station: Station) -> list[str]:
    """All that was dropped or could not be honoured on the way to this agent."""
    launch, definition = assignment.launch, assignment.definition
    found = [
        *definition.warnings,
        *assignment.toolset.warnings,
        *launch.instructions(definition).warnings,
        *launch.hooks(definition).warnings,
        *([] if assignment.parent else launch.policy.warnings),
        *station.policy.warnings,
    ]
    if definition.skills:
        found += (
            preload(definition.skills, launch.project.skills)[1] + launch.project.skill_problems
        )
    return list(dict.fromkeys(found))


def request_body(
    assignment: Assignment, system: list[Json], tools: list[Json], messages: list[Json]
) -> Json:
    """`thinking`, `tool_choice` and sampling are left out: each is a 400 on some current model."""
    model = assignment.choice.model
    body = {
        "model": model.name,
        "max_tokens": model.reply_limit(assignment.effort),
        "system": system,
        "tools": tools,
        "messages": messages,
        # As the history began: a marker for an hour may not follow one for five minutes.
        "cache_control": system[-1].get("cache_control", assignment.cache_marker),
    }
    if assignment.effort:
        body["output_config"] = {"effort": assignment.effort}
    return body
