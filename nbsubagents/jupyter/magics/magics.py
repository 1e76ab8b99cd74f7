"""The magics and their help. What they do is imported after `%load_ext` has returned."""

import sys
from collections.abc import Callable
from functools import wraps
from inspect import getdoc
from typing import TYPE_CHECKING, Any, ParamSpec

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
from nbsubagents.jupyter.magics.flags import HelpWanted
from nbsubagents.runtime.api.subagents import default

if TYPE_CHECKING:
    from nbsubagents.jupyter.magics.handlers import Handlers


_Arguments = ParamSpec("_Arguments")


def _with_help(magic: Callable[_Arguments, object]) -> Callable[_Arguments, object]:
    """Have `--help` show what `?` does."""

    @wraps(magic)
    def helpful(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> object:
        try:
            return magic(*arguments, **keywords)
        except HelpWanted:
            # IPython 7 wraps a magic again, and only the outermost has `spawn`'s whole docstring.
            sys.stdout.write(f"{getdoc(getattr(arguments[0], magic.__name__))}\n")
            return None

    return helpful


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
    @_with_help
    def agent(self, line: str, cell: str | None = None, local_ns: Any = None) -> object:
        """Launch a subagent and wait for its report. Interrupting the kernel stops it.

            %%agent [TYPE] [flags]          %agent [@TYPE] [flags] brief
            brief

        The brief is taken literally, and the agent sees nothing else of your notebook unless a
        flag gives it. `%agents types` lists the types. `%%spawn` launches in the background.

        Examples
        --------
        Ask about a DataFrame, and keep the run in the variable `audit`:

            %%agent analyst --share orders --name audit
            Find why March revenue fell. Return at most three causes, each with a number.

        Ask the same of each region, for two dollars at most:

            %%agent analyst --each orders.groupby("region") --name regions --budget 2
            Say in one sentence how this region's revenue moved.

        What it is given
        ----------------
        --share a,b              copies of these variables; yours are never changed
        --each EXPR              one run for each item of a list, dict, Series or groupby
        --chunk N                with --each: a value for every row, and N rows to a run
        --with-notebook          the cells that have run so far, with their output
        --extra-tools f,g        your own functions, which it may call

        Who does the work
        -----------------
        --model M                haiku, sonnet, opus, fable, a model id, local or human
        --effort E               how hard it thinks: low, medium, high, xhigh or max
        --tools A,B              only these tools, for it and all of its children
        --name N                 a name for the run, which also becomes a variable
        --description TEXT       a short label for its card

        What it may do
        --------------
        --allow RULE             calls that need no approval, such as "Bash(pytest *)"
        --permission-mode MODE   default, acceptEdits, plan, dontAsk, auto or bypassPermissions
        --isolation KIND         worktree edits a git worktree; remote computes on your cluster

        What comes back
        ---------------
        --returns TYPE           a value of this type, such as list[str], in `report.value`
        --make a,b               variables that it must leave; `run.to_cell()` gives their code
        --max-words N            the longest that the report may be
        --check FUNCTION         your own test of the report; a failure sends it back
        --replicate              a second agent computes the figures without seeing them
        --review                 a second agent gives its opinion of the method

        Limits
        ------
        --budget DOLLARS         the most that the run, its children or its batch may spend
        --token-budget N         the same limit, in tokens
        --max-turns N            the most model calls that this agent may make
        --timeout SECONDS        the time after which this agent is ended

        Before it starts
        ----------------
        --fresh                  ask the model, even if a stored run could be replayed
        --preview                show the first request, and send nothing
        """
        return self._handlers.launch(line, cell, local_ns, wait=True)

    @no_var_expand
    @needs_local_scope
    @line_cell_magic
    @_with_help
    def spawn(self, line: str, cell: str | None = None, local_ns: Any = None) -> object:
        """Launch a subagent in the background, and go on working.

            %%spawn [TYPE] [flags]          run = %spawn [@TYPE] [flags] brief
            brief

        `%agents` shows what is running, `%agents wait` waits for it and `%agents stop` stops it.
        """
        return self._handlers.launch(line, cell, local_ns, wait=False)

    # The two take the same flags, so the examples and the flags are written once.
    _flags = "".join((getdoc(agent) or "").partition("Examples")[1:])
    spawn.__doc__ = f"{getdoc(spawn)}\n\n{_flags.replace('%%agent', '%%spawn')}"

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
    @_with_help
    def agents(self, line: str) -> None:
        """The live tree of this kernel's agents, or one of these:

        list [words]        stored runs, newest first; words search their briefs and reports
        show NAME           the card of a run, stored ones too
        wait [NAME]         wait for one run or batch, or for all
        stop [NAME]         stop one, or all
        tell NAME message   redirect a live run, or resume an ended one; takes --share
        types               the agent types, their sources, tools and warnings
        usage               every model call of this kernel: tokens, cache hits and cost
        login               give an API key for this kernel; it is never shown or stored
        trust [--revoke]    let this project's hooks, MCP servers and allow rules take effect
        doctor [--live]     the sandbox, credentials, endpoint and versions; --live tries them
        clean [--days N | --all]   remove runs older than 30 days, and unused snapshots
        """
        self._handlers.command(line)

    @no_var_expand
    @line_magic
    @_with_help
    def verify(self, line: str) -> object:
        """%verify [NAME] [--allow Python]

        Check a report again against the present variables and files, with no model call.
        Without a name, the latest run is checked.
        """
        return self._handlers.verify(line)

    @no_var_expand
    @line_magic
    @_with_help
    def fix(self, line: str) -> object:
        """%fix [flags] [words]

        Mend the cell that last failed. An agent gets its source, the traceback, your words, and
        copies of the variables that it reads. The mended cell is tried on those copies, and then
        inserted below. It is not run in your kernel.

            %fix
            %fix --share rates keep the rows that have no price

        It takes the flags of `%agent`, except --each, --chunk, --returns and --make. --preview
        shows what would be sent.
        """
        from nbsubagents.jupyter.magics.fix import fix

        return fix(self.shell, default(), self.failures, line)

    @no_var_expand
    @cell_magic
    @_with_help
    def define_agent(self, line: str, cell: str) -> None:
        """%%define_agent [--save]

        The body is an agent file. It lasts for this kernel, or is saved in .claude/agents/.
        """
        self._handlers.define(line, cell)
