"""What `%fix` does."""

from dataclasses import replace
from typing import Any, cast

from nbsubagents.jupyter.fixing.failures import Failures
from nbsubagents.jupyter.fixing.request import mender, request_for, why_not
from nbsubagents.jupyter.frontend import attach
from nbsubagents.jupyter.magics.flags import NOT_FOR_FIX, parse_line
from nbsubagents.jupyter.magics.handlers import Handlers
from nbsubagents.jupyter.magics.options import spawn_options
from nbsubagents.runtime.api.run import Run, control_of
from nbsubagents.runtime.api.subagents import Subagents
from nbsubagents.runtime.start import start_fix
from nbsubagents.schema.brief import Options
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.report import Status


def fix(shell: Any, agents: Subagents, failures: Failures, text: str) -> object:
    line, frontend = parse_line(text, has_brief=True), attach(shell)
    for flag in line.flags.keys() & NOT_FOR_FIX:
        raise InputError(f"%fix gives back one mended cell, so it does not take {flag}.")
    if line.agent:
        raise InputError(
            "%fix has an agent of its own. If your words begin with @, put `-- ` first."
        )
    options = spawn_options(line, shell.user_ns)
    # These are not errors, so that a `%fix` which is left in a notebook does not stop Run All.
    if reason := why_not(failures, line.rest):
        print(f"{reason} Nothing was spent.")
        return None
    failure = failures.last
    assert failure is not None
    request = request_for(failure, line.rest, shell, frontend.variables())
    options["share"] = request.share | options["share"]
    options["description"] = options["description"] or f"Fix: {failure.error}"
    if "--preview" in line.flags:
        return replace(agents.preview(request.brief, mender(), **options), hints=[])
    if not options["fresh"] and failure.answered.get(text, request.digests) != request.digests:
        print(
            "That cell was mended already, and its variables have changed since. "
            "If it still fails, run it again first. Nothing was spent."
        )
        return None

    def begin() -> Run:
        resources, brief = agents.runs.resources, request.brief
        control = start_fix(
            resources, brief, mender(), cast(Options, options), request.cell, request.notes
        )
        return agents.runs.add(control)

    run = Handlers(shell, agents).begin_and_show(begin, options["name"], wait=True)
    assert isinstance(run, Run)
    mended = control_of(run).state.findings.mended
    if run.status is Status.DONE:
        failure.answered[text] = request.digests
    if mended and mended.source not in ("", failure.source):
        failure.mended |= {mended.source, mended.to_insert()}
        frontend.displays.tick()
        frontend.insert_cell(mended.to_insert())
    return run
