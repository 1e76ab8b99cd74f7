"""A command as evidence. It is looked up in the journal, never run again."""

import re
import shlex
from pathlib import PurePath

from nbsubagents.journal.state import Call, RunState
from nbsubagents.schema.effects import Effects
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.report import Verdict
from nbsubagents.schema.text import one_line
from nbsubagents.verify.evidence.sources import not_in
from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.verdicts import Assessment, contradicted, unsupported

_SAYS_ANYTHING = {"echo", "printf", "true", ":", "exit", "yes", "sleep"}
_HIDES_STATUS = {"!", "eval", "if", "while", "until", "for", "case", "{"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
_WRAPPERS = {"env", "command", "builtin", "exec", "time"}
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_TALLY = r"\b(\d[\d,]*) (?:(?:tests?|files?) )?(pass|fail|skip|error|warning)"


def judge_command(text: str, command: str, state: RunState, given: list[Quantity]) -> Assessment:
    words = _simple(command)
    if words is None:
        raise ToolError(
            "Only one simple command is evidence: pipes, `;`, `&&`, `||` and substitutions can "
            "hide a failure.\nRun the command alone, and cite that."
        )
    if _program(words) in _SAYS_ANYTHING:
        raise ToolError(f"`{_program(words)}` checks nothing.\nCite the command that does.")
    calls = state.tree_calls()
    runs = [
        (call, ran)
        for call in calls
        if (ran := _effects(call).command)
        if _simple(ran.command) == words
    ]
    if not runs:
        raise ToolError("That command was not run here.\nRun it with Bash, then cite it exactly.")
    call, ran = runs[-1]
    output = _COLOUR.sub("", call.output)
    value = "\n".join(output.strip().splitlines()[-12:])[-1500:]
    if ran.exit_status is None:
        return unsupported("The command was ended before it finished.", value)
    if ran.exit_status:
        detail = (
            f"The command exited with status {ran.exit_status}.\nOnly one that succeeds is "
            "evidence; report a failure in the final text, where the card shows it."
        )
        return contradicted(detail, value)
    if edit := _edit_since(call, calls):
        return unsupported(f"{edit} after the command ran.\nRun it again.", value)
    if _only_prints(ran.command, output):
        return unsupported("The command only prints what is typed in it.", value)
    # Claims such as "0 failures" and "exit status 0" rest on the status.
    missing = not_in(output[-100_000:], text, given, "0") + _miscounted(text, output)
    if missing:
        detail = f"The command's output does not hold {one_line(' or '.join(missing), 200)}."
        return contradicted(detail, value)
    return Assessment(Verdict.REPRODUCED, value=value, observed={"exit_status": 0})


def _simple(command: str) -> list[str] | None:
    """The words of `command`, if it is one program whose exit status is the command's."""
    command = re.sub(r"\s2>&1\s*$", "", command.replace("\\\n", " ")).strip()
    # The shell gives quoted operators no meaning, but it does expand within double quotes.
    quoted = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\""""
    bare = re.sub(
        quoted, lambda m: "$(" if m[0][0] == '"' and re.search(r"`|\$\(", m[0]) else "_", command
    )
    if re.search(r"[|&;()`\n]|<<", bare):
        return None
    try:
        words = shlex.split(command, comments=True)
    except ValueError:
        return None
    if not words or _program(words) in _HIDES_STATUS:
        return None
    for shell, flag, script in zip(words, words[1:], words[2:], strict=False):
        if PurePath(shell).name in _SHELLS and re.fullmatch(r"-\w*c\w*", flag):
            return _simple(script)
    return words


def _program(words: list[str]) -> str:
    rest = (word for word in words if word not in _WRAPPERS and not re.match(r"\w+=", word))
    return PurePath(next(rest, "true")).name or "."


def _effects(call: Call) -> Effects:
    return (call.result and call.result.effects) or Effects()


def _edit_since(call: Call, calls: list[Call]) -> str | None:
    assert call.result
    # An edit that landed while the command ran may have come too late for it.
    began = call.started or call.result.at
    for index, other in enumerate(calls):
        assert other.result
        if index > calls.index(call) or (other is not call and other.result.at > began):
            effects = _effects(other)
            if effects.changes:
                return f"{effects.changes[0].path} was changed"
            if effects.unconfined and other.tool != "Claim":
                return f"{other.summary} ran outside the sandbox and may have changed files"
    return None


def _only_prints(command: str, output: str) -> bool:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return bool(lines) and all(
        re.search(rf"['\"]{re.escape(line)}\\?['\"]", command) for line in lines[:20]
    )


def _miscounted(text: str, output: str) -> list[str]:
    """Catches "48 skipped" where the output has "48 passed, 2 skipped"."""
    tallies = set(re.findall(_TALLY, output))
    return [
        f"{match[1]} as the count of “{match[2]}”"
        for match in re.finditer(_TALLY, text)
        if tallies and match[1] != "0" and (match[1].replace(",", ""), match[2]) not in tallies
    ]
