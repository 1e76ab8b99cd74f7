"""Which model an agent runs on, and why."""

import inspect
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.models import credentials, names
from nbsubagents.models.base import Model
from nbsubagents.models.endpoint import Endpoint
from nbsubagents.models.endpoint_model import EndpointModel
from nbsubagents.models.keyless.human import HumanModel
from nbsubagents.models.local.model import LocalModel, find_weights
from nbsubagents.models.prices import Price, own_price
from nbsubagents.runtime.base.resources import Resources
from nbsubagents.schema.errors import InputError

_VARIABLE = "CLAUDE_CODE_SUBAGENT_MODEL"
_SIZES = ("context_window", "max_output_tokens")
_FREE = {"input": 0, "output": 0}


@dataclass(frozen=True)
class Choice:
    model: Model
    reason: str
    given: str | Model  # what would choose it again


class ModelChooser:
    def __init__(self, resources: Resources, *, can_ask: bool) -> None:
        self._resources = resources
        self._settings = resources.settings
        self._can_ask = can_ask
        self._built: dict[str, Model] = {}

    def choose(self, asked: object, definition: AgentDefinition, parent: Choice | None) -> Choice:
        """`asked` is the user's flag or, for a child, the input of the Agent call."""
        if not isinstance(asked, str | Model | None):
            raise InputError(f"`model` must be a name, a ScriptedModel or a HumanModel: {asked!r}.")
        if asked and asked != "inherit" and parent is None:
            return self._choice(asked, "your choice")
        inherited = parent.given if parent else self._settings.model
        given, reason = inherited, "as its parent" if parent else "the setting"
        for wanted, source in (
            (asked, "its parent's choice"),
            (definition.model, "its definition"),
            (os.environ.get(_VARIABLE), _VARIABLE),
        ):
            if wanted:
                if wanted != "inherit" and self._may_leave(inherited, wanted):
                    given, reason = wanted, source
                elif wanted != "inherit" and self._is_private(inherited):
                    reason += f"; not {wanted!r}, which `endpoints` does not list"
                break
        is_explore = definition.name == "Explore" and definition.scope == "built-in"
        too_dear = isinstance(given, str) and names.family(given) == "fable"
        if is_explore and too_dear and self._may_leave(given, "opus"):
            given, reason = "opus", "Explore runs on Opus at most"
        return self._choice(given, reason)

    def own_rules(self, asked: object) -> tuple[str, ...]:
        """The allow rules of the script that a launch plays. No agent of its tree can leave it."""
        given = asked if asked and asked != "inherit" else self._settings.model
        model = self._stand_in(given) or given
        return model.allow if isinstance(model, Model) else ()

    def _stand_in(self, given: object) -> Model | None:
        """What plays the turns of a person who cannot be asked."""
        if self._can_ask:
            return None
        if isinstance(given, HumanModel):
            return given.stand_in
        usual = self._settings.model
        is_script = isinstance(usual, Model) and usual.driver == "scripted"
        return usual if given == "human" and is_script else None

    def _may_leave(self, inherited: str | Model, wanted: str | Model) -> bool:
        """A file or an agent cannot move work from a keyless or private model to a hosted one."""
        if isinstance(inherited, Model) or inherited == "human":
            return False
        return not self._is_private(inherited) or self._is_private(wanted)

    def _is_private(self, model: str | Model) -> bool:
        return model == "local" or (isinstance(model, str) and self._listed_as(model) is not None)

    def _listed_as(self, given: str) -> str | None:
        """Its key in `endpoints`. An alias and the id that it stands for are one model."""
        listed, wanted = self._settings.endpoints, names.expand(given)
        same = (key for key in listed if isinstance(key, str) and names.expand(key) == wanted)
        return given if given in listed else next(same, None)

    def _choice(self, given: str | Model, reason: str) -> Choice:
        if isinstance(given, str):
            given = self._listed_as(given) or given  # a resumed run finds its endpoint by this
            if given not in self._built:
                self._built[given] = self._sized(self._build(given), given)
        model = self._built[given] if isinstance(given, str) else given
        if stand_in := self._stand_in(given):
            return Choice(stand_in, "standing in for you, as nobody can be asked", given)
        return Choice(model, reason, given)

    def _build(self, given: str) -> Model:
        if given == "human":
            return HumanModel()
        connections = self._resources.connections
        if given in self._settings.endpoints:
            name, endpoint = _listed_endpoint(given, self._settings.endpoints[given])
        elif given == "local":
            weights = find_weights(self._settings.local_model)
            price = self._own_price(given) or own_price(given, _FREE)
            return LocalModel(weights, self._resources.llamas.get, connections, price)
        else:
            endpoint = self.default_endpoint()
            name = names.resolve(given, own_endpoint=endpoint.is_own)
        return EndpointModel(name, endpoint, connections, self._own_price(given, name))

    def _sized(self, model: Model, given: str) -> Model:
        entry = self._settings.endpoints.get(given)
        sizes = entry if isinstance(entry, Mapping) else {}
        model.context_window = sizes.get("context_window")
        model.max_output_tokens = sizes.get("max_output_tokens") or self._settings.max_output_tokens
        return model

    def _own_price(self, *known_as: str) -> Price | None:
        prices = self._settings.prices
        wanted = map(names.expand, known_as)
        keys = (key for name in wanted for key in prices if name == names.expand(str(key)))
        return next((own_price(key, prices[key]) for key in keys), None)

    def endpoint_of(self, given: str | Model) -> Endpoint | None:
        """Where this model's requests go. A script, a person and "local" have no endpoint."""
        if not isinstance(given, str) or given == "human":
            return None
        if key := self._listed_as(given):
            return _listed_endpoint(key, self._settings.endpoints[key])[1]
        return None if given == "local" else self.default_endpoint()

    def default_endpoint(self) -> Endpoint:
        if self._settings.client is not None:
            return Endpoint(client=_checked_client("client", self._settings.client))
        url = self._settings.base_url or os.environ.get("ANTHROPIC_BASE_URL")
        key = credentials.login_key() or os.environ.get("ANTHROPIC_API_KEY")
        return Endpoint(_checked_url("base_url", url) if url else None, key or None)


