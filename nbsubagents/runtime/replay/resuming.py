"""What a resumed run lacks of its launch. From there on it cannot stand for that launch."""

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.replay.key import CHECKS, EXTRA_TOOLS, definition_digest
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.schema import events as ev


def lost_since_launch(control: RunControl, spec: AgentSpec) -> list[str]:
    started, brief = control.state.started, spec.brief
    if started.parent:
        return []
    functions = {
        "its checks": CHECKS in started.identity and not brief.checks,
        "its extra tools": EXTRA_TOOLS in started.identity and not brief.extra_tools,
    }
    lost = [name for name, is_lost in functions.items() if is_lost]
    if not (control.brief and isinstance(control.brief.agent, AgentDefinition)):
        listed = spec.project.types.get(started.agent)
        was = started.identity.get("definition")
        # A fork is filed under a copy of its type that is held to the mode that it had.
        if was not in {definition_digest(each) for each in (listed, spec.definition) if each}:
            lost.append(f"the definition that {started.agent} had")
    return lost


def going_on_without(lost: list[str]) -> ev.Noted:
    text = (
        f"It goes on without {' and '.join(lost)}, so what follows is not stored for replay. "
        "Run its cell again to have everything that the cell asks for."
    )
    return ev.Noted(text=text, without=lost)
