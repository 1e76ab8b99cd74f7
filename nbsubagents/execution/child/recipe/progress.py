"""Tells the kernel which step or expression is running, in case the process never answers."""

import contextlib
import os
import re


def announce(piece: int) -> None:
    """Pieces are numbered from 0: first the steps, then the expressions."""
    with contextlib.suppress(OSError):
        os.write(2, f"\0piece {piece}\n".encode())


def last_announced(output: str) -> int | None:
    pieces = re.findall(r"\x00piece (\d{1,9})\n", output)
    return int(pieces[-1]) if pieces else None
