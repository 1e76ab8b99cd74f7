"""The files and searches that a report rests on, and whether they are still as they were.

A file or search may be listed with several digests, any of which will do. That is how work in a
worktree stays current both before and after it is merged.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from nbsubagents.definitions.agent_files import file_stem
from nbsubagents.definitions.locations import user_dir
from nbsubagents.definitions.skills import Skill
from nbsubagents.execution.looks import digest_now
from nbsubagents.files.scope import Scope
from nbsubagents.files.search import repeat
from nbsubagents.journal import codec
from nbsubagents.journal.state import RunState
from nbsubagents.journal.store import Store
from nbsubagents.schema import events as ev
from nbsubagents.schema.effects import Aspect, Effects, FileRead, Search
from nbsubagents.schema.text import digest, encodable, one_line
from nbsubagents.tools.skill import skill_digest

_NAMED = ("module", "setting", "skill")  # these are the same from a worktree, and no run edits them
_CHANGES: dict[Aspect, str] = {
    "target": "{} now leads to another file",
    "matches": "{} now matches other files",
    "all matches": "{} now matches other files",
    "module": "the module {} changed",
    "skill": "the skill {} changed",
}


def inputs_of(state: RunState, scope: Scope, project: Scope) -> tuple[list[FileRead], list[Search]]:
    """A run's files and searches as it first saw them or, if it changed them, as it left them."""
    effects = list(_effects_here(state))
    changed = {change.path for effect in effects for change in effect.changes}
    unconfined = any(effect.unconfined for effect in effects)
    memories = _memory_folders(state, scope, project)
    seen: dict[tuple[str, Aspect], str | None] = {}
    records = [r for effect in effects for r in (*effect.reads, *effect.changes, *effect.looks)]
    for read in (*records, *_links_read(state, scope)):
        if not read.path.startswith(memories):
            seen.setdefault((read.path, read.aspect), read.digest)
    asked: dict[str, Search] = {}
    for search in (search for effect in effects for search in effect.searches):
        asked.setdefault(_question(search), search)

    def may_have_changed(path: str, aspect: Aspect) -> bool:
        if aspect in _NAMED:
            return False
        return unconfined or path in changed or (bool(changed) and aspect != "content")

    files = [
        _as_now(scope, path, aspect)
        if may_have_changed(path, aspect)
        else FileRead(path=path, aspect=aspect, digest=was)
        for (path, aspect), was in seen.items()
    ]
    searches = [
        _as_found(search, repeat(scope, search) if unconfined or changed else search.digest)
        for search in asked.values()
    ]
    if scope.root != project.root:
        files += [_as_now(project, path, aspect) for path, aspect in seen if aspect not in _NAMED]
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
            files = [file for end in endings for file in end.files if file.aspect == "content"]
            left = {file.digest for file in files if file.path == path}
            pending += left - reached
            reached |= left
    return reached


def changes_since(
    finished: ev.Finished,
    scope: Scope,
    later_edits: Store | None,
    skills: Callable[[], Mapping[str, Skill]],
) -> list[str]:
    """With `later_edits`, what the runs in that store have done to a file since is no change."""
    files: dict[tuple[str, Aspect], set[str | None]] = defaultdict(set)
    for file in finished.files:
        files[file.path, file.aspect].add(file.digest)

    def is_current(path: str, aspect: Aspect, digests: set[str | None]) -> bool:
        if aspect == "skill":
            return path in skills() and skill_digest(skills()[path]) in digests
        if (now := digest_now(scope, path, aspect)) in digests:
            return True
        return (
            later_edits is not None
            and aspect == "content"
            and now in _with_later_edits(path, digests, later_edits)
        )

    reasons = (
        _CHANGES.get(aspect, "{} changed").format(path.replace(":", ".", aspect == "setting"))
        for (path, aspect), digests in files.items()
        if not is_current(path, aspect, digests)
    )
    changes = list(dict.fromkeys(reasons))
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


def _as_now(scope: Scope, path: str, aspect: Aspect) -> FileRead:
    return FileRead(path=path, aspect=aspect, digest=digest_now(scope, path, aspect))


def _memory_folders(state: RunState, scope: Scope, project: Scope) -> tuple[str, ...]:
    """Where these agents keep their own notes, which change from run to run."""
    config = project.root / ".claude"
    tops = (config / "agent-memory", config / "agent-memory-local", user_dir() / "agent-memory")
    names = {file_stem(run.started.agent) for run in state.tree()}
    return tuple(f"{scope.key((top / name).resolve())}/" for top in tops for name in names)


def _links_read(state: RunState, scope: Scope) -> Iterator[FileRead]:
    """Read records the file that a link led to. The link may lead elsewhere by now."""
    for call in list(state.calls.values()):
        if call.tool == "Read" and call.result and call.result.effects:
            given = os.path.expanduser(str(call.input.get("file_path")))
            named = Path(os.path.abspath(scope.cwd / given))
            for read in call.result.effects.reads:
                if scope.contains(named) and (key := encodable(scope.key(named))) != read.path:
                    yield FileRead(path=key, aspect="target", digest=digest(read.path))
    for child in state.children:
        if not _has_worktree(child):
            yield from _links_read(child, scope)
