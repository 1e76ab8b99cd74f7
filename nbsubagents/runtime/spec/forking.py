"""What a fork takes over from the run that it is forked from."""

from nbsubagents.briefing.messages import notice
from nbsubagents.journal.history import closed_history
from nbsubagents.journal.state import RunState
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import InputError


def fork_prompt(state: RunState) -> ev.Prompted:
    """The same prompt, tools and messages to the byte, so the cache and thinking still hold."""
    if state.prompt is None or not state.turns:
        raise InputError("This run has no history to fork yet.")
    inherited = closed_history(state, notice("fork_placeholder"))
    return ev.Prompted(system=state.prompt.system, tools=state.prompt.tools, inherited=inherited)
