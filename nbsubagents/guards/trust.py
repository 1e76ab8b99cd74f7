"""What the user has agreed to in a project's own files. It is stored outside the project."""

import hashlib
import json
import shlex
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.definitions.settings import (
    McpServer,
    SettingsFile,
    expand_server,
    load_mcp_servers,
)
from nbsubagents.guards.hook_config import Hook, agent_hooks, settings_hooks
from nbsubagents.guards.shell.scripts import MISSING, script_digests
from nbsubagents.schema.errors import SubagentsError

HOW_TO_TRUST = "Review and accept it with `%agents trust`."
ALLOW_READ = "sandbox.filesystem.allowRead"
_LOOSENING = {
    ALLOW_READ: "let agents read, in spite of denyRead,",
    "allow": "allow",
    "additionalDirectories": "open the folder",
    "defaultMode": "start in the mode",
}


def trust_folder() -> Path:
    import platformdirs

    return platformdirs.user_state_path("nbsubagents", appauthor=False) / "trust"


@dataclass(frozen=True)
class _Request:
    """One thing that a project asks for. Any change to it gives another digest."""

    lines: list[str]
    digest: str


class Trust:
    """Nothing is read until a project's content is asked about."""

    def __init__(
        self,
        root: Path,
        settings: Sequence[SettingsFile],
        project_definitions: Iterable[AgentDefinition],
        sources: Collection[str] = ("project",),
    ) -> None:
        self.root = root
        self._settings = [file for file in settings if file.scope == "project"]
        self._definitions = [each for each in project_definitions if each.scope == "project"]
        self._sources = {"project"} & set(sources)

    def pending(self) -> list[str]:
        """What `grant` would newly trust, in words."""
        waiting = (request for request in self._requests if request.digest not in self._granted)
        return [_visible(line) for request in waiting for line in request.lines]

    def grant(self) -> None:
        """Trust the project as `pending` saw it, in place of any earlier version."""
        digests = {request.digest for request in self._requests}
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with tempfile.NamedTemporaryFile("w", dir=self._file.parent, delete=False) as draft:
                draft.write("\n".join(sorted(digests)))
            Path(draft.name).replace(self._file)
        except OSError as error:
            raise SubagentsError(f"Cannot store the trust: {error}.") from None
        self._granted = digests

    def revoke(self) -> None:
        self._file.unlink(missing_ok=True)
        self._granted = set()

    def allows_setting(self, file: SettingsFile, key: str) -> bool:
        """Whether `permissions[key]`, or `ALLOW_READ`, of a settings file may loosen anything."""
        return file.scope != "project" or _setting(file, key).digest in self._granted

    def allows_hooks(self, hooks: Sequence[Hook]) -> bool:
        """Whether the hooks of one project file may run."""
        return self._hooks(hooks).digest in self._granted

    def allows_server(self, server: McpServer) -> bool:
        return server.scope != "project" or self._server(server).digest in self._granted

    @cached_property
    def _file(self) -> Path:
        return trust_folder() / _sha256(str(self.root))

    @cached_property
    def _granted(self) -> set[str]:
        try:
            return set(self._file.read_text(encoding="ascii", errors="replace").split())
        except OSError:
            return set()

    @cached_property
    def _requests(self) -> list[_Request]:
        requests = [_setting(file, key) for file in self._settings for key in _LOOSENING]
        requests += [self._hooks(settings_hooks(file).hooks) for file in self._settings]
        requests += [self._hooks(agent_hooks(each).hooks) for each in self._definitions]
        requests += map(self._server, self._servers())
        return [request for request in requests if request.lines]

    def _servers(self) -> Iterator[McpServer]:
        yield from load_mcp_servers(self.root, self._sources).values()
        for definition in self._definitions:
            for entry in definition.mcp_servers:
                if isinstance(entry, dict):
                    yield from (expand_server(*named, "project") for named in entry.items())

    def _hooks(self, hooks: Sequence[Hook]) -> _Request:
        scripts = [hook.scripts(self.root, self.root) for hook in hooks]
        lines = [
            f"{hook.origin}: on {hook.event}, run {hook.command}{_covering(digests)}"
            for hook, digests in zip(hooks, scripts, strict=True)
        ]
        return _Request(lines, _sha256([[(h.origin, h.event, h.written) for h in hooks], scripts]))

    def _server(self, server: McpServer) -> _Request:
        written = server.written or server.config
        arguments = written.get("args")
        words = [written.get("command", ""), *(arguments if isinstance(arguments, list) else [])]
        scripts = script_digests(shlex.join(map(str, words)), self.root, self.root)
        shown = json.dumps(written, ensure_ascii=False, default=str)
        line = f"MCP server {server.name}: {shown}{_covering(scripts)}"
        return _Request([line], _sha256([server.name, shown, scripts]))


def _setting(file: SettingsFile, key: str) -> _Request:
    if key == "defaultMode":
        values = [mode] if (mode := file.permissions.get(key)) else []
    else:
        values = file.strings(key) if key == ALLOW_READ else file.permission_list(key)
    lines = [f"{file.label}: {_LOOSENING[key]} {value}" for value in values]
    return _Request(lines, _sha256(lines))


def _covering(scripts: dict[str, str]) -> str:
    present = [name for name, digest in scripts.items() if digest != MISSING]
    return f" (with {', '.join(present)} as it is now)" if present else ""


def _visible(line: str) -> str:
    """Control characters could hide part of a command from the person who reviews it."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)


def _sha256(value: object) -> str:
    # Not the quick hash used elsewhere: a stranger writes this content.
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()
