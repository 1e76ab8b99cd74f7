"""A process that runs agent code. It ends with all that it started, and is never trusted."""

import asyncio
import contextlib
import json
import os
import secrets
import shutil
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

from nbsubagents.processes.keeper import kept
from nbsubagents.processes.wire import HEADER, LENGTH, frames
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError

OUTPUT_BYTES = 30_000
MAX_MESSAGE_BYTES = 8 << 20
MAX_BLOBS = 1000
STOP_SECONDS = 0.8


@dataclass(frozen=True)
class Invocation:
    command: list[str]
    environment: dict[str, str]
    cwd: Path


class Broken(Exception):
    """The process ended, or answered with something other than a reply."""


class PrintedText:
    """The beginning and the end of what a process printed."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._cut = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - OUTPUT_BYTES) > 0:
            del self._kept[OUTPUT_BYTES // 2 : OUTPUT_BYTES // 2 + excess]
            self._cut += excess

    def take(self) -> str:
        if self._cut:
            note = (
                f"\n[{self._cut:,} bytes of output were cut here. Print less, or write it to a "
                "file in $TMPDIR and read that in parts.]\n"
            )
            self._kept[OUTPUT_BYTES // 2 : OUTPUT_BYTES // 2] = note.encode()
        text = self._kept.decode(errors="replace")
        self._kept, self._cut = bytearray(), 0
        return text


class Process(asyncio.SubprocessProtocol):
    """A running child process.

    With `replies`, its stdin and stdout carry messages. All else that it prints goes to `output`.
    """

    def __init__(self, replies: bool) -> None:
        self.output = PrintedText()
        self.is_busy = not replies  # whether it is working on a command or a request
        self.excess = ""  # which limit it went past during that work, in words for the agent
        self.watch: asyncio.Task[None] | None = None  # holds the task that enforces its limits
        self._replies = asyncio.StreamReader(limit=1 << 20) if replies else None
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()
        self._transport: asyncio.SubprocessTransport

    @classmethod
    async def start(cls, invocation: Invocation, *, replies: bool) -> Self:
        command = kept(invocation.command, "interruptible" if replies else "plain")
        pipes = asyncio.subprocess
        try:
            _, process = await asyncio.get_running_loop().subprocess_exec(
                lambda: cls(replies),
                *command,
                stdin=pipes.PIPE if replies else pipes.DEVNULL,
                stderr=pipes.PIPE if replies else pipes.STDOUT,
                env=invocation.environment,
                cwd=invocation.cwd,
                start_new_session=True,  # out of reach of the kernel's own interrupts
            )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise ToolError(f"The process could not be started: {reason}.") from None
        return process

    @property
    def pid(self) -> int:
        return self._transport.get_pid()

    @property
    def status(self) -> int | None:
        return self._transport.get_returncode()

    async def wait(self, timeout: float) -> bool:
        """Wait for the process to exit, and say whether it did so in time."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._exited.wait()
        return self._exited.is_set()

    async def ask(
        self, request: Json, blobs: Sequence[bytes] = (), *, max_bytes: int = 0
    ) -> tuple[Json, list[bytes]]:
        """Send a request and read its reply, whose byte strings may total `max_bytes`."""
        assert self._replies is not None
        read, ticket = self._replies.readexactly, secrets.token_hex(8)
        stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        for frame in frames({**request, "id": ticket}, blobs):
            if not stdin.is_closing():
                stdin.write(frame)
        self.is_busy, self.excess = True, ""
        try:
            length, count = HEADER.unpack(await read(HEADER.size))
            if length > MAX_MESSAGE_BYTES or count > MAX_BLOBS:
                raise ValueError
            reply = json.loads(await read(length))
            if not isinstance(reply, dict) or reply.get("id") != ticket:
                raise ValueError
            attachments = []
            for _ in range(count):
                (size,) = LENGTH.unpack(await read(LENGTH.size))
                if (max_bytes := max_bytes - size) < 0:
                    raise ValueError
                attachments.append(await read(size))
        except asyncio.IncompleteReadError:
            await self.wait(STOP_SECONDS)
            raise Broken(self.describe_end()) from None
        except (ValueError, RecursionError):
            raise Broken("sent a reply that makes no sense") from None
        finally:
            self.is_busy = False
        return reply, attachments

    def describe_end(self) -> str:
        return f"was ended. {self.excess}" if self.excess else describe_exit(self.status)

    def interrupt(self) -> None:
        if sys.platform != "win32":
            self._signal(signal.SIGINT)

    async def stop(self) -> None:
        """End the process and all its descendants, and collect what they printed."""
        if sys.platform == "win32":
            self._kill_tree()
        self._signal(signal.SIGTERM)
        if not await self.wait(STOP_SECONDS):
            self._kill_tree()  # the keeper itself was stopped or is stuck
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0.1):
                await self._drained.wait()
        self._transport.close()

    def _signal(self, number: int) -> None:
        if self.status is None:  # not `send_signal`, which could reap it behind asyncio's back
            with contextlib.suppress(OSError):
                os.kill(self.pid, number)

    def _kill_tree(self) -> None:
        import psutil

        with contextlib.suppress(psutil.Error):
            top = psutil.Process(self.pid)
            for process in [*top.children(recursive=True), top] if self.status is None else []:
                with contextlib.suppress(psutil.Error):
                    process.kill()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        if self._replies and (stdout := self._transport.get_pipe_transport(1)):
            self._replies.set_transport(stdout)  # stops reading replies that nobody asked for

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if self._replies and fd == 1:
            self._replies.feed_data(data)
        else:
            self.output.add(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if self._replies and fd == 1:
            self._replies.feed_eof()
        elif fd:
            self._drained.set()

    def process_exited(self) -> None:
        self._exited.set()


def find_program(name: str) -> str | None:
    # A conda environment's programs are not on the PATH of a kernel started from another.
    folders = [*os.get_exec_path(), os.path.dirname(sys.executable)]
    return shutil.which(name, path=os.pathsep.join(filter(os.path.isabs, folders)))


def describe_exit(status: int | None) -> str:
    if status is None:
        return "closed its connection"
    number = -status if status < 0 else status - 128
    if number not in set(signal.Signals):
        return f"exited with status {status}"
    name = signal.Signals(number).name
    return f"was ended by {name}" + (", perhaps for lack of memory" if name == "SIGKILL" else "")
