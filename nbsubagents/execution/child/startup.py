"""What a worker and a claim server both do first."""

import contextlib
import os
import sys
import warnings
from typing import Any

from nbsubagents.execution.child import watch
from nbsubagents.execution.child.cells import format_warning
from nbsubagents.execution.child.displays import displays
from nbsubagents.execution.child.hooks import after_import
from nbsubagents.processes.wire import Message


def prepare(settings: Message) -> None:
    sys.path[:] = settings["path"]
    sys.argv[:] = [""]
    warnings.formatwarning = format_warning
    after_import("pandas", _widen_tables)
    displays.install()
    watch.start(settings["watched"], settings["unwatched"], settings["writable"][0])


def make_output_folder() -> None:
    """Before each piece of code, since earlier code may have removed it."""
    with contextlib.suppress(OSError, KeyError):
        os.makedirs(os.environ["OUTPUT_DIR"], exist_ok=True)


def _widen_tables(pandas: Any) -> None:
    """Make pandas print wide tables. With no terminal to measure, it would hide most columns."""
    pandas.set_option("display.width", 200, "display.max_columns", 50)
