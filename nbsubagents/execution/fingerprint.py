"""The identity of a shared variable: its content, the same in every kernel."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from nbsubagents.execution import environment
from nbsubagents.files.scope import Scope
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import one_line

# A model fills its caches as it is used. Stored runs know it by a digest that includes them, so
# they cannot be left out. Instead it keeps the digest that it first had in this kernel.
_first_digests: dict[str, str] = {}
_settings: dict[str, list[str]] = {}


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    size: int  # about how many bytes its snapshot takes


def fingerprint(name: str, value: object) -> Fingerprint:
    from nbsubagents.execution.child.data import module_settings
    from nbsubagents.execution.child.data.digest import walk

    try:
        digest, size, settled, definitions = walk(value)
        if settled != digest:
            digest = _first_digests.setdefault(settled, digest)
        if addresses := module_settings.used_by(value, definitions):
            _settings[digest] = addresses
        return Fingerprint(digest, size)
    except Exception as error:  # pickling runs the value's own code, which may raise anything
        raise cannot_copy(name, error) from None


def settings_used(digest: str) -> list[str]:
    """The settings of the user's modules that the value with this fingerprint depends on."""
    return _settings.get(digest, [])


def refuse_unreachable(
    values: Mapping[str, object], scope: Scope, sandboxed: Callable[[], bool]
) -> None:
    """A lazy table is only a plan, so the sandbox has to show the files that it reads."""
    from nbsubagents.execution.child.data.digest_sources import source_files

    for name, value in values.items():
        for path in (file.resolve() for file in source_files(value)):
            if not scope.contains(path) and not _is_installed(path) and sandboxed():
                raise InputError(
                    f"Cannot share {name!r}: it reads {path}, which is outside the project, where "
                    f"the agent's code cannot go. Add {path.parent} to the setting "
                    "`additional_dirs`, or load the table and share that."
                )


def _is_installed(path: Path) -> bool:
    folders = (*environment.installation(), *environment.source_packages())
    return any(path.is_relative_to(folder.resolve()) for folder in folders)


def cannot_copy(name: str, error: Exception) -> InputError:
    if isinstance(error, RecursionError):
        return InputError(f"Cannot share {name!r}: it is nested too deeply to be copied.")
    reason = one_line(str(error), 200).rstrip(".") or type(error).__name__
    return InputError(
        f"Cannot share {name!r}: it cannot be copied to another process ({reason}). "
        "Share the data itself, a sqlite3 or DuckDB connection or a SQLAlchemy engine, "
        "or give the agent a function in --extra-tools."
    )
