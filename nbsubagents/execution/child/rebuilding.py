"""Runs an agent's earlier code again in a new worker, to give it back its variables."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from nbsubagents.execution.child import cells
from nbsubagents.execution.child.recipe.clock import Clock, Late

_CHANGES_FILES = re.compile(r"os\.(remove|rename|mkdir|rmdir|link|symlink|truncate|chmod|chown)")
_REACHES_OUT = re.compile(
    r"subprocess\.Popen|os\.(system|exec|fork|forkpty|spawn|posix_spawn|startfile|kill|killpg)"
    r"|socket\.(connect|sendto|sendmsg)"
)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


class Refused(PermissionError):
    """An `OSError`, so that libraries cope as they do with a disk that is read-only."""


def run_again(job: dict[str, Any], namespace: dict[str, Any]) -> list[dict[str, Any]]:
    """Run the job's "steps", and return how each ended.

    With "only_in", a folder, a step is stopped before it changes a file anywhere else, starts a
    process or opens a connection.
    """
    clock, endings = Clock(job["seconds"]), list[dict[str, Any]]()
    with _without_side_effects(job["only_in"]) if job["only_in"] else contextlib.nullcontext():
        for place, code in enumerate(job["steps"], 1):
            try:
                with clock.limit():
                    cells.execute(code, -place, namespace)
            except KeyboardInterrupt:
                break
            except BaseException as error:
                causes = (error, error.__cause__, error.__context__)
                endings.append(
                    {
                        "error": cells.summarise(error),
                        "late": any(isinstance(cause, Late) for cause in causes),
                        "refused": any(isinstance(cause, Refused) for cause in causes),
                    }
                )
            else:
                endings.append({})
    return endings


@contextlib.contextmanager
def _without_side_effects(scratch: str) -> Iterator[None]:
    """This prevents accidents. It is no sandbox, and does not see what native code does."""
    own, is_active = os.path.join(os.path.realpath(scratch), ""), True

    def is_outside(path: object) -> bool:
        if not isinstance(path, str | bytes | os.PathLike) or path == os.devnull:
            return False
        return not os.path.realpath(os.fsdecode(path)).startswith(own)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if is_active and (
            _REACHES_OUT.fullmatch(event)
            or (event == "open" and arguments[2] & _WRITING and is_outside(arguments[0]))
            or (_CHANGES_FILES.fullmatch(event) and any(map(is_outside, arguments[:2])))
        ):
            raise Refused(f"{event} is not repeated")

    sys.addaudithook(audit)  # a hook cannot be removed, only silenced
    try:
        yield
    finally:
        is_active = False
