"""An index of the stored runs, for finding one without opening every journal.

The journals stay the record. Each use compares the index with their sizes and times, and reads
again those that have changed, whichever kernel or release wrote them. It can be deleted at will.
"""

import json
import os
import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from nbsubagents.journal import codec
from nbsubagents.journal.store import Store
from nbsubagents.schema import events as ev
from nbsubagents.schema.base import Json
from nbsubagents.schema.text import digest, encodable

# A release with another format can read other journals, so it keeps an index of its own.
_FILE = f"runs-{ev.FORMAT}.sqlite"
_JOURNAL = re.compile(r"[0-9a-f]{12}\.jsonl")
_TELLING_RECORD = re.compile(rb'"type": ?"(?:told|resulted|finished|resumed)"')
_SETUP = """
PRAGMA secure_delete = ON;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, stamp, at, name, label, notebook, brief, item, owner, unfinished_by
);
CREATE TABLE IF NOT EXISTS texts (id TEXT PRIMARY KEY, text);
"""


class Listed(NamedTuple):
    """A run that the user launched."""

    id: str
    at: float  # when it last began, was resumed or ended
    name: str | None
    label: str
    notebook: str | None
    brief: str  # its digest
    item: str | None  # its key in a batch
    owner: str  # the process that launched it
    unfinished_by: str | None  # the process that was at work on it, if it has not ended

    @classmethod
    def of(cls, started: ev.Started) -> "Listed":
        """A run as it is when it has just begun."""
        return cls(
            id=started.id,
            at=started.at,
            name=started.name,
            label=started.description,
            notebook=started.notebook,
            brief=digest(started.brief),
            item=started.item,
            owner=started.owner,
            unfinished_by=started.owner,
        )


class FoundRuns(NamedTuple):
    runs: list[Listed]  # newest first
    problems: list[str]  # why each journal that cannot be opened is left out


def listed_runs(store: Store) -> list[Listed]:
    """All the stored runs that the user launched, newest first."""
    return search_runs(store, ()).runs


def search_runs(store: Store, words: Sequence[str]) -> FoundRuns:
    """The stored runs whose briefs, reports, names or dates have all the words."""
    stamps, path = _stamps(store), store.folder / "listing" / _FILE
    if not stamps and not path.exists():
        return FoundRuns([], [])
    # A store may come from someone else, and nothing is written through a link in it.
    for _ in range(0 if path.is_symlink() or path.parent.is_symlink() else 2):
        try:
            _prepare(path)
            return _search(path, store, stamps, words)
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                break
            with suppress(OSError):
                path.unlink()
    # The folder cannot be written, or another kernel is holding the index.
    return _search(":memory:", store, stamps, words)


def _stamps(store: Store) -> dict[str, str]:
    stamps = {}
    with suppress(OSError), os.scandir(store.folder / "runs") as files:
        for file in files:
            try:
                if _JOURNAL.fullmatch(file.name) and file.is_file():
                    stat = file.stat()
                    stamps[file.name[:12]] = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
            except OSError:  # another kernel has just removed it
                continue
    return stamps


def _prepare(path: Path) -> None:
    """The folder ignores itself, since users who share their runs stop git ignoring the store."""
    path.parent.mkdir(exist_ok=True)
    with suppress(FileExistsError), (path.parent / ".gitignore").open("x") as ignore:
        ignore.write("*\n")


def _search(
    database: Path | str, store: Store, stamps: dict[str, str], words: Sequence[str]
) -> FoundRuns:
    with closing(sqlite3.connect(database, timeout=2)) as index:
        index.executescript(_SETUP)
        known = dict(index.execute("SELECT id, stamp FROM runs"))
        outdated = [(run_id,) for run_id, stamp in known.items() if stamps.get(run_id) != stamp]
        read = {key: _read(store, key) for key, stamp in stamps.items() if known.get(key) != stamp}
        with index:
            for table in ("runs", "texts") if outdated else ():
                index.executemany(f"DELETE FROM {table} WHERE id = ?", outdated)
            for run_id, (run, text) in read.items():
                # A child or an unreadable journal gets an empty row, so it is not read each time.
                row = (run_id, stamps[run_id], *(run or [None] * len(Listed._fields))[1:])
                index.execute(f"REPLACE INTO runs VALUES ({', '.join('?' * len(row))})", row)
                index.execute("REPLACE INTO texts VALUES (?, ?)", (run_id, text))
        query = f"SELECT {', '.join(Listed._fields)} FROM runs WHERE at NOT NULL"
        if words:
            tests = " AND ".join(["instr(text, ?)"] * len(words))
            query += f" AND id IN (SELECT id FROM texts WHERE {tests})"
        rows = index.execute(f"{query} ORDER BY at DESC", list(map(_folded, words)))
        runs = list(map(Listed._make, rows))
        problems = index.execute(
            "SELECT text FROM texts WHERE id IN (SELECT id FROM runs WHERE at IS NULL)"
        )
        return FoundRuns(runs, [text for (text,) in problems if text])


def _read(store: Store, run_id: str) -> tuple[Listed | None, str]:
    """A run's row and its text. A child has neither, and an unreadable journal only the cause."""
    path = store.journal_path(run_id)
    try:
        started = codec.read_header(path)
        if started.parent:
            return None, ""
        data = path.read_bytes()
    except codec.UnreadableRun as error:
        return None, str(error)
    except OSError:  # another kernel has just removed it
        return None, ""
    run = Listed.of(started)
    at, owner = run.at, run.unfinished_by
    texts = [started.name, started.description, started.notebook, started.brief]
    # What came before any damage is still listed, as it is still shown.
    with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        for record in _telling_records(data):
            kind = record.get("type")
            if kind == "told" and record["origin"] == "user":
                texts.append(record["text"])
            elif kind == "resulted":
                texts.append(json.dumps(record.get("value"), ensure_ascii=False))
            elif kind == "finished":
                at, owner = float(record["at"]), None
                texts.append(record["findings"]["text"])
            elif kind == "resumed":
                resumed = ev.Resumed.model_validate(record)
                at, owner = resumed.at, resumed.owner
    with suppress(OverflowError, OSError, ValueError):
        texts.append(date.fromtimestamp(at).isoformat())
    return run._replace(at=at, unfinished_by=owner), _folded(
        " ".join(map(str, filter(None, texts)))
    )


def _telling_records(data: bytes) -> Iterator[Json]:
    """Most of a journal is replies and tool results, which are passed over without parsing."""
    for line in data.split(b"\n")[1:-1]:
        if _TELLING_RECORD.search(line, 0, 100):
            yield json.loads(line)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", encodable(text)).casefold().split())
