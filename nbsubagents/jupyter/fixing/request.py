"""From the cell that last failed and the line of `%fix` to the launch of an agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nbsubagents.briefing.messages import render
from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.execution.child.cells import without_paths
from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.files.notebooks import is_own, steady
from nbsubagents.jupyter.fixing.failures import Failure, Failures
from nbsubagents.jupyter.fixing.needs import needs_of
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.fixing import FailedCell
from nbsubagents.schema.text import encodable, without_middle
from nbsubagents.views.text.inert import code_block

MAX_TRACEBACK_CHARS = 30_000
MAX_FUNCTIONS_CHARS = 30_000


@dataclass
class FixRequest:
    brief: str
    cell: FailedCell
    share: dict[str, object] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    notes: list[ev.Noted] = field(default_factory=list)


def mender() -> AgentDefinition:
    """It is not among the listed types, since it is of no use without a failed cell."""
    return AgentDefinition.from_text(render("mender"))


def why_not(failures: Failures, words: str) -> str | None:
    """The reason why there is nothing to mend, if there is one."""
    failure = failures.last
    if failure is None:
        if failures.was_settled:
            return "The cell that last failed has since run, as it was or mended."
        return "No cell has failed in this kernel."
    if failure.is_ours or is_own({"cell_type": "code", "source": failure.source}):
        return (
            "The cell that last failed works with agents, which a mended cell could not be tried "
            "on. Its error says what to change."
        )
    if failure.error == "KeyboardInterrupt" and not words:
        return (
            "The last cell did not fail: it was interrupted. "
            "To have it changed, say how, as in `%fix make it faster`."
        )
    return None


def request_for(
    failure: Failure, words: str, shell: Any, variables: Mapping[str, object]
) -> FixRequest:
    needs = needs_of(failure.source, failure.line, variables, shell.transform_cell)
    digests, unshared = {}, []
    for name in needs.names:
        try:
            digests[name] = fingerprint(name, variables[name]).digest
        except InputError:
            if name not in needs.leftovers:
                unshared.append(f"`{name}` ({type(variables[name]).__name__})")
    leftovers = [name for name in needs.leftovers if name in digests]
    altered = [f"`{name}`" for name in needs.altered]
    traceback = without_middle(steady(without_paths(failure.traceback)), MAX_TRACEBACK_CHARS)
    functions = without_middle("\n\n\n".join(needs.functions), MAX_FUNCTIONS_CHARS)
    brief = render(
        "fix",
        interrupted=failure.error == "KeyboardInterrupt",
        words=words,
        source=code_block(failure.source, "python"),
        traceback=code_block(traceback),
        functions=functions and code_block(functions, "python"),
        altered=altered,
        leftovers=[f"`{name}`" for name in leftovers],
        unshared=unshared,
    )
    warnings = []
    if unshared:
        warnings.append(f"Not shared, since they cannot be copied: {', '.join(unshared)}.")
    if altered:
        warnings.append(
            f"The failed cell may already have changed {', '.join(altered)}. "
            "Check that running the mended cell does not make the same change twice."
        )
    return FixRequest(
        brief,
        FailedCell(
            source=encodable(failure.source), leftovers=leftovers, submodules=needs.submodules
        ),
        share={name: variables[name] for name in digests},
        digests=digests,
        notes=[ev.Noted(text=text, level="warning") for text in warnings],
    )
