"""Checks `path:line` citations in prose: the line exists, and the run was shown it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from nbsubagents.files.documents import MissingError, read_text
from nbsubagents.files.scope import Scope
from nbsubagents.journal.state import RunState
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.report import Unchecked
from nbsubagents.schema.text import plural
from nbsubagents.verify.evidence.sources import admitted

_CITATION = re.compile(
    r"(?<![\w./:@~-])(?P<name>[\w./~-]*(?:\.[A-Za-z]\w{0,7}|(?:Make|Docker)file))"
    r"(?::|#L)(?P<first>\d{1,9})(?:[-–]L?(?P<last>\d{1,9}))?(?![\w%]|\.\d)"
)
_HOST = re.compile(r"[\w.-]+\.(?:com|org|net|io|dev|ai|edu|gov|local|internal)")


def unbacked(text: str, state: RunState, scope: Scope) -> Iterator[Unchecked]:
    seen = _Seen(state, scope)
    for match in _CITATION.finditer(text):
        if not _HOST.fullmatch(match["name"]):
            first = int(match["first"])
            if reason := seen.fault(match["name"], first, int(match["last"] or first)):
                yield Unchecked(text=match[0], reason=reason, span=match.span())


class _Seen:
    def __init__(self, state: RunState, scope: Scope) -> None:
        self.scope = scope
        self.lines: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.lengths: dict[Path, int] = {}
        for effects in state.tree_effects():
            for file in (*effects.reads, *effects.changes):
                self.lines[file.path].append(file.lines or (1, float("inf")))
            for search in effects.searches:
                for key, numbers in search.shown.items():
                    self.lines[key] += [(number, number) for number in numbers]
        self.commands = [
            (call.result.effects.command.command, call.output)
            for call in state.tree_calls()
            if call.result and call.result.effects and call.result.effects.command
        ]

    def fault(self, name: str, first: int, last: int) -> str | None:
        try:
            paths = [admitted(name, self.scope)]
        except ToolError:
            return "the file is outside what this agent may cite"
        if not os.path.exists(paths[0]):
            # Reports often shorten the path of a file that they have named before.
            known = [key for key in self.lines if key.endswith(f"/{name}")]
            paths = [
                path for path in map(self.scope.from_key, known) if self.scope.contains(path)
            ] or paths
        faults = [self._fault_in(path, first, last) for path in paths]
        return faults[0] if all(faults) else None

    def _fault_in(self, path: Path, first: int, last: int) -> str | None:
        try:
            if path not in self.lengths:
                self.lengths[path] = read_text(path).removesuffix("\n").count("\n") + 1
        except MissingError:
            return "there is no such file"
        except ToolError:
            return "the file cannot be read as text"
        if not 1 <= first <= last <= self.lengths[path]:
            return f"the file has {plural(self.lengths[path], 'line')}"
        if any(start <= last and first <= end for start, end in self.lines[self.scope.key(path)]):
            return None
        # The shell may have shown it: `cat path`, or `grep -rn` printing `path:line`.
        shown = self.scope.show(path)
        printed = re.compile(rf"{re.escape(shown)}[:-]{first}\b")
        if any(shown in command or printed.search(output) for command, output in self.commands):
            return None
        return "the agent never read that line"
