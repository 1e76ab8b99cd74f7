"""Hand a question to a subagent from a notebook cell; get back a report checked by a program.

The names in `__all__`, the magics, the settings and the stored format are public. Everything else
is private.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nbsubagents.definitions.definition import AgentDefinition
    from nbsubagents.files.submissions import submissions
    from nbsubagents.models.keyless.human import HumanModel
    from nbsubagents.models.keyless.scripted import ScriptedModel
    from nbsubagents.runtime.api.batch import Batch
    from nbsubagents.runtime.api.run import Run
    from nbsubagents.runtime.api.subagents import Subagents, preview, spawn, spawn_each
    from nbsubagents.runtime.report.report import Report
    from nbsubagents.schema.errors import InputError, ReplayError, RunError, SubagentsError
    from nbsubagents.schema.judgement import Judgement
    from nbsubagents.schema.report import Actions, Claim, Figure
    from nbsubagents.schema.usage import Usage
    from nbsubagents.tools.user import tool

__version__ = "0.1.0"
__all__ = [
    "Actions",
    "AgentDefinition",
    "Batch",
    "Claim",
    "Figure",
    "HumanModel",
    "InputError",
    "Judgement",
    "ReplayError",
    "Report",
    "Run",
    "RunError",
    "ScriptedModel",
    "Subagents",
    "SubagentsError",
    "Usage",
    "preview",
    "spawn",
    "spawn_each",
    "submissions",
    "tool",
]

# Worker processes import this package too, and must not pay for what they do not use.
_HOMES = {
    "definitions.definition": ("AgentDefinition",),
    "files.submissions": ("submissions",),
    "models.keyless.human": ("HumanModel",),
    "models.keyless.scripted": ("ScriptedModel",),
    "runtime.api.batch": ("Batch",),
    "runtime.report.report": ("Report",),
    "runtime.api.run": ("Run",),
    "runtime.api.subagents": ("Subagents", "preview", "spawn", "spawn_each"),
    "schema.errors": ("InputError", "ReplayError", "RunError", "SubagentsError"),
    "schema.judgement": ("Judgement",),
    "schema.report": ("Actions", "Claim", "Figure"),
    "schema.usage": ("Usage",),
    "tools.user": ("tool",),
}


def __getattr__(name: str) -> Any:
    home = next((module for module, names in _HOMES.items() if name in names), None)
    if home is None:
        raise AttributeError(f"module 'nbsubagents' has no attribute {name!r}")
    if home == "runtime.api.subagents" and "IPython" in sys.modules:
        # Cards and approvals work in a notebook that never runs `%load_ext`.
        import_module("nbsubagents.jupyter.frontend").attach_to_running_shell()
    return getattr(import_module(f"nbsubagents.{home}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def load_ipython_extension(shell: Any) -> None:
    import_module("nbsubagents.jupyter.extension").load(shell)


def unload_ipython_extension(shell: Any) -> None:
    import_module("nbsubagents.jupyter.extension").unload(shell)
