"""Python runs this as it starts in a child of agent code, so that the child is watched too."""

import contextlib
import importlib
import json
import os
import runpy
import sys
from pathlib import Path


def _start() -> None:
    here = Path(__file__).parent
    sys.path[:] = [entry for entry in sys.path if entry != str(here)]
    prefix, *settings = json.loads(os.environ.get("NBSUBAGENTS_WATCH", '[""]'))
    if prefix == sys.prefix:  # another Python may not be able to run this package
        runpy.run_path(str(here.parents[1] / "__main__.py"))["load_package"]()
        importlib.import_module("nbsubagents.execution.child.watch").start(*settings)
    # This file stands in front of the installation's own, if there is one.
    own = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError:
        sys.modules[__name__] = own


with contextlib.suppress(OSError):
    _start()
