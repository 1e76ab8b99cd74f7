"""What a resumed or forked run goes on with, from its journal.

That file may be someone else's, so it can narrow what a resumed run may do, but never widen it.
"""

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.definitions.toolset import Toolset
from nbsubagents.guards.rulebook import parse_mode, stricter
from nbsubagents.models.base import Model
from nbsubagents.runtime.base.control import Job
from nbsubagents.runtime.base.settings import Settings
from nbsubagents.runtime.spec.launch import Project
from nbsubagents.schema.brief import Brief, make_brief
from nbsubagents.schema.errors import InputError


def stored_brief(job: Job, project: Project, settings: Settings) -> Brief:
    started = job.state.started
    limits = started.limits
    options = {
        "model": former_model(job, settings),
        "effort": started.effort,
        "isolation": started.isolation,
        "tools": started.narrowed,
        "max_turns": limits.max_turns,
        "max_words": limits.max_words,
        "timeout": limits.timeout,
        "budget": min(filter(None, [limits.budget, settings.budget]), default=None),
        "token_budget": min(
            filter(None, [limits.token_budget, settings.token_budget]), default=None
        ),
    }
    return make_brief(started.brief, definition_to_resume(job, project), options)


def definition_to_resume(job: Job, project: Project, *, keep_mode: bool = True) -> AgentDefinition:
    """The run's type as it is now, without a looser mode that it has gained since."""
    started, given = job.state.started, job.brief and job.brief.agent
    listed = project.listing.types.get(started.agent)
    definition = given if isinstance(given, AgentDefinition) else listed
    if started.guarded and not (definition and definition.hooks):
        raise InputError(
            f"This run was guarded by the hooks of {started.agent!r}. Define that type again first."
        )
    definition = definition or AgentDefinition(name=started.agent, description=started.description)
    mode = parse_mode(started.permission_mode)
    held = stricter(definition.permission_mode or mode, mode)
    return definition.model_copy(update={"permission_mode": held}) if keep_mode else definition


def former_tools(job: Job) -> Toolset:
    started = job.state.started
    return Toolset(names=started.tool_names, **dict(started.tool_limits))


def former_model(job: Job, settings: Settings) -> str | Model:
    """A history stays with the model that wrote it, whatever the settings say by now."""
    started = job.state.started
    if started.model_key not in (None, "local", *settings.endpoints):
        # Otherwise a private history would go to whatever that name means now.
        raise InputError(
            f"This run used endpoints[{started.model_key!r}]. Set that again to go on with it."
        )
    if started.driver == "api":
        return started.model_key or started.model
    for model in (*(run.brief.model for run in job.lineage() if run.brief), settings.model):
        if isinstance(model, Model):
            return model
    if started.driver == "human":
        return "human"
    raise InputError(
        "This run was scripted. Run its cell again, or set `model` to its script, to go on with it."
    )
