"""Tab completion of types, flags, run names and variables."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, get_args

from IPython.core import completer
from IPython.core.getipython import get_ipython

from nbsubagents.definitions.tool_names import TOOL_POOL
from nbsubagents.jupyter.frontend import attach
from nbsubagents.jupyter.magics.commands import COMMANDS, NAMED_COMMANDS
from nbsubagents.jupyter.magics.flags import FLAGS, FOR_ASK, NOT_FOR_FIX, SWITCHES
from nbsubagents.models.names import NEWEST
from nbsubagents.runtime.api.subagents import Subagents
from nbsubagents.schema.access import PermissionMode
from nbsubagents.schema.brief import Effort
from nbsubagents.schema.errors import SubagentsError

_MAGIC = re.compile(r"\s*(?:\w+\s*=\s*)?(%%?(?:agents?|spawn|ask|verify|fix))\s(.*)$")
_MOST_RUNS = 100
_TAKE_VARIABLES = ("--share", "--each", "--returns", "--check", "--extra-tools")
_CHOICES = {
    "--model": (*NEWEST, "local", "human"),
    "--effort": get_args(Effort),
    "--permission-mode": get_args(PermissionMode),
    "--isolation": ("worktree", "remote"),
    "--tools": TOOL_POOL,
    "--allow": TOOL_POOL,
}


def complete(agents: Subagents, context: Any) -> Any:
    """Answer IPython, which before 8.6 passes only the line and expects only a list."""
    if isinstance(context, str):
        shell: Any = get_ipython()
        line = shell.Completer.text_until_cursor
        return _replacements(agents, line, shell.Completer.splitter.split_line(line))
    found = _replacements(agents, context.text_until_cursor, context.token)
    return {"completions": list(map(completer.SimpleCompletion, found)), "suppress": bool(found)}


def _replacements(agents: Subagents, line: str, token: str) -> list[str]:
    found = []
    if match := _MAGIC.match(line):
        *earlier, word = re.split(r"\s+", match[2].lstrip())
        typed = re.split("[,@]", word)[-1]
        with suppress(SubagentsError):
            found = [c for c in _candidates(agents, match[1], earlier, word) if c.startswith(typed)]
    # IPython replaces its own idea of the last token, which may be only the end of ours.
    return [token + name[len(typed) :] for name in found]


def _candidates(agents: Subagents, magic: str, earlier: list[str], word: str) -> Iterable[str]:
    is_follow_up = magic == "%%ask" or (magic == "%agents" and earlier[:1] == ["tell"])
    if is_follow_up and earlier[-1:] == ["--share"]:
        return attach(get_ipython()).variables()
    if magic == "%%ask" and earlier:
        return FOR_ASK
    if magic in ("%verify", "%%ask") or (magic == "%agents" and len(earlier) == 1):
        if magic == "%agents" and earlier[0] not in NAMED_COMMANDS:
            return ()
        return islice(agents.runs.handles().starting_with(word), _MOST_RUNS)
    if magic == "%agents":
        return () if earlier else COMMANDS
    flag = earlier[-1] if earlier and earlier[-1] not in SWITCHES else ""
    if word.startswith("-"):
        return [name for name in FLAGS if magic != "%fix" or name not in NOT_FOR_FIX]
    if flag in _TAKE_VARIABLES:
        return attach(get_ipython()).variables()
    if flag in FLAGS:
        return _CHOICES.get(flag, ())
    return agents.types if word.startswith("@") or (magic.startswith("%%") and not earlier) else ()
