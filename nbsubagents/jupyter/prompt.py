"""A kernel's `input()`, but one that can be given up."""

import sys
from collections.abc import Callable
from typing import Any

_POLL_MILLISECONDS = 50


def read_line(kernel: Any, prompt: str, is_wanted: Callable[[], bool]) -> str | None:
    """What the user types at the prompt, or None once it is no longer wanted.

    JupyterLab goes on showing a box that was given up, and `input()` would take what is typed
    there as the answer to the next prompt. So each reply is matched with its request.
    """
    session, socket = kernel.session, kernel.stdin_socket
    sys.stdout.flush()
    while socket.poll(0):
        socket.recv_multipart()
    request = session.send(
        socket,
        "input_request",
        {"prompt": prompt, "password": False},
        kernel.get_parent("shell"),
        ident=kernel._parent_ident["shell"],  # noqa: SLF001
    )
    while is_wanted():
        if not socket.poll(_POLL_MILLISECONDS):
            continue
        _, reply = session.recv(socket)
        # Some front ends do not say what they are replying to.
        asked, typed = reply["parent_header"], reply["content"].get("value")
        if asked.get("msg_type") == "input_request" and asked["msg_id"] != request["msg_id"]:
            continue
        if typed == "\x04":
            raise EOFError
        if isinstance(typed, str):
            return typed
    return None
