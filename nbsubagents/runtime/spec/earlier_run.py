"""What a resumed or forked run takes over from the journal of an earlier run.

That file may be someone else's, so it can narrow what the new work may do, but never widen it.
"""

from collections.abc import Mapping

from nbsubagents.briefing.messages import notice
from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.definitions.toolset import Toolset
from nbsubagents.guards.rulebook import parse_mode, stricter
from nbsubagents.journal.history import closed_history
from nbsubagents.models.base import Model
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.settings import Settings
from nbsubagents.runtime.spec.project import Project
from nbsubagents.schema import events as ev
from nbsubagents.schema.brief import Brief, make_brief
from nbsubagents.schema.errors import InputError
from nbsubagents.tools.result import StoredSchema

_FIXED_IN_A_FORK = {"share", "extra_tools", "with_notebook", "returns"}
_KEPT_IN_A_FORK = (
    *("model", "effort", "tools", "extra_tools", "allow", "permission_mode", "returns"),
    *("budget", "token_budget", "isolation"),
)
_FROM_THE_LAUNCH = ("allow", "permission_mode", "extra_tools")


class EarlierRun:
    def __init__(self, control: RunControl, project: Project, settings: Settings) -> None:
        self._control, self._project, self._settings = control, project, settings
        self._started, self._prompt = control.state.started, control.state.prompt
        self.depth = self._started.depth
        self.is_fork = bool(self._prompt and self._prompt.inherited)

    def brief(self) -> Brief:
        """The brief to go on with. A child has its launch's grants, and its own restrictions."""
        control, started = self._control, self._started
        current = {"agent": self.definition(), "model": self.model()}
        if control.parent is None and control.brief:
            return control.brief.model_copy(update=current)
        limits, settings = started.limits, self._settings
        options = {
            "effort": started.effort,
            "isolation": started.isolation,
            "tools": started.narrowed,
            "max_turns": limits.max_turns,
            "max_words": limits.max_words,
            "timeout": limits.timeout,
            "budget": _lowest(limits.budget, settings.budget),
            "token_budget": _lowest(limits.token_budget, settings.token_budget),
        }
        if launched_with := control.top.brief:
            options |= {name: getattr(launched_with, name) for name in _FROM_THE_LAUNCH}
        return make_brief(started.brief, None, options).model_copy(update=current)

    def brief_for_resume(self) -> Brief:
        """`brief`, with what the journal keeps of the demands on the report."""
        started = self._started
        if self._control.brief or started.parent:
            return self.brief()
        kept = {
            "returns": None if started.returns is None else StoredSchema(started.returns),
            "make": started.make,
            "review": "option review" in started.identity,
            "replicate": "option replicate" in started.identity,
        }
        return self.brief().model_copy(update=kept)

    def brief_for_fork(self, text: str, options: Mapping[str, object]) -> Brief:
        """The brief of a fork that the user makes, with these options changed."""
        if self._started.rows:
            raise InputError("A chunk cannot be forked. Run its batch again with the new brief.")
        for option in options.keys() & _FIXED_IN_A_FORK:
            raise InputError(
                f"A fork keeps the prompt, tools and data of its run, so not `{option}`."
            )
        original = self.brief()
        kept = {option: getattr(original, option) for option in _KEPT_IN_A_FORK}
        if self._prompt and self._prompt.worktree:
            kept["isolation"] = "worktree"
        definition = self.definition(keep_mode=not options.get("permission_mode"))
        return make_brief(text, definition, {**kept, **options})

    def definition(self, *, keep_mode: bool = True) -> AgentDefinition:
        """The run's type as it is now, without a looser mode that the type has gained since."""
        started, brief = self._started, self._control.brief
        given = brief and brief.agent
        listed = self._project.types.get(started.agent)
        found = given if isinstance(given, AgentDefinition) else listed
        if started.guarded and not (found and found.hooks):
            raise InputError(
                f"This run was guarded by the hooks of {started.agent!r}. "
                "Define that type again first."
            )
        found = found or AgentDefinition(name=started.agent, description=started.description)
        mode = parse_mode(started.permission_mode)
        held = stricter(found.permission_mode or mode, mode)
        return found.model_copy(update={"permission_mode": held}) if keep_mode else found

    def tools(self) -> Toolset:
        return Toolset(names=self._started.tool_names, **dict(self._started.tool_limits))

    def model(self) -> str | Model:
        """The model that wrote the history, whatever the settings say by now."""
        started, settings = self._started, self._settings
        if started.model_key not in (None, "local", *settings.endpoints):
            # Otherwise a private history would go to whatever that name means now.
            raise InputError(
                f"This run used endpoints[{started.model_key!r}]. Set that again to go on with it."
            )
        if started.driver == "api":
            return started.model_key or started.model
        chosen = [run.brief.model for run in self._control.lineage() if run.brief]
        for model in (*chosen, settings.model):
            # A script must not take over from a person, though it is the usual model.
            if isinstance(model, Model) and model.driver in (started.driver, "human"):
                return model
        if started.driver == "human":
            return "human"
        raise InputError(
            "This run was scripted. To go on with it, run its cell again, "
            "or set `model` to its script."
        )

    def prompt_for_fork(self) -> ev.Prompted:
        """The same prompt, tools and messages to the byte, so the cache and thinking still hold."""
        state, prompt = self._control.state, self._prompt
        if prompt is None or not state.turns:
            raise InputError("This run has no history to fork yet.")
        inherited = closed_history(state, notice("fork_placeholder"))
        return ev.Prompted(system=prompt.system, tools=prompt.tools, inherited=inherited)


def _lowest(*limits: float | None) -> float | None:
    return min(filter(None, limits), default=None)
