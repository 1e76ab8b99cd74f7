"""A message from the user to a run, with whatever is shared along with it."""

from nbsubagents.briefing.messages import notice
from nbsubagents.briefing.profile import profile
from nbsubagents.briefing.prompt import text_block, variable_text
from nbsubagents.execution.recipe.history import history_of
from nbsubagents.execution.recipe.slicing import Slicer
from nbsubagents.models.base import Model
from nbsubagents.models.credentials import redact
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.sharing.shared_data import Variable, capture
from nbsubagents.runtime.base.sharing.shared_databases import RememberedDatabase
from nbsubagents.runtime.base.sharing.shared_reports import split_off_reports
from nbsubagents.schema import events as ev
from nbsubagents.schema.brief import MAX_BRIEF_CHARS, check_share
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import digest, encodable


class FollowUp:
    """`cell` stands for the notebook cell that asks it, where the front end says which that is."""

    def __init__(self, text: object, share: object = None, cell: str | None = None) -> None:
        if not isinstance(text, str) or not text.strip():
            raise InputError("The message is empty.")
        if len(text) > MAX_BRIEF_CHARS:
            raise InputError(f"The message is over the limit of {MAX_BRIEF_CHARS:,} characters.")
        self.text, self.cell = redact(encodable(text)), cell  # as the journal will have it
        self.values, self._reports = split_off_reports(check_share(share))
        self.variables = capture(self.values)

    def is_the_same_as(self, told: ev.Told) -> bool:
        return (told.text, told.shared, told.reports) == (self.text, *self._digests())

    @property
    def identity(self) -> str:
        shared, reports = self._digests()
        return digest([self.text, [[v.name, v.digest] for v in shared or ()], reports])

    def check(self, control: RunControl) -> None:
        """Refuse a name that the run already uses, since its earlier code must keep its meaning.

        A run that is at work has its model, which may refuse the words too.
        """
        state = control.state
        if control.is_at_work and control.model:
            self.check_model(control, control.model)
        had = {variable.name: variable.digest for variable in control.variables}
        own = set(state.recorded_values)
        if self.variables:
            own.update(Slicer(history_of(state.events).steps).bound)
        for variable in self.variables:
            name = variable.name
            remedy = f"Share it under another name, as in `{name}_new = {name}`."
            if had.get(name, variable.digest) != variable.digest:
                raise InputError(
                    f"{state.label} already has a different `{name}`, which its answers so far "
                    f"rest on. {remedy}"
                )
            if name in own and name not in had:
                raise InputError(f"{state.label} has a variable `{name}` of its own. {remedy}")
            if name not in had and variable.record.database and not _has_sql(control):
                raise InputError(
                    f"{state.label} began without the SQL tool, and a run's tools never change. "
                    f"Launch a new run, and share both `{name}` and this run with it."
                )
            if name not in had and control.is_at_work:
                raise InputError(
                    f"{state.label} is at work, and can be given `{name}` only when it has ended. "
                    "Call wait() first, or use %%ask, which waits."
                )

    def check_model(self, control: RunControl, model: Model) -> None:
        started = control.state.started
        model.check_message(started.agent, started.brief, started.item, self.text)

    def added_to(self, variables: list[Variable]) -> list[Variable]:
        return list({v.name: v for v in (*variables, *self.variables)}.values())

    def message(self, control: RunControl) -> ev.Told:
        said = [notice("result_again")] if control.state.result else []
        said += self._reports.values()
        had = {variable.name for variable in control.variables}
        new = [variable for variable in self.variables if variable.name not in had]
        for variable in new:
            if isinstance(variable.value, RememberedDatabase):
                said += [variable_text(variable.name, variable.value.profile()), notice("now_sql")]
        if copied := [variable.name for variable in new if not variable.record.database]:
            said += [variable_text(name, profile(name, self.values[name])) for name in copied]
            has_python = "Python" in control.state.started.tool_names
            said.append(notice("now_shared" if has_python else "now_described"))
        said.append(f"{notice('from_user')}\n{self.text}")
        shared, reports = self._digests()
        return ev.Told(
            origin="user",
            content=list(map(text_block, said)),
            text=self.text,
            shared=shared,
            reports=reports,
            cell=self.cell,
        )

    def _digests(self) -> tuple[list[ev.SharedVariable] | None, dict[str, str] | None]:
        by_name = sorted(self.variables, key=lambda variable: variable.name)
        shared = [variable.record for variable in by_name]
        return shared or None, {name: digest(text) for name, text in self._reports.items()} or None


def _has_sql(control: RunControl) -> bool:
    prompt = control.state.prompt
    return prompt is not None and any(tool["name"] == "SQL" for tool in prompt.tools)
