"""Takes the mended cell out of an agent's final message, and runs it in a fresh process."""

from collections.abc import Awaitable, Callable

from markdown_it import MarkdownIt

from nbsubagents.briefing.messages import notice
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.python_session import PythonSession
from nbsubagents.runtime.base.user.approval import Denied
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.fixing import FailedCell, MendedCell
from nbsubagents.schema.recipe import Recipe, Step
from nbsubagents.views.text.inert import visible

_LANGUAGES = ("python", "python3", "py", "ipython", "ipython3", "")


class CellCheck:
    """For any run but one of `%fix`, it leaves messages alone and finds nothing."""

    def __init__(
        self,
        control: RunControl,
        session: PythonSession,
        permit: Callable[[str], Awaitable[None]] | None,
    ) -> None:
        self._control, self._session, self._permit = control, session, permit
        self._failed = control.state.started.fixes
        # A follow-up that only asks a question leaves the cell as it was.
        earlier = control.state.earlier_findings
        self.mended = earlier[-1].mended if earlier else MendedCell() if self._failed else None
        self.objections: list[str] = []  # for the agent, about the cell that was taken last

    async def take_from(self, message: str, *, may_run: bool = True) -> str:
        """Try the message's cell, unless it has been tried, and return the words around it."""
        if self._failed is None:
            return message
        source, words = _split(message)
        self.objections = []
        if source and not (self.mended and self.mended.source == source):
            self.mended = MendedCell(source=source, problem="The run ended before it was tried.")
            try:
                if may_run:
                    self.mended = await self._try(source, self._failed)
            except (Denied, ToolError) as error:
                self.mended = MendedCell(source=source, problem=f"It could not be tried. {error}")
        return words

    async def _try(self, source: str, failed: FailedCell) -> MendedCell:
        if self._permit is None:
            raise Denied("The agent may not run Python.")
        await self._permit(source)
        self._control.state.live.activity = "trying the mended cell"
        step = (
            "from nbsubagents.execution.child.whole_cell import run_cell as _run_cell\n"
            f"_ending = _run_cell({source!r}, {failed.leftovers!r}, {failed.submodules!r})"
        )
        found, effects = await self._session.run_fresh([step], ["_ending"])
        self._control.record(ev.Proved(recipe=Recipe(steps=[Step(code=source)]), effects=effects))
        errors = [ending.error for ending in (found, *found.steps, *found.values) if ending.error]
        match errors or found.values[0].value:
            case [str(problem), str(printed)] if not errors:
                mended = MendedCell(source=source, problem=problem, printed=printed)
            case _:
                problem = errors[0] if errors else "Python gave a result that makes no sense."
                mended = MendedCell(source=source, problem=problem)
        if mended.problem:
            self.objections = [notice("cell_failed").format(problem=mended.problem)]
        return mended


def _split(message: str) -> tuple[str, str]:
    """The last block of Python in a message, as a reader would see it, and the rest."""
    message = message.replace("\r\n", "\n").replace("\r", "\n")
    fences = [
        token
        for token in MarkdownIt().parse(message)
        if token.type == "fence" and token.info.strip().lower() in _LANGUAGES
    ]
    if not fences:
        return "", message
    fence = ([token for token in fences if token.info.strip()] or fences)[-1]
    assert fence.map is not None
    lines = message.split("\n")
    del lines[slice(*fence.map)]
    return visible(fence.content).strip("\n").rstrip(), "\n".join(lines).strip()
