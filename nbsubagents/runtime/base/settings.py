"""The settings: keywords of `Subagents(...)`, and `%config Subagents.name = value`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import traitlets as t
from traitlets.config import Config, Configurable
from traitlets.config.loader import DeferredConfig, LazyConfigValue

from nbsubagents.files.scope import repository_top
from nbsubagents.models import credentials
from nbsubagents.models.names import DEFAULT_WEIGHTS
from nbsubagents.schema.errors import InputError, unknown

_FROM_ENVIRONMENT = {
    "max_concurrent": "CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS",
    "max_depth": "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH",
    "max_spawns": "CLAUDE_CODE_MAX_SUBAGENTS_PER_SESSION",
}
_REPLAY_MODES = ["auto", "only", "off"]
_CONNECTIONS = ("client", "cluster", "endpoints")

if TYPE_CHECKING:
    _PathTrait = t.TraitType[Path, Any]
    _ListTrait = t.TraitType[list[Any], Any]
else:  # Colab's traitlets takes no type arguments.
    _PathTrait = _ListTrait = t.TraitType


def _folder(setting: str | None, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{setting} must be the path of a folder; got {value!r}.")
    path = Path(value).expanduser().resolve()
    if not path.is_dir():
        raise InputError(f"{setting}: {value} is not a folder.")
    return path


class _Root(_PathTrait):
    """Until it is set, it follows the working directory."""

    default_value = None

    def validate(self, obj: object, value: object) -> Path:
        return _folder(self.name, value)

    def get(self, obj: t.HasTraits, cls: type[Any] | None = None) -> Path:
        return super().get(obj, cls) or repository_top(Path.cwd())


class _Several(_ListTrait):
    """A list of strings, or of folders; one on its own is taken as a list of one."""

    def __init__(self, *initial: str, folders: bool = False, help: str) -> None:
        super().__init__(help=help, config=True)
        self._initial = initial
        self._folders = folders

    def make_dynamic_default(self) -> list[str]:
        return list(self._initial)

    def validate(self, obj: object, value: object) -> list[Any]:
        items = list(value) if isinstance(value, list | tuple | set) else [value]
        if self._folders:
            return [_folder(self.name, item) for item in items]
        for item in items:
            if not isinstance(item, str):
                raise InputError(f"{self.name} must be a list of strings; got {item!r}.")
            if self._initial and item not in self._initial:
                raise InputError(unknown("source", item, self._initial))
        return items


class Settings(Configurable):
    root = _Root(
        allow_none=True,
        help="The project: what tools may see, and where runs are stored. "
        "By default the git top level, else the working directory.",
    ).tag(config=True)
    additional_dirs = _Several(folders=True, help="Other folders that tools may see.")
    sources = _Several(
        "managed", "project", "user", help="Where definitions, instructions and rules come from."
    )
    plugin_dirs = _Several(folders=True, help="Claude Code plugins to take agents and skills from.")

    model = t.Any(
        "sonnet",
        help="An alias, a model id, 'local', 'human', or a ScriptedModel or HumanModel.",
    ).tag(config=True)
    default_agent = t.Unicode("general-purpose", help="The type used when none is named.").tag(
        config=True
    )
    base_url = t.Unicode(None, allow_none=True, help="The URL of a Messages API server.").tag(
        config=True
    )
    client = t.Any(None, help="Any of the anthropic SDK's async clients.").tag(config=True)
    endpoints = t.Dict(
        help="By model name: a URL, a client, or a dict with 'base_url', 'api_key', 'model', "
        "'context_window' and 'max_output_tokens'."
    ).tag(config=True)
    local_model = t.Any(
        DEFAULT_WEIGHTS, help="For the model 'local': a GGUF file or a hub model."
    ).tag(config=True)
    max_output_tokens = t.Int(
        None, min=1, allow_none=True, help="The longest reply, with its thinking, in tokens."
    ).tag(config=True)
    prices = t.Dict(
        help="By model name: dollars per million tokens, as {'input': 2, 'output': 10}."
    ).tag(config=True)

    permission_mode = t.Unicode("default", help="What runs without asking.").tag(config=True)
    allow = _Several(help="Rules for calls that run without asking.")
    ask = _Several(help="Rules for calls that always ask.")
    deny = _Several(help="Rules for calls that never run.")

    max_concurrent = t.Int(20, min=1, help="Model calls in flight.").tag(config=True)
    max_depth = t.Int(2, min=1, max=20, help="Layers of agents; 1 forbids delegation.").tag(
        config=True
    )
    max_spawns = t.Int(200, min=0, help="Launches by agents, per kernel.").tag(config=True)
    max_workers = t.Int(
        None, min=1, allow_none=True, help="Python workers at once. By default sized from memory."
    ).tag(config=True)
    max_memory_gb = t.Float(
        None,
        min=0.001,
        allow_none=True,
        help="Memory for one agent's code. By default three quarters of what is free.",
    ).tag(config=True)
    max_scratch_gb = t.Float(
        None,
        min=0.001,
        allow_none=True,
        help="Disk space for one agent's scratch folder. By default half of what is free.",
    ).tag(config=True)
    python_timeout = t.Float(
        120, min=1, max=1e6, help="Seconds for one Python call, and for one rerun of a recipe."
    ).tag(config=True)
    max_turns = t.Int(50, min=1, help="Model calls per agent.").tag(config=True)
    budget = t.Float(None, min=0, allow_none=True, help="Dollars per launch.").tag(config=True)
    token_budget = t.Int(10_000_000, min=1, allow_none=True, help="Tokens per launch.").tag(
        config=True
    )

    replay = t.Enum(
        _REPLAY_MODES, "auto", help="'only' never calls a model; 'off' never replays."
    ).tag(config=True)
    cluster = t.Any(None, help="A distributed.Client, for `isolation: remote`.").tag(config=True)

    def __init__(self, **settings: Any) -> None:
        known = self.class_trait_names(config=True)
        for name in settings.keys() - {*known, "config", "parent"}:
            raise InputError(unknown("setting", name, known))
        self._chosen: set[str] = set()
        try:
            super().__init__(**settings)
        except t.TraitError as error:
            raise InputError(str(error)) from None

    def update_config(self, config: Config) -> None:
        """`%config` calls this. traitlets would copy each value, and a client cannot be copied."""
        own = self._find_my_config(config)
        for name in _CONNECTIONS:
            if name in own and not isinstance(own[name], LazyConfigValue | DeferredConfig):
                setattr(self, name, own.pop(name))
        super().update_config(Config({type(self).__name__: own}))

    @t.default("max_concurrent")
    def _default_max_concurrent(self) -> int:
        return _number_from_environment("max_concurrent", 20)

    @t.default("max_depth")
    def _default_max_depth(self) -> int:
        return _number_from_environment("max_depth", 2)

    @t.default("max_spawns")
    def _default_max_spawns(self) -> int:
        return _number_from_environment("max_spawns", 200)

    @t.default("replay")
    def _default_replay(self) -> str:
        mode = os.environ.get("NBSUBAGENTS_REPLAY", "").strip().lower() or "auto"
        if mode not in _REPLAY_MODES:
            raise InputError(unknown("NBSUBAGENTS_REPLAY value", mode, _REPLAY_MODES))
        return mode

    @t.validate("model")
    def _check_model(self, proposal: Any) -> Any:
        if not isinstance(model := proposal["value"], str):
            from nbsubagents.models.base import Model

            if not isinstance(model, Model):
                raise InputError(
                    f"model must be a name, a ScriptedModel or a HumanModel: {model!r}."
                )
        return model

    @t.validate("client", "endpoints")
    def _protect_keys(self, proposal: Any) -> Any:
        """A brief is recorded before any connection is made, so its keys must be known by then."""
        value = proposal["value"]
        for entry in value.values() if isinstance(value, dict) else [value]:
            for field in ("api_key", "auth_token"):
                is_dict = isinstance(entry, dict)
                credentials.protect(entry.get(field) if is_dict else getattr(entry, field, None))
        return value

    @t.validate("permission_mode", "default_agent")
    def _note_choice(self, proposal: Any) -> Any:
        """A value that the user set beats .claude/settings.json, even if it equals the default."""
        self._chosen.add(proposal["trait"].name)
        return proposal["value"]

    def if_chosen(self, name: str) -> str | None:
        """The value of `permission_mode` or `default_agent` if the user set it, and else None."""
        return getattr(self, name) if name in self._chosen else None


def _number_from_environment(setting: str, default: int) -> int:
    variable = _FROM_ENVIRONMENT[setting]
    text = os.environ.get(variable, "").strip()
    if text and (not text.isdecimal() or (int(text) == 0 and setting != "max_spawns")):
        raise InputError(f"{variable} must be a positive whole number; got {text!r}.")
    return int(text) if text else default