def _listed_endpoint(key: str, entry: Any) -> tuple[str, Endpoint]:
    setting = f"endpoints[{key!r}]"
    if not isinstance(entry, Mapping):
        entry = {"base_url" if isinstance(entry, str) else "client": entry}
    if extra := entry.keys() - {"base_url", "api_key", "model", "client", *_SIZES}:
        raise InputError(f"{setting} has the unknown key {extra.pop()!r}.")
    if not all(isinstance(entry.get(field), str | None) for field in ("model", "api_key")):
        raise InputError(f"In {setting}, 'model' and 'api_key' must be strings.")
    for field in _SIZES:
        if (size := entry.get(field)) is not None and (type(size) is not int or size < 1):
            raise InputError(f"In {setting}, {field!r} must be a number of tokens; got {size!r}.")
    name = entry.get("model") or names.expand(key)
    if "client" in entry:
        return name, Endpoint(client=_checked_client(setting, entry["client"]))
    url = _checked_url(setting, entry.get("base_url"))
    credentials.protect(entry.get("api_key"))
    # The user's Anthropic key goes to no other server unless they hand it over here.
    placeholder = "none" if Endpoint(url).is_own else credentials.login_key()
    return name, Endpoint(url, entry.get("api_key") or placeholder)


def _checked_url(setting: str, url: object) -> str:
    with suppress(ValueError):  # a port or an address that is none
        parts = urlsplit(str(url))
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            # Servers document their address with /v1, which the SDK adds itself.
            return str(url).rstrip("/").removesuffix("/v1")
    raise InputError(f"{setting} needs a URL that starts with http:// or https://.")


def _checked_client(setting: str, client: object) -> object:
    if not hasattr(client, "messages") or not inspect.iscoroutinefunction(
        getattr(client, "close", None)
    ):
        raise InputError(f"{setting} must be an async client, such as anthropic.AsyncAnthropic().")
    return client
