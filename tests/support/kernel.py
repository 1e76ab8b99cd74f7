"""A real kernel, driven cell by cell as a front end drives it."""

import json
import sys
import tempfile
import threading
from dataclasses import dataclass, field
from uuid import uuid4

from jupyter_client.manager import KernelManager
from traitlets.config import Config


def own_sockets():
    """Settings that put one kernel on Unix sockets, where there are any.

    Jupyter picks TCP ports before the kernel binds them, so a parallel test can take one first.
    """
    if sys.platform == "win32":
        return Config()
    address = f"{tempfile.gettempdir()}/kernel-{uuid4().hex[:12]}"
    return Config(KernelManager={"transport": "ipc", "ip": address})


@dataclass
class Cell:
    status: str = ""
    error: str = ""  # the traceback as the user sees it
    printed: str = ""
    shown: list = field(default_factory=list)  # the bundles, each as it was last updated
    prompts: list = field(default_factory=list)
    payload: list = field(default_factory=list)

    @property
    def text(self):
        return self.printed + "\n".join(bundle.get("text/plain", "") for bundle in self.shown)


class Kernel:
    def __init__(self, cwd):
        self.manager = KernelManager(config=own_sockets())
        self.manager.start_kernel(cwd=str(cwd), stderr=sys.__stderr__)
        self.client = self.manager.client()
        self.client.start_channels()
        try:
            self.client.wait_for_ready(timeout=60)
        except RuntimeError:
            self.close()
            raise
        self._displays = {}

    def run(self, source, *, answers=None, meanwhile=None, cell_id=None):
        """With `answers` the front end can be asked; without, it is headless."""
        cell = Cell()
        self.client.session.metadata = {"cellId": cell_id} if cell_id else {}

        def answer(message):
            cell.prompts.append(message["content"])
            self.client.input(answers.pop(0))

        if meanwhile:
            threading.Thread(target=meanwhile, daemon=True).start()
        reply = self.client.execute_interactive(
            source,
            allow_stdin=answers is not None,
            stop_on_error=False,
            timeout=240,
            output_hook=lambda message: self._collect(cell, message),
            stdin_hook=answer,
        )["content"]
        cell.status, cell.payload = reply["status"], reply.get("payload", [])
        return cell

    def ok(self, source, **options):
        cell = self.run(source, **options)
        assert cell.status == "ok", cell.error or cell.printed
        return cell

    def value(self, expression):
        return json.loads(self.ok(f"import json; print(json.dumps({expression}))").printed)

    def _collect(self, cell, message):
        kind, content = message["msg_type"], message["content"]
        display_id = content.get("transient", {}).get("display_id")
        if kind == "stream":
            cell.printed += content["text"]
        elif kind == "error":
            cell.error = "\n".join(content["traceback"])
        elif kind in ("display_data", "execute_result"):
            cell.shown.append(content["data"])
            self._displays[display_id] = content["data"]
        elif kind == "update_display_data":
            self._displays[display_id].clear()
            self._displays[display_id].update(content["data"])

    def complete(self, source):
        content = self.client.complete(source, reply=True, timeout=30)["content"]
        return [source[: content["cursor_start"]] + match for match in content["matches"]]

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)
