"""The files behind a lazy table. Its own state is only a plan for reading them."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any, cast

import xxhash

from nbsubagents.execution.child.optional import is_a

_SCAN = re.compile(r" SCAN \[(.+?)(, \.\.\. \d+ other sources?)?\]$", re.MULTILINE)


def source_hashes(value: Any) -> list[bytes]:
    """A hash for each local file that a value reads from. Most values have none."""
    return [_hash(path) for path in source_files(value)]


def source_files(value: Any) -> list[Path]:
    if is_a(value, "polars", "LazyFrame"):
        scans = _SCAN.findall(value.explain(optimized=False))
        paths = [path for listed, more in scans for path in _scanned(listed, bool(more))]
    elif is_a(value, "pyarrow.dataset", "FileSystemDataset"):
        paths = list(map(Path, value.files))
    else:
        return []
    return [path for path in paths if os.path.isfile(path)]


def _scanned(listed: str, has_more: bool) -> list[Path]:
    first = Path(listed)
    if not has_more:
        return [first, *map(Path, listed.split(", ") if ", " in listed else [])]
    # A plan names only the first of many files, so this takes their like in the table's folder.
    folder = next(parent for parent in first.parents if "=" not in parent.name)
    return sorted(folder.rglob(f"*{first.suffix}"))


def _hash(path: Path) -> bytes:
    with path.open("rb") as file:
        return bytes(hashlib.file_digest(file, cast(Any, xxhash.xxh3_128)).digest())
