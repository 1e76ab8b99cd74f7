"""What Claude Code's settings say about which models may run, where, and at what effort."""

import re
from collections.abc import Iterator, Sequence

from nbsubagents.definitions.setting_keys import EFFORTS
from nbsubagents.definitions.settings import SettingsFile, managed_files
from nbsubagents.models.base import Model
from nbsubagents.models.endpoint import Endpoint
from nbsubagents.models.local.model import LocalModel
from nbsubagents.models.names import NEWEST, family

_DEFAULT_EFFORT = "high"  # the most that the API applies to a request that names none
# A word in the name of the SDK's client class, and the provider's name in `allowedProviders`.
_CLOUDS = {
    "Mantle": "mantle",
    "Bedrock": "bedrock",
    "Vertex": "vertex",
    "Foundry": "foundry",
    "AWS": "anthropicAws",
}


def model_refusals(
    files: Sequence[SettingsFile], model: Model, effort: str | None
) -> Iterator[str]:
    """Give the reasons why this model may not be called. Scripts and people are always allowed."""
    if model.driver != "api":
        return
    name = "local" if isinstance(model, LocalModel) else model.name
    yield from _by_name(files, name)
    if endpoint := model.endpoint:
        yield from _by_effort(files, name, effort)
        yield from _by_provider(managed_files(files), endpoint)


def _by_name(files: Sequence[SettingsFile], name: str) -> Iterator[str]:
    managed = managed_files(files)
    exact = any(file.get("availableModelsMatch") == "exact" for file in managed)
    # Each scope's list must admit the model, so that a project cannot lengthen the user's.
    for scope in ("managed", "user", "project"):
        listing = [f for f in files if f.scope == scope and f.get("availableModels") is not None]
        entries = [entry for file in listing for entry in file.strings("availableModels")]
        if listing and not _is_available(name, entries, exact):
            yield (
                f"{listing[0].label}: availableModels does not allow the model {name!r}. "
                f"It lists {', '.join(entries) or 'no model'}. Choose one with --model."
            )
    for file in managed:
        if any(_covers(entry, name, exact=False) for entry in file.strings("deniedModels")):
            yield f"{file.label}: deniedModels forbids the model {name!r}."


def _is_available(name: str, entries: list[str], exact: bool) -> bool:
    # Naming a version of a family takes the place of the family's alias.
    versions = [entry for entry in entries if _plain(entry) not in NEWEST]
    if (line := family(name.lower())) and any(family(_plain(each)) == line for each in versions):
        entries = versions
    return any(_covers(entry, name, exact=exact) for entry in entries)


def _covers(entry: str, name: str, *, exact: bool) -> bool:
    entry, name = _plain(entry), _plain(name)
    if entry in NEWEST:
        return family(name) == entry
    return name == entry or (not exact and name.startswith(f"{entry}-"))


def _plain(model: str) -> str:
    """Reduce a model's id to its family and version.

    `us.anthropic.claude-haiku-4-5-20251001-v1:0` and `claude-haiku-4.5` both give `haiku-4-5`.
    """
    model = model.strip().lower().removesuffix("[1m]").rpartition("claude-")[2]
    return re.sub(r"([-@]\d{8})?(-v\d+(:\d+)?)?$", "", model).replace(".", "-")


def _by_effort(files: Sequence[SettingsFile], name: str, effort: str | None) -> Iterator[str]:
    for file in files:
        own_caps = [
            entry["maxEffortLevel"]
            for model, entry in (file.get("modelSettings") or {}).items()
            if "maxEffortLevel" in entry and _covers(model, name, exact=True)
        ]
        cap = own_caps[0] if own_caps else file.get("maxEffortLevel")
        if cap and EFFORTS.index(effort or _DEFAULT_EFFORT) > EFFORTS.index(cap):
            yield (
                f"{file.label}: maxEffortLevel allows at most {cap!r}. "
                f"Pass --effort {cap}, or write `effort: {cap}` in the agent file."
            )


def _by_provider(managed: Sequence[SettingsFile], endpoint: Endpoint) -> Iterator[str]:
    provider, url = _provider(endpoint)
    pinned = [_bare_url(file.get("env.ANTHROPIC_BASE_URL")) for file in managed]
    for file in managed:
        if file.get("allowedProviders") is not None:
            if provider not in file.strings("allowedProviders"):
                yield f"{file.label}: allowedProviders does not list {provider!r}."
            elif provider == "customEndpoint" and url not in pinned:
                yield (
                    f"{file.label}: allowedProviders admits only the server that the managed "
                    f"env.ANTHROPIC_BASE_URL names, and this run would use {endpoint!r}."
                )
        for key in ("forceLoginOrgUUID", "forceLoginGatewayUrl", "forceLoginMethod"):
            # An API key is a Console credential, but nothing here can tell whose it is.
            if provider == "anthropic" and file.get(key) and file.get(key) != "console":
                yield f"{file.label}: {key} requires a sign-in that only Claude Code can make."


def _provider(endpoint: Endpoint) -> tuple[str, str]:
    """The endpoint's name in `allowedProviders`, and its URL."""
    classes = " ".join(kind.__name__ for kind in type(endpoint.client).__mro__)
    url = _bare_url(getattr(endpoint.client, "base_url", endpoint.base_url))
    direct = "customEndpoint" if Endpoint(url or None).is_own else "anthropic"
    return next((name for word, name in _CLOUDS.items() if word in classes), direct), url


def _bare_url(url: object) -> str:
    return str(url or "").rstrip("/").removesuffix("/v1")
