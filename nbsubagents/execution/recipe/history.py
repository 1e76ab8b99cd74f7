"""What one worker has run, statement by statement."""

import ast
import warnings
from collections.abc import Iterator, Sequence

from nbsubagents.execution.worker import Execution
from nbsubagents.schema import events as ev
from nbsubagents.schema.recipe import Recipe, SentQuery, Step
from nbsubagents.schema.text import encodable

# The end of a call closes pyplot's figures, as the end of a cell does. A script has to say so.
_IMPORT_PYPLOT = Step(code="import matplotlib.pyplot as plt")
_CLOSE_FIGURES = Step(code="plt.close('all')")


class CodeHistory:
    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self.steps = list(steps)
        # The places of steps that a time limit cut short. They cannot be run again.
        self.interrupted: set[int] = set()

    def add(self, code: str, execution: Execution) -> None:
        """Record a call, as far as it got."""
        if execution.state_lost or execution.first:
            self.clear()
        if execution.completed is None:
            return
        statements = list(_statements(encodable(code)))
        self.steps += [Step(code=text) for text in statements[: execution.completed]]
        if execution.completed < len(statements):
            if execution.interrupted:
                self.interrupted.add(len(self.steps))
            self.steps.append(Step(code=statements[execution.completed], may_fail=True))
        if execution.closed_figures:
            imports = (step.code for step in self.steps if step.code.startswith("import "))
            has_pyplot = any("matplotlib.pyplot as plt" in code for code in imports)
            self.steps += [_CLOSE_FIGURES] if has_pyplot else [_IMPORT_PYPLOT, _CLOSE_FIGURES]

    def add_query(self, query: SentQuery, execution: Execution) -> None:
        """Record the call that gave a worker the result of a query."""
        if execution.state_lost or execution.first:
            self.clear()
        if not execution.failed:
            self.steps += query.steps

    def recipe(self) -> Recipe:
        """Every step that can be run again."""
        return Recipe(steps=[s for n, s in enumerate(self.steps) if n not in self.interrupted])

    def clear(self) -> None:
        self.steps, self.interrupted = [], set()


def history_of(events: Sequence[ev.Event]) -> Recipe:
    """All that the last worker of an ended run ran, from its journal."""
    recorded: list[Step] = []
    for place, event in reversed(list(enumerate(events))):
        if isinstance(event, ev.Finished) and event.history:
            recorded, events = event.history.steps, events[place:]
            break
    # A killed kernel does not record this, nor did the first release. The calls that ran without
    # an error come close.
    blocks = [block for e in events if isinstance(e, ev.Replied) for block in e.content]
    code = {b.get("id"): str(b["input"].get("code")) for b in blocks if b.get("name") == "Python"}
    steps = list(recorded)
    for result in (e for e in events if isinstance(e, ev.ToolFinished) and e.outcome == "ok"):
        if result.effects and result.effects.query:
            steps += result.effects.query.steps
        elif result.call in code:
            steps += [Step(code=text) for text in _statements(code[result.call])]
    return Recipe(steps=steps)


def parse(code: str) -> ast.Module:
    """Code that cannot be parsed has no statements. The worker says what is wrong with it."""
    try:
        with warnings.catch_warnings(action="ignore"):  # or they would show in the user's notebook
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _statements(code: str) -> Iterator[str]:
    """Each top-level statement as it was written, with the comments above it and beside it."""
    lines = code.encode().splitlines()  # columns count bytes
    body = parse(code).body
    done = 0  # lines that belong to earlier statements
    for statement, following in zip(body, [*body[1:], None], strict=False):
        first, last = statement.lineno - 1, statement.end_lineno or statement.lineno
        if first >= done:
            first = min([first, *(d.lineno - 1 for d in getattr(statement, "decorator_list", []))])
            while first > done and lines[first - 1].startswith(b"#"):
                first -= 1
        own = lines[first:last]
        if following and following.lineno == last:  # they are parted by a semicolon
            own[-1] = own[-1][: statement.end_col_offset]
        if first < done:
            own[0] = own[0][statement.col_offset :]
        done = last
        yield b"\n".join(own).decode().rstrip()
