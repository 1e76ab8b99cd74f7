"""The magics and their help. What they do is imported after `%load_ext` has returned."""

from typing import TYPE_CHECKING, Any

from IPython.core.magic import (
    Magics,
    cell_magic,
    line_cell_magic,
    line_magic,
    magics_class,
    needs_local_scope,
    no_var_expand,
)

from nbsubagents.jupyter.fixing.failures import Failures
from nbsubagents.runtime.api.subagents import default

if TYPE_CHECKING:
    from nbsubagents.jupyter.magics.handlers import Handlers


@magics_class
class SubagentMagics(Magics):
    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self.failures = Failures(shell)

    @property
    def _handlers(self) -> "Handlers":
        from nbsubagents.jupyter.magics.handlers import Handlers

        return Handlers(self.shell, default())

    @no_var_expand
    @needs_local_scope
    @line_cell_magic
    def agent(self, line: str, cell: str | None = None, local_ns: Any = None) -> object:
        """Launch a subagent and wait for its report. Interrupting the kernel stops it.

            %%agent [TYPE] [flags]          %agent [@TYPE] [flags] brief
            brief

        Data      --share a,b   --each EXPR   --with-notebook   --extra-tools f,g   --make a,b
        Agent     --model M   --effort E   --tools A,B   --name N   --description TEXT
        Access    --allow RULE   --permission-mode MODE   --isolation worktree|remote
        Checks    --returns TYPE   --check FUNCTION   --review   --replicate   --max-words N
        Limits    --max-turns N   --timeout SECONDS   --budget DOLLARS   --token-budget N
        Other     --fresh (do not replay)   --preview (show the request, send nothing)

        The brief is taken literally. `%agents types` lists the types.
        """
        return self._handlers.launch(line, cell, local_ns, wait=True)

    @no_var_expand
    @needs_local_scope
    @line_cell_magic
    def spawn(self, line: str, cell: str | None = None, local_ns: Any = None) -> object:
        """Launch a subagent in the background. `%agent?` lists the flags."""
        return self._handlers.launch(line, cell, local_ns, wait=False)

    @no_var_expand
    @line_cell_magic
    def ask(self, line: str, cell: str | None = None) -> None:
        """Ask a run a further question, and wait for its answer.

            %%ask NAME [--share a,b] [--fresh]
            Does that hold within each region?

        The agent keeps its history and its variables. Without a name, the latest run is asked.
        --share adds variables, runs or reports, and --fresh asks again in place of a replay.

        Run All replays the answers in order. If you edit the cell, its question is replaced, and
        the agent goes on from the answer before it.
        """
        from nbsubagents.jupyter.magics.follow_ups import ask_in_cell

        ask_in_cell(self.shell, default(), line, cell)

    @no_var_expand
    @line_magic
    def agents(self, line: str) -> None:
        """The live tree of this kernel's agents, or one of these:

        list [words]        stored runs, newest first; words search their briefs and reports
        show NAME           the card of a run, stored ones too
        wait [NAME]         wait for one run or batch, or for all
        stop [NAME]         stop one, or all
        tell NAME message   redirect a live run, or resume an ended one; takes --share
        types               the agent types, their sources, tools and warnings
        usage               tokens consumed and handed back, cache hits and cost
        login               give an API key for this kernel; it is never shown or stored
        trust [--revoke]    let this project's hooks, MCP servers and allow rules take effect
        doctor [--live]     the sandbox, credentials, endpoint and versions; --live tries them
        clean [--days N | --all]   remove runs older than 30 days, and unused snapshots
        """
        self._handlers.command(line)

    @no_var_expand
    @line_magic
    def verify(self, line: str) -> object:
        """%verify [NAME] [--allow Python]

        Check a report again against the present variables and files, with no model call.
        Without a name, the latest run is checked.
        """
        return self._handlers.verify(line)

    @no_var_expand
    @line_magic
    def fix(self, line: str) -> object:
        """%fix [flags] [words]

        Mend the cell that last failed. An agent gets its source, the traceback, your words, and
        copies of the variables that it reads. The mended cell is tried on those copies, and then
        inserted below. It is not run in your kernel.

            %fix
            %fix --share rates keep the rows that have no price

        It takes the flags of `%agent`, except --each, --returns and --make. --preview shows what
        would be sent.
        """
        from nbsubagents.jupyter.fixing.magic import fix

        return fix(self.shell, default(), self.failures, line)

    @no_var_expand
    @cell_magic
    def define_agent(self, line: str, cell: str) -> None:
        """%%define_agent [--save]

        The body is an agent file. It lasts for this kernel, or is saved in .claude/agents/.
        """
        self._handlers.define(line, cell)
