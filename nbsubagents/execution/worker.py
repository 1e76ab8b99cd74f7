"""The kernel's handle on one agent's Python process."""

import asyncio
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbsubagents.execution.capacity import available_memory
from nbsubagents.execution.child import displays, plots
from nbsubagents.execution.child.recipe.clock import with_grace
from nbsubagents.execution.child.recipe.progress import last_announced
from nbsubagents.execution.child.watching.notes import Look, take_log, well_formed
from nbsubagents.execution.quota import size_of_family
from nbsubagents.execution.sandbox import Place, View
from nbsubagents.processes.process import Broken, Process
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import encodable, one_line

LOAD_SECONDS = 120.0  # to start, to load one variable, or to export
INTERRUPT_SECONDS = 2.0
_REPEAT_SECONDS = 0.25  # between interrupts: one may come too early, or be caught by the code
_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
STATE_LOST = "Variables that you made are gone; the shared ones are loaded afresh."


@dataclass(frozen=True)
class Execution:
    output: str
    failed: bool
    plots: list[bytes] = field(default_factory=list)
    shown: list[Json] = field(default_factory=list)  # not yet validated; see `Shown`
    opened: list[Path] = field(default_factory=list)  # also files looked for and not found
    listed: list[Path] = field(default_factory=list)
    looks: list[Look] = field(default_factory=list)  # all that a replay must check; untrusted
    state_lost: bool = False
    # How many top-level statements ran to their end. None if the code did not compile, or if
    # Python ended.
    completed: int | None = None
    interrupted: bool = False  # it ran past its time limit
    first: bool = False  # nothing had run in this process before
    closed_figures: bool = False  # the code had left some of pyplot's open


@dataclass(frozen=True)
class Export:
    values: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


