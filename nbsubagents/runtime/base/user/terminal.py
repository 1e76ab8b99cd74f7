"""A terminal's `input()`, but one that can be given up."""

import select
import sys
import time
from collections.abc import Callable

_POLL_SECONDS = 0.05


def read_line(prompt: str, is_wanted: Callable[[], bool]) -> str | None:
    """What the user types at the prompt, or None once it is no longer wanted."""
    try:
        sys.stdin.fileno()
    except OSError:  # an editor's console, which cannot be polled
        return input(prompt)
    sys.stdout.write(prompt)
    sys.stdout.flush()
    while is_wanted():
        if _has_typed():
            if not (line := sys.stdin.readline()):
                raise EOFError
            return line.rstrip("\n")
    sys.stdout.write("\n")
    _discard_typing()
    return None


if sys.platform == "win32":

    def _has_typed() -> bool:
        import msvcrt

        time.sleep(_POLL_SECONDS)
        return msvcrt.kbhit()

    def _discard_typing() -> None:
        """There is none: the first key begins a read, which lasts to the end of the line."""

else:

    def _has_typed() -> bool:
        return bool(select.select([sys.stdin], [], [], _POLL_SECONDS)[0])

    def _discard_typing() -> None:
        """Half an answer must not become the start of the next one."""
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
