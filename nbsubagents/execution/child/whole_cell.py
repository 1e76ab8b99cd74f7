"""Runs the text of a notebook cell through IPython, so that magics and `await` work in it."""

import contextlib
import importlib
import io
import subprocess
import sys
import tempfile
import traceback
import types
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from nbsubagents.execution.child import cells
from nbsubagents.execution.child.recipe.clock import Late

MAX_PRINTED = 1500


class _Shell(InteractiveShell):
    """It has no windows, and prints no tracebacks. A shell command that fails is an error."""

    def enable_gui(self, gui: object = None) -> None:
        pass

    def showtraceback(self, *_args: object, **_keywords: object) -> None:
        pass

    def system(self, cmd: str) -> None:
        command = self.var_expand(cmd, depth=1)  # type: ignore[no-untyped-call,unused-ignore]
        ended = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
        print(ended.stdout + ended.stderr, end="")
        ended.check_returncode()


def run_cell(source: str, leftovers: list[str], submodules: list[str]) -> list[str]:
    """The error that ended the cell, or an empty string, and the end of what it printed."""
    main, printed = sys.modules["__main__"], io.StringIO()
    _share_globals(vars(main))
    for name in leftovers:
        vars(main).pop(name, None)
    for name in submodules:
        importlib.import_module(name)
    config = Config(HistoryManager={"enabled": False})
    with tempfile.TemporaryDirectory() as folder:
        shell = _Shell.instance(user_module=main, ipython_dir=folder, config=config)
        vars(shell.displayhook)["write_output_prompt"] = lambda: None
        with contextlib.redirect_stdout(printed):
            result = shell.run_cell(source)  # type: ignore[no-untyped-call,unused-ignore]
    error = result.error_before_exec or result.error_in_exec
    if isinstance(error, Late):
        raise error
    shown = cells.without_paths(printed.getvalue().strip("\n"))
    shown = shown if len(shown) <= MAX_PRINTED else f"…{shown[-MAX_PRINTED:]}"
    return ["" if error is None else _explain(error), shown]


def _share_globals(namespace: dict[str, Any]) -> None:
    """A copied function has globals of its own. In the notebook, it sees what the cell assigns."""
    for name, old in list(namespace.items()):
        if isinstance(old, types.FunctionType) and old.__globals__.get("__name__") == "__main__":
            for key, value in list(old.__globals__.items()):
                namespace.setdefault(key, value)
            new = types.FunctionType(
                old.__code__, namespace, old.__name__, old.__defaults__, old.__closure__
            )
            new.__kwdefaults__, new.__dict__ = old.__kwdefaults__, old.__dict__
            namespace[name] = new


def _explain(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = next((frame for frame in frames if frame.filename.startswith("<ipython-input")), None)
    return (f"Line {own.lineno}: " if own else "") + cells.summarise(error)
