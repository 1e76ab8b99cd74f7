"""Finding and reading the Markdown files that configure agents."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from nbsubagents.definitions.locations import user_dir
from nbsubagents.files.scope import repository_top
from nbsubagents.schema.errors import InputError

MAX_BYTES = 1_000_000
TOO_LARGE = "it is over the limit of 1 MB."


def read_file(path: Path | str, label: str | None = None) -> str:
    """The text of a configuration file, or an InputError that starts with `label`."""
    label = label or str(path)
    try:
        # Opening a pipe or a device could block for ever.
        if not os.path.isfile(path):
            raise InputError(f"{label}: no such file.")
        if os.path.getsize(path) > MAX_BYTES:
            raise InputError(f"{label}: {TOO_LARGE}")
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise InputError(f"{label}: it is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{label}: {error.strerror}.") from None


def markdown_files(folder: Path) -> Iterator[tuple[str, str]]:
    """Each .md file under `folder` and its real path: shallow ones first, then by name."""
    if not os.path.isdir(folder):
        return
    queue = [(str(folder), os.path.realpath(folder))]
    seen = {queue[0][1]}
    for given, real in queue:
        try:
            with os.scandir(given) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name == "node_modules":
                continue
            linked = entry.is_symlink()
            target = os.path.realpath(entry.path) if linked else os.path.join(real, entry.name)
            if entry.name.lower().endswith(".md"):
                yield entry.path, target
            # A link to a parent folder would lead back here, or over the whole disk.
            elif os.path.isdir(target) and target not in seen and not is_within(real, target):
                seen.add(target)
                queue.append((entry.path, target))


def is_within(path: str, folder: str) -> bool:
    """For real paths; several times quicker than pathlib, which counts in a scan."""
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def is_secret(path: Path) -> bool:
    """Files that commonly hold credentials, and are never pasted into a prompt."""
    name = path.name.lower()
    return name.startswith(".env") or name.endswith(".env") or ".git" in path.parts


def project_folders(root: Path, cwd: Path) -> list[Path]:
    """From the working directory (or `root`, if it lies elsewhere) up to the repository's top."""
    top, here, base = repository_top(root), os.path.realpath(cwd), os.path.realpath(root)
    start = Path(here if is_within(here, base) else base)
    return [start, *start.parents[: len(start.parts) - len(top.parts)]]


def config_folder(folder: Path) -> Path | None:
    """A folder's `.claude`, if it has one that is not the user's, as when Jupyter runs at home."""
    if not os.path.isdir(config := folder / ".claude"):
        return None
    personal = filter(os.path.isdir, (user_dir(), Path.home() / ".claude"))
    return None if any(map(config.samefile, personal)) else config


def project_configs(root: Path, cwd: Path, sources: Collection[str]) -> list[Path]:
    """The project's `.claude` folders, nearest first."""
    folders = project_folders(root, cwd) if "project" in sources else []
    return [config for folder in folders if (config := config_folder(folder))]
