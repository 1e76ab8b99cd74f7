"""A snapshot file: a pickle, its large buffers, and a JSON footer that says where they lie.

Workers map the file copy-on-write, so they share its pages and their writes reach no one.
"""

import functools
import json
import mmap
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from typing import IO, Any, NamedTuple

import cloudpickle

from nbsubagents.execution.child.optional import is_a
from nbsubagents.processes.wire import LENGTH

ALIGNMENT = 64
_CACHED_FUNCTION = type(functools.cache(len))


class ModuleSetting(NamedTuple):
    """See `module_settings`."""

    address: str
    digest: str
    value: object


class Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that stores arrays apart, so that workers share them and need no copies."""

    def __init__(self, file: IO[bytes]) -> None:
        self.buffers: list[pickle.PickleBuffer] = []
        self.modules: set[str] = set()
        super().__init__(file, protocol=5, buffer_callback=self.buffers.append)

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        self.modules.add(str((value if issubclass(kind, type) else kind).__module__))
        if kind is _CACHED_FUNCTION and value.__module__ == "__main__":
            return _cached, (value.__wrapped__, value.cache_parameters())
        if reducer := _REDUCERS.get(str(kind.__module__).partition(".")[0]):
            reduced = reducer(value)
            if reduced is not None:
                return reduced
        return super().reducer_override(value)


def dump(value: object, file: IO[bytes], settings: Sequence[ModuleSetting] = ()) -> None:
    packer = Packer(file)
    spans = _write(packer, value, file)
    places = {
        setting.address: (setting.digest, file.tell(), _write(Packer(file), setting.value, file))
        for setting in settings
    }
    footer = {"spans": spans, "modules": sorted(packer.modules), "settings": places}
    text = json.dumps(footer).encode()
    file.write(text + LENGTH.pack(len(text)))


def _write(packer: Packer, value: object, file: IO[bytes]) -> list[tuple[int, int]]:
    packer.dump(value)
    spans = []
    for buffer in packer.buffers:
        file.write(bytes(-file.tell() % ALIGNMENT))
        spans.append((file.tell(), file.write(buffer.raw())))
    return spans


def load(path: str, apply: Callable[[str, str, Callable[[], object]], None]) -> object:
    """The value. First `apply` gets the address, digest and reader of each setting with it."""
    with open(path, "rb") as file:
        footer = _footer(file)
        view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))

    def read(at: int, spans: list[tuple[int, int]]) -> object:
        return pickle.loads(view[at:], buffers=[view[start : start + n] for start, n in spans])

    for address, (digest, at, spans) in footer.get("settings", {}).items():
        apply(address, digest, functools.partial(read, at, spans))
    return read(0, footer["spans"])


def settings(path: str) -> dict[str, str]:
    """The digest of each setting in the file, by its address."""
    with open(path, "rb") as file:
        return {address: place[0] for address, place in _footer(file).get("settings", {}).items()}


def modules(path: str) -> list[str]:
    """The modules that loading the file will import. The list may be slightly off."""
    with open(path, "rb") as file:
        return list(_footer(file)["modules"])


def _footer(file: IO[bytes]) -> Any:
    file.seek(-LENGTH.size, os.SEEK_END)
    (length,) = LENGTH.unpack(file.read())
    file.seek(-LENGTH.size - length, os.SEEK_END)
    return json.loads(file.read(length))


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _reduce_numpy(value: Any) -> Any:
    numpy = sys.modules["numpy"]
    if type(value) is numpy.memmap:
        return numpy.asarray, (numpy.asarray(value),)
    if type(value) is not numpy.ndarray or value.dtype.hasobject:
        return None
    if value.dtype.kind in "mM":
        return numpy.ndarray.view, (value.view("i8"), value.dtype)
    if not value.flags.forc:
        return value.copy(order="K").__reduce_ex__(5)
    return None


def _reduce_pandas(value: Any) -> Any:
    if not is_a(value, "pandas.arrays", "ArrowExtensionArray"):
        return None
    # Its own `__getstate__` joins the chunks, which copies them.
    return object.__new__, (type(value),), {**vars(value), "_cache": {}}


def _reduce_arrow(value: Any) -> Any:
    arrow = sys.modules["pyarrow"]
    if isinstance(value, arrow.ChunkedArray):
        return arrow.chunked_array, (value.chunks, value.type)
    if not isinstance(value, arrow.Array):
        return None
    # A slice would bring along all the rows of the array that it was cut from.
    if value.type == arrow.string_view():
        if _views_leave_bytes_unused(value):
            return value.cast(arrow.large_string()).cast(value.type).__reduce__()
    elif value.get_total_buffer_size() > value.nbytes + ALIGNMENT or value.offset:
        return arrow.concat_arrays([value]).__reduce__()
    return None


def _views_leave_bytes_unused(strings: Any) -> bool:
    import pyarrow.compute

    _, views, *texts = strings.buffers()
    if strings.offset or not len(strings) or views.size > 16 * len(strings) + ALIGNMENT:
        return True
    if not (held := sum(text.size for text in texts)):
        return False
    # A view is four 32-bit words, the first its length; up to 12 bytes are stored within it.
    words = pyarrow.Array.from_buffers(pyarrow.int32(), 4 * len(strings), [None, views])
    lengths = pyarrow.compute.list_element(pyarrow.FixedSizeListArray.from_arrays(words, 4), 0)
    outside = lengths.filter(pyarrow.compute.greater(lengths, pyarrow.scalar(12, pyarrow.int32())))
    return bool(held > (pyarrow.compute.sum(outside).as_py() or 0))


def _reduce_polars(value: Any) -> Any:
    polars = sys.modules["polars"]
    if type(value) is polars.DataFrame and value.width:
        return polars.DataFrame, (value.get_columns(),)
    if type(value) is not polars.Series:
        return None
    if value.dtype == polars.Object:
        return _polars_objects, (value.name, value.to_list())
    if has_arrow_form(value) and (
        value.dtype.is_numeric() or value.dtype.is_temporal() or value.dtype == polars.String
    ):
        import pyarrow

        return _polars_series, (value.name, pyarrow.chunked_array(value))
    return None


def has_arrow_form(series: Any) -> bool:
    return not any(name in repr(series.dtype) for name in ("Int128", "Object"))


def _polars_series(name: str, chunks: Any) -> Any:
    import polars

    return polars.Series(chunks).alias(name)


def _polars_objects(name: str, objects: list[object]) -> Any:
    import polars

    return polars.Series(name, objects, dtype=polars.Object)


_REDUCERS = {
    "numpy": _reduce_numpy,
    "pandas": _reduce_pandas,
    "polars": _reduce_polars,
    "pyarrow": _reduce_arrow,
}
