"""The files and searches that a report rests on, and whether they are still as they were.

A file or search may be listed with several digests, any of which will do. That is how work in a
worktree stays current both before and after it is merged.
"""

from collections import defaultdict
from collections.abc import Iterator

from nbsubagents.files.documents import file_digest
from nbsubagents.files.scope import Scope
from nbsubagents.files.search import repeat
from nbsubagents.journal import codec
from nbsubagents.journal.state import RunState
from nbsubagents.journal.store import Store
from nbsubagents.schema import events as ev
from nbsubagents.schema.effects import Effects, FileRead, Search
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import digest, one_line


def inputs_of(state: RunState, scope: Scope, project: Scope) -> tuple[list[FileRead], list[Search]]:
    """A run's files and searches as it first saw them or, if it changed them, as it left them."""
    effects = list(_effects_here(state))
    changed = {change.path for effect in effects for change in effect.changes}
    unconfined = any(effect.unconfined for effect in effects)
    seen: dict[str, str | None] = {}
    for read in (read for effect in effects for read in (*effect.reads, *effect.changes)):
        if "agent-memory" not in read.path:
            seen.setdefault(read.path, read.digest)
    asked: dict[str, Search] = {}
    for search in (search for effect in effects for search in effect.searches):
        asked.setdefault(_question(search), search)

    files = [
        FileRead(
            path=path, digest=_digest_now(scope, path) if unconfined or path in changed else was
        )
        for path, was in seen.items()
    ]
    searches = [
        _as_found(search, repeat(scope, search) if unconfined or changed else search.digest)
        for search in asked.values()
    ]
    if scope.root != project.root:
        files += [FileRead(path=path, digest=_digest_now(project, path)) for path in seen]
        searches += [_as_found(search, repeat(project, search)) for search in asked.values()]
    for elsewhere in state.tree():
        if elsewhere is not state and _has_worktree(elsewhere) and elsewhere.finished:
            files += elsewhere.finished.files
            searches += elsewhere.finished.searches
    return files, searches


def index_edits(state: RunState, store: Store) -> None:
    """File the run under each version of a file that it edited."""
    effects = list(_effects_here(state))
    for path in {change.path for effect in effects for change in effect.changes}:
        if first := next((r for effect in effects for r in effect.reads if r.path == path), None):
            store.point(["edited", path, first.digest], state.id)


def _with_later_edits(path: str, digests: set[str | None], store: Store) -> set[str | None]:
    """These versions of a file, and those that stored runs went on to make of them."""
    reached, pending = set(digests), list(digests)
    while pending:
        if run_id := store.lookup(["edited", path, pending.pop()]):
            events = codec.read(store.journal_path(run_id)).later
            endings = [event for event in events if isinstance(event, ev.Finished)]
            left = {file.digest for end in endings for file in end.files if file.path == path}
            pending += left - reached
            reached |= left
    return reached


def changes_since(finished: ev.Finished, scope: Scope, later_edits: Store | None) -> list[str]:
    """With `later_edits`, what the runs in that store have done to a file since is no change."""
    files: dict[str, set[str | None]] = defaultdict(set)
    for file in finished.files:
        files[file.path].add(file.digest)
    changes = [
        f"{path} changed"
        for path, digests in files.items()
        if (now := _digest_now(scope, path)) not in digests
        if not (later_edits and now in _with_later_edits(path, digests, later_edits))
    ]
    searches: dict[str, list[Search]] = defaultdict(list)
    for search in finished.searches:
        searches[_question(search)].append(search)
    for first, *others in searches.values():
        if repeat(scope, first) not in [search.digest for search in (first, *others)]:
            pattern = one_line(str(first.query.get("pattern")), 60)
            changes.append(f"{first.tool}({pattern}) now finds something else")
    return changes


def _effects_here(state: RunState) -> Iterator[Effects]:
    for call in list(state.calls.values()):
        if call.result and call.result.effects:
            yield call.result.effects
    yield from (event.effects for event in list(state.events) if isinstance(event, ev.Proved))
    for child in state.children:
        if not _has_worktree(child):
            yield from _effects_here(child)


def _has_worktree(state: RunState) -> bool:
    """One of its own, and not its parent's."""
    return state.started.isolation == "worktree"


def _question(search: Search) -> str:
    return digest([search.tool, search.query])


def _as_found(search: Search, found: str) -> Search:
    return search.model_copy(update={"digest": found, "shown": {}})


def _digest_now(scope: Scope, key: str) -> str | None:
    try:
        path = scope.from_key(key)
        return file_digest(path) if scope.contains(path) else "out of scope"
    except (ToolError, OSError, ValueError):
        return "unreadable"
