"""Stores what an agent's code writes under `$OUTPUT_DIR`, and hands it to the user."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from nbsubagents.execution.output_folder import Changes
from nbsubagents.files.rewrite import write_atomically
from nbsubagents.journal.outputs import own_files, stored_files
from nbsubagents.journal.state import RunState
from nbsubagents.journal.store import Store
from nbsubagents.models.credentials import mask
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.outputs import OutputFile, size_in_words
from nbsubagents.schema.text import digest

Collect = Callable[[Mapping[str, int]], Awaitable[Changes]]

_CANNOT_WRITE = re.compile(
    r"read-only file system|permission denied|operation not permitted", re.IGNORECASE
)
_WHERE_TO_WRITE = (
    "[Your code cannot write to the project. Write files for the user under $OUTPUT_DIR, which in "
    'Python is os.environ["OUTPUT_DIR"].]'
)


class OutputFiles:
    """The files of one run, while it works."""

    def __init__(self, state: RunState, store: Store) -> None:
        self._store = store
        self._kept = {name: file for name, file in own_files(state).items() if file.blob}
        self._turn = asyncio.Lock()

    def contents(self) -> dict[str, bytes]:
        """What has been stored so far. This blocks."""
        found = {}
        for name, file in list(self._kept.items()):
            try:
                found[name] = self._store.load_blob(file.blob or "")
            except SubagentsError:
                continue  # `run.files` reports it
        return found

    async def keep(self, collect: Collect) -> list[OutputFile]:
        """Store what a call has changed."""
        async with self._turn:
            changes = await collect({name: file.size for name, file in self._kept.items()})
            files = [OutputFile(name=name) for name in changes.deleted]
            files += [OutputFile(name=name, refusal=why) for name, why in changes.refused.items()]
            for name, data in changes.written.items():
                files.append(await asyncio.to_thread(self._save, name, data))
            for file in files:
                self._kept.pop(file.name, None)
            self._kept |= {file.name: file for file in files if file.blob}
        return files

    def _save(self, name: str, data: bytes) -> OutputFile:
        if mask(data) != data:
            return OutputFile(name=name, refusal="it holds a credential")
        blob = self._store.save_blob(data)
        if cause := self._store.why_unsaved(blob):
            return OutputFile(name=name, refusal=f"it could not be stored ({cause})")
        return OutputFile(name=name, blob=blob, size=len(data))


def with_news(output: str, files: list[OutputFile], *, failed_in_sandbox: bool) -> str:
    """A call's output, with what the agent should know about files."""
    kept = [f"{file.name} ({size_in_words(file.size)})" for file in files if file.blob]
    listed = ", ".join(kept[:20]) + (f" and {len(kept) - 20} more" if len(kept) > 20 else "")
    lines = [f"[Kept for the user: {listed}]"] if kept else []
    lines += [f"[{file.name!r} is not kept: {file.refusal}.]" for file in files if file.refusal]
    if failed_in_sandbox and (_CANNOT_WRITE.search(output) or "'$OUTPUT_DIR" in output):
        lines.append(_WHERE_TO_WRITE)
    return "\n".join(filter(None, [output, *lines]))


def unpack(state: RunState, store: Store) -> dict[str, Path]:
    """The run's files as copies on disk. A copy that is already there is left as it is."""
    files = stored_files(state)
    version = digest({name: file.blob for name, file in files.items()})[:8]
    folder = store.folder.resolve() / "files" / f"{state.id}-{version}"
    paths = {name: folder / name for name in files}
    try:
        for name, path in paths.items():
            if path.resolve() != path:  # the store may have come from someone else
                raise SubagentsError(f"{path} leads through a link, so it is not used.")
            if not path.exists():
                data = store.load_blob(files[name].blob or "")
                write_atomically(path, data)
    except OSError as error:
        raise SubagentsError(f"The files cannot be put in {folder}: {error.strerror}.") from None
    return paths
