"""The state of the user's own modules that a shared value depends on.

A function from a module is copied by its name, and a worker imports the file. What the notebook has
set since, such as `config.RATE = 0.25`, would be lost, so it travels with the snapshot. A setting
is a global or a class attribute that the shared code names. Its address is like "config:RATE".
"""

import enum
import functools
import importlib
import inspect
import io
import os
import re
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from nbsubagents.execution.child.data import packing
from nbsubagents.execution.child.data.digest import walk
from nbsubagents.execution.child.data.packing import ModuleSetting, Packer

UNCOPYABLE = "uncopyable"
_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_applied: set[str] = set()


def used_by(value: object, definitions: Iterable[object]) -> list[str]:
    """The settings that a value can reach. `definitions` are the code and modules within it."""
    search = _Search()
    for definition in definitions:
        search.add(definition)
    if isinstance(value, types.ModuleType) or not search.words:  # the agent may name anything
        search.words |= {name for module in search.shared_whole for name in vars(module)}
    return search.finish()


def present(addresses: Iterable[str]) -> list[ModuleSetting]:
    """The settings as they now are in the kernel."""
    return [
        ModuleSetting(address, found, None if found == UNCOPYABLE else _value_at(address))
        for address in addresses
        if (found := digest_at(address))
    ]


def _value_at(address: str) -> object:
    """Raises KeyError or AttributeError if this process has no such setting."""
    owner, name = _owner(address, sys.modules.__getitem__)
    return vars(owner)[name]


def digest_at(address: str) -> str | None:
    try:
        value = _value_at(address)
    except (KeyError, AttributeError, TypeError):
        return None
    try:
        return UNCOPYABLE if _holds_credential(value) else walk(value).settled
    except Exception:  # pickling runs the value's own code, which may raise anything
        return UNCOPYABLE


def _holds_credential(value: object) -> bool:
    """Workers get none of the kernel's credentials, not even by way of a module that read them."""
    if value is os.environ:
        return True
    secrets = [text for name, text in os.environ.items() if _SECRET.search(name) and len(text) >= 8]
    if not secrets:
        return False
    Packer(stream := io.BytesIO()).dump(value)
    pickled = stream.getvalue()
    return any(os.fsencode(secret) in pickled for secret in secrets)


def load(path: str) -> object:
    """In a worker: the value of a snapshot, with its settings applied to this process's modules."""
    return packing.load(path, _apply)


def _apply(address: str, wanted: str, read: Callable[[], object]) -> None:
    """Make a setting what it was in the kernel, unless the import has done so."""
    # A second copy of a variable must not undo what the agent set.
    if wanted != UNCOPYABLE and address not in _applied:
        owner, name = _owner(address, importlib.import_module)
        if digest_at(address) != wanted:
            setattr(owner, name, read())
        _applied.add(address)


def _owner(address: str, find: Callable[[str], Any]) -> tuple[Any, str]:
    module, _, path = address.partition(":")
    *classes, name = path.split(".")
    return functools.reduce(lambda owner, part: vars(owner)[part], classes, find(module)), name


def _users_module(name: object) -> types.ModuleType | None:
    if not isinstance(name, str) or name == "__main__":
        return None
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names or top == "nbsubagents":
        return None
    module = sys.modules.get(name)
    if type(module) is not types.ModuleType:
        return None
    place = str(vars(module).get("__file__") or vars(module).get("__path__") or "")
    return (
        module if place and "site-packages" not in place and "dist-packages" not in place else None
    )


class _Search:
    def __init__(self) -> None:
        self.words: set[str] = set()  # every name that the code reached so far mentions
        self.shared_whole: list[types.ModuleType] = []
        self._owners: dict[str, Any] = {}  # modules and classes, by the start of an address
        self._seen: dict[int, object] = {}

    def add(self, found: Any) -> None:
        if id(found) in self._seen:
            return
        self._seen[id(found)] = found
        if isinstance(found, types.CodeType):
            self.words.update(found.co_names, (c for c in found.co_consts if isinstance(c, str)))
            for constant in found.co_consts:
                if isinstance(constant, types.CodeType):
                    self.add(constant)
        elif isinstance(found, types.ModuleType):
            if self._add_module(found.__name__):
                self.shared_whole.append(found)
        elif isinstance(found, type):
            self._add_class(found)
        elif callable(found):
            self._add_function(found)

    def _add_module(self, name: object) -> bool:
        if module := _users_module(name):
            self._owners[f"{name}:"] = module
        return module is not None

    def _add_function(self, function: Any) -> None:
        if wrapped := inspect.getattr_static(function, "__wrapped__", None):
            self.add(wrapped)
        is_plain = isinstance(function, types.FunctionType)
        if is_plain and self._add_module(function.__globals__.get("__name__")):
            self.add(function.__code__)
            for inner in inspect.getclosurevars(function).nonlocals.values():
                self.add(inner)

    def _add_class(self, kind: type) -> None:
        for base in kind.__mro__:
            if not _users_module(base.__module__) or "<locals>" in base.__qualname__:
                continue
            if not issubclass(base, enum.Enum):
                self._owners[f"{base.__module__}:{base.__qualname__}."] = base
            for member in vars(base).values():
                for part in ("__func__", "fget", "func"):
                    member = getattr(member, part, member) if _is_method(member) else member
                if isinstance(member, types.FunctionType):
                    self.add(member)

    def finish(self) -> list[str]:
        addresses: dict[str, object] = {}
        known = -1
        while known < (known := len(self._seen) + len(self._owners)):
            for address, value in list(self._named()):
                if address not in addresses:
                    addresses[address] = value
                    self._add_within(value)
        return sorted(
            a for a, value in addresses.items() if not isinstance(value, types.ModuleType)
        )

    def _named(self) -> Iterator[tuple[str, object]]:
        packages = {vars(owner).get("__package__") for owner in self._owners.values()} - {None, ""}
        for word in self.words:  # an import inside a function
            for name in (word, *(f"{package}.{word}" for package in packages)):
                self._add_module(name)
        for start, owner in self._owners.items():
            for name in self.words & vars(owner).keys():
                value = vars(owner)[name]
                if not (name.startswith("__") or (isinstance(owner, type) and _is_method(value))):
                    yield start + name, value

    def _add_within(self, value: object) -> None:
        self.add(value)
        try:
            definitions = walk(value).definitions
        except Exception:  # it cannot be copied, which the snapshot will say
            return
        for definition in definitions:
            self.add(definition)


def _is_method(member: object) -> bool:
    return hasattr(type(member), "__get__")
