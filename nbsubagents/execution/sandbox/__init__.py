"""Confine agent code: it may read the project, write a scratch folder, and nothing else.

`place` works out what code may read, and a `Sandbox` enforces that with what the system offers.
To add one, subclass `base.Sandbox` and list it in `choice.SANDBOXES`. It is used only on a machine
where it passes `self_test`.
"""

from nbsubagents.execution.sandbox.choice import SandboxStatus, sandbox_status
from nbsubagents.execution.sandbox.place import Place
from nbsubagents.execution.sandbox.view import View

__all__ = ["Place", "SandboxStatus", "View", "sandbox_status"]