class Worker:
    """Starts on first use. Calls take turns.

    Cancelling a call returns at once and interrupts its code, so that the variables can still be
    exported. The process is ended only if the code does not give way.
    """

    def __init__(self, place: Place, variables: Mapping[str, Path]) -> None:
        self._place = place
        self._variables = dict(variables)
        self._recorded: dict[str, tuple[str, bytes]] = {}
        self._turn = asyncio.Lock()
        self._process: Process | None = None
        self._view: View | None = None
        self._unloaded: dict[str, Json] = {}  # requests for what the process does not have yet
        self._fatal: dict[str, str] = {}  # variables whose loading ends a process, and how
        self._names: list[str] = []  # the agent's own variables after its last call
        self._untold = ""  # why state was lost, until the agent has been told
        self._used = False  # whether this process has run any code
        self._own_processes = 0  # those of the sandbox, before any code has run
        self._has_threads = False
        self._unwinding: asyncio.Task[None] | None = None  # of a call that was cancelled

    @property
    def started(self) -> bool:
        return self._process is not None

    @property
    def is_alive(self) -> bool:
        return self._process is not None and self._process.status is None

    async def can_idle(self) -> bool:
        """After an export: whether its code has left nothing running, and memory is not short."""
        if self._process is None or not self.is_alive or self._has_threads:
            return False
        count, memory = await asyncio.to_thread(size_of_family, self._process.pid)
        return count <= self._own_processes and memory < available_memory() / 2

    @property
    def names(self) -> list[str]:
        return self._names

    def add(self, name: str, format: str, data: bytes) -> None:
        self._recorded[name] = format, data
        self._unloaded[name] = {"format": format}

    async def share(self, variables: Mapping[str, Path]) -> None:
        """Give a live worker those of these variables that it does not have."""
        new = variables.keys() - self._variables.keys()
        self._variables = dict(variables)
        paths = await asyncio.to_thread(self._place.share, self._variables)
        self._unloaded |= {name: {"path": paths[name]} for name in new}

    async def rebuild(self, steps: list[str], timeout: float) -> Json:
        """Run earlier code in a new process. Gives how the "steps" ended, or just an "error"."""
        await self.close()
        async with self._turn:
            try:
                await self._make_ready()
                process, self._used = self._process, True
                assert process is not None
                only_in = None if self._place.sandboxed else str(self._place.scratch)
                request = {"do": "rebuild", "steps": steps, "seconds": timeout, "only_in": only_in}
                with self._place.outputs_set_aside():
                    async with asyncio.timeout(with_grace(timeout) + INTERRUPT_SECONDS):
                        reply, _ = await process.ask(request)
            except (Broken, TimeoutError) as error:
                await self._end("")
                return {"error": f"Python {str(error) or 'took too long'}."}
            except BaseException:
                await self._end("")
                raise
            process.output.take()
            self._note_names(reply)
            return reply

    async def run(self, code: str, timeout: float) -> Execution:
        """Raises ToolError only if no process can be started."""
        async with self._turn:
            await self._wait_until_unwound()
            try:
                notes = await self._make_ready()
                return await self._execute(code, timeout, notes)
            except BaseException as error:
                if not (self._used and isinstance(error, asyncio.CancelledError)):
                    await self._end("was stopped during an earlier call")
                raise

    async def evaluate(self, expressions: list[str], timeout: float) -> Json:
        """The "values" of expressions among the agent's variables; or just an "error"."""
        async with self._turn:
            await self._wait_until_unwound()
            process = self._process
            if process is None or process.status is not None:
                return {"error": "Python is not running."}
            request = {"do": "evaluate", "expressions": expressions, "seconds": timeout}
            try:
                for name in list(self._unloaded):  # results recorded since the last call
                    await self._load(process, name)
                reply, _ = await self._ask(
                    process, request, with_grace(timeout) + INTERRUPT_SECONDS
                )
            except (Broken, TimeoutError, ToolError) as error:
                cause = str(error) or "took too long"
                await self._end(f"{cause} while evaluating the expressions of your report")
                return {"error": f"Python {cause}.", "piece": last_announced(process.output.take())}
            process.output.take()
            if process.excess:
                return {"error": f"Python was interrupted. {process.excess}."}
            return reply

    async def export(self, cap_bytes: int) -> Export:
        async with self._turn:
            await self._wait_until_unwound()
            if self._process:
                try:
                    async with asyncio.timeout(LOAD_SECONDS):
                        request = {"do": "export", "cap": cap_bytes}
                        reply, blobs = await self._process.ask(request, max_bytes=cap_bytes)
                    self._has_threads = reply.get("threads") != 1
                    return _export(reply, blobs)
                except (Broken, TimeoutError) as error:
                    await self._end(str(error) or "took too long to store its variables")
                except BaseException:
                    await self._end("was stopped")
                    raise
            return Export(skipped=dict.fromkeys(self._names, "it was lost when Python ended"))

    async def close(self) -> None:
        await self._end("")
        await self._wait_until_unwound()
        self._names, self._untold = [], ""

    async def _ask(
        self,
        process: Process,
        request: Json,
        seconds: float,
        blobs: Sequence[bytes] = (),
        max_bytes: int = 0,
    ) -> tuple[Json, list[bytes]]:
        """The reply is read to its end even if this is cancelled, so the process stays usable."""
        asking = asyncio.create_task(process.ask(request, blobs, max_bytes=max_bytes))
        try:
            if not (await asyncio.wait([asking], timeout=seconds))[0]:
                asking.cancel()
                raise TimeoutError
        except asyncio.CancelledError:
            self._unwinding = asyncio.create_task(self._unwind(process, asking))
            raise
        return asking.result()

    async def _unwind(
        self, process: Process, asking: asyncio.Task[tuple[Json, list[bytes]]]
    ) -> None:
        try:
            async with asyncio.timeout(INTERRUPT_SECONDS):
                while not asking.done():
                    process.interrupt()
                    await asyncio.wait([asking], timeout=_REPEAT_SECONDS)
            self._note_names(asking.result()[0])
            process.output.take()
        except (Broken, TimeoutError):
            asking.cancel()
            await self._end("was stopped during an earlier call")

    async def _wait_until_unwound(self) -> None:
        if self._unwinding:
            await asyncio.shield(self._unwinding)
            self._unwinding = None

    def _note_names(self, reply: Json) -> None:
        if isinstance(names := reply.get("names"), list):
            self._names = list(filter(_is_name, names))

    async def _end(self, reason: str) -> None:
        process, self._process = self._process, None
        if process:
            self._untold = reason if self._names else self._untold
            await process.stop()

    async def _make_ready(self) -> list[str]:
        """Have a live process with every variable. Returns what the agent must be told."""
        view = await asyncio.to_thread(self._place.view) if self._place.sandboxed else None
        if self._process and self._process.status is not None:
            excess = self._process.excess
            await self._end(f"ended after your last call{excess and f'. {excess}'}")
        elif view and self._view and not view.hidden <= self._view.hidden:
            await self._end("was restarted to hide a private file that appeared in the project")
        failures: dict[str, str] = {}
        while self._process is None or self._unloaded:
            if self._process is None:
                await self._start(view)
                failures = dict(self._fatal)
            elif failure := await self._load(self._process, name := next(iter(self._unloaded))):
                failures[name] = failure
        return [f"[{name!r} could not be loaded: {why}]" for name, why in failures.items()]

    async def _start(self, view: View | None) -> None:
        paths = await asyncio.to_thread(self._place.share, self._variables)
        launch, request = await asyncio.to_thread(self._place.launch_child, "worker", view)
        self._process = process = await self._place.start(launch, replies=True, can_interrupt=True)
        self._view, self._names, self._used = view, [], False
        wanted = {name: {"path": path} for name, path in paths.items()}
        wanted |= {name: {"format": format} for name, (format, _) in self._recorded.items()}
        self._unloaded = {name: how for name, how in wanted.items() if name not in self._fatal}
        await greet(process, request)
        self._own_processes, _ = await asyncio.to_thread(size_of_family, process.pid)

    async def _load(self, process: Process, name: str) -> str:
        """Why the variable could not be loaded, if so."""
        request = {"do": "load", "name": name, **self._unloaded.pop(name)}
        blobs = [self._recorded[name][1]] if "format" in request else []
        try:
            reply, _ = await self._ask(process, request, LOAD_SECONDS, blobs)
        except (Broken, TimeoutError) as error:
            if self._process is not process:
                raise ToolError("Python was closed.") from None
            self._fatal[name] = f"Python {str(error) or 'took too long'}"
            await self._end(f"ended while loading {name!r}")
            return self._fatal[name]
        return _text(reply.get("error", ""))

    async def _execute(self, code: str, timeout: float, notes: list[str]) -> Execution:
        process = self._process
        assert process is not None
        if restarted := self._untold:
            notes.insert(0, f"[Python {restarted}. {STATE_LOST}]")
        self._untold = ""
        first, self._used = not self._used, True
        limit = f"The code ran past its limit of {timeout:g} s"
        clock = asyncio.get_running_loop()
        alarm = clock.call_later(timeout, process.interrupt)
        try:
            reply, images = await self._ask(
                process,
                {"do": "run", "code": encodable(code)},
                timeout + INTERRUPT_SECONDS,
                max_bytes=displays.MAX_PICTURES * plots.MAX_BYTES,
            )
        except (Broken, TimeoutError) as error:
            await self._end("")
            cause = f"Python {error}" if isinstance(error, Broken) else f"{limit} and was killed"
            output = _join(*notes, process.output.take(), f"[{cause}. {STATE_LOST}]")
            looks = await asyncio.to_thread(lambda: take_log(self._place.scratch))
            return Execution(output, failed=True, looks=looks, state_lost=True)
        finally:
            alarm.cancel()
        late = clock.time() >= alarm.when()
        ending = f"[{limit} and was interrupted. Your variables are kept.]" if late else ""
        self._note_names(reply)
        if process.excess:
            ending = f"[The code was interrupted. {process.excess}. Your variables are kept.]"
        elif excess := await asyncio.to_thread(self._place.measure_scratch):
            ending = _join(ending, f"[{excess.message}.]")
        begun, shown = reply.get("begun"), reply.get("shown")
        locate = self._place.project_paths
        return Execution(
            opened=await asyncio.to_thread(locate, reply.get("opened")),
            listed=await asyncio.to_thread(locate, reply.get("listed"), folders=True),
            looks=well_formed(reply.get("looks")),
            output=_join(*notes, process.output.take(), ending),
            failed=late or reply.get("failed") is not False,
            plots=[png if _is_bounded_png(png) else b"" for png in images[: displays.MAX_PICTURES]],
            shown=shown[: displays.MAX_OUTPUTS] if isinstance(shown, list) else [],
            closed_figures=reply.get("closed_figures") is True,
            state_lost=bool(restarted),
            completed=begun - 1 if isinstance(begun, int) and begun > 0 else None,
            interrupted=late,
            first=first,
        )


