"""A hash of what a value holds, whatever process made it and however it lies in memory.

A pickle will not do: its bytes depend on set order, on which equal objects are the same object,
on caches, and on the line numbers of notebook cells. So this walks what pickling would walk.
"""

import functools
import io
import pickle
import types
import typing
from typing import Any, NamedTuple

import xxhash

from nbsubagents.execution.child.data.digest_arrays import Bytes, describe
from nbsubagents.execution.child.data.digest_sources import source_hashes
from nbsubagents.execution.child.data.packing import Packer
from nbsubagents.execution.child.optional import is_a

_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_ATOMS_AT_ONCE = 1 << 16
# Derived from the rest of a class, and filled in lazily or holding memory addresses.
_CLASS_CACHES = frozenset(
    {
        "__firstlineno__",
        "__pydantic_core_schema__",
        "__pydantic_parent_namespace__",
        "__pydantic_serializer__",
        "__pydantic_setattr_handlers__",
        "__pydantic_validator__",
        "__signature__",
        "__slotnames__",
        "_abc_impl",
    }
)
# An address in scikit-learn's text vectorizers, and what SciPy's sparse matrices note when used.
_INSTANCE_CACHES = frozenset({"_stop_words_id", "_has_sorted_indices", "_has_canonical_format"})
# What statsmodels works out and keeps when a result is summarised or asked to predict.
_STATSMODELS_CACHES = frozenset(
    {
        *("_cache", "_nobs_int", "_summary_cache", "_summary_statistics_cache", "diagn"),
        *("het_scale", "predict_dates", "predict_end", "predict_start"),
    }
)
_TREE_COUNTERS = slice(7, 11)  # in the state of scikit-learn's trees of neighbours: queries so far
_DEFINITIONS = (
    type,
    types.CodeType,
    types.FunctionType,
    types.ModuleType,
    type(functools.cache(len)),
)
_CODE_FIELDS = (
    "co_argcount",
    "co_cellvars",
    "co_code",
    "co_consts",
    "co_exceptiontable",
    "co_flags",
    "co_freevars",
    "co_kwonlyargcount",
    "co_names",
    "co_posonlyargcount",
    "co_varnames",
)


def digest(value: object) -> tuple[str, int]:
    """Hash a value, and estimate how many bytes that covers. Raises whatever pickling would."""
    walker = _Walk()
    return walker.hash(value).hex(), walker.size


class Walked(NamedTuple):
    digest: str
    size: int
    settled: str  # a hash that also leaves out what merely using the value changes
    definitions: list[object]  # the classes, functions, code and modules within it


def walk(value: object) -> Walked:
    walker = _Walk()
    exact = walker.hash(value).hex()
    settled = _Walk(settle=True).hash(value).hex() if walker.changes_with_use else exact
    return Walked(exact, walker.size, settled, walker.definitions)


