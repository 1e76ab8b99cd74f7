"""Removing old runs, and what only they used."""

import re
import shutil
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nbsubagents.execution.snapshot import sweep
from nbsubagents.git import worktree as worktrees
from nbsubagents.journal.codec import UnreadableRun
from nbsubagents.journal.journal import Journal
from nbsubagents.journal.state import RunState
from nbsubagents.journal.store import Store
from nbsubagents.runtime.api.runs import Runs
from nbsubagents.schema.errors import SubagentsError

_BLOB = re.compile(rb'"blob":\s*"([0-9a-f]{32})"')
_SECONDS_A_DAY = 86_400


@dataclass
class Cleaned:
    runs: int = 0
    bytes: int = 0
    with_work: int = 0  # runs kept for the sake of their worktrees


def clean(runs: Runs, days: float) -> Cleaned:
    """Remove old runs, except those that are live, have unmerged work or cannot be read."""
    resources = runs.resources
    root = resources.settings.root
    store, cleaned = resources.store(root), Cleaned()
    doomed: set[str] = set()
    needed: set[str] = set()  # a run that went another way shares its earlier children
    for started in store.headers():
        if started.parent is None and (tree := _tree(store, started.id)):
            ids = {run.id for run in tree}
            last_active = max(run.events[-1].at for run in tree)
            if (
                any(run.status.live for run in tree)
                or time.time() - last_active < days * _SECONDS_A_DAY
            ):
                needed |= ids
            elif all(_release_worktree(root, run) for run in tree):
                doomed |= ids
                cleaned.runs += 1
            else:
                needed |= ids
                cleaned.with_work += 1
    doomed -= needed
    blobs: dict[bool, set[bytes]] = defaultdict(set)
    for run_id in store.ids() if doomed else []:
        blobs[run_id in doomed].update(_BLOB.findall(store.journal_path(run_id).read_bytes()))
    paths = [store.journal_path(run_id) for run_id in doomed]
    paths += [store.folder / "blobs" / name.decode() for name in blobs[True] - blobs[False]]
    paths += [path for path in store.folder.glob("index/*") if _points_into(path, doomed)]
    for path in paths:
        with suppress(FileNotFoundError):
            cleaned.bytes += path.stat().st_size
            path.unlink()
    for copies in store.folder.glob("files/*"):  # those that `run.files` made
        if copies.name.partition("-")[0] in doomed:
            shutil.rmtree(copies, ignore_errors=True)
    runs.forget(doomed)
    cleaned.bytes += resources.snapshots.drop_idle() + sweep(0)
    return cleaned


def _tree(store: Store, run_id: str) -> list[RunState]:
    try:
        journal = Journal.open(store, run_id)
    except UnreadableRun:
        return []
    journal.advance()
    return list(journal.state.tree())


def _release_worktree(root: Path, run: RunState) -> bool:
    worktree = run.prompt.worktree if run.prompt else None
    try:
        return worktree is None or worktrees.remove_if_unchanged(root, worktree)
    except SubagentsError:
        return False


def _points_into(path: Path, run_ids: set[str]) -> bool:
    return path.is_file() and path.read_bytes().strip().decode(errors="replace") in run_ids
