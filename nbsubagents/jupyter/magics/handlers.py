"""What the magics do."""

from collections.abc import Callable
from functools import partial
from typing import Any

from IPython.display import display

from nbsubagents.briefing.lint import cannot_see, missing_variables
from nbsubagents.definitions.agent_files import save_definition
from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.jupyter.frontend import attach
from nbsubagents.jupyter.magics.commands import Commands, find_run
from nbsubagents.jupyter.magics.flags import Line, check_for_help, parse_line
from nbsubagents.jupyter.magics.listings import defined_bundle, show
from nbsubagents.jupyter.magics.options import evaluate, spawn_options
from nbsubagents.runtime.api.batch import Batch, has_ended
from nbsubagents.runtime.api.run import Run, control_of
from nbsubagents.runtime.api.subagents import Subagents
from nbsubagents.runtime.base.interrupts import Interrupts
from nbsubagents.runtime.base.user.waiting import wait_for
from nbsubagents.runtime.start import data_variables
from nbsubagents.schema.errors import InputError, RunError, unknown
from nbsubagents.views.advice import advice_bundle
from nbsubagents.views.render import Bundle


class Handlers:
    def __init__(self, shell: Any, agents: Subagents) -> None:
        self._user_ns: dict[str, Any] = shell.user_ns
        self._catalog = agents.runs.resources.catalog
        self._agents, self._displays = agents, attach(shell).displays

    def launch(self, text: str, cell: str | None, local_ns: Any, *, wait: bool) -> object:
        line = parse_line(text, has_brief=cell is None)
        brief = line.rest if cell is None else cell.strip("\r\n").rstrip()
        namespace = {**self._user_ns, **(local_ns or {})}
        options = spawn_options(line, namespace)
        each = line.last("--each")
        items = evaluate(each, namespace) if each else None
        if each and items is None:
            raise InputError(f"--each needs a list, a dict or a groupby, and {each} is None.")
        chunk = options.pop("chunk", None)
        if chunk is not None and not each:
            raise InputError("--chunk needs --each to name the rows, as in --each notes.text.")
        if "--preview" in line.flags:
            preview = self._agents.preview(brief, line.agent, items=items, chunk=chunk, **options)
            return preview if cell is None else display(preview)

        def begin() -> Run | Batch:
            if items is not None:
                return self._agents.spawn_each(brief, items, line.agent, chunk=chunk, **options)
            return self._agents.spawn(brief, line.agent, **options)

        advice = None
        shared = {*options["share"], *(("item", "key") if each else ())}
        variables = data_variables()
        tables = [name for name in variables if hasattr(type(namespace.get(name)), "columns")]
        # A brief about rows often names the table that they come from.
        if not chunk and (missing := missing_variables(brief, shared, variables, tables)):
            magic = "%" * (1 if cell is None else 2) + ("agent" if wait else "spawn")
            advice = _sharing_advice(magic, text, line, missing)
        launched = self.begin_and_show(begin, options["name"], wait=wait, advice=advice)
        return launched if cell is None else None

    def begin_and_show(
        self,
        begin: Callable[[], Run | Batch],
        name: str | None,
        *,
        wait: bool,
        advice: Bundle | None = None,
    ) -> Run | Batch:
        launched: Run | Batch | None = None
        try:
            with Interrupts():
                launched = begin()
                if name:
                    self._user_ns[name] = launched
                if advice:
                    show(advice)
                self._displays.show(launched)
                self._displays.leftovers.launched(launched)
            if wait:
                self._displays.leftovers.show()  # the end of the cell may be far off
                wait_for(partial(has_ended, launched))
        except KeyboardInterrupt:
            if launched is None:
                raise RunError("Interrupted during the launch. Nothing of it goes on.") from None
            launched.stop()
            self._displays.tick()
            raise RunError("Interrupted. It is stopped, and its work so far is kept.") from None
        return launched

    def command(self, line: str) -> None:
        check_for_help(line)
        Commands(self._agents, self._displays).carry_out(line)

    def verify(self, line: str) -> object:
        parsed = parse_line(line, has_brief=False)
        for flag in parsed.flags.keys() - {"--allow"}:
            raise InputError(unknown("flag of %verify", flag, ["--allow"]))
        run = find_run(self._agents, parsed.agent, "%verify")
        if run.report is None:
            raise InputError(f"That run is {run.status}, and has no report yet.")
        state = control_of(run).state
        own = ("item", "key") if state.started.item is not None else ()
        names = [variable.name for variable in state.shared if variable.name not in own]
        present = {name: self._user_ns[name] for name in names if name in self._user_ns}
        *earlier, latest = run.reports
        claims = [claim for report in (*earlier, latest) for claim in report.claims]
        for name in set(names) - present.keys():
            if any(claim.evidence.code or claim.figures for claim in claims):
                raise InputError(f"The run was given `{name}`, which is not a variable here now.")
        allow = parsed.flags.get("--allow", ())
        for report in earlier:
            if any(claim not in latest.claims for claim in report.claims):
                display(report.verify(present, allow=allow))
        return latest.verify(present, allow=allow)

    def define(self, line: str, cell: str) -> None:
        check_for_help(line)
        if line.strip() not in ("", "--save"):
            raise InputError(unknown("flag", line.strip(), ["--save"]))
        definition = AgentDefinition.from_text(cell)
        place = "for this kernel"
        if line.strip():
            root = self._agents.root
            place = f"in {save_definition(cell, root).relative_to(root).as_posix()}"
            self._catalog.forget(definition.name)
        if not line.strip() or "project" not in self._agents.sources:
            self._agents.define(definition)
        show(defined_bundle(definition, place, self._agents))


def _sharing_advice(magic: str, typed: str, line: Line, missing: list[str]) -> Bundle:
    """The magic's line as it was typed, with the variables that its brief speaks of shared."""
    brief = typed.strip().removeprefix(line.head).strip()
    parts = [magic, line.head, f"--share {','.join(missing)}", brief]
    it = "it" if len(missing) == 1 else "them"
    text = f"{cannot_see(missing)} If it needs {it}, stop this run and launch with this line:"
    return advice_bundle(text, " ".join(filter(None, parts)))
