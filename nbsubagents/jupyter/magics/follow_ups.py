"""What `%%ask` does."""

from functools import partial
from typing import Any

from IPython.display import display

from nbsubagents.jupyter.frontend import attach
from nbsubagents.jupyter.magics.commands import find_run
from nbsubagents.jupyter.magics.flags import FOR_ASK, parse_line
from nbsubagents.jupyter.magics.options import shared_values
from nbsubagents.runtime.api.asking import ask
from nbsubagents.runtime.api.batch import has_ended
from nbsubagents.runtime.api.subagents import Subagents
from nbsubagents.runtime.base.interrupts import Interrupts
from nbsubagents.runtime.base.user.waiting import wait_for
from nbsubagents.runtime.spec.follow_up import FollowUp
from nbsubagents.schema.errors import InputError, RunError, unknown
from nbsubagents.schema.text import digest


def ask_in_cell(shell: Any, agents: Subagents, text: str, cell: str | None) -> None:
    if not (cell and cell.strip()):
        raise InputError("Put `%%ask NAME` on the first line of a cell, and the question below it.")
    line = parse_line(text, has_brief=False)
    for flag in line.flags.keys() - set(FOR_ASK):
        raise InputError(unknown("flag of %%ask", flag, FOR_ASK))
    run = find_run(agents, line.agent, "%%ask")
    if run.name and run.name == line.agent and run.name.isidentifier():
        shell.user_ns.setdefault(run.name, run)  # as `--name` did, before a restart
    displays, share = attach(shell).displays, shared_values(line, shell.user_ns)
    try:
        # A question that came while the agent worked would be part of the answer before it.
        wait_for(partial(has_ended, run))
        with Interrupts():
            follow_up = FollowUp(cell.strip("\r\n").rstrip(), share, _this_cell(shell))
    except KeyboardInterrupt:
        raise RunError(
            "Interrupted. The question was not asked, and nothing was stopped."
        ) from None
    try:
        with Interrupts():
            if answer := ask(agents.runs, run, follow_up, fresh="--fresh" in line.flags):
                display(answer)
                return
            displays.show(run)
        wait_for(partial(has_ended, run))
    except KeyboardInterrupt:
        run.stop()
        displays.tick()
        raise RunError("Interrupted. It is stopped, and its work so far is kept.") from None


def _this_cell(shell: Any) -> str | None:
    """A digest of the running cell's id, if the front end gives one and the cell is this magic."""
    metadata = getattr(shell, "parent_header", {}).get("metadata") or {}
    cell_id = metadata.get("cellId") or metadata.get("colab", {}).get("cell_id")
    is_whole_cell = shell.history_manager.input_hist_raw[-1].lstrip().startswith("%%ask")
    return digest(str(cell_id)) if cell_id and is_whole_cell else None
