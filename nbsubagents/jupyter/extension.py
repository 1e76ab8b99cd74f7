"""Plugging into an IPython shell, and out of it again. Only light modules are imported here."""

import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

from IPython.core import completer
from traitlets import TraitError
from traitlets.config import Config

from nbsubagents.jupyter.display_log import display_log
from nbsubagents.jupyter.magics.literal import protect_briefs
from nbsubagents.jupyter.magics.magics import SubagentMagics
from nbsubagents.runtime.api.subagents import default
from nbsubagents.schema.errors import InputError

# What a launch needs on the user's thread. It is imported once the loading cell has returned.
_FOR_A_LAUNCH = (
    "nbsubagents.jupyter.magics.handlers",
    "nbsubagents.runtime.agent.agent",
    "filelock",
    "cloudpickle",
)
_HEAD_START_SECONDS = 0.05


def load(shell: Any) -> None:
    # One at a time, since IPython keeps a `%config` value even after it was refused.
    for name, value in shell.config.get("Subagents", {}).items():
        try:
            default().update_config(Config(Subagents={name: value}))
        except (InputError, TraitError) as error:
            sys.stderr.write(f"Subagents.{name} is ignored. {error}\n")
    shell.configurables.append(default())
    magics = SubagentMagics(shell)
    shell.register_magics(magics)
    shell.events.register("post_run_cell", magics.failures.after_cell)
    display_log(shell)
    shell.input_transformers_cleanup.insert(0, protect_briefs)
    shell.Completer.magic_arg_matchers.append(_matcher)
    threading.Timer(_HEAD_START_SECONDS, _import_ahead).start()


def unload(shell: Any) -> None:
    """Runs go on, and keep their cards: only the magics go."""
    with suppress(ValueError):
        shell.configurables.remove(default())
        shell.input_transformers_cleanup.remove(protect_briefs)
        shell.Completer.magic_arg_matchers.remove(_matcher)
        magics = shell.magics_manager.registry[SubagentMagics.__name__]
        shell.events.unregister("post_run_cell", magics.failures.after_cell)
    for kind, table in SubagentMagics.magics.items():
        for name in table:
            shell.magics_manager.magics[kind].pop(name, None)


def _import_ahead() -> None:
    for name in _FOR_A_LAUNCH:
        import_module(name)


def _matcher(context: Any) -> Any:
    from nbsubagents.jupyter.magics.completion import complete

    return complete(default(), context)


if hasattr(completer, "context_matcher"):  # from IPython 8.6
    completer.context_matcher(identifier="nbsubagents", priority=100)(_matcher)
