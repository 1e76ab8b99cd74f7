"""Start a child: `python -P __main__.py [ARGUMENTS] worker|server|confine`."""

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any


def defer_package(folder: Path) -> None:
    """Make the package importable, but run its `__init__` only if the user's code needs it."""
    spec = importlib.util.spec_from_file_location(folder.name, folder / "__init__.py")
    assert spec is not None
    package = sys.modules[folder.name] = importlib.util.module_from_spec(spec)

    def initialise(name: str) -> Any:
        if name.startswith("__") and name not in ("__all__", "__version__"):
            raise AttributeError(name)
        del vars(package)["__getattr__"]
        assert spec.loader is not None
        spec.loader.exec_module(package)
        return getattr(package, name)

    vars(package)["__getattr__"] = initialise


if __name__ == "__main__":
    defer_package(Path(__file__).parents[2])
    importlib.import_module(f"nbsubagents.execution.child.{sys.argv.pop()}").main()
