"""Recognise the values of libraries that may not be imported, or even installed."""

import sys


def is_a(value: object, module: str, *names: str) -> bool:
    library = sys.modules.get(module)
    return library is not None and any(
        issubclass(type(value), getattr(library, name, ())) for name in names
    )