class _Walk:
    def __init__(self, *, settle: bool = False) -> None:
        self.size = 0
        self.changes_with_use = False
        self.definitions: list[object] = []
        self._settle = settle
        self._packer = Packer(io.BytesIO())
        # By id. The object is kept so that its id is not used again.
        self._seen: dict[int, tuple[object, bytes]] = {}
        self._depth = 0

    def hash(self, value: Any) -> bytes:
        kind = type(value)
        if kind in _ATOMS:
            return self._hash_items("atom", [value])
        if kind is Bytes:
            self.size += value.size
            return bytes(value.digest)
        if seen := self._seen.get(id(value)):
            return seen[1]
        # Until its hash is known, a cycle back to this object stands for its depth.
        self._seen[id(value)] = value, self._depth.to_bytes(16)
        self._depth += 1
        if kind is list or kind is tuple:
            result = self._hash_items(kind.__name__, value)
        elif kind is dict:
            result = self._hash_items("dict", [*value, *value.values()])
        elif kind is set or kind is frozenset:
            result = self._hash_items(kind.__name__, self._in_order(value))
        else:
            result = self._hash_items("object", self._parts(value))
        self._depth -= 1
        self._seen[id(value)] = value, result
        return result

    def _hash_items(self, label: str, items: Any) -> bytes:
        hasher = xxhash.xxh3_128(label.encode())
        for start in range(0, len(items), _ATOMS_AT_ONCE):
            part = list(items[start : start + _ATOMS_AT_ONCE])
            if not _ATOMS.issuperset(map(type, part)):
                for index, item in enumerate(part):
                    if type(item) not in _ATOMS:
                        part[index] = (self.hash(item),)
            pickler = pickle.Pickler(stream := io.BytesIO(), protocol=5)
            pickler.fast = True  # no memo, so equal strings count the same as identical ones
            pickler.dump(part)
            self.size += stream.tell()
            hasher.update(stream.getbuffer())
        return hasher.digest()

    def _in_order(self, members: Any) -> list[Any]:
        if set(map(type, members)) in ({str}, {int}):
            return sorted(members)
        return [(member,) for member in sorted(map(self.hash, members))]

    def _parts(self, value: Any) -> list[Any]:
        if issubclass(type(value), _DEFINITIONS):
            self.definitions.append(value)
        if (parts := describe(value) or _special_parts(value)) is not None:
            return parts
        reduced = self._packer.reducer_override(value)
        if issubclass(type(value), type | types.FunctionType):
            return _definition_parts(value, reduced)
        if reduced is NotImplemented:
            reducer = self._packer.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(5)
        if isinstance(reduced, str):
            return ["global", getattr(value, "__module__", None), reduced]
        build, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        if issubclass(type(value), set | frozenset) and arguments == (list(value),):
            arguments = set(value)
        if type(state) is dict and all(type(key) is str for key in state):
            state = {key: state[key] for key in sorted(state.keys() - _INSTANCE_CACHES)}
            if type(value).__module__.startswith("pandas."):
                state.pop("_cache", None)
        if (unused := _without_traces_of_use(value, state)) is not None:
            self.changes_with_use = True
            state = unused if self._settle else state
        parts = [build, arguments, state, list(items or ()), list(pairs or ())]
        return [*parts, *source_hashes(value)]


def _without_traces_of_use(value: Any, state: Any) -> Any:
    """None for a value whose state is not known to change when it is used."""
    if type(state) is dict and any(
        str(kind.__module__).startswith("statsmodels.") for kind in type(value).__mro__
    ):
        return {key: item for key, item in state.items() if key not in _STATSMODELS_CACHES}
    if type(state) is tuple and is_a(value, "sklearn.neighbors", "KDTree", "BallTree"):
        return state[: _TREE_COUNTERS.start] + state[_TREE_COUNTERS.stop :]
    return None


def _special_parts(value: Any) -> list[Any] | None:
    kind = type(value)
    if kind is bytearray or kind is pickle.PickleBuffer:
        return ["buffer", Bytes.of(pickle.PickleBuffer(value).raw())]
    if kind is types.CodeType:
        return ["code", *(getattr(value, field) for field in _CODE_FIELDS)]
    if is_a(value, "pydantic._internal._decorators", "Decorator"):  # it holds its class's address
        return ["validator", value.cls_var_name, value.func, value.info]
    if kind is typing.TypeVar:
        return ["TypeVar", value.__name__, value.__bound__, value.__constraints__]
    return None


def _definition_parts(value: Any, reduced: Any) -> list[Any]:
    """The parts that identify a class or a function.

    One that can be imported is known by its name, and one from the notebook by its content.
    """
    name = [value.__module__, value.__qualname__]
    if reduced is NotImplemented or len(reduced) < 3:
        return ["global", *name]
    attributes, slots = reduced[2]
    if isinstance(value, types.FunctionType):
        slots = {key: slot for key, slot in slots.items() if key != "_cloudpickle_submodules"}
        return ["function", *name, value.__code__, attributes, slots]
    kept = {key: attributes[key] for key in sorted(attributes.keys() - _CLASS_CACHES)}
    if not kept.get("__annotations__"):  # made by merely looking
        kept.pop("__annotations__", None)
    if "__dataclass_fields__" in kept:  # its docstring shows its defaults, addresses and all
        kept.pop("__doc__", None)
    members = {key: member.value for key, member in vars(value).get("_member_map_", {}).items()}
    return ["class", *name, type(value), value.__bases__, kept, members]
