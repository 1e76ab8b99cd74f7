"""Start a child: `python -P __main__.py [ARGUMENTS] worker|server|confine.start`."""

import importlib
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path


def load_package() -> None:
    """The package is found by its place, because a child may start with no site-packages."""
    spec = spec_from_file_location("nbsubagents", Path(__file__).parents[2] / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = package = module_from_spec(spec)
    spec.loader.exec_module(package)


if __name__ == "__main__":
    load_package()
    importlib.import_module(f"nbsubagents.execution.child.{sys.argv.pop()}").main()
