"""What makes two launches the same work, so that one can be replayed for the other."""

from nbsubagents.definitions.built_in import wording_as_first_released
from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.runtime.base.user.notebook_so_far import NotebookSoFar
from nbsubagents.runtime.replay import functions
from nbsubagents.runtime.spec import allowances
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema.text import digest
from nbsubagents.tools.user import UserTool

Identity = dict[str, str]

# Kept beside the identity, to tell whether a run that was held back could now do more.
PERMISSIONS = "permissions"
CHECKS = "option checks"
EXTRA_TOOLS = "option extra_tools"
NOTEBOOK = "option with_notebook"
DISPLAYS = "plots or displays of the notebook"
MARKDOWN = "Markdown of the notebook"
HOOKS = "hooks"
SERVERS = "MCP servers"
TOOL_LIMITS = "limits on tools"
TOOL_DESCRIPTIONS = "description of an extra tool"
_FIRST_PYTHON_TIMEOUT = 120  # what every run had before there was a setting


def definition_digest(definition: AgentDefinition) -> str:
    fields = definition.model_dump(mode="json", exclude={"source", "scope", "warnings"})
    return digest(fields | wording_as_first_released(definition))


def identity_of(spec: AgentSpec) -> Identity:
    """A digest for each part, keyed by the words that name it to the user when it has changed."""
    launch, brief, definition = spec.launch, spec.brief, spec.definition
    scope, limits = launch.scope, spec.limits
    skills = spec.project.preloaded_skills(definition)[0]
    options = {
        "name": brief.name,
        "description": brief.description,
        "effort": spec.effort,
        "tools": brief.tools and spec.toolset.names,
        "extra_tools": [functions.source(function) for function in brief.extra_tools],
        "isolation": spec.own_isolation,
        "returns": spec.result_type and spec.result_type.schema,
        "checks": [functions.source(check) for check in brief.checks],
        "make": brief.make,
        "review": brief.review,
        "replicate": brief.replicate,
        "max_turns": limits.max_turns,
        "max_words": limits.max_words,
        "timeout": limits.timeout,
    }
    parts = {
        "brief": brief.text,
        "instructions": [file.text for file in launch.instructions(definition).files],
        "skills": [skill.body for skill in skills],
        "model": spec.choice.model.identity,
        "python_timeout": _changed_python_timeout(spec),
        "working folder": scope.key(scope.cwd),
        "forked history": spec.fork_of and spec.fork_of.inherited,
        PERMISSIONS: _given_permissions(spec),
        HOOKS: allowances.hooks(launch, definition, spec.toolset),
        SERVERS: allowances.mcp_servers(spec.project, definition, spec.toolset),
        TOOL_LIMITS: allowances.narrowing(brief.tools),
        TOOL_DESCRIPTIONS: [UserTool(function).authored() for function in brief.extra_tools],
        **{f"option {name}": value for name, value in options.items()},
    }
    digests = {name: digest(value) for name, value in parts.items() if value}
    return {"definition": definition_digest(definition), **digests, **notebook_parts(spec.notebook)}


def notebook_parts(notebook: NotebookSoFar | None) -> Identity:
    if notebook is None:
        return {}
    parts = {
        NOTEBOOK: notebook.code_and_text,
        DISPLAYS: notebook.displays,
        MARKDOWN: notebook.markdown,
    }
    return {name: digest(value) for name, value in parts.items() if value}


def _changed_python_timeout(spec: AgentSpec) -> float | None:
    """Raising the limit must not replay the run that it had cut short."""
    seconds = spec.launch.resources.settings.python_timeout
    return seconds if seconds != _FIRST_PYTHON_TIMEOUT and "Python" in spec.toolset.names else None


def _given_permissions(spec: AgentSpec) -> list[object]:
    launch = spec.launch
    return [sorted(launch.allow), launch.policy.mode, len(launch.scope.additional_dirs)]


def has_permissions_of(identity: Identity, spec: AgentSpec) -> bool:
    return identity.get(PERMISSIONS) == digest(_given_permissions(spec))


def with_data(identity: Identity, spec: AgentSpec) -> Identity:
    data = spec.data
    variables = {f"variable {variable.name}": variable.digest for variable in data.variables}
    reports = {f"shared report {name}": digest(text) for name, text in data.reports.items()}
    rows = {"chunk": digest([spec.chunk.columns, spec.chunk.rows])} if spec.chunk else {}
    return identity | variables | reports | rows


def replay_key(identity: Identity) -> list[object]:
    return ["identity", sorted(part for part in identity.items() if part[0] != PERMISSIONS)]


def differences(old: Identity, new: Identity) -> list[str]:
    names = sorted((old.keys() | new.keys()) - {PERMISSIONS})
    return [f"the {name} changed" for name in names if old.get(name) != new.get(name)]
