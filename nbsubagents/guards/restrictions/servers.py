"""What Claude Code's settings say about which MCP servers may start."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from nbsubagents.definitions.locations import managed_dir
from nbsubagents.definitions.rule_syntax import fits_stars
from nbsubagents.definitions.settings import (
    McpServer,
    SettingsFile,
    managed_files,
    plugins_only,
    switched_on,
)
from nbsubagents.schema.base import Json


def server_obstacle(files: Sequence[SettingsFile], server: McpServer) -> str | None:
    """The setting that keeps this server from starting, with the file that has it."""
    for file in files:
        if any(_fits(entry, server) for entry in file.objects("deniedMcpServers")):
            return f"deniedMcpServers in {file.label}"
        if server.scope == "project" and server.name in file.strings("disabledMcpjsonServers"):
            return f"disabledMcpjsonServers in {file.label}"
    if server.scope not in ("managed", "plugin") and (locking := plugins_only(files, "mcp")):
        return f"strictPluginOnlyCustomization in {locking.label}"
    managed = managed_files(files)
    # The user may lengthen the administrator's list, unless that is locked. A project never may.
    locked = switched_on(managed, "allowManagedMcpServersOnly")
    own = managed if locked else [file for file in files if file.scope != "project"]
    for group in (own, [file for file in files if file.scope == "project" and not locked]):
        listing = [file for file in group if file.get("allowedMcpServers") is not None]
        entries = [entry for file in listing for entry in file.objects("allowedMcpServers")]
        if listing and not _is_allowed(entries, server):
            return f"allowedMcpServers in {listing[0].label}"
    return None


def has_exclusive_servers() -> bool:
    """Whether an administrator's managed-mcp.json exists. If so, no other server may start."""
    return (managed_dir() / "managed-mcp.json").exists()


def _is_allowed(entries: list[Json], server: McpServer) -> bool:
    # Anyone can give a server any name, so names count only where nothing firmer is listed.
    firm_key = "serverUrl" if "url" in server.config else "serverCommand"
    firm = [entry for entry in entries if firm_key in entry]
    return any(_fits(entry, server) for entry in firm or entries)


def _fits(entry: Json, server: McpServer) -> bool:
    match entry:
        case {"serverName": name}:
            return bool(name == server.name)
        case {"serverCommand": words}:
            return any(
                words == [config.get("command"), *arguments]
                for config in (server.config, server.written)
                if isinstance(arguments := config.get("args") or [], list)
            )
        case {"serverUrl": str(pattern)} if "url" in server.config:
            return _url_fits(pattern, str(server.config["url"]))
    return False


def _url_fits(pattern: str, url: str) -> bool:
    """Match a URL against a pattern, part by part.

    So `https://*.example.com/*` is not met by a path that merely holds that host.
    """
    if pattern == "*":
        return True
    scheme, _, rest = pattern.rpartition("://")
    address, slash, path = rest.partition("/")
    try:
        given = urlsplit(url)
        host, port = (given.hostname or "").rstrip("."), given.port
    except ValueError:
        return False
    usual_port = {"http": 80, "https": 443}.get(given.scheme)
    host = f"[{host}]" if ":" in host else host
    addresses = [f"{host}:{port or usual_port}", *([host] if port in (None, usual_port) else [])]
    paths = [given.path or "/", f"{given.path}?{given.query}"]
    return (
        _glob([given.scheme], scheme.lower() or "*")
        and _glob(addresses, address.lower().rstrip("."))
        and _glob(paths, slash + path or "*")
    )


def _glob(texts: list[str], pattern: str) -> bool:
    return any(fits_stars(text, pattern) for text in texts)
