"""Cuts rows into chunks so that an edit, an append or a deletion spoils as few as possible."""

from contextlib import suppress

from nbsubagents.journal import codec
from nbsubagents.journal.store import Store
from nbsubagents.runtime.replay.key import Identity, replay_key
from nbsubagents.runtime.spec.rows import Chunk, Rows, row_digest
from nbsubagents.schema.text import digest


def plan_chunks(rows: Rows, size: int, store: Store, common: Identity) -> list[Chunk]:
    """Each earlier chunk of this work whose rows are all still there, and new ones for the rest."""
    work, waiting = _work(common, size), {row_digest(line): line for line in rows.distinct}
    chunks = []
    for first in list(waiting):
        if first in waiting and (run_id := store.lookup(["chunk", work, first])):
            with suppress(codec.UnreadableRun):
                earlier = codec.read_header(store.journal_path(run_id)).rows
                if 0 < len(set(earlier) & waiting.keys()) == len(earlier) <= size:
                    chunks.append(Chunk(tuple(map(waiting.pop, earlier)), rows.columns))
    chunks += rows.in_chunks(waiting.values(), size)
    place = {line: number for number, line in enumerate(rows.distinct)}
    return sorted(chunks, key=lambda chunk: place[chunk.rows[0]])


def remember_chunk(chunk: Chunk, size: int, store: Store, common: Identity, run_id: str) -> None:
    """Let a later launch find the chunk by its first row."""
    key = ["chunk", _work(common, size), row_digest(chunk.rows[0])]
    if store.lookup(key) != run_id:
        store.point(key, run_id)


def _work(common: Identity, size: int) -> str:
    return digest([replay_key(common), size])
