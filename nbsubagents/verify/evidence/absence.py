"""A search that finds nothing, as evidence."""

import os
import re

from nbsubagents.files.documents import is_notebook
from nbsubagents.files.scope import Scope
from nbsubagents.files.search import grep
from nbsubagents.files.walk import CACHE, DENIED, IGNORED, INSTALLED
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.report import Verdict
from nbsubagents.schema.text import one_line, plural
from nbsubagents.verify.evidence.sources import admitted, not_in
from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.verdicts import Assessment

MAX_LISTED = 50

# Why a search may pass over a path and still be complete. For any other reason, it gave up.
_OUT_OF_SCOPE = tuple(
    f"({reason})"
    for reason in (
        *(DENIED, IGNORED, INSTALLED, "binary or UTF-16", "a PDF", "a pipe, socket or device"),
        *("broken link", "link out of the project", "link to a folder covered under its own name"),
    )
)

# Lookaheads and classes that nothing can match, and text after the end or before the start.
_IMPOSSIBLE = re.compile(r"\(\?!\)|\[\^\\s\\S\]|\[\^\\S\\s\]|\\b\\B|(?<![\\\[])\$[\w.]|\w\^")


def judge_absence(
    text: str, pattern: str, source: str | None, scope: Scope, given: list[Quantity]
) -> Assessment:
    if not pattern.strip():
        raise ToolError("The pattern is empty.\nGive a regular expression for what is absent.")
    if _IMPOSSIBLE.search(pattern) or "\\n" in pattern.replace("\\\\", ""):
        raise ToolError("The pattern can match no line. Escape a literal `$` or `^`.")
    source = (source or "").strip()
    query = {"pattern": pattern, "output_mode": "content", "head_limit": 5}
    place = _place(source, scope)
    found = grep(scope, query | place)
    where = source or "the project"
    searched = f"{plural(found.files_searched, 'file')} searched in {where}"
    # Even the names of denied files may be what the user is keeping back.
    skipped = [
        f"a path ({DENIED})" if entry.endswith(f"({DENIED})") else entry
        for entry in found.skipped
        if not entry.endswith(f"({CACHE})")
    ]
    if skipped:
        searched += f"; not searched: {one_line(', '.join(dict.fromkeys(skipped)), 300)}"
    verdict, detail = Verdict.REPRODUCED, f"{searched}."
    if found.matches:
        verdict = Verdict.CONTRADICTED
        first = one_line(found.text.partition("\n")[0], 200)
        detail = f"The pattern is on {plural(found.matches, 'line')}, first {first}"
    elif unfinished := [entry for entry in skipped if not entry.endswith(_OUT_OF_SCOPE)]:
        verdict = Verdict.UNSUPPORTED
        detail = f"The search did not finish: {one_line(', '.join(unfinished), 300)}."
    elif not found.files_searched:
        verdict, detail = Verdict.UNSUPPORTED, f"No file in {where} could be searched."
    elif missing := not_in("", text, given, f"0 {found.files_searched} {_literal(pattern)}"):
        verdict = Verdict.UNSUPPORTED
        detail = f"A search that finds nothing does not show {' or '.join(missing)} ({searched})."
    observed: Json = {"files_searched": found.files_searched, "matches": found.matches}
    if verdict is Verdict.REPRODUCED and found.files_searched <= MAX_LISTED:
        observed["files"] = _files(scope, place)
    return Assessment(verdict, detail, searched, observed, Effects(searches=[found.record]))


def _place(source: str, scope: Scope) -> Json:
    """A file, a folder or a glob, as the search's input."""
    if not source:
        return {"path": str(scope.root)}
    path = admitted(source, scope)
    wildcard = re.search(r"[^/]*[*?\[{]", source)
    if os.path.exists(path) or not wildcard:
        return {"path": str(path)}
    folder, glob = source[: wildcard.start()], source[wildcard.start() :]
    return {"path": str(admitted(folder or ".", scope)), "glob": glob}


def _files(scope: Scope, place: Json) -> list[str]:
    """The text files that were searched, for the evidence cell."""
    listing = grep(scope, {"pattern": "^", "output_mode": "files_with_matches"} | place).text
    names = [name for name in listing.splitlines() if os.path.isfile(scope.cwd / name)]
    # A notebook would match the cell itself.
    return sorted(name for name in names if not is_notebook(scope.cwd / name))


def _literal(pattern: str) -> str:
    return re.sub(r"\\[a-zA-Z]|\{[\d,]+\}|\[[^\]]*\]", " ", pattern).replace("\\", "")
