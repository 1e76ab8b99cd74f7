"""Adjust a library when agent code imports it, without importing it first."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_callbacks: dict[str, list[Callable[[Any], None]]] = defaultdict(list)


def after_import(name: str, callback: Callable[[Any], None]) -> None:
    if name in sys.modules:
        callback(sys.modules[name])
        return
    if not _callbacks:
        sys.meta_path.insert(0, _Finder())
    _callbacks[name].append(callback)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _callbacks else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_then_call(module: ModuleType) -> None:
            execute(module)
            for callback in _callbacks.get(module.__name__, ()):
                callback(module)

        vars(spec.loader)["exec_module"] = execute_then_call
        return spec
