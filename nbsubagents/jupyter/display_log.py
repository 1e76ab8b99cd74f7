"""Remembers what cells displayed, which a kernel sends to its front end and does not keep."""

from base64 import b64encode
from typing import Any
from weakref import WeakKeyDictionary

Json = dict[str, Any]  # not imported from `schema`, which would slow `%load_ext`

MAX_KEPT = 200  # displays, of which the oldest are forgotten
MAX_KEPT_CHARS = 30_000_000
# HTML and widgets carry random ids, and a table's plain text says what its HTML does.
_KINDS = ("image/png", "image/jpeg", "image/gif", "image/webp", "text/markdown", "text/plain")


class DisplayLog:
    def __init__(self, shell: Any) -> None:
        self._sources = shell.history_manager.input_hist_raw
        self.first_cell = len(self._sources)  # the first that is seen from its start
        self._kept: list[tuple[int, str | None, Json]] = []  # the cell, the display's id, the data

    def __call__(self, message: Json) -> Json:
        """A hook of the kernel's publisher, which sends on whatever this returns."""
        kind, content, cell = message["msg_type"], message["content"], len(self._sources) - 1
        if kind == "clear_output":
            self._kept = [entry for entry in self._kept if entry[0] != cell]
        elif "nbsubagents" not in content.get("metadata", {}):
            self._keep(cell, content, is_update=kind == "update_display_data")
        return message

    def of_cell(self, number: int) -> list[Json]:
        return [data for cell, _, data in self._kept if cell == number]

    def _keep(self, cell: int, content: Json, *, is_update: bool) -> None:
        bundle, name = content.get("data", {}), content.get("transient", {}).get("display_id")
        data = kept_of(bundle)
        if is_update:
            self._kept = [(c, n, data if n == name else old) for c, n, old in self._kept]
        elif data:
            self._kept.append((cell, name, data))
        size = sum(len(text) for *_, kept in self._kept for text in kept.values())
        while len(self._kept) > MAX_KEPT or size > MAX_KEPT_CHARS:
            size -= sum(map(len, self._kept.pop(0)[2].values()))


def kept_of(bundle: Json) -> Json:
    is_card = 'class="nbsubagents' in str(bundle.get("text/html", ""))[:100]
    if is_card or "application/vnd.jupyter.widget-view+json" in bundle:
        return {}
    found = {kind: bundle[kind] for kind in _KINDS if kind in bundle}
    # A picture is bytes until the message is packed.
    return {
        kind: b64encode(value).decode() if isinstance(value, bytes) else str(value)
        for kind, value in found.items()
    }


_logs: WeakKeyDictionary[Any, DisplayLog] = WeakKeyDictionary()


def display_log(shell: Any) -> DisplayLog:
    """The shell's log, which begins when it is first asked for. A terminal displays nothing."""
    if shell not in _logs:
        _logs[shell] = DisplayLog(shell)
        if hasattr(shell.display_pub, "register_hook"):
            shell.display_pub.register_hook(_logs[shell])
    return _logs[shell]
