"""The identity of a shared variable: its content, the same in every kernel."""

from dataclasses import dataclass

from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import one_line


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    size: int  # about how many bytes its snapshot takes


def fingerprint(name: str, value: object) -> Fingerprint:
    from nbsubagents.execution.child.data.digest import digest

    try:
        return Fingerprint(*digest(value))
    except Exception as error:  # pickling runs the value's own code, which may raise anything
        raise cannot_copy(name, error) from None


def cannot_copy(name: str, error: Exception) -> InputError:
    if isinstance(error, RecursionError):
        return InputError(f"Cannot share {name!r}: it is nested too deeply to be copied.")
    reason = one_line(str(error), 200).rstrip(".") or type(error).__name__
    return InputError(
        f"Cannot share {name!r}: it cannot be copied to another process ({reason}). "
        "Share the data itself, or reach a connection through a function in --extra-tools."
    )
