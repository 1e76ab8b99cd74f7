"""What the magics do."""

from collections.abc import Callable
from functools import partial
from typing import Any

from IPython.display import display

from nbsubagents.definitions.agent_files import save_definition
from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.jupyter.frontend import attach
from nbsubagents.jupyter.magics.commands import Commands, find
from nbsubagents.jupyter.magics.flags import parse_line
from nbsubagents.jupyter.magics.listings import defined_bundle, show
from nbsubagents.jupyter.magics.options import evaluate, spawn_options
from nbsubagents.runtime.api.batch import Batch, has_ended
from nbsubagents.runtime.api.run import Run, control_of
from nbsubagents.runtime.api.subagents import Subagents
from nbsubagents.runtime.base.interrupts import Interrupts
from nbsubagents.runtime.base.waiting import wait_for
from nbsubagents.schema.errors import InputError, RunError, unknown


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
        if "--preview" in line.flags:
            preview = self._agents.preview(brief, line.agent, items=items, **options)
            return preview if cell is None else display(preview)

        def begin() -> Run | Batch:
            if items is not None:
                return self._agents.spawn_each(brief, items, line.agent, **options)
            return self._agents.spawn(brief, line.agent, **options)

        launched = self.begin_and_show(begin, options["name"], wait=wait)
        return launched if cell is None else None

    def begin_and_show(
        self, begin: Callable[[], Run | Batch], name: str | None, *, wait: bool
    ) -> Run | Batch:
        launched: Run | Batch | None = None
        try:
            with Interrupts():
                launched = begin()
                if name:
                    self._user_ns[name] = launched
                self._displays.show(launched)
            if wait:
                wait_for(partial(has_ended, launched))
        except KeyboardInterrupt:
            if launched is None:
                raise RunError("Interrupted during the launch. Nothing of it goes on.") from None
            launched.stop()
            self._displays.tick()
            raise RunError("Interrupted. It is stopped, and its work so far is kept.") from None
        return launched

    def command(self, line: str) -> None:
        Commands(self._agents, self._displays).carry_out(line)

    def verify(self, line: str) -> object:
        parsed = parse_line(line, has_brief=False)
        for flag in parsed.flags.keys() - {"--allow"}:
            raise InputError(unknown("flag of %verify", flag, ["--allow"]))
        run = find(self._agents, parsed.agent)
        if isinstance(run, Batch):
            raise InputError("That is a batch. Verify one of its items: batch[0].report.verify().")
        if run.report is None:
            raise InputError(f"That run is {run.status}, and has no report yet.")
        state = control_of(run).state
        own = ("item", "key") if state.started.item is not None else ()
        names = [variable.name for variable in state.shared if variable.name not in own]
        present = {name: self._user_ns[name] for name in names if name in self._user_ns}
        for name in set(names) - present.keys():
            if any(claim.evidence.code or claim.figures for claim in run.report.claims):
                raise InputError(f"The run was given `{name}`, which is not a variable here now.")
        return run.report.verify(present, allow=parsed.flags.get("--allow", ()))

    def define(self, line: str, cell: str) -> None:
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