async def greet(process: Process, request: Json) -> None:
    """Send a new child its first request. Raises ToolError if it did not come up."""
    try:
        async with asyncio.timeout(LOAD_SECONDS):
            await process.ask(request)
    except (Broken, TimeoutError) as error:
        await process.stop()
        said = one_line(process.output.take().strip().rpartition("\n")[2], 300)
        raise ToolError(f"Python could not start: {said or str(error) or 'timed out'}") from None


def _join(*parts: str) -> str:
    return "\n".join(part.rstrip("\n") for part in parts if part)


def _text(value: object) -> str:
    return encodable(one_line(value, 500)) if isinstance(value, str) else ""


def _is_name(name: Any) -> bool:
    return isinstance(name, str) and name.isidentifier() and len(name) <= 200


def _is_bounded_png(image: bytes) -> bool:
    if not (image.startswith(_PNG_START) and 24 < len(image) <= plots.MAX_BYTES):
        return False
    return all(0 < side <= plots.MAX_PIXELS + 1 for side in struct.unpack_from(">II", image, 16))


def _export(reply: Json, blobs: list[bytes]) -> Export:
    formats, skipped = reply.get("formats"), reply.get("skipped")
    if not (isinstance(formats, dict) and isinstance(skipped, dict) and len(formats) == len(blobs)):
        raise Broken("sent a reply that makes no sense")
    pairs = zip(formats.items(), blobs, strict=True)
    return Export(
        {name: (_text(format), blob) for (name, format), blob in pairs if _is_name(name)},
        {name: _text(reason) for name, reason in list(skipped.items())[:1000] if _is_name(name)},
    )
